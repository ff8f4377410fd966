from typing import Unpack

import click

from verify.api.modal import hml
from verify.api.options import Options
from verify.api.result import Result
from verify.cli.options import INPUT, MODEL, shared
from verify.formats.files import read_source


@click.command()
@click.argument("system", type=MODEL, nargs=-1, required=True)
@click.option("--formula", help="For example 'X; X max= <->tt and [-]X;'.")
@click.option("--formula-file", type=INPUT, metavar="FILE", help="Read the formula from this file instead.")
@shared()
def command(
    system: tuple[str, ...], formula: str | None, formula_file: str | None, **options: Unpack[Options]
) -> Result:
    """Does the initial state satisfy an HML formula?"""
    if formula is not None and formula_file is None:
        return hml(*system, formula=formula, **options)
    if formula is None and formula_file is not None:
        return hml(*system, formula=read_source(formula_file).text, **options)
    raise click.UsageError("give either --formula or --formula-file")
