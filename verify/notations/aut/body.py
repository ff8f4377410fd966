"""The lines after the header, scanned on two cores. Each core takes the next block of lines when it is free."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from threading import Lock
from typing import NamedTuple

import numpy as np

from verify.kernels.threads import WORTH_A_THREAD, each
from verify.model.lts import TAU, Ints
from verify.model.progress import tick
from verify.notations.aut.scanner import PADDING, Scanner


class Problem(NamedTuple):
    """What is wrong at a position in a block, as a number in `scanner.PROBLEMS`."""

    kind: int
    block: bytearray
    position: int


class _Piece(NamedTuple):
    """What one block added to a scanner."""

    scanner: int
    transitions: slice
    labels: slice
    blank_lines: Sequence[int]
    problem: Problem | None


class Body:
    """All up to the first `problem`, if there is one. `blank_lines` says how many transitions come before each."""

    def __init__(self, blocks: Iterator[bytearray], states: int, expected: int, promised: int) -> None:
        self._scanners = [Scanner(states, expected) for _ in range(1 + (promised >= WORTH_A_THREAD))]
        self._blocks, self._lock, self._promised = enumerate(blocks), Lock(), promised
        scanned = each(lambda scanner: dict(self._scan(scanner)), range(len(self._scanners)))
        self._pieces: list[_Piece] = []
        self.transitions, self.blank_lines, self.problem = 0, list[int](), None
        for _, piece in sorted(item for pieces in scanned for item in pieces.items()):
            self._pieces.append(piece)
            self.blank_lines += [self.transitions + before for before in piece.blank_lines]
            self.transitions += piece.transitions.stop - piece.transitions.start
            if piece.problem:
                self.problem = piece.problem
                break

    def _scan(self, index: int) -> Iterator[tuple[int, _Piece]]:
        scanner = self._scanners[index]
        while not any(other.problem for other in self._scanners):
            with self._lock:
                number, block = next(self._blocks, (0, None))
            if block is None:
                return
            block += PADDING
            transitions, labels = scanner.count, scanner.spellings.count
            blank_lines = scanner.scan(block)
            added = slice(transitions, scanner.count), slice(labels, scanner.spellings.count)
            problem = Problem(scanner.problem, block, scanner.position) if scanner.problem else None
            yield number, _Piece(index, *added, blank_lines, problem)
            tick("Reading transitions", sum(other.count for other in self._scanners), self._promised)

    def take(self) -> tuple[tuple[str, ...], list[Ints]]:
        """The actions in the order of the file, after `tau`; and the sources, labels and targets. Works once."""
        numbers: dict[str, int] = defaultdict(count(1).__next__, {TAU: 0})
        names = [scanner.names() for scanner in self._scanners]
        tables = [np.empty(len(own), np.int32) for own in names]
        for index, _, labels, _, _ in self._pieces:
            tables[index][labels] = list(map(numbers.__getitem__, names[index][labels]))
        parts = [scanner.columns() for scanner in self._scanners]
        self._scanners.clear()  # So that each column is freed as soon as it has been joined.
        columns = []
        for is_labels in (False, True, False):
            halves = [part.pop(0) for part in parts]
            pieces = [(halves[piece.scanner][piece.transitions], tables[piece.scanner]) for piece in self._pieces]
            for own, table in pieces if is_labels else ():
                own[:] = table.take(own)
            columns.append(np.concatenate([own for own, _ in pieces]))
        return tuple(numbers), columns
