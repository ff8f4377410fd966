"""What the comparisons of two models share: loading both at once, and the cases that no relation can decide."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from verify.checks import gate
from verify.checks.methods import first_decisive
from verify.checks.on_the_fly import Reductions, decided
from verify.graphs.quotient import Bisimilarity
from verify.kernels.threads import each
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict, all_of
from verify.notations.loading import Given, load
from verify.notations.notation import ChoreographyNotation, Document
from verify.notations.table import by_extension
from verify.systems.relevance import require_relevant
from verify.systems.spaces import can_be_viewed, composed, is_choreography, observed, viewed

Relation = Callable[[LTS, LTS], Verdict]
NO_REDUCTIONS = Reductions()


def compare_each(
    reference: Given,
    others: Sequence[Given],
    relation: Relation,
    settings: Settings,
    reductions: Reductions = NO_REDUCTIONS,
) -> Verdict:
    given = [reference, *others]
    first, *rest = each(load, given) if all(map(_reads_in_parallel, given)) else map(load, given)
    require_relevant(settings, [first, *rest])
    settings = replace(settings, counts_steps=reductions.reduction in (None, Bisimilarity.STRONG))
    verdicts = [compare(first, other, relation, settings, reductions) for other in rest]
    if len(verdicts) == 1:
        return verdicts[0]
    worst = all_of(verdicts)
    overview = Section("Each in turn", [Remark(f"{verdict.outcome}: {verdict.summary}") for verdict in verdicts])
    results = [{"model": str(model), "verdict": str(v.outcome)} for model, v in zip(rest, verdicts, strict=True)]
    return replace(
        worst,
        details=(*worst.details, overview),
        caveats=tuple(caveat for verdict in verdicts for caveat in verdict.caveats),
        fields={**worst.fields, "results": results},
    ).assuming(*(sentence for verdict in verdicts for sentence in verdict.assumptions))


def compare(
    left: Document, right: Document, relation: Relation, settings: Settings, reductions: Reductions = NO_REDUCTIONS
) -> Verdict:
    def decide(first: LTS, second: LTS) -> Verdict:
        first, second = observed([first, second], settings)
        if gaps := first.gaps + second.gaps:
            from verify.checks.guarded.runs import refuted_by_a_run

            ways = [(first, second), (second, first)][: 1 + reductions.both_ways]
            refuted = next(filter(None, (refuted_by_a_run(*way, settings.max_states) for way in ways)), None)
            verdict = refuted or gate.unknown(f"{first.name} and {second.name} must be known exactly to match", gaps)
        else:
            verdict = relation(first, second)
        if (first.final is None) != (second.final is None):
            verdict = verdict.assuming("Only one side has final states, so they are not compared.")
        return verdict.assuming(*first.assumptions, *second.assumptions)

    return first_decisive(METHODS, _Problem((left, right), decide, settings, reductions))


class _Problem(NamedTuple):
    models: tuple[Document, Document]
    decide: Relation
    settings: Settings
    reductions: Reductions


def _by_identity(problem: _Problem) -> Verdict | None:
    """Every relation is reflexive."""
    (left, right), _, settings, _ = problem
    if left.notation != right.notation or settings.hide or settings.replace or _choreography(problem):
        return None
    if (lineage := left.notation.lineage(left, right)) and lineage.is_same:
        return Verdict(Outcome.HOLDS, f"{left} and {right} are the same, but for layout and private names.")
    return None


def _of_processes(problem: _Problem) -> Verdict | None:
    models, decide, settings, reductions = problem
    return decided(models, decide, settings, reductions) if all(model.is_whole for model in models) else None


def _in_a_choreography(problem: _Problem) -> Verdict | None:
    """Each process is viewed in the actions of `--choreography`, or else in those of the other side."""
    models, decide, settings, _ = problem
    if not (named := _choreography(problem)):
        return None
    choreography = load(named)

    def side(model: Document) -> LTS:
        if can_be_viewed(model):
            return viewed(model, choreography, settings)
        lts, notation = composed([model], settings), model.notation
        return (
            replace(lts, assumptions=notation.assumptions(model)) if isinstance(notation, ChoreographyNotation) else lts
        )

    first, second = map(side, models)
    return decide(first, second)


def _of_conversations(problem: _Problem) -> Verdict | None:
    """Where one side shows only the messages as they are sent, the other side's receives are silent too."""
    models, decide, settings, _ = problem
    spaces = [model.notation.conversation(model, settings) for model in models]
    if not any(spaces):
        return None

    def sends(model: Document) -> LTS:
        lts = composed([model], settings)
        return lts.hiding([action for action in lts.actions if action.startswith("?")])

    return decide(*(replace(lts or sends(m), name=str(m)) for m, lts in zip(models, spaces, strict=True)))


def _of_parties(problem: _Problem) -> Verdict | None:
    """Steps match only if their guards are equivalent."""
    models, decide, settings, _ = problem
    if _choreography(problem) or all(model.is_whole for model in models):
        return None
    from verify.checks.guarded import comparison
    from verify.semantics.peers import described
    from verify.systems.conversion import spelled_as
    from verify.systems.parties import system_of
    from verify.systems.versions import aligned, lineage_of, with_cutoff

    lineage = lineage_of(*models)
    settings = replace(with_cutoff(settings, lineage), compared=models[0].notation == models[1].notation)

    systems = {model: system_of([model], settings) for model in models if not model.is_whole}
    if lineage and all(len(system.parties) == 1 for system in systems.values()):
        systems = dict(zip(models, aligned(systems[models[0]], systems[models[1]], models, lineage), strict=True))

    def side(model: Document) -> comparison.Side:
        if model.is_whole:
            return comparison.Side(str(model), composed([model], settings))
        system = systems[model]
        return comparison.Side(str(model), described(system, settings.bound) if len(system.parties) > 1 else system)

    sides = list(map(side, models))
    for position, (name, lts) in enumerate(sides):
        if isinstance(lts, LTS) and not isinstance(other := sides[1 - position].content, LTS):
            sides[position] = comparison.Side(name, spelled_as(lts, other, models[position].notation.has_complements))
    verdict = comparison.check(sides, decide, settings.bound, settings.max_states, hiding=bool(settings.hide))
    return gate.proved(
        verdict, "the control flows match", lineage.gaps if lineage and not settings.ignore_guards else ()
    )


METHODS = (_by_identity, _of_processes, _in_a_choreography, _of_conversations, _of_parties)


def _choreography(problem: _Problem) -> Given | None:
    if not any(map(can_be_viewed, problem.models)):
        return None
    return problem.settings.choreography or next(filter(is_choreography, problem.models), None)


def _reads_in_parallel(given: Given) -> bool:
    notation = by_extension(str(given))
    return notation is not None and notation.reads_in_parallel
