"""The rules of the three adapters: what the parties can do, and what may be invented when they cannot.

The rules speak of many combinations of scenarios at once. Each edge says in which of them it exists, as in a
featured transition system (Classen and others, 2010), so what the combinations have in common is explored once.
Data is left to `conditions`: here a guard fails only by reading a mock-up.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from verify.model.masks import union
from verify.semantics.mediation.configurations import Configuration, Invention, LocalStep, Mediation
from verify.semantics.mediation.family import Family


class Edge(NamedTuple):
    """A receive from an overfull queue makes a `guess`: that it is now as short as it can be, or still overfull."""

    combinations: int
    move: LocalStep
    target: Configuration
    guess: Literal["short", "long"] | None = None


class Adapter(NamedTuple):
    """`kind` is `mockup`, `evidence` or `forward`.

    A `direct` one stands for no adapter at all: a send needs a party that is ready for it, and that one reads it next.
    """

    mediation: Mediation
    kind: str
    evidence: Collection[str] = ()
    direct: bool = False

    def edges(self, configuration: Configuration, family: Family, *, reduce: bool = False) -> list[Edge]:
        """With `reduce`, a party that nobody can affect goes first and alone, which spares the other interleavings."""
        moves: list[tuple[int, LocalStep]] = []
        waiting: list[tuple[int, LocalStep]] = []
        for party in range(len(configuration.states)):
            for move, combinations in self._allowed(configuration, party, family):
                queue = self.mediation.queue_of(move)
                (moves if queue is None or queue in configuration.stored else waiting).append((combinations, move))
        if self.direct:
            moves = self._by_rendezvous(configuration, moves, waiting)
            return [edge for mask, move in moves if mask for edge in self._taking(configuration, move, mask)]
        idle = family.everyone & ~_union(moves)
        if reduce:
            moves = self._reduced(configuration, moves, family)
        if idle and self.kind != "forward" and not self.mediation.is_final(configuration):
            moves += self._inventions(configuration, waiting, idle, family)
        return [edge for mask, move in moves if mask for edge in self._taking(configuration, move, mask)]

    def _allowed(self, configuration: Configuration, party: int, family: Family) -> Iterator[tuple[LocalStep, int]]:
        """The party's next steps, each with the combinations in which no mock-up stands in its way."""
        missing = self.mediation.missing(configuration, party)
        for step, combinations in family.leaving(party, configuration.states[party]):
            for message in missing:
                combinations &= ~family.needing(party, step, message)
            if combinations and not self.mediation.mockups_read(configuration, move := LocalStep(party, step)):
                yield move, combinations

    def _by_rendezvous(
        self,
        configuration: Configuration,
        moves: Sequence[tuple[int, LocalStep]],
        waiting: Sequence[tuple[int, LocalStep]],
    ) -> list[tuple[int, LocalStep]]:
        mediation = self.mediation
        if configuration.stored:
            return [(combinations, move) for combinations, move in moves if mediation.queue_of(move) is not None]

        def heard(send: LocalStep) -> int:
            queues = mediation.store.touched[send.party][send.step]
            return _union(one for one in waiting if [mediation.queue_of(one[1])] == queues)

        return [(mask if mediation.is_private(move) else mask & heard(move), move) for mask, move in moves]

    def _inventions(
        self, configuration: Configuration, waiting: Sequence[tuple[int, LocalStep]], idle: int, family: Family
    ) -> list[tuple[int, LocalStep]]:
        acknowledgements, others = [], []
        for combinations, move in waiting:
            message = self.mediation.message(move)
            if self.mediation.acknowledgements.get(message) in configuration.held:
                acknowledgements.append((combinations & idle, move._replace(invented=Invention.ACKNOWLEDGEMENT)))
            elif self.kind == "mockup":
                mockable = family.mockable(move.party, move.step)
                others.append((combinations & mockable, move._replace(invented=Invention.MOCKUP)))
            elif message in self.evidence:
                others.append((combinations, move._replace(invented=Invention.EVIDENCE)))
        idle &= ~_union(acknowledgements)
        return acknowledgements + [(combinations & idle, move) for combinations, move in others]

    def _reduced(
        self, configuration: Configuration, moves: Sequence[tuple[int, LocalStep]], family: Family
    ) -> list[tuple[int, LocalStep]]:
        """A party that is not final and can take all its next steps must move before anything is finished or
        invented, and no other step disables or reorders its own. Readers go first, which keeps the store small."""
        mediation = self.mediation
        enabled = {move: combinations for combinations, move in moves}
        readers = [move.party for move in enabled if mediation.queue_of(move) is not None]
        alone: dict[int, int] = {}
        rest = family.everyone
        notices = []
        for move, combinations in enabled.items():
            if mediation.is_notice(move) and (combinations := combinations & rest):
                notices.append((combinations, move))
                rest &= ~combinations
        for party in dict.fromkeys([*readers, *(move.party for move in enabled)]):
            protocol, state = mediation.protocols[party], configuration.states[party]
            able = 0 if state in protocol.party.final else rest & _union(m for m in moves if m[1].party == party)
            for step, keeping in family.leaving(party, state):
                free = enabled.get(LocalStep(party, step), 0) if self._commutes(LocalStep(party, step)) else 0
                able &= free | ~keeping
            alone[party] = able
            rest &= ~able
        return [*notices, *((combinations & (rest | alone[move.party]), move) for combinations, move in moves)]

    def _commutes(self, move: LocalStep) -> bool:
        """Where a scenario can go wrong by itself, a guard that cannot hold must not hide that it does."""
        mediation = self.mediation
        if mediation.transition(move).guard and any(protocol.can_stray for protocol in mediation.protocols):
            return False
        queues = mediation.store.touched[move.party][move.step]
        return mediation.queue_of(move) is not None or not any(mediation.store.queues[q].shared for q in queues)

    def _taking(self, configuration: Configuration, move: LocalStep, combinations: int) -> Iterator[Edge]:
        target = self.mediation.after(configuration, move)
        queue = self.mediation.queue_of(move)
        if queue is None or configuration.stored.count(queue) <= self.mediation.capacity[queue]:
            yield Edge(combinations, move, target)
            return
        # A receive that leaves all else as it was can be repeated until the queue is short enough to count.
        still_overfull = target._replace(stored=tuple(sorted((*target.stored, queue))))
        yield Edge(combinations, move, target, None if still_overfull == configuration else "short")
        if queue in target.stored:
            yield Edge(combinations, move, still_overfull, "long")


def _union(moves: Iterable[tuple[int, LocalStep]]) -> int:
    return union(combinations for combinations, _ in moves)
