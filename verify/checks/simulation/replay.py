"""Can a system take the steps of a recorded run, with its values?

Where an action leaves a choice, the way that agrees best with the recorded states and lines is taken, so an
unchanged model ends where the witness did. That costs one pass; a changed model, at most its product with the run.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verify.checks.simulation.witness import Recorded
from verify.graphs.search import explore
from verify.graphs.stepwise import Stepwise
from verify.kernels.graph import components
from verify.model.errors import too_many_states
from verify.model.guards import Value
from verify.model.lts import TAU
from verify.model.progress import tick
from verify.model.steps import State, Step

Taking = Callable[[State, int, Mapping[str, Value]], Step | None]
"""Gives a state's step at a position with these values, or None if the guards do not allow them."""


class Replay(NamedTuple):
    """The steps for the longest start of the recording that can be taken, and how many of them differ from it.

    The recorded ones are at the positions `taken`. The others belong to no file, and the recording leaves them out.
    """

    steps: list[Step]
    taken: list[int]
    differing: int


@dataclass(frozen=True, slots=True)
class _Trail:
    state: State
    length: int = 0
    differing: int = 0
    last: "tuple[_Trail, Step] | None" = None


def replay(
    space: Stepwise,
    recording: Sequence[Recorded],
    max_states: int,
    *,
    taking: Taking | None = None,
    mediated: bool = False,
) -> Replay:
    """If `mediated`, the recording lacks the steps that the adapter takes on its own."""
    start = _Trail(space.start)
    # A system with opaque conditions first picks their values, in a step that most witnesses leave out.
    is_recorded = any(first.silent and not first.positions for first in recording[:1])
    preludes = () if is_recorded else _unrecorded(start, _offers(space, space.start), taking, silent=True)
    queue, seen = deque([*preludes, start]), set()
    best = queue[0]
    while queue and best.length < len(recording):
        trail = queue.popleft()
        if (key := (trail.state.number, trail.length, trail.state.data)) in seen:
            continue
        seen.add(key)
        if len(seen) > max_states:
            raise too_many_states(max_states)
        tick("Replaying, steps", best.length, len(recording))
        if trail.length > best.length:
            best = trail
        if trail.length < len(recording):
            offers = _offers(space, trail.state)
            queue += _unrecorded(trail, offers, taking, silent=False) if mediated else ()
            # Steps that agree go to the front, so that trails leave the queue in the order of their differences.
            for longer in _extended(trail, offers, recording[trail.length], taking):
                (queue.appendleft if longer.differing == trail.differing else queue.append)(longer)
    way, trail = deque[tuple[Step, bool]](), best
    while trail.last:
        way.appendleft((trail.last[1], trail.length > trail.last[0].length))
        trail = trail.last[0]
    return Replay([step for step, _ in way], [i for i, (_, recorded) in enumerate(way) if recorded], best.differing)


def repeats(space: Stepwise, start: State, recording: Sequence[Recorded], loop: int, most: int, mediated: bool) -> bool:
    """Whether the system can take the recorded steps from `start`, and then those from `loop` on for ever."""
    states = {start.number: start}

    def onwards(node: tuple[int | None, int]) -> Iterator[tuple[str, tuple[int | None, int]]]:
        number, position = node
        for step in _offers(space, states[number]):
            states[step.target.number] = step.target
            if is_same(step, recording[position]):
                yield TAU, (step.target.number, position + 1 if position + 1 < len(recording) else loop)
            if mediated and not step.places:
                yield TAU, (step.target.number, position)

    return bool(components(*explore([(start.number, 0)], onwards, most).arrays)[1].any())


def _offers(space: Stepwise, state: State) -> Sequence[Step]:
    """With no values yet."""
    return space.steps(replace(state, data=None))


def is_same(step: Step, recorded: Recorded) -> bool:
    """Checks word the steps of parties in their own ways, but agree on the events."""
    same_event = step.event is not None and step.event == recorded.event
    return same_event or (step.action, step.silent) == (recorded.action, recorded.silent)


def _unrecorded(trail: _Trail, steps: Sequence[Step], taking: Taking | None, *, silent: bool) -> Iterator[_Trail]:
    for position, step in enumerate(steps):
        is_unrecorded = step.note and not step.places and (step.silent or not silent)
        if is_unrecorded and (taken := taking(trail.state, position, {}) if taking else step):
            yield replace(trail, state=taken.target, last=(trail, taken))


def _extended(trail: _Trail, steps: Sequence[Step], recorded: Recorded, taking: Taking | None) -> Iterator[_Trail]:
    """The closest match comes last."""
    matching = [(position, step) for position, step in enumerate(steps) if is_same(step, recorded)]
    for position, step in sorted(matching, key=lambda match: _likeness(match[1], recorded)):
        if taken := taking(trail.state, position, recorded.values) if taking else step:
            differing = trail.differing + (not _arrives(step, recorded))
            yield _Trail(taken.target, trail.length + 1, differing, (trail, taken))


def _likeness(step: Step, recorded: Recorded) -> tuple[bool, ...]:
    return _positions(step) == recorded.positions, step.target.name == recorded.target, step.note == recorded.note


def _arrives(step: Step, recorded: Recorded) -> bool:
    """A state's name may leave out parts: those of a CCS process that have stopped, or the adapter."""
    if step.target.name == recorded.target:
        return True
    if step.target.parties and recorded.parties:
        ours, theirs = set[object](step.target.parties), set[object](recorded.parties.items())
    else:
        ours, theirs = (
            set[object](name.replace(" | ", ", ").split(", ")) for name in (step.target.name, recorded.target)
        )
    return _positions(step) == recorded.positions and (ours <= theirs or theirs <= ours)


def _positions(step: Step) -> frozenset[tuple[int, int]]:
    return frozenset((place.line, place.column) for place in step.places)
