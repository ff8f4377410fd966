"""The expected combinations of scenarios, each with what becomes of it."""

from collections.abc import Iterator, Sequence
from math import log10, prod
from typing import NamedTuple

import numpy as np

from verify.checks.mediation.search import Ending, Finding, Search, Trail
from verify.model import progress
from verify.model.automaton import Direction
from verify.model.errors import InternalError, LimitReached
from verify.model.lts import Ints
from verify.model.masks import flags_of
from verify.model.tuning import tuning
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Mediation
from verify.semantics.mediation.data import Data
from verify.semantics.mediation.family import Family

_RANK = {ending: rank for rank, ending in enumerate(Ending)}


class Attempt(NamedTuple):
    """One variant of each protocol."""

    variants: Sequence[int]
    finding: Finding
    direct: bool = False


class Interactions:
    """An interaction is one scenario of each protocol, and fares as its best attempt does.

    They go by their number, in the order of their scenarios. There may be a million, so each is a row of arrays.
    """

    def __init__(
        self, adapter: Adapter, combinations: Ints, data: Data, expect: Sequence[str], max_states: int
    ) -> None:
        self._combinations, self._width = combinations, (width := tuning().family)
        self._trails: list[Trail] = []
        self._trail_of = np.full(len(combinations), -1, np.int32)
        for start in range(0, len(combinations), width):
            progress.tick("examining combinations", start, len(combinations))
            rows, own = combinations[start : start + width], self._trail_of[start : start + width]
            for among, trail in _trails(adapter, Family(adapter.mediation, rows), data, expect, max_states):
                own[flags_of(among, len(rows))] = len(self._trails)
                self._trails.append(trail)
        if (self._trail_of < 0).any():
            raise InternalError("an interaction has neither succeeded nor failed")
        ranks = np.array([_RANK[trail.ending] for trail in self._trails], np.int8)[self._trail_of]
        scenarios = np.array([p.scenario[combinations[:, n]] for n, p in enumerate(adapter.mediation.protocols)])
        self._rows = np.lexsort([ranks, *scenarios[::-1]])
        starts = np.flatnonzero(np.diff(scenarios[:, self._rows], prepend=-1).any(axis=0))
        self._starts, best = np.append(starts, len(combinations)), self._rows[starts]
        self._ranks, self._best_trails = ranks[best], self._trail_of[best]
        self.scenarios: Ints = scenarios[:, best].T
        """A row for each interaction."""

    def __len__(self) -> int:
        return len(self._ranks)

    def ending_in(self, *endings: Ending) -> Ints:
        """The interactions with the first of the endings, then those with the second, and so on."""
        return np.concatenate([np.flatnonzero(self._ranks == _RANK[ending]) for ending in endings]).astype(np.int32)

    def trail(self, number: int) -> Trail:
        return self._trails[int(self._best_trails[number])]

    def longest(self, numbers: Ints, most: int) -> Ints:
        """Those of the interactions whose runs are the longest."""
        lengths = np.array([trail.last.length for trail in self._trails], np.int32)[self._best_trails[numbers]]
        return numbers[np.lexsort([numbers, -lengths])[:most]]

    def attempts(self, number: int) -> Iterator[Attempt]:
        """The best comes first."""
        for row in self._rows[self._starts[number] : self._starts[number + 1]].tolist():
            trail = self._trails[self._trail_of[row]]
            yield Attempt(self._combinations[row].tolist(), trail.finding(row % self._width), trail.direct)

    def best(self, number: int) -> Attempt:
        return next(self.attempts(number))


def _trails(
    adapter: Adapter, family: Family, data: Data, expect: Sequence[str], max_states: int
) -> Iterator[tuple[int, Trail]]:
    """A later trail replaces an earlier one: what works by rendezvous needs no adapter."""
    others = 0
    for among, trail in Search(adapter, family, data, expect, max_states).trails():
        others |= among * (trail.ending is not Ending.SUCCEEDS)
        yield among, trail
    # Where no scenario has a choice left, storing messages takes nothing away from two parties.
    protocols = adapter.mediation.protocols
    if others and (len(protocols) > 2 or any(protocol.can_stray for protocol in protocols)):
        try:
            trails = list(Search(adapter._replace(direct=True), family, data, expect, max_states).trails())
        except LimitReached as limit:
            trails = [(others, Trail(Ending.UNKNOWN, limit=str(limit)))]
        for among, trail in trails:
            if trail.ending in (Ending.SUCCEEDS, Ending.UNKNOWN) and among & others:
                yield among & others, trail._replace(direct=True)


def expected(mediation: Mediation, expect: Sequence[str], most: int) -> Ints:
    """The combinations, a row of variants each, in which one sends each expected message and another receives it."""
    protocols = mediation.protocols
    counts = [protocol.variants for protocol in protocols]
    if max(counts) > most:
        raise _too_many(mediation, counts, most)
    sending = [[protocol.using(Direction.SEND, message) for protocol in protocols] for message in expect]
    receiving = [[protocol.using(Direction.RECEIVE, message) for protocol in protocols] for message in expect]
    # The only party that can send a message, or receive it, has to: that narrows the choice before it is multiplied.
    eligible = [np.ones(count, np.bool_) for count in counts]
    for users in (*sending, *receiving):
        if len(able := [party for party, variants in enumerate(users) if variants.any()]) <= 1:
            party = able[0] if able else 0
            eligible[party] &= users[party]
    candidates = [np.flatnonzero(flags).astype(np.int32) for flags in eligible]
    if prod(counts := [len(variants) for variants in candidates]) > most:
        raise _too_many(mediation, counts, most)
    rows = np.zeros((1, 0), np.int32)
    for variants in candidates:
        rows = np.column_stack([np.repeat(rows, len(variants), axis=0), np.tile(variants, len(rows))])
    for senders, receivers in zip(sending, receiving, strict=True):
        sends, receives = (
            np.array([users[p][rows[:, p]] for p in range(len(users))]) for users in (senders, receivers)
        )
        rows = rows[(sends & (receives.sum(axis=0) > receives)).any(axis=0)]
    return rows


def _too_many(mediation: Mediation, counts: Sequence[int], most: int) -> LimitReached:
    factors = " times ".join(f"{_figure(n)} of {p.name}" for p, n in zip(mediation.protocols, counts, strict=True))
    return LimitReached(
        f"there are {_figure(prod(counts))} combinations of scenarios ({factors}), and the most is {most:,}; "
        "narrow them with --expect, or raise --max-interactions."
    )


def _figure(number: int) -> str:
    return f"{number:,}" if number < 10**30 else f"about 10^{int(log10(number))}"
