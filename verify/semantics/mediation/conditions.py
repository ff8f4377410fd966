"""Must-be-held conditions: with which values they hold, and which of their parts matter."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from verify.data.evaluation import evaluate
from verify.data.predicates import LOCAL, NEW_LOCAL, Slot, Variable
from verify.data.solver import Term
from verify.graphs.search import connected
from verify.model.errors import InternalError, LimitReached
from verify.model.guards import Value, has_else
from verify.semantics.mediation.effects import Effects, Meaning
from verify.semantics.mediation.requirements import Requirement
from verify.semantics.symbolic.instances import Constraint, held
from verify.semantics.symbolic.values import Valuation

_MOST_SIMPLIFIED = 64
"""To simplify a group, Z3 is asked once for each of its conjuncts, about all the others."""


class Conjunct(NamedTuple):
    """A requirement, on the instances that it reads in some run."""

    requirement: Requirement
    constraint: Constraint


class Condition:
    """What one run requires. `steps` has the party and the meaning of each move."""

    def __init__(self, effects: Effects, steps: Sequence[tuple[int, Meaning]]) -> None:
        self._effects, self._steps, self._run = effects, steps, Valuation(effects.instances)
        self.conjuncts: list[Conjunct] = []
        for position, (_, meaning) in enumerate(steps):
            self._run.take(meaning.effect)
            store = self._run.stores[position]
            self.conjuncts += [Conjunct(r, effects.instances.constraint(term, store)) for r, term in meaning.terms]

    def example(self) -> dict[Variable, Value]:
        """Values for the fields and opaque conditions that it reads, checked again without Z3."""
        run = self._solved
        for position, (party, meaning) in enumerate(self._steps) if not run.approximate else ():
            for requirement, _ in meaning.terms:
                if not self._is_met(requirement, position, party, meaning.instance):
                    raise InternalError(f"the example values break {requirement.name}")
        read = (variable for conjunct in self.conjuncts for variable in conjunct.constraint.variables)
        return {v: run.value_of(v) for v in read if v.slot.kind not in (LOCAL, NEW_LOCAL)}

    def fields(self, position: int) -> dict[str, Value]:
        """The example's values for what is sent or received at that position."""
        variables = self._effects.fields(self._steps[position][1].instance)
        return {variable.field: self._solved.value(position, variable) for variable in variables}

    def contradiction(self) -> list[Requirement]:
        """Requirements that cannot hold together, although any fewer can."""
        solver, conjuncts = self._effects.predicates.solver, list(dict.fromkeys(self.conjuncts))
        if solver.satisfiable(*_terms(conjuncts)):
            raise InternalError("conditions that were found to contradict each other can hold")
        return [conjuncts[number].requirement for number in solver.core(_terms(conjuncts), solver.true)]

    def can_agree(self, one: int, other: int) -> bool:
        """Whether it allows the instances of one message at two positions to be equal."""
        effects = self._effects
        first, second = (effects.fields(held(self._run.stores[at], self._steps[at][1].instance)) for at in (one, other))
        constant = effects.instances.constant
        equal = (constant(ours) == constant(theirs) for ours, theirs in zip(first, second, strict=True))
        return effects.predicates.solver.satisfiable(*_terms(self.conjuncts), *equal)

    @cached_property
    def _solved(self) -> Valuation:
        if not self._run.solve():
            raise InternalError("the condition of a run that was found cannot hold")
        return self._run

    def _is_met(self, requirement: Requirement, position: int, party: int, instance: Slot) -> bool:
        """An `else` may speak of all the instances that a rival could send, which no example can confirm."""
        effects, vocabulary = self._effects, requirement.party.vocabulary

        def field(message: str, name: str) -> Value:
            return self._run.value(position, effects.variable(party, message, name, instance))

        def opaque(name: str) -> bool:
            return bool(self._run.value(position, Variable(effects.opaque_slot(party, name))))

        if requirement.is_update or has_else(requirement.expression, vocabulary):
            return True
        return bool(evaluate(requirement.expression, vocabulary, field, opaque, bool))


class Conditions:
    """Simplifies the conditions of all the interactions of a check, which have much in common."""

    def __init__(self, effects: Effects) -> None:
        self._effects, self._solver = effects, effects.predicates.solver
        self._pruned = cache(self._prune)

    def of(self, steps: Sequence[tuple[int, Meaning]]) -> Condition:
        return Condition(self._effects, steps)

    def essential(self, conjuncts: Sequence[Conjunct]) -> list[Conjunct]:
        """The same condition, without what follows from the rest. Facts stay, and so does all of a very large group."""
        groups = connected(list(dict.fromkeys(conjuncts)), lambda conjunct: conjunct.constraint.variables)
        kept = {c for group in groups for c in (group if len(group) > _MOST_SIMPLIFIED else self._pruned(tuple(group)))}
        return [conjunct for conjunct in dict.fromkeys(conjuncts) if conjunct in kept]

    def simplest(self, cases: Sequence[Sequence[Conjunct]]) -> list[list[Conjunct]]:
        """A disjunction of the same meaning, in which no case has a conjunct that it could do without."""
        solver = self._solver
        none = ~solver.any(solver.all(_terms(case)) for case in cases)
        found: list[list[Conjunct]] = []
        for case in sorted(cases, key=len):
            if solver.satisfiable(*_terms(case), *(~solver.all(_terms(simpler)) for simpler in found)):
                found.append([case[number] for number in solver.core(_terms(case), none)])
        return found

    def _prune(self, group: tuple[Conjunct, ...]) -> list[Conjunct]:
        kept = list(group)
        for conjunct in (conjunct for conjunct in reversed(group) if not conjunct.requirement.is_fact):
            others = [other for other in kept if other != conjunct]
            with suppress(LimitReached):  # What Z3 cannot show to follow is kept.
                if not self._solver.satisfiable(~conjunct.constraint.term, *_terms(others)):
                    kept = others
        return kept


def _terms(conjuncts: Iterable[Conjunct]) -> list[Term]:
    return [conjunct.constraint.term for conjunct in conjuncts]
