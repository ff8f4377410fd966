"""Splits a question about many values that are compared with each other, by which of them is the greatest or least.

That one of twenty values is the greatest is beyond Z3, which never tries them in turn. Each case alone is easy.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import z3

from verify.graphs.search import connected

_FEWEST_VALUES = 6
_ORDERS = (z3.Z3_OP_LE, z3.Z3_OP_GE, z3.Z3_OP_LT, z3.Z3_OP_GT)


def splits(formulas: Iterable[Any]) -> Iterator[Iterator[list[Any]]]:
    """Ways to split. Each has cases that cover all values, and a case is a list of comparisons."""
    pairs = list(_compared(formulas))
    groups = connected(pairs, lambda pair: [side.get_id() for side in pair])
    values = list({side.get_id(): side for pair in max(groups, key=len, default=[]) for side in pair}.values())
    if len(values) >= _FEWEST_VALUES:
        yield ([value >= other for other in values if other is not value] for value in values)
        yield ([value <= other for other in values if other is not value] for value in values)


def _compared(formulas: Iterable[Any]) -> Iterator[list[Any]]:
    pending, seen = list(formulas), set()
    while pending:
        part = pending.pop()
        if z3.is_app(part) and part.get_id() not in seen:
            seen.add(part.get_id())
            operands = part.children()
            if part.decl().kind() not in _ORDERS:
                pending += operands
            elif not any(z3.is_int_value(side) or z3.is_rational_value(side) for side in operands):
                yield operands
