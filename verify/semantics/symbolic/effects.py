"""What each kind of step does to the data: its guard, and where each value comes from afterwards."""

from collections.abc import Mapping, Sequence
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
    QUEUED,
    Predicates,
    Signed,
    Slot,
    Variable,
)
from verify.data.solver import Term
from verify.model.automaton import Transition
from verify.model.guards import OWN, Sort, reads
from verify.model.masks import bits
from verify.semantics.communication.refusal import Refusal, Retry, rivals
from verify.semantics.communication.wiring import Wiring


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
        if self.popped == slot._replace(rank=0):
            return slot._replace(rank=slot.rank + 1)
        return self.written.get(slot, slot)


class Effects:
    """With `telling`, a send tells the value of each atom of a guard that reads its message alone."""

    def __init__(self, wiring: Wiring, predicates: Predicates, *, telling: bool = False) -> None:
        self.wiring, self.parties, self.predicates = wiring, wiring.system.parties, predicates
        used = [(self.parties[port.component].vocabulary, t) for port, t in wiring.examples.items()]
        self.read = {message for vocabulary, t in used for part in t.expressions for message in reads(part, vocabulary)}
        self._private = {name for _, transition in used for name in transition.forgets}
        self._effects: dict[tuple[int, int], Effect] = {}
        self._told = self._atoms_by_message() if telling else {}

    def of(self, action: int, rank: int = 0) -> Effect:
        """The effect of an action of the wiring. A send to a queue finds `rank` instances of its message there."""
        if (action, rank) not in self._effects:
            self._effects[action, rank] = self._effect(action, rank)
        return self._effects[action, rank]

    @property
    def made(self) -> list[Effect]:
        """The effects that were asked for."""
        return list(self._effects.values())

    def image(self, effect: Effect, predicate: int) -> Signed:
        """What must be true before the step, and of its new values, for the predicate to hold after it."""
        table = self.predicates
        if predicate not in effect.images:
            pairs = [(table.constants[v], self._before(effect, v)) for v in bits(table.supports[predicate])]
            is_computed = not all(z3.is_const(value) for _, value in pairs)
            term = z3.substitute(table.terms[predicate], *pairs)
            effect.images[predicate] = table.signed(term, table.depths[predicate] + is_computed, derived=is_computed)
        return effect.images[predicate]

    def renames(self, effect: Effect, variables: int) -> bool:
        """Whether each of the variables gets the value of a variable, and no two get the same one."""
        values = [self._before(effect, v) for v in bits(variables)]
        supports = set(map(self.predicates.support, values))
        return all(map(z3.is_const, values)) and 0 not in supports and len(supports) == len(values)

    def _before(self, effect: Effect, number: int) -> Term:
        variable = self.predicates.variables[number]
        source = self.predicates.constant(variable._replace(slot=effect.source(variable.slot)))
        return next((value for defined, value in effect.definitions if defined.eq(source)), source)

    def opaque_slot(self, party: int, name: str) -> Slot:
        """A condition that can be forgotten is each party's own. Any other is one fact for all."""
        return Slot(OPAQUE, name, party if name in self._private else -1)

    def guard(self, party: int, transition: Transition, instance: Slot | None = None) -> Term:
        solver, read = self.predicates.solver, partial(self._field, party)
        if isinstance(transition, Refusal):
            return z3.Not(solver.any(self.guard(party, t, instance) for t in rivals(self.parties[party], transition)))
        if transition.action and not instance:
            instance = Slot(NEW, transition.action.message)
        opaque = partial(self._opaque, party)
        return solver.guard(self.parties[party], transition, partial(read, None), partial(read, instance), opaque)

    def updates(self, party: int, transition: Transition, instance: Slot | None = None) -> list[Term]:
        """An equation for each variable that gets the value of an expression."""
        table, vocabulary = self.predicates, self.parties[party].vocabulary
        own = transition.action and transition.action.message

        def field(message: str, name: str, sort: Sort) -> Term:
            return self._field(party, instance or Slot(NEW, message) if message == own else None, message, name, sort)

        return [
            table.constant(Variable(Slot(NEW_LOCAL, update.name, party), "", vocabulary.locals[update.name]))
            == table.solver.formula(update.value, vocabulary, field, partial(self._opaque, party))
            for update in transition.updates
            if update.value
        ]

    def _field(self, party: int, slot: Slot | None, message: str, name: str, sort: Sort) -> Term:
        if message == OWN:
            return self.predicates.constant(Variable(Slot(LOCAL, name, party), "", sort))
        return self.predicates.constant(Variable(slot or Slot(LATEST, message, party), name, sort))

    def _opaque(self, party: int, name: str) -> Term:
        return self.predicates.constant(Variable(self.opaque_slot(party, name)))

    def _effect(self, action: int, rank: int) -> Effect:
        rule = self.wiring.network.rules[action - 1]
        taken = [(port.component, self.wiring.examples[port]) for port in (rule.first, rule.second) if port]
        mover, first = taken[0]
        message = first.action.message if first.action else ""
        if rule.pop:
            instance = Slot(QUEUED, message, rule.pop.queue)
        else:
            instance = Slot(LATEST, message, mover) if isinstance(first, Retry) else Slot(NEW, message)
        written = {Slot(QUEUED, message, rule.push.queue, rank): instance} if rule.push else {}
        for party, transition in taken:
            if transition.action and not isinstance(transition, Refusal):
                written[Slot(LATEST, message, party)] = instance
            written |= {self.opaque_slot(party, name): Slot(NEW_OPAQUE, name, party) for name in transition.forgets}
            written |= {Slot(LOCAL, u.name, party): Slot(NEW_LOCAL, u.name, party) for u in transition.updates}
        terms = [
            term for party, t in taken for term in (*self.updates(party, t, instance), self.guard(party, t, instance))
        ]
        guard = self.predicates.solver.all(terms)
        premise, definitions = self._solved(guard)
        made = instance if message and instance.kind == NEW else None
        told = self._told.get(message, []) if self.wiring.links[action].sent else []
        atoms = (z3.substitute(self._moved(atom, instance), *definitions) for atom in told)
        shown = tuple(map(self.predicates.signed, atoms))
        popped = instance if rule.pop else None
        return Effect(action, z3.simplify(guard), premise, definitions, written, popped, made, shown)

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

    def _atoms_by_message(self) -> dict[str, list[Term]]:
        table, found = self.predicates, dict[str, dict[int, Term]]()
        for party, model in enumerate(self.parties):
            for transition in model.guarded:
                for atom in bits(table.atoms(self.guard(party, transition))):
                    slots = {table.variables[v].slot for v in bits(table.supports[atom])}
                    if len(slots) == 1 and (slot := slots.pop()).kind not in (OPAQUE, LOCAL):
                        term = self._moved(table.terms[atom], Slot(NEW, slot.name))
                        found.setdefault(slot.name, {}).setdefault(table.signed(term, derived=True).predicate, term)
        return {message: list(terms.values()) for message, terms in found.items()}

    def _moved(self, term: Term, slot: Slot) -> Term:
        table = self.predicates
        variables = [table.variables[v] for v in bits(table.support(term))]
        return z3.substitute(term, *((table.constant(v), table.constant(v._replace(slot=slot))) for v in variables))
