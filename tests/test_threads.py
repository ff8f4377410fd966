"""No result depends on which thread comes first, or on the number of cores or jobs."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial

import pytest

import verify
from tools import networks, systems
from verify.api.commands import COMMANDS
from verify.kernels import threads
from verify.model.tuning import tuned

LINES = [
    *(f"bisim a.aut b.aut --equivalence {name}" for name in ("strong", "branching", "weak", "weak-trace")),
    "bisim a.aut a.aut b.aut",
    "refines b.aut a.aut --preorder failures",
    "bisim counter.ccs pipeline.ccs --no-reduce",
    "bisim counter.ccs pipeline.ccs",
    "bisim absent.aut missing.aut",
    "compat {specs}/medical/server.sts {specs}/medical/client.sts --matrix",
]


class Early(threading.Thread):
    """It is done before its starter goes on."""

    def start(self):
        super().start()
        super().join()


class Late(threading.Thread):
    """It begins only when it is waited for."""

    def start(self):
        pass

    def join(self, timeout=None):
        if self.ident is None:
            super().start()
        super().join(timeout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    verify.convert(systems.random_graph(2000), output=folder / "a.aut")
    verify.convert(systems.mutated(verify.load(folder / "a.aut").lts()), output=folder / "b.aut")
    (folder / "pipeline.ccs").write_text(networks.pipeline(12).ccs())
    (folder / "counter.ccs").write_text(networks.counter(13).ccs())
    return folder


@pytest.mark.parametrize("line", LINES)
def test_the_order_of_threads_makes_no_difference(cli, folder, specs, monkeypatch, line):
    monkeypatch.chdir(folder)
    line = f"{line.format(specs=specs)} --json"
    usual = cli(line)
    started = []
    for kind in (threading.Thread, Early, Late):
        monkeypatch.setattr(threads, "Thread", lambda kind=kind, **options: started.append(kind) or kind(**options))
        with tuned(worth_a_thread=0):
            assert cli(line) == usual
    assert Late in started


@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
@pytest.mark.parametrize("line", ["check purchase medical", "rank medical/client.sts medical"])
def test_jobs_and_cores_make_no_difference(cli, specs, monkeypatch, line):
    monkeypatch.chdir(specs)
    one_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    words = [sys.executable, "-m", "verify", *line.split(), "--json", "--jobs", "3"]
    crowded = json.loads(subprocess.run(words, capture_output=True, preexec_fn=one_core).stdout)
    assert crowded == json.loads(cli(f"{line} --json --jobs 1").out)
    assert crowded["verdict"] == "holds"


FOUR_AT_ONCE = """
import json, shlex, sys
from concurrent.futures import ThreadPoolExecutor
from verify.api.calls import parsed
sys.setswitchinterval(1e-4)
lines = sys.argv[1:]
def answers(first):
    order = lines[first:] + lines[:first]
    found = {line: parsed(shlex.split(line.format(first))).run().to_json() for line in order}
    return [json.dumps(found[line], default=str).replace(f"out{first}", "out") for line in lines]
with ThreadPoolExecutor(4) as pool:
    together = list(pool.map(answers, [0, 1, 2, 3]))
print(json.dumps([answers(0), *together]))
"""
EVERY_COMMAND = [
    "deadlock interaction/loan-gap.gfsa",
    "check purchase",
    "terminates bpel/agency.bpel bpel/hotel.bpel",
    "bisim purchase/chor.ccs purchase/orch-resets-timer.ccs",
    "bisim b2b/purchase.ebbp b2b/seller.bpel",
    "refines refinement/orders.ccs:Promise refinement/orders.ccs:Generous",
    "hml purchase/chor.ccs --formula '<start_timer>tt'",
    "ltl interaction/loan-gap.gfsa --formula 'G (approve -> !F refuse)'",
    "sync interaction/bargain.gfsa",
    "conform bpel/hotel.bpel bpel/hotel.bpel",
    "interop lead-follow/monitor.fsa lead-follow/sensor.fsa",
    "edits lead-follow/sensor.fsa lead-follow/sensor-15min.fsa",
    "patch lead-follow/monitor-15min.fsa lead-follow/sensor.fsa",
    "mediate toyshop/requestor.gfsa toyshop/shop1.gfsa --expect ToyItems",
    "compat medical/server.sts medical/client.sts",
    "rank medical/client.sts medical/server.sts medical/server1.sts",
    "info interaction/loan-gap.gfsa",
    "convert purchase/chor.ccs -o out{}.svg",
    "simulate interaction/loan-gap.gfsa --seed 1",
    "progress interaction/bargain.gfsa --queues pairwise",
    "sound bpel/hotel.bpel",
    "lint bpel/hotel.bpel",
    "realizable ask.scr",
]


def test_every_command_gives_four_threads_the_answers_of_one(specs, tmp_path):
    assert {line.split()[0] for line in EVERY_COMMAND} == COMMANDS.keys() - {"serve"}
    shutil.copytree(specs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "ask.scr").write_text("global protocol Ask(role A, role B) { m() from A to B; }")
    output = subprocess.check_output([sys.executable, "-c", FOUR_AT_ONCE, *EVERY_COMMAND], cwd=tmp_path)
    alone, *together = json.loads(output)
    assert together == [alone] * 4
