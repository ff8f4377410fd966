"""The files that the workbench may touch: those under one folder, and beneath them the shipped examples."""

import hashlib
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path, PureWindowsPath

from verify.model.errors import InputError
from verify.notations import table
from verify.report.text import printable
from verify.text.files import UNDECODABLE, decoded, read_source, source_of, write_file
from verify.web.encoding import LARGEST_EDITED, Style, editable
from verify.web.replies import Json

EXAMPLES = "examples"
"""Where the shipped examples appear. A file of the user's with the same name hides one."""
DESCRIPTIONS = (".wsdl", ".xsd")
NO_MODELS = (".json", ".map", ".mcf", *DESCRIPTIONS)
LISTED = (*table.EXTENSIONS, ".checks", ".zip", *NO_MODELS)
_MOST_FOLDERS = 5_000


class Conflict(Exception):
    """Saving would replace a `version` of the file that the user has not seen."""

    def __init__(self, message: str, version: str) -> None:
        super().__init__(message)
        self.version = version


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
        return _shipped() / rest if first == EXAMPLES and not os.access(own, os.F_OK) else own

    def names(self, under: str = ".") -> list[str]:
        """The model files in a folder and below it."""
        under = confined(under)
        found = set(_walk(self.root / under, under) if self._holds(under) else ())
        first, _, rest = under.partition("/")
        if first == EXAMPLES:
            found.update(_walk(_shipped() / rest, under))
        return sorted(name for name in found if self._holds(name) and printable(name) == name and self._is_file(name))

    def members(self, name: str, drafts: Iterable[str]) -> list[str]:
        """The files that a command sees in this folder, saved or not."""
        return sorted({*self.names(name), *(draft for draft in drafts if name == "." or draft.startswith(f"{name}/"))})

    def companions(self, name: str, copy: Path) -> Iterator[str]:
        """The files that are read along with this one, whose `copy` has the unsaved edits."""
        if copy.is_file() and not table.is_project(name):
            with suppress(InputError):
                notation, path = table.by_extension(name) or table.notation_of(read_source(str(copy))), self.find(name)
                for other in notation.companions(str(path)):
                    beside = posixpath.join(posixpath.dirname(name), os.path.relpath(other, path.parent))
                    yield from [posixpath.normpath(beside)] * self._holds(beside)

    def hides_example(self, name: str) -> bool:
        first, _, rest = confined(name).partition("/")
        return first == EXAMPLES and self.own(name).is_file() and (_shipped() / rest).is_file()

    def stamp(self, name: str, drafts: Mapping[str, str]) -> str | None:
        """Changes whenever a command would see something else under this name. Saving a draft leaves it alone."""
        path = self.find(name)
        if name in drafts:
            content = source_of(name, drafts[name]).text
        elif not path.is_file():
            content = "\n".join(self.members(name, drafts))
        else:
            try:
                content = editable(_start_of(path), name)
            except (InputError, OSError):
                content = str((path.stat().st_size, path.stat().st_ctime_ns))
        return _digest(content.encode(errors="surrogatepass")) if content or name in drafts or path.exists() else None

    def changed(self, stamps: Mapping[str, str | None], drafts: Mapping[str, str]) -> list[str]:
        return [name for name, stamp in stamps.items() if self.stamp(name, drafts) != stamp]

    def read(self, name: str) -> Json:
        """The `text`, if there is such a file, and the `version` of the user's file that it came from."""
        if not (path := self.find(name)).is_file():
            return {"text": None, "version": None}
        data, is_own = _start_of(path), path == self.own(name)
        return {
            "text": editable(data, name),
            "style": Style.of(data, name),
            "version": _digest(data) if is_own else None,
            "readOnly": is_own and not os.access(path, os.W_OK),
            "hidesExample": self.hides_example(name),
        }

    def save(self, name: str, text: str, version: str | None, style: Style | None, *, replace: bool = False) -> str:
        """Write the file if it is still at `version`, and give its new one. Without a `style`, it keeps its own.

        To `replace` it is to give up all of its content, and not to save an edit of it.
        """
        path = self.own(name)
        if any(part.startswith(".") for part in path.relative_to(self.root).parts) or path.is_dir():
            raise InputError(f"{name} is hidden or a folder; choose another name")
        if re.search("[\ud800-\udfff]", text):
            raise InputError("the text has half of a character, which UTF-8 cannot hold; delete it and save again")
        if path.is_file() and not os.access(path, os.W_OK):
            raise InputError(f"{name} is read-only; use Save as")
        nearest = next(folder for folder in path.parents if folder.exists())
        if not os.access(nearest, os.W_OK):
            raise InputError(f"the folder of {name} is read-only; use Save as, with a name in another folder")
        old = path.read_bytes() if path.is_file() else b""
        if path.is_file() and _digest(old) != version:
            cause = "has changed on disk since it was opened" if version else "exists already"
            raise Conflict(f"{name} {cause}", _digest(old))
        if not replace and UNDECODABLE in decoded(old, name):
            raise InputError(f"{name} is not UTF-8, and saving would change its encoding; use Save as")
        data = (style or Style.of(old, name)).bytes_of(text)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(str(path), [data])
        return _digest(data)

    def copy(self, name: str, to: Path) -> None:
        if (path := self.find(name)).is_file():
            to.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, to)

    def _is_file(self, name: str) -> bool:
        return os.path.isfile(self.find(name))  # noqa: PTH113  # Unlike `Path.is_file`, it needs no permission.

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


def _start_of(path: Path) -> bytes:
    """All of a file that can be edited, and enough of another to tell that it cannot."""
    with path.open("rb") as file:
        return file.read(LARGEST_EDITED + 1)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _shipped() -> Path:
    return Path(str(files("verify.specs")))


def _walk(top: Path, name: str) -> Iterator[str]:
    for folder, inner, found in islice(os.walk(top), _MOST_FOLDERS):
        is_tooling = "pyvenv.cfg" in found
        inner[:] = sorted(d for d in inner if not (is_tooling or d.startswith(".") or d == "node_modules"))
        for file in found:
            if file.lower().endswith(LISTED) and not file.startswith("."):
                yield posixpath.normpath(posixpath.join(name, Path(folder, file).relative_to(top).as_posix()))
