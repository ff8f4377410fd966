# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The byte-level loops of the Aldebaran format: `(source, label, target)` lines in and out."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists
from numpy.typing import NDArray

from verify.kernels.arrays import grown
from verify.model.lts import Ints

REST_OF_LINE = cython.declare(cython.int, 23)  # At most: two numbers, the brackets and the newline.
TOO_LARGE = cython.declare(cython.longlong, 1 << 31)
EACH_BYTE = cython.declare(cython.ulonglong, 0x0101010101010101)
COUNTDOWN = cython.declare(cython.ulonglong, 0x0001020304050607)
SEVEN_BYTES = cython.declare(cython.ulonglong, 0x00FFFFFFFFFFFFFF)
LABEL_END = cython.declare(cython.ulonglong, 0x00FFFFFFFFFFFF0A)
ALL = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)

PADDING = bytes(8)
"""Text is read eight bytes at a time, so this must follow it."""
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
    """Collects transitions from whole lines. Labels are numbered as they are met."""

    text: cython.uchar[::1]
    words: cython.ulonglong[:]
    states: cython.longlong
    sources: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    position = cython.declare(cython.Py_ssize_t, visibility="readonly")
    problem = cython.declare(cython.int, visibility="readonly")
    # An item holds seven bytes. A label ends in a newline, and then as many 0xFF, which UTF-8 never has, as fit.
    spellings = cython.declare(Lists, visibility="readonly")

    def __init__(self, states: int, expected: int) -> None:
        self.states = states
        self.count = self.position = self.problem = 0
        self.sources, self.labels, self.targets = (np.empty(expected + 1, np.int32) for _ in range(3))
        self.spellings = Lists(256, 256)

    def scan(self, text: bytearray) -> list[int]:
        """Read lines that end in a newline and then `PADDING`, or stop at the `position` of a `problem`.

        Returns, for each blank line, how many of these transitions come before it.
        """
        self.text, self.words = text, _words(text)
        end: cython.Py_ssize_t = len(text) - len(PADDING)
        at: cython.Py_ssize_t = 0
        first, blank_lines = self.count, []
        while at < end and not self.problem:
            if self.count == self.labels.shape[0]:
                self.sources, self.labels, self.targets = (grown(a, 2 * self.count, self.count) for a in self.columns())
            self.spellings.make_room((end - at) // 7 + 1)
            with cython.nogil:
                while at < end and self.count < self.labels.shape[0] and self.spellings.has_room((end - at) // 7 + 1):
                    at = self._skip(at, 1)
                    if self.text[at] == ord("\n"):
                        break
                    at = self._line(at)
                    if self.problem:
                        break
            if at < end and not self.problem and self.text[at] == ord("\n"):
                blank_lines.append(self.count - first)
                at += 1
        self.position = at
        return blank_lines

    def columns(self) -> list[Ints]:
        """The sources, labels and targets."""
        whole = [np.asarray(self.sources), np.asarray(self.labels), np.asarray(self.targets)]
        return [column[: self.count] for column in whole]

    def names(self) -> list[str]:
        items = np.asarray(self.spellings.items)[: self.spellings.top].astype("<i8")
        text = items.view(np.uint8).reshape(-1, 8)[:, :7].tobytes()
        return text.replace(b"\xff", b"").decode().split("\n")[: self.spellings.count]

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
        top: cython.Py_ssize_t = self.spellings.top
        while end - at >= 7:
            self.spellings.items[top] = self.words[at] & SEVEN_BYTES
            top, at = top + 1, at + 7
        shift: cython.uint = 8 * (end - at)
        rest: cython.ulonglong = cython.cast(cython.ulonglong, self.words[at]) & ~(ALL << shift)
        self.spellings.items[top] = (rest | LABEL_END << shift) & SEVEN_BYTES
        return self.spellings.intern(top + 1)


def _words(text: bytearray | NDArray[np.uint8]) -> NDArray[np.uint64]:
    """For each position, the eight bytes from there as one number, the first lowest. They share the text's memory."""
    return np.ndarray(len(text) - 7, "<u8", text, strides=(1,))


def lines(
    graph: tuple[Ints, Ints, Ints], part: range, spellings: bytearray, spelling_starts: cython.longlong[::1]
) -> memoryview:
    """These transitions as text. A label's spelling has its quotes and commas, and `PADDING` follows the last."""
    offsets: cython.int[::1] = graph[0]
    labels: cython.int[::1] = graph[1]
    targets: cython.int[::1] = graph[2]
    first: cython.int = part.start
    last: cython.int = part.stop
    source: cython.int = graph[0].searchsorted(np.int32(first), "right") - 1
    at: cython.Py_ssize_t = len(PADDING)
    i: cython.int
    j: cython.Py_ssize_t
    end: cython.Py_ssize_t
    with cython.nogil:
        for i in range(first, last):
            at += spelling_starts[labels[i] + 1] - spelling_starts[labels[i]] + REST_OF_LINE
    buffer = np.empty(at, np.uint8)
    text: cython.uchar[::1] = buffer
    words: cython.ulonglong[:] = _words(buffer)
    spelled: cython.ulonglong[:] = _words(spellings)
    at = 0
    with cython.nogil:
        for i in range(first, last):
            while offsets[source + 1] <= i:
                source += 1
            text[at] = ord("(")
            at = _put_number(text, at + 1, source)
            j, end = spelling_starts[labels[i]], spelling_starts[labels[i] + 1]
            while j < end:
                words[at] = spelled[j]
                at, j = at + 8, j + 8
            at = _put_number(text, at - (j - end), cython.cast(cython.uint, targets[i])) + 2
            text[at - 2], text[at - 1] = ord(")"), ord("\n")
    return buffer.data[:at]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_number(text: cython.uchar[::1], at: cython.Py_ssize_t, number: cython.uint) -> cython.Py_ssize_t:
    """Returns the end of its digits."""
    end: cython.Py_ssize_t = at + 1
    power: cython.ulonglong = 10
    i: cython.Py_ssize_t
    while power <= number:
        power, end = 10 * power, end + 1
    for i in range(end - 1, at - 1, -1):
        text[i], number = 0x30 + number % 10, number // 10
    return end
