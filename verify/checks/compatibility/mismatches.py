"""What keeps two services from being compatible, the most important first.

The paper lists mismatches for every pair of states, most of which never meet. Here the list starts with the
faults of reachable pairs, nearest first and once for each transition. It then goes on as if each were mended, to find
the faults that lie behind it. What only follows from these comes last, as a deadlock does from a missing message.
On control flow, the list is empty exactly if the services are compatible.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from verify.checks.compatibility import wording
from verify.checks.compatibility.notions import Notion
from verify.checks.compatibility.pairs import UNREACHED, LocalStep, Pair, Pairs
from verify.checks.compatibility.repair_hints import RepairHints
from verify.checks.compatibility.wording import Mismatch
from verify.graphs.search import multimap, nearest_first
from verify.model.errors import InternalError

_PAIRS_OF_A_LOOP = 20
"""How far into an endless loop the way out is looked for."""


def mismatches(pairs: Pairs, notion: Notion) -> list[Mismatch]:
    search = _Search(pairs, notion)
    found = list(search.run())
    explained = search.held_up - search.gaps
    found = [replace(one, consequence=True) if one.refused in explained else one for one in found]
    return sorted(found, key=lambda one: (one.consequence, not one.reachable))


class _Search:
    """`gaps` are the transitions that were blamed for a deadlock, and `held_up` those that were refused at one."""

    def __init__(self, pairs: Pairs, notion: Notion) -> None:
        self.pairs, self.services, self.notion = pairs, pairs.services, notion
        self.hints = RepairHints(pairs)
        self.reported: set[LocalStep] = set()
        self.gaps: set[LocalStep] = set()
        self.held_up: set[LocalStep] = set()
        self.behind: deque[Pair] = deque()

    def run(self) -> Iterator[Mismatch]:
        refusals = multimap((state, (side, n)) for state, side, n in self.pairs.refusals(self.notion.leaving))
        met: set[tuple[int, int]] = set()
        traps = {state for state in self.pairs.traps().tolist() if _meets_anew(self.pairs.pair(state), met)}
        for state in sorted({*refusals, *traps}):
            pair = self.pairs.pair(state)
            if any(self.hints.is_answered(pair, move) for move in refusals.get(state, ())):
                raise InternalError(f"a refused message has a match in {self.pairs.lts.state(state).name}")
            if state in traps and not self.pairs.following(pair):
                yield from self._stuck(pair)
                continue
            yield from self._refusals(pair, refusals.get(state, ()))
            if state in traps:
                yield from self._endless(pair)

        # Each pair that is visited brings a new state, so this walk is as long as the services, not their product.
        met = set()
        while self.behind:
            pair = self.behind.popleft()
            if self.pairs.number[pair] == UNREACHED and _meets_anew(pair, met):
                if (following := self.pairs.following(pair)) or self.pairs.is_final(pair):
                    yield from self._refusals(pair, list(filter(self._is_owed, self.hints.unanswered(pair))))
                else:
                    yield from self._stuck(pair)
                self.behind += following

    def _refusals(self, pair: Pair, moves: Sequence[LocalStep]) -> Iterator[Mismatch]:
        for move in moves:
            if move not in self.reported:
                yield from self._report(pair, move, self.hints.near_miss(pair, move))

    def _stuck(self, pair: Pair) -> Iterator[Mismatch]:
        """Neither can move. A deadlock that a near miss explains is not listed beside it."""
        moves = sorted(self.hints.unanswered(pair), key=lambda move: not self._is_owed(move))
        refused = list(filter(self._is_owed, moves))
        misses = {move: miss for move in moves if (miss := self.hints.near_miss(pair, move)) is not None}
        for move, miss in misses.items():
            yield from self._report(pair, move, miss)
        unmarked = any(map(self._lacks_final_mark, (pair, pair), (0, 1)))
        gap = None if misses or unmarked else self.hints.gap(pair, moves)
        if gap:
            if self.pairs.number[pair] != UNREACHED:
                self.gaps.add(gap)
                self.held_up.update(refused)
            self.behind.append(self.pairs.past(pair, gap))
            yield from self._report(pair, gap, None)
        for move in refused:
            yield from self._report(pair, move, None)
        if not misses:
            yield from self._deadlock(pair, stuck=True, explained=bool(gap or refused))

    def _endless(self, start: Pair) -> Iterator[Mismatch]:
        """They can move, but never finish. The cause may be a way out that finds no match."""
        loop = islice(nearest_first([start], self.pairs.following), _PAIRS_OF_A_LOOP)
        exits = [(pair, move) for pair in loop for move in self.hints.unanswered(pair)]
        explained = any(self._is_owed(move) for _, move in exits)
        if not explained and (found := self.hints.way_out(exits)):
            explained = True
            yield from self._report(*found)
        yield from self._deadlock(start, stuck=False, explained=explained)

    def _report(self, pair: Pair, move: LocalStep, miss: int | None) -> Iterator[Mismatch]:
        if move in self.reported:
            return
        self.reported.add(move)
        owed = self._is_owed(move)
        if miss is None:
            found = [wording.missing(self.pairs, pair, move, waits=not owed)]
        else:
            self.reported.add((1 - move[0], miss))
            self.behind.append(self.pairs.targets(*move, miss))
            found = list(wording.differences(self.pairs, pair, move, miss))
        yield from (replace(one, refused=move) if owed else one for one in found)

    def _deadlock(self, pair: Pair, *, stuck: bool, explained: bool) -> Iterator[Mismatch]:
        """A difference in nature is the cause if a final mark seems forgotten, and otherwise a consequence."""
        busy = [side for side in (0, 1) if not self.services[side].final[pair[side]]]
        unmarked = len(busy) == 1 and self._lacks_final_mark(pair, busy[0])
        yield replace(wording.deadlock(self.pairs, pair, stuck=stuck), consequence=explained or unmarked)
        if len(busy) == 1:
            yield replace(wording.nature(self.pairs, pair, busy[0]), consequence=not unmarked)

    def _lacks_final_mark(self, pair: Pair, side: int) -> bool:
        return bool(self.services[1 - side].final[pair[1 - side]]) and self.services[side].lacks_final_mark(pair[side])

    def _is_owed(self, move: LocalStep) -> bool:
        side, number = move
        return self.services[side].label(number).direction in self.notion.leaving[side]


def _meets_anew(pair: Pair, met: set[tuple[int, int]]) -> bool:
    """Whether either state is not yet among the sides and states that were met. Afterwards both are."""
    new = not met.issuperset(enumerate(pair))
    met.update(enumerate(pair))
    return new
