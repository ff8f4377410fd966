"""Where a model departs from the user's files, and the doubts that come of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from verify.model.errors import LimitReached
from verify.model.source import Span


class Promise(Enum):
    """What is still certain of a step that an approximation added."""

    NOTHING = auto()
    """It may not exist, so a state that has no other step may be stuck."""
    ONE_OF = auto()
    """Whenever it is enabled, one of the state's steps with an equal `Gap` is real, as with the branches of a test."""
    EVENTUALLY = auto()
    """As `ONE_OF`, and a run that keeps coming back here takes it in the end, as with the exit of a counting loop."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Why steps were added to a model or dropped from it.

    `reason` is a clause, such as "the value of $i is not followed through this loop". `remedy` is a sentence that
    says what would help, and is empty if nothing is known to. Neither repeats the place. `promise` is about one added
    step, and is left out of equality so that the branches of a test can differ in it.

    A step is `uninterpreted` if its guard is right, but reads Booleans that stand for conditions which are not
    understood. Two such steps match if their guards do.
    """

    reason: str
    at: Span | None = None
    remedy: str = ""
    promise: Promise = field(default=Promise.NOTHING, compare=False)
    uninterpreted: bool = False

    def __str__(self) -> str:
        return f"{self.reason}{f' ({self.at})' if self.at else ''}. {self.remedy}".rstrip()


class FullQueue(Gap):
    """A send was dropped for `--bound`. Unlike other gaps, this leaves a system that the user can ask for."""


class Undecided(LimitReached):
    """A search got as far as its `finding`, which these gaps keep from being a verdict."""

    def __init__(self, finding: str, gaps: Sequence[Gap]) -> None:
        super().__init__(finding, gaps)
        self.finding, self.gaps = finding, gaps

    def __str__(self) -> str:
        return f"{self.finding}, but {self.gaps[0]}"


class Imprecise(Undecided):
    """The view of the system is too coarse for the question. A finer one may settle it."""


class Unconfirmed(Imprecise):
    """A witness rests on an added step, which is the last of the transitions in this `run` of one `party`."""

    def __init__(self, gap: Gap, party: str = "", run: tuple[Any, ...] = ()) -> None:
        super().__init__("a run against it was found in the model and could not be confirmed", [gap])
        self.party, self.run = party, run


@dataclass(frozen=True, slots=True)
class Crash:
    """The uncaught fault that ended an instance, and where it was raised."""

    fault: str
    at: Span | None = None
