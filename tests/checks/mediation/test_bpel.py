"""What is particular to BPEL: flows, silent choices, requests with responses, and the environment."""

from functools import partial

import pytest

import verify


def process(name, body):
    variables = "".join(f'<variable name="{variable}" messageType="m"/>' for variable in "vwxyz")
    return verify.parse(f'<process name="{name}"><variables>{variables}</variables>{body}</process>', "bpel", path=name)


def seq(*activities):
    return f"<sequence>{''.join(activities)}</sequence>"


def flow(*activities):
    return f"<flow>{''.join(activities)}</flow>"


def get(operation, variable="z", link="p"):
    return f'<receive partnerLink="{link}" operation="{operation}" variable="{variable}"/>'


def put(operation, variable="y", link="p"):
    return f'<invoke partnerLink="{link}" operation="{operation}" inputVariable="{variable}"/>'


def call(operation, link="p"):
    return f'<invoke partnerLink="{link}" operation="{operation}" inputVariable="y" outputVariable="x"/>'


def reply(operation, variable="y", link="p"):
    return f'<reply partnerLink="{link}" operation="{operation}" variable="{variable}"/>'


def choice(*branches):
    """Conditions and activities in turn, and last what happens otherwise."""
    condition, activity, *others = branches
    more = (f"<elseif><condition>{c}</condition>{a}</elseif>" for c, a in zip(others[::2], others[1::2], strict=False))
    return f"<if><condition>{condition}</condition>{activity}{''.join(more)}<else>{others[-1]}</else></if>"


def note(number):
    return f"<assign><copy><from>{number}</from><to>$w.note</to></copy></assign>"


def mediate(first, second, **options):
    return verify.mediate(process("A", first), process("B", second), **options)


@pytest.mark.parametrize("shop", ["shop1", "shop2", "shop3"])
@pytest.mark.parametrize("expect", ["ToyItems", "Cancelled"])
@pytest.mark.parametrize("options", [{}, {"adapter": "forward"}, {"evidence": ["CustInfo"]}], ids=str)
def test_the_toy_shop_has_the_same_verdicts_in_both_notations(specs, shop, expect, options):
    automata, workflows = (
        verify.mediate(*(specs / f"toyshop/{name}.{kind}" for name in ("requestor", shop)), expect=expect, **options)
        for kind in ("gfsa", "bpel")
    )
    assert workflows.verdict == automata.verdict
    assert len(workflows.conditions) == len(automata.conditions)


def test_a_flow_is_no_choice_and_a_choice_in_it_counts_once():
    branching = flow(choice("$v.n &gt; 1", put("a"), put("b")), put("c"), put("d"))
    result = mediate(seq(get("go", "v"), branching), seq(put("go"), get("d"), get("c"), get("a")), adapter="forward")
    assert result.scenarios == {"A": 2, "B": 1}
    assert result.conditions == [["go.n > 1"]]


def test_a_concurrent_activity_does_not_come_after_a_receive():
    client = seq(put("go"), put("b"), get("c"))
    last = seq(get("go"), flow(get("a", "v"), seq(get("x", "w"), get("b"), put("c"))))
    assert "it is the last activity" in mediate(client, last).message
    assert mediate(client, seq(last, put("bye"))).holds


def test_silent_choices_count_once_and_need_no_condition():
    server = seq(get("go", "v"), choice("$v.n &gt; 1", note(1), note(2)), choice("$v.m", note(3), note(4)), put("a"))
    result = mediate(seq(put("go"), get("a")), server)
    assert (result.scenarios, result.conditions) == ({"A": 1, "B": 1}, [[]])


def test_only_the_branches_that_read_a_mockup_are_lost():
    cascade = choice("$w.vip", put("a"), "$v.n &gt; 1", put("b"), put("c"))
    result = mediate(seq(put("go"), get("b")), seq(get("go", "v"), get("info", "w"), cascade), expect="b")
    assert result.conditions == [["go.n > 1"]]
    assert (
        mediate(seq(put("go"), get("a")), seq(get("go", "v"), get("info", "w"), cascade), expect="a").verdict == "fails"
    )


def test_an_opaque_condition_cannot_read_a_mockup():
    server = seq(get("go"), get("info", "w"), choice("contains($w.name, 'x')", put("a"), put("b")))
    assert mediate(seq(put("go"), get("a")), server, expect="a").verdict == "fails"
    assert mediate(seq(put("go"), get("b")), server, expect="b").holds


def test_data_that_flows_into_a_send_is_needed():
    client = seq(put("go"), get("a"))
    assert mediate(client, seq(get("go"), get("info", "w"), put("a", "y"))).holds
    assert "needs it" in mediate(client, seq(get("go"), get("info", "w"), put("a", "w"))).message


def test_an_acknowledgement_is_known_by_its_name():
    result = mediate(seq(put("order"), get("orderAck")), get("order"))
    assert result.holds
    assert "orderAck acknowledges order" in result.message
    assert mediate(seq(put("order"), get("orderTrack")), get("order")).verdict == "fails"


def test_a_request_passed_on_is_not_taken_for_its_response():
    client = process("A", call("order"))
    broker = process("B", seq(get("order"), get("release"), call("order", "q"), reply("order")))
    supplier = process("C", seq(get("order"), reply("order")))
    wire = {"A.p": "B", "B.p": "A", "B.q": "C", "C.p": "B"}
    result = verify.mediate(client, broker, supplier, adapter="forward", wire=wire)
    assert "A waits for order" in result.message
    assert "C waits for order" in result.message


def test_the_environment_answers_where_it_is_addressed():
    result = mediate(seq(put("go"), get("a")), seq(get("go"), call("check", "bank"), put("a", "x")), adapter="forward")
    assert result.holds


def test_beside_an_automaton_the_environment_does_not_stand_in():
    shop = process("Shop", seq(get("order"), get("payment"), put("goods")))
    client = verify.parse("party C\ninitial 0\nfinal 2\n0 -> 1 : !order\n1 -> 2 : ?goods", "gfsa")
    assert verify.mediate(client, shop, adapter="forward").verdict == "fails"
    assert verify.mediate(client, shop).interactions[0]["invented"] == ["payment"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (seq(call("ask"), put("info")), seq(get("ask"), reply("ask"), get("info"))),
        (seq(call("ask"), put("info")), seq(get("ask"), get("info", "w"), reply("ask"))),
        (seq(put("go"), flow(put("a"), put("b")), get("c")), seq(get("go"), get("b"), get("a"), put("c"))),
    ],
    ids=["call", "mock-up", "flow"],
)
def test_the_processes_finish_when_wired_to_their_adapter(tmp_path, first, second):
    processes = process("A", first), process("B", second)
    assert verify.mediate(*processes, emit=tmp_path).emitted[0]["terminates"] == "holds"
    wire = {"A.p": "Adapter", "B.p": "Adapter", "Adapter.A": "A", "Adapter.B": "B"}
    assert verify.terminates(*processes, tmp_path / "adapter.bpel", wire=wire).holds


def test_processes_that_share_nothing_are_not_served_by_the_environment():
    first, second = seq(put("a"), get("b")), seq(get("c"), put("d"))
    with pytest.raises(verify.InputError, match=r"--wire A\.p=B"):
        mediate(first, second)
    assert mediate(first, second, wire={"A.p": "B", "B.p": "A"}).verdict == "fails"


def test_a_declaration_beside_a_process_gives_its_fields_their_sorts():
    shop = process("Shop", seq(get("order", "v"), choice("$v.n &gt; 1 and $v.n &lt; 2", put("yes"), put("no"))))

    def client(sort):
        steps = "0 -> 1 : !order\n1 -> 2 : ?yes"
        return verify.parse(f"message order(n: {sort})\nparty C\ninitial 0\nfinal 2\n{steps}", "gfsa")

    assert verify.mediate(client("real"), shop).holds
    assert verify.mediate(client("int"), shop).verdict == "fails"
    with pytest.raises(verify.InputError, match=r"disagree on order\.n"):
        verify.mediate(client("bool"), shop)


@pytest.mark.parametrize("adapter", ["forward", "mockup"])
def test_more_instances_than_the_bound_leave_the_verdict_open(adapter):
    handler = f'<onEvent partnerLink="p" operation="e" variable="q"><scope>{seq(put("r"), get("k"))}</scope></onEvent>'
    server = process("P", seq(get("go"), f"<scope><eventHandlers>{handler}</eventHandlers>{get('end')}</scope>"))
    actions = ["!go", *["!e"] * 3, *["?r"] * 3, *["!k"] * 3, "!end"]
    steps = "".join(f"{n} -> {n + 1} : {action}\n" for n, action in enumerate(actions))
    client = verify.parse(f"initial 0\nfinal {len(actions)}\n{steps}", "gfsa")
    cut = verify.mediate(server, client, adapter=adapter, bound=2)
    assert cut.verdict == "unknown"
    assert "--bound" in cut.message
    assert verify.mediate(server, client, adapter="forward", bound=3).holds


@pytest.mark.parametrize(
    ("before", "passed_on", "verdict"), [("order", "y", "holds"), ("order", "z", "fails"), ("other", "y", "fails")]
)
def test_a_name_makes_an_acknowledgement_only_of_what_answers_the_party_and_carries_nothing(before, passed_on, verdict):
    client = seq(put(before), get("orderAck"), put("pay", passed_on))
    server = seq(get("order") if before == "order" else seq(put("order"), get("other")), get("pay"))
    assert mediate(client, server, adapter="evidence").verdict == verdict


@pytest.mark.parametrize(
    "question", [verify.compat, partial(verify.mediate, adapter="forward")], ids=["compat", "mediate"]
)
def test_a_call_that_starts_a_second_instance_is_no_failure(question):
    server = process("B", seq(get("ask"), put("answer")))
    once = put("ask"), get("answer")
    for calls in (once * 2, (put("ask"), put("ask"), get("answer"), get("answer"))):
        client = process("A", seq(*calls))
        assert verify.terminates(client, server)
        result = question(client, server)
        assert result.verdict == "unknown" and "second instance of B" in result.message
    assert question(process("A", seq(*once)), server)
    assert question(process("A", seq(*once, get("answer"))), server).verdict == "fails"
    assert question(process("A", seq(*once * 2)), process("B", seq(*[get("ask"), put("answer")] * 2)))


def test_the_witness_is_a_failure_that_some_data_leads_to():
    server = seq(get("go", "v"), choice("$v.n mod 2 = 3", seq(put("a"), put("b"), get("k")), get("j")), put("c"))
    result = mediate(seq(put("go"), get("c")), server, adapter="forward")
    assert result.verdict == "fails" and "B waits for j." in [remark.text for remark in result.witness.findings]
