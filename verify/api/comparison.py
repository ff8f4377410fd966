"""What the comparisons of two models share: loading both at once, and the cases that no relation can decide."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from verify.api.models import Given, Model, load
from verify.api.options import Settings
from verify.api.relevance import require_relevant
from verify.api.shortcuts import Shortcuts, decided
from verify.api.spaces import PROCESS_FORMATS, observed
from verify.kernels.threads import each
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Remark, Section, Verdict, all_of

Relation = Callable[[LTS, LTS], Verdict]
NO_SHORTCUTS = Shortcuts()


def compare_each(
    reference: Given,
    others: Sequence[Given],
    relation: Relation,
    settings: Settings,
    shortcuts: Shortcuts = NO_SHORTCUTS,
) -> Verdict:
    given = [reference, *others]
    first, *rest = each(load, given) if _are_large(given) else map(load, given)
    require_relevant(settings, [first, *rest])
    verdicts = [compare(first, other, relation, settings, shortcuts) for other in rest]
    if len(verdicts) == 1:
        return verdicts[0]
    worst = all_of(verdicts)
    overview = Section("Each in turn", [Remark(f"{verdict.outcome}: {verdict.summary}") for verdict in verdicts])
    results = [{"model": str(model), "verdict": str(v.outcome)} for model, v in zip(rest, verdicts, strict=True)]
    return replace(
        worst,
        details=(*worst.details, overview),
        caveats=tuple(caveat for verdict in verdicts for caveat in verdict.caveats),
        fields={**worst.fields, "results": results},
    ).assuming(*(sentence for verdict in verdicts for sentence in verdict.assumptions))


def compare(
    left: Model, right: Model, relation: Relation, settings: Settings, shortcuts: Shortcuts = NO_SHORTCUTS
) -> Verdict:
    def decide(first: LTS, second: LTS) -> Verdict:
        first, second = observed([first, second], settings)
        if cut := next((lts for lts in (first, second) if lts.incomplete), None):
            verdict = Verdict(Outcome.UNKNOWN, f"{cut.name} cannot be compared: {cut.incomplete}")
        else:
            verdict = relation(first, second)
        if (first.final is None) != (second.final is None):
            verdict = verdict.assuming("Only one side has final states, so they are not compared.")
        return verdict.assuming(*first.assumptions, *second.assumptions)

    formats = {left.format, right.format}
    if "bpel" in formats and ("ebbp" in formats or settings.choreography):
        from verify.api import choreographies

        return choreographies.compare(left, right, decide, settings)
    if not formats <= set(PROCESS_FORMATS):
        from verify.api import parties

        return parties.compare(left, right, decide, settings)
    return decided([left, right], decide, settings, shortcuts)


def _are_large(given: Sequence[Given]) -> bool:
    """Only the scanner of `.aut` files reads without the interpreter's lock."""
    return all(str(model).lower().endswith(".aut") for model in given)
