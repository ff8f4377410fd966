"""Concrete values for a run. If Z3 finds none, the run is not a real one."""

from collections.abc import Sequence
from typing import Any, Self

import z3

from verify.data.predicates import FRESH, OPAQUE, Predicates, Slot, Variable
from verify.data.solver import Term
from verify.model.guards import Value
from verify.model.masks import bits
from verify.semantics.symbolic.abstraction import Abstraction, Edge
from verify.semantics.symbolic.terms import Effect

_Store = dict[Slot, str]
"""The name of the instance in each slot that a step has written."""


class Valuation:
    """The guards along a run, with variables of its own for each instance. `stores[i]` holds before step `i`."""

    def __init__(self, table: Predicates) -> None:
        self.table = table
        self.stores: list[_Store] = [{}]
        self.formulas: list[Term] = []
        self.model: Any = None
        self._used: dict[Variable, None] = {}

    @classmethod
    def along(cls, abstraction: Abstraction, root: int, edges: Sequence[Edge], faithful: int) -> Self:
        """The cases of the states from position `faithful` on are part of the claim, since they say what is enabled."""
        run, cube = cls(abstraction.table), abstraction.table.cube
        for position, state in enumerate([root, *(edge.target for edge in edges)]):
            if position >= faithful or abstraction.exact:
                run._claim(position, cube(*abstraction.states[state][1]))
            if position < len(edges):
                effect, _, _, told = edges[position]
                for (predicate, positive), value in zip(effect.told, told, strict=True):
                    run._claim(position, cube(1 << predicate, (value == positive) << predicate))
                run.take(effect)
        return run

    def take(self, effect: Effect) -> None:
        position, store = len(self.stores) - 1, self.stores[-1]
        self._claim(position, [effect.guard])
        kept = [slot for slot in store if effect.popped != slot._replace(rank=0) or effect.source(slot) in store]
        self.stores.append({slot: self._name(position, effect.source(slot)) for slot in (*kept, *effect.written)})

    def solve(self, loop: int | None = None) -> bool:
        """Find values. With `loop`, the data at the end must be what it was at that position."""
        closing = []
        if loop is not None:
            fields = {(v.slot.name, v.field, v.sort): None for v in self._used}
            for slot in self.stores[-1]:
                for name, field, sort in fields:
                    if name == slot.name:
                        first, last = (self._term(at, Variable(slot, field, sort)) for at in (loop, -1))
                        closing.append(first == last)
        self.model = self.table.solver.model(*self.formulas, *closing)
        return self.model is not None

    def value(self, position: int, variable: Variable) -> Value:
        return self.table.solver.value(self.model, self._term(position, variable), variable.sort)

    def allows(self, guard: Term) -> bool:
        """Whether, with the values at the end, the guard holds for some new instance."""
        table = self.table
        old = [table.variables[v] for v in bits(table.support(guard) & ~table.new)]
        return table.solver.satisfiable(
            guard, *(table.constant(v) == self.model.eval(self._term(-1, v), True) for v in old)
        )

    @property
    def approximate(self) -> bool:
        """Whether some value is irrational."""
        return any(z3.is_algebraic_value(self.model[name]) for name in self.model.decls() if not name.arity())

    def _claim(self, position: int, terms: list[Term]) -> None:
        for term in terms:
            variables = [self.table.variables[v] for v in bits(self.table.support(term))]
            self._used |= dict.fromkeys(variables)
            pairs = [(self.table.constant(v), self._term(position, v)) for v in variables]
            self.formulas.append(z3.substitute(term, *pairs))

    def _name(self, position: int, slot: Slot) -> str:
        if slot.kind in FRESH:
            return f"{slot} in step {position}"
        return self.stores[position].get(slot, f"{slot._replace(owner=-1) if slot.kind == OPAQUE else slot} at first")

    def _term(self, position: int, variable: Variable) -> Term:
        sort = variable.sort
        return self.table.solver.constant(f"{variable.field}: {sort} of {self._name(position, variable.slot)}", sort)
