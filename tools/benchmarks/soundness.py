"""`sound` of BPMN diagrams. The peer is rust_bpmn_analyzer, which has no test for lost messages."""

from collections.abc import Iterator
from pathlib import Path

from tools import diagrams
from tools.benchmarks.harness import Case, Peer, Scale

IN_FULL = {"small": 8, "large": 19, "huge": 22}
BRANCHES = {"small": 20, "large": 500, "huge": 2_000}
_PROPERTIES = "safeness,option-to-complete,proper-completion,no-dead-activities"


def _analyzer(name: str, *options: str) -> Peer:
    command = ["rust_bpmn_analyzer_cli", "-f", name, "-p", _PROPERTIES, *options]
    return Peer("rust_bpmn_analyzer", [command], lambda output: "fails" if "not fulfilled" in output else "holds")


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    def written(name: str, text: str) -> str:
        (folder / f"{name}.bpmn").write_text(text)
        return f"{name}.bpmn"

    full, wide = IN_FULL[scale], BRANCHES[scale]
    name = written("full", diagrams.parallel(full))
    yield Case(f"all {2**full:,} markings of a fork", ["sound", name, "--no-reduce"], "holds", _analyzer(name))
    name = written("wide", diagrams.parallel(wide))
    yield Case(f"{wide:,} parallel branches", ["sound", name], "holds", _analyzer(name, "--por"))
    some = wide // 5
    for title, text, expected in (
        ("with a choice each", diagrams.parallel(some, diagrams.choice), "holds"),
        ("with a loop each", diagrams.parallel(some, diagrams.loop), "holds"),
        ("on a loop", diagrams.repeated(some), "holds"),
        ("under a deadline", diagrams.with_deadline(some), "holds"),
        ("in each of two pools that talk", diagrams.conversing(some), "holds"),
        ("and an inclusive join", diagrams.parallel(some, join="inclusiveGateway"), "holds"),
        ("and an exclusive join", diagrams.parallel(some, join="exclusiveGateway"), "fails"),
    ):
        yield Case(f"{some:,} branches {title}", ["sound", written(title.replace(" ", "-"), text)], expected)
    yield Case(f"a sequence of {4 * wide:,} tasks", ["sound", written("long", diagrams.sequence(4 * wide))], "holds")
