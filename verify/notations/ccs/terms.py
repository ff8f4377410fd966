"""CCS terms, as frozen data that remembers its place."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
    options: tuple["Term", ...]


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


Term = Nil | Reference | Prefix | Choice | Parallel | Restriction | Relabelling


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    body: Term
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Command:
    """A Workbench command between definitions, such as `eq(A, B)`."""

    text: str
    at: Span


@dataclass(frozen=True, eq=False)
class Specification:
    """The definitions of one file. `main` is the process that the user picked, if any."""

    path: str
    definitions: Mapping[str, Definition]
    sets: Mapping[str, frozenset[str]] = field(default_factory=dict)
    commands: tuple[Command, ...] = ()
    main: str | None = None


def channel(action: str) -> str:
    return action.removeprefix("'")


def complement(action: str) -> str:
    return action[1:] if action.startswith("'") else f"'{action}"


def subterms(term: Term) -> tuple[Term, ...]:
    match term:
        case Prefix():
            return (term.then,)
        case Choice():
            return term.options
        case Parallel():
            return term.parts
        case Restriction() | Relabelling():
            return (term.term,)
    return ()
