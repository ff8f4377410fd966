"""Conformance with guards: it must also hold when each action is tagged with the guards that bear on it.

Two guards get one tag if Z3 proves them equivalent.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial

import z3

from verify.checks.roles.conformance import ADVICE
from verify.checks.roles.guards.probes import happens, undecided
from verify.data.solver import Solver, Term
from verify.kernels.graph import can_reach, filtered
from verify.model.automaton import Action, Direction, Mark, Party, System, Transition
from verify.model.errors import InputError, listing
from verify.model.guards import Sort
from verify.model.lts import SILENT
from verify.model.progress import tick
from verify.model.verdict import Verdict
from verify.semantics.party import party_lts
from verify.semantics.polarity import classes_of, label

_Effect = tuple[int, tuple[str, ...]]
"""The class of a step's guard, and the conditions that it forgets."""
_NONE: _Effect = (0, ())
_NO_WAY_OUT = "the control flow conforms, but the player drops a choice, and guards may close its other ways to finish."
_MOST_COMPARISONS = 5_000
"""After so many, guards that are written differently count as different, which can only give `unknown`."""


def check(system: System, decide: Callable[[Party, Party], Verdict], max_states: int) -> Verdict:
    """The system has the role and the player, and `decide` compares two such parties by their control flow."""
    role, player = system.parties
    plain = decide(*system.without_guards().parties)
    if plain.witness:
        run = plain.witness.runs[0]
        ends, unmatched = plain.fields.get("at"), plain.fields.get("unmatched", {})
        sides = {"role": role, "player": player}
        if ends and all(
            happens(System((replace(sides[side], name=side),)), run, {side: end}, unmatched, max_states)
            for side, end in ends.items()
        ):
            return plain
        return undecided(plain, system.parties, "the control flow does not conform, but its guards may rule that out.")
    if loosened := sorted(_forgotten(player) - _forgotten(role)):
        reason = f"only the player forgets {listing(loosened)}, so the parties need no longer agree on its value"
        return undecided(plain, system.parties, f"the control flow conforms, but {reason}.")
    classes = _Classes()
    role, player = classes.tagged(role), classes.tagged(player)
    try:
        strict = decide(role, player)
    except InputError:
        return undecided(plain, system.parties, "the control flow conforms, but with its guards it has no marks.")
    if strict.witness:
        places = {place for finding in strict.witness.findings for place in finding.places}
        reason = "the player's guards may allow other steps than the role's, or leave it with no choice"
        return undecided(
            plain,
            system.parties,
            _NO_WAY_OUT if strict.witness.kind == "dropped-exit" else f"the control flow conforms, but {reason}.",
            lambda party, state: party.states[state] in places or any(t.at in places for t in party.leaving[state]),
        )
    if strict.fields["termination"] != "kept" and _needs_guards_to_finish(player):
        return undecided(plain, system.parties, _NO_WAY_OUT)
    if strict.fields != plain.fields:
        plain = replace(strict, caveats=tuple(dict.fromkeys([*plain.caveats, ADVICE])))
    return plain.assuming("Matched steps have equivalent guards, wherever a guard matters.")


def _forgotten(party: Party) -> set[str]:
    """One `forgets`, even on a step that is never taken, makes a condition each party's own."""
    return {name for step in party.transitions for name in step.forgets}


def _needs_guards_to_finish(party: Party) -> bool:
    """Whether some state has a way to a final one, but none that is free of guards."""
    lts = party_lts(party, lambda step: "guarded" if step.guard else None)
    offsets, _, targets = filtered(lts.graph, lts.labels == SILENT)
    assert lts.final is not None
    return bool((can_reach(lts.offsets, lts.targets, lts.final) != can_reach(offsets, targets, lts.final)).any())


class _Classes:
    """Numbers the guards of each action up to equivalence, from 0 for one that always holds."""

    def __init__(self) -> None:
        self.solver = Solver()
        self.known: dict[Hashable, list[Term]] = {}
        self.numbers: dict[tuple[Hashable, int], tuple[int, Term]] = {}
        """The term is kept, since Z3 reuses the id of one that is gone."""
        self.comparisons = 0

    def of(self, step: Transition | None, guard: Term) -> int:
        """With no step, the guard is a state's."""
        if guard is self.solver.true:
            return 0
        topic = step and step.action and step.action.message
        if (topic, guard.get_id()) not in self.numbers:
            known = self.known.setdefault(topic, [self.solver.true])
            rivals = known[: max(1, _MOST_COMPARISONS - self.comparisons)]
            number = next((n for n, rival in enumerate(rivals) if self._equivalent(guard, rival)), len(known))
            known += [guard] * (number == len(known))
            self.numbers[topic, guard.get_id()] = number, guard
        return self.numbers[topic, guard.get_id()][0]

    def tagged(self, party: Party) -> Party:
        """The party with its guards in its messages. A guarded silent step becomes one with which it leads.

        A tag also has the guards of the action's twins, or a player could add one under another guard. In a lead
        state it says when there is any choice, since dropping one can leave some values with none.
        """
        transitions, marks, guards = [], dict(party.marks), self._guards(party)
        for state, steps in guards.items():
            follows = marks.get(state) is not Mark.LEAD and any(
                step.action and (step.action.direction is Direction.RECEIVE or state in marks) for step in steps
            )
            able = (
                self.solver.true
                if follows or all(guard is self.solver.true for guard in steps.values())
                else _can_act(self.solver, state, guards)
            )
            twins: dict[str | None, set[_Effect]] = {}
            for step, guard in steps.items():
                twins.setdefault(_spelled(step), set()).add(self._effect(step, guard))
            for step, guard in steps.items():
                own, family = self._effect(step, guard), twins[_spelled(step)]
                tag = own, sorted(family), self.of(None, able)
                action = step.action
                if tag != (_NONE, [_NONE], 0):
                    if not action:
                        marks.pop(state, None)
                    action = action or Action(Direction.SEND, "")
                    action = replace(action, message=f"{action.message} {tag}")
                # Only a guard that can be false while the party has another choice is kept.
                transitions.append(
                    replace(
                        step, action=action, guard=None if guard is self.solver.true or guard.eq(able) else step.guard
                    )
                )
        return replace(party, transitions=transitions, marks=marks)

    def _effect(self, step: Transition, guard: Term) -> _Effect:
        return self.of(step, guard), tuple(sorted(step.forgets))

    def _equivalent(self, guard: Term, other: Term) -> bool:
        self.comparisons += 1
        tick("Comparing guards", self.comparisons)
        return self.solver.equivalent(guard, other)

    def _guards(self, party: Party) -> dict[str, dict[Transition, Term]]:
        """Each state's steps with their guards. Steps into equivalent states are one, which either guard enables."""
        terms = {
            step: self.solver.guard(
                party,
                step,
                _field(self.solver, "last"),
                _field(self.solver, "this"),
                partial(self.solver.constant, sort=Sort.BOOL),
            )
            for step in party.transitions
        }
        lts = party_lts(party, lambda t: f"{party.marks.get(t.source)} {t.action!r} {self.of(t, terms[t])} {t.forgets}")
        block = dict(zip(party.states, classes_of(lts), strict=True))
        guards: dict[str, dict[Transition, Term]] = {}
        for state, steps in party.leaving.items():
            groups: dict[object, list[Transition]] = {}
            for step in steps:
                groups.setdefault((step.action, step.forgets, block[step.target]), []).append(step)
            guards[state] = {}
            for first, *others in groups.values():
                guard = z3.Or([terms[step] for step in (first, *others)]) if others else terms[first]
                guards[state][first] = guard if self.of(first, guard) else self.solver.true
        return guards


def _can_act(solver: Solver, start: str, guards: Mapping[str, Mapping[Transition, Term]]) -> Term:
    """When the party can do more from here than go round in silent steps."""
    reached, seen, ways = [start], {start}, []
    for state in reached:
        if not guards[state]:
            return solver.true
        for step, guard in guards[state].items():
            if guard is not solver.true:
                ways.append(guard)
            elif step.action or step.forgets:
                return solver.true
            elif step.target not in seen:
                seen.add(step.target)
                reached.append(step.target)
    return ways[0] if all(way.eq(ways[0]) for way in ways) else solver.any(ways)


def _spelled(step: Transition) -> str | None:
    return label(step.action) if step.action else None


def _field(solver: Solver, instance: str) -> Callable[[str, str, Sort], Term]:
    return lambda message, name, sort: solver.constant(f"{instance} {message}.{name}", sort)
