"""`python -m tools.mutations`: how often the changed line is the first suspect, and among the first three."""

from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from tools.mutations.cases import FAMILIES
from tools.mutations.ranks import Ranked, ranks
from verify.graphs.search import grouped


@click.command()
@click.argument("failures", default=200)
@click.argument("families", nargs=-1, type=click.Choice(list(FAMILIES)))
@click.option("--first-seed", default=0, help="The ranking was tuned on seeds below 1,000.")
def main(failures: int, families: Sequence[str], first_seed: int) -> None:
    """Rank the suspects of so many failing mutants of each family."""
    for family in families or FAMILIES:
        with TemporaryDirectory() as folder:
            found = list(islice(ranks(family, count(first_seed), Path(folder)), failures))
        click.echo(f"{_row(family, found)}; missed seeds {[one.seed for one in found if one.rank > 3]}")
        for title in (lambda one: f"line {one.case.mutant.kind}", lambda one: f"against {one.case.against}"):
            for name, group in sorted(grouped(found, title).items()):
                click.echo(_row(f"  {name}", group))


def _row(title: str, found: Sequence[Ranked]) -> str:
    first, three = (sum(one.rank <= most for one in found) / len(found) for most in (1, 3))
    seconds = [one.seconds for one in found]
    by_line = "/".join(f"{sum(one.rank_by_line <= most for one in found) / len(found):.0%}" for most in (1, 3))
    cost = f"{by_line} by line; CPU ms {1000 * median(seconds):3.0f} in the median, {1000 * max(seconds):4.0f} at most"
    return f"{title:26} {len(found):4} failures: first {first:6.1%}, among three {three:6.1%}; {cost}"


main()
