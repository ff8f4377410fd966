"""Explains why two systems are not bisimilar, or not similar: a game against the best defence, and its choices."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from verify.checks.attacker import Attacker
from verify.checks.parting import Parting, Side, deed
from verify.kernels.steps import Steps
from verify.kernels.strategy import Attack
from verify.model.hml import Formula
from verify.model.lts import LTS, SILENT, Ints
from verify.model.verdict import Remark, Run, Verdict, Witness
from verify.semantics.quotient import Union

MOST_CHOICES, MOST_ANSWERS = 5, 4
__all__ = ["Distinction", "Side", "deed"]


class WinningStrategy(Protocol):
    """What `Attacker` offers."""

    def attack(self, left: int, right: int, /) -> Attack: ...
    def play(self, left: int, right: int, /) -> tuple[Ints, Attack]: ...
    def formula(self, first: Attack, actions: list[str | None], /) -> Formula: ...


class Distinction(Parting):
    def __init__(self, left: LTS, right: LTS, union: Union, strategy: WinningStrategy, *, weak: bool) -> None:
        super().__init__(left, right, union, weak=weak)
        self.strategy = strategy

    def verdict(self, summary: str) -> Verdict:
        moves, last = self.strategy.play(*self.initial)
        trace = np.append(moves[:, 0], np.int32(last.label))
        if not Steps(*self.union.graph).can_follow(self.initial[1 - last.attacker], trace, self.weak):
            has_marks = trace.max() >= self.union.final_mark
            return self.by_trace(summary, moves, last, self._formula() if has_marks else None)
        runs, states, finding = self._played(moves, last)
        chosen = np.flatnonzero(moves[:, 3])[-MOST_CHOICES:]
        choices = tuple(self._choice([int(side[move]) for side in states]) for move in chosen)
        game = Remark("Both can do this sequence of actions in some way. A choice tells them apart:", (), choices)
        return self._failure(summary, Witness("game", runs, (finding, game)), self._formula())

    def rooted(self, summary: str, attacker: int, step: int, answers: Sequence[int]) -> Verdict:
        """The failure of congruence alone: a first silent `step` that none of the `answers` matches."""
        own, other = self.sides[attacker], self.sides[1 - attacker]
        goals = tuple(dict.fromkeys(other.vertices[other.lts.targets[list(answers)]].tolist()))
        attack = Attack(attacker, self.initial[attacker], SILENT, int(own.vertices[own.lts.targets[step]]), goals)
        runs = [
            Run.through(own.lts, [step]),
            Run.through(other.lts, [], offers=other.lts.leaving(other.lts.initial)),
        ]
        text = (
            f"They are weakly bisimilar, but {own.lts.name} starts with a silent step that {other.lts.name} cannot "
            "match with one of its own. Inside a '+', that step would settle the choice."
        )
        finding = Remark(text, own.lts.step(step).places + other.place(other.lts.initial))
        witness = Witness("root", tuple(reversed(runs) if attacker else runs), (finding,))
        assert isinstance(self.strategy, Attacker)
        return self._failure(summary, witness, self.strategy.formula(attack, self._actions, first_is_strong=True))

    @property
    def _actions(self) -> list[str | None]:
        return [None, *self.union.actions[1:]]

    def _formula(self) -> Formula:
        return self.strategy.formula(self.strategy.attack(*self.initial), self._actions)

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
