"""What a witness tells of where its fault was made: its places, from its end backwards, and what was missing there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from verify.checks.suspects.expectations import Cast, Expectations
from verify.model.errors import listing
from verify.model.repairs import Clues
from verify.model.source import Source, Span
from verify.model.steps import Step
from verify.model.verdict import Remark, Run, Suspect, Witness
from verify.notations.notation import Document

_LAST_STEPS = 20
_MOST_OFFERS = 12


@dataclass(frozen=True)
class Scene:
    """A witness among the files of its check. The `reference`, if there is one, is never at fault."""

    witness: Witness
    tested: Sequence[Document]
    reference: Document | None
    cast: Cast = field(default_factory=Cast)

    @cached_property
    def expected(self) -> Run | None:
        """The reference's own run."""
        if self.reference is None or len(runs := self.witness.runs) < 2:
            return None
        return next((run for run in runs if str(self.reference) in run.system.split()), runs[0])

    @cached_property
    def runs(self) -> list[Run]:
        return [run for run in self.witness.runs if run is not self.expected]

    @cached_property
    def sightings(self) -> list[tuple[float, Suspect]]:
        """The places of the witness in the tested files, the nearest to the fault first, each with what it shows."""
        found = [pair for pair in self._sightings() if self.may_blame(pair[1].at)]
        return sorted(found, key=lambda pair: pair[0])

    def may_blame(self, at: Span) -> bool:
        if self.reference is None or not Path(at.source.path).is_relative_to(self.reference.path):
            return True
        shares_file = any(model.path == self.reference.path for model in self.tested)
        return shares_file and (at.line not in self._lines([self.expected]) or at.line in self._lines(self.runs))

    def source_of(self, model: Document) -> Source | None:
        """Its text, if the witness has a place in it."""
        states = (state for run in self.witness.runs for state in (run.start, run.end))
        places = (*(at for state in states for at in state.places), *(seen.at for _, seen in self.sightings))
        return next((at.source for at in places if at.source.path == model.path), None)

    def clues(self, model: Document) -> Clues:
        distances: dict[Span, float] = {}
        for distance, suspect in self.sightings:
            distances.setdefault(suspect.at, distance)
        events = (step.event for run in self.runs if self.reference is None for step in run.steps[-_LAST_STEPS:])
        delivered = {event.message for event in events if event and event.kind in ("exchange", "receive")}
        expected = Expectations(model, self.tested, self.reference, self.cast)
        beside = self.reference.pick if self.reference and self.reference.path == model.path else None
        return expected.clues(Clues(distances, delivered=delivered, reference=beside), self.runs, self.expected)

    @property
    def places(self) -> list[Suspect]:
        """What there is to say without a repair. A step that the reference offers too is not what went wrong."""
        expected = {offer.action for offer in _offers(self.expected)}
        shared = {at for run in self.runs for offer in _offers(run) if offer.action in expected for at in offer.places}
        shared -= {at for run in self.runs for at in run.end.places}
        return sorted((seen for _, seen in self.sightings), key=lambda seen: seen.at in shared)

    def _sightings(self) -> Iterator[tuple[float, Suspect]]:
        for run in self.runs:
            instead = self._instead(run)
            for offer in _offers(run):
                yield from ((0.2, Suspect(at, instead)) for at in offer.places)
            aftermath = self._aftermath(run)
            if aftermath is None and run.loop is None:
                # A side that has finished too early went wrong on its way, and not where it ends.
                distance = 0.6 if self.expected and not run.offers else 0.25
                yield from ((distance, Suspect(at, instead)) for at in run.end.places)
            distance, count = 0.0, len(run.steps)
            for back, step in enumerate(reversed(list(run.steps[-_LAST_STEPS:]))):
                if step.silent and back < (aftermath or 0):
                    continue
                what = (step.note or "a silent one") if step.silent else step.action
                reason = f"Step {count - back:,} of the run ({what}) is taken here."
                # Those who wait for ever are victims, if that comes of a decision that someone takes alone.
                is_decisive = step.silent and not back and (self.witness.kind == "deadlock" or run.loop is not None)
                yield from (
                    (0.0 if is_decisive else distance + 0.3, Suspect(at, reason)) for at in reversed(step.places)
                )
                distance += 0.2 if step.silent else 0.5
        for depth, text, finding in _flattened(self.witness.findings):
            # What stands under a finding is its cause. The finding of a comparison only restates the offers.
            distance, reason = (0.45, self._instead(self.runs[0])) if self.expected else (0.1 - depth / 50, text)
            # Beside a run, places are in the order of its steps. Otherwise the first is the one that is spoken of.
            places = reversed(finding.places) if self.witness.runs else finding.places
            yield from ((distance, Suspect(at, reason)) for at in places)

    def _aftermath(self, run: Run) -> int | None:
        """If the run ends in a crash, how many of its steps follow the one that raised the fault."""
        if self.witness.kind != "crash":
            return None
        raised = {at for finding in self.witness.findings for at in finding.places}
        last = reversed(list(run.steps[-_LAST_STEPS:]))
        return next((back for back, step in enumerate(last) if raised.intersection(step.places)), None)

    def _instead(self, run: Run) -> str:
        if run.offers is None:
            return "The run ends here."
        text = f"Here it offers {_actions(run.offers) or 'nothing'}"
        if self.expected and self.expected.offers is not None:
            return f"{text}, where {self.reference} offers {_actions(self.expected.offers) or 'nothing'}."
        return f"{text}."

    @staticmethod
    def _lines(runs: Sequence[Run | None]) -> set[int]:
        steps = (step for run in runs if run for step in (*run.steps[-_LAST_STEPS:], *_offers(run)))
        ends = (at for run in runs if run for at in run.end.places)
        return {at.line for at in (*ends, *(at for step in steps for at in step.places))}


def _offers(run: Run | None) -> Sequence[Step]:
    return (run.offers or ())[:_MOST_OFFERS] if run else ()


def _actions(offers: Sequence[Step]) -> str:
    return listing(dict.fromkeys(offer.action for offer in offers[:_MOST_OFFERS]), 4)


def _flattened(remarks: Sequence[Remark], depth: int = 0, above: str = "") -> Iterator[tuple[int, str, Remark]]:
    """Each remark with its depth, and its text after that of the one above it."""
    for remark in remarks:
        yield depth, f"{above} {remark.text}".strip(), remark
        yield from _flattened(remark.under, depth + 1, remark.text)
