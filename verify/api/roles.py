"""`verify.conform`, `interop`, `edits` and `patch`."""

from functools import partial
from typing import Unpack

from verify.api.marking import marked, together, unguarded, versions_of
from verify.api.models import Given, load
from verify.api.options import File, Options, Settings
from verify.api.result import question
from verify.checks.roles import conformance, interoperability
from verify.model.automaton import Party, System
from verify.model.verdict import Verdict
from verify.semantics.meeting import Meeting

EFFORT = 1_000_000
"""How many states and transitions a search for a shorter script may look at, by default."""


@question
def conform(role: Given, player: Given, *, fair: bool = False, **options: Unpack[Options]) -> Verdict:
    """Does the player lead less and follow more than the role?

    If so, `termination` says whether partners are sure to be able to finish still. With `fair`, they must be.
    """
    settings, models = Settings.of(options), (load(role), load(player))
    versions = versions_of(*models, settings)

    def decide(*parties: Party) -> Verdict:
        first, second = map(marked, parties)
        names = (str(models[0]), str(models[1]))
        return conformance.check(first, second, fair=fair, max_states=settings.max_states, names=names)

    if versions.guarded or versions.parties[1].vocabulary.conditions:
        from verify.checks.roles.guards.conformance import check

        return check(versions, decide, settings.max_states).assuming(*versions.assumptions)
    return decide(*versions.parties).assuming(*versions.assumptions)


@question
def interop(*parties: Given, **options: Unpack[Options]) -> Verdict:
    """Are the parties interoperable: no refusal, no deadlock, and always a way to finish?"""
    settings = Settings.of(options)
    system = together([load(party) for party in parties], settings)

    def meet(plain: System) -> Meeting:
        return Meeting(list(map(marked, plain.parties)))

    if system.guarded:
        from verify.api.interaction import terminates_system
        from verify.checks.roles.guards.interoperability import check

        terminates = partial(terminates_system, settings=settings)
        return check(system, meet, terminates, settings.max_states).assuming(*system.assumptions)
    return interoperability.check(meet(system), settings.max_states).assuming(*system.assumptions)


@question
def edits(role: Given, player: Given, *, effort: int = EFFORT, **options: Unpack[Options]) -> Verdict:
    """A shortest script of edit operations from the role to the player: `distance`, `edits`, and if it is `minimal`."""
    from verify.checks.edits.derivation import derive
    from verify.checks.edits.sketch import Effort

    settings, models = Settings.of(options), (load(role), load(player))
    versions = unguarded(versions_of(*models, settings), "edits")
    first, second = map(marked, versions.parties)
    names = (str(models[0]), str(models[1]))
    verdict = conformance.check(first, second, fair=False, max_states=settings.max_states, names=names)
    if not verdict.witness:
        derivation = derive(first, second, Effort(effort), settings.max_states)
        changed, same = (
            f"{names[1]} is derived from {names[0]} by",
            f"{names[1]} behaves as {names[0]} does, so it takes",
        )
        verdict = derivation.told(verdict, changed if derivation.edits else same)
    return verdict.assuming(*versions.assumptions)


@question
def patch(
    party: Given,
    *partners: Given,
    run: File | None = None,
    output: File | None = None,
    effort: int = EFFORT,
    **options: Unpack[Options],
) -> Verdict:
    """The least conformant change that makes the party interoperable with its partners, or lets it perform a run.

    `patched` is the new text of the party's file, which is written to `output` if that is given, and `diff` the change.
    """
    from verify.api import patching

    return patching.patch(load(party), [load(each) for each in partners], run, output, effort, Settings.of(options))
