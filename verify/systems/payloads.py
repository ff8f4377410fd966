"""A global protocol has payload types, but a player in BPEL or in an `.fsa` file has none to compare them with."""

from collections.abc import Sequence
from dataclasses import replace

from verify.model.automaton import Party
from verify.model.errors import listing
from verify.model.settings import Settings
from verify.notations.notation import Document
from verify.semantics.peers import with_actions


def comparable(
    parties: Sequence[Party], models: Sequence[Document], settings: Settings
) -> tuple[list[Party], list[str]]:
    """The parties without the types of what a role shares with a player that gives no types; and what that assumes."""
    typed = dict.fromkeys(action.message for party in parties for action in party.actions if action.parameters)
    bare = [party for party in parties if not any(action.parameters for action in party.actions)]
    if not any(action.message in typed for party in bare for action in party.actions):
        return list(parties), []
    protocols = {model.path for model in models if model.notation.protocols(model, settings)}
    roles = [party for party in parties if party.at and party.at.source.path in protocols]
    players = [party for party in bare if party not in roles]
    named = {action.message for role in roles for action in role.actions if action.parameters}
    shared = dict.fromkeys(action.message for player in players for action in player.actions if action.message in named)
    if not shared:
        return list(parties), []
    changes = ({a: replace(a, parameters=()) for a in party.actions if a.message in shared} for party in parties)
    note = (
        f"The payloads of {listing(shared)} are not compared, since {listing(p.name for p in players)} gives no types."
    )
    return list(map(with_actions, parties, changes)), [note]
