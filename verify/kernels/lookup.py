# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""What the kernels' tables and searches share."""

from __future__ import annotations

import cython
import numpy as np

from verify.kernels.arrays import doubled
from verify.model.lts import Ints

FIRST_FACTOR = cython.declare(cython.ulonglong, 0xD6E8FEB86659FD93)
SECOND_FACTOR = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
ALL = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)


def mixed(bits: cython.ulonglong) -> cython.ulonglong:
    """A hash in which each bit depends on all the given ones. It is one to one, and 0 only for 0."""
    bits = (bits ^ bits >> 32) * FIRST_FACTOR & ALL
    bits = (bits ^ bits >> 32) * SECOND_FACTOR & ALL
    return bits ^ bits >> 32


class Column:
    """A list of integers, at a tenth of the memory of Python's. It shares the items that it is made from."""

    def __init__(self, items: Ints | None = None) -> None:
        self.at = np.empty(64, np.int32) if items is None else items
        self.size = 0 if items is None else len(items)

    def append(self, value: cython.int) -> cython.int:
        """Returns its position."""
        if self.size == self.at.shape[0]:
            self.at = doubled(self.at)
        self.at[self.size] = value
        self.size += 1
        return self.size - 1

    def first_at_least(self, low: cython.int, high: cython.int, value: cython.int) -> cython.int:
        """The first position from `low` up to `high`, where the items ascend, with at least this value; or `high`."""
        middle: cython.int
        while low < high:
            middle = low + ((high - low) >> 1)
            if self.at[middle] < value:
                low = middle + 1
            else:
                high = middle
        return low
