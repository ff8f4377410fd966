"""`deadlock` and `ltl` with queues beside Spin's compiled `pan`, whose compile time is left out; then the rest.

`pan` gets an export that records no steps and says who uses each queue, without which its partial-order reduction
does nothing. A trial run sizes its hash table and stack to the case. Each family is run in three ways:

- `full`: both tools search every state.
- `reduced`: both reduce, as they do by default, on a larger model.
- `shortest`: a deadlock beside `pan -DBFS`, which finds a shortest run as we do. Plain `pan` dives, and shows any run.
"""

import re
import shutil
import subprocess
from collections import UserList
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import verify
from tools import protocols
from tools.benchmarks.harness import Case, Peer, Scale, Words


class Family(NamedTuple):
    """`sizes` are for a full and a reduced search. The faulty model breaks the `formula`."""

    make: Callable[..., str]
    sizes: dict[Scale, tuple[int, int]]
    bound: int | None = None
    formula: str = ""


# Reduction leaves little of `sliding` and `election`, but gcc takes many minutes over a much larger `pan`.
FAMILIES = {
    "relay": Family(
        partial(protocols.relay, 7),
        {"small": (2, 2), "large": (6, 15), "huge": (8, 18)},
        formula="G (Stage7@b -> F Stage7@0)",
    ),
    "clients": Family(
        protocols.clients, {"small": (2, 2), "large": (6, 7), "huge": (7, 8)}, 2, "G (Server@q0 -> F Server@0)"
    ),
    "sliding": Family(protocols.sliding, {"small": (3, 3), "large": (11, 18), "huge": (14, 22)}),
    "commit": Family(protocols.commit, {"small": (2, 2), "large": (8, 10), "huge": (9, 12)}, 2),
    "election": Family(protocols.election, {"small": (3, 3), "large": (10, 30), "huge": (11, 40)}),
}
BANKS = {"small": 3, "large": 30, "huge": 300}
_WAYS = {"full": ["-DNOREDUCE"], "reduced": [], "shortest": ["-DBFS"]}


def pan_verdict(output: str) -> str:
    if re.search("errors: [1-9]", output):
        return "fails"
    return "holds" if "errors: 0" in output and not re.search("too small|not completed", output) else "no verdict"


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    def beside_pan(name: str, question: str, way: str, expected: str) -> Case:
        family = FAMILIES[name]
        size, formula = family.sizes[scale][way != "full"], family.formula * (question == "ltl")
        model, bound = folder / f"{name}-{question}-{way}-{expected}.gfsa", family.bound or size
        model.write_text(family.make(size, faulty=expected == "fails"))
        options = ["--formula", formula] * bool(formula) + ["--no-reduce"] * (way == "full")
        pan = _Prepared(partial(_pan, model, bound, formula, _WAYS[way]))
        peer = Peer(" ".join(["pan", *_WAYS[way]]), pan, pan_verdict) if shutil.which("spin") else None
        return Case(model.stem.replace("-", " "), [question, model.name, *_queues(bound), *options], expected, peer)

    for name, family in FAMILIES.items():
        for question in ["deadlock", "ltl"][: 1 + bool(family.formula)]:
            for way, expected in [("full", "holds"), ("reduced", "holds"), ("reduced", "fails")]:
                yield beside_pan(name, question, way, expected)
        yield beside_pan(name, "deadlock", "shortest", "fails")

    relay, clients = ([f"{name}-deadlock-full-holds.gfsa"] for name in ("relay", "clients"))
    relay += _queues(FAMILIES["relay"].sizes[scale][0])
    fair = ["--fair", "--formula", "G (Client0@2 -> F Client0@0)"]
    yield Case("relay terminates full", ["terminates", *relay, "--no-reduce"], "holds")
    yield Case("clients terminates", ["terminates", *clients, *_queues(2)], "holds")
    yield Case("clients ltl fair", ["ltl", *clients, *_queues(2), *fair], "fails")
    yield Case("relay sync", ["sync", *relay], "fails")
    (folder / "approvals.gfsa").write_text(protocols.approvals(BANKS[scale]))
    yield Case("approvals terminates, with guards", ["terminates", "approvals.gfsa", "--queues", "mailbox"], "holds")


def _queues(bound: int) -> list[str]:
    return ["--queues", "pairwise", "--bound", str(bound), "--max-states", "100000000"]


class _Prepared(UserList[Words]):
    """A command that is only prepared if its case is run, since that takes a while."""

    def __init__(self, prepare: Callable[[], Words]) -> None:
        self._prepare = prepare

    @cached_property
    def data(self) -> list[Words]:  # type: ignore[override]
        return [self._prepare()]


def _pan(model: Path, bound: int, formula: str, defines: list[str]) -> Words:
    program, trial = model.with_suffix(".pan"), model.with_suffix(".trial")
    command: Words = [program, "-n", "-a" if formula else "-q"]
    if not trial.exists():
        _compile(model, program, bound, formula, defines)
        trial.write_bytes(subprocess.run([*command, "-m30000000"], cwd=model.parent, capture_output=True).stdout)
    depth, states = (
        int(float(found[1])) if (found := re.search(pattern, trial.read_text())) else 30_000_000
        for pattern in (r"depth reached (\d+)", r"([\d.e+]+) states, stored")
    )
    return [*command, f"-w{max(states.bit_length(), 10)}", f"-m{depth + 1000}"]


def _compile(model: Path, program: Path, bound: int, formula: str, defines: list[str]) -> None:
    source = model.with_suffix(".pml")
    verify.convert(model, output=source, queues="pairwise", bound=bound)
    claim = re.sub(r"(\w+)@(\w+)", lambda at: f"P_{at[1]}@{'end' if at[2] == '0' else 's'}_{at[2]}", formula)
    source.write_text(
        source.read_text() + f"ltl {{ {claim.replace('G ', '[] ').replace('F ', '<> ')} }}\n" * bool(claim)
    )
    defines = [*defines, "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=4000", *["-DSAFETY"] * (not claim)]
    defines += [f"-DVECTORSZ={2 * bound**2}"] * (bound > 22)
    for command in (["spin", "-DFAST", "-a", source.name], ["gcc", "-O2", "-w", *defines, "-o", program.name, "pan.c"]):
        subprocess.run(command, cwd=model.parent, check=True, capture_output=True)
