"""The files that the workbench may touch: those under one folder, and beneath them the shipped examples."""

import hashlib
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path, PureWindowsPath

from verify.model.errors import InputError
from verify.notations import table
from verify.report.text import printable
from verify.text.files import UNDECODABLE, decoded, opened, read_source, write_file

EXAMPLES = "examples"
"""Where the shipped examples appear. A file of the user's with the same name hides one."""
LISTED = (*table.EXTENSIONS, ".checks", ".json", ".map")
LARGEST_EDITED = 2_000_000
_MOST_FOLDERS = 5_000


@dataclass(frozen=True)
class Folder:
    """Every `name` is relative to `root`, with forward slashes."""

    root: Path

    def own(self, name: str) -> Path:
        """Where the name is, or would be, in the user's folder."""
        if not self._holds(confined(name)):
            raise _outside(name)
        return Path(os.path.realpath(self.root / confined(name)))

    def find(self, name: str) -> Path:
        own, (first, _, rest) = self.own(name), confined(name).partition("/")
        return _shipped() / rest if first == EXAMPLES and not os.path.lexists(own) else own

    def names(self, under: str = ".") -> list[str]:
        """The model files in a folder and below it."""
        under = confined(under)
        found = set(_walk(self.root / under, under) if self._holds(under) else ())
        first, _, rest = under.partition("/")
        if first == EXAMPLES:
            found.update(_walk(_shipped() / rest, under))
        return sorted(name for name in found if self._holds(name) and printable(name) == name)

    def read(self, name: str) -> tuple[str | None, str | None]:
        """The text, if there is such a file, and the `version` of the user's file that it came from."""
        path = self.find(name)
        if not path.is_file():
            return None, None
        if path.stat().st_size > LARGEST_EDITED:
            raise InputError(f"{name} is too large to edit here, but checks can name it")
        return read_source(str(path)).text, self.version(name)

    def version(self, name: str) -> str | None:
        if not self.own(name).is_file():
            return None
        with opened(str(self.own(name))) as file:
            return hashlib.sha256(file.read()).hexdigest()

    def save(self, name: str, text: str, version: str | None) -> str | None:
        """Write the file, unless that would lose something which the user has not seen."""
        path = self.own(name)
        if any(part.startswith(".") for part in path.relative_to(self.root).parts) or path.is_dir():
            raise InputError(f"{name} is hidden or a folder; choose another name")
        if re.search("[\ud800-\udfff]", text):
            raise InputError("the text has half of a character, which UTF-8 cannot hold; delete it and save again")
        present = self.version(name)
        if present and present != version:
            cause = "has changed on disk since it was opened" if version else "exists already"
            raise InputError(f"{name} {cause}; use Save as, or close it and open it again")
        if not present:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(str(path), text)
            return self.version(name)
        old = path.read_bytes()
        if b"\0" in old or UNDECODABLE in decoded(old, name):
            raise InputError(f"{name} is not UTF-8, and saving would change its encoding; use Save as")
        write_file(str(path), text.replace("\n", "\r\n") if b"\r\n" in old else text)
        return self.version(name)

    def copy(self, name: str, to: Path) -> None:
        if (path := self.find(name)).is_file():
            to.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, to)

    def _holds(self, name: str) -> bool:
        """Whether the name stays inside once its links are followed."""
        return Path(os.path.realpath(self.root / name)).is_relative_to(self.root)


def confined(name: str) -> str:
    """The plain spelling of a relative name that stays inside its folder."""
    plain = posixpath.normpath(name)
    if PureWindowsPath(plain).anchor or ".." in PureWindowsPath(plain).parts or "\0" in plain:
        raise _outside(name)
    return plain


def _outside(name: str) -> InputError:
    return InputError(f"{name} is not a relative name inside the folder in which the workbench was started")


def _shipped() -> Path:
    return Path(str(files("verify.specs")))


def _walk(top: Path, name: str) -> Iterator[str]:
    for folder, inner, found in islice(os.walk(top), _MOST_FOLDERS):
        is_tooling = "pyvenv.cfg" in found
        inner[:] = sorted(d for d in inner if not (is_tooling or d.startswith(".") or d == "node_modules"))
        for file in found:
            if file.lower().endswith(LISTED) and not file.startswith("."):
                yield posixpath.normpath(posixpath.join(name, Path(folder, file).relative_to(top).as_posix()))
