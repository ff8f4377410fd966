"""Under rendezvous the sender picks its values first, so it can be left holding some that the receiver refuses.

This adds the steps for that. The sender may later try the same values again, in case the receiver has moved on.
"""

from dataclasses import replace

from verify.model.approximation import Promise
from verify.model.automaton import Direction, Party, System, Transition
from verify.model.guards import reads


class Pick(Transition):
    """The sender settles on values that are refused."""


class Refusal(Transition):
    """The receiver's share in a `Pick`: a loop that needs each of its guards on the message to be false."""


class Retry(Transition):
    """The sender sends the values that it holds."""


def rivals(party: Party, receive: Transition) -> list[Transition]:
    """The transitions of the same state that receive the same message from the same peer."""
    assert receive.action
    wanted = (Direction.RECEIVE, receive.action.message, receive.action.peer)
    return [
        t
        for t in party.leaving[receive.source]
        if t.action and (t.action.direction, t.action.message, t.action.peer) == wanted
    ]


def denied(party: Party, refusal: Refusal) -> list[Transition]:
    """The receives whose guards must be false. An added refusal is for the case that the added ones do not exist."""
    return [rival for rival in rivals(party, refusal) if not (refusal.added and rival.added)]


def with_refusals(system: System) -> list[Party]:
    """A mediator only offers what it stores, so it is never left holding anything."""
    parties = system.parties
    names = {party.name for party in parties} - system.mediators
    refusals = {party.name: _refusals(party, names) for party in parties}
    refused = {(t.action.peer, t.action.message, name) for name, own in refusals.items() for t in own if t.action}
    if not refused:
        return list(parties)
    extended = []
    for party in parties:
        states, extras = dict(party.states), refusals[party.name]
        for t in party.transitions:
            action = t.action
            if action and action.direction is Direction.SEND and (party.name, action.message, action.peer) in refused:
                held = f"{t.source}, holding {action} for {t.target}{f' ({action.tag})' * bool(action.tag)}"
                extras.append(
                    Pick(t.source, held, action, t.guard, forgets=t.forgets, at=t.at, updates=t.updates, added=t.added)
                )
                if held not in states:
                    states[held] = t.at
                    extras.append(Retry(held, t.target, action, at=t.at))
        extended.append(replace(party, states=states, transitions=[*party.transitions, *extras]))
    return extended


def _refusals(party: Party, names: set[str]) -> list[Transition]:
    found: dict[object, Transition] = {}
    for t in party.guarded:
        if t.action and t.receives and t.peer in names:
            own = rivals(party, t)
            exact, gap = [r for r in own if not r.added], next((r.added for r in own if r.added), None)
            read = {message for rival in own if rival.guard for message in reads(rival.guard, party.vocabulary)}
            if t.action.message in read and all(rival.guard for rival in exact):
                refusal = Refusal(t.source, t.source, t.action, at=t.at)
                if exact and all(rival.guard for rival in own):
                    found.setdefault((t.source, t.action), refusal)
                if gap:
                    doubtful = replace(refusal, added=replace(gap, promise=Promise.NOTHING))
                    found.setdefault((t.source, t.action, gap), doubtful)
    return list(found.values())
