"""New versions that are nearly the old one, and that `conform` must not take for it."""

import pytest

import verify
from tests.oracles.workflows import EXECUTABLE, get, let, process, send, seq, tag, when

NAMES = 'xmlns:x="urn:vendor" xmlns:q="urn:one"'
START = get("go", createInstance="yes", variable="v")
A, B = send("a"), send("b")
ONE, TWO = (tag("copy", tag("from", value), tag("to", "$n")) for value in "12")
JAVA = '<x:exec language="java">setVariableData("n", 2);</x:exec>'
APPEND = tag("extensionAssignOperation", "<x:append><x:from>2</x:from><x:to>$n</x:to></x:append>")
CALLS = f'<x:flowN N="1" indexVariable="i">{B}</x:flowN>'
CHOICE = when("$n = 1", A, B)


def service(*body, names=NAMES):
    return process(seq(START, *body), attributes=names)


def literal(content):
    return tag("assign", tag("copy", tag("from", tag("literal", f"<my:n>{content}</my:n>")), tag("to", "$n")))


def throwing(namespace):
    handlers = tag("faultHandlers", tag("catch", A, faultName="q:stop"), tag("catchAll", B))
    return tag("scope", handlers, f'<bpel:throw xmlns="{namespace}" faultName="stop"/>')


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([JAVA, let("n", "1"), CHOICE], [let("n", "1"), JAVA, CHOICE]),
        ([A, CALLS], [CALLS, A]),
        ([seq(A, send("c")), CALLS, B], [A, CALLS, send("c"), B]),
        ([tag("assign", APPEND, ONE), CHOICE], [tag("assign", ONE, APPEND), CHOICE]),
        ([tag("assign", TWO, ONE), CHOICE], [tag("assign", ONE, TWO), CHOICE]),
        *[tuple([literal(content), when("$n = 'ab'", A, B)] for content in ("a<my:i>b</my:i>", "<my:i>b</my:i>a"))],
        ([throwing("urn:one")], [throwing("urn:two")]),
    ],
    ids=["code", "vendor", "vendor-nested", "append", "copies", "mixed-content", "default-namespace"],
)
def test_a_change_of_order_or_meaning_is_no_change_of_layout(old, new):
    assert verify.conform(service(*old), service(*old)).holds
    assert not verify.conform(service(*old), service(*new)).holds
    assert not verify.bisim(service(*old), service(*new)).holds


def test_a_prefix_in_a_quoted_path_counts_by_its_namespace():
    test = when("x:countNodes('v', 'p', '/q:item') = 1", A, B)
    assert not verify.conform(service(test), service(test, names=NAMES.replace("one", "two"))).holds


def test_an_added_handler_that_faults_without_a_message_is_not_left_out():
    initiating = tag("correlations", tag("correlation", set="key", initiate="yes"))
    sets = tag("correlationSets", tag("correlationSet", name="key", properties="my:id"))
    handler = tag("eventHandlers", get("poke", initiating, tag("scope", "<empty/>"), element="onEvent"))
    start = get("go", initiating, createInstance="yes", variable="v")
    old, new = (process(sets + seq(start, tag("scope", events, seq(get("c"), A)))) for events in ("", handler))
    assert verify.conform(old, new).verdict == "fails"


@pytest.mark.parametrize(
    "around",
    [
        lambda scope: tag(
            "forEach",
            tag("startCounterValue", "1"),
            tag("finalCounterValue", "2"),
            scope,
            parallel="yes",
            counterName="i",
        ),
        lambda scope: tag("scope", tag("eventHandlers", get("ask", scope, element="onEvent")), get("c")),
    ],
    ids=["forEach", "onEvent"],
)
def test_a_handler_that_is_added_to_parallel_instances_conflicts_with_itself(around):
    handler = tag("eventHandlers", get("poke", tag("scope", "<empty/>"), element="onEvent"))
    old, new = (service(around(tag("scope", events, seq(A, B)))) for events in ("", handler))
    assert verify.conform(old, new).verdict == "fails"


FILES = {
    "p.bpel": f"""<process name="P" targetNamespace="urn:my" xmlns="{EXECUTABLE}" xmlns:bpel="{EXECUTABLE}"
        xmlns:my="urn:my">
      <import namespace="urn:my" location="p.wsdl" importType="http://schemas.xmlsoap.org/wsdl/"/>
      <partnerLinks><partnerLink name="p" partnerLinkType="my:L" myRole="s"/></partnerLinks>
      {seq(START, let("n", "bpel:doXslTransform('rate.xsl', $v.p)"), CHOICE)}</process>""",
    "p.wsdl": """<definitions targetNamespace="urn:my" xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:my="urn:my"
        xmlns:d="urn:data" xmlns:s="http://www.w3.org/2001/XMLSchema"
        xmlns:l="http://docs.oasis-open.org/wsbpel/2.0/plnktype">
      <types><s:schema targetNamespace="urn:data"><s:element name="order" type="s:string"/></s:schema></types>
      <message name="M"><part name="p" element="d:order"/></message>
      <portType name="T"><operation name="go"><input message="my:M"/></operation></portType>
      <l:partnerLinkType name="L"><l:role name="s" portType="my:T"/></l:partnerLinkType></definitions>""",
    "rate.xsl": '<stylesheet xmlns="http://www.w3.org/1999/XSL/Transform"><include href="base.xsl"/></stylesheet>',
    "base.xsl": '<transform xmlns="http://www.w3.org/1999/XSL/Transform"><template match="/">1</template></transform>',
    "deploy.xml": """<deploy xmlns:my="urn:my"><process name="my:P">
      <provide partnerLink="p"><service name="my:S" port="front"/></provide></process></deploy>""",
}


@pytest.fixture
def versions(tmp_path):
    def write(before, after):
        for folder in ("old", "new"):
            (tmp_path / folder).mkdir()
            for name, text in FILES.items():
                (tmp_path / folder / name).write_text(text.replace(before, after) if folder == "new" else text)
        return tmp_path / "old", tmp_path / "new"

    return write


@pytest.mark.parametrize("change", [("<include", "<import"), (">1</template>", ">2</template>")])
def test_a_changed_style_sheet_may_change_a_choice(versions, change):
    old, new = versions(*change)
    verdict = verify.conform(old, new).value
    assert verdict.outcome == "unknown"
    assert "rate.xsl has changed" in verdict.summary
    assert verify.bisim(old / "p.bpel", new / "p.bpel").verdict == "unknown"
    assert verify.conform(old, new, ignore_guards=True).holds


@pytest.mark.parametrize(
    ("change", "caveats"),
    [
        (("\n", "\r\n"), []),
        (("front", "back"), ["The link p is deployed with another service, port or address."]),
        (("urn:data", "urn:next"), ["The message of go has p in urn:next, not urn:data."]),
    ],
)
def test_a_moved_service_or_message_is_pointed_out(versions, change, caveats):
    verdict = verify.conform(*versions(*change)).value
    assert verdict.outcome == "holds"
    assert [remark.text.removesuffix(" This check does not cover that.") for remark in verdict.caveats] == caveats


def test_a_message_that_is_partly_written_is_told_by_the_part_that_is_not(tmp_path):
    (tmp_path / "p.wsdl").write_text(
        FILES["p.wsdl"].replace("</message>", '<part name="rest" type="s:int"/></message>')
    )
    head = FILES["p.bpel"].partition("<sequence>")[0] + '<variables><variable name="w" messageType="my:M"/></variables>'
    (tmp_path / "p.bpel").write_text(f"{head}{seq(START, let('w.p', '1'), send('a', inputVariable='w'))}</process>")
    assert "$w.rest has no value yet" in str(verify.terminates(tmp_path))
