"""One-step edits of an automaton: a transition with another target, action or guard, or one more or less."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from verify.data import syntax
from verify.graphs.search import closure, multimap
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.repairs import FAR, Change, Clues, Repair, replacing
from verify.model.source import Span
from verify.notations.automata import writer
from verify.text.names import name
from verify.text.near_misses import constants_in, near_misses

_MOST_STATES = 30


def repairs(parties: Sequence[Party], clues: Clues) -> Iterator[Repair]:
    guards = [syntax.write(step.guard) for party in parties for step in party.guarded if step.guard]
    constants = [constant for guard in guards for constant in constants_in(guard)]
    for party in parties:
        yield from _Edits(party, clues, constants).all()


class _Edits:
    def __init__(self, party: Party, clues: Clues, constants: Sequence[str]) -> None:
        self.party, self.clues, self.constants = party, clues, constants
        self.entered = Counter(step.target for step in party.transitions if step.source != step.target)
        orphans = [state for state in party.states if not self.entered[state] and state != party.initial]
        self.orphans = dict.fromkeys(orphans[:_MOST_STATES], 0.0)
        self.uses = Counter(str(step.action) for step in party.transitions)
        self.sources = multimap((step.target, step.source) for step in party.transitions)

    def all(self) -> Iterator[Repair]:
        distances = self._distances()
        for state, distance in distances.items():
            yield from self._of_state(state, distance)
        for step in self.party.transitions:
            if step.at and (distance := min(self.clues.of_line(step.at), distances.get(step.source, FAR) + 0.5)) < FAR:
                yield from self._of_transition(step, step.at, distance)

    def _distances(self) -> dict[str, float]:
        """A state is as near as the nearest step that enters or leaves it."""
        party, nearest = self.party, dict[str, float]()
        places = [(party.initial, party.states[party.initial]), *party.states.items()]
        places += ((state, step.at) for step in party.transitions for state in (step.source, step.target))
        for state, at in places:
            if at and (distance := self.clues.of_line(at)) < FAR:
                nearest[state] = min(distance, nearest.get(state, FAR))
        return nearest

    def _targets(self, state: str) -> dict[str, float]:
        """First the states that nothing else leads to, then the neighbours."""
        party = self.party
        near = closure(
            [state], lambda s: [*(step.target for step in party.leaving[s]), *self.sources.get(s, ())], _MOST_STATES
        )
        return {s: 0.3 + rank / 20 for rank, s in enumerate(list(near)[:_MOST_STATES])} | self.orphans

    def _actions(self, like: Action | None) -> dict[Action, float]:
        """Those that the party might mean, with the peer of `like` unless it uses the message elsewhere."""
        own = {(action.direction, action.message): action for action in self.party.actions}
        names_peers = any(action.peer for action in self.party.actions)
        costs = dict.fromkeys(list(own.values())[:_MOST_STATES], 3.0)
        for cost, names in ((2.0, self.clues.known[:_MOST_STATES]), (0.2, self.clues.wanted)):
            for text in names:
                peer, sign, message = text.partition("!" if "!" in text else "?")
                if sign and peer != self.party.name:
                    key = (Direction(sign), message)
                    new = Action(*key, (peer or (like and like.peer) or None) if names_peers else None)
                    costs[own.get(key, new)] = cost if key in own else cost / 2
        return costs

    def _is_known(self, action: Action) -> bool:
        """Whether it is the party's only use of a message that another party or the reference has too."""
        own = f"{self.party.name}{action.direction.opposite}{action.message}"
        ending = f"{action.direction}{action.message}"
        return self.uses[str(action)] == 1 and any(text.endswith(ending) and text != own for text in self.clues.known)

    def _of_transition(self, step: Transition, at: Span, distance: float) -> Iterator[Repair]:
        def edit(doing: str, cost: float, text: str) -> Repair:
            return Repair(at, doing, distance + cost, (replacing(_whole_line(at), text),))

        def to(doing: str, cost: float, **changes: object) -> Repair:
            return edit(doing, cost, writer.transition(replace(step, **changes)))  # type: ignore[arg-type]

        # An edit that cuts a state off, or repeats an action of its state, only hides what it should mend.
        loss = 1.0 if self.entered[step.target] == 1 and step.target != step.source else 0.0
        offered = {str(other.action) for other in self.party.leaving[step.source]}
        for target, cost in self._targets(step.source).items():
            if target != step.target:
                yield to(f"going to {name(target)} instead of {name(step.target)}", cost + loss, target=target)
        if old := step.action:
            for action, cost in {**self._actions(old), replace(old, direction=old.direction.opposite): 0.8}.items():
                if str(action) not in offered:
                    kept = replace(action, parameters=action.parameters or old.parameters)
                    cost += 2.0 if self._is_known(old) or old.message in self.clues.delivered else 0.0
                    cost += 0.0 if action.direction is old.direction or action.message == old.message else 2.0
                    yield to(f"doing {action} instead of {old}", cost, action=kept)
        yield edit("dropping this transition", 1.2 + loss, "")
        if step.guard:
            guard, bare = syntax.write(step.guard), replace(step, guard=None, needs=(), forgets=())
            rest = writer.transition(replace(step, guard=None)).removeprefix(writer.transition(bare))
            for new, cost in [*near_misses(guard, self.constants), ("else", 1.2)]:
                yield edit(f"the guard [{new}]", cost, f"{writer.transition(bare)} [{new}]{rest}")
            yield to("dropping the guard", 2.0, guard=None)

    def _of_state(self, state: str, distance: float) -> Iterator[Repair]:
        """What is added stands after the state's last transition, or else after one that enters it."""
        party = self.party
        beside = party.leaving[state] or [step for step in party.transitions if step.target == state]
        if not (at := beside[-1].at if beside else party.states[state]):
            return
        end = replacing(_whole_line(at), "").end

        def adding(doing: str, cost: float, line: str) -> Repair:
            return Repair(at, doing, distance + cost, (Change(end, end, f"\n{line}"),))

        if state not in party.final:
            cost = 3.0 if party.leaving[state] else 1.3
            yield adding(f"making {name(state)} a final state", cost, f"final {name(state)}")
        for action, cost in self._actions(beside[-1].action if beside else None).items():
            for target, more in self._targets(state).items() if cost <= 1 else ():
                line = writer.transition(Transition(state, target, action))
                yield adding(f"adding the transition {line}", cost + more + 0.5, line)


def _whole_line(at: Span) -> Span:
    return Span(at.source, at.line, 1, len(at.text))
