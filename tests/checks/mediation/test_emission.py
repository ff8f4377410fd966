"""An emitted adapter, read back as BPEL, does what `mediate` promised."""

from collections import Counter
from random import Random

import pytest

import verify
from tests.checks.mediation.test_bpel import get, process, put, seq
from tests.checks.mediation.test_mediation import chain, parties
from tests.oracles import mediation as oracle

SERVER = "0; 0 -> 1 : ?ask; 1 -> 0 : !answer"


def read_back(entry):
    system = verify.load(entry["system"])
    return verify.terminates(entry["adapter"], *(system[party.name] for party in system.content.parties[:-1])).verdict


@pytest.mark.parametrize(
    "bodies",
    [
        ("3; 0 -> 1 : !ask; 1 -> 2 : ?answer; 2 -> 0 : tau; 2 -> 3 : tau", SERVER),
        ("3; 0 -> 1 : tau; 1 -> 2 : !ask; 2 -> 0 : ?answer; 0 -> 3 : tau", SERVER),
        ("3; 0 -> 1 : tau; 1 -> 0 : !a; 0 -> 2 : tau; 2 -> 3 : ?b", chain("!b")),
        ("3; 0 -> 1 : !k; 1 -> 2 : ?d; 2 -> 3 : !a; 2 -> 1 : tau", chain("?k", "!d")),
        ("2; 0 -> 0 : !a; 0 -> 1 : !a; 1 -> 2 : !b", chain("?b", "?a")),
        (
            "2; 0 -> 1 : !bid [bid.v < 5]; 1 -> 0 : ?again; 1 -> 2 : ?accept",
            "2; 0 -> 1 : ?bid; 1 -> 0 : !again; 1 -> 2 : !accept; 1 -> 3 : !boom [bid.v > 9]",
        ),
    ],
    ids=["silent end", "no round at all", "silent wait", "send or silently wait", "surplus messages", "excluded trap"],
)
def test_adapters_for_loops_finish(tmp_path, bodies):
    (entry,) = verify.mediate(parties(*bodies, declarations="message bid(v: int)"), emit=tmp_path).emitted
    assert entry["terminates"] == read_back(entry) == "holds"


def test_only_an_alarm_marked_idle_outwaits_its_partners(tmp_path):
    model = parties("3; 0 -> 1 : !ask; 1 -> 2 : ?answer; 2 -> 0 : tau; 2 -> 3 : tau", SERVER)
    (entry,) = verify.mediate(model, emit=tmp_path).emitted
    adapter = tmp_path / "adapter.bpel"
    adapter.write_text(adapter.read_text().replace('idle="yes"', 'idle="no"'))
    assert read_back(entry) == "fails"


def test_looping_processes_finish_when_wired_to_their_adapter(tmp_path):
    client = process("A", seq(put("go"), f"<while><condition>more()</condition>{put('item')}</while>", get("bye")))
    processes = client, process("B", seq(get("go"), put("bye")))
    wire = {"A.p": "B", "B.p": "A"}
    assert verify.mediate(*processes, wire=wire, emit=tmp_path).emitted[0]["terminates"] == "holds"
    wire = {"A.p": "Adapter", "B.p": "Adapter", "Adapter.A": "A", "Adapter.B": "B"}
    assert verify.terminates(*processes, tmp_path / "adapter.bpel", wire=wire).holds


def test_no_process_can_serve_a_party_that_hides_its_state(tmp_path):
    model = parties("3; 0 -> 1 : ?a; 1 -> 1 : ?d; 1 -> 2 : ?d; 2 -> 3 : ?k", chain("!a", "!k", "!d"))
    result = verify.mediate(model, emit=tmp_path)
    assert (verify.mediate(model).verdict, result.verdict, result.emitted) == ("holds", "unknown", [])
    assert "A does not show which of these steps it takes" in result.message
    assert not list(tmp_path.iterdir())


def test_party_names_that_xml_does_not_allow(tmp_path):
    bodies = {"my-shop": "!a", "0": "?a", "1": "?a"}
    text = "".join(f"party {name}\ninitial 0\nfinal 1\n0 -> 1 : {action}\n" for name, action in bodies.items())
    (entry,) = verify.mediate(verify.parse(text, "gfsa"), emit=tmp_path).emitted
    assert read_back(entry) == "holds"


@pytest.mark.parametrize("loops", [False, True])
def test_every_adapter_that_is_written_finishes_from_seed_0(tmp_path, loops):
    counts = Counter()
    for seed in range(60):
        model = verify.parse(oracle.random_protocols(Random(seed), loops=loops), "gfsa")
        result = verify.mediate(model, emit=tmp_path, bound=2)
        for entry in result.emitted:
            assert entry["terminates"] == read_back(entry) == "holds", seed
        counts.update(written=len(result.emitted), successes=len(result.conditions))
    assert counts["written"] > 15
    assert counts["written"] >= counts["successes"] * (0.9 if loops else 1)


@pytest.mark.parametrize("loops", [False, True])
def test_what_is_written_is_a_project_that_keeps_the_static_rules_from_seed_0(tmp_path, loops):
    written = 0
    for seed in range(25):
        model, folder = verify.parse(oracle.random_protocols(Random(seed), loops=loops), "gfsa"), tmp_path / str(seed)
        if emitted := verify.mediate(model, emit=folder, bound=2).emitted:
            assert verify.lint(*(entry["adapter"] for entry in emitted)).findings == [], seed
            assert len(verify.load(folder).content.workflows) == len(emitted), seed
            written += 1
    assert written > 5


def test_an_adapter_that_acts_first_is_started_by_a_message(tmp_path):
    result = verify.mediate(parties(chain("?pass", "!9lives"), chain("?9lives")), evidence="pass", emit=tmp_path)
    assert "send it start on the link Operator" in result.message
    assert (read_back(result.emitted[0]), verify.lint(tmp_path / "adapter.bpel").findings) == ("holds", [])


def test_a_hub_of_many_services_keeps_its_flow(tmp_path):
    numbers = range(20)
    hub = chain(*(f"!ask{n}" for n in numbers), *(f"?answer{n}" for n in numbers)).partition(";")[2].replace(";", "\n")
    text = f"party Hub\ninitial 0\nfinal 40\n{hub}\n"
    text += "".join(f"party S{n}\ninitial 0\nfinal 2\n0 -> 1 : ?ask{n}\n1 -> 2 : !answer{n}\n" for n in numbers)
    (entry,) = verify.mediate(verify.parse(text, "gfsa"), emit=tmp_path).emitted
    assert (entry["terminates"], entry["synchronizable"]) == ("holds", "unknown")
    assert (tmp_path / "adapter.bpel").read_text().count('name="mirror_') == 21


def test_the_users_own_descriptor_is_not_replaced(tmp_path):
    (tmp_path / "deploy.xml").write_text("<deploy/>")
    with pytest.raises(verify.InputError, match="would overwrite"):
        verify.mediate(parties(chain("!a"), chain("?a")), emit=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["deploy.xml"]
