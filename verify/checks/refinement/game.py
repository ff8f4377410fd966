"""The attacker's winning strategy in a simulation game, in the form in which `GameCounterexample` explains one.

It is a winning strategy, but not always the quickest, since the solver stops at the first that it finds.
"""

from functools import cache, partial, reduce

import numpy as np

from verify.checks.bisimulation.distinguishing import GameCounterexample
from verify.checks.refinement.search import LostGame, Pair, Preorder
from verify.graphs.quotient import Union
from verify.kernels.simulation import Simulation
from verify.kernels.steps import Steps
from verify.kernels.strategy import Attack
from verify.model.lts import SILENT, Ints
from verify.model.modal import Formula, Op
from verify.model.verdict import Verdict


def lost_game(summary: str, pair: Pair, preorder: Preorder, game: LostGame) -> Verdict:
    strategy = OneSided(pair.union, game.solved, game.acting, preorder.weak)
    return GameCounterexample(*pair.systems, pair.union, strategy, weak=preorder.weak).verdict(summary)


class OneSided:
    """The same side attacks throughout. If `weak`, an attack includes the silent steps before its action."""

    def __init__(self, union: Union, solved: Simulation, attacker: int, weak: bool) -> None:
        self.union, self.solved, self.attacker, self.weak = union, solved, attacker, weak
        self.steps = Steps(*union.graph)
        self.attack = cache(self._attack)

    def play(self, left: int, right: int) -> tuple[Ints, Attack]:
        """The moves against the best defence, as label, left, right and whether it was a choice; and the last."""
        moves = []
        while (attack := self.attack(left, right)).answers:
            left, right = attack.pair(attack.goal, attack.answers[0])
            moves.append((attack.label, left, right, len(attack.answers) > 1))
        return np.array(moves, np.int32).reshape(-1, 4), attack

    def formula(self, first: Attack) -> Formula:
        """Diamonds over conjunctions if the left side attacks, and else their duals."""
        formula = Formula()
        nothing = formula.add(Op.TRUE + self.attacker)
        join = partial(formula.add, Op.OR if self.attacker else Op.AND)
        modal = (Op.WEAK_DIAMOND if self.weak else Op.DIAMOND) + self.attacker
        nodes: dict[Attack, int] = {}
        shared: dict[tuple[int, tuple[int, ...]], int] = {}

        def node(label: int, parts: tuple[int, ...]) -> int:
            kind = formula.modality(self.union.modality(label))
            if label < self.union.final_mark:
                return formula.add(modal, reduce(join, parts) if parts else nothing, kind=kind)
            atom = formula.add(Op.NOT, formula.add(Op.FINAL)) if self.attacker else formula.add(Op.FINAL)
            return formula.add(modal, atom, kind=kind) if self.weak else atom

        todo = [first]
        while todo:
            attack = todo[-1]
            replies = [self.attack(*attack.pair(attack.goal, answer)) for answer in attack.answers]
            if missing := [reply for reply in replies if reply not in nodes]:
                todo += missing
                continue
            key = (attack.label, tuple(sorted({nodes[reply] for reply in replies})))
            if key not in shared:
                shared[key] = node(*key)
            nodes[todo.pop()] = shared[key]
        formula.root = nodes[first]
        return formula

    def _attack(self, left: int, right: int) -> Attack:
        _, labels, targets = self.union.graph
        start, defender = (right, left) if self.attacker else (left, right)
        edge = self.solved.attack(start, defender)
        while self.weak and labels[edge] == SILENT:
            edge = self.solved.attack(targets[edge], defender)
        label, goal = int(labels[edge]), int(targets[edge])
        answers = self.steps.by_label(self.steps.closure([defender]) if self.weak else [defender]).get(label, [])
        answers.sort(key=lambda answer: -self.solved.lasts(goal, answer))
        return Attack(self.attacker, start, label, goal, tuple(answers))
