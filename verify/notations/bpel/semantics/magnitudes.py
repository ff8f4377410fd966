"""How large the given processes can make a number. A double counts only so far, and never as far as Infinity or NaN.

What comes from outside is taken to be a number of ordinary size.
"""

import math
from collections.abc import Iterable

from verify.graphs.search import closure
from verify.notations.bpel.semantics.evaluation import value
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.functions import number, result_type
from verify.notations.bpel.semantics.store import text_of
from verify.notations.bpel.syntax.paths import selects_nodes
from verify.notations.bpel.syntax.xpath import Atom, Call, Markup, Place, Tree, is_outside, places

_ROUNDS = 64
"""Enough for a number that is doubled again and again to outgrow a double's 53 bits."""


class Magnitudes:
    """Bounds for these terms, wherever they are evaluated. NaN counts as being as large as `nan`."""

    def __init__(self, flows: Flows, terms: Iterable[Tree | None], nan: float) -> None:
        self.flows, self.nan = flows, nan
        read = [place for term in terms for place in places(term)]
        reached = closure(read, lambda place: (inner for source in flows.sources(place) for inner in places(source)))
        self.sources = {place: flows.sources(place) for place in reached}
        """Each place that the terms depend on, with what may be copied into it."""
        self._bounds = dict.fromkeys(self.sources, 1.0)
        for _ in range(_ROUNDS):
            before = dict(self._bounds)
            for place, sources in reversed(self.sources.items()):
                self._bounds[place] = max([before[place], *map(self.of, sources)])
            if self._bounds == before:
                break

    def of(self, tree: Tree | None) -> float:
        if isinstance(tree, Place):
            return self._bounds[tree]
        if isinstance(known := value(tree, {}), Atom | Markup):
            return self._size(known)
        if not isinstance(tree, Call):
            return 1
        sizes = list(map(self.of, tree.operands))
        match tree.function:
            case "+" | "-":
                return sum(sizes)
            case "*":
                return math.prod(max(size, 1) for size in sizes)
            case "div" | "mod":
                divisor = value(tree.operands[1], {})
                if not (isinstance(divisor, Atom) and abs(number(divisor)) > 0):
                    return math.inf if tree.function == "div" else max(sizes[0], self.nan)
                return sizes[0] / abs(number(divisor)) if tree.function == "div" else sizes[0]
            case "number" | "string" | "normalize-space" | "floor" | "ceiling" | "round" | "sum":
                return max(sizes, default=1)
        is_number = result_type(tree.function, len(sizes)) in (float, bool) or is_outside(tree)
        return 1 if is_number else max([self.nan, *sizes])

    def may_be_missing(self, place: Place) -> bool:
        """Whether it may select no node, which is NaN as a number."""
        declaration = place.variable.declaration
        shape = declaration and declaration.shape(place.path)
        return selects_nodes(place.path) and not ((shape and shape.least) or self.flows.is_assigned(place))

    def _size(self, known: Atom | Markup) -> float:
        count = number(text_of(known) if isinstance(known, Markup) else known)
        return self.nan if math.isnan(count) else abs(count)
