"""How files become a system. The names are those of the command line's options, with underscores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING

from verify.model.lts import DEFAULT_MAX_STATES

if TYPE_CHECKING:
    from verify.model.automaton import Party

File = str | PathLike[str]
SOUNDNESS = ("completes", "safe", "proper_completion", "no_dead_activities", "no_lost_messages")


@dataclass(eq=False)
class Horizon:
    """For a first look: a party that has to be translated may drop the steps of all but its nearest so many `states`.

    Whoever then drops any says that it `is_met`.
    """

    states: int
    is_met: bool = False


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_states: int = DEFAULT_MAX_STATES
    reduce: bool = True
    hide: Sequence[str] = ()
    final: Sequence[str] = ()
    silent: Sequence[str] = ()
    queues: str | None = None
    bound: int = 4
    replace: Mapping[str, File] = field(default_factory=dict)
    ignore_guards: bool = False
    adapter: str | None = None
    evidence: Sequence[str] = ()
    open: Sequence[str] = ()
    closed: Sequence[str] = ()
    allow_fault: Sequence[str] = ()
    wire: Mapping[str, str] = field(default_factory=dict)
    choreography: File | None = None
    map: File | None = None

    # A question sets these, and users do not.
    observed: frozenset[str] | None = None
    """The messages whose order the question can tell, or None for all."""
    peers: frozenset[str] | None = None
    """Those in the environment whose messages the question can tell, or None for all. Unlike `observed`, this leaves
    the branching of the other steps as it is."""
    counts_steps: bool = False
    """Whether the question can tell branching bisimilar systems apart, by where their silent steps stand."""
    compared: bool = False
    """Whether the model is matched against another of the same notation."""
    mixed: bool = False
    """Whether the parties of one notation will meet others, which may tell all that they do."""
    beside: Sequence["Party"] = ()
    """Those others, as far as they are known by then."""
    horizon: Horizon | None = None

    def __post_init__(self) -> None:
        if self.evidence and not self.adapter:
            object.__setattr__(self, "adapter", "evidence")
