"""The one verdict type. Every front renders this value, and no check formats its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, Self

import numpy as np

from verify.model.errors import InternalError
from verify.model.lts import LTS, Ints, Path
from verify.model.source import Span
from verify.model.steps import State, Step


class Outcome(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Run:
    """Steps from `start`. An infinite run repeats `steps[loop:]` for ever.

    `offers` is what the system could do where the run ends, if that is part of the explanation.
    """

    system: str
    start: State
    steps: Sequence[Step]
    loop: int | None = None
    offers: Sequence[Step] | None = None

    @classmethod
    def through(
        cls,
        lts: LTS,
        transitions: Sequence[int] | Ints,
        *,
        loop: int | None = None,
        offers: Sequence[int] | Ints | None = None,
    ) -> Self:
        """The run of `lts` along these transitions, replayed to make sure that it is one."""
        transitions = np.asarray(transitions, np.int32)
        reached = np.append(lts.initial, lts.targets[transitions])
        before, after = lts.offsets[reached[:-1]], lts.offsets[reached[:-1] + 1]
        if not ((before <= transitions) & (after > transitions)).all():
            raise InternalError(f"a witness is not a run of {lts.name}")
        if loop is not None and reached[loop] != reached[-1]:
            raise InternalError(f"the loop of a witness does not close in {lts.name}")
        if lifted := lts.origin.lifted_run(lts, transitions, [] if offers is None else list(offers), loop):
            return cls.through(lifted[0], lifted[1], loop=lifted[3], offers=None if offers is None else lifted[2])
        on_offer = None if offers is None else Path(lts, offers)
        return cls(lts.name, lts.state(lts.initial), Path(lts, transitions), loop, on_offer)

    @property
    def lts(self) -> LTS | None:
        """The system to which the state numbers belong."""
        return self.steps.lts if isinstance(self.steps, Path) else None

    @property
    def end(self) -> State:
        return self.steps[-1].target if self.steps else self.start


@dataclass(frozen=True)
class Remark:
    """A sentence, the lines that it is about, and the remarks that stand under it."""

    text: str
    places: tuple[Span, ...] = ()
    under: tuple["Remark", ...] = ()


@dataclass(frozen=True)
class Section:
    title: str
    remarks: Sequence[Remark]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Listing:
    """Text whose layout matters, such as a diff."""

    title: str
    text: str


Detail = Section | Table | Listing


@dataclass(frozen=True)
class Witness:
    """Why a check fails: the runs that lead to the fault, and `findings` on what is wrong there.

    `kind` is a word for programs, such as `deadlock`. A comparison has a run for each side.
    """

    kind: str
    runs: tuple[Run, ...] = ()
    findings: tuple[Remark, ...] = ()


class Blames(Enum):
    """Which of a check's models may be at fault."""

    NONE = auto()
    ALL = auto()
    AS_FOUND = auto()
    """All, but the check names the cause itself, so no repairs are tried."""
    ALL_BUT_THE_FIRST = auto()
    """The first is the reference."""


@dataclass(frozen=True)
class Suspect:
    """A line that may need to be edited, and why.

    If the change in `reason` makes the check hold, `edited` has the path and the new text of each file that it changes.
    """

    at: Span
    reason: str
    edited: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)

    @property
    def is_repair(self) -> bool:
        return bool(self.edited)


@dataclass(frozen=True)
class Verdict:
    """`summary` is the answer in one sentence. `fields` holds the command's own JSON fields.

    `assumptions` say what was taken for granted, and `caveats` what might make a `holds` hollow.
    """

    outcome: Outcome
    summary: str
    witness: Witness | None = None
    details: tuple[Detail, ...] = ()
    assumptions: tuple[str, ...] = ()
    caveats: tuple[Remark, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    suspects: tuple[Suspect, ...] = ()
    """Of a failure, the likeliest first."""
    is_answer: bool = True
    """False if no question was asked, so that `holds` means only that the work was done."""

    @property
    def heading(self) -> str:
        """The word that a person is shown for the outcome."""
        return self.outcome if self.is_answer or self.outcome is not Outcome.HOLDS else "done"

    def __post_init__(self) -> None:
        if self.outcome is Outcome.FAILS and self.witness is None:
            raise InternalError(f"a failure has no witness: {self.summary}")

    def assuming(self, *sentences: str) -> Self:
        return replace(self, assumptions=tuple(dict.fromkeys(sentences + self.assumptions)))


def all_of(verdicts: Sequence[Verdict]) -> Verdict:
    """The first failure, else the first unknown, else that all hold."""
    for outcome in (Outcome.FAILS, Outcome.UNKNOWN):
        if worst := next((verdict for verdict in verdicts if verdict.outcome is outcome), None):
            return worst
    return replace(verdicts[0], summary=" ".join(verdict.summary for verdict in verdicts))
