"""The syntax of a Scribble module. In an expression, a variable is a `Local` of its own name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from verify.model.guards import Expression
from verify.model.source import Span


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    at: Span = field(compare=False)


@dataclass(frozen=True, slots=True)
class Payload:
    type: str
    variable: Name | None = None
    refinement: Expression | None = None


@dataclass(frozen=True, slots=True)
class Signature:
    label: Name
    payloads: tuple[Payload, ...] = ()


@dataclass(frozen=True, slots=True)
class Transfer:
    """A `message` that is only a name may be a parameter of the protocol."""

    message: Signature | Name
    sender: Name
    receivers: tuple[Name, ...]
    at: Span


@dataclass(frozen=True, slots=True)
class Choice:
    chooser: Name
    branches: tuple["Block", ...]
    at: Span


@dataclass(frozen=True, slots=True)
class Variable:
    """A value that the `roles` carry round a loop."""

    name: Name
    roles: tuple[Name, ...]
    payload: Payload
    initial: Expression


@dataclass(frozen=True, slots=True)
class Recursion:
    label: str
    variables: tuple[Variable, ...]
    body: "Block"
    at: Span


@dataclass(frozen=True, slots=True)
class Continue:
    label: str
    values: tuple[Expression, ...]
    at: Span


@dataclass(frozen=True, slots=True)
class Do:
    """With a `caller`, it `calls` a nested protocol."""

    protocol: str
    arguments: tuple[Signature | Name, ...]
    roles: tuple[Name, ...]
    at: Span
    caller: Name | None = None


Statement = Transfer | Choice | Recursion | Continue | Do
Block = tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Declaration:
    """A nested protocol may have `fresh` roles, which each call creates. `inner` are the ones declared in its body."""

    name: Name
    is_auxiliary: bool
    parameters: tuple[Name, ...]
    roles: tuple[Name, ...]
    body: Block
    inner: tuple["Declaration", ...] = ()
    fresh: tuple[Name, ...] = ()
    is_nested: bool = False


@dataclass(frozen=True, eq=False)
class Module:
    """`imports` maps each name by which a module goes here to its full name. `annotations` are those in quotes.

    `protocols` are the global ones. `scopes` has every declaration, with the nested protocols that it can call.
    """

    path: str
    name: str
    imports: Mapping[str, Name]
    protocols: Mapping[str, Declaration]
    scopes: Mapping[Declaration, Mapping[str, Declaration]]
    annotations: tuple[Span, ...]
    is_refined: bool
    has_lengths: bool
    """Whether some expression has `len`."""
    has_sessions: bool
    """Whether it is in nuScr's dialect of nested protocols, in which a `do` too begins a session of its own."""


def statements(block: Block) -> Iterator[Statement]:
    """Those of the block and all that are nested in them, in the order of the text."""
    pending = list(reversed(block))
    while pending:
        yield (statement := pending.pop())
        if isinstance(statement, Choice):
            pending += reversed([inner for branch in statement.branches for inner in branch])
        elif isinstance(statement, Recursion):
            pending += reversed(statement.body)
