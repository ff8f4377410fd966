"""An ebBP choreography, the same for every dialect: a graph whose nodes compare by identity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from verify.graphs.search import closure
from verify.model.approximation import Gap
from verify.model.source import Span


class Kind(StrEnum):
    SHARED_STATE = "shared state"
    ACTIVITY = "activity"
    DECISION = "decision"
    CHOICE = "XOR fork"
    FORK = "fork"
    JOIN = "join"
    RACE = "join that does not wait"
    PASSAGE = "way into or out of a nested collaboration"
    END = "end state"


class Guard(NamedTuple):
    """`expression` is the outcome for which a branch of a decision is taken."""

    name: str
    expression: str


class Link(NamedTuple):
    target: "Node"
    at: Span
    guard: Guard | None = None
    resets_timer: bool = True


@dataclass(eq=False)
class Node:
    """An activity, a join or a passage has one link at most, and only the links of a decision have guards."""

    kind: Kind
    name: str
    at: Span
    links: list[Link] = field(default_factory=list, repr=False)
    timeout: Link | None = field(default=None, repr=False)

    @property
    def leaving(self) -> list[Link]:
        return [*self.links, self.timeout] if self.timeout else self.links

    def __str__(self) -> str:
        return f"the {self.kind} '{self.name}'"


@dataclass(frozen=True, eq=False)
class Collaboration:
    """`nodes` are those that `start` reaches, `notes` says what else the file holds, and `gaps` what is not read."""

    name: str
    start: Link
    nodes: tuple[Node, ...]
    notes: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True, eq=False)
class Choreography:
    """`outermost` names the collaborations that are no part of another."""

    collaborations: Mapping[str, Collaboration]
    outermost: tuple[str, ...]


def reached(start: Node, *, avoiding: Node | None = None) -> Iterator[Node]:
    """Nearest first."""
    return iter(closure([start], lambda node: (link.target for link in node.leaving if link.target is not avoiding)))
