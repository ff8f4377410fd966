"""Regression suites: command lines with what is expected of them, and what came of each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from verify.model.errors import InputError
from verify.model.source import Span

if TYPE_CHECKING:
    from verify.model.modal import Property


@dataclass(frozen=True)
class Expectation:
    """`path=value` or `path~value`, about a field of the result's JSON."""

    path: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.path}{self.operator}{self.value}"


class Relation(NamedTuple):
    """How a query's first process must stand to its second. `name` is that of an equivalence or a preorder."""

    kind: Literal["equivalence", "refines", "refined by", "divergence"]
    name: str = ""


@dataclass(frozen=True)
class Query:
    """A Workbench query: relations that must all hold of two process terms, a formula for one, or else its size.

    `era` tells the file's notation which definitions were in force.
    """

    terms: tuple[Span, ...]
    era: int
    relations: tuple[Relation, ...] = ()
    formula: "Property | None" = None
    inputs: tuple[str, ...] = ()
    """The other files that its file reads, named from that file's folder."""


@dataclass(frozen=True)
class Check:
    """A command line or a query, to be run in the folder of `file`. `text` is the check as its author wrote it.

    `expected` is a verdict or `error`, or None for a query whose answer was never recorded. A check that
    cannot be run has an `error` if that is its author's mistake, and otherwise says why it is `unsupported`.
    """

    file: str
    line: int
    text: str
    words: tuple[str, ...] = ()
    expected: str | None = None
    expectations: tuple[Expectation, ...] = ()
    comment: str = ""
    error: InputError | None = None
    unsupported: str = ""
    query: Query | None = None

    @property
    def folder(self) -> Path:
        return Path(self.file).parent

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def case_names(checks: Iterable[Check]) -> Iterator[str]:
    """Distinct names for the checks of a file. They leave the line out, so that they last when lines are added."""
    seen: Counter[str] = Counter()
    for check in checks:
        name = " ".join(check.text.replace("::", ": :").replace("\0", "").split())  # pytest splits a name at '::'.
        seen[name] += 1
        yield name + f" ({seen[name]})" * (seen[name] > 1)


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    MALFORMED = "malformed"
    UNFINISHED = "unfinished"
    """It timed out, its process died, or it met a bug of ours."""
    ANSWERED = "answered"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Report:
    """`reason` is one line on the status, and `message` all that the command said.

    `places` are the files and lines of its findings, with paths as the check names them.
    """

    check: Check
    status: Status
    reason: str = ""
    verdict: str | None = None
    message: str = ""
    places: tuple[tuple[str, int], ...] = ()
    seconds: float = 0.0

    @property
    def is_bad(self) -> bool:
        return self.status in (Status.FAILED, Status.MALFORMED, Status.UNFINISHED)

    @property
    def explanation(self) -> str:
        return "\n\n".join(filter(None, [self.reason, self.message]))
