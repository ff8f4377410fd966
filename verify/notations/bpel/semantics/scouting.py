"""Which steps a first look at a large process follows.

A search by breadth spends all its states on the orders of the first flow. This one goes deep, and prefers the messages
that it has followed least. It follows a message from all the states that the earlier messages can lead to, and breaks
ties by name. So two versions of a process follow the same conversations until they differ, and each knows all that it
can do after them.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import TypeVar

from verify.graphs.search import closure, grouped

Trail = TypeVar("Trail")
Exit = tuple[int, int]
"""A state, and the number of one of its steps."""


def scouted(
    offers: Callable[[int], Sequence[str]],
    follow: Callable[[int, int], tuple[int, Trail]],
    is_far: Callable[[], bool],
    events: Iterable[str] = (),
) -> dict[Exit, tuple[int, Trail]]:
    """Where the steps lead that it follows from state 0. A state `offers` a message for each step, or "" if silent.

    The `events` count as followed once already, so that the first run sees the main flow undisturbed.
    """
    followed: dict[Exit, tuple[int, Trail]] = {}
    uses = Counter(set(events))
    todo: dict[str, list[tuple[int, list[Exit]]]] = {}
    """For each message, a heap of its steps with the deepest first."""

    def targets(exits: Iterable[Exit]) -> Iterator[int]:
        for way in exits:
            if way not in followed and not is_far():
                followed[way] = follow(*way)
            if way in followed:
                yield followed[way][0]

    def silent(state: int) -> Iterator[int]:
        return targets((state, index) for index, message in enumerate(offers(state)) if not message)

    def arrive(states: Iterable[int], height: int) -> None:
        messages = {(s, index): m for s in closure(states, silent) for index, m in enumerate(offers(s)) if m}
        for message, exits in grouped(messages, messages.__getitem__).items():
            heappush(todo.setdefault(message, []), (height, exits))

    arrive([0], 0)
    while todo and not is_far():
        message = min(todo, key=lambda message: (uses[message], todo[message][0][0], message))
        height, exits = heappop(todo[message])
        if not todo[message]:
            del todo[message]
        if any(way not in followed for way in exits):
            uses[message] += 1
            arrive(list(targets(exits)), height - 1)
    return followed
