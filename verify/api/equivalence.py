"""`verify.bisim` and `verify.refines`."""

from dataclasses import dataclass
from functools import partial
from typing import Unpack

from verify.api.comparison import compare_each
from verify.api.models import Given
from verify.api.options import Options, Settings, choose
from verify.api.result import question
from verify.api.shortcuts import Shortcuts
from verify.checks import bisimulation
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Verdict
from verify.semantics.quotient import Bisimilarity

BISIMILARITIES = tuple(map(str, Bisimilarity))
_TWO_WAY = ("weak-trace", "trace", "simulation", "weak-simulation")
EQUIVALENCES = (*BISIMILARITIES, "congruence", *_TWO_WAY)
PREORDERS = (*_TWO_WAY, "failures", "failures-divergences")

_REDUCTIONS = {
    **dict.fromkeys(("strong", "congruence", "trace", "simulation"), Bisimilarity.STRONG),
    **dict.fromkeys(("weak", "branching", "weak-trace", "weak-simulation"), Bisimilarity.BRANCHING),
    **dict.fromkeys(
        ("divergence-weak", "divergence-branching", "failures", "failures-divergences"),
        Bisimilarity.DIVERGENCE_BRANCHING,
    ),
}
"""How a network may be reduced while it is composed."""


@question
def bisim(
    reference: Given, other: Given, *more: Given, equivalence: str = "weak", **options: Unpack[Options]
) -> Verdict:
    """Are the models equivalent? Each of the others is compared with `reference` in turn.

    A failure of a bisimilarity has a `formula` that is true of the reference and false of the other. For
    small models, a failure lists the `finest` equivalences that still hold.
    """
    settings = Settings.of(options)
    relation = _Equivalence(choose("--equivalence", equivalence, EQUIVALENCES), settings)
    shortcuts = Shortcuts(_REDUCTIONS[equivalence], local=equivalence != "congruence")
    return compare_each(reference, [other, *more], relation, settings, shortcuts)


@question
def refines(
    spec: Given, impl: Given, *more: Given, preorder: str = "weak-trace", **options: Unpack[Options]
) -> Verdict:
    """Does `impl` stay within what `spec` allows? Each further implementation is checked in turn.

    A failure has a `trace` and, where it applies, the `action` or `refusal` after it; or else a `formula`.
    """
    from verify.checks.refinement.search import Preorder
    from verify.checks.refinement.verdicts import check_refinement

    settings, chosen = Settings.of(options), Preorder(choose("--preorder", preorder, PREORDERS))
    relation = partial(check_refinement, preorder=chosen, max_states=settings.max_states, reduce=settings.reduce)
    return compare_each(spec, [impl, *more], relation, settings, Shortcuts(_REDUCTIONS[preorder], local=True))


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
        if self.name in BISIMILARITIES:
            return bisimulation.check(left, right, Bisimilarity(self.name))
        if self.name == "congruence":
            from verify.checks import congruence

            return congruence.check(left, right)
        from verify.checks.refinement.search import Preorder
        from verify.checks.refinement.verdicts import check_equivalence

        most, reduce = self.settings.max_states, self.settings.reduce
        return check_equivalence(left, right, Preorder(self.name), max_states=most, reduce=reduce)
