"""`edits` from the user's files."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from verify.checks.edits.derivation import derive
from verify.checks.edits.sketch import Effort
from verify.checks.methods import within_limits
from verify.checks.roles import conformance
from verify.checks.roles.replacement import conform, marks_of
from verify.checks.separately import each_pair
from verify.model.errors import LimitReached, counted
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.notations.notation import Document, Lineage
from verify.semantics.polarity import Marked
from verify.systems.roles import marked, unguarded, versions_of
from verify.systems.versions import lineage_of


def edits(role: Document, player: Document, settings: Settings, effort: int) -> Verdict:
    changed: list[tuple[Document, Lineage]] = []

    def ask(old: Document, new: Document) -> Verdict:
        if lineage := lineage_of(old, new):
            changed.append((new, lineage))
            return within_limits(partial(_of_texts, old, new, lineage, settings, effort))
        versions = unguarded(versions_of(old, new, settings), "edits")
        first, second = map(marked, versions.parties)
        return _script(first, second, (str(old), str(new)), settings, effort).assuming(*versions.assumptions)

    verdict = each_pair(ask, role, player)
    return _with_changes(verdict, changed) if changed else verdict


def _script(role: Marked, player: Marked, names: tuple[str, str], settings: Settings, effort: int) -> Verdict:
    verdict = conformance.check(role, player, fair=False, max_states=settings.max_states, names=names)
    if verdict.witness:
        return verdict
    derivation = derive(role, player, Effort(effort), settings.max_states)
    changed, same = f"{names[1]} is derived from {names[0]} by", f"{names[1]} behaves as {names[0]} does, so it takes"
    return derivation.told(verdict, changed if derivation.edits else same)


def _of_texts(role: Document, player: Document, lineage: Lineage, settings: Settings, effort: int) -> Verdict:
    """The verdict of `conform`, with a script for the control flow if that leads and follows."""
    verdict = conform(role, player, settings, fair=False)
    if lineage.is_same:
        return replace(verdict, fields={"distance": 0, "edits": [], "minimal": True, "at_least": 0, **verdict.fields})
    with suppress(LimitReached):
        if verdict.outcome is Outcome.HOLDS:
            both = marks_of(*versions_of(role, player, settings, lineage).without_guards().parties)
            if both and not (script := _script(*both, (str(role), str(player)), settings, effort)).witness:
                fields = {**script.fields, **verdict.fields}
                return replace(verdict, summary=script.summary, details=script.details, fields=fields)
    return verdict


def _with_changes(verdict: Verdict, changed: list[tuple[Document, Lineage]]) -> Verdict:
    found = [(new, lineage.changes()) for new, lineage in changed]
    sections = [Section(f"What changed in {new}", [Remark(c.text, c.places) for c in own]) for new, own in found]
    changes = [
        {"kind": c.kind, "activity": c.subject, "text": c.text, "places": list(map(str, c.places))}
        for _, own in found
        for c in own
    ]
    return replace(
        verdict,
        summary=f"{verdict.summary} The text has {counted(len(changes), 'change')}." if changes else verdict.summary,
        details=(*sections, *verdict.details),
        fields={**verdict.fields, "changes": changes},
    )
