"""Translates the processes of a system, each with what the others mean to it.

A sender answers the questions that a receiver asks, and may have to ask questions of its own for that. And a caller's
handlers run if its callee can end early. Both can spread, so all are translated until neither does. Values that nobody
can tell are left out, which changes no verdict.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from verify.graphs.search import closure, multimap
from verify.model.errors import listing
from verify.model.lts import DEFAULT_MAX_STATES
from verify.notations.bpel.semantics.deliveries import defined_at_sender, flows_of
from verify.notations.bpel.semantics.evaluation import spelled
from verify.notations.bpel.semantics.fields import Fields
from verify.notations.bpel.semantics.misfits import misfits
from verify.notations.bpel.semantics.parts import needed_parts
from verify.notations.bpel.semantics.party import Behaviour, behaviour_of
from verify.notations.bpel.semantics.routing import can_abandon, is_among
from verify.notations.bpel.semantics.steps import ANY_FAULT, Partners, fault_message
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.wiring import Port, Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import without_namespaces
from verify.notations.bpel.syntax.xpath import Atom


@dataclass(frozen=True)
class Deployment:
    """With `single`, each process is one instance that must run to its end, as an adapter needs.

    `observed` are the messages whose order matters, or None for all. If there are `links`, only those messages
    with the environment matter that are on them. `compared` is as in `Partners`. A `mixed` system
    has parties in other notations too, which give the fields of the `described` messages.
    """

    wires: Mapping[str, str] = field(default_factory=dict)
    open: Collection[str] = ()
    closed: Collection[str] = ()
    allowed: Collection[str] = ()
    bound: int = 4
    max_states: int = DEFAULT_MAX_STATES
    single: bool = False
    observed: frozenset[str] | None = None
    compared: bool = False
    mixed: bool = False
    described: Mapping[str, Sequence[Atom]] = field(default_factory=dict)
    reduce: bool = True
    horizon: int | None = None
    links: frozenset[str] | None = None
    ignore_guards: bool = False


class Translation(NamedTuple):
    """`abandoned` has the requests that can be left open for a caller who handles faults, and the faults passed on."""

    behaviours: list[Behaviour]
    abandoned: Mapping[Port, frozenset[str]]
    assumptions: tuple[str, ...]
    fields: Fields


def translated(wiring: Wiring, deployment: Deployment) -> Translation:
    symbols = Symbols(is_whole=not (deployment.compared or deployment.single or deployment.mixed))
    cast = _Cast(wiring, deployment)
    abandoned: dict[Port, frozenset[str]] = {}
    while True:
        behaviours, answered = {}, {}
        for name, workflow in wiring.workflows.items():
            answered[name] = cast.asked_of(name, symbols)
            partners = cast.partners(name, answered[name], abandoned)
            behaviours[name] = behaviour_of(workflow, symbols, partners, deployment.bound, deployment.max_states)
        more = {
            port: faults
            for port, faults in cast.abandoned(behaviours).items()
            if port not in abandoned or faults - abandoned[port]
        }
        if not more and symbols.is_settled and all(cast.asked_of(n, symbols) == answered[n] for n in answered):
            break
        abandoned |= {port: faults.union(abandoned.get(port, ())) for port, faults in more.items()}
        symbols.restart()
    symbols.finish()
    finished = [behaviour.finished(symbols, deployment.allowed) for behaviour in behaviours.values()]
    notes = (*(note for behaviour in finished for note in behaviour.assumptions), *_about_messages(symbols))
    return Translation(finished, abandoned, notes, symbols.fields)


class _Cast:
    def __init__(self, wiring: Wiring, deployment: Deployment) -> None:
        self.wiring, self.deployment = wiring, deployment
        self.peers = {activity: self._peers(activity) for activity in wiring.owners}
        self.wired = {activity for activity, peers in self.peers.items() if peers}
        sends = [activity for activity in wiring.owners if isinstance(activity, w.Send) and activity in self.wired]
        self.faults = {send: wiring.faults(send) for send in sends if send.response is not None}
        # An adapter stands in for the engine, which would correlate messages and report a missing reply.
        served = [] if deployment.single else sends
        self.keys = {send: found for send in served if (found := wiring.keys(send))}
        self.requests = {send: wiring.receivers.get(wiring.port(send), []) for send in served if send in self.faults}
        self.relayed: Mapping[w.Send, Collection[str]] = {}
        self.undoing = {name for name, workflow in wiring.workflows.items() if sends and _can_undo(workflow)}
        waited_on = {port for ports in self.requests.values() for port in ports}
        self.awaited = {a for a in wiring.owners if isinstance(a, w.Receive) and wiring.port(a) in waited_on}
        self.opened = {activity for activity in self.wired if is_among(wiring.port(activity), deployment.open)}
        self.needed, self.omitted = needed_parts(wiring) if self.wired and not deployment.single else ({}, {})
        self.flows = flows_of(wiring, self.wired - self.opened, deployment.described)
        self.defined = defined_at_sender(wiring)
        self.misfits = misfits(wiring, self.flows)
        self.is_linear = deployment.observed is not None and not (deployment.single or deployment.mixed)
        self.unobserved = set(filter(self._is_unobserved, wiring.owners))

    def asked_of(self, process: str, symbols: Symbols) -> dict[w.Send, dict[str, int]]:
        """For each of its sends, how many questions each reader has."""
        wiring, asked = self.wiring, symbols.asked
        found: dict[w.Send, dict[str, int]] = {}
        for send, owner in wiring.owners.items():
            if owner == process and isinstance(send, w.Send):
                message = fault_message(wiring.message(send), send.fault)
                peers = wiring.workflows.keys() - {process} if self.deployment.single else self.peers[send]
                readers = [wiring.workflows[peer].name for peer in sorted(peers)]
                if counts := {reader: asked[reader, message] for reader in readers if (reader, message) in asked}:
                    found[send] = counts
        return found

    def abandoned(self, behaviours: Mapping[str, Behaviour]) -> dict[Port, frozenset[str]]:
        """The faults that end a callee count only as far as a caller catches them by name, or a caller of that one."""
        handled = (item for behaviour in behaviours.values() for item in behaviour.handled.items())
        own = [(send, fault.name) for send, faults in handled for fault in faults]
        own += [(send, ANY_FAULT.name) for send in self.requests if self.wiring.owners[send] in self.undoing]
        caught: dict[Port, set[str]] = defaultdict(set)
        for send, name in (reached := closure(own, self._further_down)):
            for port in self.requests.get(send, ()):
                caught[port].add(name)
        self.relayed = multimap((send, name) for send, name in reached)
        return {
            port: frozenset(crash.fault for crash in callee.party.crashed.values() if crash.fault in names)
            for port, names in caught.items()
            if can_abandon(callee := behaviours[port.process], port, self.wiring)
        }

    def _further_down(self, catching: tuple[w.Send, str]) -> list[tuple[w.Send, str]]:
        """A fault can end the callee of this invoke at each call of its own."""
        send, name = catching
        callees = {port.process for port in self.requests.get(send, ())}
        return [(inner, name) for inner in self.requests if self.wiring.owners[inner] in callees]

    def partners(
        self, process: str, readers: Mapping[w.Send, Collection[str]], abandoned: Mapping[Port, frozenset[str]]
    ) -> Partners:
        deployment = self.deployment
        is_alone = len(self.wiring.workflows) == 1
        return Partners(
            message=self.wiring.message,
            faults=self.faults,
            readers=readers,
            wired=self.wired,
            peers=self.peers,
            opened=self.opened,
            awaited=self.awaited,
            is_linear=self.is_linear and deployment.reduce,
            tells=deployment.mixed or deployment.compared or (is_alone and deployment.observed is None),
            abandoned={
                send: {fault for port in ports for fault in abandoned.get(port, ())}
                for send, ports in self.requests.items()
                if not abandoned.keys().isdisjoint(ports)
            },
            relayed=self.relayed,
            keys={send: keys for send, keys in self.keys.items() if self.wiring.owners[send] == process},
            misfits=self.misfits,
            needed={send: parts for send, parts in self.needed.items() if self.wiring.owners[send] == process},
            omitted=self.omitted,
            defined=self.defined,
            flows=self.flows,
            described=deployment.described,
            compared=deployment.compared,
            unobserved=self.unobserved,
            guards_count=deployment.reduce and not (deployment.ignore_guards or deployment.single),
            horizon=deployment.horizon,
        )

    def _peers(self, activity: w.Messaging) -> list[str]:
        port = self.wiring.port(activity)
        is_incoming = isinstance(activity, w.Receive) or self.wiring.answers(activity)
        return self.wiring.sources(port) if is_incoming else self.wiring.targets(port)

    def _is_unobserved(self, activity: w.Messaging) -> bool:
        deployment, link = self.deployment, activity.endpoint.link
        if not deployment.reduce or activity in self.wired or is_among(self.wiring.port(activity), deployment.closed):
            return False
        if deployment.links is not None:
            return bool(link) and link not in deployment.links and not (deployment.single or deployment.mixed)
        # The name of a fault's message begins with that of the operation.
        message = self.wiring.message(activity)
        return self.is_linear and not any(name.startswith(message) for name in deployment.observed or ())


def _can_undo(workflow: w.Workflow) -> bool:
    """Whether a fault that nothing catches can still run a handler."""
    scopes = (a for a in w.walk(workflow.root) if isinstance(a, w.Scope))
    return any(handler.tag != w.DEFAULT for scope in scopes for handler in (scope.termination, scope.compensation))


def _about_messages(symbols: Symbols) -> list[str]:
    places: dict[str, dict[str, None]] = {}
    for questions in symbols.questions.values():
        for subject, datum in questions.assumed():
            places.setdefault(subject, {})[without_namespaces(spelled(datum))] = None
    return [f"{subject}: {listing(where)}." for subject, where in places.items()]
