"""One party as a transition system, with the way back to its states and transitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from verify.graphs.search import closure
from verify.kernels.graph import group_by
from verify.model.approximation import Gap
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.lts import LTS, SILENT, TAU, Ints, Origin, among
from verify.model.steps import Event, State, Step


@dataclass(frozen=True, eq=False)
class PartyOrigin(Origin):
    """State `s` is `names[s]`, and transition `t` is `party.transitions[order[t]]`."""

    party: Party
    names: Sequence[str]
    order: Ints

    def transition(self, number: int) -> Transition:
        return self.party.transitions[int(self.order[number])]

    def state(self, number: int) -> State:
        place = self.party.states[self.names[number]]
        return State(self.names[number], (place,) if place else (), parties=((self.party.name, self.names[number]),))

    def step(self, source: int, transition: int) -> Step:
        step = self.transition(transition)
        return Step("", State(""), step.places, note=step.note, event=event_of(self.party.name, step))


def party_lts(
    party: Party,
    label: Callable[[Transition], str | None] | None = None,
    *,
    spell: Callable[[Action], str | None] = str,
) -> LTS:
    """States are numbered as in `party.states`, unreachable ones too, and guards are not looked at.

    `label` names a transition's action, or gives None for a silent one. `spell` does so from the action alone,
    which is far faster.
    """
    steps, numbers = party.table, party.table.numbers
    table: dict[str | None, int] = {None: SILENT}
    if label is None:
        spelled = [table.setdefault(spell(action) if action else None, len(table)) for action in steps.actions]
        labels = np.array(spelled, np.int32)[steps.kinds]
    else:
        labels = np.array([table.setdefault(label(t), len(table)) for t in party.transitions], np.int32)
    offsets, order = group_by(steps.sources, len(numbers))
    return LTS(
        offsets,
        labels[order],
        steps.targets[order],
        (TAU, *(text for text in table if text is not None)),
        numbers[party.initial],
        among(len(numbers), [numbers[state] for state in party.final]),
        party.name,
        PartyOrigin(party, tuple(numbers), order),
    )


def origin_of(lts: LTS) -> PartyOrigin:
    """The origin of a system that `party_lts` made."""
    assert isinstance(lts.origin, PartyOrigin)
    return lts.origin


def event_of(name: str, transition: Transition) -> Event:
    """What the transition of the party `name` means when it is taken alone."""
    action = transition.action
    if action is None:
        return Event("internal", transition.note or TAU, name)
    if action.direction is Direction.SEND:
        return Event("send", action.message, name, action.peer)
    return Event("receive", action.message, action.peer or "", name)


def silently(party: Party, *starts: str) -> list[str]:
    """These states and those that they reach by silent steps, the nearest first."""
    return list(closure(starts, lambda state: (step.target for step in party.leaving[state] if not step.action)))


def starters(party: Party) -> list[Transition]:
    """The receives that start an instance of a process. An automaton has none, since it runs only once."""
    first = (step for state in silently(party, party.initial) for step in party.leaving[state])
    return [step for step in first if step.receives and step.activity]


def second_instance(party: Party, starter: Transition) -> Gap:
    """For a check that follows one instance of each process."""
    assert starter.action
    reason = f"{starter.action.message} can start a second instance of {party.name}, and only one is followed here"
    return Gap(reason, starter.at, "'verify terminates' and 'verify interop' follow them all.")
