"""Are two systems bisimilar?

Conformance of an orchestration to its choreography is weak bisimilarity (Geiger, Schönberger and Wirtz).
Strong and branching bisimilarity cost one signature refinement. Weak bisimilarity costs no more where the
systems are branching bisimilar; otherwise it is refined on their branching quotient.
"""

from verify.graphs.quotient import Alphabet, Arrays, Bisimilarity, Union, has_silent_steps, shared_labels
from verify.kernels.pairing import Pairing
from verify.kernels.refinement.consing import acyclic_blocks
from verify.kernels.refinement.inductive import Inductive
from verify.kernels.refinement.saturated import Saturated
from verify.model.lts import LTS, SILENT
from verify.model.verdict import Outcome, Verdict

_ADJECTIVES = {
    Bisimilarity.WEAK: "weakly bisimilar",
    Bisimilarity.STRONG: "strongly bisimilar",
    Bisimilarity.BRANCHING: "branching bisimilar",
    Bisimilarity.DIVERGENCE_WEAK: "weakly bisimilar with divergence",
    Bisimilarity.DIVERGENCE_BRANCHING: "branching bisimilar with divergence",
}


def bisimilar(left: LTS, right: LTS, relation: Bisimilarity) -> bool:
    """The bare answer, with no witness."""
    alphabet = shared_labels([left, right])
    return Pairing(left, right, *alphabet[1]).matched or _refined(left, right, relation, alphabet) is None


def check(left: LTS, right: LTS, relation: Bisimilarity) -> Verdict:
    refuted = f"{left.name} and {right.name} are not {_ADJECTIVES[relation]}."
    alphabet = shared_labels([left, right])
    pairing = Pairing(left, right, *alphabet[1])
    if not pairing.matched:
        if failure := _forced_failure(left, right, relation, alphabet, pairing, refuted):
            return failure
        del pairing
        if refined := _refined(left, right, relation, alphabet):
            from verify.checks.bisimulation.attacker import Attacker
            from verify.checks.bisimulation.distinguishing import GameCounterexample

            union, history = refined
            attacker = Attacker(union, history or _moves(union, relation), relation)
            return GameCounterexample(left, right, union, attacker, weak=not relation.strong).verdict(refuted)
    if left.unexplored is not None or right.unexplored is not None:
        return Verdict(Outcome.UNKNOWN, "the states that were explored show no difference.")
    return Verdict(Outcome.HOLDS, f"{left.name} and {right.name} are {_ADJECTIVES[relation]}.")


def _forced_failure(
    left: LTS, right: LTS, relation: Bisimilarity, alphabet: Alphabet, pairing: Pairing, summary: str
) -> Verdict | None:
    """Where neither side ever had a choice, the pairing's run is the whole game, and nothing needs refining."""
    if not pairing.is_forced(weak=not relation.strong):
        return None
    moves = pairing.run()
    ends = moves[-1, 1:].tolist() if len(moves) else [left.initial, right.initial]
    offers = [
        {int(table[lts.labels[step]]): int(lts.targets[step]) for step in lts.leaving(end)}
        for lts, table, end in zip((left, right), alphabet[1], ends, strict=True)
    ]
    attacks = [(side, label) for side in (0, 1) for label in offers[side] if label not in offers[1 - side]]
    if not attacks or (SILENT in offers[1] and not relation.strong):
        return None
    from verify.checks.bisimulation.counterexample import TraceCounterexample
    from verify.kernels.strategy import Attack

    side, label = min(attacks, key=lambda attack: attack[1] == SILENT)
    counterexample = TraceCounterexample(left, right, Union.unjoined([left, right], alphabet), weak=not relation.strong)
    return counterexample.by_trace(summary, moves, Attack(side, ends[side], label, offers[side][label], ()))


def _refined(left: LTS, right: LTS, relation: Bisimilarity, alphabet: Alphabet) -> tuple[Union, Arrays | None] | None:
    """None if bisimilar. Else the two side by side and, if its rounds were moves, the refinement's history."""
    union = Union.of([left, right], relation, alphabet)
    first, second = union.initial
    if _steps_are_whole(union, relation):
        if (found := acyclic_blocks(union.graph)) is not None and found[first] == found[second]:
            return None
        partition = Inductive(*union.graph, branching=False)
        if partition.refine(first, second):
            return None
        return union, None if partition.waited else partition.result()
    block = union.blocks(branching=True)
    if block[first] == block[second]:
        return None
    union = union.merged(block, by_lowest=True)
    if not relation.weak:
        return union, None
    weak = Saturated(*union.graph, weak=True)
    return None if weak.refine(*union.initial) else (union, weak.result())


def _moves(union: Union, relation: Bisimilarity) -> Arrays:
    """The history of a strong or branching refinement whose rounds are moves of the game."""
    one_step = _steps_are_whole(union, relation)
    in_step = Inductive(*union.graph, False, in_step=True) if one_step else Saturated(*union.graph, False)
    in_step.refine(*union.initial)
    history: Arrays = in_step.result()
    return history


def _steps_are_whole(union: Union, relation: Bisimilarity) -> bool:
    return relation.strong or not has_silent_steps(union.graph)
