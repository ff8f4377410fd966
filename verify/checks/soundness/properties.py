"""The five properties, and the one verdict that theirs add up to."""

from collections.abc import Mapping
from dataclasses import replace

from verify.model.errors import listing
from verify.model.settings import SOUNDNESS
from verify.model.verdict import Outcome, Section, Table, Verdict

COMPLETES, SAFE, PROPER, LIVE, DELIVERED = PROPERTIES = SOUNDNESS
HOLDS = {
    COMPLETES: "It can always finish without a crash.",
    SAFE: "No flow ever holds two tokens of one instance.",
    PROPER: "No end event is reached twice in one run.",
    LIVE: "Each activity runs in some run.",
    DELIVERED: "No message is left over at the end.",
}
_CAUSES_FIRST = (SAFE, COMPLETES, PROPER, DELIVERED, LIVE)


def holding(name: str) -> Verdict:
    return Verdict(Outcome.HOLDS, HOLDS[name])


def overall(name: str, verdicts: Mapping[str, Verdict], searched: str) -> Verdict:
    """The witness is that of the failure which most likely causes the others. Those keep their findings."""
    names = [own for own in PROPERTIES if own in verdicts]
    fields = {"properties": {own: str(verdicts[own].outcome) for own in names}}
    rows = [(own, str(verdicts[own].outcome), _sentence(verdicts[own].summary)) for own in names]
    table = Table("Properties", ("Property", "Verdict", "Answer"), rows)
    ranked = [
        own for outcome in (Outcome.FAILS, Outcome.UNKNOWN) for own in _CAUSES_FIRST if _is(verdicts, own, outcome)
    ]
    if not ranked:
        but = f", apart from {listing(skipped)}" if (skipped := [p for p in PROPERTIES if p not in names]) else ""
        return Verdict(Outcome.HOLDS, f"{name} is sound{but}{searched}.", details=(table,), fields=fields)
    first, *others = ranked
    further = [Section(f"Why {own} fails", w.findings) for own in others if (w := verdicts[own].witness)]
    worst = verdicts[first]
    return replace(worst, details=(table, *further, *worst.details), fields={**worst.fields, **fields})


def _is(verdicts: Mapping[str, Verdict], name: str, outcome: Outcome) -> bool:
    return name in verdicts and verdicts[name].outcome is outcome


def _sentence(summary: str) -> str:
    return summary[0].upper() + summary[1:] if summary.startswith(("the ", "no ", "some ")) else summary
