"""Which predicates on the data matter in each configuration.

These are the atoms of its guards and, backwards along each step, of the weakest precondition of every case
that matters afterwards. Z3 eliminates the step's new values. If that comes to an end, data that agrees on
the predicates is bisimilar. It does end without cycles, and whenever each comparison reads one message only.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf
from time import monotonic

import z3

from verify.data.solver import Term
from verify.model.masks import bits, clusters, union
from verify.model.progress import tick
from verify.semantics.symbolic.control import BLOCKED, Control
from verify.semantics.symbolic.effects import Effect


class OutOfTime(Exception):
    pass


class Relevance:
    """Raises `OutOfTime` after the `deadline`."""

    def __init__(self, control: Control) -> None:
        self.control, self.effects, self.table = control, control.effects, control.effects.predicates
        self.deadline = inf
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
        images = sorted({*effect.told, *(self.effects.image(effect, p).predicate for p in bits(after))} - {0})
        conjuncts = effect.guard.children() if z3.is_and(effect.guard) else [effect.guard]
        supports = [*(table.supports[p] for p in images), *map(table.support, conjuncts)]
        mask = table.atoms(effect.guard) & table.opaque
        for group in clusters([support & table.new for support in supports]):
            questions = [images[i] for i in group if i < len(images)]
            premises = [conjuncts[i - len(images)] for i in group if i >= len(images)]
            support = union(supports[i] for i in group)
            if not support & table.new:
                mask |= union(1 << p for p in questions) | union(map(table.atoms, premises))
            elif support & ~table.new:
                key = (tuple(questions), tuple(premise.get_id() for premise in premises))
                if key not in self._projected:
                    self._projected[key] = (self._project(support, premises, questions), premises)
                mask |= self._projected[key][0]
        return mask

    def _project(self, support: int, premises: list[Term], questions: list[int]) -> int:
        table, solver, premise = self.table, self.table.solver, z3.And(premises)
        new = [table.constants[v] for v in bits(support & table.new)]
        possible = table.atoms(solver.exists(new, premise), derived=True)
        if not questions:
            return possible
        terms, depth = [table.terms[p] for p in questions], 1 + max(table.depths[p] for p in questions)
        forwarded = self._forwarded(premises)
        if len(forwarded) == len(new):
            preconditions = [z3.substitute(term, *forwarded) for term in terms]
        else:
            preconditions = []
            for case in self.cases(premise, questions):
                self._check_time()
                literals = [term if holds else z3.Not(term) for term, holds in zip(terms, case, strict=True)]
                preconditions.append(solver.exists(new, z3.And(premise, *literals)))
        return possible | union(table.atoms(precondition, depth, derived=True) for precondition in preconditions)

    def _forwarded(self, premises: list[Term]) -> list[tuple[Term, Term]]:
        """The new variables that an equation gives an old value, each with that value."""
        table, found = self.table, {}
        for sides in (premise.children() for premise in premises if z3.is_eq(premise)):
            for variable, value in (sides, sides[::-1]):
                if (
                    z3.is_const(variable)
                    and table.support(variable) & table.new
                    and not table.support(value) & table.new
                ):
                    found[table.support(variable)] = (variable, value)
        return list(found.values())

    def cases(self, premise: Term, questions: Sequence[int]) -> list[tuple[bool, ...]]:
        """The combinations of answers that the premise allows, true before false."""
        return self.table.solver.cases(premise, [self.table.terms[p] for p in questions], self._check_time)

    def _check_time(self) -> None:
        if monotonic() > self.deadline:
            raise OutOfTime
