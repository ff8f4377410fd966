"""`mediate` from the user's files, and the score by which `rank --expect` orders candidates."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from verify.checks.mediation.verdict import Inquiry
from verify.model.errors import InputError, LimitReached
from verify.model.settings import File, Settings
from verify.model.verdict import Verdict
from verify.notations.notation import Document
from verify.semantics.mediation.joining import require_involved
from verify.semantics.mediation.setup import (
    MAX_INTERACTIONS,
    adapter_of,
    assumptions_of,
    messages_of,
    require_known,
    with_adapter,
)
from verify.systems.parties import parties_of


def mediate(
    models: Sequence[Document], settings: Settings, *, expect: Sequence[str], emit: File | None, show: int, most: int
) -> Verdict:
    if not models:
        raise InputError("give two or more protocols")
    settings = with_adapter(settings)
    system = parties_of(models, settings)
    require_known(expect, settings, messages_of(system))
    adapter = adapter_of(system, settings)
    require_involved(adapter.mediation.system)
    inquiry = Inquiry(adapter, expect, most=most, max_states=settings.max_states, show=show)
    verdict = inquiry.verdict().assuming(*assumptions_of(adapter))
    if emit is None:
        return verdict
    from verify.checks.mediation.emission import emitted

    return emitted(verdict, inquiry, emit, models, settings)


def score(client: Document, candidate: Document, expect: Sequence[str], settings: Settings) -> Verdict:
    """`global` is the share of expected interactions that succeed, and `invented` the fewest inventions of any."""
    settings = with_adapter(settings)
    adapter = adapter_of(parties_of([client, candidate], settings), settings)
    inquiry = Inquiry(adapter, expect, most=MAX_INTERACTIONS, max_states=settings.max_states, show=1)
    successes = [list(inquiry.interactions.attempts(number)) for number in inquiry.succeeding.tolist()]
    fields = {
        "global": len(successes) / max(1, len(inquiry.interactions)),
        "invented": min(
            (sum(bool(move.invented) for move in best.finding.moves) for best, *_ in successes), default=None
        ),
        "conditions": sorted(map(inquiry.names.of, successes)),
    }
    return Verdict(inquiry.outcome, inquiry.gist, inquiry.witness, (), assumptions_of(adapter), fields=fields)


def check_names(models: Iterable[Document], expect: Sequence[str], settings: Settings) -> None:
    """Refuse a message that none of the models has. One that cannot be read is left for its own turn to report."""
    settings, known = with_adapter(settings), set()
    for model in models:
        with suppress(InputError, LimitReached):
            known |= messages_of(parties_of([model], replace(settings, replace={}, wire={}, open=())))
        if known.issuperset([*expect, *settings.evidence]):
            return
    require_known(expect, settings, known)
