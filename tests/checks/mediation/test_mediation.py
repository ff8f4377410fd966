import os
import pickle
import subprocess
import sys

import pytest

import verify
from tools.benchmarks import mediation as families
from verify.model.tuning import tuned


def parties(*bodies, declarations=""):
    """Each body is the final states, then transitions, with semicolons between. The initial state is 0."""
    lines = [line.strip() for line in declarations.split(";")]
    for name, body in zip("ABC", bodies, strict=False):
        final, *steps = body.split(";")
        lines += [f"party {name}", "initial 0", f"final {final}", *steps]
    return verify.parse("\n".join(lines), "gfsa")


def chain(*actions):
    return ";".join([str(len(actions)), *(f"{n} -> {n + 1} : {action}" for n, action in enumerate(actions))])


@pytest.fixture
def toyshop(specs, monkeypatch):
    monkeypatch.chdir(specs / "toyshop")


def test_a_success_has_its_condition_values_and_inventions(toyshop):
    result = verify.mediate("requestor.gfsa", "shop1.gfsa", expect="ToyItems")
    failed, entry = result.interactions
    assert (failed["result"], failed["reason"]) == ("fails", "stuck")
    assert (entry["simplified"], entry["invented"], entry["left_over"]) == ("Cd5 and Cd8", ["CustInfo"], ["CustInfo"])
    values = entry["values"]
    assert values["Decision"]["buy"]
    assert values["Price"]["amount"] <= min(50, values["Payment"]["amount"])


def test_a_contradiction_is_minimal(toyshop):
    result = verify.mediate("requestor.gfsa", "shop3.gfsa", expect="ToyItems")
    assert result.witness.kind == "contradiction"
    assert result.witness.findings[0].text.startswith("Cd5 and Cd8 contradict")
    assert "has to differ from the real Price" in result.message


def test_suggested_evidence_is_enough_and_none_of_it_is_spare():
    model = parties(chain("?a", "?b", "!c"), chain("?c"))
    assert verify.mediate(model).evidence == [["a", "b"]]
    assert verify.mediate(model, evidence=["a", "b"]).holds
    assert verify.mediate(model, evidence=["a"]).evidence == [["a", "b"]]


def test_the_second_shop_cannot_cancel_under_mockups(toyshop):
    """The paper says that it can, but cancelling comes after the price."""
    result = verify.mediate("requestor.gfsa", "shop2.gfsa", expect="Cancelled")
    assert "the guard Cd6 reads it" in result.message
    assert ["CustInfo"] in result.evidence


def test_a_need_waits_for_the_real_message():
    shop = chain("?go", "?info", "!price", "!goods needs info")
    assert verify.mediate(parties(chain("!go", "?price", "!info needs price", "?goods"), shop)).holds
    late = verify.mediate(parties(chain("!go", "?price", "?goods", "!info needs goods"), shop))
    assert "needs the real info" in late.message


def test_needs_are_transitive():
    shop = chain("?m", "!x needs m", "?m", "!y needs x")
    assert "!y comes next, and needs it" in verify.mediate(parties(chain("!m", "?x", "?y"), shop)).message


def test_every_order_of_inventions_must_finish():
    first = chain("!go", "?a", "!b", "!end")
    second = chain("?go", "?b", "!a", "?end [b.ok]")
    assert verify.mediate(parties(first, second, declarations="message b(ok: bool)")).verdict == "fails"
    assert verify.mediate(parties(first, second, declarations="message b(ok: bool)"), evidence="a").holds


def test_each_party_reads_each_instance_once_oldest_first():
    sender = chain("!m [m.v == 1]", "!m [m.v == 2]")
    good, bad = chain("?m [m.v == 1]", "?m [m.v == 2]"), chain("?m [m.v == 2]")
    assert verify.mediate(parties(sender, good, good, declarations="message m(v: int)")).holds
    assert not verify.mediate(parties(sender, good, bad, declarations="message m(v: int)"))
    assert not verify.mediate(parties(chain("!m"), chain("?m", "?m")))


def test_addresses_tell_instances_apart():
    sender = chain("B!m [m.v == 1]", "C!m [m.v == 2]")
    model = parties(sender, chain("?m [m.v == 1]"), chain("?m [m.v == 2]"), declarations="message m(v: int)")
    assert verify.mediate(model).holds


def test_an_expected_message_must_be_on_the_run_that_finishes():
    buyer = "2; 0 -> 1 : !bid [bid.v < 5]; 1 -> 0 : ?again; 1 -> 2 : ?accept; 1 -> 2 : ?reject"
    seller = "2; 0 -> 1 : ?bid; 1 -> 0 : !again; 1 -> 2 : !accept [bid.v > 9]; 1 -> 2 : !reject"
    model = parties(buyer, seller, declarations="message bid(v: int)")
    assert verify.mediate(model, expect="reject").holds
    assert "bid.v < 5 and bid.v > 9 contradict" in verify.mediate(model, expect="accept").message


def test_a_trap_that_the_guards_exclude_does_no_harm():
    def model(limit):
        seller = "2; 0 -> 1 : ?bid; 1 -> 0 : !again; 1 -> 2 : !accept; 1 -> 3 : !boom [bid.v > 9]"
        buyer = f"2; 0 -> 1 : !bid [bid.v < {limit}]; 1 -> 0 : ?again; 1 -> 2 : ?accept"
        return parties(buyer, seller, declarations="message bid(v: int)")

    assert verify.mediate(model(5)).holds
    assert "by rendezvous" not in verify.mediate(model(5)).message
    # An adapter would accept the send that ends in the trap, which the buyer never does.
    assert "It works by rendezvous" in verify.mediate(model(50), adapter="forward").message


def test_each_round_of_a_loop_has_its_own_instances():
    buyer = "3; 0 -> 1 : !bid [bid.v == 0]; 1 -> 2 : ?ask; 2 -> 1 : !bid [bid.v == ask.v]; 1 -> 3 : ?done"
    seller = "2; 0 -> 1 : ?bid; 1 -> 0 : !ask [ask.v == bid.v + 1]; 1 -> 2 : !done [bid.v == 6]"
    declarations = "message bid(v: int); message ask(v: int)"
    assert verify.mediate(parties(buyer, seller, declarations=declarations)).values["bid"] == {"v": 6}
    endless = verify.mediate(parties(buyer, seller.replace("== 6", "< 0"), declarations=declarations))
    assert endless.verdict == "unknown"


def test_without_loops_the_condition_goes_past_a_final_state():
    def model(guard):
        sender, reader = "1, 2; 0 -> 1 : !a; 1 -> 2 : !m [m.v > 0]", f"1, 2; 0 -> 1 : ?a; 1 -> 2 : ?m [{guard}]"
        return parties(sender, reader, declarations="message m(v: int)")

    assert verify.mediate(model("m.v < 5")).conditions == [["m.v < 5", "m.v > 0"]]
    assert verify.mediate(model("m.v < 0")).witness.kind == "contradiction"


def test_a_dead_end_past_a_final_state_fails_whatever_its_guard():
    for guard, kind in (("X", "stuck"), ("X and not X", "contradiction")):
        model = parties(
            f"1; 0 -> 1 : !a; 1 -> 2 : !b [{guard}]", "1, 2; 0 -> 1 : ?a; 1 -> 2 : ?b", declarations="condition X"
        )
        assert verify.mediate(model).witness.kind == kind


def test_a_bare_else_is_shown_with_its_place():
    server = "2; 0 -> 1 : ?m; 1 -> 2 : !a [m.v > 0]; 1 -> 2 : !b [else]"
    result = verify.mediate(parties(chain("!m", "?b"), server, declarations="message m(v: int)"), expect="b")
    assert "1 -> 2 : !b [else]" in result.message


def test_what_is_not_printed_is_still_detailed_and_emitted(tmp_path):
    result = verify.mediate(verify.parse(families.alternating(2, families.thresholds), "gfsa"), show=1, emit=tmp_path)
    assert result.message.count("For example") == 1
    assert sum({"simplified", "values"} <= entry.keys() for entry in result.interactions) == 5
    assert sum("contradict" in entry.get("cause", "") for entry in result.interactions) == 11
    assert len(list(tmp_path.glob("*.bpel"))) == 5


def test_deciding_imports_no_graph_library_and_no_solver_without_guards(toyshop):
    command = [sys.executable, "-X", "importtime", "-m", "verify", "mediate", "patient-client.gfsa", "terse-shop.gfsa"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"networkx", "z3", "lxml"} & {line.split("|")[-1].strip() for line in imports.splitlines()}


def test_a_loop_that_never_ends_is_shown():
    result = verify.mediate(parties("2; 0 -> 1 : !ping; 1 -> 0 : ?pong", "0; 0 -> 1 : ?ping; 1 -> 0 : !pong"))
    assert (result.witness.kind, result.witness.runs[0].loop) == ("trapped", 0)


def test_a_stream_of_any_length_is_decided_where_its_length_does_not_matter():
    producer = "1; 0 -> 0 : !item; 0 -> 1 : !end"
    assert verify.mediate(parties(producer, "1; 0 -> 0 : ?item; 0 -> 1 : ?end"), expect="item").holds
    pairs = "2; 0 -> 1 : ?item; 1 -> 0 : ?item; 0 -> 2 : ?end"
    assert "It works by rendezvous" in verify.mediate(parties(producer, pairs), adapter="forward").message
    late = "3; 0 -> 1 : ?item; 1 -> 0 : ?item; 0 -> 2 : ?end; 2 -> 3 : ?hello"
    greeting = "1; 2 -> 2 : !item; 2 -> 1 : !end; 0 -> 2 : !hello"
    assert verify.mediate(parties(greeting, late), adapter="forward").verdict == "fails"


def test_a_fault_beyond_the_bound_is_not_missed():
    counter = "9; 0 -> 1 : ?end; 1 -> 2 : ?item; 2 -> 3 : ?item; 3 -> 4 : ?item; 4 -> 5 : ?item; 5 -> 6 : ?item"
    counter = counter.replace("9; 0 -> 1 : ?end", "1, 2, 3, 4, 5; 0 -> 7 : ?end; 7 -> 1 : ?hello")
    model = parties("1; 0 -> 2 : !hello; 2 -> 2 : !item; 2 -> 1 : !end", counter)
    assert verify.mediate(model, adapter="forward", bound=1).verdict == "unknown"
    assert verify.mediate(model, adapter="forward", bound=5).verdict == "fails"


def test_silent_choices_leave_the_simplest_condition():
    server = "3; 0 -> 1 : ?m; 1 -> 2 : tau [m.v > 5]; 1 -> 2 : tau [m.v < 0]; 2 -> 3 : !a"
    result = verify.mediate(parties(chain("!m", "?a"), server, declarations="message m(v: int)"))
    assert (result.scenarios["B"], result.conditions) == (1, [["m.v > 5 or m.v < 0"]])


@pytest.mark.parametrize(("guard", "succeeding"), [("independent", 256), ("chained", 256), ("thresholds", 9)])
def test_many_combinations(guard, succeeding):
    result = verify.mediate(verify.parse(families.alternating(4, getattr(families, guard)), "gfsa"), show=1)
    assert (len(result.interactions), len(result.conditions)) == (256, succeeding)


def test_too_many_scenarios_are_counted_not_listed():
    result = verify.mediate(verify.parse(families.mismatched(40), "gfsa"))
    assert result.verdict == "unknown"
    assert f"{4**40:,} combinations" in result.message


def test_a_guard_of_many_conjuncts_is_decided_and_shortened_for_display():
    def model(value):
        guard = " and ".join(f"m.v != {n}" for n in range(400))
        return parties(chain(f"!m [{guard}]"), chain(f"?m [m.v == {value}]"), declarations="message m(v: int)")

    result = verify.mediate(model(400))
    assert len(result.conditions[0]) == 401
    assert "and 351 more" in result.message
    assert "m.v != 77 and m.v == 77 contradict each other" in verify.mediate(model(77)).message


def test_many_alternatives():
    sender = "1;" + ";".join(f"0 -> 1 : !m{n}" for n in range(400))
    result = verify.mediate(parties(sender, chain("?m77")))
    assert [n for n, entry in enumerate(result.interactions) if entry["result"] == "succeeds"] == [77]


def test_combinations_are_traced_back_across_families():
    model = verify.parse(families.alternating(3, families.thresholds), "gfsa")
    together = verify.mediate(model).to_json()
    with tuned(family=5):
        apart = pickle.loads(pickle.dumps(verify.mediate(model).value.fields))
    assert apart["conditions"] == together["conditions"]
    assert [entry["result"] for entry in apart["interactions"]] == [
        entry["result"] for entry in together["interactions"]
    ]


def test_long_protocols():
    assert verify.mediate(parties(*(chain(*(f"{sign}m{n}" for n in range(1500))) for sign in "!?"))).holds


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("shop1.gfsa --expect ToyItem", "did you mean 'ToyItems'"),
        ("shop1.gfsa --evidence custinfo", "did you mean 'CustInfo'"),
        ("shop1.gfsa --evidence CustInfo --adapter forward", "uses no evidence"),
        ("requestor.gfsa", "given twice"),
        ("", "two or more parties"),
        ("shop1.gfsa --show 0", "at least 1"),
        ("shop1.gfsa --emit shop2.gfsa", "cannot make the folder"),
    ],
)
def test_bad_usage(toyshop, cli, arguments, complaint):
    result = cli(f"mediate requestor.gfsa {arguments}")
    assert result.status == 2
    assert complaint in result.err


def test_emitting_overwrites_no_input_and_then_writes_nothing(specs, tmp_path):
    (given := tmp_path / "mediated.gfsa").write_text(text := (specs / "toyshop/shop1.gfsa").read_text())
    with pytest.raises(verify.InputError, match="also an input"):
        verify.mediate(specs / "toyshop/requestor.gfsa", given, emit=tmp_path)
    assert (list(tmp_path.iterdir()), given.read_text()) == ([given], text)


def test_each_success_is_emitted(toyshop, tmp_path):
    result = verify.mediate("requestor.gfsa", "shop1.gfsa", emit=tmp_path / "out")
    assert [(e["interaction"], e["synchronizable"]) for e in result.emitted] == [(3, "holds"), (8, "holds")]
    assert all(verify.terminates(e["system"]) and verify.info(e["adapter"]) for e in result.emitted)


def test_waiting_for_a_real_message_can_break_synchronizability(specs, tmp_path):
    """Against the paper's Theorem 1: with a queue, the shop sends the goods without waiting for the adapter."""
    result = verify.mediate(specs / "toyshop/early-delivery.gfsa", emit=tmp_path)
    assert (result.verdict, result.synchronizable) == ("holds", "fails")


def test_a_state_that_sends_and_receives_can_break_synchronizability(tmp_path):
    model = parties("1; 0 -> 0 : ?b; 0 -> 1 : !a", chain("!b", "?a"))
    result = verify.mediate(model, expect="b", emit=tmp_path)
    assert (result.verdict, result.synchronizable) == ("holds", "fails")


def test_the_output_does_not_depend_on_the_hash_seed(toyshop):
    command = [sys.executable, "-m", "verify", "mediate", "requestor.gfsa", "shop3.gfsa", "--json"]
    runs = (subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": s}, capture_output=True) for s in "12")
    assert len({run.stdout for run in runs if run.returncode == 0}) == 1


def test_files_must_agree_on_fields(specs):
    other = parties(chain("?Price"), declarations="message Price(cents: int)")
    with pytest.raises(verify.InputError, match=r"disagree on the fields of 'Price'"):
        verify.mediate(specs / "toyshop/requestor.gfsa", other)


def test_ranking_prefers_the_shop_that_needs_no_evidence(toyshop):
    shops = ["shop2.gfsa", "shop3.gfsa", "terse-shop.gfsa", "shop1.gfsa"]
    ranking = verify.rank("requestor.gfsa", *shops, expect=["ToyItems"]).ranking
    assert [(entry["name"], entry["global"]) for entry in ranking if entry["compatible"]] == [("TS1", 0.5)]
    ranking = verify.rank("requestor.gfsa", *shops, expect=["ToyItems"], evidence=["CustInfo"]).ranking
    assert {entry["name"] for entry in ranking if entry["compatible"]} == {"TS1", "TS2"}


def test_the_emitted_adapter_joins_the_toy_shop(toyshop, tmp_path):
    verify.mediate("requestor.bpel", "shop1.bpel", expect="ToyItems", emit=tmp_path)
    adapter = tmp_path / "adapter.bpel"
    assert verify.terminates(adapter, *(f"{tmp_path}/mediated.gfsa:{name}" for name in ("REQ", "TS1"))).holds
    wire = {"REQ.shop": "Adapter", "TS1.client": "Adapter", "Adapter.REQ": "REQ", "Adapter.TS1": "TS1"}
    never = "G !(ToyItems & F final)"
    assert verify.ltl("requestor.bpel", "shop1.bpel", formula=never).holds
    assert verify.ltl("requestor.bpel", "shop1.bpel", adapter, wire=wire, formula=never).verdict == "fails"


def test_a_condition_is_a_partys_own_once_it_is_forgotten():
    undone = parties(chain("?a", "!b forgets X"), chain("!a [X]", "?b", "!c [not X]"), declarations="condition X")
    assert verify.mediate(undone).witness.kind == "contradiction"
    apart = parties(chain("!a [X]", "?b forgets X", "!c [not X]"), chain("?a [X]", "!b"), declarations="condition X")
    assert verify.mediate(apart).values == {"[X#1]": True, "[X]": False}


def test_a_false_guard_hides_no_dead_end_of_a_party_that_was_final():
    """If B gets the mock-up, A cannot take its `else`, and meanwhile B reads the real b."""
    first = chain("!go", "?a", "!b", "!z [else]") + "; 3 -> 4 : !y [a.v == 1]"
    second = "3; 0 -> 1 : ?go; 1 -> 2 : ?b; 2 -> 3 : !a [a.v == 1]; 3 -> 4 : ?b"
    result = verify.mediate(parties(first, second, declarations="message a(v: int)"))
    assert [entry["result"] for entry in result.interactions] == ["fails", "fails"]


@pytest.mark.parametrize(("limit", "verdict"), [(2, "holds"), (0, "fails")])
def test_a_variable_keeps_what_an_earlier_instance_said(limit, verdict):
    text = f"""
        message m(x: int)
        variable first: int
        party A
        initial 0
        final 2
        0 -> 1 : !m [m.x > 0]
        1 -> 2 : !m [m.x < 0]
        party B
        initial 0
        final 3
        0 -> 1 : ?m sets first [m.x]
        1 -> 2 : ?m
        2 -> 3 : tau [$first < {limit}]
    """
    assert verify.mediate(verify.parse(text, "gfsa")).verdict == verdict
