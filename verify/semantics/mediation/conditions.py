"""Must-be-held conditions in Z3: whether they can hold, with which values, and which of their parts matter."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial

import z3

from verify.data.evaluation import evaluate
from verify.data.solver import Solver, Term
from verify.graphs.search import connected
from verify.model.errors import InternalError, LimitReached
from verify.model.guards import Sort, Value, has_else
from verify.semantics.mediation.constraints import Constraint, Residue, Variable
from verify.semantics.mediation.requirements import Reading

_MOST_SIMPLIFIED = 64
"""To simplify a group, Z3 is asked once for each of its constraints, about all the others."""


class Conditions:
    """One solver, and one formula for each constraint, serve all the interactions of a check."""

    def __init__(self) -> None:
        self._solver = Solver()
        self._formula = cache(self._translate)
        self._pruned = cache(self._prune)
        self._terms: dict[Variable, tuple[Term, Sort]] = {}
        self._residues: dict[int, Term] = {}

    def introduce(self, constraints: Sequence[Constraint]) -> None:
        """Translate them in this order, before a set of them is asked about: see `_in_order`."""
        for constraint in constraints:
            self._formula(constraint)

    def satisfiable(self, constraints: Iterable[Constraint | Residue]) -> bool:
        return self._solver.satisfiable(*self._in_order(constraints))

    def eliminated(self, constraints: Iterable[Constraint | Residue], variables: Iterable[Variable]) -> Residue | None:
        """None if Z3 cannot do without the variables."""
        if self._solver.measure("arith-max-deg", body := self._solver.all(self._in_order(constraints))) > 1:
            return None
        formula = self._solver.exists([self._terms[v][0] for v in sorted(variables) if v in self._terms], body)
        if self._solver.measure("has-quantifiers", formula):
            return None
        self._residues[formula.get_id()] = formula
        return Residue(formula.get_id())

    def example(self, constraints: Sequence[Constraint]) -> dict[Variable, Value]:
        """Values that meet the constraints, checked again without Z3."""
        model = self._solver.model(*map(self._formula, constraints))
        if model is None:
            raise InternalError("the condition of a successful interaction cannot hold")
        variables = (v for constraint in constraints for v in constraint.variables if v in self._terms)
        values = {v: self._solver.value(model, *self._terms[v]) for v in variables}
        is_exact = not any(z3.is_algebraic_value(model.eval(self._terms[v][0], True)) for v in values)
        for constraint in constraints:
            if is_exact and not _is_met(constraint, values):
                raise InternalError(f"the example values break {constraint.requirement.name}")
        return values

    def essential(self, constraints: Sequence[Constraint]) -> list[Constraint]:
        """The same condition, without what follows from the rest. Facts stay, and so does all of a very large group."""
        groups = connected(list(dict.fromkeys(constraints)), lambda constraint: constraint.variables)
        kept = {c for group in groups for c in (group if len(group) > _MOST_SIMPLIFIED else self._pruned(tuple(group)))}
        return [constraint for constraint in dict.fromkeys(constraints) if constraint in kept]

    def contradiction(self, constraints: Sequence[Constraint]) -> list[Constraint]:
        """Constraints that cannot hold together, although any fewer can."""
        if self.satisfiable(constraints):
            raise InternalError("conditions that were found to contradict each other can hold")
        return self._least(constraints, self._solver.true)

    def simplest(self, cases: Sequence[Sequence[Constraint]]) -> list[list[Constraint]]:
        """A disjunction of the same meaning, in which no case has a constraint that it could do without."""
        none = z3.Not(self._solver.any(self._solver.all(map(self._formula, case)) for case in cases))
        found: list[list[Constraint]] = []
        for case in sorted(cases, key=len):
            others = (z3.Not(self._solver.all(map(self._formula, simpler))) for simpler in found)
            if self._solver.satisfiable(*map(self._formula, case), *others):
                found.append(self._least(case, none))
        return found

    def can_agree(self, constraints: Sequence[Constraint], message: str, one: int, other: int) -> bool:
        """Whether the constraints allow two instances of a message to be equal."""
        formulas = [*map(self._formula, constraints)]
        pairs = ((v, v._replace(instance=other)) for v in self._terms if v[:2] == (message, one))
        equal = [self._terms[v][0] == self._terms[w][0] for v, w in pairs if w in self._terms]
        return self._solver.satisfiable(*formulas, *equal)

    def _in_order(self, constraints: Iterable[Constraint | Residue]) -> list[Term]:
        """What Z3 is asked shapes its later models, and those must not depend on the order of a set."""
        return sorted(map(self._formula, constraints), key=lambda formula: int(formula.get_id()))

    def _prune(self, group: tuple[Constraint, ...]) -> list[Constraint]:
        kept = list(group)
        for constraint in (constraint for constraint in reversed(group) if not constraint.requirement.is_fact):
            others = [other for other in kept if other != constraint]
            with suppress(LimitReached):  # What Z3 cannot show to follow is kept.
                if not self._solver.satisfiable(z3.Not(self._formula(constraint)), *map(self._formula, others)):
                    kept = others
        return kept

    def _least(self, constraints: Sequence[Constraint], premise: Term) -> list[Constraint]:
        """Of constraints that contradict the premise, as few as still do. They go by halves, earliest first."""
        given = list(dict.fromkeys(constraints))
        kept: list[Constraint] = []
        pending = [(0, len(given))] if given else []
        while pending:
            start, end = pending.pop()
            if self._solver.satisfiable(premise, *map(self._formula, kept + given[end:])):
                if (middle := (start + end) // 2) == start:
                    kept.append(given[start])
                else:
                    pending += [(middle, end), (start, middle)]
        return kept

    def _translate(self, constraint: Constraint | Residue) -> Term:
        if isinstance(constraint, Residue):
            return self._residues[constraint.formula]
        variables = dict(zip(constraint.requirement.readings, constraint.variables, strict=True))

        def term(name: str, field: str, sort: Sort, own: bool = False) -> Term:
            variable = variables[Reading(name, field, own)]
            return self._terms.setdefault(variable, (self._solver.constant(repr(variable), sort), sort))[0]

        party, step = constraint.requirement.alone
        return self._solver.guard(party, step, term, partial(term, own=True), lambda name: term(name, "", Sort.BOOL))


def _is_met(constraint: Constraint, values: dict[Variable, Value]) -> bool:
    """An `else` may speak of all the instances that a rival could send, which no example can confirm."""
    requirement = constraint.requirement
    vocabulary, action = requirement.party.vocabulary, requirement.step.action
    variables = dict(zip(requirement.readings, constraint.variables, strict=True))

    def field(message: str, name: str) -> Value:
        return values[variables[Reading(message, name, bool(action and action.message == message))]]

    return has_else(requirement.expression, vocabulary) or bool(
        evaluate(requirement.expression, vocabulary, field, lambda name: bool(values[variables[Reading(name)]]), bool)
    )
