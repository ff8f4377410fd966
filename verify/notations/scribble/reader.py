"""Reads a Scribble module, and names the constructs that are not supported."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lark import Token

from verify.model.errors import InputError
from verify.model.guards import Expression, Literal, Local, Operation, Sort
from verify.model.source import Source, Span
from verify.notations.scribble.syntax import (
    Block,
    Choice,
    Continue,
    Declaration,
    Do,
    Module,
    Name,
    Payload,
    Recursion,
    Signature,
    Statement,
    Transfer,
    Variable,
)
from verify.text.grammar import Builder

UNLABELLED = "_"
"""The label of a message that has only a payload."""

_Body = tuple[Block, tuple[Declaration, ...]]

_COMMENT = re.compile(r'"[^"\n]*"|//.*|\(\*\).*|/\*[\s\S]*?\*/|/\*|\(\*')
_BRACKET = re.compile(r"\(\*\)|\(\*|\*\)")
_NESTING_PRAGMA = re.compile(r"\(\*#[^#]*\bNestedProtocols\b")
_OPERATORS = {"&&": "and", "||": "or", "=": "==", "<>": "!=", "len": "length"}
_UNSUPPORTED = {
    r"\b(?:connect\s+\w+\s+to|disconnect\s+\w+\s+and|wrap\s+\w+\s+to|explicit\s+(?:aux\s+)?global)\b": (
        "explicit connections are not supported; leave them out, and write 'connect' as a message"
    ),
    r"^\s*nested\s+protocol\s+\w+\s*\(\s*role[^;]*\)\s*(?:\{|$)": (
        "a nested protocol is declared before the first statement of the protocol around it; move this one up"
    ),
    r"\bpar\b\s*(?:\{|$)": "'par' is not supported; write the messages in one order",
    r"\binterruptible\b": "'interruptible' is not supported; write the interrupt as a branch of a choice",
    r"\blocal\s+protocol\b": "local protocols are not supported; pick a role of the global protocol, as FILE:Role",
    r"\binstantiates\b": "'instantiates' is not supported; use 'do' in the body",
}


def parse(source: Source) -> Module:
    module: Module = _Scribble(source).parse()
    return module


def _without_comments(source: Source) -> str:
    """The text with blanks for its comments and pragmas. nuScr's comments nest, which no pattern can follow."""
    text, pieces, position = source.text, [], 0
    while found := _COMMENT.search(text, position):
        start, end = found.span()
        depth = int(found[0] in ("(*", "/*"))
        while depth:
            if found[0] == "/*" or not (bracket := _BRACKET.search(text, end)):
                raise InputError("this comment is never closed", source.span(start, 2))
            depth, end = depth + {"(*": 1, "*)": -1}.get(bracket[0], 0), bracket.end()
        pieces += [text[position:start], found[0] if text[start] == '"' else re.sub(".", " ", text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def _require_distinct(names: Iterable[Name], what: str) -> None:
    seen: dict[Name, Name] = {}
    for name in names:
        if (first := seen.setdefault(name, name)) is not name:
            raise InputError(f"the {what} '{name.text}' is given twice, first at {first.at}", name.at)


def _scopes(
    declarations: Sequence[Declaration], outer: Mapping[str, Declaration]
) -> Iterator[tuple[Declaration, Mapping[str, Declaration]]]:
    """Each sees the nested protocols in its body, those beside it and those further out, and the nearest name wins."""
    _require_distinct((each.name for each in declarations if each.is_nested), "nested protocol")
    beside = {**outer, **{each.name.text: each for each in declarations if each.is_nested}}
    for declaration in declarations:
        yield declaration, beside | {each.name.text: each for each in declaration.inner}
        yield from _scopes(declaration.inner, beside)


class _Scribble(Builder):
    grammar = "scribble"
    words = {  # noqa: RUF012
        "NAME": "a name",
        "STRING": "text in quotes",
        "_NESTED": "'nested protocol'",
        "$END": "the end of the file",
    }

    def __init__(self, source: Source) -> None:
        super().__init__(Source(source.path, _without_comments(source), source.first_line))
        self.original = source
        self.imports: dict[str, Name] = {}
        self.annotations: list[Span] = []
        self.is_refined = self.has_lengths = False
        self.has_sessions = bool(_NESTING_PRAGMA.search(source.text))

    def at(self, token: Token) -> Span:
        return replace(super().at(token), source=self.original)

    def explain(self, message: str, at: Span) -> str:
        line = self.source.line(at.line) + (self.source.line(at.line - 1) if at.text.strip() == "{" else "")
        return next((said for pattern, said in _UNSUPPORTED.items() if re.search(pattern, line)), message)

    def start(self, name: str | None, *declarations: Declaration | None) -> Module:
        protocols = list(filter(None, declarations))
        _require_distinct((protocol.name for protocol in protocols if not protocol.is_nested), "protocol")
        return Module(
            self.source.path,
            name or "",
            self.imports,
            {protocol.name.text: protocol for protocol in protocols if not protocol.is_nested},
            dict(_scopes(protocols, {})),
            tuple(self.annotations),
            self.is_refined,
            self.has_lengths,
            self.has_sessions,
        )

    def header(self, name: Token) -> str:
        return str(name)

    def dependency(self, name: Token, alias: Token | None) -> None:
        self.imports[str(alias or name)] = self._name(name)

    def alias(self, *_: Token) -> None:
        """Payload types and message names are compared by name, so what they stand for does not matter."""

    def protocol(
        self,
        aux: Token | None,
        name: Token,
        parameters: tuple[Name, ...],
        roles: tuple[Name, ...],
        _: None,
        body: _Body,
    ) -> Declaration:
        _require_distinct(parameters, "parameter")
        return Declaration(self._name(name), bool(aux), parameters, roles, *body)

    def nested(
        self, name: Token, roles: tuple[Name, ...], fresh: tuple[Name, ...] | None, _: None, body: _Body
    ) -> Declaration:
        self.has_sessions = True
        _require_distinct((*roles, *(fresh or ())), "role")
        return Declaration(self._name(name), True, (), roles, *body, fresh or (), is_nested=True)

    def body(self, *parts: Statement | Declaration) -> _Body:
        inner = tuple(part for part in parts if isinstance(part, Declaration))
        return tuple(part for part in parts if not isinstance(part, Declaration)), inner

    def names(self, *names: Token) -> tuple[Name, ...]:
        roles = self.parameters(*names)
        _require_distinct(roles, "role")
        return roles

    roles = names

    def parameters(self, *names: Token) -> tuple[Name, ...]:
        return tuple(map(self._name, names))

    def annotation(self, text: Token) -> None:
        self.annotations.append(self.at(text))

    def block(self, *statements: Statement) -> Block:
        return statements

    def transfer(self, message: Signature | Token, sender: Token, receivers: tuple[Name, ...], _: None) -> Transfer:
        (sent,) = self.arguments(message)
        return Transfer(sent, self._name(sender), receivers, (sent.label if isinstance(sent, Signature) else sent).at)

    def choice(self, word: Token, chooser: Token, *branches: Block) -> Choice:
        return Choice(self._name(chooser), branches, self.at(word))

    def recursion(self, label: Token, *rest: Variable | Block) -> Recursion:
        variables, body = tuple(each for each in rest if isinstance(each, Variable)), rest[-1]
        assert isinstance(body, tuple)
        _require_distinct((variable.name for variable in variables), "variable")
        return Recursion(str(label), variables, body, self.at(label))

    def jump(self, label: Token, *values: Expression) -> Continue:
        return Continue(str(label), values, self.at(label))

    def call(self, name: Token, arguments: tuple[Signature | Name, ...], roles: tuple[Name, ...] | None, _: None) -> Do:
        return Do(str(name), arguments, roles or (), self.at(name))

    def invitation(self, caller: Token, name: Token, roles: tuple[Name, ...], _: None) -> Do:
        return Do(str(name), (), roles, self.at(name), self._name(caller))

    def arguments(self, *given: Signature | Token) -> tuple[Signature | Name, ...]:
        return tuple(each if isinstance(each, Signature) else self._name(each) for each in given)

    def signature(self, label: Token | None, opening: Token, *payloads: Payload) -> Signature:
        _require_distinct((payload.variable for payload in payloads if payload.variable), "variable")
        return Signature(self._name(label) if label else Name(UNLABELLED, self.at(opening)), payloads)

    def unnamed(self, type: Token, role: Token | None) -> Payload:
        return Payload(f"{type}@{role}" if role else str(type))

    def named(self, variable: Token, type: Token, refinement: Expression | None) -> Payload:
        self.is_refined |= refinement is not None
        return Payload(str(type), self._name(variable), refinement)

    def variable(self, name: Token, roles: tuple[Name, ...], payload: Payload, initial: Expression) -> Variable:
        self.is_refined = True
        return Variable(self._name(name), roles, payload, initial)

    def unary(self, operator: Token, operand: Expression) -> Expression:
        self.has_lengths |= operator == "len"
        return Operation(_OPERATORS.get(operator, str(operator)), (operand,), self.at(operator))

    def binary(self, left: Expression, operator: Token, right: Expression) -> Expression:
        return Operation(_OPERATORS.get(operator, str(operator)), (left, right), self.at(operator))

    def word(self, word: Token) -> Expression:
        if word in ("true", "false"):
            return Literal(word == "true", Sort.BOOL, self.at(word))
        if word.isascii() and word.isdigit() and len(word) < 100:
            return Literal(int(word), Sort.INT, self.at(word))
        return Local(str(word), self.at(word))

    def string(self, text: Token) -> Expression:
        return Literal(text[1:-1], Sort.STRING, self.at(text))

    def _name(self, token: Token) -> Name:
        return Name(str(token), self.at(token))
