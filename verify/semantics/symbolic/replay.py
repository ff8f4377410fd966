"""Follows given values through the state space of a system with guards.

Each state there stands for one case of the data. A step suits the values if its guard and the cases at both of its
ends do. What is not given stays open. It costs two small Z3 queries a step.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from verify.data.predicates import OPAQUE, Slot
from verify.data.solver import Term
from verify.graphs.product import Product
from verify.model.guards import Sort, Value
from verify.model.lts import LTS
from verify.model.masks import bits
from verify.semantics.communication.behaviour import Described
from verify.semantics.symbolic.guarded import Guarded

Known = Mapping[Slot, Mapping[str, Value]]
"""The fields of the instance in each slot. An opaque condition has one field, with no name."""

_TYPES = {Sort.BOOL: (bool,), Sort.INT: (int,), Sort.REAL: (int, Fraction), Sort.STRING: (str,)}


class Pinning:
    """`start` is what is known at first: the `opaque` conditions that are one fact for the whole run."""

    def __init__(self, behaviour: Guarded, product: Product, lts: LTS, opaque: Mapping[str, Value]) -> None:
        self._abstraction, self._product, self._lts = behaviour.abstraction, product, lts
        self._table = behaviour.abstraction.table
        self.start: Known = {Slot(OPAQUE, name): {"": value} for name, value in opaque.items()}

    @classmethod
    def of(cls, lts: LTS, opaque: Mapping[str, Value]) -> "Pinning | None":
        """None if the system has no guards."""
        origin = lts.origin
        if isinstance(origin, Described) and isinstance(origin.behaviour, Guarded):
            return cls(origin.behaviour, origin.product, lts, opaque)
        return None

    def after(self, known: Known, source: int, position: int, values: Mapping[str, Value]) -> Known | None:
        """What is known after the state's step at this position, or None if it cannot be taken with these values.

        They are the fields of the instance that the step makes, and the opaque conditions that its guard reads.
        """
        transition = self._lts.leaving(source)[position]
        if source < self._product.states:  # The state past these only picks an initial case.
            effect = self._abstraction.edges[self._product.move(source, transition).parts[0][1]].effect
            read = [self._table.variables[v].slot for v in bits(self._table.support(effect.guard))]
            decided = {slot: {"": values[slot.name]} for slot in read if slot.kind == OPAQUE and slot.name in values}
            before = {**known, **decided, **({effect.made: values} if effect.made else {})}
            if not self._allows(before, effect.guard, *self._case(source)):
                return None
            slots = [slot for slot in (*before, *effect.written) if slot != effect.made]
            known = {slot: before[effect.source(slot)] for slot in slots if effect.source(slot) in before}
        return known if self._allows(known, *self._case(int(self._lts.targets[transition]))) else None

    def _case(self, state: int) -> list[Term]:
        return self._table.cube(*self._abstraction.states[self._product.vector(state)[0]][1])

    def _allows(self, known: Known, *terms: Term) -> bool:
        return self._table.solver.satisfiable(*terms, *self._equations(known))

    def _equations(self, known: Known) -> Iterator[Term]:
        table = self._table
        for variable, constant in zip(table.variables, table.constants, strict=True):
            value = known.get(variable.slot, {}).get(variable.field)
            if value is not None and type(value) in _TYPES[variable.sort]:
                yield constant == table.solver.literal(value, variable.sort)
