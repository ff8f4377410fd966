"""The rules on imports, and on the WSDL and schemas that they bring."""

from collections.abc import Iterator

from verify.model.errors import suggestion
from verify.notations.bpel.interpreter.process import Process, attribute
from verify.notations.bpel.lint.rules import NO_WSDL, UNREAD, Breach, repeats, tagged
from verify.notations.bpel.project.names import WSDL, XSD, Name, defined, resolved
from verify.text import xml
from verify.text.xml import Element

_DEFINED = {
    WSDL: ("message", "portType", "binding", "service", "partnerLinkType", "property"),
    XSD: ("element", "attribute", "simpleType", "complexType", "group", "attributeGroup"),
}
_BUILT_IN = {
    *("anyType", "anySimpleType", "anyURI", "base64Binary", "hexBinary", "boolean", "decimal", "double", "float"),
    *("date", "dateTime", "duration", "time", "gDay", "gMonth", "gMonthDay", "gYear", "gYearMonth"),
    *("string", "normalizedString", "token", "language", "Name", "NCName", "QName", "NOTATION", "NMTOKEN", "NMTOKENS"),
    *("ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "byte", "short", "int", "long", "integer"),
    *("negativeInteger", "nonNegativeInteger", "nonPositiveInteger", "positiveInteger"),
    *("unsignedByte", "unsignedShort", "unsignedInt", "unsignedLong"),
}
_USES = {
    "partnerLinkType": "partner link type",
    "portType": "port type",
    "messageType": "message",
    "faultMessageType": "message",
    "element": "element",
    "faultElement": "element",
    "type": "type",
    "property": "property",
    "properties": "property",
}
"""The attributes that name a definition, and its kind."""


def imported(process: Process) -> Iterator[Breach]:
    for remark in process.definitions.remarks:
        yield Breach(UNREAD, next(iter(remark.places), process.root), remark.text.rstrip("."))
    for one in process.definitions.imports:
        if one.document is None:
            kind = {"wsdl": WSDL, "xsd": XSD}.get(one.location.rpartition(".")[2].lower(), one.type)
            if one.type != kind:
                yield Breach(13, one.at, f"the importType of {one.location} must be {kind}")
            continue
        root, file = one.document.root, one.location or one.document.source.path
        actual, kind = root.get("targetNamespace", ""), xml.namespace(root)
        if one.namespace != actual:
            has = f"the target namespace {actual}" if actual else "no target namespace"
            yield Breach(
                11 if one.namespace else 12, one.at, f"{file} has {has}, but its import says {one.namespace or 'none'}"
            )
        if one.type != kind:
            yield Breach(13, one.at, f"the importType of {file} must be {kind}")


def undefined(process: Process) -> Iterator[Breach]:
    """A file that was not read may define anything. A namespace that is missing as a whole is reported once."""
    definitions = process.definitions
    uses = [
        (element, kind, word)
        for element in process.elements
        for key, kind in _USES.items()
        for word in attribute(element, key).split()
        if kind != "type" or resolved(element, word).namespace != XSD or word.rpartition(":")[2] not in _BUILT_IN
    ]
    if uses and not (definitions.imports or definitions.documents):
        yield Breach(NO_WSDL, process.root, "the process imports no WSDL, so its messages and types are not checked")
        return
    known = {
        "partner link type": definitions.link_types.every.keys(),
        "port type": definitions.port_types.every.keys(),
        "message": definitions.messages.every.keys(),
        "property": definitions.properties.every.keys(),
        **{kind: {name for own, name in definitions.schemas.declared if own == kind} for kind in ("element", "type")},
    }
    is_complete = not definitions.remarks and all(one.document for one in definitions.imports)
    namespaces = {XSD, *(name.namespace for names in known.values() for name in names)}
    missing = set()
    for element, kind, word in uses:
        name = resolved(element, word)
        where = name.namespace or "no namespace"
        if name.namespace is None:
            yield Breach(10, element, f"the prefix of the {kind} '{word}' is not declared")
        elif not is_complete or name in known[kind] or name.namespace in missing:
            continue
        elif name.namespace in namespaces:
            hint = suggestion(name.local, (one.local for one in known[kind] if one.namespace == name.namespace))
            yield Breach(10, element, f"no imported file defines the {kind} '{name.local}' in {where}{hint}")
        else:
            missing.add(name.namespace)
            yield Breach(10, element, f"the {kind} '{word}' is in {where}, of which nothing is imported")


def conflicts(process: Process) -> Iterator[Breach]:
    """Two definitions that say the very same do not conflict."""
    found = []
    for document in process.definitions.documents:
        holders = [document.root, *(s for s in document.root.iter(f"{{{XSD}}}schema") if s is not document.root)]
        for holder in holders:
            inside = (e for e in holder.iterchildren("*") if xml.name(e) in _DEFINED.get(xml.namespace(holder), ()))
            found += [(element, document.at(element)) for element in inside]
        for element in document.root.iter(f"{{{XSD}}}redefine"):
            yield Breach(14, document.at(element), "a schema that a process imports may not redefine another")

    def key(element: Element) -> tuple[str, Name]:
        return "type" if xml.name(element) in ("simpleType", "complexType") else xml.name(element), defined(element)

    for (element, at), (first, earlier) in repeats(found, lambda pair: key(pair[0])):
        if at.source is earlier.source or _spelled(element) != _spelled(first):
            yield Breach(14, at, f"the {key(element)[0]} '{defined(element).local}' is defined twice", (earlier,))


def _spelled(element: Element) -> list[object]:
    def meaning(inner: Element, value: str) -> object:
        return resolved(inner, value) if ":" in value and "/" not in value else value

    return [(e.tag, len(e), {key: meaning(e, str(value)) for key, value in e.items()}) for e in element.iter("*")]


def port_types(process: Process) -> Iterator[Breach]:
    for port_type in process.definitions.port_types:
        for operation in port_type.operations:
            if operation.pattern in ("solicit-response", "notification"):
                yield Breach(
                    1, operation.at, f"'{operation.name}' is a {operation.pattern} operation, which BPEL cannot use"
                )
        for operation, first in repeats(port_type.operations, lambda operation: operation.name):
            message = f"the port type '{port_type.name.local}' has two operations named '{operation.name}'"
            yield Breach(2, operation.at, message, (first.at,))


def properties(process: Process) -> Iterator[Breach]:
    definitions = process.definitions
    for property in definitions.properties:
        if bool(property.type) == bool(property.element):
            yield Breach(19, property.at, f"the property '{property.name.local}' needs either a type or an element")
    for alias in definitions.aliases:
        given = [bool(value) for value in (alias.message, alias.part, alias.type, alias.element)]
        if given not in ([True, True, False, False], [False, False, True, False], [False, False, False, True]):
            yield Breach(20, alias.at, "this alias needs either messageType and part, or type, or element")
    for alias, first in repeats(definitions.aliases, lambda a: (a.property, a.message, a.type, a.element)):
        if carrier := alias.message or alias.type or alias.element:
            name = alias.property.local if alias.property else ""
            yield Breach(22, alias.at, f"the property '{name}' has two aliases for '{carrier.local}'", (first.at,))
    for element in tagged(process, "correlationSet"):
        for word in attribute(element, "properties").split():
            if found := definitions.properties.get(resolved(element, word)):
                shape = definitions.schemas.type(found.type) or definitions.schemas.element(found.element)
                if not (found.type or found.element) or (shape and shape.content is not None):
                    yield Breach(
                        45, element, f"the property '{word}' has no simple type, so it cannot be a key", (found.at,)
                    )
