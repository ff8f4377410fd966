"""What a reference in a BPMN file names. It is a qualified name, and may lead into a file that is imported."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from verify.text import xml
from verify.text.files import read_source


class Import(NamedTuple):
    """With no `document`, the file is not there."""

    namespace: str
    location: str
    document: xml.Document | None


class Files:
    """A file and those that it imports. Each is opened once, and only if a reference needs it."""

    def __init__(self, document: xml.Document) -> None:
        self._by_path = {os.path.realpath(document.source.path): document}
        self._by_root = {document.root: document}
        self._ids, self._imports = cache(_ids), cache(self._imported)

    def document(self, element: xml.Element) -> xml.Document:
        return self._by_root[element.getroottree().getroot()]

    def id(self, element: xml.Element, reference: str | None) -> str:
        """The reference, which is written in the element, without its prefix."""
        reference = (reference or "").strip()
        is_plain = ":" not in reference or reference in self._ids(self.document(element).root)
        return reference if is_plain else reference.partition(":")[2]

    def find(self, element: xml.Element, reference: str | None) -> xml.Element | None:
        """Tools give the same ids in every file, so the prefix decides. One that names no import leaves all open."""
        if not (name := self.id(element, reference)):
            return None
        here, named = self.document(element), self.named(element, reference)
        if not named and name in self._ids(here.root):
            return self._ids(here.root)[name]
        roots = dict.fromkeys(each.document.root for each in named or self._imports(here.root) if each.document)
        found = [self._ids(root)[name] for root in roots if name in self._ids(root)]
        if found[1:]:
            first, second = (self.document(each).source.path for each in found[:2])
            problem = f"both {first} and {second} have the id '{name}'"
            raise here.error(element, f"{problem}; rename one, or write the prefix of its import's namespace")
        return next(iter(found), None)

    def named(self, element: xml.Element, reference: str | None) -> list[Import]:
        """The imports of the namespace that the reference's prefix stands for, unless that is the file's own."""
        prefix, colon, _ = (reference or "").strip().partition(":")
        root = self.document(element).root
        if not colon or (namespace := element.nsmap.get(prefix)) in (None, root.get("targetNamespace")):
            return []
        return [each for each in self._imports(root) if each.namespace == namespace]

    def missing(self, element: xml.Element, reference: str | None) -> list[Import]:
        """The imports that are not there, and might have had it."""
        imports = self.named(element, reference) or self._imports(self.document(element).root)
        return [each for each in imports if not each.document]

    def _imported(self, root: xml.Element) -> list[Import]:
        imports = []
        for element in root.iterchildren(_own(root, "import")):
            if element.get("importType", "").rstrip("/") == xml.namespace(root):
                location = element.get("location", "").strip()
                imports.append(Import(element.get("namespace", "").strip(), location, self._open(root, location)))
        return imports

    def _open(self, root: xml.Element, location: str) -> xml.Document | None:
        relative = Path(unquote(location).replace("\\", "/"))
        path = os.path.normpath(Path(self._by_root[root].source.path).parent / relative)
        is_local = not relative.is_absolute() and path.lower().endswith((".bpmn", ".bpmn2", ".xml"))
        if not (is_local and os.path.isfile(path)):  # noqa: PTH113
            return None
        if (real := os.path.realpath(path)) not in self._by_path:
            document = self._by_path[real] = xml.read(read_source(path))
            self._by_root[document.root] = document
        return self._by_path[real]


def _own(root: xml.Element, tag: str) -> str:
    return f"{{{xml.namespace(root) or ''}}}{tag}"


def _ids(root: xml.Element) -> dict[str | None, xml.Element]:
    return {element.get("id"): element for element in root.iter(_own(root, "*"))}
