"""Whole protocols around an adapter, as an ordinary system of parties on which any check can run.

The adapter may invent only when nobody can move, so it must know where everybody is. Its states are therefore the
configurations, and every step of a party, silent ones too, is a rendezvous with it. A guard can read only the latest
instance of a message, so the adapter keeps instances under other names by sending copies to a passive party, the
space of the paper's space-based mediator.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from verify.data.sorts import same_instance
from verify.graphs.search import explore
from verify.model.approximation import Gap
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import LimitReached
from verify.model.guards import (
    ConditionName,
    Else,
    Expression,
    Field,
    Literal,
    Message,
    Operation,
    Sort,
    Vocabulary,
    has_else,
    reads,
)
from verify.semantics.mediation.adapter import Adapter, Edge
from verify.semantics.mediation.configurations import Configuration, LocalStep
from verify.semantics.mediation.data import Data
from verify.semantics.mediation.family import WholeProtocols
from verify.semantics.mediation.requirements import Requirement, conjunction


class _State(NamedTuple):
    configuration: Configuration
    copies: tuple[tuple[int, str], ...] = ()
    """For each stored instance that a guard may read, its queue and the name of its copy; oldest first."""
    copying: tuple[str, str] | None = None
    """A message that has just come, and the copy that is to be made of it."""


class Composition:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter, self._mediation = adapter, adapter.mediation
        self._family, self._data = WholeProtocols(adapter.mediation), Data(adapter.mediation)
        self._space = self._mediation.unused_name("Space")
        parties = self._mediation.system.parties
        self._messages = {name: m for party in parties for name, m in party.vocabulary.messages.items()}
        self._copies: dict[str, None] = {}
        own = ((p, s, step.guard) for p, party in enumerate(parties) for s, step in enumerate(party.transitions))
        self._versions = {version: tag for tag, version in enumerate(own, 1)}
        """The tag of each step, and of each other guard that mock-ups give it."""

    def system(self, max_states: int) -> System:
        mediation, name = self._mediation, self._mediation.adapter_name
        excess = f"the adapter has more than {max_states:,} states; raise --max-states."
        graph = explore([_State(mediation.initial)], self._steps, max_states, excess)
        states, table = graph.nodes, graph.edges
        names = [self._name(number, state) for number, state in enumerate(states)]
        steps = [
            Transition(source, names[target], action, guard, note=note)
            for source, row in zip(names, table, strict=True)
            for (action, guard, note), target in row
        ]
        pairs = list(zip(names, states, strict=True))
        final = frozenset(n for n, state in pairs if mediation.is_final(state.configuration) and not state.copying)
        vocabulary = Vocabulary(self._messages)
        full = Gap(
            f"the adapter holds at most {mediation.bound} unread instances of a message", remedy="Raise --bound."
        )
        dropped = {n: full for n, state in pairs if mediation.is_overfull(state.configuration)}
        mediators = [Party(name, dict.fromkeys(names), names[0], final, steps, vocabulary=vocabulary, dropped=dropped)]
        if self._copies:
            keeping = [Transition("open", "open", Action(Direction.RECEIVE, copy, name)) for copy in self._copies]
            mediators.append(Party(self._space, {"open": None}, "open", frozenset(["open"]), keeping, {}, vocabulary))
        return replace(
            mediation.system,
            parties=(*map(self._party, range(len(mediation.protocols))), *mediators),
            queues="none",
            mediators=frozenset(party.name for party in mediators),
            replay=None,
        )

    def _party(self, party: int) -> Party:
        protocol, adapter = self._mediation.protocols[party], self._mediation.adapter_name
        steps = [
            replace(protocol.steps[step], action=_action(protocol.steps[step], adapter, tag), guard=guard)
            for (owner, step, guard), tag in self._versions.items()
            if owner == party
        ]
        return replace(protocol.party, transitions=steps, marks={})

    def _steps(self, state: _State) -> Iterator[tuple[tuple[Action, Expression | None, str], _State]]:
        if state.copying:
            message, copy = state.copying
            yield (
                (Action(Direction.SEND, copy, self._space), self._same(copy, message), ""),
                state._replace(copying=None),
            )
        elif not self._mediation.is_overfull(state.configuration):
            yield from (self._step(state, edge) for edge in self._adapter.edges(state.configuration, self._family))

    def _step(self, state: _State, edge: Edge) -> tuple[tuple[Action, Expression | None, str], _State]:
        mediation, move = self._mediation, edge.move
        message, copies = mediation.message(move), list(state.copies)
        guard = copying = None
        if (read := mediation.queue_of(move)) is None:
            if queues := [q for q in mediation.store.touched[move.party][move.step] if self._is_read(q, edge.target)]:
                copying = message, self._copy(message, {copy for _, copy in copies})
                copies += [(queue, copying[1]) for queue in queues]
        elif oldest := next((entry for entry in copies if entry[0] == read), None):
            copies.remove(oldest)
            guard = self._same(message, oldest[1])
        copies = sorted((entry for entry in copies if self._is_read(entry[0], edge.target)), key=lambda entry: entry[0])
        theirs = _action(mediation.transition(move), mediation.names[move.party], self._tag(state.configuration, move))
        action = replace(theirs, direction=theirs.direction.opposite)
        return (action, guard, move.invented or ""), _State(edge.target, tuple(copies), copying)

    def _tag(self, source: Configuration, move: LocalStep) -> int:
        guard = self._mediation.transition(move).guard
        required = self._data.requirements(source, move)
        usual = self._data.requirements(self._mediation.initial, LocalStep(move.party, move.step))
        if [(r.expression, r.rivals) for r in required] != [(r.expression, r.rivals) for r in usual]:
            guard = conjunction(map(_explicit, required))
        return self._versions.setdefault((move.party, move.step, guard), len(self._versions) + 1)

    def _is_read(self, queue: int, configuration: Configuration) -> bool:
        reader, message = self._mediation.store.queues[queue].reader, self._mediation.store.queues[queue].message
        has_fields = message in self._messages and bool(self._messages[message].fields)
        consults = self._mediation.consults(reader, configuration.states[reader], message)
        return has_fields and consults and queue in configuration.stored

    def _copy(self, message: str, taken: set[str]) -> str:
        copy = next(name for number in count(1) if (name := f"{message}#{number}") not in taken)
        self._messages[copy] = Message(copy, self._messages[message].fields)
        self._copies[copy] = None
        return copy

    def _same(self, sent: str, known: str) -> Expression | None:
        return conjunction(Operation("==", (Field(sent, f), Field(known, f))) for f in self._messages[sent].fields)

    def _name(self, number: int, state: _State) -> str:
        held = Counter(self._mediation.store.queues[queue].message for queue in state.configuration.stored)
        return f"{number}" + f" holding {' '.join(held)}" * bool(held)


def _action(step: Transition, peer: str, tag: int) -> Action:
    """A silent step becomes the send of a message without a name."""
    if step.action is None:
        return Action(Direction.SEND, "", peer, tag=tag)
    return Action(step.action.direction, step.action.message, peer, tag=tag)


def _explicit(requirement: Requirement) -> Expression:
    """The requirement with its `else` widened to all that its remaining rivals leave. It is still an `else`, so the
    other ones of its state do not negate it."""
    vocabulary, step = requirement.party.vocabulary, requirement.step

    def widened(part: Expression) -> Expression:
        match part:
            case Else():
                rivals = (rival.guard for rival in requirement.rivals if rival.guard)
                denial = conjunction(Operation("not", (guard,)) for guard in rivals) or Literal(True, Sort.BOOL)
                return Operation("or", (part, denial))
            case ConditionName(name) if has_else(part, vocabulary):
                return widened(vocabulary.conditions[name].definition or part)
            case Operation(_, operands):
                return replace(part, operands=tuple(map(widened, operands)))
        return part

    for rival in requirement.rivals:
        messages = {taken.action.message for taken in (step, rival) if taken.action}
        if rival.guard and not same_instance(step, rival) and not messages.isdisjoint(reads(rival.guard, vocabulary)):
            raise LimitReached(
                f"with a mock-up, the 'else' at {step.at} would speak of every instance that another transition could "
                "send or receive; write it out, or use mediate."
            )
    return widened(requirement.expression)
