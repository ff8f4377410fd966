# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Whether one vertex has all the traces of another, and if asked its refusals and divergences.

One graph holds both systems, with each vertex's edges distinct and sorted by label. Label 0 is silent. The label
`final` and the one after it, for a silent cycle, are marks: they are observed, and lead nowhere.

This is the antichain algorithm of Wang and others, with the corrections of Laveaux, Groote and Willemse. It is
exponential at worst.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.lookup import Column, mixed

from verify.model.lts import Ints

NONE = cython.declare(cython.int, -1)
SHORT = cython.declare(cython.int, 8)
LOOK_UP = cython.declare(cython.int, 16)
"""What finding a set again costs, in steps."""


@cython.final
@cython.cclass
class Subsets:
    """The subset construction, made on demand. If `weak`, each set is closed under silent edges.

    A vertex that leaves no choice is the set of itself, and costs nothing. Other sets are numbered from `first` on.
    Sets are not sorted: the one `in_hand` has its members stamped, and others are compared with it.
    """

    offsets: cython.int[::1]
    labels: Column
    targets: cython.int[::1]
    final: cython.int
    weak: cython.bint
    effort: cython.longlong

    first: cython.int
    members: Column
    starts: Column
    stamps: cython.longlong[::1]
    stamp: cython.longlong
    in_hand: cython.int
    # Of each set: the member that scrambles lowest, and a bit for each member, to rule out most inclusions.
    leaders: Column
    sketches: Column
    # Finds a set again: by its only seed, or at the first free key from a hash of its members on.
    seeded: cython.int[::1]
    hashed: dict[int, int]

    # A set's row lists its labels in order, each with the set that follows.
    row_starts: Column
    row_ends: Column
    row_labels: Column
    row_sets: Column
    # While a row is made, the targets under each label are a linked list.
    latest: cython.int[::1]
    earlier: Column
    found: Column

    def __init__(self, graph: tuple[Ints, Ints, Ints], final: int, weak: bool) -> None:
        self.offsets, self.labels, self.targets = graph[0], Column(graph[1]), graph[2]
        self.final, self.weak, self.first = final, weak, len(graph[0])
        self.effort, self.stamp, self.in_hand, self.hashed = 0, 0, NONE, {}
        self.members, self.starts, self.leaders, self.sketches, self.earlier, self.found = (Column() for _ in range(6))
        self.row_starts, self.row_ends, self.row_labels, self.row_sets = (Column() for _ in range(4))
        self.stamps, self.seeded = np.zeros(self.first, np.int64), np.full(self.first, NONE, np.int32)
        self.latest = np.full(final + 2, NONE, np.int32)
        self.starts.append(0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def size(self, number: cython.int) -> cython.int:
        number -= self.first
        return 1 if number < 0 else self.starts.at[number + 1] - self.starts.at[number]

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def member(self, number: cython.int, i: cython.int) -> cython.int:
        return number if number < self.first else self.members.at[self.starts.at[number - self.first] + i]

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def leader(self, number: cython.int) -> cython.int:
        return number if number < self.first else self.leaders.at[number - self.first]

    @cython.cfunc
    def grown_from(self, seed: cython.int) -> cython.int:
        if self.seeded[seed] == NONE:
            if self._leaves_no_choice(seed):
                self.seeded[seed] = seed
            else:
                self.stamp += 1
                self._draft(seed)
                self.seeded[seed] = self._finish()
        return self.seeded[seed]

    @cython.cfunc
    @cython.inline
    def after(self, number: cython.int, label: cython.int) -> cython.int:
        """The set that a label leads to, or NONE if no member has it. A mark leads back."""
        at: cython.int
        if number < self.first:
            at = _position(self.labels, self.offsets[number], self.offsets[number + 1], label)
            return NONE if at == NONE else self.grown_from(self.targets[at])
        row: cython.int = number - self.first
        if self.row_starts.at[row] == NONE:
            self._make_row(number)
        at = _position(self.row_labels, self.row_starts.at[row], self.row_ends.at[row], label)
        return NONE if at == NONE else self.row_sets.at[at]

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def includes(self, number: cython.int, part: cython.int) -> cython.bint:
        """`part` may be any vertex, too."""
        i: cython.int
        self.effort += 1
        if part == number or number < self.first:
            return part == number
        sketch: cython.int = _bit(part) if part < self.first else self.sketches.at[part - self.first]
        if sketch & ~self.sketches.at[number - self.first] or self.size(part) > self.size(number):
            return False
        if self.in_hand != number:
            self.in_hand = number
            self.stamp += 1
            self.effort += self.size(number)
            for i in range(self.size(number)):
                self.stamps[self.member(number, i)] = self.stamp
        return self._is_stamped(part)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _leaves_no_choice(self, vertex: cython.int) -> cython.bint:
        before: cython.int = 0 if self.weak else NONE
        edge: cython.int
        for edge in range(self.offsets[vertex], self.offsets[vertex + 1]):
            if self.labels.at[edge] == before:
                return False
            before = self.labels.at[edge]
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_stamped(self, number: cython.int) -> cython.bint:
        i: cython.int
        for i in range(self.size(number)):
            self.effort += 1
            if self.stamps[self.member(number, i)] != self.stamp:
                return False
        return True

    @cython.cfunc
    @cython.inline
    def _draft(self, vertex: cython.int) -> cython.int:
        if self.stamps[vertex] != self.stamp:
            self.stamps[vertex] = self.stamp
            self.members.append(vertex)
        return 0

    @cython.cfunc
    def _finish(self) -> cython.int:
        """Close the drafted members, and give the number of their set."""
        start: cython.int = self.starts.at[self.starts.size - 1]
        i: cython.int = start
        leader: cython.int = self.members.at[start]
        sketch: cython.int = 0
        key: cython.longlong = 0
        vertex: cython.int
        edge: cython.int
        while i < self.members.size:
            vertex, i = self.members.at[i], i + 1
            key, sketch = key + _scrambled(vertex), sketch | _bit(vertex)
            if _scrambled(vertex) < _scrambled(leader):
                leader = vertex
            edge = self.offsets[vertex]
            while self.weak and edge < self.offsets[vertex + 1] and self.labels.at[edge] == 0:
                self._draft(self.targets[edge])
                edge += 1
            self.effort += edge - self.offsets[vertex] + 1
        self.effort += LOOK_UP
        new: cython.int = self.first + self.leaders.size
        self.in_hand = self.hashed.setdefault(key, new)
        while self.in_hand != new:
            if self.size(self.in_hand) == i - start and self._is_stamped(self.in_hand):
                self.members.size = start
                return self.in_hand
            key += 1
            self.in_hand = self.hashed.setdefault(key, new)
        self.starts.append(i)
        self.leaders.append(leader)
        self.sketches.append(sketch)
        self.row_starts.append(NONE)
        self.row_ends.append(NONE)
        return new

    @cython.cfunc
    def _make_row(self, number: cython.int) -> cython.int:
        labels: list[int] = []
        i: cython.int
        edge: cython.int
        label: cython.int
        self.found.size = self.earlier.size = 0
        for i in range(self.size(number)):
            for edge in range(self.offsets[self.member(number, i)], self.offsets[self.member(number, i) + 1]):
                label = self.labels.at[edge]
                if label or not self.weak:
                    if self.latest[label] == NONE:
                        labels.append(label)
                    self.earlier.append(self.latest[label])
                    self.latest[label] = self.found.append(self.targets[edge])
        self.effort += self.found.size
        self.row_starts.at[number - self.first] = self.row_labels.size
        labels.sort()
        for label in labels:
            self.row_labels.append(label)
            self.row_sets.append(number if label >= self.final else self._gathered(self.latest[label]))
            self.latest[label] = NONE
        self.row_ends.at[number - self.first] = self.row_labels.size
        return 0

    @cython.cfunc
    def _gathered(self, link: cython.int) -> cython.int:
        while self.earlier.at[link] != NONE and self.found.at[self.earlier.at[link]] == self.found.at[link]:
            link = self.earlier.at[link]
        if self.earlier.at[link] == NONE:
            return self.grown_from(self.found.at[link])
        self.stamp += 1
        while link != NONE:
            self._draft(self.found.at[link])
            link = self.earlier.at[link]
        return self._finish()


@cython.final
@cython.cclass
class Inclusion:
    """A node is a vertex of `acting` with the set that `allowing` can be in after the same trace.

    It is dropped if the vertex has a node with a subset, which would fail no later. Nodes are made in the order of
    their traces' lengths, so the first fault has a shortest trace. With `once`, each vertex gets only its first
    node: that is quick and finds most faults, but proves nothing.
    """

    offsets: cython.int[::1]
    labels: Column
    targets: cython.int[::1]
    final: cython.int
    weak: cython.bint
    refusals: cython.bint
    divergences: cython.bint
    once: cython.bint
    sets: Subsets

    vertices: Column
    subsets: Column
    parents: Column
    arrivals: Column
    # Nodes below `examined` have no fault of their own, and those below `expanded` have their successors.
    examined: cython.int
    expanded: cython.int
    layer_end: cython.int
    # Each vertex's nodes form a linked list. So do those that also share a leader, once there are many.
    counts: cython.int[::1]
    newest: cython.int[::1]
    older: Column
    newest_led: dict[int, int]
    older_led: Column

    # The label that the last node examined has and its set lacks, or NONE for a refusal.
    fault = cython.declare(cython.int, visibility="readonly")
    failed = cython.declare(cython.bint, visibility="readonly")

    def __init__(
        self,
        graph: tuple[Ints, Ints, Ints],
        final: int,
        allowing: int,
        acting: int,
        weak: bool,
        refusals: bool = False,
        divergences: bool = False,
        once: bool = False,
    ) -> None:
        self.offsets, self.labels, self.targets = graph[0], Column(graph[1]), graph[2]
        self.final, self.weak, self.refusals, self.divergences = final, weak, refusals, divergences
        self.sets, self.newest_led, self.once = Subsets(graph, final, weak), {}, once
        self.vertices, self.subsets, self.parents, self.arrivals, self.older, self.older_led = (
            Column() for _ in range(6)
        )
        self.counts, self.newest = np.zeros(len(graph[0]), np.int32), np.full(len(graph[0]), NONE, np.int32)
        self.examined = self.expanded = self.layer_end = self.failed = 0
        self._reach(acting, self.sets.grown_from(allowing), NONE, NONE)

    @property
    def size(self) -> int:
        """The nodes, or the room that the sets take if that is more."""
        return max(self.vertices.size, self.sets.members.size // 16 + self.sets.row_labels.size // 8)

    def advance(self, effort: cython.longlong) -> bool:
        """Search for so many steps, less what the last call overran. Returns whether the search is over."""
        self.sets.effort -= effort
        while not self.failed and self.expanded < self.vertices.size and self.sets.effort < 0:
            if self.expanded < self.layer_end:
                self._follow(self.expanded, False)
                self.expanded += 1
            elif self.examined == self.vertices.size:
                self.layer_end = self.examined
            elif self._has_fault(self.vertices.at[self.examined], self.subsets.at[self.examined]):
                self.failed = True
            else:
                self._follow(self.examined, True)
                self.examined += 1
        return self.failed or self.expanded == self.vertices.size

    def trace(self) -> Ints:
        """The labels on the way to the fault."""
        labels: Column = Column()
        node: cython.int = self.examined
        while self.parents.at[node] != NONE:
            if self.arrivals.at[node] or not self.weak:
                labels.append(self.arrivals.at[node])
            node = self.parents.at[node]
        return np.flip(np.asarray(labels.at)[: labels.size]).copy()

    @cython.cfunc
    def _follow(self, node: cython.int, silently: cython.bint) -> cython.int:
        vertex: cython.int = self.vertices.at[node]
        subset: cython.int = self.subsets.at[node]
        edge: cython.int
        label: cython.int
        self.sets.effort += self.offsets[vertex + 1] - self.offsets[vertex] + 1
        for edge in range(self.offsets[vertex], self.offsets[vertex + 1]):
            label = self.labels.at[edge]
            if label < self.final and silently == (self.weak and label == 0):
                self._reach(self.targets[edge], subset if silently else self.sets.after(subset, label), node, label)
        return 0

    @cython.cfunc
    def _has_fault(self, vertex: cython.int, subset: cython.int) -> cython.bint:
        edge: cython.int
        i: cython.int
        for edge in range(self.offsets[vertex], self.offsets[vertex + 1]):
            self.fault = self.labels.at[edge]
            if (self.fault == 0 and self.weak) or (self.fault > self.final and not self.divergences):
                continue
            if self.sets.after(subset, self.fault) == NONE:
                return True
        self.fault = NONE
        if not (self.refusals and self._offers_no_more(vertex, vertex)):
            return False
        for i in range(self.sets.size(subset)):
            self.sets.effort += 1
            if self._offers_no_more(self.sets.member(subset, i), vertex):
                return False
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def _offers_no_more(self, vertex: cython.int, other: cython.int) -> cython.bint:
        """Whether the vertex is stable, and has no label that the other lacks."""
        edge: cython.int
        label: cython.int
        for edge in range(self.offsets[vertex], self.offsets[vertex + 1]):
            label = self.labels.at[edge]
            if label == 0 or label > self.final:
                return False
            if other != vertex and _position(self.labels, self.offsets[other], self.offsets[other + 1], label) == NONE:
                return False
        return True

    @cython.cfunc
    def _reach(self, vertex: cython.int, subset: cython.int, parent: cython.int, label: cython.int) -> cython.int:
        if (
            (self.once and self.counts[vertex])
            or self._is_covered(vertex, subset)
            or self.sets.includes(subset, vertex)
        ):
            return 0
        if self.divergences and self.sets.after(subset, self.final + 1) != NONE:
            return 0  # What can diverge allows everything from then on.
        node: cython.int = self.vertices.append(vertex)
        self.subsets.append(subset)
        self.parents.append(parent)
        self.arrivals.append(label)
        self.older.append(self.newest[vertex])
        self.older_led.append(NONE)
        self.newest[vertex] = node
        self.counts[vertex] += 1
        if self.counts[vertex] > SHORT:
            self._index(node)
        while self.counts[vertex] == SHORT and node != NONE:
            self._index(node)
            node = self.older.at[node]
        return 0

    @cython.cfunc
    def _index(self, node: cython.int) -> cython.int:
        group = self._group(self.vertices.at[node], self.sets.leader(self.subsets.at[node]))
        self.older_led.at[node], self.newest_led[group] = self.newest_led.get(group, NONE), node
        return 0

    @cython.cfunc
    @cython.inline
    def _group(self, vertex: cython.int, leader: cython.int) -> int:
        return cython.cast(cython.longlong, vertex) * (self.sets.first | 1) + leader

    @cython.cfunc
    def _is_covered(self, vertex: cython.int, subset: cython.int) -> cython.bint:
        """A subset's leader is in the set, so either all the vertex's nodes are tried or each member's."""
        i: cython.int
        node: cython.int
        if self.counts[vertex] <= max(SHORT, self.sets.size(subset)):
            return self._has_part(subset, self.newest[vertex], self.older)
        for i in range(self.sets.size(subset)):
            self.sets.effort += 1
            node = self.newest_led.get(self._group(vertex, self.sets.member(subset, i)), NONE)
            if self._has_part(subset, node, self.older_led):
                return True
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _has_part(self, subset: cython.int, node: cython.int, links: Column) -> cython.bint:
        while node != NONE and not self.sets.includes(subset, self.subsets.at[node]):
            node = links.at[node]
        return node != NONE


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _position(labels: Column, low: cython.int, high: cython.int, label: cython.int) -> cython.int:
    """Where a label first stands in a sorted stretch, or NONE."""
    low = labels.first_at_least(low, high, label)
    return low if low < high and labels.at[low] == label else NONE


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _scrambled(value: cython.longlong) -> cython.longlong:
    """31 bits that depend on all of the value's."""
    return cython.cast(cython.longlong, mixed(cython.cast(cython.ulonglong, value) + 1) >> 33)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _bit(number: cython.int) -> cython.int:
    return cython.cast(cython.int, 1 << number % 31)
