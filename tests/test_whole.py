"""What must hold of every command at once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from verify.api.commands import COMMANDS

EVERY_ANSWER = """
import contextlib, json, os, pathlib, shlex, sys
from verify import InputError
from verify.api.calls import parsed
for file in sorted(pathlib.Path(sys.argv[1]).rglob("*.checks")):
    os.chdir(file.parent)
    for line in file.read_text("utf-8").splitlines():
        if words := shlex.split(line.partition(" => ")[0], comments=True):
            with contextlib.suppress(InputError):
                print(json.dumps(parsed(words[1:]).run().to_json(), default=str))
"""
ONE_OF_EACH_FORMAT = [
    "purchase/orch.ccs",
    "b2b/purchase.ebbp",
    "b2b/seller.bpel",
    "lead-follow/sensor.fsa",
    "interaction/loan-gap.gfsa",
    "toyshop/requestor.gfsa",
    "medical/client.sts",
]
PARTNERS = {"b2b/seller.bpel": ["b2b/buyer.bpel"], "lead-follow/sensor.fsa": ["lead-follow/monitor.fsa"]}
NEED_PARTIES = ("conform", "interop", "edits", "patch", "sync", "mediate", "compat", "rank", "sound", "progress")
CANNOT_HOLD = {"fsa": {".bpel", ".ccs", ".gfsa", ".sts"}, "txt": {Path(file).suffix for file in ONE_OF_EACH_FORMAT}}
FORMULAS = {"hml": "--formula '[-]<->tt'", "ltl": "--formula 'G !deadlock'", "simulate": "--seed 1"}


def test_output_does_not_depend_on_the_hash_seed_or_the_locale(specs):
    first, second = (
        subprocess.check_output([sys.executable, "-c", EVERY_ANSWER, specs], env=os.environ | settings, text=True)
        for settings in ({"PYTHONHASHSEED": "1", "LC_ALL": "C"}, {"PYTHONHASHSEED": "2", "LC_ALL": "C.UTF-8"})
    )
    assert first.count("\n") > 100
    assert first.splitlines() == second.splitlines()


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in ("check", "convert", "serve")])
def test_any_formats_give_an_answer_or_a_refusal(name, cli, specs, monkeypatch):
    monkeypatch.chdir(specs)
    answered = set()
    for first in ONE_OF_EACH_FORMAT:
        for second in ["", *ONE_OF_EACH_FORMAT, *PARTNERS.get(first, ())]:
            result = cli(f"{name} {first} {second} {FORMULAS.get(name, '')} --json")
            assert result.status in (0, 1, 2, 3), (first, second, result.err)
            answered |= {first} if result.status != 2 else set()
    if name == "realizable":
        assert not answered  # None of these is a global protocol.
    elif name in NEED_PARTIES:
        assert "lead-follow/sensor.fsa" in answered
        assert answered.isdisjoint(["purchase/orch.ccs", "b2b/purchase.ebbp"])
    else:
        assert answered == set(ONE_OF_EACH_FORMAT)


@pytest.mark.parametrize("extension", ["aut", "ccs", "fsa", "gfsa", "sts", "txt", "pml", "dot", "mmd", "svg"])
def test_any_format_is_converted_or_refused(extension, cli, specs, tmp_path):
    refused = {file for file in ONE_OF_EACH_FORMAT if cli(f"convert {specs / file} -o {tmp_path}/o.{extension}").status}
    assert {Path(file).suffix for file in refused} == CANNOT_HOLD.get(extension, set())
