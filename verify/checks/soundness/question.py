"""`sound` from the user's files: one system, each system of a project, or each diagram in a folder."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from verify.checks.separately import Parts, Result, combined, each_system, result_of
from verify.checks.soundness import markings
from verify.checks.soundness.properties import PROPERTIES
from verify.graphs.search import grouped
from verify.model.errors import InputError, counted, listing
from verify.model.progress import tick
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.notations.loading import Given, load, read
from verify.notations.notation import Document
from verify.notations.table import diagrams_in
from verify.systems.relevance import require_relevant
from verify.systems.spaces import token_game
from verify.text.files import unreadable

_DIAGRAMS = Parts("file", "diagrams", "diagrams")


def sound(given: Sequence[Given], skip: Collection[str], settings: Settings) -> Verdict:
    if not (wanted := [name for name in PROPERTIES if name not in skip]):
        raise InputError("--skip leaves no property to check")
    unlisted: list[OSError] = []
    folders = {one: diagrams_in(os.fspath(one), unlisted.append) for one in given if isinstance(one, str | os.PathLike)}
    if any(folders.values()):
        paths = [path for model, inside in folders.items() for path in inside or [str(model)]]
        return _each(paths, unlisted, wanted, settings)
    if unlisted:
        raise unreadable(unlisted[0])
    return each_system(partial(_of_system, wanted), list(map(load, given)), settings)


def _of_system(wanted: Sequence[str], models: Sequence[Document], settings: Settings) -> Verdict:
    require_relevant(settings, models)
    if game := token_game(models, settings):
        return markings.check(game, wanted, settings)
    from verify.checks.soundness import configurations
    from verify.systems.parties import system_of

    everyone = [*models, *map(load, settings.replace.values())]
    activities = [one for m in models if (own := m.orchestration) and not settings.replace for one in own.activities(m)]
    alone, settings = replace(settings, replace={}), replace(settings, observed=frozenset())
    games = [game for model in everyone if (game := token_game([model], alone))]
    return configurations.check(system_of(models, settings), activities, games, wanted, settings)


def _each(paths: Sequence[str], unlisted: Sequence[OSError], wanted: Sequence[str], settings: Settings) -> Verdict:
    """A diagram may call a process of its neighbours. Only the first failure keeps its witness, to save memory."""
    neighbours = grouped(paths, lambda path: Path(path).parent)
    results: list[tuple[str, Result]] = []
    shown: Verdict | None = None

    def answer(path: str) -> Verdict:
        model = read(path)
        game = model.notation.token_game([model], settings, neighbours[Path(path).parent])
        return markings.check(game, wanted, settings) if game else _of_system(wanted, [model], settings)

    for path in paths:
        tick("Checking, diagrams", len(results))
        result = result_of(partial(answer, path))
        if isinstance(result, InputError):
            result = result.with_traceback(None)
        elif result.witness and not shown:
            shown = result
            load(path)
        else:
            witness = result.witness and replace(result.witness, runs=(), findings=())
            cause = "".join(f" {finding.text}" for finding in result.witness.findings[:1]) if result.witness else ""
            result = Verdict(result.outcome, result.summary + cause, witness)
        results.append((path, result))
    results += [(error.filename, unreadable(error)) for error in unlisted]
    tally = Counter("error" if isinstance(result, InputError) else str(result.outcome) for _, result in results)
    shares = (counted(n, word) if word == "error" else f"{n:,} {word}" for word, n in tally.items())
    counts = f"{counted(len(results), 'diagram')}: {listing(shares)}"
    if tally["error"] and not tally[Outcome.FAILS]:
        *errors, last = (result for _, result in results if isinstance(result, InputError))
        told = InputError(f"{last.message} (of {counts})", last.at) if len(tally) > 1 else last
        raise InputError.of_all([*errors, told])
    verdict = combined(results, _DIAGRAMS)
    total = Remark(f"Of {counts}.")
    advice = [Remark("To have repairs tried on a diagram that fails, check its file by itself.")] if shown else []
    return replace(verdict, details=(*verdict.details, Section("In all", [total, *advice])))
