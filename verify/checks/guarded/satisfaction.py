"""A formula of the mu-calculus on a model with added steps: the satisfaction game of a modal transition system.

A player's win is certain if it needs none of the added steps, while the opponent may use them all (Bruns and
Godefroid, 1999). The prover may also take a test all of whose branches suit it, and leave the branch to the refuter.
The refuter may instead begin with one run that a replay confirms, if that run and all its lookalikes lead to a win.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from verify.checks import gate
from verify.checks.hml import failure, play, success
from verify.graphs.paths import lasso_from
from verify.graphs.search import closure, grouped, nearest_first
from verify.kernels.games import Arena
from verify.kernels.graph import breadth_first, path_to
from verify.logics.mu.satisfaction import Evaluation, evaluate
from verify.model.approximation import Imprecise
from verify.model.lts import LTS, Path
from verify.model.modal import Formula, Op, Property
from verify.model.steps import Step
from verify.model.verdict import Run, Verdict
from verify.semantics.communication.behaviour import Described, Evidence, may_go_on
from verify.semantics.communication.lookalikes import Lookalikes

_LOOKING_AHEAD = (Op.DIAMOND, Op.BOX, Op.WEAK_DIAMOND, Op.WEAK_BOX, Op.UNTIL, Op.FINAL)
_MOST_EDGES = 300_000
"""A larger game is left open, since each of its edges is looked at in Python."""
_MOST_PREFIXES = 20_000
"""How many beginnings of plays are searched for ones to replay."""
_Opening = tuple[int, int]
"""A position, and the number of the messages on the way to it."""


def decided(lts: LTS, written: Property, *, replaying: bool) -> Verdict | None:
    """None if the added steps leave it open. Without `replaying`, real runs may lie outside this model."""
    formula = written.over(lts.used_actions() if written.needs_all_labels else lts.actions[1:])
    origin = lts.origin
    if not isinstance(origin, Described) or len(origin.behaviour.starts) > 1 or Op.LOOPS in formula.ops:
        return None
    if lts.transitions > _MOST_EDGES or len((plain := evaluate(lts, formula)).arena.targets) > _MOST_EDGES:
        return None
    game = _Game(lts, origin, formula, plain)
    if game.certain(prover=True).holds:
        return success(lts, formula).assuming(*formula.assumptions)
    verdict = _Refuter(game).verdict() if replaying else None
    return verdict and verdict.assuming(*formula.assumptions)


class _Game:
    def __init__(self, lts: LTS, origin: Described, formula: Formula, plain: Evaluation) -> None:
        self.lts, self.behaviour, self.product, self.formula = lts, origin.behaviour, origin.product, formula
        self.plain = plain
        self.offsets, self.targets = plain.arena.offsets.tolist(), plain.arena.targets.tolist()
        edges = ((position, edge) for position in range(len(plain.proved)) for edge in self.leaving(position))
        parts = (dict(plain.product.move(*edge).parts) for edge in edges)
        self.steps = [own.get(0, -1) for own in parts]
        """For each edge of the game, its transition in the system, or -1 if only the formula moves."""
        self.moves = origin.behaviour.moves(origin.product).tolist()
        looks = np.isin(np.asarray(formula.ops)[plain.product.local(1) // 4], _LOOKING_AHEAD)
        self._is_open = may_go_on(origin.product)[plain.product.local(0)] & looks

    def leaving(self, position: int) -> range:
        return range(self.offsets[position], self.offsets[position + 1])

    def certain(self, *, prover: bool) -> Evaluation:
        """The game in which a player loses by what may not be real. Edges keep their numbers.

        One more position is such a loss, and the others let the refuter pick among the transitions of a move.
        """
        plain, targets, sizes = self.plain, list(self.targets), Counter(self.moves)
        loss, offsets = len(plain.proved), [*self.offsets, len(targets)]
        is_own = plain.arena.provers == prover
        for position in np.flatnonzero(is_own).tolist():
            stepping = (edge for edge in self.leaving(position) if self.steps[edge] >= 0)
            for move, edges in grouped(stepping, lambda edge: self.moves[self.steps[edge]]).items():
                if move >= 0 and sizes[move] == 1:
                    continue
                is_usable = prover and move >= 0 and len({self.steps[edge] for edge in edges}) == sizes[move]
                if is_usable:
                    targets += [self.targets[edge] for edge in edges]
                    offsets.append(len(targets))
                for edge in edges:
                    targets[edge] = len(offsets) - 2 if is_usable else loss
        unseen = self._is_open & (~is_own | (np.diff(self.offsets) == 0))
        for position in np.flatnonzero(unseen).tolist():
            targets[self.offsets[position] : self.offsets[position + 1]] = [loss] * len(self.leaving(position))
        picking = np.zeros(len(offsets) - loss - 2, np.bool_)
        provers = np.concatenate([np.where(unseen, prover, plain.arena.provers), [prover], picking])
        arena = Arena(np.array(offsets, np.int32), np.array(targets, np.int32), provers)
        priorities = np.pad(plain.priorities, (0, len(provers) - loss))
        return Evaluation(plain.product, arena, arena.solve(priorities), priorities)


class _Refuter:
    def __init__(self, game: _Game) -> None:
        self._game, self._lts, self._sure = game, game.lts, game.certain(prover=False)
        self._lookalikes = Lookalikes(game.behaviour, game.product)
        self._forced = cache(self._forced_edges)

    def verdict(self) -> Verdict | None:
        for position, prefix in islice(self._openings(), gate.ATTEMPTS):
            witness = play(self._lts, self._game.formula, self._sure, position, prefix)
            (run,) = witness.runs
            assert isinstance(run.steps, Path)
            for shown in dict.fromkeys([tuple(map(int, run.steps.transitions)), prefix]):
                if evidence := self._evidence(shown):
                    witness = replace(witness, runs=(_noted(run, evidence.run, len(shown)),))
                    return replace(failure(self._lts, self._game.formula, witness), fields=evidence.fields)
        return None

    def _forced_edges(self, position: int) -> list[int]:
        """Where the refuter can take the play, or where the prover must if it is not to lose at once."""
        game = self._game
        if not game.plain.arena.provers[position]:
            return [edge for edge in game.leaving(position) if not game.plain.proved[game.targets[edge]]]
        hopes = [edge for edge in game.leaving(position) if self._sure.proved[game.targets[edge]]]
        is_closed = self._sure.arena.targets[hopes].tolist() == [game.targets[edge] for edge in hopes]
        return hopes if len(hopes) == 1 and game.steps[hopes[0]] < 0 and is_closed else []

    def _openings(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Positions that the refuter is sure to win, each with a run to it. Runs that look alike count once."""
        game, looks = self._game, self._lookalikes
        histories: dict[tuple[int, Hashable], int] = {}
        """A number for each sequence of messages, by that of all but its last one, and that one."""
        before: dict[_Opening, tuple[_Opening, int]] = {}

        def onwards(node: _Opening) -> Iterator[_Opening]:
            position, history = node
            for edge in self._forced(position) if self._sure.proved[position] else ():
                is_message = (step := game.steps[edge]) >= 0 and not looks.quiet[step]
                later = (
                    histories.setdefault((history, looks.message(step)), len(histories) + 1) if is_message else history
                )
                before.setdefault(after := (game.targets[edge], later), (node, step))
                yield after

        def run_to(node: _Opening) -> tuple[int, ...]:
            steps = []
            while node != (0, 0):
                node, step = before[node]
                steps += [step] * (step >= 0)
            return tuple(reversed(steps))

        nodes = islice(nearest_first([(0, 0)], onwards), _MOST_PREFIXES)
        return ((node[0], run_to(node)) for node in nodes if not self._sure.proved[node[0]])

    def _evidence(self, path: Sequence[int]) -> Evidence | None:
        """Of the run, gone on with as far as it takes to tell it from the runs that the prover might win."""
        game = self._game
        for more, loop, stuck in self._continuations(int(self._lts.targets[path[-1]]) if path else 0):
            whole, start = [*path, *more], None if loop is None else len(path) + loop
            if self._lookalikes.all_pass(whole, lambda _: self._spread([0]), self._after, start, stuck=stuck):
                with suppress(Imprecise):
                    return game.behaviour.evidence(game.product, 0, whole, start, stuck=stuck)
        return None

    def _continuations(self, state: int) -> Iterator[tuple[list[int], int | None, bool]]:
        """None; then to the next message, to an end, and round a loop. Each says where it loops, or if it is stuck."""
        game, lts = self._game, self._lts
        order, via = breadth_first(lts.offsets, lts.targets, [state])

        def way_to(end: int) -> list[int]:
            return list(path_to(lts.offsets, via, end).tolist())

        yield [], None, False
        messages = ((s, t) for s in order.tolist() for t in lts.leaving(s) if not self._lookalikes.quiet[t])
        yield from (([*way_to(source), t], None, False) for source, t in islice(messages, 1))
        over = game.behaviour.is_over(game.product)
        ends = order[((np.diff(lts.offsets) == 0) & ~may_go_on(game.product))[order]]
        yield from ((way_to(end), None, not over[end]) for end in ends[:1].tolist())
        if not len(ends) and not may_go_on(game.product)[order].any():
            way, loop = lasso_from(lts, state)
            yield [*way, *loop], len(way), False

    def _after(self, positions: frozenset[int], transition: int) -> frozenset[int] | None:
        game = self._game
        return self._spread(
            [game.targets[e] for p in positions for e in self._forced(p) if game.steps[e] == transition]
        )

    def _spread(self, starts: Sequence[int]) -> frozenset[int] | None:
        """Where the refuter can take the play while the system stands still. None if it is then sure to win."""
        game = self._game
        positions = closure(starts, lambda p: (game.targets[edge] for edge in self._forced(p) if game.steps[edge] < 0))
        return frozenset(positions) if self._sure.proved[list(positions)].all() else None


def _noted(run: Run, valued: Run, length: int) -> Run:
    """With the values of its first steps."""
    first = map(Step.valued_like, run.steps, islice(valued.steps, length))
    return replace(run, steps=[*first, *islice(run.steps, length, None)])
