"""Whether a way to finish is real, although an approximation decides some of the steps on it.

It is a game. The player picks a move, and the approximation picks which of that move's transitions is taken. The
player wins by reaching a goal, or by a play that cannot be real: one that goes round a counting loop for ever and never
takes its exit. That is a Rabin condition, solved by the usual recursion, which is as deep as such loops are nested.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verify.kernels.games import Arena
from verify.kernels.graph import components, group_by
from verify.model.lts import LTS, Flags, Ints


class Counting(NamedTuple):
    """The transitions that go round a loop, and those that leave it. It cannot go round for ever."""

    rounds: Flags
    exits: Flags


def sure_to_reach(lts: LTS, moves: Ints, goals: Flags, loops: Sequence[Counting] = ()) -> Flags:
    """The states from which the player wins. `moves` numbers each transition's move, with -1 where it has none."""
    game = _Game(lts, moves)
    won = np.pad(goals, (0, game.size - lts.states))
    return game.winning(won, np.ones(lts.transitions, np.bool_), loops)[: lts.states]


class _Game:
    """The positions are the states, then the transitions, then the moves."""

    def __init__(self, lts: LTS, moves: Ints) -> None:
        self.lts, self.sources = lts, lts.sources()
        self.transitions = slice(lts.states, lts.states + lts.transitions)
        self.size = self.transitions.stop + int(moves.max(initial=-1)) + 1
        usable = np.flatnonzero(moves >= 0)
        picked = self.transitions.stop + moves[usable]
        self.before = np.concatenate([self.sources[usable], picked])
        self.after = np.concatenate([picked, lts.states + usable])

    def winning(self, won: Flags, allowed: Flags, loops: Sequence[Counting]) -> Flags:
        """Where the player can force a win, if the transitions that are not `allowed` lose unless they are `won`."""
        arena, everywhere = self._arena(allowed), np.ones(self.size, np.bool_)
        won = arena.attract(True, won, everywhere)
        while True:
            before = won.sum()
            for loop in loops:
                won = arena.attract(True, self._circling(won, allowed & ~loop.exits, loop, loops), everywhere)
            if won.sum() == before:
                return won

    def _circling(self, won: Flags, allowed: Flags, loop: Counting, loops: Sequence[Counting]) -> Flags:
        """Where the player can force the play into `won`, or else round the loop again and again."""
        lts, live = self.lts, allowed & ~won[self.transitions]
        part = components(lts.offsets, lts.targets, live)[0]
        cyclic = live & (part[self.sources] == part[lts.targets])
        if not (rounds := loop.rounds & cyclic).any():
            return won
        near = cyclic & np.isin(part, part[lts.targets[rounds]])[lts.targets]
        inner = [other for other in loops if other is not loop and (other.rounds & near).any()]
        while True:
            goal = won.copy()
            goal[self.transitions] |= rounds
            region = self.winning(goal, allowed, inner)
            if region[lts.targets[rounds]].all():
                return region
            rounds &= region[lts.targets]

    def _arena(self, allowed: Flags) -> Arena:
        taken = np.flatnonzero(allowed)
        offsets, order = group_by(np.append(self.before, self.lts.states + taken).astype(np.int32), self.size)
        targets = np.append(self.after, self.lts.targets[taken]).astype(np.int32)
        return Arena(offsets, targets[order], np.arange(self.size) < self.transitions.stop)
