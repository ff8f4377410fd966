"""Verdicts that depend on XPath's own values, on the standard faults, and on what a loop's data allows."""

import pytest

import verify
from tests.notations.bpel.test_constructs import A, for_each, scope, throw, variables
from tests.notations.bpel.test_systems import call, start, system
from tests.oracles.workflows import condition, get, let, loop, process, reply, send, seq, tag, when

Q = get("q", variable="v")
ASK = get("ask", variable="v", createInstance="yes")


def can_pass(condition, *before):
    return {"fails": True, "holds": False}.get(
        verify.ltl(process(seq(Q, *before, when(condition, A))), formula="G !a").verdict
    )


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("19.99 * 100 = 1999", False),
        ("0.1 + 0.2 > 0.3", True),
        ("number('x') != number('x')", True),
        ("-5 mod 2 = -1 and round(-2.5) = -2", True),
        ("substring('12345', 1.5, 2.6) = '234'", True),
        ("$v.n > 5 and $v.n < 3", False),
        ("$v.p/n > 5 and $v.p/n < 3", True),
        ("not($v.p/n = 1) and not($v.p/n != 1)", True),
        ("$v.p/n > 3 and 3 > $v.p/n", True),
        ("3 < $v.p/n and $v.p/n < 3", True),
        ("$v.p/n > 5 and not(3 < $v.p/n)", False),
        ("$v.p/n = 1 and not($v.p/n)", False),
        ("count($v.p/n) < 0", False),
        ("my:f($v) and not(my:g($v))", True),
    ],
)
def test_a_condition_has_the_value_that_xpath_gives_it(condition, expected):
    assert can_pass(condition) is expected


def test_a_message_keeps_its_values_after_another_of_its_name():
    assert can_pass("$v.n < 3", when("$v.n < 5", "<exit/>"), get("q", variable="w")) is False


def test_the_answer_of_a_foreign_function_stays_in_its_variable():
    assert can_pass("$n < 3", let("n", "my:f()"), when("$n < 5", "<exit/>")) is False


@pytest.mark.parametrize(("test", "verdict"), [("$r.n = 5", "holds"), ("$r.n = 4", "fails")])
def test_a_reply_is_computed_from_its_request(test, verdict):
    client = seq(let("m.n", "4"), send("ask", inputVariable="m", outputVariable="r"), when(test, send("ok", link="u")))
    server = seq(ASK, let("out.n", "$v.n + 1"), reply("ask", variable="out"))
    assert verify.ltl(*system(C=client, S=server), formula="F ok").verdict == verdict


@pytest.mark.parametrize(
    ("fault", "body"),
    [
        ("uninitializedVariable", variables(m="messageType=my:m") + seq(let("m.a", "1"), let("n", "$m.b"))),
        ("missingReply", seq(ASK, when("$v.n > 1", "<exit/>"), reply("ask"))),
        ("missingRequest", seq(ASK, reply("ask"), reply("ask"))),
        ("conflictingRequest", seq(ASK, get("ask"), reply("ask"))),
        ("conflictingReceive", seq(Q, tag("flow", get("r"), get("r")))),
        ("invalidBranchCondition", seq(Q, for_each("1", "$v.n", scope(A), enough="2"))),
    ],
)
def test_a_standard_fault_crashes_a_process_and_spares_a_sketch(fault, body):
    assert verify.terminates(process(body)).verdict == "fails"
    assert verify.terminates(process(body), allow_fault=[fault]).holds
    assert verify.terminates(process(body, namespace="http://docs.oasis-open.org/wsbpel/2.0/process/abstract")).holds


def test_a_crash_of_one_instance_outlasts_the_next():
    server = seq(start("ask"), reply("ask", "client"), when("my:bad()", throw()))
    parties = system(C=seq(call("ask"), call("ask")), S=server)
    assert verify.deadlock(*parties).holds
    assert verify.terminates(*parties).verdict == "fails"


@pytest.mark.parametrize(
    ("test", "body", "ends"),
    [
        ("not($n >= $v.n)", when("my:far()", let("n", "$n + 2"), let("n", "1 + $n")), True),
        ("$n < $v.n", seq(let("n", "$n + 2"), let("n", "$n - 1")), True),
        ("$n < $v.n", when("$v.more", let("n", "$n + 1")), False),
        ("$n < $v.n", seq(let("n", "$n + 1"), let("v.n", "$v.n + 1")), False),
        ("$n != $v.n", let("n", "$n + 1"), False),
    ],
)
def test_only_a_loop_that_nears_its_bound_is_proved_to_end(test, body, ends):
    assert verify.terminates(process(seq(Q, let("n", "0"), loop(test, body)))).holds == ends


def test_unobserved_branches_are_not_interleaved():
    branches = (when(f"$v.f{n} > 0", send(f"m{n}", outputVariable=f"r{n}")) for n in range(30))
    wide = process(seq(Q, tag("flow", *branches)))
    assert verify.terminates(wide).holds
    assert verify.ltl(wide, formula="G(m1 -> G !m0)").verdict == "fails"


def test_events_that_only_throw_need_no_bound():
    event = get("e", scope(seq(send("log", outputVariable="r"), when("my:bad()", throw()))), element="onEvent")
    body = process(seq(Q, scope(tag("eventHandlers", event), get("done"), catch="<empty/>")))
    assert verify.terminates(body, bound=2).holds


COUNT = let("n", "$n + 1")


def until(test, body):
    return tag("repeatUntil", body, condition(test))


def literal(target, text):
    return tag("assign", tag("copy", tag("from", tag("literal", text)), tag("to", f"${target}")))


@pytest.mark.parametrize(
    ("bound", "ends_while", "ends_until"),
    [
        ("$v.n", True, True),
        ("ceiling($v.n div 10) * 2", True, True),
        ("my:f()", True, True),
        ("'ten'", True, False),
        ("concat($v.n, 'x')", True, False),
        ("$v.n mod $v.m", True, False),
        ("$v.n div $v.m", False, False),
        ("1 div 0", False, False),
    ],
)
def test_a_counter_never_reaches_infinity_or_nan(bound, ends_while, ends_until):
    for repeated, ends in [(loop("$n < $most", COUNT), ends_while), (until("$n >= $most", COUNT), ends_until)]:
        assert verify.terminates(process(seq(Q, let("n", "0"), let("most", bound), repeated))).holds == ends


def test_a_counter_stalls_where_doubles_cannot_show_its_step():
    assert verify.terminates(process(seq(Q, let("n", str(2**53)), loop("$n < $v.n", COUNT)))).verdict == "unknown"


@pytest.mark.parametrize(("sent", "ends"), [("3", True), ("'three'", False), ("concat(my:f(), 'x')", False)])
def test_a_bound_that_a_given_process_sends_is_not_taken_to_be_a_number(sent, ends):
    client = seq(let("m.n", sent), send("ask", inputVariable="m", outputVariable="r"))
    server = seq(ASK, let("n", "0"), until("$n >= $v.n", COUNT), reply("ask"))
    assert verify.terminates(*system(C=client, S=server)).holds == ends


@pytest.mark.parametrize(
    ("place", "test"),
    [("m/a[. = 1]", "not($m/a[. = 1])"), ("m/a[b = 1]/b", "not($m/a[b = 1]/b = 5)"), ("m/a[b = 1]/c", "$m/a/c = 5")],
)
def test_a_copy_can_change_what_its_own_path_selects(place, test):
    assert can_pass(test, literal("m", "<r xmlns=''><a><b>1</b><c/></a></r>"), let(place, "5"))


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        ("$v.n > 1 and $x = 1", "holds"),
        ("not($v.n <= 1 or $x = 1)", "holds"),
        ("$v.n > 0 and $x = 1", "fails"),
        ("$x = 1 or true()", "fails"),
        ("true() or $x = 1", "holds"),
    ],
)
def test_and_and_or_read_an_operand_only_if_they_need_it(test, verdict):
    body = variables(x="type=my:t") + seq(Q, when("$v.n > 1", let("x", "1")), when(test, A))
    assert verify.terminates(process(body)).verdict == verdict


@pytest.mark.parametrize(("content", "verdict"), [("<n>1</n>", "holds"), ("<k>1</k>", "fails"), ("<n/><n/>", "fails")])
def test_a_copy_faults_on_what_a_given_process_leaves_out(content, verdict):
    fill, ask = literal("m.p", f"<o xmlns=''>{content}</o>"), send("ask", inputVariable="m", outputVariable="r")
    asking = system(C=seq(fill, ask), S=seq(ASK, let("x", "$v.p/n"), reply("ask")))
    answering = system(C=seq(call("ask"), let("x", "$answer.p/n")), S=seq(ASK, fill, reply("ask", variable="m")))
    assert verify.deadlock(*asking).verdict == verdict
    assert verify.terminates(*answering).verdict == verdict


def test_a_copy_that_a_test_protects_does_not_fault():
    client = seq(literal("m.p", "<o xmlns=''/>"), send("ask", inputVariable="m", outputVariable="r"))
    assert verify.terminates(*system(C=client, S=seq(ASK, when("$v.p/n", let("x", "$v.p/n")), reply("ask")))).holds


@pytest.mark.parametrize(("duration", "verdict"), [("PT1H", "holds"), ("P1DT0.5S", "holds"), ("P1H", "fails")])
def test_a_wait_or_alarm_needs_a_duration(duration, verdict):
    time = tag("for", f"'{duration}'")
    alarm = tag("onAlarm", time, scope(A))
    pick, event = tag("pick", get("r", A, element="onMessage"), alarm), scope(tag("eventHandlers", alarm), get("r"))
    for waiting in (tag("wait", time), pick, event):
        assert verify.terminates(process(seq(Q, waiting))).verdict == verdict


@pytest.mark.parametrize(
    ("formula", "bound", "verdict"), [("G !a", 4, "unknown"), ("G !a", 7, "fails"), ("F ?q", 4, "holds")]
)
def test_a_message_that_is_sent_only_beyond_the_bound_is_not_impossible(formula, bound, verdict):
    rounds = seq(loop("my:more()", scope(send("b"), undo=COUNT)), throw())
    body = seq(Q, let("n", "0"), scope(rounds, catch=seq("<compensate/>", when("$n = 7", A))))
    assert verify.ltl(process(body), formula=formula, bound=bound).verdict == verdict


def test_no_number_passes_a_test_against_no_node():
    polling = until("$w.n >= $v.p/n", get("r", variable="w"))
    assert verify.terminates(process(seq(Q, polling))).verdict == "fails"


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("<from>$m/id</from>", "holds"),
        ("<from>$m/order/id</from>", "fails"),
        ('<from variable="m"><query>/order/id</query></from>', "holds"),
    ],
)
def test_a_variable_is_its_element_and_not_a_document_around_it(source, verdict):
    fill, read = literal("m", "<order xmlns=''><id>1</id></order>"), tag("assign", tag("copy", source, "<to>$x</to>"))
    assert verify.terminates(process(variables(m="element=order") + seq(Q, fill, read))).verdict == verdict


@pytest.mark.parametrize(
    "condition",
    [
        "$v.p/a[2] > 3 and not($v.p/a[1])",
        "$v.p/a[1] > 5 and $v.p/a[1] < 3",
        "$v.n > 0.1 and $v.n < 0.10000000000000002",
    ],
)
def test_a_witness_has_no_message_that_cannot_be(condition):
    assert can_pass(condition) is not True


def test_a_node_set_can_have_any_number_of_values():
    assert can_pass(" and ".join(f"$v.p/n = {value}" for value in range(5))) is True
    assert can_pass(" and ".join(f"$v.p/n = {value}" for value in range(8))) is not False


XQUERY = 'expressionLanguage="urn:oasis:names:tc:wsbpel:2.0:sublang:xquery1.0"'


@pytest.mark.parametrize(
    ("value", "test", "verdict"),
    [
        ("for $x in (1) return 'a'", "$s != 'a'", "unknown"),
        ("'a'", "$s ne 'a'", "unknown"),
        ("'a'", "upper-case($s) != 'A'", "unknown"),
        ("'a'", "upper-case($s) = 'A'", "fails"),
        ("for $x in (1) return my:any()", "$s != 'a'", "fails"),
    ],
)
def test_xquery_is_no_free_choice(value, test, verdict):
    result = verify.terminates(process(seq(Q, let("s", value), when(test, throw())), attributes=XQUERY))
    assert result.verdict == verdict
    assert "(of " not in result.message


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (scope(seq(when("my:f()", throw()), reply("ask")), catch="<catchAll>\n<empty/></catchAll>"), "<catchAll>"),
        (when("my:f()", "\n" + reply("ask")), "<if>"),
    ],
)
def test_a_missing_reply_points_at_what_led_past_it(body, line):
    message = verify.terminates(process(seq(ASK, "\n", body))).message
    assert line in message.partition("has crashed with missingReply.")[2].splitlines()[1]


@pytest.mark.parametrize(("caught", "verdict"), [("my:f", "fails"), ("my:other", "holds")])
def test_a_callee_that_crashes_passes_on_only_its_own_fault(caught, verdict):
    client = call("ask", tag("catch", send("sorry", link="user"), faultName=caught))
    assert verify.ltl(*system(C=client, S=seq(start("ask"), throw())), formula="G !sorry").verdict == verdict


@pytest.mark.parametrize("before", ["", when("$v.n * $v.n != 9", "<exit/>")], ids=["exact", "added"])
def test_a_run_that_ends_in_a_crash_is_replayed_as_that(before):
    result = verify.ltl(process(seq(Q, before, A, throw(), send("b"))), formula="G(a -> F b)")
    assert result.verdict == "fails"
