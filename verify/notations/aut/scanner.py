# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Reads the `(source, label, target)` lines of the Aldebaran format, byte by byte."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists
from numpy.typing import NDArray

from verify.model.lts import Ints

TOO_LARGE = cython.declare(cython.longlong, 1 << 31)
EACH_BYTE = cython.declare(cython.ulonglong, 0x0101010101010101)
COUNTDOWN = cython.declare(cython.ulonglong, 0x0001020304050607)
SEVEN_BYTES = cython.declare(cython.ulonglong, 0x00FFFFFFFFFFFFFF)
LABEL_END = cython.declare(cython.ulonglong, 0x00FFFFFFFFFFFF0A)
ALL = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
GOLDEN = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)

SHORT = cython.declare(cython.int, 24)
"""A label of at most so many bytes is looked up in a cache first."""
PADDING = bytes(24)
"""Text is read up to three words at a time, so this must follow it."""
SHORTEST_LINE = len("(0,a,0)\n")
_MASKS = np.tril(np.full((25, 24), 0xFF, np.uint8), -1).view("<u8")
PROBLEMS = (
    "",
    "expected '(', which opens a transition such as (0, \"a\", 1)",
    "expected a state number",
    "expected ','",
    "expected the line to end in ')'",
    "expected a label",
    "this label's quote is not closed",
    "this state is out of range",
)
"""What `Scanner.problem` means."""


@cython.final
@cython.cclass
class Scanner:
    """Finds the transitions in blocks of whole lines. Labels are numbered as they are met."""

    text: cython.uchar[::1]
    words: cython.ulonglong[:]
    states: cython.longlong
    sources: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    count: cython.Py_ssize_t
    position = cython.declare(cython.Py_ssize_t, visibility="readonly")
    problem = cython.declare(cython.int, visibility="readonly")
    # An item holds seven bytes. A label ends in a newline, and then as many 0xFF, which UTF-8 never has, as fit.
    spellings = cython.declare(Lists, visibility="readonly")
    # For each length, what keeps so many bytes of three words.
    masks: cython.ulonglong[:, ::1]
    # A row has a short label's three words, its length + 1, and its number.
    cache: cython.ulonglong[:, ::1]

    def __init__(self, states: int) -> None:
        self.states = states
        self.count = self.position = self.problem = 0
        self.spellings, self.masks, self.cache = Lists(256, 256), _MASKS, np.zeros((4096, 5), np.uint64)

    def scan(self, text: bytearray) -> tuple[Ints, list[int]]:
        """Read lines that end in a newline and then `PADDING`, or stop at the `position` of a `problem`.

        Returns rows of sources, labels and targets; and for each blank line, how many transitions come before it.
        """
        self.text, self.words = text, words_of(text)
        end: cython.Py_ssize_t = len(text) - len(PADDING)
        at: cython.Py_ssize_t = 0
        known: cython.int
        columns, blank_lines, self.count = np.empty((3, end // SHORTEST_LINE + 1), np.int32), [], 0
        self.sources, self.labels, self.targets = columns
        while at < end and not self.problem:
            self.spellings.make_room((end - at) // 7 + 1)
            known = self.spellings.count
            with cython.nogil:
                while at < end and (self.spellings.count == known or self.spellings.has_room((end - at) // 7 + 1)):
                    at = self._skip(at, 1)
                    if self.text[at] == ord("\n"):
                        break
                    at = self._line(at)
                    if self.problem:
                        break
            if at < end and not self.problem and self.text[at] == ord("\n"):
                blank_lines.append(self.count)
                at += 1
        self.position = at
        return columns[:, : self.count], blank_lines

    def names(self, first: cython.int) -> list[str]:
        """The labels from this number on."""
        items = np.asarray(self.spellings.items)[self.spellings.starts[first] : self.spellings.top].astype("<i8")
        text = items.view(np.uint8).reshape(-1, 8)[:, :7].tobytes()
        return text.replace(b"\xff", b"").decode().split("\n")[: self.spellings.count - first]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _line(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Returns where the next line starts, or where the problem is.

        A label may hold anything, so its end is found backwards from the end of the line.
        """
        end: cython.Py_ssize_t = self._line_end(at)
        if self.text[at] != ord("("):
            return self._fail(1, at)
        start: cython.Py_ssize_t = self._skip(at + 1, 1)
        source: cython.longlong = 0
        at = start
        while self._digit(at) < 10 and source < TOO_LARGE:
            source, at = 10 * source + self._digit(at), at + 1
        if at == start or source >= self.states:
            return self._fail(2 if at == start else 7, start)
        at = self._skip(at, 1)
        if self.text[at] != ord(","):
            return self._fail(3, at)
        first: cython.Py_ssize_t = self._skip(at + 1, 1)

        at = self._skip(end - 1, -1)
        if self.text[at] != ord(")"):
            return self._fail(4, at + 1)
        at = start = self._skip(at - 1, -1)
        target: cython.longlong = 0
        power: cython.longlong = 1
        while self._digit(at) < 10:
            target, at = target + power * self._digit(at), at - 1
            power = min(10 * power, TOO_LARGE)
        if at == start or target >= self.states:
            return self._fail(2, at) if at == start else self._fail(7, at + 1)
        at = self._skip(at, -1)
        if self.text[at] != ord(","):
            return self._fail(3, at + 1)
        last: cython.Py_ssize_t = self._skip(at - 1, -1)

        if last < first:
            return self._fail(5, first)
        if self.text[first] == ord('"'):
            if last == first or self.text[last] != ord('"'):
                return self._fail(6, first)
            first, last = first + 1, last - 1
        self.sources[self.count], self.targets[self.count] = source, target
        self.labels[self.count] = self._label(first, last + 1)
        self.count += 1
        return end + 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _line_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The next newline, by Mycroft's test for a zero byte in a word."""
        word: cython.ulonglong
        found: cython.ulonglong = 0
        while not found:
            word = cython.cast(cython.ulonglong, self.words[at]) ^ EACH_BYTE * 10
            found, at = (word - EACH_BYTE) & ~word & EACH_BYTE << 7, at + 8
        return at - 8 + cython.cast(cython.int, (((found & ~found + 1) >> 7) * COUNTDOWN & ALL) >> 56)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _skip(self, at: cython.Py_ssize_t, direction: cython.int) -> cython.Py_ssize_t:
        while self.text[at] <= ord(" ") and (self.text[at] == ord(" ") or self.text[at] == ord("\t")):
            at += direction
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _digit(self, at: cython.Py_ssize_t) -> cython.int:
        """10 or more for any other character."""
        digit: cython.int = self.text[at]
        return digit ^ 0x30

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _fail(self, problem: cython.int, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        self.problem = problem
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _label(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        if end - at > SHORT:
            return self._interned(at, end)
        size: cython.ulonglong = end - at
        head: cython.ulonglong = self.words[at] & self.masks[size, 0]
        middle: cython.ulonglong = self.words[at + 8] & self.masks[size, 1]
        tail: cython.ulonglong = self.words[at + 16] & self.masks[size, 2]
        bits: cython.ulonglong = (head + 3 * middle + 5 * tail) & ALL
        row: cython.Py_ssize_t = ((bits ^ bits >> 32) * GOLDEN & ALL) >> 52
        bits = self.cache[row, 0] ^ head | self.cache[row, 1] ^ middle | self.cache[row, 2] ^ tail
        if bits | self.cache[row, 3] ^ size + 1:
            self.cache[row, 0], self.cache[row, 1], self.cache[row, 2] = head, middle, tail
            self.cache[row, 3], self.cache[row, 4] = size + 1, self._interned(at, end)
        return self.cache[row, 4]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _interned(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        top: cython.Py_ssize_t = self.spellings.top
        while end - at >= 7:
            self.spellings.items[top] = self.words[at] & SEVEN_BYTES
            top, at = top + 1, at + 7
        shift: cython.uint = 8 * (end - at)
        rest: cython.ulonglong = cython.cast(cython.ulonglong, self.words[at]) & ~(ALL << shift)
        self.spellings.items[top] = (rest | LABEL_END << shift) & SEVEN_BYTES
        return self.spellings.intern(top + 1)


def words_of(text: bytearray | NDArray[np.uint8]) -> NDArray[np.uint64]:
    """For each position, the eight bytes from there as one number, the first lowest. They share the text's memory."""
    return np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
