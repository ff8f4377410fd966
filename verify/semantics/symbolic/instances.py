"""Along one run, each slot holds one instance at a time. A formula on slots then becomes a constraint on instances.

An instance is named by the slot in which it came into being, with a rank that tells it from the others made there.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import z3

from verify.data.predicates import FRESH, OPAQUE, Predicates, Slot, Variable
from verify.data.solver import Term
from verify.model.masks import bits
from verify.semantics.symbolic.terms import Effect

Store = Mapping[Slot, Slot]
"""The instance in each slot that a step has written."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """`number` gives constraints an order, since what Z3 is asked shapes its later models."""

    term: Term
    variables: tuple[Variable, ...]
    number: int


def held(store: Store, slot: Slot) -> Slot:
    """At first all parties agree on an opaque condition."""
    return store.get(slot) or (slot._replace(owner=-1) if slot.kind == OPAQUE else slot)


def during(store: Store, effect: Effect, rank: Callable[[Slot], int]) -> Store:
    """The store with the instances that the step brings into being."""
    fresh = dict.fromkeys(source for source in effect.written.values() if source.kind in FRESH)
    return {**store, **{slot: slot._replace(rank=rank(slot)) for slot in fresh}}


def after(store: Store, effect: Effect) -> Store:
    """From the store `during` the step."""
    old = (slot for slot in store if slot.kind not in FRESH)
    kept = [slot for slot in old if effect.popped != slot._replace(rank=0) or effect.source(slot) in store]
    return {slot: held(store, effect.source(slot)) for slot in (*kept, *effect.written)}


class Instances:
    """Makes each constraint once, for all the runs of a check."""

    def __init__(self, table: Predicates) -> None:
        self.table = table
        self._constants: dict[Variable, Term] = {}
        self._on_slots: dict[int, tuple[Term, list[Variable]]] = {}
        self._constraints: dict[tuple[int, tuple[Variable, ...]], Constraint] = {}

    def constant(self, variable: Variable) -> Term:
        if variable not in self._constants:
            self._constants[variable] = self.table.solver.constant(f"instance {variable!r}", variable.sort)
        return self._constants[variable]

    def read_by(self, term: Term) -> list[Variable]:
        if (key := term.get_id()) not in self._on_slots:
            self._on_slots[key] = term, [self.table.variables[v] for v in bits(self.table.support(term))]
        return self._on_slots[key][1]

    def constraint(self, term: Term, store: Store) -> Constraint:
        """What the formula says of the instances that its slots hold."""
        read = self.read_by(term)
        variables = tuple(Variable(held(store, slot), field, sort) for slot, field, sort in read)
        if (key := (term.get_id(), variables)) not in self._constraints:
            pairs = zip(map(self.table.constant, read), map(self.constant, variables), strict=True)
            self._constraints[key] = Constraint(z3.substitute(term, *pairs), variables, len(self._constraints))
        return self._constraints[key]

    def residue(self, term: Term, variables: tuple[Variable, ...]) -> Constraint:
        """A formula that is on instances already."""
        return self._constraints.setdefault((term.get_id(), ()), Constraint(term, variables, len(self._constraints)))
