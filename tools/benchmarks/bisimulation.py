"""`bisim` on `.aut` files beside mCRL2's `ltscompare`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import verify
from tools import networks, systems
from tools.benchmarks.harness import Case, Peer, Scale
from verify import LTS
from verify.graphs.quotient import tidied

EQUIVALENCES = {"strong": "bisim", "branching": "branching-bisim", "weak": "weak-bisim"}


def families(scale: Scale) -> dict[str, Callable[[], LTS]]:
    """At the large scale each has about a million transitions."""
    size, cells, tasks, seats = {"small": (100, 4, 3, 3), "large": (10**6, 18, 13, 10), "huge": (10**7, 21, 16, 12)}[
        scale
    ]

    links, nodes = {"small": (2, 4), "large": (4, 10), "huge": (5, 12)}[scale]

    def explored(network: networks.Network) -> LTS:
        return verify.parse(network.ccs()).lts()

    return {
        "pipeline": lambda: explored(networks.pipeline(cells)),
        "scheduler": lambda: explored(networks.scheduler(tasks)),
        "philosophers": lambda: explored(networks.philosophers(seats)),
        "alternating-bits": lambda: explored(networks.alternating_bits(links)),
        "election": lambda: explored(networks.election(range(nodes, 0, -1))),
        "random": lambda: systems.random_graph(size + size // 50),
        "chain": lambda: systems.chain(size),
        "fibonacci": lambda: systems.fibonacci_ring(size),
        "silent-tree": lambda: systems.silent_tree(size // 3 + 1),
        "ladder": lambda: systems.ladder(size // 3 + 1),
    }


def written(folder: Path, scale: Scale) -> Iterator[str]:
    """Write each family as NAME.aut, an equivalent NAME-same.aut and a different NAME-other.aut."""
    for name, make in families(scale).items():
        if not (folder / f"{name}-other.aut").exists():
            lts = tidied(make())
            for suffix, variant in (("", lts), ("-same", systems.reordered(lts)), ("-other", systems.mutated(lts))):
                verify.convert(variant, output=folder / f"{name}{suffix}.aut")
        yield name


def ltscompare_verdict(output: str) -> str:
    return {"true": "holds", "false": "fails"}.get(output.strip().rpartition("\n")[2], "no verdict")


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    def case(name: str, suffix: str, equivalence: str, expected: str) -> Case:
        files = [f"{name}.aut", f"{name}-{suffix}.aut"]
        command = ["ltscompare", f"--equivalence={EQUIVALENCES[equivalence]}", *files]
        peer = Peer("ltscompare", [command], ltscompare_verdict)
        return Case(f"{name}-{suffix} {equivalence}", ["bisim", *files, "--equivalence", equivalence], expected, peer)

    for name in written(folder, scale):
        for suffix, expected in (("same", "holds"), ("other", "fails")):
            yield from (case(name, suffix, equivalence, expected) for equivalence in EQUIVALENCES)
        if name in ("philosophers", "random"):
            if not (shortcuts := folder / f"{name}-shortcuts.aut").exists():
                verify.convert(systems.with_shortcuts(verify.load(folder / f"{name}-same.aut").lts()), output=shortcuts)
            yield case(name, "shortcuts", "weak", "holds")
