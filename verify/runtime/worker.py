"""A child process that makes one call at a time, so that a call can be stopped, or can crash, alone.

Calls and their outcomes travel as pickles over the child's standard streams. `multiprocessing` would not
do: Dask's workers may not have such children, and it runs the user's main script again in each.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from verify.model.errors import ending_of

Value = TypeVar("Value")


@dataclass(frozen=True)
class Lost:
    """Stands for the value of a call that did not finish. `reason` is a clause, as in `timed out after 5 s`."""

    reason: str


class Worker:
    """The process starts with the first call, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, work: Callable[[], Value], timeout: float | None = None) -> Value | Lost:
        """The value of `work()`, or its exception. The time that the process takes to start does not count."""
        request = pickle.dumps(work)
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.kill()

        timer = threading.Timer(timeout or 0, expire)
        try:
            requests, replies = self._streams()
            if timeout:
                timer.start()
            _send(requests, request)
            reply = pickle.load(replies)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            ending = self.close()
            return Lost(f"timed out after {timeout:g} s" if expired.is_set() else f"its worker died ({ending})")
        except BaseException:
            self.close()  # Its reply would be taken for the next call's.
            raise
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
        if expired.is_set():
            self.close()
        value: Value
        value, error = pickle.loads(reply)
        if error:
            raise error
        return value

    def kill(self) -> None:
        """End the call that is under way. Any thread may do this."""
        if process := self._process:
            process.kill()

    def close(self) -> str:
        """End the process, and say how it ended."""
        process, self._process = self._process, None
        if process is None:
            return "it never started"
        with suppress(BrokenPipeError), process:
            process.kill()
        return ending_of(process.wait())

    def _streams(self) -> tuple[IO[bytes], IO[bytes]]:
        if self._process and self._process.poll() is not None:
            self.close()
        is_new = self._process is None
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert process.stdin and process.stdout
        if is_new:
            pickle.load(process.stdout)
        return process.stdin, process.stdout


def serve() -> None:
    """The child's side. It parses each file once, and ends with its parent, also in the middle of a call."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    from verify.notations.loading import reading_once

    _send(replies, b"ready")
    with reading_once():
        while True:
            _send(replies, _attempt(requests.get()))


def _attempt(request: bytes) -> bytes:
    try:
        return pickle.dumps((pickle.loads(request)(), None))
    except Exception as error:
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))


def _send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream)
    stream.flush()
