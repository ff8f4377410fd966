"""From the paths that a user gives to the checks in them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from verify.model.errors import InputError
from verify.model.suite import Check
from verify.notations.table import NOTATIONS, by_extension
from verify.suite import reader as lines
from verify.text.files import files_in, read_source

_IN_FOLDERS = (".checks", *(extension for entry in NOTATIONS for extension in entry.checks))
_WITH_CHECKS = (".checks", *(extension for entry in NOTATIONS if entry.checks for extension in entry.reads))


def find(paths: Sequence[str]) -> list[Check]:
    """Each file's checks once, in the order of the paths and then of the names. Every path must have some."""
    files: dict[Path, list[Check]] = {}
    for path in paths:
        own = []
        for file in _files(path):
            real = Path(file).resolve()
            if real not in files:
                files[real] = checks_in(file)
            own += files[real]
        if not any(check.line for check in own if not check.unsupported):
            raise next((check.error for check in own if check.error), None) or _nothing_in(path, own)
    return [check for checks in files.values() for check in checks]


def checks_in(file: str) -> list[Check]:
    """An unreadable file, or an empty `.checks`, gives one malformed check at line 0, so that others still run."""
    try:
        if notation := by_extension(file):
            return list(notation.checks(read_source(file)))
        if not (checks := list(lines.checks(lines.read(file)))):
            raise _nothing_in(file, [])
        return checks
    except InputError as error:
        return [Check(file, 0, Path(file).name, error=error)]


def _files(path: str) -> Iterable[str]:
    if Path(path).is_dir():
        return files_in(path, *_IN_FOLDERS)
    if not Path(path).exists():
        raise InputError(f"cannot read {path}: no such file or folder")
    if Path(path).suffix.lower() not in _WITH_CHECKS:
        raise InputError(f"{path} holds no checks; give a .checks, .caal or Workbench file, or a folder")
    return [path]


def _nothing_in(path: str, skipped: Sequence[Check]) -> InputError:
    if not skipped:
        return InputError(f"found no checks in {path}; a .checks file has lines such as 'holds bisim a.ccs b.ccs'")
    reasons = "".join(f"\n  {check.place}: {check.unsupported}" for check in skipped)
    return InputError(f"found no checks in {path} that can be run:{reasons}")
