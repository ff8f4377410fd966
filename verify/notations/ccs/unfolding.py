"""A CCS process whose states are made when they are asked for, so that it may be huge or infinite."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from verify.graphs.stepwise import Stepwise, number_of
from verify.model.errors import LimitReached
from verify.model.lazy import Mapped
from verify.model.lts import TAU
from verify.model.steps import State, Step
from verify.notations.ccs.program import Program
from verify.notations.ccs.rules import Derivative, Process, Rules


class Unfolding(Stepwise):
    def __init__(self, program: Program, name: str) -> None:
        self.name, self.assumptions = name, tuple(program.assumptions)
        self._processes: list[Process] = []
        self._states: dict[Process, State] = {}
        with self._nesting_limit():
            self._rules = Rules(program, merge=False)
        self._derivatives = lru_cache(1000)(lambda number: self._rules.derivatives(self._processes[number]))
        self.start = self._state(self._rules.initial)

    def steps(self, state: State) -> Sequence[Step]:
        with self._nesting_limit():
            return Mapped(self._step, self._derivatives(number_of(state)))

    def _step(self, derivative: Derivative) -> Step:
        action, target, places, channel = derivative
        return Step(action or TAU, self._state(target), places, silent=action is None, note=channel)

    def _state(self, process: Process) -> State:
        with self._nesting_limit():
            process = self._rules.tidied(process)
            if process not in self._states:
                number = len(self._processes)
                self._states[process] = State(self._rules.name(process), self._rules.places(process), number)
                self._processes.append(process)
            return self._states[process]

    @contextmanager
    def _nesting_limit(self) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise LimitReached(f"the compositions of {self.name} are nested too deeply to go on.") from None
