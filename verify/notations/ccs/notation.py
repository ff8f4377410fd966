"""CCS as a notation, and as the meaning of the notations that are translated into it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from unicodedata import normalize

from verify.model.errors import InputError
from verify.model.settings import Settings
from verify.model.source import Source, Span
from verify.notations.ccs import reader, writer
from verify.notations.ccs.program import Program, program
from verify.notations.ccs.space import Space
from verify.notations.ccs.terms import Specification
from verify.notations.notation import Document, Export, ProcessNotation
from verify.text.files import model_name

if TYPE_CHECKING:
    from verify.graphs.stepwise import Stepwise
    from verify.model.findings import Finding
    from verify.model.repairs import Clues, Repair
    from verify.model.suite import Check


class MeansCcs(ProcessNotation):
    """A notation whose files each stand for a CCS process."""

    has_complements = True

    def program(self, document: Document) -> Program:
        raise NotImplementedError

    def exploration(self, document: Document, settings: Settings, *, merge: bool) -> Space:
        # Which states are final must not depend on how the terms are spread over lines.
        merge = merge or bool(settings.final)
        return Space(self.program(document), name=str(document), merge=merge, max_states=settings.max_states)

    def unfolding(self, document: Document) -> "Stepwise":
        from verify.notations.ccs.unfolding import Unfolding

        return Unfolding(self.program(document), str(document))


class Ccs(MeansCcs):
    def parse(self, source: Source) -> Specification:
        if _is_project(source):
            from verify.notations.ccs import caal

            return caal.parse(source)
        return reader.parse(source)

    def names(self, document: Document) -> Sequence[str]:
        """Also raises an error in the file's main process, if it has one."""
        try:
            self.program(document)
        except InputError as error:
            if error.at:
                raise
        return list(document.content.definitions)

    def lint(self, source: Source) -> "Iterable[Finding]":
        from verify.notations.ccs import lint

        return lint.findings(self.parse(source))

    def checks(self, source: Source) -> "Iterable[Check]":
        from verify.notations.ccs import caal, workbench

        return caal.checks(source) if _is_project(source) else workbench.checks(source)

    def operand(self, document: Document, term: Span) -> Document:
        from verify.notations.ccs.workbench import with_term

        return Document(document.path, self, *with_term(document.content, term))

    def program(self, document: Document) -> Program:
        return program(document.content, document.pick and normalize("NFC", document.pick))

    def repairs(self, document: Document, clues: "Clues") -> "Iterable[Repair]":
        from verify.notations.ccs.repairs import repairs

        is_plain = isinstance(document.content, Specification) and not document.path.lower().endswith(".caal")
        return repairs(document.content, clues) if is_plain else ()

    def write(self, export: Export) -> str:
        """A translation into CCS is written as it is. Anything else gets a definition for each state."""
        first, *others = export.documents
        notation = first.notation
        if isinstance(notation, MeansCcs) and notation != self and not (others or export.changes_behaviour):
            translation = notation.program(first)
            export.notes += translation.assumptions
            return writer.write(translation.specification)
        return writer.write(writer.specification_of(export.without_final()))


def _is_project(source: Source) -> bool:
    return model_name(source.path).lower().endswith(".caal") or source.text.lstrip().startswith("{")


NOTATION = Ccs()
