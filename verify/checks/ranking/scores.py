"""The score of each candidate, and the verdict that ranks them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from verify.checks.compatibility.contenders import Contender, contender, measured, unmatched_option
from verify.checks.compatibility.measure import Measure
from verify.checks.ranking.candidates import Candidate
from verify.model.errors import InputError, LimitReached, counted, listing
from verify.model.settings import Settings
from verify.model.verdict import Detail, Listing, Outcome, Table, Verdict
from verify.notations.notation import Document
from verify.systems.parties import parties_of

ANSWERS = {True: "yes", False: "no", None: "unknown"}
_EXPLAINED = 5


@dataclass(frozen=True)
class Score:
    """Of equal degrees, the higher `tie_break` wins. A candidate that was not measured has only an `error`."""

    name: str
    file: str
    outcome: Outcome = Outcome.UNKNOWN
    degree: float | None = None
    tie_break: float = 0
    remark: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)
    tables: Sequence[Detail] = ()
    assumptions: Sequence[str] = ()
    error: str = ""
    slip: InputError | None = None
    """About an option that names nothing in this candidate or in the client."""

    @property
    def compatible(self) -> bool | None:
        return None if self.outcome is Outcome.UNKNOWN else self.outcome is Outcome.HOLDS

    @property
    def merit(self) -> tuple[bool, float, float]:
        return bool(self.compatible), -1 if self.degree is None else self.degree, self.tie_break


def attempt(score: Callable[[Document], Score], candidate: Candidate) -> Score:
    try:
        return score(candidate.model())
    except InputError as error:
        return unmeasured(candidate, str(error) if error.at else f"{candidate.file}: {error}")
    except (LimitReached, MemoryError) as limit:
        return unmeasured(candidate, f"{candidate.file}: {str(limit) or 'it ran out of memory.'}")


def unmeasured(candidate: Candidate, error: str) -> Score:
    return Score(candidate.pick or Path(candidate.file).stem, candidate.file, error=error)


def by_compatibility(client: Contender, asked: Measure, model: Document) -> Score:
    candidate = contender(model, asked.settings)
    name, answer = candidate.side.party.name, measured(candidate, client, asked)
    found = answer.fields["mismatches"]
    remark = f"{found[0]['kind']}: {found[0]['text']}" if found else ""
    return Score(
        name,
        model.path,
        answer.outcome,
        answer.fields["global"],
        answer.fields["average"],
        remark or ("" if answer.outcome is Outcome.HOLDS else answer.summary),
        {key: answer.fields[key] for key in ("average", "matrix") if key in answer.fields} | {"mismatches": len(found)},
        [replace(detail, title=f"Matrix of {name}") for detail in answer.details if isinstance(detail, Table)],
        answer.assumptions,
        slip=unmatched_option([candidate, client], asked.settings),
    )


def by_mediation(client: Document, expect: Sequence[str], settings: Settings, model: Document) -> Score:
    from verify.checks.mediation.question import score

    name = listing(party.name for party in parties_of([model], settings).parties)
    answer = score(client, model, expect, settings)
    fields = dict(answer.fields)
    degree, invented = fields.pop("global"), fields.get("invented") or 0
    return Score(name, model.path, answer.outcome, degree, -invented, answer.summary, fields, (), answer.assumptions)


def verdict(client: str, scores: Sequence[Score], *, mediated: bool) -> Verdict:
    """`scores` are in order of merit."""
    slips = [one.slip for one in scores if not one.error]
    if slips and all(slips):
        raise next(filter(None, slips))
    ranked, errors = [one for one in scores if not one.error], [one.error for one in scores if one.error]
    if not ranked:
        raise InputError("no candidate could be measured:\n" + "\n".join(errors[:10]))
    fitting, best = sum(bool(one.compatible) for one in ranked), ranked[0]
    quality = "can be mediated" if mediated else f"{'are' if fitting > 1 else 'is'} compatible"
    summary = f"{best.name} {'fits' if fitting else 'comes nearest to'} {client}{' best' * bool(fitting)}. "
    summary += f"Of {counted(len(scores), 'candidate')}, {f'{fitting:,}' if fitting else 'none'} {quality}"
    if undecided := sum(one.compatible is None for one in ranked):
        summary += f" for certain, and {undecided:,} may be"
    summary += f"; {len(errors):,} could not be measured." if errors else "."
    rows = [
        [str(place), one.name, ANSWERS[one.compatible], f"{one.degree:.2f}", one.file, one.remark]
        for place, one in enumerate(ranked, 1)
    ]
    headings = ("Mediated", "Share", "File", "Outcome") if mediated else ("Compatible", "Global", "File", "Mend first")
    assumptions = list(dict.fromkeys(sentence for one in ranked[:_EXPLAINED] for sentence in one.assumptions))
    if any(sentence not in assumptions for one in ranked[_EXPLAINED:] for sentence in one.assumptions):
        assumptions.append(f"What was assumed of the candidates after the first {_EXPLAINED} is in --json.")
    return Verdict(
        Outcome.HOLDS,
        summary,
        details=(
            Table("Ranking", ["", "Name", *headings], rows),
            *(detail for one in ranked for detail in one.tables),
            Listing("Not measured", "\n".join(errors)),
        ),
        assumptions=tuple(assumptions),
        fields={"ranking": [_as_data(one) for one in scores]},
        is_answer=False,
    )


def _as_data(score: Score) -> dict[str, Any]:
    entry = {"name": score.name, "file": score.file, "compatible": score.compatible, "global": score.degree}
    return entry | ({"error": score.error} if score.error else {**score.fields, "assumptions": list(score.assumptions)})
