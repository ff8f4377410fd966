# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Local searches for whole steps, from a few states of a system that may be large. Label 0 is silent."""

from __future__ import annotations

import cython
import numpy as np

from verify.kernels.arrays import doubled, grown
from verify.model.lts import Ints
from verify.model.progress import tick


@cython.final
@cython.cclass
class Steps:
    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    classes: cython.int[::1]
    seen: cython.uchar[::1]
    # A search's places, as rows: the state, 1 if the label is done, the row before, and the transition from that.
    places: cython.int[:, ::1]
    path: cython.int[::1]
    length: cython.int

    def __init__(
        self, offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1], classes: Ints | None = None
    ) -> None:
        """`walk` needs `classes`, a number for each state."""
        self.offsets, self.labels, self.targets = offsets, labels, targets
        self.seen = np.zeros(len(offsets), np.uint8)
        if classes is not None:
            self.classes = classes
            self.places, self.path = np.empty((2 * len(offsets), 4), np.int32), np.empty(64, np.int32)

    @cython.ccall
    def closure(self, states: list[int]) -> list[int]:
        """These distinct states and all that they reach silently, nearest first."""
        reached: list[int] = list(states)
        state: cython.int
        edge: cython.int
        for state in states:
            self.seen[state] = True
        for state in reached:
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                if self.labels[edge] == 0 and not self.seen[self.targets[edge]]:
                    self.seen[self.targets[edge]] = True
                    reached.append(self.targets[edge])
        for state in reached:
            self.seen[state] = False
        return reached

    @cython.ccall
    def by_label(self, states: list[int]) -> dict[int, list[int]]:
        """The distinct targets of the states' transitions under each label."""
        found: dict[int, list[int]] = {}
        targets: list[int]
        state: cython.int
        edge: cython.int
        for state in states:
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                targets = found.setdefault(self.labels[edge], [])
                targets.append(self.targets[edge])
        for targets in found.values():
            if len(targets) > 1:
                targets[:] = self._distinct(targets)
        return found

    @cython.cfunc
    def _distinct(self, states: list[int]) -> list[int]:
        kept: list[int] = []
        state: cython.int
        for state in states:
            if not self.seen[state]:
                self.seen[state] = True
                kept.append(state)
        for state in kept:
            self.seen[state] = False
        return kept

    def weak_steps(self, state: int) -> dict[int, list[int]]:
        """Under each label, the targets with any silent steps around it. Under label 0, that may be none."""
        reached = self.closure([state])
        steps = {label: self.closure(targets) for label, targets in self.by_label(reached).items() if label}
        steps[0] = reached
        return steps

    def can_follow(self, state: int, trace: Ints, weak: bool) -> bool:
        ways = Ways((self.offsets, self.labels, self.targets), state, trace[trace != 0] if weak else trace, weak)
        return len(ways.ends) > 0

    def offers(self, state: cython.int, weak: cython.bint) -> list[int]:
        """The state's transitions; or if `weak`, the nearest one for each visible label after silent steps."""
        if not weak:
            return list(range(self.offsets[state], self.offsets[state + 1]))
        nearest: dict[int, int] = {}
        edge: cython.int
        reached: cython.int
        for reached in self.closure([state]):
            for edge in range(self.offsets[reached], self.offsets[reached + 1]):
                if self.labels[edge]:
                    nearest.setdefault(self.labels[edge], edge)
        return list(nearest.values())

    def walk(self, start: cython.int, label: cython.int, goal: cython.int, weak: cython.bint) -> list[int]:
        """The fewest transitions that do `label`, if `weak` among silent steps, and end in the class `goal`.

        A negative label is a mark, which is no step: only silent steps around it are walked.
        """
        self.length = 0
        self._walk(start, label, goal, weak)
        return np.asarray(self.path)[: self.length].tolist()

    def follow(
        self, state: cython.int, labels: cython.int[:], goals: cython.int[:], weak: cython.bint
    ) -> tuple[Ints, Ints]:
        """`walk` to each goal in turn. Returns the transitions, and the state before each walk and after the last."""
        states_array = np.full(labels.shape[0] + 1, state, np.int32)
        states: cython.int[::1] = states_array
        i: cython.int
        self.length = 0
        for i in range(labels.shape[0]):
            states[i + 1] = self._walk(states[i], labels[i], goals[i], weak)
        return np.array(self.path[: self.length]), states_array

    @cython.cfunc
    def _walk(self, start: cython.int, label: cython.int, goal: cython.int, weak: cython.bint) -> cython.int:
        """Adds the walk to `path`, and returns the state in which it ends."""
        edge: cython.int
        if label < 0:
            label, weak = 0, True
        if weak and label == 0 and self.classes[start] == goal:
            return start
        for edge in range(self.offsets[start], self.offsets[start + 1]):
            if self.labels[edge] == label and self.classes[self.targets[edge]] == goal:
                self._lengthen(1)
                self.path[self.length - 1] = edge
                return self.targets[edge]
        last: cython.int = self._search(start, label, goal)
        row: cython.int = last
        steps: cython.int = 0
        while row:
            row, steps = self.places[row, 2], steps + 1
        self._lengthen(steps)
        row = last
        for edge in range(self.length - 1, self.length - 1 - steps, -1):
            self.path[edge], row = self.places[row, 3], self.places[row, 2]
        return self.places[last, 0]

    @cython.cfunc
    def _search(self, start: cython.int, label: cython.int, goal: cython.int) -> cython.int:
        """The first row of `places` in which the label is done and the state is in the class `goal`."""
        row: cython.int = 0
        rows: cython.int = 1
        edge: cython.int
        done: cython.int = label == 0
        self.places[0, 0], self.places[0, 1], self.seen[start] = start, done, 1 << done
        while not (self.places[row, 1] and self.classes[self.places[row, 0]] == goal):
            for edge in range(self.offsets[self.places[row, 0]], self.offsets[self.places[row, 0] + 1]):
                done = self.places[row, 1] + (self.labels[edge] != 0)
                if self.labels[edge] and (self.labels[edge] != label or done > 1):
                    continue
                if not self.seen[self.targets[edge]] & 1 << done:
                    self.seen[self.targets[edge]] |= 1 << done
                    self.places[rows, 0], self.places[rows, 1] = self.targets[edge], done
                    self.places[rows, 2], self.places[rows, 3] = row, edge
                    rows += 1
            row += 1
            assert row < rows, "equivalent states have the same steps"
        for edge in range(rows):
            self.seen[self.places[edge, 0]] = False
        return row

    @cython.cfunc
    def _lengthen(self, steps: cython.int) -> cython.int:
        if self.length + steps > self.path.shape[0]:
            self.path = grown(self.path, 2 * (self.length + steps), self.length)
        self.length += steps
        return self.length


@cython.final
@cython.cclass
class Ways:
    """All the ways to follow a trace from a state, if `weak` with any silent steps between its labels."""

    # Each row is a state, the row before, and the transition from that. Those from `first_end` on are past the trace.
    rows: cython.int[:, ::1]
    count: cython.int
    first_end: cython.int
    latest: cython.int[::1]

    def __init__(self, graph: tuple[Ints, Ints, Ints], start: int, trace: cython.int[::1], weak: cython.bint) -> None:
        offsets: cython.int[::1] = graph[0]
        labels: cython.int[::1] = graph[1]
        targets: cython.int[::1] = graph[2]
        self.rows, self.latest = np.empty((len(trace) + 1, 3), np.int32), np.full(len(offsets), -1, np.int32)
        self.count = self.first_end = 0
        self._enter(start, 0, 0)
        done: cython.int
        row: cython.int
        edge: cython.int
        before: cython.int
        for done in range(trace.shape[0] + 1):
            row = self.first_end
            while weak and row < self.count:
                for edge in range(offsets[self.rows[row, 0]], offsets[self.rows[row, 0] + 1]):
                    if labels[edge] == 0:
                        self._enter(targets[edge], row, edge)
                row += 1
            if done < trace.shape[0]:
                before, self.first_end = self.first_end, self.count
                for row in range(before, self.first_end):
                    for edge in range(offsets[self.rows[row, 0]], offsets[self.rows[row, 0] + 1]):
                        if labels[edge] == trace[done]:
                            self._enter(targets[edge], row, edge)

    @property
    def visited(self) -> Ints:
        return np.flatnonzero(np.asarray(self.latest) >= 0).astype(np.int32)

    @property
    def ends(self) -> Ints:
        """The states after the whole trace, those with the fewest silent steps at the end first."""
        return np.asarray(self.rows)[self.first_end : self.count, 0]

    def path(self, end: cython.int) -> Ints:
        """The transitions of a way to one of the `ends`."""
        path: cython.int[::1] = np.empty(self.count, np.int32)
        first: cython.int = self.count
        row: cython.int = self.latest[end]
        while row:
            first -= 1
            path[first], row = self.rows[row, 2], self.rows[row, 1]
        return np.asarray(path)[first:]

    @cython.cfunc
    def _enter(self, state: cython.int, before: cython.int, edge: cython.int) -> cython.int:
        if self.latest[state] < self.first_end:
            if self.count == self.rows.shape[0]:
                self.rows = doubled(self.rows)
                tick("Following the trace, states", self.count)
            self.rows[self.count, 0], self.rows[self.count, 1], self.rows[self.count, 2] = state, before, edge
            self.latest[state] = self.count
            self.count += 1
        return 0
