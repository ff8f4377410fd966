"""`conform` and `interop` from the user's files."""

from collections.abc import Sequence
from functools import partial

from verify.checks.roles import conformance, interoperability
from verify.model.automaton import Party, System
from verify.model.settings import Settings
from verify.model.verdict import Verdict
from verify.notations.notation import Document
from verify.semantics.synchronous_product import Meeting
from verify.systems.roles import marked, together, versions_of


def conform(role: Document, player: Document, settings: Settings, *, fair: bool) -> Verdict:
    versions, names = versions_of(role, player, settings), (str(role), str(player))

    def decide(*parties: Party) -> Verdict:
        first, second = map(marked, parties)
        return conformance.check(first, second, fair=fair, max_states=settings.max_states, names=names)

    if versions.guarded or versions.parties[1].vocabulary.conditions:
        from verify.checks.roles.guards.conformance import check

        return check(versions, decide, settings.max_states).assuming(*versions.assumptions)
    return decide(*versions.parties).assuming(*versions.assumptions)


def interop(models: Sequence[Document], settings: Settings) -> Verdict:
    system = together(models, settings)

    def meet(plain: System) -> Meeting:
        return Meeting(list(map(marked, plain.parties)))

    if system.guarded:
        from verify.checks.interaction.questions import terminates_system
        from verify.checks.roles.guards.interoperability import check

        terminates = partial(terminates_system, settings=settings)
        return check(system, meet, terminates, settings.max_states).assuming(*system.assumptions)
    return interoperability.check(meet(system), settings.max_states).assuming(*system.assumptions)
