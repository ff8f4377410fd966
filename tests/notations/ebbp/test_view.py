"""The rule by which a process is viewed in a choreography's actions."""

import pytest

import verify
from tests.oracles.workflows import get, let, process, reply, send, seq, tag, when

ORDER = """<ProcessSpecification xmlns:st="urn:verify:ebbp-st"><BusinessCollaboration name="C">
<Start><ToLink toBusinessStateRef="open"/></Start>
<st:SharedState name="open" nameID="open">
  <ToLink toBusinessStateRef="o"/><st:Timeout toBusinessStateRef="no"/></st:SharedState>
<BusinessTransactionActivity name="order" nameID="o"/>
<Decision name="order"><FromLink fromBusinessStateRef="o"/>
  <ToLink toBusinessStateRef="yes"><ConditionExpression name="BS" expression="Success"/></ToLink>
  <ToLink toBusinessStateRef="no"><ConditionExpression name="TF" expression="Failure"/></ToLink>
</Decision>
<Success name="Won" nameID="yes"/><Failure name="Lost" nameID="no"/>
</BusinessCollaboration></ProcessSpecification>"""

WON, LOST = '<empty name="Won"/>', '<empty name="Lost"/>'
PASS, ASK = send("order", link="back"), send("check", link="back", outputVariable="r")
DECIDE = when("$r.outcome = 'Success'", WON, LOST)
START = get("start", link="back", createInstance="yes")


def waiting(*body, operation="order", time="<for>'P1D'</for>", late=LOST):
    return tag("pick", get(operation, seq(*body), element="onMessage"), tag("onAlarm", time, late))


def check(*body, **options):
    return verify.bisim(verify.parse(ORDER, "ebbp"), process(seq(START, *body)), **options)


UNTIL = "<until>$due</until>"
CONFORMING = {
    "plain": [waiting(PASS, ASK, DECIDE)],
    "deadline": [let("due", "my:later()"), waiting(PASS, ASK, DECIDE, time=UNTIL)],
    "the forward answers": [waiting(send("order", link="back", outputVariable="r"), DECIDE)],
    "forward and ask at once": [waiting(tag("flow", PASS, ASK), DECIDE)],
    "two ifs": [waiting(PASS, ASK, when("$r.outcome != 'Success'", LOST), when("$r.outcome = 'Success'", WON))],
    "a copied test": [waiting(PASS, ASK, let("ok", "$r.outcome = 'Success'"), when("$ok", WON, LOST))],
    "string functions": [waiting(PASS, ASK, when("starts-with(normalize-space($r.outcome), 'Su')", WON, LOST))],
    "a reply": [waiting(PASS, reply("order"), ASK, DECIDE)],
    "logging": [when("$debug", send("log", link="back")), waiting(PASS, ASK, DECIDE)],
    "one condition twice": [waiting(when("$early", PASS), ASK, when("not($early)", PASS), DECIDE)],
    "a named scope": [waiting(PASS, ASK, when("$r.outcome = 'Success'", tag("scope", WON, name="Won"), LOST))],
}
BROKEN = {
    "no forward": ([waiting(ASK, DECIDE)], "was not passed on"),
    "forward on the same link": ([waiting(send("order"), ASK, DECIDE)], "p!order"),
    "forward after the decision": ([waiting(ASK, DECIDE, PASS)], "unforwarded_order"),
    "forward twice": ([waiting(PASS, PASS, ASK, DECIDE)], "back!order"),
    "forward now and then": ([waiting(when("$mood", PASS), ASK, DECIDE)], "unforwarded_order"),
    "two replies": ([waiting(PASS, reply("order"), reply("order"), ASK, DECIDE)], "missingRequest"),
    "a receive that can block": ([waiting(PASS, get("approval"), ASK, DECIDE)], "p?approval"),
    "an answer from before": ([ASK, waiting(PASS, DECIDE)], "dec_order"),
    "no test": ([waiting(PASS, ASK, WON)], "end_Won"),
    "a misspelt value": ([waiting(PASS, ASK, when("$r.outcome = 'Sucess'", WON, LOST))], "dec_order_BS"),
    "another part": (
        [waiting(PASS, ASK, when("$r.outcome = 'Success'", when("$r.other = 'x'", WON, LOST), LOST))],
        "end_Lost",
    ),
    "no timer": ([waiting(PASS, ASK, DECIDE, time=UNTIL)], "start_timer"),
    "a fault": (
        [tag("scope", tag("faultHandlers", tag("catchAll", LOST)), waiting(PASS, ASK, DECIDE))],
        "each fault that a handler",
    ),
    "an exit": ([waiting(PASS, ASK, when("$tired", "<exit/>"), DECIDE)], "$tired"),
}


@pytest.mark.parametrize("body", CONFORMING.values(), ids=CONFORMING)
def test_conforming(body):
    assert check(*body).holds


@pytest.mark.parametrize(("body", "words"), BROKEN.values(), ids=BROKEN)
def test_not_conforming(body, words):
    result = check(*body)
    assert result.verdict == "fails"
    assert words in result.message


def test_map(tmp_path):
    decide = when("$r.outcome = 'OK'", '<empty name="Finish"/>', LOST)
    body = waiting(send("place", link="back"), get("ping"), ASK, decide, operation="place")
    names = tmp_path / "names.map"
    names.write_text("# ours = theirs\norder = place\nWon=Finish\nSuccess = OK  # a value\ntau = ping\n")
    assert check(body).verdict == "fails"
    assert check(body, map=names).holds
    for text, message in [("ordre = place", "did you mean 'order'"), ("order", "choreography name = process name")]:
        names.write_text(text)
        with pytest.raises(verify.InputError, match=message):
            check(body, map=names)


def test_the_result_says_what_it_did_not_compare():
    message = check(waiting(PASS, ASK, DECIDE)).message
    assert "Durations, and the direction of each transaction, are not compared" in message
    assert "order comes on the link 'p' and goes on 'back'" in message


def test_the_view_converts_to_ccs_with_the_users_names(specs, tmp_path):
    choreography, output = specs / "b2b" / "purchase.ebbp", tmp_path / "seller.ccs"
    verify.convert(specs / "b2b" / "seller.bpel", choreography=choreography, output=output)
    assert "ReceivedQuote_pick = " in output.read_text()
    assert verify.bisim(choreography, output, equivalence="strong").holds


def test_parallel_transactions():
    def activity(name):
        branches = "".join(
            f'<ToLink toBusinessStateRef="j"><ConditionExpression expression="{guard}"/></ToLink>' for guard in "YN"
        )
        decision = f'<Decision><FromLink fromBusinessStateRef="{name}"/>{branches}</Decision>'
        return f'<BusinessTransactionActivity name="{name}" nameID="{name}"/>{decision}'

    def branch(name):
        ask = send("check", link="back", outputVariable=name)
        return seq(get(name), send(name, link="back"), ask, when(f"${name}.outcome = 'Y'", "<empty/>"))

    choreography = verify.parse(
        f"""<ProcessSpecification><BusinessCollaboration name="C"><Start><ToLink toBusinessStateRef="f"/></Start>
        <Fork nameID="f"><ToLink toBusinessStateRef="a"/><ToLink toBusinessStateRef="b"/></Fork>
        {activity("a")}{activity("b")}<Join nameID="j"><ToLink toBusinessStateRef="e"/></Join>
        <Success name="Won" nameID="e"/></BusinessCollaboration></ProcessSpecification>""",
        "ebbp",
    )
    assert verify.bisim(choreography, process(seq(START, tag("flow", branch("a"), branch("b")), WON))).holds
    assert verify.bisim(choreography, process(seq(START, branch("a"), branch("b"), WON))).verdict == "fails"
