"""Guards up to equivalence, for the checks that match the steps of two models."""

from verify.data.predicates import Predicates
from verify.data.solver import Term
from verify.model.progress import tick

MOST_COMPARISONS = 5_000
"""After so many, guards on different variables count as different, which can only give `unknown`."""


class GuardClasses:
    """Numbers formulas up to equivalence, from 0 for `true`."""

    def __init__(self) -> None:
        self.predicates = Predicates()
        self._numbers: dict[tuple[int, bool], int] = {(0, True): 0}
        self._examples: list[Term] = [self.predicates.solver.true]
        self._comparisons = 0
        self._known: dict[int, tuple[int, Term]] = {}
        """By Z3's id of a term, which is kept so that its id is not reused."""

    def of(self, guard: Term) -> int:
        if (key := guard.get_id()) not in self._known:
            signed = self.predicates.signed(guard, derived=True)
            if signed not in self._numbers:
                self._numbers[signed] = self._number(guard)
            self._known[key] = self._numbers[signed], guard
        return self._known[key][0]

    def _number(self, guard: Term) -> int:
        """The predicates are already told apart where they have the same variables."""
        table, own = self.predicates, self.predicates.support(guard)
        for number, example in enumerate(self._examples):
            theirs = table.support(example)
            if theirs != own and theirs & own and self._comparisons < MOST_COMPARISONS:
                self._comparisons += 1
                tick("Comparing guards", self._comparisons)
                if table.solver.equivalent(guard, example):
                    return number
        self._examples.append(guard)
        return len(self._examples) - 1
