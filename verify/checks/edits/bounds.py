"""A number of edits that no script from a role to a player can go below.

Write `r < p` if `p` conforms to `r`, leaving aside the way to finish. Every operation goes up in that order. So if
one trace leads a deterministic role to `r` and the player to `p`, each difference between the two is made by an
operation on some state `m` with `r < m < p`. One operation can serve two such pairs only if `r1 < p2` and `r2 < p1`;
pairs for which that fails each need their own.

Two more bounds hold with twins too. One counts the kinds of state and of transition that only the player has. The
other tries each single operation, on any number of equivalent copies of its state.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from verify.checks.edits.single import one_may_do
from verify.checks.edits.sketch import Kind, Sketch, classes
from verify.graphs.search import multimap, nearest_first

Pair = tuple[int, int]
_MOST_COMPARISONS = 300_000


def lower_bound(role: Sketch, player: Sketch) -> int:
    """Both are folded, and the player conforms to the role without being equivalent to it."""
    bound = max(_by_novelty(role, player), _by_pairs(role, player) if role.deterministic else 0)
    return bound if bound > 1 else 2 - one_may_do(role, player)


def _shapes(sketch: Sketch, states: Iterable[int] | None = None) -> set[tuple[Kind, str, Kind]]:
    """What is left of each transition when states are known by their kinds. Only an addition makes a new one."""
    states = range(len(sketch.nodes)) if states is None else states
    return {(sketch.kind(s), arc.label, sketch.kind(arc.target)) for s in states for arc in sketch.arcs[s]}


def _menus(sketch: Sketch) -> set[tuple[Kind, frozenset[str]]]:
    """Each state's kind and actions. A split makes two new menus, and any other operation at most one."""
    return {(sketch.kind(s), frozenset(sketch.labels(s))) for s, arcs in enumerate(sketch.arcs) if arcs}


def _by_novelty(role: Sketch, player: Sketch) -> int:
    shapes = [leads for (leads, _), _, _ in _shapes(player) - _shapes(role)]
    menus = [leads for (leads, _), _ in _menus(player) - _menus(role)]
    following = max(shapes.count(False), menus.count(False))
    # Only an addition gives a new trace, and only a drop takes one away.
    additions = max(following + shapes.count(True), _has_more_traces(player, role))
    return max(additions + _has_more_traces(role, player), following + (menus.count(True) + 1) // 2)


def _by_pairs(role: Sketch, player: Sketch) -> int:
    known, wanted = role.alphabet(), player.alphabet()
    order = _Order(role, player)
    pairs = list(order.reachable((0, 0)))
    added = multimap((label, (r, p)) for r, p in pairs for label in player.labels(p) - role.labels(r))
    dropped = multimap((label, (r, p)) for r, p in pairs for label in role.labels(r) - player.labels(p))
    narrowed = [(r, p) for r, p in pairs if role.labels(r) - player.labels(p)]

    # A state above none of the role's is new, so each of its actions was added, and to a state of its own kind.
    own, theirs = classes(role, player)
    explained = {theirs[p] for _, p in pairs}.union(own)
    new = [p for p in range(len(player.nodes)) if theirs[p] not in explained and order.above_none(p)]
    built = _shapes(player, new)
    elsewhere = wanted - known - added.keys() - {label for _, label, _ in built}
    additions = sum(len(order.independent(added[label])) for label in sorted(added)) + len(built) + len(elsewhere)

    # A split takes many choices from a state at once, though not from the initial one, which no transition enters.
    apart = order.independent(narrowed)
    drops = len(apart) + max(0, len(role.labels(0) - player.labels(0)) - 1)
    if player.deterministic:
        # Then either a twin is dropped as well, or every half of every split survives and loses its actions singly.
        singly = sum(len(order.independent(dropped[label])) for label in sorted(dropped))
        each = sum(min(2, len(role.labels(r) - player.labels(p))) for r, p in apart)
        drops = max(drops, min(drops + 1, singly), each)
    return additions + drops


def _has_more_traces(left: Sketch, right: Sketch) -> bool:
    """Whether a search within the limit finds a trace of `left` that `right` lacks."""

    def following(pair: tuple[int, frozenset[int]]) -> Iterator[tuple[int, frozenset[int]]]:
        offers = [right.twins(other) for other in pair[1]]
        for arc in left.arcs[pair[0]]:
            yield arc.target, frozenset(each.target for offer in offers for each in offer.get(arc.label, ()))

    found = nearest_first([(left.initial, frozenset([right.initial]))], following)
    return not all(others for _, others in islice(found, _MOST_COMPARISONS // 10))


class _Order:
    """`r < p` for a deterministic role. Past a limit every pair is taken to be in order, which only weakens bounds."""

    def __init__(self, role: Sketch, player: Sketch) -> None:
        self.role, self.player = role, player
        self.left = _MOST_COMPARISONS

    def reachable(self, start: Pair) -> Iterable[Pair]:
        return nearest_first([start], self._following)

    def _following(self, pair: Pair) -> Iterable[Pair]:
        targets = {arc.label: arc.target for arc in self.role.arcs[pair[0]]}
        return ((targets[arc.label], arc.target) for arc in self.player.arcs[pair[1]] if arc.label in targets)

    def below(self, start: Pair) -> bool:
        for r, p in self.reachable(start):
            self.left -= 1
            if self.left < 0:
                break
            one, other = self.role.nodes[r], self.player.nodes[p]
            expected, offered = self.role.labels(r), self.player.labels(p)
            fits = offered <= expected if one.leads else offered >= expected
            if not fits or one.leads != other.leads or one.final != other.final:
                return False
        return True

    def above_none(self, p: int) -> bool:
        return not any(self.below((r, p)) for r in range(len(self.role.nodes)))

    def independent(self, pairs: Iterable[Pair]) -> list[Pair]:
        """A set of these pairs, the first among them, no two of which can share an operation."""
        chosen: list[Pair] = []
        for r, p in pairs:
            if not any(self.below((r, q)) and self.below((s, p)) for s, q in chosen):
                chosen.append((r, p))
        return chosen
