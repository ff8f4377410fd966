"""Combinations of scenarios that are examined together, each as one bit of an integer."""

from functools import cache

import numpy as np

from verify.model.lts import Ints
from verify.model.masks import bits_of, flags_of, union
from verify.semantics.mediation.configurations import Mediation


class Family:
    """Combination `c` has the variant `variants[c, party]` of each party."""

    def __init__(self, mediation: Mediation, variants: Ints) -> None:
        self.mediation, self.variants = mediation, variants
        self.everyone = (1 << len(variants)) - 1
        self._having, self.leaving = cache(self._select), cache(self._leaving)

    def keeping(self, party: int, step: int) -> int:
        return self._having(party, self.mediation.dependencies(party).keeping[step])

    def mockable(self, party: int, step: int) -> int:
        return self._having(party, self.mediation.dependencies(party).mockable(step))

    def needing(self, party: int, step: int, message: str) -> int:
        return self._having(party, self.mediation.dependencies(party).needing(step, message))

    def looping(self) -> int:
        """The combinations in which some scenario has a cycle."""
        return union(
            self.keeping(party, step)
            for party, protocol in enumerate(self.mediation.protocols)
            for step in range(len(protocol.steps))
            if protocol.repeats(step)
        )

    def _leaving(self, party: int, state: str) -> list[tuple[int, int]]:
        """The transitions from the state that some combination keeps, each with those that do."""
        steps = self.mediation.protocols[party].leaving[state]
        return [(step, keeping) for step in steps if (keeping := self.keeping(party, step))]

    def _select(self, party: int, variants: int) -> int:
        if self.everyone == 1:
            return variants >> self.variants.item(party) & 1
        return bits_of(flags_of(variants, self.mediation.protocols[party].variants)[self.variants[:, party]])


class WholeProtocols(Family):
    """A single combination in which the parties make their choices as they go: what some scenario may do is allowed."""

    def __init__(self, mediation: Mediation) -> None:
        super().__init__(mediation, np.zeros((1, 0), np.int32))

    def keeping(self, party: int, step: int) -> int:
        return 1

    def mockable(self, party: int, step: int) -> int:
        return int(bool(self.mediation.dependencies(party).mockable(step)))

    def needing(self, party: int, step: int, message: str) -> int:
        dependencies = self.mediation.dependencies(party)
        return int(dependencies.needing(step, message) == dependencies.keeping[step])
