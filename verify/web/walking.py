"""Explore and Game: where the user's choices lead, in words and as the moves that come next."""

from collections.abc import Sequence
from dataclasses import replace

from verify.checks.bisimulation.game import Game, Move, Play, Role
from verify.checks.comparison import compare
from verify.checks.simulation import walks
from verify.checks.simulation.obstacles import obstacles
from verify.graphs.stepwise import Stepwise
from verify.model.errors import InputError, LimitReached, counted
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Verdict, Witness
from verify.notations.notation import Document
from verify.report import html
from verify.report.stage import Exhibits
from verify.report.text import shortened
from verify.web.replies import Json

GAMES = ("weak", "strong")
MOST_MOVES = 200
"""How many are offered in one system."""


def explored(space: Stepwise, choices: Sequence[int], exhibits: Exhibits) -> Json:
    verdict = walks.walked(space, walks.following(space, choices))
    assert verdict.witness
    (run,), (limit, standing, is_deadlock) = verdict.witness.runs, obstacles(space, choices)
    offers, status = run.offers or (), verdict.summary[0].upper() + verdict.summary[1:]
    if space.is_final(run.end) or verdict.outcome is not Outcome.HOLDS:
        standing = ()
    elif not offers and (limit or is_deadlock):
        ending = "is stopped by a bound, which is no deadlock" if limit else "is in a deadlock"
        status = f"After {counted(len(choices), 'step')}, {space.name} {ending}."
    moves = [
        {"choice": choice, "action": step.caption, "target": shortened(step.target.name)}
        for choice, step in enumerate(offers[:MOST_MOVES])
    ]
    return {
        "status": f"{status} Here {limit}" if limit else status,
        "moves": moves,
        "more": len(offers) - len(moves),
        "notes": [*(caveat.text for caveat in verdict.caveats), *space.assumptions],
        "html": html.board(replace(verdict, witness=replace(verdict.witness, findings=tuple(standing))), exhibits),
    }


def game_of(models: list[Document], settings: Settings, equivalence: str) -> Game:
    """The game on the very systems that `bisim` compares."""
    if equivalence not in GAMES:
        raise InputError(f"there is no game for '{equivalence}'; choose weak or strong, whose verdict may differ")
    if len(models) != 2:
        raise InputError("the game is played on two models")
    games: dict[Outcome, Game] = {}

    def relation(left: LTS, right: LTS) -> Verdict:
        game = Game(left, right, weak=equivalence == "weak")
        outcome = Outcome.HOLDS if game.bisimilar else Outcome.FAILS
        games[outcome] = game  # With guards there are several tries, and the last one decides.
        return Verdict(outcome, "", Witness("game"))

    verdict = compare(models[0], models[1], relation, settings)
    if verdict.outcome not in games:
        raise LimitReached(verdict.summary)
    return games[verdict.outcome]


def played(game: Game, person: Role | None, choices: Sequence[int], exhibits: Exhibits) -> Json:
    """Without a choice of role, the `person` gets the side that must lose."""
    play = Play.of(game, person or (Role.ATTACKER if game.bisimilar else Role.DEFENDER), choices)
    moves = [{"choice": choice, **_move(game, play.options[choice])} for choice in _offered(play)]
    return {
        "status": _status(play),
        "moves": moves,
        "more": len(play.options) - len(moves),
        "log": [_told(play, turn) for turn in range(len(play.moves))],
        "html": html.board(Verdict(Outcome.HOLDS, "", Witness("game", play.runs())), exhibits),
    }


def _offered(play: Play) -> list[int]:
    """The first moves in each system, and the best move wherever it stands."""
    sides = [[choice for choice, move in enumerate(play.options) if move.side == side] for side in (0, 1)]
    offered = {choice for side in sides for choice in side[:MOST_MOVES]}
    if len(offered) < len(play.options):
        game, position, attacks = play.game, play.position, play.person is Role.ATTACKER
        best = game.best_attack(position, 0) if attacks else game.best_answer(position, play.options)
        offered.add(play.options.index(best))
    return sorted(offered)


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
    stronger = Role.DEFENDER if game.bisimilar else Role.ATTACKER
    missed = "" if play.winner is stronger else f", so the {stronger} had a way to win"
    winner = "You win" if play.winner is play.person else "The checker wins"
    rounds = counted((len(play.moves) + 1) // 2, "round")
    return f"{winner} after {rounds}: {cause}. The systems are {fact}{missed}."
