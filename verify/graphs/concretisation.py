"""Turns a run of a reduced network back into a run of the user's own, checking each step against its rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from verify.graphs.parts import Event, Group, Place, Recorder
from verify.graphs.product import Network, Port, Product
from verify.kernels.graph import breadth_first, path_to
from verify.model.depth import deep
from verify.model.errors import InternalError, LimitReached
from verify.model.lts import LTS, SILENT, Ints, LiftedRun, Origin
from verify.model.steps import State, Step

LONGEST_LOOP = 1_000_000
_BETWEEN_SNAPSHOTS = 16


class Describer(Protocol):
    def state_at(self, vector: Sequence[int]) -> State: ...
    def step_by(self, rule: int, event: Event) -> Step: ...


@dataclass(frozen=True, eq=False)
class Concretisation(Origin):
    """Shows each state of the reduced system as a state of the network that a run to it reaches.

    If the reduction `keeps_divergence`, a state with no silent step stands for one that has none either.
    """

    whole: Group
    network: Network
    describer: Describer
    keeps_divergence: bool
    _places: dict[int, Place] = field(default_factory=dict)

    @deep()
    def state(self, number: int) -> State:
        return self.describer.state_at(self._vector(self._settled(self._place(number), lambda _: None)))

    @deep()
    def step(self, source: int, transition: int) -> Step:
        lifted = self.whole.lift(self._place(source), transition)
        if not (event := lifted.shown or next(reversed(lifted.before), ())):
            return Step("", State(""))
        return self.describer.step_by(self.rule(event), event)

    @deep()
    def lifted_run(self, lts: LTS, transitions: Ints, offers: Sequence[int], loop: int | None = None) -> LiftedRun:
        place, trail = self._stem(transitions[:loop])
        if loop is not None:
            return trail.lts(lts.name, self._close(place, transitions[loop:].tolist(), trail))
        place = self._settled(place, trail.extend)
        for offer in offers:
            branch = _Trail(self, trail.vector)
            silent = self.whole.steps.walk(place.state, SILENT, lts.source(offer), True)
            branch.extend(self.whole.lift(self._follow(place, silent, branch), offer)._replace(after=[]).events)
            trail.offers.append((branch.events[-1], branch.vector))
        return trail.lts(lts.name)

    @deep()
    def run_to_deadlock(self) -> LTS | None:
        """A run of the network to a state with no step, if there is one. The reduction must keep divergence."""
        offsets = self.whole.lts.offsets
        dead = np.flatnonzero(np.diff(offsets) == 0)
        if not len(dead):
            return None
        place, trail = self._stem(path_to(offsets, self._via, dead[0]))
        self.whole.settle(place, trail.extend)
        if Product(self.network, roots=[trail.vector]).moves(0):
            raise InternalError("a deadlock of a reduced network is none of the network")
        return trail.lts("")[0]

    def rule(self, event: Event) -> int:
        ports = frozenset(Port(index, int(self.network.components[index].labels[taken])) for index, taken in event)
        if ports not in self._rules:
            raise InternalError("a step of a reduced network follows no rule of the network")
        return self._rules[ports]

    def _stem(self, transitions: Ints) -> tuple[Place, "_Trail"]:
        start = self._place(self.whole.lts.initial)
        trail = _Trail(self, self._vector(start))
        return self._follow(start, transitions.tolist(), trail), trail

    def _close(self, place: Place, loop: Sequence[int], trail: "_Trail") -> int:
        """Go round the reduced system's loop until the network is back in a state of its own, and say which."""
        rounds: dict[Place, int] = {}
        while place not in rounds:
            if len(trail.events) > LONGEST_LOOP:
                raise LimitReached(f"the loop of the witness has more than {LONGEST_LOOP:,} steps; try --no-reduce.")
            rounds[place] = len(trail.events)
            place = self._follow(place, loop, trail)
        return rounds[place]

    def _follow(self, place: Place, transitions: Sequence[int], trail: "_Trail") -> Place:
        for transition in transitions:
            lifted = self.whole.lift(place, transition)
            trail.extend(lifted.events)
            place = lifted.place
            self._places.setdefault(place.state, place)
        return place

    def _settled(self, place: Place, record: Recorder) -> Place:
        lts = self.whole.lts
        is_stable = self.keeps_divergence and lts.labels[lts.leaving(place.state)].all()
        return self.whole.settle(place, record) if is_stable else place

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

    @cached_property
    def _rules(self) -> dict[frozenset[Port], int]:
        return {frozenset(filter(None, (r.first, r.second))): number for number, r in enumerate(self.network.rules)}

    @cached_property
    def _via(self) -> Ints:
        lts = self.whole.lts
        return breadth_first(lts.offsets, lts.targets, [lts.initial])[1]


class _Trail(Origin):
    """A run of the network, checked event by event. After it come the `offers`: events with the states they enter."""

    def __init__(self, concretisation: Concretisation, start: Sequence[int]) -> None:
        self.concretisation, self.vector = concretisation, list(start)
        self.events: list[Event] = []
        self.offers: list[tuple[Event, list[int]]] = []
        self._snapshots = [list(start)]

    def extend(self, events: Sequence[Event]) -> None:
        for event in events:
            self._apply(event, self.vector)
            self.events.append(event)
            if len(self.events) % _BETWEEN_SNAPSHOTS == 0:
                self._snapshots.append(list(self.vector))

    def lts(self, name: str, loop: int | None = None) -> LiftedRun:
        """A chain of states, from the last of which each offer is one step."""
        network, end = self.concretisation.network, len(self.events)
        events = [*self.events, *(event for event, _ in self.offers)]
        offsets, targets = np.arange(len(events) + 2, dtype=np.int32), np.arange(1, len(events) + 1, dtype=np.int32)
        offsets[end + 1 :] = len(events)
        if loop is not None:
            targets[end - 1] = loop
        labels = np.array([network.rules[self.concretisation.rule(event)].action for event in events], np.int32)
        lts = LTS(offsets, labels, targets, network.actions, name=name, origin=self)
        return lts, range(end), range(end, len(events)), loop

    def state(self, number: int) -> State:
        if number > len(self.events):
            return self.concretisation.describer.state_at(self.offers[number - len(self.events) - 1][1])
        snapshot, since = divmod(number, _BETWEEN_SNAPSHOTS)
        vector = list(self._snapshots[snapshot])
        for event in self.events[number - since : number]:
            self._apply(event, vector)
        return self.concretisation.describer.state_at(vector)

    def step(self, source: int, transition: int) -> Step:
        offer = transition - len(self.events)
        event = self.events[transition] if offer < 0 else self.offers[offer][0]
        return self.concretisation.describer.step_by(self.concretisation.rule(event), event)

    def _apply(self, event: Event, vector: list[int]) -> None:
        for index, taken in event:
            component = self.concretisation.network.components[index]
            if taken not in component.leaving(vector[index]):
                raise InternalError("a run of a reduced network is not a run of the network")
            vector[index] = int(component.targets[taken])
