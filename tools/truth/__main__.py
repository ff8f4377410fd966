"""`python -m tools.truth random` and `python -m tools.truth betsy CHECKOUT`. Both exit with 1 on a wrong verdict."""

import sys
from pathlib import Path

import click

from tools.truth import betsy, campaign, static


@click.group()
def main() -> None:
    """Hold the verdicts on BPEL against the concrete interpreter."""


@main.command("random")
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=5000, help="How many lone processes, pairs and versions.")
@click.option("--unknown", is_flag=True, help="Also list each question that got no verdict.")
@click.option("--keep", type=Path, help="Write the processes that are listed to this folder.")
def at_random(first: int, count: int, unknown: bool, keep: Path | None) -> None:
    """No `holds` may be refuted, and every `fails` must replay."""
    found = []
    for seed in range(first, first + count):
        for answer in campaign.answers(seed):
            found.append(answer)
            if answer.problem or (unknown and answer.verdict in ("unknown", "refused")):
                print(f"{seed} {answer.question}: {answer.verdict}: {answer.problem}: {answer.summary}", flush=True)
                for number, text in enumerate(campaign.texts_of(seed), 1):
                    if keep:
                        keep.mkdir(parents=True, exist_ok=True)
                        (keep / f"{seed}-{number}.bpel").write_text(text)
    for name, counts in campaign.tally(found).items():
        print(f"{name}: {', '.join(f'{number} {what}' for what, number in sorted(counts.items()))}")
    sys.exit(any(answer.problem for answer in found))


@main.command("betsy")
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--match", default="", help="Only the cases whose names match this regular expression.")
@click.option("--only", type=click.Choice(["interpreter", "checks"]))
def conformance(checkout: Path, match: str, only: str | None) -> None:
    """No outcome that betsy expects may be impossible. CHECKOUT is a copy of github.com/uniba-dsg/betsy."""
    sys.exit(not betsy.main(checkout, match, interpreter=only != "checks", model=only != "interpreter"))


@main.command("lint")
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
def lint(checkout: Path) -> None:
    """`lint` must find betsy's invalid processes, and nothing in its valid ones."""
    sys.exit(not static.main(checkout))


main()
