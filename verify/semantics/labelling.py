"""A system's control flow with its guards as labels, so that any comparison matches only equivalent ones.

A guarded step becomes two: one labelled with its action and the class of its guard, and then the action.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import z3

from verify.data.classes import GuardClasses
from verify.data.predicates import OPAQUE
from verify.data.solver import Term
from verify.data.syntax import write
from verify.graphs.paths import reached
from verify.kernels.graph import can_reach, group_starts
from verify.model.automaton import Direction, System, Transition
from verify.model.lts import LTS, SILENT, among
from verify.model.masks import bits
from verify.model.verdict import Remark
from verify.semantics.behaviours import state_space
from verify.semantics.communication.behaviour import Link
from verify.semantics.communication.wiring import Wiring
from verify.semantics.symbolic.effects import Effects
from verify.semantics.symbolic.refinement import refinements

_MOST_TRIALS = 200
"""How many pairs of continuations are compared to find guards that decide nothing."""


@dataclass(frozen=True)
class _Mark:
    """What a step must share with its match: its guard's class, and what it `changes` out of sight."""

    guard: Term
    number: int
    changes: tuple[object, ...]
    transitions: tuple[Transition, ...]


class Labelled:
    """With `hiding`, the steps that carry data must match too. `spellings` is shared by the sides of a comparison."""

    def __init__(
        self,
        name: str,
        content: System | LTS,
        classes: GuardClasses,
        label: Callable[[Link], str | None],
        bound: int,
        max_states: int,
        spellings: dict[object, str],
        *,
        hiding: bool,
    ) -> None:
        self.spellings, self.hiding = spellings, hiding
        self.name, self.classes, self.max_states = name, classes, max_states
        self.marks: dict[int, _Mark] = {}
        self.wiring, self.is_sketched = None, False
        if isinstance(content, LTS):
            self.plain = content
        else:
            self.wiring = Wiring(replace(content, parties=tuple(sorted(content.parties, key=lambda p: p.name))), bound)
            self.plain = replace(state_space(self.wiring, max_states, list(map(label, self.wiring.links))), name=name)
            self._mark(self.wiring)
        self.gaps = [gap for gap in self.plain.gaps if not gap.uninterpreted]
        """Those that matching guards do not make up for."""
        self.alive = np.ones(self.plain.transitions, np.bool_)

    def lts(self, *, guards: bool = True) -> LTS:
        plain, marked = self.plain, [t for t in self.marks if self.alive[t]] if guards else []
        actions = {action: number for number, action in enumerate(plain.actions) if number}
        labels, targets, middles = plain.labels.copy(), plain.targets.copy(), plain.states + np.arange(len(marked))
        labels[marked] = [actions.setdefault(self._label(t), len(actions) + 1) for t in marked]
        targets[marked] = middles
        # A transition that cannot fire moves to a state of its own, so that its action is still known.
        count = plain.states + len(marked) + 1
        sources = np.concatenate([np.where(self.alive, plain.sources(), count - 1), middles]).astype(np.int32)
        order = np.argsort(sources, kind="stable")
        return LTS(
            group_starts(sources, count),
            np.append(labels, plain.labels[marked])[order],
            np.append(targets, plain.targets[marked])[order],
            (plain.actions[SILENT], *actions),
            plain.initial,
            None if plain.final is None else np.pad(plain.final, (0, count - plain.states)),
            self.name,
            assumptions=plain.assumptions,
        )

    def simplify(self, related: Callable[[LTS, LTS], bool], *, sketching: bool = False) -> None:
        """Drop the steps that never fire, and the guards that always hold or decide between equal continuations.

        With `sketching`, fewer may be dropped where the data has many cases, and `is_sketched` then says so.
        """
        if not (self.wiring and self.marks):
            return
        view = next(refinements(self.wiring, self.max_states, sketching=sketching))
        abstraction, self.is_sketched = view.abstraction, view.is_sketch
        cases = np.bincount([configuration for configuration, _ in abstraction.states], minlength=self.plain.states)
        enabled = np.zeros(self.plain.transitions, np.int64)
        for start, end in zip(abstraction.offsets, abstraction.offsets[1:], strict=False):
            enabled[list({edge.transition for edge in abstraction.edges[start:end]} - {-1})] += 1
        self.alive, table = enabled > 0, self.classes.predicates
        for t, mark in () if view.is_sketch else list(self.marks.items()):
            if enabled[t] == cases[self.plain.source(t)] and not table.support(mark.guard) & table.new:
                self._set([t], table.solver.true)
        self._merge(related, abstraction.control.order)

    def unmatched(self, other: "Labelled | None") -> list[Remark]:
        theirs = {other._label(t) for t in other.marks if other.alive[t]} if other else set()
        marks = [mark for t, mark in self.marks.items() if self.alive[t] and self._label(t) not in theirs]
        found = {(t.at, t.action, t.guard): t for mark in marks for t in mark.transitions if t.guard or mark.changes}
        return list(dict.fromkeys(guard_remark(step, self.name) for step in found.values()))

    def _label(self, transition: int) -> str:
        mark = self.marks[transition]
        key = self.plain.actions[self.plain.labels[transition]], mark.number, mark.changes
        if key not in self.spellings:
            text = f"{key[0]} [{' and '.join(write(t.guard) for t in mark.transitions if t.guard) or 'true'}]"
            self.spellings[key] = text + "'" * sum(known.rstrip("'") == text for known in self.spellings.values())
        return self.spellings[key]

    def _mark(self, wiring: Wiring) -> None:
        plain, table = self.plain, self.classes.predicates
        effects = Effects(wiring, table)
        actions = wiring.product().explore(self.max_states).lts().labels
        marks: dict[int, _Mark] = {}
        readers: dict[str, list[int]] = {}
        for rule in wiring.network.rules:
            taken = [(port.component, wiring.examples[port]) for port in (rule.first, rule.second) if port]
            guard = z3.And([effects.guard(party, transition) for party, transition in taken])
            transitions = tuple(transition for _, transition in taken)
            carried = [t.action.message for t in transitions if t.action and t.action.message in effects.read]
            updates = [
                (
                    party,
                    frozenset(u.name for u in t.updates),
                    self.classes.of(table.solver.all(effects.updates(party, t))),
                )
                for party, t in taken
                if t.updates
            ]
            marks[rule.action] = _Mark(guard, self.classes.of(guard), (*carried * self.hiding, *updates), transitions)
            for slot in (table.variables[v].slot for v in bits(table.support(guard))):
                if slot.kind == OPAQUE:
                    readers.setdefault(slot.name, []).append(rule.action)
        self.marks = {t: marks[action] for t, action in enumerate(actions.tolist())}
        for name in sorted(readers):
            # To forget a condition that has not been read yet changes nothing.
            reading = np.isin(actions, readers[name])
            after = reached(plain.offsets, plain.targets, plain.targets[reading])
            before = can_reach(plain.offsets, plain.targets, among(plain.states, plain.sources()[reading]))
            for t in np.flatnonzero((reading | after[plain.sources()]) & before[plain.targets]).tolist():
                if any(name in transition.forgets for transition in self.marks[t].transitions):
                    self.marks[t] = replace(self.marks[t], changes=(*self.marks[t].changes, name))
        self.marks = {t: mark for t, mark in self.marks.items() if mark.number or mark.changes}

    def _merge(self, related: Callable[[LTS, LTS], bool], order: list[int]) -> None:
        plain, trials = self.plain, 0

        def interchangeable(first: int, second: int) -> bool:
            nonlocal trials
            changes = [self.marks[t].changes if t in self.marks else () for t in (first, second)]
            if plain.labels[first] != plain.labels[second] or changes[0] != changes[1]:
                return False
            if plain.targets[first] == plain.targets[second]:
                return True
            if (trials := trials + 1) > _MOST_TRIALS:
                return False
            whole = self.lts()
            one, other = (replace(whole, initial=int(plain.targets[t])) for t in (first, second))
            return related(one, other) and related(other, one)

        for state in sorted({plain.source(t) for t in self.marks}, key=lambda state: (order[state], -state)):
            groups: list[list[int]] = []
            for t in filter(self.alive.__getitem__, plain.leaving(state)):
                if group := next((group for group in groups if interchangeable(group[0], t)), None):
                    group.append(t)
                else:
                    groups.append([t])
            for group in groups:
                self._set(
                    group,
                    z3.Or(
                        [self.marks[t].guard if t in self.marks else self.classes.predicates.solver.true for t in group]
                    ),
                )

    def _set(self, transitions: list[int], guard: Term) -> None:
        number = self.classes.of(guard)
        for t in transitions:
            if (mark := self.marks.get(t)) and (number or mark.changes):
                self.marks[t] = replace(mark, guard=guard, number=number)
            elif mark:
                del self.marks[t]


def guard_remark(step: Transition, name: str) -> Remark:
    """The guard of an activity was derived from a program, so it is told in that program's terms."""
    if not step.activity:
        text = f"{step.action or 'tau'}{f' [{write(step.guard)}]' if step.guard else ''} in {name}"
    elif not step.action:
        text = f"{'the case' if step.guard else 'what is assigned after'} {step.note} in {name}"
    else:
        verb = "sends in" if step.action.direction is Direction.SEND else "takes from"
        text = f"the values that {name} {verb} {step.action}"
    return Remark(text, step.places)
