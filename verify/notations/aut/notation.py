"""Aldebaran files as a notation."""

from collections.abc import Iterable, Sequence

from verify.model.actions import canonical
from verify.model.errors import InputError, suggestion
from verify.model.lts import LTS, TAU
from verify.model.settings import Settings
from verify.model.source import Source
from verify.notations.aut import reader
from verify.notations.notation import Document, Export, ProcessNotation
from verify.text.actions import SILENT_WORDS


class Aldebaran(ProcessNotation):
    options = ProcessNotation.options | {"silent"}
    has_names = False
    reads_in_parallel = True

    def read(self, path: str) -> LTS:
        return reader.read(path)  # Streamed, since these files run to gigabytes.

    def parse(self, source: Source) -> LTS:
        return reader.parse(source)

    def validate(self, documents: Sequence[Document], settings: Settings) -> None:
        for label in settings.silent:
            labels = {action for document in documents for action in document.content.actions}
            if label not in SILENT_WORDS and canonical(label) not in labels:
                raise InputError(f"--silent names '{label}', which labels no transition{suggestion(label, labels)}")

    def exploration(self, document: Document, settings: Settings, *, merge: bool) -> LTS:
        return reader.with_silent(
            document.content, [TAU if label in SILENT_WORDS else canonical(label) for label in settings.silent]
        )

    def write(self, export: Export) -> Iterable[bytes | memoryview]:
        return reader.write(export.without_final())


NOTATION = Aldebaran()
