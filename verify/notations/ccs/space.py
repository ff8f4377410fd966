"""The state space of a CCS process.

The sequential parts of a composition become small automata, which the product explorer runs in parallel.
When a part turns into a composition itself, the explorer halts in that state, and the search goes on in
the product for the new shape. Most processes have one shape; an infinite one has infinitely many.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate, repeat
from typing import TYPE_CHECKING

import numpy as np

from verify.graphs.product import Network
from verify.model.errors import LimitReached, too_many_states
from verify.model.lts import LTS, SILENT, TAU
from verify.model.progress import spend
from verify.model.tuning import tuning
from verify.notations.ccs.origin import Shapes
from verify.notations.ccs.program import Program
from verify.notations.ccs.rules import (
    Composition,
    Process,
    Rules,
    Sequential,
    depth,
    leaves,
    refilled,
)
from verify.notations.ccs.shapes import Automaton, Shape

if TYPE_CHECKING:
    from verify.graphs.quotient import Bisimilarity

_MOST_FAILED_INLININGS = 5
"""After so many parts have proved too large to inline, the rest are not tried: each may well contain the next."""
_COST_OF_A_PART = 40
"""How many states one part of a reshaped state counts as, for a process that may grow for ever."""
_COST_OF_A_LEVEL = 8
"""Likewise, for taking one rule of a new shape through one level of nesting."""


class Space:
    """`merge` makes equal terms one state, wherever they stand."""

    def __init__(self, program: Program, *, name: str, merge: bool, max_states: int) -> None:
        self.program, self.name, self.max_states = program, name, max_states
        self._actions: dict[str | None, int] = {None: SILENT}
        self._homes: dict[Process, Automaton] = {}
        self._shapes: dict[Hashable, Shape] = {}
        self._unfinished: dict[Shape, None] = {}
        self._spent, self._merge, self._most_inlined = 0, merge, tuning().most_inlined
        self._inlinings_left = 0 if program.growing else _MOST_FAILED_INLININGS
        with self._nesting_limit():
            self.rules = Rules(program, merge=merge)
            self.first, _ = self._enter(self.rules.initial)

    @property
    def complete(self) -> bool:
        return not self._unfinished

    @property
    def is_static(self) -> bool:
        """Whether the process keeps its first shape."""
        return not self.first.has_exits

    @property
    def parallel_parts(self) -> tuple[Network | None, bool]:
        """The parts of a static process, and whether one of them can turn into parts of its own."""
        if not self.is_static:
            return None, True
        processes = (process for part in set(self.first.automata) for process in part.processes)
        return self.first.network, any(isinstance(process, Composition) for process in processes)

    @property
    def is_reducible(self) -> bool:
        """Whether there are parts to minimise before they are composed."""
        return self.is_static and len(self.first.automata) > 1

    def explored(self, about: int | None = None) -> LTS:
        """All of the state space, or else about so many states of it, with the rest marked unexplored."""
        limit = self.max_states
        if about is not None:
            limit = min(limit, about * _COST_OF_A_PART if self.program.growing else about)
        with self._nesting_limit():
            while self._unfinished and self._spent <= limit:
                shape = next(iter(self._unfinished))
                del self._unfinished[shape]
                self._advance(shape, limit)
        if about is None and self._spent > limit:
            raise self._limit()
        return self._named(self._joined())

    def reduced(self, relation: "Bisimilarity", is_hidden: Callable[[str], bool]) -> LTS:
        """Bisimilar to the state space of a static process, with the hidden actions silent."""
        from verify.graphs.reduction import reduced

        network = self.first.network
        hidden = [is_hidden(action) for action in network.actions]
        rules = [rule._replace(action=SILENT) if hidden[rule.action] else rule for rule in network.rules]
        return self._named(reduced(replace(network, rules=rules), relation, self.first, self.max_states))

    def dead_end(self) -> tuple[LTS, bool]:
        """A run of a static process to a deadlock, or else a small system that is as free of them; and which."""
        from verify.graphs.concretisation import Concretisation
        from verify.graphs.quotient import Bisimilarity

        lts = self.reduced(Bisimilarity.DIVERGENCE_BRANCHING, lambda _: True)
        assert isinstance(lts.origin, Concretisation)
        run = replace(lts.origin, network=self.first.network).run_to_deadlock()
        return (self._named(run), True) if run else (lts, False)

    def _named(self, lts: LTS) -> LTS:
        lts = replace(lts, name=self.name, assumptions=self.program.assumptions)
        if TAU in self._actions:
            return lts.assuming(f"In {self.name}, 'tau' is a visible action. CWB-NC's silent one is 't'.")
        return lts

    def _limit(self) -> LimitReached:
        if not self.program.growing:
            return too_many_states(self.max_states)
        culprit = self.program.growing[0]
        return LimitReached(
            f"'{culprit.name}' ({culprit.at}) starts itself again inside a '|', so {self.program.main.name} keeps "
            "growing and may be infinite. If it is finite, raise --max-states, which also bounds this work."
        )

    @contextmanager
    def _nesting_limit(self) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            too_deep = LimitReached(f"{self.name} nests '|' in restrictions too deeply; about 300 levels are the most.")
            if self.program.specification.handshakes.exit:
                too_deep = LimitReached(f"{self.name} nests ';' or '|' too deeply, and may go on doing so without end.")
            raise self._limit() if self.program.growing else too_deep from None

    def _enter(self, process: Process) -> tuple[Shape, int]:
        parts = leaves(process)
        for part in parts:
            if part not in self._homes:
                automaton = Automaton(
                    self.rules, part, self._most_inlined * (self._inlinings_left > 0), self.max_states
                )
                self._inlinings_left -= not automaton.is_inlined
                for inner in automaton.processes:
                    self._homes.setdefault(inner, automaton)
        automata = tuple(self._homes[part] for part in parts)
        key = (refilled(process, repeat(Sequential(self.rules.identity, 0))), automata)
        if key not in self._shapes:
            self._shapes[key] = Shape(process, automata, self._actions)
            rules = len(self._shapes[key].channels)
            self._charge(_COST_OF_A_PART * (50 + rules) + _COST_OF_A_LEVEL * rules * depth(process), growth=True)
        shape = self._shapes[key]
        known = shape.product.states
        state = shape.product.add([automaton.numbers[part] for automaton, part in zip(automata, parts, strict=True)])
        if state == known:
            self._unfinished[shape] = None
            self._charge(1)
        return shape, state

    def _advance(self, shape: Shape, limit: int) -> None:
        product = shape.product
        states, expanded, transitions = product.states, product.expanded, product.transitions
        product.advance(states + limit - self._spent, moves=1 << (12 if shape.has_exits else 20))
        self._charge(product.states - states)
        self._charge(product.transitions - transitions, growth=True)
        if not product.complete:
            self._unfinished[shape] = None
        if shape.has_exits:
            for state in (np.flatnonzero(product.halted()[expanded:]) + expanded).tolist():
                self._charge(_COST_OF_A_PART * len(shape.automata), growth=True)
                shape.exits[state] = self._enter(self.rules.tidied(shape.process_at(product.vector(state))))

    def _charge(self, cost: int, *, growth: bool = False) -> None:
        """Count states against the limit and, if the process may be infinite, the rest of the work too."""
        spend(cost if growth else 0)
        self._spent += cost if self.program.growing or not growth else 0

    def _joined(self) -> LTS:
        """The products end to end, with each halted state replaced by the state that it became."""
        shapes = list(self._shapes.values())
        actions = [TAU if action is None else action for action in self._actions]
        found = [shape.lts() for shape in shapes]
        unexplored = [
            np.arange(shape.product.states) >= shape.product.expanded for shape in shapes if not self.complete
        ]
        if len(shapes) == 1 and not self.first.exits:
            origin = Shapes(self.program, self._merge, shapes, [0], [None], [0])
            return replace(found[0], actions=actions, origin=origin, unexplored=next(iter(unexplored), None))
        kept = [np.delete(np.arange(shape.product.states, dtype=np.int32), list(shape.exits)) for shape in shapes]
        first_state = [0, *accumulate(map(len, kept))]
        first_transition = [0, *accumulate(lts.transitions for lts in found)]
        numbers = {shape: np.empty(shape.product.states, np.int32) for shape in shapes}
        for shape, states, first in zip(shapes, kept, first_state, strict=False):
            numbers[shape][states] = np.arange(first, first + len(states))
        for shape in shapes:
            for state, (entered, number) in shape.exits.items():
                numbers[shape][state] = numbers[entered][number]
        offsets = [
            lts.offsets[states] + first for lts, states, first in zip(found, kept, first_transition, strict=False)
        ]
        return LTS(
            np.concatenate([*offsets, first_transition[-1:]], dtype=np.int32),
            np.concatenate([lts.labels for lts in found]),
            np.concatenate([numbers[shape][lts.targets] for shape, lts in zip(shapes, found, strict=True)]),
            actions,
            origin=Shapes(self.program, self._merge, shapes, first_state, kept, first_transition),
            unexplored=np.concatenate(list(map(np.take, unexplored, kept))) if unexplored else None,
        )
