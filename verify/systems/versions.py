"""Two versions of a party, whose files may call one peer by different names."""

from collections.abc import Mapping
from dataclasses import replace

from verify.model.automaton import Claim, Finding, Replayed, System
from verify.model.errors import listing
from verify.model.settings import Settings
from verify.notations.notation import Document, Lineage
from verify.semantics.peers import with_actions


def lineage_of(old: Document, new: Document) -> Lineage | None:
    return old.notation.lineage(old, new) if old.notation == new.notation else None


def with_cutoff(settings: Settings, lineage: Lineage | None) -> Settings:
    """The settings for two systems that are to be `aligned`. It takes two instances to conflict."""
    return replace(settings, bound=2) if lineage and lineage.replicas_agree else settings


def for_new_version(settings: Settings, lineage: Lineage | None) -> Settings:
    """With the `peers` under their new names."""
    if not (lineage and settings.peers):
        return settings
    renamed = (new for new, old in lineage.peers.items() if old in settings.peers)
    return replace(settings, peers=settings.peers.difference(lineage.peers).union(renamed))


def aligned(old: System, new: System, models: tuple[Document, Document], lineage: Lineage) -> tuple[System, System]:
    """The new one in the peers of the old, and both cut to their bound if that loses no difference."""
    new = _renamed(new, lineage.peers)
    if not (lineage.replicas_agree and any(party.dropped for system in (old, new) for party in system.parties)):
        return old, new
    theorem = (
        "Each event handler keeps its messages and what it writes to itself. So two instances of it at a time stand "
        "for any number."
    )
    notation = models[0].orchestration
    assert notation
    old, new = map(notation.within_bound, (old, new))
    return replace(old, assumptions=(*old.assumptions, theorem)), new


def replay_either(role: System, player: System, claim: Claim) -> Replayed:
    """Replays a run of one version, whose party the claim calls `role` or `player`."""
    system = role if all(firing.party == "role" for firing in claim.firings) else player
    if not system.replay:
        return Replayed(Finding.CANNOT_TELL)
    firings = [replace(firing, party=system.parties[0].name) for firing in claim.firings]
    return system.replay(replace(claim, firings=firings))


def _renamed(system: System, peers: Mapping[str, str]) -> System:
    if not peers:
        return system
    (party,) = system.parties
    changes = {a: a.towards(peers[a.peer]) for a in party.actions if a.peer and a.peer in peers}
    own = {new: action for action, new in changes.items()}

    def replay(claim: Claim) -> Replayed:
        assert system.replay
        steps = [firing.transition for firing in claim.firings]
        steps = [step.taking(step.action and own.get(step.action, step.action)) for step in steps]
        firings = [replace(firing, transition=step) for firing, step in zip(claim.firings, steps, strict=True)]
        return system.replay(replace(claim, firings=firings))

    told = listing(f"{link} is {earlier}" for link, earlier in peers.items())
    return replace(
        system,
        parties=(with_actions(party, changes),),
        environment=frozenset(peers.get(peer, peer) for peer in system.environment),
        assumptions=(*system.assumptions, f"Links are matched by type and role: in the second file, {told}."),
        replay=system.replay and replay,
    )
