"""Values in formulas, and mCRL2's operations on them.

A quantifier over numbers tries whole intervals at once. Where the answer differs within one, it is `Open`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

LIST = "[]"


class Term(NamedTuple):
    """An action, or a value that is not a number. `true` and `false` are terms too."""

    head: str
    arguments: tuple["Value", ...] = ()

    def __str__(self) -> str:
        shown = [str(argument) for argument in self.arguments]
        if self.head == LIST:
            return f"[{', '.join(shown)}]"
        if self.head.endswith(("!", "?")) and shown:
            return f"{self.head[:-1]}{f'({shown[0]})' * (len(shown) > 1)}{self.head[-1]}{shown[-1]}"
        return f"{self.head}({', '.join(shown)})" if shown else self.head


@dataclass(frozen=True)
class Open:
    """An answer that depends on which values these variables take in their intervals."""

    variables: frozenset[str]


@dataclass(frozen=True)
class Interval(Open):
    """Some number from `low` to `high`, which may be infinite."""

    low: float
    high: float


Value = int | Term | Open
TRUE, FALSE = Term("true"), Term("false")


class IllTyped(Exception):
    """An operation was given a value for which it is not defined."""


def open_in(values: Iterable[object]) -> Open | None:
    found = [
        inner.variables
        for value in values
        if (inner := value if isinstance(value, Open) else isinstance(value, Term) and open_in(value.arguments))
    ]
    return Open(frozenset().union(*found)) if found else None


def equal(left: Value, right: Value) -> Value:
    if isinstance(left, Term) and isinstance(right, Term):
        if (left.head, len(left.arguments)) != (right.head, len(right.arguments)):
            return FALSE
        return _joined(map(equal, left.arguments, right.arguments), FALSE)
    if isinstance(left, int | Interval) and isinstance(right, int | Interval):
        return _joined([_at_most(left, right), _at_most(right, left)], FALSE)
    if type(left) is Open or type(right) is Open:
        return open_in([left, right]) or FALSE
    return FALSE


def negated(value: Value) -> Value:
    return value if isinstance(value, Open) else FALSE if boolean(value) == TRUE else TRUE


def boolean(value: Value) -> Value:
    if value not in (TRUE, FALSE) and type(value) is not Open:
        raise IllTyped("true or false", value)
    return value


def _joined(values: Iterable[Value], decisive: Term) -> Value:
    found = list(values)
    return decisive if decisive in found else open_in(found) or negated(decisive)


def _bounds(value: Value) -> tuple[float, float]:
    if isinstance(value, Term):
        raise IllTyped("a number", value)
    if isinstance(value, Interval):
        return value.low, value.high
    return (value, value) if isinstance(value, int) else (-inf, inf)


def _at_most(left: Value, right: Value) -> Value:
    (low, high), (lowest, highest) = _bounds(left), _bounds(right)
    return TRUE if high <= lowest else FALSE if low > highest else open_in([left, right]) or FALSE


def _monotone(function: Callable[..., float]) -> Callable[..., Value]:
    """An operation that takes its extremes where its arguments take theirs."""

    def operation(left: Value, right: Value) -> Value:
        corners = [function(a, b) for a in _bounds(left) for b in _bounds(right)]
        if not (doubt := open_in([left, right])):
            return int(corners[0])
        corners = [corner for corner in corners if corner == corner]
        return Interval(doubt.variables, min(corners), max(corners))

    return operation


_plus, _minus = _monotone(lambda a, b: a + b), _monotone(lambda a, b: a - b)


def _divided(left: Value, right: Value, *, remainder: bool) -> Value:
    (low, high), (least, most) = _bounds(left), _bounds(right)
    if most < 1:
        raise IllTyped("a positive divisor", right)
    if not (doubt := open_in([left, right])):
        return int(divmod(low, least)[remainder])
    if remainder:
        return Interval(doubt.variables, 0, most - 1)
    if not isinstance(right, int):
        return Interval(doubt.variables, min(low, 0), max(high, 0))
    return Interval(doubt.variables, *(end if abs(end) == inf else end // right for end in (low, high)))


def _items(value: Value) -> tuple[Value, ...]:
    if not isinstance(value, Term) or value.head != LIST:
        raise IllTyped("a list", value)
    return value.arguments


def _on_lists(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: open_in(value for value in values if type(value) is Open) or function(*values)


def _item(items: Sequence[Value], index: Value) -> Value:
    if isinstance(index, Open):
        return Open(index.variables)
    if not (isinstance(index, int) and 0 <= index < len(items)):
        raise IllTyped("a position in the list", index)
    return items[index]


OPERATIONS: dict[tuple[str, int], Callable[..., Value]] = {
    ("==", 2): equal,
    ("!=", 2): lambda a, b: negated(equal(a, b)),
    ("<=", 2): _at_most,
    (">=", 2): lambda a, b: _at_most(b, a),
    ("<", 2): lambda a, b: negated(_at_most(b, a)),
    (">", 2): lambda a, b: negated(_at_most(a, b)),
    ("+", 2): _plus,
    ("-", 2): _minus,
    ("-", 1): lambda a: _minus(0, a),
    ("*", 2): _monotone(lambda a, b: a and b and a * b),
    ("div", 2): lambda a, b: _divided(a, b, remainder=False),
    ("mod", 2): lambda a, b: _divided(a, b, remainder=True),
    ("min", 2): _monotone(min),
    ("max", 2): _monotone(max),
    ("abs", 1): lambda a: _monotone(max)(a, _minus(0, a)),
    ("succ", 1): lambda a: _plus(a, 1),
    ("pred", 1): lambda a: _minus(a, 1),
    ("in", 2): _on_lists(lambda a, b: _joined((equal(a, item) for item in _items(b)), TRUE)),
    ("|>", 2): _on_lists(lambda a, b: Term(LIST, (a, *_items(b)))),
    ("<|", 2): _on_lists(lambda a, b: Term(LIST, (*_items(a), b))),
    ("++", 2): _on_lists(lambda a, b: Term(LIST, _items(a) + _items(b))),
    ("#", 1): _on_lists(lambda a: len(_items(a))),
    (".", 2): _on_lists(lambda a, b: _item(_items(a), b)),
    ("head", 1): _on_lists(lambda a: _item(_items(a), 0)),
    ("tail", 1): _on_lists(lambda a: Term(LIST, _items(a)[1:])),
    **{(f"{a}2{b}", 1): lambda n: _plus(n, 0) for a in ("Pos", "Nat", "Int") for b in ("Pos", "Nat", "Int")},
}
"""By sign or name, and number of arguments."""
