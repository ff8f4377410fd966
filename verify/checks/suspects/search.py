"""Ranks the lines to edit, by trying small repairs near the witness.

A repair is made to the text of the user's file, and the whole check is run again on the result. So one that is said
to make the check hold does. If a repair cures the witness but uncovers another, further ones are tried on top of it.
The search is best first, and stops at a fixed amount of work, so that its result does not depend on the machine.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from verify.checks.suspects.clues import Scene
from verify.checks.suspects.reverts import reverts
from verify.model.errors import InputError, LimitReached, listing
from verify.model.progress import metered, spend
from verify.model.repairs import DOUBT, Repair, Slip
from verify.model.settings import Settings
from verify.model.source import Span
from verify.model.verdict import Blames, Outcome, Section, Suspect, Verdict
from verify.notations.loading import files_of, substituting
from verify.notations.notation import Document
from verify.systems.spaces import is_choreography

BUDGET = 600_000
"""The work for the whole search, in the units of `metered`."""
_FEWEST_TRIALS = 3
"""A check that could not be repeated so often within the budget is large, and gets no trials."""
_WORK_PER_TRIAL = 6_000
_WORK_PER_CANDIDATE = 25
_MOST_EDITS = 3
_MOST_SUSPECTS = 5
_ENOUGH_REPAIRS = 3
_DEAREST = 7.0
"""A repair that costs more is too unlikely to be tried."""
_FURTHER_EDIT = 2.0
"""What a second edit costs besides its own unlikelihood."""
_MARGIN = 1.0
"""How much dearer than the first repair that works another may be."""
_MORE_WORK = 1 / 6
"""The share of the budget that other repairs get once one works."""

Check = Callable[[], Verdict]
Versions = dict[int, Document]
"""The edited files, each by its first position among the tested ones."""


class _Trial(NamedTuple):
    cost: float
    position: int
    repairs: tuple[Repair, ...]
    """The last is yet to be made. The others have given `versions`, which fail as in `scene`."""
    versions: Versions
    scene: Scene

    @property
    def family(self) -> Hashable:
        """The same for all edits of one kind in one place."""
        last = self.repairs[-1]
        return id(self.scene), self.position, last.at.line, last.at.column, last.slip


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
    found = [*repaired, *verdict.suspects, *([] if repaired else scene.places)]
    agreed = [model.path for model in tested if is_affordable and tested[1:] and _is_a_protocol(model)]
    lines: dict[tuple[str, int], Suspect] = {}
    for suspect in [one for one in found if one.at.source.path not in agreed] or found:
        lines.setdefault((suspect.at.source.path, suspect.at.line), suspect)
    return replace(verdict, suspects=tuple(lines.values())[:_MOST_SUSPECTS])


def _is_a_protocol(model: Document) -> bool:
    """Beside the files of those who play its roles, a global protocol is what they have agreed on."""
    with suppress(InputError, LimitReached):
        return bool(model.notation.protocols(model, Settings()))
    return False


class _Search:
    def __init__(self, check: Check, scene: Scene, work: int, budget: int) -> None:
        self.check, self.scene, self.work = check, scene, work
        self.budget = self.left = budget
        self.queue: list[tuple[float, int, _Trial]] = []
        self.order = count()
        self.setbacks: dict[Hashable, float] = defaultdict(float)
        """What the failed trials of each family say against the rest of it."""
        self.found: dict[tuple[int, int], _Trial] = {}
        """The repairs that work, by the file and the line of their first edit."""
        self.dearest = _DEAREST

    def suspects(self) -> list[Suspect]:
        self._offer(_Trial(0.0, 0, (), {}, self.scene), _repairs)
        self._go_on(until=self.budget / 2)
        if not self.found and self.scene.reference is None:
            self._offer(_Trial(0.0, 0, (), {}, self.scene), _patches)
        self._go_on(until=0)
        return [one for trial in sorted(self.found.values(), key=lambda t: t.cost) for one in _told(trial.repairs)]

    def _go_on(self, until: float) -> None:
        while self.queue and self.queue[0][0] <= self.dearest and self.left > until:
            urgency, order, trial = heapq.heappop(self.queue)
            if (now := trial.cost + self.setbacks[trial.family]) > urgency:
                heapq.heappush(self.queue, (now, order, trial))
            elif (trial.position, trial.repairs[0].at.line) not in self.found and len(self.found) < _ENOUGH_REPAIRS:
                self._try(trial)

    def _try(self, trial: _Trial) -> None:
        verdict, versions = self._checked(trial)
        if verdict.outcome is Outcome.HOLDS:
            # A repair that leaves parts of the model dead may just have cut the fault off, so it must be a likely one.
            doubt = DOUBT * min(2, len(verdict.caveats)) / 2
            if trial.cost * doubt <= _DEAREST / 3:
                self.found[trial.position, trial.repairs[0].at.line] = trial._replace(cost=trial.cost + doubt)
                self.dearest = min(self.dearest, trial.cost + doubt + _MARGIN)
                self.left = min(self.left, int(self.budget * _MORE_WORK))
            return
        tested = [replace(m, content=versions.get(self._position(m), m).content) for m in self.scene.tested]
        scene = replace(self.scene, witness=verdict.witness, tested=tested) if verdict.witness else None
        old, new = _visible(trial.scene), _visible(scene) if scene else []
        # If the edit brings an earlier fault, or no verdict at all, what it changed was right.
        self.setbacks[trial.family] += DOUBT / (2 if len(new) < len(old) or not scene else 5)
        is_cured = len(new) > len(old) or (len(new) == len(old) and new != old)
        if scene and is_cured and len(trial.repairs) < _MOST_EDITS and not self.found:
            self._offer(trial._replace(versions=versions, scene=scene), _repairs)

    def _offer(self, base: _Trial, source: Callable[[Document, Scene], Iterable[Repair]]) -> None:
        """Queue the edits that may follow those of `base`."""
        scene, made = base.scene, base.repairs
        with self._spending(self.left):
            for original, model in zip(self.scene.tested, scene.tested, strict=True):
                position = self._position(original)
                for repair in (repair for part in _parts(model) for repair in source(part, scene)):
                    spend(_WORK_PER_CANDIDATE)
                    cost = base.cost + _price(repair, made)
                    is_new = all((repair.at.line, repair.at.column) != (r.at.line, r.at.column) for r in made)
                    if cost <= self.dearest and is_new and scene.may_blame(repair.at):
                        trial = base._replace(cost=cost, position=position, repairs=(*made, repair))
                        heapq.heappush(self.queue, (cost, next(self.order), trial))

    def _position(self, original: Document) -> int:
        """A file may be named more than once, with different picks."""
        return next(position for position, one in enumerate(self.scene.tested) if one.content is original.content)

    def _checked(self, trial: _Trial) -> tuple[Verdict, Versions]:
        originals, model = self.scene.tested, trial.scene.tested[trial.position]
        self.left -= _WORK_PER_TRIAL
        # The edit may break the file or blow up its state space. The verdict on the user's own text stands.
        with self._spending(min(self.left + self.work, 5 * self.work + 30_000)), suppress(Exception):
            edited = replace(model, content=model.notation.parse(trial.repairs[-1].applied()))
            versions = trial.versions | {trial.position: edited}
            with substituting([(originals[position], version) for position, version in versions.items()]):
                return self.check(), versions
        return Verdict(Outcome.UNKNOWN, ""), trial.versions

    @contextmanager
    def _spending(self, most: int) -> Iterator[None]:
        """The block is cut short after so much work, and what it took comes out of the budget."""
        with metered(most) as meter, suppress(LimitReached):
            yield
        self.left -= meter.spent


def _parts(model: Document) -> list[Document]:
    """Each party of a file has its own partners, and so its own clues."""
    parties = model.written_parties
    return [model[party.name] for party in parties] if parties[1:] and not model.pick else [model]


def _repairs(model: Document, scene: Scene) -> Iterator[Repair]:
    clues, reference = scene.clues(model), scene.reference
    if reference and reference.notation == model.notation and model.notation.has_names and reference.path != model.path:
        old, new = scene.source_of(reference), scene.source_of(model)
        yield from reverts(old, new, clues) if old and new else ()
    yield from model.notation.repairs(model, clues)


def _patches(model: Document, scene: Scene) -> Iterator[Repair]:
    from verify.checks.suspects.patches import patches

    return patches(model, scene)


def _price(repair: Repair, made: Sequence[Repair]) -> float:
    """A fault is often pasted into several places, so an edit like one that was made before costs little.

    That is not so of dropping steps or changing their kind, since enough of those end any fault.
    """

    def is_like(other: Repair) -> bool:
        is_same = repair.slip is Slip.COPY or repair.rewrites == other.rewrites
        return repair.slip is other.slip and repair.slip not in (Slip.EXCESS, Slip.KIND) and is_same

    return max(0.0, repair.cost) / 4 if any(map(is_like, made)) else repair.cost + _FURTHER_EDIT * bool(made)


def _visible(scene: Scene) -> list[str]:
    return [step.action for run in scene.runs for step in run.steps[:200] if not step.silent]


def _told(repairs: Sequence[Repair]) -> Iterator[Suspect]:
    places = [_as_first_written(repair.at, repairs[:position]) for position, repair in enumerate(repairs)]
    edited = {repair.at.source.path: repair.applied().text for repair in repairs}
    lines = [str(at) for at in places]
    names = [f"{at}, column {at.column}" if lines.count(str(at)) > 1 else str(at) for at in places]
    for repair, at in zip(repairs, places, strict=True):
        others = [
            f"{'the same' if other.doing == repair.doing else other.doing} at {place}"
            for other, place in zip(repairs, names, strict=True)
            if other is not repair
        ]
        together = f", together with {listing(others)}," if others else ""
        yield Suspect(at, f"{repair.doing[0].upper()}{repair.doing[1:]}{together} makes it hold.", edited)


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
