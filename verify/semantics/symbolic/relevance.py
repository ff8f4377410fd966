"""Which predicates on the data matter in each configuration.

These are the atoms of its guards, or large guards whole. Backwards along each step, they are also those of the weakest
precondition of every case that matters afterwards, from which Z3 eliminates the step's new values. If that comes to an
end, data that agrees on the predicates is bisimilar. It does end without cycles, and whenever each comparison reads
one message only.
"""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf
from time import monotonic

import z3

from verify.data.predicates import MOST_ATOMS
from verify.data.solver import Term
from verify.model.errors import LimitReached, too_many_states
from verify.model.masks import bits, clusters, union
from verify.model.progress import tick
from verify.semantics.symbolic.control import BLOCKED, Control
from verify.semantics.symbolic.terms import Effect

MOST_CASES = 5_000
"""Of the same values. Z3 finds them one by one, and ever more slowly."""
_STATES_PER_CASE = 8
"""What Z3 takes to find a case, in the time that it takes to explore a state."""


class OutOfTime(Exception):
    pass


class OverBudget(Exception):
    pass


class Relevance:
    """Raises `OutOfTime` after the `deadline`, and `OverBudget` for more work than that of `budget` states.

    A `hasty` one derives nothing from many related comparisons at once.
    """

    settles_steps = True
    """Whether the predicates of a configuration settle which of its steps are possible."""

    def __init__(self, control: Control, max_states: int, *, hasty: bool = False) -> None:
        self.max_states, self.hasty, self.has_skipped = max_states, hasty, False
        self.control, self.effects, self.table = control, control.effects, control.effects.predicates
        self.deadline = self.budget = inf
        self._before: dict[tuple[Effect, int], int] = {}
        self._projected: dict[tuple[tuple[int, ...], tuple[int, ...]], tuple[int, list[Term]]] = {}

    def masks(self, depth: float) -> list[int]:
        """The predicates of each configuration, but for those that take over `depth` steps to derive."""
        control, masks = self.control, [0] * len(self.control.steps)
        sources: list[set[int]] = [set() for _ in control.steps]
        for state, steps in enumerate(control.steps):
            for _, target, _ in steps:
                if target != BLOCKED:
                    sources[target].add(state)
        pending = sorted((rank, -state) for state, rank in enumerate(control.order))
        waiting = set(range(len(control.steps)))
        while pending:
            state = -heappop(pending)[1]
            waiting.remove(state)
            mask = 0
            for effect, target, _ in control.steps[state]:
                mask |= self.before(effect, 0 if target == BLOCKED else masks[target])
            mask = masks[state] | union(1 << p for p in bits(mask & ~masks[state]) if self.table.depths[p] <= depth)
            if mask != masks[state]:
                masks[state] = mask
                for source in sources[state] - waiting:
                    waiting.add(source)
                    heappush(pending, (control.order[source], -source))
        return masks

    def before(self, effect: Effect, after: int) -> int:
        """The predicates that decide whether the step is possible, and which cases of those `after` it can reach."""
        if (effect, after) not in self._before:
            self._check_time()
            tick("Analysing guards, predicates", len(self.table.terms))
            self._before[effect, after] = self._compute(effect, after)
        return self._before[effect, after]

    def _compute(self, effect: Effect, after: int) -> int:
        table = self.table
        moved = self.effects.moved(effect)
        changed = [p for p in bits(after) if table.supports[p] & moved]
        images = {
            *(told.predicate for told in effect.told),
            *(self.effects.image(effect, p).predicate for p in changed),
        }
        conjuncts = effect.premise.children() if z3.is_and(effect.premise) else [effect.premise]
        mask = after & ~union(1 << p for p in changed)
        for questions, premises in self._groups(images, conjuncts) if not self.hasty else ():
            if (parts := self._sufficient_parts(questions, premises)) is not None:
                mask |= parts
                images.difference_update(questions)
        for image in [p for p in images if table.supports[p] & table.new and table.supports[p] & ~table.new]:
            # Z3 is slow to eliminate a variable from a large formula, and quick to do so from each case of its atoms.
            images.remove(image)
            atoms = list(bits(table.deciding(table.terms[image], table.depths[image], derived=True)))
            images.update(() if self._skips(atoms) else atoms)
        mask |= table.deciding(table.solver.all(part for part in conjuncts if not table.support(part) & table.new))
        mask |= union(1 << p for p in images if p and not table.supports[p] & table.new)
        for questions, premises in self._groups(images, conjuncts):
            support = table.reach(union(1 << p for p in questions)) | union(map(table.support, premises))
            if support & ~table.new:
                questions = [] if self._skips(questions) else questions
                key = (tuple(questions), tuple(premise.get_id() for premise in premises))
                if key not in self._projected:
                    self._projected[key] = (self._project(support, premises, questions), premises)
                mask |= self._projected[key][0]
        return mask

    def _groups(self, images: Iterable[int], conjuncts: Iterable[Term]) -> Iterator[tuple[list[int], list[Term]]]:
        """The predicates and the conjuncts that have new values in common."""
        table = self.table
        asked = sorted(p for p in images if table.supports[p] & table.new)
        premises = [part for part in conjuncts if table.support(part) & table.new]
        supports = [*(table.supports[p] for p in asked), *map(table.support, premises)]
        for group in clusters([support & table.new for support in supports]):
            yield (
                [asked[i] for i in group if i < len(asked)],
                [premises[i - len(asked)] for i in group if i >= len(asked)],
            )

    def _sufficient_parts(self, questions: Sequence[int], premises: Sequence[Term]) -> int | None:
        """The parts of large predicates that are on old values, if these alone settle which cases the step can reach.

        Which bids lead after one more depends on which led before, and not on the order of all the others.
        """
        table, solver = self.table, self.table.solver
        if (size := table.size(questions)) <= max(MOST_ATOMS, len(questions)):
            return None
        terms, own = zip(*(table.factored(table.terms[p]) for p in questions), strict=True)
        parts = list({part.get_id(): part for each in own for part in each}.values())
        if not parts or size <= len(parts) + len(questions):
            return None
        support = table.reach(union(1 << p for p in questions)) | union(map(table.support, premises))
        new, premise = [table.constants[v] for v in bits(support & table.new)], solver.all(premises)
        is_possible = solver.exists(new, premise)
        for case in solver.cases(is_possible, parts, self._count):
            given = solver.all([is_possible, *_literals(parts, case)])
            values = [(part, solver.true if holds else solver.false) for part, holds in zip(parts, case, strict=True)]
            rests = [z3.simplify(z3.substitute(term, *values)) for term in terms]
            for outcome in solver.cases(solver.all([given, premise]), rests, self._count):
                if solver.satisfiable(given, ~solver.exists(new, solver.all([premise, *_literals(rests, outcome)]))):
                    return None
        depth = max(table.depths[p] for p in questions)
        return union(1 << table.signed(part, depth, derived=True).predicate for part in parts) & ~1

    def _skips(self, questions: Sequence[int]) -> bool:
        skips = self.hasty and len(questions) > MOST_ATOMS
        self.has_skipped |= skips
        return skips

    def _project(self, support: int, premises: list[Term], questions: list[int]) -> int:
        table, solver, premise = self.table, self.table.solver, self.table.solver.all(premises)
        new = [table.constants[v] for v in bits(support & table.new)]
        mask = table.deciding(solver.exists(new, premise), derived=True)
        terms, depth = [table.terms[p] for p in questions], 1 + max((table.depths[p] for p in questions), default=0)
        for case in self.cases(premise, questions) if questions else ():
            self._check_time()
            mask |= table.deciding(solver.exists(new, z3.And(premise, *_literals(terms, case))), depth, derived=True)
        return mask

    def cases(self, premise: Term, questions: Sequence[int]) -> list[tuple[bool, ...]]:
        """The combinations of answers that the premise allows, true before false."""
        if 1 << len(questions) > MOST_CASES:
            self._count(self._fewest_cases(premise, questions) - 1)
        return self.table.solver.cases(premise, [self.table.terms[p] for p in questions], self._count)

    def _fewest_cases(self, premise: Term, questions: Sequence[int]) -> int:
        """Questions on values of their own, which may go either way, double the cases."""
        table, solver = self.table, self.table.solver
        taken, count = table.support(premise), int(solver.satisfiable(premise))
        for p in sorted(questions, key=lambda p: table.supports[p].bit_count()):
            term = table.terms[p]
            if not table.supports[p] & taken and solver.satisfiable(term) and solver.satisfiable(~term):
                taken, count = taken | table.supports[p], 2 * count
        return count

    def is_certain(self, effect: Effect) -> bool:
        """Whether the step is possible for all the values of a state that has it."""
        return True

    def count_states(self, states: int) -> None:
        if states > self.max_states:
            raise too_many_states(self.max_states)
        if states > self.budget:
            raise OverBudget

    def _count(self, cases: int) -> None:
        self._check_time()
        self.count_states(cases + 1)
        if cases * _STATES_PER_CASE > self.budget:
            raise OverBudget
        if cases > MOST_CASES:
            raise LimitReached(
                f"the guards tell over {MOST_CASES:,} cases of the same values apart; make the guards of a state "
                "exclude each other, or ask about control flow alone with --ignore-guards."
            )

    def _check_time(self) -> None:
        if monotonic() > self.deadline:
            raise OutOfTime


def _literals(terms: Sequence[Term], case: Sequence[bool]) -> list[Term]:
    return [term if holds else z3.Not(term) for term, holds in zip(terms, case, strict=True)]
