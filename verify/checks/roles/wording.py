"""Phrases and caveats that the lead and follow checks share."""

from collections.abc import Iterable, Sequence

import numpy as np

from verify.model.automaton import Transition
from verify.model.errors import counted, listing
from verify.model.source import Span
from verify.model.verdict import Remark
from verify.semantics.polarity import Marked, label

MOST_PLACES = 8


def places(steps: Iterable[Transition]) -> tuple[Span, ...]:
    return tuple(dict.fromkeys(step.at for step in steps if step.at))[:MOST_PLACES]


def state_places(party: Marked, state: int) -> tuple[Span, ...]:
    return party.lts.state(state).places


def action_list(steps: Iterable[Transition]) -> list[str]:
    return list(dict.fromkeys(label(step.action) for step in steps))


def labels(steps: Iterable[Transition]) -> str:
    return listing(action_list(steps))


def ill_formed(party: Marked, state: int) -> tuple[str, Remark] | None:
    """The kind of fault and its description, if the state is a race or leads nothing."""
    steps, where = party.leaving(state), f"In '{party.name(state)}', {party.party.name}"
    if party.leads[state]:
        text = f"{where} leads but has no action to choose; give it one, or let it follow."
        return None if steps else ("empty-lead", Remark(text, state_places(party, state)))
    by_peer = {step.peer: step for step in reversed(steps)}
    if len(by_peer) < 2:
        return None
    peers = listing(sorted(peer or "a peer that is left out" for peer in by_peer))
    text = f"{where} follows {peers} at once, so they race. A follow state may have one peer only."
    return "race", Remark(text, places(step for step in steps if step in by_peer.values()))


def hollow(parties: Sequence[Marked]) -> list[Remark]:
    """What is odd about the parties themselves, although the check did not meet it."""
    remarks = []
    for party in parties:
        name = party.party.name
        if len(unreachable := np.flatnonzero(~party.reachable).tolist()):
            names = listing(f"'{party.name(state)}'" for state in unreachable)
            text = f"{name} cannot reach {counted(len(unreachable), 'state')} from its initial one: {names}."
            remarks.append(Remark(text, state_places(party, unreachable[0])))
        if not party.can_finish[party.lts.initial]:
            remarks.append(Remark(f"{name} can never reach a final state.", state_places(party, party.lts.initial)))
        for state in np.flatnonzero(party.ill_formed & party.reachable)[:1].tolist():
            if fault := ill_formed(party, state):
                remarks.append(Remark(f"This check never gets there, but: {fault[1].text}", fault[1].places))
    return remarks
