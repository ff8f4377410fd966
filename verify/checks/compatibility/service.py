"""A party in the form in which it is measured: numbered, with typed labels, and with its silent cycles known."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from verify.checks.compatibility.labels import Label
from verify.graphs.search import closure
from verify.kernels.graph import components
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.lts import SILENT, Flags, Ints, among
from verify.model.source import Span
from verify.semantics.party import origin_of, party_lts


class Service:
    """Label `n` of `lts` is `labels[n - 1]`.

    Dealings with any peer but the `partner` are silent. The states on a silent cycle form one block, and a silent
    step leads to no higher `block`.
    """

    def __init__(self, party: Party, partner: str) -> None:
        self.party, self.name = party, party.name
        keys: dict[Label, str] = {}

        def key(action: Action) -> str | None:
            return keys.setdefault(Label.of(action), str(len(keys))) if action.peer == partner else None

        self.lts = party_lts(party, spell=key)
        self.labels = list(keys)
        self.states = origin_of(self.lts).names
        self.sources = self.lts.sources()
        self.silent: Flags = self.lts.labels == SILENT
        self.block, cyclic = components(self.lts.offsets, self.lts.targets, self.silent)
        self.blocks = len(cyclic)
        assert self.lts.final is not None
        self.final = self.lts.final

    def transition(self, number: int) -> Transition:
        return origin_of(self.lts).transition(number)

    def action(self, number: int) -> Action:
        action = self.transition(number).action
        assert action is not None
        return action

    def label(self, number: int) -> Label:
        return self.labels[int(self.lts.labels[number]) - 1]

    def place(self, state: int) -> Span | None:
        return self.party.states[self.states[state]]

    def directed(self, directions: Collection[Direction]) -> Flags:
        """For each label, whether it has one of these directions."""
        return np.array([False, *(label.direction in directions for label in self.labels)])

    def lacks_final_mark(self, state: int) -> bool:
        """Whether the state is not final although nothing leaves it, or no state is final at all."""
        return not self.final[state] and not (self.lts.leaving(state) and self.final.any())

    def visible(self, state: int) -> list[int]:
        return [number for number in self.lts.leaving(state) if not self.silent[number]]

    def offers(self, state: int, *, unguarded: bool = False) -> list[int]:
        return [number for source in self.silently(state, unguarded=unguarded) for number in self.visible(source)]

    def silently(self, state: int, *, unguarded: bool = False) -> list[int]:
        """The state and those that it reaches by silent steps, or by `unguarded` ones; the nearest first."""

        def onwards(source: int) -> Iterator[int]:
            for number in self.lts.leaving(source):
                if self.silent[number] and not (unguarded and self.transition(number).guard):
                    yield int(self.lts.targets[number])

        return list(closure([state], onwards))

    @cached_property
    def collapsed(self) -> tuple[Ints, Ints, Ints]:
        """The sources, labels and targets of the distinct transitions between blocks, in that order."""
        columns = (self.block[self.sources].tolist(), self.lts.labels.tolist(), self.block[self.lts.targets].tolist())
        rows = {row for row in zip(*columns, strict=True) if row[1] != SILENT or row[0] != row[2]}
        sources, labels, targets = np.ascontiguousarray(np.array(sorted(rows), np.int32).reshape(-1, 3).T)
        return sources, labels, targets

    @cached_property
    def final_blocks(self) -> Flags:
        return among(self.blocks, self.block[self.final])


def signature(action: Action) -> str:
    """`login(usr: string, pwd: int)`."""
    parameters = ", ".join(f"{p.name}: {p.type}" if p.type else p.name for p in action.parameters)
    return f"{action.message}({parameters})" if parameters else action.message
