"""Deployment descriptors: ODE's and WSO2's `deploy.xml`, and Oracle's `composite.xml`.

Both come down to addresses. A partner link listens at some and calls some, and a call reaches whoever listens there.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from verify.model.source import Span
from verify.notations.bpel.project.folder import DESCRIPTORS, Folder
from verify.notations.bpel.project.names import Name, reference
from verify.text import xml
from verify.text.xml import Document, Element

Address = tuple[str | None, ...]
"""A service's namespace, name and port; a URL; or a place within one composite."""


class Binding(NamedTuple):
    """How one partner link is deployed. `target` is what it calls, as the descriptor names that.

    Unless it `is_fixed`, the process assigns the link another partner as it runs. If it `is_shared`, other
    processes may listen at the same address, and each gets every message.
    """

    listens: frozenset[Address]
    calls: frozenset[Address]
    target: str
    at: Span
    is_fixed: bool = True
    is_shared: bool = False


class Deployed(NamedTuple):
    """One process in a descriptor, which gives its `name` or its `file`."""

    name: Name | None
    file: str | None
    links: Mapping[str, Binding]
    at: Span


def descriptor_of(file: str, folder: Folder) -> str | None:
    """The nearest descriptor above this file."""
    while file:
        file = posixpath.dirname(file)
        for name in (posixpath.join(file, descriptor) for descriptor in DESCRIPTORS):
            if folder.has(name):
                return name
    return None


def deployed(descriptor: str, folder: Folder) -> list[Deployed]:
    """Raises `InputError` if the descriptor is damaged."""
    document = folder.document(descriptor)
    if xml.name(document.root) == "composite":
        return list(_components(document, descriptor, folder))
    if xml.name(document.root) != "deploy":
        raise document.error(document.root, "its root is neither <deploy> nor <composite>")
    return [_process(element, document, descriptor, folder) for element in document.root.iterchildren("{*}process")]


def entry_for(file: str, name: Name, entries: list[Deployed]) -> Deployed | None:
    """An engine would refuse a descriptor with the wrong namespace, but it is clear which process is meant."""
    fitting = [
        *(entry for entry in entries if entry.file == file),
        *(entry for entry in entries if entry.name == name),
        *(entry for entry in entries if entry.name and entry.name.local == name.local),
    ]
    return next(iter(fitting), None)


def _process(element: Element, document: Document, descriptor: str, folder: Folder) -> Deployed:
    links: dict[str, Binding] = {}
    for use in element.iterchildren("{*}provide", "{*}invoke"):
        link, service = use.get("partnerLink", "").strip(), use.find("{*}service")
        if service is not None and (name := reference(service, "name")):
            address = frozenset([(*name, service.get("port", "").strip())])
            known = links.get(link) or Binding(frozenset(), frozenset(), "", document.at(use))
            if xml.name(use) == "provide":
                links[link] = known._replace(listens=address, is_shared=use.find("{*}enableSharing") is not None)
            else:
                links[link] = known._replace(calls=address, target=name.local, at=document.at(use))
    file = folder.located(element.get("fileName", ""), descriptor)
    return Deployed(reference(element, "name"), file, links, document.at(element))


def _components(document: Document, descriptor: str, folder: Folder) -> Iterator[Deployed]:
    """A wire leads from a reference to a service, and carries the callbacks the other way."""
    root = document.root
    ports = {e.get("name", ""): _ports(e) for e in root.iterchildren("{*}service", "{*}reference")}

    def addresses(uri: str) -> frozenset[Address]:
        return ports.get(uri) or frozenset([(folder.path(descriptor), uri)])

    bindings: dict[str, dict[str, Binding]] = defaultdict(dict)

    def bind(uri: str, listens: frozenset[Address], calls: frozenset[Address], target: str, wire: Element) -> None:
        component, _, link = uri.partition("/")
        known = bindings[component].get(link) or Binding(listens, calls, target, document.at(wire))
        bindings[component][link] = known._replace(listens=known.listens | listens, calls=known.calls | calls)

    for wire in root.iterchildren("{*}wire"):
        source, target = ((wire.findtext(f"{{*}}{end}.uri") or "").strip() for end in ("source", "target"))
        forth = addresses(source if source in ports else target)
        back = frozenset(("callback", *address) for address in forth)
        bind(source, back, forth, target.partition("/")[0], wire)
        bind(target, forth, back, source.partition("/")[0], wire)
    for component in root.iterchildren("{*}component"):
        for implementation in component.iterchildren("{*}implementation.bpel"):
            file, name = folder.located(implementation.get("src", ""), descriptor), component.get("name", "")
            yield Deployed(None if file else Name(None, name), file, bindings[name], document.at(component))


def _ports(element: Element) -> frozenset[Address]:
    """Where a composite's service is offered, or where its reference is found, if that is a web service."""
    written = (binding.get("port", "") for binding in element.iterchildren("{*}binding.ws"))
    return frozenset(
        found.groups() for port in written if (found := re.match(r"(.*)#wsdl\.endpoint\((.*)/(.*)\)", port))
    )
