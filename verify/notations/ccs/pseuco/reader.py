"""Reads pseuCo's CCS, and checks the names in it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import ClassVar

from lark import Token

from verify.model.depth import deep
from verify.model.errors import InputError, counted, suggestion
from verify.model.source import Source, Span
from verify.notations.ccs.pseuco.expressions import Expression, Range, Truth
from verify.notations.ccs.pseuco.syntax import EXIT, SILENT, Action, Definition, Module, Process, Variable
from verify.text.grammar import Builder

_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_HINTS = {
    "'": "an output is written a!, and an input a?",
    "=": "a definition is written 'Name := process'",
    "*": "a comment starts with '//' or '#', or stands in (* *)",
    "[": "pseuCo has no relabelling; pass channels as parameters",
    ",": "an action passes one value, and a process takes its arguments in [ ]",
}


def parse(source: Source) -> Module:
    with deep():
        module: Module = _PseuCo(source).parse()
    return module


def main_process(module: Module, pick: str | None) -> Process:
    """The process on the last line, or the one that is picked, which may have arguments."""
    path = module.source.path
    main = parse(Source(f"{path}:{pick}", pick)).main if pick else module.main
    if main is None:
        example = next((d.name for d in module.definitions.values() if not d.parameters), "Name[0]")
        raise InputError(f"{path} does not end with the process to check; add a last line such as '{example}'")
    return main


def check_calls(module: Module) -> None:
    for body in filter(None, [*(definition.body for definition in module.definitions.values()), module.main]):
        for process in body.walk():
            if process.operator == "call":
                check_call(process, module)


def check_call(call: Process, module: Module) -> Definition:
    if not (definition := module.definitions.get(call.name)):
        raise InputError(f"no process is named '{call.name}'{suggestion(call.name, module.definitions)}", call.at)
    if len(definition.parameters) != len(call.expressions):
        wanted = counted(len(definition.parameters), "argument")
        raise InputError(f"'{call.name}' takes {wanted} in [ ], but is given {len(call.expressions)}", call.at)
    return definition


def _check_variables(process: Process, bound: Collection[str]) -> None:
    """A bare name as the argument of a process may be a channel."""
    for expression in process.own_expressions:
        for variable in () if process.operator == "call" and expression.is_name else expression.variables():
            if variable.text not in bound:
                way = suggestion(variable.text, bound)
                if process.action and "+" in expression.text:
                    way = "; if the '+' is a choice, end the action before it, as in a!1.0 + b"
                raise InputError(f"no parameter or input binds '{variable.text}'{way}", variable.at)
    if process.action and process.action.variable:
        bound = {*bound, process.action.variable.name}
    for operand in process.operands:
        _check_variables(operand, bound)


class _PseuCo(Builder):
    grammar = "pseuco"
    words: ClassVar[Mapping[str, str]] = {
        "NAME": "a process",
        "CHANNEL": "an action",
        "VARIABLE": "a variable",
        "NUMBER": "a value",
        "NUMBERS": "a range such as 0..3",
        "DEFINED": "a definition",
        "ADDITIVE": "an operator",
        **dict.fromkeys(("OR", "AND", "CONCATENATE"), ""),
    }

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.definitions: dict[str, Definition] = {}
        self.ranges: dict[str, Range] = {}

    def start(self, *parts: Process | None) -> Module:
        main = parts[-1] if parts else None
        if main:
            before = re.sub(r"\(\*.*?\*\)|^.*?\*\)", "", main.at.text[: main.at.column - 1])
            if self.definitions and before.replace("(", "").strip():
                raise InputError("expected '.', '+', '|' or ';' here, or else a new line", main.at)
            _check_variables(main, ())
        return Module(self.source, self.definitions, main)

    def definition(self, name: Token, *parts: Variable | Process) -> None:
        *parameters, body = parts
        assert isinstance(body, Process)
        variables = {part.name: part for part in parameters if isinstance(part, Variable)}
        if first := self.definitions.get(name):
            raise InputError(f"'{name}' is already defined on line {first.at.line}; rename one", self.at(name))
        if len(variables) < len(parameters):
            raise InputError(f"two parameters of '{name}' have the same name", self.at(name))
        _check_variables(body, variables)
        self.definitions[str(name)] = Definition(str(name), tuple(variables.values()), body, self.at(name))

    def range_definition(self, name: Token, values: Range) -> None:
        self.ranges[str(name)] = values

    def range(self, text: Token) -> Range:
        if text.type == "NAME":
            if text not in self.ranges:
                way = suggestion(text, self.ranges) or f"; write 'range {text} := 0..3' first"
                raise InputError(f"no range named '{text}' is defined above{way}", self.at(text))
            return self.ranges[text]
        low, high = map(len if text.type == "LENGTHS" else int, text.split(".."))
        if low > high:
            raise InputError("this range is empty; the lower end comes first", self.at(text))
        return Range(low, high, of_strings=text.type == "LENGTHS")

    def variable(self, name: Token, values: Range | None = None) -> Variable:
        return Variable(str(name), values, self.at(name))

    def sequence(self, first: Process, then: Process) -> Process:
        """`;` is associative. Grouped to the right, a long sequence has no depth when it runs."""
        if first.operator == ";":
            return Process(";", first.at, (first.operands[0], self.sequence(first.operands[1], then)))
        return Process(";", first.at, (first, then))

    def parallel(self, *parts: Process) -> Process:
        return Process("|", parts[0].at, parts)

    def choice(self, *options: Process) -> Process:
        return Process("+", options[0].at, options)

    def restriction(self, process: Process, channels: tuple[str, ...]) -> Process:
        return Process("\\", process.at, (process,), channels=channels)

    def channels(self, *names: Token) -> tuple[str, ...]:
        return tuple(map(str, names))

    def prefixed(self, action: Action, then: Process | None = None) -> Process:
        if action.channel in (*SILENT, EXIT) and (action.direction or action.subscript):
            meaning = "ends a process" if action.channel == EXIT else "is the silent action"
            raise InputError(f"'{action.channel}' {meaning}, so it cannot be a channel; rename it", action.at)
        return Process(".", action.at, (then or Process("end", action.at),), action)

    def condition(self, word: Token, test: Expression, process: Process) -> Process:
        return Process("when", self.at(word), (process,), expressions=(test,))

    def stop(self, digit: Token) -> Process:
        return Process("1" if digit == "1" else "0", self.at(digit))

    def call(self, name: Token, *arguments: Expression) -> Process:
        return Process("call", self.at(name), name=str(name), expressions=arguments)

    def channel(self, name: Token, subscript: Expression | None = None) -> Action:
        return Action(name.removesuffix("("), self.at(name), subscript)

    def simple(self, action: Action) -> Action:
        return action

    def output(self, action: Action, _: Token, value: Expression | None = None) -> Action:
        return action._replace(direction="!", value=value)

    def input(self, action: Action, _: Token, variable: Variable | None = None) -> Action:
        return action._replace(direction="?", variable=variable)

    def match(self, action: Action, value: Expression) -> Action:
        return action._replace(direction="?", value=value)

    def infix(self, left: Expression, sign: Token, right: Expression) -> Expression:
        at = self.at(sign)
        at = replace(at, column=at.column + len(sign) - len(sign.strip()), length=len(sign.strip()))
        return Expression(f"{left.text} {sign.strip()} {right.text}", at, sign.strip(), (left, right))

    def negation(self, sign: Token, operand: Expression) -> Expression:
        return Expression(sign + operand.text, self.at(sign), str(sign), (operand,))

    def bracketed(self, inner: Expression) -> Expression:
        return Expression(f"({inner.text})", inner.at, "()", (inner,))

    def number(self, digits: Token) -> Expression:
        return Expression(str(digits), self.at(digits), constant=int(digits))

    def string(self, text: Token) -> Expression:
        value = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
        return Expression(str(text), self.at(text), constant=value)

    def name(self, word: Token) -> Expression:
        return Expression(str(word), self.at(word), constant=Truth(str(word)) if word in ("true", "false") else None)

    def explain(self, message: str, at: Span) -> str:
        before, found = at.text[: at.column - 1], at.text[at.column - 1 :][:1]
        hint = _HINTS.get(found)
        if found in ("!", "?") and re.search(r"![^.]*\+\s*\w+$", before):
            hint = "if the '+' is a choice, end the action before it, as in a!1.0 + b!"
        return f"{message}; {hint}" if hint else f"{message} (the file is read as pseuCo's CCS)"
