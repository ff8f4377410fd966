"""Conformance with guards: it must also hold when each action is tagged with the guards that bear on it.

Two guards get one tag if Z3 proves them equivalent.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from verify.checks import gate
from verify.checks.bisimulation import decision
from verify.checks.roles.conformance import ADVICE
from verify.checks.roles.guards.inert import without_inert_tests
from verify.checks.roles.guards.probes import happens, undecided
from verify.data.classes import GuardClasses
from verify.data.solver import Solver, Term
from verify.graphs.quotient import Bisimilarity
from verify.graphs.search import grouped, multimap, nearest_first
from verify.kernels.graph import can_reach, filtered
from verify.model.automaton import Action, Direction, Mark, Party, System, Transition
from verify.model.errors import InputError
from verify.model.lts import LTS, SILENT
from verify.model.verdict import Outcome, Verdict
from verify.semantics.party import party_lts
from verify.semantics.polarity import classes_of, label
from verify.semantics.symbolic.terms import Terms

Decide = Callable[[Party, Party], Verdict]
_Effect = tuple[int, tuple[str, ...], int]
"""The class of a step's guard, the conditions and variables that it changes, and the class of its updates."""
_NONE: _Effect = (0, (), 0)
_NO_WAY_OUT = "the control flow conforms, but the player drops a choice, and guards may close its other ways to finish."


def check(system: System, decide: Decide, max_states: int, hidden: Collection[str] = ()) -> Verdict:
    """The system has the role and the player, and `decide` compares two such parties by their control flow."""
    tags = _Tags(system.parties)
    system = replace(system, parties=tuple(map(tags.simplified, system.parties)))
    verdict = _with_guards(system, tags, decide, max_states, hidden)
    return gate.matched(verdict, "the model of the player conforms", system.parties)


def _with_guards(system: System, tags: "_Tags", decide: Decide, max_states: int, hidden: Collection[str]) -> Verdict:
    role, player = system.parties
    plain = decide(*system.without_guards().parties)
    if plain.witness:
        run = plain.witness.runs[0]
        ends, unmatched = plain.fields.get("at"), plain.fields.get("unmatched", {})
        sides = {"role": role, "player": player}
        alone = {side: System((replace(party, name=side),), replay=system.replay) for side, party in sides.items()}
        is_sure = plain.witness.kind != "cannot-finish" or not _needs_guards_to_finish(role)
        if (
            ends
            and is_sure
            and all(happens(alone[side], run, {side: end}, unmatched, max_states, hidden) for side, end in ends.items())
        ):
            return plain
        return undecided(plain, system.parties, "the control flow does not conform, but its guards may rule that out.")
    if tags.are_alike(role, player):
        return plain
    role, player = tags.tagged(role), tags.tagged(player)
    try:
        strict = decide(role, player)
    except InputError:
        return undecided(plain, system.parties, "the control flow conforms, but with its guards it has no marks.")
    if strict.witness:
        places = {place for finding in strict.witness.findings for place in finding.places}
        reason = "the player's guards may allow other steps than the role's, or leave it with no choice"
        unmatched = tags.unmatched(*system.parties)

        def near(party: Party, step: Transition) -> bool:
            if unmatched:
                return step in unmatched
            return party.states[step.source] in places or any(t.at in places for t in party.leaving[step.source])

        summary = _NO_WAY_OUT if strict.witness.kind == "dropped-exit" else f"the control flow conforms, but {reason}."
        return undecided(plain, system.parties, summary, near)
    if strict.fields["termination"] != "kept" and _needs_guards_to_finish(player):
        return undecided(plain, system.parties, _NO_WAY_OUT)
    if strict.fields != plain.fields:
        plain = replace(strict, caveats=tuple(dict.fromkeys([*plain.caveats, ADVICE])))
    return plain.assuming("Matched steps have equivalent guards, wherever a guard matters.")


def _needs_guards_to_finish(party: Party) -> bool:
    """Whether some state has a way to a final one, but none that is free of guards."""
    lts = party_lts(party, lambda step: "guarded" if step.guard or step.added else None)
    offsets, _, targets = filtered(lts.graph, lts.labels == SILENT)
    assert lts.final is not None
    return bool((can_reach(lts.offsets, lts.targets, lts.final) != can_reach(offsets, targets, lts.final)).any())


class _Tags:
    """Numbers what the steps of two versions of a party do with the data."""

    def __init__(self, versions: Sequence[Party]) -> None:
        self.classes = GuardClasses()
        self.solver = self.classes.predicates.solver
        self.forgotten = {name for party in versions for step in party.transitions for name in step.forgets}
        self.tags: dict[Hashable, int] = {}
        self.steps = cache(self._steps)

    def simplified(self, party: Party) -> Party:
        def is_total(steps: Sequence[Transition]) -> bool:
            return not self.classes.of(self.solver.any(self.steps(party)[step][0] for step in steps))

        return without_inert_tests(party, self._labelled, is_total)

    def are_alike(self, first: Party, second: Party) -> bool:
        """Whether they are strongly bisimilar, marks and data included."""
        return (
            decision.check(self._labelled(first), self._labelled(second), Bisimilarity.STRONG).outcome is Outcome.HOLDS
        )

    def unmatched(self, first: Party, second: Party) -> set[Transition]:
        """The guarded steps of each for which the other has none with that action and an equivalent guard."""
        own, other = (grouped(party.guarded, partial(self._kind, party)) for party in (first, second))
        return {step for kind, steps in (own | other).items() if (kind in own) != (kind in other) for step in steps}

    def _kind(self, party: Party, step: Transition) -> tuple[str | None, int]:
        return _spelled(step), self.classes.of(self.steps(party)[step][0])

    def tagged(self, party: Party) -> Party:
        """The party with its guards in the tags of its actions. A guarded silent step becomes one with which it leads.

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
            twins = multimap((_spelled(step), self._effect(party, step, guard)) for step, guard in steps.items())
            for step, guard in steps.items():
                own, family = self._effect(party, step, guard), twins[_spelled(step)]
                tag = own, frozenset(family), self.classes.of(able)
                action = step.action
                if tag != (_NONE, frozenset([_NONE]), 0):
                    if not action:
                        marks.pop(state, None)
                    action = action or Action(Direction.SEND, "")
                    action = replace(action, tag=-self.tags.setdefault((action.tag, tag), len(self.tags) + 1))
                # Only a guard that can be false while the party has another choice is kept.
                transitions.append(
                    replace(
                        step, action=action, guard=None if guard is self.solver.true or guard.eq(able) else step.guard
                    )
                )
        return replace(party, transitions=transitions, marks=marks)

    def _effect(self, party: Party, step: Transition, guard: Term) -> _Effect:
        updates = self.steps(party)[step][1]
        changed = sorted([*step.forgets, *(f"${update.name}" for update in step.updates)])
        return self.classes.of(guard), tuple(changed), self.classes.of(updates)

    def _steps(self, party: Party) -> dict[Transition, tuple[Term, Term]]:
        """The guard and the updates of each."""
        terms = Terms([party], self.classes.predicates, forgotten=self.forgotten)
        return {step: (terms.guard(0, step), self.solver.all(terms.updates(0, step))) for step in party.transitions}

    def _labelled(self, party: Party) -> LTS:
        def name(step: Transition) -> str | None:
            effect = self._effect(party, step, self.steps(party)[step][0])
            key = party.marks.get(step.source), _spelled(step), effect, bool(step.added)
            return None if key == (None, None, _NONE, False) else str(self.tags.setdefault(key, len(self.tags) + 1))

        return party_lts(party, name)

    def _guards(self, party: Party) -> dict[str, dict[Transition, Term]]:
        """Each state's steps with their guards. Steps into equivalent states are one, which either guard enables."""
        terms, lts = {step: guard for step, (guard, _) in self.steps(party).items()}, self._labelled(party)
        block = dict(zip(party.states, classes_of(lts), strict=True))
        guards: dict[str, dict[Transition, Term]] = {}
        for state, steps in party.leaving.items():
            groups = grouped(steps, lambda step: (step.action, step.forgets, step.updates, block[step.target]))
            guards[state] = {}
            for first, *others in groups.values():
                guard = self.solver.any(terms[step] for step in (first, *others)) if others else terms[first]
                guards[state][first] = guard if self.classes.of(guard) else self.solver.true
        return guards


def _can_act(solver: Solver, start: str, guards: Mapping[str, Mapping[Transition, Term]]) -> Term:
    """When the party can do more from here than go round in silent steps."""
    ways = []
    for state in nearest_first([start], lambda s: (step.target for step, g in guards[s].items() if g is solver.true)):
        free = [step for step, guard in guards[state].items() if guard is solver.true]
        if not guards[state] or any(step.action or step.forgets or step.updates for step in free):
            return solver.true
        ways += [guard for guard in guards[state].values() if guard is not solver.true]
    return ways[0] if all(way.eq(ways[0]) for way in ways) else solver.any(ways)


def _spelled(step: Transition) -> str | None:
    return label(step.action) if step.action else None
