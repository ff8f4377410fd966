"""One run of one combination of scenarios, replayed move by move."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from verify.model.automaton import Direction
from verify.model.errors import InternalError
from verify.semantics.mediation.adapter import Adapter, Edge
from verify.semantics.mediation.configurations import Configuration, LocalStep
from verify.semantics.mediation.family import Family


class Conversation:
    """`configurations[i]` is where move `i` starts. The replay uses no reduction, so it checks the search.

    The `excluded` transitions are left out of the scenarios.
    """

    def __init__(
        self,
        adapter: Adapter,
        variants: Sequence[int],
        moves: Sequence[LocalStep],
        excluded: Collection[LocalStep] = (),
    ) -> None:
        self._excluded = excluded
        self.adapter, self.mediation, self.variants, self.moves = adapter, adapter.mediation, variants, moves
        self.family = Family(self.mediation, np.array([variants], np.int32))
        self.configurations = [self.mediation.initial]
        for move in moves:
            targets = [edge.target for edge in self.edges(self.end) if edge.move == move]
            if not targets:
                raise InternalError("a witness is not a run of its scenarios")
            self.configurations.append(targets[0])

    @property
    def end(self) -> Configuration:
        return self.configurations[-1]

    def edges(self, configuration: Configuration) -> list[Edge]:
        edges = self.adapter.edges(configuration, self.family)
        return [edge for edge in edges if LocalStep(edge.move.party, edge.move.step) not in self._excluded]

    def kept(self, party: int, state: str | None = None) -> list[int]:
        """The party's transitions in its scenario, or those of them that leave a state."""
        protocol = self.mediation.protocols[party]
        steps = range(len(protocol.steps)) if state is None else protocol.leaving[state]
        return [
            step
            for step in steps
            if protocol.kept[self.variants[party], step] and LocalStep(party, step) not in self._excluded
        ]

    @cached_property
    def repertoire(self) -> list[LocalStep]:
        """All the transitions of the scenarios."""
        return [LocalStep(party, step) for party in range(len(self.variants)) for step in self.kept(party)]

    @cached_property
    def is_straight(self) -> bool:
        """Whether the run is all that the scenarios can do: they have no loop, choice or race, and stop once final."""
        protocols, transition = self.mediation.protocols, self.mediation.transition
        steps = [(move.party, transition(move)) for move in self.repertoire]
        offered, taken = (
            {(m.party, transition(m).activity, transition(m).action) for m in moves if not self.mediation.is_private(m)}
            for moves in (self.repertoire, self.moves)
        )
        return (
            offered == taken
            and len({(party, step.source, step.activity) for party, step in steps}) == len(steps)
            and not any(step.source in protocols[party].party.final for party, step in steps)
            and not self.family.looping()
        )

    def is_send(self, move: LocalStep) -> bool:
        """Whether the move hands a message to the adapter."""
        action = self.mediation.transition(move).action
        return bool(action and action.direction is Direction.SEND and not self.mediation.is_private(move))

    @cached_property
    def senders(self) -> dict[int, int]:
        """For the position of each receive, that of the send which it reads. An invention maps to the real message
        that it stood in for, if that came later."""
        unread: defaultdict[int, deque[int]] = defaultdict(deque)
        invented: defaultdict[int, list[int]] = defaultdict(list)
        senders = {}
        for position, move in enumerate(self.moves):
            if self.is_send(move):
                for queue in self.mediation.store.touched[move.party][move.step]:
                    unread[queue].append(position)
                    senders.update(dict.fromkeys(invented.pop(queue, ()), position))
            elif (read := self.mediation.queue_of(move)) is not None:
                if move.invented:
                    invented[read].append(position)
                else:
                    senders[position] = unread[read].popleft()
        return senders

    @property
    def left_over(self) -> list[LocalStep]:
        """The sends that nobody read."""
        read = {send for receive, send in self.senders.items() if not self.moves[receive].invented}
        return [move for position, move in enumerate(self.moves) if self.is_send(move) and position not in read]
