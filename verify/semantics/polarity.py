"""Parties as lead and follow sees them: every state leads or follows, and no step is silent.

Silent steps are removed in two stages. Those that decide nothing go by branching bisimilarity. Each other one
is a choice that the party makes alone, so it moves into the transition before it, as nondeterminism; where its
outcomes all lead one peer, they are one lead state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from verify.graphs.paths import reached
from verify.kernels.graph import can_reach
from verify.model.automaton import Action, Direction, Mark, Party, Transition
from verify.model.errors import InputError
from verify.model.lts import LTS, Flags, Ints
from verify.semantics.party import origin_of, party_lts, silently
from verify.text.names import name

NOBODY, SEVERAL = -1, -2


def label(action: Action | None) -> str:
    """Two actions are the same if they agree in peer, direction, message, tag and the types of their parameters."""
    assert action, "a marked party has no silent steps"
    text = f"{name(action.peer) if action.peer else ''}{action.direction}{name(action.message)}"
    if action.parameters:
        text += f"({', '.join(parameter.type or '_' for parameter in action.parameters)})"
    return f"{text}#{action.tag}" if action.tag else text


@dataclass(frozen=True, eq=False)
class Marked:
    """A party without silent steps, in arrays. Label `n` of `lts` is `actions[n - 1]`."""

    party: Party
    lts: LTS
    actions: Sequence[Action]
    leads: Flags
    final: Flags

    @classmethod
    def of(cls, party: Party) -> Self:
        labels = {action: label(action) for action in party.actions}
        actions = {text: action for action, text in labels.items()}
        lts = party_lts(party, spell=labels.__getitem__)
        assert lts.final is not None
        return cls(party, lts, [actions[text] for text in lts.actions[1:]], party.leads, lts.final)

    @cached_property
    def peers(self) -> list[str | None]:
        return list(dict.fromkeys(action.peer for action in self.actions))

    @cached_property
    def peer_of_label(self) -> Ints:
        numbers = {peer: number for number, peer in enumerate(self.peers)}
        return np.array([NOBODY, *(numbers[action.peer] for action in self.actions)], np.int32)

    @cached_property
    def guarded_labels(self) -> Flags:
        guarded = {label(step.action) for step in self.party.guarded}
        return np.array([text in guarded for text in self.lts.actions])

    @cached_property
    def peer(self) -> Ints:
        """For each state, the position in `peers` of its one peer; or NOBODY, or SEVERAL."""
        sources, peers = self.lts.sources(), self.peer_of_label[self.lts.labels]
        peer = np.full(self.lts.states, NOBODY, np.int32)
        peer[sources] = peers
        peer[sources[peer[sources] != peers]] = SEVERAL
        return peer

    @cached_property
    def ill_formed(self) -> Flags:
        """The lead states with no action, and the follow states with several peers."""
        flags: Flags = self.peer == np.where(self.leads, NOBODY, SEVERAL)
        return flags

    @cached_property
    def can_finish(self) -> Flags:
        return can_reach(self.lts.offsets, self.lts.targets, self.final)

    @cached_property
    def reachable(self) -> Flags:
        return reached(self.lts.offsets, self.lts.targets, [self.lts.initial])

    @cached_property
    def most_twins(self) -> int:
        """The most transitions that one state has with one action."""
        keys = self.lts.sources().astype(np.int64) * len(self.lts.actions) + self.lts.labels
        return int(np.unique(keys, return_counts=True)[1].max(initial=0))

    def name(self, state: int) -> str:
        return origin_of(self.lts).names[state]

    def transition(self, number: int) -> Transition:
        return origin_of(self.lts).transition(number)

    def leaving(self, state: int) -> list[Transition]:
        return [self.transition(number) for number in self.lts.leaving(state)]


def without_silent_steps(party: Party) -> Party:
    """Raises `InputError` where a silent step leaves it open whether the party leads or follows."""
    if all(party.table.actions):
        return party
    return _Stabilizer(without_inert_steps(party)).result()


def representatives(party: Party) -> dict[str, str]:
    """For each state, the one that stands for it once the silent steps that decide nothing are gone."""
    if all(party.table.actions):
        return {state: state for state in party.states}

    def marked_label(step: Transition) -> str | None:
        return f"{party.marks.get(step.source)} {label(step.action)}" if step.action else None

    block = dict(zip(party.states, classes_of(party_lts(party, marked_label), branching=True), strict=True))
    shown: dict[int, str] = {}
    for state in [*(step.source for step in party.transitions if step.action), *party.states]:
        shown.setdefault(block[state], state)
    return {state: shown[number] for state, number in block.items()}


def classes_of(lts: LTS, *, branching: bool = False) -> list[int]:
    """Each state's class under strong or branching bisimilarity."""
    from verify.graphs.quotient import Bisimilarity, Quotient, minimized

    quotient = minimized(lts, Bisimilarity.BRANCHING if branching else Bisimilarity.STRONG).origin
    assert isinstance(quotient, Quotient)
    return list(quotient.block.tolist())


def without_inert_steps(party: Party) -> Party:
    merged = representatives(party)
    steps = (replace(step, source=merged[step.source], target=merged[step.target]) for step in party.transitions)
    return replace(
        party,
        states={state: party.states[state] for state in merged.values()},
        initial=merged[party.initial],
        final=frozenset(merged[state] for state in party.final),
        transitions=list(dict.fromkeys(step for step in steps if step.action or step.source != step.target)),
    )


class _Stabilizer:
    """Each state of the result stands for a tuple of the party's states, whose visible transitions it has."""

    def __init__(self, party: Party) -> None:
        self.party = party
        self.names: dict[tuple[str, ...], str] = {}
        self.members: dict[str, tuple[str, ...]] = {}
        self.found: list[str] = []
        self.outcomes = cache(self._outcomes)

    def result(self) -> Party:
        party = self.party
        initial, *others = self.outcomes(party.initial)
        if others:
            problem = f"{party.name} begins with a silent choice of whom to lead or follow, which no mark can express"
            raise InputError(f"{problem}; {_OTHER_CHECKS}", party.states[party.initial])
        transitions = []
        for state in self.found:
            for step in (step for member in self.members[state] for step in party.leaving[member] if step.action):
                transitions += [replace(step, source=state, target=target) for target in self.outcomes(step.target)]
        firsts = {state: members[0] for state, members in self.members.items()}
        marks = {state: party.marks[first] for state, first in firsts.items() if first in party.marks}
        return replace(
            party,
            states={state: party.states[first] for state, first in firsts.items()},
            initial=initial,
            final=frozenset(state for state, first in firsts.items() if first in party.final),
            transitions=transitions,
            marks=marks | {state: Mark.LEAD for state, members in self.members.items() if members[1:]},
        )

    def _outcomes(self, start: str) -> list[str]:
        """The states in which the party can settle after it enters `start`."""
        groups: dict[object, list[str]] = {}
        for state in silently(self.party, start):
            steps = self.party.leaving[state]
            actions = [step.action for step in steps if step.action]
            silent = [step for step in steps if not step.action]
            final, peers = state in self.party.final, {action.peer for action in actions}
            sends = bool(actions) and all(action.direction is Direction.SEND for action in actions)
            leads = self.party.marks.get(state, Mark.LEAD if sends else Mark.FOLLOW) is Mark.LEAD
            if silent and not leads and (actions or final):
                problem = f"{self.party.name} waits here but may also move on silently, so it neither leads nor follows"
                raise InputError(f"{problem}; {_OTHER_CHECKS}", silent[0].at)
            if actions or not silent:
                groups.setdefault((*peers, final) if leads and len(peers) == 1 else state, []).append(state)
        return [self._name(tuple(group), start if group[1:] else group[0]) for group in groups.values()]

    def _name(self, members: tuple[str, ...], wanted: str) -> str:
        if members not in self.names:
            while wanted in self.members:
                wanted += "'"
            self.names[members], self.members[wanted] = wanted, members
            self.found.append(wanted)
        return self.names[members]


_OTHER_CHECKS = "'verify refines' and 'verify terminates' need no marks"
