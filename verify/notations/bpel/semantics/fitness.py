"""Whether a value that the store does not have is fit for its use, whichever run has made it.

A use is a *need*, and each copy that can lead to it passes a need on to its own source. The value is fit if every
literal that is reached meets its need. So a counter that starts at 0 and only grows is a count, in any round.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import product
from typing import NamedTuple

from verify.graphs.search import closure
from verify.notations.bpel.semantics.evaluation import applied, value
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.functions import (
    LARGEST_COUNT,
    NO_COUNT,
    NO_DEADLINE,
    NO_DURATION,
    NO_TEXT,
    number,
    result_type,
)
from verify.notations.bpel.semantics.magnitudes import Magnitudes
from verify.notations.bpel.semantics.store import Computed, Known, Store
from verify.notations.bpel.syntax.xpath import PATH, Atom, Call, Constant, Markup, Place, Tree, calls_out, places

_HIGHEST = 64
"""Of the least count that a need asks for. A loop that counts down would raise it for ever."""
_FILLINGS = {NO_COUNT: ("1",), NO_DURATION: ("1", "", "P", "PT", "D", "1D", "1H", "P1D", "PT1")}
"""What data from outside may usually add to a count or a duration."""
_NUMBERS = (0.0, 1.0, 2.0, 60.0, 1e6)
"""What data from outside may usually be in a sum or a product."""
_ARITHMETIC = ("+", "-", "*", "div", "mod")
_MOST_HOLES = 3
_SIZES = ("count", "string-length")


class Fit(IntEnum):
    PROVED = 0
    ASSUMED = 1
    """It is fit unless the world outside the files makes it unfit."""
    DOUBTFUL = 2


class _Need(NamedTuple):
    """`tree` must not have the `flaw`, and a count must be `least` or more. With no flaw, it must come from outside."""

    flaw: str
    tree: Tree | None
    least: float = 0


class Fitness:
    def __init__(self, flows: Flows) -> None:
        self.flows = flows
        self.of = cache(self._of)

    def is_from_outside(self, place: Place) -> bool:
        """Whether all that it can hold was copied from the environment's messages, or from a foreign function."""
        return self.of("", place) is not Fit.DOUBTFUL

    def _of(self, flaw: str, tree: Tree) -> Fit:
        if flaw == NO_COUNT and Magnitudes(self.flows, [tree], nan=0).of(tree) > LARGEST_COUNT:
            return Fit.DOUBTFUL
        start: list[_Need | Fit] = [_Need(flaw, tree)]
        found = closure(start, lambda need: self._passed_on(need) if isinstance(need, _Need) else ())
        return max((fit for fit in found if isinstance(fit, Fit)), default=Fit.PROVED)

    def _passed_on(self, need: _Need) -> Iterator[_Need | Fit]:
        flaw, tree, least = need
        if tree is None or calls_out(tree):
            yield Fit.ASSUMED
        elif isinstance(known := value(tree, {}), Atom | Markup):
            text = applied("string", [known]) if isinstance(known, Atom) else None
            if not (flaw and isinstance(text, str) and applied(flaw, [text]) is False) or number(text) < least:
                yield Fit.DOUBTFUL
        elif isinstance(tree, Place) and (loop := self.flows.counters.get(tree.variable)):
            yield need._replace(tree=loop.first)
        elif isinstance(tree, Place) and self.flows.is_left_out(tree):
            yield Fit.DOUBTFUL
        elif isinstance(tree, Place):
            yield from (need._replace(tree=source) for source in self.flows.sources(tree))
        elif not isinstance(tree, Call):
            yield from _from_outside(places(tree))
        elif _is_of_another_kind(flaw, tree):
            yield Fit.DOUBTFUL
        elif tree.function.startswith(PATH):
            yield _Need("", tree.operands[0])
        elif tree.function in ("number", "string", "normalize-space") and tree.operands:
            yield need._replace(tree=tree.operands[0])
        elif (needs := _of_operands(need, tree)) is not None:
            yield from needs
        else:
            yield from _from_outside(places(tree) if flaw else [])


def is_never_fit(flaw: Call, store: Store) -> bool:
    """Whether no usual data makes the value fit, as with the duration `concat('P', $n, 'H')` or the count `-1 - $n`."""
    (tree,), fillings = flaw.operands, _FILLINGS.get(flaw.function)
    known = value(tree, store)
    if flaw.function == NO_COUNT and _is_never_a_count(known or tree):
        return True
    if isinstance(known, Computed) and known.function == "concat":
        pieces = list(known.operands)
    else:
        pieces = [value(one, store) for one in tree.operands] if isinstance(tree, Call) and tree[0] == "concat" else []
    holes = sum(not isinstance(piece, Atom) for piece in pieces)
    if not (fillings and pieces) or holes > _MOST_HOLES:
        return False
    options = ([piece] if isinstance(piece, Atom) else fillings for piece in pieces)
    return all(applied(flaw.function, [applied("concat", texts)]) for texts in product(*options))


def _is_of_another_kind(flaw: str, call: Call) -> bool:
    if flaw == NO_COUNT:
        return _is_never_a_count(call)
    return flaw in (NO_DURATION, NO_DEADLINE) and result_type(call.function, len(call.operands)) in (float, bool)


def _is_never_a_count(term: Known | Tree) -> bool:
    """Whether it is arithmetic that gives no count for any usual numbers in place of its unknown operands."""
    holes: dict[object, int] = {}

    def filled(part: Known | Tree, numbers: Sequence[float]) -> Known:
        if isinstance(part, Call | Computed) and part.function in _ARITHMETIC:
            return applied(part.function, [filled(operand, numbers) for operand in part.operands])
        if isinstance(part, Atom | Constant):
            return part.value if isinstance(part, Constant) else part
        return numbers[holes.setdefault(part, len(holes)) % _MOST_HOLES]

    samples = product(_NUMBERS, repeat=_MOST_HOLES)
    return all(applied(NO_COUNT, [filled(term, numbers)]) for numbers in samples)


def _from_outside(read: Sequence[Place]) -> Sequence[_Need | Fit]:
    """What is computed in a way that is not followed can be assumed fit only if all that it reads is from outside."""
    return [_Need("", place) for place in read] if read else [Fit.DOUBTFUL]


def _of_operands(need: _Need, call: Call) -> list[_Need] | None:
    """What the operands must be for the call to meet the need, if that is known."""
    flaw, _, least = need
    function, operands = call
    if flaw == NO_TEXT:
        is_spelled = function == "concat" and any(isinstance(one, Constant) and one.value != "" for one in operands)
        return [] if is_spelled or result_type(function, len(operands)) in (float, bool) else None
    if flaw == NO_DURATION and function == "concat":
        sample = applied("concat", [one.value if isinstance(one, Constant) else "1" for one in operands])
        counts = [_Need(NO_COUNT, one) for one in operands if not isinstance(one, Constant)]
        return None if applied(flaw, [sample]) else counts
    if flaw != NO_COUNT or least > _HIGHEST:
        return None
    match function, operands:
        case "+" | "-", (inner, Constant(float(step))) if step.is_integer():
            return [_Need(flaw, inner, max(least + (step if function == "-" else -step), 0))]
        case "+", (first, second):
            return [_Need(flaw, first, least), _Need(flaw, second)]
        case "*", _:
            return [_Need(flaw, one, least) for one in operands]
    return [] if function in _SIZES and not least else None
