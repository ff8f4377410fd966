"""What finding suspects adds to a failing check, which at the large scale should be at most a fifth.

Both are timed in this process, in CPU seconds, and the share is printed before the row of the whole command.
"""

from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from time import process_time

import click

import verify
from tools import diagrams, networks, protocols, systems, workflows
from tools.benchmarks.harness import Case, Scale
from verify.api.calls import parsed
from verify.report import text

MOST_SHARE = 0.2
_LEAST_SECONDS = 1.0
"""A check that takes so long is large, whatever the scale."""
_QUEUES = ["--queues", "pairwise", "--max-states", "100000000", "--no-reduce"]


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    for name, words in _failures(folder, ["small", "large", "huge"].index(scale)):
        with chdir(folder):
            start = process_time()
            result = parsed(words).run()
            text.render(result.value)
            check = process_time() - start
            suspects = result.suspects
            added = process_time() - start - check
        click.echo(f"| {name}: {len(suspects)} suspects add {added:.3f} s to {check:.2f} s, or {added / check:.1%} |")
        if check >= _LEAST_SECONDS and added > MOST_SHARE * check:
            raise click.ClickException(f"the suspects of '{name}' add more than {MOST_SHARE:.0%}")
        yield Case(name, words, "fails")


def _failures(folder: Path, size: int) -> Iterator[tuple[str, list[str]]]:
    def written(name: str, content: str) -> str:
        (folder / name).write_text(content)
        return name

    chain = systems.chain((100, 3 * 10**6, 10**7)[size])
    verify.convert(chain, output=folder / "chain.aut")
    verify.convert(systems.mutated(chain), output=folder / "other.aut")
    yield "a long chain", ["bisim", "chain.aut", "other.aut"]

    cells = (4, 20, 23)[size]
    pipeline = written("pipeline.ccs", networks.pipeline(cells).ccs())
    counter = written("counter.ccs", networks.counter(cells + 1).ccs())
    yield "a pipeline in CCS", ["bisim", counter, pipeline, "--no-reduce"]
    yield "its refinement", ["refines", pipeline, counter, "--preorder", "weak-trace", "--no-reduce"]

    yield "a formula on it", ["hml", pipeline, "--formula", "mu X. [true]X || <true*>[true]false", "--no-reduce"]

    nodes = (3, 10, 11)[size]
    election = written("election.gfsa", protocols.election(nodes, faulty=True))
    yield "an election", ["deadlock", election, *_QUEUES, "--bound", str(nodes)]

    steps = (10, 100_000, 1_000_000)[size]
    role = protocols.party("P", [(n, n + 1, f"?m{n % 7}") for n in range(steps)], steps)
    player = protocols.party("P", [(n, n + 1, f"?m{n % 7}") for n in range(steps - 1)], steps - 1)
    yield "long parties", ["conform", written("role.fsa", role), written("player.fsa", player)]

    diagram = diagrams.parallel((4, 2_000, 10_000)[size], join="exclusiveGateway")
    yield "a wide diagram", ["sound", written("wide.bpmn", diagram)]

    steps = (3, 200, 1_000)[size]
    saga, forgetful = workflows.saga(steps), workflows.saga(steps, forgetful=True)
    yield "a saga in BPEL", ["bisim", written("saga.bpel", saga), written("forgetful.bpel", forgetful)]
