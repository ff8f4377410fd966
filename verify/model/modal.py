"""Formulas of Hennessy-Milner logic with recursion, as a flat graph: a witness can be a million deep."""

from array import array
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from verify.model.lts import Ints
from verify.model.source import Span

Actions = frozenset[str | None] | None
"""The actions of a modality, with None for the silent one; or None for all."""


class Op(IntEnum):
    """Each operator at an even number has its dual next to it."""

    TRUE = 0
    FALSE = 1
    OR = 2
    AND = 3
    DIAMOND = 4
    BOX = 5
    WEAK_DIAMOND = 6
    WEAK_BOX = 7
    MIN = 8
    MAX = 9
    NOT = 10
    UNTIL = 12
    """`left until <a> right`: silent steps through states that satisfy `left`, then `a` into `right`."""
    FINAL = 14
    LOOPS = 16
    """The state lies on a cycle of silent steps."""


class FixedPoint(NamedTuple):
    """Of several that recur in a play, the one of least `depth` decides. A repetition such as `a*` has no name."""

    name: str
    at: Span | None
    depth: float


class Property(Protocol):
    """A formula as it was read. What its modalities and quantifiers range over may depend on the system."""

    @property
    def counts_steps(self) -> bool:
        """Whether it may tell branching bisimilar systems apart."""

    @property
    def ignores_stuttering(self) -> bool:
        """Whether it means the same modulo branching bisimilarity, though its modalities may be strong."""
        return not self.counts_steps

    @property
    def needs_all_labels(self) -> bool:
        return False

    @property
    def suits_a_quotient(self) -> bool:
        """Whether it means the same modulo branching bisimilarity, and costs more to check than the quotient does."""
        return False

    @property
    def sees_silence(self) -> bool:
        """Whether it names the silent action, or passes over it."""

    def names(self, action: str) -> bool: ...

    def over(self, actions: Sequence[str]) -> "Formula":
        """What it means for a system with these visible actions."""


@dataclass
class Formula(Property):
    """Node `i` applies `ops[i]` to `lefts[i]` and `rights[i]`, with the actions `modalities[kinds[i]]`.

    A variable is its fixed-point node, so recursion is a cycle in the graph.
    """

    ops: "array[int]" = field(default_factory=lambda: array("i"))
    lefts: "array[int]" = field(default_factory=lambda: array("i"))
    rights: "array[int]" = field(default_factory=lambda: array("i"))
    kinds: "array[int]" = field(default_factory=lambda: array("i"))
    modalities: dict[Actions, int] = field(default_factory=dict)
    root: int = 0
    variables: dict[int, FixedPoint] = field(default_factory=dict)
    mentions: dict[str, Span | None] = field(default_factory=dict)
    """Where the user first names each action."""
    wanted: dict[int, str] = field(default_factory=dict)
    """For some diamonds, the action as the user would write it."""
    assumptions: tuple[str, ...] = ()
    postponed: set[int] = field(default_factory=set)
    """Nodes that are not yet made, since a fixed point with parameters may have infinitely many."""
    unfold: Callable[[Sequence[int], bool], None] | None = None
    """Makes these postponed nodes. If it is told that the formula may not grow, it names the limit instead."""
    is_pruned: bool = False
    """Whether `kernels.modal` chose its parts, and so is not the one to confirm it."""

    @property
    def counts_steps(self) -> bool:
        return not {Op.DIAMOND, Op.BOX, Op.UNTIL, Op.LOOPS}.isdisjoint(self.ops)

    @property
    def sees_silence(self) -> bool:
        is_weak = not {Op.WEAK_DIAMOND, Op.WEAK_BOX, Op.UNTIL, Op.LOOPS}.isdisjoint(self.ops)
        return is_weak or any(actions and None in actions for actions in self.modalities)

    def over(self, actions: Sequence[str]) -> "Formula":
        return self

    def names(self, action: str) -> bool:
        return action in self.mentions

    def copy(self) -> "Formula":
        return Formula(**{name: copy(value) for name, value in vars(self).items()})

    def add(self, op: int, left: int = -1, right: int = -1, kind: int = -1) -> int:
        """Add a node, which becomes the root."""
        self.root = len(self.ops)
        self.ops.append(op)
        self.lefts.append(left)
        self.rights.append(right)
        self.kinds.append(kind)
        return self.root

    def add_sequence(self, op: int, kinds: Ints) -> None:
        """Put modalities before the last node, so that they read in this order."""
        operands = np.arange(len(self.ops) - 1, len(self.ops) - 1 + len(kinds), dtype=np.int32)
        for column, values in ((self.ops, op), (self.lefts, operands), (self.rights, -1), (self.kinds, kinds[::-1])):
            column.frombytes(np.full(len(kinds), values, np.int32).tobytes())
        self.root = len(self.ops) - 1

    def modality(self, actions: Actions) -> int:
        return self.modalities.setdefault(actions, len(self.modalities))
