"""Fills in the peers that a file left out, and refuses those that name nobody.

An action without a peer means the only other party; or, among several, the only one that has the opposite
action. If nobody has it, it means the one party with which all of its owner's other actions deal.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from verify.graphs.search import multimap
from verify.model.automaton import Action, Direction, Party, System
from verify.model.errors import InputError, listing, suggestion
from verify.model.notes import Note

_Owners = Mapping[tuple[Direction, str, str | None], Sequence[str]]
_QUEUES = {
    "none": "The parties meet by rendezvous: there are no queues, so a send waits until it is received.",
    "mailbox": "Each party has one queue, its mailbox, for {}.",
    "pairwise": "Each ordered pair of parties has a queue for {}.",
    "unordered": "Messages of different names are taken in any order. Each name has room for {}.",
}


def described(system: System, bound: int | None) -> System:
    """The system, with how its parties communicate among its assumptions. Queues may have no `bound`."""
    if len(system.parties) > 1:
        room = {None: "any number of messages", 1: "one message"}.get(bound, f"up to {bound} messages")
        sentence = _QUEUES[system.queues].format(room)
    else:
        name = system.parties[0].name
        alone = f"{name} is alone, so its peers are taken to be ready for each of its actions."
        sentence = Note.of(
            "The peers of a party that is alone are taken to be ready for each of its actions", [name], alone
        )
    return replace(system, assumptions=(*system.assumptions, sentence))


def resolved(parties: Sequence[Party]) -> tuple[Party, ...]:
    """The parties with a peer in every action. A lone party is returned as it is."""
    if len(parties) < 2:
        return tuple(parties)
    by_name: dict[str, Party] = {}
    for party in parties:
        if party.name in by_name:
            where = f", first at {first}" if (first := by_name[party.name].at) else ""
            problem = f"the party {party.name} is given twice{where}"
            raise InputError(f"{problem}; leave one out, rename it, or try it with --replace", party.at)
        by_name[party.name] = party
    owners = multimap(((a.direction, a.message, a.peer), party.name) for party in parties for a in party.actions)
    return tuple(with_actions(party, _filled(party, by_name, owners)) for party in parties)


def with_actions(party: Party, changes: Mapping[Action, Action]) -> Party:
    """The party with some of its actions replaced."""
    return replace(party, transitions=party.table.with_actions(changes)) if changes else party


def _filled(party: Party, everyone: Collection[str], owners: _Owners) -> dict[Action, Action]:
    others = [other for other in everyone if other != party.name]
    peers = [_peer(party, action, others, owners) for action in party.actions]
    known = sorted(set(filter(None, peers)))
    if None in peers and len(known) != 1:
        action = party.actions[peers.index(None)]
        verb = "receives" if action.direction is Direction.SEND else "sends"
        problem = f"the peer of {action} is unknown, since no other party {verb} {action.message}"
        raise InputError(f"{problem}; name it, as in {others[0]}{action}", party.place_of(action))
    return {a: a.towards(peer or known[0]) for a, peer in zip(party.actions, peers, strict=True) if a.peer is None}


def _peer(party: Party, action: Action, others: Sequence[str], owners: _Owners) -> str | None:
    if action.peer == party.name:
        problem = f"{party.name} names itself as the peer; a peer is the party at the other end"
    elif action.peer is not None and action.peer not in others:
        problem = f"no party named '{action.peer}' is given{suggestion(action.peer, others)}"
    elif action.peer or len(others) == 1:
        return action.peer or others[0]
    else:
        wanted = action.direction.opposite, action.message
        able = {owner for peer in (party.name, None) for owner in owners.get((*wanted, peer), ())}
        if len(candidates := [other for other in others if other in able]) < 2:
            return next(iter(candidates), None)
        problem = _ambiguous(action, candidates)
    raise InputError(problem, party.place_of(action))


def _ambiguous(action: Action, peers: Sequence[str]) -> str:
    problem = f"the peer of {action} is ambiguous, since {listing(peers)} could each be meant"
    return f"{problem}; name it, as in {peers[0]}{action}"


def matched(first: Party, second: Party) -> tuple[tuple[Party, Party], list[str]]:
    """Two versions of one party, in which a peer that is left out is the other's only one; and what that assumes."""
    named = [sorted({action.peer for action in party.actions if action.peer}) for party in (first, second)]
    versions, assumptions = [], []
    for party, peers in ((first, named[1] or named[0]), (second, named[0] or named[1])):
        versions.append(with_only_peer(party, peers))
        if any(action.peer is None for action in party.actions):
            assumptions.append(f"Actions that name no peer are all with {peers[0] if peers else 'one partner'}.")
    return (versions[0], versions[1]), assumptions


def with_only_peer(party: Party, peers: Sequence[str]) -> Party:
    """The party with each peer that is left out filled in. It is an error if one is, and there are several."""
    bare = [action for action in party.actions if action.peer is None]
    if bare and peers[1:]:
        raise InputError(_ambiguous(bare[0], peers), party.place_of(bare[0]))
    return with_actions(party, {action: action.towards(peer) for action in bare for peer in peers})
