"""Observational congruence: weak bisimilarity in which a first silent step must be answered by at least one."""

from verify.checks.bisimulation.attacker import Attacker
from verify.checks.bisimulation.distinguishing import GameCounterexample
from verify.graphs.quotient import Bisimilarity, Union
from verify.kernels.refinement.saturated import Saturated
from verify.kernels.strategy import Attack
from verify.model.lts import LTS, SILENT
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness


def check(left: LTS, right: LTS) -> Verdict:
    refuted = f"{left.name} and {right.name} are not observationally congruent."
    union = Union.of([left, right], Bisimilarity.WEAK)
    union = union.merged(union.blocks(branching=True), by_lowest=True)
    weak = Saturated(*union.graph, weak=True)
    bisimilar = weak.refine(*union.initial)
    attacker = Attacker(union, weak.result(), Bisimilarity.WEAK)
    counterexample = GameCounterexample(left, right, union, attacker, weak=True)
    if not bisimilar:
        return counterexample.verdict(refuted)
    block = weak.result()[0]
    for side in (0, 1):
        own, other = counterexample.sides[side], counterexample.sides[1 - side]
        answers = list(dict.fromkeys(other.lts.targets[_first_silent(other.lts)].tolist()))
        matched = set(block[other.vertices[other.steps.closure(answers)]].tolist())
        for step in _first_silent(own.lts):
            if block[goal := own.vertices[own.lts.targets[step]]] not in matched:
                goals = tuple(dict.fromkeys(other.vertices[answers].tolist()))
                attack = Attack(side, union.initial[side], SILENT, int(goal), goals)
                formula = attacker.formula(attack, first_is_strong=True)
                return counterexample.failure(refuted, _unanswered(counterexample, side, step), formula)
    return Verdict(Outcome.HOLDS, f"{left.name} and {right.name} are observationally congruent.")


def _first_silent(lts: LTS) -> list[int]:
    return [step for step in lts.leaving(lts.initial) if lts.labels[step] == SILENT]


def _unanswered(counterexample: GameCounterexample, side: int, step: int) -> Witness:
    own, other = counterexample.sides[side].lts, counterexample.sides[1 - side].lts
    runs = (Run.through(own, [step]), Run.through(other, [], offers=other.leaving(other.initial)))
    text = (
        f"They are weakly bisimilar, but {own.name} starts with a silent step that {other.name} cannot "
        "match with one of its own. Inside a '+', that step would settle the choice."
    )
    places = own.step(step).places + counterexample.sides[1 - side].place(other.initial)
    return Witness("root", runs[::-1] if side else runs, (Remark(text, places),))
