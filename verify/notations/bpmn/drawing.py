"""A diagram as plain figures, from the layout that its file has (BPMN DI) or else from one that is made for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import dist, isfinite
from typing import NamedTuple

from verify.model.drawing import Border, Box, Drawing, Label, Line, Outline, Point, Shape
from verify.notations.bpmn.elements import ACTIVITIES, Definitions, Element, Flow, Kind, Node
from verify.notations.bpmn.reader import is_true, label_of
from verify.text import xml

_OUTLINES: dict[str, Outline] = {
    "participant": "band",
    "lane": "band",
    "group": "frame",
    "textAnnotation": "note",
    "dataStoreReference": "store",
    **dict.fromkeys(["dataObject", "dataObjectReference", "dataInput", "dataOutput"], "sheet"),
}
_GAP, _HEADER, _LABEL_WIDTH, _TWO_LINES = 60, 30, 100, 22


class Placed(NamedTuple):
    """Where an element is drawn: in a `box`, or along `points`."""

    element: xml.Element
    box: Box | None = None
    points: Sequence[Point] = ()
    label: Box | None = None
    is_expanded: bool = False
    is_upright: bool = False


def drawing_of(definitions: Definitions) -> Drawing:
    document, note = definitions.document, ""
    by_id = {
        element.get("id", ""): element for element in reversed(list(document.root.iter("*"))) if _is_model(element)
    }
    nodes = {node.id: node for root in definitions.own for node in root.walk()}
    placed = list(_stacked(document, by_id))
    if not any(one.box and (one.element.get("id") in nodes or not nodes) for one in placed):
        from verify.notations.bpmn.layout import laid_out

        note = "The file has no layout, so this one was made for it."
        placed = [Placed(by_id[id], *rest) for id, *rest in laid_out(definitions) if id in by_id]  # type: ignore[arg-type]
    flows = {flow.id: flow for node in nodes.values() for flow in node.outgoing}
    shapes = [_shape(one, one.box, by_id, nodes, definitions) for one in placed if one.box]
    lines = [_line(one, document, flows) for one in placed if len(one.points) > 1]
    shapes.sort(key=lambda shape: -shape.box.width * shape.box.height)
    return Drawing(document.source.path, shapes, lines, note)


def _is_model(element: xml.Element) -> bool:
    return not xml.name(element).startswith("BPMN")


def _number(element: xml.Element, name: str) -> float:
    try:
        value = float(element.get(name, ""))
    except ValueError:
        return 0
    return value if isfinite(value) else 0


def _bounds(element: xml.Element | None, down: float) -> Box | None:
    for found in () if element is None else element.iterchildren("{*}Bounds"):
        box = Box(*(_number(found, name) for name in Box._fields))
        return box._replace(y=box.y + down) if box.width > 0 and box.height > 0 else None
    return None


def _stacked(document: xml.Document, by_id: Mapping[str, xml.Element]) -> Iterator[Placed]:
    """The pages of the file, each below the one before it."""
    floor: float | None = None
    for plane in document.root.iter("{*}BPMNPlane"):
        boxes = list(filter(None, (_bounds(shape, 0) for shape in plane.iterchildren("{*}BPMNShape"))))
        if not boxes:
            continue
        down = 0 if floor is None else floor + _GAP - min(box.y for box in boxes)
        floor = down + max(box.y + box.height for box in boxes)
        for figure in plane.iterchildren("{*}BPMNShape", "{*}BPMNEdge"):
            name = figure.get("bpmnElement", "")
            if (element := by_id.get(name, by_id.get(name.partition(":")[2]))) is not None and name:
                points = [(_number(p, "x"), _number(p, "y") + down) for p in figure.iterchildren("{*}waypoint")]
                label, is_upright = _bounds(figure.find("{*}BPMNLabel"), down), figure.get("isHorizontal") == "false"
                yield Placed(
                    element, _bounds(figure, down), points, label, is_true(figure.get("isExpanded")), is_upright
                )


def _title(element: xml.Element, document: xml.Document) -> str:
    return str(Element(element.get("id", ""), label_of(element.get("name")), xml.name(element), document.at(element)))


def _beside(name: str, given: Box | None, middle: float, top: float) -> list[Label]:
    """Tools measure text in other fonts, so a label gets some room to spare."""
    if given:
        width = max(given.width * 1.15, min(7 * len(name) + 6, 300) if given.height < _TWO_LINES else 40)
        return [Label(name, Box(given.centre[0] - width / 2, given.y, width, given.height))] * bool(name)
    lines = 1 + len(name) // 16
    return [Label(name, Box(middle - _LABEL_WIDTH / 2, top, _LABEL_WIDTH, 14 * lines))] * bool(name)


def _referred(element: xml.Element, attribute: str, by_id: Mapping[str, xml.Element]) -> xml.Element:
    """What the attribute names, or else the element itself."""
    name = element.get(attribute)
    return by_id.get(name, by_id.get(name.partition(":")[2] or name, element)) if name else element


def _caption(element: xml.Element, by_id: Mapping[str, xml.Element]) -> str:
    """A group is named by its category, and data may be in a state."""
    name = element.get("name") or element.findtext("{*}text") or _referred(element, "dataObjectRef", by_id).get("name")
    name = label_of(name or _referred(element, "categoryValueRef", by_id).get("value"))
    states = (f"[{label_of(state.get('name'))}]" for state in element.iterchildren("{*}dataState"))
    return " ".join([name, *(state for state in states if state != "[]" and state not in name)])


def _shape(
    placed: Placed, box: Box, by_id: Mapping[str, xml.Element], nodes: Mapping[str, Node], whole: Definitions
) -> Shape:
    element, tag, document = placed.element, xml.name(placed.element), whole.document
    name = _caption(element, by_id)
    below = _beside(name, placed.label, box.centre[0], box.y + box.height + 4)
    shape = Shape(_OUTLINES.get(tag, "sheet"), box, document.at(element), _title(element, document), below)
    node = nodes.get(element.get("id", ""))
    if shape.outline == "note" or (tag == "group" and not placed.label):
        return replace(shape, labels=[Label(name, box._replace(height=22) if tag == "group" else box, flush=True)])
    if shape.outline == "band" or (node and node.kind is Kind.PROCESS):
        is_black_box = tag == "participant" and not any(p.process and p.at == shape.at for p in whole.pools)
        header = box._replace(height=_HEADER) if placed.is_upright else box._replace(width=_HEADER)
        label = Label(name, box) if is_black_box else Label(name, header, upright=not placed.is_upright)
        is_band_of_task = element.getparent() is not None and xml.name(element.getparent()) == "choreography"  # type: ignore[arg-type]
        ruled = header if tag == "participant" and not is_black_box else None
        return replace(shape, outline="box" if is_band_of_task else "band", labels=[label], header=ruled)
    if tag == "message":
        return replace(shape, icon="message", outline="frame")
    if not node:
        marks = ["instances"] * is_true(_referred(element, "dataObjectRef", by_id).get("isCollection"))
        return replace(
            shape, icon="link" * (tag in ("dataInput", "dataOutput")), filled=tag == "dataOutput", marks=marks
        )
    if node.kind in ACTIVITIES:
        is_open = placed.is_expanded and node.kind is not Kind.TASK
        # A call of a global task is drawn as that task.
        called = xml.name(_referred(element, "calledElement", by_id))
        tag = called[6].lower() + called[7:] if called.startswith("global") and called.endswith("Task") else tag
        marks = _marks(node, is_collapsed=not (is_open or tag.lower().endswith("task")))
        inside = Label(name, box._replace(height=22 if is_open else box.height - 8 * bool(marks)), flush=is_open)
        icon = tag.removesuffix("Task") if tag.endswith("Task") and tag != "choreographyTask" else ""
        icon = "message" if icon in ("send", "receive") else icon
        return Shape("box", box, shape.at, shape.title, [inside], _border(node), icon, tag == "sendTask", marks)
    if tag.endswith("Gateway"):
        return replace(shape, outline="diamond", icon=tag.removesuffix("Gateway"))
    icon = "multiple" if len(node.triggers) > 1 else "".join(trigger.kind for trigger in node.triggers)
    return replace(shape, outline="circle", border=_border(node), icon=icon, filled=node.kind in (Kind.THROW, Kind.END))


def _border(node: Node) -> Border:
    if node.kind in (Kind.END, Kind.CALL):
        return "thick"
    if node.kind in (Kind.CATCH, Kind.THROW, Kind.BOUNDARY) or node.tag == "transaction":
        return "double" if node.interrupts or node.kind is not Kind.BOUNDARY else "dashed double"
    return "dashed" if node.is_event_subprocess or not node.interrupts else "plain"


def _marks(node: Node, *, is_collapsed: bool) -> list[str]:
    again = node.repetition
    marks = ["loop" if again.is_loop else "instances" if again.is_parallel else "sequence"] if again else []
    return [*marks, *["compensate"] * node.is_for_compensation, *["collapsed"] * is_collapsed]


def _line(placed: Placed, document: xml.Document, flows: Mapping[str, Flow]) -> Line:
    element, tag = placed.element, xml.name(placed.element)
    (left, top), (right, bottom) = max(pairwise(placed.points), key=lambda ends: dist(*ends))
    labels = _beside(label_of(element.get("name")), placed.label, (left + right) / 2, (top + bottom) / 2 - 17)
    line = Line("link", placed.points, document.at(element), _title(element, document), labels)
    if flow := flows.get(element.get("id", "")):
        is_conditional = flow.condition and flow.source.kind in ACTIVITIES
        return replace(
            line, style="flow", tail="default" if flow.is_default else "conditional" if is_conditional else ""
        )
    if tag in ("dataInputAssociation", "dataOutputAssociation") or element.get("associationDirection") == "One":
        return replace(line, style="directed link")
    return replace(line, style="message") if tag == "messageFlow" else line
