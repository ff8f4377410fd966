"""The verdicts of `refines`, and of `bisim` under the trace, failures and simulation equivalences."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress

from verify.checks.refinement.search import COARSER, LEFT, RIGHT, Fault, LostGame, Pair, Preorder, compare
from verify.model.errors import LimitReached, listing
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Remark, Verdict

_GLANCE = 64
"""Steps of search for each transition of partly explored systems, whose answer may well be of no use."""
_EQUIVALENT = {
    Preorder.TRACE: "trace equivalent",
    Preorder.WEAK_TRACE: "weakly trace equivalent",
    Preorder.SIMULATION: "simulation equivalent",
    Preorder.WEAK_SIMULATION: "weakly simulation equivalent",
    Preorder.FAILURES: "failures equivalent",
    Preorder.FAILURES_DIVERGENCES: "failures-divergences equivalent",
}
_MEANINGS = {
    Preorder.TRACE: "in its traces, silent steps included",
    Preorder.WEAK_TRACE: "in its weak traces",
    Preorder.SIMULATION: "by simulation",
    Preorder.WEAK_SIMULATION: "by weak simulation",
    Preorder.FAILURES: "in its stable failures",
    Preorder.FAILURES_DIVERGENCES: "in its failures and divergences",
}


def check_refinement(spec: LTS, impl: LTS, preorder: Preorder, *, max_states: int, reduce: bool = True) -> Verdict:
    pair, fault = _compare((spec, impl), preorder, [RIGHT], max_states, reduce)
    meaning = f"{spec.name} {_MEANINGS[preorder]}."
    if pair and fault:
        return _failure(f"{impl.name} does not refine {meaning}", pair, preorder, fault, max_states)
    caveats = tuple(_hollows(pair, preorder)) if pair else ()
    return Verdict(Outcome.HOLDS, f"{impl.name} refines {meaning}", caveats=caveats)


def check_equivalence(left: LTS, right: LTS, preorder: Preorder, *, max_states: int, reduce: bool = True) -> Verdict:
    pair, fault = _compare((left, right), preorder, [RIGHT, LEFT], max_states, reduce)
    both = f"{left.name} and {right.name} are"
    if pair and fault:
        return _failure(f"{both} not {_EQUIVALENT[preorder]}.", pair, preorder, fault, max_states)
    return Verdict(Outcome.HOLDS, f"{both} {_EQUIVALENT[preorder]}.")


def _compare(
    systems: tuple[LTS, LTS], preorder: Preorder, sides: Sequence[int], max_states: int, reduce: bool
) -> tuple[Pair | None, Fault | None]:
    """Raises `LimitReached` if there is no fault, but unexplored states might have one.

    Those of the allowing side can only allow more traces and steps. They are not known to refuse anything, though.
    """
    partial = {side for side, lts in enumerate(systems) if lts.unexplored is not None}
    effort = _GLANCE * sum(lts.transitions for lts in systems) if partial else math.inf
    pair, fault = compare(systems, preorder, sides, max_states, reduce=reduce, effort=effort)
    if not fault and partial and (preorder.refusals or partial & set(sides)):
        raise LimitReached("the states that were explored show no difference.")
    return pair, fault


def _failure(summary: str, pair: Pair, preorder: Preorder, fault: Fault, max_states: int) -> Verdict:
    if isinstance(fault, LostGame):
        # A trace is easier to follow than a game, so it is worth as much work again to look for one.
        with suppress(LimitReached):
            fault = pair.fault(COARSER[preorder], [fault.acting], max_states, effort=16 * fault.solved.size) or fault
    if isinstance(fault, LostGame):
        from verify.checks.refinement.game import lost_game

        if pair.systems[1 - fault.acting].unexplored is not None:
            raise LimitReached("states that were not explored may have an answer.")
        return lost_game(summary, pair, preorder, fault)
    from verify.checks.refinement.traces import Counterexample

    return Counterexample(pair, preorder, fault).verdict(summary)


def _hollows(pair: Pair, preorder: Preorder) -> Iterator[Remark]:
    """What a refinement leaves open that its reader may take for granted."""
    union, (spec, impl) = pair.union, pair.systems
    allowed, done = pair.reachable_labels(LEFT), pair.reachable_labels(RIGHT)
    unused = allowed & ~done
    if idle := sorted(compress(union.actions[1:], unused[1:].tolist())):
        yield Remark(f"{impl.name} never does {listing(idle)}, which {spec.name} can do.")
    if unused[union.final_mark]:
        yield Remark(f"{impl.name} never reaches a final state.")
    if preorder is Preorder.FAILURES and done[union.cycle_mark]:
        yield Remark(f"{impl.name} can go on silently for ever, which only --preorder failures-divergences sees.")
    if preorder.divergences and allowed[union.cycle_mark]:
        yield Remark(f"{spec.name} can go on silently for ever, and from there on it allows anything.")
