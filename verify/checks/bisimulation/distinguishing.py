"""Explains why two systems are not bisimilar, or not similar: a game against the best defence, and its choices."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from verify.checks.bisimulation.counterexample import TraceCounterexample, deed
from verify.graphs.quotient import Union
from verify.kernels.steps import Steps
from verify.kernels.strategy import Attack
from verify.model.lts import LTS, SILENT, Ints
from verify.model.modal import Formula
from verify.model.verdict import Remark, Verdict, Witness

MOST_CHOICES, MOST_ANSWERS = 5, 4


class WinningStrategy(Protocol):
    """What `Attacker` offers."""

    def attack(self, left: int, right: int, /) -> Attack: ...
    def play(self, left: int, right: int, /) -> tuple[Ints, Attack]: ...
    def formula(self, first: Attack, /) -> Formula: ...


class GameCounterexample(TraceCounterexample):
    def __init__(self, left: LTS, right: LTS, union: Union, strategy: WinningStrategy, *, weak: bool) -> None:
        super().__init__(left, right, union, weak=weak)
        self.strategy = strategy

    def verdict(self, summary: str) -> Verdict:
        moves, last = self.strategy.play(*self.union.initial)
        trace = np.append(moves[:, 0], np.int32(last.label))
        if not Steps(*self.union.graph).can_follow(self.union.initial[1 - last.attacker], trace, self.weak):
            has_marks = trace.max() >= self.union.final_mark
            return self.by_trace(summary, moves, last, self._formula() if has_marks else None)
        runs, states, finding = self._played(moves, last)
        chosen = np.flatnonzero(moves[:, 3])[-MOST_CHOICES:]
        choices = tuple(self._choice([int(side[move]) for side in states]) for move in chosen)
        game = Remark("Both can do this sequence of actions in some way. A choice tells them apart:", (), choices)
        return self.failure(summary, Witness("game", runs, (finding, game)), self._formula())

    def _formula(self) -> Formula:
        return self.strategy.formula(self.strategy.attack(*self.union.initial))

    def _choice(self, states: Sequence[int]) -> Remark:
        attack = self.strategy.attack(*(side.vertices[state] for side, state in zip(self.sides, states, strict=True)))
        own, state = self.sides[attack.attacker], states[attack.attacker]
        path = own.walk(state, attack.label, attack.goal)
        entered = own.lts.state(own.after(state, path))
        text = f"{own.lts.name} can {deed(self.union, attack.label)} and so enter {entered}."
        return Remark(text, own.decisive(state, path), tuple(self._answers(attack, states[1 - attack.attacker])))

    def _answers(self, attack: Attack, state: int) -> Iterator[Remark]:
        other = self.sides[1 - attack.attacker]
        options = [(attack.label, attack.goal, goal) for goal in attack.answers]
        options += [(SILENT, attack.start, goal) for goal in attack.escapes]
        for label, own, goal in options[:MOST_ANSWERS]:
            path = other.walk(state, label, goal)
            before, last = self.strategy.play(*attack.pair(own, goal))
            labels = [label for label in before[:, 0].tolist() if SILENT < label < self.union.final_mark]
            between = ", ".join([self.union.actions[label] for label in labels[:8]] + ["..."] * (len(labels) > 8))
            then = f"after {between}, " if between else "after silent steps, " if len(before) else ""
            verb = "stays in" if not path else "follows into" if label == attack.label else "first slips into"
            entered = other.lts.state(other.after(state, path))
            yield Remark(
                f"If {other.lts.name} {verb} {entered}, then {then}{self._contrast(last)}.",
                other.decisive(state, path),
            )
        if len(options) > MOST_ANSWERS:
            yield Remark(f"Its {len(options) - MOST_ANSWERS:,} other answers fail too.")
