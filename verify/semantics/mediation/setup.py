"""From a system and the user's options to the adapter that stands between its parties."""

from collections.abc import Sequence
from dataclasses import replace

from verify.model.automaton import System
from verify.model.errors import InputError, LimitReached, listing, suggestion
from verify.model.settings import Settings
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Mediation
from verify.semantics.mediation.joining import joined

MAX_INTERACTIONS = 1_000_000

_POWERS = {
    "forward": "The adapter stores and reorders messages, and invents none.",
    "mockup": "The adapter stores and reorders messages. When no party can move, it may invent an acknowledgement, "
    "or a mock-up that the next activity neither needs nor reads.",
    "evidence": "The adapter stores and reorders messages. When no party can move, it may invent an acknowledgement",
}


def mediated(system: System, settings: Settings) -> System:
    """The parties with the adapter of the settings between them."""
    from verify.semantics.mediation.composition import Composition

    if settings.queues not in (None, "none"):
        raise InputError("the adapter does the storing, so leave out --queues; 'mediate --emit' checks it with queues")
    require_known((), settings, messages_of(system))
    adapter = adapter_of(system, with_adapter(settings))
    if (largest := max(adapter.mediation.protocols, key=lambda p: p.variants)).variants > MAX_INTERACTIONS:
        raise LimitReached(f"{largest.name} has over {MAX_INTERACTIONS:,} scenarios, which is too many for --adapter.")
    return replace(Composition(adapter).system(settings.max_states), assumptions=assumptions_of(adapter))


def with_adapter(settings: Settings) -> Settings:
    kind = settings.adapter or "mockup"
    if settings.evidence and kind != "evidence":
        raise InputError(f"the {kind} adapter uses no evidence; say --adapter evidence, or leave out --evidence")
    return replace(settings, adapter=kind)


def adapter_of(system: System, settings: Settings) -> Adapter:
    assert settings.adapter
    return Adapter(Mediation(joined(system), settings.bound), settings.adapter, settings.evidence)


def messages_of(system: System) -> set[str]:
    return {step.action.message for party in system.parties for step in party.transitions if step.action}


def require_known(expect: Sequence[str], settings: Settings, known: set[str]) -> None:
    for option, names in (("--expect", expect), ("--evidence", settings.evidence)):
        for name in names:
            if name not in known:
                raise InputError(f"{option} names '{name}', but no protocol has that message{suggestion(name, known)}")


def assumptions_of(adapter: Adapter) -> tuple[str, ...]:
    mediation = adapter.mediation
    powers = _POWERS[adapter.kind]
    if adapter.kind == "evidence":
        powers += f", or {listing(adapter.evidence)} with any values." if adapter.evidence else "."
    declared = {ack for party in mediation.system.parties for ack in party.vocabulary.acknowledgements}
    guessed = (
        f"By its name, {a} acknowledges {m}." for a, m in mediation.acknowledgements.items() if a not in declared
    )
    return (*mediation.system.assumptions, powers, *(guessed if adapter.kind != "forward" else ()))
