"""The user's own diagram, with the tokens of a run on it and the elements at fault marked.

Steps, states and suspects name elements by their places in the file, so this knows no notation.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import atan2, degrees, dist
from textwrap import wrap
from typing import NamedTuple

from verify.graphs.search import multimap
from verify.model.drawing import Box, Drawing, Label, Line, Point, Shape
from verify.model.source import Span
from verify.report.timeline import Track

_MARGIN, _LETTER_WIDTH, _LINE_HEIGHT, _MOST_LINES = 20, 5.6, 12.5, 8
_Place = tuple[str, int, int]


class Token(NamedTuple):
    """So `many` tokens on one figure at these moments. Those on a message flow are messages in transit."""

    x: float
    y: float
    many: int
    is_message: bool
    moments: Sequence[int]


class Canvas:
    def __init__(self, drawing: Drawing, tracks: Sequence[Track] = (), faults: Sequence[Span] = ()) -> None:
        self.drawing, self._faults = drawing, [_place(span) for span in faults]
        figures: list[Shape | Line] = [*drawing.shapes, *drawing.lines]
        self._figures = {_place(figure.at): figure for figure in figures}
        steps = (each for track in tracks for each in track.taken.items())
        self._steps = multimap((_place(span), moment) for moment, taken in steps for span in taken.step.places)
        states = (each for track in tracks for each in enumerate(track.states))
        self._tokens = multimap((held, m) for m, state in states for held in Counter(map(_place, state.places)).items())
        boxes = [*(shape.box for shape in drawing.shapes), *(label.box for one in figures for label in one.labels)]
        corners = [(box.x + right * box.width, box.y + right * box.height) for box in boxes for right in (0, 1)]
        xs, ys = zip(*(corners + [point for line in drawing.lines for point in line.points] or [(0, 0)]), strict=True)
        extent = min(xs) - _MARGIN, min(ys) - _MARGIN, max(xs) - min(xs) + 2 * _MARGIN, max(ys) - min(ys) + 2 * _MARGIN
        self.box = Box(*map(round, extent))

    def moments(self, figure: Shape | Line) -> Sequence[int]:
        """Those at which it has just taken a step."""
        return () if _is_backdrop(figure) else self._steps.get(_place(figure.at), ())

    def is_at_fault(self, figure: Shape | Line) -> bool:
        return _place(figure.at) in self._faults

    def tokens(self) -> Iterator[Token]:
        for (place, many), moments in self._tokens.items():
            figure = self._figures.get(place)
            if isinstance(figure, Line):
                yield Token(*_along(figure.points), many, figure.style == "message", moments)
            elif figure and not _is_backdrop(figure):
                box = figure.box
                yield Token(box.x + box.width - 6, box.y + 4, many, False, moments)

    @staticmethod
    def lines_of(label: Label) -> list[tuple[str, float]]:
        """Each line of its text, with its distance from the middle."""
        room = label.box.height if label.upright else label.box.width
        width = max(6, int((room - 4) / _LETTER_WIDTH))
        lines = wrap(label.text, width, break_long_words=len(label.text) > 3 * width, max_lines=_MOST_LINES)
        return [(line, 4 + _LINE_HEIGHT * (number - (len(lines) - 1) / 2)) for number, line in enumerate(lines)]

    @staticmethod
    def ends(line: Line) -> tuple[str, str]:
        """The transforms that put the origin at its start and at its end, with the x axis along the line."""
        legs = [leg for leg in pairwise(line.points) if leg[0] != leg[1]] or [(line.points[0], line.points[1])]
        return _frame(legs[0][0], *legs[0]), _frame(legs[-1][1], *legs[-1])


def _place(span: Span) -> _Place:
    return span.source.path, span.line, span.column


def _is_backdrop(figure: Shape | Line) -> bool:
    return isinstance(figure, Shape) and figure.outline == "band"


def _frame(origin: Point, start: Point, end: Point) -> str:
    angle = degrees(atan2(end[1] - start[1], end[0] - start[0]))
    return f"translate({origin[0]:.1f} {origin[1]:.1f}) rotate({angle:.1f})"


def _along(points: Sequence[Point]) -> Point:
    """The point halfway along a line."""
    left = sum(dist(*leg) for leg in pairwise(points)) / 2
    for start, end in pairwise(points):
        if 0 < left <= (length := dist(start, end)):
            return start[0] + (end[0] - start[0]) * left / length, start[1] + (end[1] - start[1]) * left / length
        left -= dist(start, end)
    return points[-1]
