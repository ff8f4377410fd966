"""CCS as a notation, and as the meaning of the notations that are translated into it."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from unicodedata import normalize

from verify.model.approximation import Gap
from verify.model.errors import InputError
from verify.model.lts import DEFAULT_MAX_STATES, LTS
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
    from verify.notations.ccs.pseuco.syntax import Module

_PSEUCO_DEFINITION = r"(?m)(?:^|\*\))[^\S\n]*(?:range\s+)?\w[\w$]*\s*(?:\[[^\]]*\]\s*)?:="


class MeansCcs(ProcessNotation):
    """A notation whose files each stand for a CCS process."""

    has_complements = True

    def program(self, document: Document) -> Program:
        raise NotImplementedError

    def gaps(self, document: Document) -> tuple[Gap, ...]:
        """Why its program may have steps that the file does not."""
        return ()

    def program_within(self, document: Document, max_states: int) -> Program:
        """For a file whose program takes a search to make."""
        return self.program(document)

    def exploration(self, document: Document, settings: Settings, *, merge: bool) -> Space | LTS:
        # Which states are final must not depend on how the terms are spread over lines.
        merge = merge or bool(settings.final)
        whole = self.program_within(document, settings.max_states)
        return Space(whole, name=str(document), merge=merge, max_states=settings.max_states)

    def unfolding(self, document: Document) -> "Stepwise | None":
        from verify.notations.ccs.unfolding import Unfolding

        return Unfolding(self.program(document), str(document))


class Ccs(MeansCcs):
    def parse(self, source: Source) -> "Specification | Module":
        if _is_project(source):
            from verify.notations.ccs import caal

            return caal.parse(source)
        if _passes_values(source):
            from verify.notations.ccs.pseuco import reader as pseuco

            return pseuco.parse(source)
        return reader.parse(source)

    def names(self, document: Document) -> Sequence[str]:
        """Also raises an error in the file's main process, if it has one."""
        if not isinstance(document.content, Specification):
            return [name for name, defined in document.content.definitions.items() if not defined.parameters]
        try:
            self.program(document)
        except InputError as error:
            if error.at:
                raise
        return list(document.content.definitions)

    def lint(self, source: Source) -> "Iterable[Finding]":
        from verify.notations.ccs import lint

        if isinstance(content := self.parse(source), Specification):
            return lint.findings(content)
        from verify.notations.ccs.pseuco.reader import check_calls

        check_calls(content)
        return ()

    def checks(self, source: Source) -> "Iterable[Check]":
        from verify.notations.ccs import caal, workbench

        if _is_project(source):
            return caal.checks(source)
        return () if _passes_values(source) else workbench.checks(source)

    def operand(self, document: Document, term: Span, era: int) -> Document:
        from verify.notations.ccs.workbench import with_term

        return Document(document.path, self, *with_term(document.content, term, era))

    def program(self, document: Document) -> Program:
        return self.program_within(document, DEFAULT_MAX_STATES)

    def program_within(self, document: Document, max_states: int) -> Program:
        pick = document.pick and normalize("NFC", document.pick)
        if isinstance(document.content, Specification):
            return program(document.content, pick)
        from verify.notations.ccs.pseuco.reachability import unfolded

        return unfolded(document.content, pick, max_states)

    def repairs(self, document: Document, clues: "Clues") -> "Iterable[Repair]":
        from verify.notations.ccs.repairs import repairs

        is_plain = isinstance(document.content, Specification) and not document.path.lower().endswith(".caal")
        return repairs(document.content, document.pick, clues) if is_plain else ()

    def write(self, export: Export) -> str:
        """A translation into CCS is written as it is. Anything else gets a definition for each state."""
        first, *others = export.documents
        notation = first.notation
        if (
            isinstance(notation, MeansCcs)
            and notation != self
            and not (others or export.changes_behaviour or notation.gaps(first))
        ):
            translation = notation.program(first)
            export.notes += translation.assumptions
            return writer.write(translation.specification)
        return writer.write(writer.specification_of(export.without_final()))


def _passes_values(source: Source) -> bool:
    """Whether it is pseuCo's: it has a definition with `:=`, or else none with `=` and an action such as `a!`."""
    if ":=" in source.text and re.search(_PSEUCO_DEFINITION, source.text):
        return True
    return "=" not in re.sub(r"[=!<>]=", "", source.text) and bool(re.search(r"(?m)^[^*\n]*\w[!?]", source.text))


def _is_project(source: Source) -> bool:
    return model_name(source.path).lower().endswith(".caal") or source.text.lstrip().startswith("{")


NOTATION = Ccs()
