"""The WSDL, schemas and deployment of a process, from its own project and nowhere else.

An import is followed by its location. If that is a URL or is missing, the project's files of its namespace stand in,
as they do in an engine. BPEL 1.1 has no imports, so there each namespace that the process declares is looked up.
"""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from verify.model.errors import InputError
from verify.model.verdict import Remark
from verify.notations.bpel.project.descriptors import Address, deployed, descriptor_of, entry_for
from verify.notations.bpel.project.folder import Folder, around, leaves
from verify.notations.bpel.project.names import WSDL, XSD, Name, reference
from verify.notations.bpel.project.resources import resources
from verify.notations.bpel.project.subprocesses import standalone
from verify.notations.bpel.project.wsdl import Definitions, Import
from verify.text import xml
from verify.text.xml import Document, Element

_ROOTS = (f"{{{WSDL}}}definitions", f"{{{XSD}}}schema")
_IMPORTS = (f"{{{WSDL}}}import", f"{{{XSD}}}import", f"{{{XSD}}}include")


def definitions_of(process: Document, folder: Folder | None = None) -> Definitions:
    """A file that cannot be read leaves a remark, and never an error. `folder` is by default the one `around` it."""
    folder = folder or around(process.source.path)
    reader, own = _Reader(folder), folder.name(process.source.path)
    for element in process.root.iterchildren("{*}import"):
        namespace, location, kind = (element.get(key, "").strip() for key in ("namespace", "location", "importType"))
        # Oracle imports Java classes too.
        found = reader.follow(element, process, own) if kind.rstrip("/") in ("", WSDL.rstrip("/"), XSD) else None
        reader.definitions.imports.append(Import(namespace, location, kind, found, process.at(element)))
    for link in process.root.iter("{*}partnerLink"):
        wanted = reference(link, "partnerLinkType")
        if wanted and wanted.namespace and wanted not in reader.definitions.link_types.every:
            for name in reader.of_namespace(wanted.namespace, own, ".wsdl"):
                reader.read(name)
    reader.deploy(own, process.root)
    reader.definitions.subprocesses = standalone(process.root, folder)
    reader.definitions.resources = partial(resources, process.source, folder)
    return reader.definitions


class _Reader:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.definitions = folder, Definitions()
        self._seen: set[str] = set()
        self._remarked: set[str] = set()

    def follow(self, element: Element, document: Document, beside: str) -> Document | None:
        location = (element.get("location") or element.get("schemaLocation") or "").strip()
        if location and (name := self.folder.located(location, beside)):
            return self.read(name)
        is_schema = XSD in (xml.namespace(element), element.get("importType"))
        names = list(self.of_namespace(element.get("namespace"), beside, ".xsd" if is_schema else ".wsdl"))
        same = [name for name in names if posixpath.basename(name) == posixpath.basename(location)]
        found = [self.read(name) for name in same[:1] or names]
        if location and not (same or (found and leaves(location, beside))) and location not in self._remarked:
            self._remarked.add(location)
            why = "lies outside the project" if leaves(location, beside) else "is missing"
            is_above = leaves(location, beside) and location.startswith("..")
            text = f"{location} {why}, so it is not read{'; give a folder that holds both files' * is_above}."
            self.definitions.remarks.append(Remark(text, (document.at(element),)))
        return found[0] if found else None

    def read(self, name: str) -> Document | None:
        is_new = name not in self._seen
        self._seen.add(name)
        try:
            document = self.folder.document(name)
            if document.root.tag not in _ROOTS:
                raise document.error(document.root, "it is neither WSDL 1.1 nor an XML Schema")
        except InputError as error:
            self.definitions.remarks += [self._unread(name, error)] * is_new
            return None
        if is_new:
            self.definitions.add(document)
            for element in document.root.iter(*_IMPORTS):
                if element.get("location") or element.get("schemaLocation") or not _is_inline(element, document):
                    self.follow(element, document, name)
        return document

    def deploy(self, file: str, process: Element) -> None:
        """Two services at one URL are one, since an engine finds no difference between them."""
        if not (descriptor := descriptor_of(file, self.folder)):
            return
        name = Name(process.get("targetNamespace", ""), process.get("name", "").strip())
        assigned = {target.get("partnerLink") for target in process.iter("{*}to")}
        try:
            entry = entry_for(file, name, deployed(descriptor, self.folder))
        except InputError as error:
            self.definitions.remarks.append(self._unread(descriptor, error))
            return

        def with_urls(addresses: frozenset[Address]) -> frozenset[Address]:
            return addresses.union((url,) for url in map(self.definitions.urls.get, addresses) if url)

        self.definitions.is_deployed = entry is not None
        for link, binding in entry.links.items() if entry else ():
            found = binding._replace(listens=with_urls(binding.listens), calls=with_urls(binding.calls))
            self.definitions.bindings[link] = found._replace(is_fixed=link not in assigned)

    def _unread(self, name: str, error: InputError) -> Remark:
        return Remark(f"{self.folder.path(name)} is not read: {error.message}.", (error.at,) if error.at else ())

    def of_namespace(self, namespace: str | None, beside: str, extension: str) -> Iterator[str]:
        """The files with this target namespace, in the folder nearest to `beside` that has any."""
        home, nearest = posixpath.dirname(beside), None
        names = [name for name in self.folder.names if name.lower().endswith(extension)] if namespace else []
        for far, name in sorted((distance(home, posixpath.dirname(name)), name) for name in names):
            if nearest not in (None, far):
                return
            with suppress(InputError):
                if self.folder.has(name) and self.folder.document(name).root.get("targetNamespace") == namespace:
                    nearest = far
                    yield name


def _is_inline(element: Element, document: Document) -> bool:
    """Whether it imports another schema of the same WSDL file."""
    return any(s.get("targetNamespace") == element.get("namespace") for s in document.root.iter(f"{{{XSD}}}schema"))


def distance(start: str, end: str) -> tuple[int, int]:
    """How many folders up, and then how many down."""
    steps = [step for step in posixpath.relpath(f"/{end}", f"/{start}").split("/") if step != "."]
    return steps.count(".."), len(steps)
