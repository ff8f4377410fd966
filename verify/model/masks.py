"""Sets of small numbers, as the bits of an integer."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from verify.model.lts import Flags


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def union(masks: Iterable[int]) -> int:
    result = 0
    for mask in masks:
        result |= mask
    return result


def clusters(masks: Sequence[int]) -> list[list[int]]:
    """The positions of the masks, grouped so that masks which overlap are together."""
    groups: list[tuple[int, list[int]]] = []
    for position, mask in enumerate(masks):
        touched = [group for group in groups if group[0] & mask]
        groups = [group for group in groups if not group[0] & mask]
        members = sorted([position, *(member for _, group in touched for member in group)])
        groups.append((mask | union(covered for covered, _ in touched), members))
    return [members for _, members in groups]


def flags_of(bits: int, count: int) -> Flags:
    packed = np.frombuffer(bits.to_bytes((count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


def bits_of(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
