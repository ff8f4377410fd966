"""Formulas of linear temporal logic."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from verify.model.source import Span

FINAL, DEADLOCK = "final", "deadlock"


@dataclass(frozen=True, slots=True)
class Does:
    """The step from this position has the action: `name`, `?name`, `Peer!name` or `Peer?name`."""

    name: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class IsIn:
    party: str
    state: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Is:
    """The configuration is `final`, or a `deadlock`."""

    quality: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Compound:
    """`true`, `false`; `!`, `X`, `F`, `G`; `->`, `<->`, `U`, `W`, `R`; or `&` or `|` of any number of operands."""

    operator: str
    operands: tuple["Formula", ...] = ()
    at: Span | None = field(default=None, compare=False)


Atom = Does | IsIn | Is
Formula = Atom | Compound


def subformulas(formula: Formula) -> Iterator[tuple[Formula, int]]:
    """Each part, from left to right, with its depth."""
    pending = [(formula, 0)]
    while pending:
        part, depth = pending.pop()
        yield part, depth
        if isinstance(part, Compound):
            pending += [(operand, depth + 1) for operand in reversed(part.operands)]


def atoms(formula: Formula) -> list[Atom]:
    return list(dict.fromkeys(part for part, _ in subformulas(formula) if not isinstance(part, Compound)))
