"""Conformance of parties whose states need not lead or follow: they time out, call in parallel or handle events.

A partner knows only the messages so far. So each state of the player is set against all the states in which the role
can be after the same messages, as in Tretmans's ioco. The rules are in docs/theory/replaceability.md. The cost is
linear in those positions, of which a role that hides its choices can have exponentially many.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress
from typing import NamedTuple

from verify.checks.roles.conformance import ADVICE, RULES, nonconforming
from verify.checks.roles.wording import action_list, labels, places
from verify.graphs.search import Graph, closure, explore, grouped, shortest_path
from verify.kernels.graph import can_reach, components
from verify.model.approximation import Gap, Undecided
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.errors import InternalError
from verify.model.lts import among
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness
from verify.semantics.party import origin_of, party_lts
from verify.semantics.polarity import label, without_inert_steps

States = frozenset[str]

_RULES = RULES | {"race": "it takes a message early", "waits": "it waits where the role goes on"}

_AFTER_A_CRASH = Remark("The role can crash. No partner relies on that, so the player may do anything in its place.")


class Position(NamedTuple):
    """`role` has the states that the last message can lead to, and `is_fresh` that the player has not moved since."""

    player: str
    role: States
    is_fresh: bool = True


class Fault(NamedTuple):
    """`role` is the state that shows it best, and `steps` are those of either side that have no counterpart."""

    kind: str
    role: str
    text: str
    steps: tuple[Transition, ...] = ()


class _Side:
    def __init__(self, party: Party) -> None:
        self.party = _reduced(party)
        self.leaving = self.party.leaving
        self.can_crash = bool(party.crashed)
        self.around = cache(self._around)
        self.after = cache(self._after)
        self.surely = cache(self._surely)

    def steps(self, states: Iterable[str], direction: Direction) -> list[Transition]:
        return [t for state in states for t in self.leaving[state] if t.action and t.action.direction is direction]

    def offers(self, state: str, direction: Direction) -> set[str]:
        return {label(step.action) for step in self.steps([state], direction)}

    def silent(self, state: str) -> list[str]:
        return [step.target for step in self.leaving[state] if not step.action]

    def is_doomed(self, states: States) -> bool:
        """Whether all that is left to it is to crash."""
        party = self.party
        return self.can_crash and not (
            self.after(states) or any(state in party.final or state in party.dropped for state in self.around(states))
        )

    @cached_property
    def can_finish(self) -> States:
        entering = grouped(self.party.transitions, lambda step: step.target)
        ends = [*self.party.final, *self.party.dropped]
        return frozenset(closure(ends, lambda state: (step.source for step in entering.get(state, ()))))

    def _around(self, states: States) -> list[str]:
        return list(closure(sorted(states), self.silent))

    def _after(self, states: States) -> dict[str, States]:
        visible = (step for state in self.around(states) for step in self.leaving[state] if step.action)
        return {
            text: frozenset(t.target for t in own) for text, own in grouped(visible, lambda t: label(t.action)).items()
        }

    def _surely(self, states: States) -> set[str]:
        """The messages that it waits for at some point, whichever way it moves silently."""
        wanted = {label(step.action) for step in self.steps(self.around(states), Direction.RECEIVE)}

        def is_avoidable(text: str) -> bool:
            def deaf(candidates: Iterable[str]) -> list[str]:
                return [state for state in candidates if text not in self.offers(state, Direction.RECEIVE)]

            return not all(map(self.silent, closure(deaf(states), lambda state: deaf(self.silent(state)))))

        return {text for text in wanted if not is_avoidable(text)}


def check(role: Party, player: Party, *, fair: bool, max_states: int, names: tuple[str, str]) -> Verdict:
    """`names` are what the verdict calls the role and the player."""
    game = _Game(_Side(role), _Side(player), max_states)
    if found := game.first_fault():
        return game.refutation(*found, names)
    if gaps := [gap for position in game.graph.nodes for gap in game.gaps(position)]:
        raise Undecided(f"no run was found in which {names[1]} departs from {names[0]}", gaps)
    crashes = any(game.role.is_doomed(position.role) for position in game.graph.nodes)
    caveats = (_AFTER_A_CRASH,) * crashes
    if game.keeps_termination():
        summary = f"{names[1]} conforms to {names[0]}: partners that work with the role also do with the player."
        return Verdict(Outcome.HOLDS, summary, caveats=caveats, fields={"termination": "kept"})
    claim = "it brings no refusal or deadlock, but whether it can finish depends on its partners."
    if fair:
        return Verdict(Outcome.UNKNOWN, f"{names[1]} may not conform fairly to {names[0]}: {claim}", caveats=(ADVICE,))
    fields = {"termination": "depends-on-partners"}
    caveats += (ADVICE,)
    return Verdict(Outcome.HOLDS, f"{names[1]} conforms to {names[0]}: {claim}", caveats=caveats, fields=fields)


class _Game:
    def __init__(self, role: _Side, player: _Side, max_states: int) -> None:
        self.role, self.player = role, player
        start = Position(player.party.initial, frozenset([role.party.initial]))
        excess = f"the two have more than {max_states:,} pairs of states; raise --max-states to go on."
        self.graph: Graph[Position, Transition] = explore([start], self._moves, max_states, excess)

    def gaps(self, position: Position) -> list[Gap]:
        sides = (self.role, position.role), (self.player, frozenset([position.player]))
        return [side.party.dropped[s] for side, at in sides for s in side.around(at) if s in side.party.dropped]

    def first_fault(self) -> tuple[int, Fault] | None:
        """The nearest. A player that cannot finish often has a plainer fault further on, and that one is preferred."""
        known = [(number, position) for number, position in enumerate(self.graph.nodes) if not self.gaps(position)]
        for number, position in known:
            if fault := self._fault(position):
                return number, fault
        ends = [n for n, position in enumerate(self.graph.nodes) if position.player in self.player.party.final]
        unknown = set(range(len(self.graph.nodes))).difference(number for number, _ in known)
        free = [n for n, position in known if self.role.is_doomed(position.role)]
        hopeful = can_reach(*self.graph.arrays, among(len(self.graph.nodes), [*ends, *unknown, *free]))
        # A role that may crash excuses a player that may, but not one that must.
        served = {position.role for position in compress(self.graph.nodes, hopeful)}
        for number, (state, role, _) in known:
            able = self.role.can_finish & role
            is_owed = self.role.can_crash and able and role not in served
            if not hopeful[number] and (is_owed or self.role.can_finish.issuperset(self.role.around(role))):
                text = f"The player in '{state}' can reach no final state by the role's messages, but the role can."
                return number, Fault("cannot-finish", min(able), text)
        return None

    def keeps_termination(self) -> bool:
        """It does if every run ends, or if the player is the role but for added receives."""
        from verify.checks.bisimulation import decision
        from verify.graphs.quotient import Bisimilarity

        taken = set(self.graph.labels)
        player = self.player.party
        used = replace(player, transitions=[step for step in player.transitions if step in taken])
        own, theirs = (party_lts(party, spell=label) for party in (used, self.role.party))
        if not components(theirs.offsets, theirs.targets)[1].any():
            return True
        return decision.check(theirs, own, Bisimilarity.WEAK).outcome is Outcome.HOLDS

    def refutation(self, number: int, fault: Fault, names: tuple[str, str]) -> Verdict:
        position = self.graph.nodes[number]
        steps, end = self.graph.path_to(position), position.player
        runs = (
            _run(self.role.party, self._role_steps(steps, fault.role), f"The role {names[0]}"),
            _run(self.player.party, steps, f"The player {names[1]}"),
        )
        ends = (self.role.party.states[fault.role], self.player.party.states[end])
        finding = Remark(fault.text, (*places(fault.steps), *filter(None, ends)))
        whose = {"leads-more": "player", "race": "player", "follows-less": "role", "waits": "role"}.get(fault.kind)
        unmatched = {whose: action_list(fault.steps)} if whose and fault.steps else {}
        witness, at = Witness(fault.kind, runs, (finding,)), {"role": fault.role, "player": end}
        return nonconforming(names, _RULES[fault.kind], witness, at, unmatched)

    def _moves(self, position: Position) -> Iterable[tuple[Transition, Position]]:
        """What follows a receive that the role lacks is free, since no partner of the role sends it.

        So is what follows the messages after which the role must crash, since no partner that works with it goes there.
        """
        after = self.role.after(position.role)
        for step in () if self.role.is_doomed(position.role) else self.player.leaving[position.player]:
            if not step.action:
                yield step, Position(step.target, position.role, is_fresh=False)
            elif label(step.action) in after:
                yield step, Position(step.target, after[label(step.action)])

    def _fault(self, position: Position) -> Fault | None:
        role, player, state = self.role, self.player, position.player
        around, known = role.around(position.role), role.after(position.role)
        shown = next((r for r in around if any(step.action for step in role.leaving[r])), around[-1])
        own = f"The player in '{state}'"
        if role.is_doomed(position.role):
            return None
        if extra := [t for t in player.steps([state], Direction.SEND) if label(t.action) not in known]:
            text = f"{own} may choose {labels(extra)}, which the role never does here, so a partner need not accept it."
            return Fault("leads-more", shown, text, tuple(extra))
        if position.is_fresh and (lost := role.surely(position.role) - player.surely(frozenset([state]))):
            missing = [step for step in role.steps(around, Direction.RECEIVE) if label(step.action) in lost]
            text = f"{own} need not accept {labels(missing)}, which the role does, so a partner may choose it."
            return Fault("follows-less", missing[0].source, text, tuple(missing))
        for step in player.steps([state], Direction.RECEIVE):
            if label(step.action) not in known and (later := self._deferred(step, around)):
                text = f"{own} takes {label(step.action)} at once, which a partner counts on the role to take later."
                return Fault("race", shown, text, (step, later))
        return None if player.silent(state) else self._unsettled(state, around)

    def _deferred(self, early: Transition, around: list[str]) -> Transition | None:
        """The role's receive of the same message, if it can come before anything else with that peer."""
        leaving = self.role.leaving
        reached = closure(around, lambda r: (t.target for t in leaving[r] if not t.action or t.peer != early.peer))
        later = self.role.steps(reached, Direction.RECEIVE)
        return next((step for step in later if label(step.action) == label(early.action)), None)

    def _unsettled(self, state: str, around: list[str]) -> Fault | None:
        """Where the player rests, the role must be able to rest in a state that offers its partners no more."""
        role, player = self.role, self.player
        sends, receives = (player.offers(state, direction) for direction in Direction)
        is_final, own, faults = state in player.party.final, f"The player in '{state}'", []
        for rest in [r for r in around if not role.silent(r)] or around:
            theirs, offered = f"the role in '{rest}'", role.steps([rest], Direction.SEND)
            if missing := [t for t in role.steps([rest], Direction.RECEIVE) if label(t.action) not in receives]:
                text = f"{own} lacks {labels(missing)}, which {theirs} accepts, so a partner may choose it."
                faults.append(Fault("follows-less", rest, text, tuple(missing)))
            elif offered and sends.isdisjoint(action_list(offered)):
                text = f"{own} does not send {labels(offered)}, which {theirs} does, so a partner may wait for it."
                faults.append(Fault("waits", rest, text, tuple(offered)))
            elif sends and not is_final and rest in role.party.final and not role.leaving[rest]:
                return None  # The role may end in place of sending, so partners are ready for both.
            elif is_final != (rest in role.party.final) and (rest in role.can_finish or role.leaving[rest]):
                is_, is_not = ("is", "is not") if is_final else ("is not", "is")
                faults.append(Fault("finality", rest, f"{own} {is_} final, but {theirs} {is_not}."))
            else:
                return None
        return faults[0]

    def _role_steps(self, steps: list[Transition], end: str) -> list[Transition]:
        """A shortest run of the role with the same messages, to this state."""
        word = [label(step.action) for step in steps if step.action]

        def moves(node: tuple[str, int]) -> Iterable[tuple[Transition, tuple[str, int]]]:
            state, done = node
            for step in self.role.leaving[state]:
                if not step.action or [label(step.action)] == word[done : done + 1]:
                    yield step, (step.target, done + bool(step.action))

        if (run := shortest_path([(self.role.party.initial, 0)], moves, (end, len(word)).__eq__)) is None:
            raise InternalError(f"the role has no run to {end} with the messages of the witness")
        return run


def _reduced(party: Party) -> Party:
    """Without the silent steps that decide nothing. A state from which steps are missing stays apart."""
    gaps = {Action(Direction.SEND, state, tag=-1): gap for state, gap in party.dropped.items()}
    flags = [Transition(action.message, action.message, action) for action in gaps]
    reduced = without_inert_steps(replace(party, transitions=[*party.transitions, *flags]))
    missing = {t: gaps[t.action] for t in reduced.transitions if t.action in gaps}
    transitions = [step for step in reduced.transitions if step not in missing]
    return replace(reduced, transitions=transitions, dropped={step.source: gap for step, gap in missing.items()})


def _run(party: Party, steps: list[Transition], name: str) -> Run:
    lts = replace(party_lts(party, spell=label), name=name)
    numbers, origin = party.table.numbers, origin_of(lts)
    taken = [next(t for t in lts.leaving(numbers[step.source]) if origin.transition(t) == step) for step in steps]
    return Run.through(lts, taken, offers=lts.leaving(numbers[steps[-1].target if steps else party.initial]))
