"""The reachable states of a process, as an observer sees them.

A silent step that is inert, or the only one on offer, gets no state of its own. That keeps branching
bisimilarity with divergence, and leaves states only where the process waits, chooses or races.

A message that the question does not observe is inert too, and goes first and alone. A question about runs cannot tell
in which order concurrent branches make their tests either, so for it the same goes for an activity whose steps are
all inert: they are a persistent set (Godefroid, 1996). No loop's test is inert, so no cycle puts another activity
off for ever.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from verify.model import progress
from verify.model.approximation import Crash, Gap
from verify.model.automaton import Direction
from verify.model.depth import deep
from verify.model.errors import LimitReached
from verify.model.source import Span
from verify.model.tuning import tuning
from verify.notations.bpel.semantics.exclusion import Values, decided, fixed_by
from verify.notations.bpel.semantics.facts import CRASH, STARTED
from verify.notations.bpel.semantics.scopes import Machine
from verify.notations.bpel.semantics.scouting import scouted
from verify.notations.bpel.semantics.steps import Step
from verify.notations.bpel.semantics.store import Store
from verify.notations.bpel.semantics.terms import Term, leaves
from verify.notations.bpel.syntax import workflow as w

BEYOND = "beyond_the_limit"
"""The name of the states that stand for what is not explored."""

STATES_PER_STEP = 20
"""A step takes the memory of many states of a product, so each counts for this many against `--max-states`."""

_WORK = 30
"""Of one step, in the units of `progress.spend`."""

_PAST_THE_HORIZON = Gap("only some runs were looked at")

Memory = TypeVar("Memory", bound=Hashable)


class Seen(NamedTuple, Generic[Memory]):
    """A step as it is observed. One that has `labels`, silent or not, is a transition of its own."""

    step: Step
    labels: tuple[str, ...]
    term: Term | None
    store: Store
    memory: Memory


Observer = Callable[[Term, Step, Store, Memory], Sequence[Seen[Memory]]]
"""Takes a step, or puts moves of its own before it, after which its activity is asked again."""


class Edge(NamedTuple):
    """`trail` has those of the silent steps after `step` that assign, take a branch, throw or exit."""

    source: int
    step: Step
    labels: tuple[str, ...]
    trail: Sequence[Step]
    target: int


class _AtTerm(NamedTuple):
    """The variables that matter at a term, and the numbers of its states by their store and memory."""

    live: int
    numbers: dict[Hashable, int]


def taken(step: Step, store: Store, memory: Memory, labels: tuple[str, ...] = ()) -> Seen[Memory]:
    after = step.applied_to(store)
    if step.exits or step.term is None:
        after = {CRASH: (((step.crash.fault,), True),)} if step.crash else {}
    return Seen(step, labels, None if step.exits else step.term, after, memory)


@dataclass
class Space(Generic[Memory]):
    """State 0 is the initial one, and edges are in the order of their sources."""

    machine: Machine
    observe: Observer[Memory]
    max_states: int
    reduces: bool = True
    is_linear: bool = False
    """Whether the question is about runs, and not about branching."""
    horizon: int | None = None
    """Once there are so many states, all steps that `scouted` has not followed are cut."""
    states: list[tuple[Term | None, Store, Memory]] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    opening: Sequence[Step] = ()
    """The trail that leads to the initial state."""
    beyond: dict[Gap, int] = field(default_factory=dict)
    """The states to which the steps lead that are cut."""
    _crashes: dict[str, Crash] = field(default_factory=dict)
    _unexpanded: dict[int, Sequence[Seen[Memory]]] = field(default_factory=dict)
    _steps: int = 0
    _at_term: dict[Term | None, _AtTerm] = field(default_factory=dict)
    _shortcuts: dict[Hashable, tuple[int, list[Step], int]] = field(default_factory=dict)

    def explore(self, memory: Memory) -> "Space[Memory]":
        with deep():
            self.opening = self._settled(self.machine.facts.workflow.root, {}, memory, {})[1]
            followed = scouted(self._offers, self._follow, self._is_far, self._events()) if self.horizon else None
            for source, _ in enumerate(self.states):
                if not source % 1024:
                    progress.tick(f"exploring {self.machine.facts.workflow.name}", source)
                for index, move in enumerate(self._unexpanded.get(source, ())):
                    move.step.term = None  # The move has it, and most are never a state's.
                    end = self._follow(source, index) if followed is None else followed.get((source, index))
                    target, trail = end or (self._unexplored(_PAST_THE_HORIZON, memory), ())
                    self.edges.append(Edge(source, move.step, move.labels, trail, target))
                self._unexpanded.pop(source, None)
        return self

    @cached_property
    def crashed(self) -> dict[int, Crash]:
        faults = {number: store[CRASH][0][0][0] for number, (_, store, _) in enumerate(self.states) if CRASH in store}
        return {number: self._crashes[fault] for number, fault in faults.items()}

    def names(self) -> list[str]:
        """A word for each state, made of the names of the activities that are next."""
        word = cache(self._word)
        counts: Counter[str] = Counter()
        names: dict[str, None] = {}
        endings = dict.fromkeys(self.beyond.values(), BEYOND) | dict.fromkeys(self.crashed, "crashed")
        for number, (term, _, _) in enumerate(self.states):
            name = wanted = (
                endings.get(number, "ended") if term is None else "_and_".join(map(word, self._next[number][:3]))
            )
            while name in names:
                counts[wanted] += 1
                name = f"{wanted}_{counts[wanted] + 1}"
            names[name] = None
        return list(names)

    def places(self, state: int) -> tuple[Span, ...]:
        return tuple(dict.fromkeys(activity.at for activity in self._next[state]))

    @cached_property
    def _next(self) -> list[list[w.Activity]]:
        root = self.machine.facts.workflow.root
        return [[root] if term is None else _next_in(term) for term, _, _ in self.states]

    def _offers(self, state: int) -> list[str]:
        steps = (move.step for move in self._unexpanded.get(state, ()))
        return [step.message and f"{step.message} {step.direction}" for step in steps]

    def _events(self) -> Iterator[str]:
        scopes = (activity for activity in self.machine.facts.activities if isinstance(activity, w.Scope))
        for trigger in (handler.trigger for scope in scopes for handler in scope.events):
            if isinstance(trigger, w.Receive):
                yield f"{self.machine.partners.message(trigger)} {Direction.RECEIVE}"

    def _follow(self, state: int, index: int) -> tuple[int, Sequence[Step]]:
        move = self._unexpanded[state][index]
        if move.step.cut:
            return self._unexplored(move.step.cut, move.memory), ()
        is_test = self.reduces and self.machine.partners.guards_count and not (move.step.message or move.step.sites)
        return self._settled(move.term, move.store, move.memory, fixed_by(move.step.guard) if is_test else {})

    def _is_far(self) -> bool:
        return len(self.states) >= (self.horizon or math.inf)

    def _unexplored(self, gap: Gap, memory: Memory) -> int:
        if gap not in self.beyond:
            self.beyond[gap] = len(self.states)
            self.states.append((None, {}, memory))
        return self.beyond[gap]

    @cached_property
    def _around(self) -> dict[w.Activity, str]:
        """The nearest name around each activity, but for that of the process."""
        root, *others = self.machine.facts.activities
        names = {root: ""}
        for activity in others:
            parent = self.machine.facts.parents[activity]
            names[activity] = names[parent] if parent is root else parent.name or names[parent]
        return names

    def _word(self, activity: w.Activity) -> str:
        while isinstance(activity, w.Linked):
            activity = activity.body
        name = activity.name
        if not name:
            operation = activity.endpoint.operation if isinstance(activity, w.Messaging) else ""
            name = f"{self._around[activity]} {activity.tag} {operation}"
        return re.sub(r"\W+", "_", name).strip("_") or activity.tag

    def _moves(self, term: Term | None, store: Store, memory: Memory) -> Sequence[Seen[Memory]]:
        found: list[Seen[Memory]] = []
        if term is None:
            return found
        postponed = None
        for step in self.machine.enabled(term, store):
            if step.activity is postponed:
                continue
            moves = self.observe(term, step, store, memory)
            postponed = None if moves[0].step is step else step.activity
            if step.crash:
                self._crashes.setdefault(step.crash.fault, step.crash)
            is_alone = step.message or not (moves[0].labels or step.note)
            if step.inert and is_alone and self.reduces and len(moves) == 1:
                return moves
            found += moves
        # A test comes last, so that as few outcomes as possible are remembered at a time.
        for _, group in groupby(found, lambda seen: seen.step.activity) if self.is_linear and self.reduces else ():
            branches = list(group)
            if all(seen.step.inert for seen in branches):
                return branches
        return found

    def _settled(self, term: Term | None, store: Store, memory: Memory, values: Values) -> tuple[int, list[Step]]:
        """The state in which the silent steps from here come to rest, and their trail. The `values` are known."""
        trail: list[Step] = []
        passed: dict[Hashable, int] = {}
        moves: Sequence[Seen[Memory]] = ()
        while True:
            implied = self._implied(term, store, memory, values) if values else ()
            if (number := None if implied else self._known(term, store, memory)) is not None:
                break
            moves = implied or self._moves(term, store, memory)
            if len(moves) != 1 or moves[0].labels or moves[0].step.cut:
                break
            step = moves[0].step
            progress.spend(_WORK)
            if step.sites or type(step.activity) is w.Loop:
                values = {}  # The step may replace them, and a shortcut must not rest on them.
            if type(step.activity) is w.Loop and not step.begins and term is not None:
                key = (term, frozenset(self._pruned(term, store, self.machine.facts.live(term)).items()), memory)
                if key in passed:
                    break
                if key in self._shortcuts:
                    number, rest, start = self._shortcuts[key]
                    return number, trail + rest[start:]
                passed[key] = len(trail)
                self._count(len(passed))
            if (
                step.at
                or step.sites
                or step.is_standard_fault
                or step.cleared
                or step.writes
                or type(step.activity) in (w.Assign, w.Throw, w.Exit)
            ):
                step.term = None
                trail.append(step)
            _, _, term, store, memory = moves[0]
        progress.spend(_WORK * (1 + len(moves)))
        if number is None:
            number = self._added(term, store, memory, moves)
        self._shortcuts.update((key, (number, trail, start)) for key, start in passed.items())
        return number, trail

    def _implied(self, term: Term | None, store: Store, memory: Memory, values: Values) -> list[Seen[Memory]]:
        step = decided(self.machine.enabled(term, store), values) if term else None
        return [taken(step, store, memory)] if step and not step.crash else []

    def _known(self, term: Term | None, store: Store, memory: Memory) -> int | None:
        """Most steps lead to a state that was seen before, whose own steps need not be worked out again."""
        if not (at_term := self._at_term.get(term)):
            return None
        return at_term.numbers.get((frozenset(self._pruned(term, store, at_term.live).items()), memory))

    def _added(self, term: Term | None, store: Store, memory: Memory, moves: Sequence[Seen[Memory]]) -> int:
        number = len(self.states)
        if not (at_term := self._at_term.get(term)):
            at_term = self._at_term[term] = _AtTerm(self.machine.facts.live(term), {})
        store = self._pruned(term, store, at_term.live)
        at_term.numbers[frozenset(store.items()), memory] = number
        self.states.append((term, store, memory))
        self._unexpanded[number] = moves
        self._steps += len(moves)
        self._count(len(self.states), self._steps)
        if len(moves) > 2 and not self.horizon:
            self._count(*self._interleavings(moves))
        return number

    def _interleavings(self, moves: Sequence[Seen[Memory]]) -> tuple[int, int]:
        """At least how many states and steps follow from activities that can go in any order.

        Each has yet to begin, is over, or waits for its response. A wide flow is thus refused before it is explored.
        """
        steps = [move.step for move in moves if move.step.begins and (move.step.message or move.step.guard)]
        parents = self.machine.facts.parents
        owners = {step.chooser if isinstance(step.chooser, w.Pick) else step.activity for step in steps}
        free = [activity for activity in owners if not isinstance(parents[activity], w.Handler)]
        stages = [3 if isinstance(a, w.Send) and a.response is not None else 2 for a in free]
        states = math.prod(stages)
        return states, sum(states - states // count for count in stages)

    def _pruned(self, term: Term | None, store: Store, live: int) -> Store:
        if term is None or store.keys() <= {STARTED}:
            return store
        return self.machine.joins.merged({key: content for key, content in store.items() if key.bit & live == key.bit})

    def _count(self, states: int, steps: int = 0) -> None:
        name = self.machine.facts.workflow.name
        most_steps = max(self.max_states // STATES_PER_STEP, tuning().least_transitions)
        if states > self.max_states:
            raise LimitReached(f"{name} has more than {self.max_states:,} states; --max-states raises that limit.")
        if steps > most_steps:
            raise LimitReached(
                f"{name} has more than {most_steps:,} transitions; each {STATES_PER_STEP} more of --max-states allow "
                "one more. A flow has a state for each subset of its branches."
            )


def _next_in(term: Term) -> list[w.Activity]:
    """The activities that are next. Those that are at their links count only if there are no others."""
    activities = list(dict.fromkeys(leaves(term)))
    return [activity for activity in activities if not isinstance(activity, w.Linked)] or activities
