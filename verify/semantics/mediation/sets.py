"""Small operations on sets and on graphs that are made on demand.

A set of combinations is an integer with one bit for each.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from verify.model.errors import LimitReached
from verify.model.lts import Flags

Item = TypeVar("Item")
Node = TypeVar("Node", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Node]) -> dict[Node, list[Item]]:
    groups: dict[Node, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def closure(nodes: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> frozenset[Node]:
    return frozenset(spread(dict.fromkeys(nodes, 1), lambda node: ((1, after) for after in successors(node))))


def connected(items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """The items in groups that share keys, directly or through each other. The items keep their order."""
    users: dict[Hashable, list[int]] = {}
    for position, item in enumerate(items):
        for key in keys(item):
            users.setdefault(key, []).append(position)
    leaders: dict[int, int] = {}
    for position in range(len(items)):
        if position not in leaders:
            related = closure([position], lambda p: (user for key in keys(items[p]) for user in users.pop(key, ())))
            leaders.update(dict.fromkeys(related, position))
    return [[items[p] for p in group] for group in grouped(range(len(items)), leaders.__getitem__).values()]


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


def numbered(
    start: Node, edges: Callable[[Node], Iterable[tuple[Item, Node]]], most: int, excess: str
) -> tuple[list[Node], list[list[tuple[Item, int]]]]:
    """The reachable nodes, breadth first, and the edges of each. With more than `most`, `excess` is the limit met."""
    nodes, numbers = [start], {start: 0}
    table: list[list[tuple[Item, int]]] = []
    for node in nodes:
        table.append([])
        for label, after in edges(node):
            if numbers.setdefault(after, len(nodes)) == len(nodes):
                nodes.append(after)
            table[-1].append((label, numbers[after]))
        if len(nodes) > most:
            raise LimitReached(excess)
    return nodes, table


def flags_of(bits: int, count: int) -> Flags:
    packed = np.frombuffer(bits.to_bytes((count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


def bits_of(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
