"""Rules out that one operation derives a player, however states are copied before it.

Each operation is tried as an option that its state may take or leave at every visit. That allows all that copying
does, so if the player is bisimilar under no option, a script needs two edits.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from verify.checks.edits.sketch import Arc, Node, Sketch
from verify.graphs.search import grouped

_MOST_WORK = 1_000_000


def one_may_do(role: Sketch, player: Sketch) -> bool:
    """False only if no single operation derives the player. Large parties get the benefit of the doubt."""
    splits = sum(3 ** len(role.arcs[a.target]) for arcs in role.arcs for a in arcs if role.nodes[a.target].leads)
    if (role.size * len(player.alphabet()) + splits) * (role.size + player.size) > _MOST_WORK:
        return True
    return any(_fits(edited, state, forms, player) for edited, state, forms in _single_edits(role, player))


def _single_edits(role: Sketch, player: Sketch) -> Iterator[tuple[Sketch, int, list[Sequence[Arc]]]]:
    """The role with any new states, the edited state, and the arcs that an edited copy of it may have.

    Copying can double an arc beforehand, so one that a merge or a split replaces may also stay.
    """
    offered = {(player.kind(p), arc.label): arc for p, arcs in enumerate(player.arcs) for arc in arcs}
    ends = role.copy()
    for leads, final in product((False, True), repeat=2):
        ends.add(Node("new", leads, final))
    for state, arcs in enumerate(role.arcs):
        for (kind, label), added in offered.items():
            if kind == role.kind(state) and not kind[0] and label not in role.labels(state):
                yield ends, state, [(*arcs, added.to(target)) for target in range(len(ends.nodes))]
        for arc in arcs:
            rest, whole = tuple(other for other in arcs if other != arc), role.arcs[arc.target]
            if role.nodes[state].leads or any(other.label == arc.label for other in rest):
                yield role, state, [rest]
            for one, other in _halves(whole) if role.nodes[arc.target].leads else ():
                split = role.copy()
                halves = [arc.to(split.add(role.nodes[arc.target], half)) for half in (one, other)]
                yield split, state, [(*kept, *halves) for kept in (rest, arcs)]
        for pair in (pair for twins in role.twins(state).values() for pair in combinations(twins, 2)):
            if not any(role.nodes[arc.target].leads for arc in pair):
                merged, (first, second) = role.copy(), pair
                union = merged.add(role.nodes[first.target], role.arcs[first.target] + role.arcs[second.target])
                others = (*(arc for arc in arcs if arc not in pair), first.to(union))
                yield merged, state, [others + kept for kept in ((), (first,), (second,), pair)]


def _halves(arcs: Sequence[Arc]) -> Iterator[tuple[Sequence[Arc], Sequence[Arc]]]:
    """Each two parts that cover the arcs. They may overlap."""
    for sides in product(range(3), repeat=len(arcs)):
        one, other = ([arc for arc, side in zip(arcs, sides, strict=True) if side != out] for out in (0, 1))
        if one and other:
            yield one, other


def _fits(role: Sketch, edited: int, forms: Sequence[Sequence[Arc]], player: Sketch) -> bool:
    """Bisimilarity, where `edited` may each time have its own arcs or any of these forms."""
    options = [[arcs, *forms] if state == edited else [arcs] for state, arcs in enumerate(role.arcs)]
    by_menu = grouped(range(len(player.nodes)), lambda p: (player.kind(p), frozenset(player.labels(p))))
    alive = [
        (r, p, arcs)
        for r, each in enumerate(options)
        for arcs in each
        for p in by_menu.get((role.kind(r), frozenset(arc.label for arc in arcs)), ())
    ]

    def matched(own: Sequence[Arc], theirs: Sequence[Arc]) -> bool:
        met = [(a, b) for a in own for b in theirs if a.label == b.label and (a.target, b.target) in related]
        return {a for a, _ in met} == set(own) and {b for _, b in met} == set(theirs)

    while (0, 0) in (related := {(r, p) for r, p, _ in alive}):
        before, alive = len(alive), [(r, p, arcs) for r, p, arcs in alive if matched(arcs, player.arcs[p])]
        if len(alive) == before:
            return True
    return False
