"""Systems seen one state at a time, for those who walk through them or draw a part of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from verify.model.approximation import Gap
from verify.model.errors import InternalError
from verify.model.lts import LTS, Path
from verify.model.steps import State, Step
from verify.model.verdict import Run


class Stepwise:
    """Every state that it hands out has a number. `size` is how many states there are, if that is known.

    `assumptions` and `gaps` are as in an `LTS`.
    """

    name: str
    start: State
    size: int | None = None
    assumptions: tuple[str, ...]
    gaps: tuple[Gap, ...] = ()

    def steps(self, state: State) -> Sequence[Step]:
        raise NotImplementedError

    def is_final(self, state: State) -> bool:
        return False

    def is_unexplored(self, state: State) -> bool:
        """Whether a search stopped before it found this state's steps."""
        return False


class Explored(Stepwise):
    """A system as far as a search has found it."""

    def __init__(self, lts: LTS) -> None:
        self.lts, self.name, self.start = lts, lts.name, lts.state(lts.initial)
        self.size = lts.states if lts.unexplored is None else None
        self.assumptions, self.gaps = lts.assumptions, lts.gaps

    def steps(self, state: State) -> Sequence[Step]:
        return Path(self.lts, self.lts.leaving(number_of(state)))

    def is_final(self, state: State) -> bool:
        return self.lts.final is not None and bool(self.lts.final[number_of(state)])

    def is_unexplored(self, state: State) -> bool:
        return self.lts.unexplored is not None and bool(self.lts.unexplored[number_of(state)])


@dataclass(frozen=True, kw_only=True)
class Walk(Run):
    """A run that knows its system, although that may never have been explored."""

    space: Stepwise


def space_of(run: Run) -> Stepwise | None:
    if isinstance(run, Walk):
        return run.space
    return Explored(run.lts) if run.lts else None


def number_of(state: State) -> int:
    if state.number is None:
        raise InternalError(f"the state {state.name} belongs to no system")
    return state.number
