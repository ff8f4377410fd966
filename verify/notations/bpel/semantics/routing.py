"""Gives each message of a process its peer.

The party remembers who called it, where several can.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.errors import LimitReached
from verify.model.source import Span
from verify.notations.bpel.semantics.party import Behaviour
from verify.notations.bpel.semantics.steps import ANY_FAULT, Step, crash_message
from verify.notations.bpel.semantics.wiring import ENVIRONMENT, Port, Wiring
from verify.notations.bpel.syntax import workflow as w

Key = TypeVar("Key", bound=Hashable)
Memory = frozenset[tuple[str, str, str]]
"""Triples of a link, an operation and a peer. With no operation, the last to call on that link."""
_RUNNING = ("", "", "")
"""In the memory of an instance that has begun, and may come back to where it waited to be started."""


def unfolded(
    party: Party,
    initial: Key,
    moves: Callable[[Key], Iterable[tuple[Transition, Key]]],
    parts: Callable[[Key], tuple[str, ...]],
    most: int,
) -> tuple[Party, dict[Key, str]]:
    """The party whose states are keys, each named after the `parts` of it that are states of `party`."""
    names: dict[Key, str] = {}
    states: dict[str, Span | None] = {}
    todo: list[Key] = []
    counts: dict[str, int] = {}

    def name(key: Key) -> str:
        if key not in names:
            word = wanted = "_with_".join(parts(key))
            while word in states:
                counts[wanted] = counts.get(wanted, 1) + 1
                word = f"{wanted}_{counts[wanted]}"
            names[key], states[word] = word, party.states[parts(key)[0]]
            todo.append(key)
            if len(todo) > most:
                raise LimitReached(f"{party.name} has more than {most:,} states; a lower --bound gives it fewer.")
        return names[key]

    first = name(initial)
    transitions = [replace(t, source=name(key), target=name(after)) for key in todo for t, after in moves(key)]
    final = frozenset(names[key] for key in todo if party.final.issuperset(parts(key)))
    dropped = {names[key]: party.dropped[part] for key in todo for part in parts(key) if part in party.dropped}
    crashed = {names[key]: party.crashed[part] for key in todo for part in parts(key) if part in party.crashed}
    party = replace(party, states=states, initial=first, final=final, dropped=dropped, crashed=crashed)
    return replace(party, transitions=transitions), names


@dataclass
class Router:
    """The environment speaks on the `open` links though a process serves them, and never on the `closed` ones."""

    wiring: Wiring
    behaviour: Behaviour
    open: frozenset[str]
    closed: frozenset[str]
    outside: set[str]
    """Collects the names that stand for the environment."""
    started_by_environment: bool = False
    keeps_unsent: bool = False
    """Whether a receive that nobody can send stays in the party, for an adapter to serve."""
    abandons: Mapping[Port, Collection[str]] = field(default_factory=dict)
    """The requests that an instance can leave open when it ends, each with the faults that its caller names.

    Whether the caller then gets the fault that ended the instance, gets one of the engine's, or waits for ever,
    depends on the engine, so each can happen."""

    @cached_property
    def leaving(self) -> dict[str, list[tuple[Transition, Step]]]:
        leaving: dict[str, list[tuple[Transition, Step]]] = {state: [] for state in self.behaviour.party.states}
        for transition, step in zip(self.behaviour.party.transitions, self.behaviour.steps, strict=True):
            leaving[transition.source].append((transition, step))
        return leaving

    @cached_property
    def starts(self) -> list[w.Receive]:
        """The receives that can create an instance. There are none if the process can speak first."""
        first = [
            step.activity for state in dormant(self.behaviour.party) for t, step in self.leaving[state] if t.action
        ]
        receives = [activity for activity in first if isinstance(activity, w.Receive)]
        return receives if len(receives) == len(first) else []

    def party(self, most: int) -> Party:
        party = self.behaviour.party
        start: tuple[str, Memory] = (party.initial, frozenset())

        def parts(key: tuple[str, Memory]) -> tuple[str, ...]:
            return (key[0], "no_reply") if has_ended(party, key[0]) and key[1] else key[:1]

        return unfolded(party, start, self._moves, parts, most)[0]

    def is_open(self, port: Port) -> bool:
        return is_among(port, self.open) and not is_among(port, self.closed)

    def hears_environment(self, port: Port) -> bool:
        return self.is_open(port) or not (self.wiring.sources(port) or is_among(port, self.closed))

    def _moves(self, key: tuple[str, Memory]) -> Iterator[tuple[Transition, tuple[str, Memory]]]:
        state, memory = key
        if memory and has_ended(self.behaviour.party, state):
            yield from self._abandoning(state, memory)
        is_start = state in self._dormant and _RUNNING not in memory
        memory |= {_RUNNING} if self._wakes_again else set()
        for transition, step in self.leaving[state]:
            action, activity = transition.action, step.activity
            if not (action and isinstance(activity, w.Messaging)):
                yield transition, self._arriving(transition.target, key[1])
                continue
            port = self.wiring.port(activity)
            if isinstance(activity, w.Receive):
                routes = self._receiving(port, memory, is_start)
            else:
                routes = self._sending(activity, port, memory)
            for peer, after in routes:
                routed = replace(transition, action=replace(action, peer=peer or self._environment(port)))
                if isinstance(activity, w.Receive) and not (peer or is_start):
                    routed = replace(routed, link=port.line[1])
                yield routed, self._arriving(transition.target, after)

    def _arriving(self, state: str, memory: Memory) -> tuple[str, Memory]:
        name = self.behaviour.party.name
        if state in self.behaviour.party.dropped:
            return state, frozenset()
        if has_ended(self.behaviour.party, state):
            return state, frozenset(fact for fact in memory if fact[2] and Port(name, *fact[:2]) in self.abandons)
        return state, memory

    def _abandoning(self, state: str, requests: Memory) -> Iterator[tuple[Transition, tuple[str, Memory]]]:
        party = self.behaviour.party
        yield Transition(state, state, None, note="ends without a reply", at=party.at), (state, frozenset())
        for request in sorted(requests):
            link, operation, peer = request
            port = Port(party.name, link, operation)
            own = [crash.fault] if (crash := party.crashed.get(state)) and crash.fault in self.abandons[port] else []
            at, rest = self.wiring.receives[port].at, requests - {request}
            for fault in dict.fromkeys([ANY_FAULT.name, *own]):
                action = Action(Direction.SEND, crash_message(operation, fault), peer)
                yield Transition(state, state, action, note="ends without a reply", at=at), (state, rest)

    def _environment(self, port: Port) -> str:
        name = port.link or ENVIRONMENT
        while name in self.wiring.workflows:
            name += "_link"
        self.outside.add(name)
        return name

    def _receiving(self, port: Port, memory: Memory, is_start: bool) -> Iterator[tuple[str, Memory]]:
        """An empty peer is the environment."""
        peers = list(self.wiring.sources(port))
        if self.is_open(port) or (self.hears_environment(port) and (self.started_by_environment or not is_start)):
            peers.append("")
        if not peers and self.keeps_unsent:
            yield next(name for name in self.wiring.workflows if name != port.process), memory
        if len(self.wiring.servers[port.line]) + self.is_open(port) < 2 and port not in self.abandons:
            yield from ((peer, memory) for peer in peers)
            return
        kept = frozenset(fact for fact in memory if fact[:2] != (port.link, ""))
        for peer in peers:
            request = [(port.link, port.operation, peer)] * (port in self._answered or port in self.abandons)
            yield peer, kept.union([(port.link, "", peer)], request)

    def _sending(self, send: w.Messaging, port: Port, memory: Memory) -> Iterator[tuple[str, Memory]]:
        """The peers of a send, or of the response to it."""
        if self.wiring.answers(send):
            if requests := sorted(fact for fact in memory if fact[:2] == (port.link, port.operation)):
                yield from ((request[2], memory - {request}) for request in requests)
                return
            peers = self.wiring.sources(port)
        else:
            peers = self.wiring.targets(port)
        last = [peer for link, operation, peer in memory if (link, operation) == (port.link, "") and peer in peers]
        yield from ((peer, memory) for peer in last or peers or [""])

    @cached_property
    def _answered(self) -> set[Port]:
        return {self.wiring.port(activity) for activity in self.wiring.owners if self.wiring.answers(activity)}

    @cached_property
    def _dormant(self) -> set[str]:
        """The states in which the process waits to be started."""
        return set(dormant(self.behaviour.party)) if self.starts else set()

    @cached_property
    def _wakes_again(self) -> bool:
        inside = self._dormant
        hears = any(self.hears_environment(self.wiring.port(start)) for start in self.starts)
        steps = self.behaviour.party.transitions
        return hears and any(t.target in inside and (t.action or t.source not in inside) for t in steps)


def is_among(port: Port, links: Container[str]) -> bool:
    """Whether an option names its link, alone or with its process."""
    return port.line[1] in links or ".".join(port.line) in links


def can_abandon(behaviour: Behaviour, request: Port, wiring: Wiring) -> bool:
    """Whether the process can take this request, and then end before it replies."""
    party, taking, others = behaviour.party, [], []
    for transition, step in zip(party.transitions, behaviour.steps, strict=True):
        node = step.activity
        is_its = transition.action and isinstance(node, w.Messaging) and wiring.port(node) == request
        if is_its and isinstance(node, w.Receive):
            taking.append(transition.target)
        if not (is_its and isinstance(node, w.Send)):
            others.append(transition)
    ended = party.final.union(party.crashed)
    return not ended.union(reaching(others, lambda t: t.target in ended)).isdisjoint(taking)


def has_ended(party: Party, state: str) -> bool:
    return state in party.final or state in party.crashed


def reaching(transitions: Sequence[Transition], wanted: Callable[[Transition], bool]) -> set[str]:
    """The states from which such a transition can still be taken."""
    before = defaultdict(list)
    for transition in transitions:
        before[transition.target].append(transition.source)
    todo = [transition.source for transition in transitions if wanted(transition)]
    found = set(todo)
    while todo:
        fresh = set(before[todo.pop()]) - found
        found |= fresh
        todo += fresh
    return found


def dormant(party: Party) -> list[str]:
    """The states before the first message."""
    states = {party.initial: None}
    for state in (todo := [party.initial]):
        for transition in party.leaving[state]:
            if not transition.action and transition.target not in states:
                states[transition.target] = None
                todo.append(transition.target)
    return todo
