"""Files to text and back."""

import os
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

draft_watchers: list[Callable[[Path], None]] = []
"""Each is told of a temporary file before it is made, so that it can be removed if this process is killed."""


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_source(path: str) -> Source:
    with opened(path) as file:
        text, _ = webencodings.decode(file.read(), "utf-8")
    return source_of(path, text)


def source_of(path: str, text: str) -> Source:
    """Text with one spelling of line ends and of accented letters."""
    return Source(path, unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n"))


def write_file(path: str, content: str | Iterable[bytes], *, inputs: Iterable[str] = ()) -> None:
    """Replace the file at once, so that a failed write leaves the old one whole. Inputs are never replaced."""
    pieces = [content.encode(errors="backslashreplace")] if isinstance(content, str) else content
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


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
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
