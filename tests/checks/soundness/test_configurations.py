"""`sound` on BPEL: which activities count as dead, and what a call of a subprocess may do."""

import pytest

import verify

START = '<receive partnerLink="client" operation="ask" createInstance="yes"/>'
CALL = '<extensionActivity><x:call target="outer"/></extensionActivity>'


def process(body, more=""):
    heading = 'xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable" xmlns:x="urn:vendor"'
    declared = (
        '<partnerLinks><partnerLink name="client" myRole="server" partnerRole="client"/></partnerLinks>'
        '<variables><variable name="n" type="xsd:int" xmlns:xsd="http://www.w3.org/2001/XMLSchema"/></variables>'
    )
    text = f'<process name="P" targetNamespace="urn:p" {heading}>{more}{declared}<sequence>{START}{body}</sequence>'
    return verify.parse(f"{text}</process>", "bpel")


def subprocesses(body):
    inner = f'<x:inlineSubProcess name="inner">{body}</x:inlineSubProcess>'
    return f'{inner}<x:inlineSubProcess name="outer">{CALL.replace("outer", "inner")}</x:inlineSubProcess>'


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("<empty/><exit/>", "holds"),
        ("<exit/><empty/>", "fails"),
        ("<if><condition>false()</condition><empty/></if>", "fails"),
        ("<if><condition>true()</condition><empty/></if><wait><for>'PT1S'</for></wait>", "holds"),
        ("<flow><exit/><empty/></flow><wait><for>'PT1S'</for></wait>", "fails"),
        (
            '<scope><faultHandlers><catchAll><empty/></catchAll></faultHandlers><throw faultName="f"/></scope><empty/>',
            "holds",
        ),
    ],
)
def test_a_silent_activity_can_be_dead(body, verdict):
    assert verify.sound(process(body)).properties["no_dead_activities"] == verdict


def test_a_call_may_write_what_its_subprocess_writes():
    reading = f"{CALL}<if><condition>$n &gt; 0</condition><empty/></if>"
    assert verify.terminates(process(reading, subprocesses("<empty/>"))).verdict == "fails"
    writing = "<assign><copy><from>1</from><to>$n</to></copy></assign>"
    assert verify.terminates(process(reading, subprocesses(writing))).verdict == "holds"


def test_a_call_does_not_hide_the_fault_of_its_subprocess():
    assert verify.terminates(process(CALL, subprocesses('<throw faultName="f"/>'))).verdict == "unknown"


@pytest.mark.parametrize("call", [CALL.replace("outer", "x:standalone"), '<x:call target="standalone"/>'])
def test_a_call_of_a_subprocess_in_another_file_is_not_a_silent_step(call):
    assert verify.terminates(process(call)).verdict == "unknown"
    assert verify.terminates(process(CALL, subprocesses(call))).verdict == "unknown"


def test_the_scopes_that_a_fault_leaves_are_no_suspects():
    result = verify.terminates(process('\n<scope>\n<throw faultName="f"/>\n</scope><throw faultName="g"/>'))
    assert result.suspects[0].at.line == 3
    assert not any("leaves" in suspect.reason or suspect.at.line == 2 for suspect in result.suspects)
