# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Hashes of strong signatures, which need no sorting or storing and so are cheap on two cores.

States with equal signatures have equal digests. The converse is only likely, so a digest can part states but
never prove them alike.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.verify.kernels.lookup import mixed
from numpy.typing import NDArray

from verify.kernels.threads import each
from verify.model.lts import Ints

ALL = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)


def digest(graph: tuple[Ints, Ints, Ints], most_edges: int, block: Ints, states: Ints, into: NDArray[np.int64]) -> None:
    """For each of the states, a hash of the set of its edges' labels and target blocks."""
    half = len(states) // 2
    parts = [slice(half), slice(half, len(states))]
    each(lambda part: _digest(*graph, most_edges, block, states[part], into[part]), parts)


def _digest(
    offsets: cython.int[::1],
    labels: cython.int[::1],
    targets: cython.int[::1],
    most_edges: int,
    block: cython.int[::1],
    states: cython.int[::1],
    into: cython.longlong[::1],
) -> None:
    # A state's own entries so far, in a hash table whose slots say which state they belong to.
    entries: cython.ulonglong[::1] = np.zeros(4 * most_edges + 1024, np.uint64)
    owners: cython.int[::1] = np.zeros(len(entries), np.int32)
    i: cython.int
    edge: cython.int
    mask: cython.Py_ssize_t
    slot: cython.Py_ssize_t
    entry: cython.ulonglong
    total: cython.ulonglong
    with cython.nogil:
        for i in range(1, states.shape[0] + 1):
            total, mask = 0, 1023
            while mask >> 1 < offsets[states[i - 1] + 1] - offsets[states[i - 1]]:
                mask = 2 * mask + 1
            for edge in range(offsets[states[i - 1]], offsets[states[i - 1] + 1]):
                entry = cython.cast(cython.ulonglong, labels[edge]) << 32
                entry = mixed(entry | cython.cast(cython.ulonglong, block[targets[edge]]) + 1)
                slot = entry & mask
                while (entries[slot] ^ entry) * (owners[slot] == i):  # As `and`, this would be hard to predict.
                    slot = (slot + 1) & mask
                total = total + entry * cython.cast(cython.bint, owners[slot] != i) & ALL
                owners[slot], entries[slot] = i, entry
            into[i - 1] = total >> 1
