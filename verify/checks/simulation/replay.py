"""Can a system take the steps of a recorded run, with its values?

Where an action leaves a choice, the way that agrees best with the recorded states and lines is taken, so an
unchanged model ends where the witness did. That costs one pass; a changed model, at most its product with the run.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from verify.checks.simulation.witness import Recorded
from verify.graphs.product import too_many_states
from verify.graphs.stepwise import Stepwise, number_of
from verify.model.lts import LTS
from verify.model.progress import tick
from verify.model.steps import State, Step

if TYPE_CHECKING:
    from verify.semantics.symbolic.replay import Known, Pinning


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
    known: "Known"
    length: int = 0
    differing: int = 0
    last: "tuple[_Trail, Step] | None" = None


def replay(
    space: Stepwise,
    recording: Sequence[Recorded],
    max_states: int,
    *,
    pinning: "Pinning | None" = None,
    mediated: bool = False,
) -> Replay:
    """If `mediated`, the recording lacks the steps that the adapter takes on its own."""
    start = _Trail(space.start, pinning.start if pinning else {})
    # A system with opaque conditions first picks their values, in a step that most witnesses leave out.
    is_recorded = any(first.silent and not first.positions for first in recording[:1])
    preludes = () if is_recorded else _unrecorded(start, space.steps(space.start), pinning, silent=True)
    queue, seen = deque([*preludes, start]), set()
    best = queue[0]
    while queue and best.length < len(recording):
        trail = queue.popleft()
        if (key := (trail.state.number, trail.length, repr(trail.known))) in seen:
            continue
        seen.add(key)
        if len(seen) > max_states:
            raise too_many_states(max_states)
        tick("Replaying, steps", best.length, len(recording))
        if trail.length > best.length:
            best = trail
        if trail.length < len(recording):
            offers = space.steps(trail.state)
            queue += _unrecorded(trail, offers, pinning, silent=False) if mediated else ()
            # Steps that agree go to the front, so that trails leave the queue in the order of their differences.
            for longer in _extended(trail, offers, recording[trail.length], pinning):
                (queue.appendleft if longer.differing == trail.differing else queue.append)(longer)
    way, trail = deque[tuple[Step, bool]](), best
    while trail.last:
        way.appendleft((trail.last[1], trail.length > trail.last[0].length))
        trail = trail.last[0]
    return Replay([step for step, _ in way], [i for i, (_, recorded) in enumerate(way) if recorded], best.differing)


def is_real(lts: LTS, steps: Sequence[Step]) -> bool:
    """Whether values are found for this run. Only where guards are approximated can a run have none."""
    from verify.semantics.communication.behaviour import Described, Imprecise

    origin = lts.origin
    if not (steps and isinstance(origin, Described)) or origin.behaviour.exact:
        return True
    path, source = [], lts.initial
    for step in steps:
        target = number_of(step.target)
        ways = (t for t in lts.leaving(source) if lts.targets[t] == target)
        path.append(next(t for t in ways if replace(lts.step(t), note=step.note) == step))
        source = target
    root = int(lts.targets[path.pop(0)]) if lts.initial >= origin.product.states else lts.initial
    try:
        origin.behaviour.evidence(origin.product, root, path)
    except Imprecise:
        return False
    return True


def is_same(step: Step, recorded: Recorded) -> bool:
    """Checks word the steps of parties in their own ways, but agree on the events."""
    same_event = step.event is not None and step.event == recorded.event
    return same_event or (step.action, step.silent) == (recorded.action, recorded.silent)


def _unrecorded(trail: _Trail, steps: Sequence[Step], pinning: "Pinning | None", *, silent: bool) -> Iterator[_Trail]:
    for position, step in enumerate(steps):
        if step.note and not step.places and (step.silent or not silent):
            known = pinning.after(trail.known, number_of(trail.state), position, {}) if pinning else {}
            if known is not None:
                yield replace(trail, state=step.target, known=known, last=(trail, step))


def _extended(trail: _Trail, steps: Sequence[Step], recorded: Recorded, pinning: "Pinning | None") -> Iterator[_Trail]:
    """The closest match comes last."""
    matching = [(position, step) for position, step in enumerate(steps) if is_same(step, recorded)]
    for position, step in sorted(matching, key=lambda match: _likeness(match[1], recorded)):
        known = pinning.after(trail.known, number_of(trail.state), position, recorded.values) if pinning else {}
        if known is not None:
            differing = trail.differing + (not _arrives(step, recorded))
            shown = replace(step, note=recorded.note) if pinning and recorded.values else step
            yield _Trail(step.target, known, trail.length + 1, differing, (trail, shown))


def _likeness(step: Step, recorded: Recorded) -> tuple[bool, ...]:
    return _positions(step) == recorded.positions, step.target.name == recorded.target, step.note == recorded.note


def _arrives(step: Step, recorded: Recorded) -> bool:
    """A state's name may leave out parts: those of a CCS process that have stopped, or the adapter."""
    if step.target.name == recorded.target:
        return True
    ours, theirs = (set(name.replace(" | ", ", ").split(", ")) for name in (step.target.name, recorded.target))
    return _positions(step) == recorded.positions and (ours <= theirs or theirs <= ours)


def _positions(step: Step) -> frozenset[tuple[int, int]]:
    return frozenset((place.line, place.column) for place in step.places)
