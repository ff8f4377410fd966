"""How long work tells a front where it is, and how it is measured.

Kernels call `tick` between slices of work. Since it is Python code, that is also where Ctrl-C lands.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from verify.model.context import holding
from verify.model.errors import LimitReached

Listener = Callable[[str, int, int | None], None]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())
_meters: ContextVar[tuple["Meter", ...]] = ContextVar("meters", default=())


def tick(stage: str, done: int, total: int | None = None) -> None:
    for listener in _listeners.get():
        listener(stage, done, total)


def listening(listener: Listener) -> AbstractContextManager[None]:
    return holding(_listeners, (*_listeners.get(), listener))


class Meter:
    def __init__(self, most: float) -> None:
        self.most, self.spent = most, 0


def spend(work: int) -> None:
    """Work is counted, not timed, so it is the same on every machine. A unit takes about a microsecond."""
    for meter in _meters.get():
        meter.spent += work
        if meter.spent > meter.most:
            raise LimitReached("this takes more work than was allowed.")


@contextmanager
def metered(most: float = float("inf")) -> Iterator[Meter]:
    with holding(_meters, (*_meters.get(), meter := Meter(most))):
        yield meter
