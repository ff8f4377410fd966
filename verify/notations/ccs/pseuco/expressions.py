"""Values and their operators, with the meaning that pseuCo's interpreter gives them."""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from itertools import product
from string import ascii_letters
from typing import NamedTuple

from verify.model.errors import InputError
from verify.model.source import Span

_LARGEST = 2**53 - 1
_LONGEST = 100_000
_LETTERS = ascii_letters + "-"


class Truth(Enum):
    """Not Python's `bool`, which equals a number."""

    FALSE = "false"
    TRUE = "true"


class Channel(NamedTuple):
    """The name of a channel, as the argument of a process."""

    name: str


Value = int | str | Truth | Channel
Values = Mapping[str, Value]


def spelled(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else _text(value)


def _text(value: Value) -> str:
    return value.value if isinstance(value, Truth) else value.name if isinstance(value, Channel) else str(value)


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, or else the strings of these lengths."""

    low: int
    high: int
    of_strings: bool = False

    def __contains__(self, value: Value) -> bool:
        measure = len(_text(value)) if self.of_strings else value
        return isinstance(measure, int) and self.low <= measure <= self.high

    def __iter__(self) -> Iterator[Value]:
        numbers = range(self.low, self.high + 1)
        if self.of_strings:
            return ("".join(letters) for length in numbers for letters in product(_LETTERS, repeat=length))
        return iter(numbers)

    @property
    def size(self) -> int:
        if self.of_strings:
            return sum(len(_LETTERS) ** length for length in range(self.low, self.high + 1))
        return self.high - self.low + 1


@dataclass(frozen=True, eq=False)
class Expression:
    """A `constant`, the variable named `text`, or the operator `sign` on `operands`."""

    text: str
    at: Span
    sign: str = ""
    operands: tuple["Expression", ...] = ()
    constant: Value | None = None

    @property
    def is_name(self) -> bool:
        return not self.sign and self.constant is None

    def variables(self) -> Iterator["Expression"]:
        if self.is_name:
            yield self
        for operand in self.operands:
            yield from operand.variables()

    def value(self, values: Values) -> Value:
        if self.constant is not None:
            return self.constant
        sign, operands = self.sign, self.operands
        if not sign:
            if isinstance(found := values[self.text], Channel):
                raise InputError(f"'{self.text}' is the channel {found.name} here, but a value is needed", self.at)
            return found
        if sign == "()":
            return operands[0].value(values)
        if sign in ("!", "&&", "||"):
            truths = (operand.holds(values) for operand in operands)
            return _truth(all(truths) if sign == "&&" else any(truths) != (sign == "!"))
        if sign in ("==", "!=", "^"):
            return self._on_any(operands[0].value(values), operands[1].value(values), values)
        left, right = operands[0].number(values) if len(operands) > 1 else 0, operands[-1].number(values)
        if sign in _COMPARISONS:
            return _truth(_COMPARISONS[sign](left, right))
        if sign in "/%" and not right:
            raise self._error("divides by zero", values)
        if abs(result := _ARITHMETIC[sign](left, right)) > _LARGEST:
            raise self._error(f"is beyond {_LARGEST:,}, the largest number", values)
        return result

    def holds(self, values: Values) -> bool:
        if not isinstance(value := self.value(values), Truth):
            raise self._error(f"must be true or false, but is {spelled(value)}", values)
        return value is Truth.TRUE

    def number(self, values: Values) -> int:
        value = self.value(values)
        if isinstance(value, int) or (isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,16}", value)):
            return int(value)
        raise self._error(f"must be a number, but is {spelled(value)}", values)

    def _on_any(self, left: Value, right: Value, values: Values) -> Value:
        if self.sign == "^":
            if len(joined := _text(left) + _text(right)) > _LONGEST:
                raise self._error(f"is longer than {_LONGEST:,} letters, the longest string", {})
            return joined
        if isinstance(left, Truth) != isinstance(right, Truth):
            raise self._error(f"compares {spelled(left)} with {spelled(right)}, which has another type", values)
        return _truth((_text(left) == _text(right)) == (self.sign == "=="))

    def _error(self, problem: str, values: Values) -> InputError:
        names = dict.fromkeys(variable.text for variable in self.variables() if variable.text in values)
        given = ", ".join(f"{name} = {spelled(values[name])}" for name in names)
        return InputError(f"'{self.text}' {problem}{f', where {given}' if given else ''}", self.at)


def _truth(holds: bool) -> Truth:
    return Truth.TRUE if holds else Truth.FALSE


_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1),
}
"""A quotient is rounded down, yet a remainder has the sign of the dividend."""
