"""One-step edits of a diagram: another kind of gateway, another end or condition of a flow, or a flow more or less."""

from collections.abc import Container, Iterator
from itertools import product

from verify.graphs.search import closure
from verify.model.repairs import DOUBT, FAR, Clues, Repair, Slip
from verify.model.source import Source
from verify.notations.repairing import Targets, missing, near_the_fault
from verify.text.near_misses import constants_in, near_misses
from verify.text.xml import Element, name
from verify.text.xml_editing import Edit, Editor

_GATEWAYS = {
    "exclusiveGateway": "exclusive",
    "parallelGateway": "parallel",
    "inclusiveGateway": "inclusive",
    "eventBasedGateway": "event-based",
}
_MOST_ELEMENTS = 80
_START, _END = 0, 1
"""The sides of a flow."""
_FLOWS = ("sequenceFlow", "messageFlow")


def repairs(source: Source, clues: Clues) -> Iterator[Repair]:
    return _Edits(Editor(source), clues).all()


class _Edits:
    def __init__(self, editor: Editor, clues: Clues) -> None:
        self.editor, self.clues = editor, clues
        everything = list(editor.root.iter("*"))
        by_id = {element.get("id"): element for element in everything}
        self.ends = {
            flow: (by_id[flow.get("sourceRef")], by_id[flow.get("targetRef")])
            for flow in everything
            if name(flow) in _FLOWS and {flow.get("sourceRef", ""), flow.get("targetRef", "")} <= by_id.keys()
        }
        self.nodes = [e for e in everything if name(e).endswith(("Gateway", "Event", "ask", "subProcess", "Activity"))]
        self.flows: dict[Element, list[Element]] = {node: [] for node in self.nodes}
        for flow, ends in self.ends.items():
            for end in ends:
                self.flows.setdefault(end, []).append(flow)
        conditions = (e.text or "" for e in everything if name(e) == "conditionExpression")
        self.constants = [constant for text in conditions for constant in constants_in(text)]
        self.order = {element: position for position, element in enumerate(self.flows)}
        self.joined = set(self.ends.values())
        self.reach: dict[Element, Container[Element]] = {}
        self.targets = {
            (side, kind): Targets(
                [ends if side else ends[::-1] for ends in self.ends.values()],
                (node for node in self.nodes if self._lacks(node, side, kind)),
            )
            for side in (_START, _END)
            for kind in _FLOWS
        }

    def all(self) -> Iterator[Repair]:
        """The branches of a fork take turns in a run, so a step back along it counts for less than elsewhere."""
        seen = ((element, self.clues.of_place(self.editor.at(element)) / 2) for element in (*self.flows, *self.ends))
        for element, distance in near_the_fault(seen, self._neighbours, _MOST_ELEMENTS).items():
            edits = self._of_flow(element) if element in self.ends else self._of_node(element)
            for slip, doing, doubt, *changes in edits:
                yield Repair(self.editor.at(element), slip, doing, distance + doubt, changes)

    def _neighbours(self, element: Element) -> list[tuple[Element, float]]:
        if element in self.ends:
            return [(end, 0.2) for end in self.ends[element]]
        return [(flow, 0.1) for flow in self.flows[element]]

    def _of_node(self, node: Element) -> Iterator[Edit]:
        if name(node) in _GATEWAYS:
            yield from self._retyped(node)
        for side, kind in product((_START, _END), _FLOWS):
            if self._lacks(node, side, kind):
                for other, doubt in self._others(node, 1 - side, kind).items():
                    yield from self._joining(
                        *((node, other) if side == _START else (other, node)), kind, doubt - DOUBT / 2
                    )
        if name(node) == "task" and not self._attached(node, _START, "messageFlow"):
            yield from self._answering(node)

    def _retyped(self, gateway: Element) -> Iterator[Edit]:
        for tag, word in _GATEWAYS.items():
            # Making a join inclusive mends most diagrams, but it is seldom what their author meant.
            doubt = {"inclusiveGateway": 1.5 * DOUBT, "eventBasedGateway": DOUBT}.get(tag, 0.0)
            # A join of three flows may close a fork and a choice at once, which no other single edit mends.
            doubt -= DOUBT * (tag == "inclusiveGateway" and len(self._attached(gateway, _END, "sequenceFlow")) > 2)
            doubt -= 1.5 * DOUBT * (tag == "inclusiveGateway" and self._closes_inclusive_split(gateway))
            if tag != name(gateway):
                doing = f"making the gateway {_label(gateway)} {word}"
                yield Slip.KIND, doing, doubt + self._loyalty(gateway), *self.editor.renaming(gateway, tag)

    def _closes_inclusive_split(self, join: Element) -> bool:
        """Whether the nearest gateway behind each of its flows is one and the same inclusive one."""

        def before(node: Element) -> list[Element]:
            is_passed = node is join or name(node) not in _GATEWAYS
            return [self.ends[flow][_START] for flow in self._attached(node, _END, "sequenceFlow") if is_passed]

        splits = [name(node) for node in closure(before(join), before) if name(node) in _GATEWAYS]
        return len(before(join)) > 1 and splits == ["inclusiveGateway"]

    def _answering(self, task: Element) -> Iterator[Edit]:
        """A task may be where its pool should have sent something that another waits for, if the witness enters it."""
        messages = [flow for flow in self.ends if name(flow) == "messageFlow"]
        if all(self.clues.of_line(self.editor.at(e)) == FAR for e in self.nodes if e.getparent() is task.getparent()):
            return
        for flow in (flow for flow in messages if self.ends[flow][_START].getparent() is task.getparent()):
            receiver, message = self.ends[flow][_END], flow.get("name", "")
            unsent = [a.message for a, _ in missing(self.clues) if all(a.message != f.get("name") for f in messages)]
            for text in dict.fromkeys([*unsent, message]):
                yield from self._joining(task, receiver, "messageFlow", 0.0, text)

    def _joining(self, source: Element, target: Element, kind: str, doubt: float, text: str = "") -> Iterator[Edit]:
        beside = (f for f in self.ends if kind == "messageFlow" or f.getparent() is source.getparent())
        if (model := next((flow for flow in beside if name(flow) == kind), None)) is not None:
            ends = {"sourceRef": source.get("id", ""), "targetRef": target.get("id", "")}
            named = {"name": text} if text else {}
            flow = self.editor.tag(kind, model, id=f"added_flow_{len(self.ends)}", **named, **ends)
            what = f"a {_noun(kind)} '{text}'" if text else f"a {_noun(kind)}"
            doing = f"adding {what} from {_label(source)} to {_label(target)}"
            yield Slip.OMISSION, doing, doubt, self.editor.after(model, flow)

    def _of_flow(self, flow: Element) -> Iterator[Edit]:
        editor, kind, ends = self.editor, name(flow), self.ends[flow]
        told = f"the {_noun(kind)} from {_label(ends[0])} to {_label(ends[1])}"
        is_answer = name(ends[0]) in _GATEWAYS and _is_answer(flow) and len(self._attached(ends[0], _START, kind)) == 2
        needs = [self._need(end, side, kind) for side, end in enumerate(ends)]
        needs[_START] += 2 * DOUBT * is_answer
        for side, attribute, verb in ((_END, "targetRef", "ending"), (_START, "sourceRef", "starting")):
            for other, doubt in self._others(ends[side], side, kind).items():
                source, target = (ends[_START], other) if side == _END else (other, ends[_END])
                is_idle = source is target or (source, target) in self.joined
                doubt += needs[side] + 2 * DOUBT * (is_idle or (side == _END and self._leads(target, source)))
                doubt += self._length(source, target) - self._length(*ends)
                doing = f"{verb} {told} at {_label(other)} instead"
                yield Slip.TARGET, doing, doubt, editor.attribute(flow, attribute, other.get("id", ""))
        yield Slip.EXCESS, f"dropping {told}", max(needs), editor.replacing(flow, "")
        for condition in (child for child in flow.iterchildren("*") if name(child) == "conditionExpression"):
            text = (condition.text or "").strip()
            for new, doubt in near_misses(text, self.constants, equals="==" if "${" in text else "="):
                yield Slip.CONDITION, f"the condition {new} instead of {text}", doubt, editor.content(condition, new)

    def _need(self, node: Element, side: int, kind: str) -> float:
        """What speaks against taking a flow from a node: it would have none there, or be a gateway with no choice."""
        if len(self._attached(node, side, kind)) == 1:
            return 2 * DOUBT
        return DOUBT * (name(node) in _GATEWAYS and len(self.flows[node]) == 3)

    def _length(self, source: Element, target: Element) -> float:
        """Nodes that follow each other were mostly drawn, and so saved, one after the other."""
        return DOUBT * min(abs(self.order[target] - self.order[source]), 10) / 20

    def _leads(self, node: Element, other: Element) -> bool:
        """Whether a path of sequence flows does. To send a branch back hides it from what follows."""
        if node not in self.reach:
            self.reach[node] = closure(
                [node], lambda one: [self.ends[flow][_END] for flow in self._attached(one, _START, "sequenceFlow")]
            )
        return other in self.reach[node]

    def _loyalty(self, gateway: Element) -> float:
        """A split whose flows have names or conditions was meant to choose. Any split says more than its join."""
        if len(self._attached(gateway, _START, "sequenceFlow")) < 2:
            return 0.0
        has_conditions = any(map(_is_answer, self._attached(gateway, _START, "sequenceFlow")))
        return DOUBT * (2 if has_conditions and name(gateway) != "parallelGateway" else 0.2)

    def _others(self, node: Element, side: int, kind: str) -> dict[Element, float]:
        """Where else this end of a flow might be. Flows part and meet at gateways more often than at other nodes."""

        def fits(other: Element) -> bool:
            is_closed = name(other) == ("endEvent", "startEvent")[side] and kind == "sequenceFlow"
            is_apart = kind == "sequenceFlow" and other.getparent() is not node.getparent()
            return other is not node and not is_closed and not is_apart

        def crowding(other: Element) -> float:
            return 0.0 if self._lacks(other, side, kind) else DOUBT * (0.5 if name(other) in _GATEWAYS else 0.8)

        around = self.targets[side, kind].around(node)
        return {other: doubt + crowding(other) for other, doubt in around.items() if fits(other)}

    def _lacks(self, node: Element, side: int, kind: str) -> bool:
        """Whether it looks as if a flow should start or end here."""
        attached, tag = self._attached(node, side, kind), name(node)
        if kind == "messageFlow":
            talks = tag in ("sendTask", "receiveTask") or any(
                name(c) == "messageEventDefinition" for c in node.iterchildren("*")
            )
            sends = tag in ("sendTask", "intermediateThrowEvent", "endEvent")
            return talks and not attached and sends == (side == _START)
        if tag in _GATEWAYS:
            return not attached or len(self.flows[node]) < 3
        return not attached and tag not in (("endEvent",), ("startEvent", "boundaryEvent"))[side]

    def _attached(self, node: Element, side: int, kind: str) -> list[Element]:
        return [flow for flow in self.flows[node] if name(flow) == kind and self.ends[flow][side] is node]


def _is_answer(flow: Element) -> bool:
    """Whether it says when it is taken."""
    return bool(flow.get("name")) or flow.find("{*}conditionExpression") is not None


def _noun(kind: str) -> str:
    return "flow" if kind == "sequenceFlow" else "message flow"


def _label(node: Element) -> str:
    words = " ".join(node.get("name", "").split())
    return f"'{words}'" if words else node.get("id", "")
