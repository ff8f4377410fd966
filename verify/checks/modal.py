"""`hml` from the user's files."""

from collections.abc import Sequence
from dataclasses import replace

from verify.checks.first_look import near_first
from verify.checks.hml import check
from verify.checks.on_the_fly import Reductions, decided
from verify.graphs.quotient import Bisimilarity, has_silent_steps, minimized
from verify.model.errors import InputError
from verify.model.lts import LTS, TAU
from verify.model.modal import Property
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Verdict
from verify.notations.notation import Document
from verify.systems.relevance import require_relevant
from verify.systems.spaces import composed, has_parties, observed


def satisfies(models: Sequence[Document], settings: Settings, formula: Property) -> Verdict:
    require_relevant(settings, models)
    settings = replace(settings, counts_steps=not formula.ignores_stuttering)
    if not settings.silent and formula.names("i") and any("silent" in model.notation.options for model in models):
        settings = _with_i_by_name(models, settings, formula)

    def decide(whole: LTS) -> Verdict:
        (lts,) = observed([whole], settings)
        proved = _on_quotient(lts, formula) if settings.reduce else None
        return (proved or check(lts, formula)).assuming(*lts.assumptions)

    if len(models) == 1 and models[0].is_whole:
        return decided(models, decide, settings, Reductions(reduction_for(formula), local=not formula.needs_all_labels))
    if not has_parties(models, settings):
        return decide(composed(models, settings))
    from verify.checks.guarded import branching
    from verify.semantics.peers import described
    from verify.systems.parties import system_of

    def despite_gaps(whole: LTS, replaying: bool) -> Verdict | None:
        from verify.checks.guarded.satisfaction import decided

        (lts,) = observed([whole], settings)
        verdict = decided(lts, formula, replaying=replaying)
        return verdict and verdict.assuming(*lts.assumptions)

    def of_parties(within: Settings) -> Verdict:
        system = described(system_of(models, within), within.bound)
        return branching.check(system, decide, within.bound, within.max_states, despite_gaps)

    return of_parties(settings) if formula.needs_all_labels else near_first(of_parties, models, settings)


def _on_quotient(lts: LTS, formula: Property) -> Verdict | None:
    """Only a proof is taken from it, since a failure is shown by the system's own steps."""
    if lts.gaps or lts.unexplored is not None or not (formula.suits_a_quotient and has_silent_steps(lts.graph)):
        return None
    quotient = minimized(lts, Bisimilarity.BRANCHING)
    if 2 * quotient.transitions > lts.transitions:
        return None
    verdict = check(quotient, formula)
    return verdict if verdict.outcome is Outcome.HOLDS else None


def _with_i_by_name(models: Sequence[Document], settings: Settings, formula: Property) -> Settings:
    """CADP writes `i` for the silent action, and mCRL2 for a visible one. Most formulas mean the same either way."""
    by_name = replace(settings, silent=(TAU,))
    if formula.sees_silence and len(models) == 1:
        visible, by_default = ("i" in composed(models, each).used_actions() for each in (by_name, settings))
        if visible and not by_default:
            raise InputError(
                f"the formula names 'i' and also speaks of silent steps, but in {models[0]} 'i' is the silent step; "
                "write tau for it, or give --silent tau to keep 'i' visible"
            )
    return by_name


def reduction_for(formula: Property) -> Bisimilarity | None:
    """Weak modalities cannot tell branching bisimilar states apart. For the others, too little could be merged."""
    return None if formula.counts_steps else Bisimilarity.BRANCHING
