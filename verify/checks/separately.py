"""Questions about projects: asked of each separate system in one, or of each process that two versions share."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from verify.checks.methods import within_limits
from verify.graphs.search import grouped
from verify.model.errors import InputError, counted, listing
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Table, Verdict, Witness, all_of
from verify.notations.notation import Document, Separate

Question = Callable[[Sequence[Document], Settings], Verdict]
Result = Verdict | InputError


class Parts(NamedTuple):
    """What a project is taken apart into. `field` is the list of their verdicts in JSON."""

    one: str
    many: str
    field: str


_SYSTEMS = Parts("system", "separate systems", "systems")
_PROCESSES = Parts("process", "processes", "processes")
_WIRING = ("process", "link", "partner", "basis")


def each_system(ask: Question, models: Sequence[Document], settings: Settings) -> Verdict:
    notations = {model.notation for model in models}
    systems = models[0].notation.separate(models, settings) if len(notations) == 1 else None
    if not systems:
        return with_wiring(ask, models, settings)

    def answer(system: Separate) -> Verdict:
        return ask(system.documents, system.settings).assuming(*system.notes)

    results = [(system.name, system.error or result_of(partial(answer, system))) for system in systems]
    verdict = combined(results, _SYSTEMS)
    answered = [s for s, (_, result) in zip(systems, results, strict=True) if isinstance(result, Verdict)]
    return _with_tables(verdict, [t for s in answered for t in _wiring(s.documents, s.settings)])


def with_wiring(ask: Question, models: Sequence[Document], settings: Settings) -> Verdict:
    """The verdict on one system, with a table of who talks to whom if its notation works that out."""
    return _with_tables(within_limits(partial(ask, models, settings)), _wiring(models, settings))


def each_pair(
    ask: Callable[[Document, Document], Verdict], old: Document, new: Document, only: Container[str] | None = None
) -> Verdict:
    """Processes are paired by name. If one is left over in each version, those two are a pair."""
    olds, news = old.notation.members(old), new.notation.members(new)
    if len(olds) == len(news) == 1:
        return ask(olds[0], news[0])
    earlier, later = _by_name(old, olds), _by_name(new, news)
    gone, added = [name for name in earlier if name not in later], [name for name in later if name not in earlier]
    if len(gone) == len(added) == 1:
        later[gone.pop()] = later.pop(added.pop())
    if len(gone) == len(earlier):
        raise InputError(f"{old} and {new} have no process in common; pick one in each, as in {old}:{gone[0]}")
    is_whole = not new.pick and new not in news
    asked = [name for name in earlier if (name in later or is_whole) and (only is None or name in only)]
    if not asked:
        raise InputError(f"{new} has none of the processes that are asked about")
    results = [(n, result_of(partial(ask, earlier[n], later[n])) if n in later else _gone(n, new)) for n in asked]
    verdict = combined(results, _PROCESSES)
    return verdict.assuming(f"Only {new} has {listing(added)}, so nothing is asked of that.") if added else verdict


def name_of(member: Document) -> str:
    return next(iter(member.notation.names(member)), member.path)


def _by_name(project: Document, members: Sequence[Document]) -> dict[str, Document]:
    named = grouped(members, name_of)
    for name, same in named.items():
        if same[1:]:
            raise InputError(f"{project} has several processes named '{name}'; give the folder of one version")
    return {name: same[0] for name, same in named.items()}


def _gone(name: str, new: Document) -> Verdict:
    witness = Witness("missing-process", findings=(Remark(f"Whoever calls {name} finds no process."),))
    return Verdict(Outcome.FAILS, f"{new} has no process {name}.", witness)


def _wiring(models: Sequence[Document], settings: Settings) -> list[Table]:
    by_notation = grouped(models, lambda model: model.notation).items()
    return [table for notation, own in by_notation if (table := notation.wiring(own, settings))]


def _with_tables(verdict: Verdict, tables: Sequence[Table]) -> Verdict:
    if not tables:
        return verdict
    table = replace(tables[0], rows=[row for one in tables for row in one.rows])
    wiring = [dict(zip(_WIRING, row, strict=True)) for row in table.rows]
    return replace(verdict, details=(*verdict.details, table), fields={**verdict.fields, "wiring": wiring})


def result_of(decide: Callable[[], Verdict]) -> Result:
    try:
        return within_limits(decide)
    except InputError as error:
        return error


def combined(results: Sequence[tuple[str, Result]], parts: Parts) -> Verdict:
    """The worst verdict, with a table of all. A part that cannot be read is an error, unless another one fails."""
    verdicts = [result for _, result in results if isinstance(result, Verdict)]
    if not any(verdict.outcome is Outcome.FAILS for verdict in verdicts):
        for error in (result for _, result in results if isinstance(result, InputError)):
            raise error
    rows = [(name, *_cells(result)) for name, result in results]
    listed = {parts.field: [dict(zip((parts.one, "verdict", "summary"), row, strict=True)) for row in rows]}
    worst = verdicts[0] if len(results) == 1 else all_of(verdicts)
    if len(results) == 1:
        return replace(worst, fields={**worst.fields, **listed})
    all_parts = counted(len(results), parts.one, parts.many)
    if worst.outcome is Outcome.HOLDS:
        shared = {
            key: value for key, value in worst.fields.items() if all(v.fields.get(key) == value for v in verdicts)
        }
        every = [detail for verdict in verdicts for detail in verdict.details]
        details = tuple(detail for index, detail in enumerate(every) if detail not in every[:index])
        worst = Verdict(Outcome.HOLDS, f"this is true of each of the {all_parts}.", details=details, fields=shared)
    else:
        first, *alike = [row[0] for row in rows if row[1] == worst.outcome]
        others = f"; the verdict is the same for {listing(alike)}" * bool(alike)
        worst = _with_faults_of(worst, verdicts)
        worst = replace(worst, summary=f"{worst.summary} That is {first}, one of {all_parts}{others}.")
    return replace(
        worst,
        details=(*worst.details, Table(parts.many.capitalize(), (parts.one.capitalize(), "Verdict", "Answer"), rows)),
        caveats=tuple(dict.fromkeys(caveat for verdict in verdicts for caveat in verdict.caveats)),
        assumptions=tuple(dict.fromkeys(sentence for verdict in verdicts for sentence in verdict.assumptions)),
        fields={**worst.fields, **listed},
    )


def _with_faults_of(worst: Verdict, verdicts: Sequence[Verdict]) -> Verdict:
    """Under `--all`, the faults of the other systems are listed too."""
    others = [verdict for verdict in verdicts if verdict is not worst and verdict.fields.get("faults")]
    if not others:
        return worst
    faults = [fault for verdict in (worst, *others) for fault in verdict.fields["faults"]]
    details = (*worst.details, *(verdict.details[0] for verdict in others))
    return replace(worst, details=details, fields={**worst.fields, "faults": faults})


def _cells(result: Result) -> tuple[str, str]:
    if isinstance(result, Verdict):
        return str(result.outcome), result.summary
    return "error", f"{result.at}: {result.message}" if result.at else result.message
