"""What a benchmark case is, and how it is measured: whole processes, one at a time, best of several runs."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Scale = Literal["small", "large", "huge"]
"""Page-sized, the size of the speed goal, and ten times that."""
Words = Sequence[str | Path]

_VERDICTS = {0: "holds", 1: "fails", 3: "unknown"}
_THROUGH_THE_API = """
import sys, time
from verify.api.calls import parsed
words, _, report = "\\n".join(sys.argv[1:]).partition("\\n--report\\n")
call = parsed(words.removesuffix("\\n--json").split("\\n"))
start = time.perf_counter()
result = call.run()
result.write_report(report) if report else result.to_json() if "--json" in sys.argv else result.message
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Peer:
    """Commands whose times add up. `verdict` reads the last one's output; None if it gives no verdict."""

    name: str
    commands: Sequence[Words]
    verdict: Callable[[str], str] | None = None
    statuses: Container[int] = (0,)
    """With any other exit status a command has failed, unless it is the one whose output `verdict` reads."""

    @property
    def installed(self) -> bool:
        return all(shutil.which(command[0]) for command in self.commands)


@dataclass(frozen=True)
class Case:
    """`verify` with these `arguments` must give the verdict `expected`, or if that is empty, the peer's.

    It runs in the suite's folder.
    """

    name: str
    arguments: Words
    expected: str
    peer: Peer | None = None
    group: str = ""
    """The cases of a group are summarised together. By default, so are those with one verdict."""


@dataclass(frozen=True)
class Measure:
    """A run that was stopped at the time limit has the verdict `timeout`."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    verdict: str


def measure_verify(case: Case, folder: Path, limit: float) -> Measure:
    run = _run([sys.executable, "-m", "verify", *case.arguments], folder, limit)
    verdict = "timeout" if run.seconds >= limit else _VERDICTS.get(run.status, f"exit {run.status}")
    return Measure(run.seconds, run.cpu_seconds, run.megabytes, verdict)


def measure_api(case: Case, folder: Path, limit: float) -> float:
    """The seconds of the Python call alone, after its imports."""
    run = _run([sys.executable, "-c", _THROUGH_THE_API, *case.arguments], folder, limit)
    return float("nan") if run.status else float(run.output.split()[-1])


def measure_peer(peer: Peer, folder: Path, limit: float) -> Measure:
    total = cpu = peak = 0.0
    for number, command in enumerate(peer.commands, 1):
        run = _run(command, folder, limit - total)
        total, cpu, peak = total + run.seconds, cpu + run.cpu_seconds, max(peak, run.megabytes)
        if total >= limit or run.status < 0:
            return Measure(total, cpu, peak, "timeout" if total >= limit else f"signal {-run.status}")
        if peer.verdict and number == len(peer.commands):
            return Measure(total, cpu, peak, peer.verdict(run.output))
        if run.status not in peer.statuses:
            return Measure(total, cpu, peak, f"exit {run.status}")
    return Measure(total, cpu, peak, "")


class _Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    status: int
    output: str


def _run(command: Words, folder: Path, limit: float) -> _Run:
    """GNU time reports the peak memory, since a child of this process would start from this process's own."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        timed = ["time", "--format=%U %S %M", f"--output={usage.name}", *command]
        process = subprocess.Popen(timed, cwd=folder, stdout=output, stderr=subprocess.STDOUT, start_new_session=True)
        timer = threading.Timer(limit, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        status = process.wait()
        seconds = time.perf_counter() - start
        timer.cancel()
        output.seek(0)
        user, system, kilobytes = map(float, usage.read().split()[-3:] or ["0"] * 3)
        status = 128 - status if status > 128 else status
        return _Run(seconds, user + system, kilobytes / 1024, status, output.read().decode(errors="replace"))
