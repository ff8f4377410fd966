"""From files of parties, in any notations, to one system."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from verify.graphs.search import grouped
from verify.model.automaton import Party, System
from verify.model.errors import InputError, listing, suggestion
from verify.model.guards import Message
from verify.model.settings import Settings
from verify.notations.loading import load
from verify.notations.notation import Document, OrchestrationNotation, PartyNotation
from verify.semantics.peers import resolved, with_actions
from verify.systems.payloads import comparable


def notation_of(model: Document) -> PartyNotation:
    if not isinstance(model.notation, PartyNotation):
        raise InputError(f"{model} has no parties; give automata, communicating machines or BPEL processes")
    return model.notation


def parties_of(models: Sequence[Document], settings: Settings) -> System:
    """The parties of all the files, checked, with `--replace` applied. Peers are as the files give them."""
    wired = grouped((model for model in models if isinstance(notation_of(model), OrchestrationNotation)), notation_of)
    if (settings.wire or settings.open) and not wired:
        raise InputError("--wire and --open are about BPEL partner links, but no BPEL process is given")
    players = {role: load(file) for role, file in settings.replace.items()}
    if len({model.notation for model in (*models, *players.values())}) > 1:
        settings = replace(settings, mixed=True)
    unwired = [system for m in models if m.notation not in wired for system in notation_of(m).systems([m], settings)]
    standing_in = [_players(m, settings) for m in players.values() if wired and m.notation not in wired]
    others = [party for system in (*unwired, *standing_in) for party in system.parties]
    beside = replace(settings, beside=[*settings.beside, *others])
    systems = [*(system for notation, own in wired.items() for system in notation.systems(own, beside)), *unwired]
    parties = [party for system in systems for party in system.parties]
    for role, player in players.items():
        if player.notation not in wired:
            parties = _replaced(parties, role, player, settings)
    parties, notes = comparable(parties, models, settings) if models[1:] or players else (parties, [])
    require_agreement(message for party in parties for message in party.vocabulary.messages.values())
    queues = next((system.queues for system in systems if system.queues != "none"), "none")
    system = replace(
        systems[0],
        parties=tuple(parties),
        queues=settings.queues or queues,
        assumptions=(*dict.fromkeys(sentence for system in systems for sentence in system.assumptions), *notes),
    )
    if settings.ignore_guards and system.guarded:
        system = replace(system, assumptions=(*system.assumptions, "Guards are ignored, so any of them may hold."))
        return system.without_guards()
    return system


def system_of(models: Sequence[Document], settings: Settings) -> System:
    """The parties with every peer filled in, or with the adapter between them."""
    system = parties_of(models, settings)
    if settings.adapter:
        from verify.semantics.mediation.setup import mediated

        return mediated(system, settings)
    are_wired = [model.orchestration for model in models]
    if all(are_wired):
        return system
    if any(are_wired) and len(system.parties) > 1:
        system = replace(system, parties=tuple(_unlinked(party, system) for party in system.parties))
    return replace(system, parties=resolved(system.parties))


def _replaced(parties: Sequence[Party], role: str, model: Document, settings: Settings) -> list[Party]:
    if role not in (names := [party.name for party in parties]):
        raise InputError(f"--replace names '{role}', but there is no such party{suggestion(role, names)}")
    players = _players(model, settings, [party for party in parties if party.name != role]).parties
    named = players if len(players) == 1 else [party for party in players if party.name == role]
    if len(named) != 1:
        raise InputError(f"{model} has the parties {listing(p.name for p in players)}; pick one, as in {model}:Name")
    return [replace(named[0], name=role) if party.name == role else party for party in parties]


def _players(model: Document, settings: Settings, beside: Sequence[Party] = ()) -> System:
    own = Settings(bound=settings.bound, max_states=settings.max_states, mixed=True, beside=beside)
    return parties_of([model], own)


def _unlinked(party: Party, system: System) -> Party:
    """Beside automata, a partner link that is not named after a party is a peer left out."""
    return with_actions(party, {a: replace(a, peer=None) for a in party.actions if _is_link(a.peer, system)})


def _is_link(peer: str | None, system: System) -> bool:
    return peer in system.environment and all(party.name != peer for party in system.parties)


def require_agreement(messages: Iterable[Message]) -> None:
    first: dict[str, Message] = {}
    for message in messages:
        known = first.setdefault(message.name, message)
        if known.fields != message.fields and known.at and message.at:
            fields = ", ".join(f"{name}: {sort}" for name, sort in known.fields.items())
            problem = f"the files disagree on the fields of '{message.name}'"
            raise InputError(f"{problem}; {known.at} declares {message.name}({fields})", message.at)
