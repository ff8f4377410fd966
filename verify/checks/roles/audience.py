"""What `--link` asks of each process of a project."""

from collections.abc import Sequence

from verify.checks.separately import name_of
from verify.model.errors import InputError, suggestion
from verify.model.settings import Settings
from verify.notations.notation import Document
from verify.systems.versions import lineage_of


def links_by_process(project: Document, links: Sequence[str], settings: Settings) -> dict[str, list[str]]:
    """A link is named alone, for every process that has it, or as `Process.link`.

    A process with none of them is compared in full, which an empty list says, if it works with one that has. The
    partner then depends on it. Any other process is left out.
    """
    spellings: dict[str, dict[str, str]] = {}
    for member in project.notation.members(project):
        name, lineage = name_of(member), lineage_of(member, member)
        own = lineage.old_peers if lineage else ()
        spellings[name] = {spelled: link for link in own for spelled in (link, f"{name}.{link}")}
    require_links(project, links, [spelled for own in spellings.values() for spelled in own])
    asked = {name: [own[link] for link in links if link in own] for name, own in spellings.items()}
    systems = [list(map(name_of, system.documents)) for system in project.notation.separate([project], settings)]
    return {name: asked[name] for system in systems if any(map(asked.get, system)) for name in system}


def require_links(role: Document, links: Sequence[str], known: Sequence[str]) -> None:
    for link in links:
        if link not in known:
            raise InputError(f"--link names '{link}', but {role} uses no such link{suggestion(link, known)}")
