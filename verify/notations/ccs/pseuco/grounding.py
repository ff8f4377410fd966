"""Turns processes with values into pure CCS, a piece at a time.

Each call, and each process after an action, becomes a definition for the values of its free variables. An input
becomes a choice among the values that are sent on its channel and, if the outside can speak there, those of its
range. Parts are unfolded apart from each other, so some values never occur in a run. Whatever is unfinished or
wrong therefore does not stop the work, but becomes a `Question`: an action that shows whether a run gets there.
"""

from collections import deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from verify.model.errors import InputError
from verify.model.progress import spend, tick
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.pseuco.expressions import Channel, Range, Value, Values, spelled
from verify.notations.ccs.pseuco.syntax import EXIT, SILENT, Action, Module, Process
from verify.notations.ccs.pseuco.termination import terminating
from verify.notations.ccs.terms import Term

DELTA = "\u03b4"
_SMALL_RANGE = 1000
"""A larger range is listed only once a run shows that the outside can use it."""


class Instance(NamedTuple):
    """A process with values for its variables. `family` is the name of the definition, if it is a call."""

    process: Process
    values: Values
    family: str = ""


class Label(NamedTuple):
    channel: str
    port: str
    direction: str
    value: Value | None


@dataclass(eq=False)
class Input:
    """`options` is the live list of its `ccs.Choice`, and `taken` has what follows each value."""

    process: Process
    action: Action
    values: Values
    channel: str
    port: str
    options: list[Term]
    taken: dict[Value, Term] = field(default_factory=dict)
    question: str = ""

    @property
    def range(self) -> Range | None:
        return self.action.variable.range if self.action.variable else None


Question = Instance | Input | InputError
"""Does a run reach this instance, which is not unfolded; or this input, with the outside to speak; or this error?"""


@dataclass(frozen=True, eq=False)
class _Handshakes(ccs.Handshakes):
    """`a!1` meets `a?1`, and an action without a direction meets none."""

    partners: dict[str, str]
    exit = DELTA

    def partner(self, action: str) -> str:
        return self.partners.get(action, "")

    def name(self, action: str) -> str:
        return min(action, self.partners[action])

    def spellings(self, action: str) -> frozenset[str]:
        port = action.partition("!")[0].partition("?")[0]
        return frozenset([action, action[: len(port) + 1], port, port.partition("(")[0]])


class Grounding:
    """`work` counts the terms that are made. `questions` are by the name of their definition, which is their action.

    Unless it looks `ahead`, an input gets only the values that it is told to `receive`.
    """

    def __init__(self, module: Module, main: Process, *, ahead: bool = True) -> None:
        self.module, self.work, self._ahead = module, 0, ahead
        self.labels: dict[str, Label] = {}
        self.questions: dict[str, Question] = {}
        self.instances: list[Instance] = []
        self._terminating = terminating(module, main)
        self._hiding = self._outermost_restrictions(main)
        self._definitions: dict[str, ccs.Definition] = {}
        self._references: dict[tuple[object, ...], ccs.Reference] = {}
        self._restrictions: dict[str, Process] = {}
        self._actions: dict[str, set[str]] = {}
        self._partners: dict[str, str] = {}
        self._sent: dict[str, dict[Value, None]] = {}
        self._inputs: dict[str, list[Input]] = {}
        self._choices: dict[int, Input] = {}
        self._numbers = count()
        self._urgent: deque[str] = deque()
        self._waiting: deque[str] = deque()
        self.main = self._instance(main, {})

    def unfold(self, work: int, first: Iterable[str] = ()) -> None:
        """Answer these questions, and go on for about so much work, with what follows from them before the rest."""
        self._waiting += self._urgent
        self._urgent.clear()
        for name in first:
            self._answer(name)
        limit = self.work + work
        while self.work < limit and (queue := self._urgent or self._waiting):
            self._answer(queue.popleft())
        tick("Unfolding values, terms", self.work)

    def specification(self, *, asking: bool) -> ccs.Specification:
        """Unless `asking`, the questions are known to be out of reach, and are left out."""
        definitions = dict(self._definitions)
        for name in self.questions:
            definitions[name] = ccs.Definition("", ccs.Prefix(name, ccs.Nil()) if asking else ccs.Nil())
        sets = {
            name: frozenset().union(*(own for c, own in self._actions.items() if process.restricts(c)))
            for name, process in self._restrictions.items()
        }
        path, handshakes = self.module.source.path, _Handshakes(self._partners)
        return ccs.Specification(path, definitions, sets, main=self.main.name, handshakes=handshakes)

    def body(self, reference: ccs.Reference) -> Term | None:
        """None if it is an error."""
        if isinstance(self.questions.get(reference.name), Instance):
            self._answer(reference.name)
        return None if reference.name in self.questions else self._definitions[reference.name].body

    def input_of(self, choice: ccs.Choice) -> Input | None:
        return self._choices.get(id(choice.options))

    def restricts(self, channels: ccs.Reference, channel: str) -> bool:
        return self._restrictions[channels.name].restricts(channel)

    def receive(self, own: Input, value: Value) -> Term | None:
        """What follows, unless the value is out of the input's range."""
        self.work += 1
        if own.action.variable and value not in own.taken and (own.range is None or value in own.range):
            then = own.taken[value] = self._then(own.process, {**own.values, own.action.variable.name: value})
            own.options.append(ccs.Prefix(self._label(own.channel, own.port, "?", value), then, own.action.at))
        return own.taken.get(value)

    def drop_questions(self, *, but: Container[str]) -> None:
        """They are known to be out of reach."""
        for name in [name for name in self.questions if name not in but]:
            del self.questions[name]
            self._definitions[name] = ccs.Definition("", ccs.Nil())

    def _outermost_restrictions(self, process: Process) -> list[Process]:
        passed: list[Process] = []
        while process.operator in ("\\", "call") and process not in passed:
            passed.append(process)
            process = process.operands[0] if process.operands else self.module.definitions[process.name].body
        return [process for process in passed if process.operator == "\\"]

    def _answer(self, name: str) -> None:
        spend(50)
        question = self.questions.pop(name, None)
        if isinstance(question, Input):
            self._definitions[name] = ccs.Definition("", ccs.Nil())
            for value in question.range or ():
                self.receive(question, value)
        elif isinstance(question, Instance):
            self.instances.append(question)
            process, values, family = question
            if family:
                title = f"{family}[{', '.join(map(spelled, values.values()))}]" if values else family
                at = self.module.definitions[family].at
            else:
                given = ", ".join(f"{variable}={spelled(value)}" for variable, value in values.items())
                title, at = f"{process.text} with {given}" if given else process.text, process.at
            self._definitions[name] = ccs.Definition(title, self._term(process, values), at, family)

    def _ask(self, question: Question, at: Process) -> ccs.Reference:
        name = f"#{next(self._numbers)}"
        self.questions[name] = question
        return ccs.Reference(name, at.at)

    def _instance(self, process: Process, values: Values) -> ccs.Reference:
        family, body = "", process
        if process.operator == "call":
            family, parameters, body, _ = self.module.definitions[process.name]
            try:
                arguments = [
                    values.get(given.text, Channel(given.text)) if given.is_name else given.value(values)
                    for given in process.expressions
                ]
            except InputError as error:
                return self._ask(error, process)
            values = {parameter.name: value for parameter, value in zip(parameters, arguments, strict=True)}
            if any(p.range and values[p.name] not in p.range for p in parameters):
                body = Process("0", process.at)
        else:
            values = {name: values[name] for name in process.names if name in values}
        key = (family or process, *values.items())
        if key not in self._references:
            self._references[key] = self._ask(Instance(body, values, family), process)
            self._urgent.append(self._references[key].name)
        return self._references[key]

    def _term(self, process: Process, values: Values) -> Term:
        self.work += 1
        operands = process.operands
        try:
            if process.action:
                return self._prefix(process, process.action, values)
            if process.operator == "when":
                return self._term(operands[0], values) if process.expressions[0].holds(values) else ccs.Nil(process.at)
        except InputError as error:
            return self._ask(error, process)
        match process.operator:
            case "call":
                return ccs.Reference(self._instance(process, values).name, process.at)
            case "+":
                return ccs.Choice([self._term(option, values) for option in operands])
            case ";":
                return ccs.Sequence(self._term(operands[0], values), self._instance(operands[1], values))
            case "\\":
                self._restrictions[(channels := ccs.Reference(str(id(process)))).name] = process
                return ccs.Restriction(self._term(operands[0], values), channels)
            case "|":
                whole = ccs.Parallel(tuple(self._term(part, values) for part in operands))
                if process in self._terminating:
                    return ccs.Sequence(whole, None)
                return whole if self._terminating.isdisjoint(operands) else ccs.Restriction(whole, frozenset([DELTA]))
        stop = ccs.Nil(process.at)
        return ccs.Prefix(DELTA, stop, process.at) if process in self._terminating else stop

    def _then(self, process: Process, values: Values) -> Term:
        (then,) = process.operands
        return self._term(then, values) if then.operator in ("0", "1", "end") else self._instance(then, values)

    def _prefix(self, process: Process, action: Action, values: Values) -> Term:
        if action.channel in (*SILENT, EXIT):
            return ccs.Prefix(DELTA if action.channel == EXIT else None, self._then(process, values), action.at)
        bound = values.get(action.channel, Channel(action.channel))
        if not isinstance(bound, Channel):
            raise InputError(f"'{action.channel}' is the value {spelled(bound)} here, so it is no channel", action.at)
        channel = bound.name
        port = f"{channel}({spelled(action.subscript.value(values))})" if action.subscript else channel
        if action.variable:
            return self._input(Input(process, action, values, channel, port, [ccs.Nil(action.at)]))
        value = action.value.value(values) if action.value else None
        if action.direction == "!" and value is not None and value not in self._sent.setdefault(port, {}):
            self._sent[port][value] = None
            for waiting in self._inputs.get(port, ()) if self._ahead else ():
                self.receive(waiting, value)
        return ccs.Prefix(self._label(channel, port, action.direction, value), self._then(process, values), action.at)

    def _input(self, own: Input) -> Term:
        self._inputs.setdefault(own.port, []).append(own)
        self._choices[id(own.options)] = own
        offered: Iterable[Value] = ()
        if not any(restriction.restricts(own.channel) for restriction in self._hiding):
            if own.range and own.range.size <= _SMALL_RANGE:
                offered = own.range
            else:
                own.options.append(question := self._ask(own, own.process))
                own.question = question.name
                self._actions.setdefault(own.channel, set()).add(question.name)
        for value in (*offered, *self._sent.get(own.port, ())) if self._ahead else ():
            self.receive(own, value)
        return ccs.Choice(own.options)

    def _label(self, channel: str, port: str, direction: str, value: Value | None) -> str:
        passed = "" if value is None else spelled(value)
        label = f"{port}{direction}{passed}"
        self.labels[label] = Label(channel, port, direction, value)
        if direction:
            self._partners[label] = f"{port}{'?' if direction == '!' else '!'}{passed}"
        self._actions.setdefault(channel, set()).add(label)
        return label
