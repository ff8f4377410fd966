"""Walks through a system with guards on concrete values, so that no step contradicts an earlier one.

A state of the abstraction stands for one case of the data. A walk also remembers the values that it has picked, and
Z3 extends them for each step on offer. If the abstraction is exact, there always is a way to.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import z3

from verify.data.predicates import FRESH, NEW_OPAQUE, OPAQUE, Slot, Variable
from verify.data.solver import Term
from verify.graphs.stepwise import Explored, number_of
from verify.model.guards import Sort, Value
from verify.model.lazy import Mapped
from verify.model.lts import LTS
from verify.model.masks import bits, union
from verify.model.steps import State, Step
from verify.semantics.communication.behaviour import Described
from verify.semantics.symbolic.abstraction import Deferring
from verify.semantics.symbolic.guarded import Guarded, with_values
from verify.semantics.symbolic.terms import Effect

Store = Mapping[Variable, Value]
_TYPES = {Sort.BOOL: (bool,), Sort.INT: (int,), Sort.REAL: (int, Fraction), Sort.STRING: (str,)}


class Valued(Explored):
    """`opaque` gives the first values of opaque conditions. Where no walk has led, steps have no values."""

    def __init__(self, lts: LTS, opaque: Mapping[str, Value] = {}) -> None:
        super().__init__(lts)
        assert isinstance(lts.origin, Described) and isinstance(lts.origin.behaviour, Guarded)
        self._product, self._abstraction = lts.origin.product, lts.origin.behaviour.abstraction
        self._table = self._abstraction.table
        first = {Variable(Slot(OPAQUE, name)): value for name, value in opaque.items()}
        self.start = replace(self.start, data=tuple(first.items()))

    def steps(self, state: State) -> Sequence[Step]:
        if state.data is None:
            return super().steps(state)
        leaving = self.lts.leaving(number_of(state))
        return Mapped(lambda t: self.taking(state, t - leaving.start, {}) or self.lts.step(t), leaving)

    def taking(self, state: State, position: int, given: Mapping[str, Value]) -> Step | None:
        """The state's step at this position, or None if it cannot be taken after the values so far.

        `given` has fields of the instance that the step makes, and opaque conditions that its guard reads.
        """
        table, source = self._table, number_of(state)
        transition = self.lts.leaving(source)[position]
        step, store = self.lts.step(transition), dict[Variable, Value](state.data or ())
        case = self._abstraction.states[self._product.vector(number_of(step.target))[0]][1]
        if source >= self._product.states:  # The state past these only picks an initial case.
            effect = Effect(0, table.solver.true, table.solver.true)
        else:
            effect = self._abstraction.edges[self._product.move(source, transition).parts[0][1]].effect
        terms = [effect.guard]
        for predicate in bits(case.known):
            image, positive = self._abstraction.effects.image(effect, predicate)
            terms += table.cube(1 << image, (positive == bool(case.true >> predicate & 1)) << image)
        made = self._abstraction.effects.fields(effect.made) if effect.made else []
        read = [table.variables[v] for v in bits(table.support(effect.guard) & table.opaque)]
        names = {**{v: v.field for v in made}, **{v: v.slot.name for v in read}}
        fixed = {v: given[name] for v, name in names.items() if type(given.get(name)) in _TYPES[v.sort]}
        needed = [table.variables[v] for v in bits(union(map(table.support, terms)))]
        # A field that is decided later must stay open until then.
        needed += [*fixed, *(made if self._abstraction.deferring is not Deferring.EVERYTHING else ())]
        if (picked := self._picked(terms, [*store.items(), *fixed.items()], needed)) is None:
            return None
        known = {**store, **picked}
        slots = dict.fromkeys([*(variable.slot for variable in known), *effect.written])
        after = {
            variable._replace(slot=slot): value
            for slot in slots
            for variable, value in known.items()
            if slot.kind not in FRESH and variable.slot == effect.source(slot)
        }
        values = {name: known[variable] for variable, name in names.items() if variable in known}
        early = (v for v in picked if v.slot.kind in (OPAQUE, NEW_OPAQUE) and v not in store and v not in read)
        said = " and ".join(dict.fromkeys(f"{v.slot.name} is {str(picked[v]).lower()}" for v in early))
        step = with_values(replace(step, target=replace(step.target, data=tuple(after.items())), values=values))
        return replace(step, note="; ".join(filter(None, [step.note, said and f"say {said}"])))

    def _picked(
        self, terms: Sequence[Term], fixed: Sequence[tuple[Variable, Value]], needed: Sequence[Variable]
    ) -> Store | None:
        """An irrational number cannot be written down, so it stays open."""
        table, solver = self._table, self._table.solver
        equations = (table.constant(variable) == solver.literal(value, variable.sort) for variable, value in fixed)
        if (model := solver.model(*terms, *equations)) is None:
            return None
        rational = (v for v in needed if not z3.is_algebraic_value(model.eval(table.constant(v), True)))
        return {v: solver.value(model, table.constant(v), v.sort) for v in rational}
