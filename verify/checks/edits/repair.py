"""Finds the fewest changes that make a party interoperable with its partners, and bounds any script from below.

Both are hitting-set searches. Each set of changes that fails gives a *core*, of which any solution has one; the
smallest set that meets all the cores is tried next, and the first that works is a smallest one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any

from verify.checks.edits.partners import Knowledge
from verify.checks.edits.sketch import Arc, Effort, Node, Sketch
from verify.checks.edits.variants import NEW, Game, Kind, Need, Position, Solution, Stance, TooLarge

Price = Callable[[Need], Hashable]
"""What a change costs: changes with one price share it. True is free, and False is not to be had."""
_SMALL_CORE = 12
_SMALL_PARTY = 200
"""Up to so many states and transitions, the search is quick enough to go first."""
_SEARCH_COST = 80
"""A search finds nothing unless it can afford about so many passes over the party."""
_NARROWING = 1_000_000
"""The effort for choosing among variants. It is apart from the search's, or a spent search would keep them all."""
_MOST_REBUILT = 500
"""When all else is too large, a party of up to so many states is patched with no regard to cost."""


def anything(game: Game, pins: dict[Hashable, Any] | None = None) -> Solution:
    """The most permissive variant. A new state can do whatever a copy of an old one can."""
    return Solution(game, lambda _: True, [NEW], pins or {})


class Search:
    """`chosen` is a smallest set of prices that buys a solution, or None. None is smaller than `at_least`.

    Each set is first tried with all that follows an added action for free. That game is far smaller, and what
    loses it loses the real one. `promising` is the first set that won it.
    """

    def __init__(self, game: Game, price: Price, effort: Effort, enough: int | None = None) -> None:
        self.game, self.price, self.effort = game, price, effort
        self.cores: list[list[Hashable]] = []
        self.chosen: list[Hashable] | None = None
        self.promising: list[Hashable] | None = None
        self.at_least = 0
        with suppress(TooLarge):
            while self.chosen is None and not effort.exhausted and self.at_least != enough:
                if (tried := self._hitting(self.at_least)) is None:
                    self.at_least += not effort.exhausted
                elif (core := self._core(tried, generous=True)) is not None:
                    self.cores.append(core)
                else:
                    self.promising = self.promising or tried
                    core = self._core(tried, generous=False)
                    self.chosen = tried if core is None else None
                    self.cores += [] if core is None else [core]
                if [] in self.cores[-1:]:
                    self.at_least = enough or self.at_least
                    return

    def greedy(self) -> list[Hashable]:
        """Prices that win the smaller game: all that is ever denied, less what can be spared, drops first."""
        effort = Effort(_NARROWING)

        def solve(bought: Sequence[Hashable]) -> Solution:
            solution = Solution(self.game, self.allowing(bought, generous=True), [NEW], {})
            effort.spend(solution.size)
            return solution

        bought: list[Hashable] = []
        while not (solution := solve(bought)).won:
            if effort.exhausted:
                raise TooLarge
            additions = [need for need in solution.denied if need.kind is Kind.ADD]
            bought += map(self.price, additions) if additions else self._wanted(solution)
        for price in reversed(bought):
            fewer = [other for other in bought if other != price]
            bought = fewer if not effort.exhausted and solve(fewer).won else bought
        return bought

    def allowing(self, bought: Sequence[Hashable], *, generous: bool) -> Callable[[Need], bool]:
        paid = {True, *bought}
        return lambda need: (generous and need.state == NEW) or self.price(need) in paid

    def _solve(self, bought: Sequence[Hashable], generous: bool) -> Solution:
        targets = [NEW] if generous else self.game.targets
        solution = Solution(self.game, self.allowing(bought, generous=generous), targets, {}, self.effort.left)
        self.effort.spend(solution.size)
        return solution

    def _core(self, bought: list[Hashable], *, generous: bool) -> list[Hashable] | None:
        """None if these win. Otherwise buy all that still loses, by halves, since far less is then denied."""
        if (lost := self._solve(bought, generous)).won:
            return None
        pending, needed = [self._wanted(lost)], 0
        while pending and needed < _SMALL_CORE:
            more = pending.pop()
            if not (solution := self._solve(bought + more, generous)).won:
                bought, lost = bought + more, solution
            elif more[1:]:
                pending += [more[len(more) // 2 :], more[: len(more) // 2]]
            else:
                needed += 1
        return self._wanted(lost)

    def _wanted(self, lost: Solution) -> list[Hashable]:
        """Additions come first, since they keep all that the party did, and new states before old ones."""
        needs = sorted(lost.denied, key=lambda need: (need.kind, need.state != NEW))
        return [price for price in dict.fromkeys(map(self.price, needs)) if price is not False]

    def _hitting(self, size: int) -> list[Hashable] | None:
        """At most so many prices, among which is one from each core. A price is known by the mask of its cores."""
        masks: dict[Hashable, int] = {}
        for number, core in enumerate(self.cores):
            for price in core:
                masks[price] = masks.get(price, 0) | 1 << number
        prices = {mask: price for price, mask in reversed(masks.items())}
        choices = [list(dict.fromkeys(masks[price] for price in core)) for core in self.cores]
        near = [reduce(or_, each) for each in choices]
        order = sorted(range(len(choices)), key=lambda number: len(choices[number]))
        self.effort.spend(sum(map(len, self.cores)) // 4)
        pending: list[tuple[int, list[Hashable]]] = [(0, [])]
        while pending and self.effort.spend(0):
            hit, taken = pending.pop()
            if not (unhit := [number for number in order if not hit >> number & 1]):
                return taken
            # Cores that share no price each need their own.
            apart = covered = 0
            for number in unhit:
                if not covered >> number & 1:
                    apart, covered = apart + 1, covered | near[number]
            if len(taken) + apart <= size:
                pending += [(hit | mask, [*taken, prices[mask]]) for mask in reversed(choices[unhit[0]])]
        return None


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

    most, unchanged = max(_NARROWING, effort.left), Solution(game, lambda _: False, [], {})

    # The commonest fault, one missing transition, needs no search.
    missing = [need for need in unchanged.denied if need.kind is Kind.ADD]
    if len(missing) == 1 and (solution := _narrowed(solver(missing.__contains__))).won:
        return solution
    if _SEARCH_COST * game.party.size > most and not needed:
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


def lower_bound(game: Game, distance: int, effort: Effort) -> int:
    """A number of edits, at most `distance`, that no patch can go below. The party is well-formed and does not fit."""
    party = game.party
    if distance == 1 or _SEARCH_COST * party.size > max(_NARROWING, effort.left):
        return 1

    def least(price: Price, enough: int) -> int:
        return Search(game, price, effort, enough).at_least if enough > 0 else 0

    def sort(need: Need) -> Hashable:
        """One operation has one action and one kind of state, though folding may let it serve many states."""
        return need.kind if need.kind in (Kind.TWIN, Kind.SPLIT) else need._replace(state=0)

    sorts = Search(game, sort, effort, distance)
    bound = sorts.at_least
    if sorts.chosen is not None:
        # A script this short spends one operation on each sort, so it touches no action outside the cores. Unless it
        # splits, states that differ in such an action never fold.
        touched = {(price.leads, price.label) for core in sorts.cores for price in core if isinstance(price, Need)}

        def site(need: Need) -> Hashable:
            labels = () if need.state == NEW else party.labels(need.state)
            untouched = frozenset(label for label in labels if (need.leads, label) not in touched)
            return need.kind is not Kind.SPLIT and (sort(need), None if need.kind is Kind.TWIN else untouched)

        with_split = 1 + least(lambda need: need.kind is Kind.SPLIT or sort(need), bound)
        bound += with_split > bound and least(site, bound + 1) > bound

    def menu(need: Need) -> Hashable:
        """The first operation on a state finds it with its own kind and actions, so it serves no state with others."""
        free = need.state == NEW or need.kind is Kind.TWIN
        return free or (party.kind(need.state), frozenset(party.labels(need.state)))

    if bound < distance:
        bound = max(bound, least(menu, distance))

    # A merge gives one state the actions of another. If the party has no twins, a second transition must make some.
    known, has_twins = party.alphabet(), not party.deterministic
    toll = 1 if has_twins else 2

    def after_merge(need: Need) -> Hashable:
        inherited = need.kind is Kind.ADD and need.label in known and (has_twins or need.state == NEW)
        return inherited or (has_twins and need.kind is Kind.TWIN) or sort(need)

    return max(1, min(bound, toll + least(after_merge, bound - toll)))


def _narrowed(solve: Callable[[dict[Hashable, Any]], Solution]) -> Solution:
    """Settle each open choice on its first option that still wins. One that needs several keeps them, as twins."""
    effort = Effort(_NARROWING)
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
    found, seen = solution.alive[solution.game.start][:1], {solution.game.start}
    for stance in found:
        yield stance
        for position in (position for branch in stance.branches for position in solution.options(branch)):
            if position not in seen:
                seen.add(position)
                found += solution.alive[position]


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
