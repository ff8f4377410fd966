"""A fault usually shows in a few runs, and translating all of a large process can take far longer than finding it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from verify.model.errors import InputError, LimitReached
from verify.model.settings import Horizon, Settings
from verify.model.verdict import Outcome, Verdict
from verify.notations.notation import Document

HORIZONS = (300, 3_000)


def near_first(
    ask: Callable[[Settings], Verdict],
    models: Iterable[Document],
    settings: Settings,
    horizons: Iterable[int] = HORIZONS,
) -> Verdict:
    """What lies past a horizon is dropped, so the gate lets through only the verdicts that are true of the whole."""
    if settings.reduce and not settings.adapter and any("horizon" in model.notation.options for model in models):
        for horizon in map(Horizon, horizons):
            with suppress(LimitReached, InputError):  # An option may name what lies past the horizon.
                verdict = ask(replace(settings, horizon=horizon))
                if verdict.outcome is not Outcome.UNKNOWN or not horizon.is_met:
                    return verdict
    return ask(settings)
