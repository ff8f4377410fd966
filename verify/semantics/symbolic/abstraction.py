"""A finite system in place of one with data: each configuration, once for each case of its predicates.

Every real run is a run of it, and whether a step is possible is always exact. An opaque condition is decided
when a guard first needs it, which keeps the runs and what stays reachable, and saves a case for every
combination. That does shift the branching, so given `opaque` initial values it is decided as soon as forgotten.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import z3

from verify.data.predicates import Signed
from verify.data.solver import TRUE
from verify.graphs.product import too_many_states
from verify.kernels.games import Arena
from verify.model.lts import LTS, TAU, Flags
from verify.model.masks import bits, clusters, union
from verify.model.progress import tick
from verify.semantics.symbolic.control import BLOCKED
from verify.semantics.symbolic.effects import Effect
from verify.semantics.symbolic.relevance import Relevance


class Case(NamedTuple):
    """Of the `known` predicates, just these are `true`."""

    known: int
    true: int


class Edge(NamedTuple):
    """`transition` is the step's number without data, and `told` the values of its effect's `told`."""

    effect: Effect
    target: int
    transition: int
    told: tuple[bool, ...]


_Outcome = tuple[Case, tuple[bool, ...]]


class Abstraction:
    """The first `roots` states are initial. The edges of a state are those from `offsets[state]` on."""

    def __init__(self, relevance: Relevance, depth: float, max_states: int, opaque: Mapping[str, bool] | None) -> None:
        control, self.masks = relevance.control, relevance.masks(depth)
        self.control, self.relevance, self.effects = control, relevance, control.effects
        self.table, self._eager = self.effects.predicates, opaque is not None
        self._outcomes: dict[tuple[Effect, Case, int, int], list[_Outcome]] = {}
        self._answers: dict[tuple[int, Case, tuple[int, ...]], list[int]] = {}
        self._max_states = max_states
        reading = {effect: self.table.atoms(effect.guard) for effect in self.effects.made}
        self._deciders = {effect: self.table.decider(effect.guard) for effect in self.effects.made}
        needed = [union(reading[effect] for effect, _, _ in steps) for steps in control.steps]
        self.states = [(0, case) for case in self._initial(needed[0], opaque or {})]
        self.roots = len(self.states)
        self.offsets, self.edges = [0], list[Edge]()
        numbers = {state: number for number, state in enumerate(self.states)}
        for configuration, case in self.states:
            if len(self.states) > max_states:
                raise too_many_states(max_states)
            tick("Exploring with data, states", len(self.states))
            for effect, target, transition in control.steps[configuration]:
                if self._deciders[effect](*case) is False:
                    continue
                if target == BLOCKED:
                    self.edges += [Edge(effect, BLOCKED, -1, ())] * bool(self._after(effect, case, 0, 0))
                    continue
                for after, told in self._after(effect, case, self.masks[target], needed[target]):
                    number = numbers.setdefault((target, after), len(self.states))
                    if number == len(self.states):
                        self.states.append((target, after))
                    self.edges.append(Edge(effect, number, transition, told))
            self.offsets.append(len(self.edges))

    @cached_property
    def exact(self) -> bool:
        """Whether each state's case settles the predicates that were left out, so that it is a bisimulation."""
        table, masks = self.table, self.masks
        missed = [
            union(self.relevance.before(effect, masks[target]) for effect, target, _ in steps if target != BLOCKED)
            & ~mask
            for steps, mask in zip(self.control.steps, masks, strict=True)
        ]
        return all(
            len(self.relevance.cases(z3.And(table.cube(*case)), [predicate])) == 1
            for mask, case in dict.fromkeys((missed[configuration], case) for configuration, case in self.states)
            for predicate in bits(mask)
        )

    def surely_reaches(self, goals: Flags) -> bool:
        """Whether every state has a way to a goal that works whichever case each step leads to."""
        count, steps, moves = len(self.states), dict[tuple[int, int], int](), list[tuple[int, str, int]]()
        for state, (start, end) in enumerate(pairwise(self.offsets)):
            for edge in self.edges[start:end]:
                if edge.target != BLOCKED:
                    step = steps.setdefault((state, edge.transition), count + len(steps))
                    moves += [(state, TAU, step), (step, TAU, edge.target)]
        game = LTS.of(moves, states=count)
        arena = Arena(game.offsets, game.targets, np.arange(game.states) < count)
        return bool(arena.attract(True, np.pad(goals, (0, len(steps))), np.ones(game.states, np.bool_))[:count].all())

    def _deferred(self, needed: int) -> int:
        return 0 if self._eager else self.table.opaque & ~needed

    def _initial(self, needed: int, opaque: Mapping[str, bool]) -> Iterator[Case]:
        table, known = self.table, self.masks[0] & ~self._deferred(needed)
        names = {p: table.variables[table.supports[p].bit_length() - 1].slot.name for p in bits(known & table.opaque)}
        given = [table.terms[p] == opaque[name] for p, name in names.items() if name in opaque]
        for answers in self.relevance.cases(z3.And(given), list(bits(known))):
            yield Case(known, union(answer << p for p, answer in zip(bits(known), answers, strict=True)))

    def _after(self, effect: Effect, case: Case, wanted: int, needed: int) -> list[_Outcome]:
        key = (effect, case, wanted, needed & self.table.opaque)
        if key not in self._outcomes:
            self._outcomes[key] = list(self._outcomes_of(effect, case, wanted, self._deferred(needed)))
        return self._outcomes[key]

    def _outcomes_of(self, effect: Effect, case: Case, wanted: int, deferred: int) -> Iterator[_Outcome]:
        settled = case.known | 1
        images: dict[int, Signed] = {}
        for predicate in bits(wanted):
            image = self.effects.image(effect, predicate)
            if settled >> image.predicate & 1 or not deferred >> predicate & 1:
                images[predicate] = image
        asked = {*effect.told, *(image.predicate for image in images.values())}
        questions = tuple(sorted(p for p in asked if not settled >> p & 1))
        known = union(1 << predicate for predicate in images)
        for answers in self._solve(effect, case, questions):
            true = case.true | 1 | answers
            after = union(((true >> image.predicate & 1) == image.positive) << p for p, image in images.items())
            yield Case(known, after), tuple(bool(true >> p & 1) for p in effect.told)

    def _solve(self, effect: Effect, case: Case, questions: tuple[int, ...]) -> list[int]:
        """The sets of questions that can be the true ones. Those with no variable in common are solved apart."""
        table, premise = self.table, TRUE if self._deciders[effect](*case) else effect.guard
        supports = [table.support(premise), *(table.supports[p] for p in questions)]
        around = [table.around(support, case.known) for support in supports]
        reach = [own | union(table.supports[p] for p in bits(near)) for own, near in zip(supports, around, strict=True)]
        results = [0]
        for group in clusters(reach):
            guard, asked = TRUE if group[0] else premise, tuple(questions[i - 1] for i in group if i)
            known = union(around[i] for i in group)
            key = (guard.get_id(), Case(known, case.true & known), asked)
            if key not in self._answers:
                found = self.relevance.cases(z3.And(guard, *table.cube(*key[1])), asked)
                self._answers[key] = [union(yes << p for p, yes in zip(asked, each, strict=True)) for each in found]
            if len(results) * len(self._answers[key]) > self._max_states:
                raise too_many_states(self._max_states)
            results = [true | more for true in results for more in self._answers[key]]
        return results
