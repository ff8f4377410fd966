"""`bisim` from CCS source beside mCRL2's `mcrl22lps`, `lps2lts` and `ltscompare`, and networks too large for them.

`lps2lts` runs with `--cached --control-flow`, which is two to five times as fast here as its defaults. Linearising is
no faster with `--no-cluster`. The compiling rewriter takes over ten seconds to start, and `--confluence` needs a proof.
"""

from collections.abc import Iterator
from pathlib import Path

from tools import networks
from tools.benchmarks.bisimulation import EQUIVALENCES, ltscompare_verdict
from tools.benchmarks.harness import Case, Peer, Scale, Words
from tools.networks import Network


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    """At the large scale a network has about a million states; the protocols have 210,000 and the lock 120,000."""
    cells, tasks, seats, many = {"small": (4, 3, 3, 10), "large": (20, 15, 11, 100), "huge": (23, 18, 13, 300)}[scale]
    links, nodes, rivals = {"small": (2, 5, 3), "large": (4, 11, 4), "huge": (5, 13, 5)}[scale]

    def case(
        name: str, left: Network, right: Network, expected: str, equivalence: str = "weak", flat: bool = True
    ) -> Case:
        stems = [f"{name}-{side}".replace(" ", "-") for side in ("left", "right")]
        commands: list[Words] = []
        for stem, network in zip(stems, (left, right), strict=True):
            (folder / f"{stem}.ccs").write_text(network.ccs())
            (folder / f"{stem}.mcrl2").write_text(network.mcrl2())
            commands.append(["mcrl22lps", f"{stem}.mcrl2", f"{stem}.lps"])
            commands.append(["lps2lts", "--cached", "--control-flow", f"{stem}.lps", f"{stem}.aut"])
        commands.append(
            ["ltscompare", f"--equivalence={EQUIVALENCES[equivalence]}", *(f"{stem}.aut" for stem in stems)]
        )
        arguments = ["bisim", *(f"{stem}.ccs" for stem in stems), "--equivalence", equivalence]
        return Case(
            f"{name} {equivalence}", arguments, expected, Peer("mCRL2", commands, ltscompare_verdict) if flat else None
        )

    for size, count, flat in ((cells, tasks, True), (many, many, False)):
        pipeline, scheduler = networks.pipeline(size), networks.scheduler(count)
        swapped = [*range(count - 2), count - 1, count - 2]
        yield case(f"pipeline {size}", networks.counter(size), pipeline, "holds", flat=flat)
        yield case(f"pipeline {size} short", networks.counter(size - 1), pipeline, "fails", flat=flat)
        yield case(f"scheduler {count}", networks.cycle(range(count)), scheduler, "holds", flat=flat)
        yield case(f"scheduler {count} swapped", networks.cycle(swapped), scheduler, "fails", flat=flat)
    table = networks.philosophers(seats)
    yield case(f"philosophers {seats}", table, networks.mirrored(table), "holds", "branching")
    yield case(f"philosophers {seats} left-handed", table, networks.philosophers(seats, left_handed=1), "fails")
    visible = networks.scheduler(tasks, hide_finishes=False)
    yield case(f"open scheduler {tasks}", visible, networks.mirrored(visible), "holds", "strong")
    for size, flat in ((links, True), (many // 3, False)):
        protocols = networks.alternating_bits(size)
        yield case(f"alternating bits {size}", networks.counter(size), protocols, "holds", flat=flat)
        yield case(f"alternating bits {size} short", networks.counter(size - 1), protocols, "fails", flat=flat)
    names = list(range(nodes, 0, -1))
    yield case(f"election {nodes}", networks.one_leader(), networks.election(names), "holds")
    yield case(f"election {nodes} twins", networks.one_leader(), networks.election([*names[:-1], nodes]), "fails")
    lock = networks.peterson(rivals)
    yield case(f"peterson {rivals}", lock, networks.mirrored(lock), "holds", "branching")
    yield case(f"peterson {rivals} hasty", lock, networks.peterson(rivals, hasty=True), "fails", "branching")
