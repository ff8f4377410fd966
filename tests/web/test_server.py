import json
import shutil
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from verify.api.calls import parsed
from verify.web import forms
from verify.web.examples import examples

ENDLESS = {"command": "simulate", "values": {"system": ["spec.ccs"], "seed": ["1"], "steps": ["1000000000"]}}


def call(workbench, path, body=None, headers=None):
    url = urlsplit(workbench.url)
    connection = HTTPConnection(url.netloc, timeout=300)
    target = path if path.startswith("/") else url.path + path
    connection.request("GET" if body is None else "POST", target, body and json.dumps(body), headers or {})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def task(workbench, task="check", **request):
    return json.loads(call(workbench, "api/task", {"task": task, **request})[1].splitlines()[-1])


def save(workbench, name, text, version=None):
    return json.loads(call(workbench, "api/save", {"name": name, "text": text, "version": version})[1])


def read(workbench, name):
    return json.loads(call(workbench, f"api/file?{urlencode({'name': name})}")[1])


def test_a_request_needs_the_token_the_host_and_the_origin(workbench, folder):
    own = urlsplit(workbench.url).netloc
    assert own.startswith("127.0.0.1:")
    assert call(workbench, "api/files", headers={"Origin": f"http://{own}"})[0] == 200
    assert {call(workbench, path)[0] for path in ("/", "/api/files", "/wrong/api/files", "/workbench.js")} == {403}
    for headers in ({"Host": "other.test"}, {"Host": "127.0.0.1"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert call(workbench, "api/files", headers=headers)[0] == 403


@pytest.mark.parametrize("name", ["../outside.ccs", "sub/../../outside.ccs", "link.ccs", "{outer}/outside.ccs"])
def test_nothing_outside_the_folder_is_read_or_written(workbench, folder, name):
    name = name.format(outer=folder.parent)
    (folder / "link.ccs").symlink_to(folder.parent / "outside.ccs")
    answers = [
        read(workbench, name),
        save(workbench, name, "lost"),
        task(workbench, command="info", values={"system": [name]}),
        task(workbench, command="info", values={"system": [f"{name}:Private"]}),
        task(workbench, command="info", values={"system": ["spec.ccs"], "replace": [f"A={name}"]}),
        task(workbench, command="info", values={"system": ["spec.ccs"], "map": [name]}),
        task(workbench, command="check", values={"paths": ["a.checks"]}, drafts={"a.checks": f"ok info {name}"}),
    ]
    assert all("inside the folder" in answer["problem"] for answer in answers)
    assert "link.ccs" not in json.loads(call(workbench, "api/files")[1])["own"]
    assert (folder.parent / "outside.ccs").read_text() == "Private = private.0;"


def test_a_check_sees_drafts_and_writes_nothing(workbench, folder):
    before = {path: path.read_text() for path in folder.iterdir()}
    pair = {"command": "bisim", "values": {"reference": ["spec.ccs"], "others": ["impl.ccs"]}}
    assert task(workbench, **pair)["verdict"] == "fails"
    assert task(workbench, **pair, drafts={"impl.ccs": before[folder / "spec.ccs"]})["verdict"] == "holds"
    for output in ("impl.ccs", "new/out.aut"):
        answer = task(workbench, command="convert", values={"system": ["spec.ccs"], "output": [output]})
        assert "coffee" in answer["written"][output]
    assert "problem" in task(workbench, command="convert", values={"system": ["spec.ccs"], "output": ["../out.aut"]})
    assert {path: path.read_text() for path in folder.iterdir()} == before


def test_a_walk_follows_a_file_that_changes_on_disk(workbench, folder):
    request = {"command": "simulate", "values": {"system": ["spec.ccs"]}, "choices": [0]}
    assert [move["action"] for move in task(workbench, "explore", **request)["moves"]] == ["tea", "coffee"]
    (folder / "spec.ccs").write_text("Start = coin.soup.Start;")
    assert [move["action"] for move in task(workbench, "explore", **request)["moves"]] == ["soup"]


def test_saving_loses_nothing(workbench, folder):
    (folder / "dos.ccs").write_bytes(b"P = a.0;\r\n")
    opened = read(workbench, "dos.ccs")
    assert "exists already" in save(workbench, "dos.ccs", "other")["conflict"]
    assert save(workbench, "dos.ccs", opened["text"] + "Q = 0;\n", opened["version"])["version"]
    assert "changed on disk" in save(workbench, "dos.ccs", "stale", opened["version"])["conflict"]
    assert (folder / "dos.ccs").read_bytes() == b"P = a.0;\r\nQ = 0;\r\n"

    assert "half of a character" in save(workbench, "half.ccs", "\ud800")["problem"]
    (folder / "latin.ccs").write_bytes("* café\nP = 0;".encode("latin-1"))
    opened = read(workbench, "latin.ccs")
    assert "not UTF-8" in save(workbench, "latin.ccs", opened["text"], opened["version"])["problem"]


def test_a_slow_check_is_stopped_and_the_server_lives_on(serving, folder):
    with serving(folder, seconds=1) as workbench:
        answer = task(workbench, **ENDLESS)
        assert (answer["verdict"], "--timeout" in answer["problem"]) == ("unknown", True)
        workbench.pool.seconds = 300
        assert task(workbench, command="info", values={"system": ["spec.ccs"]})["verdict"] == "holds"


def test_no_form_can_start_a_server_or_reach_a_cluster(workbench, folder):
    assert "no command" in task(workbench, command="serve")["problem"]
    assert forms.words("check", {"paths": ["--scheduler=x"], "scheduler": ["y"]}) == ["check", "--", "--scheduler=x"]


def test_each_example_survives_the_trip_through_its_form(workbench, folder):
    found = list(examples(workbench.folder))
    assert len(found) > 20
    for example in found:
        call = parsed(forms.words(example["command"], example["values"]))
        assert forms.filled(call) == example["values"]


def test_the_examples_can_be_checked_and_ranked_as_folders(workbench, folder):
    assert task(workbench, command="check", values={"paths": ["examples/purchase"]})["verdict"] == "holds"
    values = {"client": ["examples/medical/client.sts"], "candidates": ["examples/medical"]}
    assert "server2.sts" in task(workbench, command="rank", values=values)["html"]


def test_only_check_follows_the_lines_of_a_checks_file(workbench, folder):
    (folder / "far.checks").write_text("\nok info ../outside.ccs")
    (folder / "client.sts").write_text("initial a\nfinal b\na -> b : !m")
    (folder / "server.sts").write_text("initial a\nfinal b\na -> b : ?m")
    assert task(workbench, command="check", values={"paths": ["."]})["problem"].startswith("far.checks:2: ")
    assert task(workbench, command="rank", values={"client": ["client.sts"], "candidates": ["."]})["verdict"] == "holds"


def test_a_game_with_guards_is_played_on_the_systems_that_differ(workbench, folder):
    party = "message m(x: int)\ninitial a\nfinal c\na -> b : !m [m.x > 0]\nb -> c : !{}"
    drafts = {"one.gfsa": party.format("yes"), "other.gfsa": party.format("no")}
    values = {"reference": ["one.gfsa"], "others": ["other.gfsa"]}
    answer = task(workbench, "game", command="bisim", values=values, drafts=drafts)
    assert "!m" in [move["action"] for move in answer["moves"]]


def test_a_project_is_checked_as_a_folder_or_a_zip_file(workbench, folder, specs):
    (folder / "trip").mkdir()
    for name in ("agency.bpel", "hotel-gap.bpel"):
        shutil.copy(specs / "bpel" / name, folder / "trip")
    shutil.make_archive(folder / "trip", "zip", folder / "trip")
    assert "trip.zip" in json.loads(call(workbench, "api/files")[1])["own"]
    assert "is not text" in read(workbench, "trip.zip")["problem"]
    drafts = {"trip/hotel-gap.bpel": (specs / "bpel/hotel.bpel").read_text()}
    for name, verdict in {"trip": "holds", "trip.zip": "fails"}.items():
        assert task(workbench, command="deadlock", values={"system": [name]}, drafts=drafts)["verdict"] == verdict


def test_a_process_is_checked_with_the_files_around_it(workbench, folder, specs):
    (folder / "trip/processes").mkdir(parents=True)
    shutil.copy(specs / "bpel/hotel.bpel", folder / "trip/processes/hotel.xml")
    for name in ("trip/deploy.xml", "trip/hotel.wsdl", "other.wsdl"):
        (folder / name).write_text("<deploy/>" if "deploy" in name else "<definitions/>")
    stamps = task(workbench, command="info", values={"system": ["trip/processes/hotel.xml"]})["stamps"]
    assert set(stamps) == {"trip/processes/hotel.xml", "trip/deploy.xml", "trip/hotel.wsdl"}
    asked = {"stamps": stamps, "drafts": {"trip/hotel.wsdl": "<definitions name='new'/>"}}
    assert json.loads(call(workbench, "api/changed", asked)[1]) == ["trip/hotel.wsdl"]


def test_a_protocol_and_a_formula_are_listed_read_and_checked(workbench, folder):
    (folder / "p.scr").write_text("global protocol P(role A, role B) { m() from A to B; }")
    (folder / "f.mcf").write_text("[true*]<true>true")
    assert {"p.scr", "f.mcf"} <= set(json.loads(call(workbench, "api/files")[1])["own"])
    assert task(workbench, command="realizable", values={"protocol": ["p.scr"]})["verdict"] == "holds"
    values = {"system": ["spec.ccs"], "formula_file": ["f.mcf"]}
    assert task(workbench, command="hml", values=values)["verdict"] == "holds"
    assert task(workbench, "read", drafts={"f.mcf": "[true*]\n<true>)"})["place"]["line"] == 2
