"""The effect on the data of each kind of step of a system, with its queues."""

from dataclasses import replace

import z3

from verify.data.predicates import (
    LATEST,
    LOCAL,
    NEW,
    OPAQUE,
    QUEUED,
    Predicates,
    Slot,
)
from verify.data.solver import Term
from verify.model.guards import reads
from verify.model.masks import bits
from verify.semantics.communication.refusal import Retry
from verify.semantics.communication.wiring import Wiring
from verify.semantics.symbolic.terms import Effect, Terms


class Effects(Terms):
    """With `telling`, a send tells the value of each atom of a guard that reads its message alone."""

    def __init__(self, wiring: Wiring, predicates: Predicates, *, telling: bool = False) -> None:
        super().__init__(wiring.system.parties, predicates)
        self.wiring = wiring
        used = [(self.parties[port.component].vocabulary, t) for port, t in wiring.examples.items()]
        self.read = {message for vocabulary, t in used for part in t.expressions for message in reads(part, vocabulary)}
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

    def _effect(self, action: int, rank: int) -> Effect:
        rule = self.wiring.network.rules[action - 1]
        taken = [(port.component, self.wiring.examples[port]) for port in (rule.first, rule.second) if port]
        mover, first = taken[0]
        message = first.action.message if first.action else ""
        if rule.pop:
            instance = Slot(QUEUED, message, rule.pop.queue)
        else:
            instance = Slot(LATEST, message, mover) if isinstance(first, Retry) else Slot(NEW, message)
        effect = self.effect(taken, instance)
        pushed = {Slot(QUEUED, message, rule.push.queue, rank): instance} if rule.push else {}
        told = self._told.get(message, []) if self.wiring.links[action].sent else []
        atoms = (z3.substitute(self._moved(atom, instance), *effect.definitions) for atom in told)
        return replace(
            effect,
            action=action,
            written={**pushed, **effect.written},
            popped=instance if rule.pop else None,
            told=tuple(map(self.predicates.signed, atoms)),
        )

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
