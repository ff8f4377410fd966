"""Answers the queries of Edinburgh Workbench files, as version 7.1 of its manual defines them."""

from dataclasses import replace

from verify.api.comparison import compare
from verify.api.equivalence import bisim, refines
from verify.api.models import Model, load
from verify.api.options import Settings
from verify.api.result import question
from verify.checks import bisimulation
from verify.formats.workbench import with_term
from verify.kernels.graph import can_reach, components, filtered
from verify.model.ccs import Specification
from verify.model.lts import LTS, SILENT
from verify.model.suite import Query, Relation
from verify.model.verdict import Verdict, all_of
from verify.semantics.quotient import Bisimilarity


@question
def answer(file: str, query: Query) -> Verdict:
    """The first of its relations that fails, else one that is unknown, else that all hold."""
    model = load(file)
    assert isinstance(model.content, Specification)
    first, second = (Model(model.path, model.format, *with_term(model.content, term)) for term in query.terms)
    return all_of([_decide(relation, first, second) for relation in query.relations])


def _decide(relation: Relation, first: Model, second: Model) -> Verdict:
    if relation.kind == "divergence":
        return compare(first, second, _diverging_alike, Settings())
    if relation.kind == "equivalence":
        return bisim(first, second, equivalence=relation.name).value
    spec, impl = (first, second) if relation.kind == "refined by" else (second, first)
    return refines(spec, impl, preorder=relation.name).value


def _diverging_alike(left: LTS, right: LTS) -> Verdict:
    """Weak bisimilarity in which related states both can diverge, or neither.

    `divergence-weak` is finer, since it also compares the states in which they diverge.
    """
    verdict = bisimulation.check(_divergent_as_final(left), _divergent_as_final(right), Bisimilarity.WEAK)
    return verdict.assuming("To compare divergence, a state counts as final if it can go on silently for ever.")


def _divergent_as_final(lts: LTS) -> LTS:
    offsets, _, targets = filtered(lts.graph, lts.labels == SILENT)
    component, cyclic = components(offsets, targets)
    return replace(lts, final=can_reach(offsets, targets, cyclic[component]))
