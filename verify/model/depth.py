"""Room on the stack for models that nest deeply."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from verify.model.errors import InputError

_FRAMES = 20_000
"""Enough for the 2,048 levels that the XML parser allows."""

_lock = Lock()
_limits_before: list[int] = []
"""One for each block that is open. The limit is the whole interpreter's, so the last to leave puts it back."""


@contextmanager
def deep() -> Iterator[None]:
    with _lock:
        _limits_before.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits_before[0], _FRAMES))
    try:
        yield
    except RecursionError:
        raise InputError("the model nests too deeply; give some of its parts a flatter form") from None
    finally:
        with _lock:
            sys.setrecursionlimit(_limits_before.pop())
