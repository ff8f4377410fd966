"""The combinations of truth values that conditions can have together, by Z3."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import z3

from verify.data.evaluation import evaluate
from verify.data.solver import Solver, Term
from verify.model.errors import InternalError, LimitReached
from verify.model.guards import OWN, Field, Message, Sort, Value, Vocabulary, parts
from verify.notations.bpmn.elements import Flow
from verify.notations.bpmn.expressions import OPAQUE, Typing, is_solvable, parse

MOST_CASES = 4096


class Written(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def is_feel(self) -> bool: ...


class Case(NamedTuple):
    """Under the `values`, the flows that `may` be taken for some answer of their opaque parts, and `must` for all."""

    may: frozenset[Flow]
    must: frozenset[Flow]
    values: Mapping[str, Value]


Cases = Sequence[Case]


class Conditions:
    """Those of the formulas that can be parsed."""

    def __init__(self, formulas: Mapping[Flow, Written], integers: Collection[str]) -> None:
        terms = {flow: term for flow, f in formulas.items() if (term := parse(f.text, is_feel=f.is_feel))}
        self.solvable = {flow for flow, term in terms.items() if is_solvable(term)}
        typing = Typing(terms.values(), integers)
        self._guards = {flow: typing.condition(term) for flow, term in terms.items()}
        self._sorts, self._solver = typing.sorts, Solver()
        self._vocabulary = Vocabulary({OWN: Message(OWN, self._sorts)})

    def __contains__(self, flow: Flow) -> bool:
        return flow in self._guards

    def is_understood(self, flow: Flow) -> bool:
        return flow in self and not any(name.startswith(OPAQUE) for name in self._names(flow))

    def variables(self, flows: Iterable[Flow]) -> list[str]:
        return sorted({name for flow in flows for name in self._names(flow) if not name.startswith(OPAQUE)})

    def cases(self, splits: Sequence[tuple[Sequence[Flow], bool]]) -> Cases:
        """Each split has its flows, and says whether it takes only the first whose condition holds."""
        flows = [flow for own, _ in splits for flow in own]
        questions: list[Term] = []
        for own, is_exclusive in splits:
            is_open = self._solver.true
            for flow in own:
                may, must = self._bounds(flow)
                questions += [z3.And(is_open, may), z3.And(is_open, must)]
                is_open = z3.And(is_open, z3.Not(must)) if is_exclusive else is_open

        def counted(so_far: int) -> None:
            if so_far > MOST_CASES:
                raise LimitReached(f"the conditions around {flows[0].at} have over {MOST_CASES:,} combinations.")

        found = []
        for answers in self._solver.cases(self._solver.true, questions, counted):
            may, must = (frozenset(f for f, yes in zip(flows, answers[n::2], strict=True) if yes) for n in (0, 1))
            facts = [question == answer for question, answer in zip(questions, answers, strict=True)]
            found.append(Case(may, must, self._example(facts, self.variables(flows))))
            self._confirm(found[-1], splits)
        return found

    def _names(self, flow: Flow) -> list[str]:
        return [part.name for part in parts(self._guards[flow]) if isinstance(part, Field)] if flow in self else []

    def _bounds(self, flow: Flow) -> tuple[Term, Term]:
        if flow not in self:
            return self._solver.true, self._solver.false
        constant = self._solver.constant
        guard = self._solver.formula(self._guards[flow], self._vocabulary, lambda _, name, sort: constant(name, sort))
        opaque = [constant(name, Sort.BOOL) for name in self._names(flow) if name.startswith(OPAQUE)]
        return self._solver.exists(opaque, guard), z3.Not(self._solver.exists(opaque, z3.Not(guard)))

    def _example(self, facts: Sequence[Term], names: Sequence[str]) -> dict[str, Value]:
        """Whole numbers that are not negative, if there are such."""
        terms = {name: self._solver.constant(name, self._sorts[name]) for name in names}
        plain = [z3.And(z3.IsInt(term), term >= 0) for name, term in terms.items() if self._sorts[name] is Sort.REAL]
        model = self._solver.model(*facts, *plain)
        model = self._solver.model(*facts) if model is None else model
        return {name: self._solver.value(model, term, self._sorts[name]) for name, term in terms.items()}

    def _confirm(self, case: Case, splits: Sequence[tuple[Sequence[Flow], bool]]) -> None:
        """Evaluate the conditions on the example, without Z3."""
        for flows, is_exclusive in splits:
            for flow in flows:
                if self.is_understood(flow):
                    holds = evaluate(self._guards[flow], self._vocabulary, lambda _, n: case.values[n], bool, bool)
                    if holds != (flow in case.must):
                        raise InternalError(f"the example values do not fit the condition at {flow.at}")
                if is_exclusive and flow in case.must:
                    break
