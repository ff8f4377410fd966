# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Numbers lists of integers, so that equal lists get the same number. A hash finds a list, and its items decide."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.lookup import mixed

from verify.kernels.arrays import grown

LOW = cython.declare(cython.longlong, 0xFFFFFFFF)
HIGHEST = cython.declare(cython.longlong, 0x7FFFFFFFFFFFFFFF)
ALL = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)


class Lists:
    """A new list is drafted in `items` from `top`. No item is negative. A slot has a list's tag and its number + 1."""

    def __init__(self, lists: int, items: int) -> None:
        self.items, self.starts = np.empty(items + 1, np.int64), np.zeros(lists + 1, np.int64)
        self.tags, self.slots = np.empty(lists, np.int32), np.empty(4 * lists + 4, np.int64)
        self.clear(0)

    def clear(self, expected: cython.Py_ssize_t) -> cython.void:
        """Forget all lists. The table grows if more than `expected` come."""
        self.top = self.count = self.hashed = 0
        self.mask = 3
        while self.mask < expected:
            self.mask = 2 * self.mask + 1
        self._fill()

    def has_room(self, items: cython.Py_ssize_t) -> cython.bint:
        """Whether one more list of so many items fits."""
        return self.count < self.tags.shape[0] and self.top + items <= self.items.shape[0]

    def make_room(self, items: int) -> None:
        if self.top + items > self.items.shape[0]:
            self.items = grown(self.items, 2 * (self.top + items), self.top)
        if self.count == self.tags.shape[0]:
            lists = 4 * self.count
            self.starts, self.tags = grown(self.starts, lists + 1, self.count + 1), grown(self.tags, lists, self.count)
            self.slots = grown(self.slots, 4 * lists + 4, self.mask + 1)

    def intern(self, end: cython.Py_ssize_t) -> cython.int:
        """The number of the draft that ends at `end`."""
        bits: cython.ulonglong = 0
        i: cython.Py_ssize_t
        for i in range(self.top, end):
            bits = (bits ^ bits >> 29) * 0x5BD1E995 + cython.cast(cython.ulonglong, self.items[i]) + 1 & ALL
        tag: cython.longlong = cython.cast(cython.longlong, mixed(bits) >> 33)
        slot: cython.Py_ssize_t = tag & self.mask
        while self.slots[slot]:
            if self.slots[slot] >> 32 == tag and self.equals((self.slots[slot] & LOW) - 1, end):
                return (self.slots[slot] & LOW) - 1
            slot = (slot + 1) & self.mask
        number: cython.int = self.keep(end)
        self.tags[number], self.slots[slot] = tag, tag << 32 | number + 1
        self.hashed += 1
        # While the table is small it is kept sparse, since a collision costs a mispredicted branch.
        if (8 if self.mask < 4096 and self.mask < self.tags.shape[0] else 2) * self.hashed > self.mask + 1:
            self.mask = 2 * self.mask + 1
            self._fill()
        return number

    def keep(self, end: cython.Py_ssize_t) -> cython.int:
        """A new number for the draft, which `intern` will not find."""
        self.tags[self.count] = -1
        self.count += 1
        self.top = self.starts[self.count] = end
        return self.count - 1

    def equals(self, number: cython.int, end: cython.Py_ssize_t) -> cython.bint:
        apart: cython.Py_ssize_t = self.top - self.starts[number]
        i: cython.Py_ssize_t = self.top
        if self.starts[number + 1] + apart != end:
            return False
        while i < end and self.items[i] == self.items[i - apart]:
            i += 1
        return i == end

    def includes(self, number: cython.int, end: cython.Py_ssize_t) -> cython.bint:
        """Whether list `number` has every item of the draft. Both begin with the same item, and then ascend."""
        low: cython.Py_ssize_t = self.starts[number] + 1
        last: cython.Py_ssize_t = self.starts[number + 1]
        step: cython.Py_ssize_t
        i: cython.Py_ssize_t
        for i in range(self.top + 1, end):
            while low < last and self.items[low] < self.items[i]:
                step = 1
                while low + 2 * step < last and self.items[low + 2 * step] < self.items[i]:
                    step *= 2
                low += step
            if low == last or self.items[low] != self.items[i]:
                return False
            low += 1
        return True

    def sort(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Make these items ascend, each once. Returns the new end. As much room again must follow `end`."""
        i: cython.Py_ssize_t
        j: cython.Py_ssize_t
        item: cython.longlong
        if end - start < 2:
            return end
        if end - start > 12:
            return self._merge_sort(start, end)
        for i in range(start + 1, end):  # Insertion, with no branch that cannot be predicted.
            item = self.items[i]
            for j in range(start, i):
                self.items[j], item = min(self.items[j], item), max(self.items[j], item)
            self.items[i] = item
        j = start
        for i in range(start + 1, end):
            j += self.items[i] != self.items[j]
            self.items[j] = self.items[i]
        return j + 1

    def _merge_sort(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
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
                middle = self._run_end(i, end)
                j, stop = middle, self._run_end(middle, end)
                while i < middle or j < stop:
                    a, b = self.items[i] if i < middle else HIGHEST, self.items[j] if j < stop else HIGHEST
                    self.items[out] = min(a, b)
                    out, i, j = out + 1, i + (a <= b), j + (b <= a)
                i, merges = stop, merges + 1
            i, end = first, out
        return end

    def _run_end(self, i: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while i + 1 < end and self.items[i] < self.items[i + 1]:
            i += 1
        return min(i + 1, end)

    def _fill(self) -> cython.void:
        slot: cython.Py_ssize_t
        number: cython.int
        for slot in range(self.mask + 1):
            self.slots[slot] = 0
        for number in range(self.count):
            if self.tags[number] >= 0:
                slot = self.tags[number] & self.mask
                while self.slots[slot]:
                    slot = (slot + 1) & self.mask
                self.slots[slot] = cython.cast(cython.longlong, self.tags[number]) << 32 | number + 1
