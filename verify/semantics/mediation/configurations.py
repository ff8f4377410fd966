"""The configurations of a mediated interaction: where each party is, and what the adapter holds for it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from functools import cache, cached_property
from typing import NamedTuple

from verify.graphs.search import grouped
from verify.model.automaton import Direction, System, Transition
from verify.model.masks import bits
from verify.semantics.mediation.dependencies import Dependencies, acknowledgements
from verify.semantics.mediation.requirements import consulted
from verify.semantics.mediation.scenarios import Protocol
from verify.semantics.mediation.store import Store


class Invention(StrEnum):
    ACKNOWLEDGEMENT = "acknowledgement"
    MOCKUP = "mock-up"
    EVIDENCE = "evidence"


class LocalStep(NamedTuple):
    """A party takes one of its transitions; a receive may be served by something `invented`."""

    party: int
    step: int
    invented: Invention | None = None


class Configuration(NamedTuple):
    """What no party can still receive, need or read is left out, so that runs with the same future meet."""

    states: tuple[str, ...]
    stored: tuple[int, ...] = ()
    """The number of a queue for each unread instance in it, sorted. One more than its capacity means "or more"."""
    mocked: frozenset[tuple[int, str]] = frozenset()
    """The parties whose latest instance of a message is a mock-up."""
    held: frozenset[str] = frozenset()
    """The messages that were sent and have an acknowledgement."""


class Mediation:
    """Protocols and the store between them."""

    def __init__(self, system: System, bound: int) -> None:
        self.system, self.bound = system, bound
        self.names = [party.name for party in system.parties]
        self.adapter_name = self.unused_name("Adapter")
        self.protocols = [Protocol(p, set(p.dropped)) for p in system.parties]
        self.store = Store(system.parties, system.environment)
        self.capacity = [max(bound, queue.sends) for queue in self.store.queues]
        self.acknowledgements = acknowledgements(system.parties)
        self._acknowledged = set(self.acknowledgements.values())
        self.dependencies = cache(lambda party: Dependencies(self.protocols[party]))
        self.initial = Configuration(tuple(party.initial for party in system.parties))
        self._bits: dict[str, int] = {}
        self._received = [self._ahead(p, [_received(step) for step in p.steps]) for p in self.protocols]
        self._queues_by_bit = grouped(range(len(self.capacity)), lambda q: self._bits[self.store.queues[q].message])
        self._needed = [self._ahead(p, [step.needs for step in p.steps]) for p in self.protocols]
        self._consulted = [self._ahead(p, [consulted(p.party, step) for step in p.steps]) for p in self.protocols]

    def unused_name(self, name: str) -> str:
        while name in self.names or name in self.system.environment:
            name += "_"
        return name

    def transition(self, move: LocalStep) -> Transition:
        return self.protocols[move.party].steps[move.step]

    def message(self, move: LocalStep) -> str:
        """What the move sends or receives; empty if it is silent."""
        action = self.transition(move).action
        return action.message if action else ""

    def is_private(self, move: LocalStep) -> bool:
        """Whether the adapter has no part in it: it is silent, or deals with the environment."""
        action = self.transition(move).action
        return not action or action.peer in self.system.environment

    def is_final(self, configuration: Configuration) -> bool:
        """Messages may be left over."""
        return all(s in p.party.final for s, p in zip(configuration.states, self.protocols, strict=True))

    def is_cut(self, configuration: Configuration) -> bool:
        return any(state in protocol.cut for state, protocol in zip(configuration.states, self.protocols, strict=True))

    def is_overfull(self, configuration: Configuration) -> bool:
        stored = configuration.stored
        return len(stored) > self.bound and any(n > self.capacity[queue] for queue, n in Counter(stored).items())

    def consults(self, party: int, state: str, subject: str) -> bool:
        """Whether a guard that lies ahead looks at this message, field or opaque condition."""
        return self._has(self._consulted[party][state], subject)

    def queue_of(self, move: LocalStep) -> int | None:
        """The queue that a receive reads. A receive from the environment has none."""
        return self.store.read[move.party].get(move.step)

    def is_notice(self, move: LocalStep) -> bool:
        """Whether the move reads a message that changes nothing for its reader, who may as well read it at once."""
        return self.queue_of(move) in self._notices

    @cached_property
    def _notices(self) -> set[int]:
        """The queues that only loops read, with nothing that depends on them."""
        notices = set(range(len(self.capacity)))
        for party, protocol in enumerate(self.protocols):
            minded = {name for step in protocol.steps for name in (*step.needs, *consulted(protocol.party, step))}
            for number, queue in self.store.read[party].items():
                step = protocol.steps[number]
                if (
                    step.source != step.target
                    or step.guard
                    or step.forgets
                    or step.updates
                    or self.store.queues[queue].message in minded
                ):
                    notices.discard(queue)
        return notices

    def missing(self, configuration: Configuration, party: int) -> list[str]:
        """The messages of which the party has a mock-up, while the real one is not yet stored."""
        mocked = {message for owner, message in configuration.mocked if owner == party}
        queues = (self.store.queues[queue] for queue in configuration.stored)
        return sorted(mocked and mocked.difference(queue.message for queue in queues if queue.reader == party))

    def mockups_read(self, configuration: Configuration, move: LocalStep) -> list[str]:
        reads = self.dependencies(move.party).reads[move.step] if configuration.mocked else ()
        return sorted(m for m in reads if (move.party, m) in configuration.mocked and m != self.message(move))

    def after(self, configuration: Configuration, move: LocalStep) -> Configuration:
        states, stored, mocked, held = configuration
        party, step = move.party, self.transition(move)
        states = (*states[:party], step.target, *states[party + 1 :])
        instances = list(stored)
        if action := step.action:
            own = {(party, action.message)}
            mocked = mocked | own if move.invented is Invention.MOCKUP else mocked and mocked - own
            queues = self.store.touched[party][move.step]
            if action.direction is Direction.SEND:
                instances += [queue for queue in queues if stored.count(queue) <= self.capacity[queue]]
                held = held | {action.message} if action.message in self._acknowledged else held
            elif queues and not move.invented:
                instances.remove(queues[0])
        mocked = mocked and frozenset((p, message) for p, message in mocked if self._minds(p, states[p], message))
        for queue in self._doubtful(configuration, move):
            if not self._wanted(queue, states, mocked) and queue in instances:
                instances = [other for other in instances if other != queue]
        return Configuration(states, tuple(sorted(instances)), mocked, held)

    def _doubtful(self, configuration: Configuration, move: LocalStep) -> Iterable[int]:
        """The queues that may be of no more use after the move: those that it writes, and some of the mover's own."""
        touched, step, ahead = (
            self.store.touched[move.party][move.step],
            self.transition(move),
            self._received[move.party],
        )
        passed = ahead[step.source] ^ ahead[step.target]
        if configuration.mocked or passed.bit_count() >= len(configuration.stored):
            return {*touched, *configuration.stored}
        return [*touched, *(queue for bit in bits(passed) for queue in self._queues_by_bit.get(bit, ()))]

    def _minds(self, party: int, state: str, message: str) -> bool:
        needed = self._needed[party][state]
        through = self.dependencies(party).dependants(message)
        return self.consults(party, state, message) or any(self._has(needed, need) for need in through)

    def _wanted(self, queue: int, states: Sequence[str], mocked: Collection[tuple[int, str]]) -> bool:
        reader, message = self.store.queues[queue].reader, self.store.queues[queue].message
        return (reader, message) in mocked or self._has(self._received[reader][states[reader]], message)

    def _ahead(self, protocol: Protocol, messages: Sequence[Collection[str]]) -> dict[str, int]:
        numbers = self._bits
        return protocol.ahead(lambda step: sum(1 << numbers.setdefault(m, len(numbers)) for m in set(messages[step])))

    def _has(self, subjects: int, message: str) -> bool:
        return message in self._bits and bool(subjects >> self._bits[message] & 1)


def _received(step: Transition) -> tuple[str, ...]:
    return (step.action.message,) if step.action and step.action.direction is Direction.RECEIVE else ()
