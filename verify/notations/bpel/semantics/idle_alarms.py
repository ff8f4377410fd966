"""Alarms that are marked `idle`: their duration is longer than any partner takes.

Such an alarm cuts off no partner that is about to speak. So the process keeps listening while it offers what would
follow the alarm, and may rest there for good if the alarm would end it.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from verify.model.automaton import Direction, Party, System, Transition
from verify.model.source import Span
from verify.notations.bpel.syntax import workflow as w

Alarms = Container[Span | None]
"""The places of the idle alarms."""


def patient(system: System, workflows: Sequence[w.Workflow]) -> System:
    alarms = {a.at for one in workflows for a in w.walk(one.root) if isinstance(a, w.Alarm) and a.idle}
    names = [party.name for party in system.parties if alarms and any(step.at in alarms for step in party.transitions)]
    if not names:
        return system
    return replace(
        system,
        parties=tuple(_patient(party, alarms) if party.name in names else party for party in system.parties),
        assumptions=(*system.assumptions, *(f"No partner is slower than the idle alarms of {n}." for n in names)),
    )


def _patient(party: Party, alarms: Alarms) -> Party:
    """What the process could receive only after an alarm is left out, since it would have come before."""
    steps: list[Transition] = []
    final = set(party.final)
    if all(step.action and not _is_own_move(step, alarms) for step in party.leaving[party.initial]):
        final.add(party.initial)  # What starts a process can have no alarm, and until then there is nothing to end.
    for state in party.states:
        steps += (step for step in party.leaving[state] if step.at not in alarms)
        for later in _after_alarms(party, state, alarms):
            if later in party.final:
                final.add(state)
            steps += (replace(step, source=state) for step in party.leaving[later] if _is_own_move(step, alarms))
    return replace(party, final=frozenset(final), transitions=steps)


def _after_alarms(party: Party, state: str, alarms: Alarms) -> Iterator[str]:
    found = [state]
    for source in found:
        for step in party.leaving[source]:
            if step.at in alarms and step.target not in found:
                found.append(step.target)
                yield step.target


def _is_own_move(step: Transition, alarms: Alarms) -> bool:
    return step.action.direction is Direction.SEND if step.action else step.at not in alarms
