"""CCS terms, as frozen data that remembers its place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from verify.model.source import Span


@dataclass(frozen=True, slots=True)
class Nil:
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Reference:
    """The name of a process or, in a restriction, of a set."""

    name: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Prefix:
    """`action` is `a`, `'a`, or None for the silent one."""

    action: str | None
    then: "Term"
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Choice:
    options: "list[Term] | tuple[Term, ...]"


@dataclass(frozen=True, slots=True)
class Parallel:
    parts: tuple["Term", ...]


@dataclass(frozen=True, slots=True)
class Restriction:
    term: "Term"
    channels: frozenset[str] | Reference


@dataclass(frozen=True, slots=True)
class Relabelling:
    """Each pair is an old channel and its new action: `b`, `'b`, or None for the silent one."""

    term: "Term"
    renames: tuple[tuple[str, str | None], ...]


@dataclass(frozen=True, slots=True)
class Sequence:
    """`first` runs until it exits, and a silent step leads to `then`.

    Without `then`, `first` is a `Parallel` that exits when all its parts do so at once.
    """

    first: "Term"
    then: "Term | None"


Term = Nil | Reference | Prefix | Choice | Parallel | Restriction | Relabelling | Sequence


class Handshakes:
    """Which actions meet. `exit` is the action by which a process ends, in a dialect that has one."""

    exit = ""

    def partner(self, action: str) -> str:
        return complement(action)

    def name(self, action: str) -> str:
        """What a handshake with this action is called."""
        return channel(action)

    def spellings(self, action: str) -> frozenset[str]:
        """The names by which a formula may speak of an action or a handshake."""
        return frozenset([action])


@dataclass(frozen=True, slots=True)
class Definition:
    """One that is unfolded from a definition with parameters has that one's name as its `family`.

    A `family` of None says that the name is the user's own, and an empty one that the user gave it none.
    """

    name: str
    body: Term
    at: Span | None = field(default=None, compare=False)
    family: str | None = None


@dataclass(frozen=True)
class Command:
    """A Workbench command between definitions, such as `eq(A, B)`.

    `line` is its own or, if another file is read for it, that of the `input`. `era` counts the redefinitions before it.
    """

    text: str
    at: Span
    line: int
    era: int


class Era(NamedTuple):
    """What the names meant, until one of them was defined again. `listed` has each set's actions as written."""

    definitions: dict[str, Definition]
    sets: dict[str, frozenset[str]]
    listed: dict[str, frozenset[str]]


@dataclass(frozen=True, eq=False)
class Specification:
    """The definitions of one file. `main` is the process that the user picked, if any."""

    path: str
    definitions: Mapping[str, Definition]
    sets: Mapping[str, frozenset[str]] = field(default_factory=dict)
    commands: tuple[Command, ...] = ()
    main: str | None = None
    handshakes: Handshakes = field(default_factory=Handshakes)
    eras: tuple[Era, ...] = ()
    inputs: tuple[str, ...] = ()
    """The other files that were read for it."""
    doubts: tuple[str, ...] = ()
    """Sentences on what is legal, but likely to be a slip."""


def channel(action: str) -> str:
    return action.removeprefix("'")


def complement(action: str) -> str:
    return action[1:] if action.startswith("'") else f"'{action}"


def subterms(term: Term) -> tuple[Term, ...]:
    match term:
        case Prefix():
            return (term.then,)
        case Choice():
            return tuple(term.options)
        case Parallel():
            return term.parts
        case Restriction() | Relabelling():
            return (term.term,)
        case Sequence():
            return (term.first, term.then) if term.then else (term.first,)
    return ()
