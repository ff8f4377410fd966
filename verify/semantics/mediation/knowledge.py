"""What a run has required of the data so far: which instance each party holds, and the constraints on them.

Constraints that share no variable are kept in separate groups, so Z3 is asked once about each distinct group.
A group that no later guard can touch is dropped, and so are such variables of a large group. Thus runs meet again
after a choice, and most loops close.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from verify.data.sorts import same_instance
from verify.graphs.search import connected
from verify.model.automaton import Direction
from verify.model.errors import LimitReached
from verify.semantics.mediation.configurations import Configuration, Invention, LocalStep, Mediation
from verify.semantics.mediation.constraints import Constraint, Residue, Variable
from verify.semantics.mediation.requirements import Requirement, consulted, requirements

if TYPE_CHECKING:
    from verify.semantics.mediation.conditions import Conditions

_EVERYONE = -1
"""Holds the opaque conditions that all parties share, until one forgets them."""
_SMALL_GROUP, _MOST_RESIDUES = 4, 500
"""Eliminating variables is slow. It pays only for long chains of guards, and only if the results soon repeat."""
_MOST_UNROLLED = 10_000
"""The total size of the groups that hold a guard more than once, beyond which a loop is given up."""


class _Group(NamedTuple):
    constraints: frozenset[Constraint | Residue]
    variables: frozenset[Variable]


class _Holding(NamedTuple):
    """Stands for a party's latest instance of a message, or for the value that an opaque condition has for it."""

    party: int
    name: str
    is_message: bool = True


class Knowledge(NamedTuple):
    latest: frozenset[tuple[_Holding, int]] = frozenset()
    stored: tuple[tuple[int, int], ...] = ()
    """A queue and an instance in it, oldest first."""
    groups: frozenset[_Group] = frozenset()


class Data:
    """Follows runs of a mediation. Z3 is loaded at the first guard."""

    def __init__(self, mediation: Mediation) -> None:
        self.mediation = mediation
        self._requirements = cache(self._required)
        self._consulted = cache(self._consulted_in)
        self._residues: dict[tuple[_Group, frozenset[Variable]], _Group] = {}
        self._satisfiable: dict[frozenset[Constraint | Residue], bool] = {}
        self._unrolled = 0
        self._is_guarded = mediation.system.guarded

    @cached_property
    def conditions(self) -> "Conditions":
        from verify.semantics.mediation.conditions import Conditions

        return Conditions()

    def requirements(self, source: Configuration, move: LocalStep) -> Sequence[Requirement]:
        if not self.mediation.transition(move).guard:
            return ()
        relevant = self._consulted(move.party, self.mediation.transition(move).source)
        return self._requirements(move, frozenset(m for p, m in source.mocked if p == move.party and m in relevant))

    def after(
        self, known: Knowledge, source: Configuration, move: LocalStep, target: Configuration
    ) -> Knowledge | None:
        """None if the move's guard contradicts what is known. Raises `LimitReached` if that cannot be told."""
        if not self._is_guarded:
            return known

        def unused(name: str, taken: Collection[int]) -> int:
            used = {v.instance for group in known.groups for v in group.variables if v.name == name}.union(taken)
            return next(number for number in count() if number not in used)

        moved, constraints, _ = self._step(known, source, move, unused)
        groups = known.groups
        if constraints:
            self.conditions.introduce(constraints)
            loose = [*(_Group(frozenset([c]), frozenset(c.variables)) for c in constraints), *groups]
            merged = [_merged(related) for related in connected(loose, lambda group: group.variables)]
            if not all(self._holds(group.constraints) for group in merged if group not in groups):
                return None
            groups = frozenset(merged)
        return self._still_relevant(moved._replace(groups=groups), target)

    def along(self, moves: Iterable[LocalStep]) -> list[tuple[int, list[Constraint]]]:
        """For each move of a run, the instance that it sends or receives, and its constraints. No number is reused."""
        made: Counter[str] = Counter()

        def unused(name: str, _: Collection[int]) -> int:
            made[name] += 1
            return made[name] - 1

        known, configuration = Knowledge(), self.mediation.initial
        found = []
        for move in moves:
            known, constraints, instance = self._step(known, configuration, move, unused)
            configuration = self.mediation.after(configuration, move)
            known = self._still_relevant(known, configuration)
            found.append((instance, constraints))
        return found

    def constraints(self, moves: Sequence[LocalStep]) -> list[Constraint]:
        if not any(self.mediation.transition(move).guard for move in moves):
            return []
        return [constraint for _, made in self.along(moves) for constraint in made]

    def _step(
        self, known: Knowledge, source: Configuration, move: LocalStep, unused: Callable[[str, Collection[int]], int]
    ) -> tuple[Knowledge, list[Constraint], int]:
        store, step = self.mediation.store, self.mediation.transition(move)
        latest, stored = dict(known.latest), list(known.stored)

        def fresh(name: str) -> int:
            held = [instance for holding, instance in (*known.latest, *latest.items()) if holding.name == name]
            return unused(name, held + [instance for queue, instance in stored if store.queues[queue].message == name])

        own = 0
        if step.action:
            queue = None if move.invented else self.mediation.queue_of(move)
            oldest = next((position for position, entry in enumerate(stored) if entry[0] == queue), None)
            own = fresh(step.action.message) if oldest is None else stored.pop(oldest)[1]
            if step.action.direction is Direction.SEND:
                stored += [(queue, own) for queue in store.touched[move.party][move.step]]
        constraints = []
        for requirement in self.requirements(source, move):
            variables = []
            for name, field, is_own in requirement.readings:
                holder = _Holding(move.party, name, bool(field))
                holder = holder if field or holder in latest else holder._replace(party=_EVERYONE)
                if not is_own and holder not in latest:
                    latest[holder] = fresh(name)
                variables.append(Variable(name, own if is_own else latest[holder], field))
            constraints.append(Constraint(requirement, tuple(variables)))
        if step.action:
            latest[_Holding(move.party, step.action.message)] = own
        for name in step.forgets:
            latest[_Holding(move.party, name, is_message=False)] = fresh(name)
        stored.sort(key=lambda entry: entry[0])
        return Knowledge(frozenset(latest.items()), tuple(stored)), constraints, own

    def _still_relevant(self, known: Knowledge, configuration: Configuration) -> Knowledge:
        mediation, states = self.mediation, configuration.states
        holders: dict[tuple[str, int], list[int]] = {}

        def is_kept(holder: int, name: str, instance: int) -> bool:
            parties = range(len(states)) if holder == _EVERYONE else [holder]
            readers = [party for party in parties if mediation.consults(party, states[party], name)]
            holders.setdefault((name, instance), []).extend(readers)
            return bool(readers)

        def is_live(variable: Variable) -> bool:
            name, instance, field = variable
            subject = f"{name}.{field}" if field else name
            return any(mediation.consults(party, states[party], subject) for party in holders.get((name, instance), ()))

        queues = mediation.store.queues
        return Knowledge(
            frozenset(entry for entry in known.latest if is_kept(entry[0].party, entry[0].name, entry[1])),
            tuple(
                (queue, instance)
                for queue, instance in known.stored
                if queue in configuration.stored and is_kept(queues[queue].reader, queues[queue].message, instance)
            ),
            frozenset(
                self._shrunk(group, live)
                for group in sorted(known.groups, key=lambda group: sorted(group.variables))
                if (live := frozenset(filter(is_live, group.variables)))
            ),
        )

    def _shrunk(self, group: _Group, live: frozenset[Variable]) -> _Group:
        if len(group.constraints) < _SMALL_GROUP or live == group.variables:
            return group
        if (group, live) not in self._residues and len(self._residues) < _MOST_RESIDUES:
            residue = self.conditions.eliminated(group.constraints, group.variables - live)
            self._residues[group, live] = _Group(frozenset([residue]), live) if residue else group
        return self._residues.get((group, live), group)

    def _holds(self, constraints: frozenset[Constraint | Residue]) -> bool:
        if constraints not in self._satisfiable:
            if len({c.requirement if isinstance(c, Constraint) else c for c in constraints}) < len(constraints):
                self._unrolled += len(constraints)
                if self._unrolled > _MOST_UNROLLED:
                    raise LimitReached(
                        "the guards of a loop tie each round to the one before, and unrolling it settled nothing; "
                        "ask about control flow alone with --ignore-guards."
                    )
            self._satisfiable[constraints] = self.conditions.satisfiable(constraints)
        return self._satisfiable[constraints]

    def _consulted_in(self, party: int, state: str) -> set[str]:
        owner = self.mediation.protocols[party].party
        return {subject for step in owner.leaving[state] for subject in consulted(owner, step)}

    def _required(self, move: LocalStep, mocked: frozenset[str]) -> Sequence[Requirement]:
        protocol, step = self.mediation.protocols[move.party], self.mediation.transition(move)
        reads = self.mediation.dependencies(move.party).reads

        def has_failed(rival: int) -> bool:
            own = self.mediation.message(LocalStep(move.party, rival))
            is_mockup = move.invented is Invention.MOCKUP and same_instance(step, protocol.steps[rival])
            return any(is_mockup if message == own else message in mocked for message in reads[rival])

        rivals = protocol.alternatives(move.step) if mocked or move.invented else ()
        failed = [protocol.steps[rival] for rival in rivals if has_failed(rival)]
        return requirements(protocol.party, step, mocked, failed)


def _merged(groups: Sequence[_Group]) -> _Group:
    constraints = frozenset(constraint for group in groups for constraint in group.constraints)
    return _Group(constraints, frozenset(variable for group in groups for variable in group.variables))
