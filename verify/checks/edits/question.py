"""`edits` from the user's files."""

from verify.checks.edits.derivation import derive
from verify.checks.edits.sketch import Effort
from verify.checks.roles import conformance
from verify.model.settings import Settings
from verify.model.verdict import Verdict
from verify.notations.notation import Document
from verify.systems.roles import marked, unguarded, versions_of


def edits(role: Document, player: Document, settings: Settings, effort: int) -> Verdict:
    versions, names = unguarded(versions_of(role, player, settings), "edits"), (str(role), str(player))
    first, second = map(marked, versions.parties)
    verdict = conformance.check(first, second, fair=False, max_states=settings.max_states, names=names)
    if not verdict.witness:
        derivation = derive(first, second, Effort(effort), settings.max_states)
        changed, same = (
            f"{names[1]} is derived from {names[0]} by",
            f"{names[1]} behaves as {names[0]} does, so it takes",
        )
        verdict = derivation.told(verdict, changed if derivation.edits else same)
    return verdict.assuming(*versions.assumptions)
