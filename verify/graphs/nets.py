"""Petri nets with tests and resets, as the compiled explorer takes them: the token games of workflows.

Reduction is by Valmari's stubborn sets, with no proviso ("Stop it, and be stubborn!", 2015). From each marking it keeps
all the markings in which nothing can fire. If moreover a fully expanded marking stays within reach by firings that do
not interrupt, no firing is put off for ever: then it also keeps which firings can happen or overflow, each order of
the visible ones, and which watched places can hold two tokens. `Product.ignores` tests that after the search.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from verify.kernels.firing import FiringRule
from verify.kernels.graph import components, group_by
from verify.model.lts import Ints

ANY = 2**30
"""More tokens than a place can hold."""
Field = tuple[int, int, int]
"""The word, the shift and the mask of a number in a packed state."""


class Letter(NamedTuple):
    """A message, numbered from 0, in one queue."""

    queue: int
    message: int


class Test(NamedTuple):
    """That a place has from `least` to `most` tokens."""

    place: int
    least: int = 1
    most: int = ANY


class Change(NamedTuple):
    """Adds tokens, to none if it `resets` the place. Taking more than there are leaves none."""

    place: int
    amount: int
    resets: bool = False


class Firing(NamedTuple):
    """A transition of a net. It needs one test of each clause of its `guard`, and changes each place at most once.

    One clause must be a lone test that needs a token. A firing that would overflow a place or a queue does not happen,
    and its marking counts as blocked. Reduction never moves a `visible` firing forward. One that `interrupts` is not
    ordered against those that change only places which it resets.
    """

    action: int
    guard: Sequence[Sequence[Test]]
    changes: Sequence[Change]
    push: Letter | None = None
    pop: Letter | None = None
    visible: bool = False
    interrupts: bool = False


@dataclass(frozen=True)
class Net:
    """A `saturating` place stays full where another would overflow, and only a reset may lower it.

    With `widest`, a stubborn set of at most so many enabled firings stands for all. 1 keeps branching bisimilarity.
    """

    capacities: Sequence[int]
    marking: Sequence[int]
    firings: Sequence[Firing]
    saturating: frozenset[int] = frozenset()
    watched: frozenset[int] = frozenset()
    widest: int = 0


def must_end(net: Net) -> bool:
    """Whether the places can be ranked so that each firing takes a token from above all those that it marks."""
    edges = []
    for firing in net.firings:
        needed = {clause[0].place for clause in firing.guard if len(clause) == 1 and clause[0].least}
        taken = [change.place for change in firing.changes if change.amount < 0 and change.place in needed]
        if not taken:
            return False
        edges += [(taken[0], change.place) for change in firing.changes if change.amount > 0]
    sources, targets = _table(edges, 2).T
    offsets, order = group_by(np.ascontiguousarray(sources), len(net.capacities))
    return not components(offsets, targets[order])[1].any()


def replay(net: Net, firings: Sequence[int], queues: int) -> tuple[list[int], list[list[int]]] | None:
    """The marking and the queues after these firings, or None if one is not enabled. This checks the kernel."""
    marking, contents = list(net.marking), [list[int]() for _ in range(queues)]
    for _, guard, changes, push, pop, *_ in map(net.firings.__getitem__, firings):
        if not all(any(least <= marking[place] <= most for place, least, most in clause) for clause in guard):
            return None
        if pop and contents[pop.queue][:1] != [pop.message]:
            return None
        if pop:
            del contents[pop.queue][0]
        if push:
            contents[push.queue].append(push.message)
        for place, amount, resets in changes:
            tokens = max(0, amount + (0 if resets else marking[place]))
            marking[place] = min(tokens, net.capacities[place]) if place in net.saturating else tokens
    return marking, contents


def firing_rule(net: Net, places: Sequence[Field], queues: Sequence[Sequence[Field]], width: int) -> FiringRule:
    """The kernel's tables. The head of a queue is one more place, and its last cell one that must stay empty."""
    count = len(places)
    fields = [*places, *(cells[0] for cells in queues), *(cells[-1] for cells in queues)]
    capacities = [*net.capacities, *[0] * (2 * len(queues))]
    firings = [_with_head(firing, count) for firing in net.firings]
    rows: list[tuple[int, ...]] = []
    tests: list[tuple[int, ...]] = []
    changes: list[tuple[int, ...]] = []
    for firing in firings:
        rows.append((len(tests), len(changes), 0, -1, firing.visible))
        for clause in firing.guard:
            for position, (place, least, most) in enumerate(clause, 1):
                groups = _KINDS * place + _RAISERS, _KINDS * place + _LOWERERS
                tests.append((*fields[place], least, most, position == len(clause), *groups))
        room = [Change(count + len(queues) + firing.push.queue, 0)] if firing.push else []
        for place, amount, resets in (*firing.changes, *room):
            ceiling = capacities[place] if place in net.saturating else ANY
            changes.append((*fields[place], not resets, amount, capacities[place], ceiling))
    table = np.array([*rows, (len(tests), len(changes), 0, 0, 0)], np.int32)
    waiting = _by_trigger(firings, net.marking)
    offsets, triggered = list(accumulate(map(len, waiting.values()), initial=0)), _table([*waiting.values()], 1).ravel()
    triggers = np.column_stack(
        [_table([*(fields[place] for place in waiting), (0, 0, 0)], 3), np.array(offsets, np.int32)]
    )
    rule = FiringRule(table, _table(tests, 8), _table(changes, 7), (triggers, triggered), width)
    if net.widest:
        rule.reduce(*_Dependence(firings, net.watched, count, len(fields)).tables(table), net.widest)
    return rule


def _by_trigger(firings: Sequence[Firing], marking: Sequence[int]) -> dict[int, list[int]]:
    """The firings under a place that each needs marked.

    The places are in depth-first order, so that a reduced search finishes one parallel branch, whose choices then
    merge again, before it begins the next.
    """
    waiting: dict[int, list[int]] = defaultdict(list)
    for number, firing in enumerate(firings):
        waiting[next(clause[0].place for clause in firing.guard if len(clause) == 1 and clause[0].least)].append(number)
    ordered: dict[int, list[int]] = {}
    pending = [*reversed(waiting), *(place for place in reversed(range(len(marking))) if marking[place])]
    while pending:
        if (place := pending.pop()) in waiting and place not in ordered:
            ordered[place] = waiting[place]
            pending += reversed([c.place for number in waiting[place] for c in firings[number].changes if c.amount > 0])
    return ordered


def _table(rows: Sequence[Sequence[int]], columns: int) -> Ints:
    return np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, columns)


def _with_head(firing: Firing, first_head: int) -> Firing:
    if not firing.pop:
        return firing
    cell = firing.pop.message + 1
    return firing._replace(guard=[*firing.guard, [Test(first_head + firing.pop.queue, cell, cell)]])


_KINDS = 5
_RAISERS, _LOWERERS, _NEED_MORE, _NEED_FEWER, _LOSSY = range(_KINDS)
"""The groups of firings at a place. A lossy one resets it, or takes a token only if there is one."""


class _Dependence:
    """Which firings must be in a stubborn set with one that is enabled: those that fail to commute with it."""

    def __init__(self, firings: Sequence[Firing], watched: frozenset[int], first_head: int, places: int) -> None:
        self.firings, self.watched, self.first_head, self.places = firings, watched, first_head, places
        self.roles = [set(self._roles(firing)) for firing in firings]
        self.groups: dict[int, list[int]] = defaultdict(list)
        for number, roles in enumerate(self.roles):
            for place, kind in roles:
                self.groups[_KINDS * place + kind].append(number)

    def tables(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The lists of conflicts, and the groups. Their columns in `rows` are filled in."""
        conflicts = [sorted(set(self._conflicts(roles)) & self.groups.keys()) for roles in self.roles]
        rows[:, 2] = list(accumulate(map(len, conflicts), initial=0))
        groups = [self.groups.get(group, []) for group in range(_KINDS * self.places)]
        for number, firing in enumerate(self.firings):
            if firing.interrupts:
                wiped = {change.place for change in firing.changes if change.resets}
                rivals = sorted({rival for group in conflicts[number] for rival in groups[group]})
                rows[number, 3] = len(groups)
                groups.append([rival for rival in rivals if not _is_absorbed(self.firings[rival], wiped)])
        offsets = np.fromiter(accumulate(map(len, groups), initial=0), np.int32)
        return _table(conflicts, 1).ravel(), offsets, _table(groups, 1).ravel()

    def _roles(self, firing: Firing) -> Iterator[tuple[int, int]]:
        assured = {clause[0].place: clause[0].least for clause in firing.guard if len(clause) == 1}
        for place, least, most in chain.from_iterable(firing.guard):
            if least:
                yield place, _NEED_MORE
            if most < ANY:
                yield place, _NEED_FEWER
        for place, amount, resets in firing.changes:
            if amount > 0:
                yield place, _RAISERS
            if amount < 0 or resets:
                yield place, _LOWERERS
            if resets or assured.get(place, 0) < -amount:
                yield place, _LOSSY
        for letter in filter(None, (firing.push, firing.pop)):
            yield from ((self.first_head + letter.queue, kind) for kind in (_RAISERS, _LOWERERS, _LOSSY))

    def _conflicts(self, roles: set[tuple[int, int]]) -> Iterator[int]:
        for place, kind in roles:
            for other in _OPPOSED[kind]:
                yield _KINDS * place + other
            if kind == _LOWERERS and place in self.watched:
                yield _KINDS * place + _RAISERS


_OPPOSED = {
    _NEED_MORE: (_LOWERERS,),
    _NEED_FEWER: (_RAISERS,),
    _RAISERS: (_NEED_FEWER, _LOSSY),
    _LOWERERS: (_NEED_MORE,),
    _LOSSY: (_RAISERS,),
}


def _is_absorbed(firing: Firing, wiped: set[int]) -> bool:
    return not (firing.push or firing.pop or firing.visible) and all(c.place in wiped for c in firing.changes)
