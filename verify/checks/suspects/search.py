"""Ranks the lines to edit, by trying small repairs near the witness.

A repair is made to the text of the user's file, and the whole check is run again on the result. So one that is said
to make the check hold does. If a repair cures the witness but uncovers another, further ones are tried on top of it.
The search is best first, and stops at a fixed amount of work, so that its result does not depend on the machine.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from verify.checks.suspects.clues import Scene
from verify.checks.suspects.reverts import reverts
from verify.model.errors import listing
from verify.model.progress import metered
from verify.model.repairs import Repair
from verify.model.source import Span
from verify.model.verdict import Blames, Outcome, Section, Suspect, Verdict
from verify.notations.loading import files_of, substituting
from verify.notations.notation import Document
from verify.systems.spaces import is_choreography

BUDGET = 1_200_000
"""The work for all trials together, in the units of `metered`."""
_FEWEST_TRIALS = 5
"""A check that could not be repeated so often within the budget is large, and gets no trials."""
_WORK_PER_TRIAL = 3_000
_WORK_PER_CANDIDATE = 15
_MOST_EDITS = 3
_MOST_SUSPECTS = 5
_DEAREST = 8.0
"""A repair that costs more is too unlikely to be tried."""
_LEAST_MORE_WORK = 150_000
"""Once a repair works, others get as much work again as it took, and at least this."""
_FURTHER_EDIT = 2.5
"""What a second edit costs besides its own unlikelihood."""
_MARGIN = 0.75
"""How much dearer than the first repair that works another may be."""

Check = Callable[[], Verdict]
Versions = dict[int, Document]
"""The edited files, by their positions among the tested ones."""


class _Trial(NamedTuple):
    cost: float
    order: int
    position: int
    repairs: tuple[Repair, ...]
    """The last is yet to be made. The others have given `versions`, which fail as in `scene`."""
    versions: Versions
    scene: Scene


def with_suspects(
    verdict: Verdict, check: Check, work: int, models: Sequence[Document], blames: Blames, budget: int = BUDGET
) -> Verdict:
    """`check` gave the failure, for so much `work`, and loads the `models` again each time that it is called."""
    assert verdict.witness
    models = list({(id(model.content), model.pick): model for model in models}.values())
    reference = next(filter(is_choreography, models), None) if len(models) > 1 else None
    if reference is None and blames is Blames.ALL_BUT_THE_FIRST:
        reference = models[0]
    remarks = verdict.witness.findings
    if not any(finding.places or finding.under for finding in remarks):
        remarks += tuple(r for detail in verdict.details if isinstance(detail, Section) for r in detail.remarks)
    tested = files_of(model for model in models if model is not reference)
    scene = Scene(replace(verdict.witness, findings=remarks), tested, reference)
    work = max(work, sum(len(source.text) for source in {seen.at.source for _, seen in scene.sightings}))
    is_affordable = blames is not Blames.AS_FOUND and work * _FEWEST_TRIALS <= budget
    repaired = _Search(check, scene, work, budget).suspects() if is_affordable else []
    lines: dict[tuple[str, int], Suspect] = {}
    for suspect in (*repaired, *verdict.suspects, *([] if repaired else [seen for _, seen in scene.sightings])):
        lines.setdefault((suspect.at.source.path, suspect.at.line), suspect)
    return replace(verdict, suspects=tuple(lines.values())[:_MOST_SUSPECTS])


class _Search:
    def __init__(self, check: Check, scene: Scene, work: int, budget: int) -> None:
        self.check, self.scene, self.work, self.left = check, scene, work, budget
        self.queue: list[_Trial] = []
        self.order = count()

    def suspects(self) -> list[Suspect]:
        found: dict[tuple[int, int], tuple[float, _Trial]] = {}
        self._offer(self.scene, {}, (), 0.0)
        dearest, budget = _DEAREST, self.left
        while self.queue and self.left > 0 and (trial := heapq.heappop(self.queue)).cost <= dearest:
            line = (trial.position, trial.repairs[0].at.line)
            if line in found or not (result := self._tried(trial)):
                continue
            verdict, versions = result
            # A repair that leaves parts of the model dead may just have cut the fault off, so it must be a likely one.
            doubt = min(2, len(verdict.caveats)) / 2
            if verdict.outcome is Outcome.HOLDS and trial.cost * doubt <= _DEAREST / 3:
                found[line] = (trial.cost + doubt, trial)
                dearest = min(dearest, found[line][0] + _MARGIN)
                self.left = min(self.left, max(budget - self.left, _LEAST_MORE_WORK))
            elif verdict.witness and len(trial.repairs) < _MOST_EDITS and not found:
                tested = [versions.get(position, model) for position, model in enumerate(self.scene.tested)]
                if _is_cured(trial.scene, scene := Scene(verdict.witness, tested, self.scene.reference)):
                    self._offer(scene, versions, trial.repairs, trial.cost + _FURTHER_EDIT)
        return [suspect for _, trial in sorted(found.values()) for suspect in _told(trial.repairs)]

    def _offer(self, scene: Scene, versions: Versions, made: tuple[Repair, ...], cost: float) -> None:
        """A fault is often pasted into several places, so an edit like one that was made before costs little."""
        for position, model in enumerate(scene.tested):
            if all(other.content is not model.content for other in scene.tested[:position]):
                for repair in _repairs(model, scene):
                    is_again = any(repair.doing.split()[:5] == earlier.doing.split()[:5] for earlier in made)
                    price = cost - _FURTHER_EDIT + repair.cost / 4 if is_again else cost + repair.cost
                    self.left -= _WORK_PER_CANDIDATE
                    if self.left < 0:
                        return
                    is_new = all((repair.at.line, repair.at.column) != (r.at.line, r.at.column) for r in made)
                    if price <= _DEAREST and is_new and scene.may_blame(repair.at):
                        order = next(self.order)
                        heapq.heappush(self.queue, _Trial(price, order, position, (*made, repair), versions, scene))

    def _tried(self, trial: _Trial) -> tuple[Verdict, Versions] | None:
        originals, model = self.scene.tested, trial.scene.tested[trial.position]
        with metered(min(self.left + self.work, 5 * self.work + 30_000)) as meter:
            try:
                edited = replace(model, content=model.notation.parse(trial.repairs[-1].applied()))
                versions = trial.versions | {trial.position: edited}
                with substituting([(originals[position], version) for position, version in versions.items()]):
                    return self.check(), versions
            except Exception:  # The edit may break the file or blow up its state space. The verdict stands.
                return None
            finally:
                self.left -= meter.spent + _WORK_PER_TRIAL


def _repairs(model: Document, scene: Scene) -> Iterator[Repair]:
    clues, reference = scene.clues(model), scene.reference
    if reference and reference.notation == model.notation and model.notation.has_names and reference.path != model.path:
        old, new = scene.source_of(reference), scene.source_of(model)
        yield from reverts(old, new, clues) if old and new else ()
    yield from model.notation.repairs(model, clues)


def _is_cured(before: Scene, after: Scene) -> bool:
    """Whether the old fault seems gone: a shortest witness is now longer, or as long but about other steps."""
    old, new = ([step.action for run in s.runs for step in run.steps[:200] if not step.silent] for s in (before, after))
    return len(new) > len(old) or (len(new) == len(old) and new != old)


def _told(repairs: Sequence[Repair]) -> Iterator[Suspect]:
    places = [_as_first_written(repair.at, repairs[:position]) for position, repair in enumerate(repairs)]
    for repair, at in zip(repairs, places, strict=True):
        others = [
            f"{'the same' if other.doing == repair.doing else other.doing} at {place}"
            for other, place in zip(repairs, places, strict=True)
            if other is not repair
        ]
        together = f", together with {listing(others)}," if others else ""
        yield Suspect(at, f"{repair.doing[0].upper()}{repair.doing[1:]}{together} makes it hold.", is_repair=True)


def _as_first_written(at: Span, earlier: Sequence[Repair]) -> Span:
    """The place in the user's own text of one in a text to which the `earlier` repairs were made."""
    for repair in reversed(earlier):
        if (source := repair.at.source).path == at.source.path:
            offset = at.source.offset(at.line) + at.column - 1
            for start, end, text in sorted(repair.changes):
                if offset > start:
                    offset = max(start, offset - len(text) + end - start)
            at = source.span(offset, at.length)
    return at
