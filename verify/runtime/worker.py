"""The one kind of child process. It makes a call at a time, so that a call can be stopped, or can crash, alone.

Python sees Ctrl-C only between calls into compiled code. The system kills a process that outgrows its container.
A library that finds no memory may abort, or exit with the status that means `fails`. A parent that only waits is
out of reach of all three. The child dies with it, and leaves no half-written file.

Calls, progress and outcomes travel as pickles over pipes. `multiprocessing` would not do: Dask's workers may not
have such children, and it runs the user's main script again in each.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any, NoReturn, TypeVar

from verify.model.errors import ending_of
from verify.model.progress import listening, tick
from verify.text.files import draft_watchers

if TYPE_CHECKING:
    from subprocess import Popen

Value = TypeVar("Value")

_SECONDS_BETWEEN_LOOKS = 0.1
_PR_SET_PDEATHSIG = 1
_START = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from {__name__} import serve; serve"


@dataclass(frozen=True)
class Lost:
    """Stands for the value of a call that did not finish. `reason` is a clause, as in `timed out after 5 s`.

    If the child died of itself, `code` is its exit status or minus its signal.
    """

    reason: str
    code: int | None = None


class Worker:
    """The process starts with the first call, and again after it has died. It makes all its calls within `scope`."""

    def __init__(self, scope: Callable[[], AbstractContextManager[object]] = nullcontext) -> None:
        self._scope = scope
        self._process: Popen[bytes] | _Fork | None = None

    def call(
        self, work: Callable[[], Value], timeout: float | None = None, abandoned: Callable[[], bool] = bool
    ) -> Value | Lost:
        """The value of `work()`, or its exception. The time that the process takes to start does not count."""
        if abandoned():
            return Lost("it was cancelled")
        if self._process and self._process.poll() is not None:
            self.close()
        if not self._process and isinstance(lost := self._start(), Lost):
            return lost
        over, why = threading.Event(), list[Lost]()
        deadline = time.monotonic() + (timeout or float("inf"))

        def watch() -> None:
            while not why and not over.wait(_SECONDS_BETWEEN_LOOKS):
                if (is_late := time.monotonic() > deadline) or abandoned():
                    why.append(Lost(f"timed out after {timeout:g} s" if is_late else "it was cancelled"))
                    self.kill()

        (watcher := threading.Thread(target=watch)).start()
        try:
            value: Value | Lost = self.outcome(pickle.dumps(work))
        finally:
            over.set()
            watcher.join()
            if why:
                self.close()
        return why[0] if why and isinstance(value, Lost) else value

    def fork(self, work: Callable[[], object]) -> None:
        """Begin one call in a copy of this process, which has its streams and starts at once. See `outcome`."""
        self._process = _Fork(work)

    def outcome(self, request: bytes = b"") -> Any:
        """Wait for the call under way, or for the one that is requested. Its progress becomes our own."""
        process, draft = self._process, None
        assert process and process.stdout
        try:
            if process.stdin:
                _send(process.stdin, request)
            while not isinstance(news := pickle.load(process.stdout), bytes):
                if isinstance(news, Path):
                    draft = news
                else:
                    tick(*news)
        except BaseException as error:
            code = self.close()  # Or else its reply would be taken for the next call's.
            if draft:
                with suppress(OSError):
                    draft.unlink()
            if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                return Lost(f"its worker died ({ending_of(code)})", code)
            raise
        value, raised = pickle.loads(news)
        if raised:
            raise raised
        return value

    def kill(self) -> None:
        """End the call that is under way. Any thread may do this, and so may a signal handler."""
        if process := self._process:
            process.kill()

    def close(self) -> int:
        """End the process, and give its exit status or minus its signal."""
        process, self._process = self._process, None
        if process is None:
            return 0
        process.kill()
        for stream in filter(None, (process.stdin, process.stdout)):
            with suppress(BrokenPipeError):
                stream.close()
        return process.wait()

    def _start(self) -> object:
        from subprocess import PIPE, Popen

        line = [sys.executable, "-P", "-c", f"{_START}({os.getpid()})"]  # -P keeps the user's folder off the path.
        env = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = Popen(line, stdin=PIPE, stdout=PIPE, env=env)
        return self.outcome(pickle.dumps(self._scope))


class _Fork:
    """What `Worker` needs of `Popen`."""

    stdin = None

    def __init__(self, work: Callable[[], object]) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        (ours, theirs), parent = os.pipe(), os.getpid()
        self._pid = os.fork()
        if not self._pid:
            try:
                os.close(ours)
                _send(_adopted(parent, theirs), _attempt(work))
            finally:
                os._exit(1)
        os.close(theirs)
        self.stdout = os.fdopen(ours, "rb")

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)

    def poll(self) -> int:
        return 0  # It takes no second call.

    def wait(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])


def serve(parent: int) -> NoReturn:
    """The child's side. A call that prompts or prints must not meet the pipes."""
    incoming, replies = os.fdopen(os.dup(0), "rb"), _adopted(parent, os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests, due = SimpleQueue[bytes](), 0.0

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(0)

    def tell(*progress: object) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 2 * _SECONDS_BETWEEN_LOOKS
            _send(replies, progress)

    threading.Thread(target=listen, daemon=True).start()
    with pickle.loads(requests.get())(), listening(tell):
        _send(replies, _attempt(bool))
        while True:
            _send(replies, _attempt(lambda: pickle.loads(requests.get())()))


def _adopted(parent: int, pipe: int) -> IO[bytes]:
    """Leave Ctrl-C and the removal of unfinished files to the parent, and die with it even in compiled code."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    replies = os.fdopen(pipe, "wb")
    draft_watchers.append(lambda draft: _send(replies, draft))
    return replies


def _attempt(work: Callable[[], object]) -> bytes:
    try:
        return pickle.dumps((work(), None))
    except Exception as error:
        from traceback import format_exc

        error.add_note(f"In the worker:\n{format_exc()}")
        return pickle.dumps((None, error))


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))  # In one piece, since several threads may report progress.
    stream.flush()
