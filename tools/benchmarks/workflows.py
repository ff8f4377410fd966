"""BPEL processes with no choreography: a long saga, and a chain of processes that call each other. There is no peer."""

from collections.abc import Iterator
from pathlib import Path

from tools import workflows
from tools.benchmarks.harness import Case, Scale

SIZES = {"small": 5, "large": 200, "huge": 2_000}


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    size = SIZES[scale]
    (folder / "saga.bpel").write_text(workflows.saga(size))
    (folder / "forgetful.bpel").write_text(workflows.saga(size, forgetful=True))
    yield Case(f"saga of {size:,}, holds", ["terminates", "saga.bpel"], "holds")
    yield Case(f"saga of {size:,}, fails", ["bisim", "saga.bpel", "forgetful.bpel"], "fails")
    *chain, last = (f"relay{number}.bpel" for number in range(size))
    for number, name in enumerate([*chain, last]):
        (folder / name).write_text(workflows.relay(number))
    (folder / "mute.bpel").write_text(workflows.relay(size - 1, replies=False))
    yield Case(f"chain of {size:,}, holds", ["deadlock", *chain, last], "holds")
    yield Case(f"chain of {size:,}, fails", ["deadlock", *chain, "mute.bpel"], "fails")
