"""Finds the fewest changes that make a party interoperable with its partners, and bounds any script from below.

Both are hitting-set searches. Each set of changes that fails gives a *core*, of which any solution has one; the
smallest set that meets all the cores is tried next, and the first that works is a smallest one.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

from verify.checks.edits.sketch import Effort
from verify.checks.edits.variants import NEW, Game, Kind, Need, Solution, TooLarge
from verify.model.tuning import tuning

Price = Callable[[Need], Hashable]
"""What a change costs: changes with one price share it. True is free, and False is not to be had."""
_SMALL_CORE = 12
NARROWING = 1_000_000
"""The effort for choosing among variants. It is apart from the search's, or a spent search would keep them all."""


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
        effort = Effort(NARROWING)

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


def is_affordable(game: Game, effort: Effort) -> bool:
    return tuning().patch_passes * game.party.size <= max(NARROWING, effort.left)


def lower_bound(game: Game, distance: int, effort: Effort) -> int:
    """A number of edits, at most `distance`, that no patch can go below. The party is well-formed and does not fit."""
    party = game.party
    if distance == 1 or not is_affordable(game, effort):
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
