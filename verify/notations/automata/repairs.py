"""One-step edits of an automaton: a transition with another target, action or guard, or one more or less."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from verify.data import syntax
from verify.model.automaton import Action, Party, Transition
from verify.model.repairs import DOUBT, FAR, Change, Clues, Repair, Slip, replacing, use_of
from verify.model.source import Span
from verify.notations.automata import writer
from verify.notations.repairing import Targets, missing, near_the_fault, new_names
from verify.text.names import name
from verify.text.near_misses import constants_in, near_misses

_MOST_STATES = 30
_ALIKE = 0.75
_NEW_STATE = "done"
_MARKS = re.compile(r"\s*(lead|follow)\s(?!.*->)")


def repairs(parties: Sequence[Party], clues: Clues) -> Iterator[Repair]:
    guards = [syntax.write(step.guard) for party in parties for step in party.guarded if step.guard]
    constants = [constant for guard in guards for constant in constants_in(guard)]
    for party in parties:
        yield from _Edits(party, clues, constants).all()


class _Edits:
    def __init__(self, party: Party, clues: Clues, constants: Sequence[str]) -> None:
        self.party, self.clues, self.constants = party, clues, constants
        arcs = [(step.source, step.target) for step in party.transitions]
        entered = {party.initial, *(target for source, target in arcs if source != target)}
        menus = {s: {step.action.message for step in party.leaving[s] if step.action} for s in party.states}
        self.loose = [state for state in party.states if state not in entered]
        self.targets = Targets(arcs, self.loose, menus)
        self.own = {use_of(action): action for action in party.actions}

    def all(self) -> Iterator[Repair]:
        """A state is as near as the nearest step that enters or leaves it."""
        party, clues = self.party, self.clues
        places = [*party.states.items(), *((s, t.at) for t in party.transitions for s in (t.source, t.target))]
        seen = ((state, clues.of_line(at)) for state, at in places if at)
        distances = near_the_fault(seen, lambda _: (), _MOST_STATES)
        for state, distance in distances.items():
            yield from self._of_state(state, distance)
            yield from self._misspelt(state, distance)
        yield from self._of_start(distances.get(party.initial, FAR))
        for step in party.transitions:
            if step.at and (distance := min(clues.of_line(step.at), distances.get(step.source, FAR) + 0.3)) < FAR:
                yield from self._of_transition(step, step.at, distance)
        yield from self._of_marks(min((distances.get(state, FAR) for state in party.marks), default=FAR))

    def _misspelt(self, state: str, distance: float) -> Iterator[Repair]:
        """A state that nothing enters may be this one, by a slip of the pen. Numbered names only look alike."""
        unnumbered = [other for other in self.loose[:_MOST_STATES] if not any(map(str.isdigit, other))]
        for other in get_close_matches(state, unnumbered, cutoff=_ALIKE):
            for step in self.party.leaving[other]:
                if step.at and other != state:
                    change = replacing(_statement(step.at), writer.transition(replace(step, source=state)))
                    doing = f"starting from {name(state)} instead of {name(other)}"
                    yield Repair(step.at, Slip.NAME, doing, distance + DOUBT, [change])

    def _of_start(self, distance: float) -> Iterator[Repair]:
        """A state that leads to the initial one, and that nothing enters, may be where the party should start."""
        party, old = self.party, name(self.party.initial)
        if not (start := party.at or party.states[party.initial]):
            return
        line = re.compile(rf"(?m)^[ \t]*initial\s+({re.escape(old)})")
        if found := line.search(start.source.text, start.source.offset(start.line)):
            at = start.source.span(found.start(1), len(old))
            for state in self.loose[:_MOST_STATES]:
                if any(step.target == party.initial for step in party.leaving[state]):
                    doing = f"starting in {name(state)} instead of {old}"
                    yield Repair(at, Slip.TARGET, doing, distance + DOUBT, [replacing(at, name(state))])

    def _of_marks(self, distance: float) -> Iterator[Repair]:
        """Without its `lead` or `follow` line, a state has the mark that its actions suggest."""
        if (start := self.party.at) and distance < FAR:
            last = max((step.at.line for step in self.party.transitions if step.at), default=start.line)
            for at in (_statement(Span(start.source, line)) for line in range(start.line, last + 1)):
                if _MARKS.match(at.text):
                    yield Repair(at, Slip.KIND, "dropping this line", distance, [replacing(at, "")])

    def _spelled(self, action: Action, like: Action | None) -> Action:
        """As the party has it elsewhere, or with a peer only if the party names its peers."""
        if use_of(action) in self.own:
            return self.own[use_of(action)]
        names_peers = any(own.peer for own in self.own.values())
        return action.towards((action.peer or (like and like.peer) or None) if names_peers else None)

    def _of_transition(self, step: Transition, at: Span, distance: float) -> Iterator[Repair]:
        def edit(slip: Slip, doing: str, doubt: float, new: Transition | str) -> Repair:
            text = new if isinstance(new, str) else writer.transition(new)
            return Repair(at, slip, doing, distance + doubt, [replacing(_statement(at), text)])

        clues, old = self.clues, step.action
        sequels = clues.sequels(use_of(old)) if old else ()
        for target, doubt in self.targets.instead_of(step.source, step.target, sequels).items():
            doing = f"going to {name(target)} instead of {name(step.target)}"
            yield edit(Slip.TARGET, doing, doubt, replace(step, target=target))
        trust = clues.trust(use_of(old)) if old else 0.0
        if old:
            offered = {use_of(other.action) for other in self.party.leaving[step.source] if other.action}
            for action, doubt in new_names(old, self.own.values(), clues):
                if use_of(action := self._spelled(action, old)) not in offered:
                    action = replace(action, parameters=action.parameters or old.parameters)
                    yield edit(Slip.NAME, f"doing {action} instead of {old}", doubt, step.taking(action))
            opposite = replace(old, direction=old.direction.opposite)
            yield edit(Slip.KIND, f"doing {opposite} instead of {old}", trust + DOUBT / 2, step.taking(opposite))
            for action in clues.meant:
                if use_of(action) == use_of(old) and action.parameters and action.parameters != old.parameters:
                    new = step.taking(replace(old, parameters=action.parameters))
                    yield edit(Slip.NAME, f"writing {writer.transition(new)}", 0.0, new)
        yield edit(Slip.EXCESS, "dropping this transition", trust + self.targets.loss(step.source, step.target), "")
        if step.guard:
            guard, bare = syntax.write(step.guard), replace(step, guard=None, needs=(), forgets=(), updates=())
            rest = writer.transition(replace(step, guard=None)).removeprefix(writer.transition(bare))
            for text, doubt in [*near_misses(guard, self.constants), ("else", 1.5 * DOUBT)]:
                yield edit(Slip.CONDITION, f"the guard [{text}]", doubt, f"{writer.transition(bare)} [{text}]{rest}")
            yield edit(Slip.EXCESS, "dropping the guard", DOUBT, replace(step, guard=None))

    def _of_state(self, state: str, distance: float) -> Iterator[Repair]:
        """What is added stands after the state's last transition, or else after one that enters it."""
        party = self.party
        entering = (step for step in party.transitions if step.target == state)
        beside = party.leaving[state][-1:] or sorted(entering, key=lambda t: self.clues.of_line(t.at) if t.at else FAR)
        if not (at := beside[0].at if beside else party.states[state]):
            return
        end = replacing(_statement(at), "").end

        def adding(slip: Slip, doing: str, doubt: float, line: str) -> Repair:
            return Repair(at, slip, doing, distance + doubt, [Change(end, end, f"\n{line}")])

        if state not in party.final:
            doubt = DOUBT * bool(party.leaving[state])
            yield adding(Slip.FINALITY, f"making {name(state)} a final state", doubt, f"final {name(state)}")
        offered = {use_of(step.action) for step in party.leaving[state] if step.action}
        for action, doubt in missing(self.clues):
            doubt += DOUBT * (state in party.final and not offered)
            action = self._spelled(action, beside[0].action if beside else None)
            for target, more in self.targets.around(state, self.clues.sequels(use_of(action))).items():
                line = writer.transition(Transition(state, target, action))
                more += DOUBT * (use_of(action) in offered)
                yield adding(Slip.OMISSION, f"adding the transition {line}", doubt + more, line)
            if not party.final and _NEW_STATE not in party.states:
                line = writer.transition(Transition(state, _NEW_STATE, action))
                doing = f"adding the transition {line} to a new final state"
                yield adding(Slip.OMISSION, doing, doubt + DOUBT / 2, f"{line}\nfinal {_NEW_STATE}")


def _statement(at: Span) -> Span:
    """The line without its indentation."""
    text = at.text.lstrip()
    return Span(at.source, at.line, len(at.text) - len(text) + 1, len(text))
