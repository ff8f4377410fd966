"""Suspects name the line at which a fault was made, and a repair that is promised works."""

import shlex

import pytest

import verify
from tools.mutations.ranks import ranks
from tools.workflows import process
from verify.api.calls import parsed
from verify.checks.suspects.search import BUDGET
from verify.model.progress import metered
from verify.model.source import Source
from verify.text import xml
from verify.text.xml_editing import Editor


@pytest.mark.parametrize(
    ("folder", "line", "place", "reason"),
    [
        ("b2b", "bisim purchase.ebbp seller-resets-timer.bpel", "seller-resets-timer.bpel:93", ":116, makes it hold"),
        ("b2b", "bisim seller-resets-timer.bpel purchase.ebbp", "seller-resets-timer.bpel:116", ":93, makes it hold"),
        ("b2b", "bisim purchase.ebbp buyer-skips-contract.bpel", "buyer-skips-contract.bpel:86", "concludedContract"),
        ("b2b", "bisim purchase.ebbp seller-no-requote.bpel", "seller-no-requote.bpel:76", "requestQuote"),
        ("b2b", "bisim purchase.ebbp buyer-never-forwards.bpel", "buyer-never-forwards.bpel:78", "makes it hold"),
        (
            "purchase",
            "bisim chor.ccs orch-resets-timer.ccs",
            "orch-resets-timer.ccs:12",
            "AwaitAnswer instead of Quoted",
        ),
        ("purchase", "bisim chor.ccs orch-commits-early.ccs", "orch-commits-early.ccs:12", "Dropping the step tau"),
        ("bpel", "deadlock agency.bpel hotel-gap.bpel", "hotel-gap.bpel:17", ">= 14"),
        ("interaction", "deadlock loan-gap.gfsa", "loan-gap.gfsa:15", "<= 1000"),
        ("interaction", "deadlock needs-two.gfsa --queues pairwise --bound 2", "needs-two.gfsa:16", "makes it hold"),
        ("lead-follow", "conform monitor.fsa monitor-15min.fsa", "monitor-15min.fsa:9", "Dropping"),
        ("lead-follow", "interop poller-never-stops.fsa feed.fsa", "poller-never-stops.fsa:4", "!stop"),
        ("refinement", "refines orders.ccs:Promise orders.ccs:Generous", "orders.ccs:19", "'ship"),
    ],
)
def test_the_reason_of_the_first_suspect_leads_the_message(folder, line, place, reason, specs, monkeypatch):
    monkeypatch.chdir(specs / folder)
    result = parsed(shlex.split(line)).run()
    assert str(result.suspects[0].at) == place
    assert reason in result.suspects[0].reason
    assert result.to_json()["suspects"][0]["line"] == result.suspects[0].at.line
    assert result.message.splitlines()[2] == "Where to look:"


@pytest.mark.parametrize("family", ["ccs", "automata", "bpel", "bpmn"])
def test_the_changed_line_is_usually_first_on_seeds_0_to_24(family, tmp_path):
    found = [one.rank for one in ranks(family, range(25), tmp_path)]
    assert len(found) >= 12
    assert found.count(1) >= 0.6 * len(found)
    assert sum(rank <= 3 for rank in found) >= 0.85 * len(found)


def test_the_search_of_patch_adds_states_where_no_small_edit_will_do():
    client = "party Client\ninitial 0\nfinal 5\n" + "".join(f"{n} -> {n + 1} : !m{n}\n" for n in range(5))
    server = "party Server\ninitial a\nfinal b\na -> b : ?other\n"
    first = verify.interop(verify.parse(client, "fsa", path="c"), verify.parse(server, "fsa", path="s")).suspects[0]
    assert str(first.at) == "s.fsa:4"
    assert all(f"?m{n}'" in first.reason for n in range(5))
    assert verify.interop(verify.parse(client, "fsa"), verify.parse(first.edited["s.fsa"], "fsa")).holds


def test_each_of_two_parties_picked_from_one_file_can_be_repaired(tmp_path):
    parties = "party A\ninitial 0\nfinal 1\n0 -> 1 : !x\n\nparty B\ninitial 0\nfinal 1\n0 -> 1 : ?y\n"
    (file := tmp_path / "both.fsa").write_text(parties)
    assert {one.at.line for one in verify.interop(f"{file}:A", f"{file}:B").suspects if one.is_repair} == {4, 9}


@pytest.mark.parametrize("faulty", range(3))
@pytest.mark.parametrize("slip", ["<empty/>", '<reply partnerLink="client" operation="other" variable="data"/>'])
def test_of_several_equal_replies_the_faulty_one_is_named(faulty, slip):
    replies = ['<reply partnerLink="client" operation="ask" variable="data"/>'] * 3
    replies[faulty] = slip
    text = process(
        "Desk",
        '<sequence><receive partnerLink="client" operation="ask" variable="data" createInstance="yes"/>',
        "<scope><faultHandlers><catchAll>",
        replies[0],
        "</catchAll></faultHandlers><if><condition>$data.size = 1</condition>",
        replies[1],
        "<elseif><condition>$data.size = 2</condition>",
        replies[2],
        '</elseif><else><throw faultName="odd"/></else></if></scope></sequence>',
    )
    first = verify.terminates(verify.parse(text, "bpel")).suspects[0]
    assert (first.at.text, first.is_repair) == (slip, True)


def test_a_global_protocol_is_not_blamed_beside_its_players(specs):
    garage = specs / "protocols/garage.fsa"
    suspects = verify.progress(specs / "protocols/rental.nuscr", replace={"Garage": garage}).suspects
    assert {suspect.at.source.path for suspect in suspects} == {str(garage)}


def test_a_promised_repair_works_when_the_user_makes_it():
    reference, text = verify.parse("A = a.B; B = b.A;"), "C = a.D;\nD = b.D;"
    (suspect, *_) = verify.bisim(reference, verify.parse(text)).suspects
    assert (suspect.at.line, suspect.reason) == (2, "Going to C instead of D makes it hold.")
    assert verify.bisim(reference, verify.parse(text.replace("b.D", "b.C"))["C"]).holds


def test_the_reference_is_never_at_fault_even_in_the_same_file(tmp_path):
    (file := tmp_path / "m.ccs").write_text("Spec = a.b.Spec;\nImpl = a.c.Impl;\n")
    assert {suspect.at.line for suspect in verify.bisim(f"{file}:Spec", f"{file}:Impl").suspects} == {2}
    assert {suspect.at.line for suspect in verify.bisim(f"{file}:Impl", f"{file}:Spec").suspects} == {1}


def test_a_process_that_the_user_named_is_no_assumption(tmp_path):
    (file := tmp_path / "m.ccs").write_text("Start = a.Other;\nOther = b.Start;\n")
    assert verify.deadlock(file).value.assumptions == (f"The process in {file} is Start.",)
    assert verify.deadlock(f"{file}:Other").value.assumptions == ()


def test_edits_on_one_line_are_told_apart_by_their_columns():
    first = verify.deadlock(verify.parse("A = a.(b.0 + c.0);", path="m")).suspects[0]
    assert "together with the same at m.ccs:1, column 16, makes" in first.reason


def test_a_model_that_cannot_be_edited_still_has_suspects():
    first, second = (verify.parse(f"des (0,2,3)\n(0,a,1)\n(1,{x},2)", "aut", path=x) for x in "bc")
    (suspect, *_) = verify.bisim(first, second).suspects
    assert (str(suspect.at), suspect.is_repair) == ("c.aut:3", False)
    assert suspect.reason == "Here it offers c, where b.aut offers b."


def test_trials_write_nothing(specs, tmp_path):
    result = verify.compat(specs / "medical/server2.sts", specs / "medical/client.sts", csv=tmp_path / "out.csv")
    (tmp_path / "out.csv").unlink()
    assert result.suspects[0].is_repair
    assert not list(tmp_path.iterdir())


def test_a_large_check_gets_no_trials_and_a_hopeless_one_stops_at_the_budget(specs, tmp_path):
    chain = "".join(f"S{n} = a.S{n + 1};\n" for n in range(20_000))
    (tmp_path / "chain.ccs").write_text(chain + "S20000 = 0;")
    with metered() as meter:
        large = verify.deadlock(tmp_path / "chain.ccs")
        before = meter.spent
        assert [suspect.is_repair for suspect in large.suspects[:1]] == [False]
        assert meter.spent == before
        assert verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch.ccs", equivalence="strong").suspects
    assert before < meter.spent < before + 1.5 * BUDGET


def test_xml_is_edited_in_place():
    text = """<b:p xmlns:b="u"><!-- <x> --><b:a k='1>' /><b:s>\n<b:c>1 &lt; 2</b:c></b:s></b:p>"""
    editor = Editor(Source("p.xml", text))
    _, a, s, c = editor.root.iter("*")
    changes = [editor.attribute(a, "k", "<"), editor.attribute(a, "n", "2"), editor.content(c, "3 < 4")]
    for start, end, new in sorted([*changes, *editor.renaming(s, "flow")], reverse=True):
        text = text[:start] + new + text[end:]
    _, a, s, c = xml.read(Source("p.xml", text)).root.iter("*")
    assert (dict(a.attrib), xml.name(s), c.text) == ({"k": "<", "n": "2"}, "flow", "3 < 4")


@pytest.mark.parametrize("family", ["ccs", "automata", "bpel", "bpmn"])
def test_each_repair_of_a_mutant_works_in_its_file_on_seeds_30_to_39(family, tmp_path):
    repairs = 0
    for one in ranks(family, range(30, 40), tmp_path):
        files = [tmp_path / f"{name}.{one.case.extension}" for name in ("other", "mutant")]
        for suspect in (suspect for suspect in one.result.suspects if suspect.is_repair):
            for file, text in zip(files, (one.case.other, one.case.mutant.text), strict=True):
                file.write_text(suspect.edited.get(str(file), text))
            assert one.case.check(*files).holds, (one.seed, suspect.reason)
            repairs += 1
    assert repairs >= 5
