# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Writes the `(source, label, target)` lines of the Aldebaran format, eight bytes at a time."""

from __future__ import annotations

import cython
import numpy as np

from verify.model.lts import Ints
from verify.notations.aut.scanner import PADDING, words_of

REST_OF_LINE = cython.declare(cython.int, 23)  # At most: two numbers, the brackets and the newline.


@cython.final
@cython.cclass
class Printer:
    """A label's spelling has its quotes and commas. Several threads may ask for lines at once."""

    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    spelled: cython.ulonglong[:]
    starts: cython.longlong[::1]
    # For each number below 10,000, its four digits, the first lowest; and how many follow its leading zeros.
    digits: cython.uint[::1]
    widths: cython.uchar[::1]

    def __init__(self, graph: tuple[Ints, Ints, Ints], spellings: list[bytes]) -> None:
        self.offsets, self.labels, self.targets = graph
        self.spelled = words_of(bytearray(b"".join(spellings) + PADDING))
        self.starts = np.cumsum([0, *map(len, spellings)], dtype=np.int64)
        numbers = np.arange(10_000, dtype=np.int32)[:, None] // np.array([1000, 100, 10, 1], np.int32)
        self.digits = (numbers % 10 + ord("0")).astype(np.uint8).view("<u4").ravel()
        self.widths = np.count_nonzero(numbers, axis=1).clip(1).astype(np.uint8)

    def lines(self, part: range) -> memoryview:
        """These transitions as text."""
        first: cython.int = part.start
        last: cython.int = part.stop
        source: cython.int = np.asarray(self.offsets).searchsorted(np.int32(first), "right") - 1
        at: cython.Py_ssize_t = len(PADDING)
        i: cython.int
        j: cython.Py_ssize_t
        end: cython.Py_ssize_t
        with cython.nogil:
            for i in range(first, last):
                at += self.starts[self.labels[i] + 1] - self.starts[self.labels[i]] + REST_OF_LINE
        buffer = np.empty(at, np.uint8)
        words: cython.ulonglong[:] = words_of(buffer)
        at = 0
        with cython.nogil:
            for i in range(first, last):
                while self.offsets[source + 1] <= i:
                    source += 1
                words[at] = ord("(")
                at = self._put_number(words, at + 1, source)
                j, end = self.starts[self.labels[i]], self.starts[self.labels[i] + 1]
                while j < end:
                    words[at] = self.spelled[j]
                    at, j = at + 8, j + 8
                at = self._put_number(words, at - (j - end), self.targets[i]) + 2
                words[at - 2] = ord(")") | ord("\n") << 8
        return buffer.data[:at]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_number(self, words: cython.ulonglong[:], at: cython.Py_ssize_t, number: cython.uint) -> cython.Py_ssize_t:
        """Returns the end of its digits."""
        high: cython.uint = number // 10_000
        low: cython.uint = number % 10_000
        width: cython.int = cython.cast(cython.int, self.widths[high % 10_000] + 4 if high else self.widths[low])
        if high >= 10_000:
            words[at] = self.digits[high // 10_000] >> 8 * (4 - self.widths[high // 10_000])
            at, high, width = at + cython.cast(cython.int, self.widths[high // 10_000]), high % 10_000, 8
        eight: cython.ulonglong = cython.cast(cython.ulonglong, self.digits[low]) << 32
        eight |= cython.cast(cython.ulonglong, self.digits[high])
        words[at] = eight >> 8 * (8 - width)
        return at + width
