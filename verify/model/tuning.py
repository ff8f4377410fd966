"""Thresholds that no option sets. Tests lower them, so that small models take the ways that large ones do."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from verify.model.context import holding


class Tuning(NamedTuple):
    """None of them can turn `holds` into `fails`, or the reverse."""

    first_look: int = 5_000
    last_look: int = 500_000
    """The states of a process that are explored before anything is reduced, and once more before giving up."""
    searched_in_full: int = 10_000
    """Up to so many configurations get no partial-order reduction, since a full search is as quick and says more."""
    loop_search: int = 100_000
    """A loop is never sure to be shortest, so only this many states are spent on finding a plainer one."""
    first_pairs: int = 1 << 19
    """`conform` looks at the pairs that it has after so many."""
    turn: int = 1 << 16
    patience: int = 8
    """The steps that a search for a preorder takes at a time, and for each transition before others join it."""
    patch_passes: int = 80
    """A search for a patch finds nothing unless it can afford about so many passes over the party."""
    depths: tuple[int, ...] = (1, 4, 16, 64, 256)
    """Through how many computed values each abstraction of the data, in turn, follows a guard back."""
    data_budget: int = 8
    """With more states than this for each configuration, and for 250 more, a sketch of the data is tried first."""
    solver_seconds: int = 10
    """The time limit of one question to Z3."""
    least_transitions: int = 1_000_000
    """So many of a BPEL process are translated, however low `--max-states` is."""
    family: int = 8192
    """How many combinations of scenarios are examined together. More share more work, but a set takes a bit each."""
    most_inlined: int = 300
    """A CCS part may pass through this many states of compositions of its own before they count as new shapes."""
    most_handshakes: int = 2_000_000
    most_fates: int = 3_000_000
    """Of the channels of a CCS process, over all renamings. Nesting 2,400 that each name a new one comes to that."""
    most_meetings: int = 1_000_000
    without_a_game: int = 50_000
    """From so many transitions on, `hml` evaluates a formula that has no recursion directly."""
    worth_a_thread: int = 50_000
    """The transitions that pay for starting one."""
    chunk: int = 1 << 19
    """The bytes of an `.aut` file that are read at a time."""
    unwatched_seconds: float = 1.0
    """Of processor time before memory is watched, so that a small check never pays for importing psutil."""
    connect_seconds: float = 10


_tuning = ContextVar("tuning", default=Tuning())  # noqa: B039  # It is immutable.
tuning = _tuning.get


@contextmanager
def tuned(**changes: Any) -> Iterator[None]:
    """For this block and the threads that it starts, but not for other processes."""
    with holding(_tuning, tuning()._replace(**changes)):
        yield
