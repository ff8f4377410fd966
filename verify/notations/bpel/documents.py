"""The processes that documents stand for. A document holds one process, or a project."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from verify.model.errors import InputError, listing, suggestion
from verify.model.settings import Settings
from verify.notations.bpel import projects
from verify.notations.bpel.projects import Project
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax.workflow import Workflow
from verify.notations.bpel.versions import counterparts
from verify.notations.loading import load
from verify.notations.notation import Document, Separate


def workflow_of(document: Document) -> Workflow:
    if isinstance(document.content, Project):
        first, *others = processes_of(document)
        if others:
            names = [workflow.name for workflow in (first, *others)]
            raise InputError(f"{document} has the processes {listing(names)}; pick one, as in {document}:{names[0]}")
        return first
    workflow: Workflow = document.content
    if not _is_picked(workflow, document):
        raise InputError(f"{document.path} holds the one process '{workflow.name}', and none named '{document.pick}'")
    return workflow


def processes_of(document: Document) -> list[Workflow]:
    """All of them, or the one that is picked."""
    if not isinstance(project := document.content, Project):
        return [workflow_of(document)]
    found = [workflow for workflow in project.workflows if _is_picked(workflow, document)]
    if project.broken and not (document.pick and found):
        raise next(iter(project.broken.values()))
    if not found:
        names = map(party_name, project.workflows)
        raise InputError(
            f"{document.path} has no process named '{document.pick}'{suggestion(str(document.pick), names)}"
        )
    if document.pick and found[1:]:
        files = listing(workflow.root.at.source.path for workflow in found)
        raise InputError(f"{files} each hold a process named '{document.pick}'; give the folder of the one you mean")
    return found


def document_of(workflow: Workflow, like: Document) -> Document:
    source = workflow.root.at.source
    return Document(source.path, like.notation, workflow, source=source)


def cast_of(documents: Sequence[Document], settings: Settings) -> list[Workflow]:
    """The processes of one system, with each player of `--replace` in its role's place."""
    workflows = [workflow for document in documents for workflow in _system_in(document, settings)]
    names = list(map(party_name, workflows))
    for role, file in settings.replace.items():
        if (player := load(file)).notation == documents[0].notation:
            if role not in names:
                raise InputError(f"--replace names '{role}', but there is no such party{suggestion(role, names)}")
            workflows[names.index(role)] = _deployed_as(workflow_of(player), workflows[names.index(role)])
    return workflows


def separate(documents: Sequence[Document], settings: Settings) -> list[Separate]:
    """A loose file joins the system that it talks to. A project with a pick is the system of that process."""
    whole = [document for document in documents if isinstance(document.content, Project)]
    if not whole:
        return []
    loose = [workflow_of(document) for document in documents if document not in whole]
    units = {name: unit for document in whole for name, unit in document.content.units.items()}
    wanted = [*loose, *(w for d in whole for w in (processes_of(d) if d.pick else d.content.workflows))]
    groups = [g for g in projects.systems({**units, "": loose}, settings.wire) if not set(g).isdisjoint(wanted)]
    notes = [note for document in whole for note in document.content.notes]
    notes += [note for unit in units.values() for note in projects.slips(unit, settings.wire)]
    found = []
    names = [" + ".join(map(party_name, group)) for group in groups]
    for name, group in zip(names, groups, strict=True):
        home = next((unit for unit, members in units.items() if group[0] in members), "")
        files = [document_of(workflow, whole[0]) for workflow in group]
        if names.count(name) > 1 and sum(name == party_name(other) for other in units.get(home, ())) > 1:
            home = files[0].path
        title = f"{name} in {home}" if home and (len(units) > 1 or names.count(name) > 1) else name
        found.append(Separate(title, files, _narrowed(settings, group, groups), tuple(notes)))
    broken = [pair for document in whole if not document.pick for pair in document.content.broken.items()]
    return [*found, *(Separate(str(Path(unit)), (), settings, error=error) for unit, error in broken)]


def _system_in(document: Document, settings: Settings) -> list[Workflow]:
    if not isinstance(document.content, Project):
        return [workflow_of(document)]
    first, *others = systems = separate([document], settings)
    if error := next((system.error for system in systems if system.error), None):
        raise error
    if others:
        example = f"{document}:{party_name(first.documents[0].content)}"
        raise InputError(f"{document} holds {len(systems):,} separate systems; pick one by a process, as in {example}")
    return [member.content for member in first.documents]


def _is_picked(workflow: Workflow, document: Document) -> bool:
    return document.pick in (None, workflow.name, party_name(workflow))


def _deployed_as(player: Workflow, role: Workflow) -> Workflow:
    """The player takes over the role's addresses."""
    theirs = role.definitions.bindings
    bindings = {own: theirs[link] for own, link in counterparts(role, player).items() if link in theirs}
    return replace(
        player, definitions=replace(player.definitions, bindings=bindings, is_deployed=role.definitions.is_deployed)
    )


def _narrowed(settings: Settings, group: Sequence[Workflow], groups: Iterable[Sequence[Workflow]]) -> Settings:
    """Without the options that name something in another system only. A slip is kept, to be reported."""
    own = _names(group)
    foreign = {name for other in groups for name in _names(other)} - own
    return replace(
        settings,
        open=[name for name in settings.open if name not in foreign],
        closed=[name for name in settings.closed if name not in foreign],
        wire={left: right for left, right in settings.wire.items() if left not in foreign},
        replace={role: file for role, file in settings.replace.items() if role not in foreign},
    )


def _names(group: Iterable[Workflow]) -> set[str]:
    """Its processes, and their links and operations, alone and after the name of the process."""
    ends = [(party_name(w), end) for w in group for activity in messaging_of(w) for end in activity.endpoint[:2]]
    return {*map(party_name, group), *(end for _, end in ends), *map(".".join, ends)}
