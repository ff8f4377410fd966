"""A verdict as plain text: the answer, the witness, the details, then what was assumed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from verify.model.errors import counted, listing
from verify.model.source import Span
from verify.model.steps import State, Step
from verify.model.verdict import Detail, Listing, Remark, Run, Section, Table, Verdict

FIRST_STEPS, LAST_STEPS = 10, 30
"""How much of a long run is shown."""
MOST_OFFERS = 12
MOST_SUSPECTS = 3


def render(verdict: Verdict) -> str:
    blocks: list[Iterable[str]] = [[f"{verdict.heading}: {verdict.summary}"]]
    blocks.append(_detail(Section("Where to look", _suspects(verdict))))
    if witness := verdict.witness:
        blocks += map(_run, witness.runs)
        blocks.append(_remarks(witness.findings))
    blocks += map(_detail, verdict.details)
    blocks.append(_detail(Section("Keep in mind", verdict.caveats)))
    blocks.append(_detail(Section("Assumed", [Remark(text) for text in verdict.assumptions])))
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks)))


def _suspects(verdict: Verdict) -> list[Remark]:
    """None where they would only repeat the findings, which then come first anyway."""
    witness, suspects = verdict.witness, verdict.suspects[:MOST_SUSPECTS]
    if witness and witness.findings and not witness.runs and not any(suspect.is_repair for suspect in suspects):
        return []
    alike = groupby(suspects, lambda suspect: suspect.reason)
    return [Remark(reason, tuple(suspect.at for suspect in own)) for reason, own in alike]


def shortened(text: str, most: int = 100) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def printable(text: str) -> str:
    """With a replacement for each character that XML forbids."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def _run(run: Run) -> Iterator[str]:
    count, subject = len(run.steps), re.sub(r"\Athe (?=\w+\Z)", "The ", run.system)
    if count:
        yield f"{subject} takes {counted(count, 'step')}:"
        yield from _aligned(_numbered(run), indent="  ")
    if run.loop is not None and run.loop < count:
        first = run.loop + 1
        yield (
            f"  Step {count} repeats for ever." if first == count else f"  Steps {first} to {count} repeat for ever."
        )
        return
    where = f"It is then in {_state(run.end)}" if count else f"{subject} starts in {_state(run.end)}"
    if run.offers is None:
        yield f"{where}."
    elif not run.offers:
        yield f"{where}, and offers nothing."
    else:
        yield f"{where}, and offers:"
        yield from _aligned(map(_cells, sorted(run.offers[:MOST_OFFERS], key=_position)), indent="     ")
        if len(run.offers) > MOST_OFFERS:
            yield f"     and {len(run.offers) - MOST_OFFERS:,} more"


def _numbered(run: Run) -> Iterator[list[str]]:
    count = len(run.steps)
    left_out = count - FIRST_STEPS - LAST_STEPS
    shown = [*range(FIRST_STEPS), *range(count - LAST_STEPS, count)] if left_out > 1 else range(count)
    for position, index in enumerate(shown):
        if left_out > 1 and position == FIRST_STEPS:
            yield ["", f"({left_out:,} steps left out)"]
        yield [f"{index + 1:>{len(str(count))}}.", *_cells(run.steps[index])]


def _position(step: Step) -> list[tuple[int, int]]:
    return [(place.line, place.column) for place in step.places]


def _cells(step: Step) -> list[str]:
    return [step.caption, _places(step.places)]


def _state(state: State) -> str:
    return f"{state} at {_places(state.places)}" if state.places else str(state)


def _places(places: Iterable[Span]) -> str:
    return listing(dict.fromkeys(map(str, places)), 4, last=", ")


def _remarks(remarks: Iterable[Remark], indent: str = "") -> Iterator[str]:
    for remark in remarks:
        yield indent + remark.text
        lines = {str(place): place.text.strip() for place in remark.places}
        yield from (f"{indent}    {place}: {shortened(line)}".rstrip() for place, line in lines.items())
        yield from _remarks(remark.under, indent + "  ")


def _detail(detail: Detail) -> list[str]:
    match detail:
        case Section():
            body = list(_remarks(detail.remarks, "  "))
        case Table():
            body = list(_aligned([detail.columns, *detail.rows], indent="  ")) if detail.rows else []
        case Listing():
            body = [f"  {line}" for line in detail.text.splitlines()]
    return [f"{detail.title}:", *body] if body else []


def _aligned(rows: Iterable[Sequence[str]], indent: str) -> Iterator[str]:
    table = list(rows)
    widths: dict[int, int] = {}
    for row in table:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 0), min(len(cell), 60))
    for row in table:
        yield (indent + "  ".join(cell.ljust(widths[column]) for column, cell in enumerate(row))).rstrip()
