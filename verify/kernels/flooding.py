# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""One round of compatibility flooding (Ouederni, Fahrenberg, Legay and Salaün, SAC 2017).

A round takes time in the product of the two graphs' sizes. It goes a row at a time, with all edges of the
second graph in one flat loop, so that no branch depends on how many edges a state has. What a notion of
compatibility asks for arrives as data.
"""

from __future__ import annotations

from typing import NamedTuple

import cython
import numpy as np
from numpy.typing import NDArray

from verify.kernels.graph import group_by, group_starts
from verify.model.lts import Flags, Ints


class Graph(NamedTuple):
    """Visible edges, the sends before the receives, and the silent edges in adjacency form.

    The edges that are `owed` need a match in the other graph. `order` lists the states so that each
    comes after those to which it has a silent edge.
    """

    sources: Ints
    labels: Ints
    targets: Ints
    owed: Flags
    sends: int
    silent_offsets: Ints
    silent_targets: Ints
    order: Ints


@cython.final
@cython.cclass
class _Side:
    sources: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    owed: cython.uchar[::1]
    sends: cython.int
    silent_offsets: cython.int[::1]
    silent_targets: cython.int[::1]
    order: cython.int[::1]
    offsets: cython.int[::1]
    by_source: cython.int[::1]
    debts: cython.int[::1]
    visible: cython.int[::1]
    moving: cython.int[::1]

    def __init__(self, graph: Graph) -> None:
        self.sources, self.labels, self.targets = graph.sources, graph.labels, graph.targets
        self.owed, self.sends, self.order = graph.owed.view(np.uint8), graph.sends, graph.order
        self.silent_offsets, self.silent_targets = graph.silent_offsets, graph.silent_targets
        offsets, self.by_source = group_by(graph.sources, len(graph.order))
        self.offsets, self.visible = offsets, np.diff(offsets)
        self.moving = graph.order[np.diff(graph.silent_offsets)[graph.order] > 0]
        self.debts = np.diff(group_starts(graph.sources[graph.owed], len(graph.order)))


@cython.final
@cython.cclass
class Propagation:
    """What the neighbours in one direction say of each pair of states.

    `likeness` compares each label of `rows` with each of `columns`. A pair that owes nothing is worth 1 if it
    is `sound`, else 0. If `leader` is 0 or 1, that graph's silent edges are followed first, and otherwise both
    at once. With `spare_edges_count`, a pair short of perfect is also diluted by edges that nothing needs.
    """

    rows: _Side
    columns: _Side
    likeness: cython.double[:, ::1]
    sound: cython.uchar[:, ::1]
    leader: cython.int
    spare_edges_count: cython.bint
    values: cython.double[:, ::1]
    sums: cython.double[::1]
    best_by_state: cython.double[::1]
    best_by_edge: cython.double[::1]

    def __init__(
        self,
        rows: Graph,
        columns: Graph,
        likeness: NDArray[np.float64],
        sound: Flags,
        leader: int | None,
        spare_edges_count: bool,
    ) -> None:
        self.rows, self.columns = _Side(rows), _Side(columns)
        self.likeness, self.sound = likeness, sound.view(np.uint8)
        self.leader, self.spare_edges_count = -1 if leader is None else leader, spare_edges_count
        self.values = np.empty(sound.shape)
        self.sums, self.best_by_state = np.empty(len(columns.order)), np.zeros(len(columns.order))
        self.best_by_edge = np.zeros(len(columns.sources))

    def update(self, degrees: cython.double[:, ::1], start: cython.int, stop: cython.int) -> None:
        """Work out the rows at these positions of their order. Those before them must be done."""
        position: cython.int
        with cython.nogil:
            for position in range(start, stop):
                self._sum_best_matches(self.rows.order[position], degrees)
                self._observe(self.rows.order[position])
                self._average(self.rows.order[position])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sum_best_matches(self, i: cython.int, degrees: cython.double[:, ::1]) -> cython.void:
        """For each pair in row `i`, add up the best match of each edge that it owes."""
        sources: cython.int[::1] = self.columns.sources
        labels: cython.int[::1] = self.columns.labels
        targets: cython.int[::1] = self.columns.targets
        owed: cython.uchar[::1] = self.columns.owed
        likeness: cython.double[:, ::1] = self.likeness
        sums: cython.double[::1] = self.sums
        by_state: cython.double[::1] = self.best_by_state
        by_edge: cython.double[::1] = self.best_by_edge
        j: cython.int
        position: cython.int
        theirs: cython.int
        for j in range(sums.shape[0]):
            sums[j] = 0
        for position in range(self.rows.offsets[i], self.rows.offsets[i + 1]):
            edge: cython.int = self.rows.by_source[position]
            label: cython.int = self.rows.labels[edge]
            target: cython.int = self.rows.targets[edge]
            first: cython.int = self.columns.sends if edge < self.rows.sends else 0
            last: cython.int = sources.shape[0] if edge < self.rows.sends else self.columns.sends
            if not self.rows.owed[edge]:
                for theirs in range(first, last):
                    match: cython.double = likeness[label, labels[theirs]] * degrees[target, targets[theirs]]
                    by_edge[theirs] = max(by_edge[theirs], match)
                continue
            for theirs in range(first, last):
                match = likeness[label, labels[theirs]] * degrees[target, targets[theirs]]
                by_edge[theirs] = max(by_edge[theirs], match)
                by_state[sources[theirs]] = max(by_state[sources[theirs]], match)
            for j in range(sums.shape[0]):
                sums[j] += by_state[j]
                by_state[j] = 0
        for theirs in range(sources.shape[0]):
            sums[sources[theirs]] += owed[theirs] * by_edge[theirs]
            by_edge[theirs] = 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _observe(self, i: cython.int) -> cython.void:
        """The paper's `obs-comp`, for row `i`. It selects by arithmetic, so that the compiler can use vectors."""
        sums: cython.double[::1] = self.sums
        values: cython.double[::1] = self.values[i]
        sound: cython.uchar[::1] = self.sound[i]
        their_debts: cython.int[::1] = self.columns.debts
        their_edges: cython.int[::1] = self.columns.visible
        own_debts: cython.int = self.rows.debts[i]
        own_edges: cython.int = self.rows.visible[i]
        spare: cython.int = self.spare_edges_count
        j: cython.int
        for j in range(sums.shape[0]):
            debts: cython.int = own_debts + their_debts[j]
            owes: cython.int = debts > 0
            diluted: cython.int = owes & spare & ((sums[j] != debts) | (sound[j] == 0))
            divisor: cython.int = max(debts, 1, diluted * max(own_edges, their_edges[j]))
            values[j] = (sums[j] + (1 - owes) * sound[j]) / divisor

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _average(self, i: cython.int) -> cython.void:
        """The paper's Definitions 4 and 5: average each pair with those that one silent edge leads to."""
        position: cython.int
        edge: cython.int
        down_count: cython.int = self.rows.silent_offsets[i + 1] - self.rows.silent_offsets[i]
        order: cython.int[::1] = self.columns.order if down_count else self.columns.moving
        for position in range(order.shape[0]):
            j: cython.int = order[position]
            across_count: cython.int = self.columns.silent_offsets[j + 1] - self.columns.silent_offsets[j]
            own: cython.double = self.values[i, j]
            down: cython.double = 0
            across: cython.double = 0
            for edge in range(self.rows.silent_offsets[i], self.rows.silent_offsets[i + 1]):
                down += self.values[self.rows.silent_targets[edge], j]
            for edge in range(self.columns.silent_offsets[j], self.columns.silent_offsets[j + 1]):
                across += self.values[i, self.columns.silent_targets[edge]]
            if self.leader < 0:
                down = _mean(down, down_count, own, self.rows.visible[i] > 0 or down_count == 0)
                across = _mean(across, across_count, own, self.columns.visible[j] > 0 or across_count == 0)
                self.values[i, j] = (down + across) / 2
            elif across_count == 0 or (self.leader == 0 and down_count > 0):
                self.values[i, j] = _mean(down, down_count, own, True)
            else:
                self.values[i, j] = _mean(across, across_count, own, True)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mean(total: cython.double, count: cython.int, own: cython.double, with_own: cython.bint) -> cython.double:
    return (total + own) / (count + 1) if with_own else total / count


def blend(
    degrees: cython.double[:, ::1],
    forward: Propagation,
    backward: Propagation,
    row_natures: cython.uchar[::1],
    column_natures: cython.uchar[::1],
    scale: cython.double,
) -> float:
    """Move each degree halfway to the weighted mean of its two propagations and its nature.

    Unless `scale` is 0, round half up to a multiple of 1 / `scale`. Returns the largest move.
    """
    ahead_values: cython.double[:, ::1] = forward.values
    behind_values: cython.double[:, ::1] = backward.values
    ahead_debts: cython.int[::1] = forward.columns.debts
    behind_debts: cython.int[::1] = backward.columns.debts
    fresh: cython.double[::1] = np.empty(degrees.shape[1])
    largest: cython.double = 0
    i: cython.int
    j: cython.int
    with cython.nogil:
        for i in range(degrees.shape[0]):
            for j in range(degrees.shape[1]):
                ahead: cython.int = max(1, forward.rows.debts[i] + ahead_debts[j])
                behind: cython.int = max(1, backward.rows.debts[i] + behind_debts[j])
                total: cython.double = ahead * ahead_values[i, j] + behind * behind_values[i, j]
                total += row_natures[i] == column_natures[j]
                fresh[j] = (degrees[i, j] + total / (ahead + behind + 1)) / 2
            for j in range(degrees.shape[1] if scale else 0):
                # A decimal half such as 0.145 may be stored a hair too low, and must still round up.
                fresh[j] = cython.cast(cython.longlong, (fresh[j] + 1e-15) * scale + 0.5) / scale
            for j in range(degrees.shape[1]):
                largest = max(largest, abs(degrees[i, j] - fresh[j]))
                degrees[i, j] = fresh[j]
    return largest
