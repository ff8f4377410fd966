"""What `sound` asks of a workflow that is a Petri net, whatever its notation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Protocol, Self

import numpy as np

from verify.graphs.nets import ANY, Net
from verify.graphs.product import JointStep, Network, Product
from verify.graphs.stepwise import Stepwise, number_of
from verify.model.approximation import Gap
from verify.model.lazy import Mapped
from verify.model.lts import LTS, Origin
from verify.model.steps import State, Step
from verify.model.verdict import Remark

LOOKAHEAD = 20_000


class Fault(StrEnum):
    """The kinds of witness."""

    DEADLOCK = "deadlock"
    CRASH = "crash"
    TRAP = "trap"
    UNSAFE = "unsafe"
    IMPROPER = "improper-completion"
    DEAD = "dead-activity"
    LOST = "lost-message"


class TokenGame(Protocol):
    """Firing `n` of the net has the action `n + 1`. A firing that can start a finished process again is visible.

    All have finished when no place of `unfinished` or `crashes` is marked, and a crash stays marked. A token on `mail`
    is a message in transit. `flows` and `ends` are the net's watched places: an end counts how often it was reached.
    """

    name: str
    is_global: bool = False
    """Whether it sees its parties from above, and so says nothing of how they fare apart."""
    net: Net
    unfinished: Sequence[int]
    crashes: Sequence[int]
    flows: Sequence[int]
    ends: Sequence[int]
    mail: Sequence[int]

    @property
    def assumptions(self) -> tuple[str, ...]: ...

    @property
    def doubts(self) -> Mapping[int, Gap]:
        """The firings that may not exist, so that no witness may use them."""

    @property
    def risks(self) -> Mapping[int, Gap]:
        """The firings among the `doubts` in whose place there may be a crash."""

    def network(self, widest: int = 0) -> Network: ...

    def widened(self, overflowed: Sequence[int]) -> Self | None:
        """A game with more room for these firings, unless they are at their bounds."""

    def gap(self, firing: int) -> Gap:
        """What is missing where this firing overflows."""

    def caveats(self) -> list[Remark]: ...

    def state(self, product: Product, number: int) -> State: ...

    def step(self, firing: int) -> Step:
        """Its places, note and event."""

    def dead(self, fired: Collection[int]) -> list[Remark]:
        """The activities that do not run if only these firings can happen, and why."""

    def explain(self, fault: Fault, run: Sequence[int], product: Product, state: int) -> list[Remark]:
        """What is wrong in the state that these firings lead to, the likely cause first."""

    def values(self, run: Sequence[int]) -> Mapping[str, Mapping[str, object]]:
        """For each process, the last values that its variables need in this run."""

    def settled(self, most: int = LOOKAHEAD) -> tuple[Self, bool]:
        """The game, as wide as searches of so many markings ask; and whether they show that it never overflows."""
        product = Product(self.network(ANY))
        product.advance(most)
        overflowed = np.flatnonzero(product.overflowed()).tolist()
        if wider := self.widened(overflowed):
            return wider.settled(most)
        return self, product.complete and not overflowed and not product.ignores()

    def lts(self, product: Product) -> LTS:
        return product.lts(self.name, _Described(self, product))


class Markings(Stepwise):
    """A game to walk through. Its markings are made when they are asked for, so it may be huge."""

    def __init__(self, game: TokenGame) -> None:
        self._game = game.settled()[0]
        self._product = Product(self._game.network())
        self.name, self.assumptions, self.start = game.name, game.assumptions, self._state(0)
        self.gaps = tuple(dict.fromkeys(game.doubts.values()))

    def steps(self, state: State) -> Sequence[Step]:
        moves, _ = self._product.visit(number_of(state))
        self.gaps = tuple(dict.fromkeys([*self.gaps, *map(self._game.gap, self._product.hindered(number_of(state)))]))
        return Mapped(self._step, moves)

    def is_final(self, state: State) -> bool:
        game, number = self._game, number_of(state)
        marking = self._product.marking(number)
        is_busy = any(marking[place] for place in (*game.unfinished, *game.crashes, *game.mail))
        return not (is_busy or any(self._product.contents(number)))

    def _step(self, move: JointStep) -> Step:
        action = self._product.network.actions[move.rule + 1]
        return replace(self._game.step(move.rule), action=action, target=self._state(move.target))

    def _state(self, number: int) -> State:
        return replace(self._game.state(self._product, number), number=number)


@dataclass(frozen=True)
class _Described(Origin):
    game: TokenGame
    product: Product

    def state(self, number: int) -> State:
        return self.game.state(self.product, number)

    def step(self, source: int, transition: int) -> Step:
        return self.game.step(self.product.move(source, transition).rule)
