"""Finds the fewest additions after which a party can perform an observed run.

Only following more adds runs, so the search walks the run and branches on where each added action goes. It deepens
one edit at a time. The run need not end in a final state, since a log often stops at the error.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, islice
from typing import NamedTuple

from verify.checks.edits.sketch import Arc, Effort, Node, Sketch

_MOST_TARGETS = 200

Observed = Sequence[Arc]
"""The run's actions. Their targets mean nothing."""


class Blocked(NamedTuple):
    """The party can be in `state` after so many actions of the run, and cannot take the next one there."""

    position: int
    state: int


def blocked(party: Sketch, run: Observed) -> list[Blocked] | None:
    """None if the party can perform the run. Otherwise the states in which it can be stopped, the furthest first."""
    layers = _layers(party, run)
    if layers[-1]:
        return None
    stops: dict[tuple[int, str], Blocked] = {}
    latest = {
        (layer, step.label): position for position, (layer, step) in enumerate(zip(layers[:-1], run, strict=False))
    }
    for (layer, text), position in sorted(latest.items(), key=lambda entry: -entry[1]):
        for state in (state for state in layer if text not in party.labels(state)):
            stops.setdefault((state, text), Blocked(position, state))
    return list(stops.values())


def way_to(party: Sketch, run: Observed, stop: Blocked) -> list[Arc]:
    way, end, before = [], stop.state, run[: stop.position]
    for layer, step in reversed(list(zip(_layers(party, before), before, strict=False))):
        end, arc = next((state, arc) for state in layer for arc in party.arcs[state] if arc == step.to(end))
        way.append(arc)
    return way[::-1]


def _layers(party: Sketch, run: Observed) -> list[tuple[int, ...]]:
    """The states in which the party can be at each position, up to the end or to where there are none."""

    @cache
    def after(states: tuple[int, ...], text: str) -> tuple[int, ...]:
        return tuple(dict.fromkeys(arc.target for state in states for arc in party.arcs[state] if arc.label == text))

    layers: list[tuple[int, ...]] = [(party.initial,)]
    for step in run:
        layers.append(after(layers[-1], step.label))
        if not layers[-1]:
            break
    return layers


def can_add(party: Sketch, state: int, step: Arc) -> bool:
    return not party.nodes[state].leads and all(arc.peer == step.peer for arc in party.arcs[state])


def admitting(party: Sketch, run: Observed, effort: Effort) -> tuple[Sketch, int]:
    """The party with additions, and a number of edits that no script can go below. Some stop must take an addition."""
    fallback = _greedy(party, run)
    unknown = len({step.label for step in run} - party.alphabet())
    most = fallback.size - len(fallback.nodes) - (party.size - len(party.nodes))
    for additions in count(max(1, unknown)):
        found = fallback if additions >= most else _within(party, run, additions, effort)
        if found or effort.exhausted:
            proved = 3 if additions > 2 and not _two_may_do_more(party, run) else min(additions, 2)
            return found or fallback, max(unknown, proved)
    raise AssertionError


def _two_may_do_more(party: Sketch, run: Observed) -> bool:
    """Whether two edits might admit the run although no two additions to the folded party do.

    The first could make two states equivalent, so that the second serves both. Or two copies of one state could
    get different peers, or the same action with different targets.
    """
    menus = {(party.kind(state), frozenset(party.labels(state))) for state in range(len(party.nodes))}
    if not party.deterministic or any((kind, menu - {text}) in menus for kind, menu in menus for text in menu):
        return True
    if not all(party.arcs) and len({step.peer for step in run}) > 1:
        return True
    stops = blocked(party, run)
    assert stops
    (position, state), anywhere = stops[0], party.copy()
    anywhere.arcs[state] += tuple(map(run[position].to, range(len(party.nodes))))
    return blocked(anywhere, run) is None


def _within(party: Sketch, run: Observed, additions: int, effort: Effort) -> Sketch | None:
    pending, wanted = [iter([party])], {step.label for step in run}
    while pending and effort.spend(len(run) + len(party.nodes) // 20):
        if (sketch := next(pending[-1], None)) is None:
            pending.pop()
        elif (stops := blocked(sketch, run)) is None:
            return sketch
        elif len(pending) - 1 + max(1, len(wanted - sketch.alphabet())) <= additions:
            pending.append(_extensions(sketch, run, stops))
    return None


def _greedy(party: Sketch, run: Observed) -> Sketch:
    """Each time take the addition that lets the run go furthest, among those that do not stop it for good."""

    def reach(sketch: Sketch) -> int:
        stops = blocked(sketch, run)
        if stops is None:
            return len(run)
        return max((s.position for s in stops if can_add(sketch, s.state, run[s.position])), default=-1)

    while stops := blocked(party, run):
        usable = [stop for stop in stops if can_add(party, stop.state, run[stop.position])]
        party = max(_extensions(party, run, usable[:1], _MOST_TARGETS), key=reach)
    return party


def _extensions(party: Sketch, run: Observed, stops: Sequence[Blocked], most: int | None = None) -> Iterator[Sketch]:
    """An added action goes where the state's other actions go, or stays, or goes to another state, or to a new one."""
    for position, state in stops:
        step, following = run[position], run[position + 1 : position + 2]
        if not can_add(party, state, step):
            continue
        usual = [state, *(arc.target for arc in party.arcs[state])]
        able = (
            target
            for target in dict.fromkeys([*usual, *range(len(party.nodes))])
            if all(s.label in party.labels(target) or can_add(party, target, s) for s in following)
        )
        for target in [*islice(able, most), len(party.nodes)]:
            extended = party.copy()
            if target == len(party.nodes):
                extended.add(Node("new", leads=False, final=False))
            extended.arcs[state] += (step.to(target),)
            yield extended
