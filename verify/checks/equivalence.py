"""`bisim` and `refines` from the user's files: which relation is decided, and how a network may be reduced for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from verify.checks.bisimulation import decision
from verify.checks.comparison import compare_each
from verify.checks.on_the_fly import Reductions
from verify.graphs.quotient import Bisimilarity
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Verdict
from verify.notations.loading import Given

_REDUCTIONS = {
    **dict.fromkeys(("strong", "congruence", "trace", "simulation"), Bisimilarity.STRONG),
    **dict.fromkeys(("weak", "branching", "weak-trace", "weak-simulation"), Bisimilarity.BRANCHING),
    **dict.fromkeys(
        ("divergence-weak", "divergence-branching", "failures", "failures-divergences"),
        Bisimilarity.DIVERGENCE_BRANCHING,
    ),
}
"""How a network may be reduced while it is composed."""


def equivalent(reference: Given, others: Sequence[Given], equivalence: str, settings: Settings) -> Verdict:
    reductions = Reductions(_REDUCTIONS[equivalence], local=equivalence != "congruence", both_ways=True)
    return compare_each(reference, others, _Equivalence(equivalence, settings), settings, reductions)


def refined(spec: Given, impls: Sequence[Given], preorder: str, settings: Settings) -> Verdict:
    from verify.checks.refinement.search import Preorder
    from verify.checks.refinement.verdicts import check_refinement

    chosen = Preorder(preorder)
    relation = partial(check_refinement, preorder=chosen, max_states=settings.max_states, reduce=settings.reduce)
    return compare_each(spec, impls, relation, settings, Reductions(_REDUCTIONS[preorder], local=True))


@dataclass
class _Equivalence:
    """Only the first failure says what still holds. A comparison with guards asks several times, and ends on
    one choice of values, from which nothing follows for the others."""

    name: str
    settings: Settings
    has_failed: bool = False

    def __call__(self, left: LTS, right: LTS) -> Verdict:
        verdict = self._decide(left, right)
        if verdict.outcome is not Outcome.FAILS or self.has_failed:
            return verdict
        from verify.checks.refinement.spectrum import with_finest

        self.has_failed = True
        return with_finest(verdict, left, right, self.name)

    def _decide(self, left: LTS, right: LTS) -> Verdict:
        if self.name in tuple(Bisimilarity):
            return decision.check(left, right, Bisimilarity(self.name))
        if self.name == "congruence":
            from verify.checks.bisimulation import congruence

            return congruence.check(left, right)
        from verify.checks.refinement.search import Preorder
        from verify.checks.refinement.verdicts import check_equivalence

        most, reduce = self.settings.max_states, self.settings.reduce
        return check_equivalence(left, right, Preorder(self.name), max_states=most, reduce=reduce)
