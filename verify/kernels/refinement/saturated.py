# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Refinement by whole weak or branching steps.

Round k parts exactly the states that an attacker can part in k moves, and costs as much as those steps are many.
Every silent transition must lead to a lower-numbered state.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists
from cython.cimports.verify.kernels.refinement.partition import Partition

from verify.kernels.arrays import grown
from verify.kernels.steps import Steps
from verify.model.lts import Ints

# The bits of a state's flags.
DIRTY = cython.declare(cython.int, 1)
REACHES_MOVED = cython.declare(cython.int, 2)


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
        dear = self.signed_count and self.round_effort > 32 * (self.n + self.targets.shape[0])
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
        while self.signed_count < 2 * cython.cast(cython.Py_ssize_t, self.dirty_count):
            silent = self.signed_count < self.dirty_count
            state = self.dirty[self.signed_count if silent else self.signed_count - self.dirty_count]
            if not silent or (self.weak and self.flags[state] & REACHES_MOVED):
                if self._is_due_to_pause():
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
                    self.signatures.items[top + 1] = cython.cast(cython.longlong, self.reach[state]) << 32 | number
                    self.group[state] = self._group_of(self.block[state], top + 2)
            self.signed_count += 1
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
        for i in range(start, self.sets.sort(start, end)):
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
