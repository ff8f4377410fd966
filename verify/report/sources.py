"""The user's files as a report shows them: whole if they are short, else the lines around what is marked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from verify.model.source import Source, Span

MOST_LINES, MOST_CHARACTERS, LONGEST_LINE = 2000, 120_000, 400
_CONTEXT, _OPENING, _DEEPEST_INDENT = 3, 60, 16


class Piece(NamedTuple):
    """A stretch of a line, and the moments at which the step in it is taken."""

    text: str
    moments: list[int]


@dataclass
class Line:
    """`suspect` is its rank among the suspects, from 1. `steps` holds the moments at which each stretch is taken.

    It `is_named` if a finding is about it, which does not make it wrong.
    """

    number: int
    text: str = ""
    suspect: int | None = None
    is_named: bool = False
    steps: dict[tuple[int, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    moments: list[int] = field(default_factory=list)
    focus: int = 0

    @property
    def indent(self) -> int:
        """How far in the line goes on, if it wraps."""
        return min(len(self.text) - len(self.text.lstrip()), _DEEPEST_INDENT)

    def pieces(self) -> Iterator[Piece]:
        """Of a very long line, only the part around its last mark."""
        first = max(0, self.focus - LONGEST_LINE // 4) if len(self.text) > LONGEST_LINE else 0
        last = min(len(self.text), first + LONGEST_LINE)
        cuts = sorted({first, last, *(end for ends in self.steps for end in ends if first < end < last)})
        yield Piece("…" * (first > 0), [])
        for start, stop in pairwise(cuts):
            moments = [m for (a, b), moments in self.steps.items() if a <= start and stop <= b for m in moments]
            yield Piece(self.text[start:stop], moments)
        yield Piece("…" * (last < len(self.text)), [])


class Sheet:
    """One file. Of a streamed file, only the marked lines are known."""

    def __init__(self, path: str, whole: Source | None = None) -> None:
        self.path, self.whole = path, whole
        self.marked: dict[int, Line] = {}

    @property
    def complete(self) -> bool:
        whole = self.whole
        return whole is not None and len(whole.text) <= MOST_CHARACTERS and len(whole.lines) <= MOST_LINES

    def lines(self) -> list[Line]:
        if self.whole is None:
            return [self.marked[number] for number in sorted(self.marked)]
        count = len(self.whole.lines) - (self.whole.lines[-1] == "")
        near = {number + offset for number in self.marked for offset in range(-_CONTEXT, _CONTEXT + 1)}
        numbers = range(1, count + 1) if self.complete else sorted(near) or range(1, _OPENING + 1)
        return [self.marked.get(n) or Line(n, self.whole.line(n)) for n in numbers if 1 <= n <= count]


class Sheets:
    def __init__(self, sources: Iterable[Source]) -> None:
        self.by_path = {source.path: Sheet(source.path, source) for source in sources}

    def mark(self, span: Span) -> Line:
        source = span.source
        sheet = self.by_path.setdefault(source.path, Sheet(source.path))
        if source.first_line == 1:
            sheet.whole = source  # What was checked, even if the file has changed since.
        line = sheet.marked.setdefault(span.line, Line(span.line, (sheet.whole or source).line(span.line)))
        line.focus = span.column
        return line

    def step(self, places: Iterable[Span], moment: int) -> None:
        for span in places:
            line = self.mark(span)
            line.steps[span.column - 1, span.column - 1 + span.length].append(moment)
            line.moments.append(moment)
