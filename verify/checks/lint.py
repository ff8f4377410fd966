"""Do the files keep their notations' static rules?"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from verify.model.errors import InputError, counted, listing
from verify.model.findings import Finding, Rule
from verify.model.verdict import Outcome, Remark, Section, Verdict, Witness
from verify.notations import table
from verify.notations.loading import Given, notation_of
from verify.notations.notation import Document
from verify.text.files import files_in, read_source

SYNTAX = Rule("syntax", "A file can be read in its notation.")


class Linted(NamedTuple):
    files: int
    findings: Sequence[Finding]


def linted(given: Sequence[Given]) -> Linted:
    """A finding in a file that several processes import is listed once."""
    files = {os.path.normpath(path): lint for one in given for path, lint in _files(one)}
    found = {
        (finding.at.source.path, finding.at.line, finding.at.column, finding.rule.name, finding.message): finding
        for lint in files.values()
        for finding in _until_an_error(lint)
    }
    return Linted(len(files), [found[key] for key in sorted(found)])


def verdict(result: Linted) -> Verdict:
    findings = [finding for finding in result.findings if not finding.rule.is_note]
    errors = [finding for finding in findings if not finding.rule.is_warning]
    warnings = [finding for finding in findings if finding.rule.is_warning]
    counts = [counted(len(some), noun) for some, noun in ((errors, "error"), (warnings, "warning")) if some]
    summary = f"{listing(counts) or 'no findings'} in {counted(result.files, 'file')}."
    notes = {
        f"{note.message}, and the rules that need it are not checked.": note.at
        for note in result.findings
        if note.rule.is_note
    }
    return Verdict(
        Outcome.FAILS if errors else Outcome.HOLDS,
        summary,
        Witness("lint", findings=tuple(map(_remark, errors))) if errors else None,
        (Section("Warnings", list(map(_remark, warnings))),),
        caveats=tuple(Remark(text, (at,)) for text, at in notes.items()),
        fields={"files": result.files, "findings": list(map(_entry, findings))},
    )


def _files(given: Given) -> Iterator[tuple[str, Callable[[], Iterable[Finding]]]]:
    """Each file, with the call that lints it. In a folder, a file counts if its name tells its notation."""
    if isinstance(given, Document):
        yield given.path, partial(given.notation.lint, given.source or read_source(given.path))
    elif not isinstance(given, str | os.PathLike):
        raise InputError("lint reads files, and a transition system has none")
    elif (path := os.fspath(given)) and table.is_project(path):
        project = table.by_extension(path)
        own = dict(project.lint_project(path)) if project else {}
        for file in files_in(path, *table.READERS) if Path(path).is_dir() else ():
            own.setdefault(file, partial(_lint_file, file))
        if not own:
            raise InputError(f"{path} holds no file to lint, such as a .bpel or .ccs file")
        yield from own.items()
    else:
        yield path, partial(_lint_file, path)


def _lint_file(path: str) -> Iterable[Finding]:
    source = read_source(path)
    return notation_of(source).lint(source)


def _until_an_error(lint: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """An error at a line of a file is a finding, so that one damaged file does not hide the others."""
    try:
        yield from lint()
    except InputError as error:
        if error.at is None:
            raise
        yield Finding(SYNTAX, error.message, error.at)


def _remark(finding: Finding) -> Remark:
    ending = "" if finding.message.endswith(("?", ".")) else "."
    return Remark(f"{finding.rule.name}: {finding.message}{ending}", (finding.at, *finding.related))


def _entry(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule.name,
        "level": finding.rule.level,
        "message": finding.message,
        "file": finding.at.source.path,
        "line": finding.at.line,
        "column": finding.at.column,
        "related": [{"file": place.source.path, "line": place.line} for place in finding.related],
    }
