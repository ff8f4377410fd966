"""Values that loops compute. Each is exact up to a ceiling, and then only `Past` it, which makes the states finite.

The ceiling is above every literal that the variable meets, so a counter that keeps its direction is still compared
with those exactly.
"""

import math
from functools import cache, cached_property

from verify.model.guards import Value
from verify.notations.bpel.semantics.evaluation import ORDERS, compared, value
from verify.notations.bpel.semantics.facts import Facts, tested_by
from verify.notations.bpel.semantics.store import LOST, Past, Store, number, overlap
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import COMPARISONS, Call, Constant, Place, Tree, Variable, places, subtrees

LEAST_CEILING, MOST_CEILING = 16, 10_000
MOST_SIZE = 1_000
"""Of a computed value, in characters or bits."""


class Counters:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._direction = cache(_direction)

    def kept(self, node: w.Assign, variable: Variable, known: Value | Past) -> Value | Past:
        """What is remembered of a computed value. A counter that turns back from past its ceiling is lost."""
        if isinstance(known, Past):
            edge = known.sign * self.ceilings[variable]
            return Past(known.sign, edge) if known.sign * (known.edge - edge) >= 0 else LOST
        size = len(known) if isinstance(known, str) else (abs(known.numerator) + known.denominator).bit_length()
        if size > MOST_SIZE:
            return LOST
        if node not in self.repeated:
            return known
        ceiling = self.ceilings[variable]
        if (count := number(known)) is None:
            return known if size <= max(ceiling, self._longest_text) else LOST
        if not -ceiling <= count <= ceiling:
            return Past(1, ceiling) if count > 0 else Past(-1, -ceiling)
        return known if count.denominator <= 100 and len(str(known)) < 20 else LOST

    def runs_away(self, loop: w.Loop, store: Store) -> bool:
        """Whether a loop whose test is open may never end, although either outcome seems possible.

        That is so if the loop moves a counter away from its end, or has lost it and does not move it towards the end.
        """
        tree = loop.condition.tree
        if not (isinstance(tree, Call) and tree.function in COMPARISONS):
            return False
        past = [known if isinstance(known := value(side, store), Past) else None for side in tree.operands]
        left, right = (
            (known and known.sign) or self._direction(loop, side)
            for known, side in zip(past, tree.operands, strict=True)
        )
        ends = None if (left or 0) == (right or 0) else compared(tree.function, left or 0, right or 0) == loop.until
        return not ends if any(past) else ends is False and tree.function in ORDERS and None not in (left, right)

    @cached_property
    def repeated(self) -> set[w.Activity]:
        """The activities within a loop or event handler whose number of rounds is not written in the file."""
        found: set[w.Activity] = set()
        for activity in self.facts.activities:
            if isinstance(activity, w.ForEach):
                counted = isinstance(activity.first, Constant) and isinstance(activity.last, Constant)
                last = number(activity.last.value) if isinstance(activity.last, Constant) else None
                repeats = not counted or last is None or last > MOST_CEILING
            else:
                is_event = isinstance(activity, w.Handler) and isinstance(self.facts.parents[activity], w.Scope)
                repeats = is_event or isinstance(activity, w.Loop)
            if repeats or activity in found:
                found.update(activity.children)
        return found

    @cached_property
    def ceilings(self) -> dict[Variable, int]:
        """For each variable, the sum of the numbers that it meets, directly or through other variables."""
        groups: dict[Variable, tuple[set[Variable], set[int]]] = {}
        for tree in self._relations:
            members = {place.variable for place in places(tree)}
            literals = [number(part.value) or 0 for part in subtrees(tree) if isinstance(part, Constant)]
            numbers = {math.ceil(max(literal, -literal)) for literal in literals}
            met = {id(groups[variable]): groups[variable] for variable in members if variable in groups}
            largest, *others = sorted([*met.values(), (members, numbers)], key=lambda group: -len(group[0]))
            for group in others:
                largest[0].update(group[0])
                largest[1].update(group[1])
                groups.update(dict.fromkeys(group[0], largest))
            groups.update(dict.fromkeys(members, largest))
        return {v: min(max(sum(group[1]) + 1, LEAST_CEILING), MOST_CEILING) for v, group in groups.items()}

    @cached_property
    def _relations(self) -> list[Tree]:
        """The comparisons and the copies, each as one tree."""
        tests = [part for a in self.facts.reads for tree in tested_by(a) for part in subtrees(tree)]
        comparisons = [part for part in tests if isinstance(part, Call) and part.function in COMPARISONS]
        return [*comparisons, *(Call("=", (copy.target, copy.source)) for copy in self.facts.copies if copy.source)]

    @cached_property
    def _longest_text(self) -> int:
        constants = [part for tree in self._relations for part in subtrees(tree) if isinstance(part, Constant)]
        return max((len(str(constant.value)) for constant in constants), default=0)


def _direction(loop: w.Loop, side: Tree) -> int | None:
    """1 if the loop only ever adds to it, -1 if it only subtracts, and 0 if it leaves it alone."""
    signs: set[int | None] = set()
    for node in w.walk(loop):
        written = [(copy.source, copy.target) for copy in node.copies] if isinstance(node, w.Assign) else []
        written += [(None, place) for _, place in node.incoming] if isinstance(node, w.Messaging) else []
        for source, target in written:
            if any(overlap(target, place) for place in places(side)):
                signs.add(_sign(source, target) if target == side else None)
    return None if len(signs) > 1 else next(iter(signs), 0)


def _sign(source: Tree | None, target: Place) -> int | None:
    match source:
        case Call("+" | "-", (counter, Constant(int(step)))) | Call("+", (Constant(int(step)), counter)):
            return (1 if source.function == "+" else -1) if counter == target and step else None
    return None
