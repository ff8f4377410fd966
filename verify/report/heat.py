"""The part of a heat map that fits on a page, with each remark tied to its cell."""

from collections.abc import Iterable
from itertools import chain

from verify.graphs.search import multimap
from verify.model.similarity import HeatMap

MOST_STATES = 40


class Window:
    """The `rows` and `columns` to draw. `remarks` gives the numbers, from 1, of the remarks on a cell."""

    def __init__(self, heat: HeatMap) -> None:
        self.remarks = multimap((cell, number) for number, cell in enumerate(heat.cells, 1) if cell)
        self.rows = _chosen((row for row, _ in self.remarks), len(heat.rows))
        self.columns = _chosen((column for _, column in self.remarks), len(heat.columns))
        self.whole = (len(self.rows), len(self.columns)) == heat.values.shape


def _chosen(important: Iterable[int], count: int) -> list[int]:
    return sorted(list(dict.fromkeys(chain(important, range(count))))[:MOST_STATES])
