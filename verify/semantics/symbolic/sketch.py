"""The coarsest useful view of the data: a configuration remembers only whether some step is possible in it.

It has every real run and every real stuck state, at about the size of the control flow. But a step may be on offer
although the values forbid it, so it does not serve questions about fairness or about what one party can do.
"""

from functools import cache

import z3

from verify.data.solver import Term
from verify.model.masks import bits
from verify.semantics.symbolic.control import Control
from verify.semantics.symbolic.relevance import Relevance
from verify.semantics.symbolic.terms import Effect


class Sketch(Relevance):
    settles_steps = False

    def __init__(self, control: Control, max_states: int) -> None:
        super().__init__(control, max_states)
        self.has_skipped = True
        self._enabling, self._liveness = cache(self._enabled), cache(self._live)

    def masks(self, depth: float) -> list[int]:
        return [self._liveness(tuple(dict.fromkeys(effect for effect, _, _ in steps))) for steps in self.control.steps]

    def before(self, effect: Effect, after: int) -> int:
        return 0

    def is_certain(self, effect: Effect) -> bool:
        return bool(z3.is_true(self._enabling(effect)))

    def _enabled(self, effect: Effect) -> Term:
        table = self.table
        new = [table.constants[variable] for variable in bits(table.support(effect.premise) & table.new)]
        return table.solver.exists(new, effect.premise)

    def _live(self, effects: tuple[Effect, ...]) -> int:
        """The predicate that one of the steps is possible, unless that is always so."""
        solver = self.table.solver
        if not effects or any(map(self.is_certain, effects)):
            return 0
        some = solver.any(map(self._enabling, effects))
        return 1 << self.table.signed(some).predicate & ~1 if solver.satisfiable(~some) else 0
