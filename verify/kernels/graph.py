# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Linear-time work on graphs in adjacency form: the edges of `v` are `offsets[v]` up to `offsets[v + 1]`."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.interning import Lists
from cython.cimports.verify.kernels.lookup import Column
from numpy.typing import NDArray

from verify.model.lts import Flags, Ints


def group_starts(keys: cython.int[::1], count: cython.int) -> Ints:
    """Where each of `count` keys would begin if they were sorted, and then the end."""
    starts_array = np.zeros(count + 1, np.int32)
    starts: cython.int[::1] = starts_array
    i: cython.int
    with cython.nogil:
        for i in range(keys.shape[0]):
            starts[keys[i] + 1] += 1
        for i in range(count):
            starts[i + 1] += starts[i]
    return starts_array


def group_by(keys: cython.int[::1], count: cython.int) -> tuple[Ints, Ints]:
    """A stable counting sort: the `group_starts`, and the positions in key order."""
    starts = group_starts(keys, count)
    return starts, grouped(None, keys, starts)


def grouped(values: Ints | None, keys: cython.int[::1], starts: Ints) -> Ints:
    """The values, or if None their positions, in the order of keys whose `group_starts` are known."""
    result = np.empty(keys.shape[0], np.int32)
    free: cython.int[::1] = starts.copy()
    into: cython.int[::1] = result
    by_position: cython.bint = values is None
    given: cython.int[::1] = result if by_position else values
    i: cython.int
    with cython.nogil:
        for i in range(keys.shape[0]):
            into[free[keys[i]]] = i if by_position else given[i]
            free[keys[i]] += 1
    return result


def breadth_first(
    offsets: cython.int[::1], targets: cython.int[::1], roots: NDArray[np.integer] | list[int]
) -> tuple[Ints, Ints]:
    """The vertices reached, nearest first, and the edge that found each: -1 for a root, -2 if none did."""
    order_array = np.empty(offsets.shape[0] - 1, np.int32)
    via_array = np.full(offsets.shape[0] - 1, -2, np.int32)
    via_array[roots] = -1
    starts = np.flatnonzero(via_array == -1)
    order_array[: len(starts)] = starts
    order: cython.int[::1] = order_array
    via: cython.int[::1] = via_array
    head: cython.int = 0
    tail: cython.int = len(starts)
    edge: cython.int
    with cython.nogil:
        while head < tail:
            for edge in range(offsets[order[head]], offsets[order[head] + 1]):
                if via[targets[edge]] == -2:
                    via[targets[edge]] = edge
                    order[tail] = targets[edge]
                    tail += 1
            head += 1
    return order_array[:tail], via_array


def is_breadth_first(offsets: cython.int[::1], targets: cython.int[::1]) -> bool:
    """Whether some breadth-first search from vertex 0 finds all the vertices in the order of their numbers."""
    finder_array = np.full(offsets.shape[0] - 1, offsets.shape[0], np.int32)
    finder: cython.int[::1] = finder_array
    v: cython.int
    edge: cython.int
    with cython.nogil:
        for v in range(offsets.shape[0] - 2, -1, -1):
            for edge in range(offsets[v], offsets[v + 1]):
                finder[targets[edge]] = v
    finder_array[0] = -1
    return bool((finder_array < np.arange(len(finder), dtype=np.int32)).all() and (np.diff(finder_array) >= 0).all())


def path_to(offsets: cython.int[::1], via: cython.int[::1], vertex: cython.int) -> Ints:
    """The edges from a root of `breadth_first` to a vertex that it reached."""
    edges = []
    starts: Column = Column(np.asarray(offsets))
    while via[vertex] >= 0:
        edges.append(via[vertex])
        vertex = starts.first_at_least(0, starts.size, via[vertex] + 1) - 1
    edges.reverse()
    return np.array(edges, np.int32)


def path_through(offsets: Ints, targets: Ints, start: int, is_last: Flags) -> Ints:
    """The fewest edges that lead from a vertex through one of the last ones, which it must be able to reach."""
    order, via = breadth_first(offsets, targets, [start])
    has_last = np.zeros(len(offsets) - 1, np.bool_)
    has_last[offsets.searchsorted(np.flatnonzero(is_last), "right") - 1] = True
    nearest = int(order[has_last[order].argmax()])
    last = offsets[nearest] + is_last[offsets[nearest] : offsets[nearest + 1]].argmax()
    return np.append(path_to(offsets, via, nearest), np.int32(last))


def reverse(offsets: Ints, targets: Ints) -> tuple[Ints, Ints, Ints]:
    """The reversed graph's offsets and targets, and the original number of each of its edges."""
    count = len(offsets) - 1
    starts, edges = group_by(targets, count)
    return starts, np.repeat(np.arange(count, dtype=np.int32), np.diff(offsets))[edges], edges


def silent_sources(offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1]) -> tuple[Ints, Ints]:
    """The offsets and targets of the graph that has the edges with label 0, reversed."""
    starts_array = np.zeros(offsets.shape[0] + 1, np.int32)
    starts: cython.int[::1] = starts_array
    edge: cython.int
    v: cython.int
    with cython.nogil:
        for edge in range(labels.shape[0]):
            starts[targets[edge] + 2] += not labels[edge]
    sources_array = np.empty(np.cumsum(starts_array, out=starts_array)[offsets.shape[0]], np.int32)
    sources: cython.int[::1] = sources_array
    with cython.nogil:
        for v in range(offsets.shape[0] - 1):
            for edge in range(offsets[v], offsets[v + 1]):
                if not labels[edge]:
                    sources[starts[targets[edge] + 1]] = v
                    starts[targets[edge] + 1] += 1
    return starts_array[: offsets.shape[0]], sources_array


def filtered(graph: tuple[Ints, Ints, Ints], keep: Flags) -> tuple[Ints, Ints, Ints]:
    """The offsets, labels and targets of only the edges to keep."""
    offsets, labels, targets = graph
    before = np.zeros(len(keep) + 1, np.int32)
    np.cumsum(keep, out=before[1:])
    return before[offsets], labels[keep], targets[keep]


def can_reach(offsets: Ints, targets: Ints, goals: Flags) -> Flags:
    """Which vertices have a path, possibly empty, to a goal."""
    starts, sources, _ = reverse(offsets, targets)
    return breadth_first(starts, sources, np.flatnonzero(goals))[1] != -2


def components(offsets: cython.int[::1], targets: cython.int[::1], usable: Flags | None = None) -> tuple[Ints, Flags]:
    """Tarjan's strongly connected components along the usable edges, and which of them contain a cycle.

    Components are numbered so that no usable edge leads to a higher one.
    """
    n: cython.int = offsets.shape[0] - 1
    use: cython.uchar[::1] = (np.ones(targets.shape[0], np.bool_) if usable is None else usable).view(np.uint8)
    component_array, cyclic_array = np.full(n, -1, np.int32), np.zeros(n, np.bool_)
    component: cython.int[::1] = component_array
    cyclic: cython.uchar[::1] = cyclic_array.view(np.uint8)
    # A vertex's index is its height on the `unfinished` stack, and `low` is 0 until it is visited.
    low: cython.int[::1] = np.zeros(n, np.int32)
    unfinished: cython.int[::1] = np.empty(n + 1, np.int32)
    call_height: cython.int[::1] = np.empty(n, np.int32)
    call_edge: cython.int[::1] = np.empty(n, np.int32)
    height: cython.int = 0
    count: cython.int = 0
    depth: cython.int
    root: cython.int
    v: cython.int
    w: cython.int
    edge: cython.int
    with cython.nogil:
        # Explorers number states breadth first, so from the end most successors are done, and order is kept.
        for root in range(n - 1, -1, -1):
            if low[root]:
                continue
            depth, w = -1, root
            while w >= 0 or depth >= 0:
                if w >= 0:
                    depth += 1
                    height += 1
                    unfinished[height], low[w] = w, height
                    call_height[depth], call_edge[depth] = height, offsets[w]
                v, w = unfinished[call_height[depth]], -1
                for edge in range(call_edge[depth], offsets[v + 1]):
                    if use[edge] and component[targets[edge]] < 0:
                        if not low[targets[edge]]:
                            w, call_edge[depth] = targets[edge], edge
                            break
                        low[v] = min(low[v], low[targets[edge]])
                if w >= 0:
                    continue
                if low[v] == call_height[depth]:
                    cyclic[count] = height > low[v] or _loops(offsets, targets, use, v)
                    while height >= call_height[depth]:
                        component[unfinished[height]] = count
                        height -= 1
                    count += 1
                depth -= 1
    return component_array, cyclic_array[:count]


def on_silent_cycle(offsets: Ints, labels: Ints, targets: Ints) -> Flags:
    """Which vertices lie on a cycle of edges with label 0."""
    component, cyclic = components(offsets, targets, labels == 0)
    return cyclic[component]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _loops(offsets: cython.int[::1], targets: cython.int[::1], use: cython.uchar[::1], v: cython.int) -> cython.bint:
    edge: cython.int
    for edge in range(offsets[v], offsets[v + 1]):  # noqa: SIM110
        if targets[edge] == v and use[edge]:
            return True
    return False


def contract(
    graph: tuple[Ints, Ints, Ints],
    block: cython.int[::1],
    members: cython.int[::1],
    new_label: cython.int[::1],
    keep_inert: cython.bint,
    into: tuple[Ints, Ints, Ints],
    first_block: cython.int,
) -> None:
    """Merge each block into one vertex. An edge with label 0 that stays inside its block is inert.

    `members` lists, block by block, the vertices whose edges count. Blocks are numbered from `first_block`,
    and their offsets, labels and targets are written `into` arrays that are filled up to that block.
    """
    offsets: cython.int[::1] = graph[0]
    labels: cython.int[::1] = graph[1]
    targets: cython.int[::1] = graph[2]
    new_offsets: cython.int[::1] = into[0]
    new_labels: cython.int[::1] = into[1]
    new_targets: cython.int[::1] = into[2]
    count: cython.int = new_offsets[first_block]
    i: cython.int
    own: cython.int
    edge: cython.int
    with cython.nogil:
        for i in range(members.shape[0]):
            own = block[members[i]]
            for edge in range(offsets[members[i]], offsets[members[i] + 1]):
                if keep_inert or labels[edge] or block[targets[edge]] != own:
                    new_labels[count] = new_label[labels[edge]]
                    new_targets[count] = block[targets[edge]] + first_block
                    count += 1
            new_offsets[first_block + own + 1] = count


def distinct(offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1]) -> tuple[Ints, Ints, Ints]:
    """Each state's transitions once, sorted by label and target."""
    arrays = (np.zeros_like(offsets), np.empty_like(labels), np.empty_like(targets))
    new_offsets: cython.int[::1] = arrays[0]
    new_labels: cython.int[::1] = arrays[1]
    new_targets: cython.int[::1] = arrays[2]
    own: Lists = Lists(0, 2 * int(np.diff(offsets).max(initial=0)))
    count: cython.int = 0
    target: cython.longlong
    state: cython.int
    i: cython.int
    with cython.nogil:
        for state in range(offsets.shape[0] - 1):
            for i in range(offsets[state], offsets[state + 1]):
                target = cython.cast(cython.longlong, targets[i])
                own.items[i - offsets[state]] = cython.cast(cython.longlong, labels[i]) << 32 | target
            for i in range(own.sort(0, offsets[state + 1] - offsets[state])):
                new_labels[count], new_targets[count] = own.items[i] >> 32, own.items[i] & 0x7FFFFFFF
                count += 1
            new_offsets[state + 1] = count
    return arrays[0], arrays[1][:count], arrays[2][:count]


def is_distinct(offsets: cython.int[::1], labels: cython.int[::1], targets: cython.int[::1]) -> bool:
    """Whether `distinct` would change nothing."""
    state: cython.int
    i: cython.int
    for state in range(offsets.shape[0] - 1):
        for i in range(offsets[state] + 1, offsets[state + 1]):
            if labels[i - 1] > labels[i] or (labels[i - 1] == labels[i] and targets[i - 1] >= targets[i]):
                return False
    return True


def in_order(block: cython.int[::1]) -> tuple[Ints, Ints]:
    """The blocks numbered anew, in the order of their lowest members; and those members."""
    arrays = (np.empty(block.shape[0], np.int32), np.empty(block.shape[0], np.int32))
    new_block: cython.int[::1] = arrays[0]
    lowest: cython.int[::1] = arrays[1]
    number: cython.int[::1] = np.full(np.max(block) + 1, -1, np.int32)
    count: cython.int = 0
    state: cython.int
    for state in range(block.shape[0]):
        if number[block[state]] < 0:
            number[block[state]], lowest[count] = count, state
            count += 1
        new_block[state] = number[block[state]]
    return arrays[0], arrays[1][:count]
