"""What an mCRL2 model, or a formula itself, declares about data: sorts, constructors, maps and equations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from verify.logics.mu.syntax import Node
from verify.logics.mu.values import FALSE, LEAST, LIST, SET, TRUE, Arbitrary, Interval, Open, Term, Value

_CONTAINERS = {"List": LIST, "Set": SET, "FSet": SET}

Symbol = tuple[str, int]
"""A name or a sign, and how many arguments it takes."""


class Signature(NamedTuple):
    arguments: tuple[str, ...]
    result: str


class Constructor(NamedTuple):
    """`projections` names each argument, and `recogniser` the test for it. A name that is not given is empty."""

    name: str
    arguments: tuple[str, ...] = ()
    projections: tuple[str, ...] = ()
    recogniser: str = ""


class Equation(NamedTuple):
    """`variables` has the sort of each."""

    condition: Node | None
    left: Node
    right: Node
    variables: Mapping[str, str]


def _booleans() -> dict[str, list[Constructor]]:
    return {"Bool": [Constructor(FALSE.head), Constructor(TRUE.head)]}


@dataclass
class Specification:
    """`model` is the file that declares all that a formula may name, if the user gave one."""

    model: str = ""
    aliases: dict[str, str] = field(default_factory=dict)
    constructors: dict[str, list[Constructor]] = field(default_factory=_booleans)
    maps: dict[Symbol, set[Signature]] = field(default_factory=dict)
    equations: dict[Symbol, list[Equation]] = field(default_factory=dict)

    def resolved(self, sort: str) -> str:
        while sort in self.aliases:
            sort = self.aliases[sort]
        return sort

    def container(self, sort: str) -> tuple[str, str] | None:
        """`LIST` or `SET`, and the sort of the items."""
        kind, _, rest = self.resolved(sort).partition("(")
        return (_CONTAINERS[kind], rest[:-1]) if kind in _CONTAINERS else None

    def admits(self, sort: str, value: Value) -> bool:
        """Whether a value may be of a sort, by its outermost form and its first item."""
        sort = self.resolved(sort)
        if isinstance(value, Arbitrary) and value.sort in self.constructors:
            return value.sort == sort
        if isinstance(value, Open) and not isinstance(value, Interval):
            return True
        if sort in LEAST:
            return not isinstance(value, Term) and (value if isinstance(value, int) else value.high) >= LEAST[sort]
        if container := self.container(sort):
            if not isinstance(value, Term) or value.head != container[0]:
                return False
            return all(self.admits(container[1], item) for item in value.arguments[:1])
        if sort in self.constructors:
            return isinstance(value, Term) and any(value.head == own.name for own in self.constructors[sort])
        if not isinstance(value, Term):
            return not self.model or sort == "Real"
        heads = {LIST, SET, *(own.name for owns in self.constructors.values() for own in owns)}
        return not self.model or value.head not in heads

    def ranks(self, heads: Sequence[str]) -> list[int] | None:
        """Where these constructors stand in the one structure that has them all, which is how mCRL2 orders them."""
        orders = ([own.name for own in owns] for sort, owns in self.constructors.items() if _is_ordered(sort))
        found = {tuple(map(order.index, heads)) for order in orders if set(heads) <= set(order)}
        return list(found.pop()) if len(found) == 1 else None

    def nodes(self) -> Iterator[Node]:
        for equations in self.equations.values():
            for condition, left, right, _ in equations:
                yield from (node for root in (condition, left, right) if root for node in root.walk())


def _is_ordered(sort: str) -> bool:
    return sort == "Bool" or sort.startswith("struct ")
