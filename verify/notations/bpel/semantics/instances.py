"""A process that others start: it rests until it is called, and each further call starts a new instance.

A message goes to a running instance that can still come to receive it, as correlation would have it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from verify.model.approximation import Gap
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.guards import Local, opaque_names, parts, reads
from verify.notations.bpel.semantics.routing import dormant, reaching, unfolded

MOST_STATES = 200_000
"""Of the instances of one process together."""

_MIXED = "overlapping_instances"
"""The state that stands for what follows when an instance reads data that another has replaced."""

Instance = tuple[str, tuple[str, ...]]
"""A state, with the messages and opaque conditions of this instance that another has replaced."""
Running = tuple[tuple[Instance, ...], bool, str | None]
"""The instances, in order; whether none was started yet; and the state in which the first one crashed."""


def starts_of(party: Party) -> list[Transition]:
    return [transition for state in dormant(party) for transition in party.leaving[state] if transition.action]


def demand(
    party: Party, callers: Sequence[Party], observed: Collection[str] | None, most: int
) -> tuple[bool, dict[str, int]]:
    """Whether the party can be started twice, and how many instances each caller may keep busy, up to `most`.

    The environment, under the empty name, starts one at most.
    An instance is busy until the caller has its last message, if what it does after that cannot be told from doing
    it before the next call: it can end, and exchanges no message with a process, and none that is `observed`.
    """
    names = {caller.name for caller in callers}
    ended = party.final.union(party.crashed)
    ending = ended | reaching(party.transitions, lambda t: t.target in ended)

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
    # An instance that one call has started may take a way on which it no longer waits for the other.
    joins &= not called[1:] or not any(
        t.source in ahead[m] and t.target not in ahead[m] and not _receives(m)(t)
        for t in party.transitions
        for m in ahead
    )
    outside = [t for t in starts if t.action and t.action.peer not in names]
    busy |= {"": 1} if outside else {}
    lingers = any(t.target in talking for t in first + outside)
    return len(set(called)) < len(called) or not joins or bool(called and outside), busy if lingers else {}


def restarting(party: Party, most: int, outside: Collection[str]) -> tuple[Party, list[str]]:
    """The party with up to `most` instances at once, and the states in which it has that many.

    Guards read the latest message of a name, whichever instance had it. So an instance makes its tests before any
    other moves, and one that comes to read what another has replaced is not followed further.
    """
    starts = starts_of(party)
    order = {state: number for number, state in enumerate(party.states)}
    ahead = {t.action: reaching(party.transitions, _receives(t.action.message)) for t in starts if t.action}
    conditions = tuple(dict.fromkeys(name for transition in party.transitions for name in _opaque(party, transition)))
    live, testing = _live(party), _testing(party)
    mixed: list[Transition] = []

    def after(step: Transition, stale: Collection[str], others: Sequence[Instance], crash: str | None) -> Running:
        if step.target in party.dropped:
            return ((step.target, ()),), False, None
        renewed = _renewed(step)
        instances = [(state, renewed.union(old)) for state, old in others] + [(step.target, set(stale) - renewed)]
        kept = [(state, tuple(sorted(old & live[state]))) for state, old in instances if not is_over(state)]
        crash = crash or (step.target if step.target in party.crashed else None)
        return tuple(sorted(kept, key=lambda instance: (order[instance[0]], instance[1]))), False, crash

    def is_over(state: str) -> bool:
        return state in party.final or (state in party.crashed and not party.leaving[state])

    def moves(key: Running) -> Iterator[tuple[Transition, Running]]:
        instances, fresh, crash = key
        if any(state == _MIXED or state in party.dropped for state, _ in instances):
            return
        urgent = [instance for instance in instances if instance[0] in testing][:1]
        for instance in urgent or dict.fromkeys(instances):
            (state, stale), others = instance, list(instances)
            others.remove(instance)
            for t in party.leaving[state]:
                if _read(party, t).isdisjoint(stale):
                    yield t, after(t, stale, others, crash)
                else:
                    mixed.append(t)
                    step = Transition(
                        t.source, t.target, None, note="reads data that another instance replaced", at=t.at
                    )
                    yield step, (((_MIXED, ()),), False, None)
        states = [state for state, _ in instances]
        for start in starts if len(states) < most and not urgent else ():
            if start.action and (fresh or start.action.peer not in outside) and ahead[start.action].isdisjoint(states):
                first = replace(start, forgets=conditions)
                yield first, after(first, (), instances, crash)

    def states_in(key: Running) -> tuple[str, ...]:
        return (*(state for state, _ in key[0]), *filter(None, key[2:])) or (party.initial,)

    resting = replace(party, states={_MIXED: party.at, **party.states}, final=frozenset([party.initial]))
    first: Running = ((), any(t.action and t.action.peer in outside for t in starts), None)
    result, names = unfolded(resting, first, moves, states_in, MOST_STATES)
    final = frozenset(name for (instances, _, crash), name in names.items() if not (instances or crash))
    dropped = dict(result.dropped)
    if mixed:
        reason = f"instances of {party.name} overlap, and their data is not kept apart"
        dropped[names[((_MIXED, ()),), False, None]] = Gap(reason, mixed[0].at, "Test it as soon as it is received.")
    # While others run, an instance's crash must not hide that they wait.
    crashed = {name: result.crashed[name] for key, name in names.items() if key[2] and not key[0]}
    full = [name for (instances, _, _), name in names.items() if len(instances) == most]
    return replace(result, final=final, dropped=dropped, crashed=crashed), full


def _read(party: Party, transition: Transition) -> set[str]:
    """The earlier messages, and the opaque conditions, on which a guard depends."""
    messages = set(reads(transition.guard, party.vocabulary) if transition.guard else ())
    used = parts(transition.guard, party.vocabulary) if transition.guard and party.vocabulary.locals else ()
    messages.update(part.name for part in used if isinstance(part, Local))
    return (messages - {transition.action.message} if transition.action else messages).union(_opaque(party, transition))


def _renewed(transition: Transition) -> set[str]:
    return {
        *transition.forgets,
        *(update.name for update in transition.updates),
        *([transition.action.message] if transition.action else []),
    }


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
