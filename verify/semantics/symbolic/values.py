"""Concrete values for a run. If Z3 finds none, the run is not a real one."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import z3

from verify.data.predicates import Slot, Variable
from verify.data.solver import Term
from verify.model.guards import Value
from verify.model.masks import bits
from verify.semantics.symbolic.abstraction import Abstraction, Edge
from verify.semantics.symbolic.instances import Instances, Store, after, during, held
from verify.semantics.symbolic.terms import Effect


class Valuation:
    """The guards along a run. `stores[i]` is what step `i` reads, and the instances of a name are ranked from 1."""

    def __init__(self, instances: Instances) -> None:
        self.instances, self.table = instances, instances.table
        self.stores: list[Store] = [{}]
        self.formulas: list[Term] = []
        self.model: Any = None
        self._used: dict[Variable, None] = {}
        self._made: Counter[str] = Counter()

    @classmethod
    def along(cls, abstraction: Abstraction, root: int, edges: Sequence[Edge], faithful: int) -> Self:
        """The cases of the states from position `faithful` on are part of the claim, since they say what is enabled."""
        run, cube = cls(Instances(abstraction.table)), abstraction.table.cube
        for position, state in enumerate([root, *(edge.target for edge in edges)]):
            if position >= faithful or abstraction.exact:
                run._claim(position, cube(*abstraction.states[state][1]))
            if position < len(edges):
                effect, _, _, told = edges[position]
                run.take(effect)
                for (predicate, positive), value in zip(effect.told, told, strict=True):
                    run._claim(position, cube(1 << predicate, (value == positive) << predicate))
        return run

    def take(self, effect: Effect) -> None:
        self.stores[-1] = during(self.stores[-1], effect, self._next_rank)
        self._claim(-1, [effect.guard])
        self.stores.append(after(self.stores[-1], effect))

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

    def value_of(self, variable: Variable) -> Value:
        """Of an instance, wherever it is held."""
        return self.table.solver.value(self.model, self.instances.constant(variable), variable.sort)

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
            self._used |= dict.fromkeys(self.instances.read_by(term))
            self.formulas.append(self.instances.constraint(term, self.stores[position]).term)

    def _next_rank(self, slot: Slot) -> int:
        self._made[slot.name] += 1
        return self._made[slot.name]

    def _term(self, position: int, variable: Variable) -> Term:
        return self.instances.constant(variable._replace(slot=held(self.stores[position], variable.slot)))
