import json
import os
import pty
import signal
import subprocess
import sys
from functools import partial

import pytest

import verify
from tools import networks
from verify.api.commands import COMMANDS
from verify.checks.bisimulation import decision as bisimulation

VERIFY = [sys.executable, "-m", "verify"]


@pytest.fixture(autouse=True)
def among_the_examples(specs, monkeypatch):
    monkeypatch.chdir(specs / "purchase")


@pytest.mark.parametrize(
    ("line", "status", "verdict"),
    [
        ("bisim chor.ccs orch.ccs", 0, "holds"),
        ("bisim chor.ccs orch.ccs orch-resets-timer.ccs", 1, "fails"),
        ("bisim chor.ccs absent.ccs", 2, "error"),
        ("bisim chor.ccs .", 2, "error"),
        ("bisim chor.ccs orch.ccs --equivalence week", 2, "error"),
        ("bisim chor.ccs orch.ccs --hide nothing", 2, "error"),
        ("bisym chor.ccs orch.ccs", 2, "error"),
        ("info chor.ccs orch.ccs", 2, "error"),
        ("info chor.ccs --max-states 0", 2, "error"),
        ("convert chor.ccs -o out.doc", 2, "error"),
        ("info chor.ccs --max-states 5", 3, "unknown"),
    ],
)
def test_each_outcome_has_its_status_in_text_and_json(cli, line, status, verdict):
    text, data = cli(line), cli(f"{line} --json")
    assert text.status == data.status == status
    assert json.loads(data.out)["verdict"] == verdict
    assert text.out == ("" if verdict == "error" else json.loads(data.out)["message"] + "\n")
    assert bool(text.err) == (verdict == "error")


@pytest.mark.parametrize(("error", "status", "verdict"), [(KeyError, 70, "bug"), (MemoryError, 3, "unknown")])
def test_our_own_trouble_never_looks_like_a_verdict(cli, monkeypatch, error, status, verdict):
    def broken(*_):
        raise error

    monkeypatch.setattr(bisimulation, "Pairing", broken)
    result = cli("bisim chor.ccs orch.ccs --json")
    assert (result.status, json.loads(result.out)["verdict"]) == (status, verdict)


def test_hide_and_final_apply_to_both_models(cli):
    assert cli("bisim chor.ccs orch-resets-timer.ccs --hide start_timer").status == 0
    assert "1 final state" in cli("info chor.ccs --final end_BusinessSuccess").out


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    assert f"Usage: verify {name}" in cli(f"{name} --help").out


def test_version_and_shell_completion(cli):
    assert cli("--version").out.startswith("verify, version ")
    asking = {"_VERIFY_COMPLETE": "bash_complete", "COMP_WORDS": "verify bisim --equivalence bra", "COMP_CWORD": "3"}
    assert subprocess.check_output(VERIFY, env=os.environ | asking, text=True) == "plain,branching\n"


def test_completion_after_a_misspelt_command_is_quiet():
    asking = {"_VERIFY_COMPLETE": "bash_complete", "COMP_WORDS": "verify bisym cho", "COMP_CWORD": "2"}
    result = subprocess.run(VERIFY, env=os.environ | asking, capture_output=True, text=True)
    assert (result.returncode, result.stdout.strip(), result.stderr) == (0, "", "")


@pytest.mark.parametrize("redirection", ["<&-", "0>/dev/null"])
def test_simulate_without_a_readable_input_says_what_to_give(redirection):
    line = ["sh", "-c", f'"$@" {redirection}', "sh", *VERIFY, "simulate", "chor.ccs"]
    result = subprocess.run(line, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.endswith("cannot read your choices from standard input; give --seed or --replay\n")


def test_a_small_check_imports_no_heavy_library():
    line = [sys.executable, "-X", "importtime", *VERIFY[1:], "bisim", "chor.ccs", "orch-resets-timer.ccs"]
    imported = {
        row.split("|")[-1].strip() for row in subprocess.run(line, capture_output=True, text=True).stderr.splitlines()
    }
    assert "lark" in imported
    assert not imported & {"jinja2", "lxml", "networkx", "psutil", "rich", "z3"}


def test_a_closed_pipe_is_quiet_and_keeps_the_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*VERIFY, "bisim", "chor.ccs", "orch.ccs"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (0, b"")


def test_long_work_shows_progress_on_a_terminal_and_stops_on_ctrl_c(tmp_path):
    (tmp_path / "big.ccs").write_text(networks.pipeline(40).ccs())
    screen, terminal = pty.openpty()
    line = [*VERIFY, "info", tmp_path / "big.ccs"]
    # A background job ignores Ctrl-C, and so would its children.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=terminal, env=environment, preexec_fn=interruptible)
    os.close(terminal)
    try:
        shown = b""
        while b"Exploring" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 130)
    finally:
        process.kill()
    os.close(screen)


@pytest.mark.parametrize(
    "option",
    [
        *("--queues mailbox", "--replace A=b", "--adapter mockup", "--open a", "--silent a", "--map m"),
        *("--choreography c", "--bound 2", "--ignore-guards"),
    ],
)
@pytest.mark.parametrize("command", ["info chor.ccs", "hml chor.ccs --formula tt", "bisim chor.ccs orch.ccs"])
def test_an_option_for_another_format_is_refused(cli, command, option):
    result = cli(f"{command} {option}")
    assert (result.status, f"{option.split()[0]} is for" in result.err) == (2, True)


def test_parties_have_final_states_of_their_own():
    with pytest.raises(verify.InputError, match="--final is for"):
        verify.info(verify.parse("initial s\nfinal t\ns -> t : !a", "fsa"), final=["a"])


def test_a_silent_label_must_occur_unless_it_is_tau():
    model = verify.parse("des (0, 1, 2)\n(0, i, 1)", "aut")
    assert verify.info(model, silent=["tau"]).actions == ["i"]
    assert "only 'i' is silent" in verify.info(model, silent=["i"]).message
    with pytest.raises(verify.InputError, match="labels no transition"):
        verify.info(model, silent=["j"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(("redirection", "status"), [(">/dev/full", 2), (">/dev/full 2>&1", 2), (">&- 2>&-", 0)])
def test_output_that_goes_nowhere_never_looks_like_a_failed_check(redirection, status):
    done = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *VERIFY, "info", "chor.ccs"], capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr) == (status, False)


def test_a_name_cannot_command_the_terminal(cli, tmp_path):
    (tmp_path / "a.aut").write_text('des (0, 1, 1)\n(0, "\x1b[2Jx", 0)')
    assert "\ufffd[2Jx" in cli(f"info {tmp_path}/a.aut").out
    assert json.loads(cli(f"info {tmp_path}/a.aut --json").out)["actions"] == ["\x1b[2Jx"]


@pytest.mark.parametrize("length", [0, 1000, 2001])
def test_json_has_every_step_of_a_long_run(cli, tmp_path, length):
    model = tmp_path / "chain.aut"
    verify.convert(verify.LTS.of((n, "a", n + 1) for n in range(length)), output=model)
    printed = json.loads(cli(f"deadlock {model} --json").out)
    assert len(printed["witness"]["runs"][0]["steps"]) == length
    assert printed == verify.deadlock(model).to_json()


@pytest.mark.parametrize("line", ["info absent.ccs --report nowhere/a.html", "convert absent.ccs -o nowhere/a.aut"])
def test_a_slip_in_the_name_of_an_output_is_found_before_the_work(cli, line):
    assert "no such folder" in cli(line).err
