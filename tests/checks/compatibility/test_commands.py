import csv
import json
import subprocess
import sys

import pytest

import verify
from verify.api.compatibility import Measure
from verify.checks.compatibility import verdict
from verify.checks.compatibility.projection import Side


def party(name, *lines, format="sts", before=""):
    return verify.parse("\n".join([before, f"party {name}", "initial 0", "final 9", *lines]), format, path=name)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--threshold 1.5", "--threshold must be from 0 to 1, not 1.5"),
        ("--threshold -0.1", "--threshold must be from 0 to 1"),
        ("--threshold nan", "--threshold must be from 0 to 1"),
        ("--iterations 0", "--iterations must be at least 1"),
        ("--round -1", "--round must be from 0 to 12"),
        ("--synonyms absent.txt", "cannot read absent.txt"),
        ("--hide logon", "did you mean 'login'?"),
        ("--wire Client.x=MedServer", "--wire names 'Client.x'"),
    ],
)
def test_bad_options(cli, specs, option, message):
    done = cli(f"compat {specs}/medical/server.sts {specs}/medical/client.sts {option}")
    assert done.status == 2
    assert message in done.err


def test_the_matrix_is_in_json_only_when_asked_for(cli, specs):
    line = f"compat {specs}/medical/server1.sts {specs}/medical/client.sts --json"
    plain, full = json.loads(cli(line).out), json.loads(cli(f"{line} --matrix").out)
    assert "matrix" not in plain
    assert list(full["matrix"]["s1"]) == ["c1", "c2", "c3", "c4"]
    assert plain["witness"]["kind"] == plain["mismatches"][0]["kind"] == "parameter type"


def test_state_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=SUM(A1)", "+1", "-x", "@a", "007", "1e5", "Mar1", "TRUE"]
    first = party("A", *(f'"{name}" -> 9 : !a' for name in [*names, "a,b", "früh"]), "0 -> 9 : !a")
    result = verify.compat(first, party("B", "0 -> 9 : ?a"), csv=tmp_path / "m.csv", matrix=True)
    header, *rows = csv.reader((tmp_path / "m.csv").read_text("utf-8-sig").splitlines())
    assert header == ["", "0", "9"]
    assert {row[0] for row in rows} == {"0", "9", "a,b", "früh", *(f"'{name}" for name in names)}
    for name, *values in rows:
        assert list(map(float, values)) == pytest.approx(list(result.matrix[name.lstrip("'")].values()), abs=1e-11)


def test_csv_never_replaces_an_input(specs, tmp_path):
    client = tmp_path / "client.sts"
    client.write_text(text := (specs / "medical/client.sts").read_text())
    with pytest.raises(verify.InputError, match="not a CSV file"):
        verify.compat(specs / "medical/server.sts", client, csv=client)
    assert client.read_text() == text


def test_processes_are_refused():
    with pytest.raises(verify.InputError, match="no party that sends and receives"):
        verify.compat(verify.parse("A = a.0"), party("B"))


def test_a_service_can_face_itself():
    peer = party("Peer", "0 -> 9 : !hello", "0 -> 9 : ?hello")
    assert verify.compat(peer, peer).message.startswith("holds: Peer#1 and Peer#2")


SHOP = ("0 -> 1 : Buyer?order", "1 -> 2 : Bank!charge", "2 -> 3 : Bank?paid", "3 -> 9 : Buyer!goods")


@pytest.mark.parametrize("name", ["Buyer", "Someone"])
def test_dealings_with_a_third_party_are_silent(name):
    result = verify.compat(party("Shop", *SHOP, format="fsa"), party(name, "0 -> 1 : !order", "1 -> 9 : ?goods"))
    assert result.holds
    assert "What Shop exchanges with Bank is silent" in result.message
    assert not verify.compat(party("Shop", *SHOP), party(name, "0 -> 1 : !order", "1 -> 9 : ?paid")).holds


def test_a_misnamed_callback_is_not_taken_for_a_third_party():
    client = party("Client", "0 -> 1 : service!ask", "1 -> 9 : callback?result")
    server = party("Server", "0 -> 1 : entry?ask", "1 -> 9 : back!results")
    assert not verify.compat(server, client).holds


def test_two_peers_that_could_be_the_partner_need_wiring():
    proxy = party("Proxy", "0 -> 1 : front?get", "1 -> 2 : back!get", "2 -> 3 : back?get", "3 -> 9 : front!get")
    user = party("User", "0 -> 1 : !get", "1 -> 9 : ?get")
    with pytest.raises(verify.InputError, match=r"--wire Proxy\.back=User|--wire Proxy\.front=User"):
        verify.compat(proxy, user)
    assert verify.compat(proxy, user, wire={"Proxy.front": "User"}).holds


def test_parties_of_one_file():
    text = "party A\ninitial 0\nfinal 2\n0 -> 1 : !x\n1 -> 2 : !y\n"
    text += "party B\ninitial 0\nfinal 1\n0 -> 1 : ?x\nparty C\ninitial 0\nfinal 1\n0 -> 1 : ?y\n"
    model = verify.parse(text, "fsa")
    assert verify.compat(model["A"], model["B"]).holds
    with pytest.raises(verify.InputError, match="B deals only with A, and never with C"):
        verify.compat(model["B"], model["C"])
    with pytest.raises(verify.InputError, match="pick one"):
        verify.compat(model, model["B"])


def test_hidden_messages_are_silent():
    first, second = party("A", "0 -> 1 : !log", "1 -> 9 : !a"), party("B", "0 -> 9 : ?a")
    assert not verify.compat(first, second).holds
    assert verify.compat(first, second, hide=["log"]).holds


@pytest.mark.parametrize(
    ("before", "reception", "holds"),
    [
        ("message m(b: bool, a: int)", "?m", True),
        ("message m(a: real, b: bool)", "?m", False),
        ("message m(c: int, d: bool)", "?m", True),
        ("", "?m", True),
        ("", "?m(x: int, y: bool)", True),
        ("", "?m(x: int)", False),
    ],
)
def test_declared_fields_are_parameters(before, reception, holds):
    sender = party("A", "0 -> 9 : !m", format="gfsa", before="message m(a: int, b: bool)")
    assert verify.compat(sender, party("B", f"0 -> 9 : {reception}", before=before)).holds == holds


def process(name, links, *activities):
    """From `link type own-role partner-role` and `activity link operation`."""
    declared = "".join(
        '<partnerLink name="{}" partnerLinkType="{}" myRole="{}" partnerRole="{}"/>'.format(*link.split())
        for link in links
    )
    body = "\n".join(
        step if "<" in step else '<{} partnerLink="{}" operation="{}"/>'.format(*step.split()) for step in activities
    )
    text = f'<process name="{name}"><partnerLinks>{declared}</partnerLinks><sequence>\n{body}\n</sequence></process>'
    return verify.parse(text, "bpel", path=name)


def test_bpel_links_that_both_declare_alike_lead_to_third_parties():
    home = "home backend app store"
    left = process("L", [home, "out trade buyer seller"], "receive home order", "invoke out order", "invoke home done")
    right = process("R", [home, "in trade seller buyer"], "receive in order", "invoke home order", "invoke home done")
    assert verify.compat(left, right).holds
    typo = process("R", [home, "in trade seller buyer"], "receive in orders", "invoke home order")
    assert [entry["kind"] for entry in verify.compat(left, typo).mismatches] == ["name"]


def either(test, then, otherwise):
    return f"<if><condition>{test}</condition>{then}<else>{otherwise}</else></if>"


def test_two_processes_do_not_share_a_condition_that_is_spelled_alike():
    def choosing(name, activity):
        a, b = (f'<{activity} partnerLink="p" operation="{operation}"/>' for operation in "ab")
        return process(name, [], either("contains($mood, 'good')", a, b))

    assert verify.compat(choosing("L", "invoke"), choosing("R", "receive")).verdict == "fails"


@pytest.mark.parametrize(("sent", "verdicts"), [("yes", ("holds", "unknown")), ("no", ("fails",))])
def test_a_literal_that_is_sent_decides_the_partners_test(sent, verdicts):
    assign = f"<assign><copy><from>'{sent}'</from><to variable='v'/></copy></assign>"
    sender = process("L", [], assign, "<invoke partnerLink='p' operation='a' inputVariable='v'/>")
    branch = either("$w = 'yes'", "<empty/>", "<receive partnerLink='p' operation='b'/>")
    receiver = process("R", [], "<receive partnerLink='p' operation='a' variable='w'/>", branch)
    assert verify.compat(sender, receiver).verdict in verdicts


def test_bpel_is_ranked_in_workers():
    client = process("C", [], "invoke p ask", "receive p answer")
    servers = [process(name, [], "receive p ask", f"invoke p {name}") for name in ("answers", "answer")]
    assert [entry["compatible"] for entry in verify.rank(client, *servers, jobs=2).ranking] == [True, False]


def test_two_bpel_servers_are_not_compatible():
    one, other = (process(name, ["in trade seller buyer"], "receive in order") for name in "AB")
    assert [entry["kind"] for entry in verify.compat(one, other).mismatches] == ["direction"]


def test_bpel_against_an_automaton():
    server = process("S", [], "receive client ask", "invoke log note", "reply client ask")
    assert verify.compat(server, party("C", "0 -> 1 : !ask", "1 -> 9 : ?ask")).holds
    result = verify.compat(server, party("C", "0 -> 1 : !ask", "1 -> 9 : ?answer"))
    assert not result.holds
    assert result.mismatches[0]["places"][0] == {"file": "S.bpel", "line": 4, "column": 2}


def test_the_unknown_parameters_of_bpel_neither_match_nor_differ():
    server, client = process("S", [], "receive client ask"), party("C", "0 -> 9 : !ask(x: int)")
    result = verify.compat(server, client)
    assert (result.verdict, result.mismatches) == ("unknown", [])
    assert verify.compat(server, party("C", "0 -> 9 : !ask(x: int)", "0 -> 9 : !other")).verdict == "fails"
    assert verify.interop(server, client).verdict == "unknown"


def test_a_small_check_imports_no_more_than_it_needs(specs):
    files = [str(specs / f"medical/{name}.sts") for name in ("server1", "client")]
    program = f"import sys, verify; verify.compat(*{files}).message; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy.ma", "z3", "lxml", "nltk", "verify.checks.compatibility.synonyms"}.intersection(loaded)


def test_nothing_is_proved_of_behaviour_that_a_bound_cut_off():
    def decide(*lines):
        server = Side(party("S", *lines, 'dropped 1 "too many instances"').content.parties[0])
        client = Side(party("C", "0 -> 9 : !a", "0 -> 9 : !b").content.parties[0])
        return verdict.check(server, client, Measure.of({}).question(client)).outcome

    assert decide("0 -> 1 : ?a", "0 -> 9 : ?b") == "unknown"
    assert decide("0 -> 1 : tau", "0 -> 9 : ?b") == "unknown"
    assert decide("0 -> 1 : ?a") == "fails"
    assert decide("0 -> 9 : ?a", "0 -> 9 : ?b", "0 -> 1 : ?c") == "holds"


def test_guards_that_rule_out_a_mismatch_prove_nothing_past_a_bound():
    lines = "0 -> 9 : !never [c and not c]", "0 -> 1 : !a", "final 1"
    server = Side(party("S", *lines, 'dropped 1 "too many instances"', before="condition c").content.parties[0])
    client = Side(party("C", "0 -> 9 : ?a").content.parties[0])
    assert verdict.check(server, client, Measure.of({}).question(client)).outcome == "unknown"


def test_the_fields_of_synonyms_are_compared(tmp_path):
    (tmp_path / "names").write_text("m, n")
    sender = party("A", "0 -> 9 : !m", before="message m(a: int)")
    for sort, holds in (("int", True), ("bool", False)):
        receiver = party("B", "0 -> 9 : ?n", before=f"message n(a: {sort})")
        assert verify.compat(sender, receiver, synonyms=tmp_path / "names").holds == holds
