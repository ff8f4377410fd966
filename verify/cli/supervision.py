"""Does the work in a child process, forked before any large import, and gives a true status however that ends."""

import os
import resource
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from verify.cli.endings import bug, end_with, say, unknown
from verify.model.errors import InputError, ending_of
from verify.runtime.memory import SHORTAGE, is_shortage
from verify.runtime.worker import Lost, Worker

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CAPS = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
_ERASE_LINE_AND_SHOW_CURSOR = "\r\x1b[K\x1b[?25h"


def supervised(work: Callable[[], int], words: Sequence[str]) -> int:
    """`words` are the command line's."""
    worker, received = Worker(), list[int]()

    def stop(number: int, _: object) -> None:
        received.append(number)
        worker.kill()

    worker.fork(lambda: _flushed(work))
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    status: int | Lost = worker.outcome()
    worker.close()
    if not isinstance(status, Lost):
        return status
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        with suppress(InputError):
            say(_ERASE_LINE_AND_SHOW_CURSOR, err=True, end="")
    return _after_death(-received[0] if received else status.code or 0, words)


def _flushed(work: Callable[[], int]) -> int:
    try:
        return work()
    except Exception as error:
        if not is_shortage(error):  # If it is, there may not be the memory to say so, but the parent has it.
            sys.excepthook(type(error), error, error.__traceback__)
        os._exit(1)
    finally:
        with suppress(OSError):
            sys.stdout.flush()


def _after_death(code: int, words: Sequence[str]) -> int:
    """`code` is the child's exit status, or minus the signal that ended it."""
    if -code in _STOPPING:
        return 128 - code
    if -code in (signal.SIGKILL, signal.SIGXCPU):
        return end_with(unknown("the system killed the check, as it does when memory or processor time is up."), words)
    if any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in _CAPS):
        return end_with(unknown(SHORTAGE), words)
    return end_with(bug(ending_of(code)), words)
