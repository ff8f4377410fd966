"""Confirms runs through an adapter that have added steps, by replaying them in the user's processes.

There the adapter's store is a queue, what it invents comes from the environment, and what is left over goes to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from verify.model.approximation import Gap, Unconfirmed
from verify.model.automaton import Ending, Firing
from verify.semantics.communication.confirmation import confirmed, rewired
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import LocalStep, Mediation
from verify.semantics.mediation.runs import Conversation

if TYPE_CHECKING:
    from verify.semantics.mediation.conditions import Condition

_MOST_REPLAYS, _MOST_FAILURES = 200, 24
"""For one check. A replay that fails has searched for long."""


class Replays:
    def __init__(self, mediation: Mediation, condition: Callable[[Sequence[LocalStep]], "Condition | None"]) -> None:
        self._mediation, self._condition = mediation, condition
        self._results: dict[tuple[LocalStep, ...], Gap | bool] = {}
        """Why each run is in doubt, or else whether it is real with the values of its condition's example."""
        self._failures = 0

    def first_gap(self, moves: Sequence[LocalStep]) -> Gap | None:
        return next(filter(None, (self._mediation.transition(move).added for move in moves)), None)

    def doubt(self, adapter: Adapter, variants: Sequence[int], moves: Sequence[LocalStep]) -> Gap | None:
        """Why the run may not be real, or may not end as it does in the model."""
        gap, key = self.first_gap(moves), tuple(moves)
        may_try = len(self._results) < _MOST_REPLAYS and self._failures < _MOST_FAILURES
        if gap and key not in self._results and may_try and self._mediation.system.replay:
            self._results[key] = self._replayed(Conversation(adapter, variants, moves))
        result = self._results.get(key, gap)
        return result if isinstance(result, Gap) else None

    def keeps_values(self, run: Conversation) -> bool:
        return self._results.get(tuple(run.moves)) is True

    def _replayed(self, run: Conversation) -> Gap | bool:
        mediation, firings = self._mediation, self._firings(run)
        ending = Ending.FINAL if mediation.is_final(run.end) else Ending.REACHED if run.edges(run.end) else Ending.STUCK
        # The replay would not keep two instances of a message in order, unless it keeps all messages so.
        overtakes = all(len(set(one.stored)) == len(one.stored) for one in run.configurations)
        system = rewired(replace(mediation.system, queues="unordered" if overtakes else "pairwise"), firings)
        try:
            return not confirmed(system, [[firing] for firing in firings], ending, pinned=True)
        except Unconfirmed as unconfirmed:
            self._failures += 1
            return unconfirmed.gaps[0]

    def _firings(self, run: Conversation) -> list[Firing]:
        mediation, condition = self._mediation, self._condition(run.moves)
        reads = {receive: send for receive, send in run.senders.items() if not run.moves[receive].invented}
        partners = reads | {send: receive for receive, send in reads.items()}
        firings = []
        for position, move in enumerate(run.moves):
            step = mediation.transition(move)
            if step.action and not mediation.is_private(move):
                peer = mediation.names[run.moves[partners[position]].party] if position in partners else None
                step = step.taking(replace(step.action, peer=peer))
            values = condition.fields(position) if condition and step.action else {}
            firings.append(Firing(mediation.names[move.party], step, values))
        return firings
