"""States and steps in the user's own words, and the runs made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from verify.model.source import Span

if TYPE_CHECKING:
    from verify.model.guards import Value


@dataclass(frozen=True, slots=True)
class State:
    """`number` is the state's number in its transition system, if it belongs to one.

    In a system of parties, `parties` has the name of each with the state that it is in. In a walk with values,
    `data` has those that were picked so far.
    """

    name: str
    places: tuple[Span, ...] = ()
    number: int | None = None
    parties: tuple[tuple[str, str], ...] = ()
    data: tuple[Any, ...] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        """For use in a sentence. The brackets keep a name such as `a.0 + b.0` together."""
        return f"[{self.name}]" if len(self.name) <= 100 else f"[{self.name[:97]}...]"


@dataclass(frozen=True, slots=True)
class Event:
    """What a step means between parties, as a message sequence chart draws it.

    An `exchange` is a send and its receive at once. An `internal` step has only a sender.
    """

    kind: Literal["send", "receive", "exchange", "internal"]
    message: str
    sender: str
    receiver: str | None = None
    is_queued: bool = field(default=False, kw_only=True, compare=False)
    """Whether a send puts its message in a queue of the system, and not in the hands of the environment."""


@dataclass(frozen=True, slots=True)
class Step:
    """One transition. `note` adds what the action does not say, such as the handshake behind a `tau`.

    `values` has the fields of the message and the opaque conditions that were read, if the step is part of a run
    with data. `outside` says that the environment speaks.
    """

    action: str
    target: State
    places: tuple[Span, ...] = ()
    silent: bool = False
    note: str = ""
    event: Event | None = None
    values: "Mapping[str, Value] | None" = field(default=None, compare=False)
    outside: bool = False

    def valued_like(self, other: "Step") -> "Step":
        return replace(self, note=other.note, values=other.values)

    @property
    def caption(self) -> str:
        return f"{self.action} ({self.note})" if self.note else self.action
