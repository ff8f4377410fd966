# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The firing rule of a Petri net with tests and resets, and its stubborn sets (Valmari, 1991), for the explorer.

The explorer copies a packed marking into `before`. A row of `tests`, `changes` or `triggers` names its place by the
word, the shift and the mask. `graphs.nets` makes the tables and says what they mean.
"""

from __future__ import annotations

import cython
import numpy as np

from verify.model.lts import Flags, Ints

WORD = cython.declare(cython.int, 0)
SHIFT = cython.declare(cython.int, 1)
MASK = cython.declare(cython.int, 2)

# The other columns of a test. A clause is a run of tests, of which one must pass.
LEAST = cython.declare(cython.int, 3)
MOST = cython.declare(cython.int, 4)
ENDS_CLAUSE = cython.declare(cython.int, 5)
RAISERS = cython.declare(cython.int, 6)
LOWERERS = cython.declare(cython.int, 7)

# The other columns of a change.
KEEPS = cython.declare(cython.int, 3)
AMOUNT = cython.declare(cython.int, 4)
CAPACITY = cython.declare(cython.int, 5)
CEILING = cython.declare(cython.int, 6)

# The other column of a trigger: a place that must be marked for the firings listed from here on.
FIRST_TRIGGERED = cython.declare(cython.int, 3)

# The columns of a firing. Each list ends where that of the next row begins.
FIRST_TEST = cython.declare(cython.int, 0)
FIRST_CHANGE = cython.declare(cython.int, 1)
FIRST_CONFLICT = cython.declare(cython.int, 2)
UNABSORBED = cython.declare(cython.int, 3)
VISIBLE = cython.declare(cython.int, 4)

HEAVY = cython.declare(cython.int, 1 << 30)


class FiringRule:
    """After `enable`, `enabled` starts with the firings that can happen, and ends with those that would overflow."""

    def __init__(self, firings: Ints, tests: Ints, changes: Ints, triggers: tuple[Ints, Ints], width: int) -> None:
        self.firings, self.tests, self.changes = firings, tests, changes
        self.triggers, self.triggered = triggers
        count = len(firings)
        self.enabled, self.weights = np.empty(count, np.int32), np.zeros(count, np.int32)
        self.hindered = np.zeros(count, np.uint8)
        self.before, self.after = np.zeros(width, np.uint64), np.zeros(width, np.uint64)
        self.enabled_count = self.blocked_count = self.widest = 0

    def reduce(self, conflicts: Ints, group_offsets: Ints, groups: Ints, widest: int) -> None:
        """From now on `choose` looks for a stubborn set with at most `widest` enabled firings, none of them visible."""
        self.conflicts, self.group_offsets, self.groups, self.widest = conflicts, group_offsets, groups, widest
        self.members = np.empty(self.firings.shape[0], np.int32)
        self.stamps, self.stamp = np.zeros(self.firings.shape[0], np.int64), 0
        self.group_stamps = np.zeros(len(group_offsets), np.int64)

    def overflowed(self) -> Flags:
        """Which firings have been held back by a capacity."""
        return np.asarray(self.hindered).view(np.bool_)[: self.firings.shape[0] - 1]

    def held_back(self) -> list[int]:
        """The firings that would overflow in the marking that was last looked at."""
        return [self.enabled[self.enabled.shape[0] - 1 - i] for i in range(self.blocked_count)]

    def enable(self) -> cython.void:
        trigger: cython.int
        i: cython.int
        firing: cython.int
        self.enabled_count = self.blocked_count = 0
        for trigger in range(self.triggers.shape[0] - 1):
            if self._value(self.triggers[trigger, WORD], self.triggers[trigger, SHIFT], self.triggers[trigger, MASK]):
                for i in range(self.triggers[trigger, FIRST_TRIGGERED], self.triggers[trigger + 1, FIRST_TRIGGERED]):
                    firing = self.triggered[i]
                    if not self._is_enabled(firing):
                        continue
                    if self._fits(firing):
                        self.enabled[self.enabled_count] = firing
                        self.enabled_count += 1
                    else:
                        self.blocked_count += 1
                        self.enabled[self.enabled.shape[0] - self.blocked_count] = firing
                        self.hindered[firing] = True

    def fire(self, firing: cython.int) -> cython.void:
        """Write the next marking into `after`."""
        i: cython.int
        word: cython.int
        difference: cython.int
        for i in range(self.before.shape[0]):
            self.after[i] = self.before[i]
        for i in range(self.firings[firing, FIRST_CHANGE], self.firings[firing + 1, FIRST_CHANGE]):
            word = self.changes[i, WORD]
            difference = self._changed(i) ^ self._value(word, self.changes[i, SHIFT], self.changes[i, MASK])
            self.after[word] ^= cython.cast(cython.ulonglong, difference) << cython.cast(
                cython.uint, self.changes[i, SHIFT]
            )

    def choose(self) -> cython.bint:
        """Stamp the first of the smallest stubborn sets. False if none leaves an enabled firing out."""
        best: cython.int = -1
        least: cython.longlong = min(self.enabled_count, self.widest + 1)
        weight: cython.longlong
        i: cython.int
        if least < 2:
            return False
        for i in range(self.enabled_count):
            self.weights[self.enabled[i]] = HEAVY if self.firings[self.enabled[i], VISIBLE] else 1
        for i in range(self.enabled.shape[0] - self.blocked_count, self.enabled.shape[0]):
            self.weights[self.enabled[i]] = HEAVY
        for i in range(self.enabled_count):
            weight = self._grow(self.enabled[i], least)
            if weight < least:
                best, least = self.enabled[i], weight
                if weight == 1:
                    break
        if best >= 0:
            self._grow(best, HEAVY)
        for i in range(self.enabled_count):
            self.weights[self.enabled[i]] = 0
        for i in range(self.enabled.shape[0] - self.blocked_count, self.enabled.shape[0]):
            self.weights[self.enabled[i]] = 0
        return best >= 0

    def _value(self, word: cython.int, shift: cython.int, mask: cython.int) -> cython.int:
        packed: cython.ulonglong = self.before[word]
        return cython.cast(cython.int, packed >> cython.cast(cython.uint, shift) & cython.cast(cython.uint, mask))

    def _passes(self, test: cython.int) -> cython.bint:
        value: cython.int = self._value(self.tests[test, WORD], self.tests[test, SHIFT], self.tests[test, MASK])
        return self.tests[test, LEAST] <= value <= self.tests[test, MOST]

    def _is_enabled(self, firing: cython.int) -> cython.bint:
        passed: cython.bint = False
        test: cython.int
        for test in range(self.firings[firing, FIRST_TEST], self.firings[firing + 1, FIRST_TEST]):
            passed = passed or self._passes(test)
            if self.tests[test, ENDS_CLAUSE]:
                if not passed:
                    return False
                passed = False
        return True

    def _fits(self, firing: cython.int) -> cython.bint:
        i: cython.int
        for i in range(self.firings[firing, FIRST_CHANGE], self.firings[firing + 1, FIRST_CHANGE]):
            if self._changed(i) > self.changes[i, CAPACITY]:
                return False
        return True

    def _changed(self, change: cython.int) -> cython.int:
        old: cython.int = self._value(
            self.changes[change, WORD], self.changes[change, SHIFT], self.changes[change, MASK]
        )
        new: cython.int = old * self.changes[change, KEEPS] + self.changes[change, AMOUNT]
        return min(max(0, new), self.changes[change, CEILING])

    def _grow(self, seed: cython.int, limit: cython.longlong) -> cython.longlong:
        """The weight of a stubborn set around this firing. It is given up once that reaches the limit."""
        self.stamp += 1
        self.stamps[seed], self.members[0], self.member_count = self.stamp, seed, 1
        weight: cython.longlong = self.weights[seed]
        done: cython.int = 0
        firing: cython.int
        i: cython.int
        while done < self.member_count and weight < limit:
            firing = self.members[done]
            if not self.weights[firing]:
                i = self._scapegoat(firing)
                weight += self._join(self._enablers(i))
                while not self.tests[i, ENDS_CLAUSE]:
                    i += 1
                    weight += self._join(self._enablers(i))
            elif done and self.firings[firing, UNABSORBED] >= 0:
                weight += self._join(self.firings[firing, UNABSORBED])
            else:
                for i in range(self.firings[firing, FIRST_CONFLICT], self.firings[firing + 1, FIRST_CONFLICT]):
                    weight += self._join(self.conflicts[i])
            done += 1
        return weight

    def _join(self, group: cython.int) -> cython.longlong:
        weight: cython.longlong = 0
        firing: cython.int
        i: cython.int
        if self.group_stamps[group] != self.stamp:
            self.group_stamps[group] = self.stamp
            for i in range(self.group_offsets[group], self.group_offsets[group + 1]):
                firing = self.groups[i]
                if self.stamps[firing] != self.stamp:
                    self.stamps[firing], self.members[self.member_count] = self.stamp, firing
                    self.member_count += 1
                    weight += self.weights[firing]
        return weight

    def _enablers(self, test: cython.int) -> cython.int:
        """The group of which one must fire before a test that fails can pass."""
        value: cython.int = self._value(self.tests[test, WORD], self.tests[test, SHIFT], self.tests[test, MASK])
        return self.tests[test, RAISERS if value < self.tests[test, LEAST] else LOWERERS]

    def _scapegoat(self, firing: cython.int) -> cython.int:
        """Of the clauses that disable the firing, the start of the one whose enablers add least to the set."""
        start: cython.int = self.firings[firing, FIRST_TEST]
        best: cython.int = -1
        least: cython.longlong = 0
        cost: cython.longlong = 0
        passed: cython.bint = False
        test: cython.int
        for test in range(self.firings[firing, FIRST_TEST], self.firings[firing + 1, FIRST_TEST]):
            passed = passed or self._passes(test)
            if not passed:
                cost += self._cost(self._enablers(test))
            if self.tests[test, ENDS_CLAUSE]:
                if not passed and (best < 0 or cost < least):
                    best, least = start, cost
                    if not cost:
                        break
                start, cost, passed = test + 1, 0, False
        return best

    def _cost(self, group: cython.int) -> cython.int:
        cost: cython.int = 0
        i: cython.int
        if self.group_stamps[group] != self.stamp:
            for i in range(self.group_offsets[group], self.group_offsets[group + 1]):
                if self.stamps[self.groups[i]] != self.stamp:
                    cost += 16 if self.weights[self.groups[i]] else 1
        return cost
