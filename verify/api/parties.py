"""From files of parties, in any notation, to one system, its state space, and its comparison with another."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from verify.api.models import Model, load
from verify.api.options import File, Settings
from verify.model.automaton import Party, System
from verify.model.errors import InputError, listing, suggestion
from verify.model.guards import Message
from verify.model.lts import LTS
from verify.model.verdict import Verdict
from verify.semantics.data import sorts
from verify.semantics.peers import resolved, with_actions

if TYPE_CHECKING:
    from verify.checks.data.comparison import Side

_QUEUES = {
    "none": "The parties meet by rendezvous.",
    "mailbox": "Each party has one queue, its mailbox, for up to {} messages.",
    "pairwise": "Each ordered pair of parties has a queue for up to {} messages.",
}


def parties_of(models: Sequence[Model], settings: Settings) -> System:
    """The parties of all the files, checked, with `--replace` applied. Peers are as the files give them."""
    workflows = [model for model in models if model.format == "bpel"]
    systems = [_own(model) for model in models if model.format != "bpel"]
    if workflows:
        systems.insert(0, _wired(workflows, settings))
        settings = replace(settings, replace={k: v for k, v in settings.replace.items() if not _is_bpel(v)})
    elif settings.wire or settings.open:
        raise InputError("--wire and --open are about BPEL partner links, but no BPEL process is given")
    parties = [party for system in systems for party in system.parties]
    for role, file in settings.replace.items():
        parties = _replaced(parties, role, load(file), settings)
    require_agreement(message for party in parties for message in party.vocabulary.messages.values())
    queues = next((system.queues for system in systems if system.queues != "none"), "none")
    system = replace(
        systems[0],
        parties=tuple(parties),
        queues=settings.queues or queues,
        assumptions=tuple(dict.fromkeys(sentence for system in systems for sentence in system.assumptions)),
    )
    if settings.ignore_guards and system.guarded:
        system = replace(system, assumptions=(*system.assumptions, "Guards are ignored, so any of them may hold."))
        return system.without_guards()
    return system


def system_of(models: Sequence[Model], settings: Settings) -> System:
    """The parties with every peer filled in, or with the adapter between them."""
    if settings.evidence and not settings.adapter:
        settings = replace(settings, adapter="evidence")
    system = parties_of(models, settings)
    if settings.adapter:
        from verify.api.mediation import mediated

        return mediated(system, settings)
    if all(model.format == "bpel" for model in models):
        return system
    if any(model.format == "bpel" for model in models) and len(system.parties) > 1:
        system = replace(system, parties=tuple(_unlinked(party, system) for party in system.parties))
    return replace(system, parties=resolved(system.parties))


def described(system: System, settings: Settings) -> System:
    """The system, with how its parties communicate among its assumptions."""
    if len(system.parties) > 1:
        sentence = _QUEUES[system.queues].format(settings.bound).replace("up to 1 messages", "one message")
    else:
        sentence = f"{system.parties[0].name} is alone, so its peers are taken to be ready for each of its actions."
    return replace(system, assumptions=(*system.assumptions, sentence))


def state_space(models: Sequence[Model], settings: Settings) -> LTS:
    """With guards, a configuration is one state for each case of its data that the guards can tell apart."""
    from verify.semantics.communication import behaviours

    system = described(system_of(models, settings), settings)
    behaviour = behaviours.finest(behaviours.behaviours(system, settings.bound, settings.max_states))
    return behaviours.state_space(behaviour, settings.max_states)


def satisfies(models: Sequence[Model], decide: Callable[[LTS], Verdict], settings: Settings) -> Verdict:
    """Decide a branching property, which must hold whichever values the opaque conditions have."""
    from verify.checks.data import branching

    return branching.check(
        described(system_of(models, settings), settings), decide, settings.bound, settings.max_states
    )


def compare(left: Model, right: Model, decide: Callable[[LTS, LTS], Verdict], settings: Settings) -> Verdict:
    """Compare two models of which at least one has parties. Steps match only if their guards are equivalent."""
    from verify.checks.data import comparison

    settings = replace(settings, compared=left.format == right.format == "bpel")
    sides = [_side(model, settings) for model in (left, right)]
    return comparison.check(sides, decide, settings.bound, settings.max_states, hiding=bool(settings.hide))


def _side(model: Model, settings: Settings) -> "Side":
    from verify.api.spaces import PROCESS_FORMATS, composed
    from verify.checks.data.comparison import Side

    if model.format in PROCESS_FORMATS:
        return Side(str(model), composed([model], settings))
    system = system_of([model], settings)
    return Side(str(model), described(system, settings) if len(system.parties) > 1 else system)


def _own(model: Model) -> System:
    system = model.content
    if not isinstance(system, System):
        raise InputError(f"{model} has no parties; give automata, communicating machines or BPEL processes")
    parties = {party.name: party for party in system.parties}
    if model.pick is not None:
        if model.pick not in parties:
            raise InputError(f"{model.path} has no party named '{model.pick}'{suggestion(model.pick, parties)}")
        system = replace(system, parties=(parties[model.pick],))
    for party in system.parties:
        sorts.check(party)
    return system


def _is_bpel(file: File) -> bool:
    return load(file).format == "bpel"


def _wired(models: Sequence[Model], settings: Settings) -> System:
    """A BPEL player takes its role's place before the processes are wired."""
    from verify.api import workflows

    players = {role: load(file) for role, file in settings.replace.items() if _is_bpel(file)}
    if players:
        names = [workflows.system_of([model], Settings()).parties[0].name for model in models]
        _require_roles(players, names)
        models = [players.get(name, model) for name, model in zip(names, models, strict=True)]
    return workflows.system_of(models, settings)


def _replaced(parties: Sequence[Party], role: str, model: Model, settings: Settings) -> list[Party]:
    _require_roles({role: model}, [party.name for party in parties])
    players = parties_of([model], Settings(bound=settings.bound, max_states=settings.max_states)).parties
    named = players if len(players) == 1 else [party for party in players if party.name == role]
    if len(named) != 1:
        raise InputError(f"{model} has the parties {listing(p.name for p in players)}; pick one, as in {model}:Name")
    return [replace(named[0], name=role) if party.name == role else party for party in parties]


def _require_roles(players: Mapping[str, Model], names: Sequence[str]) -> None:
    for role in players:
        if role not in names:
            raise InputError(f"--replace names '{role}', but there is no such party{suggestion(role, names)}")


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
