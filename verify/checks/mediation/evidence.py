"""Finds `--evidence` messages with which a mediation that fails would hold.

More evidence can also do harm, since the adapter may then invent what would have come anyway. So each suggestion is
tried. Sets grow by the messages that stuck runs wait for, smallest first, within a budget.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from verify.checks.mediation.interactions import Interactions
from verify.checks.mediation.search import Ending
from verify.checks.mediation.successes import contrary_evidence
from verify.model.verdict import Remark
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import LocalStep
from verify.semantics.mediation.data import Data
from verify.semantics.mediation.runs import Conversation

_WIDTH = 8
"""How many sets of one size are tried, and how many stuck runs of each are looked at."""
_MOST_TRIALS = 64
_MOST_INTERACTIONS = 200_000


class Suggestion(NamedTuple):
    messages: list[str]
    doubts: tuple[Remark, ...]


def suggestions(failed: Adapter, data: Data, examine: Callable[[Adapter], Interactions]) -> list[Suggestion]:
    """The smallest sets found. An empty one means that acknowledgements alone are enough."""
    level = [frozenset(failed.evidence)]
    trials = examined = 0
    while level:
        enough: list[Suggestion] = []
        larger: dict[frozenset[str], None] = {}
        for evidence in level:
            if trials >= _MOST_TRIALS or examined >= _MOST_INTERACTIONS:
                return enough
            interactions = examine(adapter := Adapter(failed.mediation, "evidence", evidence))
            trials, examined = trials + 1, examined + len(interactions)
            if successes := [*map(interactions.best, interactions.ending_in(Ending.SUCCEEDS)[:_WIDTH])]:
                runs = (
                    Conversation(adapter._replace(direct=direct), own, finding.moves)
                    for own, finding, direct in successes
                )
                doubts = min((tuple(contrary_evidence(data, run)) for run in runs), key=len)
                enough.append(Suggestion(sorted(evidence), doubts))
            else:
                larger.update((evidence | {m}, None) for m in _awaited(adapter, interactions) if m not in evidence)
        if enough:
            return sorted(enough, key=lambda suggestion: (len(suggestion.doubts), suggestion.messages))
        level = list(islice(larger, _WIDTH if trials < _MOST_TRIALS // 2 else 1))
    return []


def _awaited(adapter: Adapter, interactions: Interactions) -> Iterator[str]:
    """What the runs that came furthest wait for."""
    mediation = adapter.mediation
    stuck = interactions.ending_in(Ending.STUCK, Ending.TRAPPED)
    for attempt in map(interactions.best, interactions.longest(stuck, _WIDTH)):
        run = Conversation(adapter, attempt.variants, attempt.finding.moves)
        moves = (
            LocalStep(party, step) for party, state in enumerate(run.end.states) for step in run.kept(party, state)
        )
        yield from (mediation.message(move) for move in moves if mediation.queue_of(move) is not None)
