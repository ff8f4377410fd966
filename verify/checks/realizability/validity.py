"""Send and receive validity (Li, Stutz, Wies and Zufferey, CAV 2023), for choices that one sender makes.

A send of a projection is valid if the protocol can come to it, unseen by the sender, from every node that the sender
thinks possible. Two receives from different senders are valid if neither's message can arrive where the other is due.
No state may both send and receive. That does not follow from valid sends, as docs/theory/protocols.md shows.

In the paper a protocol ends only where nothing can follow. Where it may end or go on, the end is taken here as one more
thing that the sender can choose to send, to nobody.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from verify.checks.realizability.runs import Half, both_halves
from verify.graphs.search import closure, explore, grouped
from verify.model.automaton import Action, Direction
from verify.model.protocol import Edge, GlobalProtocol, Interaction
from verify.semantics.projection import Projection

_NOBODY = ""


class _Place(NamedTuple):
    """`held` are the roles that wait, directly or not, for the one that does nothing."""

    node: int
    held: frozenset[str]
    arrived: Interaction | None = None


@dataclass(frozen=True)
class Confusion:
    """After the protocol's `path` the role takes the last step of the `run`, for the edge `mistaken` of another path.

    `due` are the edges that it should take instead.
    """

    role: str
    run: Sequence[Half]
    path: Sequence[Edge]
    mistaken: Edge
    due: Sequence[Edge]


def rival_senders(protocol: GlobalProtocol) -> list[Edge]:
    """Two edges from one node with different senders, if there are such."""
    for edges in protocol.leaving.values():
        senders = grouped(edges, lambda edge: edge.interaction and edge.interaction.sender)
        if len(senders) > 1:
            return [same[0] for same in senders.values()][:2]
    return []


def confusions(protocol: GlobalProtocol, max_states: int) -> list[Confusion]:
    """For each role of a deterministic protocol its first invalid step, if it has one. The shortest runs come first."""
    end = len(protocol.leaving)
    endings = [
        Edge(node, end, Interaction(edges[0].interaction.sender, _NOBODY, _NOBODY))
        for node in sorted(protocol.final)
        if (edges := protocol.leaving[node]) and edges[0].interaction
    ]
    whole = replace(protocol, edges=[*protocol.edges, *endings])
    found = (next(_Role(Projection(whole, role, max_states)).confusions(), None) for role in protocol.roles)
    real = [replace(each, run=[h for h in each.run if h.interaction.receiver != _NOBODY]) for each in found if each]
    return sorted(real, key=lambda confusion: len(confusion.run))


class _Role:
    def __init__(self, projection: Projection) -> None:
        self.projection, self.protocol, self.role = projection, projection.protocol, projection.role
        unseen = (edge for edge in self.protocol.edges if not projection.action(edge))
        self.entering = grouped(unseen, lambda edge: edge.target)
        self.available = cache(self._available)

    def confusions(self) -> Iterator[Confusion]:
        for number, subset in enumerate(self.projection.subsets.nodes):
            offers = self.projection.offers(subset)
            for action, edges in offers.items():
                if action.direction is Direction.SEND:
                    yield from self._invalid_send(number, edges)
            receives = {action: edges for action, edges in offers.items() if action.direction is Direction.RECEIVE}
            if receives and (sends := [edges[0] for action, edges in offers.items() if action not in receives]):
                yield self._mixed_choice(number, sends[0], next(iter(receives.values()))[0])
            if len({action.peer for action in receives}) > 1:
                yield from self._invalid_receives(number, receives)

    def _invalid_send(self, number: int, edges: Sequence[Edge]) -> Iterator[Confusion]:
        subset = self.projection.subsets.nodes[number]

        def before(node: int) -> Iterator[int]:
            return (edge.source for edge in self.entering.get(node, ()) if edge.source in subset)

        if wrong := subset.difference(closure([edge.source for edge in edges], before)):
            path = self._path_to(number, wrong)
            ahead = closure([path[-1].target if path else self.protocol.initial], self.projection.unseen)
            due = [edge for own in self.projection.offers(frozenset(ahead)).values() for edge in own]
            yield Confusion(self.role, [*both_halves(path), both_halves(edges[:1])[0]], path, edges[0], due)

    def _mixed_choice(self, number: int, send: Edge, due: Edge) -> Confusion:
        path = [*self._path_to(number, {due.source}), due]
        return Confusion(self.role, [*both_halves(path)[:-1], both_halves([send])[0]], path, send, [due])

    def _invalid_receives(self, number: int, receives: dict[Action, list[Edge]]) -> Iterator[Confusion]:
        for action, due in ((action, edge) for action, edges in receives.items() for edge in edges):
            for other, (mistaken, *_) in receives.items():
                if other.peer != action.peer and (
                    onward := self.available(due.target, other.peer).get(mistaken.interaction)
                ):
                    path = [*self._path_to(number, {due.source}), due]
                    run = [*both_halves(path)[:-1], *self._without_role(onward), both_halves([mistaken])[1]]
                    yield Confusion(self.role, run, path, mistaken, [due])

    def _path_to(self, number: int, nodes: Iterable[int]) -> list[Edge]:
        """A shortest path of the protocol to one of the nodes, after which the role is in the subset of this number."""
        subsets, goals = self.projection.subsets, {(node, number) for node in nodes}

        def successors(pair: tuple[int, int]) -> Iterator[tuple[Edge, tuple[int, int]]]:
            for edge in self.protocol.leaving[pair[0]]:
                action = self.projection.action(edge)
                yield edge, (edge.target, dict(subsets.edges[pair[1]])[action] if action else pair[1])

        graph = explore([(self.protocol.initial, 0)], successors, self.projection.max_states)
        return graph.path_to(next(pair for pair in graph.nodes if pair in goals))

    def _available(self, node: int, sender: str | None) -> dict[Interaction | None, list[Edge]]:
        """What the sender can send the role next, from this node on, while the role does nothing; and the way to each.

        The fewer roles are held, the more can arrive, so a node is not searched again with more of them.
        """
        searched: dict[int, list[frozenset[str]]] = {}

        def successors(place: _Place) -> Iterator[tuple[Edge, _Place]]:
            if place.arrived or any(held <= place.held for held in searched.get(place.node, ())):
                return
            searched.setdefault(place.node, []).append(place.held)
            for edge in self.protocol.leaving[place.node]:
                each = edge.interaction
                assert each
                if each.sender not in place.held:
                    is_last = (each.sender, each.receiver) == (sender, self.role)
                    yield edge, _Place(edge.target, place.held, each if is_last else None)
                elif each.receiver != sender:
                    yield edge, _Place(edge.target, place.held | {each.receiver})

        graph = explore([_Place(node, frozenset([self.role]))], successors, self.projection.max_states)
        nearest = {place.arrived: place for place in reversed(graph.nodes) if place.arrived}
        return {arrived: graph.path_to(place) for arrived, place in nearest.items()}

    def _without_role(self, path: Sequence[Edge]) -> Iterator[Half]:
        """The steps of the path that need not wait for the role."""
        held = {self.role}
        for role, interaction in both_halves(path):
            if interaction.sender in held:
                held.add(role)
            elif role not in held:
                yield Half(role, interaction)
