"""Progress on standard error, for work that lasts and only on a terminal."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TYPE_CHECKING

from verify.model.progress import listening

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 0.7
"""Seconds before anything is shown, so that a quick check neither flickers nor imports rich."""
_SECONDS_BETWEEN_UPDATES = 0.05


class _Bar:
    def __init__(self) -> None:
        self._due, self._lock = time.monotonic() + PATIENCE, Lock()
        self._display: Progress | None = None

    def show(self, stage: str, done: int, total: int | None) -> None:
        with self._lock:  # Two kernels may be at work.
            if time.monotonic() > self._due:
                self._due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
                self._display = self._display or _started()
                (task,) = self._display.tasks
                task.total = total
                count = f"{done:,} of {total:,}" if total else f"{done:,}"
                self._display.update(task.id, description=f"{stage}: {count}", completed=done)

    def close(self) -> None:
        with self._lock:
            self._due = math.inf
            if self._display:
                self._display.stop()


_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


@contextmanager
def shown_on_terminal() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    _bar.set(bar := _Bar())
    try:
        with listening(bar.show):
            yield
    finally:
        bar.close()


def dismiss() -> None:
    """Leave the terminal to a dialogue with the user."""
    if bar := _bar.get():
        bar.close()


def _started() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    display.add_task("", total=None)
    display.start()
    return display
