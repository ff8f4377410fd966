"""Does the work in a child process, so that it can be stopped at any moment and can die without a false status.

Python sees Ctrl-C only between calls into compiled code. The system kills a process that outgrows its container.
A library that finds no memory may abort, or exit with the status that means `fails`. The parent, which only
waits, is out of reach of all three. It forks before any large import, which costs a few milliseconds.
"""

import mmap
import os
import resource
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from verify.cli.endings import bug, end_with, say, unknown
from verify.model.errors import InputError, ending_of
from verify.runtime.memory import SHORTAGE, is_shortage
from verify.text.files import draft_watchers

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CAPS = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
_NO_STATUS = 255
_PR_SET_PDEATHSIG = 1
_ERASE_LINE_AND_SHOW_CURSOR = "\r\x1b[K\x1b[?25h"


class _Will:
    """Memory that both processes share: the child's exit status once it has one, and the file that it last began."""

    def __init__(self) -> None:
        self._page = mmap.mmap(-1, 1 << 16)
        self._page[0] = _NO_STATUS

    @property
    def status(self) -> int | None:
        return None if self._page[0] == _NO_STATUS else self._page[0]

    def note_status(self, status: int) -> None:
        self._page[0] = status

    def note_draft(self, draft: Path) -> None:
        self._page.seek(1)
        self._page.write(os.fsencode(draft)[: len(self._page) - 2] + b"\0")

    def remove_draft(self) -> None:
        with suppress(OSError):
            Path(os.fsdecode(self._page[1:].partition(b"\0")[0])).unlink()


def supervised(work: Callable[[], int], words: Sequence[str]) -> int:
    """The status of `work`, in the child. The parent never returns. `words` are the command line's."""
    will, parent = _Will(), os.getpid()
    awaited = {signal.SIGCHLD, *(number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN)}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if child := os.fork():
        os._exit(_outcome(child, awaited, will, words))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    draft_watchers.append(will.note_draft)
    try:
        _die_with(parent)
        status = work()
    except Exception as error:
        if is_shortage(error):
            os._exit(1)  # There was not even the memory to say so, but the parent has it.
        raise
    will.note_status(status)
    return status


def _die_with(parent: int) -> None:
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _outcome(child: int, awaited: set[signal.Signals], will: _Will, words: Sequence[str]) -> int:
    while (number := signal.sigwait(awaited)) == signal.SIGCHLD:
        ended, wait_status = os.waitpid(child, os.WNOHANG)
        if ended:
            if will.status is not None:
                return will.status
            _clean_up(will)
            return _after_death(os.waitstatus_to_exitcode(wait_status), words)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    _clean_up(will)
    return 128 + number


def _clean_up(will: _Will) -> None:
    will.remove_draft()
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        with suppress(InputError):
            say(_ERASE_LINE_AND_SHOW_CURSOR, err=True, end="")


def _after_death(code: int, words: Sequence[str]) -> int:
    """`code` is the child's exit status, or minus the signal that ended it."""
    if -code in _STOPPING:
        return 128 - code
    if -code in (signal.SIGKILL, signal.SIGXCPU):
        return end_with(unknown("the system killed the check, as it does when memory or processor time is up."), words)
    if any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in _CAPS):
        return end_with(unknown(SHORTAGE), words)
    return end_with(bug(ending_of(code)), words)
