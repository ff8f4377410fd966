# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The attacker's winning strategy in the bisimulation game, read from the rounds of a refinement.

Two states that parted in round k differ in a step into some block of round k - 1. That step is the attack,
and each answer leads to states that parted earlier.
"""

from __future__ import annotations

import cython
import numpy as np

from verify.kernels.steps import Steps
from verify.model.lts import Ints
from verify.model.progress import tick

MOST_TRIED = cython.declare(cython.int, 16)


@cython.final
@cython.no_gc
@cython.cclass
class Attack:
    """`attacker` (0 is left) does `label` and enters `goal`. The other side's `answers` are best first.

    Under branching bisimilarity it may also leave its block silently for one of the `escapes`, and the
    attacker then stays at `start`.
    """

    attacker = cython.declare(cython.int, visibility="readonly")
    start = cython.declare(cython.int, visibility="readonly")
    label = cython.declare(cython.int, visibility="readonly")
    goal = cython.declare(cython.int, visibility="readonly")
    answers = cython.declare(tuple, visibility="readonly")
    escapes = cython.declare(tuple, visibility="readonly")
    is_choice = cython.declare(cython.bint, visibility="readonly")

    def __init__(
        self,
        attacker: int,
        start: int,
        label: int,
        goal: int,
        answers: tuple[int, ...],
        escapes: tuple[int, ...] = (),
    ) -> None:
        self.attacker, self.start, self.label, self.goal = attacker, start, label, goal
        self.answers, self.escapes, self.is_choice = answers, escapes, False

    @cython.ccall
    def pair(self, own: int, theirs: int) -> tuple[int, int]:
        """The attacker's and the defender's states, as left and right."""
        return (theirs, own) if self.attacker else (own, theirs)


@cython.final
@cython.cclass
class Strategy:
    """`history` is the result of a refinement whose rounds were moves of the game."""

    offsets: cython.int[::1]
    labels: cython.int[::1]
    targets: cython.int[::1]
    block: cython.int[::1]
    parent: cython.int[::1]
    born: cython.int[::1]
    weak: cython.bint
    branching: cython.bint
    steps: Steps
    seen: cython.uchar[::1]
    attacks: dict[tuple[int, int], Attack]

    def __init__(
        self, graph: tuple[Ints, Ints, Ints], history: tuple[Ints, Ints, Ints], weak: bool, branching: bool
    ) -> None:
        self.offsets, self.labels, self.targets = graph
        self.block, self.parent, self.born = history
        self.weak, self.branching, self.steps, self.attacks = weak, branching, Steps(*graph), {}
        self.seen = np.zeros(len(self.block) + 1, np.uint8)

    @cython.ccall
    def parted(self, left: cython.int, right: cython.int) -> cython.int:
        """The round in which two states parted, or 0 if they never did."""
        a: cython.int = self.block[left]
        b: cython.int = self.block[right]
        when: cython.int = 0
        while a != b:
            if self.born[a] < self.born[b]:
                a, b = b, a
            when, a = self.born[a], self.parent[a]
        return when

    @cython.cfunc
    def _block_after(self, state: cython.int, rounds: cython.int) -> cython.int:
        b: cython.int = self.block[state]
        while self.born[b] > rounds:
            b = self.parent[b]
        return b

    @cython.ccall
    def key(self, left: cython.int, right: cython.int) -> cython.longlong:
        """The two states' blocks in the round in which they parted. Pairs with one key fare alike."""
        when: cython.int = self.parted(left, right)
        high: cython.longlong = cython.cast(cython.longlong, self._block_after(left, when))
        return high << 32 | cython.cast(cython.longlong, self._block_after(right, when))

    @cython.ccall
    def attack(self, left: cython.int, right: cython.int) -> Attack:
        """Of the attacks that win soonest, one with the fewest answers, and then a visible one."""
        best: Attack | None = self.attacks.get((left, right))
        if best is not None:
            return best
        before: cython.int = self.parted(left, right) - 1
        moves = (self._thinned(self._moves(left, before)), self._thinned(self._moves(right, before)))
        side: cython.int
        tried: cython.int
        cost: cython.int
        least: cython.int = 0
        goal: cython.int
        own: dict[int, list[int]]
        theirs: dict[int, list[int]]
        attack: Attack
        for side in range(2):
            own, theirs, tried = moves[side], moves[1 - side], 0
            for label, goals in own.items():
                answers = theirs.get(label, ())
                if tried == MOST_TRIED:
                    break
                covered = {self._block_after(answer, before) for answer in answers}
                for goal in goals:
                    if self._block_after(goal, before) not in covered and tried < MOST_TRIED:
                        tried += 1
                        start = right if side else left
                        # The defender's own block is first among its silent moves, and is no escape.
                        escapes = self._best_first(start, theirs[0][1:]) if self.branching else ()
                        attack = Attack(side, start, label, goal, self._best_first(goal, answers), escapes)
                        attack.is_choice = len(goals) > 1 or len(answers) > 1 or label == 0
                        cost = 2 * len(attack.answers) + 4 * len(escapes) + (label == 0)
                        if best is None or cost < least:
                            best, least = attack, cost
        assert best is not None, "states that parted have an attack"
        self.attacks[left, right] = best
        return best

    @cython.cfunc
    def _moves(self, state: cython.int, rounds: cython.int) -> dict[int, list[int]]:
        """The targets of the state's whole steps under each label. Staying is a silent step, unless strong."""
        if not (self.weak or self.branching):
            return self.steps.by_label([state])
        if self.weak:
            return self.steps.weak_steps(state)
        moves: dict[int, list[int]] = self.steps.by_label(self._inert_closure(state, rounds))
        own: cython.int = self._block_after(state, rounds)
        moves[0] = [state] + [target for target in moves.get(0, ()) if self._block_after(target, rounds) != own]
        return moves

    @cython.cfunc
    def _thinned(self, moves: dict[int, list[int]]) -> dict[int, list[int]]:
        """Under each label, the first target in each block. The others fare alike."""
        targets: list[int]
        target: cython.int
        kept: cython.int
        for targets in moves.values():
            kept = 0
            for target in targets:
                if not self.seen[self.block[target]]:
                    self.seen[self.block[target]], targets[kept] = True, target
                    kept += 1
            del targets[kept:]
            for target in targets:
                self.seen[self.block[target]] = False
        return moves

    @cython.cfunc
    def _inert_closure(self, start: cython.int, rounds: cython.int) -> list[int]:
        own: cython.int = self._block_after(start, rounds)
        reached: list[int] = [start]
        state: cython.int
        target: cython.int
        edge: cython.int
        for state in reached:
            for edge in range(self.offsets[state], self.offsets[state + 1]):
                target = self.targets[edge]
                if self.labels[edge] == 0 and not self.seen[target] and self._block_after(target, rounds) == own:
                    self.seen[target] = True
                    reached.append(target)
        for state in reached:
            self.seen[state] = False
        return reached

    @cython.cfunc
    def _best_first(self, state: cython.int, answers: list[int] | tuple[int, ...]) -> tuple[int, ...]:
        """One of the answers for each formula that is needed to tell them from `state`."""
        if len(answers) < 2:
            return tuple(answers)
        needed: dict[int, tuple[int, int, int]] = {}
        for answer in answers:
            if (key := self.key(state, answer)) not in needed:
                needed[key] = (-self.parted(state, answer), len(needed), answer)
        return tuple([entry[2] for entry in sorted(needed.values())])

    def play(self, left: cython.int, right: cython.int) -> tuple[Ints, Attack]:
        """The game against the best defence, and its last attack, which has no answer.

        Each move before that is a row: its label, the left and the right state after it, and 1 if it was a choice.
        """
        moves_array = np.zeros((self.parted(left, right), 4), np.int32)
        moves: cython.int[:, ::1] = moves_array
        count: cython.int = 0
        edge: cython.int
        attack: Attack
        while True:
            edge = self._plain_move(left, right)
            if edge >= 0:
                moves[count, 0] = self.labels[self.offsets[left] + edge]
                left, right = self.targets[self.offsets[left] + edge], self.targets[self.offsets[right] + edge]
            else:
                attack = self.attack(left, right)
                answered = self.parted(attack.goal, attack.answers[0]) if attack.answers else 0
                if attack.escapes and self.parted(attack.start, attack.escapes[0]) > answered:
                    moves[count, 3] = 1
                    left, right = attack.pair(attack.start, attack.escapes[0])
                elif answered:
                    moves[count, 0], moves[count, 3] = attack.label, attack.is_choice
                    left, right = attack.pair(attack.goal, attack.answers[0])
                else:
                    return moves_array[:count], attack
            moves[count, 1], moves[count, 2] = left, right
            count += 1
            if not count & 0xFFFF:
                tick("Finding the run, steps", count)

    @cython.cfunc
    def _plain_move(self, left: cython.int, right: cython.int) -> cython.int:
        """Where both states list the same labels once each, the position of a best one. Otherwise -1."""
        own: cython.int = self.offsets[left]
        theirs: cython.int = self.offsets[right]
        whole_steps: cython.bint = self.weak or self.branching
        previous: cython.int = 0 if whole_steps else -1
        when: cython.int = self.parted(left, right)
        best: cython.int = -1
        i: cython.int
        if self.offsets[left + 1] - own != self.offsets[right + 1] - theirs:
            return -1
        for i in range(self.offsets[left + 1] - own):
            if self.labels[own + i] != self.labels[theirs + i] or self.labels[own + i] <= previous:
                return -1
            if self.weak and (self._is_unstable(self.targets[own + i]) or self._is_unstable(self.targets[theirs + i])):
                return -1
            previous = self.labels[own + i]
            if best < 0 and 0 < self.parted(self.targets[own + i], self.targets[theirs + i]) < when:
                best = i
        return best

    @cython.cfunc
    def _is_unstable(self, state: cython.int) -> cython.bint:
        """A quotient's transitions are sorted, so a silent one comes first."""
        return self.offsets[state] < self.offsets[state + 1] and self.labels[self.offsets[state]] == 0
