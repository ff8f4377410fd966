"""The one table of notations. Each is imported only when a file needs it."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from verify.model.errors import InputError, listing
from verify.model.source import Source
from verify.notations.notation import Notation
from verify.text.files import files_in, model_name
from verify.text.outputs import FileKind


class Entry(NamedTuple):
    """`folder` has a module `notation` with a `NOTATION`.

    A file of no known extension is in this notation if it matches `content`; or, unless `--format` says otherwise,
    if it matches `likely`. A folder or a zip file goes to the one that reads `projects`. Each file of `diagrams` in a
    folder is a system of its own. The files that end in one of `checks` are kept for the checks in them.
    """

    folder: str
    title: str
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    content: str = ""
    likely: str = ""
    projects: bool = False
    diagrams: bool = False
    checks: tuple[str, ...] = ()

    @property
    def kind(self) -> FileKind:
        return FileKind(f"a file of {self.title}", self.reads or (() if self.content else self.writes), self.content)

    @property
    def notation(self) -> Notation:
        found: Notation = import_module(f"verify.notations.{self.folder}.notation").NOTATION
        return found


def _xml_root(name: str) -> str:
    return rf"\A(?>(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*)<(?:[\w.-]+:)?{name}\b"


_DEFINITION = r"^[ \t]*(?:agent |proc )?[ \t]*[^\W\d][\w'-]*(?:\[[^]\n]*\])?[ \t]*:?=[^=\n]*[.+|]"
_BPMN = _xml_root("definitions") + r"(?=[^>]*/BPMN/)"
_INITIAL = r"\A(?=.*?^[ \t]*initial[ \t]+\S).*?->"

_LOCAL_TYPE = (
    r"(?:^|\*/)[ \t]*\w+[ \t]*:(?>(?:\s|--[^\n]*|/\*.*?\*/|\{)*)"
    r"(?:rec\s+\w+\s*\.|end\b|\w+\s*[!?]\s*\w+\s*[;<])"
)
_AUTOMATA = (".fsa", ".gfsa", ".sts")
NATIVE = Entry("automata", "automata", reads=_AUTOMATA, writes=_AUTOMATA, likely=_INITIAL)
NOTATIONS = (
    Entry("aut", "Aldebaran", reads=(".aut",), writes=(".aut",), likely=r"(?i)\A\s*des\s*\("),
    Entry("bpel", "BPEL", reads=(".bpel",), writes=(".bpel",), content=_xml_root("process"), projects=True),
    Entry("bpmn", "BPMN", reads=(".bpmn", ".bpmn2"), content=_BPMN, diagrams=True),
    Entry("ccs", "CCS", (".caal", ".ccs", ".cwb"), (".ccs",), likely=_DEFINITION, checks=(".caal", ".cwb")),
    Entry("ebbp", "ebBP", reads=(".ebbp",), content=_xml_root("ProcessSpecification")),
    NATIVE,
    Entry("itaca", "an ITACA interface", content=_xml_root("interface")),
    Entry("machines", "communicating machines", writes=(".txt",), content=r"^\s*\.outputs\b"),
    Entry("local_types", "local types", reads=(".types",), writes=(".types",), content=_LOCAL_TYPE),
    Entry("scribble", "Scribble", reads=(".nuscr", ".scr"), content=r"^\s*(?:aux\s+)?global\s+protocol\s+\w"),
    Entry("promela", "Promela", writes=(".pml",)),
)
READERS = {extension: entry for entry in NOTATIONS for extension in entry.reads}
WRITERS = {extension: entry for entry in NOTATIONS for extension in entry.writes}
EXTENSIONS = (*READERS, ".txt", ".xml")
"""Those of the files that can hold a model."""


def is_project(path: str) -> bool:
    return path.lower().endswith(".zip") or os.path.isdir(path)  # noqa: PTH112  # A name too long is no folder.


def diagrams_in(folder: str, onerror: Callable[[OSError], None]) -> list[str]:
    """The diagrams at any depth, if this is a folder. Hidden files and folders are passed over."""
    extensions = [extension for entry in NOTATIONS if entry.diagrams for extension in entry.reads]
    endings = (*extensions, *(f"{extension}{version}.xml" for extension in extensions for version in ("", "20")))
    return sorted(files_in(folder, *endings, onerror=onerror)) if folder and Path(folder).is_dir() else []


def by_extension(path: str) -> Notation | None:
    if is_project(path):
        return next(entry.notation for entry in NOTATIONS if entry.projects)
    entry = READERS.get(Path(model_name(path)).suffix.lower())
    return entry.notation if entry else None


def notation_of(source: Source, format: str | None = None) -> Notation:
    """By its name, else by its content, else by `format`, else by what it looks like."""
    if notation := by_extension(source.path):
        return notation
    flags = re.DOTALL | re.MULTILINE
    certain = (entry for entry in NOTATIONS if entry.content and re.search(entry.content, source.text, flags))
    if entry := next(certain, None) or READERS.get(f".{format}"):
        return entry.notation
    likely = [entry for entry in NOTATIONS if entry.likely and re.search(entry.likely, source.text, flags)]
    if len(likely) == 1:
        return likely[0].notation
    known = listing((extension[1:] for extension in READERS), len(READERS), last=" or ")
    raise InputError(f"cannot tell the format of {source.path} from its name or its content; --format takes {known}")
