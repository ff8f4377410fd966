"""The one table of notations. Each is imported only when a file needs it."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from verify.model.errors import InputError, listing
from verify.model.source import Source
from verify.notations.notation import Notation


class Entry(NamedTuple):
    """`folder` has a module `notation` with a `NOTATION`. A file of no known extension is matched against `content`."""

    folder: str
    title: str
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    content: str = ""

    @property
    def notation(self) -> Notation:
        found: Notation = import_module(f"verify.notations.{self.folder}.notation").NOTATION
        return found


def _xml_root(name: str) -> str:
    return rf"\A(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?{name}\b"


NOTATIONS = (
    Entry("aut", "Aldebaran", reads=(".aut",), writes=(".aut",)),
    Entry("bpel", "BPEL", reads=(".bpel",), content=_xml_root("process")),
    Entry("ccs", "CCS", reads=(".caal", ".ccs", ".cwb"), writes=(".ccs",)),
    Entry("ebbp", "ebBP", reads=(".ebbp",), content=_xml_root("ProcessSpecification")),
    Entry("automata", "automata", reads=(".fsa", ".gfsa", ".sts"), writes=(".fsa", ".gfsa", ".sts")),
    Entry("itaca", "an ITACA interface", content=_xml_root("interface")),
    Entry("machines", "communicating machines", writes=(".txt",), content=r"^\s*\.outputs\b"),
    Entry("promela", "Promela", writes=(".pml",)),
)
READERS = {extension: entry for entry in NOTATIONS for extension in entry.reads}
WRITERS = {extension: entry for entry in NOTATIONS for extension in entry.writes}
EXTENSIONS = (*READERS, ".txt", ".xml")
"""Those of the files that can hold a model."""


def by_extension(path: str) -> Notation | None:
    entry = READERS.get(Path(path).suffix.lower())
    return entry.notation if entry else None


def notation_of(source: Source) -> Notation:
    if notation := by_extension(source.path):
        return notation
    recognisable = [entry for entry in NOTATIONS if entry.content]
    for entry in recognisable:
        if re.search(entry.content, source.text, re.DOTALL | re.MULTILINE):
            return entry.notation
    *first, last = (entry.title for entry in recognisable)
    raise InputError(
        f"cannot tell the format of {source.path}: it is not {', '.join(first)} or {last}, "
        f"and its name ends in none of {listing(READERS, len(READERS))}"
    )
