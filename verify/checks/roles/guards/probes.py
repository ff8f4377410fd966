"""Asks whether the data allows a run, by letting an observer watch the parties; and says so if it cannot tell."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from verify.data.syntax import write
from verify.kernels.steps import Steps
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import LimitReached
from verify.model.lts import LTS
from verify.model.steps import Step
from verify.model.verdict import Outcome, Remark, Run, Section, Verdict
from verify.semantics import behaviours
from verify.semantics.polarity import label, representatives

_OUTSIDE = "the observer"
_MOST_SHOWN = 12


def undecided(
    plain: Verdict, parties: Sequence[Party], reason: str, near: Callable[[Party, str], bool] = lambda *_: False
) -> Verdict:
    """Names the guards of the states that are `near` the trouble, or else all of them."""
    guarded = [(party, step, step.guard) for party in parties for step in party.guarded if step.guard]
    shown = [each for each in guarded if near(each[0], each[1].source)] or guarded
    guards = [
        Remark(f"{step.action or 'tau'} [{write(guard)}] in {party.name}", (step.at,) if step.at else ())
        for party, step, guard in shown
    ]
    return Verdict(
        Outcome.UNKNOWN,
        f"{reason} Give --ignore-guards to ask about control flow alone.",
        details=(
            Section("Without the guards", plain.witness.findings if plain.witness else ()),
            Section("The guards", list(dict.fromkeys(guards))[:_MOST_SHOWN]),
        ),
    )


def happens(
    system: System,
    run: Run,
    ends: Mapping[str, str],
    unmatched: Mapping[str, Sequence[str]],
    max_states: int,
) -> bool:
    """Whether some data takes the parties along the run to their `ends`, where an `unmatched` action is enabled."""
    if not system.guarded:
        return True
    probes: dict[str, list[Transition]] = {}
    seen, enabled = [], []
    for party in system.parties:
        seen.append(Action(Direction.SEND, f"{party.name} is here", _OUTSIDE))
        states = [state for state, shown in representatives(party).items() if shown == ends[party.name]]
        offers = [_offer(t) for t in party.transitions if t.action and label(t.action) in unmatched.get(party.name, ())]
        probes[party.name] = [*(Transition(state, state, seen[-1]) for state in states), *offers]
        enabled += [step.action for step in offers if step.action]
    if (lts := _observed(system, probes, max_states)) is None:
        return False
    numbers = {action: number for number, action in enumerate(lts.actions) if number}

    def possible(actions: Sequence[Action]) -> bool:
        words = [*map(_word, run.steps), *map(str, actions)]
        labels = np.array([numbers.get(word, -1) for word in words], np.int32)
        return bool(labels.min() > 0 and Steps(*lts.graph).can_follow(lts.initial, labels, True))

    return any(possible([*seen, *last]) for last in [[action] for action in enabled] or [[]])


def without_dead_sends(system: System, max_states: int) -> System:
    """The parties without the guarded sends of each message that the data never lets anyone choose."""

    def sent(step: Transition) -> str | None:
        sends = step.guard and step.action and step.action.direction is Direction.SEND
        return str(_offer(step).action) if sends else None

    probes = {party.name: [_offer(step) for step in party.transitions if sent(step)] for party in system.parties}
    if not system.parties[1:] or (lts := _observed(system, probes, max_states)) is None:
        return system
    alive = {None, *lts.used_actions()}
    parties = (replace(p, transitions=[step for step in p.transitions if sent(step) in alive]) for p in system.parties)
    return replace(system, parties=tuple(parties))


def _word(step: Step) -> str:
    """What the parties' behaviour calls a step: an exchange by its message, and any other by its action."""
    event = step.event
    assert event
    if event.kind == "exchange":
        return event.message
    return f"{event.receiver or ''}!{event.message}" if event.kind == "send" else f"{event.sender}?{event.message}"


def _offer(step: Transition) -> Transition:
    """The same step with an observer, who is always ready, after which the party stops."""
    return replace(step, target=_OUTSIDE, action=step.action and replace(step.action, peer=_OUTSIDE))


def _observed(system: System, probes: Mapping[str, Sequence[Transition]], max_states: int) -> LTS | None:
    """The exact behaviour with these extra transitions, if there is one within the limits."""
    parties = tuple(
        replace(party, states={**party.states, _OUTSIDE: None}, transitions=[*party.transitions, *probes[party.name]])
        for party in system.parties
    )
    observed = replace(system, parties=parties, environment=system.environment | {_OUTSIDE}, queues="none")
    try:
        lts = behaviours.state_space(behaviours.finest(behaviours.behaviours(observed, 1, max_states)), max_states)
    except LimitReached:
        return None
    return None if lts.gaps else lts
