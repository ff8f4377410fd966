"""Who takes part in a check: the pools that run, what each call activity calls, and the channels between nodes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from verify.graphs.search import closure
from verify.model.errors import InputError, suggestion
from verify.model.source import Span
from verify.notations.bpmn.elements import Definitions, Kind, MessageFlow, Node, Pool

Part = tuple[Definitions, str | None]
"""A file, and the pool that is picked in it."""


@dataclass(eq=False)
class Channel:
    """Carries one kind of message. One that is not `closed` has the environment at an end, and holds nothing.

    A pool is None where the diagram does not say who is at that end. `tag` tells apart equal names between two pools.
    """

    name: str
    sender: str | None
    receiver: str | None
    at: Span
    closed: bool = False
    tag: int = 0
    announces: bool = False
    """Whether it only tells a formula that its node happens."""


def pools_of(definitions: Definitions) -> dict[Node, str]:
    """The name of each process that has something in it. Where two would share one, their ids stand."""
    drawn = {pool.process: pool for pool in reversed(definitions.pools) if pool.process}
    names = {p: (drawn[p].name if p in drawn else "") or p.label for p in definitions.processes if p.body}
    taken = list(names.values())
    return {process: process.id if taken.count(name) > 1 else name for process, name in names.items()}


def picked(definitions: Definitions, name: str) -> Node:
    """The process of the pool with this name or id."""
    names = pools_of(definitions)
    for process, pool in names.items():
        if name in (pool, process.id, process.name, *(p.id for p in definitions.pools if p.process is process)):
            return process
    path = definitions.document.source.path
    if any(name in (pool.name, pool.id) for pool in definitions.pools):
        raise InputError(f"the pool '{name}' in {path} is a black box, with no process to check")
    raise InputError(f"{path} has no pool or process named '{name}'{suggestion(name, names.values())}")


class Cast:
    """`roots` are the processes that run by themselves, with their pools' names. The `library` may only be called."""

    def __init__(self, parts: Sequence[Part], library: Sequence[Definitions] = ()) -> None:
        files = list(dict.fromkeys(definitions for definitions, _ in parts))
        self.integers = frozenset(name for definitions in files for name in definitions.integers)
        self._names = {process: name for file in files for process, name in pools_of(file).items()}
        self._callable = {
            process.id: process
            for file in reversed([*files, *library])
            for process in (*file.processes, *file.choreographies)
            if process.body
        }
        foreign = (p for file in files for p in file.processes if p.at.source is not file.document.source)
        self._imported = {_origin(node): node for process in foreign for node in process.walk()}
        self.inside = cache(self._inside)
        self.roots = self._roots(parts)
        self.pool_of = {node: name for root, name in reversed(self.roots.items()) for node in self.inside(root)}
        self.sends: dict[Node, list[Channel]] = defaultdict(list)
        self.receives: dict[Node, list[Channel]] = defaultdict(list)
        self._channels: dict[tuple[object, ...], dict[object, Channel]] = defaultdict(dict)
        flows = [flow for file in files for flow in file.message_flows]
        for flow in flows:
            self._connect(flow)
        self.has_message_flows = bool(flows)
        self._meet_by_name()
        self.signals = {t.name for node in self.pool_of if throws(node) for t in node.triggers if t.kind == "signal"}

    def called(self, node: Node) -> Node | None:
        callee = node.callee or self._callable.get(node.refers) if node.kind is Kind.CALL else None
        return callee and self._one(callee)

    def handlers(self, event: Node) -> list[Node]:
        """All that is inside the compensation handlers which the event may run."""
        if not (event.triggers and throws(event) and event.trigger("compensate", "cancel")):
            return []
        reach = [node for scope in event.compensated_scopes for node in scope.walk()]
        return [inner for node in filter(None, (each.undoing for each in reach)) for inner in self.inside(node)]

    def talks(self, node: Node) -> bool:
        """Whether it deals with anything but the environment."""
        channels = (*self.sends.get(node, ()), *self.receives.get(node, ()))
        signals = (trigger.name in self.signals for trigger in node.triggers if trigger.kind == "signal")
        return any(channel.closed for channel in channels) or any(signals)

    def is_prompted(self, event: Node) -> bool:
        """Whether another process can set it off."""
        signals = (trigger.name in self.signals for trigger in event.triggers if trigger.kind == "signal")
        return any(channel.closed for channel in self.receives.get(event, ())) or any(signals)

    def exchange(self, flow: MessageFlow, task: Node) -> Channel:
        """A message of a choreography, which is received as it is sent."""
        return Channel(flow.name or flow.message or task.label, flow.source.label, flow.target.label, task.at)

    def _inside(self, owner: Node) -> list[Node]:
        """The node, all that it contains, and all that those call."""
        return list(closure([owner], lambda node: [*node.body, *filter(None, [self.called(node)])]))

    def _one(self, node: Node) -> Node:
        """A file that is both named and imported is read twice, but its processes run once."""
        return self._imported.get(_origin(node), node) if self._imported else node

    def _roots(self, parts: Sequence[Part]) -> dict[Node, str]:
        chosen: dict[Node, bool] = {}
        for file, pick in parts:
            dances = [dance for dance in file.choreographies if pick in (dance.id, dance.name)]
            if dances or (file.choreographies and not pools_of(file)):
                self._names |= {dance: dance.label for dance in file.choreographies}
                chosen |= dict.fromkeys(dances or file.choreographies, False)
            else:
                chosen |= {picked(file, pick): True} if pick else dict.fromkeys(pools_of(file), False)
        chosen = {self._one(process): is_picked for process, is_picked in chosen.items()}
        roots: dict[Node, str] = {}
        for process, is_picked in chosen.items():
            callers = [other for other in chosen if other is not process and process in self.inside(other)]
            if is_picked or all(other in self.inside(process) and other not in roots for other in callers):
                name = self._names[process]
                roots[process] = f"{name} ({process.at.source.path})" if name in roots.values() else name
        return roots

    def _pool(self, end: Node | Pool) -> str:
        if isinstance(end, Pool):
            return self._pool(self._one(end.process)) if end.process else end.label
        if end in self.pool_of or not end.parent:
            return self.pool_of.get(end) or self._names.get(end) or end.label
        return self._pool(end.parent)

    def _connect(self, flow: MessageFlow) -> None:
        """A pool that does not run from this file may run from another. The two then meet by the message's name."""
        source, target = (self._one(end) if isinstance(end, Node) else end for end in (flow.source, flow.target))
        name, ends = _name_of(flow), (self._pool(source), self._pool(target))
        key: object = target if source in self.pool_of and target in self.pool_of else None
        if key is None and ends[0] != ends[1] and set(ends) <= set(self.roots.values()):
            homes = {pool: root.at.source for root, pool in self.roots.items()}
            key = name if homes[ends[0]] is not homes[ends[1]] else None
        channel = self._channel(name, ends, flow.at, key)
        for end, table in ((source, self.sends), (target, self.receives)):
            if isinstance(end, Node) and end in self.pool_of and channel not in table[end]:
                table[end].append(channel)

    def _channel(self, name: str, ends: tuple[str | None, str | None], at: Span, target: object) -> Channel:
        """With no `target`, it is to or from the environment."""
        alike = self._channels[name, *ends, target is None]
        return alike.setdefault(target, Channel(name, *ends, at, closed=target is not None, tag=len(alike)))

    def _meet_by_name(self) -> None:
        """Message events and tasks without a message flow. Those with no partner deal with the environment."""
        throwers, catchers = list(self._unconnected(throwing=True)), list(self._unconnected(throwing=False))
        for thrower, name in throwers:
            for catcher in (node for node, other in catchers if name and other == name):
                if (ends := (self.pool_of[thrower], self.pool_of[catcher]))[0] != ends[1]:
                    channel = self._channel(name, ends, thrower.at, name)
                    self.sends[thrower] += [channel] * (channel not in self.sends[thrower])
                    self.receives[catcher] += [channel] * (channel not in self.receives[catcher])
        for node, name in throwers:
            away = self.pool_of[node], None
            self.sends[node] = self.sends[node] or [self._channel(name or node.label, away, node.at, None)]
        for node, name in catchers:
            hither = None, self.pool_of[node]
            self.receives[node] = self.receives[node] or [self._channel(name or node.label, hither, node.at, None)]

    def _unconnected(self, *, throwing: bool) -> Iterator[tuple[Node, str]]:
        for node in self.pool_of:
            connected = self.sends.get(node) if throwing else self.receives.get(node)
            if (trigger := node.trigger("message")) and throws(node) == throwing and not connected:
                yield node, trigger.name


def _origin(node: Node) -> tuple[str, int, int]:
    return os.path.realpath(node.at.source.path), node.at.line, node.at.column


def _name_of(flow: MessageFlow) -> str:
    """Its own name, else its message's, else its sender's. A black box sends what its receiver is called."""
    triggers = (end.trigger("message") for end in (flow.source, flow.target) if isinstance(end, Node))
    message = flow.message or next((trigger.name for trigger in triggers if trigger and trigger.name), "")
    return flow.name or message or (flow.target if isinstance(flow.source, Pool) else flow.source).label


def throws(node: Node) -> bool:
    return node.kind in (Kind.THROW, Kind.END) or node.tag == "sendTask"
