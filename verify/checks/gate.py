"""The one gate between what a search found in a model and what is said of the user's files.

| Claim                   | It needs                                                                       |
|-------------------------|--------------------------------------------------------------------------------|
| Something can happen    | Exact steps, or a replay that confirms the run: `witnessed`                    |
| Something never happens | Nothing dropped that the search met: `proved`. Stalls show what added steps hide |
| Two models match        | Nothing dropped and nothing added, but for guards that match by name: `matched` |
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from verify.model.approximation import Gap, Unconfirmed, Undecided
from verify.model.errors import LimitReached
from verify.model.verdict import Outcome, Remark, Section, Verdict

if TYPE_CHECKING:
    from verify.model.automaton import Party, System

ATTEMPTS = 12
"""How many more searches are made for a witness, once the first one is not confirmed."""
_MOST_GAPS = 8


def unknown(finding: str, gaps: Iterable[Gap]) -> Verdict:
    """`finding` is a clause that says how far the search got."""
    first, *others = shown = list(dict.fromkeys(gaps))[:_MOST_GAPS]
    details = departures(shown) if others or first.at else ()
    data = [
        {
            "reason": gap.reason,
            "remedy": gap.remedy,
            **({"file": gap.at.source.path, "line": gap.at.line} if gap.at else {}),
        }
        for gap in shown
    ]
    return Verdict(Outcome.UNKNOWN, f"{finding}, but {first}", details=details, fields={"gaps": data})


def departures(gaps: Iterable[Gap]) -> tuple[Section, ...]:
    remarks = [Remark(gap.reason, (gap.at,) if gap.at else ()) for gap in dict.fromkeys(gaps)]
    return (Section("Where the model departs from the files", remarks[:_MOST_GAPS]),) if remarks else ()


def of_limit(limit: LimitReached) -> Verdict:
    if isinstance(limit, Undecided):
        return unknown(limit.finding, limit.gaps)
    return Verdict(Outcome.UNKNOWN, str(limit))


def proved(verdict: Verdict, finding: str, gaps: Sequence[Gap]) -> Verdict:
    """The verdict of a search that met these gaps. They overturn a `holds`, and no witness."""
    if verdict.outcome is Outcome.HOLDS and gaps:
        return unknown(finding, gaps).assuming(*verdict.assumptions)
    return verdict


def witnessed(system: "System", search: Callable[["System"], Verdict]) -> Verdict:
    """The verdict of a search that raises `Unconfirmed` for a witness which may not be real.

    Another witness is then sought: first among exact steps, and then among all runs but those that were tried.
    """
    try:
        return search(system)
    except Unconfirmed as unconfirmed:
        doubt = unconfirmed
    with suppress(LimitReached):
        exact = replace(system, avoided=tuple((party.name, ()) for party in system.parties))
        if (verdict := search(exact)).outcome is Outcome.FAILS:
            return verdict
    tried = [(doubt.party, doubt.run)]
    for _ in range(ATTEMPTS if system.replay else 0):
        try:
            verdict = search(replace(system, avoided=tuple(tried)))
        except Unconfirmed as unconfirmed:
            if (unconfirmed.party, unconfirmed.run) in tried:
                break
            tried.append((unconfirmed.party, unconfirmed.run))
        except LimitReached:
            break
        else:
            if verdict.outcome is Outcome.FAILS:
                return verdict
            break
    return of_limit(doubt).assuming(*system.assumptions)


def matched(verdict: Verdict, finding: str, parties: Iterable["Party"]) -> Verdict:
    """The verdict of a comparison in which matched steps have equivalent guards, and which met nothing dropped."""
    added = (step.added for party in parties for step in party.added)
    return proved(verdict, finding, [gap for gap in added if gap and not gap.uninterpreted])
