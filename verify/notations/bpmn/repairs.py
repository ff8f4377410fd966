"""One-step edits of a diagram: another kind of gateway, another end or condition of a flow, or a flow more or less."""

from collections.abc import Iterator

from verify.graphs.search import closure
from verify.model.repairs import FAR, Change, Clues, Repair
from verify.model.source import Source
from verify.text.near_misses import constants_in, near_misses
from verify.text.xml import Element, name
from verify.text.xml_editing import Editor

_GATEWAYS = {
    "exclusiveGateway": "exclusive",
    "parallelGateway": "parallel",
    "inclusiveGateway": "inclusive",
    "eventBasedGateway": "event-based",
}
_FLOWS = ("sequenceFlow", "messageFlow")
_NEIGHBOURS = 12

_Edit = tuple[str, float, *tuple[Change, ...]]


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

    def all(self) -> Iterator[Repair]:
        for element, distance in self._distances().items():
            for doing, cost, *changes in self._of_flow(element) if element in self.ends else self._of_node(element):
                yield Repair(self.editor.at(element), doing, distance + cost, tuple(changes))

    def _distances(self) -> dict[Element, float]:
        """What touches an element of the witness is near too."""
        nearest = {e: self.clues.of_place(self.editor.at(e)) for e in (*self.flows, *self.ends)}
        for _ in range(3):
            for flow, ends in self.ends.items():
                nearest[flow] = min(nearest[flow], *(nearest[end] + 0.2 for end in ends))
                nearest.update({end: min(nearest[end], nearest[flow] + 0.4) for end in ends})
        return {element: distance / 2 for element, distance in nearest.items() if distance < FAR}

    def _of_node(self, node: Element) -> Iterator[_Edit]:
        editor, kind = self.editor, name(node)
        if kind in _GATEWAYS:
            for tag, word in _GATEWAYS.items():
                # Making a join inclusive mends most diagrams, but it is seldom what their author meant.
                cost = {"inclusiveGateway": 2.0, "eventBasedGateway": 1.0}.get(tag, 0.6) + self._loyalty(node)
                # A join of three flows may close a fork and a choice at once, which no other single edit mends.
                cost -= tag == "inclusiveGateway" and len(self._attached(node, 1, "sequenceFlow")) > 2
                if tag != kind:
                    yield f"making the gateway {_label(node)} {word}", cost, *editor.renaming(node, tag)
        for side, flow_kind in ((0, "sequenceFlow"), (1, "sequenceFlow"), (1, "messageFlow")):
            if self._lacks(node, side, flow_kind):
                for other, cost in self._others(node, 1 - side, flow_kind).items():
                    source, target = (node, other) if side == 0 else (other, node)
                    if model := [flow for flow in self.ends if self._is_beside(flow, node, flow_kind)]:
                        ends = {"sourceRef": source.get("id", ""), "targetRef": target.get("id", "")}
                        text = editor.tag(flow_kind, model[0], id="added_flow", **ends)
                        doing = f"adding a {_noun(flow_kind)} from {_label(source)} to {_label(target)}"
                        yield doing, cost + 0.3, editor.after(model[0], text)

    def _of_flow(self, flow: Element) -> Iterator[_Edit]:
        editor, kind, ends = self.editor, name(flow), self.ends[flow]
        told = f"the {_noun(kind)} from {_label(ends[0])} to {_label(ends[1])}"
        is_answer = name(ends[0]) in _GATEWAYS and _is_answer(flow) and len(self._attached(ends[0], 0, kind)) == 2
        is_branch = name(ends[1]) == "parallelGateway" and kind == "sequenceFlow"
        for side, attribute, verb in ((1, "targetRef", "ending"), (0, "sourceRef", "starting")):
            is_needed = len(self._attached(ends[side], side, kind)) == 1 and kind == "sequenceFlow"
            is_needed |= is_answer and side == 0
            for other, cost in self._others(ends[side], side, kind).items():
                is_idle = other is ends[1 - side] or (side == 1 and (ends[0], other) in self.ends.values())
                cost += 2 * (is_idle or (is_branch and side == 1 and self._leads(other, ends[0])))
                change = editor.attribute(flow, attribute, other.get("id", ""))
                yield f"{verb} {told} at {_label(other)} instead", cost + 2 * is_needed + 0.1 * (1 - side), change
        is_needed = any(len(self._attached(end, side, kind)) == 1 for side, end in enumerate(ends))
        yield f"dropping {told}", 2.0 if is_needed or is_answer else 0.8, editor.replacing(flow, "")
        for condition in (child for child in flow.iterchildren("*") if name(child) == "conditionExpression"):
            text = (condition.text or "").strip()
            for new, cost in near_misses(text, self.constants, equals="==" if "${" in text else "="):
                yield f"the condition {new} instead of {text}", cost - 0.2, editor.content(condition, new)

    def _leads(self, node: Element, other: Element) -> bool:
        """Whether a path of sequence flows does. To send a branch back hides it from its join, and mends nothing."""
        return other in closure([node], lambda one: [self.ends[f][1] for f in self._attached(one, 0, "sequenceFlow")])

    def _loyalty(self, gateway: Element) -> float:
        """A split whose flows have names or conditions was meant to choose. Any split says more than its join."""
        if len(self._attached(gateway, 0, "sequenceFlow")) < 2:
            return 0.0
        has_conditions = any(map(_is_answer, self._attached(gateway, 0, "sequenceFlow")))
        return 2.0 if has_conditions and name(gateway) != "parallelGateway" else 0.2

    def _others(self, node: Element, side: int, kind: str) -> dict[Element, float]:
        """Where else this end of a flow might be: first at a node that lacks one, then nearby."""

        def neighbours(one: Element) -> list[Element]:
            return [end for flow in self.flows[one] for end in self.ends[flow]]

        def fits(other: Element) -> bool:
            is_closed = name(other) == ("endEvent", "startEvent")[side] and kind == "sequenceFlow"
            is_apart = kind == "sequenceFlow" and other.getparent() is not node.getparent()
            return other is not node and not is_closed and not is_apart

        near = [other for other in closure([node], neighbours, most=_NEIGHBOURS) if fits(other)]
        costs = {other: (0.9 if name(other) in _GATEWAYS else 1.2) + rank / 20 for rank, other in enumerate(near)}
        return costs | {other: 0.0 for other in self.nodes if fits(other) and self._lacks(other, side, kind)}

    def _lacks(self, node: Element, side: int, kind: str) -> bool:
        """Whether it looks as if a flow should start here (side 0) or end here (side 1)."""
        attached, tag = self._attached(node, side, kind), name(node)
        if kind == "messageFlow":
            talks = tag in ("sendTask", "receiveTask") or any(
                name(c) == "messageEventDefinition" for c in node.iterchildren("*")
            )
            sends = tag in ("sendTask", "intermediateThrowEvent", "endEvent")
            return talks and not attached and sends == (side == 0)
        if tag in _GATEWAYS:
            return not attached or len(self.flows[node]) < 3
        return not attached and tag not in (("endEvent",), ("startEvent", "boundaryEvent"))[side]

    def _attached(self, node: Element, side: int, kind: str) -> list[Element]:
        return [flow for flow in self.flows[node] if name(flow) == kind and self.ends[flow][side] is node]

    @staticmethod
    def _is_beside(flow: Element, node: Element, kind: str) -> bool:
        return name(flow) == kind and (kind == "messageFlow" or flow.getparent() is node.getparent())


def _is_answer(flow: Element) -> bool:
    """Whether it says when it is taken."""
    return bool(flow.get("name")) or flow.find("{*}conditionExpression") is not None


def _noun(kind: str) -> str:
    return "flow" if kind == "sequenceFlow" else "message flow"


def _label(node: Element) -> str:
    words = " ".join(node.get("name", "").split())
    return f"'{words}'" if words else node.get("id", "")
