"""Guards on concrete values, in plain Python. This checks what Z3 finds, so it shares nothing with `solver`."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import floor
from typing import Any

from verify.model.guards import OWN, ConditionName, Else, Expression, Field, Literal, Local, Value, Vocabulary

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "==": lambda a, b: a == b,
    "!=": lambda a, b: a != b,
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: Fraction(a) / b if b else 0,
    "%": lambda a, b: a % abs(b) if b else a,
}


def evaluate(
    expression: Expression,
    vocabulary: Vocabulary,
    field: Callable[[str, str], Value],
    opaque: Callable[[str], bool],
    otherwise: Callable[[], bool],
) -> Value:
    conditions: dict[str, Value] = {}

    def value(part: Expression) -> Any:
        match part:
            case Literal(literal):
                return literal
            case Field(message, name):
                return field(message, name)
            case Local(name):
                return field(OWN, name)
            case ConditionName(name):
                if name not in conditions:
                    definition = vocabulary.conditions[name].definition
                    conditions[name] = value(definition) if definition else opaque(name)
                return conditions[name]
            case Else():
                return otherwise()
        operands = [value(operand) for operand in part.operands]
        if part.operator == "if":
            return operands[1] if operands[0] else operands[2]
        if part.operator == "floor":
            return floor(operands[0])
        if len(operands) == 1 and part.operator in ("not", "-"):
            return not operands[0] if part.operator == "not" else -operands[0]
        return reduce(_BINARY[part.operator], operands)

    result: Value = value(expression)
    return result


def as_json(value: Value) -> bool | int | float | str:
    """A real number that no float is near is given as the text of a fraction."""
    if not isinstance(value, Fraction):
        return value
    if value.denominator == 1:
        return value.numerator
    return float(value) if 1e-300 < abs(value) < 1e300 else str(value)
