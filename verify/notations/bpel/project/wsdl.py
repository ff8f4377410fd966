"""WSDL 1.1 with BPEL's extensions, as plain data in which every definition has its place.

Nothing is validated here: a reference may name nothing, and a name may be defined twice.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from verify.model.source import Span
from verify.model.verdict import Remark
from verify.notations.bpel.project.descriptors import Address, Binding
from verify.notations.bpel.project.names import XSD, Name, defined, reference
from verify.notations.bpel.project.schemas import Schemas, Shape, only
from verify.text import xml
from verify.text.xml import Document, Element

T = TypeVar("T")


class Part(NamedTuple):
    name: str
    element: Name | None
    type: Name | None
    at: Span


class Message(NamedTuple):
    name: Name
    parts: Mapping[str, Part]
    at: Span


class Operation(NamedTuple):
    """`input`, `output` and the values of `faults` name messages. A fault's namespace is that of the port type.

    `pattern` is `one-way`, `request-response`, `solicit-response` or `notification`.
    """

    name: str
    pattern: str
    input: Name | None
    output: Name | None
    faults: Mapping[str, Name | None]
    at: Span


class PortType(NamedTuple):
    name: Name
    operations: tuple[Operation, ...]
    at: Span

    def operation(self, name: str) -> Operation | None:
        """None also if it is overloaded."""
        found = [operation for operation in self.operations if operation.name == name]
        return found[0] if len(found) == 1 else None


class LinkType(NamedTuple):
    """`roles` gives the port type of each role."""

    name: Name
    roles: Mapping[str, Name | None]
    at: Span


class Property(NamedTuple):
    name: Name
    type: Name | None
    element: Name | None
    at: Span


class Alias(NamedTuple):
    """Where a property stands in a message, an element or a type. `namespaces` are the prefixes of `query`."""

    property: Name | None
    message: Name | None
    part: str
    element: Name | None
    type: Name | None
    query: str
    namespaces: Mapping[str | None, str]
    at: Span


class Import(NamedTuple):
    """An `import` of the process itself. `document` is None if its file was not read."""

    namespace: str
    location: str
    type: str
    document: Document | None
    at: Span


class Named(Generic[T]):
    """Definitions by name. `every` keeps those of one name too, in the order of reading."""

    def __init__(self, read: Callable[[Element, Document], T]) -> None:
        self.every: dict[Name, list[T]] = {}
        self._read = read
        self._elements: dict[Name, list[Element]] = {}

    def add(self, element: Element, document: Document) -> None:
        self.every.setdefault(defined(element), []).append(self._read(element, document))
        self._elements.setdefault(defined(element), []).append(element)

    def get(self, name: Name | None) -> T | None:
        """None if it is not defined, or defined in several ways."""
        return self.every[name][0] if name and only(self._elements.get(name, ())) is not None else None

    def __iter__(self) -> Iterator[T]:
        return (definition for definitions in self.every.values() for definition in definitions)


@dataclass(eq=False)
class Definitions:
    """All that the WSDL and schemas of one process define. `remarks` name the files that could not be read.

    `bindings` has its partner links as its descriptor deploys them, and `urls` the address of each service's port.
    """

    messages: Named[Message] = field(default_factory=lambda: Named(_message))
    port_types: Named[PortType] = field(default_factory=lambda: Named(_port_type))
    link_types: Named[LinkType] = field(default_factory=lambda: Named(_link_type))
    properties: Named[Property] = field(default_factory=lambda: Named(_property))
    aliases: list[Alias] = field(default_factory=list)
    schemas: Schemas = field(default_factory=Schemas)
    imports: list[Import] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    urls: dict[Address, str] = field(default_factory=dict)
    bindings: dict[str, Binding] = field(default_factory=dict)
    is_deployed: bool = False
    subprocesses: dict[str, Document | None] = field(default_factory=dict)
    """The standalone ones that it calls, directly or not, with their files if those can be read."""
    resources: Callable[[], Mapping[str, set[str]]] = dict
    """Reads the style sheets and the like that it names."""

    def add(self, document: Document) -> None:
        self.documents.append(document)
        for schema in document.root.iter(f"{{{XSD}}}schema"):
            self.schemas.add(schema, document)
        tables = {
            "message": self.messages.add,
            "portType": self.port_types.add,
            "partnerLinkType": self.link_types.add,
            "property": self.properties.add,
        }
        for element in document.root.iterchildren("*"):
            if (kind := xml.name(element)) in tables:
                tables[kind](element, document)
            elif kind == "propertyAlias":
                self.aliases.append(_alias(element, document))
            elif kind == "service":
                for port in element.iterchildren("{*}port"):
                    for address in port.iterchildren("{*}address"):
                        self.urls[*defined(element), _name(port)] = address.get("location", "").strip()

    def port_type(self, link_type: Name | None, role: str) -> PortType | None:
        found = self.link_types.get(link_type)
        return self.port_types.get(found.roles.get(role)) if found else None

    def operation(self, link_type: Name | None, role: str, name: str) -> Operation | None:
        """What a partner link offers: give its `myRole` for a receive or reply, and its `partnerRole` for an invoke."""
        port_type = self.port_type(link_type, role)
        return port_type.operation(name) if port_type else None

    def part(self, message: Name | None, name: str) -> Shape | None:
        """The shape of a message's part. `schemas.below` goes on from there."""
        found = self.messages.get(message)
        if not found or name not in found.parts:
            return None
        part = found.parts[name]
        return self.schemas.element(part.element) if part.element else self.schemas.type(part.type)

    def alias(self, property: Name, carrier: Name) -> Alias | None:
        """Where the property stands in the message, element or type named `carrier`."""
        found = [a for a in self.aliases if a.property == property and carrier in (a.message, a.element, a.type)]
        return found[0] if len({(alias.part, alias.query) for alias in found}) == 1 else None


def _name(element: Element) -> str:
    return element.get("name", "").strip()


def _message(element: Element, document: Document) -> Message:
    parts = {
        _name(part): Part(_name(part), reference(part, "element"), reference(part, "type"), document.at(part))
        for part in element.iterchildren("{*}part")
    }
    return Message(defined(element), parts, document.at(element))


def _port_type(element: Element, document: Document) -> PortType:
    operations = tuple(_operation(operation, document) for operation in element.iterchildren("{*}operation"))
    return PortType(defined(element), operations, document.at(element))


def _operation(element: Element, document: Document) -> Operation:
    messages = {xml.name(e): reference(e, "message") for e in element.iterchildren("{*}input", "{*}output")}
    patterns = {"input output": "request-response", "output input": "solicit-response", "output": "notification"}
    pattern = patterns.get(" ".join(messages), "one-way")
    faults = {_name(fault): reference(fault, "message") for fault in element.iterchildren("{*}fault")}
    return Operation(
        _name(element), pattern, messages.get("input"), messages.get("output"), faults, document.at(element)
    )


def _link_type(element: Element, document: Document) -> LinkType:
    """BPEL 1.1 names a role's port type in a child element."""
    roles = {}
    for role in element.iterchildren("{*}role"):
        inner = role.find("{*}portType")
        roles[_name(role)] = reference(role, "portType") if inner is None else reference(inner, "name")
    return LinkType(defined(element), roles, document.at(element))


def _property(element: Element, document: Document) -> Property:
    return Property(defined(element), reference(element, "type"), reference(element, "element"), document.at(element))


def _alias(element: Element, document: Document) -> Alias:
    inner = element.find("{*}query")
    query = element.get("query", "") if inner is None else inner.text or ""
    return Alias(
        reference(element, "propertyName"),
        reference(element, "messageType"),
        element.get("part", "").strip(),
        reference(element, "element"),
        reference(element, "type"),
        query.strip(),
        (element if inner is None else inner).nsmap,
        document.at(element),
    )
