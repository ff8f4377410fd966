"""`refines`, and `bisim` by traces and simulation, on `.aut` files beside mCRL2's `ltscompare`."""

from collections.abc import Iterator
from pathlib import Path

import verify
from tools import networks
from tools.benchmarks.bisimulation import ltscompare_verdict, written
from tools.benchmarks.harness import Case, Peer, Scale, Words

PREORDERS = {
    "trace": "trace-ac",
    "weak-trace": "weak-trace-ac",
    "failures": "weak-failures",
    "failures-divergences": "failures-divergence",
    "simulation": "sim",
    "weak-simulation": None,
}
_WEAK = ["weak-trace", "failures", "failures-divergences", "weak-simulation"]
EQUIVALENCES = {"trace": "trace", "weak-trace": "weak-trace", "simulation": "sim"}


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    """The variant `other` has one more transition, far from the start, so only the searches can tell the two apart."""
    models = folder.parents[1] / "bisimulation" / scale
    models.mkdir(parents=True, exist_ok=True)
    for name in written(models, scale):
        plain, same, other = (models / f"{name}{suffix}.aut" for suffix in ("", "-same", "-other"))
        for preorder in PREORDERS:
            yield _refinement(f"{name}-same", plain, same, preorder, "holds")
            # Here every trace to the extra transition passes a divergence, which allows it.
            diverges = name == "alternating-bits" or (name, scale) == ("random", "small")
            is_allowed = diverges and preorder == "failures-divergences"
            yield _refinement(f"{name}-more", plain, other, preorder, "holds" if is_allowed else "fails")
            if not preorder.startswith("failures"):
                yield _refinement(f"{name}-less", other, same, preorder, "holds")
        for ours, theirs in EQUIVALENCES.items():
            for suffix, variant, expected in (("same", same, "holds"), ("other", other, "fails")):
                peer = Peer(
                    "ltscompare", [["ltscompare", f"--equivalence={theirs}", plain, variant]], ltscompare_verdict
                )
                arguments: Words = ["bisim", plain, variant, "--equivalence", ours]
                yield Case(f"{name}-{suffix} bisim {ours}", arguments, expected, peer)
    yield from _designs(folder, scale)


def _designs(folder: Path, scale: Scale) -> Iterator[Case]:
    """A large design against a small specification that looks nothing like it."""
    links, nodes = {"small": (2, 5), "large": (4, 10), "huge": (5, 12)}[scale]
    protocols, names = networks.alternating_bits(links), list(range(nodes, 0, -1))
    for name, spec, impl, failing in (
        ("protocols", networks.counter(links), protocols, ["failures-divergences"]),
        ("protocols-short", networks.counter(links - 1), protocols, _WEAK),
        ("election", networks.one_leader(), networks.election(names), []),
        ("election-twins", networks.one_leader(), networks.election([*names[:-1], nodes]), _WEAK),
    ):
        files = [folder / f"{name}-{side}.aut" for side in ("spec", "impl")]
        for file, network in zip(files, (spec, impl), strict=True):
            if not file.exists():
                verify.convert(verify.parse(network.ccs()), output=file)
        for preorder in _WEAK:
            yield _refinement(name, files[0], files[1], preorder, "fails" if preorder in failing else "holds")


def _refinement(name: str, spec: Path, impl: Path, preorder: str, expected: str) -> Case:
    theirs = PREORDERS[preorder]
    peer = Peer("ltscompare", [["ltscompare", f"--preorder={theirs}", impl, spec]], ltscompare_verdict)
    arguments: Words = ["refines", spec, impl, "--preorder", preorder]
    return Case(f"{name} refines {preorder}", arguments, expected, peer if theirs else None)
