"""An output replaces only a file of its own kind."""

import json
import shutil
from pathlib import Path

import pytest

import verify
from verify.api.commands import COMMANDS
from verify.api.options import Kind

KEPT = {
    "keep.ccs": "A = a.A;\n",
    "keep.ccs.txt": "A = a.A;\n",
    "keep.cwb": "agent A = a.A;\n",
    "keep.caal": '{"ccs": "A = a.A;", "properties": []}',
    "keep.aut": 'des (0, 1, 1)\n(0, "a", 0)\n',
    "keep.fsa": "initial 0\n0 -> 0 : !a\n",
    "keep.gfsa": "initial 0\n0 -> 0 : tau\n",
    "keep.sts": "initial 0\n0 -> 0 : !a(x: int)\n",
    "keep.bpel": "<process name='P'><empty/></process>",
    "keep.bpmn": "<definitions/>",
    "keep.ebbp": "<ProcessSpecification/>",
    "keep.wsdl": "<definitions/>",
    "keep.xml": "<interface name='I'/>",
    "keep.txt": "!request\n?answer\n",
    "keep.scr": "global protocol P(role A, role B) { m() from A to B; }",
    "keep.mcf": "[true*]<true>true",
    "keep.checks": "fails deadlock keep.ccs\n",
    "keep.json": '{"verdict": "fails", "witness": {"runs": []}}',
    "keep.map": "a = b\n",
    "keep": "notes\n",
}
WRITING = {
    ("check", "junit"): "check purchase",
    ("check", "sarif"): "check purchase",
    ("compat", "csv"): "compat lead-follow/sensor.fsa lead-follow/monitor.fsa",
    ("convert", "output"): "convert lead-follow/sensor.fsa lead-follow/monitor.fsa",
    ("lint", "sarif"): "lint purchase/chor.ccs",
    ("mediate", "emit"): "mediate lead-follow/ping.fsa",
    ("patch", "output"): "patch lead-follow/monitor-15min.fsa lead-follow/sensor.fsa",
    ("rank", "csv"): "rank lead-follow/sensor.fsa lead-follow/monitor.fsa",
    ("simulate", "output"): "simulate purchase/chor.ccs --seed 1",
    ("info", "report"): "info purchase/chor.ccs",
}
OWN_KIND = {"convert": {"keep.ccs", "keep.aut", "keep.fsa", "keep.gfsa", "keep.sts"}}
OWN_KIND["patch"] = {"keep.fsa", "keep.gfsa", "keep.sts"}
OUTPUTS = [(c.name, option.name) for c in COMMANDS.values() for option in c.options if option.kind is Kind.OUTPUT]


@pytest.fixture(autouse=True)
def among_the_users_files(tmp_path, specs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("purchase", "lead-follow"):
        shutil.copytree(specs / folder, folder)
    for name, text in KEPT.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(("command", "option"), [*OUTPUTS, ("info", "report")])
def test_a_file_of_another_kind_survives(command, option, cli):
    for name in KEPT.keys() - OWN_KIND.get(command, set()):
        result = cli(f"{WRITING[command, option]} --{option} {name}")
        assert (result.status, Path(name).read_text()) == (2, KEPT[name]), name


@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        ("check", "junit", "out.xml"),
        ("check", "sarif", "out.json"),
        ("compat", "csv", "out.csv"),
        ("convert", "output", "out.txt"),
        ("info", "report", "out.html"),
    ],
)
def test_an_output_replaces_an_earlier_one(command, option, name, cli):
    line = f"{WRITING[command, option]} --{option} {name}"
    assert cli(line).status == 0
    Path(name).write_text(Path(name).read_text() + "stale")
    assert cli(line).status == 0
    assert not Path(name).read_text().endswith("stale")


def test_python_keeps_the_rule_and_a_link_does_not_get_round_it():
    Path("link.csv").symlink_to("keep.ccs")
    with pytest.raises(verify.InputError, match="not a CSV file"):
        verify.compat("lead-follow/sensor.fsa", "lead-follow/monitor.fsa", csv="link.csv")
    assert Path("keep.ccs").read_text() == KEPT["keep.ccs"]


def test_sarif_has_what_github_requires_and_escapes_only_links():
    Path("t.checks").write_text("holds hml keep.ccs --formula '[a]ff or [a](ff)'\n")
    verify.check("t.checks", sarif="out.sarif")
    (run,) = json.loads(Path("out.sarif").read_text())["runs"]
    assert all(rule["fullDescription"]["text"] and rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])
    assert r"[a]ff or \[a\](ff)" in run["results"][0]["message"]["text"]
