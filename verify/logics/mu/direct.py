"""Evaluates a formula without recursion, such as `bisim` prints, at a fraction of the memory of its game."""

from array import array
from typing import NamedTuple, Self

import numpy as np

from verify.kernels import modal
from verify.kernels.graph import components
from verify.kernels.steps import Steps
from verify.model.lts import LTS, SILENT, Ints
from verify.model.modal import Formula, Op


class Opening(NamedTuple):
    """The transitions of a play up to a node that is false in a state, and whether the prover had a choice."""

    run: list[int]
    state: int
    node: int
    has_alternatives: bool


class Direct:
    """`formula` has each node after its operands, and `originals` their numbers as they were written."""

    def __init__(self, lts: LTS, formula: Formula, originals: Ints) -> None:
        self._lts, self._formula, self._originals = lts, formula, originals
        self._answers = modal.Evaluation(lts, formula)
        self.holds = bool(self._answers.run([lts.initial])[0])

    @classmethod
    def of(cls, lts: LTS, formula: Formula) -> Self | None:
        """None unless the formula has no recursion, and one action in each modality."""
        if formula.postponed or any(actions is None or len(actions) != 1 for actions in formula.modalities):
            return None
        ops, lefts, rights, kinds = map(np.array, (formula.ops, formula.lefts, formula.rights, formula.kinds))
        is_name = (ops == Op.MIN) | (ops == Op.MAX)
        ops[is_name], rights[is_name] = Op.AND, lefts[is_name]
        operands = np.column_stack([lefts, rights])
        offsets = np.append(0, (operands >= 0).sum(axis=1).cumsum()).astype(np.int32)
        number, cyclic = components(offsets, operands[operands >= 0])
        if cyclic.any():
            return None
        order, renumbered = np.argsort(number).astype(np.int32), np.append(number, np.int32(-1))
        ops_, lefts_, rights_, kinds_ = (
            array("i", column[order].tobytes()) for column in (ops, renumbered[lefts], renumbered[rights], kinds)
        )
        return cls(lts, Formula(ops_, lefts_, rights_, kinds_, formula.modalities, int(number[formula.root])), order)

    def opening(self) -> Opening:
        """For a formula that fails. It goes as far as a negation, an `until`, an atom or a step that is lacking."""
        lts, formula, goals = self._lts, self._formula, np.zeros(self._lts.states, np.int32)
        steps, numbers = Steps(*lts.graph, goals), {a: n for n, a in enumerate([None, *lts.actions[1:]])}
        labels = [numbers.get(action, -1) for actions in formula.modalities for action in actions or ()]
        run, state, node, has_alternatives = list[int](), lts.initial, formula.root, False
        while Op.OR <= (op := formula.ops[node]) <= Op.WEAK_BOX:
            refuting = self._answers.refuting(node)
            if op <= Op.AND:
                has_alternatives |= op == Op.OR
                node = formula.lefts[node] if state in refuting else formula.rights[node]
                continue
            label, weak = labels[formula.kinds[node]], op >= Op.WEAK_DIAMOND
            if op in (Op.DIAMOND, Op.WEAK_DIAMOND):
                ways = int((lts.labels[steps.offers(state, weak)] == label).sum())
                if not ways and not (weak and label == SILENT):
                    break
                has_alternatives |= ways > 1 or (weak and len(refuting) > 1)
            goals[refuting] = 1
            path = steps.walk(state, label, 1, weak)
            goals[refuting] = 0
            run += path
            state, node = int(lts.targets[path[-1]]) if path else state, formula.lefts[node]
        return Opening(run, state, int(self._originals[node]), has_alternatives)
