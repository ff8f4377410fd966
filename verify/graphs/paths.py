"""Shortest paths and cycles in a system that is already explored. Each costs a few breadth-first searches."""

from collections.abc import Sequence

import numpy as np

from verify.kernels.graph import breadth_first, components, filtered, path_through, path_to
from verify.model.lts import LTS, Flags, Ints, Numbers


def reached(offsets: Ints, targets: Ints, roots: Numbers) -> Flags:
    flags: Flags = breadth_first(offsets, targets, roots)[1] != -2
    return flags


def shortest_run(lts: LTS, state: int, roots: Sequence[int] = (0,)) -> Ints:
    """The transitions from one of the roots to a state that they reach."""
    return path_to(lts.offsets, breadth_first(lts.offsets, lts.targets, list(roots))[1], state)


def lasso_from(lts: LTS, state: int) -> tuple[list[int], list[int]]:
    """The transitions to the nearest cycle, of which there must be one, and those round it."""
    component, cyclic = components(lts.offsets, lts.targets)
    order, via = breadth_first(lts.offsets, lts.targets, [state])
    entry = int(order[cyclic[component[order]].argmax()])
    return path_to(lts.offsets, via, entry).tolist(), loop_at(lts, entry, within(lts, component, cyclic))


def loop_at(lts: LTS, state: int, inside: Flags, marks: Sequence[Flags] = ()) -> list[int]:
    """A short cycle along the transitions `inside` one strongly connected part, with a transition of each mark."""
    kept = np.flatnonzero(inside)
    offsets, _, targets = filtered(lts.graph, inside)
    wanted = [mark[kept] for mark in marks]
    cycle: list[int] = []

    def go(start: int, goals: Flags) -> int:
        cycle.extend(path_through(offsets, targets, start, goals).tolist())
        return int(targets[cycle[-1]])

    here = state
    while wanted := [mark for mark in wanted if not mark[cycle].any()]:
        here = go(here, np.logical_or.reduce(wanted))
    if here != state or not cycle:
        go(here, targets == state)
    transitions: list[int] = kept[cycle].tolist()
    return transitions


def within(lts: LTS, component: Ints, chosen: Flags) -> Flags:
    """The transitions that stay inside one of the chosen strongly connected components."""
    ends = component[lts.targets]
    inside: Flags = chosen[ends] & (ends == np.repeat(component, np.diff(lts.offsets)))
    return inside
