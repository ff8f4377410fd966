"""`conform` and `interop`, with data or without."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from verify.checks.roles import interoperability
from verify.model.automaton import Party, System
from verify.model.settings import Settings
from verify.model.verdict import Verdict
from verify.notations.notation import Document
from verify.semantics.synchronous_product import SynchronousProduct
from verify.systems.roles import marked, together


def conforms(
    versions: System, decide: Callable[[Party, Party], Verdict], max_states: int, hidden: Collection[str] = ()
) -> Verdict:
    """The system has the role and the player. `decide` compares their control flow, but for the `hidden` peers."""
    if versions.guarded or any(party.added or party.vocabulary.conditions for party in versions.parties):
        from verify.checks.roles.guards.conformance import check

        verdict = check(versions, decide, max_states, hidden)
    else:
        verdict = decide(*versions.parties)
    if verdict.witness and not all(all(party.table.actions) for party in versions.parties):
        from verify.checks.roles.retelling import retold

        verdict = retold(verdict, versions, hidden)
    return verdict.assuming(*versions.assumptions)


def interop(models: Sequence[Document], settings: Settings) -> Verdict:
    system = together(models, settings)

    def meet(plain: System) -> SynchronousProduct:
        return SynchronousProduct(list(map(marked, plain.parties)))

    if system.guarded or any(party.added or party.crashed for party in system.parties):
        from verify.checks.interaction.questions import terminates_system
        from verify.checks.roles.guards.interoperability import check

        terminates = partial(terminates_system, settings=settings)
        return check(system, meet, terminates, settings.max_states).assuming(*system.assumptions)
    return interoperability.check(meet(system), settings.max_states).assuming(*system.assumptions)
