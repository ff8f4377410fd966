"""A party in a form that is cheap to edit, and the equivalence under which its states are copied and folded."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, count, pairwise, repeat
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from verify.graphs.search import closure, grouped
from verify.model.automaton import Mark, Party, Transition
from verify.model.lts import LTS, TAU
from verify.model.source import Span
from verify.semantics.polarity import Marked, classes_of

Kind = tuple[bool, bool]
"""Whether a state leads, and whether it is final. No operation changes either."""


class Node(NamedTuple):
    name: str
    leads: bool
    final: bool
    at: Span | None = None


@dataclass(frozen=True, slots=True)
class Arc:
    """`step` is the transition from which the arc comes. Only its action and place still count."""

    label: str
    target: int
    step: Transition = field(compare=False)

    @property
    def peer(self) -> str | None:
        return self.step.peer

    def to(self, target: int) -> "Arc":
        return Arc(self.label, target, self.step)


@dataclass
class Sketch:
    nodes: list[Node] = field(default_factory=list)
    arcs: list[tuple[Arc, ...]] = field(default_factory=list)
    initial: int = 0

    @classmethod
    def of(cls, marked: Marked) -> Self:
        lts = marked.lts
        offsets, labels, targets = (array.tolist() for array in lts.graph)
        kinds = zip(marked.party.states.items(), marked.leads.tolist(), marked.final.tolist(), strict=True)
        every = [Arc(lts.actions[labels[t]], targets[t], marked.transition(t)) for t in range(lts.transitions)]
        return cls(
            [Node(name, leads, final, at) for (name, at), leads, final in kinds],
            [tuple(dict.fromkeys(every[offsets[s] : offsets[s + 1]])) for s in range(lts.states)],
            lts.initial,
        )

    def party(self, name: str = "") -> Party:
        """Every state is marked. The nodes' names must differ."""
        names = [node.name for node in self.nodes]
        return Party(
            name,
            {node.name: node.at for node in self.nodes},
            names[self.initial],
            frozenset(node.name for node in self.nodes if node.final),
            [
                Transition(names[state], names[arc.target], arc.step.action, at=arc.step.at)
                for state, arcs in enumerate(self.arcs)
                for arc in arcs
            ],
            {node.name: Mark.LEAD if node.leads else Mark.FOLLOW for node in self.nodes},
        )

    def add(self, node: Node, arcs: Iterable[Arc] = ()) -> int:
        self.nodes.append(node)
        self.arcs.append(tuple(arcs))
        return len(self.nodes) - 1

    def copy(self) -> Self:
        return replace(self, nodes=list(self.nodes), arcs=list(self.arcs))

    def kind(self, state: int) -> Kind:
        return self.nodes[state].leads, self.nodes[state].final

    def labels(self, state: int) -> set[str]:
        return {arc.label for arc in self.arcs[state]}

    def alphabet(self) -> set[str]:
        return {arc.label for arcs in self.arcs for arc in arcs}

    def twins(self, state: int) -> dict[str, list[Arc]]:
        """The state's arcs, grouped by action."""
        return grouped(self.arcs[state], attrgetter("label"))

    @property
    def deterministic(self) -> bool:
        return all(len(self.labels(state)) == len(arcs) for state, arcs in enumerate(self.arcs))

    @property
    def size(self) -> int:
        return len(self.nodes) + sum(map(len, self.arcs))

    def reachable(self) -> list[int]:
        """In breadth-first order."""
        return list(closure([self.initial], lambda state: (arc.target for arc in self.arcs[state])))

    def folded(self, colours: Sequence[Hashable] = (), *, unreachable: bool = False) -> "Sketch":
        """One node for each class, the initial one first. Nodes of different colours stay apart."""
        (block,) = classes(self, colours=colours)
        firsts: dict[int, int] = {}
        for state in [*self.reachable(), *(range(len(self.nodes)) if unreachable else ())]:
            firsts.setdefault(block[state], state)
        numbers, members = {each: number for number, each in enumerate(firsts)}, list(firsts.values())
        arcs = [tuple(dict.fromkeys(arc.to(numbers[block[arc.target]]) for arc in self.arcs[s])) for s in members]
        return Sketch([self.nodes[member] for member in members], arcs)

    def named_apart(self, taken: Iterable[str] = ()) -> "Sketch":
        """The first node of each name keeps it, and the others get a number that no state has."""
        used, seen, nodes = {*taken, *(node.name for node in self.nodes)}, dict[str, int](), []
        for node in self.nodes:
            name = node.name
            while node.name in seen and name in used:
                seen[node.name] += 1
                name = f"{node.name}_{seen[node.name]}"
            seen.setdefault(node.name, 1)
            used.add(name)
            nodes.append(node._replace(name=name))
        return replace(self, nodes=nodes, arcs=list(self.arcs))


def classes(*sketches: Sketch, colours: Sequence[Hashable] = ()) -> list[list[int]]:
    """Each node's class under strong bisimilarity that respects marks and finality, numbered across the sketches."""
    firsts = list(accumulate((len(sketch.nodes) for sketch in sketches), initial=0))
    # Each node starts with a loop that shows its kind and colour.
    numbers: defaultdict[Hashable, int] = defaultdict(count(1).__next__)
    tints, offsets, labels, targets = chain(colours, repeat(None)), [0], [], []
    for sketch, first in zip(sketches, firsts, strict=False):
        for state, (node, arcs) in enumerate(zip(sketch.nodes, sketch.arcs, strict=True), first):
            labels.append(numbers[node.leads, node.final, next(tints)])
            targets.append(state)
            for arc in arcs:
                labels.append(numbers[arc.label])
                targets.append(first + arc.target)
            offsets.append(len(labels))
    graph = np.array(offsets, np.int32), np.array(labels, np.int32), np.array(targets, np.int32)
    block = classes_of(LTS(*graph, (TAU, *map(str, numbers.values()))))
    return [block[start:end] for start, end in pairwise(firsts)]


def equivalent(left: Sketch, right: Sketch) -> bool:
    first, second = classes(left, right)
    return first[left.initial] == second[right.initial]


class Effort:
    """How much more a search for something shorter may do, counted in states and transitions looked at."""

    OVERHEAD = 50
    """What any one look costs, however small the party."""

    def __init__(self, limit: int) -> None:
        self.left = limit

    def spend(self, size: int) -> bool:
        self.left -= size + self.OVERHEAD
        return self.left >= 0

    @property
    def exhausted(self) -> bool:
        return self.left < 0
