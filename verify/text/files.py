"""Files to text and back."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import webencodings

from verify.model.errors import InputError
from verify.model.source import Source

UNDECODABLE = "\ufffd"
"""Stands for bytes that are not UTF-8. Harmless in a comment, but in a name it could merge two names."""
NOT_UTF8 = "this text is not UTF-8; save the file as UTF-8"

STANDARD_INPUT = "-"
_TYPESET = re.compile("[\ufb00-\ufb06\U0001d400-\U0001d7ff]+")

draft_watchers: list[Callable[[Path], None]] = []
"""Each is told of a temporary file before it is made, so that it can be removed if this process is killed."""


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    try:
        with open(0 if path == STANDARD_INPUT else path, "rb", closefd=path != STANDARD_INPUT) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_source(path: str) -> Source:
    with opened(path) as file:
        return source_of("<stdin>" if path == STANDARD_INPUT else path, decoded(file.read(), path))


def unreadable(error: OSError) -> InputError:
    return InputError(f"cannot read {error.filename}: {error.strerror}")


def _refuse(error: OSError) -> None:
    raise unreadable(error)


def files_in(path: str, *endings: str, onerror: Callable[[OSError], None] = _refuse) -> Iterator[str]:
    """Those in a folder and below it, by name, but for hidden ones."""
    for folder, folders, names in os.walk(path, onerror=onerror):
        folders[:] = sorted(
            name for name in folders if not (name.startswith(".") or _is_environment(Path(folder, name)))
        )
        files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (str(file) for file in files if not endings or file.name.lower().endswith(endings))


def _is_environment(folder: Path) -> bool:
    """A virtual environment holds the examples of this package, which are not the user's files."""
    return os.access(folder / "pyvenv.cfg", os.F_OK)


def decoded(data: bytes, path: str) -> str:
    """By its byte-order mark, else by its XML declaration, else as UTF-8."""
    encoding = _declared(data)
    try:
        text: str = webencodings.decode(data, encoding)[0]
    except LookupError:
        raise InputError(f"{path} declares the encoding '{encoding}', which is not known; save it as UTF-8") from None
    return text


def encoded(text: str) -> bytes:
    """The bytes that `decoded` reads as this text."""
    data = text.encode(errors="backslashreplace")
    encoding = webencodings.lookup(_declared(data)) or webencodings.UTF8
    return data if encoding.name == "utf-8" else webencodings.encode(text, encoding, "xmlcharrefreplace")


def _declared(data: bytes) -> str:
    """A declaration that can be read as ASCII is not in UTF-16, whatever it says."""
    declaration = re.match(rb"""\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!(?i:utf|ucs|unicode))([\w.:-]+)["']""", data)
    return declaration[1].decode() if declaration else "utf-8"


def source_of(path: str, text: str) -> Source:
    """Text with one spelling of line ends and of accented letters."""
    return Source(path, unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n"))


def model_name(path: str) -> str:
    """The path without the `.txt` that Notepad adds to a name such as `model.ccs`."""
    return re.sub(r"(?i)(\.[a-z]+)\.txt\Z", r"\1", path)


def plain_letters(text: str) -> str:
    """With ordinary letters for the ligatures and mathematical letters of a typeset paper.

    Subscripts and the like stay, since they may be all that tells two names apart.
    """
    return text if text.isascii() else _TYPESET.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)


def require_writable(path: str) -> None:
    """To be asked before long work, so that a slip in the name of its output does not cost the result."""
    if not os.access(f"{Path(path).parent}/", os.F_OK):
        raise InputError(f"cannot write {path}: no such folder")
    if os.access(f"{path}/", os.F_OK):
        raise InputError(f"cannot write {path}: it is a folder")


def write_file(path: str, content: str | Iterable[bytes | memoryview], *, inputs: Iterable[str] = ()) -> None:
    """Replace the file at once, so that a failed write leaves the old one whole. Inputs are never replaced."""
    pieces = [encoded(content)] if isinstance(content, str) else content
    target = Path(path)
    try:
        if target.exists() and any(Path(given).exists() and target.samefile(given) for given in inputs):
            raise InputError(f"{path} is also an input; choose another name for the output")
        if target.exists() and not target.is_file():  # A device or a pipe must stay what it is.
            with target.open("wb") as file:
                file.writelines(pieces)
        else:
            _replace(Path(os.path.realpath(target)), pieces)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _replace(target: Path, pieces: Iterable[bytes | memoryview]) -> None:
    draft = target.with_name(f".{target.name[:40]}.{os.getpid()}.part")
    for watcher in draft_watchers:
        watcher(draft)
    try:
        with draft.open("xb") as file:
            file.writelines(pieces)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
