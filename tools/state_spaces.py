"""Makes the state spaces of mCRL2's examples that the benchmark `real` takes, with mCRL2's own tools."""

import subprocess
import tempfile
from pathlib import Path

import click


def _each(pattern: str, first: int, last: int, between: str = " | ") -> str:
    return between.join(pattern.replace("#", str(number)) for number in range(first, last + 1))


EXAMPLES = {
    "chatbox": ("industrial/chatbox/chatbox", {}),
    "sliding-window": ("academic/swp/swp_lists", {"D = struct d1 | d2": f"D = struct {_each('d#', 1, 6)}"}),
    "one-bit": ("academic/onebit/onebit", {"dat0 | dat1": _each("dat#", 0, 3)}),
    "philosophers": ("academic/dining/dining8", {"K = 8": "K = 11", "ForkPhil(8)": _each("ForkPhil(#)", 8, 11, "||")}),
    "scheduler": (
        "academic/scheduler/scheduler",
        {"Cycler(0,2)||Cycler(1,2)": _each("Cycler(#,14)", 0, 13, "||")},
    ),
    "cube": ("visualisation/cube/cube", {"_max=10": "_max=90"}),
    "election": (
        "academic/leader/leader",
        {"N=5": "N=12", "N(5,f(5)) || Q(5,[])": _each("N(#,f(#)) || Q(#,[])", 5, 12, "||")},
    ),
    "retransmission": ("industrial/brp/brp", {"d0 | d1 | d2": _each("d#", 0, 21)}),
}
"""Each example's path, and the edits that give it two million transitions or more."""


@click.command()
@click.argument("examples", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(examples: Path, folder: Path) -> None:
    """Write the state spaces that FOLDER lacks. EXAMPLES is the folder `examples` of mCRL2's source."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, (path, edits) in EXAMPLES.items():
        if (folder / f"{name}.aut").exists():
            continue
        text = (examples / f"{path}.mcrl2").read_text(errors="replace")
        for old, new in edits.items():
            if old not in text:
                raise click.ClickException(f"{path}.mcrl2 no longer has '{old}'")
            text = text.replace(old, new)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            Path(scratch, "model.mcrl2").write_text(text)
            subprocess.run(["mcrl22lps", "model.mcrl2", "model.lps"], cwd=scratch, check=True)
            subprocess.run(["lps2lts", "--cached", "model.lps", "model.aut"], cwd=scratch, check=True)
            with Path(scratch, "model.aut").rename(folder / f"{name}.aut").open() as made:
                click.echo(f"{name}: {made.readline().strip()}")


main()
