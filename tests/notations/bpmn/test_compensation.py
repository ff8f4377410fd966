"""Compensation events and their handlers, in the forms that the random diagrams lack."""

import pytest

from tests.notations.bpmn.test_constructs import MANY, body, boundary, broken, cause, node, sound

EVENT = boundary("c", "a", "compensate")


def handled_by(name):
    return node("association", f"to-{name}", sourceRef="c", targetRef=name)


def throw(**attributes):
    return node("intermediateThrowEvent", "t", node("compensateEventDefinition", "d", **attributes))


UNDO = EVENT + handled_by("undo") + node("task", "undo")


@pytest.mark.parametrize(("waits", "verdict"), [("true", "fails"), ("false", "holds")])
@pytest.mark.parametrize("paths", ["s a t tell e", "s a p t o tell e; p b o"])
def test_an_event_that_does_not_wait_goes_on_beside_its_handlers(paths, waits, verdict):
    own = body(paths, UNDO, throw(waitForCompletion=waits))
    assert sound(own, body("s1 hear answer e1"), messages="tell>hear answer>undo").verdict == verdict


@pytest.mark.parametrize(("waits", "verdict"), [("true", "holds"), ("false", "fails")])
def test_a_handler_that_is_not_awaited_can_be_terminated(waits, verdict):
    own = body("s a t kill", UNDO, throw(waitForCompletion=waits), node("endEvent", "kill", "terminate"))
    assert sound(own, body("s1 hear e1"), messages="undo>hear").verdict == verdict


def test_several_instances_can_wait_in_their_handlers():
    twice = (node("task", name, MANY.format("<loopCardinality>2</loopCardinality>")) for name in ("ask", "hear", "ok"))
    service = body("s1 a t e1", node("startEvent", "s1", "message"), UNDO, throw())
    assert sound(body("s ask hear ok e", *twice), service, messages="ask>s1 a>hear ok>undo")


@pytest.mark.parametrize(
    ("diagram", "said"),
    [
        (body("s a t e", UNDO, throw(activityRef="gone")), "compensates 'gone'"),
        (body("s a t e", UNDO, throw(), handled_by("h"), node("task", "h")), "second compensation handler"),
        (body("s a t e; late e2", UNDO, throw(), boundary("late", "undo", "timer")), "with a boundary event"),
        (body("s a t e", EVENT, throw(), handled_by("h"), node("adHocSubProcess", "h")), "leaves open"),
        (body("s h e", node("subProcess", "h", body("s1 a t e1", EVENT, throw(), handled_by("h")))), "beside it"),
    ],
    ids=["reference", "second", "boundary", "ad hoc", "enclosing"],
)
def test_what_has_no_meaning_is_named(diagram, said):
    result = sound(diagram)
    assert result.verdict == "unknown"
    assert said in result.value.summary


@pytest.mark.parametrize(
    ("paths", "nodes", "said"), [("c h", EVENT, "needs an association"), ("undo h", UNDO, "passes no token on")]
)
def test_a_sequence_flow_does_not_belong_to_compensation(paths, nodes, said):
    result = sound(body(f"s a t e; {paths}", nodes, throw()))
    assert broken(result) == {"no_dead_activities": "fails"}
    assert said in cause(result)
