"""A finite system in place of one with data: each configuration, once for each case of its predicates.

Every real run is a run of it, and whether a step is possible is always exact. Data that nothing constrains yet can be
left undecided until a guard needs it, which keeps the runs and what stays reachable, and saves a case for every
combination. That does shift the branching, so a question says which variables may be treated so.
"""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from verify.graphs.search import grouped
from verify.model.errors import LimitReached
from verify.model.masks import bits, clusters, union
from verify.model.progress import tick
from verify.semantics.symbolic.control import BLOCKED
from verify.semantics.symbolic.relevance import Relevance
from verify.semantics.symbolic.terms import Effect

MOST_OUTCOMES = 500_000
"""Of one step. Independent tests multiply, so this is known before any work is spent on them."""


class Deferring(Enum):
    """What is decided only when a guard needs it."""

    NOTHING = auto()
    CONDITIONS = auto()
    EVERYTHING = auto()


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

    def __init__(self, relevance: Relevance, depth: float, deferring: Deferring, opaque: Mapping[str, bool]) -> None:
        control, self.masks = relevance.control, relevance.masks(depth)
        self.control, self.relevance, self.effects = control, relevance, control.effects
        self.table, self.deferring = self.effects.predicates, deferring
        self._outcomes: dict[tuple[Effect, Case, int, int], list[_Outcome]] = {}
        self._answers: dict[tuple[int, Case, tuple[int, ...]], list[int]] = {}
        self._loose: dict[tuple[Effect, int, int], list[tuple[int, int]]] = {}
        self._deciders = {effect: self.table.decider(effect.premise) for effect in self.effects.made}
        needed = [union(relevance.before(effect, 0) for effect, _, _ in steps) for steps in control.steps]
        self.states = [(0, case) for case in self._initial(needed[0], opaque)]
        self.roots = len(self.states)
        self.offsets, self.edges = [0], list[Edge]()
        numbers = {state: number for number, state in enumerate(self.states)}
        for configuration, case in self.states:
            relevance.count_states(len(self.states))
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
        if self.relevance.has_skipped:
            return False
        missed = [
            union(self.relevance.before(effect, masks[target]) for effect, target, _ in steps if target != BLOCKED)
            & ~mask
            for steps, mask in zip(self.control.steps, masks, strict=True)
        ]
        return all(
            len(self.relevance.cases(table.solver.all(table.cube(*case)), [predicate])) == 1
            for mask, case in dict.fromkeys((missed[configuration], case) for configuration, case in self.states)
            for predicate in bits(mask)
        )

    def chosen(self, source: int, edge: Edge, unsure: int) -> int:
        """The true predicates after an edge that were the system's to choose, given some that are not.

        One is not if it depends on older values that are decided only now.
        """
        table, (configuration, case) = self.table, self.states[source]
        late = table.reach(self.masks[configuration] & ~case.known)
        if late & table.support(edge.effect.premise):
            return 0
        true = bits(self.states[edge.target][1].true & ~unsure)
        return union(1 << p for p in true if not table.supports[self.effects.image(edge.effect, p).predicate] & late)

    def _initial(self, needed: int, opaque: Mapping[str, bool]) -> Iterator[Case]:
        table, asked = self.table, list(bits(self.masks[0]))
        groups = (union(1 << asked[i] for i in group) for group in clusters([table.supports[p] for p in asked]))
        conditions = grouped(bits(table.opaque & table.reach(self.masks[0])), lambda v: table.variables[v].slot.name)
        # Each party has its own copy of a condition that can be forgotten, and at first they all agree.
        copies = [(own[0], other) for own in conditions.values() for other in own[1:]]
        agreeing = union(1 << v for pair in copies for v in pair)
        known = union(group for group in groups if table.reach(group) & agreeing or not self._may_wait(group, needed))
        given = [table.constants[first] == table.constants[other] for first, other in copies]
        given += [table.constants[own[0]] == opaque[name] for name, own in conditions.items() if name in opaque]
        for answers in self.relevance.cases(table.solver.all(given), list(bits(known))):
            yield Case(known, union(answer << p for p, answer in zip(bits(known), answers, strict=True)))

    def _may_wait(self, group: int, needed: int) -> bool:
        if self.deferring is Deferring.NOTHING or group & needed:
            return False
        return self.deferring is Deferring.EVERYTHING or not self.table.reach(group) & ~self.table.opaque

    def _undecided(self, effect: Effect, case: Case, wanted: int, needed: int) -> int:
        """Of the predicates after the step, those whose variables may still have any values at all."""
        table, key = self.table, (effect, wanted, needed)
        if key not in self._loose:
            asked = list(bits(wanted))
            before = [table.supports[self.effects.image(effect, p).predicate] for p in asked]
            bound = table.support(effect.premise) | union(table.supports[told.predicate] for told in effect.told)
            width, self._loose[key] = len(table.variables), []
            for members in clusters([table.supports[p] | own << width for p, own in zip(asked, before, strict=True)]):
                group, sources = union(1 << asked[i] for i in members), union(before[i] for i in members)
                is_free = self._may_wait(group, needed) and not sources & bound
                if is_free and self.effects.renames(effect, table.reach(group)):
                    self._loose[key].append((group, sources))
        decided = table.reach(case.known) if self._loose[key] else 0
        return union(group for group, sources in self._loose[key] if not sources & decided)

    def _after(self, effect: Effect, case: Case, wanted: int, needed: int) -> list[_Outcome]:
        key = (effect, case, wanted, needed)
        if key not in self._outcomes:
            known = wanted & ~self._undecided(effect, case, wanted, needed)
            self._outcomes[key] = list(self._outcomes_of(effect, case, known))
        return self._outcomes[key]

    def _outcomes_of(self, effect: Effect, case: Case, known: int) -> Iterator[_Outcome]:
        images = {predicate: self.effects.image(effect, predicate) for predicate in bits(known)}
        asked = {image.predicate for image in (*effect.told, *images.values())}
        questions = tuple(sorted(p for p in asked if not (case.known | 1) >> p & 1))
        for answers in self._solve(effect, case, questions):
            true = case.true | 1 | answers
            after = union(((true >> image.predicate & 1) == image.positive) << p for p, image in images.items())
            yield Case(known, after), tuple((true >> p & 1) == positive for p, positive in effect.told)

    def _solve(self, effect: Effect, case: Case, questions: tuple[int, ...]) -> list[int]:
        """The sets of questions that can be the true ones. Those with no variable in common are solved apart."""
        table, solver = self.table, self.table.solver
        premise = solver.true if self._deciders[effect](*case) else effect.premise
        supports = [table.support(premise), *(table.supports[p] for p in questions)]
        around = [table.around(support, case.known) for support in supports]
        reach = [own | union(table.supports[p] for p in bits(near)) for own, near in zip(supports, around, strict=True)]
        results = [0]
        for group in clusters(reach):
            guard, asked = solver.true if group[0] else premise, tuple(questions[i - 1] for i in group if i)
            known = union(around[i] for i in group)
            key = (guard.get_id(), Case(known, case.true & known), asked)
            if key not in self._answers:
                found = self.relevance.cases(solver.all([guard, *table.cube(*key[1])]), asked)
                self._answers[key] = [union(yes << p for p, yes in zip(asked, each, strict=True)) for each in found]
            self.relevance.count_states(count := len(results) * len(self._answers[key]))
            if count > MOST_OUTCOMES:
                raise LimitReached(
                    "this question needs the outcome of all tests on a message as soon as it is sent, and those have "
                    f"over {MOST_OUTCOMES:,} combinations; ask deadlock, terminates or ltl, or give --ignore-guards."
                )
            results = [true | more for true in results for more in self._answers[key]]
        return results
