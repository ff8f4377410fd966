"""Counts, times and parts that a process or a given partner gets wrong."""

import pytest

import verify
from tests.notations.bpel.test_constructs import A, for_each, scope, variables
from tests.notations.bpel.test_systems import start, system
from tests.notations.bpel.test_truth import can_pass, literal
from tests.oracles.workflows import get, let, loop, process, send, seq, tag

GO = start("go", link="user", variable="q")
TAKE = start("job", variable="v")
JOB = send("job", link="server", inputVariable="m")
OUT = send("a", link="out")


def waits(kind, time):
    alarm = tag("onAlarm", tag(kind, time), scope(OUT))
    return [
        tag("wait", tag(kind, time)),
        tag("pick", get("r", OUT, link="out", element="onMessage"), alarm),
        scope(tag("eventHandlers", alarm), get("r", link="out")),
    ]


def with_partner(value, use):
    return verify.terminates(*system(C=seq(GO, let("m.n", value), JOB), S=seq(TAKE, use))).verdict


@pytest.mark.parametrize(
    ("bound", "verdict"), [("2", "holds"), ("$q.n", "holds"), ("-1", "fails"), ("1.5", "fails"), ("'x'", "fails")]
)
def test_a_partner_must_send_a_count(bound, verdict):
    assert with_partner(bound, for_each("1", "$v.n", scope(OUT))) == verdict


@pytest.mark.parametrize(("duration", "verdict"), [("'PT1H'", "holds"), ("$q.n", "holds"), ("'P1H'", "fails")])
def test_a_partner_must_send_a_duration(duration, verdict):
    assert [with_partner(duration, waiting) for waiting in waits("for", "$v.n")] == [verdict] * 3


def test_a_count_is_followed_through_a_relay():
    relay = seq(start("pass", variable="m"), JOB)
    client = seq(GO, let("m.n", "-1"), send("pass", link="relay", inputVariable="m"))
    server = seq(TAKE, for_each("1", "$v.n", scope(OUT)))
    assert verify.terminates(*system(C=client, R=relay, S=server)).verdict == "fails"


@pytest.mark.parametrize(
    ("kind", "time", "verdict"),
    [
        ("for", "'PT1H'", "holds"),
        ("for", "$q.n", "holds"),
        ("for", "'P1H'", "fails"),
        ("for", "'2030-01-01'", "fails"),
        ("until", "'2030-01-01T00:00:00Z'", "holds"),
        ("until", "'PT1H'", "fails"),
    ],
)
def test_a_time_must_be_of_its_kind_wherever_it_is_held(kind, time, verdict):
    for waiting in (*waits(kind, time), *waits(kind, "$d")):
        assert verify.terminates(process(seq(GO, let("d", time), waiting))).verdict == verdict


def test_a_time_must_have_been_written():
    for waiting in waits("for", "$d"):
        assert verify.terminates(process(variables(d="type=my:t") + seq(GO, waiting))).verdict == "fails"


def test_the_value_in_a_declaration_comes_before_an_alarm():
    declared = tag("variables", tag("variable", tag("from", "'PT1H'"), name="d", type="my:t"))
    events = tag("eventHandlers", tag("onAlarm", tag("for", "$d"), scope(A)))
    assert verify.terminates(process(seq(GO, scope(declared, events, get("r"))))).holds


def test_an_alarm_that_is_set_does_not_fail_by_a_later_value():
    events = tag("eventHandlers", tag("onAlarm", tag("for", "$d"), scope(A)))
    body = seq(GO, let("d", "'PT1H'"), scope(events, seq(let("d", "'x'"), get("r"))))
    assert verify.terminates(process(body)).verdict != "fails"


@pytest.mark.parametrize(
    ("fill", "verdict"),
    [
        (let("m.b", "1"), "holds"),
        (let("m.a", "1"), "fails"),
        ("", "fails"),
        (let("k.b", "1") + let("m", "$k"), "holds"),
        (let("k.a", "1") + let("m", "$k"), "fails"),
    ],
)
def test_a_sender_must_write_the_parts_that_are_read(fill, verdict):
    client = variables(m="messageType=my:m", k="messageType=my:m") + seq(GO, fill, JOB)
    assert verify.terminates(*system(C=client, S=seq(TAKE, let("x", "$v.b")))).verdict == verdict


def counting(bound):
    return seq(let("i", "0"), loop(f"$i < {bound}", let("i", "$i + 1")))


@pytest.mark.parametrize(("bound", "is_assumed"), [("$q.n", True), ("3", False)])
def test_a_bound_from_outside_is_assumed_to_be_within_reach(bound, is_assumed):
    result = verify.terminates(process(seq(GO, counting(bound))))
    assert result.holds
    assert ("2^53" in str(result)) is is_assumed


def test_a_partner_can_send_a_bound_that_is_never_reached():
    assert with_partner("100000000000000000000", counting("$v.n")) != "holds"


@pytest.mark.parametrize(("text", "is_there"), [("''", False), ("'b'", True)])
def test_a_text_node_that_is_made_empty_is_gone(text, is_there):
    before = literal("m", "<o xmlns=''><n>a</n></o>"), let("m/n/text()", text)
    assert can_pass("$m/n/text()", *before) is is_there
    assert verify.terminates(process(seq(GO, *before, let("x", "$m/n/text()")))).holds is is_there
