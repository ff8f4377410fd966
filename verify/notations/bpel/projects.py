"""A folder or a zip file as processes, and those as separate systems.

A *unit* is what one descriptor deploys. Within it, processes find each other as loose files do. From one unit to
another only an address leads, so that a folder may hold many versions of one project.
"""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Self

from verify.graphs.search import connected, grouped
from verify.model.errors import InputError
from verify.notations.bpel.project.descriptors import deployed, descriptor_of, entry_for
from verify.notations.bpel.project.folder import Archive, Folder
from verify.notations.bpel.project.imports import distance
from verify.notations.bpel.project.names import Name
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.semantics.wires import process_in
from verify.notations.bpel.semantics.wiring import Wiring, reaches
from verify.notations.bpel.syntax import activities
from verify.notations.bpel.syntax.workflow import Workflow


@dataclass
class Project:
    """`units` are named by their folders. One with a process that cannot be read is among the `broken` instead."""

    units: dict[str, list[Workflow]] = field(default_factory=dict)
    broken: dict[str, InputError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def workflows(self) -> list[Workflow]:
        return [workflow for unit in self.units.values() for workflow in unit]

    def with_version(self, original: Workflow, version: Workflow) -> Self:
        units = {name: [version if one is original else one for one in unit] for name, unit in self.units.items()}
        return replace(self, units=units)


def read(path: str) -> Project:
    folder, project = Folder(path) if Path(path).is_dir() else Archive(path), Project()
    files = [name for name in folder.names if name.lower().endswith(".bpel") and folder.has(name)]
    if not files:
        zipped = next((name for name in folder.names if name.lower().endswith(".zip")), None)
        way = f"; give a zip file by itself, as in {folder.path(zipped)}" if zipped else ""
        raise InputError(f"{path} holds no .bpel file, so it is not a BPEL project{way}")
    for descriptor, own in grouped(files, lambda file: descriptor_of(file, folder)).items():
        if descriptor:
            units = {posixpath.dirname(descriptor): _deployed(own, descriptor, folder, project.notes)}
        else:
            names = [_name(file, folder).local for file in own]
            units = {"": own} if len(set(names)) == len(names) else grouped(own, posixpath.dirname)
        for unit, members in units.items():
            try:
                project.units[folder.path(unit)] = [activities.parse(folder.source(file), folder) for file in members]
            except InputError as error:
                project.broken[folder.path(unit)] = error
    return project


def systems(units: Mapping[str, Sequence[Workflow]], wires: Mapping[str, str]) -> list[list[Workflow]]:
    """The processes that talk to each other, directly or not. The unit with no name may talk to any."""
    workflows = [workflow for unit in units.values() for workflow in unit]
    pairs = [pair for unit in units.values() for pair in combinations(unit, 2)]
    pairs += [(loose, other) for loose in units.get("", ()) for other in workflows if other is not loose]
    joined = [*(pair for pair in pairs if len(_groups(pair, {})) == 1), *_across(units)]
    for ends in wires.items():
        named = [process_in(end, map(party_name, workflows)) for end in ends]
        joined += combinations([workflow for workflow in workflows if party_name(workflow) in named], 2)
    edges = {workflow: [id(pair) for pair in joined if workflow in pair] for workflow in workflows}
    # Two can seem to fit by themselves where a third fits better.
    return [group for rough in connected(workflows, edges.__getitem__) for group in _groups(rough, wires) or [rough]]


def slips(unit: Sequence[Workflow], wires: Mapping[str, str]) -> Iterator[str]:
    """Two processes may be separate only because one of them misspells an operation."""
    with suppress(InputError):
        wiring = Wiring(unit, own_wires(wires, unit), lenient=True)
        for send, port in dict.fromkeys(slip for name in wiring.workflows for slip in wiring.slips(name)):
            sender, message = wiring.owners[send], wiring.message(send)
            yield f"{sender} sends '{message}', but {port.process} receives '{port.operation}' ({send.at})."


def own_wires(wires: Mapping[str, str], workflows: Sequence[Workflow]) -> dict[str, str]:
    return {left: right for left, right in wires.items() if process_in(left, map(party_name, workflows))}


def _groups(workflows: Sequence[Workflow], wires: Mapping[str, str]) -> list[list[Workflow]]:
    """Empty if they cannot be wired."""
    with suppress(InputError):
        wiring = Wiring(workflows, own_wires(wires, workflows), lenient=True)
        return [[wiring.workflows[name] for name in group] for group in wiring.groups()]
    return []


def _across(units: Mapping[str, Sequence[Workflow]]) -> Iterator[tuple[Workflow, Workflow]]:
    """A call that leaves its unit reaches the nearest process at its address, unless several are as near."""
    links = [
        (unit, workflow, binding)
        for unit, workflows in units.items()
        for workflow in workflows
        for binding in workflow.definitions.bindings.values()
    ]
    listeners = grouped(((address, link) for link in links for address in link[2].listens), lambda pair: pair[0])
    for unit, caller, calling in links:
        addresses = [address for address in calling.calls if address[0] != "callback"]
        found = {
            other: distance(unit, home)
            for address in addresses
            for _, (home, other, listening) in listeners.get(address, ())
            if reaches(calling, listening, by_name=True)
        }
        nearest = [other for other, far in found.items() if far == min(found.values())]
        if len(nearest) == 1 and nearest[0] not in units[unit] and nearest[0].name != caller.name:
            yield caller, nearest[0]


def _deployed(files: list[str], descriptor: str, folder: Folder, notes: list[str]) -> list[str]:
    """Those that the descriptor names. If it is damaged or names none, it is of no help, so all count."""
    with suppress(InputError):
        entries = deployed(descriptor, folder)
        used = {file: entry_for(file, _name(file, folder), entries) for file in files}
        for entry in entries:
            if entry not in used.values():
                notes.append(f"{entry.at} deploys a process that has no file here, so the environment stands for it.")
        if named := [file for file in files if used[file] or not _name(file, folder).local]:
            left_out = (folder.path(file) for file in files if file not in named)
            notes += [f"{path} is left out, since {folder.path(descriptor)} does not deploy it." for path in left_out]
            return named
    return files


def _name(file: str, folder: Folder) -> Name:
    with suppress(InputError):
        root = folder.document(file).root
        return Name(root.get("targetNamespace", ""), root.get("name", "").strip())
    return Name("", "")
