"""What the page can ask for: to read a file, run a check, walk through a system or play the game.

A request says everything, down to each move so far, so any child process can answer it.
"""

import shlex
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from verify.api.calls import Call, parsed
from verify.checks.bisimulation.game import Role
from verify.checks.simulation.walks import stepwise_space
from verify.logics.mu import reader as formulas
from verify.model.errors import InputError, LimitReached, suggestion
from verify.model.settings import Settings
from verify.notations.loading import document_of, load, reading_once
from verify.notations.notation import Document
from verify.report.pictures import exhibits
from verify.suite.reader import checks
from verify.text.files import source_of
from verify.web import forms, walking
from verify.web.folder import NO_MODELS, Folder
from verify.web.replies import Json, refusal, stopped
from verify.web.scratch import Scratch

Value = TypeVar("Value")
_MOST_NAMES = 200


@dataclass(frozen=True)
class Request:
    """`values` is the filled form of `command`, and `drafts` has the text of each unsaved file.

    A request that builds on an earlier answer has that answer's `stamps`, since `choices` mean nothing in other files.
    """

    task: str
    command: str = ""
    values: forms.Values = field(default_factory=dict)
    drafts: dict[str, str] = field(default_factory=dict)
    choices: Sequence[int] = ()
    stamps: Mapping[str, str | None] = field(default_factory=dict)


class Tasks:
    """Remembers the last thing that it worked out, since one click follows another on the same files."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._key: Hashable = None
        self._last: dict[Hashable, Any] = {}

    def answer(self, request: Request, place: Path) -> Json:
        if request.task == "read":
            return _read(*next(iter(request.drafts.items())))
        tasks = {"check": self._check, "report": self._report, "explore": self._explore, "game": self._game}
        task = tasks[_choose("the task", request.task, list(tasks))]
        words = forms.words(request.command, request.values)
        call = parsed([words[0], *["--jobs=1"] * (words[0] == "rank"), *words[1:]])
        scratch = Scratch(place, self.folder, request.drafts)
        try:
            scratch.prepare(call)
            if changed := self.folder.changed(request.stamps, scratch.drafts):
                return {"changed": changed}
            self._key = (tuple(words), tuple(scratch.stamps.items()))
            with chdir(place), reading_once(call.given.get("format")):
                answer = task(request, call) | {"written": scratch.written()}
        except (InputError, OSError) as error:
            answer = refusal(error)
        except LimitReached as limit:
            answer = stopped(str(limit))
        copies = [name for name in scratch.stamps if self.folder.hides_example(name)]
        return answer | {"line": shlex.join(["verify", *words]), "stamps": scratch.stamps, "copies": copies}

    def _remembered(self, kind: str, work: Callable[[], Value]) -> Value:
        if (kind, self._key) not in self._last:
            self._last.clear()  # First, so that the old and the new are never in memory together.
            self._last[kind, self._key] = work()
        value: Value = self._last[kind, self._key]
        return value

    def _check(self, request: Request, call: Call) -> Json:
        if call.is_interactive:
            raise InputError("give --seed or --replay, or choose the steps yourself under Explore")
        self._last.clear()  # What the command writes must be written again.
        result = self._remembered("result", call.run)
        return {"verdict": result.verdict, "heading": result.value.heading, "html": result.to_html_fragment()}

    def _report(self, request: Request, call: Call) -> Json:
        return {"page": self._remembered("result", call.run).to_html()}

    def _explore(self, request: Request, call: Call) -> Json:
        models, space = self._remembered("space", lambda: _loaded(call, stepwise_space))
        return walking.explored(space, request.choices, exhibits(models, call.options))

    def _game(self, request: Request, call: Call) -> Json:
        build = partial(walking.game_of, equivalence=call.given.get("equivalence", "weak"))
        models, game = self._remembered("game", lambda: _loaded(call, build))
        roles = [Role(_choose("the role", person, list(Role))) for person in request.values.get("person", ())]
        return walking.played(game, next(iter(roles), None), request.choices, exhibits(models, call.options))


def _read(name: str, text: str) -> Json:
    """The names that `FILE:Name` can pick. Only an error that has a place is the file's own."""
    source, names = source_of(name, text), []
    try:
        if name.lower().endswith(".checks"):
            for check in checks(source):
                if check.error:
                    raise check.error
        elif name.lower().endswith(".mcf"):
            formulas.parse(source.text, name)
        elif not name.lower().endswith(NO_MODELS):
            document = document_of(source)
            names = list(document.notation.names(document))
    except InputError as error:
        if error.at:
            raise
    return {"names": names[:_MOST_NAMES]}


def _loaded(call: Call, build: Callable[[list[Document], Settings], Value]) -> tuple[list[Document], Value]:
    models = [load(word) for word in call.arguments]
    return models, build(models, call.settings)


def _choose(what: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{what} cannot be '{value}'{suggestion(value, choices)}")
    return value
