"""Whether a formula can count the steps that it does not speak of. If it cannot, their order does not matter.

A step is idle if no atom names its action, and it changes no state that one names. Leaving out `X` is not enough,
since atoms speak of steps: `G (a -> a U b)` is broken by an idle step between `a` and `b`. So each part of the
formula gets the pairs of values that it can have at an idle position and at the next. No temporal part may have a
pair that differs, nor the whole. This is sufficient and not necessary, and takes linear time.
"""

import re
from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from operator import and_, eq, le, or_

from verify.logics.ltl.formula import FINAL, Compound, Does, Formula, Is, IsIn, atoms
from verify.model.lts import TAU

_Pairs = set[tuple[bool, bool]]

_STEADY: _Pairs = {(False, False), (True, True)}
_EVENT: _Pairs = {(False, False), (False, True)}
_CONNECTIVES: dict[str, Callable[[bool, bool], bool]] = {"&": and_, "|": or_, "->": le, "<->": eq}


class _Counts(Exception):
    pass


def is_stutter_invariant(formula: Formula, *, final_is_last: bool) -> bool:
    """`final_is_last` says that no final configuration has a step."""

    def pairs(part: Formula) -> _Pairs:
        if isinstance(part, IsIn):
            return _STEADY
        if not isinstance(part, Compound):
            if part == Is(FINAL) and not final_is_last:
                raise _Counts
            return _EVENT
        operator, operands = part.operator, [pairs(operand) for operand in part.operands]
        match operator:
            case "true" | "false":
                return {(operator == "true", operator == "true")}
            case "!":
                return _negated(operands[0])
            case "X":
                raise _Counts
            case "F" | "G":
                return _until({(True, True)}, operands[0] if operator == "F" else _negated(operands[0]))
            case "U" | "W":
                return _until(*operands)
            case "R":
                return _until(*map(_negated, operands))
        return reduce(partial(_joined, _CONNECTIVES[operator]), operands)

    try:
        return pairs(formula) <= _STEADY
    except _Counts:
        return False


def observed_messages(formula: Formula) -> frozenset[str] | None:
    """The only messages whose order the formula can tell, or None if other steps may matter too."""
    parts = atoms(formula)
    if (
        Does(TAU) in parts
        or any(isinstance(atom, IsIn) for atom in parts)
        or not is_stutter_invariant(formula, final_is_last=True)
    ):
        return None
    return frozenset(re.split("[?!]", atom.name)[-1] for atom in parts if isinstance(atom, Does))


def _negated(pairs: _Pairs) -> _Pairs:
    return {(not now, not then) for now, then in pairs}


def _joined(connective: Callable[[bool, bool], bool], left: _Pairs, right: _Pairs) -> _Pairs:
    return {(connective(a[0], b[0]), connective(a[1], b[1])) for a, b in product(left, right)}


def _until(left: _Pairs, right: _Pairs) -> _Pairs:
    for (stays, stays_then), (comes, comes_then), later in product(left, right, (False, True)):
        then = comes_then or (stays_then and later)
        if then != (comes or (stays and then)):
            raise _Counts
    return _STEADY
