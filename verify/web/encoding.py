"""A file's bytes as the editor's text, and back with the byte-order mark and the line ends that it had."""

from typing import NamedTuple

from verify.model.errors import InputError
from verify.text.files import decoded, encoded, source_of

LARGEST_EDITED = 2_000_000
_MARKED = ("utf-8", "utf-16-le", "utf-16-be")
_MARK = "\ufeff"


class Style(NamedTuple):
    """`marked` is the encoding that the file's byte-order mark names, if it has one."""

    marked: str = ""
    crlf: bool = False

    @classmethod
    def of(cls, data: bytes, name: str) -> "Style":
        marked = next((encoding for encoding in _MARKED if data.startswith(_MARK.encode(encoding))), "")
        return cls(marked, "\r\n" in decoded(data, name))

    def bytes_of(self, text: str) -> bytes:
        text = text.replace("\n", "\r\n") if self.crlf else text
        return (_MARK + text).encode(self.marked) if self.marked in _MARKED else encoded(text)


def editable(data: bytes, name: str) -> str:
    if len(data) > LARGEST_EDITED:
        raise InputError(f"{name} is too large to edit here, but checks can name it if it is in the folder")
    if "\0" in (text := source_of(name, decoded(data, name)).text):
        raise InputError(f"{name} is not text, so it cannot be edited, but checks can name it if it is in the folder")
    return text
