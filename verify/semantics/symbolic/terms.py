"""What a step means for the data: its guard as a formula, and where each value comes from afterwards.

Every check that looks at data gets its formulas here, so that they all read a guard in one way.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import z3

from verify.data.predicates import (
    LATEST,
    LOCAL,
    NEW,
    NEW_LOCAL,
    NEW_OPAQUE,
    OPAQUE,
    Predicates,
    Signed,
    Slot,
    Variable,
)
from verify.data.solver import Term
from verify.model.automaton import Party, Transition
from verify.model.guards import OWN, Sort
from verify.model.masks import bits, union
from verify.semantics.communication.refusal import Refusal, denied
from verify.semantics.communication.replay import Taken


@dataclass(eq=False)
class Effect:
    """After the step each slot in `written` has what the other had, and the instances behind `popped` move up.

    `made` is the slot of the instance that comes into being, if one does. `told` are predicates on it
    whose values count as part of the step. The `guard` includes the updates of variables. It says the same as the
    `premise` and the `definitions`, each of which gives a new variable the value of a term.
    """

    action: int
    guard: Term
    premise: Term
    definitions: Sequence[tuple[Term, Term]] = ()
    written: Mapping[Slot, Slot] = field(default_factory=dict)
    popped: Slot | None = None
    made: Slot | None = None
    told: tuple[Signed, ...] = ()
    images: dict[int, Signed] = field(default_factory=dict)

    def source(self, slot: Slot) -> Slot:
        if self.popped and self.popped == slot._replace(rank=0):
            return slot._replace(rank=slot.rank + 1)
        return self.written.get(slot, slot)


class Terms:
    """Parties go by their position. All of them hold one and the same latest instance of a `shared` message.

    `forgotten` has more opaque conditions to treat as ones that a party can forget.
    """

    def __init__(
        self,
        parties: Sequence[Party],
        predicates: Predicates,
        *,
        shared: Collection[str] = (),
        forgotten: Collection[str] = (),
    ) -> None:
        self.parties, self.predicates, self._shared = parties, predicates, shared
        self._private = {name for party in parties for step in party.transitions for name in step.forgets}
        self._private.update(forgotten)
        self._changed: dict[Effect, tuple[int, int]] = {}
        """For each effect, how many variables were looked at, and those of them that it changes."""

    def effect(self, taken: Taken, instance: Slot, guards: Sequence[Term] | None = None) -> Effect:
        """Of transitions that are taken together, and send or receive the instance in this slot.

        `guards` stand in for their own.
        """
        written, terms = {}, list(guards or ())
        for party, transition in taken:
            if transition.action and not isinstance(transition, Refusal):
                written[self._latest(party, transition.action.message)] = instance
            written |= {self.opaque_slot(party, name): Slot(NEW_OPAQUE, name, party) for name in transition.forgets}
            written |= {Slot(LOCAL, u.name, party): Slot(NEW_LOCAL, u.name, party) for u in transition.updates}
            terms += self.updates(party, transition, instance)
            if guards is None and (transition.guard or isinstance(transition, Refusal)):
                terms.append(self.guard(party, transition, instance))
        guard = self.predicates.solver.all(terms)
        made = instance if instance.name and instance.kind == NEW else None
        if not terms:
            return Effect(0, guard, guard, (), written, made=made)
        return Effect(0, z3.simplify(guard), *self._solved(guard), written, made=made)

    def fields(self, slot: Slot) -> list[Variable]:
        """The variables of the instance in a slot."""
        declared = [party.vocabulary.messages.get(slot.name) for party in self.parties]
        sorts = {name: sort for message in declared if message for name, sort in message.fields.items()}
        return [Variable(slot, name, sort) for name, sort in sorts.items()]

    def image(self, effect: Effect, predicate: int) -> Signed:
        """What must be true before the step, and of its new values, for the predicate to hold after it."""
        table = self.predicates
        if not table.supports[predicate] & self.moved(effect):
            return Signed(predicate, True)
        if predicate not in effect.images:
            pairs = [(table.constants[v], self._before(effect, v)) for v in bits(table.supports[predicate])]
            is_computed = not all(z3.is_const(value) for _, value in pairs)
            term = z3.substitute(table.terms[predicate], *pairs)
            effect.images[predicate] = table.signed(term, table.depths[predicate] + is_computed, derived=is_computed)
        return effect.images[predicate]

    def moved(self, effect: Effect) -> int:
        """The variables whose values the step may change."""
        variables = self.predicates.variables
        seen, mask = self._changed.get(effect, (0, 0))
        if seen < len(variables):
            later = enumerate(variables[seen:], seen)
            mask |= union(1 << number for number, v in later if effect.source(v.slot) != v.slot)
            self._changed[effect] = len(variables), mask
        return mask

    def renames(self, effect: Effect, variables: int) -> bool:
        """Whether each of the variables gets the value of a variable, and no two get the same one."""
        if not variables & self.moved(effect):
            return True
        values = [self._before(effect, v) for v in bits(variables)]
        supports = set(map(self.predicates.support, values))
        return all(map(z3.is_const, values)) and 0 not in supports and len(supports) == len(values)

    def _before(self, effect: Effect, number: int) -> Term:
        variable = self.predicates.variables[number]
        source = self.predicates.constant(variable._replace(slot=effect.source(variable.slot)))
        return next((value for defined, value in effect.definitions if defined.eq(source)), source)

    def opaque_slot(self, party: int, name: str) -> Slot:
        """A condition is one fact for all, until a party forgets it. One that may be has a slot for each party."""
        return Slot(OPAQUE, name, party if name in self._private else -1)

    def variable(self, party: int, message: str, name: str, instance: Slot | None = None) -> Variable:
        """What the party reads as a field of the message, in a step that sends or receives the `instance`."""
        vocabulary = self.parties[party].vocabulary
        if message == OWN:
            return Variable(Slot(LOCAL, name, party), "", vocabulary.locals[name])
        slot = instance if instance and instance.name == message else self._latest(party, message)
        return Variable(slot, name, vocabulary.messages[message].fields[name])

    def guard(
        self,
        party: int,
        transition: Transition,
        instance: Slot | None = None,
        negated: Sequence[Transition] | None = None,
    ) -> Term:
        """An `else` denies the guards of the `negated` transitions, which by default are all its alternatives."""
        solver, read = self.predicates.solver, partial(self._field, party)
        if isinstance(transition, Refusal):
            return z3.Not(solver.any(self.guard(party, t, instance) for t in denied(self.parties[party], transition)))
        if transition.action and not instance:
            instance = Slot(NEW, transition.action.message)
        opaque = partial(self._opaque, party)
        latest, own = partial(read, None), partial(read, instance)
        return solver.guard(self.parties[party], transition, latest, own, opaque, negated)

    def updates(self, party: int, transition: Transition, instance: Slot | None = None) -> list[Term]:
        """An equation for each variable that gets the value of an expression."""
        table, vocabulary = self.predicates, self.parties[party].vocabulary
        own = (instance or Slot(NEW, transition.action.message)) if transition.action else None

        def field(message: str, name: str, _: Sort) -> Term:
            return table.constant(self.variable(party, message, name, own))

        return [
            table.constant(Variable(Slot(NEW_LOCAL, update.name, party), "", vocabulary.locals[update.name]))
            == table.solver.formula(update.value, vocabulary, field, partial(self._opaque, party))
            for update in transition.updates
            if update.value
        ]

    def _field(self, party: int, slot: Slot | None, message: str, name: str, _: Sort) -> Term:
        return self.predicates.constant(self.variable(party, message, name, slot))

    def _opaque(self, party: int, name: str) -> Term:
        return self.predicates.constant(Variable(self.opaque_slot(party, name)))

    def _latest(self, party: int, message: str) -> Slot:
        return Slot(LATEST, message, -1 if message in self._shared else party)

    def _solved(self, guard: Term) -> tuple[Term, list[tuple[Term, Term]]]:
        """The guard without the equations that define a new variable, and those definitions."""
        table, rest, definitions = self.predicates, list[Term](), list[tuple[Term, Term]]()
        pending = [guard]
        while pending:
            if z3.is_and(part := pending.pop()):
                pending += reversed(part.children())
                continue
            sides = z3.substitute(part, *definitions).children() if z3.is_eq(part) else []
            for variable, value in (sides, sides[::-1]) if sides else ():
                if z3.is_const(variable) and table.support(variable) & table.new & ~table.support(value):
                    definitions = [(v, z3.substitute(term, (variable, value))) for v, term in definitions]
                    definitions.append((variable, value))
                    break
            else:
                rest.append(part)
        return z3.simplify(z3.substitute(table.solver.all(rest), *definitions)), definitions
