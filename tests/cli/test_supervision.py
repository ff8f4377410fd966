"""Whatever becomes of the work, the status is true, the files are whole and no process is left."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the work is supervised on Linux")

PROGRAM = """
import ctypes, os, signal, sys
import verify.cli.program
from verify.cli.main import main
from verify.text.files import write_file

def deaf():
    "One call that holds the interpreter's lock and looks at no signal."
    yield b"half"
    print(os.getpid(), flush=True)
    sum(range(10**15))

verify.cli.program.run = lambda words: {work}
main()
"""


@contextmanager
def writing(folder, **streams):
    """The parent and the child, in the middle of replacing a file."""
    (folder / "out.aut").write_text("old")
    line = [sys.executable, "-c", PROGRAM.format(work="write_file('out.aut', deaf())")]
    # A background job ignores Ctrl-C, and so would its children.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, preexec_fn=interruptible, **streams) as parent:
        try:
            yield parent, psutil.Process(int(parent.stdout.readline()))
        finally:
            parent.kill()


def files_in(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_any_call_and_leaves_the_old_file_and_the_cursor(tmp_path, sent, status):
    screen, terminal = pty.openpty()
    with writing(tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as (parent, child):
        assert len(files_in(tmp_path)) == 2
        parent.send_signal(sent)
        assert parent.wait(60) == status
    assert not child.is_running()
    assert files_in(tmp_path) == {"out.aut": "old"}
    assert os.read(screen, 100).endswith(b"\x1b[?25h")
    os.close(screen)
    os.close(terminal)


def test_work_that_the_system_kills_is_unknown(tmp_path):
    with writing(tmp_path) as (parent, child):
        child.kill()
        assert parent.wait(60) == 3
        assert parent.stdout.read().startswith(b"unknown: the system killed the check")
    assert files_in(tmp_path) == {"out.aut": "old"}


def test_the_work_does_not_outlive_a_killed_parent(tmp_path):
    with writing(tmp_path) as (parent, _):
        parent.kill()
        assert parent.communicate(timeout=60)[0] == b""  # The pipe ends only when both are gone.


@pytest.mark.parametrize("work", ["ctypes.CDLL(None).exit(1)", "ctypes.CDLL(None).exit(0)", "os.abort()"])
@pytest.mark.parametrize(("cap", "status", "verdict"), [(resource.RLIM_INFINITY, 70, "bug"), (1 << 30, 3, "unknown")])
def test_a_library_that_gives_up_never_looks_like_a_verdict(tmp_path, work, cap, status, verdict):
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        pytest.skip("the tests run under a cap of their own")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(work=work), "--json"],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_AS, (cap, cap)),
    )
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (status, verdict)


@pytest.mark.parametrize("line", ["deadlock interaction/loan-gap.gfsa", "info b2b/seller.bpel"])
def test_any_cap_on_memory_gives_unknown_or_the_answer(specs, line):
    def under(megabytes):
        cap = partial(resource.setrlimit, resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        words = [sys.executable, "-m", "verify", *line.split(), "--json"]
        done = subprocess.run(words, cwd=specs, capture_output=True, preexec_fn=cap, timeout=60)
        return done.returncode, json.loads(done.stdout)["verdict"]

    *capped, free = map(under, [50, 80, 110, 135, 170, 4000])
    assert capped[0] == (3, "unknown") != free
    assert set(capped) <= {(3, "unknown"), free}
