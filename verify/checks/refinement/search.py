"""Does one system stay within what another allows?

Unless they walk side by side with no choice, both are first reduced together, by the coarsest cheap bisimilarity that
preserves the preorder. States that the two share are then one vertex, at which every search stops. Final marks
count if both systems have them, as something observed at the end of a trace.

Where the search for a preorder proves hard, two kinds of cheaper search run beside it. One tries each state
after a single trace, and can refute; the other looks for a simulation, and can prove.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from verify.graphs.quotient import Arrays, Bisimilarity, Union, shared_labels
from verify.kernels.graph import breadth_first, distinct, path_through
from verify.kernels.inclusion import Inclusion
from verify.kernels.pairing import Pairing
from verify.kernels.refinement.inductive import Inductive
from verify.kernels.simulation import Simulation
from verify.kernels.strategy import Strategy
from verify.model.errors import LimitReached
from verify.model.lts import LTS, SILENT, Flags, Ints
from verify.model.progress import tick
from verify.model.tuning import tuning

LEFT, RIGHT = 0, 1


class Preorder(StrEnum):
    WEAK_TRACE = "weak-trace"
    TRACE = "trace"
    SIMULATION = "simulation"
    WEAK_SIMULATION = "weak-simulation"
    FAILURES = "failures"
    FAILURES_DIVERGENCES = "failures-divergences"

    @property
    def weak(self) -> bool:
        return self not in (Preorder.TRACE, Preorder.SIMULATION)

    @property
    def simulation(self) -> bool:
        return self.endswith("simulation")

    @property
    def refusals(self) -> bool:
        return self.startswith("failures")

    @property
    def divergences(self) -> bool:
        return self is Preorder.FAILURES_DIVERGENCES

    @property
    def reduction(self) -> Bisimilarity:
        """Plain branching bisimilarity would not do for failures: it makes a silent cycle a stable state."""
        if self.refusals:
            return Bisimilarity.DIVERGENCE_BRANCHING
        return Bisimilarity.BRANCHING if self.weak else Bisimilarity.STRONG


_FINER = {
    Preorder.TRACE: (Preorder.SIMULATION,),
    Preorder.WEAK_TRACE: (Preorder.SIMULATION, Preorder.WEAK_SIMULATION),
    Preorder.WEAK_SIMULATION: (Preorder.SIMULATION,),
}
COARSER = {Preorder.SIMULATION: Preorder.TRACE, Preorder.WEAK_SIMULATION: Preorder.WEAK_TRACE}


class _Entrant(NamedTuple):
    """A search for a fault of one side. One for a finer preorder only proves, and a hasty one only refutes."""

    side: int
    search: Inclusion | Simulation
    proves: bool = True
    refutes: bool = True


@dataclass(frozen=True)
class Excess:
    """After `trace`, the side `acting` has a label or mark that the other lacks; or a refusal, if `label` is -1."""

    acting: int
    trace: Ints
    label: int


@dataclass(frozen=True)
class LostGame:
    acting: int
    solved: Simulation


Fault = Excess | LostGame


@dataclass(frozen=True)
class Pair:
    """Two systems, and the one graph in which they are compared. `history` is that of its reduction, if any."""

    systems: tuple[LTS, LTS]
    union: Union
    history: Arrays | None = None

    @classmethod
    def whole(cls, systems: tuple[LTS, LTS], union: Union) -> Self:
        return cls(systems, replace(union, graph=distinct(*union.graph)))

    @classmethod
    def reduced(cls, systems: tuple[LTS, LTS], union: Union, relation: Bisimilarity) -> Self | None:
        """None if the two are bisimilar."""
        partition = Inductive(*union.graph, branching=not relation.strong)
        partition.refine()
        block, parent, born = partition.result()
        del partition
        if block[union.initial[LEFT]] == block[union.initial[RIGHT]]:
            return None
        quotient, blocks = union.merged(block, by_lowest=True, keep_inert=relation.strong), np.empty_like(born)
        for before, after in zip(union.vertices, quotient.vertices, strict=True):
            blocks[after] = block[before]
        return cls(systems, quotient, (blocks, parent, born))

    def initial(self, side: int) -> int:
        return self.union.initial[side]

    def first_fault(
        self, preorder: Preorder, sides: Sequence[int], most: int, effort: float = math.inf
    ) -> Fault | None:
        """As `fault`, by the plain search alone. Only this is sure to find a shortest trace."""
        return _race([_Entrant(side, self._search(preorder, side)) for side in sides], most, effort)

    def fault(self, preorder: Preorder, sides: Sequence[int], most: int, effort: float = math.inf) -> Fault | None:
        """A fault of one of the sides. Raises `LimitReached` if that needs more than `most` positions in one
        search, or more than about `effort` steps."""
        entrants = [_Entrant(side, self._search(preorder, side)) for side in sides]
        offsets, labels, _ = self.union.graph
        with suppress(LimitReached):
            return _race(entrants, min(most, len(offsets) + len(labels)), min(effort, tuning().patience * len(labels)))
        sides = [entrant.side for entrant in entrants]
        for side in sides:
            if excess := self._towards_unknown_action(preorder, side, most):
                return excess
        for side in sides:
            entrants.append(
                _Entrant(side, self._search(COARSER.get(preorder, preorder), side, once=True), proves=False)
            )
            entrants += [_Entrant(side, self._search(p, side), refutes=False) for p in _FINER.get(preorder, ())]
        return _race(entrants, most, effort)

    def reachable_labels(self, side: int) -> Flags:
        """For each label and mark, whether the side can come to it."""
        offsets, labels, targets = self.union.graph
        is_reached = breadth_first(offsets, targets, [self.initial(side)])[1] != -2
        return np.bincount(labels[np.repeat(is_reached, np.diff(offsets))], minlength=self.union.cycle_mark + 1) > 0

    def _towards_unknown_action(self, preorder: Preorder, side: int, most: int) -> Fault | None:
        """Try just the shortest run to an action that the other side never does, as new vertices of the graph."""
        (offsets, labels, targets), final = self.union.graph, self.union.final_mark
        is_unknown = self.reachable_labels(side) & ~self.reachable_labels(1 - side)
        is_unknown[SILENT] = is_unknown[final:] = False
        if not is_unknown.any():
            return None
        run = path_through(offsets, targets, self.initial(side), is_unknown[labels])
        first, steps = len(offsets) - 1, np.arange(1, len(run) + 1, dtype=np.int32)
        ends = offsets[-1] + np.append(steps, steps[-1])
        graph = (np.append(offsets, ends), np.append(labels, labels[run]), np.append(targets, first + steps))
        search = Inclusion(
            graph, final, self.initial(1 - side), first, preorder.weak, False, preorder.divergences, False
        )
        with suppress(LimitReached):
            return _race([_Entrant(side, search)], most, math.inf)
        return None

    def _search(self, preorder: Preorder, acting: int, once: bool = False) -> Inclusion | Simulation:
        question = (self.union.graph, self.union.final_mark, self.initial(1 - acting), self.initial(acting))
        if not preorder.simulation:
            return Inclusion(*question, preorder.weak, preorder.refusals, preorder.divergences, once)
        # The later the reduction told two vertices apart, the more alike they are.
        parted = Strategy(self.union.graph, self.history, False, False).parted if self.history else lambda *_: 0
        return Simulation(*question, preorder.weak, parted)


def compare(
    systems: tuple[LTS, LTS],
    preorder: Preorder,
    sides: Sequence[int],
    most: int,
    *,
    reduce: bool = True,
    effort: float = math.inf,
) -> tuple[Pair | None, Fault | None]:
    """The graph that was searched and a fault of one of the sides. Bisimilar systems need no search."""
    alphabet, relation = shared_labels(systems), preorder.reduction
    pairing = Pairing(*systems, *alphabet[1])
    if reduce and pairing.matched:
        return None, None
    side_by_side = pairing.is_forced(preorder.weak)
    del pairing
    union = Union.of(systems, relation, alphabet)
    if not reduce:
        pair = Pair.whole(systems, union)
        return pair, pair.fault(preorder, sides, most, effort)
    if side_by_side:
        # They mostly go on so, and then the search costs less than a reduction.
        with suppress(LimitReached):
            pair, size = Pair.whole(systems, union), sum(map(len, union.graph[:2]))
            return pair, pair.first_fault(preorder, sides, min(most, size), min(effort, 2 * size))
        del pair
    quotient = Pair.reduced(systems, union, relation)
    del union
    return quotient, quotient.fault(preorder, sides, most, effort) if quotient else None


def _race(entrants: list[_Entrant], most: int, effort: float) -> Fault | None:
    """Let the searches take turns, since one may be much the easiest. Those of a side that is cleared are removed."""
    spent = 0
    while spent <= effort and (running := [entrant for entrant in entrants if entrant.search.size <= most]):
        spent += tuning().turn
        for entrant in running:
            side, search, proves, refutes = entrant
            if entrant not in entrants or not search.advance(tuning().turn):
                tick("Comparing, positions", search.size)
            elif search.failed and refutes:
                if isinstance(search, Simulation):
                    return LostGame(side, search)
                return Excess(side, search.trace(), search.fault)
            elif not search.failed and proves:
                entrants[:] = [other for other in entrants if other.side != side]
            else:
                entrants.remove(entrant)
    if entrants:
        raise LimitReached(f"the comparison stopped at {most:,} pairs of states; raise --max-states to go on.")
    return None
