"""Decides which actions of two parties are meant for each other. A party may also deal with third parties.

A party faces its partner through the peer that has the partner's name, or through its only peer. Otherwise it
does so through the BPEL links that the partner declares from the other side, the peers with which it has a message
in common with the partner, and the peers to which it only listens. If nothing tells, all peers are the partner.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from verify.checks.compatibility.names import Thesaurus
from verify.model.automaton import Action, Direction, Parameter, Party
from verify.model.errors import InputError, listing
from verify.model.guards import Sort
from verify.semantics.party import silently
from verify.semantics.peers import with_actions

if TYPE_CHECKING:
    from verify.notations.bpel.syntax.workflow import PartnerLink

Namesakes = Mapping[str, list[str]]
"""For each message of one party, those of the other that have its name or a synonym."""


@dataclass(frozen=True)
class Side:
    """A party, and what is known of it beside its automaton."""

    party: Party
    wired: Collection[str] = ()
    """Peers that are the partner."""
    aside: Collection[str] = ()
    """Peers that are not."""
    hidden: Collection[str] = ()
    """Messages that are not for the partner, whatever their peer."""
    links: Mapping[str, "PartnerLink"] = field(default_factory=dict)
    fields: bool = False
    """Whether declared messages give the actions their parameters. In BPEL they hold only what conditions read."""

    @property
    def actions(self) -> Sequence[Action]:
        return self.party.actions

    @cached_property
    def has_parameters(self) -> bool:
        return any(action.parameters for action in self.actions)

    def fields_of(self, message: str) -> Mapping[str, Sort] | None:
        declared = self.party.vocabulary.messages.get(message)
        return declared.fields if declared and self.fields else None

    def peers_beside(self, other: "Side") -> set[str]:
        """The peers that could be the other. A link on whose same side both stand leads to a third party."""
        peers = {action.peer for action in self.actions if action.peer and action.peer not in self.aside}
        same = {link for link in other.links.values() if link.type and link.own_role != link.partner_role}
        return {peer for peer in peers if peer in self.wired or self.links.get(peer) not in same} or peers


def face_to_face(first: Side, second: Side, thesaurus: Thesaurus | None) -> tuple[list[Party], list[str]]:
    """The parties, whose actions name the other as their peer exactly if they are for it; and what that assumes."""
    parties, assumptions = [], []
    for own, other in ((first, second), (second, first)):
        actions, partner = own.actions, other.party.name
        peers = list(dict.fromkeys(action.peer for action in actions if action.peer))
        namesakes = _namesakes(own, other, thesaurus)
        meant_peers = _peers_for_partner(own, other, namesakes)
        if actions and not any(action.peer is None or action.peer in meant_peers for action in actions):
            raise InputError(f"{own.party.name} deals only with {listing(peers)}, and never with {partner}")
        if others := [peer for peer in peers if peer not in meant_peers]:
            assumptions.append(f"What {own.party.name} exchanges with {listing(others)} is silent, and succeeds.")
        if renamed := [peer for peer in peers if peer in meant_peers and peer != partner]:
            assumptions.append(f"What {own.party.name} calls {listing(renamed)} is {partner}.")
        changes = {}
        for action in actions:
            meant = (action.peer is None or action.peer in meant_peers) and action.message not in own.hidden
            peer = partner if meant else f"not {partner}" if action.peer in (None, partner) else action.peer
            changes[action] = replace(action, peer=peer, parameters=_parameters(action, own, other, namesakes))
        parties.append(with_actions(own.party, changes))
    return parties, assumptions


def _namesakes(own: Side, other: Side, thesaurus: Thesaurus | None) -> Namesakes:
    theirs = dict.fromkeys(action.message for action in other.actions)
    namesakes = {action.message: [action.message] * (action.message in theirs) for action in own.actions}
    for name, synonym in thesaurus.matches(list(namesakes), list(theirs)) if thesaurus else ():
        namesakes[name].append(synonym)
    return namesakes


def _peers_for_partner(own: Side, other: Side, namesakes: Namesakes) -> set[str]:
    peers, partner = own.peers_beside(other), other.party.name
    if wired := peers.intersection(own.wired):
        return wired
    if partner in peers and not own.links:
        return {partner}
    if len(peers) < 2:
        return peers
    mirrored = {(link.type, link.partner_role, link.own_role) for link in other.links.values() if link.type}
    opposite = {name for name, link in own.links.items() if link[:3] in mirrored}
    evident = {peer for peer in peers if peer.casefold() == partner.casefold() or peer in opposite}
    meant_peers = evident | _sharing(own, other, peers, evident, namesakes)
    if not meant_peers:
        return peers
    # A third party speaks only once it is addressed, or to start a party that the partner cannot start.
    addressed = {action.peer for action in own.actions if action.direction is Direction.SEND}
    starting = _first_peers(own.party)
    return meant_peers | (peers - addressed - (starting if starting.isdisjoint(meant_peers) else set()))


def _sharing(own: Side, other: Side, peers: set[str], evident: set[str], namesakes: Namesakes) -> set[str]:
    """The peers with a message that the partner could match, and that no `evident` peer has."""
    their_peers = {None, *other.peers_beside(own)}
    theirs = {(action.direction.opposite, action.message) for action in other.actions if action.peer in their_peers}
    claimed = {action.message for action in own.actions if action.peer in evident}
    shared: dict[tuple[Direction, str], str] = {}
    for action in own.actions:
        has_match = any((action.direction, name) in theirs for name in namesakes[action.message])
        if action.peer and action.peer in peers and has_match and action.message not in claimed:
            rival = shared.setdefault((action.direction, action.message), action.peer)
            name, partner = own.party.name, other.party.name
            if rival != action.peer:
                raise InputError(
                    f"{name} exchanges {action.message} with both {rival} and {action.peer}, so either could be "
                    f"{partner}; say which, as in --wire {name}.{rival}={partner}",
                    own.party.place_of(action),
                )
    return set(shared.values())


def _first_peers(party: Party) -> set[str | None]:
    """The peers of the actions with which the party can begin."""
    return {step.peer for state in silently(party, party.initial) for step in party.leaving[state] if step.action}


def _parameters(action: Action, own: Side, other: Side, namesakes: Namesakes) -> tuple[Parameter, ...]:
    """A message's declared fields are its parameters, if the partner says anything about data to compare them with."""
    ours = own.fields_of(action.message)
    if action.parameters or ours is None:
        return action.parameters
    theirs = [fields for name in namesakes[action.message] if (fields := other.fields_of(name)) is not None]
    if not theirs and not other.has_parameters:
        return ()
    # Where both declare the same fields, they go by name, and their order is no part of the message.
    names = sorted(ours) if any(fields.keys() == ours.keys() for fields in theirs) else ours
    return tuple(Parameter(name, str(ours[name])) for name in names)
