"""The parts of a BPEL file that are not activities: variables, expressions, copies, messages and faults."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from lxml.etree import XPath

from verify.model.errors import listing
from verify.model.notes import Notes
from verify.notations.bpel.syntax import expressions
from verify.notations.bpel.syntax.workflow import (
    CONTROL_FAULTS,
    STANDARD,
    Condition,
    Copy,
    Correlation,
    Endpoint,
    Fault,
    Parts,
)
from verify.notations.bpel.syntax.xpath import Call, Constant, Foreign, Place, Tree, Variable, places, show
from verify.text import xml
from verify.text.xml import Document, Element

OPAQUE = "##opaque"
EVENTS = "events"
"""The link of Oracle's business events, which are published and received without a partner link."""
_NAMESPACES = ("http://docs.oasis-open.org/wsbpel/2.0/process/", "http://schemas.xmlsoap.org/ws/200")


@cache
def is_bpel(namespace: str) -> bool:
    return not namespace or (namespace.startswith(_NAMESPACES) and "process" in namespace)


def local(qualified: str | None) -> str:
    return (qualified or "").rpartition(":")[2].strip()


def attribute(element: Element, *names: str) -> str:
    """The first of these attributes that has a value."""
    for name in names:
        if (value := element.get(name)) and (value := value.strip()) not in ("", OPAQUE):
            return value
    return ""


def flag(element: Element, name: str, default: bool = False) -> bool:
    value = attribute(element, name).lower()
    return value in ("yes", "true", "1") if value else default


def inherited(element: Element, name: str) -> bool:
    """The flag of the nearest element that sets it."""
    return any(flag(one, name) for one in _nearest(name)(element))


@cache
def _nearest(name: str) -> Callable[[Element], Any]:
    return XPath(f"ancestor-or-self::*[normalize-space(@{name})][1]")


def child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None) if len(element) else None


def members(element: Element, group: str, name: str) -> list[Element]:
    """The children of this name, whether or not a `group` element is wrapped around them."""
    found: list[Element] = []
    for inner in element:
        if (tag := xml.name(inner)) == name:
            found.append(inner)
        elif tag == group:
            found += inner.iterchildren(f"{{*}}{name}")
    return found


def name_of(element: Element) -> str:
    return attribute(element, "name", *[str(key) for key in element.keys() if str(key).endswith("}id")])  # noqa: SIM118


def text_of(element: Element) -> str:
    """The element's own text, without that of its documentation."""
    return "".join([element.text or "", *[inner.tail or "" for inner in element]]).strip()


def _spelled(element: Element) -> str:
    """All that an element says, whatever its layout."""
    words = (f"<{xml.name(e)}> {sorted(e.items())} {len(e)} {text_of(e)}" for e in element.iter("*"))
    return " ".join(" ".join(words).split())


class Data:
    """Reads within the scopes that are open."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.old = "/2003/03/" in xml.namespace(document.root) or "/2002/07/" in xml.namespace(document.root)
        self.declared_bits = 0
        self._count = 1  # The first two bits are for the machine's own variables.
        self._names: ChainMap[str, Variable] = ChainMap()
        self._undeclared: dict[str, Variable] = {}
        self._trees: dict[str, Tree] = {}
        self._properties: dict[Variable, tuple[str, ...]] = {}
        self._notes = Notes()

    def note(self, subject: str, element: Element, detail: str = "") -> None:
        self._notes.add(subject, detail, self.document.at(element))

    @property
    def notes(self) -> tuple[str, ...]:
        notes = list(self._notes.sentences)
        if self._undeclared:
            names = listing(self._undeclared)
            notes.append(f"Variables that {self.document.source.path} does not declare are global: {names}.")
        return tuple(notes)

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._names.maps.insert(0, {})
        yield
        if self._names.maps.pop(0):
            self._trees.clear()

    def fresh_bit(self) -> int:
        self._count += 1
        return 1 << self._count

    def declare(self, name: str, type: str | None = None) -> Variable:
        self._names[name] = variable = Variable(name, self.fresh_bit(), type)
        self.declared_bits |= variable.bit
        self._trees.clear()
        return variable

    def variable(self, name: str) -> Variable:
        if found := self._names.get(name) or self._undeclared.get(name):
            return found
        return self._undeclared.setdefault(name, Variable(name, self.fresh_bit()))

    def declared(self, name: str) -> Place | None:
        variable = self._names.get(name) or self._undeclared.get(name)
        return Place(variable) if variable else None

    def resolve(self, written: str) -> Place:
        name, dot, part = written.partition(".")
        return self.declared(written) or Place(self.variable(name), (dot + part,) if part else ())

    def tree(self, text: str) -> Tree | None:
        if not text or text == OPAQUE:
            return None
        if text not in self._trees:
            self._trees[text] = expressions.parse(text, self.resolve, self.declared)
        return self._trees[text]

    def written(self, element: Element, name: str) -> tuple[str, Element]:
        """An expression is an attribute in BPEL 1.1, and a child element since."""
        inner = child(element, name)
        return (attribute(element, name), element) if inner is None else (text_of(inner), inner)

    def condition(self, element: Element, name: str = "condition") -> Condition:
        text, holder = self.written(element, name)
        return Condition(self.tree(text), self.document.at(holder), attribute(holder, "name") if text else "")

    def unknown(self, element: Element) -> tuple[Copy, ...]:
        """Code that is not interpreted may read and write any variable that it mentions."""
        text = _spelled(element)
        code, at = Foreign(text, expressions.mentioned(text, self.declared)), self.document.at(element)
        return tuple(Copy(code, place, at) for place in code.mentions)

    def copies(self, element: Element) -> tuple[Copy, ...]:
        origin, target = child(element, "from"), child(element, "to")
        if target is None or attribute(target, "partnerLink"):
            return ()
        source, at = None if origin is None else self.source(origin), self.document.at(element)
        selected = place = self._selected(target) or self.tree(text_of(target))
        while isinstance(place, Call) and place.function.startswith(expressions.PATH):
            place = place.operands[0]
        if not (selected and isinstance(place, Place)):
            return self.unknown(element)
        if place is not selected:
            source = source and Foreign(f"{show(source)} into {show(selected)}", (*places(source), *places(selected)))
        return (Copy(source, place, at),)

    def source(self, element: Element) -> Tree | None:
        if selected := self._selected(element):
            return selected
        if text := self.written(element, "expression")[0]:
            return self.tree(text)
        literal = child(element, "literal")
        holder = element if literal is None else literal
        if flag(element, "opaque"):
            return Foreign("opaque()", ())
        if any(xml.name(inner) != "documentation" for inner in holder) or attribute(element, "partnerLink"):
            return Foreign(_spelled(holder), ())
        text = text_of(holder)
        if literal is not None or (self.old and text and text[0] not in "$'\""):
            return Constant(text)
        return self.tree(text) or Foreign("opaque()", ())

    def _selected(self, element: Element) -> Tree | None:
        name = attribute(element, "variable", "container")
        if not name:
            return None
        part, property = attribute(element, "part"), attribute(element, "property")
        path = (f".{part}",) * bool(part) + (f"#{property}",) * bool(property)
        return expressions.within(Place(self.variable(name), path), self.written(element, "query")[0], self.declared)

    def endpoint(self, element: Element) -> Endpoint:
        event = attribute(element, *[str(key) for key in element.attrib if str(key).endswith("}eventName")])
        if event and not attribute(element, "partnerLink"):
            return Endpoint(EVENTS, local(event))
        operation = attribute(element, "operation") or name_of(element)
        operation = operation or f"{xml.name(element)}_{self.document.at(element).line}"
        return Endpoint(attribute(element, "partnerLink", "partner"), operation, local(attribute(element, "portType")))

    def parts(self, element: Element, direction: str, *names: str, declare: bool = False) -> Parts:
        """`direction` is `from` for a message that comes in, and `to` for one that goes out."""
        named: list[tuple[tuple[str, ...], str]] = [((), attribute(element, *names))]
        for part in members(element, f"{direction}Parts", f"{direction}Part"):
            named.append(((f".{attribute(part, 'part')}",), attribute(part, "toVariable", "fromVariable")))
        find = self.declare if declare else self.variable
        return tuple((path, Place(find(name))) for path, name in named if name)

    def declare_sets(self, scope: Element) -> None:
        """Those of an event handler's scope are left out, since its `onEvent` uses them before they are declared."""
        is_event = (parent := scope.getparent()) is not None and xml.name(parent) == "onEvent"
        for element in members(scope, "correlationSets", "correlationSet"):
            name, properties = attribute(element, "name"), tuple(map(local, attribute(element, "properties").split()))
            variable = self.declare(f"correlation set {name}")
            if not is_event:
                self._properties[variable] = properties

    def correlations(self, element: Element, *, creates: bool = False) -> tuple[Correlation, ...]:
        """BPEL 1.1 has no `join`, and lets each of several start activities say `yes`.

        A response comes last, and may not come at all, so all that it does is initiate a set that is still free.
        """
        found = []
        for use in sorted(members(element, "correlations", "correlation"), key=_is_on_response):
            name, initiates = attribute(use, "set"), attribute(use, "initiate", "initiation").lower() or "no"
            self.note("Correlation keys are taken to match, since only the WSDL says where they stand", element, name)
            if (variable := self._names.get(f"correlation set {name}")) in self._properties:
                is_lenient = self.old or creates or _is_on_response(use)
                strict = {"no": False} if is_lenient else {"no": False, "yes": True}
                found.append(Correlation(variable, self._properties[variable], strict.get(initiates)))
        return tuple(found)

    def fault(self, element: Element, data: str | None = None) -> Fault:
        prefix, _, name = attribute(element, "faultName").rpartition(":")
        namespace = element.nsmap.get(prefix or None)
        if is_bpel(namespace) if namespace else prefix in ("bpel", "bpws"):
            return Fault(name, STANDARD if prefix or name in CONTROL_FAULTS else None, data)
        return Fault(name, namespace, data)

    def data_type(self, name: str) -> str | None:
        """The type of a fault's variable: None with no variable, and empty if it is not declared."""
        return (self.variable(name).type or "") if name else None


def _is_on_response(correlation: Element) -> bool:
    return attribute(correlation, "pattern") in ("response", "in")


def declared_type(element: Element, prefix: str = "") -> str | None:
    """`message:name`, `element:name` or `type:name`."""
    for kind, key in (("message", "messageType"), ("element", "element"), ("type", "type")):
        if value := attribute(element, prefix + key[0].upper() + key[1:] if prefix else key):
            return f"{kind}:{local(value)}"
    return None
