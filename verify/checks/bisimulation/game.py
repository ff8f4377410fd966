"""The bisimulation game, played between a person and the checker (Stirling).

In each round the attacker moves in either system, and the defender answers in the other with the same action.
Who cannot move loses, and the defender wins a play that repeats itself. In the weak game both players take
whole weak steps. Being final is a move that stays in place. The checker plays perfectly, from the rounds of one
complete refinement: it attacks to win soonest, and defends to hold out longest.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verify.graphs.quotient import Bisimilarity, Union
from verify.kernels.refinement.inductive import Inductive
from verify.kernels.refinement.saturated import Saturated
from verify.kernels.steps import Steps
from verify.kernels.strategy import Strategy
from verify.model.errors import InputError
from verify.model.lts import LTS, SILENT
from verify.model.verdict import Run

Position = tuple[int, int]


class Role(StrEnum):
    ATTACKER = "attacker"
    DEFENDER = "defender"


class Move(NamedTuple):
    """In the left (0) or the right (1) system. `label` is one that the two share."""

    side: int
    label: int
    target: int

    def after(self, position: Position) -> Position:
        return (position[0], self.target) if self.side else (self.target, position[1])


class Game:
    def __init__(self, left: LTS, right: LTS, *, weak: bool) -> None:
        self.systems, self.weak = (left, right), weak
        self.start: Position = (left.initial, right.initial)
        self._union = union = Union.of(self.systems, Bisimilarity.WEAK if weak else Bisimilarity.STRONG)
        rounds = Saturated(*union.graph, True) if weak else Inductive(*union.graph, False, in_step=True)
        rounds.refine()
        self._strategy = Strategy(union.graph, rounds.result(), weak, False)
        self._steps = [Steps(*lts.graph, np.arange(lts.states, dtype=np.int32)) for lts in self.systems]

    @property
    def bisimilar(self) -> bool:
        return not self._parted(self.start)

    def action(self, move: Move) -> str | None:
        """None stands for being final."""
        return None if move.label == self._union.final_mark else self._union.actions[move.label]

    def attacks(self, position: Position) -> list[Move]:
        moves = [move for side in (0, 1) for move in self._moves(side, position[side])]
        return [move for move in moves if not (self.weak and move.label == SILENT and move.after(position) == position)]

    def answers(self, position: Position, attack: Move) -> list[Move]:
        return [move for move in self._moves(1 - attack.side, position[1 - attack.side]) if move.label == attack.label]

    def best_attack(self, position: Position, turn: int) -> Move:
        """Where no attack wins, each turn tries another."""
        attacks = self.attacks(position)
        if not self._parted(position):
            return attacks[turn % len(attacks)]
        best, vertices = self._strategy.attack(*self._vertices(position)), self._union.vertices
        wanted = (best.attacker, best.label, best.goal)
        return next(move for move in attacks if (move.side, move.label, vertices[move.side][move.target]) == wanted)

    def best_answer(self, position: Position, answers: list[Move]) -> Move:
        return max(answers, key=lambda move: self._parted(move.after(position)) or np.inf)

    def path(self, position: Position, move: Move) -> list[int]:
        """The transitions behind a move."""
        label = self._own_labels[move.side].get(move.label)
        weak = self.weak or label is None
        return list(self._steps[move.side].walk(position[move.side], label or SILENT, move.target, weak))

    @cached_property
    def _own_labels(self) -> list[dict[int, int]]:
        return [{shared: own for own, shared in enumerate(labels.tolist())} for labels in self._union.labels]

    def _moves(self, side: int, state: int) -> list[Move]:
        steps, final = self._steps[side], self.systems[side].final
        near = steps.closure([state]) if self.weak else [state]
        targets = {int(self._union.labels[side][label]): found for label, found in steps.by_label(near).items()}
        if final is not None and self.systems[1 - side].final is not None:
            targets[self._union.final_mark] = [reached for reached in near if final[reached]]
        if self.weak:
            targets = {label: steps.closure(found) for label, found in targets.items()} | {SILENT: near}
        return [Move(side, label, target) for label, found in targets.items() for target in found]

    def _vertices(self, position: Position) -> Position:
        left, right = self._union.vertices
        return int(left[position[0]]), int(right[position[1]])

    def _parted(self, position: Position) -> int:
        """How many rounds the attacker needs from here, or 0 if it cannot win."""
        return int(self._strategy.parted(*self._vertices(position)))


@dataclass
class Play:
    """A game as far as the person's choices take it. `options` are the person's next moves, unless it is won."""

    game: Game
    person: Role
    position: Position
    moves: list[Move] = field(default_factory=list)
    options: list[Move] = field(default_factory=list)
    winner: Role | None = None
    repeated: bool = False

    @classmethod
    def of(cls, game: Game, person: Role, choices: Iterable[int]) -> "Play":
        play, seen = cls(game, person, game.start), {game.start}
        play._go_on(seen)
        for choice in choices:
            if not 0 <= choice < len(play.options):
                raise InputError("that move is not possible here; start the game again")
            play._take(play.options[choice], seen)
            play._go_on(seen)
        return play

    @property
    def turn(self) -> Role:
        return Role.DEFENDER if len(self.moves) % 2 else Role.ATTACKER

    def runs(self) -> tuple[Run, ...]:
        paths: tuple[list[int], list[int]] = ([], [])
        position = self.game.start
        for move in self.moves:
            paths[move.side].extend(self.game.path(position, move))
            position = move.after(position)
        return tuple(Run.through(lts, path) for lts, path in zip(self.game.systems, paths, strict=True))

    def _go_on(self, seen: set[Position]) -> None:
        """Let the checker move until it is the person's turn, or the game is over."""
        game = self.game
        while not self.repeated:
            attacking = self.turn is Role.ATTACKER
            self.options = game.attacks(self.position) if attacking else game.answers(self.position, self.moves[-1])
            if not self.options:
                self.winner = Role.DEFENDER if attacking else Role.ATTACKER
            if not self.options or self.turn is self.person:
                return
            if attacking:
                self._take(game.best_attack(self.position, len(self.moves) // 2), seen)
            else:
                self._take(game.best_answer(self.position, self.options), seen)
        self.winner, self.options = Role.DEFENDER, []

    def _take(self, move: Move, seen: set[Position]) -> None:
        self.moves.append(move)
        self.position = move.after(self.position)
        if self.turn is Role.ATTACKER:
            self.repeated = self.position in seen
            seen.add(self.position)
