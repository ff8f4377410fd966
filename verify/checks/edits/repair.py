"""Builds a patch: picks the changes to allow, narrows the variants that then win down to one, and draws it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from verify.checks.edits.cores import NARROWING, Search, is_affordable
from verify.checks.edits.partners import Knowledge
from verify.checks.edits.sketch import Arc, Effort, Node, Sketch
from verify.checks.edits.variants import NEW, Game, Kind, Need, Position, Solution, Stance, TooLarge
from verify.graphs.search import nearest_first

_SMALL_PARTY = 200
"""Up to so many states and transitions, the search is quick enough to go first."""
_MOST_REBUILT = 500
"""When all else is too large, a party of up to so many states is patched with no regard to cost."""


def anything(game: Game, pins: dict[Hashable, Any] | None = None) -> Solution:
    """The most permissive variant. A new state can do whatever a copy of an old one can."""
    return Solution(game, lambda _: True, [NEW], pins or {})


def attempts(game: Game, effort: Effort) -> Iterator[Iterator[Sketch]]:
    """Patches by a quick method, if the party is large, and then by a search. Some variant must win.

    Each method gives one that changes states in place, which may not work, and then one with copies.
    """
    direct = _direct(game) if game.party.size > _SMALL_PARTY else None
    if direct and direct.won:
        yield _sketches(direct)
    try:
        solution = _cheapest(game, effort, needed=not (direct and direct.won))
    except TooLarge:
        solution = None if direct else _direct(game)
    if solution and solution.won:
        yield _sketches(solution)
    elif len(game.party.nodes) <= _MOST_REBUILT and not (direct and direct.won):
        yield _sketches(_narrowed(lambda pins: anything(game, pins)))


def _sketches(solution: Solution) -> Iterator[Sketch]:
    copies, origins = _unfolded(solution)
    yield _in_place(solution.game.party, copies, origins)
    yield copies.folded(origins)


def _cheapest(game: Game, effort: Effort, *, needed: bool) -> Solution | None:
    """If the search is cut short, the changes that it did find are used, and new states are built freely if need be.

    Unless a patch is still `needed`, it gives up where it has no prospect of a cheap one.
    """

    def solver(allowed: Callable[[Need], bool]) -> Callable[[dict[Hashable, Any]], Solution]:
        return lambda pins: Solution(game, allowed, game.targets, pins, most)

    most, unchanged = max(NARROWING, effort.left), Solution(game, lambda _: False, [], {})

    # The commonest fault, one missing transition, needs no search.
    missing = [need for need in unchanged.denied if need.kind is Kind.ADD]
    if len(missing) == 1 and (solution := _narrowed(solver(missing.__contains__))).won:
        return solution
    if not (needed or is_affordable(game, effort)):
        return None
    search = Search(game, lambda need: need.kind is not Kind.SPLIT and need, effort)
    if search.chosen is None and search.promising is None and not needed:
        return None
    bought = search.chosen if search.chosen is not None else search.promising or search.greedy()
    solution = _narrowed(solver(search.allowing(bought, generous=False)))
    return solution if solution.won else _narrowed(solver(search.allowing(bought, generous=True)))


def _direct(game: Game) -> Solution:
    """Mend each fault where it shows, in linear time.

    An added action goes to a state in which the party already meets the partners as they then are, or to a new one.
    """
    homes: dict[Knowledge, list[int]] = defaultdict(lambda: [NEW])
    for position in Solution(game, lambda _: True, [], {}).alive:
        homes.setdefault(position.knowledge, [position.state])
    return _narrowed(lambda pins: Solution(game, lambda _: True, homes, pins))


def _narrowed(solve: Callable[[dict[Hashable, Any]], Solution]) -> Solution:
    """Settle each open choice on its first option that still wins. One that needs several keeps them, as twins."""
    effort = Effort(NARROWING)
    pins: dict[Hashable, Any] = {}
    settled: set[Hashable] = set()
    solution = solve(pins)
    while choice := next((c for c in _choices(solution) if c[0] not in settled and c[1][1:]), None):
        point, options = choice
        settled.add(point)
        for option in options:
            if not effort.spend(solution.size):
                return solution
            if (narrower := solve({**pins, point: option})).won:
                pins[point], solution = option, narrower
                break
    return solution


def _choices(solution: Solution) -> Iterator[tuple[Hashable, Sequence[Any]]]:
    for stance in _reached(solution):
        yield stance.position, solution.alive[stance.position]
        state = stance.position.state
        if state == NEW and stance.leads:
            yield stance, [branch for branch in stance.branches if solution.options(branch)]
        # An added action is most like the state's others, so their targets are tried first.
        usual = {arc.target for branch in stance.branches for arc in branch.arcs}
        for branch in (branch for branch in stance.branches if not branch.arcs):
            options = sorted(
                solution.options(branch),
                key=lambda option: (option.state == NEW, _changes(solution, option), option.state not in usual),
            )
            yield stance.need(Kind.ADD, branch.label), [option.state for option in options]
            yield branch, options


def _changes(solution: Solution, position: Position) -> int:
    """How many transitions the position adds or drops, at the least."""
    stances = solution.alive[position]
    return min(sum(bool(b.arcs) != bool(solution.options(b)) for b in stance.branches) for stance in stances)


def _reached(solution: Solution) -> Iterator[Stance]:
    def following(stance: Stance) -> Iterator[Stance]:
        return (after for branch in stance.branches for p in solution.options(branch) for after in solution.alive[p])

    return nearest_first(solution.alive[solution.game.start][:1], following)


def _unfolded(solution: Solution) -> tuple[Sketch, list[int]]:
    """A node for each stance, and the party's state of which it is a copy."""
    party, stances = solution.game.party, list(_reached(solution))
    numbers = {stance: number for number, stance in enumerate(stances)}
    sketch = Sketch()
    for stance in stances:
        state = stance.position.state
        arcs = [
            Arc(
                branch.label,
                numbers[target],
                next((a.step for a in branch.arcs if a.target == option.state), branch.step),
            )
            for branch in stance.branches
            for option in solution.options(branch)
            for target in solution.alive[option]
        ]
        sketch.add(Node(_new_name(party), stance.leads, stance.final) if state == NEW else party.nodes[state], arcs)
    return sketch, [stance.position.state for stance in stances]


def _in_place(party: Sketch, copies: Sketch, origins: Sequence[int]) -> Sketch:
    """The party, with whatever any copy of a state drops or adds done to the state itself."""
    patched = party.copy()
    homes = [patched.add(node) if state == NEW else state for node, state in zip(copies.nodes, origins, strict=True)]
    for home, arcs in zip(homes, copies.arcs, strict=True):
        own = party.labels(home) if home < len(party.nodes) else set()
        moved = dict.fromkeys(arc.to(homes[arc.target]) for arc in arcs)
        kept = [arc for arc in patched.arcs[home] if arc in moved or arc.label not in own]
        taken = own | patched.labels(home)
        patched.arcs[home] = (*kept, *(arc for arc in moved if arc.label not in taken))
    return patched.folded([*range(len(party.nodes)), *[NEW] * origins.count(NEW)])


def _new_name(party: Sketch) -> str:
    name, taken = "new", {node.name for node in party.nodes}
    while name in taken:
        name += "_"
    return name
