"""The files of a project, in a folder or in a zip file. Nothing outside it is ever read, and nothing is unpacked."""

import os
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from verify.model.errors import InputError
from verify.model.source import Source
from verify.text import xml
from verify.text.files import decoded, opened, read_source, source_of

DESCRIPTORS = ("deploy.xml", "composite.xml")
MOST_BYTES = 256 * 2**20
MOST_MEMBERS = 20_000
"""The limits on what a zip file holds."""

_LEVELS = 3
"""How far above a process the root of its project is looked for."""
_BUILD_FILES = ("pom.xml", "build.xml", ".project", "bpel.xml")
"""Maven, Ant, Eclipse and Oracle 10g keep these at the root of a project."""
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:")


class Folder:
    """A file's *name* is its path below the root, with forward slashes. Each file is parsed once."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._parsed: dict[str, xml.Document | InputError] = {}

    @cached_property
    def names(self) -> list[str]:
        """All its files, but for hidden ones."""
        found = []
        for parent, folders, files in os.walk(self.root or "."):
            folders[:] = filter(_is_shown, folders)
            found += [Path(parent, file).relative_to(self.root).as_posix() for file in files if _is_shown(file)]
        return sorted(found)

    def has(self, name: str) -> bool:
        """A symbolic link that leads out of the folder is not in it."""
        path = os.path.realpath(self.path(name))
        return Path(path).is_relative_to(os.path.realpath(self.root)) and os.path.isfile(path)  # noqa: PTH113

    def path(self, name: str) -> str:
        """The file as messages name it."""
        return str(Path(self.root, name))

    def name(self, path: str) -> str:
        return Path(os.path.relpath(path, self.root or ".")).as_posix()

    def source(self, name: str) -> Source:
        return read_source(self.path(name))

    def document(self, name: str) -> xml.Document:
        if name not in self._parsed:
            try:
                self._parsed[name] = xml.read(self.source(name))
            except InputError as error:
                self._parsed[name] = error
        if isinstance(found := self._parsed[name], InputError):
            raise found
        return found

    def located(self, location: str, beside: str) -> str | None:
        """The file that `location` means in the file `beside`, unless it is missing or lies outside."""
        if leaves(location, beside):
            return None
        return next(filter(self.has, (_joined(location, beside), _joined(unquote(location), beside))), None)


class LooseFolder(Folder):
    """Around a process that has no descriptor. Folders but its `own` hold other things, unless an import names them."""

    def __init__(self, root: str, own: str) -> None:
        super().__init__(root)
        self.own = own

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.name(str(path)) for path in Path(self.own).glob("*") if _is_shown(path.name))


class Archive(Folder):
    def __init__(self, root: str, *, most_bytes: int = MOST_BYTES, most_members: int = MOST_MEMBERS) -> None:
        import zipfile
        import zlib

        super().__init__(root)
        try:
            with opened(root) as file, zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                if len(members) > most_members or sum(member.file_size for member in members) > most_bytes:
                    limit = f"{most_bytes / 2**20:g} MB or {most_members:,} files"
                    raise InputError(f"{root} unpacks to more than {limit}; unpack it yourself and give the folder")
                for member in members:
                    if leaves(member.filename, ""):
                        raise InputError(f"{root} is refused: its entry '{member.filename}' lies outside its folder")
                    # The other methods unpack a whole block before its size is checked.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise InputError(f"{root} is not compressed by Deflate; unpack it yourself and give the folder")
                named = {_joined(member.filename, ""): member for member in members if not member.is_dir()}
                # The reader stops at the size that a member declares, so a false size cannot pass the limit.
                self._data = {name: archive.read(m) for name, m in named.items() if _may_matter(name)}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InputError(f"cannot read the zip file {root}: {error}") from None

    @cached_property
    def names(self) -> list[str]:
        return sorted(self._data)

    def has(self, name: str) -> bool:
        return name in self._data

    def source(self, name: str) -> Source:
        return source_of(self.path(name), decoded(self._data[name], self.path(name)))


def around(path: str) -> Folder:
    """The project of a process that is named alone: the nearest folder with a descriptor or build file, or its own."""
    own = os.path.dirname(path)  # noqa: PTH120
    parents = [own, *(os.path.normpath(Path(own, *[os.pardir] * level)) for level in range(1, _LEVELS))]

    def nearest(files: Sequence[str]) -> str | None:
        return next((parent for parent in parents if any(Path(parent, file).is_file() for file in files)), None)

    if (deployed := nearest(DESCRIPTORS)) is not None:
        return Folder(deployed)
    return LooseFolder(nearest(_BUILD_FILES) or own, own)


def leaves(location: str, beside: str) -> bool:
    """Whether it is a URL, an absolute path, or a path that climbs out of the folder."""
    written = unquote(location).strip().replace("\\", "/")
    return bool(_ABSOLUTE.match(written)) or "\0" in written or _joined(written, beside).split("/")[0] == ".."


def _joined(location: str, beside: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(beside), location.strip().replace("\\", "/")))


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _may_matter(name: str) -> bool:
    return all(map(_is_shown, name.split("/"))) and not name.lower().endswith((".jar", ".class", ".png", ".zip"))
