"""Path conditions: what a run has required of the data so far, for searches that go forwards through runs.

Constraints that share no variable are kept in separate groups, so Z3 is asked once about each distinct group.
A group that no later guard can touch is dropped, and so are such variables of a large group. Thus runs meet again
after a choice, and most loops close.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import count
from operator import attrgetter
from typing import NamedTuple

import z3

from verify.data.predicates import FRESH, Slot, Variable
from verify.data.solver import Term
from verify.graphs.search import connected, grouped
from verify.model.errors import LimitReached
from verify.semantics.symbolic.instances import Constraint, Instances, Store, after, during
from verify.semantics.symbolic.terms import Effect

_SMALL_GROUP, _MOST_RESIDUES = 4, 500
"""Eliminating variables is slow. It pays only for long chains of guards, and only if the results soon repeat."""
_MOST_UNROLLED = 10_000
"""The total size of the groups that hold a guard more than once, beyond which a loop is given up."""


class _Group(NamedTuple):
    constraints: frozenset[Constraint]
    variables: frozenset[Variable]


Knowledge = tuple[frozenset[tuple[Slot, Slot]], frozenset[_Group]]
"""The store and the constraints on its instances. Both are empty at the start."""
IsRead = Callable[[Slot, str], bool]
"""Whether a guard that lies ahead may read a field of what is in the slot or, given no field, any of it."""


class Paths:
    def __init__(self, instances: Instances) -> None:
        self._instances, self._solver = instances, instances.table.solver
        self._conjuncts = cache(_conjuncts)
        self._origins: dict[Constraint, int] = {}
        """The guard of which each constraint is an instance."""
        self._residues: dict[tuple[_Group, frozenset[Variable]], _Group] = {}
        self._satisfiable: dict[frozenset[Constraint], bool] = {}
        self._unrolled = 0

    def after(self, known: Knowledge, effect: Effect, is_read: IsRead) -> Knowledge | None:
        """None if the step's guard contradicts what is known. Raises `LimitReached` if that cannot be told."""
        before, groups = dict(known[0]), known[1]

        def unused(slot: Slot) -> int:
            used = {*before.values(), *(variable.slot for group in groups for variable in group.variables)}
            return next(rank for rank in count(1) if slot._replace(rank=rank) not in used)

        store = during(before, effect, unused)
        if constraints := [self._constraint(term, store) for term in self._conjuncts(effect)]:
            loose = [*(_Group(frozenset([c]), frozenset(c.variables)) for c in constraints), *sorted(groups, key=_age)]
            merged = [_merged(related) for related in connected(loose, attrgetter("variables"))]
            if not all(self._holds(group.constraints) for group in merged if group not in groups):
                return None
            groups = frozenset(merged)
        return self._still_relevant(after(store, effect), groups, is_read)

    def _constraint(self, term: Term, store: Store) -> Constraint:
        constraint = self._instances.constraint(term, store)
        if constraint not in self._origins:
            self._origins[constraint] = term.get_id()
        return constraint

    def _still_relevant(self, store: Store, groups: Iterable[_Group], is_read: IsRead) -> Knowledge:
        kept = {slot: instance for slot, instance in store.items() if is_read(slot, "")}
        holders = grouped(kept, kept.__getitem__)

        def is_live(variable: Variable) -> bool:
            instance, field, _ = variable
            is_first = instance.kind not in FRESH and instance not in store
            return any(is_read(slot, field) for slot in (*holders.get(instance, ()), *[instance] * is_first))

        lives = ((group, frozenset(filter(is_live, group.variables))) for group in sorted(groups, key=_age))
        return frozenset(kept.items()), frozenset(self._shrunk(group, live) for group, live in lives if live)

    def _shrunk(self, group: _Group, live: frozenset[Variable]) -> _Group:
        if len(group.constraints) < _SMALL_GROUP or live == group.variables:
            return group
        if (group, live) not in self._residues and len(self._residues) < _MOST_RESIDUES:
            self._residues[group, live] = self._projected(group, live) or group
        return self._residues.get((group, live), group)

    def _projected(self, group: _Group, live: frozenset[Variable]) -> _Group | None:
        """None if Z3 cannot do without the other variables."""
        solver, body = self._solver, self._solver.all(_in_order(group.constraints))
        if solver.measure("arith-max-deg", body) > 1:
            return None
        residue = solver.exists([*map(self._instances.constant, sorted(group.variables - live))], body)
        if solver.measure("has-quantifiers", residue):
            return None
        return _Group(frozenset([self._instances.residue(residue, tuple(sorted(live)))]), live)

    def _holds(self, constraints: frozenset[Constraint]) -> bool:
        if constraints not in self._satisfiable:
            if len({self._origins.get(constraint, constraint) for constraint in constraints}) < len(constraints):
                self._unrolled += len(constraints)
                if self._unrolled > _MOST_UNROLLED:
                    raise LimitReached(
                        "the guards of a loop tie each round to the one before, and unrolling it settled nothing; "
                        "ask about control flow alone with --ignore-guards."
                    )
            self._satisfiable[constraints] = self._solver.satisfiable(*_in_order(constraints))
        return self._satisfiable[constraints]


def _conjuncts(effect: Effect) -> list[Term]:
    return [] if z3.is_true(effect.guard) else effect.guard.children() if z3.is_and(effect.guard) else [effect.guard]


def _in_order(constraints: Iterable[Constraint]) -> list[Term]:
    return [constraint.term for constraint in sorted(constraints, key=attrgetter("number"))]


def _age(group: _Group) -> int:
    return min(constraint.number for constraint in group.constraints)


def _merged(groups: Sequence[_Group]) -> _Group:
    constraints = frozenset(constraint for group in groups for constraint in group.constraints)
    return _Group(constraints, frozenset(variable for group in groups for variable in group.variables))
