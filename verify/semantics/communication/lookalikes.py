"""A replay compares messages and the ending, and no silent steps. So it shows only that one of a run's lookalikes is
real: the runs of the model that have the same messages, at the same places, and the same kind of ending.

A claim about where the run leads is therefore true of the files if it is true of every lookalike.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from verify.graphs.product import Product
from verify.graphs.search import nearest_first
from verify.kernels.graph import components
from verify.model.lts import Flags
from verify.semantics.communication.behaviour import Behaviour, may_go_on

Memory = TypeVar("Memory", bound=Hashable)


class Lookalikes:
    def __init__(self, behaviour: Behaviour, product: Product) -> None:
        self._behaviour, self._product, self._lts = behaviour, product, product.lts()
        events = (link.event for link in behaviour.links)
        self.quiet: Flags = np.array([not event or event.kind == "internal" for event in events])[self._lts.labels]
        """The transitions that are no message."""
        self.message = cache(self._message)

    def all_pass(
        self,
        path: Sequence[int],
        start: Callable[[int], Memory | None],
        after: Callable[[Memory, int], Memory | None],
        loop: int | None = None,
        *,
        stuck: bool = False,
    ) -> bool:
        """Whether a monitor accepts each lookalike at some point. It does so by giving None as its memory.

        It `start`s at an initial state, and goes on `after` each transition.
        """
        lts, script = self._lts, [self.message(t) for t in path if not self.quiet[t]]
        is_end, is_unseen = self._ends(path, loop, stuck=stuck), may_go_on(self._product)

        def onwards(node: tuple[int, int, Memory]) -> Iterator[tuple[int, int, Memory]]:
            state, said, memory = node
            for t in lts.leaving(state):
                fits = self.quiet[t] or (said < len(script) and self.message(t) == script[said])
                if fits and (later := after(memory, t)) is not None:
                    yield int(lts.targets[t]), said + (not self.quiet[t]), later

        starts = [(state, 0, memory) for state in self._behaviour.starts if (memory := start(state)) is not None]
        return not any(
            is_unseen[state] or (said == len(script) and is_end[state])
            for state, said, _ in nearest_first(starts, onwards)
        )

    def all_reach(self, path: Sequence[int], goals: Flags, loop: int | None = None) -> bool:
        def start(state: int) -> bool | None:
            return None if goals[state] else True

        return self.all_pass(path, start, lambda _, t: start(int(self._lts.targets[t])), loop)

    def _message(self, transition: int) -> Hashable:
        step = self._behaviour.step(self._product.move(self._lts.source(transition), transition))
        return step.event, step.places

    def _ends(self, path: Sequence[int], loop: int | None, *, stuck: bool) -> Flags:
        """The states that show the run's ending. One round of a loop with messages stands for all."""
        lts, anywhere = self._lts, np.ones(self._lts.states, np.bool_)
        if loop is not None and loop < len(path):
            component, cyclic = components(lts.offsets, lts.targets, self.quiet)
            return cyclic[component] if self.quiet[list(path[loop:])].all() else anywhere
        last = int(lts.targets[path[-1]]) if path else 0
        final, crashed = self._behaviour.is_final(self._product), self._behaviour.has_crashed(self._product)
        if stuck and not final[last]:
            dead: Flags = np.diff(lts.offsets) == 0
            return dead
        return crashed if crashed[last] else final if final[last] else anywhere
