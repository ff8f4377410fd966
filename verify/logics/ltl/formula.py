"""Formulas of linear temporal logic."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from verify.graphs.search import preorder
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


def subformulas(formula: Formula) -> Iterator[Formula]:
    return preorder([formula], lambda part: part.operands if isinstance(part, Compound) else ())


def atoms(formula: Formula) -> list[Atom]:
    return list(dict.fromkeys(part for part in subformulas(formula) if not isinstance(part, Compound)))
