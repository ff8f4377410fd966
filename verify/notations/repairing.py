"""What the repairs of all notations share: what is near a fault, and what a step may have been meant to be."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Generic, TypeVar

from verify.graphs.search import multimap, nearest_first
from verify.model.automaton import Action
from verify.model.repairs import DOUBT, FAR, Clues, Menu, use_of

Node = TypeVar("Node", bound=Hashable)

_MOST_CHOICES = 24
_LIKELY = 1.5 * DOUBT
"""The most doubt with which an action is still added."""


def near_the_fault(
    seen: Iterable[tuple[Node, float]], neighbours: Callable[[Node], Iterable[tuple[Node, float]]], most: int
) -> dict[Node, float]:
    """A witness leaves much out, so what is beside one of its places is near too.

    This is Dijkstra's algorithm, stopped at the `most` nearest.
    """
    order, nearest = count(), dict[Node, float]()
    queue = sorted((distance, next(order), node) for node, distance in seen)
    while queue and queue[0][0] < FAR and len(nearest) < most:
        distance, _, node = heapq.heappop(queue)
        if node not in nearest:
            nearest[node] = distance
            for other, gap in neighbours(node):
                if other not in nearest:
                    heapq.heappush(queue, (distance + gap, next(order), other))
    return nearest


def new_names(old: Action | None, own: Iterable[Action], clues: Clues) -> Iterator[tuple[Action, float]]:
    """The actions that a step might have been meant to do, among those of the others and the file's `own`."""
    trust = clues.trust(use_of(old)) if old else DOUBT
    names = {use_of(action): (action, 3 * DOUBT) for action in islice(own, _MOST_CHOICES)}
    names |= {use_of(action): (action, doubt) for action, doubt in reversed([*clues.meant.items()])}
    for action, doubt in names.values():
        if not old or action.message != old.message:
            yield action, doubt + trust + 2 * DOUBT * bool(old and action.direction is not old.direction)


def missing(clues: Clues) -> Iterator[tuple[Action, float]]:
    """The actions that are likely enough to be added."""
    return ((action, doubt) for action, doubt in clues.meant.items() if doubt < _LIKELY)


class Targets(Generic[Node]):
    """The places to which a step may lead: states, definitions or the nodes of a diagram."""

    def __init__(
        self,
        arcs: Collection[tuple[Node, Node]],
        loose: Iterable[Node],
        menus: Mapping[Node, Menu] = {},
        anywhere: Sequence[Node] = (),
    ) -> None:
        """The `loose` nodes look as if a step should lead to them. Those of `anywhere` are near every node."""
        self._anywhere = anywhere
        self._neighbours = multimap([*arcs, *((target, source) for source, target in arcs)])
        self._entered = Counter(target for source, target in arcs if source != target)
        self._loose, self._menus = list(islice(loose, _MOST_CHOICES)), menus
        self._by_menu = multimap((frozenset(menu), node) for node, menu in menus.items())

    def around(self, node: Node, sequels: Sequence[Menu] = ()) -> dict[Node, float]:
        """Each with its doubt: first those that are loose or go on as the others expect, then the nearest."""
        near = islice(nearest_first([node], lambda one: self._neighbours.get(one, ())), _MOST_CHOICES)
        fitting = (one for menu in sequels for one in self._by_menu.get(frozenset(menu), ())[:_MOST_CHOICES])
        doubts = dict.fromkeys([*fitting, *self._anywhere], DOUBT / 2)
        doubts |= {one: DOUBT * (0.2 + rank / 40) for rank, one in enumerate(near)}
        doubts[node] += DOUBT / 4
        doubts |= dict.fromkeys(self._loose, -DOUBT / 5)
        return {one: doubt + self._misfit(one, sequels) for one, doubt in doubts.items()}

    def instead_of(self, source: Node, target: Node, sequels: Sequence[Menu] = ()) -> dict[Node, float]:
        """Where else a step might lead. One that leads where the others expect is hardly wrong."""
        trust = self.loss(source, target) + DOUBT * bool(sequels and not self._misfit(target, sequels))
        return {one: doubt + trust for one, doubt in self.around(source, sequels).items() if one != target}

    def loss(self, source: Node, target: Node) -> float:
        """To take away the only step to a node cuts it off, which only hides what should be mended."""
        return DOUBT * (self._entered[target] == 1 and source != target)

    def _misfit(self, node: Node, sequels: Sequence[Menu]) -> float:
        """By the Jaccard distance from the node's menu to the nearest that is expected."""
        own = self._menus.get(node, frozenset())
        return 2 * DOUBT * min((len(own ^ menu) / (len(own | menu) or 1) for menu in sequels), default=0.0)
