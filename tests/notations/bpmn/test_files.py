"""Diagrams as tools write them: spread over files, with misplaced elements, and with a layout."""

import re

import pytest

import verify
from tests.notations.bpmn.test_constructs import HEADING, body, boundary, broken, node, sound, text
from verify.model.errors import InputError
from verify.notations.loading import load

MODEL = "http://www.omg.org/spec/BPMN/20100524/MODEL"


def write(path, *parts, imports=()):
    """The prefix of an import is the last word of its file's name."""
    prefixes = {location: re.split(r"\W", location)[-2] for location in imports}
    lines = (f'<import importType="{MODEL}" location="{at}" namespace="urn:{name}"/>' for at, name in prefixes.items())
    heading = HEADING[:-1] + "".join(f' xmlns:{name}="urn:{name}"' for name in prefixes.values()) + ">"
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([heading, *lines, *parts, "</definitions>"]))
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


def calling(callee, paths="s k e", *nodes):
    return node("process", "Process_1", body(paths, node("callActivity", "k", calledElement=callee), *nodes))


def test_a_prefix_tells_apart_the_processes_that_have_one_id(tmp_path):
    write(tmp_path / "good.bpmn", node("process", "Process_1", body("s a e")))
    write(tmp_path / "sub/bad.bpmn", node("process", "Process_1", body("s x k p e; x b p")))
    imports = ["good.bpmn", "sub\\bad.bpmn"]
    assert verify.sound(write(tmp_path / "main.bpmn", calling("good:Process_1"), imports=imports))
    main = write(tmp_path / "main.bpmn", calling("bad:Process_1"), imports=imports)
    assert broken(verify.sound(main)) == {"completes": "fails"}
    document = load(main)
    assert len(document.notation.drawing(document).shapes) == 4
    unqualified = calling("Process_1").replace('id="Process_1"', 'id="Main"')
    with pytest.raises(InputError, match="have the id 'Process_1'"):
        verify.sound(write(tmp_path / "main.bpmn", unqualified, imports=imports))


def test_a_message_flow_joins_imported_nodes_that_have_one_id(tmp_path):
    write(tmp_path / "b.bpmn", node("process", "P", body("s x a e; x e")))
    write(tmp_path / "c.bpmn", node("process", "P", body("s a e")))
    pools = node("participant", "B", processRef="b:P") + node("participant", "C", processRef="c:P")
    whole = node("collaboration", "all", pools + node("messageFlow", "f", sourceRef="b:a", targetRef="c:a"))
    main = write(tmp_path / "main.bpmn", whole, imports=["b.bpmn", "c.bpmn"])
    assert broken(verify.sound(main)) == {"completes": "fails"}
    verify.sound(main).write_report(tmp_path / "report.html")
    with pytest.raises(InputError, match="has no process Q"):
        verify.sound(write(main, whole.replace("c:P", "c:Q"), imports=["b.bpmn", "c.bpmn"]))


def test_an_imported_error_has_its_code(tmp_path):
    end = node("endEvent", "bad", '<errorEventDefinition errorRef="E"/>')
    write(tmp_path / "f.bpmn", node("error", "E", errorCode=42), node("process", "F", body("s bad", end)))
    caught = boundary("got", "k", '<errorEventDefinition errorRef="f:E"/>')
    assert verify.sound(write(tmp_path / "main.bpmn", calling("f:F", "s k e; got e2", caught), imports=["f.bpmn"]))


@pytest.mark.parametrize("is_there", [True, False])
def test_events_meet_by_an_imported_message(tmp_path, is_there):
    if is_there:
        write(tmp_path / "shared.bpmn", '<message id="m" name="paid"/>')
    message = '<messageEventDefinition messageRef="shared:m"/>'
    thrower = node("process", "A", body("s x tell e; x e", node("intermediateThrowEvent", "tell", message)))
    catcher = node("process", "B", body("s1 hear e1", node("intermediateCatchEvent", "hear", message)))
    result = verify.sound(write(tmp_path / "main.bpmn", thrower, catcher, imports=["shared.bpmn"]))
    assert f"waits for '{'paid' if is_there else 'm'}' from A" in result.witness.findings[0].text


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
