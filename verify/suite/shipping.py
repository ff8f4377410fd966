"""A check together with the files that it reads, for a worker that shares no file system with us."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from verify.model.errors import InputError
from verify.model.suite import Check, Report
from verify.suite.judging import judge, prepared


@dataclass(frozen=True)
class PackedCheck:
    """`files` are named as the check names them, from its own folder."""

    check: Check
    files: Mapping[Path, bytes]


def packed(check: Check, read: Callable[[Path], bytes]) -> PackedCheck | None:
    """None if the check must stay here: it names a file by its absolute path, or runs other checks."""
    names = list(files_of(check))
    if check.words[:1] == ("check",) or any(name.is_absolute() for name in names):
        return None
    try:
        return PackedCheck(check, {name: read(check.folder / name) for name in names})
    except OSError:
        return None  # Its reader will say what is wrong.


def judge_packed(package: PackedCheck) -> Report:
    """Lay the files out in a temporary folder, deep enough that no `..` leaves it."""
    depth = max((name.parts.count("..") for name in package.files), default=0)
    with TemporaryDirectory() as root:
        folder = Path(root, *[".package"] * depth)
        for name, content in package.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        report = judge(replace(package.check, file=str(folder / Path(package.check.file).name)))
    return replace(report, check=package.check)


def files_of(check: Check) -> Iterator[Path]:
    """The files that the check names, or that are in folders that it names."""
    for given in _paths(check):
        for name in map(Path, (given, given.rpartition(":")[0] or given)):
            path = check.folder / name
            if os.path.isfile(path):  # noqa: PTH113  # Unlike `Path.is_file`, it never raises.
                yield name
            elif os.path.isdir(path):  # noqa: PTH112
                yield from (name / file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file())


def _paths(check: Check) -> Iterator[str]:
    if check.query:
        yield from (Path(check.file).name, *check.query.inputs)
    elif check.words:
        with suppress(InputError):
            yield from prepared(check).paths(written=False)
