"""The parts of a BPEL file that are not activities: variables, expressions, copies, messages and faults."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from operator import itemgetter
from typing import Any

from lxml import etree
from lxml.etree import XPath

from verify.model.errors import listing
from verify.model.notes import Notes
from verify.notations.bpel.project.languages import speaks_xquery
from verify.notations.bpel.project.names import reference
from verify.notations.bpel.project.subprocesses import with_called
from verify.notations.bpel.project.wsdl import Definitions
from verify.notations.bpel.syntax import expressions
from verify.notations.bpel.syntax.declarations import Declaration
from verify.notations.bpel.syntax.workflow import (
    STANDARD,
    STANDARD_FAULTS,
    Condition,
    Copy,
    Correlation,
    Endpoint,
    Fault,
    Parts,
    fault_with,
)
from verify.notations.bpel.syntax.xpath import (
    PATH,
    Call,
    Constant,
    Foreign,
    Markup,
    Place,
    Tree,
    Variable,
    places,
    show,
)
from verify.text import xml
from verify.text.xml import Document, Element

OPAQUE = "##opaque"
SAME_KEYS = "These correlation keys are taken to match, since no property alias says where a message carries them"
EVENTS = "events"
"""The link of Oracle's business events, which are published and received without a partner link."""
_NAMESPACES = ("http://docs.oasis-open.org/wsbpel/2.0/process/", "http://schemas.xmlsoap.org/ws/200")


_LEFT_OPEN = Foreign("opaque()", (), outside=True)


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

    def __init__(self, document: Document, definitions: Definitions) -> None:
        self.document, self.definitions = document, definitions
        self.old = "/2003/03/" in xml.namespace(document.root) or "/2002/07/" in xml.namespace(document.root)
        self._has_xquery = any(
            map(speaks_xquery, (document.root, *document.root.iterfind(".//*[@expressionLanguage]")))
        )
        self.declared_bits = 0
        self._count = 2  # The first three bits are for the machine's own variables.
        self._names: ChainMap[str, Variable] = ChainMap()
        self.undeclared: dict[str, Variable] = {}
        self._trees: dict[object, Tree] = {}
        self._properties: dict[Variable, tuple[str, ...]] = {}
        self._notes = Notes()

    def note(self, subject: str, element: Element, detail: str = "") -> None:
        self._notes.add(subject, detail, self.document.at(element))

    @property
    def notes(self) -> tuple[str, ...]:
        notes = list(self._notes.sentences)
        if self.undeclared:
            names = listing(self.undeclared)
            path = self.document.source.path
            notes.append(f"Variables that {path} does not declare are global, and begin with any value: {names}.")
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

    def declare(self, name: str, declaration: Declaration | None = None) -> Variable:
        self._names[name] = variable = self.hidden(name, declaration)
        self._trees.clear()
        return variable

    def hidden(self, name: str, declaration: Declaration | None = None) -> Variable:
        """A variable of the scope that is open, which the file cannot name."""
        variable = Variable(name, self.fresh_bit(), declaration)
        self.declared_bits |= variable.bit
        return variable

    def declaration(self, element: Element, prefix: str = "") -> Declaration | None:
        for kind, key in (("message", "messageType"), ("element", "element"), ("type", "type")):
            key = prefix + key[0].upper() + key[1:] if prefix else key
            if attribute(element, key) and (name := reference(element, key)):
                # An unprefixed name falls into BPEL's own namespace, which is never meant.
                name = name._replace(namespace="") if name.namespace and is_bpel(name.namespace) else name
                return Declaration(kind, name, self.definitions)
        return None

    def variable(self, name: str) -> Variable:
        if found := self._names.get(name) or self.undeclared.get(name):
            return found
        return self.undeclared.setdefault(name, Variable(name, self.fresh_bit()))

    def declared(self, name: str) -> Place | None:
        variable = self._names.get(name) or self.undeclared.get(name)
        return Place(variable) if variable else None

    def resolve(self, written: str) -> Place:
        name, dot, part = written.partition(".")
        return self.declared(written) or Place(self.variable(name), (dot + part,) if part else ())

    def tree(self, text: str, element: Element) -> Tree | None:
        if not text or text == OPAQUE:
            return None
        is_xquery = self._has_xquery and speaks_xquery(element)
        key = (text, is_xquery, *element.nsmap.items()) if ":" in text else (text, is_xquery)
        if key not in self._trees:
            self._trees[key] = expressions.parse(text, self._binding(element), is_xquery=is_xquery)
        return self._trees[key]

    def written(self, element: Element, name: str) -> tuple[str, Element]:
        """An expression is an attribute in BPEL 1.1, and a child element since."""
        inner = child(element, name)
        return (attribute(element, name), element) if inner is None else (text_of(inner), inner)

    def condition(self, element: Element, name: str = "condition") -> Condition:
        text, holder = self.written(element, name)
        # The schema allows a name here only in another namespace.
        title = attribute(holder, "name", *[str(key) for key in holder.attrib if str(key).endswith("}name")])
        return Condition(self.tree(text, holder), self.document.at(holder), title if text else "")

    def unknown(self, element: Element) -> tuple[Copy, ...]:
        """Code that is not interpreted may read and write any variable that it mentions."""
        text = " ".join(map(_spelled, with_called(element)))
        code, at = Foreign(text, expressions.mentioned(text, self.declared), True), self.document.at(element)
        return tuple(Copy(code, place, at, guessed=True) for place in code.mentions)

    def copies(self, element: Element) -> tuple[Copy, ...]:
        origin, target = child(element, "from"), child(element, "to")
        if target is None:
            return ()
        if link := attribute(target, "partnerLink"):
            self.note("The addresses that are copied to these links lead to the partners that serve them", target, link)
            return ()
        source, at = None if origin is None else self.source(origin), self.document.at(element)
        selected = place = self._selected(target) or self.tree(text_of(target), target)
        while isinstance(place, Call) and place.function.startswith(PATH):
            place = place.operands[0]
        if not (selected and isinstance(place, Place)):
            return self.unknown(element)
        if place is not selected:
            source = source and Foreign(f"{show(source)} into {show(selected)}", (*places(source), *places(selected)))
        optional = flag(element, "ignoreMissingFromData")
        return (Copy(source, place, at, optional, guessed=place is not selected),)

    def source(self, element: Element) -> Tree | None:
        if selected := self._selected(element):
            return selected
        if text := self.written(element, "expression")[0]:
            return self.tree(text, element)
        literal = child(element, "literal")
        holder = element if literal is None else literal
        if flag(element, "opaque"):
            return _LEFT_OPEN
        inside = [inner for inner in holder if xml.name(inner) != "documentation"]
        if len(inside) == 1 and (literal is not None or self.old):
            return _markup(inside[0])
        if inside or attribute(element, "partnerLink"):
            return Foreign(_spelled(holder), (), outside=True)
        text = text_of(holder)
        if literal is not None or (self.old and text and text[0] not in "$'\""):
            return Constant(text)
        return self.tree(text, element) or _LEFT_OPEN

    def _selected(self, element: Element) -> Tree | None:
        name = attribute(element, "variable", "container")
        if not name:
            return None
        part, property = attribute(element, "part", "header"), attribute(element, "property")
        place, (query, holder) = Place(self.variable(name), (f".{part}",) * bool(part)), self.written(element, "query")
        place = expressions.property_of(place, property) if property else place
        return expressions.queried(place, query, self._binding(holder)) if query else place

    def _binding(self, element: Element) -> expressions.Names:
        return expressions.Names(self.resolve, self.declared, element.nsmap)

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
        if declare:
            for path, name in filter(itemgetter(1), named):
                self.declare(name, None if path else self.declaration(element))
        return tuple((path, Place(self.variable(name))) for path, name in named if name)

    def declare_sets(self, scope: Element) -> None:
        """Those of an event handler's scope are left out, since its `onEvent` uses them before they are declared."""
        is_event = (parent := scope.getparent()) is not None and xml.name(parent) == "onEvent"
        for element in members(scope, "correlationSets", "correlationSet"):
            name, properties = attribute(element, "name"), tuple(map(local, attribute(element, "properties").split()))
            variable = self.declare(f"correlation set {name}")
            if not is_event:
                self._properties[variable] = properties

    def correlations(self, element: Element, *, creates: bool = False) -> tuple[Correlation, ...]:
        """BPEL 1.1 has no `join`, and lets each of several start activities say `yes`."""
        found = []
        for use in members(element, "correlations", "correlation"):
            name, initiates = attribute(use, "set"), attribute(use, "initiate", "initiation").lower() or "no"
            if (variable := self._names.get(f"correlation set {name}")) in self._properties:
                strict = {"no": False} if self.old or creates else {"no": False, "yes": True}
                pattern, first = (
                    attribute(use, "pattern"),
                    Correlation(variable, self._properties[variable], strict.get(initiates)),
                )
                found.append(
                    first._replace(on_response=pattern in ("response", "in") and xml.name(element) == "invoke")
                )
                if pattern in ("request-response", "out-in"):
                    found.append(first._replace(initiates=False, on_response=True))
            else:
                self.note(SAME_KEYS, element, name)
        return tuple(found)

    def fault(self, element: Element, declaration: Declaration | None = None, variable: str = "") -> Fault:
        """The fault that an element names, with the data of the `declaration`, or else of the `variable`."""
        prefix, _, name = attribute(element, "faultName").rpartition(":")
        namespace = element.nsmap.get(prefix or None)
        if is_bpel(namespace) if namespace else prefix in ("bpel", "bpws"):
            namespace = STANDARD if prefix or name in STANDARD_FAULTS else None
        if declaration := declaration or (self.variable(variable).declaration if variable else None):
            return fault_with(name, namespace, declaration)
        return Fault(name, namespace, () if variable else None)


def _markup(element: Element) -> Markup:
    """Elements that only inherit BPEL's namespace are taken to have none, as their author meant."""
    element = deepcopy(element)
    for inner in element.iter("*"):
        if is_bpel(xml.namespace(inner)):
            inner.tag = xml.name(inner)
    etree.cleanup_namespaces(element)
    return Markup(etree.tostring(element, encoding="unicode", with_tail=False))
