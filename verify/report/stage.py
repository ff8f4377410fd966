"""What a report's stepper moves through: the runs, their charts and graphs, and the marked files."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import islice

from verify.graphs.stepwise import Stepwise
from verify.model.drawing import Drawing
from verify.model.similarity import HeatMap
from verify.model.source import Source, Span
from verify.model.verdict import Remark, Section, Verdict
from verify.report import diagram
from verify.report.canvas import Canvas
from verify.report.chart import Chart
from verify.report.sources import Sheet, Sheets
from verify.report.text import MOST_SUSPECTS
from verify.report.timeline import tracks

MOST_RUNS, MOST_SYSTEMS, MOST_FILES, MOST_OFFERS, MOST_REMARKS, MOST_PLACES = 4, 8, 8, 12, 100, 6


@dataclass(frozen=True)
class Exhibits:
    """What a check was asked about, which its verdict does not hold.

    `systems` are drawn if the verdict has no run, and `parties` also beside a run in which they take part.
    `more_files` were read too, but are too many or too large to show. `drawings` are the users' own diagrams,
    which say more than state graphs do.
    """

    sources: Sequence[Source] = ()
    systems: Iterable[Stepwise] = ()
    parties: Iterable[Stepwise] = ()
    formula: str = ""
    more_files: Set[str] = frozenset()
    drawings: Iterable[Drawing] = ()


class Stage:
    def __init__(self, verdict: Verdict, exhibits: Exhibits, *, clickable: bool = False) -> None:
        """If `clickable`, each state says which choices lead to it."""
        self.clickable, self.formula = clickable, exhibits.formula
        runs = verdict.witness.runs if verdict.witness else ()
        self.tracks = tracks(runs[:MOST_RUNS])
        self.charts = [chart for chart in map(Chart, self.tracks) if len(chart.lanes) > 1]
        self.suspects = verdict.suspects[:MOST_SUSPECTS]
        faults = [suspect.at for suspect in self.suspects if suspect.is_repair]
        faults += _places(verdict.witness.findings[:1]) if verdict.witness else ()
        self.canvases = [Canvas(drawing, self.tracks, faults) for drawing in islice(exhibits.drawings, MOST_FILES)]
        is_drawn = self.canvases and len(self.canvases) == len(exhibits.sources) and not clickable
        self.diagrams = [] if is_drawn else self._diagrams(exhibits)
        self._sheets = Sheets(exhibits.sources)
        self._mark(verdict)
        files = list(self._sheets.by_path.values())
        suspected = {suspect.at.source.path for suspect in self.suspects}
        shown = sorted(files, key=lambda sheet: (sheet.path not in suspected, not sheet.marked))[:MOST_FILES]
        self.sheets: list[Sheet] = [sheet for sheet in files if sheet in shown]
        self.left_out = {
            "run": len(runs) - len(self.tracks),
            "file": len(files) - len(shown) + len(exhibits.more_files - self._sheets.by_path.keys()),
        }

    @property
    def headings(self) -> list[str]:
        """The runs' names without their folders, unless only those tell them apart."""
        names = [track.run.system for track in self.tracks]
        short = [re.sub(r"\S*[/\\]", "", name) for name in names]
        return short if len(set(short)) == len(set(names)) else names

    def anchor(self, span: Span) -> str | None:
        """The name of the span's line on the page, if its file is shown."""
        paths = [sheet.path for sheet in self.sheets]
        return f"line-{paths.index(span.source.path)}-{span.line}" if span.source.path in paths else None

    def _diagrams(self, exhibits: Exhibits) -> list[diagram.Diagram]:
        parties = [diagram.of_system(party) for party in islice(exhibits.parties, MOST_SYSTEMS)]
        if not self.tracks:
            return [*parties, *map(diagram.of_system, islice(exhibits.systems, MOST_SYSTEMS))]
        sharing = [party for party in parties if party.whole and party.shadow(self.tracks[0])]
        sharing = sharing if len(sharing) > 1 else []
        if sharing and len(sharing) == len(parties) and len(self.tracks) == 1 and not self.clickable:
            return sharing  # They say more than their product does.
        joint = [diagram.of_run(track) for track in self.tracks]
        if not self.clickable:
            return [*sharing, *joint]
        for drawn in joint:
            drawn.find_choices()
        return [*joint, *sharing]

    def _mark(self, verdict: Verdict) -> None:
        for track in self.tracks:
            for moment, taken in track.taken.items():
                self._sheets.step(taken.step.places, moment)
            for offer in track.offers[:MOST_OFFERS]:
                for span in offer.places:
                    self._sheets.mark(span)
        sections = [detail.remarks for detail in verdict.details if isinstance(detail, Section)]
        for span in (span for remarks in (*sections, verdict.caveats) for span in _places(remarks)):
            self._sheets.mark(span)
        mismatches = [detail.remarks for detail in verdict.details if isinstance(detail, HeatMap)]
        for remarks in (verdict.witness.findings, *mismatches) if verdict.witness else ():
            for span in _places(remarks):
                self._sheets.mark(span).is_named = True
        for rank, suspect in reversed([*enumerate(self.suspects, 1)]):
            self._sheets.mark(suspect.at).suspect = rank


def quoted(remark: Remark) -> list[Span]:
    """One place for each line that the remark is about."""
    return list({str(span): span for span in remark.places}.values())[:MOST_PLACES]


def _places(remarks: Sequence[Remark]) -> Iterator[Span]:
    for remark in remarks[:MOST_REMARKS]:
        yield from quoted(remark)
        yield from _places(remark.under)
