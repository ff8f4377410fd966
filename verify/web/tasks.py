"""What the page can ask for: to read a file, run a check, walk through a system or play the game.

A request says everything, down to each move so far, so any child process can answer it.
"""

import shlex
from collections.abc import Callable, Hashable, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from verify.api.calls import Call, parsed
from verify.checks.bisimulation.game import Game, Move, Play, Role
from verify.checks.comparison import compare
from verify.checks.simulation import walks
from verify.model.errors import InputError, LimitReached, counted, suggestion
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Verdict, Witness
from verify.notations.loading import document_of, load
from verify.notations.notation import Document
from verify.report import html
from verify.report.diagram import label
from verify.report.pictures import exhibits
from verify.report.text import shortened
from verify.suite.reader import checks
from verify.text.files import source_of
from verify.web import forms
from verify.web.folder import Folder
from verify.web.replies import Json
from verify.web.scratch import Scratch

Value = TypeVar("Value")
GAMES = ("weak", "strong")
MOST_MOVES = 200


@dataclass(frozen=True)
class Request:
    """`values` is the filled form of `command`, and `drafts` has the text of each unsaved file."""

    task: str
    command: str = ""
    values: forms.Values = field(default_factory=dict)
    drafts: dict[str, str] = field(default_factory=dict)
    choices: Sequence[int] = ()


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
        scratch.prepare(call)
        self._key = (tuple(words), tuple(scratch.fingerprint()))
        with chdir(place):
            answer = task(request, call)
        return answer | {"line": shlex.join(["verify", *words]), "written": scratch.written()}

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
        return {"verdict": result.verdict, "html": result.to_html_fragment()}

    def _report(self, request: Request, call: Call) -> Json:
        return {"page": self._remembered("result", call.run).to_html()}

    def _explore(self, request: Request, call: Call) -> Json:
        models, space = self._remembered("space", lambda: _loaded(call, walks.stepwise_space))
        verdict = walks.walked(space, walks.following(space, request.choices))
        assert verdict.witness
        offers = verdict.witness.runs[0].offers or ()
        return {
            "status": verdict.summary[0].upper() + verdict.summary[1:],
            "moves": [{"action": label(step), "target": shortened(step.target.name)} for step in offers[:MOST_MOVES]],
            "more": max(0, len(offers) - MOST_MOVES),
            "notes": [*(caveat.text for caveat in verdict.caveats), *space.assumptions],
            "html": html.board(verdict, exhibits(models, call.options)),
        }

    def _game(self, request: Request, call: Call) -> Json:
        weak = _choose("the game's equivalence", call.given.get("equivalence", "weak"), GAMES) == "weak"
        models, game = self._remembered("game", lambda: _loaded(call, partial(_game_of, weak=weak)))
        losing = Role.ATTACKER if game.bisimilar else Role.DEFENDER
        (person,) = request.values.get("person") or [losing]
        play = Play.of(game, Role(_choose("the role", person, list(Role))), request.choices)
        board = Verdict(Outcome.HOLDS, "", Witness("game", play.runs()))
        return {
            "status": _status(play),
            "moves": [_move(game, move) for move in play.options[:MOST_MOVES]],
            "more": max(0, len(play.options) - MOST_MOVES),
            "log": [_told(play, turn) for turn in range(len(play.moves))],
            "html": html.board(board, exhibits(models, call.options)),
        }


def _read(name: str, text: str) -> Json:
    """The names that `FILE:Name` can pick. Only an error that has a place is the file's own."""
    source, names = source_of(name, text), []
    try:
        if name.lower().endswith(".checks"):
            for check in checks(source):
                if check.error:
                    raise check.error
        else:
            document = document_of(source)
            names = list(document.notation.names(document))
    except InputError as error:
        if error.at:
            raise
    return {"names": names[:MOST_MOVES]}


def _loaded(call: Call, build: Callable[[list[Document], Settings], Value]) -> tuple[list[Document], Value]:
    models = [load(word) for word in call.arguments]
    return models, build(models, call.settings)


def _choose(what: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{what} cannot be '{value}'{suggestion(value, choices)}")
    return value


def _game_of(models: list[Document], settings: Settings, weak: bool) -> Game:
    """The game on the very systems that `bisim` compares."""
    if len(models) != 2:
        raise InputError("the game is played on two models")
    games: dict[Outcome, Game] = {}

    def relation(left: LTS, right: LTS) -> Verdict:
        game = Game(left, right, weak=weak)
        outcome = Outcome.HOLDS if game.bisimilar else Outcome.FAILS
        games[outcome] = game  # With guards there are several tries, and the last one decides.
        return Verdict(outcome, "", Witness("game"))

    verdict = compare(models[0], models[1], relation, settings)
    if verdict.outcome not in games:
        raise LimitReached(verdict.summary)
    return games[verdict.outcome]


def _move(game: Game, move: Move) -> Json:
    lts = game.systems[move.side]
    return {
        "system": lts.name,
        "side": move.side,
        "state": move.target,
        "action": game.action(move) or "(be final)",
        "target": shortened(lts.state(move.target).name),
    }


def _told(play: Play, turn: int) -> str:
    role = Role.DEFENDER if turn % 2 else Role.ATTACKER
    who, verb = ("You", "") if role is play.person else ("The checker", "s")
    deed = f"{who} {'answer' if turn % 2 else 'attack'}{verb}"
    return "{deed} with {action} in {system}, into [{target}].".format(deed=deed, **_move(play.game, play.moves[turn]))


def _status(play: Play) -> str:
    game = play.game
    if play.winner is None and play.person is Role.ATTACKER:
        return "You attack: choose a move in either system that the other cannot match."
    if play.winner is None:
        return f"{_told(play, len(play.moves) - 1)} You defend: match it in the other system."
    if play.winner is Role.ATTACKER:
        cause = f"{game.systems[1 - play.moves[-1].side].name} cannot answer {_move(game, play.moves[-1])['action']}"
    else:
        cause = "this pair of states has come up before" if play.repeated else "the attacker has no move left"
    fact = f"{'' if game.bisimilar else 'not '}{'weakly' if game.weak else 'strongly'} bisimilar"
    missed = ", so the attacker had a way to win" if play.winner is Role.DEFENDER and not game.bisimilar else ""
    winner = "You win" if play.winner is play.person else "The checker wins"
    rounds = counted((len(play.moves) + 1) // 2, "round")
    return f"{winner} after {rounds}: {cause}. The systems are {fact}{missed}."
