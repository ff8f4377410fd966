"""The operators and functions of XPath 1.0, on values that are known. Every number is a double."""

import calendar
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from verify.notations.bpel.semantics.store import Nodes
from verify.notations.bpel.syntax.xpath import COMPARISONS, Atom
from verify.notations.bpel.syntax.xpath import string as spelled

Concrete = Atom | Nodes

FLAG = "xsd:boolean"
"""The function that reads text as that type does."""
FLAWS = "no count", "no duration", "no date", "no text", "not one node"
"""Whether a value is unfit for a `forEach`, a `for` or an `until` (WS-BPEL 2.0, 8.3), a text node, or a copy."""
NO_COUNT, NO_DURATION, NO_DEADLINE, NO_TEXT, NOT_ONE = FLAWS
LARGEST_COUNT = 2**32 - 1
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

_NUMBER = re.compile(r"[ \t\r\n]*-?([0-9]+(\.[0-9]*)?|\.[0-9]+)[ \t\r\n]*")
_BLANKS = re.compile(r"[ \t\r\n]+")
_DURATION = re.compile(r"-?P(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?((\d+\.?\d*|\.\d+)S)?)?")
_DEADLINE = re.compile(
    r"(-?(?!0000)(?:[1-9]\d*)?\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[1-3]\d)"
    r"(T(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?|24:00:00(\.0+)?))?(Z|[-+]((0\d|1[0-3]):[0-5]\d|14:00))?"
)
_DAY = 86_400
_SECONDS = {
    1: (365 * _DAY, 366 * _DAY),
    2: (28 * _DAY, 31 * _DAY),
    3: (_DAY,) * 2,
    5: (3600,) * 2,
    6: (60,) * 2,
    7: (1, 1),
}
"""For each group of `_DURATION`, the least and the most that its unit lasts."""


def string(value: Concrete) -> str:
    return next(iter(value.texts), "") if isinstance(value, Nodes) else spelled(value)


def number(value: Concrete) -> float:
    if isinstance(value, bool | float):
        return float(value)
    return float(text) if _NUMBER.fullmatch(text := string(value)) else math.nan


def boolean(value: Concrete) -> bool | None:
    """The text `false` is true as a string, and false as an `xsd:boolean`, and only a schema could tell which it is."""
    if isinstance(value, Nodes):
        return bool(value.texts)
    return None if value in ("false", "0") else bool(value) and value == value  # NaN is false.


def compared(comparison: str, left: Concrete, right: Concrete) -> bool | None:
    """A node set passes if one of its nodes does."""
    if isinstance(left, bool) or isinstance(right, bool):
        if comparison not in ORDERS or isinstance(left, Nodes) or isinstance(right, Nodes):
            first, second = boolean(left), boolean(right)
            return None if first is None or second is None else _holds(comparison, first, second)
    elif isinstance(left, Nodes):
        return any(compared(comparison, text, right) for text in left.texts)
    elif isinstance(right, Nodes):
        return any(compared(comparison, left, text) for text in right.texts)
    if isinstance(left, str) and isinstance(right, str) and comparison not in ORDERS:
        return _holds(comparison, left, right)
    return _holds(comparison, number(left), number(right))


def seconds(duration: str) -> tuple[float, float] | None:
    """The least and the most time that an alarm with this duration waits, whenever it is set."""
    if not (found := _DURATION.fullmatch(duration.strip())):
        return None
    counts = {group: float(found[group][:-1]) for group in _SECONDS if found[group] and found[0][0] != "-"}
    least, most = (sum(count * _SECONDS[group][end] for group, count in counts.items()) for end in (0, 1))
    return least, most


def _is_deadline(text: str) -> bool:
    found = _DEADLINE.fullmatch(text.strip())
    # The calendar repeats every 400 years.
    return bool(found and int(found[3]) <= calendar.monthrange(2000 + int(found[1]) % 400, int(found[2]))[1])


def _holds(comparison: str, left: Any, right: Any) -> bool:
    return bool(ORDERS[comparison](left, right) if comparison in ORDERS else (left == right) == (comparison == "="))


def _divided(a: float, b: float) -> float:
    if b:
        return a / b
    return math.copysign(math.inf, a) * math.copysign(1, b) if a and not math.isnan(a) else math.nan


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(rounding(a), a) if math.isfinite(a) else a


_rounded = _whole(lambda a: math.floor(a) + (a - math.floor(a) >= 0.5))


def _substring(text: Concrete, start: Concrete, length: Concrete | None = None) -> str:
    first = _rounded(number(start))
    end = math.inf if length is None else first + _rounded(number(length))
    return "".join(letter for position, letter in enumerate(string(text), 1) if first <= position < end)


def _translated(text: str, old: str, new: str) -> str:
    return "".join(new[old.index(letter) :][:1] if letter in old else letter for letter in text)


def _on(convert: Callable[[Concrete], Any], function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(*map(convert, operands))


def _on_nodes(function: Callable[[tuple[str, ...]], float]) -> Callable[[Concrete], float | None]:
    return lambda nodes: float(function(nodes.texts)) if isinstance(nodes, Nodes) else None


_FUNCTIONS: dict[tuple[str, int], tuple[type, Callable[..., Any]]] = {
    ("+", 2): (float, _on(number, operator.add)),
    ("-", 2): (float, _on(number, operator.sub)),
    ("*", 2): (float, _on(number, operator.mul)),
    ("div", 2): (float, _on(number, _divided)),
    ("mod", 2): (float, _on(number, lambda a, b: math.fmod(a, b) if b and math.isfinite(a) else math.nan)),
    ("number", 1): (float, number),
    ("floor", 1): (float, _on(number, _whole(math.floor))),
    ("ceiling", 1): (float, _on(number, _whole(math.ceil))),
    ("round", 1): (float, _on(number, _rounded)),
    ("count", 1): (float, _on_nodes(len)),
    ("sum", 1): (float, _on_nodes(lambda texts: sum(map(number, texts)))),
    ("string-length", 1): (float, lambda a: float(len(string(a)))),
    ("string", 1): (str, string),
    ("normalize-space", 1): (str, lambda a: _BLANKS.sub(" ", string(a)).strip(" ")),
    ("substring", 2): (str, _substring),
    ("substring", 3): (str, _substring),
    ("substring-before", 2): (str, _on(string, lambda a, b: a[: max(a.find(b), 0)])),
    ("substring-after", 2): (str, _on(string, lambda a, b: a[a.find(b) + len(b) :] if b in a else "")),
    ("translate", 3): (str, _on(string, _translated)),
    ("contains", 2): (bool, _on(string, operator.contains)),
    ("starts-with", 2): (bool, _on(string, str.startswith)),
    ("boolean", 1): (bool, boolean),
    (NO_COUNT, 1): (bool, _on(number, lambda a: not (0 <= a <= LARGEST_COUNT and a.is_integer()))),
    (NO_DURATION, 1): (bool, _on(string, lambda a: not _DURATION.fullmatch(a.strip()))),
    (NO_DEADLINE, 1): (bool, _on(string, lambda a: not _is_deadline(a))),
    (NO_TEXT, 1): (bool, _on(string, operator.not_)),
    (NOT_ONE, 1): (bool, lambda a: isinstance(a, Nodes) and len(a.texts) != 1),
    (FLAG, 1): (bool, lambda a: {"true": True, "1": True, "false": False, "0": False}.get(string(a).strip())),
}


def result_type(function: str, operands: int) -> type | None:
    """None for a function that XPath 1.0 does not have."""
    if function in (*COMPARISONS, "and", "or") or (function, operands) == ("not", 1):
        return bool
    return str if function == "concat" else _FUNCTIONS.get((function, operands), (None,))[0]


def called(function: str, operands: list[Any]) -> Atom | None:
    if function in COMPARISONS:
        return compared(function, *operands)
    if function == "concat":
        return "".join(map(string, operands))
    result: Atom | None = _FUNCTIONS[function, len(operands)][1](*operands)
    # One object stands for every NaN, so that states which hold it are equal.
    return math.nan if isinstance(result, float) and math.isnan(result) else result
