# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The one product explorer: breadth-first search over packed state vectors, with its rules as data.

A vector has a field for each component's state, for each cell of each queue, and for each place of a net. A rule lets
one transition of a component fire, alone or with one of a partner, or else one firing of the net. It may push or pop
one message.
A state is expanded in three stages: list the moves that are enabled, keep a persistent set of them if asked
to, and make their successors. A monitor, if there is one, has the last field and moves with every step.
Vectors are compared exactly. Time is linear in the transitions found.
"""

from __future__ import annotations

from typing import Any

import cython
import numpy as np
from cython.cimports.verify.kernels.firing import FiringRule
from cython.cimports.verify.kernels.lookup import Column, mixed
from numpy.typing import NDArray

from verify.kernels.arrays import grown
from verify.model.errors import LimitReached
from verify.model.lts import Flags, Ints

# The columns of the rule table. A cell of a queue holds 0 if it is empty, else the message plus 1.
ACTION = cython.declare(cython.int, 0)
PARTNER = cython.declare(cython.int, 1)
PARTNER_LABEL = cython.declare(cython.int, 2)
HEAD = cython.declare(cython.int, 3)
CAPACITY = cython.declare(cython.int, 4)
PUSHES = cython.declare(cython.int, 5)
POPS = cython.declare(cython.int, 6)
CONFLUENT = cython.declare(cython.int, 7)

# The columns of a move. An enabled one has its component where one in the batch has the monitor's edge.
RULE = cython.declare(cython.int, 0)
OWN = cython.declare(cython.int, 1)
THEIRS = cython.declare(cython.int, 2)
MOVER = cython.declare(cython.int, 3)
EDGE = cython.declare(cython.int, 3)

# The columns of a monitor's edge. Its facts are bits, and bit 0 is set wherever a queue holds a message.
TARGET = cython.declare(cython.int, 0)
KEPT = cython.declare(cython.int, 1)
REQUIRED = cython.declare(cython.int, 2)
FORBIDDEN = cython.declare(cython.int, 3)

# What `flags` records of an expanded state.
STUCK = cython.declare(cython.int, 1)
BLOCKED = cython.declare(cython.int, 2)
HALTED = cython.declare(cython.int, 4)
HURRIED = cython.declare(cython.int, 8)
PARTIAL = cython.declare(cython.int, 16)

ALL = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
HEAVY = cython.declare(cython.longlong, 1 << 30)
BATCH = cython.declare(cython.int, 128)


@cython.final
@cython.cclass
class Explorer:
    """Components lie end to end in `offsets`, `labels` and `targets`, each from `first_state` on.

    A state's transitions are sorted by label, no two components share a label, and targets are local.
    The rules of a label are those from `rule_offsets[label]` on. A product state is not expanded if
    `halts` is set for one of its local states. With `tree`, only transitions that find a new state are kept.
    While more than `beam` states wait to be expanded, just one move of each is followed, picked by a hash.
    """

    first_state: cython.int[::1]
    offsets: cython.int[::1]
    labels: Column
    targets: cython.int[::1]
    halts: cython.uchar[::1]
    rule_offsets: cython.int[::1]
    rules: cython.int[:, ::1]
    tree: cython.bint
    beam = cython.declare(cython.int, visibility="public")
    fired: cython.uchar[::1]
    applied: cython.uchar[::1]

    watching: cython.bint
    heads: cython.int[::1]
    local_facts: cython.longlong[::1]
    watch_offsets: cython.int[::1]
    watch_edges: cython.longlong[:, ::1]
    watch_allows: cython.uchar[:, ::1]

    # The set of components that is being grown is those whose stamp is the latest.
    reducing: cython.bint
    peers: cython.int[::1]
    needs: cython.int[:, ::1]
    seeds: cython.int
    visible: cython.uchar[::1]
    weights: cython.longlong[::1]
    members: cython.int[::1]
    member_count: cython.int
    stamps: cython.longlong[::1]
    stamp: cython.longlong

    # Firing `n` of the net is the rule `first_firing + n`.
    net: FiringRule
    first_firing: cython.int

    # The union of `rule_marks` over the rules that can fire, or could but for a full queue.
    rule_marks: cython.longlong[::1]
    marks: cython.longlong
    enabled: cython.int[:, ::1]
    enabled_count: cython.int

    width: cython.Py_ssize_t
    word: cython.int[::1]
    shift: cython.int[::1]
    mask: cython.ulonglong[::1]

    # The low `slot_bits` of a slot in the hash table are a state's number plus 1. The others are more of its hash.
    store: Any
    vectors: cython.ulonglong[::1]
    slots: cython.uint[::1]
    slot_bits: cython.int
    flags: cython.uchar[::1]
    found_offsets: cython.int[::1]
    found_labels: cython.int[::1]
    found_targets: cython.int[::1]
    states = cython.declare(cython.int, visibility="readonly")
    expanded = cython.declare(cython.int, visibility="readonly")
    transitions = cython.declare(cython.int, visibility="readonly")

    # Successors wait in a batch, so that their cache misses in the hash table overlap.
    batch: cython.ulonglong[::1]
    batch_moves: cython.int[:, ::1]
    batch_hashes: cython.ulonglong[::1]
    batch_ends: cython.int[::1]
    batch_urgent: cython.int[::1]
    waiting: cython.int
    urgent: cython.int
    warmed: cython.ulonglong

    def __init__(
        self,
        components: tuple[Ints, Ints, Ints, Ints],
        halts: cython.uchar[::1],
        rules: tuple[Ints, Ints],
        field_bits: list[int],
        tree: bool,
    ) -> None:
        self.first_state, self.offsets, labels, self.targets = components
        self.labels = Column(labels)
        self.rule_offsets, self.rules = rules
        self.halts, self.tree, self.watching, self.reducing = halts, tree, False, False
        self.beam, self.net = 2**31 - 1, None
        self.fired, self.applied = np.zeros(self.labels.size, np.uint8), np.zeros(self.rules.shape[0], np.uint8)
        self.rule_marks = np.zeros(self.rules.shape[0], np.int64)
        words, shifts, used = [], [], 0
        for bits in field_bits:
            if used % 64 + bits > 64:
                used += -used % 64
            words.append(used // 64)
            shifts.append(used % 64)
            used += bits
        self.width = words[len(words) - 1] + 1
        self.word, self.shift = np.array(words, np.int32), np.array(shifts, np.int32)
        self.mask = np.array([(1 << bits) - 1 for bits in field_bits], np.uint64)
        self.states = self.expanded = self.transitions = self.waiting = self.warmed = 0
        self.slot_bits, self.slots = 1, np.zeros(2, np.uint32)
        self.store = np.empty(1, np.uint64)
        self.vectors, self.flags = self.store, np.empty(1, np.uint8)
        self.found_offsets = np.zeros(1, np.int32)
        self.found_labels, self.found_targets = np.empty(1, np.int32), np.empty(1, np.int32)
        self.batch_ends, self.batch_urgent = np.empty(BATCH, np.int32), np.empty(BATCH, np.int32)
        self._size_batch(2 * BATCH)

    def watch(
        self, heads: Ints, local_facts: NDArray[np.int64], offsets: Ints, edges: NDArray[np.int64], allows: Flags
    ) -> None:
        """Run a monitor beside the system. Where the system has ended, the last rule lets the monitor go on.

        An edge needs its facts of the source and `allows[edge, action]`. A transition is then labelled
        `edge * actions + action`, and is kept in a tree too if its edge says so.
        """
        self.watching, self.heads, self.local_facts = True, heads, local_facts
        self.watch_offsets, self.watch_edges, self.watch_allows = offsets, edges, allows.view(np.uint8)

    def reduce(self, peers: Ints, needs: Ints, seeds: int, visible: Flags) -> None:
        """Follow only the moves of the lightest closed set of components, if there is one.

        It has a move, but no `visible` one and no send that is blocked. With each label on offer it has the `peers`
        from `needs[label, 0]` up to `needs[label, 1]`, unless the cell `needs[label, 2]` holds a message. `peers`
        begins with all the components in order. A set grows from any one of them, or else from the last `seeds` peers.
        """
        self.reducing, self.peers, self.needs, self.seeds, self.visible = (
            True,
            peers,
            needs,
            seeds,
            visible.view(np.uint8),
        )
        count = self.first_state.shape[0]
        self.weights, self.stamps, self.stamp = np.zeros(count, np.int64), np.zeros(count, np.int64), 0
        self.members = np.empty(count, np.int32)

    def play(self, net: FiringRule, first_firing: int) -> None:
        """Fire the net too. Its rules follow those of the labels."""
        self.net, self.first_firing = net, first_firing

    def layout(self) -> list[tuple[int, int, int]]:
        """The word, the shift and the mask of each field."""
        return [(int(self.word[i]), int(self.shift[i]), int(self.mask[i])) for i in range(self.word.shape[0])]

    def add(self, fields: list[int]) -> int:
        """The number of the state with these fields, which is queued for expansion if it is new."""
        self._make_room()
        i: cython.int
        for i in range(self.width):
            self.batch[i] = 0
        for i in range(len(fields)):
            self._put(0, i, fields[i])
        self.batch_hashes[0] = self._hash(self.batch, 0)
        return self._intern(0)

    def run(self, most: cython.int, effort: cython.longlong) -> None:
        """Expand states until none is left, more than `most` are known, or about `effort` moves are made."""
        overflowed: cython.bint = False
        while self.expanded < self.states <= most and effort > 0:
            if overflowed:
                self._size_batch(2 * self.batch_hashes.shape[0])
            self._make_room()
            overflowed = False
            with cython.nogil:
                while self.expanded < self.states <= most and effort > 0 and not overflowed and self._has_room():
                    overflowed = not self._expand_batch()
                    effort -= 0 if overflowed else (self.waiting + 1) * (1 + self.word.shape[0] // 32)

    def moves(self, state: cython.int) -> list[tuple[int, int, int, int, int]]:
        """The rule, transition, partner's transition, label and target of each move; -1 where there is none."""
        self._expand_alone(state)
        move = self.batch_moves
        return [
            (move[i, RULE], move[i, OWN], move[i, THEIRS], self._label(i), self._state_in(self._slot(i)))
            for i in range(self.waiting)
        ]

    def reach(self, state: cython.int) -> int:
        """Give the successors of any known state their numbers. Returns its flags."""
        flags = self._expand_alone(state)
        self._make_room()
        self._expand_alone(state)  # Making room may have used the batch.
        for i in range(self.waiting):
            self._intern(i)
        return flags

    def ready(self, states: cython.int[::1], rule_marks: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each state, the union of the marks of the rules that can fire, or could but for a full queue."""
        self.rule_marks = rule_marks
        result = np.empty(states.shape[0], np.int64)
        marks: cython.longlong[::1] = result
        i: cython.int
        for i in range(states.shape[0]):
            self._expand_alone(states[i])
            marks[i] = self.marks
        return result

    def used(self) -> tuple[Flags, Flags]:
        """Which transitions of the components have fired, and which rules."""
        return np.asarray(self.fired).view(np.bool_), np.asarray(self.applied).view(np.bool_)

    def field(self, index: cython.int, states: Ints | slice) -> Ints:
        """One field of these states."""
        words = self.store[self.word[index] : self.states * self.width : self.width][states]
        return ((words >> np.uint64(self.shift[index])) & np.uint64(self.mask[index])).astype(np.int32)

    def overlapping(self, bits: NDArray[np.uint64], states: Ints | slice) -> Flags:
        """Which of these states have one of the bits, which are given word by word."""
        vectors = self.store[: self.states * self.width].reshape(-1, self.width)[states]
        overlap: Flags = (vectors & bits).any(axis=1)
        return overlap

    def fields(self, state: cython.int) -> list[int]:
        return [self._get(state, i) for i in range(self.word.shape[0])]

    def found(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Views of the offsets, labels, targets and flags of the expanded states."""
        return (
            np.asarray(self.found_offsets)[: self.expanded + 1],
            np.asarray(self.found_labels)[: self.transitions],
            np.asarray(self.found_targets)[: self.transitions],
            np.asarray(self.flags)[: self.expanded],
        )

    @cython.cfunc
    def _expand_alone(self, state: cython.int) -> cython.int:
        self.waiting = 0
        flags: cython.int = self._successors(state)
        while flags < 0:
            self._size_batch(2 * self.batch_hashes.shape[0])
            flags = self._successors(state)
        return flags

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _expand_batch(self) -> cython.bint:
        """False if the successors of the next state alone do not fit in the batch."""
        count: cython.int = 0
        start: cython.int = 0
        flags: cython.int
        i: cython.int
        j: cython.int
        self.waiting = 0
        while count < BATCH and self.waiting < BATCH and self.expanded + count < self.states:
            flags = self._successors(self.expanded + count)
            if flags < 0:
                break
            self.flags[self.expanded + count] = flags
            self.batch_ends[count], self.batch_urgent[count] = self.waiting, self.urgent
            count += 1
        self._warm()
        for i in range(count):
            # A confluent move stands for all the others, unless it closes a cycle of such moves.
            if (
                not self.tree
                and self.batch_urgent[i] >= 0
                and not self._closes_cycle(self._intern(self.batch_urgent[i]))
            ):
                self.flags[self.expanded] |= HURRIED
                self._record(self.batch_urgent[i])
            elif self.states - self.expanded > self.beam and start < self.batch_ends[i]:
                self._record(
                    start + cython.cast(cython.int, self.batch_hashes[start] >> 40) % (self.batch_ends[i] - start)
                )
            else:
                for j in range(start, self.batch_ends[i]):
                    self._record(j)
            start = self.batch_ends[i]
            self.expanded += 1
            self.found_offsets[self.expanded] = self.transitions
        return count > 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _warm(self) -> cython.void:
        warmed: cython.ulonglong = 0
        i: cython.int
        for i in range(self.waiting):
            warmed |= self.slots[self.batch_hashes[i] >> (64 - self.slot_bits)]
        self.warmed = warmed

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _closes_cycle(self, state: cython.int) -> cython.bint:
        """Whether moves that were taken alone lead from this state to the one that is being expanded."""
        while state < self.expanded and self.flags[state] & HURRIED:
            state = self.found_targets[self.found_offsets[state]]
        return state == self.expanded

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _record(self, i: cython.int) -> cython.void:
        known: cython.int = self.states
        target: cython.int = self._intern(i)
        if target == known or not self.tree or (self.watching and self.watch_edges[self.batch_moves[i, EDGE], KEPT]):
            self.found_labels[self.transitions] = self._label(i)
            self.found_targets[self.transitions] = target
            self.transitions += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _label(self, i: cython.int) -> cython.int:
        action: cython.int = self.rules[self.batch_moves[i, RULE], ACTION]
        if self.watching:
            action += self.batch_moves[i, EDGE] * cython.cast(cython.int, self.watch_allows.shape[1])
        return action

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _successors(self, state: cython.int) -> cython.int:
        """Add the state's successors to the batch. Returns its flags, or -1 if they do not fit."""
        self.urgent = -1
        flags: cython.int = self._enable(state)
        if flags == HALTED:
            return flags
        if not self.enabled_count:
            if self.watching and not flags:
                self._offer(self.rules.shape[0] - 1, -1, -1, 0)
            flags |= STUCK
        if self.enabled_count > self.enabled.shape[0]:
            return -1
        some: cython.bint = self.reducing and not flags & STUCK and self._choose(state)
        stubborn: cython.bint = self.net is not None and self.net.choose()
        facts: cython.longlong = self._facts(state) if self.watching else 0
        i: cython.int
        for i in range(self.enabled_count):
            if some and self.stamps[self.enabled[i, MOVER]] != self.stamp:
                continue
            if stubborn and self.net.stamps[self.enabled[i, RULE] - self.first_firing] != self.net.stamp:
                continue
            if self.urgent < 0 and not self.watching and self._is_urgent(state, i):
                self.urgent = self.waiting
            if not (self._append_watched(state, i, facts) if self.watching else self._append(state, i, -1)):
                return -1
        return 0 if some else flags | PARTIAL if stubborn else flags

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _enable(self, state: cython.int) -> cython.int:
        """List the moves that the state allows. Returns its flags."""
        flags: cython.int = 0
        component: cython.int
        local: cython.int
        own: cython.int
        rule: cython.int
        other: cython.int
        theirs: cython.int
        cell: cython.int
        self.enabled_count = self.marks = 0
        for component in range(self.first_state.shape[0]):
            local = self._local(state, component)
            if self.halts[local]:
                return HALTED
            if self.reducing:
                self.weights[component] = 0
            for own in range(self.offsets[local], self.offsets[local + 1]):
                for rule in range(self.rule_offsets[self.labels.at[own]], self.rule_offsets[self.labels.at[own] + 1]):
                    cell = self.rules[rule, HEAD]
                    if self.rules[rule, POPS] and self._get(state, cell) != self.rules[rule, POPS]:
                        continue
                    if self.rules[rule, PUSHES] and (
                        not self.rules[rule, CAPACITY] or self._get(state, cell + self.rules[rule, CAPACITY] - 1)
                    ):
                        flags = BLOCKED
                        self.marks |= self.rule_marks[rule]
                        if self.reducing:
                            self.weights[component] = HEAVY
                    elif self.rules[rule, PARTNER] < 0:
                        self._offer(rule, own, -1, component)
                    else:
                        other = self._local(state, self.rules[rule, PARTNER])
                        theirs = self._first_with(other, self.rules[rule, PARTNER_LABEL])
                        while (
                            self.enabled_count <= self.enabled.shape[0]
                            and theirs < self.offsets[other + 1]
                            and self.labels.at[theirs] == self.rules[rule, PARTNER_LABEL]
                        ):
                            self._offer(rule, own, theirs, component)
                            theirs += 1
        return flags if self.net is None else flags | self._enable_net(state)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _enable_net(self, state: cython.int) -> cython.int:
        i: cython.int
        for i in range(self.width):
            self.net.before[i] = self.vectors[state * self.width + i]
        self.net.enable()
        for i in range(self.net.enabled_count):
            self._offer(self.first_firing + self.net.enabled[i], -1, -1, 0)
        return BLOCKED if self.net.blocked_count else 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer(self, rule: cython.int, own: cython.int, theirs: cython.int, mover: cython.int) -> cython.void:
        """A move that does not fit is only counted."""
        at: cython.int = self.enabled_count
        self.enabled_count += 1
        if at < self.enabled.shape[0]:
            self.enabled[at, RULE], self.enabled[at, OWN] = rule, own
            self.enabled[at, THEIRS], self.enabled[at, MOVER] = theirs, mover
        self.marks |= self.rule_marks[rule]
        self.applied[rule] = True
        if own >= 0:
            self.fired[own] = True
        if theirs >= 0:
            self.fired[theirs] = True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose(self, state: cython.int) -> cython.bint:
        """Stamp the set to follow. A send weighs more than other moves, which keeps queues short."""
        best: cython.int = -1
        least: cython.longlong = HEAVY
        weight: cython.longlong
        i: cython.int
        for i in range(self.enabled_count):
            weight = 3 if self.rules[self.enabled[i, RULE], PUSHES] else 2
            if self.visible[self.enabled[i, OWN]] or (
                self.enabled[i, THEIRS] >= 0 and self.visible[self.enabled[i, THEIRS]]
            ):
                weight = HEAVY
            self.weights[self.enabled[i, MOVER]] += weight
        if self.seeds:
            return 0 < self._grow(state, self.peers.shape[0] - self.seeds, self.peers.shape[0], HEAVY) < HEAVY
        for i in range(self.weights.shape[0]):
            if 0 < self.weights[i] < least:
                weight = self._grow(state, i, i + 1, least)
                if weight < least:
                    best, least = i, weight
        return best >= 0 and self._grow(state, best, best + 1, HEAVY) > 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _grow(self, state: cython.int, start: cython.int, end: cython.int, limit: cython.longlong) -> cython.longlong:
        """The weight of the least closed set with these peers. It is given up once that reaches the limit."""
        self.stamp += 1
        self.member_count = 0
        weight: cython.longlong = self._join(start, end)
        i: cython.int = 0
        local: cython.int
        own: cython.int
        label: cython.int
        while i < self.member_count and weight < limit:
            local = self._local(state, self.members[i])
            for own in range(self.offsets[local], self.offsets[local + 1]):
                label = self.labels.at[own]
                if self.needs[label, 2] < 0 or not self._get(state, self.needs[label, 2]):
                    weight += self._join(self.needs[label, 0], self.needs[label, 1])
            i += 1
        return weight

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _join(self, start: cython.int, end: cython.int) -> cython.longlong:
        weight: cython.longlong = 0
        i: cython.int
        for i in range(start, end):
            if self.stamps[self.peers[i]] != self.stamp:
                self.stamps[self.peers[i]], self.members[self.member_count] = self.stamp, self.peers[i]
                self.member_count += 1
                weight += self.weights[self.peers[i]]
        return weight

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_urgent(self, state: cython.int, i: cython.int) -> cython.bint:
        """Whether the move is confluent, and its components have no other transition."""
        rule: cython.int = self.enabled[i, RULE]
        if not self.rules[rule, CONFLUENT]:
            return False
        own: cython.int = self._local(state, self.enabled[i, MOVER])
        other: cython.int = own if self.rules[rule, PARTNER] < 0 else self._local(state, self.rules[rule, PARTNER])
        return self.offsets[own + 1] - self.offsets[own] == 1 and self.offsets[other + 1] - self.offsets[other] == 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _facts(self, state: cython.int) -> cython.longlong:
        facts: cython.longlong = 0
        i: cython.int
        for i in range(self.first_state.shape[0]):
            facts |= self.local_facts[self._local(state, i)]
        for i in range(0 if facts & 1 else self.heads.shape[0]):
            facts |= self._get(state, self.heads[i]) != 0
        return facts

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _first_with(self, local: cython.int, label: cython.int) -> cython.int:
        return self.labels.first_at_least(self.offsets[local], self.offsets[local + 1], label)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _append_watched(self, state: cython.int, move: cython.int, facts: cython.longlong) -> cython.bint:
        """`_append`, once for each edge of the monitor that goes with the move."""
        watcher: cython.int = self._get(state, self.word.shape[0] - 1)
        edge: cython.int
        for edge in range(self.watch_offsets[watcher], self.watch_offsets[watcher + 1]):
            if (
                self.watch_allows[edge, self.rules[self.enabled[move, RULE], ACTION]]
                and not self.watch_edges[edge, REQUIRED] & ~facts
                and not self.watch_edges[edge, FORBIDDEN] & facts
                and not self._append(state, move, edge)
            ):
                return False
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _append(self, state: cython.int, move: cython.int, edge: cython.int) -> cython.bint:
        """Add the successor by an enabled move to the batch. False if it does not fit."""
        at: cython.int = self.waiting
        rule: cython.int = self.enabled[move, RULE]
        own: cython.int = self.enabled[move, OWN]
        theirs: cython.int = self.enabled[move, THEIRS]
        cell: cython.int = self.rules[rule, HEAD]
        i: cython.int
        if at == self.batch_hashes.shape[0]:
            return False
        if own < 0 and rule < self.rules.shape[0] - 1:
            self.net.fire(rule - self.first_firing)
            for i in range(self.width):
                self.batch[at * self.width + i] = self.net.after[i]
        else:
            for i in range(self.width):
                self.batch[at * self.width + i] = self.vectors[state * self.width + i]
        if edge >= 0:
            self._put(at, self.word.shape[0] - 1, self.watch_edges[edge, TARGET])
        if own >= 0:
            self._put(at, self.enabled[move, MOVER], self.targets[own])
        if theirs >= 0:
            self._put(at, self.rules[rule, PARTNER], self.targets[theirs])
        if self.rules[rule, PUSHES]:
            while self._get(state, cell):
                cell += 1
            self._put(at, cell, self.rules[rule, PUSHES])
        elif self.rules[rule, POPS]:
            while cell + 1 < self.rules[rule, HEAD] + self.rules[rule, CAPACITY] and self._get(state, cell + 1):
                self._put(at, cell, self._get(state, cell + 1))
                cell += 1
            self._put(at, cell, 0)
        self.batch_moves[at, RULE], self.batch_moves[at, OWN] = rule, own
        self.batch_moves[at, THEIRS], self.batch_moves[at, EDGE] = theirs, edge
        self.batch_hashes[at] = self._hash(self.batch, at)
        self.waiting += 1
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _local(self, state: cython.int, component: cython.int) -> cython.int:
        return self.first_state[component] + self._get(state, component)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _get(self, state: cython.int, field: cython.int) -> cython.int:
        word: cython.ulonglong = self.vectors[state * self.width + self.word[field]]
        return cython.cast(cython.int, (word >> cython.cast(cython.uint, self.shift[field])) & self.mask[field])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put(self, i: cython.int, field: cython.int, value: cython.int) -> cython.void:
        at: cython.Py_ssize_t = i * self.width + self.word[field]
        shift: cython.uint = cython.cast(cython.uint, self.shift[field])
        self.batch[at] = self.batch[at] & ~(self.mask[field] << shift) | cython.cast(cython.ulonglong, value) << shift

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _hash(self, vectors: cython.ulonglong[::1], i: cython.int) -> cython.ulonglong:
        bits: cython.ulonglong = 0
        at: cython.Py_ssize_t
        for at in range(i * self.width, (i + 1) * self.width):
            bits = mixed(bits ^ cython.cast(cython.ulonglong, vectors[at]))
        return bits

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _tag(self, i: cython.int) -> cython.uint:
        """The bits of the batch's hash `i` that follow those of its first slot, where a slot keeps them."""
        rest: cython.ulonglong = cython.cast(cython.ulonglong, self.batch_hashes[i]) << self.slot_bits & ALL
        return cython.cast(cython.uint, rest >> 32 & -self.slots.shape[0])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _state_in(self, slot: cython.Py_ssize_t) -> cython.int:
        return cython.cast(cython.int, self.slots[slot] & (self.slots.shape[0] - 1)) - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _slot(self, i: cython.int) -> cython.Py_ssize_t:
        """The slot that holds the batch's vector `i`, or the empty one where it belongs."""
        slot: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, self.batch_hashes[i] >> (64 - self.slot_bits))
        tag: cython.uint = self._tag(i)
        stored: cython.Py_ssize_t
        same: cython.Py_ssize_t
        while self.slots[slot]:
            if self.slots[slot] ^ tag < self.slots.shape[0]:
                stored, same = self._state_in(slot) * self.width, 0
                while same < self.width and self.vectors[stored + same] == self.batch[i * self.width + same]:
                    same += 1
                if same == self.width:
                    break
            slot = (slot + 1) & (self.slots.shape[0] - 1)
        return slot

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _intern(self, i: cython.int) -> cython.int:
        slot: cython.Py_ssize_t = self._slot(i)
        word: cython.Py_ssize_t
        if not self.slots[slot]:
            for word in range(self.width):
                self.vectors[self.states * self.width + word] = self.batch[i * self.width + word]
            self.states += 1
            self.slots[slot] = self._tag(i) | cython.cast(cython.uint, self.states)
        return self._state_in(slot)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _has_room(self) -> cython.bint:
        """Whether a whole batch of new states and transitions would fit."""
        states: cython.Py_ssize_t = self.states + self.batch_hashes.shape[0]
        return (
            states <= self.flags.shape[0]
            and states * self.width <= self.vectors.shape[0]
            and 4 * states <= 3 * self.slots.shape[0]
            and self.transitions + self.batch_hashes.shape[0] <= self.found_labels.shape[0]
        )

    def _make_room(self) -> None:
        states = self.states + self.batch_hashes.shape[0]
        transitions = self.transitions + self.batch_hashes.shape[0]
        if max(states, transitions) > 2**31 - 2:
            raise LimitReached("the system has more than two billion states or transitions, which is the most.")
        if states * self.width > self.vectors.shape[0]:
            # The vectors are most of the memory, so they grow in place. No other view of them outlives a call.
            self.store.resize((states + states // 16) * self.width, refcheck=False)
            self.vectors = self.store
        if states > self.flags.shape[0]:
            room = min(2 * states, 2**31 - 2)
            self.flags = grown(self.flags, room, self.expanded)
            self.found_offsets = grown(self.found_offsets, room + 1, self.expanded + 1)
        if transitions > self.found_labels.shape[0]:
            room = min(2 * transitions, 2**31 - 2)
            self.found_labels = grown(self.found_labels, room, self.transitions)
            self.found_targets = grown(self.found_targets, room, self.transitions)
        if 4 * states > 3 * self.slots.shape[0]:
            self._rehash((4 * states // 3).bit_length())

    def _rehash(self, bits: int) -> None:
        """The new table costs no memory until it is written, and by then the old one is gone."""
        self.slots, self.slot_bits = np.zeros(1 << bits, np.uint32), bits
        first: cython.int
        i: cython.int
        slot: cython.Py_ssize_t
        with cython.nogil:
            for first in range(0, self.states, 128):
                self.waiting = min(128, self.states - first)
                for i in range(self.waiting):
                    self.batch_hashes[i] = self._hash(self.vectors, first + i)
                self._warm()
                for i in range(self.waiting):
                    slot = cython.cast(cython.Py_ssize_t, self.batch_hashes[i] >> (64 - self.slot_bits))
                    while self.slots[slot]:
                        slot = (slot + 1) & (self.slots.shape[0] - 1)
                    self.slots[slot] = self._tag(i) | cython.cast(cython.uint, first + i + 1)

    def _size_batch(self, size: int) -> None:
        if size > max(1 << 22, 16 * self.labels.size):
            raise LimitReached(f"one state has over {size // 2:,} steps, which is the most.")
        self.batch = np.empty(size * self.width, np.uint64)
        self.batch_moves, self.enabled = np.empty((size, 4), np.int32), np.empty((size, 4), np.int32)
        self.batch_hashes = np.empty(size, np.uint64)
        self.waiting = 0
