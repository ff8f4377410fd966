"""`verify.compat` and `verify.rank`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from verify.api.commands import MOST_DIGITS
from verify.api.result import question
from verify.checks.compatibility.contenders import contender, measured, unmatched_option
from verify.checks.compatibility.measure import Measure
from verify.model.errors import InputError, listing
from verify.model.similarity import HeatMap
from verify.model.verdict import Verdict
from verify.notations.loading import Given, load
from verify.notations.notation import Document
from verify.report.spreadsheet import as_csv


@question
def compat(
    first: Given, second: Given, *, notion: str = Measure.notion, threshold: float = Measure.threshold, **options: Any
) -> Verdict:
    """Are the two services compatible, and how nearly? Under the notion `uc`, the first complements the second.

    The result has `average`, `iterations`, `mismatches` and, as `result["global"]`, the global degree.
    """
    measure = Measure.of({"notion": notion, "threshold": threshold, **options})
    pair = [contender(load(given), measure.settings) for given in (first, second)]
    if slip := unmatched_option(pair, measure.settings):
        raise slip
    answer = measured(pair[0], pair[1], measure.question(pair[1].side))
    if measure.csv:
        heat = next(detail for detail in answer.details if isinstance(detail, HeatMap))
        rows = (row.round(MOST_DIGITS).tolist() for row in heat.values)
        measure.write(as_csv(["", *heat.columns], heat.rows, rows), [one.path for one in pair])
    return answer


@question
def rank(
    client: Given,
    *candidates: Given,
    notion: str = Measure.notion,
    threshold: float = Measure.threshold,
    expect: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    **options: Any,
) -> Verdict:
    """Which candidate fits the client best? A folder stands for the services in it, at any depth.

    The result's `ranking` has the compatible ones first, then the others by global degree, then those that could
    not be measured. With `expect` they are scored by mediation instead. `jobs` defaults to all cores, if that pays.
    """
    from verify.checks.ranking import scores
    from verify.checks.ranking.candidates import gathered, jobs_worth_starting, readable
    from verify.runtime import batch

    model, measure = load(client), Measure.of({"notion": notion, "threshold": threshold, **options})
    settings = measure.settings
    found, passed_over = gathered(candidates, model)
    score: Callable[[Document], scores.Score]
    if expect:
        from verify.checks.mediation.question import check_names

        if measure != Measure(settings=settings, csv=measure.csv):
            raise InputError("--expect ranks by mediation, so leave out the options of 'verify compat'")
        check_names(chain([model], readable(found)), expect, settings)
        name, score = str(model), partial(scores.by_mediation, model, expect, settings)
    elif settings.adapter:
        raise InputError("--adapter and --evidence are for ranking by mediation, so they need --expect")
    else:
        served = contender(model, settings)
        name = served.side.party.name
        score = partial(scores.by_compatibility, served, measure.question(served.side))
    results = batch.run(
        partial(scores.attempt, score),
        found,
        jobs=(1 if scheduler else jobs_worth_starting(found)) if jobs is None else jobs,
        scheduler=scheduler,
        timeout=timeout,
        stage="Ranking, candidates",
    )
    ranking = [
        scores.unmeasured(one, f"{one.file}: {result.reason}") if isinstance(result, batch.Lost) else result
        for one, result in zip(found, results, strict=True)
    ]
    ranking.sort(key=lambda one: one.merit, reverse=True)
    answer = scores.verdict(name, ranking, mediated=bool(expect))
    if measure.csv:
        rows = ([one.name, scores.ANSWERS[one.compatible], one.degree, one.error or one.remark] for one in ranking)
        content = as_csv(["file", "name", "compatible", "global", "remark"], [one.file for one in ranking], rows)
        measure.write(content, [model.path, *(candidate.file for candidate in found)])
    remark = f"Passed over, since they are not services: {listing(passed_over, 5)}."
    return answer.assuming(remark) if passed_over else answer
