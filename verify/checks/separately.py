"""A question about systems, asked of each separate system in a project."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from verify.checks.methods import within_limits
from verify.model.errors import InputError, counted, listing
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Table, Verdict, all_of
from verify.notations.notation import Document, Separate

Question = Callable[[Sequence[Document], Settings], Verdict]


def each_system(ask: Question, models: Sequence[Document], settings: Settings) -> Verdict:
    """The worst verdict, with a table of all. A system that cannot be read is an error, unless another one fails."""
    notations = {model.notation for model in models}
    systems = models[0].notation.separate(models, settings) if len(notations) == 1 else None
    if not systems:
        return with_wiring(ask, models, settings)
    results = [_result(ask, system) for system in systems]
    verdicts = [result for result in results if isinstance(result, Verdict)]
    errors = [result for result in results if isinstance(result, InputError)]
    if errors and not any(verdict.outcome is Outcome.FAILS for verdict in verdicts):
        raise errors[0]
    rows = [_row(system, result) for system, result in zip(systems, results, strict=True)]
    fields = [dict(zip(("system", "verdict", "summary"), row, strict=True)) for row in rows]
    worst = next((v for v in verdicts if v.outcome is all_of(verdicts).outcome), verdicts[0])
    if len(systems) == 1:
        return replace(worst, fields={**worst.fields, "systems": fields})
    if worst.outcome is Outcome.HOLDS:
        worst = Verdict(Outcome.HOLDS, f"this is true of each of the {len(systems):,} separate systems.")
    else:
        alike = [row[0] for row in rows if row[1] == worst.outcome]
        summary = f"{worst.summary} That is {alike[0]}, one of {counted(len(systems), 'separate system')}"
        others = f"; the verdict is the same for {listing(alike[1:])}" * bool(alike[1:])
        worst = replace(worst, summary=f"{summary}{others}.")
    wirings = [
        detail for v in verdicts for detail in v.details if isinstance(detail, Table) and detail.title == "Wiring"
    ]
    wiring = [replace(first, rows=[row for table in wirings for row in table.rows]) for first in wirings[:1]]
    own = [detail for detail in worst.details if detail not in wirings]
    return replace(
        worst,
        details=(*own, Table("Separate systems", ("System", "Verdict", "Answer"), rows), *wiring),
        caveats=tuple(dict.fromkeys(caveat for verdict in verdicts for caveat in verdict.caveats)),
        assumptions=tuple(dict.fromkeys(sentence for verdict in verdicts for sentence in verdict.assumptions)),
        fields={
            **worst.fields,
            "systems": fields,
            "wiring": [one for v in verdicts for one in v.fields.get("wiring", ())],
        },
    )


def with_wiring(ask: Question, models: Sequence[Document], settings: Settings) -> Verdict:
    """The verdict on one system, with a table of who talks to whom if its notation works that out."""
    verdict = within_limits(partial(ask, models, settings))
    for notation in dict.fromkeys(model.notation for model in models):
        if table := notation.wiring([model for model in models if model.notation == notation], settings):
            wiring = [dict(zip(("process", "link", "partner", "basis"), row, strict=True)) for row in table.rows]
            verdict = replace(verdict, details=(*verdict.details, table), fields={**verdict.fields, "wiring": wiring})
    return verdict


def _result(ask: Question, system: Separate) -> Verdict | InputError:
    try:
        return system.error or with_wiring(ask, system.documents, system.settings).assuming(*system.notes)
    except InputError as error:
        return error


def _row(system: Separate, result: Verdict | InputError) -> tuple[str, str, str]:
    if isinstance(result, Verdict):
        return system.name, str(result.outcome), result.summary
    return system.name, "error", f"{result.at}: {result.message}" if result.at else result.message
