"""The moments through which a report's stepper moves, and where each run stands at each of them.

Runs advance together on visible steps, and wait for each other's silent ones. Moment 0 is the start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from verify.model.lts import SILENT, Path
from verify.model.steps import State, Step
from verify.model.verdict import Run

FIRST_MOMENTS, LAST_MOMENTS = 20, 100
"""How much of a long run is shown."""


@dataclass(frozen=True)
class Taken:
    """The run's step at `index`. Just before it, `skipped` steps are not shown."""

    index: int
    source: State
    step: Step
    skipped: int


@dataclass(frozen=True)
class Track:
    """What is shown of one run: its state at each moment, and its step at those moments in which it moves."""

    run: Run
    states: Sequence[State]
    taken: dict[int, Taken]

    @property
    def last(self) -> int:
        return len(self.states) - 1

    @property
    def offers(self) -> Sequence[Step]:
        return self.run.offers or ()

    def loop_start(self, taken: Taken) -> str:
        """Where the loop starts, if that is at this step or among those left out before it."""
        loop = self.run.loop
        if loop is None or not taken.index - taken.skipped <= loop <= taken.index:
            return ""
        return "from here" if loop == taken.index else f"from step {loop + 1:,}"


def tracks(runs: Sequence[Run]) -> list[Track]:
    if not runs:
        return []
    stride = max(len(run.steps) for run in runs) + 1
    times = [_times(run, stride) for run in runs] if len(runs) > 1 else [np.arange(len(runs[0].steps))]
    # The first and last moments of all the runs are among the first and last of each.
    moments = _ends(reduce(np.union1d, map(_ends, times)))
    return [_track(run, own, moments) for run, own in zip(runs, times, strict=True)]


def _ends(times: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.delete(times, slice(FIRST_MOMENTS, -LAST_MOMENTS))


def _times(run: Run, stride: int) -> NDArray[np.int64]:
    """Rising numbers, such that the n-th visible step of any run has the same."""
    steps = run.steps
    if isinstance(steps, Path):
        visible = steps.lts.labels[np.asarray(steps.transitions, np.int64)] != SILENT
    else:
        visible = np.array([not step.silent for step in steps], np.bool_)
    position = np.arange(1, len(steps) + 1)
    silent_since = position - np.maximum.accumulate(position * visible)
    times: NDArray[np.int64] = np.cumsum(visible) * stride + silent_since
    return times


def _track(run: Run, times: NDArray[np.int64], moments: NDArray[np.int64]) -> Track:
    def after(count: int) -> State:
        return run.steps[count - 1].target if count else run.start

    states, taken, shown = [run.start], {}, 0
    for moment, time in enumerate(moments.tolist(), 1):
        done = int(np.searchsorted(times, time, "right"))
        states.append(after(done))
        if done and times[done - 1] == time:
            taken[moment] = Taken(done - 1, after(done - 1), run.steps[done - 1], done - 1 - shown)
            shown = done
    return Track(run, states, taken)
