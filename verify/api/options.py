"""The options that say how files become a system. They are the command line's, with underscores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Self, TypedDict

from verify.model.errors import InputError, suggestion
from verify.model.lts import DEFAULT_MAX_STATES, MOST_STATES

QUEUES = ("none", "mailbox", "pairwise")
ADAPTERS = ("mockup", "evidence", "forward")

File = str | PathLike[str]


class Options(TypedDict, total=False):
    """The keyword arguments that the public checks share. `Settings` has their defaults."""

    max_states: int
    reduce: bool
    hide: Sequence[str]
    final: Sequence[str]
    silent: Sequence[str]
    queues: str | None
    bound: int
    replace: Mapping[str, File]
    ignore_guards: bool
    adapter: str | None
    evidence: Sequence[str]
    open: Sequence[str]
    wire: Mapping[str, str]
    choreography: File | None
    map: File | None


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
    wire: Mapping[str, str] = field(default_factory=dict)
    choreography: File | None = None
    map: File | None = None

    # A question sets these, and users do not.
    observed: frozenset[str] | None = None
    """The messages whose order the question can tell, or None for all."""
    compared: bool = False
    """Whether the process is matched against another BPEL process."""

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(**options)

    def __post_init__(self) -> None:
        for name in ("hide", "final", "silent", "evidence", "open"):
            if isinstance(one := getattr(self, name), str):
                object.__setattr__(self, name, (one,))
        if not 1 <= self.max_states <= MOST_STATES:
            raise InputError(f"--max-states must be from 1 to {MOST_STATES:,}")
        if self.bound < 1:
            raise InputError("--bound must be at least 1")
        if self.queues is not None:
            choose("--queues", self.queues, QUEUES)
        if self.adapter is not None:
            choose("--adapter", self.adapter, ADAPTERS)


def choose(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{option} cannot be '{value}'{suggestion(value, choices)}")
    return value
