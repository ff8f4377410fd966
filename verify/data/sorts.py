"""Are a party's guards well typed, and does each read only messages that the party has certainly seen?"""

from collections.abc import Callable, Iterator
from functools import partial

from verify.graphs.search import closure
from verify.model.automaton import Party, Transition
from verify.model.errors import InputError, suggestion
from verify.model.guards import (
    ConditionName,
    Else,
    Expression,
    Field,
    Literal,
    Local,
    Operation,
    Sort,
    Vocabulary,
    has_else,
    parts,
)

_NUMBERS = (Sort.INT, Sort.REAL)
_WORDS = {Sort.INT: "a number", Sort.REAL: "a number", Sort.BOOL: "true or false", Sort.STRING: "a string"}
_MOST_DEPTH = 100
"""Counted through the conditions that a guard names, which its parser cannot see."""


def check(party: Party) -> None:
    check_types(party)
    check_seen(party)


def check_types(party: Party) -> None:
    sorts = Sorts(party.vocabulary)
    for name, condition in party.vocabulary.conditions.items():
        sorts.of(ConditionName(name, condition.at))
    for transition in party.guarded:
        assert transition.guard
        sorts.expect(transition.guard, (Sort.BOOL,), "a guard")
    for transition in party.transitions if party.vocabulary.locals else ():
        for update in transition.updates:
            sort = sorts.of(Local(update.name, transition.at))
            if update.value and has_else(update.value, party.vocabulary):
                raise InputError("'else' means something only in a guard", update.value.at)
            if update.value:
                sorts.expect(update.value, _NUMBERS if sort is Sort.REAL else (sort,), f"${update.name}")


class Sorts:
    """The sorts of expressions. Each condition is checked once, which also finds its height."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._heights: dict[str, int | None] = {}
        self._depth = self._deepest = 0

    def of(self, expression: Expression) -> Sort:
        self._depth += 1
        self._reach(self._depth, expression)
        sort = self._of(expression)
        self._depth -= 1
        return sort

    def expect(self, expression: Expression, allowed: tuple[Sort, ...], user: str) -> Sort:
        sort = self.of(expression)
        if sort not in allowed:
            wanted = "a whole number" if allowed == (Sort.INT,) else _WORDS[allowed[0]]
            raise InputError(f"{user} needs {wanted}, but this is of type {sort}", expression.at)
        return sort

    def _reach(self, depth: int, expression: Expression) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > _MOST_DEPTH:
            raise InputError(f"this guard is nested too deeply; {_MOST_DEPTH} levels are the most", expression.at)

    def _of(self, expression: Expression) -> Sort:
        match expression:
            case Literal(_, sort):
                return sort
            case Field():
                return self._field(expression)
            case Local(name, at):
                if name not in self.vocabulary.locals:
                    way = suggestion(name, self.vocabulary.locals) or f"; add 'variable {name}: int'"
                    raise InputError(f"no variable '{name}' is declared{way}", at)
                return self.vocabulary.locals[name]
            case Operation("floor", (operand,)):
                self.expect(operand, _NUMBERS, "'floor'")
                return Sort.INT
            case Operation("if", (test, first, second)):
                self.expect(test, (Sort.BOOL,), "'if'")
                sort = self.of(first)
                other = self.expect(second, _NUMBERS if sort in _NUMBERS else (sort,), "'if'")
                return sort if sort is other else Sort.REAL
            case ConditionName():
                self._condition(expression)
            case Operation("and" | "or" | "not" as operator, operands):
                for operand in operands:
                    self.expect(operand, (Sort.BOOL,), f"'{operator}'")
            case Operation("==" | "!=", operands, at):
                left, right = map(self.of, operands)
                if _WORDS[left] != _WORDS[right]:
                    raise InputError(f"cannot compare type {left} with type {right}", at)
            case Operation(operator, operands):
                allowed = (Sort.INT,) if operator == "%" else _NUMBERS
                sorts = [self.expect(operand, allowed, f"'{operator}'") for operand in operands]
                for divisor in operands[1:] if operator in "/%" else ():
                    if isinstance(divisor, Literal) and divisor.value == 0:
                        raise InputError("this divides by zero", divisor.at)
                if operator[0] not in "<>":
                    return Sort.REAL if operator == "/" or Sort.REAL in sorts else Sort.INT
        return Sort.BOOL

    def _field(self, field: Field) -> Sort:
        messages = self.vocabulary.messages
        if field.message not in messages:
            way = suggestion(field.message, messages) or f"; add 'message {field.message}({field.name}: int)'"
            raise InputError(f"no message '{field.message}' is declared{way}", field.at)
        fields = messages[field.message].fields
        if field.name not in fields:
            raise InputError(f"'{field.message}' has no field '{field.name}'{suggestion(field.name, fields)}", field.at)
        return fields[field.name]

    def _condition(self, use: ConditionName) -> None:
        name, conditions = use.name, self.vocabulary.conditions
        if name not in conditions:
            fields = [f"{m.name}.{name}" for m in self.vocabulary.messages.values() if name in m.fields]
            way = f"; did you mean '{fields[0]}'?" if fields else suggestion(name, conditions)
            raise InputError(f"no condition is named '{name}'{way or f'; add `condition {name}`'}", use.at)
        if name not in self._heights:
            self._heights[name], deepest, self._deepest = None, self._deepest, self._depth
            if definition := conditions[name].definition:
                self.expect(definition, (Sort.BOOL,), "a condition")
            self._heights[name], self._deepest = self._deepest - self._depth, max(deepest, self._deepest)
        if (height := self._heights[name]) is None:
            raise InputError(f"the condition '{name}' is defined in terms of itself", use.at)
        self._reach(self._depth + height, use)


def check_seen(party: Party) -> None:
    """For each message that is read, search the states that the party can reach without having seen it."""
    readers: dict[str, dict[str, tuple[Transition, Expression, Field]]] = {}
    for transition in party.transitions if party.vocabulary.locals else party.guarded:
        for use, field in _fields(transition, party.vocabulary):
            if not transition.action or transition.action.message != field.message:
                readers.setdefault(field.message, {}).setdefault(transition.source, (transition, use, field))
    for message, reading in readers.items():
        for state in reachable(party, partial(_avoids, message)):
            if state in reading:
                transition, use, field = reading[state]
                subject = "this guard" if use is field else "this condition"
                raise InputError(
                    f"{subject} reads {message}.{field.name}, but {party.name} can be in state '{state}' "
                    f"before it has sent or received {message}",
                    use.at or transition.at,
                )


def reachable(party: Party, usable: Callable[[Transition], bool]) -> Iterator[str]:
    """The states that the usable transitions lead to, nearest first."""
    return iter(closure([party.initial], lambda state: (t.target for t in party.leaving[state] if usable(t))))


def _avoids(message: str, transition: Transition) -> bool:
    return not transition.action or transition.action.message != message


def _fields(transition: Transition, vocabulary: Vocabulary) -> Iterator[tuple[Expression, Field]]:
    """Each field that the guard reads, with the part of the guard's own text that reads it."""
    for use in (part for expression in transition.expressions for part in parts(expression)):
        if not isinstance(use, Operation | Else):
            yield from ((use, part) for part in parts(use, vocabulary) if isinstance(part, Field))


def alternatives(party: Party, transition: Transition) -> list[Transition]:
    """The transitions whose guards `else` negates: the guarded ones of the same state that have no `else`."""
    return [t for t in party.leaving[transition.source] if t.guard and not has_else(t.guard, party.vocabulary)]


def same_instance(first: Transition, second: Transition) -> bool:
    """Whether two transitions of a state both send, or both receive, one message."""
    one, other = first.action, second.action
    return bool(one and other and (one.direction, one.message) == (other.direction, other.message))
