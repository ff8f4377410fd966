"""What is seldom meant in parties that are written state by state, whatever their notation."""

from collections.abc import Iterator, Sequence

from verify.graphs.search import closure
from verify.model.automaton import Direction, Party
from verify.model.errors import suggestion
from verify.model.findings import Finding, Rule

UNREACHABLE = Rule("unreachable-state", "Each state can be reached from the initial one.", is_warning=True)
DEAD_END = Rule("dead-end", "A state with no transition is final.", is_warning=True)
UNMATCHED = Rule("unmatched-message", "What one party of a file sends, another receives.", is_warning=True)


def findings(parties: Sequence[Party]) -> Iterator[Finding]:
    for party in parties:
        yield from _states(party)
        yield from _messages(party, [other for other in parties if other is not party])


def _states(party: Party) -> Iterator[Finding]:
    reached = closure([party.initial], lambda state: (step.target for step in party.leaving[state]))
    meant = {*party.final, *party.crashed, *party.dropped}
    for state, at in party.states.items():
        if at and state not in reached:
            yield Finding(UNREACHABLE, f"{party.name} can never reach its state '{state}'", at)
        elif at and not party.leaving[state] and state not in meant:
            yield Finding(DEAD_END, f"{party.name} can do nothing in '{state}', which is not final", at)


def _messages(party: Party, others: Sequence[Party]) -> Iterator[Finding]:
    """A peer that is not in the file may do anything."""
    for action in party.actions:
        peers = [other for other in others if action.peer in (None, other.name)]
        theirs = {one.message for peer in peers for one in peer.actions if one.direction is not action.direction}
        if peers and action.message not in theirs and (at := party.place_of(action)):
            verb, other = ("sends", "receives") if action.direction is Direction.SEND else ("waits for", "sends")
            who = f"{action.peer} never" if action.peer else "no other party"
            hint = suggestion(action.message, theirs)
            yield Finding(UNMATCHED, f"{party.name} {verb} '{action.message}', which {who} {other}{hint}", at)
