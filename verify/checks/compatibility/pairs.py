"""Two services in rendezvous: the pairs of states that they reach, and the pairs from which they can finish.

The matrix needs to know the second of every pair, so that costs the size of the whole product.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from verify.checks.compatibility.labels import Cell, Label, Likeness
from verify.checks.compatibility.notions import Owed
from verify.checks.compatibility.service import Service, signature
from verify.graphs.paths import reached, shortest_run
from verify.graphs.product import Network, Port, Product, Rule
from verify.graphs.search import grouped
from verify.kernels.graph import components, group_starts, reverse
from verify.model.approximation import Gap
from verify.model.automaton import Direction
from verify.model.lts import LTS, MOST_STATES, SILENT, TAU, Flags, Ints, Origin, among
from verify.model.steps import Event, State, Step
from verify.model.verdict import Run
from verify.semantics.party import event_of, second_instance, silently, starters

Pair = tuple[int, int]
"""A state of the first service and one of the second."""
LocalStep = tuple[int, int]
"""A side, 0 or 1, and the number of one of its transitions."""

UNREACHED = MOST_STATES


class Pairs:
    """`lts` is the reachable product. `number[s, t]` is a pair's state in it, lower for those that are nearer."""

    def __init__(self, first: Service, second: Service, likeness: Likeness, max_states: int) -> None:
        self.services, self.likeness = (first, second), likeness
        handshakes = np.argwhere(likeness.synchronise).tolist()
        self._rules = [Rule(SILENT, Port(side, SILENT)) for side in (0, 1)]
        self._rules += [Rule(action, Port(0, i), Port(1, j)) for action, (i, j) in enumerate(handshakes, 1)]
        self._actions = (TAU, *(first.labels[i - 1].message for i, _ in handshakes))
        self.product = Product(Network((first.lts, second.lts), self._rules, self._actions)).explore(max_states)
        self.lts = self.product.lts(f"{first.name} with {second.name}", _Origin(self))
        self.local = (self.product.local(0), self.product.local(1))
        self.number = np.full((first.lts.states, second.lts.states), UNREACHED, np.int32)
        self.number[self.local] = np.arange(self.lts.states)

    def pair(self, state: int) -> Pair:
        return int(self.local[0][state]), int(self.local[1][state])

    def of_state(self, state: State) -> Pair:
        """The pair that a run with data is in."""
        at = dict(state.parties)
        first, second = (service.states.index(at[service.name]) for service in self.services)
        return first, second

    def is_final(self, pair: Pair) -> bool:
        return bool(self.services[0].final[pair[0]] and self.services[1].final[pair[1]])

    def reachable_blocks(self) -> Flags:
        first, second = self.services
        met = np.zeros((first.blocks, second.blocks), np.bool_)
        met[first.block[self.local[0]], second.block[self.local[1]]] = True
        return met

    @cached_property
    def sound_blocks(self) -> Flags:
        """The paper's DF: for each pair of blocks, whether every pair that it reaches can reach a final pair."""
        first, second = self.services
        launches = [Rule(SILENT, Port(side, len(service.lts.actions))) for side, service in enumerate(self.services)]
        network = Network([_launching(first), _launching(second)], [*self._rules, *launches], self._actions)
        product = Product(network).explore(MOST_STATES)
        lts, rows, columns = product.lts(), product.local(0), product.local(1)
        del product
        starts, sources, _ = reverse(lts.offsets, lts.targets)
        final = np.append(first.final_blocks, False)[rows] & np.append(second.final_blocks, False)[columns]
        doomed = ~reached(starts, sources, np.flatnonzero(final))
        sound = np.empty((first.blocks + 1, second.blocks + 1), np.bool_)
        sound[rows, columns] = ~reached(starts, sources, np.flatnonzero(doomed))
        return sound[:-1, :-1].copy()

    def is_sound(self, pair: Pair) -> bool:
        return bool(self.sound_blocks[self.services[0].block[pair[0]], self.services[1].block[pair[1]]])

    def traps(self) -> Ints:
        """The nearest state of each part of the product that cannot be left and has no final pair."""
        component, cyclic = components(self.lts.offsets, self.lts.targets)
        source, target = component[self.lts.sources()], component[self.lts.targets]
        harmless = among(len(cyclic), source[source != target])
        harmless[component[self.services[0].final[self.local[0]] & self.services[1].final[self.local[1]]]] = True
        trapped = np.flatnonzero(~harmless[component]).astype(np.int32)
        return np.sort(trapped[np.unique(component[trapped], return_index=True)[1]])

    def refusals(self, owed: Owed) -> Iterator[tuple[int, int, int]]:
        """The owed transitions that can go unanswered: the nearest such state, their side and their number."""
        for side, service in enumerate(self.services):
            numbers = np.flatnonzero(service.directed(owed[side])[service.lts.labels]).tolist()
            if numbers:
                refused = ~self._answers(side)
                yield from (
                    (state, side, number)
                    for number in numbers
                    if (state := self._nearest(side, number, refused)) != UNREACHED
                )

    def restarts(self) -> dict[Gap, Flags]:
        """The states in which a process is sent what its running instance does not take, but a new one would."""
        found: dict[Gap, Flags] = {}
        for side, ours in enumerate(self.services):
            theirs = self.services[1 - side]
            for starter in (step for step in starters(theirs.party) if step.peer == ours.name):
                assert starter.action
                label = theirs.labels.index(Label.of(starter.action)) + 1
                running = ~np.isin(theirs.states, silently(theirs.party, theirs.party.initial))
                for own in np.flatnonzero(seen_from(side, self.likeness.synchronise)[:, label]).tolist():
                    sending = among(ours.lts.states, ours.sources[ours.lts.labels == own])[self.local[side]]
                    if (refused := sending & (running & ~self._answers(side)[own])[self.local[1 - side]]).any():
                        gap = second_instance(theirs.party, starter)
                        found[gap] = refused | found.get(gap, False)
        return found

    def idle(self, side: int) -> list[int]:
        """The visible transitions of one service that never fire. Copies of one BPEL activity count as one."""
        service = self.services[side]
        if self._fired[side][~service.silent].all():
            return []
        visible = np.flatnonzero(~service.silent).tolist()
        copies = grouped(visible, lambda number: (service.transition(number).at or number, service.label(number)))
        return [numbers[0] for numbers in copies.values() if not any(self.fires((side, n)) for n in numbers)]

    def fires(self, move: LocalStep) -> bool:
        return bool(self._fired[move[0]][move[1]])

    def synchronise(self, side: int, ours: int, theirs: int) -> bool:
        """Whether a transition of one service and a transition of the other can be taken together."""
        return bool(self.likeness.synchronise[self.labels(side, ours, theirs)])

    def labels(self, side: int, ours: int, theirs: int) -> Pair:
        """Where two such transitions stand in the tables of `likeness`."""
        return oriented(side, self.services[side].lts.labels[ours], self.services[1 - side].lts.labels[theirs])

    def targets(self, side: int, ours: int, theirs: int) -> Pair:
        return oriented(side, self.services[side].lts.targets[ours], self.services[1 - side].lts.targets[theirs])

    def past(self, pair: Pair, move: LocalStep) -> Pair:
        """The pair after one service has taken a transition alone."""
        side, number = move
        return oriented(side, self.services[side].lts.targets[number], pair[1 - side])

    def following(self, pair: Pair) -> list[Pair]:
        """The pairs one step on, also from a pair that is not reachable."""
        first, second = self.services
        silent = [
            self.past(pair, (side, number))
            for side, service in enumerate(self.services)
            for number in service.lts.leaving(pair[side])
            if service.silent[number]
        ]
        ours, theirs = first.visible(pair[0]), second.visible(pair[1])
        meeting = self.likeness.synchronise[first.lts.labels[ours][:, None], second.lts.labels[theirs]]
        return silent + [self.targets(0, ours[i], theirs[j]) for i, j in np.argwhere(meeting).tolist()]

    def run_to(self, state: int) -> Run:
        """A shortest run, ending with what each service has on offer."""
        offers = [
            replace(service.lts.step(number), action=_spelled(service, number), note=service.name)
            for service, local in zip(self.services, self.pair(state), strict=True)
            for number in service.lts.leaving(local)
        ]
        return replace(Run.through(self.lts, shortest_run(self.lts, state)), offers=offers)

    def moves_to(self, state: int) -> list[tuple[LocalStep, ...]]:
        """For each step of that run, the sides that move, with their transitions."""
        return [self.product.move(self.lts.source(step), step).parts for step in shortest_run(self.lts, state).tolist()]

    @cached_property
    def _fired(self) -> list[Flags]:
        return [self.product.fired(side) for side in (0, 1)]

    def _answers(self, side: int) -> Flags:
        """For each label of one service and each state of the other, whether that can silently get to a match."""
        other = self.services[1 - side]
        matches = seen_from(1 - side, self.likeness.synchronise)
        answers = np.zeros((other.blocks, matches.shape[1]), np.bool_)
        for source, label, target in zip(*(column.tolist() for column in other.collapsed), strict=True):
            answers[source] |= answers[target] if label == SILENT else matches[label]
        return np.ascontiguousarray(answers[other.block].T)

    def _nearest(self, side: int, transition: int, partners: Flags) -> int:
        """The nearest state that has the transition, with the other service in one of the label's `partners`."""
        service = self.services[side]
        states = seen_from(side, self.number)[service.sources[transition]]
        return int(states[partners[service.lts.labels[transition]]].min(initial=UNREACHED))


def oriented(side: int, ours: int, theirs: int) -> Pair:
    return (int(theirs), int(ours)) if side else (int(ours), int(theirs))


def seen_from(side: int, table: NDArray[Cell]) -> NDArray[Cell]:
    """A table for the two services, with its rows for this one."""
    return table.T if side else table


def _launching(service: Service) -> LTS:
    """The blocks, and a new initial state from which a new label leads to each of them."""
    sources, labels, targets = service.collapsed
    start, actions = service.blocks, service.lts.actions
    return LTS(
        group_starts(np.append(sources, np.full(start, start, np.int32)), start + 1),
        np.append(labels, np.full(start, len(actions), np.int32)),
        np.append(targets, np.arange(start, dtype=np.int32)),
        (*actions, "launch"),
        start,
    )


def _spelled(service: Service, number: int) -> str:
    action = service.transition(number).action
    if action is None or service.silent[number]:
        return str(action or TAU)
    return f"{action.direction}{signature(action)}"


@dataclass(frozen=True, eq=False)
class _Origin(Origin):
    pairs: Pairs

    def state(self, number: int) -> State:
        parts = list(zip(self.pairs.services, self.pairs.pair(number), strict=True))
        name = ", ".join(f"{service.name}@{service.states[state]}" for service, state in parts)
        return State(name, tuple(place for service, state in parts if (place := service.place(state))))

    def step(self, source: int, transition: int) -> Step:
        moved: Sequence[tuple[Service, int]] = [
            (self.pairs.services[side], number) for side, number in self.pairs.product.move(source, transition).parts
        ]
        places = tuple(at for service, number in moved if (at := service.transition(number).at))
        service, number = moved[0]
        if len(moved) == 1:
            alone = service.transition(number)
            note, event = str(alone.action or alone.note), event_of(service.name, alone)
            return Step("", State(""), places, note=f"{service.name}: {note}" if note else service.name, event=event)
        if service.label(number).direction is Direction.RECEIVE:
            moved = moved[::-1]
        (sender, sent), (receiver, _) = moved
        event = Event("exchange", sender.label(sent).message, sender.name, receiver.name)
        return Step("", State(""), places, note=f"{sender.name} to {receiver.name}", event=event)
