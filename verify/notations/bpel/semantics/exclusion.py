"""Tests that an earlier one has decided: once `kind = 1` holds, `kind = 2` does not.

A switch by links, or by `if`s in a row, would otherwise have a state for each subset of its cases.
"""

from collections.abc import Iterable, Mapping
from itertools import groupby

from verify.model.guards import Expression, Field, Literal, Local, Operation
from verify.notations.bpel.semantics.steps import Step

Values = Mapping[Expression, Literal]


def fixed_by(guard: Expression | None) -> Values:
    """The values that fields must have for the guard to hold."""
    match guard:
        case Operation("and", operands):
            return {term: value for operand in operands for term, value in fixed_by(operand).items()}
        case Operation("==", (Field() | Local() as term, Literal() as value)):
            return {term: value}
    return {}


def decided(steps: Iterable[Step], values: Values) -> Step | None:
    """The only branch that these values leave of an inert test, if there is such a test."""
    for _, group in groupby(steps, lambda step: step.activity):
        branches = list(group)
        if all(step.inert and step.guard and not (step.message or step.added) for step in branches):
            possible = [step for step in branches if _truth(step.guard, values) is not False]
            if len(possible) == 1 and _truth(possible[0].guard, values):
                return possible[0]
    return None


def _truth(guard: Expression | None, values: Values) -> bool | None:
    """None if the values do not tell."""
    match guard:
        case Operation("==", (term, Literal() as value)) if term in values and values[term].sort is value.sort:
            return values[term].value == value.value
        case Operation("not", (operand,)):
            return None if (truth := _truth(operand, values)) is None else not truth
        case Operation("and" | "or" as connective, operands):
            truths, decisive = {_truth(operand, values) for operand in operands}, connective == "or"
            return decisive if decisive in truths else None if None in truths else not decisive
    return None
