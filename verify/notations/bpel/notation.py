"""BPEL as a notation: each file is a party, and the files of one check are wired to each other."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from verify.model.automaton import System
from verify.model.errors import InputError
from verify.model.settings import Settings
from verify.model.source import Source
from verify.notations.bpel.semantics import idling, system
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.syntax import activities
from verify.notations.bpel.syntax.workflow import Scope, Unexplored, Workflow, walk
from verify.notations.notation import Document, PartyNotation


class Bpel(PartyNotation):
    options = PartyNotation.options | {"open", "closed", "allow_fault", "wire", "choreography", "map"}
    wires = True
    knows_parameters = False

    def parse(self, source: Source) -> Workflow:
        return activities.parse(source)

    def companions(self, path: str) -> Iterable[str]:
        from verify.notations.bpel.project.folder import DESCRIPTORS, Folder, around

        folder = Folder(around(path).root)
        return [folder.path(name) for name in folder.names if name.lower().endswith((".wsdl", ".xsd", *DESCRIPTORS))]

    def systems(self, documents: Sequence[Document], settings: Settings) -> Sequence[System]:
        """One process with every link open, or several that are wired to each other and to their environment."""
        deployment = system.Deployment(
            wires=settings.wire,
            open=settings.open,
            closed=settings.closed,
            bound=settings.bound,
            max_states=settings.max_states,
            single=settings.adapter is not None,
            observed=settings.observed,
            compared=settings.compared,
        )
        return [idling.patient(system.system_of(list(map(workflow_of, documents)), deployment))]

    def side_by_side(self, documents: Sequence[Document], settings: Settings) -> System:
        """One instance of each process, with its partner links for peers, and one vocabulary for all their guards."""
        deployment = system.Deployment(bound=settings.bound, max_states=settings.max_states)
        return system.side_by_side(list(map(workflow_of, documents)), deployment)

    def links(self, document: Document) -> Mapping[str, Any]:
        return workflow_of(document).partner_links

    def within_bound(self, whole: System) -> System:
        return system.within_bound(whole)

    def never_blocks(self, documents: Sequence[Document]) -> bool:
        """A process that stands alone waits only for its links, which isolated scopes alone can hold back for ever."""
        return len(documents) == 1 and not any(
            isinstance(activity, Unexplored) or (isinstance(activity, Scope) and activity.isolated)
            for activity in walk(workflow_of(documents[0]).root)
        )


def workflow_of(document: Document) -> Workflow:
    workflow: Workflow = document.content
    if document.pick not in (None, workflow.name, party_name(workflow)):
        raise InputError(f"{document.path} holds the one process '{workflow.name}', and none named '{document.pick}'")
    return workflow


NOTATION = Bpel()
