"""When two systems are not equivalent in the way asked, the finest ways in which they are."""

from dataclasses import replace

from verify.checks.bisimulation import congruence, decision
from verify.checks.refinement.search import LEFT, RIGHT, Preorder, compare
from verify.graphs.quotient import Bisimilarity
from verify.model.errors import LimitReached, listing
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Remark, Section, Verdict

IMPLIES = {
    "weak-trace": (),
    "trace": ("weak-trace",),
    "weak-simulation": ("weak-trace",),
    "simulation": ("trace", "weak-simulation"),
    "weak": ("weak-simulation",),
    "congruence": ("weak",),
    "branching": ("weak",),
    "divergence-weak": ("weak",),
    "divergence-branching": ("branching", "divergence-weak"),
    "strong": ("simulation", "congruence", "divergence-branching"),
}
"""Each equivalence, after those that it directly implies."""

CHEAP_TRANSITIONS, CHEAP_STEPS = 20_000, 1_000_000


def with_finest(verdict: Verdict, left: LTS, right: LTS, refuted: str) -> Verdict:
    """To a failure, add the field `finest` and a sentence on it, unless that would take long."""
    is_partial = left.unexplored is not None or right.unexplored is not None
    if is_partial or left.transitions + right.transitions > CHEAP_TRANSITIONS:
        return verdict
    # Systems that were reduced for one question have lost what finer or unrelated equivalences see.
    is_reduced = any(lts.origin.lifted_run(lts, lts.targets[:0], []) for lts in (left, right))
    candidates = _coarser(refuted) if is_reduced else set(IMPLIES) - {refuted}
    holding: list[str] = []
    try:
        for name, coarser in IMPLIES.items():
            if name in candidates and all(other in holding for other in coarser) and _holds(left, right, name):
                holding.append(name)
    except LimitReached:
        return verdict
    finest = [name for name in holding if not any(name in IMPLIES[finer] for finer in holding)]
    details = verdict.details
    if finest:
        are = "equivalence that still holds is" if len(finest) == 1 else "equivalences that still hold are"
        sentence = f"The finest {'coarser ' * is_reduced}{are} {listing(finest)}."
        details += (Section("Short of that", [Remark(sentence)]),)
    return replace(verdict, details=details, fields={**verdict.fields, "finest": finest})


def _coarser(name: str) -> set[str]:
    direct = IMPLIES.get(name, ())
    return set(direct).union(*map(_coarser, direct))


def _holds(left: LTS, right: LTS, name: str) -> bool:
    if name == "congruence":
        return congruence.check(left, right).outcome is Outcome.HOLDS
    if name in list(Bisimilarity):
        return decision.bisimilar(left, right, Bisimilarity(name))
    return compare((left, right), Preorder(name), [RIGHT, LEFT], CHEAP_STEPS, effort=CHEAP_STEPS)[1] is None
