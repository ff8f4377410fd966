"""Small edits to a user's file that might mend a failure, and the clues that say which to try first.

A cost is in units of one step back along the witness. Repairs are tried from the cheapest on.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from verify.model.source import Source, Span

FAR = 12.0
"""The distance of a line on which the witness has no place."""


class Change(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Repair(NamedTuple):
    """`doing` completes the sentence "... makes it hold". The changes are to the source of `at`, and do not overlap."""

    at: Span
    doing: str
    cost: float
    changes: tuple[Change, ...]

    def applied(self) -> Source:
        text = self.at.source.text
        for start, end, new in sorted(self.changes, reverse=True):
            text = text[:start] + new + text[end:]
        return Source(self.at.source.path, text, self.at.source.first_line)


@dataclass(frozen=True)
class Clues:
    """`distances` says how far from the fault the witness passes each place.

    `wanted` has the names of the actions that others offer or wait for there, the likeliest first, and `known` those
    that the other files have at all.
    """

    distances: Mapping[Span, float]
    wanted: Sequence[str] = ()
    known: Sequence[str] = ()
    delivered: Collection[str] = ()
    """The messages that found a receiver on the way, and so are spelled rightly."""

    @cached_property
    def lines(self) -> Mapping[tuple[str, int], float]:
        nearest: dict[tuple[str, int], float] = {}
        for span, distance in self.distances.items():
            key = (span.source.path, span.line)
            nearest[key] = min(distance, nearest.get(key, FAR))
        return nearest

    @cached_property
    def _places(self) -> Mapping[tuple[str, int, int], float]:
        return {(span.source.path, span.line, span.column): distance for span, distance in self.distances.items()}

    def of_line(self, at: Span) -> float:
        return self.lines.get((at.source.path, at.line), FAR)

    def of_place(self, at: Span) -> float:
        """Another place on a line of the witness is a little further off."""
        return self._places.get((at.source.path, at.line, at.column), min(FAR, self.of_line(at) + 2))


def replacing(at: Span, text: str) -> Change:
    start = at.source.offset(at.line) + at.column - 1
    return Change(start, start + at.length, text)
