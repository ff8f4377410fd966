"""Where two systems part: moves of their quotient, walked again in the user's own systems, and a confirmed formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from verify.graphs.quotient import Union
from verify.kernels.modal import holds_at
from verify.kernels.steps import Steps
from verify.kernels.strategy import Attack
from verify.kernels.threads import each
from verify.logics.mu import writer as hml_writer
from verify.model.errors import InternalError
from verify.model.lts import LTS, SILENT, Ints
from verify.model.modal import Formula, Op
from verify.model.source import Span
from verify.model.verdict import Listing, Outcome, Remark, Run, Verdict, Witness

LONGEST_FORMULA = 1000


@dataclass(frozen=True)
class Side:
    """One system, and how to walk the quotient's moves in it."""

    lts: LTS
    vertices: Ints
    own_labels: Ints
    """The system's number for each of the quotient's labels, or -1."""
    weak: bool

    @classmethod
    def of(cls, lts: LTS, union: Union, index: int, weak: bool) -> Self:
        own_labels = np.full(union.cycle_mark + 1, -1, np.int32)
        own_labels[union.labels[index]] = np.arange(len(union.labels[index]))
        return cls(lts, union.vertices[index], own_labels, weak)

    @cached_property
    def steps(self) -> Steps:
        return Steps(*self.lts.graph, self.vertices)

    def walk(self, state: int, label: int, goal: int) -> list[int]:
        return self.steps.walk(state, self.own_labels[label], goal, self.weak)

    def run(self, labels: Ints, goals: Ints) -> tuple[Run, Ints]:
        """The run that makes these moves, and its state before each move and after the last."""
        path, states = self.steps.follow(self.lts.initial, self.own_labels[labels], goals, self.weak)
        return Run.through(self.lts, path, offers=self.steps.offers(states[-1], self.weak)), states

    def after(self, state: int, path: Sequence[int]) -> int:
        return int(self.lts.targets[path[-1]]) if path else state

    def decisive(self, state: int, path: list[int]) -> tuple[Span, ...]:
        """The lines of a path's visible step and of its last step, or else of the state that it stays in."""
        shown = dict.fromkeys([*(path[at] for at in self.lts.labels[path].nonzero()[0]), *path[-1:]])
        return tuple(place for step in shown for place in self.lts.step(step).places) or self.place(state)

    def place(self, state: int) -> tuple[Span, ...]:
        """The lines of a state's offers, which are what it does instead; or its own if it has none."""
        steps = map(self.lts.step, self.steps.offers(state, self.weak)[:3])
        offers = [place for step in steps for place in step.places[: 2 if step.silent else 1]]
        return tuple(offers) or self.lts.state(state).places[:3]


def deed(union: Union, label: int) -> str:
    """What follows "can" in a sentence about a label or a mark."""
    if label >= union.final_mark:
        return "be final" if label == union.final_mark else "go on silently for ever"
    return "move silently" if label == SILENT else f"do {union.actions[label]}"


def _satisfies(lts: LTS, formula: Formula) -> bool:
    """By an evaluator that had no part in making the formula."""
    if formula.is_pruned:
        from verify.logics.mu.satisfaction import evaluate

        return evaluate(lts, formula).holds
    return bool(holds_at(lts, formula, [lts.initial])[0])


class TraceCounterexample:
    """A move is a row: its label, then the left and the right vertex after it. The last attack has no answer."""

    def __init__(self, left: LTS, right: LTS, union: Union, *, weak: bool) -> None:
        self.union, self.weak = union, weak
        self.sides = [Side.of(lts, union, index, weak) for index, lts in enumerate((left, right))]

    def by_trace(self, summary: str, moves: Ints, last: Attack, formula: Formula | None = None) -> Verdict:
        """The failure in which the defender cannot do the moves and the last attack in any way."""
        runs, _, finding = self._played(moves, last)
        return self.failure(summary, Witness("trace", runs, (finding,)), formula or self._trace_formula(moves, last))

    def _played(self, moves: Ints, last: Attack) -> tuple[tuple[Run, ...], Sequence[Ints], Remark]:
        """Each side's run, its states between the moves, and what happens after them."""
        runs, states = zip(*(side.run(moves[:, 0], moves[:, 1 + i]) for i, side in enumerate(self.sides)), strict=True)
        own, other = self.sides[last.attacker], self.sides[1 - last.attacker]
        start, stuck = int(states[last.attacker][-1]), int(states[1 - last.attacker][-1])
        places = own.decisive(start, own.walk(start, last.label, last.goal)) + other.place(stuck)
        return runs, states, Remark(f"They part here: {self._contrast(last)}.", places)

    def _contrast(self, attack: Attack) -> str:
        own, other = (self.sides[index].lts.name for index in (attack.attacker, 1 - attack.attacker))
        return f"{own} can {deed(self.union, attack.label)}, and {other} cannot"

    def _trace_formula(self, moves: Ints, last: Attack) -> Formula:
        """That the left side can do the trace or, if the right side attacks, that it cannot."""
        trace = np.append(moves[:, 0], np.int32(last.label))
        trace = trace[trace != SILENT] if self.weak else trace
        formula, kinds = Formula(), np.zeros(self.union.final_mark, np.int32)
        kinds[trace] = 1
        for label in np.flatnonzero(kinds).tolist():
            kinds[label] = formula.modality(self.union.modality(label))
        formula.add(Op.TRUE + last.attacker)
        formula.add_sequence((Op.WEAK_DIAMOND if self.weak else Op.DIAMOND) + last.attacker, kinds[trace])
        return formula

    def failure(self, summary: str, witness: Witness, formula: Formula) -> Verdict:
        """Raises unless the formula is true of the left system and false of the right."""
        left, right = (side.lts for side in self.sides)
        if each(lambda lts: _satisfies(lts, formula), [left, right]) != [True, False]:
            raise InternalError(f"the formula found does not separate {left.name} from {right.name}")
        text = hml_writer.write(formula)
        shown = text if len(text) <= LONGEST_FORMULA else f"{text[:LONGEST_FORMULA]}... (--json has all of it)"
        detail = Listing(f"This formula holds of {left.name} and not of {right.name}", shown)
        return Verdict(Outcome.FAILS, summary, witness, (detail,), fields={"formula": text})
