# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Hash-consing: one depth-first pass that merges the states which have the same steps into states already merged.

Without cycles that gives the strong bisimilarity classes (Dovier, Piazza and Policriti). Where the search closes a
cycle, the state that it returns to is kept apart from all others. The blocks are then still a bisimulation, though
not the coarsest. A protocol that keeps returning to a few idle states shrinks to a fraction before any refining.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists

from verify.model.lts import Flags, Ints

# In place of a block.
UNSEEN = cython.declare(cython.int, -1)
ON_PATH = cython.declare(cython.int, -2)

# A signature is 0, and then its entries: a label times LABEL plus a block, or FINAL.
LABEL = cython.declare(cython.longlong, 1 << 32)
FINAL = cython.declare(cython.longlong, 0x7FFFFFFF << 32)


def acyclic_blocks(graph: tuple[Ints, Ints, Ints]) -> Ints | None:
    """Each state's class under strong bisimilarity, or None as soon as a cycle is met."""
    search = _Search(graph, None, False)
    return search.result()[0] if search.run(False, len(graph[0])) else None


def consed(graph: tuple[Ints, Ints, Ints], final: Flags | None, branching: bool) -> tuple[Ints, Ints] | None:
    """Each state's block, and for each block the member that has all its steps. None as soon as too few merge.

    The blocks are a strong bisimulation, or else a branching one that keeps divergence.
    """
    search = _Search(graph, final, branching)
    return search.result() if search.run(True, 64 + len(graph[0]) // 64) else None


@cython.final
@cython.cclass
class _Search:
    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    final: cython.uchar[::1]
    branching: cython.bint
    block: cython.int[::1]
    owners: cython.int[::1]
    signatures: Lists

    def __init__(self, graph: tuple[Ints, Ints, Ints], final: Flags | None, branching: bool) -> None:
        self.offsets, self.labels, self.targets = graph
        n = len(graph[0]) - 1
        self.final = np.zeros(n, np.uint8) if final is None else np.ascontiguousarray(final).view(np.uint8)
        self.branching, self.block, self.owners = branching, np.full(n, UNSEEN, np.int32), np.empty(n, np.int32)
        self.signatures = Lists(n, 2 * (n + len(graph[1]) + 2))

    def result(self) -> tuple[Ints, Ints]:
        return np.asarray(self.block), np.asarray(self.owners)[: self.signatures.count]

    def run(self, past_cycles: cython.bint, slack: cython.longlong) -> bool:
        """False if it gave up, as it does once the blocks and the path outnumber `slack` and a quarter of the rest."""
        path: cython.int[:, ::1] = np.empty((self.block.shape[0], 2), np.int32)  # Rows of a state, and its next edge.
        depth: cython.int = -1
        root: cython.int = self.block.shape[0]  # Explorers number breadth first, so from the end successors are done.
        finished: cython.int = 0
        state: cython.int
        target: cython.int
        edge: cython.int
        with cython.nogil:
            while (depth >= 0 or root) and self.signatures.count + depth <= slack + (finished >> 2):
                if depth < 0:
                    root -= 1
                    if self.block[root] != UNSEEN:
                        continue
                    depth, path[0, 0], path[0, 1], self.block[root] = 0, root, self.offsets[root], ON_PATH
                state, edge = path[depth, 0], path[depth, 1]
                while edge < self.offsets[state + 1] and self.block[self.targets[edge]] >= 0:
                    edge += 1
                if edge == self.offsets[state + 1]:
                    if self.block[state] == ON_PATH:
                        self.block[state] = self._block_of(state)
                    depth, finished = depth - 1, finished + 1
                    continue
                path[depth, 1], target = edge, self.targets[edge]
                if self.block[target] == UNSEEN:
                    depth += 1
                    path[depth, 0], path[depth, 1], self.block[target] = target, self.offsets[target], ON_PATH
                elif past_cycles:
                    self.signatures.items[self.signatures.top], self.owners[self.signatures.count] = 0, target
                    self.block[target] = self.signatures.keep(self.signatures.top + 1)
                else:
                    break
        return finished == self.block.shape[0]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _block_of(self, state: cython.int) -> cython.int:
        """A state that offers no more than the newest block that it enters silently is in that block."""
        below: cython.int = -1
        edge: cython.int
        if self.branching:
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                below = max(below, -1 if self.labels[edge] else self.block[self.targets[edge]])
            if below >= 0 and self.signatures.includes(below, self._draft(state, below)):
                return below
        self.owners[self.signatures.count] = state
        return self.signatures.intern(self._draft(state, -1))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _draft(self, state: cython.int, left_out: cython.longlong) -> cython.Py_ssize_t:
        """The end of the state's signature, without one entry."""
        end: cython.Py_ssize_t = self.signatures.top + 1
        entry: cython.longlong
        edge: cython.int
        self.signatures.items[end - 1] = 0
        for edge in range(self.offsets[state], self.offsets[state + 1]):
            entry = cython.cast(cython.longlong, self.labels[edge]) * LABEL
            entry += cython.cast(cython.longlong, self.block[self.targets[edge]])
            self.signatures.items[end] = entry
            end += entry != left_out and (end == self.signatures.top + 1 or entry != self.signatures.items[end - 1])
        self.signatures.items[end] = FINAL
        return self.signatures.sort(self.signatures.top + 1, end + self.final[state])
