"""The runs of a protocol, with sends and receives apart, and up to reordering steps that no role can tell apart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from verify.graphs.search import closure, explore, grouped
from verify.model.protocol import Edge, GlobalProtocol, Interaction


class Half(NamedTuple):
    """The send or the receive of an interaction, whichever is the `role`'s."""

    role: str
    interaction: Interaction


def both_halves(edges: Iterable[Edge]) -> list[Half]:
    """Each message is received as soon as it is sent."""
    return [Half(role, each) for edge in edges if (each := edge.interaction) for role in (each.sender, each.receiver)]


def deterministic(protocol: GlobalProtocol, max_states: int) -> GlobalProtocol:
    """The same sequences of interactions, each along one path, with no silent edge and no data."""

    def reached(nodes: Iterable[int]) -> frozenset[int]:
        return frozenset(closure(nodes, lambda n: (e.target for e in protocol.leaving[n] if not e.interaction)))

    def successors(nodes: frozenset[int]) -> Iterator[tuple[Edge, frozenset[int]]]:
        edges = (edge for node in sorted(nodes) for edge in protocol.leaving[node] if edge.interaction)
        for same in grouped(edges, lambda edge: edge.interaction).values():
            yield same[0], reached(edge.target for edge in same)

    excess = f"{protocol.name} has over {max_states:,} states; raise --max-states to go on."
    graph = explore([reached([protocol.initial])], successors, max_states, excess)
    edges = [Edge(n, target, e.interaction, at=e.at) for n, row in enumerate(graph.edges) for e, target in row]
    final = frozenset(number for number, nodes in enumerate(graph.nodes) if nodes & protocol.final)
    return replace(protocol, initial=0, final=final, edges=edges)


def allows(protocol: GlobalProtocol, run: Sequence[Half], *, whole: bool = False) -> bool:
    """Whether some path begins, for each role, with what that role does in the run.

    If `whole`, the path must have no more than that, and end in a final node. This is the definition, and every witness
    is checked by it.
    """
    views = {role: [half.interaction for half in run if half.role == role] for role in protocol.roles}
    lengths = tuple(map(len, views.values()))

    def successors(place: tuple[int, tuple[int, ...]]) -> Iterator[tuple[int, tuple[int, ...]]]:
        for edge in protocol.leaving[place[0]]:
            seen = dict(zip(views, place[1], strict=True))
            for role, interaction in both_halves([edge]):
                if seen[role] < len(views[role]) and views[role][seen[role]] == interaction:
                    seen[role] += 1
                elif whole or seen[role] < len(views[role]):
                    break
            else:
                yield edge.target, tuple(seen.values())

    reached = closure([(protocol.initial, (0,) * len(views))], successors)
    return any(seen == lengths and (node in protocol.final or not whole) for node, seen in reached)
