"""From files in any notation to the parties that the lead and follow checks take."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from verify.model.approximation import Undecided
from verify.model.automaton import Party, System
from verify.model.errors import InputError, LimitReached, listing
from verify.model.settings import Settings
from verify.notations import loading
from verify.notations.notation import Document, Lineage
from verify.notations.table import NATIVE
from verify.semantics.peers import matched, resolved
from verify.semantics.polarity import Marked, without_silent_steps
from verify.systems.parties import parties_of, require_agreement, system_of
from verify.systems.payloads import comparable
from verify.systems.versions import aligned, for_new_version, replay_either, with_cutoff


def marked(party: Party) -> Marked:
    stable = without_silent_steps(party)
    try:
        return Marked.of(stable)
    except InputError as error:
        if not error.at:
            problem = f"{party.name} both sends and receives in one state, so it neither leads nor follows"
            raise InputError(f"{problem}; 'verify terminates' needs no marks") from None
        if loading.notation_of(error.at.source) != NATIVE.notation:
            advice = "this format has no marks, so first write it as a .gfsa file with 'verify convert'"
            raise InputError(f"{error.message}; {advice}", error.at) from None
        raise


def together(models: Sequence[Document], settings: Settings) -> System:
    """The parties with their peers filled in, meeting by rendezvous whatever their notation implies."""
    if settings.queues not in (None, "none"):
        raise InputError("a leader and its follower act together, with no queue; for queues use 'verify terminates'")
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
    if gaps := [gap for party in system.parties for gap in party.gaps]:
        raise Undecided(f"'{command}' needs each party exactly", gaps)
    return system


def one_party(model: Document, settings: Settings) -> System:
    return _complete(_one_party(model, settings, None))


def _one_party(model: Document, settings: Settings, like: str | None) -> System:
    """The party that a model names. In a file of several it is the one called `like`, if none is picked."""
    system = parties_of([model], settings)
    chosen = [party for party in system.parties if party.name == like or len(system.parties) == 1]
    if not chosen:
        names = [party.name for party in system.parties]
        raise InputError(f"{model} has the parties {listing(names)}; pick one, as in {model}:{names[0]}")
    notes = (f"The party in {model} is {like}.",) if system.parties[1:] else ()
    return replace(system, parties=tuple(chosen), assumptions=system.assumptions + notes)


def versions_of(
    role: Document, player: Document, settings: Settings, lineage: Lineage | None = None, *, may_be_cut: bool = False
) -> System:
    """The role and the player, with their peers matched. Unless they `may_be_cut`, no step of theirs is missing."""
    settings = replace(with_cutoff(settings, lineage), compared=role.notation == player.notation)
    names = [_only_name(model) for model in (role, player)]
    systems = _one_party(role, settings, names[1]), _one_party(player, for_new_version(settings, lineage), names[0])
    if lineage:
        systems = aligned(*systems, (role, player), lineage)
    parties = [_among_its_own(system.parties[0], model) for system, model in zip(systems, (role, player), strict=True)]
    require_agreement(message for party in parties for message in party.vocabulary.messages.values())
    parties, uncompared = comparable(parties, (role, player), settings)
    _require_types(parties, (role, player))
    versions, assumptions = matched(*parties)
    notes = [*(note for system in systems for note in system.assumptions), *uncompared, *assumptions]
    both = System(versions, assumptions=tuple(dict.fromkeys(notes)), replay=partial(replay_either, *systems))
    return both if may_be_cut else _complete(both)


def _only_name(model: Document) -> str | None:
    return model.pick or (model.written_parties[0].name if len(model.written_parties) == 1 else None)


def _among_its_own(party: Party, model: Document) -> Party:
    """The other parties of its file settle the peers that it leaves out, if the file is a whole system."""
    if model.written_parties[2:]:
        with suppress(InputError):
            others = [party if each.name == party.name else each for each in model.written_parties]
            return next(each for each in resolved(others) if each.name == party.name)
    return party


def _complete(system: System) -> System:
    if dropped := [gap for party in system.parties for gap in party.dropped.values()]:
        raise Undecided("the check needs all of each party's behaviour", dropped)
    return system


def _require_types(parties: Sequence[Party], models: Sequence[Document]) -> None:
    """A BPEL message would fit no typed one, only because its own types are not known."""
    if any(model.orchestration for model in models):
        bare = {action.message for party in parties for action in party.actions if not action.parameters}
        typed = (action.message for party in parties for action in party.actions if action.parameters)
        if both := listing(dict.fromkeys(message for message in typed if message in bare)):
            raise LimitReached(f"only 'verify compat' compares the parameters of {both} with a WSDL; leave them out.")
