# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The blocks of a signature refinement, and how they split.

A round signs the dirty states, those whose successors changed block, and splits blocks by signature. The
largest part keeps its block, so a state moves O(log n) times and a chain costs no more than its length.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists

from verify.model.lts import Ints
from verify.model.progress import tick

SLICE = cython.declare(cython.longlong, 1 << 23)
"""The effort between two pauses, in which progress is shown and Ctrl-C is heard."""
DIRTY = cython.declare(cython.int, 1)
"""The lowest bit of a state's flags. The others are a subclass's own."""


class Partition:
    """Blocks, and how they split. A subclass signs the dirty states and says which a move makes dirty.

    A dirty state can do something with a block that is newer than its own last split, and a clean state
    cannot. So the clean states of a block form one part, which no dirty state joins.
    """

    def __init__(self, offsets: Ints, labels: Ints, targets: Ints, signature_items: int) -> None:
        self.offsets, self.labels, self.targets = offsets, labels, targets
        n = self.n = len(offsets) - 1
        self.block, self.size, self.parent, self.born, self.largest = (np.zeros(n + 1, np.int32) for _ in range(5))
        self.group, self.group_size, self.group_block, self.moved, self.head = (
            np.zeros(n + 1, np.int32) for _ in range(5)
        )
        self.links, self.flags = np.empty((n, 2), np.int32), np.empty(n, np.uint8)
        self.dirty = np.empty(n + 1, np.int32)
        self.entering, self.sources = np.zeros(2 * n + 2, np.int32), np.empty(len(targets) + 1, np.int32)
        self.signatures = Lists(n + 1, signature_items)
        self.size[0], self.blocks = n, 1
        self.rounds = self.moved_count = self.effort = 0
        self.indexed = self.linked = False
        self._sign_all_afresh(DIRTY)

    def refine(self, left: cython.int = 0, right: cython.int = 0) -> bool:
        """Refine until the partition is stable, which gives True, or until the two states part."""
        while self.dirty_count and self.block[left] == self.block[right]:
            self.effort = 0
            with cython.nogil:
                while self.dirty_count and self.block[left] == self.block[right] and self.effort < SLICE:
                    if not self._sign():
                        break
                    self._split()
                    if self.block[left] == self.block[right]:
                        self._find_dirty()
                        self.signatures.clear(min(self.dirty_count, 2 * self.signatures.hashed))
            tick("Refining, blocks", self.blocks)
            self._pause(left, right)
        return self.block[left] == self.block[right]

    def result(self) -> tuple[Ints, Ints, Ints]:
        """Each state's block; and for each block, the one that it left and the round in which it did."""
        return (
            np.asarray(self.block)[: self.n],
            np.asarray(self.parent)[: self.blocks],
            np.asarray(self.born)[: self.blocks],
        )

    def _pause(self, left: cython.int, right: cython.int) -> None:
        """Called between slices of work, which may be in the middle of a round."""

    def _sign_all_afresh(self, flags: int) -> None:
        np.asarray(self.flags)[:], np.asarray(self.dirty)[: self.n] = flags, np.arange(self.n, dtype=np.int32)
        self.dirty_count, self.signed_count, self.largest[: self.blocks] = self.n, 0, 0
        self.signatures.clear(0)

    def _sign(self) -> cython.bint:
        """Set `group` for each dirty state, going on from `signed`. False if it must pause first."""
        return False

    def _is_due_to_pause(self) -> cython.bint:
        return self.effort > 2 * SLICE

    def _find_dirty(self) -> cython.void:
        """Fill `dirty`, in ascending order, from `moved`."""

    def _group_of(self, b: cython.int, end: cython.Py_ssize_t) -> cython.int:
        """The group of the drafted signature. Most blocks have one, and so are spared the hash table."""
        if not self.largest[b]:
            self.largest[b] = self.signatures.keep(end) + 1
        elif not self.signatures.equals(self.largest[b] - 1, end):
            return self.signatures.intern(end)
        return self.largest[b] - 1

    def _split(self) -> cython.void:
        groups: cython.int = self.signatures.count
        g: cython.int
        b: cython.int
        i: cython.int
        state: cython.int
        self.rounds += 1
        self.moved_count = self.signed_count = 0
        self.linked = self.linked and self.dirty_count < self.n >> 3
        for g in range(groups):
            self.group_size[g] = 0
        for i in range(self.dirty_count):
            self.group_size[self.group[self.dirty[i]]] += 1
        for g in range(groups):
            b = self.group_block[g] = self.signatures.items[self.signatures.starts[g]]
            self.size[b] -= self.group_size[g]
            if self.group_size[g] > self.group_size[self.largest[b] - 1]:
                self.largest[b] = g + 1
        for g in range(groups):
            b = self.group_block[g]
            if self.largest[b] == g + 1:
                self.largest[b] = 0
                if self.group_size[g] > 2 * cython.cast(cython.longlong, self.size[b]):
                    if self.size[b]:
                        self._move_clean(b)
                    self.size[b] = self.group_size[g]
                    continue
            self.group_block[g] = self._new_block(b, self.group_size[g])
        for i in range(self.dirty_count):
            state = self.dirty[i]
            self.flags[state] = 0
            if self.block[state] != self.group_block[self.group[state]]:
                self._move(state, self.group_block[self.group[state]])
        self.dirty_count = 0

    def _new_block(self, parent: cython.int, size: cython.int) -> cython.int:
        self.parent[self.blocks], self.born[self.blocks], self.size[self.blocks] = parent, self.rounds, size
        self.head[self.blocks] = -1
        self.blocks += 1
        return self.blocks - 1

    def _move_clean(self, b: cython.int) -> cython.void:
        new: cython.int = self._new_block(b, self.size[b])
        state: cython.int
        following: cython.int
        if not self.linked:
            self.linked = True
            for state in range(self.blocks):
                self.head[state] = -1
            for state in range(self.n):
                self._link(state)
        state = self.head[b]
        while state >= 0:
            following = self.links[state, 1]
            if not self.flags[state] & DIRTY:
                self._move(state, new)
            state = following

    def _move(self, state: cython.int, b: cython.int) -> cython.void:
        if self.linked:
            if self.links[state, 0] >= 0:
                self.links[self.links[state, 0], 1] = self.links[state, 1]
            else:
                self.head[self.block[state]] = self.links[state, 1]
            if self.links[state, 1] >= 0:
                self.links[self.links[state, 1], 0] = self.links[state, 0]
        self.block[state] = b
        if self.linked:
            self._link(state)
        self.moved[self.moved_count] = state
        self.moved_count += 1

    def _link(self, state: cython.int) -> cython.void:
        first: cython.int = self.head[self.block[state]]
        self.links[state, 0], self.links[state, 1] = -1, first
        if first >= 0:
            self.links[first, 0] = state
        self.head[self.block[state]] = state

    def _index_sources(self) -> cython.void:
        state: cython.int
        edge: cython.int
        key: cython.Py_ssize_t
        if self.indexed:
            return
        self.indexed = True
        for edge in range(self.targets.shape[0]):
            self.entering[2 * cython.cast(cython.Py_ssize_t, self.targets[edge]) + (self.labels[edge] != 0) + 1] += 1
        edge = 0
        for key in range(1, self.entering.shape[0]):
            self.entering[key], edge = edge, edge + self.entering[key]
        for state in range(self.n):
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                key = 2 * cython.cast(cython.Py_ssize_t, self.targets[edge]) + (self.labels[edge] != 0) + 1
                self.sources[self.entering[key]] = state
                self.entering[key] += 1

    def _soil(self, state: cython.int) -> cython.void:
        if not self.flags[state] & DIRTY:
            self.flags[state] |= DIRTY
            self.dirty[self.dirty_count] = state
            self.dirty_count += 1

    def _order_dirty(self, has_all_flagged: cython.bint) -> cython.void:
        state: cython.int
        i: cython.int
        if not has_all_flagged or self.dirty_count <= self.n >> 5:
            for i in range(self.dirty_count):  # Between rounds, the signatures' room is free.
                self.signatures.items[i] = self.dirty[i]
            for i in range(self.signatures.sort(0, self.dirty_count)):
                self.dirty[i] = self.signatures.items[i]
            return
        self.dirty_count = 0
        for state in range(self.n):
            self.dirty[self.dirty_count] = state
            self.dirty_count += self.flags[state] & DIRTY

    def _soil_silent_sources(self, start: cython.int, within_block: cython.bint) -> cython.void:
        """Close the dirty states from `start` on under silent steps backwards."""
        state: cython.Py_ssize_t
        i: cython.int
        while start < self.dirty_count:
            state = self.dirty[start]
            for i in range(self.entering[2 * state], self.entering[2 * state + 1]):
                if not within_block or self.block[self.sources[i]] == self.block[state]:
                    self._soil(self.sources[i])
            start += 1
