"""The interpreter on small processes whose runs follow from the standard."""

import pytest

from tests.oracles.workflows import EXECUTABLE, OLD, condition, get, let, loop, reply, send, seq, tag, when
from tools.truth.runs import Runs
from verify.model.source import Source
from verify.notations.bpel.interpreter.network import Network
from verify.notations.bpel.interpreter.process import Process
from verify.notations.bpel.interpreter.routes import by_operation
from verify.notations.bpel.interpreter.world import Outside
from verify.notations.bpel.project.wsdl import Definitions
from verify.text import xml

A, B, C = (send(name, link="out") for name in "abc")
THROW = tag("throw", faultName="my:f")
START = get("go", variable="in", createInstance="yes")


def outcomes(*bodies, namespace=EXECUTABLE, queues="none"):
    """What each maximal run sends to the environment, and then its crash, or that it is stuck."""
    processes = []
    for name, body in zip("PQ", bodies, strict=False):
        text = f'<process name="{name}" xmlns="{namespace}" xmlns:my="urn:my">{body}</process>'
        processes.append(Process(xml.read(Source(name, text)), Definitions()))
    runs = Runs(Network(processes, by_operation(processes), Outside(), queues), 2000)
    assert not runs.open
    found, todo = set(), [(0, ())]
    for number, trace in todo:
        state = runs.states[number]
        if not runs.edges[number]:
            found.add(" ".join([*trace, *(fault for _, fault in state.crashes), *["stuck"] * (not state.is_at_rest)]))
        for step, target in runs.edges[number]:
            after = target, (*trace, *(event.message for event in step.events if event.is_send and not event.peer))
            todo += [after] * (after not in todo)
    return found


def catching(body, *handlers):
    return tag("scope", tag("faultHandlers", *handlers), body)


def undoable(work, undo):
    return tag("scope", tag("compensationHandler", undo), work)


def rounds(last, body, *enough, parallel="no", **branches):
    bounds = tag("startCounterValue", "1"), tag("finalCounterValue", str(last))
    completion = (tag("completionCondition", tag("branches", str(number), **branches)) for number in enough)
    return tag("forEach", *bounds, *completion, body, counterName="n", parallel=parallel)


def linked(source, target, suppress):
    return tag("flow", '<links><link name="l"/></links>', source, target, suppressJoinFailure=suppress)


def keyed(initiate):
    return tag("correlations", tag("correlation", set="key", initiate=initiate))


KEY = '<correlationSets><correlationSet name="key" properties="my:id"/></correlationSets>'
SOURCE, TARGET = send("a", '<source linkName="l"/>'), send("b", '<target linkName="l"/>')


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (tag("flow", A, seq(B, C)), {"a b c", "b a c", "b c a"}),
        (seq(let("i", "0"), loop("$i < 2", A, let("i", "$i + 1"))), {"a a"}),
        (tag("repeatUntil", A, condition("true()")), {"a"}),
        (linked(SOURCE, TARGET, "no"), {"a b"}),
        (seq(linked(when("false()", SOURCE), TARGET, "yes"), C), {"c"}),
        (seq(linked(when("false()", SOURCE), TARGET, "no"), C), {"joinFailure"}),
        (seq(linked(catching(seq(THROW, SOURCE), tag("catchAll", "<empty/>")), TARGET, "yes"), C), {"c"}),
        (catching(THROW, tag("catchAll", A), tag("catch", B, faultName="my:f")), {"b"}),
        (catching(THROW, tag("catch", A, faultName="f")), {"f"}),
        (catching(THROW, tag("catchAll", seq(A, "<rethrow/>"))), {"a f"}),
        (seq(undoable("<empty/>", A), undoable("<empty/>", B), THROW), {"b a f"}),
        (catching(seq(undoable("<empty/>", A), THROW), tag("catchAll", seq("<compensate/>" * 2))), {"a"}),
        (seq(rounds(2, undoable("<empty/>", when("$n = 1", A, B))), THROW), {"b a f"}),
        (tag("flow", tag("scope", tag("terminationHandler", B), A), THROW), {"f", "b f", "a b f", "a f"}),
        (tag("flow", tag("scope", tag("terminationHandler", B), A), "<exit/>"), {"", "a"}),
        (tag("scope", tag("eventHandlers", tag("onAlarm", "<for>'PT1S'</for>", B)), A), {"a", "a b", "b a"}),
        (tag("wait", "<for>'P1H'</for>"), {"invalidExpressionValue"}),
        (tag("pick", tag("onAlarm", "<for>'PT1H'</for>", A), tag("onAlarm", "<for>'PT59M'</for>", B)), {"b"}),
        (rounds(2, tag("scope", A), 1, parallel="yes"), {"a", "a a"}),
        (rounds(3, tag("scope", A), 2), {"a a"}),
        (rounds(2, tag("scope", when("$n = 1", A, B)), parallel="yes"), {"a b", "b a"}),
        (
            rounds(2, catching(THROW, tag("catchAll", A)), 2, successfulBranchesOnly="yes"),
            {"a completionConditionFailure"},
        ),
        (rounds(1, tag("scope", A), 2), {"invalidBranchCondition"}),
        (
            rounds(2, catching(THROW, tag("catchAll", A)), 1, successfulBranchesOnly="yes"),
            {"a a completionConditionFailure"},
        ),
        (tag("variables", tag("variable", name="v")) + when("false() and $v", A, B), {"b"}),
        (tag("variables", tag("variable", name="v")) + when("$v", A, B), {"uninitializedVariable"}),
        (seq(START, when("false()", reply("go"))), {"missingReply"}),
        (seq(START, "<exit/>", reply("go")), {"missingReply"}),
        (seq(START, reply("go"), reply("go")), {"go missingRequest"}),
        (seq(START, get("go"), reply("go")), {"conflictingRequest"}),
        (seq(START, tag("flow", get("more"), get("more"))), {"conflictingReceive"}),
        (KEY + seq(START, get("more", keyed("no"))), {"correlationViolation"}),
    ],
)
def test_control_flow_and_faults(body, expected):
    assert outcomes(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (seq(let("x", "19.99"), when("$x * 100 = 1999", A, B)), {"b"}),
        (seq(let("m.p/x", "0.1 + 0.2"), when("string($m.p/x) = '0.30000000000000004'", A, B)), {"a"}),
        (seq(let("m.p", "<literal><m><rush>false</rush></m></literal>"), when("$m.p/rush", A, B)), {"a"}),
        (seq(START, when("$in.n > 5", A), when("$in.n <= 5", B)), {"a", "b"}),
        (seq(START, when("$in.p/n > 5", A), when("$in.p/n <= 5", B)), {"", "a", "b", "a b"}),
        (seq(START, let("copy", "$in"), when("$copy.n = 7", A), when("$in.n = 7", B)), {"", "a b"}),
        (seq(START, when("$in.p/item[price > 9]/@rush = 'yes'", A)), {"", "a"}),
        (seq(when("my:ready()", A), when("my:ready()", B)), {"", "a", "b", "a b"}),
    ],
)
def test_values_are_those_of_xpath(body, expected):
    assert outcomes(body) == expected


def test_a_faults_data_reaches_the_catch_of_its_type():
    catches = (
        tag("catch", when("$why.n = 1", body), faultVariable="why", faultMessageType=type)
        for body, type in ((A, "my:other"), (B, "my:m"))
    )
    declared = tag("variables", tag("variable", name="v", messageType="my:m"))
    assert outcomes(
        declared + catching(seq(let("v.n", "1"), tag("throw", faultName="my:f", faultVariable="v")), *catches)
    ) == {"b"}


def test_the_dialect_of_2003():
    copy = '<assign><copy><from expression="2"/><to variable="v" part="p" query="/r/n"/></copy></assign>'
    case = tag("case", A, condition="bpws:getVariableData('v', 'p', '/r/n') = 2")
    assert outcomes(seq(copy, tag("switch", case, tag("otherwise", B)), "<terminate/>", C), namespace=OLD) == {"a"}


def test_a_message_carries_its_values_to_another_process():
    client = seq(let("m.n", "4"), send("go", inputVariable="m", outputVariable="r"), A)
    assert outcomes(client, seq(START, when("$in.n mod 2 = 0", reply("go")))) == {"a"}
    assert outcomes(client, seq(START, when("$in.n mod 2 = 1", reply("go")))) == {"missingReply stuck"}
    assert outcomes(client, seq(START, reply("go", faultName="my:no"))) == {"no"}


def test_keys_find_the_instance():
    server = KEY + seq(
        get("go", keyed("yes"), variable="in", createInstance="yes"), get("pay", keyed("no")), when("$in.id = 1", A, B)
    )

    def client(*calls):
        return seq(*(seq(let("m.id", key), send(operation, inputVariable="m")) for operation, key in calls))

    assert outcomes(client(("go", "1"), ("go", "2"), ("pay", "2")), server) == {"b stuck"}
    assert outcomes(client(("go", "1"), ("pay", "2")), server) == {"stuck"}


def test_queues_let_sends_cross():
    first, second = seq(send("x"), get("y"), A), seq(send("y"), get("x"))
    assert outcomes(first, second) == {"stuck"}
    assert outcomes(first, second, queues="mailbox") == {"a"}
