"""Values in formulas, and mCRL2's operations on them.

A quantifier tries many values at once, such as an interval. Where the answer differs among them, it is `Open`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import NamedTuple

from verify.model.errors import InputError

LIST, SET = "[]", "{}"
LEAST = {"Pos": 1, "Nat": 0, "Int": -inf}
"""The sorts of whole numbers."""


class Term(NamedTuple):
    """An action, or a value that is not a number. `true` and `false` are terms too."""

    head: str
    arguments: tuple["Value", ...] = ()

    def __str__(self) -> str:
        shown = [str(argument) for argument in self.arguments]
        if self.head in (LIST, SET):
            return ", ".join(shown).join(self.head)
        if self.head.endswith(("!", "?")) and shown:
            return f"{self.head[:-1]}{f'({shown[0]})' * (len(shown) > 1)}{self.head[-1]}{shown[-1]}"
        return f"{self.head}({', '.join(shown)})" if shown else self.head


@dataclass(frozen=True)
class Open:
    """An answer that depends on which values these variables take among those that are being tried."""

    variables: frozenset[str]


@dataclass(frozen=True)
class Interval(Open):
    """Some number from `low` to `high`, which may be infinite."""

    low: float
    high: float


@dataclass(frozen=True)
class Arbitrary(Open):
    """Any value of a sort other than numbers. If that is a list, it has at least `length` items."""

    sort: str
    length: int = 0


Value = int | Term | Open
TRUE, FALSE = Term("true"), Term("false")


class IllTyped(Exception):
    """An operation wanted the first argument of this, and was given the second."""


class OutOfDomain(IllTyped):
    """The value is of the right sort, but the operation is not defined for it."""


class Undefined(InputError):
    """A well-typed expression has no value. That is an error only if the answer depends on it."""


def open_in(values: Iterable[object]) -> Open | None:
    found = [
        inner.variables
        for value in values
        if (inner := value if isinstance(value, Open) else isinstance(value, Term) and open_in(value.arguments))
    ]
    return Open(frozenset().union(*found)) if found else None


def is_formless(value: Value) -> bool:
    """Whether it is not even known to be a number."""
    return isinstance(value, Open) and not isinstance(value, Interval)


def set_of(items: Iterable[Value]) -> Value:
    """Equal sets are equal terms."""
    members = tuple(sorted(set(items), key=lambda item: (item, "") if isinstance(item, int) else (inf, str(item))))
    return open_in(members) or Term(SET, members)


def equal(left: Value, right: Value) -> Value:
    if isinstance(left, Term) and isinstance(right, Term):
        if (left.head, len(left.arguments)) != (right.head, len(right.arguments)):
            return FALSE
        return joined(map(equal, left.arguments, right.arguments), FALSE)
    if isinstance(left, int | Interval) and isinstance(right, int | Interval):
        return joined([_at_most(left, right), _at_most(right, left)], FALSE)
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Arbitrary) and isinstance(other, Term) and len(other.arguments) < one.length:
            return FALSE
    if is_formless(left) or is_formless(right):
        return open_in([left, right]) or FALSE
    return FALSE


def negated(value: Value) -> Value:
    return value if isinstance(value, Open) else FALSE if boolean(value) == TRUE else TRUE


def boolean(value: Value) -> Value:
    if value not in (TRUE, FALSE) and not is_formless(value):
        raise IllTyped("true or false", value)
    return value


def joined(values: Iterable[Value], decisive: Term) -> Value:
    """The disjunction if `TRUE` is decisive, and else the conjunction."""
    doubts = []
    for value in values:
        if boolean(value) == decisive:
            return decisive
        doubts.append(value)
    return open_in(doubts) or negated(decisive)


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
        if is_formless(left) or is_formless(right):
            return open_in([left, right]) or left  # The result may be a set.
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
        raise OutOfDomain("a positive divisor", right)
    if not (doubt := open_in([left, right])):
        return int(divmod(low, least)[remainder])
    if remainder:
        return Interval(doubt.variables, 0, most - 1)
    if not isinstance(right, int):
        return Interval(doubt.variables, min(low, 0), max(high, 0))
    return Interval(doubt.variables, *(end if abs(end) == inf else end // right for end in (low, high)))


def _converted(number: Value, least: float) -> Value:
    if _bounds(number)[1] < least:
        raise OutOfDomain(f"a number that is at least {least}", number)
    return _plus(number, 0)


def _items(value: Value, heads: Sequence[str] = (LIST,)) -> tuple[Value, ...]:
    if not isinstance(value, Term) or value.head not in heads:
        raise IllTyped("a list" if LIST in heads else "a set", value)
    return value.arguments


def _on_lists(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: open_in(value for value in values if is_formless(value)) or function(*values)


def _size(value: Value) -> Value:
    if isinstance(value, Open):
        return Interval(value.variables, value.length if isinstance(value, Arbitrary) else 0, inf)
    return len(_items(value, (LIST, SET)))


def _member(item: Value, items: Value, equal: Callable[[Value, Value], Value] = equal) -> Value:
    if isinstance(items, Open):
        return open_in([item, items]) or items
    return joined((equal(item, other) for other in _items(items, (LIST, SET))), TRUE)


def _without(items: Value, index: int) -> Value:
    rest = list(_items(items))
    if not rest:
        raise OutOfDomain("a list that is not empty", items)
    del rest[index]
    return Term(LIST, tuple(rest))


def _on_sets(function: Callable[[set[Value], set[Value]], set[Value]]) -> Callable[..., Value]:
    return _on_lists(lambda *sets: set_of(function(*(set(_items(one, (SET,))) for one in sets))))


def _subset(left: Value, right: Value) -> Value:
    return equal(ON_SETS["-"](left, right), Term(SET))


def _item(items: Sequence[Value], index: Value) -> Value:
    if isinstance(index, Open):
        return Open(index.variables)
    if not items:
        raise OutOfDomain("a list that is not empty", Term(LIST))
    if not (isinstance(index, int) and 0 <= index < len(items)):
        raise OutOfDomain("a position in the list", index)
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
    ("in", 2): _member,
    ("|>", 2): _on_lists(lambda a, b: Term(LIST, (a, *_items(b)))),
    ("<|", 2): _on_lists(lambda a, b: Term(LIST, (*_items(a), b))),
    ("++", 2): _on_lists(lambda a, b: Term(LIST, _items(a) + _items(b))),
    ("#", 1): _size,
    (".", 2): _on_lists(lambda a, b: _item(_items(a), b)),
    ("head", 1): _on_lists(lambda a: _item(_items(a), 0)),
    ("tail", 1): _on_lists(lambda a: _without(a, 0)),
    ("rhead", 1): _on_lists(lambda a: _item(_items(a)[::-1], 0)),
    ("rtail", 1): _on_lists(lambda a: _without(a, -1)),
    **{(f"{a}2{b}", 1): partial(_converted, least=least) for a in LEAST for b, least in LEAST.items()},
}
"""By sign or name, and number of arguments."""

ON_SETS: dict[str, Callable[..., Value]] = {
    "+": _on_sets(set.union),
    "-": _on_sets(set.difference),
    "*": _on_sets(set.intersection),
    "<=": _subset,
    ">=": lambda a, b: _subset(b, a),
    "<": lambda a, b: joined([_subset(a, b), negated(equal(a, b))], FALSE),
    ">": lambda a, b: ON_SETS["<"](b, a),
}
"""What signs mean between two sets."""
