# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Compares two systems in near-linear time, if their transitions simply pair off.

This is Hopcroft and Karp's algorithm. Where a state has several transitions with one label, it guesses that they
match in order. Success proves strong bisimilarity, since the pairs form a bisimulation up to equivalence. Failure
proves nothing after a guess; before one, the breadth-first order makes the run to it a shortest difference.
"""

from __future__ import annotations

import cython
import numpy as np

from verify.model.lts import LTS, Ints


@cython.final
@cython.cclass
class Pairing:
    """The two tables give both systems' labels shared numbers. Final marks count if both have them."""

    matched = cython.declare(cython.bint, visibility="readonly")
    forced: cython.bint
    silent: cython.bint
    # Each row is a label, the left and the right state that it enters, and the row that it leaves.
    pairs: cython.int[:, ::1]
    last: cython.int

    def __init__(self, left: LTS, right: LTS, left_labels: Ints, right_labels: Ints) -> None:
        left_offsets: cython.int[::1] = left.offsets
        left_own: cython.int[::1] = left.labels
        left_shared: cython.int[::1] = left_labels
        left_targets: cython.int[::1] = left.targets
        right_offsets: cython.int[::1] = right.offsets
        right_own: cython.int[::1] = right.labels
        right_shared: cython.int[::1] = right_labels
        right_targets: cython.int[::1] = right.targets
        first_right: cython.int = left.states
        # A union-find forest over both systems' states, each entry its parent plus 1, or 0 at a root.
        parent: cython.int[::1] = np.zeros(left.states + right.states, np.int32)
        pairs: cython.int[:, ::1] = np.empty((left.states + right.states, 4), np.int32)
        # The left state's unmatched transitions, as a list for each label. Positions count from 1.
        unmatched: cython.int[::1] = np.zeros(max(left_labels.max(), right_labels.max()) + 1, np.int32)
        following: cython.int[::1] = np.empty(left.transitions + 1, np.int32)
        head: cython.int = 0
        tail: cython.int = 1
        start: cython.int
        edge: cython.int
        label: cython.int
        own: cython.int
        pairs[0, 1], pairs[0, 2] = left.initial, right.initial
        _unite(parent, left.initial, first_right + right.initial)
        self.matched, self.forced, self.silent = True, True, False
        with cython.nogil:
            while self.matched and head < tail:
                start = left_offsets[pairs[head, 1]]
                own = left_offsets[pairs[head, 1] + 1] - start
                self.matched = own == right_offsets[pairs[head, 2] + 1] - right_offsets[pairs[head, 2]]
                for edge in range(own, 0, -1):
                    label = left_shared[left_own[start + edge - 1]]
                    following[edge], unmatched[label] = unmatched[label], edge
                    self.forced &= not following[edge]
                    self.silent |= not label
                for edge in range(right_offsets[pairs[head, 2]], right_offsets[pairs[head, 2] + 1]):
                    label = right_shared[right_own[edge]]
                    own = unmatched[label]
                    if not own:
                        self.matched = False
                        break
                    unmatched[label] = following[own]
                    if _unite(parent, left_targets[start + own - 1], first_right + right_targets[edge]):
                        pairs[tail, 0], pairs[tail, 3] = label, head
                        pairs[tail, 1], pairs[tail, 2] = left_targets[start + own - 1], right_targets[edge]
                        tail += 1
                head += 1
        self.pairs, self.last = pairs, head - 1
        met = np.asarray(pairs)[:head]
        if (
            left.final is not None
            and right.final is not None
            and (left.final[met[:, 1]] != right.final[met[:, 2]]).any()
        ):
            self.matched = self.forced = False

    def is_forced(self, weak: bool) -> bool:
        """Whether no guess was made, final marks agreed and, if `weak`, the left side never had a silent step."""
        return self.forced and not (weak and self.silent)

    def run(self) -> Ints:
        """The moves to the last pair. Each is a row: its label, then the left and the right state after it."""
        rows: cython.int[::1] = np.empty(self.last + 1, np.int32)
        first: cython.int = self.last
        rows[first] = self.last
        while rows[first]:
            rows[first - 1] = self.pairs[rows[first], 3]
            first -= 1
        return np.asarray(self.pairs).take(rows[first + 1 :], axis=0)[:, :3]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unite(parent: cython.int[::1], a: cython.int, b: cython.int) -> cython.bint:
    """False if the two were already in one set."""
    a, b = _root(parent, a), _root(parent, b)
    if a != b:
        parent[b] = a + 1
    return a != b


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _root(parent: cython.int[::1], state: cython.int) -> cython.int:
    above: cython.int
    while parent[state]:
        above = parent[state] - 1
        if parent[above]:
            parent[state] = parent[above]
        state = above
    return state
