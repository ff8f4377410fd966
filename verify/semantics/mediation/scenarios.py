"""Splits a protocol into scenarios, each of which keeps one branch of every choice that it reaches.

The paper's Definition 1 knows no loops: here a choice that can be met again is kept whole. Scenarios are counted
before any is listed, in time linear in the protocol unless choices run in parallel.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from verify.graphs.search import closure, grouped
from verify.kernels.graph import components
from verify.model.automaton import Direction, Party
from verify.model.errors import LimitReached
from verify.model.lts import Flags, Ints

_MOST_POSITIONS = 500_000


class _Position(NamedTuple):
    """Midway through a scenario: the states still to visit, by rank, and as much of the past as still matters."""

    waiting: frozenset[int]
    visited: frozenset[int]
    decided: frozenset[tuple[int, int]]


_END = _Position(frozenset(), frozenset(), frozenset())


class Protocol:
    """A party with its choices. Transitions go by their position in `steps`.

    A *variant* is one way to resolve all the choices. Variants that differ only in silent steps are one scenario.
    """

    def __init__(self, party: Party, cut: Collection[str] = ()) -> None:
        self.party, self.name, self.steps = party, party.name, list(party.transitions)
        self.cut = cut
        """The states past which a bound has hidden the party's behaviour."""
        self.leaving: dict[str, list[int]] = {state: [] for state in party.states}
        for number, step in enumerate(self.steps):
            self.leaving[step.source].append(number)
        self._components = _components(party)
        choices = self._choices()
        self._choices_ahead = self.ahead(lambda step: 1 << choices[step] if step in choices else 0)
        repeated = {c for step, c in choices.items() if self._choices_ahead[self.steps[step].target] >> c & 1}
        self.choice = {step: choice for step, choice in choices.items() if choice not in repeated}
        """For each transition that is a branch of a choice which scenarios resolve, the number of that choice."""
        self.can_stray = bool(repeated) or any(
            step.source in party.final or step.activity != self.steps[self.leaving[step.source][0]].activity
            for step in self.steps
        )
        """Whether a scenario leaves it a choice: in a loop, in the order of a flow, or to go on once it is final."""

    def alternatives(self, step: int) -> list[int]:
        """The transitions among which this one is chosen, itself included. Those of a BPEL flow are concurrent."""
        own = self.steps[step]
        return [other for other in self.leaving[own.source] if self.steps[other].activity == own.activity]

    def ahead(self, bits: Callable[[int], int]) -> dict[str, int]:
        """For each state, the union of the `bits` of all transitions that can still be taken."""
        found: dict[str, int] = {}
        for states in reversed(self._components):
            union = 0
            for step in (step for state in states for step in self.leaving[state]):
                union |= bits(step) | found.get(self.steps[step].target, 0)
            found.update(dict.fromkeys(states, union))
        return found

    def repeats(self, step: int) -> bool:
        """Whether the transition lies on a cycle."""
        return self._component[self.steps[step].source] == self._component[self.steps[step].target]

    def using(self, direction: Direction, message: str) -> Flags:
        """The variants that send, or receive, the message."""
        actions = (step.action for step in self.steps)
        columns = [n for n, a in enumerate(actions) if a and a.direction is direction and a.message == message]
        return np.asarray(self.kept[:, columns].any(axis=1))

    @property
    def variants(self) -> int:
        return self._decisions[1]

    @cached_property
    def kept(self) -> Flags:
        """Whether each variant (a row) keeps each transition (a column)."""
        options, variants = self._decisions
        kept = np.zeros((variants, len(self.steps)), np.bool_)
        path: list[int] = []
        stack: list[tuple[int, Sequence[int], _Position]] = [(0, (), next(iter(options)))]
        row = 0
        while stack:
            length, steps, position = stack.pop()
            path[length:] = steps
            if position is _END:
                kept[row, path] = True
                row += 1
            else:
                stack += [(len(path), *option) for option in reversed(options[position])]
        return kept

    @cached_property
    def scenario(self) -> Ints:
        """The scenario of each variant, numbered from 0."""
        labels = Counter((step.source, step.action, step.guard) for step in self.steps)
        if all(step.action for step in self.steps) and max(labels.values(), default=1) == 1:
            return np.arange(self.variants, dtype=np.int32)
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(self._behaviour(row), len(numbers)) for row in self.kept], np.int32)

    @property
    def scenarios(self) -> int:
        return int(self.scenario.max()) + 1

    @cached_property
    def first_uses(self) -> dict[str, Direction]:
        """Whether the party first sends or first receives each of its messages."""
        steps = (self.steps[step] for states in self._components for state in states for step in self.leaving[state])
        return {step.action.message: step.action.direction for step in reversed(list(steps)) if step.action}

    @cached_property
    def _component(self) -> dict[str, int]:
        return {state: number for number, states in enumerate(self._components) for state in states}

    def _branch(self, step: int) -> int:
        return self.steps[step].branch if self.steps[step].activity else step

    def _choices(self) -> dict[int, int]:
        """A BPEL choice is the same one in every interleaving; elsewhere each state is a choice of its own."""
        numbers: dict[Hashable, int] = {}
        choices = {}
        for leaving in self.leaving.values():
            for activity, steps in grouped(leaving, lambda step: self.steps[step].activity).items():
                if len(branches := frozenset(map(self._branch, steps))) > 1:
                    choices.update(dict.fromkeys(steps, numbers.setdefault((activity, branches), len(numbers))))
        return choices

    @cached_property
    def _decisions(self) -> tuple[dict[_Position, list[tuple[list[int], _Position]]], int]:
        """An acyclic graph whose paths from its first position are the variants, and their number."""
        states = [state for component in self._components for state in component]
        rank = {state: number for number, state in enumerate(states)}
        first = {state: rank[component[0]] for component in self._components for state in component}

        def successors(position: _Position) -> Iterator[tuple[list[int], _Position]]:
            here = min(position.waiting)
            for steps, decided in self._resolutions(states[here], dict(position.decided)):
                visited = position.visited | {here}
                waiting = position.waiting.union(rank[self.steps[step].target] for step in steps) - visited
                if not waiting:
                    yield steps, _END
                    continue
                oldest = first[states[min(waiting)]]
                live = [(c, b) for c, b in decided if any(self._choices_ahead[states[s]] >> c & 1 for s in waiting)]
                yield steps, _Position(waiting, frozenset(s for s in visited if s >= oldest), frozenset(live))

        start = _Position(frozenset([rank[self.party.initial]]), frozenset(), frozenset())
        options: dict[_Position, list[tuple[list[int], _Position]]] = {}
        paths = Counter({start: 1})
        queue = [((0, 0, 0), start)]
        while queue:
            _, position = heappop(queue)
            options[position] = list(successors(position))
            for _, after in options[position]:
                if after not in paths and after is not _END:
                    heappush(queue, ((first[states[min(after.waiting)]], len(after.visited), len(paths)), after))
                paths[after] += paths[position]
            if len(paths) > len(self.steps) + _MOST_POSITIONS:
                raise LimitReached(f"{self.name} has too many scenarios to count; split the protocol.")
        return options, paths[_END]

    def _resolutions(self, state: str, decided: dict[int, int]) -> Iterator[tuple[list[int], list[tuple[int, int]]]]:
        """Each way to resolve the choices of a state that are still open: what it keeps, and all the decisions."""
        choices = grouped(self.leaving[state], self.choice.get)
        always = choices.pop(None, [])
        branches = {c: grouped(steps, self._branch) for c, steps in choices.items() if c is not None}
        for picked in product(*([decided[c]] if c in decided else own for c, own in branches.items())):
            now = dict(zip(branches, picked, strict=True))
            yield [*always, *(step for c, b in now.items() for step in branches[c][b])], list((decided | now).items())

    def _behaviour(self, row: Flags) -> Hashable:
        """What a partner sees of a variant: its BPEL activities, or else its automaton, made deterministic."""
        steps = [self.steps[step] for step in np.flatnonzero(row).tolist()]
        if any(step.activity for step in steps):
            return frozenset((step.activity, step.action) for step in steps if step.action)
        leaving = grouped(steps, lambda step: step.source)

        def silently(states: Iterable[str]) -> frozenset[str]:
            return frozenset(closure(states, lambda state: (s.target for s in leaving.get(state, ()) if not s.action)))

        sets = [silently([self.party.initial])]
        numbers = {sets[0]: 0}
        shape = []
        for states in sets:
            visible = (step for state in states for step in leaving.get(state, ()) if step.action)
            moves = []
            for label, same in sorted(grouped(visible, lambda step: self._labels[step.action, step.guard]).items()):
                after = silently(step.target for step in same)
                if after not in numbers:
                    numbers[after] = len(sets)
                    sets.append(after)
                moves.append((label, numbers[after]))
            shape.append((self.party.final.isdisjoint(states), *moves))
        return tuple(shape)

    @cached_property
    def _labels(self) -> dict[Hashable, int]:
        return {(step.action, step.guard): number for number, step in enumerate(self.steps)}


def _components(party: Party) -> list[list[str]]:
    """The strongly connected components, each before those that it leads to.

    They go by their depth, so the branches of a choice advance side by side and meet where they join.
    """
    number = {state: n for n, state in enumerate(party.states)}
    offsets = np.array([0, *accumulate(map(len, party.leaving.values()))], np.int32)
    targets = np.array([number[step.target] for steps in party.leaving.values() for step in steps], np.int32)
    component = dict(zip(number, components(offsets, targets)[0].tolist(), strict=True))
    members = grouped(party.states, component.__getitem__)
    depth = dict.fromkeys(members, 0)
    for own in sorted(members, reverse=True):
        for after in {component[step.target] for state in members[own] for step in party.leaving[state]} - {own}:
            depth[after] = max(depth[after], depth[own] + 1)
    return [members[own] for own in sorted(members, key=depth.__getitem__)]
