"""What can be told of a process without running it: its activities, declarations and links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from verify.graphs.search import closure
from verify.notations.bpel.interpreter.expressions import prepared
from verify.notations.bpel.project.empty_messages import maybe_empty
from verify.notations.bpel.project.names import Name, reference
from verify.notations.bpel.project.schemas import Shape
from verify.notations.bpel.project.wsdl import Definitions, Operation
from verify.text import xml
from verify.text.xml import Document, Element

INPUTS = ("receive", "onMessage", "onEvent")
MESSAGING = (*INPUTS, "invoke", "reply")
HANDLERS = ("catch", "catchAll", "compensationHandler", "terminationHandler")
"""The fault, compensation and termination handlers."""

_ACTIVITIES = frozenset(
    {
        *("assign", "compensate", "compensateScope", "empty", "exit", "extensionActivity", "flow", "forEach", "if"),
        *("invoke", "opaqueActivity", "pick", "receive", "repeatUntil", "reply", "rethrow", "scope", "sequence"),
        *("switch", "terminate", "throw", "validate", "wait", "while"),
    }
)
_COMMENTS = ("annotation", "documentation", "description", "displayName")


def attribute(element: Element, *names: str) -> str:
    """The first of these that is given, since the dialects name some attributes differently."""
    values = (element.get(name, "").strip() for name in names)
    return next((value for value in values if value not in ("", "##opaque")), "")


def is_set(element: Element, *names: str) -> bool:
    return attribute(element, *names).lower() in ("yes", "true", "1")


def inherits(element: Element, name: str) -> bool:
    return next((is_set(one, name) for one in (element, *element.iterancestors()) if attribute(one, name)), False)


def child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def members(element: Element, name: str, group: str = "") -> list[Element]:
    """The children of this name, with or without the element that groups them."""
    holders = (element, *element.iterchildren(f"{{*}}{group or name + 's'}"))
    return [inner for holder in holders for inner in holder.iterchildren(f"{{*}}{name}")]


def own_text(element: Element) -> str:
    return "".join([element.text or "", *(inner.tail or "" for inner in element)]).strip()


def written(element: Element, name: str) -> tuple[str, Element]:
    """An expression, which is an attribute in 1.1 and a child in 2.0, and the element that holds it."""
    inner = child(element, name)
    return (attribute(element, name), element) if inner is None else (own_text(inner), inner)


def is_event_handler(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and xml.name(parent) == "eventHandlers"


def creates(activity: Element) -> bool:
    parent = activity.getparent()
    return is_set(activity, "createInstance") or (parent is not None and is_set(parent, "createInstance"))


def is_scope(element: Element) -> bool:
    """An invoke with handlers of its own stands for a scope around it."""
    name = xml.name(element)
    return name in ("scope", "process") or (name == "invoke" and any(xml.name(e) in HANDLERS for e in element))


@dataclass(frozen=True, eq=False)
class Slot:
    """Something of which each instance of `owner` has its own: a variable, a link, an open request.

    `depth` counts the `forEach` activities and event handlers around it, which can each run many instances.
    `declaration` is None for what the file does not declare.
    """

    owner: Element
    kind: str
    name: str
    depth: int
    declaration: Element | None = None
    message: Name | None = None
    element: Name | None = None
    type: Name | None = None


class Process:
    def __init__(self, document: Document, definitions: Definitions) -> None:
        self.document, self.definitions, self.root = document, definitions, document.root
        self.name = "_".join((attribute(self.root, "name") or Path(document.source.path).stem).split())
        self.namespace = xml.namespace(self.root)
        self.is_old = "/2003/03/" in self.namespace or "/2002/07/" in self.namespace
        self.is_sketch = not self.namespace or "abstract" in self.namespace or is_set(self.root, "abstractProcess")
        self._slots: dict[tuple[Element, str, str], Slot] = {}
        for element in self.elements:
            self._declare(element)
        self.find, self.activities, self.ends = cache(self._find), cache(self._activities), cache(self._ends)
        self.leaving, self.awaited, self.rivals = cache(self._leaving), cache(self._awaited), cache(self._rivals)
        self.port = cache(self._port)

    @cached_property
    def elements(self) -> list[Element]:
        """Those of the language, in document order."""
        data = {inner for holder in self.root.iter("{*}from") for inner in holder.iterdescendants()}
        return [element for element in self.root.iter("*") if self.is_own(element) and element not in data]

    @cached_property
    def empty_messages(self) -> list[Element]:
        return maybe_empty(self.root, self.definitions)

    @cached_property
    def messaging(self) -> list[Element]:
        return [element for element in self.elements if xml.name(element) in MESSAGING]

    @cached_property
    def waits_to_start(self) -> bool:
        handlers = [f"{{*}}{name}" for name in (*HANDLERS, "eventHandlers")]
        main = (element for element in self.messaging if next(element.iterancestors(*handlers), None) is None)
        return next((xml.name(element) in INPUTS for element in main), False)

    @cached_property
    def ports(self) -> frozenset[tuple[bool, str, str]]:
        """Of each input and reply: whether it is the reply, its partner link and its operation."""
        return frozenset((xml.name(e) == "reply", *self.port(e)) for e in self.messaging if xml.name(e) != "invoke")

    @cached_property
    def parts_read(self) -> dict[Slot, set[str]]:
        """For each variable with a message type, the parts that conditions and copies read of it."""
        found: dict[Slot, set[str]] = {}
        for element in (e for e in self.elements if xml.name(e) in ("condition", "from")):
            expression = prepared(own_text(element), element.nsmap)
            uses = [] if "_call" in (expression.text or "_call") else expression.uses
            for name, _, part in (use.variable.partition(".") for use in uses):
                if part and (variable := self.variable(element, name)).message:
                    found.setdefault(variable, set()).add(part)
        return found

    def is_own(self, element: Element) -> bool:
        return xml.namespace(element) in ("", self.namespace)

    def slot(self, owner: Element, kind: str, name: str = "") -> Slot:
        """One that needs no declaration."""
        if (owner, kind, name) not in self._slots:
            self._slots[owner, kind, name] = Slot(owner, kind, name, _depth(owner))
        return self._slots[owner, kind, name]

    def variable(self, user: Element, name: str) -> Slot:
        return self.find(user, "variable", name) or self.slot(self.root, "undeclared", name)

    def shape(self, variable: Slot, part: str = "") -> Shape | None:
        schemas = self.definitions.schemas
        if part:
            return self.definitions.part(variable.message, part)
        return schemas.element(variable.element) if variable.element else schemas.type(variable.type)

    def operation(self, activity: Element) -> Operation | None:
        """As the WSDL defines it."""
        name, operation = self.port(activity)
        link = self.find(activity, "partnerLink", name)
        if link is None or link.declaration is None:
            return None
        role = attribute(link.declaration, "partnerRole" if xml.name(activity) == "invoke" else "myRole")
        return self.definitions.operation(reference(link.declaration, "partnerLinkType"), role, operation)

    def _port(self, activity: Element) -> tuple[str, str]:
        """Its partner link and operation."""
        names = ("operation", "name", *(str(key) for key in activity.attrib if str(key).endswith("}id")))
        operation = attribute(activity, *names) or f"{xml.name(activity)}_{self.document.at(activity).line}"
        return attribute(activity, "partnerLink", "partner"), operation

    def _activities(self, parent: Element) -> tuple[Element, ...]:
        """A vendor's element is an activity only where activities are listed, or where none of the language stands."""
        if (then := child(parent, "then")) is not None:
            parent = then
        inside = [e for e in parent if (xml.name(e) in _ACTIVITIES if self.is_own(e) else xml.name(e) not in _COMMENTS)]
        own = [element for element in inside if self.is_own(element)]
        return tuple(own if own and xml.name(parent) not in ("sequence", "flow") else inside)

    def _declare(self, element: Element) -> None:
        tag, parent = xml.name(element), element.getparent()
        holder = None if parent is None else parent.getparent()
        if holder is not None and tag in ("variable", "correlationSet", "messageExchange", "partnerLink", "link"):
            self._add(holder, tag, attribute(element, "name"), element)
        elif tag == "catch" and attribute(element, "faultMessageType", "faultElement"):
            self._add(element, "variable", attribute(element, "faultVariable"), element)
        elif tag in ("onEvent", "forEach"):
            names = [attribute(element, "variable", "counterName")]
            for name in names + [attribute(part, "toVariable") for part in members(element, "fromPart")]:
                self._add(_instance_scope(element), "variable", name, element)

    def _add(self, owner: Element, kind: str, name: str, element: Element) -> None:
        message = reference(element, "messageType") or reference(element, "faultMessageType")
        tag, type = reference(element, "element") or reference(element, "faultElement"), reference(element, "type")
        if name:
            self._slots[owner, kind, name] = Slot(owner, kind, name, _depth(owner), element, message, tag, type)

    def _find(self, user: Element, kind: str, name: str) -> Slot | None:
        """The nearest declaration. An `onEvent` looks into its own scope first."""
        first = _instance_scope(user) if xml.name(user) == "onEvent" else user
        return next(filter(None, (self._slots.get((e, kind, name)) for e in (first, *first.iterancestors()))), None)

    def _ends(self, activity: Element, role: str) -> dict[Slot, Element]:
        """The links of which it is the `source`, or the `target`."""
        parent = activity.getparent()
        if xml.name(activity) == "extensionActivity":
            activity = next((inner for inner in activity if xml.name(inner) != "documentation"), activity)
        ends = [end for end in members(activity, role) if self.is_own(end) and parent is not None]
        outside = self.root if parent is None else parent
        return {link: end for end in ends if (link := self.find(outside, "link", attribute(end, "linkName")))}

    @cached_property
    def sources(self) -> dict[Slot, Element]:
        return {link: e for e in self.elements if xml.name(e) in _ACTIVITIES for link in self.ends(e, "source")}

    def _leaving(self, element: Element) -> tuple[Slot, ...]:
        """The links that start within this element, and end outside it."""
        inside = set(element.iter()) if self.sources else set()
        return tuple(link for link, source in self.sources.items() if source in inside and link.owner not in inside)

    def _awaited(self, link: Slot) -> tuple[Slot, ...]:
        """The links on which this one's source has a control dependency (11.6.2), of the flows that run with it."""

        def before(later: Slot) -> Iterator[Slot]:
            if (source := self.sources.get(later)) is None:
                return
            around = [source, *source.iterancestors()]
            done = [source, *(e for one in around if _is_in_sequence(one) for e in one.itersiblings(preceding=True))]
            for activity in (*around, *(inner for element in done for inner in element.iter("*"))):
                yield from self.ends(activity, "target") if xml.name(activity) in _ACTIVITIES else ()

        running = {link.owner, *link.owner.iterancestors()}
        return tuple(other for other in closure([link], before) if other is not link and other.owner in running)

    def _rivals(self, scope: Element) -> frozenset[Element]:
        """The isolated scopes that mention an outer variable which this one mentions too."""

        def shared(element: Element) -> set[Slot | None]:
            texts = (text for e in element.iter("*") for text in (own_text(e), *map(str, e.values())))
            found = {self.find(element, "variable", word) for text in texts for word in re.findall(r"[\w-]+", text)}
            return {slot for slot in found if slot and slot.owner is not element}

        return frozenset(other for other in self.elements if is_isolated(other) and shared(other) & shared(scope))


def is_isolated(element: Element) -> bool:
    return xml.name(element) == "scope" and is_set(element, "isolated", "variableAccessSerializable")


def _instance_scope(element: Element) -> Element:
    scope = child(element, "scope")
    return element if scope is None else scope


def _depth(owner: Element) -> int:
    around = (owner, *owner.iterancestors())
    return sum(xml.name(element) == "forEach" or is_event_handler(element) for element in around)


def _is_in_sequence(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and xml.name(parent) == "sequence"
