"""The benchmark command."""

import pkgutil
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import get_args

import click

import tools.benchmarks
from tools.benchmarks import real
from tools.benchmarks.harness import Case, Measure, Scale, measure_api, measure_peer, measure_verify

_MODULES = [module.name for module in pkgutil.iter_modules(tools.benchmarks.__path__)]
SUITES = [name for name in _MODULES if name not in ("harness", "real", "__main__")]
COLUMNS = ("Case", "Verdict", "verify s", "CPU s", "API s", "MB", "Peer", "Peer s", "CPU s", "MB", "Speed-up", "Memory")
_SHORT = 5
"""The seconds up to which a run is repeated."""


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--models", type=click.Path(exists=True, path_type=Path), help="Run the suite `real` on these .aut files."
)
@click.option("--scale", "scales", multiple=True, type=click.Choice(get_args(Scale)), help="Default: all three.")
@click.option("--only", default="", metavar="PATTERN", help="Run the cases whose names match.")
@click.option("--repeat", default=3, show_default=True, help="Report the best of this many runs, if they are short.")
@click.option("--limit", default=120.0, show_default=True, help="Seconds after which a run is stopped.")
@click.option("--api/--no-api", default=True, help="Also time the Python call alone.")
@click.option("--folder", type=click.Path(path_type=Path), help="Keep the generated models here, and reuse them.")
def main(
    suites: tuple[str, ...],
    models: Path | None,
    scales: tuple[Scale, ...],
    only: str,
    repeat: int,
    limit: float,
    api: bool,
    folder: Path | None,
) -> None:
    """Time verify beside the peers that are on PATH, and print Markdown tables. Run nothing else meanwhile."""
    wrong: list[str] = []

    def tabulate(title: str, place: Path, cases: Iterable[Case]) -> None:
        click.echo(f"\n{title}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        rows = [_row(case, place, repeat, limit, api) for case in cases if re.search(only, case.name)]
        wrong.extend(row.case.name for row in rows if not row.agrees)
        _summarise(rows)

    with tempfile.TemporaryDirectory() as scratch:
        root = (folder or Path(scratch)).resolve()
        if models:
            (place := root / "real").mkdir(parents=True, exist_ok=True)
            tabulate("real", place, real.cases(place, models))
        for suite in suites or ([] if models else SUITES):
            for scale in scales or get_args(Scale):
                (place := root / suite / scale).mkdir(parents=True, exist_ok=True)
                tabulate(f"{suite}, {scale}", place, import_module(f"tools.benchmarks.{suite}").cases(place, scale))
    if wrong:
        raise click.ClickException(f"wrong or differing verdicts: {', '.join(wrong)}")


@dataclass
class Row:
    """If the peer was stopped, `speed_up` is a lower bound and there is no `memory` share. If it failed, neither."""

    case: Case
    agrees: bool
    speed_up: float | None = None
    memory: float | None = None


def _row(case: Case, folder: Path, repeat: int, limit: float, api: bool) -> Row:
    """Measure a case and print its row."""
    ours = _best(lambda: measure_verify(case, folder, limit), repeat)
    call = f"{measure_api(case, folder, limit):.2f}" if api else ""
    cells = [case.name, ours.verdict, f"{ours.seconds:.2f}", f"{ours.cpu_seconds:.2f}", call, f"{ours.megabytes:.0f}"]
    row = Row(case, ours.verdict in ([case.expected] if case.expected else ["holds", "fails"]))
    if (peer := case.peer) and peer.installed:
        theirs = _best(lambda: measure_peer(peer, folder, limit), repeat)
        row.agrees &= theirs.verdict == ours.verdict or theirs.verdict not in ("holds", "fails")
        row.speed_up = theirs.seconds / ours.seconds
        if theirs.verdict in ("holds", "fails", ""):
            row.memory = ours.megabytes / theirs.megabytes
            cells += [peer.name, f"{theirs.seconds:.2f}", f"{theirs.cpu_seconds:.2f}", f"{theirs.megabytes:.0f}"]
            cells += [f"{row.speed_up:.2f}", f"{row.memory:.2f}"]
        elif theirs.verdict.startswith(("exit", "error")):
            row.speed_up = None
            cells += [peer.name, f"{theirs.verdict} at {theirs.seconds:.0f}"]
        else:
            cells += [peer.name, f"{theirs.verdict} at {theirs.seconds:.0f}", "", "", f"> {row.speed_up:.1f}"]
    click.echo(f"| {' | '.join(cells + [''] * (len(COLUMNS) - len(cells)))} |")
    return row


def _summarise(rows: list[Row]) -> None:
    """Geometric means and ranges, for each group of cases and for each peer."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row.case.peer and row.speed_up:
            for name in (row.case.group or row.case.expected, f"all beside {row.case.peer.name}"):
                groups.setdefault(name, []).append(row)
    for name, group in sorted(groups.items(), key=lambda item: item[0].startswith("all")):
        speed_up, memory = _spread(row.speed_up for row in group), _spread(row.memory for row in group)
        click.echo(f"\n{name}, {len(group)} cases: speed-up {speed_up}; memory {memory}")


def _spread(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return f"{geometric_mean(known):.2f}, from {min(known):.2f} to {max(known):.2f}" if known else "unknown"


def _best(measure: Callable[[], Measure], repeat: int) -> Measure:
    runs = [measure()]
    while len(runs) < repeat and runs[0].seconds < _SHORT:
        runs.append(measure())
    return min(runs, key=lambda run: run.seconds)


main()
