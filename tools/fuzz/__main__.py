"""Any answer or `InputError` is fine. Any other exception, or a very long wait, is a finding."""

import shlex
import signal
import time
import traceback
from collections import deque
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tools.fuzz.targets import EXAMPLES, PARSERS, Sample, Target, targets

_MOST_SURVIVORS = 200
_PATIENCE = 30
"""Seconds of processor time for one input, which is more than Z3 is given."""


class TooSlow(BaseException):
    """No `Exception`, so that nothing on its way takes it for its own."""


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(PARSERS))
@click.option("--seconds", default=10.0, show_default=True, help="Of processor time, for each parser.")
@click.option("--first-seed", default=0)
@click.option("--examples", multiple=True, type=Path, help="A further folder with .checks files and their models.")
@click.option("--findings", default="build/fuzz", show_default=True, type=Path, help="Where bad inputs are kept.")
def main(names: tuple[str, ...], seconds: float, first_seed: int, examples: tuple[Path, ...], findings: Path) -> None:
    """Report the first input for each place at which a parser, or what follows it, crashes."""
    signal.signal(signal.SIGPROF, _give_up)
    crashes: set[str] = set()
    with TemporaryDirectory() as scratch:
        for name, target in targets(Path(scratch), [*EXAMPLES, *examples]).items():
            if name in (names or PARSERS):
                _fuzz(name, target, first_seed, time.process_time() + seconds, crashes, findings)
    if crashes:
        raise click.ClickException(f"{len(crashes)} crashes")


def _fuzz(name: str, target: Target, first_seed: int, deadline: float, crashes: set[str], findings: Path) -> None:
    accepted, survivors = 0, deque[Sample](maxlen=_MOST_SURVIVORS)
    for seed in count(first_seed):
        if time.process_time() > deadline:
            click.echo(f"{name}: {seed - first_seed:,} inputs, {accepted:,} accepted")
            return
        sample = target.damaged(seed, survivors)
        signal.setitimer(signal.ITIMER_PROF, _PATIENCE)
        try:
            if sample.run(report=seed % 50 == 0):
                accepted += 1
                survivors.append(sample)
        except (Exception, TooSlow) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := f"{frame.filename}:{frame.lineno}: {type(error).__name__}") not in crashes:
                crashes.add(place)
                click.echo(f"{name}, seed {seed}: {place}: {str(error)[-200:]}")
                _keep(sample, findings / f"{name}-{seed}")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def _keep(sample: Sample, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / (sample.file.name if sample.file else "formula")
    file.write_bytes(sample.text.encode())
    (folder / "traceback").write_text(traceback.format_exc(), errors="backslashreplace")
    click.echo(f"  {file} in: verify {shlex.join(sample.check.words)}")


def _give_up(*_: object) -> None:
    raise TooSlow


main()
