"""The minimised parts of a network, and how a step of one is made of steps of its members."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from verify.graphs.product import Product
from verify.graphs.quotient import Bisimilarity, Quotient, minimized
from verify.kernels.steps import Steps
from verify.model.lts import LTS, SILENT, Ints

Event = tuple[tuple[int, int], ...]
"""One step of the network: each component that moves, with its transition."""
Recorder = Callable[[Sequence[Event]], None]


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

    def settle(self, place: Place, record: Recorder) -> Place:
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

    def settle(self, place: Place, record: Recorder) -> Place:
        """Take silent steps until none is left. The quotient must preserve divergence, and have none here."""
        while silent := [step for step in self.composed.leaving(place.state) if self.composed.labels[step] == SILENT]:
            place, before, _, _ = self._along(place, silent[:1])
            record(before)
        inner = [member.settle(own, record) for member, own in zip(self.members, place.members, strict=True)]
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
