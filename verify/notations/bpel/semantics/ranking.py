"""Proves that a loop ends, by a ranking function (Floyd, 1967).

Each comparison that the loop needs in order to go on gives a candidate: the distance between its two sides. The loop
ends if every way through its body lessens that distance by some constant, and nothing beside the loop can change it.
That is so of real numbers. Of doubles it is so only while they are small enough to show the step, and not NaN.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache

from verify.notations.bpel.semantics.facts import Facts
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.functions import ORDERS, number
from verify.notations.bpel.semantics.magnitudes import Magnitudes
from verify.notations.bpel.semantics.store import overlap
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call, Constant, Place, Tree, calls_out, places

Sum = dict[Tree | None, float]
"""A linear form: the factor of each term, and under None the constant."""

MOST_STEPS = 2.0**51
"""A step that is a smaller part of a double than one in so many may be lost in rounding."""


class Ranking:
    def __init__(self, facts: Facts, flows: Flows) -> None:
        self.facts, self.flows = facts, flows
        self._proofs = cache(lambda loop: list(self._each_proof(loop)))
        self.is_open = cache(self._is_open)
        """Whether the loop's condition reads numbers from outside."""

    def ends(self, loop: w.Loop, is_regular: Callable[[w.Messaging], bool]) -> bool:
        """A message `is_regular` unless a given process may put something else in the place of a number."""
        return any(all(map(is_regular, inputs)) for inputs in self._proofs(loop))

    def _is_open(self, loop: w.Loop) -> bool:
        sizes = Magnitudes(self.flows, [loop.condition.tree], nan=0)
        return any(source is None or calls_out(source) for sources in sizes.sources.values() for source in sources)

    def _each_proof(self, loop: w.Loop) -> Iterator[list[w.Messaging]]:
        """For each distance that ranks the loop, the activities that receive its numbers."""
        for sides, distance, is_negated in _distances(loop.condition.tree, holds=not loop.until):
            if any(map(calls_out, distance)) or not (step := -_growth(loop.body, distance)) > 0:
                continue
            if any(_growth(other, distance) > 0 for other in self._beside(loop, distance)):
                continue
            # NaN fails every comparison, which ends the loop unless it goes on while the comparison fails.
            sizes = Magnitudes(self.flows, sides, nan=math.inf if is_negated else 0)
            if is_negated and any(isinstance(term, Place) and sizes.may_be_missing(term) for term in distance):
                continue
            if max(1, *map(sizes.of, sides)) < step * MOST_STEPS:
                read = {place.variable for place in sizes.sources}
                messaging = (a for a in self.facts.activities if isinstance(a, w.Messaging))
                yield [a for a in messaging if any(place.variable in read for _, place in a.incoming)]

    def _beside(self, loop: w.Loop, distance: Sum) -> Iterator[w.Activity]:
        """What can run while the loop does. Another instance of the loop itself only helps."""
        bits = sum({place.variable.bit for term in distance for place in places(term)})
        inner: w.Activity = loop
        for outer in w.ancestors(loop, self.facts.parents):
            if isinstance(outer, w.Flow):
                yield from (child for child in outer.body if child is not inner)
            elif isinstance(outer, w.Scope) and (inner is outer.body or inner in outer.events):
                yield from (child for child in (outer.body, *outer.events) if child is not inner)
            is_event = isinstance(outer, w.Handler) and isinstance(self.facts.parents[outer], w.Scope)
            if is_event or (isinstance(outer, w.ForEach) and outer.parallel):
                assert isinstance(outer, w.Handler | w.ForEach)
                yield from [outer] * bool(bits & ~outer.owned)
            inner = outer


def _distances(tree: Tree | None, *, holds: bool) -> Iterator[tuple[tuple[Tree, Tree], Sum, bool]]:
    """Sums that are not negative whenever the condition `holds`, or does not.

    Each comes after the two sides of its comparison, and before whether that must fail.
    """
    match tree:
        case Call("not", (inner,)):
            yield from _distances(inner, holds=not holds)
        case Call("and" | "or", operands) if (tree.function == "and") == holds:
            for operand in operands:
                yield from _distances(operand, holds=holds)
        case Call(comparison, (left, right)) if comparison in ORDERS:
            sides = (right, left) if comparison.startswith("<") == holds else (left, right)
            yield sides, _sum(Call("-", sides)), not holds


def _sum(tree: Tree, factor: float = 1, total: Sum | None = None) -> Sum:
    total = {} if total is None else total
    match tree:
        case Call("+" | "-", (left, right)):
            _sum(right, factor if tree.function == "+" else -factor, _sum(left, factor, total))
        case Call("*", (Constant(float(scale)), inner) | (inner, Constant(float(scale)))):
            _sum(inner, factor * scale, total)
        case Call("number", (inner,)):
            _sum(inner, factor, total)
        case Constant(constant):
            total[None] = total.get(None, 0) + factor * number(constant)
        case _:
            total[tree] = total.get(tree, 0) + factor
    return total


def _growth(activity: w.Activity, distance: Sum) -> float:
    """The most that running it can add to the distance. An activity that faults midway does not come back."""
    inside = [_growth(child, distance) for child in activity.children]
    match activity:
        case w.Assign():
            return sum(_change(copy.source, copy.target, distance) for copy in activity.copies)
        case w.Messaging():
            return sum(_change(None, place, distance) for _, place in activity.incoming)
        case w.If() | w.Pick():
            return max(inside)
        case w.Sequence() | w.Flow() | w.Handler() | w.Linked(targets=()):
            return sum(inside)
        case w.Scope(catches=(), events=()) if not any(inside[1:]):
            return inside[0]
        case _ if not activity.children:
            return 0
    # Its parts may run any number of times, or be broken off.
    grows = any(_growth(inner, distance) > 0 for inner in w.walk(activity) if not inner.children)
    return math.inf if grows else 0


def _change(source: Tree | None, target: Place, distance: Sum) -> float:
    touched = [term for term in distance if any(overlap(target, place) for place in places(term))]
    if not touched:
        return 0
    if source is None:
        return math.inf
    step = _sum(Call("-", (source, target)))
    constant = step.pop(None, 0)
    if touched != [target] or any(step.values()) or math.isnan(constant):
        return math.inf
    return distance[target] * constant
