"""Bisimilarity classes, and the quotients that they give.

A final mark, and under the divergence-preserving relations a silent cycle, counts as a visible self-loop.
Weak bisimilarity is decided on the branching quotient, which is smaller and often settles the question.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from itertools import accumulate, count
from typing import Self

import numpy as np
from numpy.typing import NDArray

from verify.kernels.graph import (
    breadth_first,
    components,
    contract,
    distinct,
    filtered,
    group_by,
    in_order,
    is_breadth_first,
    is_distinct,
)
from verify.kernels.refinement.consing import acyclic_blocks, consed
from verify.kernels.refinement.inductive import Inductive
from verify.kernels.refinement.saturated import Saturated
from verify.kernels.threads import each_if_large
from verify.model.lts import LTS, SILENT, TAU, Flags, Ints, Origin
from verify.model.steps import State, Step

Arrays = tuple[Ints, Ints, Ints]
Alphabet = tuple[Sequence[str], Sequence[Ints]]
Merging = tuple[Ints, Ints, Flags]
"""Each state's block, the states in the order of their blocks, and which blocks are silent cycles."""


class Bisimilarity(StrEnum):
    WEAK = "weak"
    STRONG = "strong"
    BRANCHING = "branching"
    DIVERGENCE_WEAK = "divergence-weak"
    DIVERGENCE_BRANCHING = "divergence-branching"

    @property
    def strong(self) -> bool:
        return self is Bisimilarity.STRONG

    @property
    def weak(self) -> bool:
        return self.endswith("weak")

    @property
    def divergence(self) -> bool:
        return self.startswith("divergence")


@dataclass(frozen=True)
class Union:
    """Systems side by side, with shared labels and some states merged.

    State `s` of system `i` is the vertex `vertices[i][s]`, and its label `a` is `labels[i][a]`. The two
    labels after the last action are the marks.
    """

    graph: Arrays
    actions: Sequence[str]
    labels: Sequence[Ints]
    vertices: Sequence[Ints]
    initial: Sequence[int]
    """Each system's initial vertex."""

    @property
    def final_mark(self) -> int:
        return len(self.actions)

    @property
    def cycle_mark(self) -> int:
        return len(self.actions) + 1

    def modality(self, label: int) -> frozenset[str | None]:
        """What stands between a formula's brackets for this label. A mark is reached silently."""
        return frozenset([self.actions[label] if SILENT < label < self.final_mark else None])

    @classmethod
    def of(cls, systems: Sequence[LTS], relation: Bisimilarity, alphabet: Alphabet | None = None) -> Self:
        """Unless the relation is strong, silent cycles are merged and silent steps lead to lower vertices."""
        shrink = partial(_shrunk, branching=not relation.strong)
        shrunk = each_if_large(shrink, systems, sum(lts.transitions for lts in systems))
        union = cls._joined([lts for lts, _ in shrunk], relation, alphabet or shared_labels(systems))
        pairs = zip(union.vertices, shrunk, strict=True)
        return replace(union, vertices=[vertex if block is None else vertex[block] for vertex, (_, block) in pairs])

    @classmethod
    def _joined(cls, systems: Sequence[LTS], relation: Bisimilarity, alphabet: Alphabet) -> Self:
        actions, labels = alphabet
        is_plain = relation.strong or not any(has_silent_steps(lts.graph) for lts in systems)
        blocks = _no_blocks if is_plain else _silent_cycles
        merged = each_if_large(blocks, systems, sum(lts.transitions for lts in systems))
        if is_plain and len(systems) == 1 and (labels[0] == np.arange(len(labels[0]))).all():
            graph, vertices = systems[0].graph, [merged[0][0]]
        else:
            graph, vertices = _side_by_side(systems, labels, merged, is_plain)
        initial = [int(vertex[lts.initial]) for lts, vertex in zip(systems, vertices, strict=True)]
        union = cls(graph, actions, labels, vertices, initial)
        if all(lts.final is not None for lts in systems):
            final = np.concatenate([vertex[lts.final] for lts, vertex in zip(systems, vertices, strict=True)])
            union = union._marking(np.flatnonzero(np.bincount(final)), union.final_mark)
        if relation.divergence:
            union = union._marking(
                np.flatnonzero(np.concatenate([cyclic for _, _, cyclic in merged])), union.cycle_mark
            )
        return union

    @classmethod
    def unjoined(cls, systems: Sequence[LTS], alphabet: Alphabet) -> Self:
        """For moves that are already known: shared labels, each state its own vertex, and no graph."""
        vertices = [np.arange(lts.states, dtype=np.int32) for lts in systems]
        return cls(_room(0, 0), *alphabet, vertices, [lts.initial for lts in systems])

    def blocks(self, *, branching: bool) -> Ints:
        """Each vertex's class under branching or else strong bisimilarity."""
        branching = branching and has_silent_steps(self.graph)
        if not branching and (found := acyclic_blocks(self.graph)) is not None:
            return found
        partition = Inductive(*self.graph, branching=branching)
        partition.refine()
        block: Ints = partition.result()[0]
        return block

    def merged(self, block: Ints, *, by_lowest: bool, keep_inert: bool = False) -> Self:
        """Each block as one vertex, in the order of their lowest members.

        In a strong or branching bisimulation, the lowest member has all its block's steps: hence `by_lowest`.
        """
        block, lowest = in_order(block)
        graph = _room(len(lowest), len(self.graph[1]))
        same_labels = np.arange(self.cycle_mark + 1, dtype=np.int32)
        contract(
            self.graph,
            block,
            lowest if by_lowest else group_by(block, len(lowest))[1],
            same_labels,
            keep_inert,
            graph,
            0,
        )
        return replace(
            self,
            graph=distinct(*_trimmed(graph, len(lowest))),
            vertices=[block[v] for v in self.vertices],
            initial=block[self.initial].tolist(),
        )

    def as_lts(self) -> LTS:
        """With the marks turned back into final states and silent loops."""
        _, labels, targets = self.graph
        if labels.max(initial=SILENT) < self.final_mark:
            return LTS(*self.graph, self.actions, final=np.zeros(len(self.graph[0]) - 1, np.bool_))
        marks, final = labels == self.final_mark, np.zeros(len(self.graph[0]) - 1, np.bool_)
        final[targets[marks]] = True
        offsets, labels, targets = filtered(self.graph, ~marks)
        labels[labels == self.cycle_mark] = SILENT
        return LTS(offsets, labels, targets, self.actions, final=final)

    def _marking(self, marked: NDArray[np.integer], label: int) -> Self:
        offsets, labels, targets = self.graph
        ends = offsets[marked + 1]
        shifted = offsets + np.searchsorted(marked, np.arange(len(offsets))).astype(np.int32)
        return replace(self, graph=(shifted, np.insert(labels, ends, label), np.insert(targets, ends, marked)))


@dataclass(frozen=True)
class Quotient(Origin):
    """Each state of `original` is in the state `block` of the quotient, which shows its first member."""

    original: LTS
    block: Ints
    graph: Arrays

    def state(self, number: int) -> State:
        return self.original.state(int(self._members(number)[0]))

    def step(self, source: int, transition: int) -> Step:
        original, (_, labels, targets) = self.original, self.graph
        for member in self._members(source):
            for taken in original.leaving(member):
                if (original.labels[taken], self.block[original.targets[taken]]) == (
                    labels[transition],
                    targets[transition],
                ):
                    return original.step(taken)
        raise AssertionError("a quotient has only the steps of its members")

    def _members(self, number: int) -> Ints:
        starts, members = self._groups
        return members[starts[number] : starts[number + 1]]

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        return group_by(self.block, len(self.graph[0]))  # One more, for states that were dropped.


def shared_labels(systems: Sequence[LTS]) -> Alphabet:
    """The actions of all the systems, and for each system the position of each of its labels among them."""
    numbers: dict[str, int] = defaultdict(count(1).__next__)
    tables = [np.array([SILENT, *map(numbers.__getitem__, lts.actions[1:])], np.int32) for lts in systems]
    return (TAU, *numbers), tables


def has_silent_steps(graph: Arrays) -> bool:
    """With none, every bisimilarity is the strong one."""
    return bool(graph[1].min(initial=1) == SILENT)


def minimized(lts: LTS, relation: Bisimilarity) -> LTS:
    """The quotient of all the states. Its origin is a `Quotient`, and its labels are those of `lts`."""
    union = Union.of([lts], relation, (lts.actions, [np.arange(len(lts.actions), dtype=np.int32)]))
    union = union.merged(union.blocks(branching=not relation.strong), by_lowest=True, keep_inert=relation.strong)
    if relation.weak and has_silent_steps(union.graph):
        weak = Saturated(*union.graph, weak=True)
        weak.refine()
        union = union.merged(weak.result()[0], by_lowest=False)
    (block,), quotient = union.vertices, union.as_lts()
    return _as_quotient(lts, block, quotient.graph, None if lts.final is None else quotient.final)


def reachable(lts: LTS) -> LTS:
    """The reachable states in a breadth-first order. Explorers give one, and then nothing is copied."""
    if lts.initial == 0 and is_breadth_first(lts.offsets, lts.targets):
        return lts
    order, _ = breadth_first(lts.offsets, lts.targets, [lts.initial])
    block = np.full(lts.states, len(order), np.int32)
    block[order] = np.arange(len(order))
    return _represented(lts, block, order)


def tidied(lts: LTS) -> LTS:
    """The `reachable` states, with each transition once and no unused action."""
    lts = reachable(lts)
    if not is_distinct(*lts.graph):
        lts = _as_quotient(lts, np.arange(lts.states, dtype=np.int32), distinct(*lts.graph), lts.final)
    used = frozenset(lts.used_actions())
    return lts.renamed([action if action in used else None for action in lts.actions])


def _shrunk(lts: LTS, branching: bool) -> tuple[LTS, Ints | None]:
    """An equivalent system and each state's number in it, if one pass finds a much smaller one."""
    found = consed(lts.graph, lts.final, branching)
    return (lts, None) if found is None else (_represented(lts, *found), found[0])


def _represented(lts: LTS, block: Ints, members: Ints) -> LTS:
    """Each block as a state with the transitions of one member."""
    graph = _room(len(members), lts.transitions)
    contract(lts.graph, block, members, np.arange(len(lts.actions), dtype=np.int32), True, graph, 0)
    return _as_quotient(lts, block, _trimmed(graph, len(members)), None if lts.final is None else lts.final[members])


def _as_quotient(lts: LTS, block: Ints, graph: Arrays, final: Flags | None) -> LTS:
    offsets, labels, targets = graph
    initial, origin = int(block[lts.initial]), Quotient(lts, block, graph)
    return replace(lts, offsets=offsets, labels=labels, targets=targets, initial=initial, final=final, origin=origin)


def _side_by_side(
    systems: Sequence[LTS], tables: Sequence[Ints], merged: Sequence[Merging], keep_inert: bool
) -> tuple[Arrays, list[Ints]]:
    """One graph, and each system's vertices. Each fills its own stretch at once, and the gaps are closed later."""
    firsts = [0, *accumulate(len(cyclic) for _, _, cyclic in merged)]
    starts = [0, *accumulate(lts.transitions for lts in systems)]
    graph = offsets, labels, targets = _room(firsts[-1], starts[-1])

    def fill(i: int) -> Ints:
        (block, members, _), ends = merged[i], np.zeros(firsts[i + 1] + 1, np.int32)
        into = (ends, labels[starts[i] :], targets[starts[i] :])
        contract(systems[i].graph, block, members, tables[i], keep_inert, into, firsts[i])
        block += firsts[i]
        return ends[firsts[i] :]

    for first, start, ends in zip(firsts, starts, each_if_large(fill, range(len(systems)), starts[-1]), strict=False):
        at, count = int(offsets[first]), int(ends[-1])
        offsets[first : first + len(ends)] = ends + at
        for column in (labels, targets) if at < start else ():
            column[at : at + count] = column[start : start + count]
    return _trimmed(graph, firsts[-1]), [block for block, _, _ in merged]


def _no_blocks(lts: LTS) -> Merging:
    return (
        np.arange(lts.states, dtype=np.int32),
        np.arange(lts.states, dtype=np.int32),
        np.zeros(lts.states, np.bool_),
    )


def _silent_cycles(lts: LTS) -> Merging:
    block, cyclic = components(lts.offsets, lts.targets, lts.labels == SILENT)
    return block, group_by(block, len(cyclic))[1], cyclic


def _room(states: int, transitions: int) -> Arrays:
    return np.zeros(states + 1, np.int32), np.empty(transitions, np.int32), np.empty(transitions, np.int32)


def _trimmed(graph: Arrays, states: int) -> Arrays:
    offsets, labels, targets = graph
    return offsets[: states + 1], labels[: offsets[states]], targets[: offsets[states]]
