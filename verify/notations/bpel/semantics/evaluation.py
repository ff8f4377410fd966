"""XPath over a store. What cannot be told is None."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from verify.model.guards import Value
from verify.notations.bpel.semantics.store import LOST, Datum, Known, Past, Store, number, read
from verify.notations.bpel.syntax.xpath import COMPARISONS, Call, Constant, Place, Tree, string

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ON_NUMBERS: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("div", 2): lambda a, b: Fraction(a, b) if b else None,
    ("mod", 2): lambda a, b: a - b * math.trunc(Fraction(a, b)) if b else None,
    ("number", 1): lambda a: a,
    ("floor", 1): math.floor,
    ("ceiling", 1): math.ceil,
    ("round", 1): lambda a: math.floor(a + Fraction(1, 2)),
}
_ON_STRINGS: dict[tuple[str, int], Callable[..., Value]] = {
    ("string", 1): str,
    ("string-length", 1): len,
    ("normalize-space", 1): lambda a: " ".join(a.split()),
    ("contains", 2): operator.contains,
    ("starts-with", 2): str.startswith,
    ("substring-before", 2): lambda a, b: a[: max(a.find(b), 0)],
    ("substring-after", 2): lambda a, b: a[a.find(b) + len(b) :] if b in a else "",
}


def value(tree: Tree | None, store: Store) -> Known:
    if type(tree) is Place:
        return read(store, tree)
    if type(tree) is Constant:
        return tree.value
    if not isinstance(tree, Call):
        return None
    function = tree.function
    operands: list[Any] = [value(operand, store) for operand in tree.operands]
    if function in ("and", "or", "not", "boolean") and operands:
        truths = list(map(truth_of, operands))
        if function in ("and", "or"):
            decisive = function == "or"
            return decisive if decisive in truths else None if None in truths else not decisive
        return None if truths[0] is None else truths[0] == (function == "boolean")
    kinds = set(map(type, operands))
    if not kinds.isdisjoint((type(None), Datum, Past)):
        if function in ("string", "number"):
            return operands[0]  # type: ignore[no-any-return]
        return _of_past(function, operands) if kinds.isdisjoint((type(None), Datum)) else None
    if function in COMPARISONS:
        return compared(function, *operands)
    if function == "concat":
        return "".join(map(string, operands))
    if on_strings := _ON_STRINGS.get((function, len(operands))):
        return on_strings(*map(string, operands))
    numbers = list(map(number, operands))
    on_numbers = _ON_NUMBERS.get((function, len(operands)))
    return on_numbers(*numbers) if on_numbers and None not in numbers else None


def _of_past(function: str, operands: list[Any]) -> Known:
    """A function of operands that are all known, though some only to be past their ceiling."""
    is_first = isinstance(operands[0], Past)
    past, other = (operands if is_first else operands[::-1]) if len(operands) == 2 else (LOST, LOST)
    count = None if isinstance(other, Past) else number(other)
    if function in COMPARISONS:
        is_settled = count is not None and past.sign and past.sign * (past.edge - count) >= 0
        return compared(function, *((past.sign, 0) if is_first else (0, past.sign))) if is_settled else None
    if count is not None and (function == "+" or (function == "-" and is_first) or (function == "*" and count > 0)):
        return Past(past.sign, _ON_NUMBERS[function, 2](past.edge, count))
    return LOST if (function, len(operands)) in _ON_NUMBERS or function == "concat" else None


def truth_of(known: Known) -> bool | None:
    """The text `false` is true as a string, and false as an `xsd:boolean`, and only a schema could tell which it is."""
    return bool(known) if isinstance(known, Value) and known not in ("false", "0") else None


def compared(comparison: str, left: Value, right: Value) -> bool | None:
    if comparison in ORDERS:
        first, second = number(left), number(right)
        return first is not None and second is not None and ORDERS[comparison](first, second)
    if isinstance(left, str) and isinstance(right, str):
        equal = left == right
    elif isinstance(left, bool) or isinstance(right, bool):
        if None in (truths := (truth_of(left), truth_of(right))):
            return None
        equal = truths[0] == truths[1]
    else:
        equal = number(left) == number(right)
    return equal == (comparison == "=")
