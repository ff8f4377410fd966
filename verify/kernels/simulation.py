# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Whether one vertex simulates another. The whole game can be far too large, so it is solved as it is made.

The graph is as in `inclusion` and, if `weak`, its silent edges lead to lower vertices. This is Liu and Smolka's
local solver, which is quadratic at worst.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence

import cython
import numpy as np

from verify.kernels.arrays import doubled
from verify.model.lts import Ints

# The columns of a position. It is `LOST` at some time from 1 on, by the attacker's edge `WINNER`.
ATTACKER = cython.declare(cython.int, 0)
DEFENDER = cython.declare(cython.int, 1)
LOST = cython.declare(cython.int, 2)
WINNER = cython.declare(cython.int, 3)
WAITING = cython.declare(cython.int, 4)
LOST_BEFORE = cython.declare(cython.int, 5)
BRANCHES = cython.declare(cython.int, 6)

# The columns of a duty. It waits, with the `NEXT` ones, on the position to which its answer leads.
POSITION = cython.declare(cython.int, 0)
ATTACK = cython.declare(cython.int, 1)
ANSWER = cython.declare(cython.int, 2)
NEXT = cython.declare(cython.int, 3)

NONE = cython.declare(cython.int, -1)
ROOT = cython.declare(cython.int, 1)
SHORT = cython.declare(cython.int, 32)


@cython.final
@cython.cclass
class Simulation:
    """A position is a vertex of each side. Each edge of the attacker gives the defender a duty, in which it keeps
    to one answer until that is refuted. Both are numbered from 1, so that 0 ends a list.

    If `weak`, the defender need only let silent edges pass, and take its own before its answer: moving earlier
    or further would gain it nothing. While it takes them, the attacker is the edge itself, as a negative number.
    """

    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    label_list: Sequence[int]
    final: cython.int
    weak: cython.bint
    # A bit for each label that a vertex has, if `weak` after silent edges. Labels may share a bit.
    offers: cython.ulonglong[::1]
    closeness: Callable[[int, int], int]

    # Each attacker's positions form a tree, in which the defender's bits choose the branches.
    trees: cython.int[::1]
    positions: cython.int[:, ::1]
    duties: cython.int[:, ::1]
    last_position: cython.int
    last_duty: cython.int
    # Losses are passed on, the `latest_loss` first, before the next position is opened.
    latest_loss: cython.int
    clock: cython.int
    opened: cython.int
    effort: cython.longlong

    def __init__(
        self,
        graph: tuple[Ints, Ints, Ints],
        final: int,
        allowing: int,
        acting: int,
        weak: bool,
        closeness: Callable[[int, int], int],
    ) -> None:
        """`closeness` scores how alike two vertices are. It only orders the defender's guesses."""
        self.offsets, self.labels, self.targets = graph
        self.final, self.weak, self.closeness, self.label_list = final, weak, closeness, graph[1].data
        self.offers, self.trees = np.zeros(len(graph[0]), np.uint64), np.zeros(len(graph[0]) + len(graph[1]), np.int32)
        self.positions, self.duties = np.empty((64, 8), np.int32), np.empty((64, 4), np.int32)
        self.last_position = self.last_duty = self.latest_loss = self.clock = self.opened = 0
        vertex: cython.int
        edge: cython.int
        for vertex in range(self.offsets.shape[0] - 1):
            for edge in range(self.offsets[vertex], self.offsets[vertex + 1]):
                self.offers[vertex] |= self._needs(edge)
        self._position(acting, allowing)

    @property
    def size(self) -> int:
        """The positions, or the room that their duties take if that is more."""
        return max(self.last_position, self.last_duty // 4)

    @property
    def failed(self) -> bool:
        return bool(self.positions[ROOT, LOST])

    def advance(self, effort: cython.longlong) -> bool:
        """Search for about so many steps. Returns whether the search is over."""
        self.effort = 0
        while not self.positions[ROOT, LOST] and (self.latest_loss or self.opened < self.last_position):
            if self.effort >= effort:
                return False
            if self.latest_loss:
                self._pass_on(self.latest_loss)
            else:
                self.opened += 1
                self._open(self.opened)
        return True

    def attack(self, acting: cython.int, allowing: cython.int) -> int:
        """The edge that wins a lost pair. Each answer leads to a pair that was lost before it."""
        edge: cython.int
        for edge in range(self.offsets[acting + 1] - 1, self.offsets[acting] - 1, -1):
            if self._needs(edge) & ~self.offers[allowing]:
                return edge
        position: cython.int = self._position(acting, allowing)
        return self.positions[position, WINNER]

    def lasts(self, acting: cython.int, allowing: cython.int) -> int:
        """The time at which a pair was lost, which is 0 if that is plain from the labels."""
        if self.offers[acting] & ~self.offers[allowing]:
            return 0
        position: cython.int = self._position(acting, allowing)
        return self.positions[position, LOST]

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _needs(self, edge: cython.int) -> cython.ulonglong:
        if self.weak and self.labels[edge] == 0:
            return self.offers[self.targets[edge]]
        return cython.cast(cython.ulonglong, 1) << cython.cast(cython.uint, self.labels[edge] & 63)

    @cython.cfunc
    def _position(self, attacker: cython.int, defender: cython.int) -> cython.int:
        """Its number. A new one will be opened."""
        tree: cython.Py_ssize_t = self.labels.shape[0] + attacker
        position: cython.int = self.trees[tree]
        above: cython.int = 0
        branch: cython.int = 0
        bits: cython.int = defender
        column: cython.int
        while position and self.positions[position, DEFENDER] != defender:
            above, branch, bits = position, BRANCHES + (bits & 1), bits >> 1
            position = self.positions[above, branch]
        if position:
            return position
        position = self.last_position = self.last_position + 1
        if position == self.positions.shape[0]:
            self.positions = doubled(self.positions)
        if above:
            self.positions[above, branch] = position
        else:
            self.trees[tree] = position
        for column in range(LOST, BRANCHES + 2):
            self.positions[position, column] = 0
        self.positions[position, ATTACKER], self.positions[position, DEFENDER] = attacker, defender
        return position

    @cython.cfunc
    def _open(self, position: cython.int) -> cython.int:
        attacker: cython.int = self.positions[position, ATTACKER]
        first: cython.int = ~attacker if attacker < 0 else self.offsets[attacker]
        edge: cython.int
        for edge in range(first, first + 1 if attacker < 0 else self.offsets[attacker + 1]):
            self.last_duty += 1
            if self.last_duty == self.duties.shape[0]:
                self.duties = doubled(self.duties)
            self.duties[self.last_duty, POSITION], self.duties[self.last_duty, ATTACK] = position, edge
            self.duties[self.last_duty, ANSWER] = NONE
            if not (self._guess(self.last_duty) or self._answer(self.last_duty)):
                return self._lose(position, edge)
        return 0

    @cython.cfunc
    def _pass_on(self, loser: cython.int) -> cython.int:
        following: cython.int = self.positions[loser, WAITING]
        duty: cython.int
        self.latest_loss = self.positions[loser, LOST_BEFORE]
        while following:
            duty, following = following, self.duties[following, NEXT]
            self.effort += 1
            if not (self.positions[self.duties[duty, POSITION], LOST] or self._answer(duty)):
                self._lose(self.duties[duty, POSITION], self.duties[duty, ATTACK])
        return 0

    @cython.cfunc
    def _guess(self, duty: cython.int) -> cython.bint:
        """Of several answers, first try the one that leads closest to where the attack does."""
        attack: cython.int = self.duties[duty, ATTACK]
        defender: cython.int = self.positions[self.duties[duty, POSITION], DEFENDER]
        goal: cython.int = self.targets[attack]
        first: cython.int = self._first_answer(attack, defender)
        end: cython.int = first
        may_stay: cython.bint = self.weak and self.labels[attack] == 0
        best: cython.int = NONE
        score: cython.int
        edge: cython.int
        while end < self.offsets[defender + 1] and self.labels[end] == self.labels[attack]:
            if self.targets[end] == goal:
                return True
            end += 1
        if end - first + may_stay < 2:
            return False
        self.effort += end - first
        highest: cython.int = self.closeness(goal, defender) if may_stay else 0
        for edge in range(first, end):
            if not self.offers[goal] & ~self.offers[self.targets[edge]]:
                score = self.closeness(goal, self.targets[edge])
                if score > highest:
                    best, highest = self.targets[edge], score
        return best != NONE and self._relies_on(duty, goal, best)

    @cython.cfunc
    def _answer(self, duty: cython.int) -> cython.bint:
        """Take the defender's next edge, if it has one: those with the label, and then if `weak` the silent ones."""
        attack: cython.int = self.duties[duty, ATTACK]
        defender: cython.int = self.positions[self.duties[duty, POSITION], DEFENDER]
        label: cython.int = self.labels[attack]
        end: cython.int = self.offsets[defender + 1]
        edge: cython.int = self.duties[duty, ANSWER] + 1
        if self.weak and label == 0:
            return self._relies_on(duty, self.targets[attack], defender)
        if edge == 0 or self.labels[edge - 1] == label:
            edge = edge or self._first_answer(attack, defender)
            while edge < end and self.labels[edge] == label:
                self.duties[duty, ANSWER] = edge
                if label >= self.final or self._relies_on(duty, self.targets[attack], self.targets[edge]):
                    return True
                edge += 1
            edge = self.offsets[defender]
        while self.weak and edge < end and self.labels[edge] == 0:
            self.duties[duty, ANSWER] = edge
            if self._relies_on(duty, ~attack, self.targets[edge]):
                return True
            edge += 1
        return False

    @cython.cfunc
    def _first_answer(self, attack: cython.int, defender: cython.int) -> cython.int:
        """The defender's first edge whose label is not below the attack's."""
        edge: cython.int = self.offsets[defender]
        end: cython.int = self.offsets[defender + 1]
        if end - edge > SHORT:
            return bisect_left(self.label_list, self.labels[attack], edge, end)
        while edge < end and self.labels[edge] < self.labels[attack]:
            edge += 1
        return edge

    @cython.cfunc
    def _relies_on(self, duty: cython.int, attacker: cython.int, defender: cython.int) -> cython.bint:
        """False if that position is lost. Otherwise the duty will be told if it ever is."""
        self.effort += 1
        if attacker == defender:
            return True
        if (self.offers[attacker] if attacker >= 0 else self._needs(~attacker)) & ~self.offers[defender]:
            return False
        position: cython.int = self._position(attacker, defender)
        if self.positions[position, LOST]:
            return False
        self.duties[duty, NEXT], self.positions[position, WAITING] = self.positions[position, WAITING], duty
        return True

    @cython.cfunc
    def _lose(self, position: cython.int, edge: cython.int) -> cython.int:
        self.clock += 1
        self.positions[position, LOST], self.positions[position, WINNER] = self.clock, edge
        self.positions[position, LOST_BEFORE], self.latest_loss = self.latest_loss, position
        return 0
