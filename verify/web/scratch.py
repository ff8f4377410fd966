"""A private copy of the files that one command names, with the unsaved edits in place.

The command runs there. So it sees what the editor shows, reads nothing else, and writes nothing of the user's.
"""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from verify.api.calls import Call
from verify.model.errors import InputError
from verify.model.source import Source
from verify.model.suite import Check
from verify.suite.judging import prepared
from verify.suite.reader import checks
from verify.text.files import encoded, read_source
from verify.web.encoding import LARGEST_EDITED
from verify.web.folder import DESCRIPTIONS, Folder, confined


class Scratch:
    def __init__(self, place: Path, folder: Folder, drafts: Mapping[str, str]) -> None:
        self.place, self.folder = place, folder
        self.drafts = {confined(name): text for name, text in drafts.items()}
        self.stamps: dict[str, str | None] = {}
        """Of everything that was looked for, found or not."""
        self._brought: dict[str, set[bool]] = {}

    def prepare(self, call: Call, base: str = "") -> None:
        """Bring in what a command line reads, and make room for what it writes. Its paths start at `base`."""
        for word in call.paths(written=False):
            for name in (word, word.rpartition(":")[0] or word):  # It may be FILE:Name.
                self._bring(name := confined(posixpath.join(base, name)), runs=call.command.name == "check")
                self._bring_companions(name)
        for word in call.paths(written=True):
            (self.place / confined(posixpath.join(base, word))).parent.mkdir(parents=True, exist_ok=True)

    def written(self) -> dict[str, str]:
        """The files that the command has made."""
        files = {path.relative_to(self.place).as_posix(): path for path in sorted(self.place.rglob("*"))}
        made = {name: path for name, path in files.items() if name not in self._brought and path.is_file()}
        for name, path in made.items():
            if path.stat().st_size > LARGEST_EDITED:
                raise InputError(f"{name} would be too large for the editor; write it from the command line")
        return {name: read_source(str(path)).text for name, path in made.items()}

    def _bring_companions(self, name: str) -> None:
        """An unsaved file that is no model, such as an uploaded WSDL file, may be one too."""
        unsaved = (draft for draft in self.drafts if draft.lower().endswith(DESCRIPTIONS))
        for companion in (*self.folder.companions(name, self.place / name), *unsaved):
            self._bring(companion, runs=False)

    def _bring(self, name: str, *, runs: bool) -> None:
        """If the command `runs` a `.checks` file, what its lines name comes too."""
        if runs in self._brought.setdefault(name, set()):
            return
        self._brought[name].add(runs)
        copy = self.place / name
        self.stamps.setdefault(name, self.folder.stamp(name, self.drafts))  # First, so that no change goes unnoticed.
        if name in self.drafts:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(encoded(self.drafts[name]))
        else:
            self.folder.copy(name, copy)
        for inner in self.folder.members(name, self.drafts):
            self._bring(inner, runs=runs)
        if runs and name.lower().endswith(".checks") and copy.is_file():
            for check, call in command_lines(read_source(str(copy))):
                try:
                    self.prepare(call, posixpath.dirname(name))
                except InputError as error:
                    raise InputError(f"{name}:{check.line}: {error.message}") from None


def command_lines(source: Source) -> Iterator[tuple[Check, Call]]:
    """The lines of a `.checks` file that can be run. Running the file reports the others."""
    for check in checks(source):
        if not check.error:
            with suppress(InputError):
                yield check, prepared(check)
