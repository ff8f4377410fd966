"""Compares `verify hml` with mCRL2's `pbessolve` on every formula among mCRL2's examples.

Both get the same transition system: the first states of an example that the formula is written for. A state space that
is cut short is still a transition system, so they must agree on it. mCRL2's tools must be on PATH.
"""

import re
import resource
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

import verify
from verify.logics.mu import reader
from verify.text.files import read_source

_STATES = (3000, 300, 30)
"""Where a state space is cut. The next is tried if either tool does not finish."""
_MODELS_TRIED = 3
_PEER_SECONDS = {"mcrl22lps": 30, "lps2lts": 10, "ltsconvert": 10, "lts2pbes": 4, "pbessolve": 4}
_PEER_BYTES = 3 << 30
_TOO_MUCH = "ran out of time or memory"
_ELSEWHERE = {"modal-formulas": "academic/abp"}
"""Formulas that belong to no example, and where to find one for them."""


class Space(NamedTuple):
    """An `.lts` file, which has the model's sorts and maps, and the same system as `.aut`."""

    lts: Path
    aut: Path
    name: str


@click.command()
@click.argument("examples", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cache", type=click.Path(file_okay=False, path_type=Path), help="Keep the peer's results here.")
@click.option("--only", default="", metavar="PATTERN", help="Take the formulas whose paths match.")
def main(examples: Path, cache: Path | None, only: str) -> None:
    """Print what became of each formula, and the totals. EXAMPLES is the folder `examples` of mCRL2's source."""
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        peer = Peer(examples.resolve(), (cache or Path(scratch)).resolve())
        for formula in sorted(path for path in peer.examples.rglob("*.mcf") if re.search(only, str(path))):
            outcome, detail = compared(formula, peer)
            totals[outcome] += 1
            click.echo(f"{outcome}\t{formula.relative_to(peer.examples)}\t{detail}")
    click.echo(f"{totals.total()} formulas: {', '.join(f'{n} {outcome}' for outcome, n in totals.most_common())}")
    if totals["differs"]:
        raise click.ClickException("verify and pbessolve disagree")


def compared(formula: Path, peer: "Peer") -> tuple[str, str]:
    """`agrees`, `agrees with --data`, `differs`, `refused`, `unknown` or `not compared`, and the answers or why."""
    try:
        reader.parse(read_source(str(formula)).text, str(formula))
    except verify.InputError as error:
        return "refused", error.message
    obstacle = "not compared", "no example is beside it"
    for model in peer.models_for(formula):
        for states in _STATES:
            try:
                space = peer.state_space(model, states)
                ours, reason = _answer(formula, space, model)
                if ours in ("holds", "fails"):
                    return _judged(formula, space, ours, peer.answer(formula, space))
            except PeerFailed as failure:
                ours, reason = "not compared", str(failure)
            obstacle = ours, reason
            if ours != "unknown" and not reason.endswith(_TOO_MUCH):
                break
    return obstacle


def _judged(formula: Path, space: Space, ours: str, theirs: str) -> tuple[str, str]:
    """Without the model, another answer is allowed only if it says that it took a sort from the labels."""
    alone, assumed = _answer(formula, space, None)
    detail = f"{theirs} on {space.name}"
    if ours != theirs or (alone not in (theirs, "refused", "unknown") and "--data" not in assumed):
        return "differs", f"{detail}, but verify says {ours}, and without --data {alone}"
    return ("agrees", detail) if alone == theirs else ("agrees with --data", f"{detail}; without it, {alone}")


def _answer(formula: Path, space: Space, model: Path | None) -> tuple[str, str]:
    """The verdict or `refused`, and the reason or the assumptions."""
    try:
        result = verify.hml(space.aut, formula_file=formula, data=model, silent=["tau"])
    except verify.InputError as error:
        return "refused", error.message
    return str(result.verdict), result.message if result.verdict == "unknown" else " ".join(result.value.assumptions)


class PeerFailed(Exception):
    pass


class Peer:
    """mCRL2's tools. What they make or fail to make is kept in `cache`."""

    def __init__(self, examples: Path, cache: Path) -> None:
        self.examples, self.cache = examples, cache

    def models_for(self, formula: Path) -> Iterator[Path]:
        """Those of the nearest folder that has any, smallest first."""
        own = str(formula.parent.relative_to(self.examples))
        folder = self.examples / _ELSEWHERE.get(own, own)
        while not (models := list(folder.glob("*.mcrl2")) or list(folder.rglob("*.mcrl2"))):
            folder = folder.parent
        yield from sorted(models, key=lambda model: (model.stat().st_size, model))[:_MODELS_TRIED]

    def state_space(self, model: Path, states: int) -> Space:
        linear = self.cache / model.relative_to(self.examples).with_suffix(".lps")
        lts, aut = (linear.with_name(f"{linear.stem}-{states}.{kind}") for kind in ("lts", "aut"))
        _made(linear, ["mcrl22lps", model, linear])
        _made(lts, ["lps2lts", "--cached", "--qlimit=1000", f"--max={states}", "--no-info", linear, lts])
        _made(aut, ["ltsconvert", lts, aut])
        text = aut.read_text()
        extent = "whole" if int(re.findall(r"\d+", text.partition("\n")[0])[-1]) < states else f"cut at {states}"
        if (plain := _without_probabilities(text)) != text:
            lts, aut = (path.with_stem(f"{path.stem}-plain") for path in (lts, aut))
            aut.write_text(plain)
            _made(lts, ["ltsconvert", f"--lps={linear}", aut, lts])
            extent += ", chance as choice"
        return Space(lts, aut, f"{model.stem} ({extent})")

    def answer(self, formula: Path, space: Space) -> str:
        answer = space.lts.with_name(f"{space.lts.stem} {formula.parent.name} {formula.stem}.answer")
        equations = answer.with_suffix(".pbes")
        try:
            output = _made(answer, ["lts2pbes", f"--formula={formula}", space.lts, equations], ["pbessolve", equations])
        finally:
            equations.unlink(missing_ok=True)
        return "holds" if output.split()[-1] == "true" else "fails"


def _without_probabilities(aut: str) -> str:
    """A step to `1 1/2 2` becomes one to 1 and one to 2, since `lts2pbes` takes no distributions."""
    if not re.search(r"^des \(\d+ |\d/\d+ \d+\)$", aut, re.MULTILINE):
        return aut
    header, *lines = aut.splitlines()
    rows = [line[:-1].rpartition(",") for line in lines]
    steps = [f"{start},{target})\n" for start, _, targets in rows for target in targets.split()[::2]]
    first, *_, states = re.findall(r"\d+", header)
    return f"des ({first},{len(steps)},{states})\n{''.join(steps)}"


def _made(result: Path, *commands: Sequence[str | Path]) -> str:
    """What the last command printed. They are run once for each `result`."""
    log = result.with_name(f"{result.name}.log")
    if not log.exists():
        log.parent.mkdir(parents=True, exist_ok=True)
        for command in commands:
            if (run := _run(command)).returncode:
                break
        problem = _TOO_MUCH if run.returncode < 0 or "bad_alloc" in run.stderr else " ".join(run.stderr.split())[-300:]
        log.write_text(f"1\n{run.args[0]}: {problem}" if run.returncode else f"0\n{run.stdout}")
    status, _, output = log.read_text().partition("\n")
    if int(status):
        raise PeerFailed(output)
    return output


def _run(command: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (_PEER_SECONDS[str(command[0])],) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (_PEER_BYTES,) * 2)

    return subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, errors="replace")


main()
