"""Page-sized checks beside the imports that no check can avoid. The goal is a speed-up of 1 / 1.5."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.benchmarks.harness import Case, Peer, Scale

SPECS = Path(__file__).resolve().parents[2] / "specs"

COMMANDS = {
    "purchase": (
        "holds bisim chor.ccs orch.ccs",
        "fails bisim chor.ccs orch-resets-timer.ccs",
        "holds refines chor.ccs orch.ccs",
        "fails refines chor.ccs orch-resets-timer.ccs",
        "holds hml orch.ccs --formula <<start_timer>>tt",
        "fails hml orch.ccs --formula [[start_timer]]ff",
        "holds info orch.ccs",
        "holds convert orch.ccs -o converted.aut",
        "holds simulate orch.ccs --seed 1",
        "holds check purchase.checks",
    ),
    "lead-follow": (
        "holds conform sensor.fsa sensor-15min.fsa",
        "fails conform sensor.fsa sensor-no-10min.fsa",
        "holds interop monitor.fsa sensor.fsa",
        "fails interop monitor-15min.fsa sensor.fsa",
        "holds edits sensor.fsa sensor-15min.fsa",
        "fails edits sensor.fsa sensor-no-10min.fsa",
        "holds patch monitor-15min.fsa sensor.fsa",
        "fails patch poller-never-stops.fsa feed.fsa",
    ),
    "interaction": (
        "holds sync bargain.gfsa",
        "fails sync crossing.gfsa",
        "holds deadlock bargain.gfsa --queues mailbox",
        "fails deadlock crossing.gfsa --queues mailbox",
        "holds terminates bargain.gfsa",
        "fails terminates bargain.gfsa --every-run",
        "holds ltl bargain.gfsa --formula 'G (ask -> F offer)'",
        "fails ltl bargain.gfsa --formula 'F accept'",
        "holds deadlock loan.gfsa",
        "fails deadlock loan-gap.gfsa",
    ),
    "toyshop": (
        "holds mediate requestor.gfsa shop1.gfsa --expect ToyItems",
        "fails mediate requestor.gfsa shop2.gfsa --expect ToyItems",
        "holds mediate requestor.bpel shop1.bpel --expect ToyItems",
    ),
    "medical": (
        "holds compat server.sts client.sts",
        "fails compat server0.sts client.sts",
        "holds rank client.sts server0.sts server.sts",
    ),
    "bpel": ("holds deadlock agency.bpel hotel.bpel", "fails deadlock agency.bpel hotel-gap.bpel"),
    "b2b": ("holds bisim purchase.ebbp seller.bpel", "fails bisim purchase.ebbp seller-resets-timer.bpel"),
}
"""For each folder of `specs/`, verdicts and commands."""


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    imports = Peer("import numpy, lark", [[sys.executable, "-c", "import numpy, lark"]])
    for topic, lines in COMMANDS.items() if scale == "small" else ():
        for verdict, *words in map(shlex.split, lines):
            arguments = [path if (path := SPECS / topic / word).is_file() else word for word in words]
            yield Case(f"{words[0]} {words[1]} {verdict}", arguments, verdict, imports)
