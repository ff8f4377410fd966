"""The runs that break a formula, as a generalised Büchi automaton with acceptance on its edges.

This is Couvreur's tableau (1999). A state is a set of formulas that must hold from here on. An edge may put
off an `U`, and a run is accepted if it puts none off for ever. The size is exponential in the formula at worst.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from itertools import compress
from operator import and_, or_
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from verify.graphs.product import Monitor
from verify.graphs.search import explore
from verify.kernels.graph import can_reach, components, group_starts
from verify.logics.ltl.fairness import Premise, separated
from verify.logics.ltl.formula import Atom, Compound, Formula
from verify.model.errors import LimitReached
from verify.model.lts import Flags
from verify.model.masks import bits, union
from verify.model.progress import tick

_MOST_WORK = 20_000_000
_MOST_CELLS = 1 << 29
_TOO_LARGE = "the formula's automaton is too large; check its parts one at a time."


class Test(NamedTuple):
    """A position passes if its step is among the `actions`, and it has the `required` facts and no `forbidden` one.

    All three are bit masks.
    """

    actions: int
    required: int = 0
    forbidden: int = 0

    def both(self, other: "Test") -> "Test":
        return Test(self.actions & other.actions, self.required | other.required, self.forbidden | other.forbidden)

    @property
    def possible(self) -> bool:
        return bool(self.actions) and not self.required & self.forbidden


class Atoms(Protocol):
    """What the atoms of a formula say of a system that has so many `kinds` of step. `everything` is their mask."""

    kinds: int
    everything: int
    facts: list[NDArray[np.int64]]

    @property
    def tests(self) -> Mapping[Atom, Test]: ...

    def flags(self, actions: int) -> Flags: ...


class _Edge(NamedTuple):
    """`then` are the formulas that must hold next, and `put_off` those that wait. Both are bit masks."""

    test: Test
    then: int = 0
    put_off: int = 0


@dataclass(frozen=True)
class Automaton:
    """A loop is accepting if it has an edge from each of the `marks`.

    In the state `satisfied`, if there is one, nothing more is asked. A `watchful` one follows every run for ever.
    The loop must also keep the `premises`.
    """

    monitor: Monitor
    marks: list[Flags]
    satisfied: int | None
    watchful: bool
    premises: list[Premise]


def violations(formula: Formula, atoms: Atoms) -> Automaton:
    tableau, (premises, formula) = _Tableau(atoms), separated(formula)
    first = tableau.essence(1 << tableau.normal(formula, False))
    graph = explore(
        [first], lambda state: ((edge, edge.then) for edge in tableau.all_of(state)), _MOST_WORK, _TOO_LARGE
    )
    states, numbers = graph.nodes, graph.numbers
    rows = [(source, target, edge) for source, row in enumerate(graph.edges) for edge, target in row]
    if len(rows) * atoms.kinds > _MOST_CELLS:
        raise LimitReached(_TOO_LARGE)
    sources, targets = (np.array([row[column] for row in rows], np.int32) for column in (0, 1))
    waiting = union(edge.put_off for _, _, edge in rows)
    marks = [np.array([not edge.put_off >> n & 1 for _, _, edge in rows]) for n in bits(waiting)]

    offsets = group_starts(sources, len(states))
    component, accepting = components(offsets, targets)
    inner = component[sources] == component[targets]
    for mark in marks:
        accepting &= np.bincount(component[sources[inner & mark]], minlength=len(accepting)) > 0
    useful = can_reach(offsets, targets, accepting[component])[targets]
    tests = [edge.test for _, _, edge in rows]
    columns = [
        targets,
        inner & accepting[component[sources]],
        [t.required for t in tests],
        [t.forbidden for t in tests],
    ]
    monitor = Monitor(
        group_starts(sources[useful], len(states)),
        np.ascontiguousarray(np.array(columns, np.int64).T[useful]),
        np.array([atoms.flags(t.actions) for t in tests], np.bool_).reshape(-1, atoms.kinds)[useful],
        atoms.facts,
    )
    staying = useful & (sources == 0) & (targets == 0)
    watchful = union(t.actions for t in compress(tests, staying) if not t.required | t.forbidden) == atoms.everything
    return Automaton(
        monitor, [mark[useful] for mark in marks], None if premises else numbers.get(0), watchful, premises
    )


class _Tableau:
    """Formulas in negation normal form, numbered. Each is a `Test`, or an operator and the numbers of its operands."""

    def __init__(self, atoms: Atoms) -> None:
        self.atoms, self.anything, self.work = atoms, Test(atoms.everything), 0
        self.nodes: list[Test | tuple[str, tuple[int, ...]]] = []
        self.numbers: dict[object, int] = {}
        self.true, self.false = self._node(self.anything), self._node(Test(0))
        self.normal, self.edges = cache(self._normal), cache(self._edges)

    def all_of(self, formulas: int) -> list[_Edge]:
        return reduce(self._both, map(self.edges, bits(formulas)), [_Edge(self.anything)])

    def essence(self, formulas: int) -> int:
        """Without those that others ask for anyway, at once."""
        implied = 1 << self.true
        for number in bits(formulas):
            while not isinstance(node := self.nodes[number], Test) and node[0] == "R":
                number = node[1][1]
                inner = self.nodes[number]
                implied |= 1 << number
                if not isinstance(inner, Test) and inner[0] == "&":
                    implied |= sum(1 << part for part in inner[1])
        return formulas & ~implied

    def _normal(self, formula: Formula, positive: bool) -> int:
        if not isinstance(formula, Compound):
            test = self.atoms.tests[formula]
            if positive:
                return self._node(test)
            flipped = [Test(self.anything.actions, test.forbidden, test.required)] * bool(
                test.required | test.forbidden
            )
            return self._join("|", map(self._node, [Test(self.anything.actions & ~test.actions), *flipped]))
        operator, operands = formula.operator, formula.operands
        both, either, until, release = ("&", "|", "U", "R") if positive else ("|", "&", "R", "U")
        true, false = (self.true, self.false) if positive else (self.false, self.true)

        def same(index: int) -> int:
            return self.normal(operands[index], positive)

        def opposite(index: int) -> int:
            return self.normal(operands[index], not positive)

        match operator:
            case "true" | "false":
                return true if operator == "true" else false
            case "!":
                return opposite(0)
            case "&" | "|":
                return self._join(both if operator == "&" else either, map(same, range(len(operands))))
            case "->":
                return self._join(either, [opposite(0), same(1)])
            case "<->":
                ways = [same(0), same(1)], [opposite(0), opposite(1)]
                return self._join(either, [self._join(both, way) for way in ways])
            case "X":
                return self._temporal("X", same(0))
            case "F" | "G":
                return (
                    self._temporal(until, true, same(0)) if operator == "F" else self._temporal(release, false, same(0))
                )
            case "W":
                return self._temporal(release, same(1), self._join(either, [same(0), same(1)]))
        return self._temporal(until if operator == "U" else release, same(0), same(1))

    def _node(self, node: Test | tuple[str, tuple[int, ...]]) -> int:
        if node not in self.numbers:
            self.numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return self.numbers[node]

    def _join(self, operator: str, operands: Iterable[int]) -> int:
        """Whatever speaks of actions alone becomes one test."""
        actions, others = [self.anything.actions if operator == "&" else 0], set[int]()
        for operand in operands:
            node = self.nodes[operand]
            if isinstance(node, Test) and not node.required | node.forbidden:
                actions.append(node.actions)
            else:
                others.add(operand)
        test = self._node(Test(reduce(and_ if operator == "&" else or_, actions)))
        neutral, decisive = (self.true, self.false) if operator == "&" else (self.false, self.true)
        if test == decisive or not others:
            return test
        parts = sorted((others | {test}) - {neutral})
        return parts[0] if len(parts) == 1 else self._node((operator, tuple(parts)))

    def _temporal(self, operator: str, *operands: int) -> int:
        last = self.nodes[operands[-1]]
        repeated = operator != "X" and last[0] == operator and not isinstance(last, Test) and last[1][0] == operands[0]
        return operands[-1] if repeated or operands[-1] in (self.true, self.false) else self._node((operator, operands))

    def _edges(self, number: int) -> list[_Edge]:
        node = self.nodes[number]
        if isinstance(node, Test):
            return [_Edge(node)] if node.possible else []
        operator, operands = node
        if operator == "X":
            return [_Edge(self.anything, 1 << operands[0])]
        parts, own = [self.edges(operand) for operand in operands], 1 << number
        if operator == "&":
            return reduce(self._both, parts)
        if operator == "|":
            return self._pruned(edge for part in parts for edge in part)
        if operator == "U":
            return self._pruned([*parts[1], *self._both(parts[0], [_Edge(self.anything, own, own)])])
        return self._both(parts[1], [*parts[0], _Edge(self.anything, own)])

    def _both(self, first: list[_Edge], second: list[_Edge]) -> list[_Edge]:
        self._spend(10 * len(first) * len(second))
        return self._pruned(
            _Edge(test, self.essence(one.then | other.then), one.put_off | other.put_off)
            for one in first
            for other in second
            if (test := one.test.both(other.test)).possible
        )

    def _pruned(self, edges: Iterable[_Edge]) -> list[_Edge]:
        """An edge is not needed for the actions on which another asks no more than it does."""
        merged: dict[tuple[int, int, int, int], int] = {}
        for (actions, required, forbidden), then, put_off in edges:
            key = (required, forbidden, then, put_off)
            merged[key] = merged.get(key, 0) | actions
        self._spend(len(merged) ** 2)
        kept = []
        for key, actions in merged.items():
            for other, theirs in merged.items():
                if theirs & actions and other != key and not any(a & ~b for a, b in zip(other, key, strict=True)):
                    actions &= ~theirs
            if actions:
                kept.append(_Edge(Test(actions, *key[:2]), *key[2:]))
        return kept

    def _spend(self, work: int) -> None:
        self.work += work
        tick("Translating the formula", self.work)
        if self.work > _MOST_WORK:
            raise LimitReached(_TOO_LARGE)
