"""Answers the queries of Edinburgh Workbench files, as version 7.1 of its manual defines them."""

from dataclasses import replace
from functools import partial

from verify.api.questions import info
from verify.api.result import Result, answered
from verify.checks.bisimulation import decision
from verify.checks.comparison import compare
from verify.checks.equivalence import equivalent, refined
from verify.checks.methods import within_limits
from verify.checks.modal import satisfies
from verify.graphs.quotient import Bisimilarity
from verify.kernels.graph import can_reach, components, filtered
from verify.model.lts import LTS, SILENT
from verify.model.settings import Settings
from verify.model.suite import Query, Relation
from verify.model.verdict import Verdict, all_of
from verify.notations.loading import load
from verify.notations.notation import Document


def answer(file: str, query: Query) -> Result:
    return answered(partial(_verdict, file, query))


def _verdict(file: str, query: Query) -> Verdict:
    """The first of its relations that fails, else one that is unknown, else that all hold."""
    model = load(file)
    first, *others = (model.notation.operand(model, term, query.era) for term in query.terms)
    if query.formula:
        return satisfies([first], Settings(), query.formula)
    if not others:
        return info(first).value
    (second,) = others
    return all_of([within_limits(partial(_decide, relation, first, second)) for relation in query.relations])


def _decide(relation: Relation, first: Document, second: Document) -> Verdict:
    if relation.kind == "divergence":
        return compare(first, second, _diverging_alike, Settings())
    if relation.kind == "equivalence":
        return equivalent(first, [second], relation.name, Settings())
    spec, impl = (first, second) if relation.kind == "refined by" else (second, first)
    return refined(spec, [impl], relation.name, Settings())


def _diverging_alike(left: LTS, right: LTS) -> Verdict:
    """Weak bisimilarity in which related states both can diverge, or neither.

    `divergence-weak` is finer, since it also compares the states in which they diverge.
    """
    verdict = decision.check(_divergent_as_final(left), _divergent_as_final(right), Bisimilarity.WEAK)
    return verdict.assuming("To compare divergence, a state counts as final if it can go on silently for ever.")


def _divergent_as_final(lts: LTS) -> LTS:
    offsets, _, targets = filtered(lts.graph, lts.labels == SILENT)
    component, cyclic = components(offsets, targets)
    return replace(lts, final=can_reach(offsets, targets, cyclic[component]))
