"""`bisim` and `convert --minimize` on the `.aut` files in a folder, beside mCRL2's tools and Boa.

No pair is isomorphic, since a renumbered copy can be matched without refining anything.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import verify
from tools import systems
from tools.benchmarks.bisimulation import EQUIVALENCES, ltscompare_verdict
from tools.benchmarks.harness import Case, Peer
from verify import LTS
from verify.notations.aut import reader as aut

_SILENT = ("--silent", "tau")
"""As for the peers, `i` is visible."""


def cases(folder: Path, models: Path) -> Iterator[Case]:
    for model in sorted(models.resolve().glob("*.aut")):
        name = model.stem
        _derive(model, folder)
        for equivalence, theirs in EQUIVALENCES.items():
            for job, suffix in (("split", "split"), ("quotient", equivalence), ("changed", "changed")):
                files = [str(model), f"{name}-{suffix}.aut"]
                peer = Peer("mCRL2", [["ltscompare", f"--equivalence={theirs}", *files]], ltscompare_verdict)
                words = ["bisim", *files, "--equivalence", equivalence, *_SILENT]
                expected = "" if job == "changed" else "holds"  # Silent steps may hide the change.
                yield Case(f"{name} {job} {equivalence}", words, expected, peer, job)
            words = ["convert", str(model), "--minimize", equivalence, "-o", "ours.aut", *_SILENT]
            peer = Peer("mCRL2", [["ltsconvert", f"--equivalence={theirs}", model, "theirs.aut"]])
            yield Case(f"{name} minimize {equivalence}", words, "holds", peer, "minimize")
        peer = Peer("Boa", [["boa", "convert", f"{name}-boa.aut"], ["boa", "nlogn", f"{name}-boa.boa"]])
        yield Case(
            f"{name} boa", ["convert", model, "--minimize", "strong", "-o", "ours.aut", *_SILENT], "holds", peer, "boa"
        )


def _derive(model: Path, folder: Path) -> None:
    """Write the other sides of the model's comparisons, unless they are there."""
    if (for_boa := folder / f"{model.stem}-boa.aut").exists():
        return
    copy = systems.with_split_states(verify.load(model).lts(silent=["tau"]))
    _write_shuffled(copy, folder / f"{model.stem}-split.aut")
    _write_shuffled(systems.with_changed_label(copy), folder / f"{model.stem}-changed.aut")
    for equivalence in EQUIVALENCES:
        verify.convert(model, silent=["tau"], minimize=equivalence, output=folder / f"{model.stem}-{equivalence}.aut")
    with (
        model.open("rb") as original,
        for_boa.open("wb") as spaced,
    ):  # Boa needs a blank after each comma of the header.
        spaced.write(original.readline().replace(b", ", b",").replace(b",", b", "))
        shutil.copyfileobj(original, spaced)


def _write_shuffled(lts: LTS, path: Path) -> None:
    header, *lines = b"".join(aut.write(lts)).splitlines(keepends=True)
    order = np.random.default_rng(0).permutation(len(lines)).tolist()
    path.write_bytes(header + b"".join(map(lines.__getitem__, order)))
