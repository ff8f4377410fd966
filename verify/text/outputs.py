"""The one rule for every output: it replaces only a file of its own kind.

A forgotten name, as in `--junit *.checks`, then costs the user nothing.
"""

import re
from pathlib import Path
from typing import NamedTuple

from verify.model.errors import InputError
from verify.text.files import decoded, opened, require_writable

_BYTES_LOOKED_AT = 1 << 16


class FileKind(NamedTuple):
    """A file is of this kind if it has one of the `extensions`, or else if `content` is found near its start."""

    title: str
    extensions: tuple[str, ...] = ()
    content: str = ""


PAGE = FileKind("a report", (".html", ".htm"))
CSV = FileKind("a CSV file", (".csv",))
JUNIT = FileKind("a JUnit report", content=r"\A\s*(<\?xml[^>]*>\s*)?<testsuites?\b")
SARIF = FileKind("a SARIF log", (".sarif",), r'\A\s*\{\s*("version"[^,]*,\s*)?"\$schema"\s*:\s*"[^"]*sarif')


def require_replaceable(path: str, kind: FileKind) -> None:
    """To be asked before the work begins."""
    require_writable(path)
    target = Path(path).resolve()
    if not target.is_file() or not target.stat().st_size or target.suffix.lower() in kind.extensions:
        return
    with opened(path) as file:
        start = decoded(file.read(_BYTES_LOOKED_AT), path)
    if not (kind.content and re.search(kind.content, start, re.DOTALL | re.MULTILINE)):
        raise InputError(f"this would overwrite {path}, which is not {kind.title}; give the output a name of its own")
