"""What added steps do to a party's state space: it may stall without them, and a search may have to avoid them.

Both are made of copies of states. A copy keeps its state's name and transitions, so a witness never shows it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from verify.kernels.graph import group_starts
from verify.model.approximation import Promise
from verify.model.automaton import Party, Transition
from verify.model.lts import LTS, Flags
from verify.semantics.party import PartyOrigin, origin_of


class Stall(Transition):
    """The added steps of a state turn out not to exist. It is a loop, until `unfolded` leads it to a copy."""


class Probe(Transition):
    """A step with an observer, which a check adds to see where a party is."""


def with_stalls(party: Party) -> Party:
    """A partner may be ready for only some branches of a test, so those that differ in action promise nothing."""
    if any(step.added and step.added.promise is not Promise.NOTHING and _may_lack(party, step) for step in party.added):
        steps = (_without_promise(step) if _may_lack(party, step) else step for step in party.transitions)
        party = replace(party, transitions=list(steps))
    stalls = [
        Stall(state, state, None, at=doubtful[0].at, added=replace(gap, promise=Promise.NOTHING))
        for state in dict.fromkeys(step.source for step in party.added)
        if (doubtful := [step for step in party.leaving[state] if _may_lack(party, step)])
        and (gap := doubtful[0].added)
        and not any(not (step.action or step.guard or step in doubtful) for step in party.leaving[state])
    ]
    return replace(party, transitions=[*party.transitions, *stalls]) if stalls else party


def _without_promise(step: Transition) -> Transition:
    return replace(step, added=step.added and replace(step.added, promise=Promise.NOTHING))


def _may_lack(party: Party, step: Transition) -> bool:
    """Of several steps that are promised together, it does not matter which is real if they have one action."""
    if not step.added:
        return False
    together = (other for other in party.leaving[step.source] if other.added == step.added)
    return step.added.promise is Promise.NOTHING or any(other.action != step.action for other in together)


def unfolded(component: LTS, avoided: Collection[Sequence[Transition]]) -> tuple[LTS, Flags]:
    """The component with its stalls, and the states at which a search must halt.

    Those are the ends of the `avoided` runs of the party. An empty run stands for every added step.
    """
    origin = origin_of(component)
    stands_for, rows = list(range(component.states)), list[tuple[int, int, int]]()
    """A row has a source, a transition of the component, and a target."""
    halts: list[int] = []

    def copy(state: int) -> int:
        stands_for.append(state)
        return len(stands_for) - 1

    def fill(copied: int, runs: Collection[Sequence[Transition]]) -> Iterator[tuple[int, list[Sequence[Transition]]]]:
        for number in component.leaving(stands_for[copied]):
            step, target = origin.transition(number), int(component.targets[number])
            rests = [run[1:] for run in runs if run and run[0] == step]
            if not all(rests) or (step.added and () in avoided):
                halts.append(target := copy(target))
            elif isinstance(step, Stall):
                target = copy(target)
                kept = (t for t in component.leaving(stands_for[target]) if not origin.transition(t).added)
                rows.extend((target, t, int(component.targets[t])) for t in kept)
            elif rests:
                yield (target := copy(target)), rests
            rows.append((copied, number, target))

    initial = copy(component.initial) if any(avoided) else component.initial
    pending: list[tuple[int, Collection[Sequence[Transition]]]] = [(state, ()) for state in range(component.states)]
    pending += [(initial, avoided)] * any(avoided)
    for state, runs in pending:
        pending += fill(state, runs)
    sources, taken, targets = np.array(sorted(rows), np.int32).reshape(-1, 3).T.copy()
    assert component.final is not None
    lts = replace(
        component,
        offsets=group_starts(sources, len(stands_for)),
        labels=component.labels[taken],
        targets=targets,
        initial=initial,
        final=component.final[stands_for],
        origin=PartyOrigin(origin.party, [origin.names[state] for state in stands_for], origin.order[taken]),
    )
    return lts, np.isin(np.arange(lts.states), halts)
