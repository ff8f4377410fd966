"""The compatibility matrix and the two global measures (sections 2.2 and 3.3 of the paper).

Departures: a pair that owes a match keeps its score outside DF, where Definitions 2 and 3 would zero it; and a
pair's weights are the numbers of matches that it owes. From all ones the rounds only descend, so they converge,
although unidirectional complementarity is no contraction.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.checks.compatibility.notions import SENDS, Notion
from verify.checks.compatibility.pairs import Pairs
from verify.checks.compatibility.service import Service
from verify.kernels.flooding import Graph, Propagation, blend
from verify.kernels.graph import group_by
from verify.kernels.threads import each
from verify.model.automaton import Direction
from verify.model.lts import SILENT
from verify.model.progress import tick
from verify.model.tuning import tuning

Degrees = NDArray[np.float64]

SETTLED = 1e-6
"""Flooding stops when no cell moves by this much."""
_ROWS_AT_ONCE = 256
"""Ctrl-C gets in between."""


class Matrix(NamedTuple):
    """`degrees` has a row for each block of the first service, and a column for each of the second."""

    degrees: Degrees
    rounds: int
    notion: Notion

    def global_degree(self, threshold: float) -> float:
        """Algorithm 1: the mean of the degrees that reach the threshold, times the share of states that have one."""
        high = self.degrees >= threshold
        if not high.any():
            return 0.0
        matched = np.mean([high.any(axis=1 - side).mean() for side in self.notion.served])
        return float(self.degrees[high].mean() * matched)

    def average(self) -> float:
        """The mean of each state's best degree."""
        return float(np.mean([self.degrees.max(axis=1 - side).mean() for side in self.notion.served]))


def flood(pairs: Pairs, notion: Notion, most_rounds: int | None, digits: int | None) -> Matrix:
    first, second = pairs.services
    forward, backward = (
        Propagation(
            _graph(first, owed[0], backward=reverse),
            _graph(second, owed[1], backward=reverse),
            pairs.likeness.degrees,
            sound,
            notion.complementer,
            notion.spare_transitions_count,
        )
        for owed, sound, reverse in (
            (notion.leaving, pairs.sound_blocks, False),
            (notion.entering, pairs.reachable_blocks(), True),
        )
    )
    degrees = np.ones((first.blocks, second.blocks))
    natures = _natures(first), _natures(second)

    def update(propagation: Propagation) -> None:
        for start in range(0, first.blocks, _ROWS_AT_ONCE):
            propagation.update(degrees, start, min(start + _ROWS_AT_ONCE, first.blocks))

    rounds, move = 0, 1.0
    while move >= SETTLED and rounds != most_rounds:
        if degrees.size < tuning().worth_a_thread:
            update(forward)
            update(backward)
        else:
            tick("Flooding, rounds", rounds, most_rounds)
            each(update, (forward, backward))
        move = blend(degrees, forward, backward, *natures, 0 if digits is None else 10**digits)
        rounds += 1
    return Matrix(degrees, rounds, notion)


def _graph(service: Service, owed: Collection[Direction], *, backward: bool) -> Graph:
    sources, labels, targets = service.collapsed
    order = np.arange(service.blocks, dtype=np.int32)
    if backward:
        sources, targets, order = targets, sources, order[::-1].copy()
    silent, sends = labels == SILENT, service.directed(SENDS)[labels]
    visible = np.append(np.flatnonzero(sends), np.flatnonzero(~sends & ~silent))
    silent_offsets, by_source = group_by(sources[silent], service.blocks)
    return Graph(
        sources[visible],
        labels[visible],
        targets[visible],
        service.directed(owed)[labels[visible]],
        int(sends.sum()),
        silent_offsets,
        targets[silent][by_source],
        order,
    )


def _natures(service: Service) -> NDArray[np.uint8]:
    """A bit for being final, and one for being initial."""
    natures = service.final_blocks.astype(np.uint8)
    natures[service.block[service.lts.initial]] |= 2
    return natures
