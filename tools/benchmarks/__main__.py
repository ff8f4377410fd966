"""The benchmark command."""

import pkgutil
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import get_args

import click

import tools.benchmarks
from tools.benchmarks.harness import Case, Measure, Scale, measure_api, measure_peer, measure_verify

SUITES = [m.name for m in pkgutil.iter_modules(tools.benchmarks.__path__) if m.name not in ("harness", "__main__")]
COLUMNS = ("Case", "Verdict", "verify s", "API s", "verify MB", "Peer", "Peer s", "Peer MB", "Speed-up", "Memory")


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--scale", "scales", multiple=True, type=click.Choice(get_args(Scale)), help="Default: all three.")
@click.option("--only", default="", metavar="PATTERN", help="Run the cases whose names match.")
@click.option("--repeat", default=3, show_default=True, help="Report the best of this many runs, if they are short.")
@click.option("--limit", default=120.0, show_default=True, help="Seconds after which a run is stopped.")
@click.option("--folder", type=click.Path(path_type=Path), help="Keep the generated models here, and reuse them.")
def main(
    suites: tuple[str, ...], scales: tuple[Scale, ...], only: str, repeat: int, limit: float, folder: Path | None
) -> None:
    """Time verify beside the peers that are on PATH, and print Markdown tables. Run nothing else meanwhile."""
    wrong = []
    with tempfile.TemporaryDirectory() as scratch:
        for suite in suites or SUITES:
            for scale in scales or get_args(Scale):
                place = (folder or Path(scratch)).resolve() / suite / scale
                place.mkdir(parents=True, exist_ok=True)
                click.echo(f"\n{suite}, {scale}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
                chosen = import_module(f"tools.benchmarks.{suite}").cases(place, scale)
                rows = [_row(case, place, repeat, limit) for case in chosen if re.search(only, case.name)]
                wrong += [row.case.name for row in rows if not row.agrees]
                for verdict in ("holds", "fails"):
                    _summarise(verdict, [row for row in rows if row.case.expected == verdict])
    if wrong:
        raise click.ClickException(f"wrong or differing verdicts: {', '.join(wrong)}")


@dataclass
class Row:
    """If the peer was stopped, `speed_up` is a lower bound and there is no `memory` share."""

    case: Case
    agrees: bool
    speed_up: float | None = None
    memory: float | None = None


def _row(case: Case, folder: Path, repeat: int, limit: float) -> Row:
    """Measure a case and print its row."""
    ours = _best(lambda: measure_verify(case, folder, limit), repeat)
    api = measure_api(case, folder, limit)
    cells = [case.name, ours.verdict, f"{ours.seconds:.2f}", f"{api:.2f}", f"{ours.megabytes:.0f}"]
    row = Row(case, ours.verdict == case.expected)
    if (peer := case.peer) and peer.installed:
        theirs = _best(lambda: measure_peer(peer, folder, limit), repeat)
        row.agrees &= theirs.verdict == case.expected or theirs.verdict not in ("holds", "fails")
        row.speed_up = theirs.seconds / ours.seconds
        if theirs.verdict in ("holds", "fails", ""):
            row.memory = ours.megabytes / theirs.megabytes
            cells += [peer.name, f"{theirs.seconds:.2f}", f"{theirs.megabytes:.0f}"]
            cells += [f"{row.speed_up:.2f}", f"{row.memory:.2f}"]
        else:
            cells += [peer.name, f"{theirs.verdict} at {theirs.seconds:.0f}", "", f"> {row.speed_up:.1f}"]
    click.echo(f"| {' | '.join(cells + [''] * (len(COLUMNS) - len(cells)))} |")
    return row


def _summarise(verdict: str, rows: list[Row]) -> None:
    for name, ratios in (("speed-up", [row.speed_up for row in rows]), ("memory", [row.memory for row in rows])):
        if known := [ratio for ratio in ratios if ratio]:
            spread = f"from {min(known):.2f} to {max(known):.2f}"
            click.echo(f"\nWhere it {verdict}, {name}: geometric mean {geometric_mean(known):.2f}, {spread}")


def _best(measure: Callable[[], Measure], repeat: int) -> Measure:
    runs = [measure()]
    while len(runs) < repeat and runs[0].seconds < 5:
        runs.append(measure())
    return min(runs, key=lambda run: run.seconds)


main()
