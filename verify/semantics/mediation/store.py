"""Who may read what the adapter has stored.

Every party but the sender may read each instance once, oldest first, so each reader has a queue for each message.
The paper gives a message one sender and ignores addresses. Here they count where they tell instances apart, as
when a BPEL process answers `order` to its client and invokes `order` on its supplier.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from verify.graphs.search import grouped
from verify.model.automaton import Action, Direction, Party


@dataclass(frozen=True)
class Queue:
    """`sends` counts the transitions that write to it, and `shared` is whether several parties have some."""

    reader: int
    message: str
    sends: int
    shared: bool


class _Use(NamedTuple):
    party: int
    step: int
    action: Action


class Store:
    """`touched[party][step]` lists the queues that a send writes to, or the one that a receive reads."""

    def __init__(self, parties: Sequence[Party], environment: Collection[str]) -> None:
        self.queues: list[Queue] = []
        self.touched: list[list[list[int]]] = [[[] for _ in range(len(party.transitions))] for party in parties]
        self.read: list[dict[int, int]] = [{} for _ in parties]
        """For each party, the queue of each receive."""
        self._names = [party.name for party in parties]
        uses = [
            _Use(number, step, transition.action)
            for number, party in enumerate(parties)
            for step, transition in enumerate(party.transitions)
            if transition.action and transition.action.peer not in environment
        ]
        for same in grouped(uses, lambda use: use.action.message).values():
            sends = [use for use in same if use.action.direction is Direction.SEND]
            receives = [use for use in same if use.action.direction is Direction.RECEIVE]
            for reader, own in grouped(receives, lambda use: use.party).items():
                self._serve(own, self._readable(sends, reader))

    def _readable(self, sends: Sequence[_Use], reader: int) -> list[_Use]:
        """A party that addresses the message to this reader does not mean it to read its copies for others."""
        others = set(self._names) - {self._names[reader]}
        addressing = {send.party for send in sends if send.action.peer == self._names[reader]}
        return [s for s in sends if s.party != reader and not (s.party in addressing and s.action.peer in others)]

    def _serve(self, receives: Sequence[_Use], sends: Sequence[_Use]) -> None:
        """A reader that always names a sender of the message gets a queue for each."""
        by_sender = grouped(sends, lambda use: self._names[use.party])
        if all(use.action.peer in by_sender for use in receives):
            for peer, same in grouped(receives, lambda use: use.action.peer or "").items():
                self._add(same, by_sender[peer])
        else:
            self._add(receives, sends)

    def _add(self, receives: Sequence[_Use], sends: Sequence[_Use]) -> None:
        for use in (*receives, *sends):
            self.touched[use.party][use.step].append(len(self.queues))
        for use in receives:
            self.read[use.party][use.step] = len(self.queues)
        shared = len({send.party for send in sends}) > 1
        self.queues.append(Queue(receives[0].party, receives[0].action.message, len(sends), shared))
