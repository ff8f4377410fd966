"""What an engine needs beside an adapter's process: its WSDL, and a `deploy.xml` for Apache ODE or WSO2.

Each message has a part for each declared field, and one more that says to which conversation it belongs.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

from lxml import etree

from verify.model.guards import Sort
from verify.notations.bpel.project.names import WSDL, XSD
from verify.text.xml import Element

OWN = "urn:verify:adapter"
KEY = "conversation"
"""The name of the part, of the property and of the correlation set."""
NOT_IN_A_NAME = r"[^\w.-]|^(?=[\d.-])|^$"
NOT_IN_A_VARIABLE = r"\W|^(?=\d)|^$"

_SOAP = "http://schemas.xmlsoap.org/wsdl/soap/"
_LINKS = "http://docs.oasis-open.org/wsbpel/2.0/plnktype"
_PROPERTIES = "http://docs.oasis-open.org/wsbpel/2.0/varprop"
_DEPLOY = "http://www.apache.org/ode/schemas/dd/2007/03"
_ENGINE = "http://localhost:8080/ode/processes"
_TYPES = {Sort.INT: "integer", Sort.REAL: "decimal", Sort.BOOL: "boolean", Sort.STRING: "string"}

Key = TypeVar("Key")


class Side(NamedTuple):
    """The operations that the adapter, or else the party, offers on a link, and whether each has a response."""

    link: str
    role: str
    operations: Mapping[str, bool]

    @property
    def name(self) -> str:
        return f"{self.link}.{self.role}"


class Contract(NamedTuple):
    """`suffix` tells several adapters apart. `messages` has the parts of each message, but for the key."""

    process: str
    suffix: str
    sides: Sequence[Side]
    messages: Mapping[str, Mapping[str, Sort]]

    @property
    def namespace(self) -> str:
        return OWN + self.suffix

    @property
    def links(self) -> dict[str, list[Side]]:
        return {side.link: [other for other in self.sides if other.link == side.link] for side in self.sides}


def wsdl(contract: Contract) -> str:
    prefixes = {None: WSDL, "tns": contract.namespace, "xsd": XSD, "soap": _SOAP, "plnk": _LINKS, "vprop": _PROPERTIES}
    root = document(WSDL, "definitions", prefixes, name=contract.process, targetNamespace=contract.namespace)
    for link, sides in contract.links.items():
        link_type = add(root, f"{{{_LINKS}}}partnerLinkType", name=link)
        for side in sides:
            add(link_type, "role", name=side.role, portType=f"tns:{side.name}")
    add(root, f"{{{_PROPERTIES}}}property", name=KEY, type="xsd:string")
    for name in contract.messages:
        add(root, f"{{{_PROPERTIES}}}propertyAlias", propertyName=f"tns:{KEY}", messageType=f"tns:{name}", part=KEY)
    for name, parts in contract.messages.items():
        message = add(root, "message", name=name)
        for part, sort in {KEY: Sort.STRING, **parts}.items():
            add(message, "part", name=part, type=f"xsd:{_TYPES[sort]}")
    for side in contract.sides:
        port_type = add(root, "portType", name=side.name)
        for name, has_response in side.operations.items():
            operation = add(port_type, "operation", name=name)
            for direction in ("input", "output")[: 1 + has_response]:
                add(operation, direction, message=f"tns:{name}")
    for side in contract.sides:
        _bind(root, side, contract)
    return text_of(root)


def _bind(root: Element, side: Side, contract: Contract) -> None:
    binding = add(root, "binding", name=side.name, type=f"tns:{side.name}")
    add(binding, f"{{{_SOAP}}}binding", style="rpc", transport="http://schemas.xmlsoap.org/soap/http")
    for name, has_response in side.operations.items():
        operation = add(binding, "operation", name=name)
        add(operation, f"{{{_SOAP}}}operation", soapAction=name)
        for direction in ("input", "output")[: 1 + has_response]:
            add(add(operation, direction), f"{{{_SOAP}}}body", use="literal", namespace=contract.namespace)
    port = add(add(root, "service", name=side.name), "port", name="port", binding=f"tns:{side.name}")
    add(port, f"{{{_SOAP}}}address", location=f"{_ENGINE}/{side.name}{contract.suffix}")


def descriptor(contracts: Sequence[Contract]) -> str:
    prefixes: dict[str | None, str] = {f"adapter{contract.suffix}": contract.namespace for contract in contracts}
    root = document(_DEPLOY, "deploy", {None: _DEPLOY, **prefixes})
    for prefix, contract in zip(prefixes, contracts, strict=True):
        process = add(root, "process", name=f"{prefix}:{contract.process}")
        add(process, "active", "true")
        for use, role in (("provide", "adapter"), ("invoke", "party")):
            for side in (side for side in contract.sides if side.role == role):
                add(add(process, use, partnerLink=side.link), "service", name=f"{prefix}:{side.name}", port="port")
    return text_of(root)


def document(namespace: str, tag: str, prefixes: Mapping[str | None, str], /, **attributes: str) -> Element:
    return etree.Element(f"{{{namespace}}}{tag}", attributes, nsmap=prefixes)  # type: ignore[arg-type]


def add(parent: Element, tag: str, text: str | None = None, /, **attributes: str) -> Element:
    """A tag with no namespace is in that of its parent."""
    name = tag if tag.startswith("{") else f"{{{etree.QName(parent).namespace}}}{tag}"
    element = etree.SubElement(parent, name, {key: _printable(value) for key, value in attributes.items()})
    element.text = text and _printable(text)
    return element


def text_of(root: Element) -> str:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True).decode()


def identifiers(wishes: Iterable[tuple[Key, str]], illegal: str = NOT_IN_A_VARIABLE) -> dict[Key, str]:
    """Distinct XML names, as near to the wishes as can be."""
    names: dict[Key, str] = {}
    taken = set()
    for key, wish in dict(wishes).items():
        name = next(name for n in count(1) if (name := re.sub(illegal, "_", wish) + f"_{n}" * (n > 1)) not in taken)
        names[key] = name
        taken.add(name)
    return names


def _printable(text: str) -> str:
    """XML has no way to write control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text)
