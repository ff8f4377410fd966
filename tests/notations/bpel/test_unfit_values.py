"""Counts, times and parts that a process or a given partner gets wrong."""

import shutil

import pytest

import verify
from tests.notations.bpel.test_constructs import A, for_each, scope, variables
from tests.notations.bpel.test_systems import start, system
from tests.notations.bpel.test_truth import can_pass, literal
from tests.oracles.workflows import get, let, loop, process, reply, send, seq, tag, when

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
    assert verify.terminates(process(body)).verdict == "unknown"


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
    assert with_partner("100000000000000000000", counting("$v.n")) == "unknown"


@pytest.mark.parametrize(("text", "is_there"), [("''", False), ("'b'", True)])
def test_a_text_node_that_is_made_empty_is_gone(text, is_there):
    before = literal("m", "<o xmlns=''><n>a</n></o>"), let("m/n/text()", text)
    assert can_pass("$m/n/text()", *before) is is_there
    assert verify.terminates(process(seq(GO, *before, let("x", "$m/n/text()")))).holds is is_there


def in_a_loop(step, use):
    """`n` is lost after a few rounds."""
    return seq(GO, let("n", "40"), loop("my:more()", let("n", step)), use)


@pytest.mark.parametrize(("step", "verdict"), [("$n + 1", "holds"), ("$n - 1", "fails"), ("$n div 2", "fails")])
def test_a_count_that_a_loop_computes_is_checked(step, verdict):
    assert verify.terminates(process(in_a_loop(step, for_each("1", "$n", scope("<empty/>"))))).verdict == verdict


@pytest.mark.parametrize(
    ("date", "verdict"), [("2032-02-29", "holds"), ("2031-02-29", "fails"), ("2030-01-01x", "fails")]
)
def test_a_deadline_must_be_in_the_calendar(date, verdict):
    assert verify.terminates(process(seq(GO, tag("wait", tag("until", f"'{date}'"))))).verdict == verdict


@pytest.mark.parametrize(("bound", "verdict"), [("2", "holds"), ("-1", "fails")])
def test_a_partner_on_an_open_link_must_send_a_count(bound, verdict):
    parties = system(C=seq(let("m.n", bound), JOB), S=seq(TAKE, for_each("1", "$v.n", scope(OUT))))
    assert verify.terminates(*parties, open=["S.client"]).verdict == verdict


@pytest.mark.parametrize(("fields", "guard", "verdict"), [("", "", "holds"), ("(n: int)", "[job.n < 0]", "unknown")])
def test_what_an_automaton_sends_is_not_assumed_fit(fields, guard, verdict):
    client = verify.parse(f"message job{fields}\nparty C\ninitial a\nfinal b\na -> b : !job {guard}", "gfsa")
    assert verify.terminates(client, process(seq(TAKE, for_each("1", "$v.n", scope("<empty/>"))))).verdict == verdict


def test_a_partner_can_compute_a_bound_that_is_never_reached():
    assert with_partner("$q.n * 1000", counting("$v.n")) == "holds"
    assert with_partner("$q.n * 100000000000000000000", counting("$v.n")) == "unknown"


@pytest.mark.parametrize(("text", "verdict"), [("'b'", "holds"), ("''", "unknown")])
def test_a_partner_can_empty_a_text_node(text, verdict):
    use = literal("m", "<o xmlns=''><n>a</n></o>"), let("m/n/text()", "$v.n"), let("x", "$m/n/text()")
    assert with_partner(text, seq(*use)) == verdict


@pytest.mark.parametrize(("part", "verdict"), [("b", "holds"), ("a", "fails")])
def test_to_parts_must_give_the_parts_that_are_read(part, verdict):
    client = seq(GO, let("k", "1"), send("job", tag("toParts", tag("toPart", part=part, fromVariable="k")), link="s"))
    assert verify.terminates(*system(C=client, S=seq(TAKE, let("x", "$v.b")))).verdict == verdict


@pytest.mark.parametrize(("part", "verdict"), [("b", "holds"), ("a", "fails")])
def test_a_fault_must_have_the_parts_that_are_read(part, verdict):
    catch = tag("catch", let("x", "$f.b"), faultName="my:no", faultVariable="f", faultMessageType="my:m")
    client = seq(GO, send("job", catch, link="server", outputVariable="r"))
    refusal = reply("job", "client", faultName="my:no", variable="m")
    server = variables(m="messageType=my:m") + seq(TAKE, let(f"m.{part}", "1"), refusal)
    assert verify.terminates(*system(C=client, S=server)).verdict == verdict


@pytest.mark.parametrize(
    ("fill", "verdict"),
    [
        (literal("k", "<o xmlns=''><n>1</n></o>") + let("m.p", "$k"), "holds"),
        (literal("k", "<o xmlns=''><other>1</other></o>") + let("m.p", "$k"), "fails"),
        (let("m.p", "'text'"), "fails"),
    ],
)
def test_a_node_that_is_copied_must_have_been_sent(fill, verdict):
    server = seq(TAKE, let("w", "$v.p"), let("x", "$w/n"))
    assert verify.terminates(*system(C=seq(GO, fill, JOB), S=server)).verdict == verdict


def test_a_copy_of_a_literal_has_only_its_nodes():
    body = seq(GO, literal("k", "<o xmlns=''><n>1</n></o>"), let("m", "$k"), let("x", "$m/other"))
    assert verify.terminates(process(body)).verdict == "fails"


@pytest.mark.parametrize(("other", "verdict"), [("PT1S", "holds"), ("PT60M", "fails"), ("P1D", "fails")])
def test_of_two_alarms_the_later_never_rings(other, verdict):
    alarms = tag("onAlarm", tag("for", "'PT1H'"), OUT), tag("onAlarm", tag("for", f"'{other}'"), "<empty/>")
    assert verify.ltl(process(seq(GO, tag("pick", *alarms))), formula="G !a").verdict == verdict


@pytest.mark.parametrize(("bound", "verdict"), [("2", "holds"), ("-1", "unknown")])
def test_a_partner_behind_an_adapter_must_send_a_count(bound, verdict):
    server = seq(TAKE, for_each("1", "$v.n", scope("<empty/>")))
    assert verify.mediate(*system(C=seq(let("m.n", bound), JOB), S=server)).verdict == verdict


def test_a_header_is_not_the_payload(specs, tmp_path):
    shutil.copy(specs / "lint" / "quotes.wsdl", tmp_path)
    text = (specs / "lint" / "quotes.bpel").read_text().replace('"quote" part="price"', '"quote" header="trace"')
    (tmp_path / "quotes.bpel").write_text(text)
    assert "raises uninitializedVariable" in verify.terminates(tmp_path / "quotes.bpel").message


DECLARED = variables(m="messageType=my:m", k="element=my:k")


@pytest.mark.parametrize(
    ("fill", "verdict"),
    [
        (let("m.p/a", "1"), "fails"),
        (let("m.p/a", "1") + let("m.p/b/c", "1"), "holds"),
        (let("m.p/a", "1") + when("$q.n > 1", let("m.p/b", "1")), "fails"),
        (let("m.p/a", "1") + when("$q.n > 1", let("m.p/b", "1"), let("m.p/b/c", "2")), "holds"),
        (let("k/a", "1") + let("m.p", "$k"), "fails"),
        (let("m.p", "$q.p") + let("m.p/a", "1"), "holds"),
        (let("m.p", "$q.n + 1"), "fails"),
        (let("m.p/a", "1") + when("$q.n > 1", let("m.p", "$q.p")), "fails"),
        (let("m.p/a", "1") + let("y", "$m.p/b") + let("m.p/b", "1"), "fails"),
        (let("m.p", "'text'") + OUT + let("m.p", "$q.p"), "holds"),
    ],
)
def test_what_is_built_has_only_the_nodes_that_were_written(fill, verdict):
    assert verify.terminates(process(DECLARED + seq(GO, fill, let("x", "$m.p/b")))).verdict == verdict
    parties = system(C=DECLARED + seq(GO, fill, JOB), S=seq(TAKE, let("x", "$v.p/b")))
    assert verify.terminates(*parties).verdict == verdict


def test_a_literal_replaces_the_nodes_that_were_written():
    client = DECLARED + seq(GO, let("m.p/b", "1"), literal("m.p", "<o xmlns=''><a/></o>"), JOB)
    assert verify.terminates(*system(C=client, S=seq(TAKE, let("x", "$v.p/b")))).verdict == "fails"


def test_a_node_that_nothing_writes_is_no_count_and_no_time():
    for use in (for_each("1", "$m.p/b", scope(OUT)), tag("wait", tag("for", "$m.p/b"))):
        assert verify.terminates(process(DECLARED + seq(GO, let("m.p/a", "1"), use))).verdict == "fails"


def test_a_target_that_a_literal_lacks_is_not_created():
    result = verify.terminates(process(seq(GO, literal("m.p", "<o xmlns=''><a/></o>"), let("m.p/b", "1"))))
    assert result.verdict == "fails"
    assert "$m.p/b selects no nodes" in result.message


@pytest.mark.parametrize(
    ("duration", "verdict"),
    [("concat('PT', $q.n, 'H')", "holds"), ("concat('P', $q.n, 'H')", "unknown"), ("$q.n * 1000", "fails")],
)
def test_data_from_outside_cannot_mend_every_duration(duration, verdict):
    assert verify.terminates(process(seq(GO, tag("wait", tag("for", duration))))).verdict == verdict


@pytest.mark.parametrize(("count", "can_be_fit"), [("$q.n * $q.n", True), ("-1 - $q.n * $q.n", False)])
def test_data_from_outside_cannot_mend_every_count(count, can_be_fit):
    for steps in ([for_each("1", count, scope(OUT))], [let("x", count), for_each("1", "$x", scope(OUT))]):
        assert (verify.terminates(process(seq(GO, *steps))).verdict == "holds") == can_be_fit


@pytest.mark.parametrize(("duration", "verdict"), [("'PT1S'", "fails"), ("'PT2H'", "unknown")])
def test_a_partner_decides_which_alarm_is_the_first(duration, verdict):
    alarms = tag("onAlarm", tag("for", "$v.n"), OUT), tag("onAlarm", tag("for", "'PT1H'"), "<empty/>")
    parties = system(C=seq(GO, let("m.n", duration), JOB), S=seq(TAKE, tag("pick", *alarms)))
    result = verify.ltl(*parties, formula="G !a")
    assert result.verdict == verdict
    assert verdict == "fails" or "shortest duration" in result.message
    assert verify.terminates(*parties).holds
