"""`check` on a suite of small lines, beside a process for each line where that is bearable."""

import sys
from collections.abc import Iterator
from pathlib import Path

from tools import networks
from tools.benchmarks.harness import Case, Peer, Scale

SIZES = range(2, 7)


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    count = {"small": 20, "large": 2_000, "huge": 20_000}[scale]
    for size in SIZES:
        (folder / f"pipeline{size}.ccs").write_text(networks.pipeline(size).ccs())
        (folder / f"counter{size}.ccs").write_text(networks.counter(size).ccs())
    kinds = [
        (outcome, [command, f"counter{spec}.ccs", f"pipeline{impl}.ccs"])
        for spec in SIZES
        for impl in SIZES
        for command, is_so in (("bisim", spec == impl), ("refines", spec >= impl))
        for outcome in ["holds" if is_so else "fails"]
    ]
    lines = [kinds[index % len(kinds)] for index in range(count)]
    (folder / "right.checks").write_text("".join(f"{outcome} {' '.join(words)}\n" for outcome, words in lines))
    (folder / "wrong.checks").write_text("".join(f"holds {' '.join(words)}\n" for _, words in lines))
    apart = Peer(
        "a process a line", [[sys.executable, "-m", "verify", *words] for _, words in lines], statuses=(0, 1, 3)
    )
    yield Case(f"{count} lines", ["check", "right.checks"], "holds", apart if scale == "small" else None)
    yield Case(f"{count} lines, 2 jobs", ["check", "right.checks", "--jobs", "2"], "holds")
    reports = ["--junit", "out.xml", "--sarif", "out.sarif"]
    yield Case(f"{count} lines, most failing, with reports", ["check", "wrong.checks", *reports], "fails")
