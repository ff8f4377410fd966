"""Qualified names, as WSDL, schemas and descriptors write them in attributes."""

from typing import NamedTuple

from verify.text.xml import Element

XSD = "http://www.w3.org/2001/XMLSchema"
WSDL = "http://schemas.xmlsoap.org/wsdl/"


class Name(NamedTuple):
    """`namespace` is empty for none, and None if the prefix is not declared."""

    namespace: str | None
    local: str


def resolved(element: Element, written: str) -> Name:
    prefix, _, local = written.strip().rpartition(":")
    return Name(element.nsmap.get(prefix) if prefix else element.nsmap.get(None, ""), local)


def reference(element: Element, attribute: str) -> Name | None:
    """The qualified name in this attribute, if it has one."""
    written = element.get(attribute, "").strip()
    return resolved(element, written) if written else None


def defined(element: Element) -> Name:
    """The name that a top-level element of a WSDL or a schema defines."""
    parent = element.getparent()
    return Name("" if parent is None else parent.get("targetNamespace", ""), element.get("name", "").strip())
