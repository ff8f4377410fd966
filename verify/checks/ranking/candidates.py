"""The candidates of a ranking, from files and folders. They hold their text, since a cluster shares no files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verify.model.errors import InputError
from verify.model.source import Source
from verify.notations import table
from verify.notations.loading import Given, document_of, file_and_pick, load
from verify.notations.notation import Document, PartyNotation
from verify.text.files import files_in, read_source

_CHARACTERS_WORTH_A_PROCESS = 40_000
"""Starting a worker takes about as long as ranking this much text."""


@dataclass(frozen=True)
class Candidate:
    """`content` is the text of a file, a model that was given as one, or what kept the file from being read."""

    file: str
    content: Source | Document | InputError
    pick: str | None = None

    def model(self) -> Document:
        if isinstance(self.content, InputError):
            raise self.content
        if isinstance(self.content, Document):
            return self.content
        model = document_of(self.content)
        return model[self.pick] if self.pick else model


def readable(candidates: Sequence[Candidate]) -> Iterator[Document]:
    for candidate in candidates:
        with suppress(InputError):
            yield candidate.model()


def jobs_worth_starting(candidates: Sequence[Candidate]) -> int:
    size = sum(len(one.content.text) for one in candidates if isinstance(one.content, Source))
    return max(1, min(os.cpu_count() or 1, len(candidates), size // _CHARACTERS_WORTH_A_PROCESS))


def gathered(given: Sequence[Given], client: Document) -> tuple[list[Candidate], list[str]]:
    """Each candidate once, and the files in folders that are of another kind."""
    found: dict[object, Candidate] = {}
    passed_over = []
    for one in given:
        if not isinstance(one, str | os.PathLike):
            model = load(one)
            found[model] = Candidate(model.path, model)
        elif Path(one).is_dir():
            for path in _files_in(Path(one)):
                if path.resolve() == Path(client.path).resolve():
                    continue
                if candidate := _service_in(str(path)):
                    found.setdefault((path.resolve(), None), candidate)
                else:
                    passed_over.append(str(path))
        else:
            file, pick = file_and_pick(os.fspath(one))
            found.setdefault((Path(file).resolve(), pick), _read(file, pick))
    if not found:
        raise InputError("there is no candidate; give .sts, .fsa, .gfsa, ITACA or BPEL files, or folders of them")
    return list(found.values()), passed_over


def _files_in(folder: Path) -> Iterator[Path]:
    """A folder that cannot be listed is named too, so that it is reported and not missed."""
    unlisted: list[OSError] = []
    yield from map(Path, files_in(str(folder), onerror=unlisted.append))
    yield from (Path(error.filename) for error in unlisted)


def _service_in(path: str) -> Candidate | None:
    if not table.is_project(path) and (notation := table.by_extension(path)):
        return _read(path) if isinstance(notation, PartyNotation) else None
    if Path(path).suffix.lower() not in table.EXTENSIONS:
        return _read(path) if Path(path).is_dir() else None
    content = (candidate := _read(path)).content
    with suppress(InputError):
        if not isinstance(content, Source) or isinstance(table.notation_of(content), PartyNotation):
            return candidate
    return None


def _read(path: str, pick: str | None = None) -> Candidate:
    try:
        return Candidate(path, read_source(path), pick)
    except InputError as error:
        return Candidate(path, error, pick)
