"""The notions of compatibility. Each says who is owed an answer; the verdict and the matrix follow from that."""

from typing import NamedTuple

from verify.model.automaton import Direction

Owed = tuple[frozenset[Direction], frozenset[Direction]]
"""For the first service and the second, the directions of the transitions that the other must match."""

NOTHING = frozenset[Direction]()
SENDS = frozenset({Direction.SEND})
RECEIVES = frozenset({Direction.RECEIVE})
EVERYTHING = SENDS | RECEIVES


class Notion(NamedTuple):
    """`leaving` decides the verdict and floods forward, and `entering` floods backward.

    With `spare_transitions_count`, a pair that is short of perfect also loses by what nobody asked of it.
    """

    title: str
    demand: str
    leaving: Owed
    entering: Owed
    spare_transitions_count: bool = False

    @property
    def served(self) -> list[int]:
        """The services that are owed something. The global measures take their point of view."""
        return [side for side in (0, 1) if self.leaving[side]]

    @property
    def complementer(self) -> int | None:
        """The service that is owed nothing, if the notion looks one way only."""
        return next((side for side in (0, 1) if not self.leaving[side]), None)


NOTIONS = {
    "ur": Notion(
        "unspecified receptions",
        "whatever either sends, the other must receive",
        leaving=(SENDS, SENDS),
        entering=(RECEIVES, RECEIVES),
    ),
    "uc": Notion(
        "unidirectional complementarity",
        "whatever {1} can send or receive, {0} must match",
        leaving=(NOTHING, EVERYTHING),
        entering=(NOTHING, EVERYTHING),
        spare_transitions_count=True,
    ),
}
