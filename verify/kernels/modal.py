# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Evaluates a distinguishing formula: one with no recursion, and one action in each modality.

A pass down the formula collects the states at which each node is asked, and a pass up answers them, so a deep
formula on a long chain stays linear. Nothing here knows about partitions or games, which makes it an
independent check of a witness.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

import cython
import numpy as np

from verify.kernels.arrays import grown
from verify.kernels.graph import group_starts, on_silent_cycle, silent_sources
from verify.model.errors import LimitReached
from verify.model.lts import LTS, Flags, Ints
from verify.model.modal import Formula, Op
from verify.model.progress import tick

TRUE = cython.declare(cython.int, Op.TRUE)
OR = cython.declare(cython.int, Op.OR)
DIAMOND = cython.declare(cython.int, Op.DIAMOND)
WEAK_DIAMOND = cython.declare(cython.int, Op.WEAK_DIAMOND)
NOT = cython.declare(cython.int, Op.NOT)
UNTIL = cython.declare(cython.int, Op.UNTIL)
FINAL = cython.declare(cython.int, Op.FINAL)
LOOPS = cython.declare(cython.int, Op.LOOPS)
SLICE = cython.declare(cython.int, 1 << 22)

# What a table of marks says of a state.
NO = cython.declare(cython.int, 0)
YES = cython.declare(cython.int, 1)
IF_IT_LEADS_TO_YES = cython.declare(cython.int, 2)


def holds_at(lts: LTS, formula: Formula, states: Sequence[int]) -> Flags:
    """Whether each of these distinct states satisfies the formula, whose operands precede their nodes."""
    return Evaluation(lts, formula).run(states)


@cython.final
@cython.cclass
class Evaluation:
    """Each node has two sets of states in `cells`: where it is asked, and where its action leads from there.

    Both are closed under silent steps if the modality looks past them. An operator at an odd number is worked
    out as the dual of the one before it.
    """

    lts: LTS
    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    entering: cython.int[::1]
    sources: cython.int[::1]
    final: cython.uchar[::1]
    loops: cython.uchar[::1]
    kind_of: cython.int[::1]

    ops: cython.int[::1]
    lefts: cython.int[::1]
    rights: cython.int[::1]
    kinds: cython.int[::1]
    root: cython.int

    # From the end, node k's two sets are bounded by bounds[2k + 2], bounds[2k + 1] and bounds[2k].
    cells: cython.int[::1]
    bounds: cython.longlong[::1]
    top: cython.Py_ssize_t
    # A question is twice the node that asks, plus 1 for its right operand. Those to one node form a list.
    first_question: cython.int[::1]
    next_question: cython.int[::1]
    answers: cython.uchar[::1]

    here: cython.uchar[::1]
    there: cython.uchar[::1]
    expanded: cython.uchar[::1]
    queue: cython.int[::1]

    def __init__(self, lts: LTS, formula: Formula) -> None:
        self.lts, (self.offsets, self.labels, self.targets) = lts, lts.graph
        self.ops, self.lefts, self.rights, self.kinds = formula.ops, formula.lefts, formula.rights, formula.kinds
        self.root, self.top = formula.root, 0
        used = np.diff(group_starts(np.asarray(formula.ops), LOOPS + 1))
        kind_of = {action: kind for kind, (action,) in enumerate(formula.modalities)}  # type: ignore[misc]
        self.kind_of = np.array([kind_of.get(None, -2), *map(kind_of.get, lts.actions[1:], repeat(-1))], np.int32)
        if used[WEAK_DIAMOND] or used[WEAK_DIAMOND + 1] or used[UNTIL]:
            self.entering, self.sources = silent_sources(*lts.graph)
        self.here, self.there, self.expanded = (np.zeros(lts.states, np.uint8) for _ in range(3))
        self.final = np.zeros(lts.states, np.uint8) if lts.final is None else lts.final.astype(np.uint8)
        if used[LOOPS]:
            self.loops, self.expanded[:] = on_silent_cycle(*lts.graph).view(np.uint8), 1
        self.queue = np.empty(lts.states, np.int32)
        self.cells = np.empty(min(2 * self.root + 4, 4 + (1 << 26) // lts.states) * lts.states, np.int32)
        self.bounds = np.zeros(2 * self.root + 3, np.int64)
        self.first_question, self.next_question = (
            np.zeros(self.root + 1, np.int32),
            np.zeros_like(self.bounds, np.int32),
        )

    def run(self, states: Sequence[int]) -> Flags:
        for state in states:
            self._add(state)
        node: cython.int = self.root
        room: cython.Py_ssize_t = 2 * self.here.shape[0]
        pause: cython.Py_ssize_t
        while node >= 0:
            if self.top + room > self.cells.shape[0]:
                self.cells = grown(self.cells, 2 * self.cells.shape[0], self.top)
            pause = min(self.top + SLICE, self.cells.shape[0] - room)
            with cython.nogil:
                while node >= 0 and self.top <= pause:
                    self._ask(node)
                    node -= 1
            tick("Confirming the formula, parts", self.root - node, 2 * self.root)
        if self.lts.unexplored is not None and self.lts.unexplored[np.asarray(self.expanded) != 0].any():
            raise LimitReached("the formula looks past the states that were explored.")

        self.answers = np.zeros(self.top, np.uint8)
        while node < self.root:
            pause = self.bounds[2 * node + 2] - SLICE
            with cython.nogil:
                while node < self.root and self.bounds[2 * node + 2] >= pause:
                    node += 1
                    self._answer(node)
            tick("Confirming the formula, parts", self.root + node, 2 * self.root)
        return (np.asarray(self.here)[states] == YES) ^ bool(self.ops[self.root] & 1)

    def refuting(self, node: cython.int) -> Ints:
        """After `run`: the states in which the node asked for its left operand, and found it false."""
        asked = slice(self.bounds[self._set_of(2 * node) + 1], self.bounds[self._set_of(2 * node)])
        states: Ints = np.asarray(self.cells)[asked][np.asarray(self.answers)[asked] & 1 == 0]
        return states

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _ask(self, node: cython.int) -> cython.void:
        op: cython.int = self.ops[node] & ~1
        start: cython.Py_ssize_t = self.bounds[2 * node + 2]
        question: cython.int = self.first_question[node]
        cell: cython.Py_ssize_t
        while question:
            for cell in range(self.bounds[self._set_of(question) + 1], self.bounds[self._set_of(question)]):
                self._add(self.cells[cell])
            question = self.next_question[question]
        middle: cython.Py_ssize_t = self._finish(start, op == WEAK_DIAMOND or op == UNTIL)  # noqa: SIM109
        if self.kinds[node] >= 0:
            for cell in range(start, middle):
                self._add_targets(self.cells[cell], self.kinds[node])
                if self._may_stay(node):
                    self._add(self.cells[cell])
        self.bounds[2 * node + 1], self.bounds[2 * node] = middle, self._finish(middle, op == WEAK_DIAMOND)
        if start < middle:
            self._put(2 * node, self.lefts[node])
            self._put(2 * node + 1, self.rights[node])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put(self, question: cython.int, operand: cython.int) -> cython.void:
        if operand >= 0:
            self.next_question[question], self.first_question[operand] = self.first_question[operand], question

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _set_of(self, question: cython.int) -> cython.int:
        """Where in `bounds` the states of a question end. A modality's last operand is asked after the action."""
        node: cython.int = question >> 1
        return 2 * node + (self.kinds[node] < 0 or (self.rights[node] >= 0 and not question & 1))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _may_stay(self, node: cython.int) -> cython.bint:
        return self.kinds[node] == self.kind_of[0] and self.ops[node] & ~1 != DIAMOND

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add(self, state: cython.int) -> cython.void:
        if not self.here[state]:
            self.here[state], self.cells[self.top] = YES, state
            self.top += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_targets(self, state: cython.int, kind: cython.int) -> cython.void:
        edge: cython.int
        self.expanded[state] = True
        for edge in range(self.offsets[state], self.offsets[state + 1]):
            if self.kind_of[self.labels[edge]] == kind:
                self._add(self.targets[edge])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _finish(self, start: cython.Py_ssize_t, closed: cython.bint) -> cython.Py_ssize_t:
        """Returns the end of the set that begins at `start`."""
        cell: cython.Py_ssize_t = start
        while closed and cell < self.top:
            self._add_targets(self.cells[cell], self.kind_of[0])
            cell += 1
        self._clear(self.here, start, self.top)
        return self.top

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _answer(self, node: cython.int) -> cython.void:
        """Leaves the root's answers in `here`."""
        op: cython.int = self.ops[node] & ~1
        dual: cython.int = self.ops[node] & 1
        start: cython.Py_ssize_t = self.bounds[2 * node + 2]
        middle: cython.Py_ssize_t = self.bounds[2 * node + 1]
        end: cython.Py_ssize_t = self.bounds[2 * node]
        cell: cython.Py_ssize_t
        for cell in range(middle, end):
            self.there[self.cells[cell]] = YES if (self.answers[cell] != 0) != dual else IF_IT_LEADS_TO_YES
        if op == WEAK_DIAMOND:
            self._spread(self.there, middle, end)
        for cell in range(start, middle):
            self.here[self.cells[cell]] = self._mark(node, self.cells[cell], self.answers[cell])
        if op == WEAK_DIAMOND or op == UNTIL:  # noqa: SIM109
            self._spread(self.here, start, middle)
        question: cython.int = self.first_question[node]
        while question:
            for cell in range(self.bounds[self._set_of(question) + 1], self.bounds[self._set_of(question)]):
                self.answers[cell] |= ((self.here[self.cells[cell]] == YES) != dual) << (question & 1)
            question = self.next_question[question]
        if node != self.root:
            self._clear(self.here, start, middle)
            self._clear(self.there, middle, end)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _mark(self, node: cython.int, state: cython.int, operands: cython.int) -> cython.int:
        """`operands` has a bit for each operand that is asked in this state and holds."""
        op: cython.int = self.ops[node] & ~1
        edge: cython.int
        if op == OR:
            return operands != (3 if self.ops[node] & 1 else 0)
        if op == NOT:
            return not operands
        if self.kinds[node] < 0:
            return op == TRUE or (self.final[state] if op == FINAL else self.loops[state])
        if op == UNTIL and not operands:
            return NO
        for edge in range(self.offsets[state], self.offsets[state + 1]):
            if self.kind_of[self.labels[edge]] == self.kinds[node] and self.there[self.targets[edge]] == YES:
                return YES
        return YES if self._may_stay(node) and self.there[state] == YES else IF_IT_LEADS_TO_YES

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _spread(self, marks: cython.uchar[::1], start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Carry YES backwards along silent steps."""
        waiting: cython.int = 0
        cell: cython.Py_ssize_t
        state: cython.int
        i: cython.int
        for cell in range(start, end):
            if marks[self.cells[cell]] == YES:
                self.queue[waiting] = self.cells[cell]
                waiting += 1
        while waiting:
            waiting -= 1
            state = self.queue[waiting]
            for i in range(self.entering[state], self.entering[state + 1]):
                if marks[self.sources[i]] == IF_IT_LEADS_TO_YES:
                    marks[self.sources[i]], self.queue[waiting] = YES, self.sources[i]
                    waiting += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _clear(self, marks: cython.uchar[::1], start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        cell: cython.Py_ssize_t
        for cell in range(start, end):
            marks[self.cells[cell]] = NO
