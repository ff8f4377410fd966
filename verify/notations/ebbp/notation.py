"""ebBP as a notation: its files as CCS, and BPEL processes in their actions."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from verify.model.approximation import Gap
from verify.model.depth import deep
from verify.model.errors import InputError, listing, suggestion
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.source import Source
from verify.notations.ccs.notation import MeansCcs
from verify.notations.ccs.program import Program, program
from verify.notations.ccs.space import Space
from verify.notations.ebbp import bindings, collaborations
from verify.notations.ebbp.choreography import Choreography, Collaboration
from verify.notations.ebbp.translation import Translation, word
from verify.notations.notation import ChoreographyNotation, Document
from verify.text.files import read_source

if TYPE_CHECKING:
    from verify.graphs.stepwise import Stepwise


class Ebbp(MeansCcs, ChoreographyNotation):
    def parse(self, source: Source) -> Choreography:
        return collaborations.parse(source)

    def program(self, document: Document) -> Program:
        with deep():
            specification = Translation(_collaboration(document)).specification(document.path)
        return replace(program(specification, None), assumptions=self.assumptions(document))

    def exploration(self, document: Document, settings: Settings, *, merge: bool) -> Space | LTS:
        space, gaps = super().exploration(document, settings, merge=merge), self.gaps(document)
        return replace(space.explored(), added=gaps) if gaps and not isinstance(space, LTS) else space

    def unfolding(self, document: Document) -> "Stepwise | None":
        return None if self.gaps(document) else super().unfolding(document)

    def gaps(self, document: Document) -> tuple[Gap, ...]:
        return _collaboration(document).gaps

    def assumptions(self, choreography: Document) -> tuple[str, ...]:
        collaboration = _collaboration(choreography)
        return f"The collaboration in {choreography.path} is {collaboration.name}.", *collaboration.notes

    def view(self, choreography: Document, process: Document, settings: Settings) -> LTS:
        from verify.notations.bpel.documents import workflow_of
        from verify.notations.ebbp.view import view

        names = bindings.parse(read_source(os.fspath(settings.map))) if settings.map else []
        with deep():
            translation = Translation(_collaboration(choreography))
            lts = view(workflow_of(process), translation, names, bound=settings.bound, max_states=settings.max_states)
        return replace(lts, name=str(process))


def _collaboration(document: Document) -> Collaboration:
    choreography: Choreography = document.content
    path, pick = document.path, document.pick
    names = [name for name in choreography.collaborations if word(name) == word(pick or "")]
    if pick and not names:
        ending = suggestion(pick, choreography.collaborations)
        raise InputError(f"no collaboration is named '{pick}' in {path}{ending}")
    first, *others = names if pick else choreography.outermost
    if others:
        choices = listing(choreography.outermost)
        raise InputError(f"{path} has the collaborations {choices}; pick one, as in {path}:{word(first)}")
    return choreography.collaborations[first]


NOTATION = Ebbp()
