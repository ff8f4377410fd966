from typing import Unpack

import click

from verify.api.modal import hml
from verify.api.options import Options
from verify.api.result import Result
from verify.cli.options import INPUT, MODEL, shared


@click.command()
@click.argument("system", type=MODEL, nargs=-1, required=True)
@click.option("--formula", help="For example 'X; X max= <->tt and [-]X;'.")
@click.option("--formula-file", type=INPUT, metavar="FILE", help="Read the formula from this file instead.")
@shared()
def command(
    system: tuple[str, ...], formula: str | None, formula_file: str | None, **options: Unpack[Options]
) -> Result:
    """Does the initial state satisfy an HML formula?"""
    return hml(*system, formula=formula, formula_file=formula_file, **options)
