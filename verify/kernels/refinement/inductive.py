# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Strong bisimilarity, and branching bisimilarity by the inductive signatures of Martens and Laveaux.

Large strong rounds compare digests, but a partition counts as stable only once it has been signed exactly.
Under branching bisimilarity, every silent transition must lead to a lower-numbered state.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.refinement.partition import Partition

from verify.kernels.refinement.digests import digest
from verify.model.lts import Ints

# An entry of a signature is a label times LABEL plus a block, or for a silent step in a block, INERT plus a group.
LABEL = cython.declare(cython.longlong, 1 << 32)
INERT = cython.declare(cython.longlong, 0x7FFFFFFF << 32)

# The bits of a state's flags.
DIRTY = cython.declare(cython.int, 1)
MOVED = cython.declare(cython.int, 2)


@cython.final
@cython.cclass
class Inductive(Partition):
    """Strong or branching bisimilarity.

    Unless `in_step`, a block whose signing split off little waits until nothing else is dirty. That keeps a
    state with many transitions from being signed again for each link of a chain, but rounds are then no
    longer moves of the game: `waited` says whether it happened.
    """

    branching: cython.bint
    in_step: cython.bint
    waited = cython.declare(cython.bint, visibility="readonly")
    cost: cython.int[::1]
    waiting: cython.int[::1]
    waiting_count: cython.int
    scans_left: cython.int
    most_edges: cython.int
    digests: cython.longlong[::1]
    fewest_digested: cython.int
    digested_in: cython.int

    def __init__(
        self,
        offsets: Ints,
        labels: Ints,
        targets: Ints,
        branching: bool,
        in_step: bool = False,
        worth_digesting: int = 1 << 15,
    ) -> None:
        """`worth_digesting` is the number of dirty states that pay for starting a thread."""
        self.most_edges = np.diff(offsets).max()
        Partition.__init__(self, offsets, labels, targets, 2 * len(offsets) + len(targets) + self.most_edges)
        self.branching, self.in_step, self.waited = branching, in_step, False
        self.cost, self.waiting = np.zeros(self.n + 1, np.int32), np.empty(self.n, np.int32)
        self.waiting_count, self.scans_left = 0, 6
        self.digests, self.digested_in = np.empty(self.n, np.int64), -1
        self.fewest_digested = self.n + 1 if branching else worth_digesting

    def _pause(self, left: cython.int, right: cython.int) -> None:
        if self.dirty_count >= self.fewest_digested:
            dirty = np.asarray(self.dirty)[: self.dirty_count]
            digest(
                (self.offsets, self.labels, self.targets), self.most_edges, self.block, dirty, np.asarray(self.digests)
            )
            self.digested_in = self.rounds
        elif not self.dirty_count and self.digested_in >= 0 and self.block[left] == self.block[right]:
            self.fewest_digested, self.digested_in = self.n + 1, -1
            self._sign_shared_blocks()

    def _sign_shared_blocks(self) -> None:
        """A block of one state cannot split, whatever the digests said."""
        state: cython.int
        for state in range(self.n):
            self.flags[state] = DIRTY if self.size[self.block[state]] > 1 else 0
            self.dirty[self.dirty_count] = state
            self.dirty_count += self.flags[state]
        self.signatures.clear(0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sign(self) -> cython.bint:
        entry: cython.longlong
        previous: cython.longlong
        i: cython.int
        state: cython.int
        own: cython.int
        edge: cython.int
        target: cython.int
        below: cython.int
        end: cython.Py_ssize_t
        if self.dirty_count >= self.fewest_digested:
            if self.digested_in != self.rounds:
                return False  # `_pause` makes this round's digests.
            for i in range(self.dirty_count):
                own, end = self.block[self.dirty[i]], self.signatures.top + 2
                self.signatures.items[end - 2], self.signatures.items[end - 1] = own, self.digests[i]
                self.group[self.dirty[i]] = self._group_of(own, end)
            return True
        for i in range(self.signed_count, self.dirty_count):
            if self._is_due_to_pause():
                self.signed_count = i
                return False
            state = self.dirty[i]
            own, end = self.block[state], self.signatures.top + 1
            self.signatures.items[end - 1], previous = own, -1
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                target = self.targets[edge]
                if self.branching and self.labels[edge] == 0 and self.block[target] == own:
                    entry = INERT + cython.cast(cython.int, self.group[target] + 1 if self.flags[target] & DIRTY else 0)
                else:
                    entry = cython.cast(cython.longlong, self.labels[edge]) * LABEL
                    entry += cython.cast(cython.longlong, self.block[target])
                self.signatures.items[end] = entry
                end, previous = end + (entry != previous), entry  # Repeats are common, and need not be sorted.
            self.effort += self.offsets[state + 1] - self.offsets[state] + 1
            end = self.signatures.sort(self.signatures.top + 1, end)
            # A state that offers no more than the latest group that it enters silently is in that group.
            if self.signatures.items[end - 1] > INERT:
                below = self.signatures.items[end - 1] - INERT - 1
                if self.signatures.includes(below, end - 1):
                    self.group[state] = below
                    continue
            self.group[state] = self._group_of(own, end)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_dirty(self) -> cython.void:
        if self.moved_count > self.n >> 4:
            self._scan()
        elif self.moved_count and self.scans_left:
            self.scans_left -= 1  # Many systems settle in these few scans, and never need the index.
            self._scan()
        elif self.moved_count or self.waiting_count:
            self._follow_sources()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _scan(self) -> cython.void:
        state: cython.int
        edge: cython.int
        i: cython.int
        seen: cython.int
        # Where many moved, it is cheaper to sign every state than to ask which need it.
        signs_all: cython.bint = self.moved_count > self.n >> (4 if self.digested_in >= 0 else 2)
        for i in range(0 if signs_all else self.moved_count):
            self.flags[self.moved[i]] |= MOVED
        self.waiting_count = 0
        for state in range(self.n):
            if self.size[self.block[state]] == 1:
                continue
            seen, edge = signs_all or self.flags[state] & DIRTY, self.offsets[state]
            while not seen and edge < self.offsets[state + 1]:
                if self.branching and self.labels[edge] == 0 and self.block[self.targets[edge]] == self.block[state]:
                    seen = self.flags[self.targets[edge]] & DIRTY
                else:
                    seen = self.flags[self.targets[edge]] & MOVED
                edge += 1
            if seen:
                self.flags[state] |= DIRTY
                self.dirty[self.dirty_count] = state
                self.dirty_count += 1
        for i in range(0 if signs_all else self.moved_count):
            self.flags[self.moved[i]] &= DIRTY
        self.effort += self.n

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _follow_sources(self) -> cython.void:
        state: cython.Py_ssize_t
        source: cython.int
        i: cython.int
        j: cython.int
        self._index_sources()
        for i in range(self.moved_count):
            state = self.moved[i]
            for j in range(self.entering[2 * state], self.entering[2 * state + 2]):
                source = self.sources[j]
                if self.flags[source] or self.size[self.block[source]] == 1:
                    continue
                if self.branching and j < self.entering[2 * state + 1] and self.block[source] == self.block[state]:
                    continue
                if self.cost[self.block[source]] > 1024:
                    self.flags[source] = DIRTY
                    self.waiting[self.waiting_count] = source
                    self.waiting_count += 1
                else:
                    self._soil(source)
        if self.dirty_count:
            self.waited = self.waited or self.waiting_count > 0
        else:
            for i in range(self.waiting_count):
                self.dirty[i] = self.waiting[i]
            self.dirty_count, self.waiting_count = self.waiting_count, 0
        j = self.dirty_count
        if self.branching:
            self._soil_silent_sources(0, True)
        if not self.in_step:
            self._weigh(j)
        if self.branching or (self.dirty_count > self.n >> 5 and not self.waiting_count):
            self._order_dirty(self.waiting_count == 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _weigh(self, direct: cython.int) -> cython.void:
        """A block's cost is the work that signing it takes beyond a fair share for the `direct` dirty states."""
        i: cython.int
        state: cython.int
        extra: cython.longlong
        for i in range(self.dirty_count):
            self.cost[self.block[self.dirty[i]]] = 0
        for i in range(self.dirty_count):
            state = self.dirty[i]
            extra = self.offsets[state + 1] - self.offsets[state] - (64 if i < direct else 0)
            self.cost[self.block[state]] = max(-(1 << 30), min(1 << 30, self.cost[self.block[state]] + extra))
