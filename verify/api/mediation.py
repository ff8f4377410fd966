"""`verify.mediate`, and what `--adapter` and `rank --expect` need of it."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Unpack

from verify.api.models import Given, Model, load
from verify.api.options import File, Options, Settings
from verify.api.parties import parties_of
from verify.api.result import question
from verify.checks.mediation.verdict import Inquiry
from verify.model.automaton import System
from verify.model.errors import InputError, LimitReached, listing, suggestion
from verify.model.verdict import Verdict
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Mediation
from verify.semantics.mediation.joining import joined, require_involved

SHOW = 10
MAX_INTERACTIONS = 1_000_000

_POWERS = {
    "forward": "The adapter stores and reorders messages, and invents none.",
    "mockup": "The adapter stores and reorders messages. When no party can move, it may invent an acknowledgement, "
    "or a mock-up that the next activity neither needs nor reads.",
    "evidence": "The adapter stores and reorders messages. When no party can move, it may invent an acknowledgement",
}


@question
def mediate(
    *protocols: Given,
    expect: Sequence[str] = (),
    emit: File | None = None,
    show: int = SHOW,
    max_interactions: int = MAX_INTERACTIONS,
    **options: Unpack[Options],
) -> Verdict:
    """Which interactions that exchange the `expect` messages succeed through an adapter, and under which condition?

    The result has `scenarios`, `interactions` and `conditions`. Of the successes and of the failures, the first
    `show` are in the text, and at least 100 have their details as data. `emit` is a folder for those successes'
    adapters.
    """
    if min(show, max_interactions) < 1:
        raise InputError(f"{'--show' if show < 1 else '--max-interactions'} must be at least 1")
    models, settings = [load(protocol) for protocol in protocols], _with_adapter(Settings.of(options))
    system, expect = _protocols(models, settings), _names(expect)
    _require_known(expect, settings, _messages(system))
    adapter = _adapter(system, settings)
    require_involved(adapter.mediation.system)
    inquiry = Inquiry(adapter, expect, most=max_interactions, max_states=settings.max_states, show=show)
    verdict = inquiry.verdict().assuming(*_assumptions(adapter))
    if emit is None:
        return verdict
    from verify.api.emission import emitted

    return emitted(verdict, inquiry, emit, models, settings)


def mediated(system: System, settings: Settings) -> System:
    """The parties with the adapter of the settings between them."""
    from verify.semantics.mediation.composition import Composition

    if settings.queues not in (None, "none"):
        raise InputError("the adapter does the storing, so leave out --queues; 'mediate --emit' checks it with queues")
    _require_known((), settings, _messages(system))
    adapter = _adapter(system, _with_adapter(settings))
    if (largest := max(adapter.mediation.protocols, key=lambda p: p.variants)).variants > MAX_INTERACTIONS:
        raise LimitReached(f"{largest.name} has over {MAX_INTERACTIONS:,} scenarios, which is too many for --adapter.")
    return replace(Composition(adapter).system(settings.max_states), assumptions=_assumptions(adapter))


def score(client: Model, candidate: Model, expect: Sequence[str], settings: Settings) -> Verdict:
    """`global` is the share of expected interactions that succeed, and `invented` the fewest inventions of any."""
    settings = _with_adapter(settings)
    adapter = _adapter(_protocols([client, candidate], settings), settings)
    inquiry = Inquiry(adapter, _names(expect), most=MAX_INTERACTIONS, max_states=settings.max_states, show=1)
    successes = [list(inquiry.interactions.attempts(number)) for number in inquiry.succeeding.tolist()]
    fields = {
        "global": len(successes) / max(1, len(inquiry.interactions)),
        "invented": min(
            (sum(bool(move.invented) for move in best.finding.moves) for best, *_ in successes), default=None
        ),
        "conditions": sorted(map(inquiry.names.of, successes)),
    }
    return Verdict(inquiry.outcome, inquiry.gist, inquiry.witness, (), _assumptions(adapter), fields=fields)


def check_names(models: Iterable[Model], expect: Sequence[str], settings: Settings) -> None:
    """Refuse a message that none of the models has. One that cannot be read is left for its own turn to report."""
    settings, known = _with_adapter(settings), set()
    for model in models:
        with suppress(InputError, LimitReached):
            known |= _messages(parties_of([model], replace(settings, replace={}, wire={}, open=())))
        if known.issuperset(_names([*expect, *settings.evidence])):
            return
    _require_known(expect, settings, known)


def _with_adapter(settings: Settings) -> Settings:
    kind = settings.adapter or ("evidence" if settings.evidence else "mockup")
    if settings.evidence and kind != "evidence":
        raise InputError(f"the {kind} adapter uses no evidence; say --adapter evidence, or leave out --evidence")
    return replace(settings, adapter=kind)


def _protocols(models: Sequence[Model], settings: Settings) -> System:
    if not models:
        raise InputError("give two or more protocols")
    return parties_of(models, settings)


def _adapter(system: System, settings: Settings) -> Adapter:
    assert settings.adapter
    return Adapter(Mediation(joined(system), settings.bound), settings.adapter, _names(settings.evidence))


def _names(given: Sequence[str]) -> list[str]:
    """Spelled as the readers spell them."""
    names = [given] if isinstance(given, str) else given
    return list(dict.fromkeys(unicodedata.normalize("NFC", name) for name in names))


def _messages(system: System) -> set[str]:
    return {step.action.message for party in system.parties for step in party.transitions if step.action}


def _require_known(expect: Sequence[str], settings: Settings, known: set[str]) -> None:
    for option, names in (("--expect", expect), ("--evidence", settings.evidence)):
        for name in _names(names):
            if name not in known:
                raise InputError(f"{option} names '{name}', but no protocol has that message{suggestion(name, known)}")


def _assumptions(adapter: Adapter) -> tuple[str, ...]:
    mediation = adapter.mediation
    powers = _POWERS[adapter.kind]
    if adapter.kind == "evidence":
        powers += f", or {listing(adapter.evidence)} with any values." if adapter.evidence else "."
    declared = {ack for party in mediation.system.parties for ack in party.vocabulary.acknowledgements}
    guessed = (
        f"By its name, {a} acknowledges {m}." for a, m in mediation.acknowledgements.items() if a not in declared
    )
    return (*mediation.system.assumptions, powers, *(guessed if adapter.kind != "forward" else ()))
