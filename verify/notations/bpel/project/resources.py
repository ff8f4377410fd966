"""The files that a process runs or consults but that are not interpreted: style sheets, queries and lookup tables."""

import posixpath
import re
from contextlib import suppress

from verify.graphs.search import closure
from verify.model.errors import InputError
from verify.model.source import Source
from verify.notations.bpel.project.folder import Folder

_QUOTED_FILE = re.compile(
    r"""["';]([^"'<>&;\n]+\.(?:xslt?|xq[ylm]?|xquery|dvm|xref|xml|properties))(?=["']|&quot;|&apos;)""", re.IGNORECASE
)


def resources(process: Source, folder: Folder) -> dict[str, set[str]]:
    """For each such name in the process, the text of its file and of those that this names, directly or not."""

    def text(name: str) -> str:
        with suppress(InputError):
            return "\n".join(folder.source(name).text.splitlines())
        return ""

    def named_in(name: str) -> list[str]:
        return [found for location in _QUOTED_FILE.findall(text(name)) for found in _meant(location, name, folder)]

    home = folder.name(process.path)
    return {
        location: {
            f"{posixpath.basename(name)} {text(name)}" for name in closure(_meant(location, home, folder), named_in)
        }
        for location in _QUOTED_FILE.findall(process.text)
    }


def _meant(location: str, beside: str, folder: Folder) -> list[str]:
    """An engine also finds a file from the project's root or by a URN, so any of that name may be meant."""
    if name := folder.located(location, beside):
        return [name]
    wanted = re.split(r"[/:\\]", location)[-1]
    return [name for name in folder.names if posixpath.basename(name) == wanted and folder.has(name)]
