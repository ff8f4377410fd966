"""Messages whose keys, by the WSDL's aliases, lead to no receive or to two."""

import pytest

import verify
from tests.notations.bpel.test_constructs import A, for_each, scope, variables
from tests.oracles.workflows import EXECUTABLE, get, let, reply, send, seq, tag

WSDL = """<definitions targetNamespace="urn:my" xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:my="urn:my"
  xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:p="http://docs.oasis-open.org/wsbpel/2.0/varprop">
<message name="m"><part name="id" type="xsd:string"/></message>
<p:property name="id" type="xsd:string"/><p:propertyAlias propertyName="my:id" messageType="my:m" part="id"/>
</definitions>"""
HEAD = (
    '<import namespace="urn:my" location="my.wsdl" importType="http://schemas.xmlsoap.org/wsdl/"/>'
    + variables(m="messageType=my:m", n="messageType=my:m")
    + tag("correlationSets", *(tag("correlationSet", name=name, properties="my:id") for name in "ab"))
)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "my.wsdl").write_text(WSDL)

    def write(**bodies):
        for name, body in bodies.items():
            opening = f'<process name="{name}" xmlns="{EXECUTABLE}" xmlns:bpel="{EXECUTABLE}" xmlns:my="urn:my">'
            (tmp_path / f"{name}.bpel").write_text(f"{opening}{HEAD}{body}</process>")
        return [tmp_path / f"{name}.bpel" for name in bodies]

    return write


def by(name, initiate="no", **attributes):
    return tag("correlations", tag("correlation", set=name, initiate=initiate, **attributes))


def both(first, second, around=lambda waiting: waiting):
    """Gives the sets `a` and `b` these keys, and waits for one operation by each."""
    keyed = [
        seq(let("m.id", key), send("tell", by(name, "yes"), link="out", inputVariable="m"))
        for name, key in (("a", first), ("b", second))
    ]
    waiting = tag("flow", *(get("x", by(name), variable="m") for name in "ab"))
    return seq(get("go", link="user", variable="n", createInstance="yes"), *keyed, around(waiting))


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [("'1'", "'1'", "fails"), ("$n.id", "$n.id", "fails"), ("'1'", "'2'", "holds"), ("'1'", "$n.id", "holds")],
)
def test_a_message_with_the_keys_of_two_receives_is_ambiguous(files, first, second, verdict):
    result = verify.terminates(*files(P=both(first, second)))
    assert result.verdict == verdict
    assert ("raises ambiguousReceive" in result.message) == (verdict == "fails")
    assert ("keys of two receives" in result.message) == (first == "'1'" and second == "$n.id")


@pytest.mark.parametrize(("second", "verdict"), [("'2'", "holds"), ("$n.id", "fails")])
def test_an_ambiguity_that_depends_on_the_environment_reaches_its_handler(files, second, verdict):
    def caught(waiting):
        return scope(waiting, catch=tag("catch", A, faultName="bpel:ambiguousReceive"))

    assert verify.ltl(*files(P=both("'1'", second, caught)), formula="G !a").verdict == verdict


def server(key, answer):
    return seq(get("ask", variable="m", createInstance="yes"), let("n.id", key), answer)


@pytest.mark.parametrize(("key", "verdict"), [("$m.id", "holds"), ("'1'", "holds"), ("'2'", "unknown")])
def test_a_callback_must_have_the_key_of_its_request(files, key, verdict):
    client = seq(let("m.id", "'1'"), send("ask", by("a", "yes"), inputVariable="m"), get("done", by("a"), variable="n"))
    result = verify.terminates(*files(C=client, S=server(key, send("done", inputVariable="n"))))
    assert result.verdict == verdict
    assert ("another correlation key" in result.message) == (verdict == "unknown")


@pytest.mark.parametrize(("key", "verdict"), [("$m.id", "holds"), ("'2'", "fails")])
def test_a_response_must_have_the_key_of_its_request(files, key, verdict):
    asking = send("ask", by("a", "yes", pattern="request-response"), inputVariable="m", outputVariable="n")
    result = verify.terminates(*files(C=seq(let("m.id", "'1'"), asking), S=server(key, reply("ask", variable="n"))))
    assert result.verdict == verdict
    assert ("raises correlationViolation" in result.message) == (verdict == "fails")


GO = get("go", link="user", variable="n", createInstance="yes")


def telling(key, correlations):
    return let("m.id", key) + send("tell", correlations, link="out", inputVariable="m")


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("$n.id", "string($n.id)", "holds"),
        ("$n.id", "number($n.id)", "fails"),
        ("concat('A', $n.id)", "concat('A', $m.id)", "holds"),
        ("concat('A', $n.id)", "concat('B', $m.id)", "fails"),
    ],
)
def test_a_key_that_is_computed_must_stay_the_same(files, first, second, verdict):
    body = seq(GO, telling(first, by("a", "yes")), get("more", link="user", variable="m"), telling(second, by("a")))
    assert verify.terminates(*files(P=body)).verdict == verdict


@pytest.mark.parametrize(
    ("key", "verdict"), [("$i", "holds"), ("my:id()", "holds"), ("'1'", "fails"), ("$n.id", "fails")]
)
def test_parallel_branches_need_keys_of_their_own(files, key, verdict):
    own = variables(m="messageType=my:m") + tag("correlationSets", tag("correlationSet", name="c", properties="my:id"))
    branch = scope(own, seq(telling(key, by("c", "yes")), get("x", by("c"), variable="m")))
    assert verify.terminates(*files(P=seq(GO, for_each("1", "2", branch, parallel="yes")))).verdict == verdict


@pytest.mark.parametrize(("key", "verdict"), [("'1'", "holds"), ("'2'", "unknown")])
def test_a_second_sender_must_use_the_key_of_the_first(files, key, verdict):
    served = seq(get("open", by("a", "yes"), variable="m", createInstance="yes"), get("close", by("a"), variable="m"))
    opener = seq(let("m.id", "'1'"), send("open", inputVariable="m"))
    closer = seq(let("m.id", key), send("close", inputVariable="m"))
    assert verify.terminates(*files(C=opener, D=closer, S=served)).verdict == verdict
