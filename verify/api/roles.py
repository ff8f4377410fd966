"""`verify.conform`, `interop`, `edits` and `patch`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Unpack

from verify.api.models import Given, Model, load
from verify.api.options import File, Options, Settings
from verify.api.parties import parties_of, require_agreement, system_of
from verify.api.result import question
from verify.checks.roles import conformance, interoperability
from verify.model.automaton import Party, System
from verify.model.errors import InputError, LimitReached, counted, listing
from verify.model.verdict import Section, Verdict
from verify.semantics.marks import Marked, without_silent_steps
from verify.semantics.meeting import Meeting
from verify.semantics.peers import matched, resolved

if TYPE_CHECKING:
    from verify.checks.edits.derivation import Derivation

EFFORT = 1_000_000
"""How many states and transitions a search for a shorter script may look at, by default."""
_EDITS_SHOWN = 100


@question
def conform(role: Given, player: Given, *, fair: bool = False, **options: Unpack[Options]) -> Verdict:
    """Does the player lead less and follow more than the role?

    If so, `termination` says whether partners are sure to be able to finish still. With `fair`, they must be.
    """
    settings, models = Settings.of(options), (load(role), load(player))
    versions = _versions(*models, settings)

    def decide(*parties: Party) -> Verdict:
        first, second = map(marked, parties)
        names = (str(models[0]), str(models[1]))
        return conformance.check(first, second, fair=fair, max_states=settings.max_states, names=names)

    if versions.guarded:
        from verify.checks.roles.guards.conformance import check

        return check(versions, decide, settings.max_states).assuming(*versions.assumptions)
    return decide(*versions.parties).assuming(*versions.assumptions)


@question
def interop(*parties: Given, **options: Unpack[Options]) -> Verdict:
    """Are the parties interoperable: no refusal, no deadlock, and always a way to finish?"""
    settings = Settings.of(options)
    system = together([load(party) for party in parties], settings)

    def decide(plain: System) -> Verdict:
        return interoperability.check(Meeting(list(map(marked, plain.parties))), settings.max_states)

    if system.guarded:
        from verify.api.interaction import terminates_system
        from verify.checks.roles.guards.interoperability import check

        terminates = partial(terminates_system, settings=settings)
        return check(system, decide, terminates, settings.max_states).assuming(*system.assumptions)
    return decide(system).assuming(*system.assumptions)


@question
def edits(role: Given, player: Given, *, effort: int = EFFORT, **options: Unpack[Options]) -> Verdict:
    """A shortest script of edit operations from the role to the player: `distance`, `edits`, and if it is `minimal`."""
    from verify.checks.edits.derivation import derive
    from verify.checks.edits.sketch import Effort

    settings, models = Settings.of(options), (load(role), load(player))
    versions = unguarded(_versions(*models, settings), "edits")
    first, second = map(marked, versions.parties)
    names = (str(models[0]), str(models[1]))
    verdict = conformance.check(first, second, fair=False, max_states=settings.max_states, names=names)
    if not verdict.witness:
        derivation = derive(first, second, Effort(effort), settings.max_states)
        if derivation.edits:
            verdict = with_script(verdict, derivation, f"{names[1]} is derived from {names[0]} by")
        else:
            verdict = with_script(verdict, derivation, f"{names[1]} behaves as {names[0]} does, so it takes")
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


def marked(party: Party) -> Marked:
    stable = without_silent_steps(party)
    try:
        return Marked.of(stable)
    except InputError as error:
        if error.at and not error.at.source.path.lower().endswith((".fsa", ".gfsa", ".sts")):
            advice = "this format has no marks, so first write it as a .gfsa file with 'verify convert'"
            raise InputError(f"{error.message}; {advice}", error.at) from None
        raise


def together(models: Sequence[Model], settings: Settings) -> System:
    """The parties with their peers filled in, meeting by rendezvous whatever their notation implies."""
    if not models:
        raise InputError("give at least two parties")
    if settings.queues not in (None, "none"):
        raise InputError("a leader and its follower act together, with no queue; for queues use 'verify terminates'")
    _refuse(settings, "hide", "final")
    system = _complete(system_of(models, settings))
    _require_types(system.parties, models)
    if len(system.parties) < 2 and not system.environment:
        raise InputError(f"{system.parties[0].name} is the only party given; add the files of its partners")
    if system.queues != "none":
        note = "The parties meet by rendezvous, although their notation has queues."
        return replace(system, queues="none", assumptions=(*system.assumptions, note))
    return system


def unguarded(system: System, command: str) -> System:
    for step in (step for party in system.parties for step in party.guarded):
        raise InputError(
            f"'{command}' changes control flow, not guards; give --ignore-guards to set them aside", step.at
        )
    return system


def one_party(model: Model, settings: Settings, like: str | None = None) -> System:
    """The party that a model names. In a file of several it is the one called `like`, if none is picked."""
    system = _complete(parties_of([model], settings))
    chosen = [party for party in system.parties if party.name == like or len(system.parties) == 1]
    if not chosen:
        names = [party.name for party in system.parties]
        raise InputError(f"{model} has the parties {listing(names)}; pick one, as in {model}:{names[0]}")
    notes = (f"The party in {model} is {like}.",) if system.parties[1:] else ()
    return replace(system, parties=tuple(chosen), assumptions=system.assumptions + notes)


def with_script(verdict: Verdict, derivation: "Derivation", lead_in: str) -> Verdict:
    """The verdict, with a summary that ends in the script's length."""
    script, minimal = derivation.edits, len(derivation.edits) == derivation.at_least
    proof = (
        ", and no script is shorter"
        if minimal
        else f"; no script has fewer than {derivation.at_least}, but a shorter one may exist"
    )
    title = f"Edits (the first {_EDITS_SHOWN}; --json has all)" if script[_EDITS_SHOWN:] else "Edits"
    section = Section(title, [edit.remark(number) for number, edit in enumerate(script[:_EDITS_SHOWN], 1)])
    fields = {"distance": len(script), "edits": [edit.as_json() for edit in script], "minimal": minimal}
    return replace(
        verdict,
        summary=f"{lead_in} {counted(len(script), 'edit')}{proof}." if script else f"{lead_in} no edit.",
        details=(section, *verdict.details),
        fields={**fields, "at_least": derivation.at_least, **verdict.fields},
    )


def _versions(role: Model, player: Model, settings: Settings) -> System:
    """The role and the player, with their peers matched."""
    _refuse(settings, "hide", "final", "replace", "adapter", "queues")
    names = [_only_name(model) for model in (role, player)]
    systems = [one_party(role, settings, names[1]), one_party(player, settings, names[0])]
    parties = [_among_its_own(system.parties[0], model) for system, model in zip(systems, (role, player), strict=True)]
    require_agreement(message for party in parties for message in party.vocabulary.messages.values())
    _require_types(parties, (role, player))
    notes = dict.fromkeys(note for system in systems for note in system.assumptions)
    return System(matched(*parties), assumptions=tuple(notes))


def _only_name(model: Model) -> str | None:
    content = model.content
    return model.pick or (content.parties[0].name if isinstance(content, System) and not content.parties[1:] else None)


def _among_its_own(party: Party, model: Model) -> Party:
    """The other parties of its file settle the peers that it leaves out, if the file is a whole system."""
    if isinstance(model.content, System) and model.content.parties[2:]:
        with suppress(InputError):
            others = [party if each.name == party.name else each for each in model.content.parties]
            return next(each for each in resolved(others) if each.name == party.name)
    return party


def _complete(system: System) -> System:
    if system.beyond:
        raise LimitReached(f"some behaviour is missing: {system.incomplete}")
    return system


def _require_types(parties: Sequence[Party], models: Sequence[Model]) -> None:
    """A BPEL message would fit no typed one, only because its own types are not known."""
    if any(model.format == "bpel" for model in models):
        bare = {action.message for party in parties for action in party.actions if not action.parameters}
        typed = (action.message for party in parties for action in party.actions if action.parameters)
        if both := listing(dict.fromkeys(message for message in typed if message in bare)):
            raise LimitReached(f"no WSDL is read, so the parameters of {both} cannot be compared; leave them out.")


def _refuse(settings: Settings, *options: str) -> None:
    for option in options:
        if (given := getattr(settings, option)) and given != "none":
            raise InputError(f"--{option} does not apply to this question; leave it out")
