"""The effect on the data of each move of a mediation. The adapter's store is one queue for each reader and message."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from verify.data.predicates import LOCAL, NEW, QUEUED, Predicates, Slot
from verify.data.solver import Term
from verify.semantics.mediation.configurations import Configuration, LocalStep, Mediation
from verify.semantics.mediation.requirements import Requirement, subject, updating
from verify.semantics.symbolic.instances import Instances
from verify.semantics.symbolic.paths import Knowledge, Paths
from verify.semantics.symbolic.terms import Effect, Terms


class Meaning(NamedTuple):
    """`instance` is the slot of what the move sends or receives. `terms` has its guard and updates, taken apart."""

    effect: Effect
    instance: Slot
    terms: Sequence[tuple[Requirement, Term]]


class Effects(Terms):
    def __init__(self, mediation: Mediation) -> None:
        super().__init__(mediation.system.parties, Predicates())
        self.mediation, self.instances = mediation, Instances(self.predicates)
        self._paths, self._meaning = Paths(self.instances), cache(self._meant)

    def of(self, source: Configuration, move: LocalStep, required: tuple[Requirement, ...]) -> Meaning:
        """Where the party has mock-ups, less than its whole guard may be `required`."""
        mediation = self.mediation
        written = () if mediation.queue_of(move) is not None else mediation.store.touched[move.party][move.step]
        return self._meaning(move, required, tuple((queue, source.stored.count(queue)) for queue in written))

    def after(self, known: Knowledge, meaning: Meaning, target: Configuration) -> Knowledge | None:
        return self._paths.after(known, meaning.effect, partial(self._is_read, target))

    def _meant(self, move: LocalStep, required: Sequence[Requirement], ranks: Sequence[tuple[int, int]]) -> Meaning:
        step, message = self.mediation.transition(move), self.mediation.message(move)
        queue = None if move.invented else self.mediation.queue_of(move)
        instance = Slot(NEW, message) if queue is None else Slot(QUEUED, message, queue)
        guards = [self.guard(move.party, replace(step, guard=r.expression), instance, r.rivals) for r in required]
        effect = self.effect([(move.party, step)], instance, guards)
        pushed = {Slot(QUEUED, message, *place): instance for place in ranks}
        effect = replace(effect, written={**pushed, **effect.written}, popped=None if queue is None else instance)
        parts = [*required, *updating(self.parties[move.party], step)]
        terms = [*guards, *self.updates(move.party, step, instance)]
        return Meaning(effect, instance, list(zip(parts, terms, strict=True)))

    def _is_read(self, configuration: Configuration, slot: Slot, field: str) -> bool:
        mediation, states = self.mediation, configuration.states
        readers: Sequence[int] = range(len(states)) if slot.owner < 0 else [slot.owner]
        if slot.kind == QUEUED:
            readers = [mediation.store.queues[slot.owner].reader] * (slot.rank < configuration.stored.count(slot.owner))
        name = subject(slot.name, field, is_local=slot.kind == LOCAL)
        return any(mediation.consults(party, states[party], name) for party in readers)
