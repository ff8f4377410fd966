"""Protocols that call each other, each in a session with channels of its own (nuScr's nested protocols).

Recursion through calls needs a stack and may create any number of roles, so nothing is unfolded. Each protocol is
decided by itself, with a call as its invitations. This module has the two conditions under which those answers carry
over to the whole. docs/theory/protocols.md has the argument.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from verify.checks.realizability.runs import Half
from verify.graphs.search import closure
from verify.model.approximation import Gap
from verify.model.protocol import Call, GlobalProtocol
from verify.semantics.projection import Projection

ASSUMPTION = "Each call begins a session on channels of its own, and a run shows only its invitations."


def with_callees(protocols: Iterable[GlobalProtocol]) -> list[GlobalProtocol]:
    return list(closure(protocols, lambda protocol: (call.callee for call in protocol.calls.values())))


def stand_ins(protocol: GlobalProtocol) -> set[str]:
    """The receivers of the calls that invite nobody."""
    return {each.receiver for each, call in protocol.calls.items() if each.receiver not in call.players.values()}


def unsure_returns(protocols: Sequence[GlobalProtocol], max_states: int) -> list[Gap]:
    """A proof needs each role that has more to do after a call to know when its part in the callee is over."""
    followed: dict[tuple[GlobalProtocol, str], Call] = {}
    for protocol in protocols:
        for edge in protocol.edges:
            if (
                edge.interaction
                and (call := protocol.calls.get(edge.interaction))
                and edge.interaction == call.invitations[-1]
            ):
                busy = _active_from(protocol, edge.target)
                followed |= {(call.callee, role): call for role, player in call.players.items() if player in busy}

    def inner(part: tuple[GlobalProtocol, str]) -> Iterator[tuple[GlobalProtocol, str]]:
        for call in part[0].calls.values():
            for role in (role for role, player in call.players.items() if player == part[1]):
                followed.setdefault((call.callee, role), call)
                yield call.callee, role

    gaps = []
    for callee, role in closure(list(followed), inner):
        party = Projection(callee, role, max_states).party
        if any(step.source in party.final and step.receives for step in party.transitions):
            reason = f"{role} cannot tell when its part in {callee.name} is over, and has more to do after that call"
            remedy = f"End each branch of {callee.name} with a message that tells {role} so."
            gaps.append(Gap(reason, followed[callee, role].at, remedy))
    return gaps


def holding_up(protocol: GlobalProtocol, run: Sequence[Half]) -> list[Gap]:
    """The calls that may keep a player from going on. A failure needs its run to be possible with their steps put in.

    Those who have not yet entered the callee when the first player goes on are taken never to do so. But if each
    message so far was received at once, the remaining invitations can be too.
    """
    gaps = []
    ending = _ending(with_callees([protocol]))
    is_in_step = all(read == Half(sent.interaction.receiver, sent.interaction) for sent, read in [*pairwise(run)][::2])
    for start, half in enumerate(run):
        call = protocol.calls.get(half.interaction)
        if not call or half != Half(call.caller, call.invitations[0]):
            continue
        entries = {player: _entry(run, start, call, player) for player in call.players.values()}
        returns = {
            player: next((at for at in range(entry + 1, len(run)) if run[at].role == player), len(run))
            for player, entry in entries.items()
        }
        if (first := min(returns.values())) == len(run):
            continue
        late = {role for role, player in call.players.items() if entries[player] > first}
        if _entry(run, start, call, call.caller) > first:
            late |= call.callee.roles.keys() - call.players.keys()
        going = {role for role, player in call.players.items() if returns[player] < len(run)}
        if not _can_end(call.callee, ending, () if is_in_step else late, going):
            reason = f"{run[first].role} may be unable to finish its part in {call.callee.name} by then"
            gaps.append(
                Gap(reason, call.at, f"To decide it, write the messages of {call.callee.name} in place of the call.")
            )
    return gaps


def endless_calls(protocol: GlobalProtocol) -> list[Gap]:
    ending = _ending(with_callees([protocol]))
    calls = dict.fromkeys(call for call in protocol.calls.values() if call.callee not in ending)
    return [Gap(f"{call.callee.name} never ends, so its players do not go on", call.at) for call in calls]


def _active_from(protocol: GlobalProtocol, start: int) -> set[str]:
    nodes = closure([start], lambda node: (edge.target for edge in protocol.leaving[node]))
    interactions = (edge.interaction for node in nodes for edge in protocol.leaving[node] if edge.interaction)
    return {role for each in interactions for role in (each.sender, each.receiver)}


def _entry(run: Sequence[Half], start: int, call: Call, role: str) -> int:
    """Where the role has done its share of the call that begins at `start`, or else the length of the run."""
    invitation = next((each for each in call.invitations if each.receiver == role), call.invitations[-1])
    earlier = run[:start].count(Half(call.caller, invitation))
    return [*(at for at, half in enumerate(run) if half == Half(role, invitation)), *[len(run)] * (earlier + 1)][
        earlier
    ]


def _ending(protocols: Sequence[GlobalProtocol]) -> set[GlobalProtocol]:
    """Those that can come to an end, together with all the sessions that they begin."""
    ending: set[GlobalProtocol] = set()
    while more := [each for each in protocols if each not in ending and _can_end(each, ending, (), ())]:
        ending.update(more)
    return ending


def _can_end(
    protocol: GlobalProtocol, ending: Collection[GlobalProtocol], absent: Collection[str], going: Collection[str]
) -> bool:
    """Whether on some whole path the `going` roles need not wait for the `absent`. One player holds up a whole call."""

    def successors(place: tuple[int, frozenset[str]]) -> Iterator[tuple[int, frozenset[str]]]:
        node, held = place
        for edge in protocol.leaving[node]:
            each, call = edge.interaction, edge.interaction and protocol.calls.get(edge.interaction)
            if call and not held.isdisjoint([call.caller, *call.players.values()]):
                yield edge.target, held.union(call.players.values())
            elif not call or call.callee in ending:
                yield edge.target, held | {each.receiver} if each and each.sender in held else held

    places = closure([(protocol.initial, frozenset(absent))], successors)
    return any(node in protocol.final and held.isdisjoint(going) for node, held in places)
