"""Kernels release the interpreter's lock, so two of them can run on two cores."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from threading import Event, Thread
from typing import TypeVar

from verify.model.progress import listening
from verify.model.tuning import tuning

Item = TypeVar("Item")
Value = TypeVar("Value")


def each_if_large(work: Callable[[Item], Value], items: Sequence[Item], transitions: int) -> list[Value]:
    """`each`, or `map` if the work is on too few transitions to pay for a thread."""
    return each(work, items) if transitions >= tuning().worth_a_thread else list(map(work, items))


def each(work: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """`map`, with a thread for each item after the first. Of several errors, the first item's is raised.

    The threads are daemons, unlike an executor's, so that Ctrl-C or an error does not wait for them. They then stop
    at their next `tick`.
    """
    values: dict[int, Value] = {}
    errors: dict[int, BaseException] = {}
    abandoned = Event()

    def stop_if_abandoned(*_: object) -> None:
        if abandoned.is_set():
            raise KeyboardInterrupt

    def attempt(index: int) -> None:
        try:
            with listening(stop_if_abandoned):
                values[index] = work(items[index])
        except BaseException as error:
            errors[index] = error

    threads = [Thread(target=copy_context().run, args=(attempt, i), daemon=True) for i in range(1, len(items))]
    try:
        _start(threads)
        values[0] = work(items[0])
        for thread in threads:
            thread.join()
    finally:
        abandoned.set()
    if errors:
        raise errors[min(errors)]
    return [values[index] for index in range(len(items))]


def _start(threads: Sequence[Thread]) -> None:
    try:
        for thread in threads:
            thread.start()
    except RuntimeError:
        raise MemoryError from None  # There is no room for another stack.
