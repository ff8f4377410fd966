from typing import Unpack

import click

from verify.api.options import Options
from verify.api.result import Result
from verify.api.simulation import DEFAULT_STEPS, simulate
from verify.cli import prompt
from verify.cli.options import INPUT, MODEL, OUTPUT, shared


@click.command()
@click.argument("system", type=MODEL, nargs=-1, required=True)
@click.option("--seed", type=int, metavar="N", help="Choose at random. The same seed gives the same run.")
@click.option("--steps", type=int, metavar="N", help=f"The longest random run. Default: {DEFAULT_STEPS}.")
@click.option("--replay", type=INPUT, metavar="WITNESS.json", help="Take the steps of a result saved with --json.")
@click.option("--run", type=int, metavar="N", help="Which of the witness's runs to replay, if no name tells.")
@click.option("-o", "--output", type=OUTPUT, help="Draw the run in this file: .svg, .dot or .mmd.")
@shared()
def command(
    system: tuple[str, ...],
    seed: int | None,
    steps: int | None,
    replay: str | None,
    run: int | None,
    output: str | None,
    **options: Unpack[Options],
) -> Result:
    """Walk through the system: by hand, at random or by a witness."""
    driver = prompt.ask if seed is None and replay is None else None
    return simulate(*system, seed=seed, steps=steps, replay=replay, run=run, driver=driver, output=output, **options)
