"""Is every reachable configuration final, or able to take a step?

The search is breadth first and keeps only its tree, so it stops at a shortest run to a deadlock. Reduction keeps
one of those runs.
"""

from typing import Any

from verify.checks.interaction.runs import everywhere, failure, run_to, undecided
from verify.graphs.product import Product
from verify.model.verdict import Outcome, Remark, Verdict
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.communication.stubborn_sets import is_large, reduced


def check(behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
    if reduce and is_large(behaviour):
        behaviour = reduced(behaviour)
    product = behaviour.product(tree=True)
    for states in product.slices(max_states):
        if (dead := behaviour.deadlock(product, states)) is not None:
            return stuck_at(behaviour, product, dead, f"{behaviour.name} can deadlock.")
    return undecided(behaviour, product, max_states, "no deadlock was found") or Verdict(
        Outcome.HOLDS,
        f"{behaviour.name} is free of deadlock, {everywhere(behaviour, product, 'in')}.",
        caveats=tuple(behaviour.idle(product)),
        fields={"states": product.states},
    )


def stuck_at(behaviour: Behaviour, product: Product, state: int, summary: str, **fields: Any) -> Verdict:
    evidence = behaviour.evidence(product, *run_to(behaviour, product.lts(), state), stuck=True)
    findings = evidence.standing or [Remark("No step is possible here, and the state is not final.")]
    return failure(summary, "deadlock", evidence, *findings, *without_final(behaviour), **fields)


def without_final(behaviour: Behaviour) -> list[Remark]:
    """A hint, if nothing at all is final."""
    if not behaviour.parties:
        hint = "No state is final. If an action ends the process properly, name it with --final."
        return [] if behaviour.final[0].any() else [Remark(hint)]
    return [Remark(f"{party} has no final state.") for party in behaviour.endless]
