"""All that a step cannot work out for itself: its choices, and the data that comes from outside.

A step is ordinary code that calls `World.choose`, and `every_way` runs it once for each series of answers.
Data from outside is decided lazily. It enters as an empty element with an *origin*, and each child or text of it is
chosen when an expression first looks there. The choice is kept as a *fact*, which all copies of the element share.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from verify.text.xml import Element

T = TypeVar("T")
Fact = int | str | bool
"""How many children of one name an element has, or its value."""


@dataclass(frozen=True)
class Outside:
    """The values that are tried for data from outside, after those near the constants of the expression that reads it.

    `hazards` are the standard faults that a schema or an engine may cause, wherever a handler catches them.
    Engines differ in what a caller gets whose callee has crashed: with `reports_crashes` a fault, and else nothing.
    At most `most_instances` instances of a process, an event handler or a parallel `forEach` run at once, and
    at most `most_ways` series of choices are tried for one step.
    """

    numbers: Sequence[float] = (0, 1)
    strings: Sequence[str] = ()
    hazards: Collection[str] = ()
    reports_crashes: bool = False
    most_instances: int = 4
    most_ways: int = 1000
    parts: Collection[str] = ()
    """Those that a message may need, where no WSDL lists them."""


class Blocked(Exception):
    """With the choices made so far, there is no step."""


class Beyond(Exception):
    """The step exists, but the interpreter does not follow it."""


class Uncomputed(Beyond):
    """An expression has one value, which the interpreter cannot work out."""


class World:
    """`is_doubtful` marks a step that depends on a schema or an engine, so that checks assume it not to happen."""

    def __init__(
        self, outside: Outside, facts: Mapping[str, Fact], origins: Callable[[], Collection[int]], trail: list[int]
    ) -> None:
        self.outside, self.facts, self.is_doubtful = outside, dict(facts), False
        self.is_sampled = False
        self.new_origins: list[int] = []
        self.outcomes: list[tuple[str, Element | None, str]] = []
        """What silent steps decide: the process, the element that decides it, and the outcome. A fault has no place."""
        self.widths: list[int] = []
        self._origins, self._trail = origins, trail

    def choose(self, options: Sequence[T]) -> T:
        if len(options) == 1:
            return options[0]
        if not options:
            raise Blocked
        if len(self.widths) == len(self._trail):
            self._trail.append(0)
        self.widths.append(len(options))
        return options[self._trail[len(self.widths) - 1]]

    def sample(self, options: Sequence[T]) -> T:
        """A choice among only some of the values that there are."""
        self.is_sampled = True
        return self.choose(options)

    def decide(self, place: str, options: Callable[[], Sequence[Fact]]) -> Fact:
        if place not in self.facts:
            self.facts[place] = self.sample(options())
        return self.facts[place]

    def origin(self) -> int:
        """The least number that no data has, so that a loop can come back to the same state."""
        used = {*self._origins(), *self.new_origins}
        self.new_origins.append(next(number for number in count() if number not in used))
        return self.new_origins[-1]


def every_way(make: Callable[[list[int]], World], step: Callable[[World], T]) -> Iterator[T]:
    trail: list[int] = []
    while True:
        world = make(trail)
        yield step(world)
        while trail and trail[-1] + 1 == world.widths[len(trail) - 1]:
            trail.pop()
        if not trail:
            return
        trail[-1] += 1
