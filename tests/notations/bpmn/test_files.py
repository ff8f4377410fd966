"""Diagrams as tools write them: spread over files, with misplaced elements, and with a layout."""

import pytest

import verify
from tests.notations.bpmn.test_constructs import HEADING, body, boundary, broken, node, sound, text
from verify.model.errors import InputError
from verify.notations.loading import load

MODEL = "http://www.omg.org/spec/BPMN/20100524/MODEL"


def write(path, *parts, imports=()):
    lines = (f'<import importType="{MODEL}" location="{location}"/>' for location in imports)
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([HEADING, *lines, *parts, "</definitions>"]))
    return path


@pytest.mark.parametrize(("paths", "verdict"), [("s1 pay e1", "holds"), ("s1 x pay e1; x e1", "fails")])
def test_a_pool_runs_the_process_that_it_imports(tmp_path, paths, verdict):
    buyer = write(tmp_path / "the buyer/buyer.bpmn", node("process", "Buying", body(paths)), imports=["../a/all.bpmn"])
    pools = node("participant", "Buyer", processRef="b:Buying") + node("participant", "Shop", processRef="Selling")
    flow = node("messageFlow", "money", sourceRef="b:pay", targetRef="take")
    parts = node("collaboration", "all", pools + flow), node("process", "Selling", body("s take e"))
    whole = write(tmp_path / "a/all.bpmn", *parts, imports=["../the%20buyer/buyer.bpmn"])
    assert verify.sound(whole).verdict == verdict
    assert verify.sound(buyer, whole).states == verify.sound(whole, buyer).states == verify.sound(whole).states
    buyer.unlink()
    with pytest.raises(InputError, match="is not there"):
        verify.sound(whole)


def test_a_call_activity_runs_the_process_that_it_imports(tmp_path):
    unused = node("process", "Other", body("s2 p e2; p e2"))
    callee = write(tmp_path / "callee.bpmn", node("process", "Callee", body("s1 x a p1 e1; x b p1")), unused)
    caller = node("process", "Main", body("s c e", node("callActivity", "c", calledElement="n:Callee")))
    main = write(tmp_path / "main.bpmn", caller, imports=[callee.name, "https://example.org/other.bpmn"])
    assert broken(verify.sound(main)) == {"completes": "fails"}
    assert {at.source.path for at in verify.sound(main).value.witness.findings[0].places} == {str(callee)}


def test_a_boundary_event_that_is_written_inside_its_activity_belongs_beside_it():
    inner = node("subProcess", "sub", body("s1 a e1") + boundary("late", "sub", "timer"))
    assert sound(body("s sub e; late remind e2", inner))


def test_the_drawing_has_what_the_published_notation_has():
    artifacts = (
        node("callActivity", "c", node("dataOutputAssociation", "writes"), calledElement="Sign"),
        node("dataObjectReference", "d", '<dataState name="paid"/>', dataObjectRef="data"),
        '<dataObject id="data" name="Bills" isCollection="true"/>',
        node("group", "g", categoryValueRef="v"),
    )
    bounds, points = '<Bounds x="0" y="0" width="90" height="60"/>', '<waypoint x="0" y="0"/><waypoint x="9" y="9"/>'
    figures = "".join(f'<BPMNShape bpmnElement="{name}">{bounds}</BPMNShape>' for name in "cdg")
    plane = f'<BPMNPlane>{figures}<BPMNEdge bpmnElement="writes">{points}</BPMNEdge></BPMNPlane>'
    more = node("globalUserTask", "Sign") + node("categoryValue", "v", value="Billing") + plane
    document = load(verify.parse(text(body("s c e", *artifacts), more=more), "bpmn"))
    drawing = document.notation.drawing(document)
    call, data, group = drawing.shapes
    assert (call.icon, call.marks) == ("user", [])
    assert (data.labels[0].text, data.marks) == ("Bills [paid]", ["instances"])
    assert group.labels[0].text == "Billing"
    assert [line.style for line in drawing.lines] == ["directed link"]


@pytest.mark.parametrize(
    ("drawn", "said"),
    [
        ("01", "from the pool 'Pool0' into the pool 'Pool1'; draw a message flow"),
        ("0", "border of the pool 'Pool0', since the task b lies in no pool"),
    ],
)
def test_a_flow_across_a_border_names_both_sides(drawn, said):
    pools = "".join(node("participant", f"Pool{number}", processRef=f"P{number}") for number in drawn)
    across = node("sequenceFlow", "f", sourceRef="a", targetRef="b")
    with pytest.raises(InputError, match=said):
        sound(body("s a", across), body("b e"), more=node("collaboration", "all", pools))
