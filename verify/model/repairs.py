"""Small edits to a user's file that might mend a failure, and the clues that say which to try first.

Edits are tried from the cheapest on. In every notation the cost of one is the sum of three things: how seldom people
make its kind of slip, how far from the fault the witness passes its place, and what speaks against it in the files.
One step back along the witness costs a half.
"""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from verify.model.automaton import Action, Direction
from verify.model.source import Source, Span

FAR = 8.0
"""The distance of a line on which the witness has no place."""
DOUBT = 1.0
"""The cost of one sign that the text was meant as it stands, or that an edit only hides the fault."""


class Slip(Enum):
    """What went wrong, if an edit is the right one."""

    REVISION = auto()
    """A change since the old version."""
    CONDITION = auto()
    NAME = auto()
    TARGET = auto()
    COPY = auto()
    """A step is missing that similar places have."""
    OMISSION = auto()
    KIND = auto()
    """A choice for a fork, or a send for a receive."""
    EXCESS = auto()
    ORDER = auto()
    FINALITY = auto()


_COSTS = {
    Slip.REVISION: -1.0,
    Slip.CONDITION: -0.2,
    Slip.NAME: 0.2,
    Slip.TARGET: 0.3,
    Slip.COPY: 0.4,
    Slip.OMISSION: 0.5,
    Slip.KIND: 0.7,
    Slip.EXCESS: 1.0,
    Slip.ORDER: 1.2,
    Slip.FINALITY: 1.3,
}


class Change(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Repair(NamedTuple):
    """`doing` completes the sentence "... makes it hold". The changes are to the source of `at`, and do not overlap.

    `doubt` is its cost besides that of the slip.
    """

    at: Span
    slip: Slip
    doing: str
    doubt: float
    changes: Sequence[Change]

    @property
    def cost(self) -> float:
        return _COSTS[self.slip] + self.doubt

    @property
    def rewrites(self) -> list[tuple[str, str]]:
        """The old and the new text of each change."""
        return [(self.at.source.text[start:end], new) for start, end, new in self.changes]

    def applied(self) -> Source:
        text = self.at.source.text
        for start, end, new in sorted(self.changes, reverse=True):
            text = text[:start] + new + text[end:]
        return Source(self.at.source.path, text, self.at.source.first_line)


Use = tuple[Direction, str]
"""A send or a receive of a message, whoever the peer is."""
Menu = Set[str]
"""The messages that a state sends or receives."""


def use_of(action: Action) -> Use:
    return action.direction, action.message


@dataclass(frozen=True)
class Clues:
    """What the witness and the other files tell about one file. Actions are as that file would have them."""

    distances: Mapping[Span, float]
    """How far from the fault the witness passes each place."""
    meant: Mapping[Action, float] = field(default_factory=dict)
    """The actions that others offer, wait for or have at all, each with the doubt that it is the missing one."""
    surplus: Mapping[Use, int] = field(default_factory=dict)
    """For each action that the others have, in how many more places than theirs it is written."""
    delivered: Collection[str] = ()
    """The messages that found a receiver on the way."""
    sequels: Callable[[Use], Sequence[Menu]] = lambda _: ()
    """What the others go on with after an action."""
    reference: str | None = None
    """The name of the reference, if it is defined in the same file."""

    @cached_property
    def _lines(self) -> Mapping[tuple[str, int], float]:
        nearest: dict[tuple[str, int], float] = {}
        for span, distance in self.distances.items():
            key = (span.source.path, span.line)
            nearest[key] = min(distance, nearest.get(key, FAR))
        return nearest

    @cached_property
    def _places(self) -> Mapping[tuple[str, int, int], float]:
        return {(span.source.path, span.line, span.column): distance for span, distance in self.distances.items()}

    def of_line(self, at: Span) -> float:
        return self._lines.get((at.source.path, at.line), FAR)

    def of_place(self, at: Span) -> float:
        """Another place on a line of the witness is a little further off."""
        return self._places.get((at.source.path, at.line, at.column), min(FAR, self.of_line(at) + 2 * DOUBT))

    def trust(self, use: Use) -> float:
        """What speaks against renaming or dropping a step: the others have one for it, and it has met theirs."""
        surplus = self.surplus.get(use)
        if surplus is None:
            return DOUBT * (use[1] in self.delivered)
        return -DOUBT / 2 if surplus > 0 else DOUBT * (1 + (use[1] in self.delivered))


def replacing(at: Span, text: str) -> Change:
    start = at.source.offset(at.line) + at.column - 1
    return Change(start, start + at.length, text)
