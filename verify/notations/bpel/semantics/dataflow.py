"""Forward analysis of an explored process: what is so in each state, whichever run leads there."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from heapq import heappop, heappush
from typing import Any, TypeVar

from verify.notations.bpel.semantics.space import Edge, Space
from verify.notations.bpel.semantics.steps import Step

Fact = TypeVar("Fact")


def spread(
    space: Space[Any],
    initial: Fact,
    after: Callable[[Fact, Sequence[Step]], Fact],
    joined: Callable[[int, Fact, Fact | None], Fact],
) -> dict[int, Fact]:
    """`joined` adds one way into a state to those that are known, if any. Outside loops each state is visited once."""
    leaving = defaultdict(list)
    for edge in space.edges:
        leaving[edge.source].append(edge)
    ranks = _ranks(leaving)
    facts = {0: after(initial, space.opening)}
    todo, waiting = [(ranks[0], 0)], {0}
    while todo:
        waiting.remove(source := heappop(todo)[1])
        for _, step, _, trail, target in leaving[source]:
            known = facts.get(target)
            facts[target] = joined(target, after(facts[source], (step, *trail)), known)
            if facts[target] != known and target not in waiting:
                heappush(todo, (ranks[target], target))
                waiting.add(target)
    return facts


def _ranks(leaving: Mapping[int, list[Edge]]) -> dict[int, int]:
    """Reverse postorder: a state ranks before its successors, but for those that close a loop."""
    ranks: dict[int, int] = {}
    seen, path = {0}, [(0, iter(leaving[0]))]
    while path:
        state, edges = path[-1]
        if edge := next((edge for edge in edges if edge.target not in seen), None):
            seen.add(edge.target)
            path.append((edge.target, iter(leaving[edge.target])))
        else:
            ranks[state] = -len(ranks)
            path.pop()
    return ranks
