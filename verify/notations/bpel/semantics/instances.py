"""A process that others start: it rests until it is called, and each further call starts a new instance.

A message goes to a running instance that can still come to receive it, as correlation would have it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.guards import opaque_names, reads
from verify.notations.bpel.semantics.routing import dormant, reaching, unfolded
from verify.notations.bpel.semantics.space import BEYOND

MOST_STATES = 200_000
"""Of the instances of one process together."""

MIXED = "reads data that another instance has replaced"

Instance = tuple[str, tuple[str, ...]]
"""A state, with the messages and opaque conditions of this instance that another has replaced."""
Running = tuple[tuple[Instance, ...], bool]
"""The instances, in order, and whether none was started yet."""


def starts_of(party: Party) -> list[Transition]:
    return [transition for state in dormant(party) for transition in party.leaving[state] if transition.action]


def demand(
    party: Party, callers: Sequence[Party], observed: Collection[str] | None, most: int
) -> tuple[bool, dict[str, int]]:
    """Whether the party can be started twice, and how many instances each caller may keep busy, up to `most`.

    An instance is busy until the caller has its last message, if what it does after that cannot be told from doing
    it before the next call: it can end, and exchanges no message with a process, and none that is `observed`.
    """
    names = {caller.name for caller in callers}
    ending = party.final | reaching(party.transitions, lambda t: t.target in party.final)

    def matters(t: Transition) -> bool:
        is_seen = t.action and (t.action.peer in names or observed is None or t.action.message in observed)
        return bool(is_seen) or t.target not in ending

    talking = reaching(party.transitions, matters)
    starts = starts_of(party)
    sends = [t for t in party.transitions if t.action and t.action.direction is Direction.SEND]
    last = {t.action for t in sends} - {t.action for t in sends if t.target in talking}
    busy, calls = {}, []
    for caller in callers:
        calling = _mirrored([t.action for t in starts], party, caller)
        releasing = _mirrored(last, party, caller)
        calls += [(action, _highest(caller, {action}, (), 2)) for action in sorted(calling, key=str)]
        busy[caller.name] = _highest(caller, calling, releasing, most)
    called = [action.message for action, times in calls for _ in range(times)]
    first = [t for t in starts if t.action and t.action.message in called]
    ahead = {message: reaching(party.transitions, _receives(message)) for message in called}
    joins = all(t.target in ahead[m] for t in first for m in called if t.action and m != t.action.message)
    lingers = any(t.target in talking for t in first)
    return len(set(called)) < len(called) or not joins, busy if lingers else {}


def restarting(party: Party, most: int, outside: Collection[str]) -> tuple[Party, list[str]]:
    """The party with up to `most` instances at once, and the states in which it has that many.

    Guards read the latest message of a name, whichever instance had it. So an instance makes its tests before any
    other moves, and one that comes to read what another has replaced leads to `BEYOND`.
    """
    starts = starts_of(party)
    order = {state: number for number, state in enumerate(party.states)}
    ahead = {t.action: reaching(party.transitions, _receives(t.action.message)) for t in starts if t.action}
    conditions = tuple(dict.fromkeys(name for transition in party.transitions for name in _opaque(party, transition)))
    live, testing = _live(party), _testing(party)
    beyond: Running = (((BEYOND, ()),), False)

    def after(step: Transition, stale: Collection[str], others: Sequence[Instance]) -> Running:
        if step.target == BEYOND:
            return beyond
        renewed = _renewed(step)
        instances = [(state, renewed.union(old)) for state, old in others] + [(step.target, set(stale) - renewed)]
        kept = [(state, tuple(sorted(old & live[state]))) for state, old in instances if state not in party.final]
        return tuple(sorted(kept, key=lambda instance: (order[instance[0]], instance[1]))), False

    def moves(key: Running) -> Iterator[tuple[Transition, Running]]:
        if key == beyond:
            return
        instances, fresh = key
        urgent = [instance for instance in instances if instance[0] in testing][:1]
        for instance in urgent or dict.fromkeys(instances):
            (state, stale), others = instance, list(instances)
            others.remove(instance)
            for t in party.leaving[state]:
                if _read(party, t).isdisjoint(stale):
                    yield t, after(t, stale, others)
                else:
                    yield replace(t, action=None, guard=None, forgets=(), note=MIXED), beyond
        states = [state for state, _ in instances]
        for start in starts if len(states) < most and not urgent else ():
            if start.action and (fresh or start.action.peer not in outside) and ahead[start.action].isdisjoint(states):
                first = replace(start, forgets=conditions)
                yield first, after(first, (), instances)

    def parts(key: Running) -> tuple[str, ...]:
        return tuple(state for state, _ in key[0]) or (party.initial,)

    resting = replace(party, states={BEYOND: party.at, **party.states}, final=frozenset([party.initial]))
    first: Running = ((), any(t.action and t.action.peer in outside for t in starts))
    result, names = unfolded(resting, first, moves, parts, MOST_STATES)
    result = replace(result, final=frozenset(name for (instances, _), name in names.items() if not instances))
    return result, [name for (instances, _), name in names.items() if len(instances) == most]


def _read(party: Party, transition: Transition) -> set[str]:
    """The earlier messages, and the opaque conditions, on which a guard depends."""
    messages = set(reads(transition.guard, party.vocabulary) if transition.guard else ())
    return (messages - {transition.action.message} if transition.action else messages).union(_opaque(party, transition))


def _renewed(transition: Transition) -> set[str]:
    return {*transition.forgets, *([transition.action.message] if transition.action else [])}


def _live(party: Party) -> dict[str, set[str]]:
    """For each state, what a guard can read before it is renewed."""
    entering = defaultdict(list)
    for transition in party.transitions:
        entering[transition.target].append(transition)
    live: dict[str, set[str]] = defaultdict(set)
    todo = [(t.source, _read(party, t)) for t in party.transitions if t.guard]
    while todo:
        state, names = todo.pop()
        if names := names - live[state]:
            live[state] |= names
            todo += [(t.source, names - _renewed(t)) for t in entering[state]]
    return live


def _testing(party: Party) -> set[str]:
    """The states that only test a condition, and from which such tests cannot go on for ever."""
    waiting = {s for s, steps in party.leaving.items() if steps and all(t.guard and not t.action for t in steps)}
    every = set(waiting)
    while last := {state for state in waiting if all(t.target not in waiting for t in party.leaving[state])}:
        waiting -= last
    return every - waiting


def _opaque(party: Party, transition: Transition) -> list[str]:
    return opaque_names(transition.guard, party.vocabulary) if transition.guard else []


def _receives(message: str) -> Callable[[Transition], bool]:
    return lambda t: bool(t.action and t.action.direction is Direction.RECEIVE and t.action.message == message)


def _mirrored(actions: Collection[Action | None], party: Party, peer: Party) -> set[Action]:
    """Those of the party's actions that are with this peer, as the peer sees them."""
    return {Action(a.direction.opposite, a.message, party.name) for a in actions if a and a.peer == peer.name}


def _highest(party: Party, raising: Collection[Action], lowering: Collection[Action], most: int) -> int:
    """How high a counter can get along the party's runs."""
    heights = {party.initial: 0}
    todo = [party.initial]
    while todo:
        state = todo.pop()
        for transition in party.leaving[state]:
            change = (transition.action in raising) - (transition.action in lowering)
            height = min(max(heights[state] + change, 0), most)
            if height > heights.get(transition.target, -1):
                heights[transition.target] = height
                todo.append(transition.target)
    return max(heights.values())
