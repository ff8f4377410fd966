"""Values that loops compute. Each is exact up to a ceiling, and then only `Past` it, which makes the states finite.

The ceiling is above every literal that the variable meets, so a counter that keeps its direction is still compared
with those exactly.
"""

import math
from functools import cached_property

from verify.notations.bpel.semantics.evaluation import size
from verify.notations.bpel.semantics.facts import Facts, tested_by
from verify.notations.bpel.semantics.functions import number, string
from verify.notations.bpel.semantics.store import Computed, Known, Past
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import COMPARISONS, Atom, Call, Constant, Tree, Variable, places, subtrees

LEAST_CEILING, MOST_CEILING = 16, 10_000
MOST_LENGTH = 1_000
"""Of a computed text."""
MOST_ROUNDS = 2
"""How often a loop may compute a value from what it computed before, where that depends on data from outside."""


class Counters:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def kept(self, node: w.Activity, copy: w.Copy, known: Known) -> Known:
        """What is remembered of a computed value. A counter that turns back from past its ceiling is lost."""
        if isinstance(known, str) and len(known) > MOST_LENGTH:
            return None
        if known is None or not (node in self.repeated or isinstance(known, Past)):
            return known
        ceiling = float(self.ceilings[copy.target.variable])
        if isinstance(known, Past):
            edge = known.sign * ceiling
            return Past(known.sign, edge) if known.sign * (known.edge - edge) >= 0 else None
        if isinstance(known, Computed):
            # A typed variable adds a conversion to each place that is read.
            own = len(list(subtrees(copy.source))) + len(places(copy.source))
            return known if size(known) <= MOST_ROUNDS * own else None
        if not isinstance(known, Atom) or isinstance(known, bool):
            return known
        if math.isnan(count := number(known)) or (isinstance(known, str) and known != string(count)):
            return known if len(string(known)) <= max(ceiling, self._longest_text) else None
        if abs(count) > ceiling:
            return None if isinstance(known, str) else Past(1, ceiling) if count > 0 else Past(-1, -ceiling)
        return known if abs(count * 400 - round(count * 400)) < 1e-9 else None

    @cached_property
    def repeated(self) -> set[w.Activity]:
        """The activities within a loop or event handler whose number of rounds is not written in the file."""
        found: set[w.Activity] = set()
        for activity in self.facts.activities:
            if isinstance(activity, w.ForEach):
                counted = isinstance(activity.first, Constant) and isinstance(activity.last, Constant)
                last = number(activity.last.value) if isinstance(activity.last, Constant) else math.nan
                repeats = not counted or not last <= MOST_CEILING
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
            literals = [number(part.value) for part in subtrees(tree) if isinstance(part, Constant)]
            numbers = {math.ceil(abs(literal)) for literal in literals if math.isfinite(literal)}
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
        return max((len(string(constant.value)) for constant in constants), default=0)
