# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The byte-level loops of the Aldebaran format: `(source, label, target)` lines in and out."""

from __future__ import annotations

import cython
import numpy as np

from verify.kernels.arrays import grown
from verify.model.lts import Ints

NEWLINE = cython.declare(cython.int, 10)
QUOTE = cython.declare(cython.int, 34)
OPEN = cython.declare(cython.int, 40)
CLOSE = cython.declare(cython.int, 41)
COMMA = cython.declare(cython.int, 44)
ZERO = cython.declare(cython.int, 48)
TOO_LARGE = cython.declare(cython.longlong, 1 << 40)
LOW = cython.declare(cython.longlong, 0xFFFFFFFF)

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
    """Collects transitions from whole lines. `tau` is label 0, and the others are numbered as they are met."""

    text: cython.uchar[::1]
    states: cython.longlong
    sources: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    position = cython.declare(cython.Py_ssize_t, visibility="readonly")
    problem = cython.declare(cython.int, visibility="readonly")
    blank_lines = cython.declare(list, visibility="readonly")

    spellings: cython.uchar[::1]
    spelling_ends: cython.longlong[::1]
    slots: cython.longlong[::1]
    label_count: cython.int

    def __init__(self, states: int, expected: int) -> None:
        self.states = states
        self.count = self.position = self.problem = self.label_count = 0
        self.sources, self.labels, self.targets = (np.empty(expected + 1, np.int32) for _ in range(3))
        self.blank_lines = []
        self.spellings, self.spelling_ends = np.empty(4, np.uint8), np.zeros(256, np.int64)
        self.slots, self.text = np.zeros(1024, np.int64), bytearray(b"tau")
        self._label(0, 3)

    def scan(self, text: cython.uchar[::1], end: cython.Py_ssize_t) -> bool:
        """Read `text[:end]`, which ends in a newline. If False, `problem` says what is wrong at `position`."""
        self.text, self.position = text, 0
        used = self.spelling_ends[self.label_count]
        if used + end > self.spellings.shape[0]:
            self.spellings = grown(self.spellings, 2 * (used + end), used)
        blank: cython.bint = False
        while self.position < end and not self.problem:
            self._make_room()
            with cython.nogil:
                while self.position < end and self._has_room():
                    self.position = self._skip(self.position, 1)
                    blank = text[self.position] == NEWLINE
                    if blank or not self._line():
                        break
            if blank:
                self.blank_lines.append(self.count)
                self.position, blank = self.position + 1, False
        return not self.problem

    def transitions(self) -> tuple[Ints, Ints, Ints]:
        return (
            np.asarray(self.sources)[: self.count],
            np.asarray(self.labels)[: self.count],
            np.asarray(self.targets)[: self.count],
        )

    def names(self) -> list[str]:
        return np.asarray(self.spellings)[: self.spelling_ends[self.label_count] - 1].tobytes().decode().split("\n")

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _line(self) -> cython.bint:
        """A label may hold anything, so its end is found backwards from the end of the line."""
        at: cython.Py_ssize_t = self.position
        if self.text[at] != OPEN:
            return self._fail(1, at)
        at = self._state(self._skip(at + 1, 1), self.sources)
        if at < 0:
            return False
        at = self._skip(at, 1)
        if self.text[at] != COMMA:
            return self._fail(3, at)
        first: cython.Py_ssize_t = self._skip(at + 1, 1)
        end: cython.Py_ssize_t = first
        while self.text[end] != NEWLINE:
            end += 1
        at = self._skip(end - 1, -1)
        if self.text[at] != CLOSE:
            return self._fail(4, at + 1)
        at = self._skip(at - 1, -1)
        if not ZERO <= self.text[at] <= ZERO + 9:
            return self._fail(2, at)
        while ZERO <= self.text[at] <= ZERO + 9:
            at -= 1
        if self._state(at + 1, self.targets) < 0:
            return False
        at = self._skip(at, -1)
        if self.text[at] != COMMA:
            return self._fail(3, at + 1)
        last: cython.Py_ssize_t = self._skip(at - 1, -1)
        if last < first:
            return self._fail(5, first)
        if self.text[first] == QUOTE:
            if last == first or self.text[last] != QUOTE:
                return self._fail(6, first)
            first, last = first + 1, last - 1
        self.labels[self.count] = self._label(first, last + 1)
        self.count += 1
        self.position = end + 1
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _skip(self, at: cython.Py_ssize_t, direction: cython.int) -> cython.Py_ssize_t:
        while self.text[at] == 32 or self.text[at] == 9:
            at += direction
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _state(self, start: cython.Py_ssize_t, into: cython.int[::1]) -> cython.Py_ssize_t:
        """Store the number at `start` and return its end, or -1."""
        at: cython.Py_ssize_t = start
        number: cython.longlong = 0
        while ZERO <= self.text[at] <= ZERO + 9 and number < TOO_LARGE:
            number = 10 * number + (self.text[at] - ZERO)
            at += 1
        if at == start or number >= self.states:
            self._fail(2 if at == start else 7, start)
            return -1
        into[self.count] = number
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _fail(self, problem: cython.int, at: cython.Py_ssize_t) -> cython.bint:
        self.problem, self.position = problem, at
        return False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _label(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """A slot holds 31 bits of a label's hash, then its number plus 1. Spellings are stored a line each."""
        tag: cython.longlong = 0
        i: cython.Py_ssize_t
        for i in range(start, end):
            tag = (tag * 129 + self.text[i]) & LOW
        tag = (tag * 0x5BD1E995 >> 24) & 0x7FFFFFFF
        slot: cython.Py_ssize_t = tag & (self.slots.shape[0] - 1)
        label: cython.int
        stored: cython.Py_ssize_t
        while self.slots[slot]:
            label = self.slots[slot] & LOW
            if self.slots[slot] >> 32 == tag:
                stored, i = self.spelling_ends[label - 1] - start, start
                while i < end and self.spellings[stored + i] == self.text[i]:
                    i += 1
                if i == end and self.spellings[stored + end] == NEWLINE:
                    return label - 1
            slot = (slot + 1) & (self.slots.shape[0] - 1)
        stored = self.spelling_ends[self.label_count] - start
        for i in range(start, end):
            self.spellings[stored + i] = self.text[i]
        self.spellings[stored + end] = NEWLINE
        self.label_count += 1
        self.spelling_ends[self.label_count] = stored + end + 1
        self.slots[slot] = tag << 32 | self.label_count
        return self.label_count - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _has_room(self) -> cython.bint:
        return self.count < self.labels.shape[0] and self.label_count + 1 < self.spelling_ends.shape[0]

    def _make_room(self) -> None:
        old: cython.longlong[::1] = self.slots
        i: cython.Py_ssize_t
        slot: cython.Py_ssize_t
        if self.count == self.labels.shape[0]:
            self.sources, self.labels, self.targets = (grown(a, 2 * self.count, self.count) for a in self.transitions())
        if self.label_count + 1 == self.spelling_ends.shape[0]:
            self.spelling_ends = grown(self.spelling_ends, 2 * (self.label_count + 1), self.label_count + 1)
            self.slots = np.zeros(2 * old.shape[0], np.int64)
            for i in range(old.shape[0]):
                if old[i]:
                    slot = (old[i] >> 32) & (self.slots.shape[0] - 1)
                    while self.slots[slot]:
                        slot = (slot + 1) & (self.slots.shape[0] - 1)
                    self.slots[slot] = old[i]


def lines(
    sources: cython.int[::1],
    labels: cython.int[::1],
    targets: cython.int[::1],
    spellings: cython.uchar[::1],
    spelling_starts: cython.longlong[::1],
) -> bytes:
    """These transitions as text. A label's spelling includes its quotes and the commas around it."""
    longest = np.diff(spelling_starts)[np.asarray(labels)].sum() + 23 * labels.shape[0]
    buffer = bytearray(int(longest) + 1)
    text: cython.uchar[::1] = buffer
    at: cython.Py_ssize_t = 0
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    with cython.nogil:
        for i in range(labels.shape[0]):
            text[at] = OPEN
            at = _digits(text, at + 1, sources[i])
            for j in range(spelling_starts[labels[i]], spelling_starts[labels[i] + 1]):
                text[at] = spellings[j]
                at += 1
            at = _digits(text, at, targets[i]) + 2
            text[at - 2], text[at - 1] = CLOSE, NEWLINE
    return bytes(buffer[:at])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _digits(text: cython.uchar[::1], at: cython.Py_ssize_t, number: cython.int) -> cython.Py_ssize_t:
    end: cython.Py_ssize_t = at + 1
    rest: cython.int = number
    i: cython.Py_ssize_t
    while rest >= 10:
        rest, end = rest // 10, end + 1
    for i in range(end - 1, at - 1, -1):
        text[i], number = ZERO + number % 10, number // 10
    return end
