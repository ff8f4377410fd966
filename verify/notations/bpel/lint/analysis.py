"""Applies the rules to a file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from verify.model.findings import Finding
from verify.model.source import Source, Span
from verify.notations.bpel.interpreter.process import Process
from verify.notations.bpel.lint import declarations, imports, links, messages, scopes
from verify.notations.bpel.lint.rules import IN_EVERY_DIALECT, STANDARD
from verify.notations.bpel.project.folder import Archive, Folder
from verify.notations.bpel.project.imports import definitions_of
from verify.notations.bpel.syntax import activities
from verify.text import xml
from verify.text.xml import Element

_EXECUTABLE = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"
_CHECKS = (
    *(imports.imported, imports.undefined, imports.conflicts, imports.port_types, imports.properties),
    *(declarations.declared, declarations.implicit, declarations.undeclared, declarations.copies),
    *(messages.messaging, messages.exchanges, messages.events, messages.starts),
    *(links.links, links.joins),
    *(scopes.handlers, scopes.nesting, scopes.signals),
)


def findings(source: Source, folder: Folder | None = None) -> Iterator[Finding]:
    """Raises `InputError` if the file breaks no rule and still cannot be read as a process."""
    document = xml.read(source)
    found = (
        list(_breaches(Process(document, definitions_of(document, folder))))
        if xml.name(document.root) == "process"
        else []
    )
    yield from found
    if all(finding.rule.is_warning or finding.rule.is_note for finding in found):
        activities.parse(source, folder)


def of_project(path: str) -> dict[str, Callable[[], Iterator[Finding]]]:
    """A process may import from anywhere in the project."""
    folder = Folder(path) if Path(path).is_dir() else Archive(path)

    def of_file(name: str) -> Iterator[Finding]:
        return findings(folder.source(name), folder)

    names = (name for name in folder.names if name.lower().endswith(".bpel") and folder.has(name))
    return {folder.path(name): partial(of_file, name) for name in names}


def _breaches(process: Process) -> Iterator[Finding]:
    def place(at: Element | Span) -> Span:
        return at if isinstance(at, Span) else process.document.at(at)

    for check in _CHECKS:
        for rule, at, message, related in check(process):
            if process.namespace == _EXECUTABLE or rule in IN_EVERY_DIALECT:
                yield Finding(
                    STANDARD[rule] if isinstance(rule, int) else rule, message, place(at), tuple(map(place, related))
                )
