"""Reads BPMN 2.0 XML. Elements in other namespaces are a vendor's, and are passed over."""

import re
from collections.abc import Collection, Iterator
from itertools import chain

from verify.graphs.search import closure
from verify.model.errors import suggestion
from verify.model.findings import Finding, Rule
from verify.model.source import Source, Span
from verify.notations.bpmn import rules
from verify.notations.bpmn.elements import (
    ACTIVITIES,
    Condition,
    Definitions,
    Flow,
    Kind,
    MessageFlow,
    Node,
    Pool,
    Repetition,
    Trigger,
)
from verify.notations.bpmn.references import Files
from verify.text import xml

_TASKS = ("user", "manual", "service", "script", "send", "receive", "businessRule", "choreography")
KINDS = {
    **dict.fromkeys(["process", "choreography"], Kind.PROCESS),
    **dict.fromkeys(["task", *(f"{prefix}Task" for prefix in _TASKS)], Kind.TASK),
    **dict.fromkeys(["subProcess", "transaction", "adHocSubProcess", "subChoreography"], Kind.SUBPROCESS),
    **dict.fromkeys(["callActivity", "callChoreography"], Kind.CALL),
    **dict.fromkeys(["exclusiveGateway", "complexGateway"], Kind.EXCLUSIVE),
    **dict.fromkeys(["intermediateThrowEvent", "implicitThrowEvent"], Kind.THROW),
    "startEvent": Kind.START,
    "endEvent": Kind.END,
    "intermediateCatchEvent": Kind.CATCH,
    "boundaryEvent": Kind.BOUNDARY,
    "parallelGateway": Kind.PARALLEL,
    "inclusiveGateway": Kind.INCLUSIVE,
    "eventBasedGateway": Kind.EVENT_BASED,
}
_OBSCURITIES = {
    "complexGateway": "fires by a rule of its own, which is not read",
    "adHocSubProcess": "runs its activities in an order that the diagram leaves open",
}
_LOOP_TYPES = {
    "Standard": Repetition(1, None, is_loop=True),
    "MultiInstanceSequential": Repetition(0, None, is_loop=False),
    "MultiInstanceParallel": Repetition(0, None, is_loop=False, is_parallel=True),
}
_INTEGER = re.compile(r"(?i)(?:.*[:.])?(?:int|integer|long|short)")
_MOST_NESTED = 50


def read(source: Source) -> Definitions:
    document, readers = xml.read(source), dict[xml.Element, _Reader]()
    own = _Reader(document, Files(document), readers)
    if not (any(node.body for node in (*own.processes, *own.dances)) or own.pools):
        raise document.error(document.root, "this file has no process, pool or choreography with anything in it")

    def callees(process: Node) -> Iterator[Node]:
        return filter(None, (node.callee for node in process.walk()))

    drawn = filter(None, (pool.process for pool in own.pools.values()))
    faults = [fault for reader in readers.values() for fault in reader.faults]
    return Definitions(
        document,
        list(closure([*own.processes, *drawn], callees)),
        {d: [p for e, p in own.pools.items() if e.getparent() is own.elements[d]] for d in own.dances if d.body},
        [pool for element, pool in own.pools.items() if own.is_in_collaboration(element)],
        [flow for element, flow in own.messages.items() if flow and own.is_in_collaboration(element)],
        frozenset(name for reader in readers.values() for name in reader.integers()),
        sorted(faults, key=lambda fault: (fault.at.source.path, fault.at.line, fault.at.column)),
    )


def label_of(text: str | None) -> str:
    """Modellers break their labels into lines."""
    return " ".join((text or "").split())


def is_true(text: str | None) -> bool:
    return (text or "").strip() in ("true", "1")


def _number(text: str | None) -> int | None:
    found = re.fullmatch(r"\s*(?:=|[$#]\{)?\s*([0-9]{1,9})\s*\}?\s*", text or "")
    return int(found[1]) if found else None


def _unfit(handler: Node, activity: Node) -> str:
    """Why it has no meaning as the activity's compensation handler, if it has none."""
    if activity.handler not in (None, handler):
        return f"is a second compensation handler of the {activity}, which may have only one"
    if any(not event.trigger("compensate") for event in handler.boundaries):
        return "is a compensation handler with a boundary event, which is not supported"
    if handler.is_event_subprocess or (handler.body and handler.parent is not activity.parent):
        return f"is the compensation handler of the {activity}, but is not an activity beside it"
    return ""


class _Reader:
    """Reads one file. `readers` has one for each file whose nodes are needed, by its root."""

    def __init__(self, document: xml.Document, files: Files, readers: dict[xml.Element, "_Reader"]) -> None:
        self.document, self.root, self.files, self.readers = document, document.root, files, readers
        namespace = xml.namespace(self.root)
        if xml.name(self.root) != "definitions" or (namespace and "bpmn" not in namespace.lower()):
            raise document.error(self.root, "this is not BPMN 2.0, whose root is <definitions>; export it as BPMN XML")
        self.prefix = f"{{{namespace}}}" if namespace else "{}"
        self.nodes: dict[str, Node] = {}
        self.elements: dict[Node, xml.Element] = {}
        self.faults: list[Finding] = []
        self.processes = [self._node(element, None) for element in self._children(self.root, "process")]
        self.dances = [self._node(element, None) for element in self._children(self.root, "choreography")]
        self.pools: dict[xml.Element, Pool] = {}
        self.messages: dict[xml.Element, MessageFlow | None] = {}
        readers[self.root] = self
        self._link()

    def _link(self) -> None:
        """Only this opens other files for their nodes, so files that import each other find each other's."""
        for node, element in self.elements.items():
            if node.kind is Kind.BOUNDARY:
                self._attach(node, element)
            elif node.tag == "callActivity":
                node.callee = self._process(element, "calledElement")
        self.pools = {element: self._pool(element) for element in self._all("participant")}
        ends: dict[str, Node | Pool] = {**self.nodes, **{pool.id: pool for pool in self.pools.values()}}
        self.messages = {element: self._message_flow(element) for element in self._all("messageFlow")}
        for element in self._all("sequenceFlow"):
            self._sequence_flow(element, self.pools.values())
        by_id = {flow.id: flow for flow in self.messages.values() if flow}
        for node, element in self.elements.items():
            self._connect(node, element)
            if node.tag == "choreographyTask":
                node.exchanges = self._exchanges(node, element, by_id, ends)
        self._handlers()

    def is_in_collaboration(self, element: xml.Element) -> bool:
        return next(element.iterancestors(self.prefix + "collaboration"), None) is not None

    def _referred(self, element: xml.Element, attribute: str) -> Node | Pool | None:
        """A pool of this file, or a node of any."""
        if (found := self.files.find(element, element.get(attribute))) is None:
            return None
        home = self.files.document(found)
        reader = self.readers.get(home.root) or _Reader(home, self.files, self.readers)
        return self.pools.get(found) or reader.nodes.get(found.get("id", ""))

    def _process(self, element: xml.Element, attribute: str) -> Node | None:
        found = self._referred(element, attribute)
        return found if isinstance(found, Node) and found.tag == "process" and found.body else None

    def _children(self, element: xml.Element, tag: str = "*") -> Iterator[xml.Element]:
        return element.iterchildren(self.prefix + tag)

    def _all(self, tag: str) -> Iterator[xml.Element]:
        return self.root.iter(self.prefix + tag)

    def _text(self, element: xml.Element, tag: str) -> str:
        return next(((child.text or "").strip() for child in self._children(element, tag)), "")

    def _basics(self, element: xml.Element) -> tuple[str, str, str, Span]:
        return element.get("id", ""), label_of(element.get("name")), xml.name(element), self.document.at(element)

    def _id(self, reference: str | None) -> str:
        return self.files.id(self.root, reference)

    def _attribute(self, element: xml.Element, attribute: str, name: str) -> str:
        """Of what the element refers to. If that may be in a file that is not there, its id stands in."""
        reference = element.get(attribute)
        if (found := self.files.find(element, reference)) is not None:
            return label_of(found.get(name))
        return self._id(reference) if reference and self.files.missing(element, reference) else ""

    def _fault(self, rule: Rule, message: str, element: xml.Element, *related: Node | Pool | None) -> None:
        self.faults.append(Finding(rule, message, self.document.at(element), tuple(n.at for n in related if n)))

    def _node(self, element: xml.Element, parent: Node | None, depth: int = 0) -> Node:
        if depth > _MOST_NESTED:
            raise self.document.error(element, f"sub-processes nest more than {_MOST_NESTED} deep here")
        node = Node(*self._basics(element), KINDS[xml.name(element)], parent)
        if node.id and (first := self.nodes.setdefault(node.id, node)) is not node:
            self._fault(rules.DUPLICATE_ID, f"the id '{node.id}' is also that of line {first.at.line}", element, first)
        self.elements[node], get = element, element.get
        node.default, node.obscurity = get("default", "\0"), _OBSCURITIES.get(node.tag, "")
        if node.kind in ACTIVITIES:
            node.start_quantity, node.completion_quantity = (
                _number(get(quantity)) or 1 for quantity in ("startQuantity", "completionQuantity")
            )
        node.refers = self._id(get("calledElement") or get("calledChoreographyRef"))
        node.interrupts = is_true(get("cancelActivity" if node.kind is Kind.BOUNDARY else "isInterrupting", "true"))
        node.instantiates, node.repetition = is_true(get("instantiate")), _LOOP_TYPES.get(get("loopType", ""))
        node.needs_all = get("eventGatewayType") == "Parallel" or is_true(get("parallelMultiple"))
        node.is_event_subprocess = is_true(get("triggeredByEvent"))
        node.is_for_compensation = is_true(get("isForCompensation"))
        if node.tag in ("sendTask", "receiveTask"):
            node.triggers.append(Trigger("message", self._attribute(element, "messageRef", "name")))
        for child in self._children(element):
            tag = xml.name(child)
            if tag in KINDS and node.kind in (Kind.PROCESS, Kind.SUBPROCESS):
                node.body.append(self._node(child, node, depth + 1))
            elif tag.endswith("EventDefinition"):
                node.triggers.append(self._trigger(node, child))
            elif tag == "eventDefinitionRef" and (shared := self.files.find(child, child.text)) is not None:
                node.triggers.append(self._trigger(node, shared))
            elif tag.endswith("LoopCharacteristics"):
                node.repetition = self._repetition(child)
                for written in self._children(child, "loopCondition"):
                    node.again = Flow(*self._basics(written), node, node, self._condition(written))
        return node

    def _trigger(self, node: Node, element: xml.Element) -> Trigger:
        kind = xml.name(element).removesuffix("EventDefinition")
        reference = element.get(f"{kind}Ref")
        name = self._attribute(element, f"{kind}Ref", "name")
        match kind:
            case "timer":
                if self._text(element, "timeDate") or self._text(element, "timeDuration"):
                    return Trigger(kind, times=1)
                cycle = re.match(r'(?:=\s*")?R([0-9]{1,9})/', self._text(element, "timeCycle"))
                return Trigger(kind, times=int(cycle[1]) if cycle else None)
            case "link":
                return Trigger(kind, label_of(element.get("name")) or node.name)
            case "signal":
                return Trigger(kind, name or self._id(reference) or node.name)
            case "error" | "escalation":
                code = self._attribute(element, f"{kind}Ref", f"{kind}Code")
                return Trigger(kind, name, code or name or self._id(reference))
            case "compensate":
                node.refers = self._id(element.get("activityRef"))
                node.waits = node.kind is not Kind.THROW or is_true(element.get("waitForCompletion", "true"))
        return Trigger(kind, name)

    def _repetition(self, element: xml.Element) -> Repetition:
        if xml.name(element).startswith("standard"):
            least, most = int(not is_true(element.get("testBefore"))), _number(element.get("loopMaximum"))
            return Repetition(least, most or None, is_loop=True)
        count = _number(self._text(element, "loopCardinality"))
        least = min(count or 0, 1) if self._text(element, "completionCondition") else count or 0
        return Repetition(least, count, is_loop=False, is_parallel=not is_true(element.get("isSequential")))

    def _condition(self, element: xml.Element) -> Condition:
        language = element.get("language") or self.root.get("expressionLanguage", "")
        return Condition("".join(map(str, element.itertext())).strip(), language)

    def _pool(self, element: xml.Element) -> Pool:
        reference = element.get("processRef")
        if (name := self._id(reference)) and self.files.find(element, reference) is None:
            if missing := self.files.missing(element, reference):
                problem = f"is in another file, but the import '{missing[0].location}' is not there"
                message = f"this pool's process {name} {problem}; give its path from this file's folder"
                self._fault(rules.MISSING_IMPORT, message, element)
            elif named := self.files.named(element, reference):
                message = f"the import '{named[0].location}' has no process {name}; correct this pool's processRef"
                self._fault(rules.MISSING_IMPORT, message, element)
        return Pool(*self._basics(element), self._process(element, "processRef"))

    def _loose(self, element: xml.Element, source: Node | Pool | None, target: Node | Pool | None) -> None:
        noun = "sequence flow" if xml.name(element) == "sequenceFlow" else "message flow"
        name = label_of(element.get("name"))
        flow = f"the {noun} " + (f"'{name}' ({element.get('id')})" if name else element.get("id", ""))
        missing = element.get("targetRef" if source else "sourceRef")
        there = f"'{missing}', which is no activity, event or gateway" if missing else "nothing"
        if source:
            message = f"{flow} leaves the {source}, but ends at {there}; drag its end onto an element, or delete it"
        elif target:
            message = f"{flow} enters the {target}, but starts at {there}; drag its start onto an element, or delete it"
        else:
            message = f"{flow} is attached at neither end; connect it or delete it"
        self._fault(rules.LOOSE_FLOW, message, element, source, target)

    def _message_flow(self, element: xml.Element) -> MessageFlow | None:
        source, target = (self._referred(element, end) for end in ("sourceRef", "targetRef"))
        if not (source and target):
            self._loose(element, source, target)
            return None
        message = self._attribute(element, "messageRef", "name")
        return MessageFlow(*self._basics(element), source, target, message)

    def _sequence_flow(self, element: xml.Element, pools: Collection[Pool]) -> None:
        source, target = (self.nodes.get(self._id(element.get(end))) for end in ("sourceRef", "targetRef"))
        if not (source and target):
            return self._loose(element, source, target)
        flow = Flow(*self._basics(element), source, target)
        if source.parent is not target.parent or not source.parent:
            return self._fault(rules.CROSSING_FLOW, rules.crossing(flow, pools), element, source, target)
        if target.kind is Kind.BOUNDARY:
            message = f"the {flow} enters a boundary event; lead it to the activity instead"
            return self._fault(rules.LOOSE_BOUNDARY, message, element, target)
        for condition in map(self._condition, self._children(element, "conditionExpression")):
            if condition.text or source.kind in ACTIVITIES:
                flow.condition = condition
        source.outgoing.append(flow)
        target.incoming.append(flow)
        return None

    def _attach(self, event: Node, element: xml.Element) -> None:
        """Some tools write a boundary event inside its activity, or in another process. It belongs beside it."""
        host = self.nodes.get(self._id(element.get("attachedToRef")))
        if not (host and host.kind in ACTIVITIES and host.parent and event.parent):
            return self._fault(rules.LOOSE_BOUNDARY, f"the {event} is attached to no activity", element, host)
        if event.parent is not host.parent:
            event.parent.body.remove(event)
            host.parent.body.append(event)
        event.parent, event.host = host.parent, host
        return host.boundaries.append(event)

    def _connect(self, node: Node, element: xml.Element) -> None:
        if len(node.outgoing) > 1:  # The order in which conditions are evaluated.
            order = {self._id(out.text): position for position, out in enumerate(self._children(element, "outgoing"))}
            node.outgoing.sort(key=lambda flow: order.get(flow.id, len(order)))
        if node.kind in (Kind.THROW, Kind.END) and node.parent and (link := node.trigger("link")):
            catches = [other for other in node.parent.body if other.kind is Kind.CATCH and other.trigger("link")]
            target = {self._id(found.text) for found in element.iterfind(f"*/{self.prefix}target")}
            node.link = next(
                chain(
                    (c for c in catches if any(e.get("id") in target for e in self._children(self.elements[c]))),
                    (c for c in catches if link in c.triggers),
                    (c for c in catches if c.name == node.name),
                ),
                None,
            )
            if not (node.link or node.outgoing):
                hint = suggestion(link.name, [t.name for other in catches for t in other.triggers])
                self._fault(
                    rules.UNMATCHED_LINK, f"no link event named '{link.name}' catches the {node}{hint}", element
                )
        if node.needs_all and len(node.triggers) > 1:
            node.obscurity = "waits for several triggers at once, which is not supported"
        beside = (other.id for scope in node.compensated_scopes for other in scope.body)
        if node.kind in (Kind.THROW, Kind.END) and node.refers and node.refers not in beside:
            node.obscurity = f"compensates '{node.refers}', which is not beside it in its process or sub-process"

    def _handlers(self) -> None:
        for element in self._all("association"):
            ends = [self.nodes.get(self._id(element.get(end))) for end in ("sourceRef", "targetRef")]
            for event, handler in (ends, ends[::-1]):
                if event and event.host and event.trigger("compensate") and handler and handler.kind in ACTIVITIES:
                    handler.obscurity = handler.obscurity or _unfit(handler, event.host)
                    event.host.handler, handler.is_for_compensation = handler, True

    def _exchanges(
        self, node: Node, element: xml.Element, flows: dict[str, MessageFlow], ends: dict[str, Node | Pool]
    ) -> list[MessageFlow]:
        """The initiator's message comes first. A task that names no message sends one of its own name."""
        first = ends.get(self._id(element.get("initiatingParticipantRef")))
        named = (flows.get(self._id(child.text)) for child in self._children(element, "messageFlowRef"))
        found = sorted(filter(None, named), key=lambda flow: flow.source is not first)
        others = (ends.get(self._id(child.text)) for child in self._children(element, "participantRef"))
        if not found and first and (second := next((end for end in others if end is not first), None)):
            found = [MessageFlow(node.id, "", "messageFlow", node.at, first, second)]
        if not found or any(flow.source is flow.target for flow in found):
            self._fault(rules.BAD_EXCHANGE, f"the {node} needs a sender and a different receiver", element)
        return found

    def integers(self) -> Iterator[str]:
        for user in self.root.iterfind(".//*[@itemSubjectRef]"):
            item = self.files.find(user, user.get("itemSubjectRef"))
            if item is not None and _INTEGER.fullmatch(item.get("structureRef", "")):
                yield user.get("name") or user.get("id", "")
