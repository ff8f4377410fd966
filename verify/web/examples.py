"""The lines of the shipped `.checks` files, as forms that are already filled in."""

import posixpath
import shlex
from collections.abc import Iterator
from contextlib import suppress

from verify.model.errors import InputError
from verify.text.files import read_source
from verify.web import forms
from verify.web.folder import EXAMPLES, Folder
from verify.web.replies import Json
from verify.web.scratch import command_lines


def examples(folder: Folder) -> Iterator[Json]:
    """A user's own file among them may be unreadable, or may name a command that has no form."""
    for name in folder.names(EXAMPLES):
        if name.endswith(".checks"):
            with suppress(InputError):
                yield from _lines(folder, name)


def _lines(folder: Folder, name: str) -> Iterator[Json]:
    base = posixpath.dirname(name)
    for check, call in command_lines(read_source(str(folder.find(name)))):
        yield {
            "topic": posixpath.basename(base),
            "title": f"{check.text.split()[0]}: {shlex.join(check.words)}",
            "command": call.command.name,
            "values": forms.filled(call, base),
        }
