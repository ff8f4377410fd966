"""Turns a run of a reduced network back into a run of the user's own, checking each step against its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from verify.kernels.graph import breadth_first, path_to
from verify.kernels.steps import Steps
from verify.model.errors import InternalError, LimitReached
from verify.model.lts import LTS, SILENT, Ints, LiftedRun, Origin
from verify.model.steps import State, Step
from verify.semantics.product import Network, Port, Product
from verify.semantics.quotient import Bisimilarity, Quotient, minimized

Event = tuple[tuple[int, int], ...]
"""One step of the network: each component that moves, with its transition."""
LONGEST_LOOP = 1_000_000


class Describer(Protocol):
    def state_at(self, vector: Sequence[int]) -> State: ...
    def step_by(self, rule: int, event: Event) -> Step: ...


class Place(NamedTuple):
    """A state of a part's product, and the places of its members. A component has none."""

    state: int
    members: tuple["Place", ...] = ()


class Lifted(NamedTuple):
    """Steps as events: silent ones, the one that the part shows to others, and silent ones again."""

    place: Place
    before: list[Event]
    shown: Event
    after: list[Event]

    @property
    def events(self) -> list[Event]:
        return [*self.before, *filter(None, [self.shown]), *self.after]


@dataclass(frozen=True, eq=False)
class Component:
    """One of the network's own components, as the simplest kind of part."""

    lts: LTS
    index: int

    def start(self) -> Place:
        return Place(self.lts.initial)

    def local_states(self, place: Place) -> Iterator[tuple[int, int]]:
        yield self.index, place.state

    def lift(self, place: Place, transition: int) -> Lifted:
        return Lifted(Place(int(self.lts.targets[transition])), [], ((self.index, transition),), [])

    def settle(self, place: Place, events: list[Event]) -> Place:
        return place


@dataclass(frozen=True, eq=False)
class Group:
    """`lts` is a quotient of `composed`, which is the product of the `members`."""

    lts: LTS
    composed: LTS
    block: Ints
    product: Product
    members: Sequence["Part"]
    weak: bool

    @classmethod
    def whole(cls, product: Product, members: Sequence["Part"]) -> Self:
        lts = product.lts()
        return cls(lts, lts, np.arange(lts.states, dtype=np.int32), product, members, weak=False)

    @classmethod
    def minimal(cls, product: Product, members: Sequence["Part"], relation: Bisimilarity) -> Self:
        lts = minimized(product.lts(), relation)
        assert isinstance(lts.origin, Quotient)
        return cls(lts, lts.origin.original, lts.origin.block, product, members, weak=not relation.strong)

    @cached_property
    def steps(self) -> Steps:
        return Steps(*self.composed.graph, self.block)

    def start(self) -> Place:
        return Place(self.composed.initial, tuple([member.start() for member in self.members]))

    def local_states(self, place: Place) -> Iterator[tuple[int, int]]:
        for member, inner in zip(self.members, place.members, strict=True):
            yield from member.local_states(inner)

    def lift(self, place: Place, transition: int) -> Lifted:
        label, goal = self.lts.labels[transition], self.lts.targets[transition]
        # A silent loop stands for a divergence, so it must take a real step. Every state of its block has one.
        weak = self.weak and (label != SILENT or goal != self.block[place.state])
        return self._along(place, self.steps.walk(place.state, label, goal, weak))

    def settle(self, place: Place, events: list[Event]) -> Place:
        """Take silent steps until none is left. The quotient must preserve divergence, and have none here."""
        while silent := [step for step in self.composed.leaving(place.state) if self.composed.labels[step] == SILENT]:
            place, before, _, _ = self._along(place, silent[:1])
            events += before
        inner = [member.settle(own, events) for member, own in zip(self.members, place.members, strict=True)]
        return Place(place.state, tuple(inner))

    def _along(self, place: Place, path: Sequence[int]) -> Lifted:
        """Transitions of `composed`, at most one of them visible."""
        state, members = place.state, list(place.members)
        silent: tuple[list[Event], list[Event]] = ([], [])
        shown: Event = ()
        for taken in path:
            moves = []
            for index, inner in self.product.move(state, taken).parts:
                moves.append(self.members[index].lift(members[index], inner))
                members[index] = moves[-1].place
            silent[bool(shown)].extend(event for move in moves for event in move.before)
            joint = tuple(piece for move in moves for piece in move.shown)
            if self.composed.labels[taken] != SILENT:
                shown = joint
            elif joint:
                silent[bool(shown)].append(joint)
            silent[bool(shown)].extend(event for move in moves for event in move.after)
            state = int(self.composed.targets[taken])
        return Lifted(Place(state, tuple(members)), silent[0], shown, silent[1])


Part = Component | Group


@dataclass(frozen=True, eq=False)
class Lifting(Origin):
    """Shows each state of the reduced system as a state of the network that a run to it reaches.

    If the reduction `keeps_divergence`, a state with no silent step stands for one that has none either.
    """

    whole: Group
    network: Network
    describer: Describer
    keeps_divergence: bool
    _places: dict[int, Place] = field(default_factory=dict)

    def state(self, number: int) -> State:
        return self.describer.state_at(self._vector(self._settled(self._place(number), [])))

    def step(self, source: int, transition: int) -> Step:
        lifted = self.whole.lift(self._place(source), transition)
        if not (event := lifted.shown or next(reversed(lifted.before), ())):
            return Step("", State(""))
        return self.describer.step_by(self._rule(event), event)

    def lifted_run(self, lts: LTS, transitions: Ints, offers: Sequence[int], loop: int | None = None) -> LiftedRun:
        place = self._place(lts.initial)
        trail = _Trail(self, [(self._vector(place), -1, ())])
        place = self._follow(place, transitions[:loop].tolist(), trail)
        if loop is not None:
            return self._lasso(lts.name, place, transitions[loop:].tolist(), trail)
        last: list[Event] = []
        place = self._settled(place, last)
        trail.extend(last)
        end = len(trail.entries) - 1
        for offer in offers:
            branch = _Trail(self, [trail.entries[end]])
            aside = self._follow(place, self.whole.steps.walk(place.state, SILENT, lts.source(offer), True), branch)
            branch.extend(self.whole.lift(aside, offer)._replace(after=[]).events)
            trail.entries.append(branch.entries[-1])
        return replace(trail.lts(end), name=lts.name), range(end), range(end, len(trail.entries) - 1), None

    def run_to_deadlock(self) -> LTS | None:
        """A run of the network to a state with no step, if there is one. The reduction must keep divergence."""
        lts = self.whole.lts
        dead = np.flatnonzero(np.diff(lts.offsets) == 0)
        if not len(dead):
            return None
        run = self.lifted_run(lts, path_to(lts.offsets, self._via, dead[0]), [])[0]
        assert isinstance(run.origin, _Trail)
        if Product(self.network, roots=[run.origin.entries[-1][0]]).moves(0):
            raise InternalError("a deadlock of a reduced network is none of the network")
        return run

    def _lasso(self, name: str, place: Place, loop: Sequence[int], trail: "_Trail") -> LiftedRun:
        """The network may need several rounds of the reduced system's loop to come back to a state of its own."""
        rounds: dict[Place, int] = {}
        while place not in rounds:
            if len(trail.entries) > LONGEST_LOOP:
                raise LimitReached(f"the loop of the witness has more than {LONGEST_LOOP:,} steps; try --no-reduce.")
            rounds[place] = len(trail.entries) - 1
            place = self._follow(place, loop, trail)
        end = len(trail.entries) - 1
        lts = replace(trail.lts(end), name=name)
        lts.targets[-1] = rounds[place]
        return lts, range(end), range(0), rounds[place]

    def _follow(self, place: Place, transitions: Sequence[int], trail: "_Trail") -> Place:
        for transition in transitions:
            lifted = self.whole.lift(place, transition)
            trail.extend(lifted.events)
            place = lifted.place
            self._places.setdefault(place.state, place)
        return place

    def _settled(self, place: Place, events: list[Event]) -> Place:
        lts = self.whole.lts
        is_stable = self.keeps_divergence and lts.labels[lts.leaving(place.state)].all()
        return self.whole.settle(place, events) if is_stable else place

    def _place(self, number: int) -> Place:
        lts, path = self.whole.lts, []
        if not self._places:
            self._places[lts.initial] = self.whole.start()
        state = number
        while state not in self._places:
            path.append(int(self._via[state]))
            state = lts.source(path[-1])
        for transition in reversed(path):
            place = self.whole.lift(self._places[state], transition).place
            state = place.state
            self._places[state] = place
        return self._places[number]

    def _vector(self, place: Place) -> list[int]:
        return [state for _, state in sorted(self.whole.local_states(place))]

    def _rule(self, event: Event) -> int:
        ports = frozenset(Port(index, int(self.network.components[index].labels[taken])) for index, taken in event)
        if ports not in self._rules:
            raise InternalError("a step of a reduced network follows no rule of the network")
        return self._rules[ports]

    @cached_property
    def _rules(self) -> dict[frozenset[Port], int]:
        return {frozenset(filter(None, (r.first, r.second))): number for number, r in enumerate(self.network.rules)}

    @cached_property
    def _via(self) -> Ints:
        lts = self.whole.lts
        return breadth_first(lts.offsets, lts.targets, [lts.initial])[1]


@dataclass(frozen=True)
class _Trail(Origin):
    """States of the network, each with the rule and the event that entered it."""

    lifting: Lifting
    entries: list[tuple[list[int], int, Event]]

    def extend(self, events: Sequence[Event]) -> None:
        for event in events:
            vector = list(self.entries[-1][0])
            for index, taken in event:
                component = self.lifting.network.components[index]
                if taken not in component.leaving(vector[index]):
                    raise InternalError("a run of a reduced network is not a run of the network")
                vector[index] = int(component.targets[taken])
            self.entries.append((vector, self.lifting._rule(event), event))

    def lts(self, end: int) -> LTS:
        """A chain up to the state `end`, from which each later entry is one step."""
        network, count = self.lifting.network, len(self.entries)
        offsets = np.arange(count + 1, dtype=np.int32)
        offsets[end + 1 :] = count - 1
        labels = np.array([network.rules[rule].action for _, rule, _ in self.entries[1:]], np.int32)
        return LTS(offsets, labels, np.arange(1, count, dtype=np.int32), network.actions, origin=self)

    def state(self, number: int) -> State:
        return self.lifting.describer.state_at(self.entries[number][0])

    def step(self, source: int, transition: int) -> Step:
        _, rule, event = self.entries[transition + 1]
        return self.lifting.describer.step_by(rule, event)
