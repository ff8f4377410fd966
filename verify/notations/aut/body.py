"""The lines after the header, scanned on two cores. Each core takes the next block of lines when it is free."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from threading import Lock
from typing import NamedTuple

import numpy as np

from verify.kernels.arrays import grown
from verify.kernels.threads import each
from verify.model.lts import TAU, Ints
from verify.model.progress import tick
from verify.model.tuning import tuning
from verify.notations.aut.scanner import PADDING, Scanner


class Problem(NamedTuple):
    """What is wrong at a position in a block, as a number in `scanner.PROBLEMS`."""

    kind: int
    block: bytearray
    position: int


class _Piece(NamedTuple):
    """What a scanner found in one block. `names` are the labels that were new to it."""

    scanner: int
    columns: Ints
    names: Sequence[str]
    blank_lines: Sequence[int]
    problem: Problem | None


class Body:
    """All up to the first `problem`, if there is one. `blank_lines` says how many transitions come before each.

    `columns` holds the sources, labels and targets. `actions` are numbered in the order of the file, after `tau`.
    """

    def __init__(self, blocks: Iterator[bytearray], states: int, expected: int, promised: int) -> None:
        self.columns = [np.empty(expected, np.int32) for _ in range(3)]
        self.actions: dict[str, int] = defaultdict(count(1).__next__, {TAU: 0})
        self.transitions, self.blank_lines = 0, list[int]()
        self.problem: Problem | None = None
        self._blocks, self._states, self._promised = enumerate(blocks), states, promised
        self._reading, self._adding = Lock(), Lock()
        self._waiting: dict[int, _Piece] = {}
        self._added = 0
        scanners = range(1 + (promised >= tuning().worth_a_thread))
        self._tables = [array("i") for _ in scanners]  # Our number for each of a scanner's labels.
        each(self._scan, scanners)
        self.columns = [column[: self.transitions] for column in self.columns]

    def _scan(self, index: int) -> None:
        scanner = Scanner(self._states)
        while not (self.problem or scanner.problem):
            with self._reading:
                number, block = next(self._blocks, (0, None))
            if block is None:
                return
            block += PADDING
            known = scanner.spellings.count
            columns, blank_lines = scanner.scan(block)
            problem = Problem(scanner.problem, block, scanner.position) if scanner.problem else None
            piece = _Piece(index, columns, scanner.names(known), blank_lines, problem)
            with self._adding:
                self._waiting[number] = piece
                while self._added in self._waiting and not self.problem:
                    self._add(self._waiting.pop(self._added))
            tick("Reading transitions", self.transitions, self._promised)

    def _add(self, piece: _Piece) -> None:
        table, (sources, labels, targets) = self._tables[piece.scanner], piece.columns
        table.extend(map(self.actions.__getitem__, piece.names))
        self.blank_lines += [self.transitions + before for before in piece.blank_lines]
        rows = slice(self.transitions, self.transitions + len(sources))
        if rows.stop > len(self.columns[0]):
            self.columns = [grown(column, 2 * rows.stop, rows.start) for column in self.columns]
        self.columns[0][rows], self.columns[2][rows] = sources, targets
        np.frombuffer(table, np.int32).take(labels, out=self.columns[1][rows], mode="wrap")
        self.transitions, self.problem, self._added = rows.stop, piece.problem, self._added + 1
