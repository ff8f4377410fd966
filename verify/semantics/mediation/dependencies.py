"""What each activity of a protocol needs and reads, and so which receives a mock-up may serve.

These are the paper's dependency graphs (section II-A) and line 19 of its Algorithm 1, for all the variants of a
protocol at once. `needs` stands for its control and mandatory data dependencies, and a guard for an optional one.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import permutations
from typing import Literal, NamedTuple

from verify.graphs.search import spread
from verify.model.automaton import Direction, Party, Transition
from verify.model.errors import InputError
from verify.model.guards import reads
from verify.model.masks import bits_of, union
from verify.semantics.mediation.requirements import consulted
from verify.semantics.mediation.scenarios import Protocol


class Objection(NamedTuple):
    """Why a receive cannot take a mock-up in these `variants`. `step` is the activity that objects."""

    kind: Literal["first", "last", "needs", "reads"]
    step: int
    variants: int


class Dependencies:
    """Sets of the protocol's variants are integers here, one bit for each."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.keeping = [bits_of(column) for column in protocol.kept.T]
        self.reads = [self._read_by(step) for step in protocol.steps]
        self._needed_by: dict[str, list[tuple[int, str]]] = {}
        for step, variants in zip(protocol.steps, self.keeping, strict=True):
            if step.action:
                for need in step.needs:
                    self._needed_by.setdefault(need, []).append((variants, step.action.message))
        self._dependants: dict[str, dict[str, int]] = {}
        self._objections: dict[int, list[Objection]] = {}

    def dependants(self, message: str) -> dict[str, int]:
        """The messages that rest on this one, itself included, each with the variants in which it does."""
        if message not in self._dependants:
            self._dependants[message] = spread({message: -1}, lambda need: self._needed_by.get(need, ()))
        return self._dependants[message]

    def needing(self, step: int, message: str) -> int:
        """The variants in which the step needs the message, directly or through the messages that it needs."""
        dependants = self.dependants(message)
        return self.keeping[step] & union(dependants.get(need, 0) for need in self.protocol.steps[step].needs)

    def objections(self, receive: int) -> list[Objection]:
        if receive not in self._objections:
            self._objections[receive] = [objection for objection in self._object(receive) if objection.variants]
        return self._objections[receive]

    def mockable(self, receive: int) -> int:
        return self.keeping[receive] & ~union(objection.variants for objection in self.objections(receive))

    def _read_by(self, step: Transition) -> frozenset[str]:
        """A BPEL branch also negates the conditions before it, and like `else` that part reads nothing."""
        if step.activity or not (step.guard or step.updates):
            return frozenset(step.reads)
        return frozenset(name for part in step.expressions for name in reads(part, self.protocol.party.vocabulary))

    def _object(self, receive: int) -> Iterator[Objection]:
        steps = self.protocol.steps
        action = steps[receive].action
        assert action and action.direction is Direction.RECEIVE
        keeping = self.keeping[receive]
        opening = self._passing(self.protocol.party.initial, receive)
        yield Objection("first", receive, keeping & opening.get(steps[receive].source, 0))
        if action.message in self.reads[receive]:
            yield Objection("reads", receive, keeping)
        followed = keeping if steps[receive].target in self.protocol.cut else 0
        for state, reaching in self._passing(steps[receive].target, receive).items():
            for step in self.protocol.leaving[state]:
                if self.concurrent(step, receive):
                    continue
                variants = reaching & self.keeping[step]
                yield Objection("needs", step, variants & self.needing(step, action.message))
                own = steps[step].action
                if action.message in self.reads[step] and not (own and own.message == action.message):
                    yield Objection("reads", step, variants)
                followed |= variants if own else 0
        yield Objection("last", receive, keeping & ~followed)

    def _passing(self, start: str, receive: int) -> dict[str, int]:
        """The states behind steps that are no activity before or after the receive: silent and concurrent ones."""
        steps = self.protocol.steps

        def edges(state: str) -> Iterator[tuple[int, str]]:
            for step in self.protocol.leaving[state]:
                if not steps[step].action or self.concurrent(step, receive):
                    yield self.keeping[step], steps[step].target

        return spread({start: self.keeping[receive]}, edges)

    def concurrent(self, one: int, other: int) -> bool:
        """Whether the steps stand in different branches of a BPEL flow."""
        return (self.protocol.steps[one].activity, self.protocol.steps[other].activity) in self.side_by_side

    @cached_property
    def side_by_side(self) -> frozenset[tuple[str, str]]:
        offers = {frozenset(step.activity for step in steps) for steps in self.protocol.party.leaving.values()}
        return frozenset(pair for activities in offers for pair in permutations(activities, 2))


def acknowledgements(parties: Sequence[Party]) -> dict[str, str]:
    """From each acknowledgement to its message. BPEL cannot declare them, so there `orderAck` acknowledges `order`."""
    declared: dict[str, str] = {}
    for party in parties:
        for ack, message in party.vocabulary.acknowledgements.items():
            if declared.setdefault(ack, message) != message:
                raise InputError(f"{ack} acknowledges both {declared[ack]} and {message}; keep one", party.at)
    steps = [(party, step, step.action) for party in parties for step in party.transitions if step.action]
    sent = {(party.name, action.message.casefold()): action.message for party, step, action in steps if step.sends}
    # One whose content is tested or passed on carries data, which an adapter cannot make up.
    used = {name for party in parties for step in party.transitions for name in _used(party, step)}
    for party, step, action in steps:
        name, may_be = action.message, step.activity and step.receives and action.message not in used
        found = re.fullmatch(r"(.+?)[-_]?(?:Ack|ACK|_ack)|ack(?:[-_]|(?=[A-Z]))(.+)", name) if may_be else None
        if found and (acknowledged := sent.get((party.name, (found[1] or found[2]).casefold()))):
            declared.setdefault(name, acknowledged)
    return declared


def _used(party: Party, step: Transition) -> Collection[str]:
    return consulted(party, step) if not step.action else step.needs if step.sends else ()
