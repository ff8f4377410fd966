"""Places in the user's files. They travel with a model from its parser to the report."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate


@dataclass(frozen=True, eq=False)
class Source:
    """The text of a file, or of an excerpt that begins at `first_line`. Lines end in a bare newline."""

    path: str
    text: str = field(repr=False)
    first_line: int = 1

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def line(self, number: int) -> str:
        index = number - self.first_line
        return self.lines[index] if 0 <= index < len(self.lines) else ""

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int) -> int:
        """Where in the text this line starts."""
        return self._line_starts[line - self.first_line]

    def statement(self, number: int) -> "Span":
        """The place of all that stands on a line before a `#`."""
        code = self.line(number).partition("#")[0].rstrip()
        return Span(self, number, len(code) - len(code.lstrip()) + 1, len(code.lstrip()))

    def span(self, offset: int, length: int = 0) -> "Span":
        """The place of the character at `offset` in the text."""
        index = bisect_right(self._line_starts, offset) - 1
        return Span(self, self.first_line + index, offset - self._line_starts[index] + 1, length)


@dataclass(frozen=True, eq=False, kw_only=True)
class Excerpt(Source):
    """Text made up for a parser, whose places show the lines of the `original`."""

    original: Source

    def line(self, number: int) -> str:
        return self.original.line(number)


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one line, counted from 1. A length of 0 points at the column alone."""

    source: Source
    line: int
    column: int = 1
    length: int = 0

    @property
    def text(self) -> str:
        """The whole line."""
        return self.source.line(self.line)

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}"
