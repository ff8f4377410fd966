"""Questions about the graph of a diagram: where tokens can go, and which nodes belong to which instance."""

from collections.abc import Callable, Collection, Iterable

from verify.graphs.search import closure, grouped
from verify.notations.bpmn.elements import Flow, Kind, Node


def is_aside(node: Node) -> bool:
    """Whether it is a boundary event that leaves its activity running."""
    return bool(node.host) and not (node.interrupts or node.trigger("error", "cancel", "compensate"))


def region(seeds: Iterable[Node], outside: Collection[Node]) -> dict[Node, None]:
    """The nodes that tokens reach from these without a non-interrupting event, and before they rejoin `outside`.

    A join that waits for tokens of several instances belongs here too, since they meet in it.
    """

    def onward(node: Node) -> list[Node]:
        return [after for after in node.following() if after not in outside and not is_aside(after)]

    own = dict.fromkeys(closure((seed for seed in seeds if seed not in outside), onward))
    while meetings := [join for host in own for event in host.boundaries for join in _meetings(event, own, outside)]:
        own = dict.fromkeys(closure([*own, *meetings], onward))
    return own


def beyond(event: Node, *outside: Collection[Node]) -> Collection[Node]:
    """All that the event sets off before its tokens rejoin."""
    return closure([event], lambda node: [n for n in node.following() if not any(n in own for own in outside)])


def _meetings(event: Node, *outside: Collection[Node]) -> list[Node]:
    aside = beyond(event, *outside) if is_aside(event) else ()
    return [
        node
        for node in aside
        if (node.kind in (Kind.PARALLEL, Kind.INCLUSIVE) and any(flow.source not in aside for flow in node.incoming))
        or node.start_quantity > 1
        or (node.kind is Kind.EVENT_BASED and any(flow.target not in aside for flow in node.outgoing))
    ]


def is_independent(nodes: Collection[Node], talks: Callable[[Node], bool]) -> bool:
    """Whether instances of these nodes cannot tell each other's presence, so that one at a time shows all they can do.

    One that gets stuck must not keep a later one from ending the process.
    """
    if any(talks(node) or any(after not in nodes for after in node.following()) for node in nodes):
        return False
    if not any(node.kind is not Kind.BOUNDARY and node.trigger("terminate", "error", "escalation") for node in nodes):
        return True
    return _can_all_end(nodes)


def retires(node: Node, engages: Callable[[Node], bool]) -> bool:
    """Whether a token at the node can surely end, and nothing that it may do on the way `engages` anyone else."""
    ahead = closure([node], Node.following)
    return not any(map(engages, ahead)) and _can_all_end(ahead)


def _can_all_end(nodes: Collection[Node]) -> bool:
    if any(node.kind in (Kind.PARALLEL, Kind.INCLUSIVE) and len(node.incoming) > 1 for node in nodes):
        return False
    if any(node.start_quantity > 1 or node.completion_quantity > 1 for node in nodes):
        return False
    ends = [node for node in nodes if not (node.outgoing or node.link)]
    before = grouped(((after, node) for node in nodes for after in node.following()), lambda pair: pair[0])
    return len(closure(ends, lambda node: (earlier for _, earlier in before.get(node, ())))) == len(nodes)


def feeders(flow: Flow) -> Collection[Node]:
    """The nodes from which a token can reach the flow without passing its target."""
    assert flow.target.parent
    throws = [node for node in flow.target.parent.body if node.link]

    def before(node: Node) -> list[Node]:
        found = [*(own.source for own in node.incoming), node.host, *(n for n in throws if n.link is node)]
        return [earlier for earlier in found if earlier and earlier is not flow.target]

    return closure([flow.source] * (flow.source is not flow.target), before)


def first_events(start: Node) -> list[tuple[Node, list[Flow]]]:
    """The events at which an instance begins here, each with the flows on which it then awaits the others."""
    if start.kind is not Kind.EVENT_BASED:
        return [(start, [])]
    return [(flow.target, [f for f in start.outgoing if f is not flow and start.needs_all]) for flow in start.outgoing]
