"""Counts the verdicts on other people's BPEL projects, and on the successive versions of their processes.

    python -m tools.projects terminates ode product-bps soasuitehandbook
    python -m tools.projects conform soasuitehandbook

The arguments are checkouts of github.com/apache/ode, wso2/product-bps and lucasjellema/soasuitehandbook. A project is a
folder with a descriptor and a process. Versions are files of one name, in the order of their chapters and steps.
"""

import re
import signal
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

import click

import verify
from verify.graphs.search import grouped
from verify.notations.bpel.project.folder import DESCRIPTORS

_LAST_STEP = 99
"""A folder with no step in its name holds the result of its chapter."""


class _TooSlow(BaseException):
    """It is no `Exception`, so that no check can take it for one of its own."""


@click.command()
@click.argument("command", type=click.Choice(["terminates", "conform"]))
@click.argument("roots", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--limit", default=10.0, show_default=True, help="CPU seconds after which a check is stopped.")
@click.option("--only", default="", metavar="PATTERN", help="Run the cases whose paths match.")
def main(command: str, roots: tuple[Path, ...], limit: float, only: str) -> None:
    """Print each case that does not hold or is slow, and then the counts."""
    signal.signal(signal.SIGPROF, _stop)
    counts, times = Counter[str](), []
    for case in (case for root in roots for case in (_versions(root) if command == "conform" else _projects(root))):
        if re.search(only, str(case[-1])):
            started = time.process_time()
            outcome, summary = _answer(command, case, limit)
            counts[outcome] += 1
            times.append(seconds := time.process_time() - started)
            if outcome != "holds" or seconds > 2:
                click.echo(f"{outcome} {seconds:.1f} s {case[-1]}: {summary}")
    decided = counts["holds"] + counts["fails"]
    click.echo(f"{decided} of {len(times)} have a verdict: {dict(counts)}")
    click.echo(f"CPU seconds: median {median(times):.2f}, over 2 for {sum(seconds > 2 for seconds in times)}")


def _answer(command: str, case: tuple[Path, ...], limit: float) -> tuple[str, str]:
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        verdict = getattr(verify, command)(*case).value
        return str(verdict.outcome), verdict.summary
    except verify.InputError as error:
        return "error", error.message
    except _TooSlow:
        return "stopped", ""
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _stop(*_: object) -> None:
    raise _TooSlow


def _projects(root: Path) -> Iterator[tuple[Path]]:
    folders = sorted({path.parent for descriptor in DESCRIPTORS for path in root.rglob(descriptor)})
    return ((folder,) for folder in folders if any(folder.rglob("*.bpel")))


def _versions(root: Path) -> Iterator[tuple[Path, Path]]:
    def position(path: Path) -> tuple[int, ...]:
        chapter, step = (re.search(pattern, path.as_posix()) for pattern in (r"/ch(\d+)/", r"step-?(\d*)"))
        return int(chapter[1]) if chapter else 0, int(step[1] or 0) if step else _LAST_STEP

    for files in grouped(sorted(root.rglob("*.bpel")), lambda path: path.name).values():
        yield from pairwise(sorted(files, key=position))


if __name__ == "__main__":
    main()
