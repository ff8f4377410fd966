"""BPEL as a notation: each file is a party, and the files of one check are wired to each other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from verify.model.automaton import Action, Parameter, System
from verify.model.errors import InputError, suggestion
from verify.model.findings import Finding
from verify.model.settings import Settings
from verify.model.source import Source
from verify.model.verdict import Remark, Table
from verify.notations.bpel import projects
from verify.notations.bpel.documents import cast_of, document_of, processes_of, separate, workflow_of
from verify.notations.bpel.messages import parameters_of
from verify.notations.bpel.overview import unread, wiring_table
from verify.notations.bpel.replaying import with_replay
from verify.notations.bpel.semantics import system
from verify.notations.bpel.semantics.deliveries import worst_values
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.semantics.steps import ANY_FAULT
from verify.notations.bpel.semantics.translation import Deployment
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.sharing import require_plain_sharing, with_subscribers
from verify.notations.bpel.syntax import activities
from verify.notations.bpel.syntax.workflow import (
    STANDARD_FAULTS,
    Messaging,
    Scope,
    Send,
    Silent,
    Throw,
    Unexplored,
    Workflow,
    main_flow,
    walk,
)
from verify.notations.notation import Document, Export, Lineage, OrchestrationNotation, PartyNotation, Separate
from verify.notations.table import is_project

if TYPE_CHECKING:
    from verify.model.repairs import Clues, Repair

_WRITTEN = ("assign", "empty", "wait", "validate", "throw", "exit", "terminate")
"""The tags of silent activities, as opposed to those that the reader supplies."""


class Bpel(OrchestrationNotation):
    options = PartyNotation.options | {"open", "closed", "allow_fault", "wire", "choreography", "map", "horizon"}

    def read(self, path: str) -> object:
        return projects.read(path) if is_project(path) else super().read(path)

    def parse(self, source: Source) -> Workflow:
        return activities.parse(source)

    def lint(self, source: Source) -> Iterable[Finding]:
        from verify.notations.bpel.lint import analysis

        return analysis.findings(source)

    def lint_project(self, path: str) -> Mapping[str, Callable[[], Iterable[Finding]]]:
        from verify.notations.bpel.lint import analysis

        return analysis.of_project(path)

    def companions(self, path: str) -> Iterable[str]:
        from verify.notations.bpel.project.folder import DESCRIPTORS, Folder, around

        folder = Folder(around(path).root)
        return [folder.path(name) for name in folder.names if name.lower().endswith((".wsdl", ".xsd", *DESCRIPTORS))]

    def write(self, export: Export) -> str:
        from verify.notations.bpel.skeleton import Skeleton

        if any(document.notation is self for document in export.documents):
            raise InputError("a skeleton would keep only the messages of a BPEL process; copy the file instead")
        given = export.parties()
        if given is None or len(given.parties) != 1:
            raise InputError("a BPEL process is written from one party as it is; pick a role, as in FILE:Role")
        skeleton = Skeleton(given.parties[0])
        export.notes += tuple(skeleton.notes())
        return skeleton.text()

    def members(self, document: Document) -> Sequence[Document]:
        if not isinstance(document.content, projects.Project):
            return [document]
        return [document_of(workflow, document) for workflow in processes_of(document)]

    def substituted(self, document: Document, original: Document, version: Document) -> Document:
        if not isinstance(project := document.content, projects.Project):
            return super().substituted(document, original, version)
        return replace(document, content=project.with_version(original.content, version.content))

    def names(self, document: Document) -> Sequence[str]:
        return [party_name(workflow) for workflow in processes_of(document)]

    def separate(self, documents: Sequence[Document], settings: Settings) -> Sequence[Separate]:
        return separate(documents, settings)

    def lineage(self, old: Document, new: Document) -> Lineage | None:
        olds, news = processes_of(old), processes_of(new)
        if olds[1:] or news[1:]:
            return None
        from verify.notations.bpel.lineage import lineage

        return lineage(olds[0], news[0], lambda workflow: replace(new, content=workflow))

    def wiring(self, documents: Sequence[Document], settings: Settings) -> Table | None:
        workflows = with_subscribers(cast_of(documents, settings), settings.wire)
        if workflows[1:] or workflows[0].definitions.bindings:
            return wiring_table(Wiring(workflows, settings.wire, lenient=True))
        return None

    def validate(self, documents: Sequence[Document], settings: Settings) -> None:
        roots = [workflow.root for document in documents for workflow in processes_of(document) if settings.allow_fault]
        own = [a.fault.name for root in roots for a in walk(root) if isinstance(a, Send | Throw) and a.fault]
        own += [
            c.fault.name for root in roots for a in walk(root) if isinstance(a, Scope) for c in a.catches if c.fault
        ]
        for name in _allowed(settings):
            if name not in (known := [*dict.fromkeys(own), ANY_FAULT.name, *STANDARD_FAULTS]):
                raise InputError(
                    f"--allow-fault names '{name}', but no process has such a fault{suggestion(name, known)}"
                )

    def systems(self, documents: Sequence[Document], settings: Settings) -> Sequence[System]:
        """One process with every link open, or several that are wired to each other and to their environment."""
        deployment = Deployment(
            wires=settings.wire,
            open=settings.open,
            closed=settings.closed,
            bound=settings.bound,
            max_states=settings.max_states,
            single=settings.adapter is not None,
            observed=settings.observed,
            compared=settings.compared,
            allowed=_allowed(settings),
            mixed=settings.mixed,
            described=worst_values(settings.beside),
            reduce=settings.reduce,
            horizon=settings.horizon.states if settings.horizon else None,
            links=settings.peers,
            ignore_guards=settings.ignore_guards,
        )
        require_plain_sharing(cast := cast_of(documents, settings), settings.wire)
        workflows = with_subscribers(cast, settings.wire)
        whole, fields = system.system_of(workflows, deployment)
        if settings.horizon and any(party.dropped for party in whole.parties):
            settings.horizon.is_met = True
        if workflows == cast:  # The interpreter knows no shared services.
            whole = with_replay(whole, workflows, settings, fields.content)
        return [replace(whole, assumptions=(*unread(workflows), *whole.assumptions))]

    def side_by_side(self, documents: Sequence[Document], settings: Settings) -> System:
        """One instance of each process, with its partner links for peers, and one vocabulary for all their guards."""
        deployment = Deployment(allowed=_allowed(settings), bound=settings.bound, max_states=settings.max_states)
        return system.side_by_side(list(map(workflow_of, documents)), deployment)

    def repairs(self, document: Document, clues: "Clues") -> "Iterable[Repair]":
        from verify.notations.bpel.repairs import repairs

        return repairs(workflow_of(document).root.at.source, clues)

    def parameters(self, document: Document) -> Mapping[Action, tuple[Parameter, ...]]:
        return parameters_of(workflow_of(document))

    def activities(self, document: Document) -> Sequence[Remark]:
        """Those that send or receive, and the silent ones of the main flow."""
        roots = [workflow.root for workflow in processes_of(document)]
        messaging = [one for root in roots for one in walk(root) if isinstance(one, Messaging)]
        silent = [one for root in roots for one in main_flow(root) if isinstance(one, Silent) and one.tag in _WRITTEN]
        return [
            *(Remark(f"No run reaches the activity for {one.endpoint.operation}.", (one.at,)) for one in messaging),
            *(Remark(f"No run reaches this <{one.tag}>.", (one.at,)) for one in silent),
        ]

    def links(self, document: Document) -> Mapping[str, Any]:
        return workflow_of(document).partner_links

    def within_bound(self, whole: System) -> System:
        return system.within_bound(whole)

    def never_blocks(self, documents: Sequence[Document]) -> bool:
        """A process that stands alone waits only for its links, which isolated scopes alone can hold back for ever."""
        first, *others = cast_of(documents, Settings())
        return not others and not any(
            isinstance(activity, Unexplored) or (isinstance(activity, Scope) and activity.isolated)
            for activity in walk(first.root)
        )


def _allowed(settings: Settings) -> list[str]:
    """A fault may be named with its prefix."""
    return [name.rpartition(":")[2] for name in settings.allow_fault]


NOTATION = Bpel()
