"""The traces of each construct, as WS-BPEL 2.0 defines them."""

import pytest

import verify
from tests.oracles.workflows import OLD, condition, get, let, loop, process, reply, runs, send, seq, tag, when
from verify.data import syntax as guards
from verify.notations.bpel.semantics.party import party_of

A, B, C, D = map(send, "abcd")


def throw(name="my:f", **attributes):
    return tag("throw", faultName=name, **attributes)


def scope(*inside, catch=None, undo=None, stop=None, **attributes):
    handlers = [
        catch and tag("faultHandlers", catch if catch.startswith("<catch") else tag("catchAll", catch)),
        undo and tag("compensationHandler", undo),
        stop and tag("terminationHandler", stop),
    ]
    return tag("scope", *filter(None, handlers), *inside, **attributes)


def flow(links, *inside, **attributes):
    return tag("flow", tag("links", *(tag("link", name=link) for link in links.split())), *inside, **attributes)


def source(link, test=None):
    return tag("sources", tag("source", condition(test, "transitionCondition") if test else "", linkName=link))


def target(links, join=None):
    ends = [tag("target", linkName=link) for link in links.split()]
    return tag("targets", condition(join, "joinCondition") if join else "", *ends)


def for_each(first, last, *body, enough="", parallel="no", **attributes):
    bounds = tag("startCounterValue", first), tag("finalCounterValue", last)
    completion = enough and tag("completionCondition", tag("branches", enough, **attributes))
    return tag("forEach", *bounds, completion, *body, counterName="i", parallel=parallel)


def alarm(body, time="for"):
    return tag("onAlarm", tag(time, "'PT1S'"), body)


def variables(**types):
    return tag("variables", *(tag("variable", name=name, **dict([type.split("=")])) for name, type in types.items()))


COMPENSATE = "<compensate/>"
QUIET = {"suppressJoinFailure": "yes"}
X, Y = scope(A, undo=send("x"), name="X"), scope(B, undo=send("y"), name="Y")

CASES = {
    "sequence": (seq(A, "<empty/>", tag("wait", tag("for", "'P1D'")), "<validate/>", B), ["a b"]),
    "receive and reply": (seq(get("q"), reply("q")), ["q q"]),
    "reply with a fault": (seq(get("q"), reply("q", faultName="my:no")), ["q q_no"]),
    "request and response": (send("a", outputVariable="v"), ["a a"]),
    "flow": (tag("flow", seq(A, B), C), ["a b c", "a c b", "c a b"]),
    "if on a literal": (seq(let("x", "2"), when("$x = 1", A, when("$x > 1", B, C))), ["b"]),
    "if on data": (seq(get("q", variable="v"), when("$v.n > 1", A), B), ["q a b", "q b"]),
    "if with no condition": (tag("if", A, tag("elseif", B), tag("else", C)), ["a", "b", "c"]),
    "a run of ifs sees what each assigns": (
        seq(
            let("s", "'b'"),
            *(when(f"$s = '{n}'", seq(send(n), let("s", f"'{to}'"))) for n, to in ("ad", "bc", "dd", "ca", "dd")),
        ),
        ["b c"],
    ),
    "while": (seq(let("n", "0"), loop("$n < 3", A, let("n", "$n + 1")), B), ["a a a b"]),
    "repeatUntil": (tag("repeatUntil", A, condition("true()")), ["a"]),
    "pick": (tag("pick", get("q", A, element="onMessage"), alarm(B)), ["q a", "b"]),
    "exit": (seq(scope(tag("flow", scope(get("q"), stop=B), "<exit/>"), catch=C), D), ["", "q"]),
    "forEach": (for_each("1", "3", scope(when("$i = 2", B, A))), ["a b a"]),
    "forEach with no round": (seq(for_each("2", "1", scope(A)), B), ["b"]),
    "parallel forEach": (
        for_each("1", "2", scope(seq(A, when("$i = 1", B, C))), parallel="yes"),
        ["a a b c", "a a c b", "a b a c", "a c a b"],
    ),
    "completion": (seq(for_each("1", "5", scope(A), enough="2"), B), ["a a b"]),
    "parallel completion": (
        for_each("1", "2", scope(when("$i = 1", A, get("q")), stop=B), enough="1", parallel="yes"),
        ["a", "q", "a b", "q b", "a q b", "q a b"],
    ),
    "successful branches": (
        scope(
            for_each("1", "2", scope(seq(A, throw()), catch="<empty/>"), enough="1", successfulBranchesOnly="yes"),
            catch=tag("catch", B, faultName="bpel:completionConditionFailure"),
        ),
        ["a a b"],
    ),
    "too many branches": (
        scope(for_each("1", "1", scope(A), enough="2"), catch=tag("catch", B, faultName="bpel:invalidBranchCondition")),
        ["b"],
    ),
    "link": (flow("l", send("b", target("l")), send("a", source("l"))), ["a b"]),
    "join": (
        flow(
            "l m", send("a", source("l")), send("b", source("m", "false()")), send("c", target("l m", "$l and not($m)"))
        ),
        ["a b c", "b a c"],
    ),
    "dead path": (
        flow(
            "l m",
            send("a", source("l", "false()")),
            send("b", target("l"), source("m")),
            send("c", target("m", "not($m)")),
            **QUIET,
        ),
        ["a c"],
    ),
    "dead branch": (
        flow("l", when("false()", send("a", source("l")), B), seq(send("c", target("l")), D), **QUIET),
        ["b d", "d b"],
    ),
    "a dead path waits for its own links": (
        flow(
            "l m",
            send("a", source("l")),
            when("false()", send("b", target("l"), source("m"))),
            send("c", target("m", "not($m)")),
            **QUIET,
        ),
        ["a c"],
    ),
    "join failure": (
        scope(
            flow("l", send("a", source("l", "false()")), send("b", target("l"))),
            catch=tag("catch", C, faultName="bpel:joinFailure"),
        ),
        ["a c"],
    ),
    "link from a fault handler": (
        flow("l", scope(throw(), catch=send("a", source("l"))), send("b", target("l"))),
        ["a b"],
    ),
    "link from an unused handler": (
        flow("l", scope(A, catch=send("b", source("l"))), send("c", target("l")), **QUIET),
        ["a"],
    ),
    "catch by name": (
        seq(scope(seq(throw(), A), catch=tag("catch", B, faultName="my:g") + tag("catch", C, faultName="my:f")), D),
        ["c d"],
    ),
    "catch by namespace": (scope(throw(), catch=tag("catch", A, faultName="bpel:f") + tag("catchAll", B)), ["b"]),
    "catch by data": (
        variables(v="messageType=my:m")
        + scope(
            seq(let("v.code", "1"), throw(faultVariable="v")),
            catch=tag("catch", A, faultName="my:f")
            + tag("catch", B, faultName="my:f", faultVariable="e", faultMessageType="my:m"),
        ),
        ["b"],
    ),
    "no data, no catch by data": (
        scope(
            throw(),
            catch=tag("catch", A, faultName="my:f", faultVariable="e", faultMessageType="my:m") + tag("catchAll", B),
        ),
        ["b"],
    ),
    "uncaught": (seq(A, throw(), B), ["a"]),
    "rethrow": (
        scope(seq(scope(throw(), catch=seq(A, "<rethrow/>")), B), catch=tag("catch", C, faultName="my:f")),
        ["a c"],
    ),
    "invoke faults": (seq(send("a", tag("catch", B, faultName="my:f"), outputVariable="v"), C), ["a a c", "a a_f b c"]),
    "one-way invokes do not": (scope(A, catch=B), ["a"]),
    "exitOnStandardFault": (scope(throw("bpel:selectionFailure"), catch=A, exitOnStandardFault="yes"), [""]),
    "but for joins": (scope(throw("bpel:joinFailure"), catch=A, exitOnStandardFault="yes"), ["a"]),
    "compensation order": (scope(seq(X, Y, throw()), catch=seq(COMPENSATE, C)), ["a b y x c"]),
    "default compensation": (seq(scope(seq(X, Y)), throw()), ["a b y x"]),
    "compensateScope": (scope(seq(X, Y, throw()), catch=seq('<compensateScope target="X"/>', COMPENSATE)), ["a b x y"]),
    "compensation happens once": (scope(seq(X, throw()), catch=seq(COMPENSATE, COMPENSATE)), ["a x"]),
    "a handler hides inner ones": (seq(scope(X, undo=C), throw()), ["a c"]),
    "no compensation after a fault": (seq(scope(seq(A, throw()), undo=B, catch=C), throw()), ["a c"]),
    "inline compensation": (seq(send("a", tag("compensationHandler", B)), throw()), ["a b"]),
    "snapshots": (seq(for_each("1", "2", scope(A, undo=when("$i = 1", B, C))), throw()), ["a a c b"]),
    "a fault in compensation": (
        scope(scope(seq(X, scope(B, undo=throw("my:g")), throw())), catch=tag("catch", C, faultName="my:g")),
        ["a b c"],
    ),
    "termination, innermost first": (
        scope(
            flow(
                "l",
                scope(scope(seq(send("a", source("l")), loop("true()", "<empty/>")), stop=B), stop=C),
                tag("throw", target("l"), faultName="f"),
            ),
            catch=D,
        ),
        ["a b c d"],
    ),
    "default termination compensates": (
        flow(
            "l",
            scope(seq(X, tag("empty", source("l")), loop("true()", "<empty/>"))),
            tag("throw", target("l"), faultName="f"),
        ),
        ["a x"],
    ),
    "a fault in termination goes nowhere": (
        scope(
            flow(
                "l",
                scope(seq(tag("empty", source("l")), loop("true()", "<empty/>")), stop=throw("my:g")),
                tag("throw", target("l"), faultName="my:f"),
            ),
            catch=tag("catch", A, faultName="my:f"),
        ),
        ["a"],
    ),
    "alarm handler": (scope(tag("eventHandlers", alarm(scope(B))), A), ["a", "a b", "b a"]),
    "events wait for the instance": (
        tag("eventHandlers", alarm(scope(B))) + get("q", createInstance="yes"),
        ["q", "q b"],
    ),
    "a fault in an event handler": (scope(tag("eventHandlers", alarm(scope(throw()))), A, catch=B), ["a", "a b", "b"]),
    "shadowing": (
        variables(x="type=int")
        + seq(let("x", "1"), scope(variables(x="type=int"), let("x", "2")), when("$x = 1", A, B)),
        ["a"],
    ),
    "initial value": (tag("variables", tag("variable", tag("from", "5"), name="x")) + when("$x = 5", A, B), ["a"]),
    "typed literal": (variables(x="type=xsd:boolean") + seq(let("x", "'false'"), when("$x", A, B)), ["b"]),
    "parts": (seq(let("m.a", "1"), let("m.b", "2"), let("n", "$m"), when("$n.a + $n.b = 3", A, B)), ["a"]),
    "a receive overwrites": (seq(let("m.a", "1"), get("q", variable="m"), when("$m.a = 1", A, B)), ["q a", "q b"]),
    "paths may alias": (seq(let("m.a/x", "1"), let("m.a/*[1]", "2"), when("$m.a/x = 1", A, B)), ["a", "b"]),
    "a race": (seq(tag("flow", let("x", "1"), let("x", "2")), when("$x = 1", A, B)), ["a", "b"]),
    "vendor code may write": (seq(let("x", "1"), "<my:exec>set('x')</my:exec>", when("$x = 1", A, B)), ["a", "b"]),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_traces(body, expected):
    assert runs(body) == set(expected)


def test_event_handlers_run_in_parallel_up_to_the_bound():
    body = scope(tag("eventHandlers", get("e", scope(A), element="onEvent")), "<empty/>")
    assert runs(body, bound=1, longest=4) == {"", "e a", "e a e a"}
    assert runs(body, bound=2, longest=4) == {"", "e a", "e a e a", "e e a a"}


def test_a_repeating_alarm_rings_again():
    assert runs(scope(tag("eventHandlers", alarm(scope(A), "repeatEvery")), "<empty/>"), longest=2) == {"", "a", "a a"}


@pytest.mark.parametrize("parallel", ["yes", "no"])
def test_unknown_bounds_give_any_number_of_rounds(parallel):
    assert runs(for_each("1", "$n", scope(A), parallel=parallel), longest=6) == {" ".join("a" * n) for n in range(7)}


def test_compensation_in_a_loop_is_exact_up_to_the_bound_and_then_adds_no_run():
    assert runs(seq(loop("my:more()", X), throw()), bound=2, longest=8) == {"", "a x", "a a x x"}


def test_a_counter_against_data_is_finite():
    body = seq(get("q", variable="v"), let("n", "0"), loop("$n < $v.count", A, let("n", "$n + 1")))
    assert " ".join("q" + "a" * 30) in runs(body, longest=31)


def test_a_huge_number_is_infinite_and_a_huge_expression_opaque():
    assert runs(seq(let("x", "2"), for_each("1", "40", scope(let("x", "$x * $x"))), when("$x = 1 div 0", A, B))) == {
        "a"
    }
    assert runs(when("not(" * 3000 + "$v" + ")" * 3000, A, B)) == {"a", "b"}


def test_bpel_1_1():
    cases = tag("case", A, condition="bpws:getVariableData('x') = 'no'") + tag("otherwise", B)
    literal = tag("assign", tag("copy", tag("from", "yes"), tag("to", variable="x")))
    assert runs(seq(literal, tag("switch", cases), "<terminate/>", C), namespace=OLD) == {"b"}
    forced = scope(seq(send("a", tag("source", linkName="l")), tag("while", "<empty/>", condition="true()")), catch=B)
    assert runs(flow("l", forced, tag("throw", tag("target", linkName="l"), faultName="f")), namespace=OLD) == {"a b"}


def test_the_draft_of_2004():
    body = tag("if", condition("false()"), tag("then", A), tag("else", B))
    assert runs(body, namespace="http://schemas.xmlsoap.org/ws/2004/03/business-process/") == {"b"}


def written_guards(body):
    party = party_of(process(body).content)
    return [(guards.write(t.guard), t.forgets) for t in party.transitions if t.guard], party


def test_conditions_over_message_data_are_guards():
    found, _ = written_guards(seq(get("order", variable="v"), let("n", "$v.amount"), when("$n + 1 > 10", A)))
    assert [text for text, _ in found] == ["order.amount + 1 > 10", "not (order.amount + 1 > 10)"]


def test_an_opaque_condition_keeps_its_value_until_its_variable_is_written():
    test = when("matches($v, 'x')", A)
    found, party = written_guards(seq(ask := get("q", variable="v"), test, test, ask, test))
    assert {text.removeprefix("not ") for text, _ in found} == {"`matches($v, 'x') (of ?q)`"}
    assert [str(t.action) for t in party.transitions if t.forgets] == ["p?q", "p?q"]


def test_an_opaque_condition_on_a_message_is_settled_by_the_message():
    model = process(seq(get("q", variable="v"), when("my:fine($v)", A, B)))
    assert verify.hml(model, formula='<<"p?q">><<"p!a">>tt and <<"p?q">><<"p!b">>tt').holds


def test_a_field_is_not_read_from_a_later_instance_of_its_message():
    found, _ = written_guards(seq(get("q", variable="v"), get("q", variable="w"), when("$v.n > 1", A)))
    assert found[0][0] == "`$v.n > 1 (of ?q 1 earlier)`"


def test_needs_come_from_data_and_links():
    body = seq(
        get("q", variable="v"),
        get("r", variable="w"),
        let("out.a", "$v.a"),
        flow("l", send("a", source("l")), send("b", target("l"), inputVariable="out")),
    )
    party = party_of(process(body).content)
    assert {t.action.message: t.needs for t in party.transitions if t.needs} == {"b": ("a", "q")}


def test_the_same_writes_in_another_order_give_another_opaque_condition():
    writes = [let("n", "$v.a"), let("n", "$v.b")]
    first, second = (
        written_guards(seq(get("q", variable="v"), *order, when("my:fine($n)", A)))[0][0][0]
        for order in (writes, writes[::-1])
    )
    assert "my:fine($n)" in first
    assert first != second


def test_the_scope_that_compensates_catches_no_fault_of_the_compensation():
    undone = tag("scope", tag("compensationHandler", send("undo", outputVariable="w")), "<empty/>")
    handlers = tag("faultHandlers", tag("catchAll", "<compensate/>"))
    assert runs(tag("scope", handlers, seq(undone, tag("throw", faultName="my:stop")))) == {"undo undo"}
