"""What each kind of step does to the data: its guard, and where each value comes from afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import z3

from verify.data.predicates import LATEST, NEW, NEW_OPAQUE, OPAQUE, QUEUED, Predicates, Signed, Slot, Variable
from verify.data.solver import Term
from verify.model.automaton import Transition
from verify.model.guards import Sort, reads
from verify.model.masks import bits
from verify.semantics.communication.refusal import Refusal, Retry, rivals
from verify.semantics.communication.wiring import Wiring


@dataclass(eq=False)
class Effect:
    """After the step each slot in `written` has what the other had, and the instances behind `popped` move up.

    `made` is the slot of the instance that comes into being, if one does. `told` are predicates on it
    whose values count as part of the step.
    """

    action: int
    guard: Term
    written: Mapping[Slot, Slot] = field(default_factory=dict)
    popped: Slot | None = None
    made: Slot | None = None
    told: tuple[int, ...] = ()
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
        self.read = {message for vocabulary, t in used if t.guard for message in reads(t.guard, vocabulary)}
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
            variables = [table.variables[v] for v in bits(table.supports[predicate])]
            pairs = [(table.constant(v), table.constant(v._replace(slot=effect.source(v.slot)))) for v in variables]
            term = z3.substitute(table.terms[predicate], *pairs)
            effect.images[predicate] = table.signed(term, table.depths[predicate])
        return effect.images[predicate]

    def opaque_slot(self, party: int, name: str) -> Slot:
        """A condition that can be forgotten is each party's own. Any other is one fact for all."""
        return Slot(OPAQUE, name, party if name in self._private else -1)

    def guard(self, party: int, transition: Transition, instance: Slot | None = None) -> Term:
        def read(slot: Slot | None, message: str, name: str, sort: Sort) -> Term:
            return self.predicates.constant(Variable(slot or Slot(LATEST, message, party), name, sort))

        if isinstance(transition, Refusal):
            return z3.Not(z3.Or([self.guard(party, t, instance) for t in rivals(self.parties[party], transition)]))
        if transition.action and not instance:
            instance = Slot(NEW, transition.action.message)
        return self.predicates.solver.guard(
            self.parties[party],
            transition,
            partial(read, None),
            partial(read, instance),
            lambda name: self.predicates.constant(Variable(self.opaque_slot(party, name))),
        )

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
        guard = z3.simplify(z3.And([self.guard(party, transition, instance) for party, transition in taken]))
        made = instance if message and instance.kind == NEW else None
        told = self._told.get(message, []) if self.wiring.links[action].sent else []
        shown = tuple(self.predicates.signed(self._moved(atom, instance)).predicate for atom in told)
        return Effect(action, guard, written, instance if rule.pop else None, made, shown)

    def _atoms_by_message(self) -> dict[str, list[Term]]:
        table, found = self.predicates, dict[str, dict[int, Term]]()
        for party, model in enumerate(self.parties):
            for transition in model.guarded:
                for atom in bits(table.atoms(self.guard(party, transition))):
                    slots = {table.variables[v].slot for v in bits(table.supports[atom])}
                    if len(slots) == 1 and (slot := slots.pop()).kind != OPAQUE:
                        term = self._moved(table.terms[atom], Slot(NEW, slot.name))
                        found.setdefault(slot.name, {}).setdefault(table.signed(term, derived=True).predicate, term)
        return {message: list(terms.values()) for message, terms in found.items()}

    def _moved(self, term: Term, slot: Slot) -> Term:
        table = self.predicates
        variables = [table.variables[v] for v in bits(table.support(term))]
        return z3.substitute(term, *((table.constant(v), table.constant(v._replace(slot=slot))) for v in variables))
