"""Guesses how a transition that finds no match is to be mended.

Either a transition of the partner was meant to match it, a near miss; or the partner lacks it, a gap. A guess is
judged by how the two would go on afterwards. It only words the explanation, and has no part in verdict or measure.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np

from verify.checks.compatibility.notions import SENDS
from verify.checks.compatibility.pairs import LocalStep, Pair, Pairs, seen_from
from verify.model.lts import Ints

_SIMILAR_SPELLING = 0.75
_THOROUGH_COMPARISONS, _LATER_COMPARISONS = 10_000, 10
"""Comparing spellings is slow. After so many in all, each further fault gets only a few."""


class _Prospect(IntEnum):
    STUCK = 0
    GOES_ON = 1
    FINISHES = 2


class RepairHints:
    def __init__(self, pairs: Pairs) -> None:
        self.pairs, self.services = pairs, pairs.services
        self._offers = cache(lambda side, state: np.array(self.services[side].offers(state), np.int32))
        self._shared = [pairs.likeness.named_alike.sum(axis=1 - side) > 0 for side in (0, 1)]
        self._sends = [service.directed(SENDS) for service in self.services]
        self._comparisons_left = _THOROUGH_COMPARISONS

    def is_answered(self, pair: Pair, move: LocalStep) -> bool:
        """Whether the partner can match the transition, perhaps after silent steps."""
        side, number = move
        offered = self.services[1 - side].lts.labels[self._on_offer(pair, 1 - side)]
        label = self.services[side].lts.labels[number]
        return bool(seen_from(side, self.pairs.likeness.synchronise)[label, offered].any())

    def unanswered(self, pair: Pair) -> list[LocalStep]:
        moves = ((side, number) for side in (0, 1) for number in self.services[side].visible(pair[side]))
        return [move for move in moves if not self.is_answered(pair, move)]

    def near_miss(self, pair: Pair, move: LocalStep) -> int | None:
        """The best of the partner's offers with the same name, or else one that looks like a renaming."""
        (side, number), likeness = move, self.pairs.likeness
        offers = self._on_offer(pair, 1 - side)
        label, offered = self.services[side].lts.labels[number], self.services[1 - side].lts.labels[offers]
        best_first = np.argsort(-seen_from(side, likeness.degrees)[label, offered], kind="stable")
        offers, offered = offers[best_first], offered[best_first]
        for offer in offers[seen_from(side, likeness.named_alike)[label, offered]].tolist():
            if not self._is_other_half(move, offer):
                return int(offer)
        # Of two names that both services know, neither is misspelled: one comes at the wrong time.
        known = self._shared[1 - side][offered] & self._shared[side][label]
        strangers = offers[(self._sends[1 - side][offered] != self._sends[side][label]) & ~known]
        strangers = strangers[: max(self._comparisons_left, _LATER_COMPARISONS)]
        self._comparisons_left -= len(strangers)
        only_choice = len(offers) == 1 and len(self.services[side].visible(pair[side])) == 1
        spare = [offer for offer in strangers.tolist() if not self.is_answered(pair, (1 - side, offer))]
        return self._renamed(move, spare, only_choice=only_choice) if spare else None

    def gap(self, pair: Pair, moves: Sequence[LocalStep]) -> LocalStep | None:
        """The transition that would let the two go on, if only the partner matched it where it stands."""

        def merit(move: LocalStep) -> tuple[int, bool]:
            prospect, foreign = self._prospect(self.pairs.past(pair, move)), not self._is_known(move)
            return prospect if foreign or prospect is _Prospect.FINISHES else _Prospect.STUCK, foreign

        best = max(moves, key=merit, default=None)
        return best if best and merit(best)[0] else None

    def way_out(self, exits: Sequence[tuple[Pair, LocalStep]]) -> tuple[Pair, LocalStep, int | None] | None:
        """The first of a loop's unanswered transitions after which the two would finish, or else its only one."""
        for pair, move in exits:
            miss = self.near_miss(pair, move)
            if miss is not None and self.pairs.is_sound(self.pairs.targets(*move, miss)):
                return pair, move, miss
        only = len({move for _, move in exits}) == 1
        for pair, move in exits:
            if only or self.pairs.is_sound(self.pairs.past(pair, move)):
                return pair, move, None
        return None

    def _renamed(self, move: LocalStep, offers: list[int], *, only_choice: bool) -> int | None:
        """Short of a similar spelling, equal types are a sign if they are several, or if all goes well afterwards.

        It takes more where one of the two names is rightly used elsewhere, and a transition that fires is no slip.
        """
        from difflib import SequenceMatcher

        side, number = move
        label, labels = self.services[side].label(number), self.services[1 - side].label
        name = label.message.casefold()
        spelling = {offer: SequenceMatcher(None, name, labels(offer).message.casefold()).ratio() for offer in offers}

        def is_likely(offer: int) -> bool:
            similar, same_types = spelling[offer] >= _SIMILAR_SPELLING, labels(offer).types == label.types
            after = self.pairs.targets(side, number, offer)
            if not (self._is_known(move) or self._is_known((1 - side, offer))):
                return similar or (same_types and (only_choice or len(label.types) > 1 or self.pairs.is_sound(after)))
            if self.pairs.fires(move) or self.pairs.fires((1 - side, offer)):
                return False
            needed = _Prospect.GOES_ON if similar or only_choice else _Prospect.FINISHES
            return (similar or same_types) and self._prospect(after) >= needed

        return max(filter(is_likely, offers), key=spelling.__getitem__, default=None)

    def _is_other_half(self, move: LocalStep, offer: int) -> bool:
        """A request and its reply often share a name. Taking one for the other would blame a direction wrongly."""
        side, number = move
        ours, theirs = self.services[side].lts.labels[number], self.services[1 - side].lts.labels[offer]
        matches = seen_from(side, self.pairs.likeness.synchronise)
        return bool(
            self._sends[side][ours] == self._sends[1 - side][theirs]
            and (matches[ours].any() or matches[:, theirs].any())
            and self._prospect(self.pairs.targets(side, number, offer)) is _Prospect.STUCK
        )

    def _prospect(self, pair: Pair) -> _Prospect:
        if self.pairs.is_sound(pair):
            return _Prospect.FINISHES
        ours, theirs = (self.services[side].lts.labels[self._on_offer(pair, side)] for side in (0, 1))
        return _Prospect.GOES_ON if self.pairs.likeness.named_alike[ours[:, None], theirs].any() else _Prospect.STUCK

    def _is_known(self, move: LocalStep) -> bool:
        """Whether the partner has a message of this name."""
        side, number = move
        return bool(self._shared[side][self.services[side].lts.labels[number]])

    def _on_offer(self, pair: Pair, side: int) -> Ints:
        return self._offers(side, pair[side])
