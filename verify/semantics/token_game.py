"""What `sound` asks of a workflow that is a Petri net, whatever its notation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from verify.graphs.nets import Net
from verify.graphs.product import Network, Product
from verify.model.approximation import Gap
from verify.model.lts import LTS, Origin
from verify.model.steps import State, Step
from verify.model.verdict import Remark


class Fault(StrEnum):
    """The kinds of witness."""

    DEADLOCK = "deadlock"
    CRASH = "crash"
    TRAP = "trap"
    UNSAFE = "unsafe"
    IMPROPER = "improper-completion"
    DEAD = "dead-activity"
    LOST = "lost-message"


class TokenGame:
    """Firing `n` of the net has the action `n + 1`. A firing that can start a finished process again is visible.

    All have finished when no place of `unfinished` or `crashes` is marked, and a crash stays marked. A token on `mail`
    is a message in transit. `flows` and `ends` are the net's watched places: an end counts how often it was reached.
    """

    name: str
    net: Net
    unfinished: Sequence[int]
    crashes: Sequence[int]
    flows: Sequence[int]
    ends: Sequence[int]
    mail: Sequence[int]

    @property
    def assumptions(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def doubts(self) -> Mapping[int, Gap]:
        """The firings that may not exist, so that no witness may use them."""
        raise NotImplementedError

    def network(self, widest: int = 0) -> Network:
        raise NotImplementedError

    def widened(self, overflowed: Sequence[int]) -> "TokenGame | None":
        """A game with more room for these firings, unless they are at their bounds."""
        raise NotImplementedError

    def gap(self, firing: int) -> Gap:
        """What is missing where this firing overflows."""
        raise NotImplementedError

    def caveats(self) -> list[Remark]:
        raise NotImplementedError

    def state(self, product: Product, number: int) -> State:
        raise NotImplementedError

    def step(self, firing: int) -> Step:
        """Its places, note and event."""
        raise NotImplementedError

    def dead(self, fired: Collection[int]) -> list[Remark]:
        """The activities that do not run if only these firings can happen, and why."""
        raise NotImplementedError

    def explain(self, fault: Fault, run: Sequence[int], product: Product, state: int) -> list[Remark]:
        """What is wrong in the state that these firings lead to, the likely cause first."""
        raise NotImplementedError

    def values(self, run: Sequence[int]) -> Mapping[str, Mapping[str, object]]:
        """For each process, the last values that its variables need in this run."""
        raise NotImplementedError

    def lts(self, product: Product) -> LTS:
        return product.lts(self.name, _Described(self, product))


@dataclass(frozen=True)
class _Described(Origin):
    game: TokenGame
    product: Product

    def state(self, number: int) -> State:
        return self.game.state(self.product, number)

    def step(self, source: int, transition: int) -> Step:
        return self.game.step(self.product.move(source, transition).rule)
