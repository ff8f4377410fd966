"""Models as users name them: `FILE`, `FILE:Name`, or text that is already in memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from verify.model.context import holding
from verify.model.errors import InputError, suggestion
from verify.model.lts import LTS
from verify.model.settings import File, Settings
from verify.model.source import Source
from verify.notations import table
from verify.notations.notation import Document, Notation, ProcessNotation
from verify.text.files import STANDARD_INPUT, read_source, source_of

Given = Document | LTS | File
"""What the public functions accept for a model."""

STANDARD_INPUT_NAMES = (STANDARD_INPUT, "<stdin>")

_remembered: ContextVar[dict[tuple[str, Path, str | None], Document] | None] = ContextVar("remembered", default=None)
_format: ContextVar[str | None] = ContextVar("format", default=None)
_versions: ContextVar[Sequence[tuple[Document, Document]]] = ContextVar("versions", default=())
_noted: ContextVar[list[Document] | None] = ContextVar("noted", default=None)


class _InMemory(ProcessNotation):
    """A transition system that a program has built."""

    has_names = has_text = False

    def exploration(self, document: Document, settings: Settings, *, merge: bool) -> LTS:
        lts: LTS = document.content
        return lts


def load(given: Given) -> Document:
    """Read `FILE` or `FILE:Name`. A model that is already loaded is passed through."""
    if isinstance(given, Document):
        document = given
    elif isinstance(given, LTS):
        document = Document(given.name or "<lts>", _InMemory(), given)
    else:
        file, pick = file_and_pick(os.fspath(given))
        document = _read_once(file)[pick] if pick else _read_once(file)
    for original, version in _versions.get():
        document = document.notation.substituted(document, original, version)
    if (noted := _noted.get()) is not None:
        noted.append(document)
    return document


def files_of(models: Iterable[Document]) -> list[Document]:
    """The models, with the files of each project in its place. A project that is damaged has none."""
    files: list[Document] = []
    for model in models:
        with suppress(InputError):
            files += model.notation.members(model)
    return files


def file_and_pick(path: str) -> tuple[str, str | None]:
    """The two parts of `FILE:Name`. A colon may also be part of a file's name."""
    file, _, name = path.rpartition(":")
    if file in STANDARD_INPUT_NAMES:
        return STANDARD_INPUT, name or None
    if not os.access(path, os.F_OK) and (Path(file).suffix.lower() in table.EXTENSIONS or os.access(file, os.F_OK)):
        return file, name or None
    return path, None


def parse(text: str, format: str = "ccs", *, path: str | None = None) -> Document:
    """Read a model from a string. `format` is a file extension, and `path` the name that messages use."""
    format = _known(format)
    name = path or "<text>"
    name += "" if name.lower().endswith(f".{format}") else f".{format}"
    source = source_of(name, text.removeprefix("\ufeff"))
    return replace(document_of(source), source=source)


def document_of(source: Source) -> Document:
    notation = notation_of(source)
    return Document(source.path, notation, notation.parse(source))


def notation_of(source: Source) -> Notation:
    return table.notation_of(source, _format.get())


@contextmanager
def noting_models() -> Iterator[list[Document]]:
    """The models that are loaded within this block, which a report then shows."""
    noted: list[Document] = []
    with holding(_noted, noted):
        yield noted


def substituting(versions: Sequence[tuple[Document, Document]]) -> AbstractContextManager[None]:
    """Within this block, loading the first of a pair gives the second."""
    return holding(_versions, versions)


@contextmanager
def reading_once(format: str | None = None) -> Iterator[None]:
    """Within this block each file is parsed once, however often it is named. `format` is that of `--format`."""
    named, known = _known(format) if format else _format.get(), _remembered.get()
    with holding(_format, named), holding(_remembered, {} if known is None else known):
        yield


def _read_once(path: str) -> Document:
    remembered = _remembered.get()
    if remembered is None:
        return read(path)
    key = (path, Path(path).absolute(), _format.get())
    if key not in remembered:
        remembered[key] = read(path)
    return remembered[key]


def read(path: str) -> Document:
    """Unlike with `load`, the file is neither kept nor shown in a report."""
    if notation := table.by_extension(path):
        return Document(path, notation, notation.read(path))
    source = read_source(path)
    if Path(path).is_file():
        return document_of(source)
    return replace(document_of(source), source=source)  # A pipe cannot be read again for a report.


def _known(format: str) -> str:
    format, known = format.lower().removeprefix("."), [extension[1:] for extension in table.EXTENSIONS]
    if format not in known:
        raise InputError(f"no format is named '{format}'{suggestion(format, known)}")
    return format
