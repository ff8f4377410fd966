import math
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import verify
from verify import InputError
from verify.model.tuning import tuned
from verify.runtime import batch


def behave(item):
    if item == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "kill its Dask worker":
        os.kill(os.getppid(), signal.SIGKILL)
    if item in ("hang", "kill its Dask worker"):
        time.sleep(60)
    print("Output must not get in the way of the results.")
    return item, os.getpid(), os.getppid()


def kills_its_worker_once(marker):
    if not Path(marker).exists():
        Path(marker).touch()
        behave("kill its Dask worker")
    return "done"


def test_one_job_stays_in_this_process():
    assert batch.run(behave, ["a"]) == [("a", os.getpid(), os.getppid())]


def test_results_keep_their_order_and_the_processes_end():
    results = batch.run(behave, range(200), jobs=2)
    assert [item for item, _, _ in results] == list(range(200))
    processes = {pid for _, pid, _ in results}
    assert len(processes) == 2 and os.getpid() not in processes
    for pid in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def assert_only_the_two_are_lost(**options):
    results = batch.run(behave, ["a", "die", "b", "hang", "c", "d"], timeout=1, **options)
    assert results[1].reason.startswith("its worker died (signal 9")
    assert results[3] == batch.Lost("timed out after 1 s")
    assert [results[index][0] for index in (0, 2, 4, 5)] == ["a", "b", "c", "d"]


def test_a_death_or_a_timeout_loses_no_other_result():
    assert_only_the_two_are_lost(jobs=2)


def test_an_exception_of_the_work_is_raised_here():
    with pytest.raises(ValueError, match="math domain error|nonnegative"):  # noqa: RUF043
        batch.run(math.sqrt, [1, -1, 4], jobs=2)


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"timeout": 0}, {"timeout": math.nan}, {"timeout": math.inf}, {"scheduler": " "}]
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        batch.run(abs, [1], **options)


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        n_workers=2,
        threads_per_worker=1,
        silence_logs=50,
    ) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_works_in_both_its_workers(scheduler):
    results = batch.run(behave, range(40), scheduler=scheduler)
    assert [item for item, _, _ in results] == list(range(40))
    assert len({parent for _, _, parent in results} - {os.getpid()}) == 2


def test_a_cluster_loses_no_other_result(scheduler):
    assert_only_the_two_are_lost(scheduler=scheduler)


def test_a_cluster_needs_none_of_our_files(scheduler, tmp_path, monkeypatch):
    suite, models = tmp_path / "project" / "suite", tmp_path / "project" / "models"
    suite.mkdir(parents=True), models.mkdir()
    (models / "m.ccs").write_text("A = a.b.0;\nB = a.c.0;")
    (suite / "m.aut").write_text('des (0, 2, 3)\n(0, "a", 1)\n(1, "b", 2)\n')
    (suite / "s.checks").write_text(
        "holds bisim ../models/m.ccs:A m.aut\n"
        "holds refines m.aut ../models/m.ccs:B\n"
        "error info absent.ccs => message~absent.ccs\n"
        "hold it\n"
    )
    (suite / "q.cwb").write_text("agent A = a.0;\neq(A, tau.a.0);")
    local, run = verify.check(suite), batch.run

    def run_without_the_files(work, items, **options):
        suite.parent.rename(tmp_path / "away")
        try:
            return run(work, items, **options)
        finally:
            (tmp_path / "away").rename(suite.parent)

    monkeypatch.setattr(batch, "run", run_without_the_files)
    assert verify.check(suite, scheduler=scheduler).to_json() == local.to_json()
    assert [entry["status"] for entry in local.checks] == ["answered", "passed", "failed", "passed", "malformed"]


def test_checks_that_cannot_travel_run_here(scheduler, tmp_path):
    (tmp_path / "m.ccs").write_text("A = a.0;")
    (tmp_path / "s.checks").write_text(f"ok info '{tmp_path}/m.ccs' => states=2\nok info m.ccs => states=2")
    result = verify.check(tmp_path, scheduler=scheduler)
    assert result.passed == 2 and "1 check ran on this machine" in result.message


def test_rank_gives_the_same_order_on_a_cluster(scheduler, specs):
    client, *servers = (specs / "medical" / f"{name}.sts" for name in ("client", "server0", "server1", "server"))
    assert verify.rank(client, *servers, scheduler=scheduler).ranking == verify.rank(client, *servers).ranking


def test_a_check_on_a_cluster_ends_with_the_command(scheduler, tmp_path):
    def seconds_of_workers():
        below = psutil.Process().children(recursive=True)
        workers = [process for process in below if "verify.runtime.worker" in str(process.cmdline())]
        return {worker: worker.cpu_times().user for worker in workers}

    def busy_workers():
        return [worker for worker, seconds in seconds_of_workers().items() if seconds > before.get(worker, 0) + 1.5]

    before = seconds_of_workers()
    (tmp_path / "m.ccs").write_text("A = a.A;")
    (tmp_path / "s.checks").write_text("ok simulate m.ccs --seed 1 --steps 1000000000")
    with subprocess.Popen([sys.executable, "-m", "verify", "check", tmp_path, "--scheduler", scheduler]) as command:
        while not (busy := busy_workers()) and command.poll() is None:
            time.sleep(0.1)
        command.terminate()
    (worker,) = busy
    alive = psutil.wait_procs([worker], 20)[1]
    for process in alive:
        process.kill()
    assert not alive


def test_the_work_of_a_dask_worker_that_dies_is_done_again(scheduler, tmp_path):
    assert batch.run(kills_its_worker_once, [str(tmp_path / "marker")], scheduler=scheduler) == ["done"]


@tuned(connect_seconds=0.3)
def test_a_scheduler_that_does_not_answer_is_an_error():
    pytest.importorskip("distributed")
    with socket.socket() as deaf, pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        batch.run(abs, [1], scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
