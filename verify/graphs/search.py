"""The one explorer and the one closure for graphs of Python objects, which are made on demand.

State spaces of parallel parts go to `product` instead, which is compiled.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from verify.model.errors import LimitReached, too_many_states
from verify.model.lts import Ints
from verify.model.progress import spend, tick

Item = TypeVar("Item")
Label = TypeVar("Label")
Node = TypeVar("Node", bound=Hashable)

_NODES_PER_TICK = 256
_WORK_PER_EDGE = 20


class Graph(Generic[Node, Label]):
    """Nodes are numbered in the order in which they were found. `edges[n]` has the labels and targets of node `n`."""

    def __init__(self, starts: Iterable[Node]) -> None:
        self.nodes = list(dict.fromkeys(starts))
        self.numbers = {node: number for number, node in enumerate(self.nodes)}
        self.edges: list[list[tuple[Label, int]]] = []

    @cached_property
    def labels(self) -> list[Label]:
        """For each edge."""
        return [label for row in self.edges for label, _ in row]

    @cached_property
    def arrays(self) -> tuple[Ints, Ints]:
        """The offsets and targets, as kernels take them."""
        offsets = np.cumsum([0, *map(len, self.edges)], dtype=np.int32)
        return offsets, np.array([target for row in self.edges for _, target in row], np.int32)

    def path_to(self, node: Node) -> list[Label]:
        """The labels on a shortest way from the first node."""
        return shortest_path([0], self.edges.__getitem__, self.numbers[node].__eq__) or []


def explore(
    starts: Iterable[Node], edges: Callable[[Node], Iterable[tuple[Label, Node]]], most: int, excess: str = ""
) -> Graph[Node, Label]:
    """All that `starts` reach, breadth first. With more than `most` nodes, the limit is worded as `excess`."""
    graph: Graph[Node, Label] = Graph(starts)
    nodes, numbers = graph.nodes, graph.numbers
    for expanded, node in enumerate(nodes, 1):
        row = []
        for label, after in edges(node):
            if (target := numbers.setdefault(after, len(nodes))) == len(nodes):
                nodes.append(after)
            row.append((label, target))
        graph.edges.append(row)
        spend(_WORK_PER_EDGE * (len(row) + 1))
        if len(nodes) > most:
            raise LimitReached(excess) if excess else too_many_states(most)
        if not expanded % _NODES_PER_TICK:
            tick("Exploring, states", len(nodes))
    return graph


def closure(
    starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]], most: float = float("inf")
) -> dict[Node, Node | None]:
    """The nodes that `starts` reach, the nearest first, each with the one before it on a shortest way.

    It stops at about `most` nodes.
    """
    before: dict[Node, Node | None] = dict.fromkeys(starts)
    queue = list(before)
    for node in queue:
        if len(queue) >= most:
            break
        for after in successors(node):
            if after not in before:
                before[after] = node
                queue.append(after)
    return before


def nearest_first(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """The `closure` for a caller that may stop early: a node is expanded only after the caller has seen it."""
    queue = list(dict.fromkeys(starts))
    seen = set(queue)
    for node in queue:
        yield node
        for after in successors(node):
            if after not in seen:
                seen.add(after)
                queue.append(after)


def preorder(roots: Sequence[Item], children: Callable[[Item], Sequence[Item]]) -> Iterator[Item]:
    """The nodes of trees of any depth, parents before their children and from left to right."""
    pending = list(reversed(roots))
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))


def shortest_path(
    starts: Iterable[Node], edges: Callable[[Node], Iterable[tuple[Label, Node]]], is_goal: Callable[[Node], bool]
) -> list[Label] | None:
    """The labels on the way to the nearest goal, if there is one."""
    before, path = closure(starts, lambda node: (after for _, after in edges(node))), []
    if (goal := next(filter(is_goal, before), None)) is None:
        return None
    while (previous := before[goal]) is not None:
        path.append(next(label for label, after in edges(previous) if after == goal))
        goal = previous
    return path[::-1]


def spread(start: Mapping[Node, int], edges: Callable[[Node], Iterable[tuple[int, Node]]]) -> dict[Node, int]:
    """The bits that reach each node from `start`, where an edge lets through the bits of its mask."""
    reached = {node: bits for node, bits in start.items() if bits}
    queue, queued = deque(reached), set(reached)
    while queue:
        node = queue.popleft()
        queued.remove(node)
        for mask, after in edges(node):
            known = reached.get(after, 0)
            if (more := known | reached[node] & mask) != known:
                reached[after] = more
                if after not in queued:
                    queued.add(after)
                    queue.append(after)
    return reached


def grouped(items: Iterable[Item], key: Callable[[Item], Node]) -> dict[Node, list[Item]]:
    return multimap((key(item), item) for item in items)


def multimap(pairs: Iterable[tuple[Node, Item]]) -> dict[Node, list[Item]]:
    """Each key with all its values, in their order."""
    groups: dict[Node, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def connected(items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """The items in groups that share keys, directly or through each other. The items keep their order."""
    users = multimap((key, position) for position, item in enumerate(items) for key in keys(item))
    leaders: dict[int, int] = {}
    for position in range(len(items)):
        if position not in leaders:
            related = closure([position], lambda p: (user for key in keys(items[p]) for user in users.pop(key, ())))
            leaders.update(dict.fromkeys(related, position))
    return [[items[p] for p in group] for group in grouped(range(len(items)), leaders.__getitem__).values()]
