"""Failing checks with and without `--report`, and large systems described, converted, drawn and walked.

At the large scale a report should add about 2 s. The size of each report is printed after its row.
"""

from collections.abc import Iterator
from pathlib import Path

import click

import verify
from tools import networks, systems
from tools.benchmarks.harness import Case, Scale

MOST_BYTES = 2_000_000


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    states, cells = {"small": (100, 4), "large": (10**6, 20), "huge": (10**7, 23)}[scale]
    for name, lts in (("chain", systems.chain(states)), ("random", systems.random_graph(5 * states))):
        verify.convert(lts, output=folder / f"{name}.aut")
        verify.convert(systems.mutated(verify.load(folder / f"{name}.aut").lts()), output=folder / f"{name}-other.aut")
    (folder / "pipeline.ccs").write_text(networks.pipeline(cells).ccs())
    (folder / "counter.ccs").write_text(networks.counter(cells + 1).ccs())
    failures = {
        "chain": ["bisim", "chain.aut", "chain-other.aut"],
        "random": ["bisim", "random.aut", "random-other.aut", "--equivalence", "strong"],
        "pipeline": ["bisim", "counter.ccs", "pipeline.ccs", "--no-reduce"],
    }
    for name, words in failures.items():
        report = folder / f"{name}.html"
        report.unlink(missing_ok=True)
        yield Case(name, words, "fails")
        yield Case(f"{name} with a report", [*words, "--report", report], "fails")
        if report.exists():
            size = report.stat().st_size
            click.echo(f"| {name}: the report has {size // 1000:,} kB |")
            if size > MOST_BYTES:
                raise click.ClickException(f"{report} is larger than {MOST_BYTES:,} bytes")
    if scale != "huge":  # That would print gigabytes.
        yield Case("chain as JSON", [*failures["chain"], "--json"], "fails")
    yield Case("random described", ["info", "random.aut"], "holds")
    yield Case("random converted", ["convert", "random.aut", "-o", "copy.aut"], "holds")
    yield Case("random as SVG", ["convert", "random.aut", "-o", "random.svg"], "holds")
    yield Case("pipeline simulated", ["simulate", "pipeline.ccs", "--seed", "1", "--steps", "1000"], "holds")
    (folder / "ring.gfsa").write_text(_ring(states // 10_000 + 2))
    yield Case("ring simulated", ["simulate", "ring.gfsa", "--queues=mailbox", "--seed=1", "--steps=1000"], "holds")


def _ring(size: int) -> str:
    """Parties that each send to the next, hear from the last, and may idle in between."""
    party = "party P{}\ninitial a\na -> b : P{}!m\nb -> a : P{}?m\nb -> c : tau\nc -> b : tau\n"
    return "".join(party.format(number, (number + 1) % size, (number - 1) % size) for number in range(size))
