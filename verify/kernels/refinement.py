# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Signature refinement: the coarsest partition in which the states of a block can do the same things.

A round signs the dirty states, those whose successors changed block, and splits blocks by signature. The
largest part keeps its block, so a state moves O(log n) times and a chain costs no more than its length.
Large strong rounds compare digests, but a partition counts as stable only once it has been signed exactly.

`Inductive` decides strong bisimilarity, and branching bisimilarity by the inductive signatures of Martens
and Laveaux. `Saturated` takes whole weak or branching steps, so that round k parts exactly the states that
an attacker can part in k moves; it costs as much as those steps are many. Label 0 is silent. Except under
strong bisimilarity, every silent transition must lead to a lower-numbered state.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists

from verify.kernels.arrays import grown
from verify.kernels.digests import digest
from verify.kernels.steps import Steps
from verify.model.lts import Ints
from verify.model.progress import tick

# An entry of a signature is a label and a block. For a silent step inside a block it is INERT and a group.
INERT = cython.declare(cython.int, 0x7FFFFFFF)
LOW = cython.declare(cython.longlong, 0xFFFFFFFF)
HIGHEST = cython.declare(cython.longlong, 0x7FFFFFFFFFFFFFFF)
SLICE = cython.declare(cython.longlong, 1 << 23)

WORTH_DIGESTING = 1 << 15
"""The dirty states that pay for starting a thread."""

# In place of a block, during a depth-first search.
UNSEEN = cython.declare(cython.int, -1)
ON_PATH = cython.declare(cython.int, -2)

# The bits of a state's flags.
DIRTY = cython.declare(cython.int, 1)
MOVED = cython.declare(cython.int, 2)
REACHES_MOVED = cython.declare(cython.int, 4)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _entry(high: cython.longlong, low: cython.longlong) -> cython.longlong:
    return cython.cast(cython.longlong, high) << 32 | cython.cast(cython.longlong, low)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sort_unique(items: cython.longlong[::1], start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Returns the new end. As much room again must follow `end`."""
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    item: cython.longlong
    if end - start < 2:
        return end
    if end - start > 12:
        return _merge_sort(items, start, end)
    for i in range(start + 1, end):  # Insertion, with no branch that cannot be predicted.
        item = items[i]
        for j in range(start, i):
            items[j], item = min(items[j], item), max(items[j], item)
        items[i] = item
    j = start
    for i in range(start + 1, end):
        j += items[i] != items[j]
        items[j] = items[i]
    return j + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _merge_sort(items: cython.longlong[::1], start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Merges the ascending runs in pairs, back and forth, so a union of a few sorted sets is nearly linear."""
    spare: cython.Py_ssize_t = end
    i: cython.Py_ssize_t = start
    j: cython.Py_ssize_t
    middle: cython.Py_ssize_t
    stop: cython.Py_ssize_t
    first: cython.Py_ssize_t
    out: cython.Py_ssize_t
    merges: cython.int = 2
    a: cython.longlong
    b: cython.longlong
    while merges > 1 or i != start:
        first = out = spare if i == start else start
        merges = 0
        while i < end:
            middle = _run_end(items, i, end)
            j, stop = middle, _run_end(items, middle, end)
            while i < middle or j < stop:
                a, b = items[i] if i < middle else HIGHEST, items[j] if j < stop else HIGHEST
                items[out] = min(a, b)
                out, i, j = out + 1, i + (a <= b), j + (b <= a)
            i, merges = stop, merges + 1
        i, end = first, out
    return end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_end(items: cython.longlong[::1], i: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while i + 1 < end and items[i] < items[i + 1]:
        i += 1
    return min(i + 1, end)


def distinct(offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1]) -> tuple[Ints, Ints, Ints]:
    """Each state's transitions once, sorted by label and target."""
    arrays = (np.zeros_like(offsets), np.empty_like(labels), np.empty_like(targets))
    new_offsets: cython.int[::1] = arrays[0]
    new_labels: cython.int[::1] = arrays[1]
    new_targets: cython.int[::1] = arrays[2]
    items: cython.longlong[::1] = np.empty(2 * int(np.diff(offsets).max(initial=0)), np.int64)
    count: cython.int = 0
    state: cython.int
    i: cython.int
    with cython.nogil:
        for state in range(offsets.shape[0] - 1):
            for i in range(offsets[state], offsets[state + 1]):
                items[i - offsets[state]] = _entry(labels[i], targets[i])
            for i in range(_sort_unique(items, 0, offsets[state + 1] - offsets[state])):
                new_labels[count], new_targets[count] = items[i] >> 32, items[i] & LOW
                count += 1
            new_offsets[state + 1] = count
    return arrays[0], arrays[1][:count], arrays[2][:count]


def is_distinct(offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1]) -> bool:
    """Whether `distinct` would change nothing."""
    state: cython.int
    i: cython.int
    for state in range(offsets.shape[0] - 1):
        for i in range(offsets[state] + 1, offsets[state + 1]):
            if _entry(labels[i - 1], targets[i - 1]) >= _entry(labels[i], targets[i]):
                return False
    return True


def in_order(block: cython.int[::1]) -> tuple[Ints, Ints]:
    """The blocks numbered anew, in the order of their lowest members; and those members."""
    arrays = (np.empty(block.shape[0], np.int32), np.empty(block.shape[0], np.int32))
    new_block: cython.int[::1] = arrays[0]
    lowest: cython.int[::1] = arrays[1]
    number: cython.int[::1] = np.full(np.max(block) + 1, -1, np.int32)
    count: cython.int = 0
    state: cython.int
    for state in range(block.shape[0]):
        if number[block[state]] < 0:
            number[block[state]], lowest[count] = count, state
            count += 1
        new_block[state] = number[block[state]]
    return arrays[0], arrays[1][:count]


def acyclic_blocks(offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1]) -> Ints | None:
    """Each state's class under strong bisimilarity, or None as soon as a cycle is met.

    Without cycles one signature for each state is enough, if it is made after those of its successors.
    """
    n: cython.int = offsets.shape[0] - 1
    block_array = np.full(n, UNSEEN, np.int32)
    block: cython.int[::1] = block_array
    path: cython.int[:, ::1] = np.empty((n, 2), np.int32)  # Rows of a state, and its next edge to follow.
    signatures: Lists = Lists(n, targets.shape[0] + int(np.diff(offsets).max(initial=0)))
    depth: cython.int = -1
    root: cython.int = n  # Explorers number states breadth first, so from the end most successors are done.
    state: cython.int
    edge: cython.int
    end: cython.Py_ssize_t
    with cython.nogil:
        while depth >= 0 or root:
            if depth < 0:
                root -= 1
                if block[root] != UNSEEN:
                    continue
                depth, path[0, 0], path[0, 1] = 0, root, offsets[root]
            state, edge = path[depth, 0], path[depth, 1]
            block[state] = ON_PATH
            while edge < offsets[state + 1] and block[targets[edge]] >= 0:
                edge += 1
            if edge == offsets[state + 1]:
                end = signatures.top
                for edge in range(offsets[state], offsets[state + 1]):
                    signatures.items[end] = _entry(labels[edge], block[targets[edge]])
                    end += 1
                block[state] = signatures.intern(_sort_unique(signatures.items, signatures.top, end))
                depth -= 1
            elif block[targets[edge]] == ON_PATH:
                break
            else:
                path[depth, 1] = edge
                depth += 1
                path[depth, 0], path[depth, 1] = targets[edge], offsets[targets[edge]]
    return block_array if depth < 0 else None


@cython.cclass
class Partition:
    """Blocks, and how they split. A subclass signs the dirty states and says which a move makes dirty.

    A dirty state can do something with a block that is newer than its own last split, and a clean state
    cannot. So the clean states of a block form one part, which no dirty state joins.
    """

    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    n: cython.int
    block: cython.int[::1]
    flags: cython.uchar[::1]
    dirty: cython.longlong[::1]
    dirty_count: cython.int
    signed: cython.Py_ssize_t
    moved: cython.int[::1]
    moved_count: cython.int
    effort: cython.longlong

    size: cython.int[::1]
    parent: cython.int[::1]
    born: cython.int[::1]
    blocks = cython.declare(cython.int, visibility="readonly")
    rounds = cython.declare(cython.int, visibility="readonly")

    # A group is the dirty states of one block that share a signature, whose first item is that block.
    # `largest` is one more than a block's largest group; while a round is signed, than its first.
    signatures: Lists
    group: cython.int[::1]
    group_size: cython.int[::1]
    group_block: cython.int[::1]
    largest: cython.int[::1]

    # The sources of the silent transitions into state s begin at entering[2s], the others at entering[2s + 1].
    entering: cython.int[::1]
    sources: cython.int[::1]
    indexed: cython.bint

    # Each block's states as a doubly linked list. It is made on demand, and dropped when many states move.
    head: cython.int[::1]
    links: cython.int[:, ::1]
    linked: cython.bint

    def __init__(self, offsets: Ints, labels: Ints, targets: Ints, signature_items: int) -> None:
        self.offsets, self.labels, self.targets = offsets, labels, targets
        n = self.n = len(offsets) - 1
        self.block, self.size, self.parent, self.born, self.largest = (np.zeros(n + 1, np.int32) for _ in range(5))
        self.group, self.group_size, self.group_block, self.moved, self.head = (
            np.zeros(n + 1, np.int32) for _ in range(5)
        )
        self.links, self.flags = np.empty((n, 2), np.int32), np.empty(n, np.uint8)
        self.dirty = np.empty(2 * n, np.int64)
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
        self.dirty_count, self.signed, self.largest[: self.blocks] = self.n, 0, 0
        self.signatures.clear(0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sign(self) -> cython.bint:
        """Set `group` for each dirty state, going on from `signed`. False if it must pause first."""
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_dirty(self) -> cython.void:
        """Fill `dirty`, in ascending order, from `moved`."""

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _group_of(self, b: cython.int, end: cython.Py_ssize_t) -> cython.int:
        """The group of the drafted signature. Most blocks have one, and so are spared the hash table."""
        if not self.largest[b]:
            self.largest[b] = self.signatures.keep(end) + 1
        elif not self.signatures.equals(self.largest[b] - 1, end):
            return self.signatures.intern(end)
        return self.largest[b] - 1

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
    def _split(self) -> cython.void:
        groups: cython.int = self.signatures.count
        g: cython.int
        b: cython.int
        i: cython.int
        state: cython.int
        self.rounds += 1
        self.moved_count = self.signed = 0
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

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
    def _new_block(self, parent: cython.int, size: cython.int) -> cython.int:
        self.parent[self.blocks], self.born[self.blocks], self.size[self.blocks] = parent, self.rounds, size
        self.head[self.blocks] = -1
        self.blocks += 1
        return self.blocks - 1

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _link(self, state: cython.int) -> cython.void:
        first: cython.int = self.head[self.block[state]]
        self.links[state, 0], self.links[state, 1] = -1, first
        if first >= 0:
            self.links[first, 0] = state
        self.head[self.block[state]] = state

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _soil(self, state: cython.int) -> cython.void:
        if not self.flags[state] & DIRTY:
            self.flags[state] |= DIRTY
            self.dirty[self.dirty_count] = state
            self.dirty_count += 1

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
    def _order_dirty(self, has_all_flagged: cython.bint) -> cython.void:
        state: cython.int
        if not has_all_flagged or self.dirty_count <= self.n >> 5:
            _sort_unique(self.dirty, 0, self.dirty_count)
            return
        self.dirty_count = 0
        for state in range(self.n):
            self.dirty[self.dirty_count] = state
            self.dirty_count += self.flags[state] & DIRTY

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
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

    def __init__(self, offsets: Ints, labels: Ints, targets: Ints, branching: bool, in_step: bool = False) -> None:
        self.most_edges = np.diff(offsets).max()
        Partition.__init__(self, offsets, labels, targets, 2 * len(offsets) + len(targets) + self.most_edges)
        self.branching, self.in_step, self.waited = branching, in_step, False
        self.cost, self.waiting = np.zeros(self.n + 1, np.int32), np.empty(self.n, np.int32)
        self.waiting_count, self.scans_left = 0, 6
        self.digests, self.digested_in = np.empty(self.n, np.int64), -1
        self.fewest_digested = self.n + 1 if branching else WORTH_DIGESTING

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
        for i in range(self.signed, self.dirty_count):
            if self.effort > 2 * SLICE:
                self.signed = i
                return False
            state = self.dirty[i]
            own, end = self.block[state], self.signatures.top + 1
            self.signatures.items[end - 1], previous = own, -1
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                target = self.targets[edge]
                if self.branching and self.labels[edge] == 0 and self.block[target] == own:
                    entry = _entry(INERT, self.group[target] + 1 if self.flags[target] & DIRTY else 0)
                else:
                    entry = _entry(self.labels[edge], self.block[target])
                self.signatures.items[end] = entry
                end, previous = end + (entry != previous), entry  # Repeats are common, and need not be sorted.
            self.effort += self.offsets[state + 1] - self.offsets[state] + 1
            end = _sort_unique(self.signatures.items, self.signatures.top + 1, end)
            # A state that offers no more than the latest group that it enters silently is in that group.
            if self.signatures.items[end - 1] > _entry(INERT, 0):
                below = (self.signatures.items[end - 1] & LOW) - 1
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


@cython.final
@cython.cclass
class Saturated(Partition):
    """Weak or branching bisimilarity by whole steps, which are kept as shared sets and never as transitions.

    An item of a set is a label, a range of `span` blocks, and a bit for each of them, so dense sets are small.
    """

    weak: cython.bint
    sets: Lists
    reach: cython.int[::1]
    steps: cython.int[::1]
    span: cython.int
    label_shift: cython.int
    full: cython.bint
    live: cython.Py_ssize_t
    looked_ahead: cython.int
    paused_in: cython.int
    round_effort: cython.longlong

    def __init__(self, offsets: Ints, labels: Ints, targets: Ints, weak: bool) -> None:
        Partition.__init__(self, offsets, labels, targets, 3 * len(offsets))
        self.weak, self.full, self.live = weak, False, 0
        self.looked_ahead, self.paused_in, self.round_effort = -1, -1, 0
        self.sets = Lists(4 * len(offsets), 4 * (len(offsets) + len(targets)))
        self.reach, self.steps = np.zeros(self.n, np.int32), np.zeros(self.n, np.int32)
        label_bits, span = int(labels.max(initial=0)).bit_length(), 32
        while span + (self.n // span).bit_length() + label_bits > 62 and span > 1:
            span //= 2
        self.span, self.label_shift = span, span + (self.n // span).bit_length()
        np.asarray(self.flags)[:] |= REACHES_MOVED

    def _pause(self, left: cython.int, right: cython.int) -> None:
        self.round_effort = self.effort + (self.round_effort if self.paused_in == self.rounds else 0)
        self.paused_in = self.rounds
        dear = self.signed and self.round_effort > 32 * (self.n + self.targets.shape[0])
        if self.weak and dear and left != right and self.looked_ahead < self.rounds:
            self._look_ahead(left, right)
        if not self.full:
            return
        self.full = False
        if self.live and (self.sets.top > 2 * self.live or self.sets.count > 2 * self.n):
            # Most sets are out of date, and starting the round afresh drops them.
            self.sets.clear(self.sets.count)
            self._sign_all_afresh(DIRTY | REACHES_MOVED)
            self.live = 0
        else:
            self.sets.items = grown(self.sets.items, 2 * self.sets.items.shape[0], self.sets.top)

    def _look_ahead(self, left: cython.int, right: cython.int) -> None:
        """The round that parts the two states is the dearest, and only their own signatures are needed of it."""
        self.looked_ahead = self.rounds
        steps, block = Steps(self.offsets, self.labels, self.targets), np.asarray(self.block).tolist()
        own, theirs = (
            {(label, block[target]) for label, targets in steps.weak_steps(state).items() for target in targets}
            for state in (left, right)
        )
        if own != theirs:
            self.rounds += 1
            self.block[right] = self._new_block(self.block[right], 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sign(self) -> cython.bint:
        """Two passes over the dirty states: for what they reach silently, then for their steps."""
        state: cython.int
        number: cython.int
        silent: cython.bint
        top: cython.Py_ssize_t
        while self.signed < 2 * cython.cast(cython.Py_ssize_t, self.dirty_count):
            silent = self.signed < self.dirty_count
            state = self.dirty[self.signed if silent else self.signed - self.dirty_count]
            if not silent or (self.weak and self.flags[state] & REACHES_MOVED):
                if self.effort > 2 * SLICE:
                    return False
                number = self._collect(state, silent)
                if number < 0:
                    self.full = True
                    return False
                if silent:
                    self.reach[state] = number
                else:
                    self.steps[state], top = number, self.signatures.top
                    self.signatures.items[top] = self.block[state]
                    self.signatures.items[top + 1] = _entry(self.reach[state], number)
                    self.group[state] = self._group_of(self.block[state], top + 2)
            self.signed += 1
        self.live = self.live or self.sets.top + 1
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _collect(self, state: cython.int, silent: cython.bint) -> cython.int:
        """The set of the blocks that a state reaches silently, or else of its steps. -1 if there is no room."""
        start: cython.Py_ssize_t = self.sets.top
        end: cython.Py_ssize_t = start
        i: cython.Py_ssize_t
        edge: cython.int
        target: cython.int
        label: cython.longlong
        if silent:
            end = self._add(end, self._item(state))
        for edge in range(self.offsets[state], self.offsets[state + 1]):
            target, label = self.targets[edge], cython.cast(cython.longlong, self.labels[edge]) << self.label_shift
            if not label and (self.weak or self.block[target] == self.block[state]):
                end = self._merge(end, self.reach[target] if silent else self.steps[target], 0)
            elif not self.weak:
                end = self._add(end, label + self._item(target))
            elif not silent:
                end = self._merge(end, self.reach[target], label)
        if end < 0 or 2 * end - start > self.sets.items.shape[0] or self.sets.count + 1 == self.sets.starts.shape[0]:
            return -1
        self.effort += end - start + 1
        merged: cython.Py_ssize_t = start
        for i in range(start, _sort_unique(self.sets.items, start, end)):
            if merged > start and self.sets.items[i] >> self.span == self.sets.items[merged - 1] >> self.span:
                self.sets.items[merged - 1] |= self.sets.items[i]
            else:
                self.sets.items[merged] = self.sets.items[i]
                merged += 1
        return self.sets.intern(merged)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _item(self, state: cython.int) -> cython.longlong:
        b: cython.longlong = cython.cast(cython.longlong, self.block[state])
        return b // self.span << self.span | cython.cast(cython.longlong, 1) << b % self.span

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add(self, end: cython.Py_ssize_t, item: cython.longlong) -> cython.Py_ssize_t:
        if end < 0 or end == self.sets.items.shape[0]:
            return -1
        self.sets.items[end] = item
        return end + 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _merge(self, end: cython.Py_ssize_t, number: cython.int, label: cython.longlong) -> cython.Py_ssize_t:
        i: cython.Py_ssize_t
        for i in range(self.sets.starts[number], self.sets.starts[number + 1]):
            end = self._add(end, label + self.sets.items[i])
        return end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_dirty(self) -> cython.void:
        i: cython.int
        j: cython.int
        state: cython.Py_ssize_t
        self._index_sources()
        for i in range(self.moved_count):
            self._soil(self.moved[i])
        if self.weak:
            self._soil_silent_sources(0, False)
        changed: cython.int = self.dirty_count
        for i in range(changed):
            state = self.dirty[i]
            self.flags[state] |= REACHES_MOVED
            for j in range(self.entering[2 * state], self.entering[2 * state + 2]):
                self._soil(self.sources[j])
        self._soil_silent_sources(changed, not self.weak)
        self._order_dirty(True)
