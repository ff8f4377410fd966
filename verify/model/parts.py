"""What a transition system can tell of the parallel parts that it was composed of."""

from collections.abc import Mapping, Sequence

from verify.model.lts import Ints, Origin


class Composed(Origin):
    @property
    def is_fixed(self) -> bool:
        """Whether it keeps the parts that it starts with, so that all its actions are known from the start."""
        raise NotImplementedError

    @property
    def part_names(self) -> Sequence[str]:
        """Raises `InputError` if the parts cannot be followed through every run."""
        raise NotImplementedError

    def states_of(self, part: int) -> Mapping[str, Ints]:
        """For each name, the part's own states that have it."""
        raise NotImplementedError

    def local_states(self, part: int) -> Ints:
        """The part's own state in each state of the system."""
        raise NotImplementedError

    def channels(self) -> tuple[Ints, Sequence[frozenset[str]]]:
        """For each transition its position in a list, which has the names of its channel: also of a handshake's."""
        raise NotImplementedError
