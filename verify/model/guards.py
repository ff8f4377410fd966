"""Guards over message data, and the declarations that give them meaning."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from verify.model.source import Span


class Sort(StrEnum):
    INT = "int"
    REAL = "real"
    BOOL = "bool"
    STRING = "string"


Value = bool | int | Fraction | str
OWN = ""
"""Where values are looked up by message and field, a `Local` is a field of this message."""


@dataclass(frozen=True, slots=True)
class Literal:
    """`sort` keeps `1` and `true` apart, which Python's equality would not."""

    value: Value
    sort: Sort
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Field:
    """`message.name`, in the latest instance of the message that the party has sent or received."""

    message: str
    name: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Local:
    """A variable of the party's own. It is arbitrary until an `Update` writes it."""

    name: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class ConditionName:
    name: str
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Else:
    """Holds when no other guard of the same state does."""

    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Operation:
    """`and`, `or`, `not`, `==`, `!=`, `<`, `<=`, `>`, `>=`, `+`, `-`, `*`, `/` or `%` on its operands.

    `floor` rounds its one operand down to an int. `if` gives its second operand or its third, by its first.
    """

    operator: str
    operands: tuple["Expression", ...]
    at: Span | None = field(default=None, compare=False)


Expression = Literal | Field | Local | ConditionName | Else | Operation


@dataclass(frozen=True, slots=True)
class Update:
    """Gives a `Local` the value of an expression, or with None any value of its sort."""

    name: str
    value: Expression | None


@dataclass(frozen=True)
class Message:
    name: str
    fields: Mapping[str, Sort]
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Condition:
    """With no definition, an opaque Boolean: it keeps its value until a transition forgets it."""

    name: str
    definition: Expression | None
    at: Span | None = field(default=None, compare=False)
    text: str = field(default="", compare=False)
    """What a witness calls it, if its name says more than a reader needs."""


@dataclass(frozen=True)
class Vocabulary:
    """The declarations that a party's guards refer to."""

    messages: Mapping[str, Message] = field(default_factory=dict)
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    acknowledgements: Mapping[str, str] = field(default_factory=dict)
    """From each acknowledgement to the message that it acknowledges."""
    locals: Mapping[str, Sort] = field(default_factory=dict)


def parts(expression: Expression, vocabulary: Vocabulary | None = None) -> Iterator[Expression]:
    """The expression and all that is in it. With a vocabulary, the definition of each condition too, once."""
    pending, expanded = [expression], set()
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += reversed(part.operands)
        elif vocabulary and isinstance(part, ConditionName) and part.name not in expanded:
            expanded.add(part.name)
            if (condition := vocabulary.conditions.get(part.name)) and condition.definition:
                pending.append(condition.definition)


def reads(expression: Expression, vocabulary: Vocabulary) -> list[str]:
    """The messages whose fields it reads, in order. `else` reads nothing."""
    return list(dict.fromkeys(part.message for part in parts(expression, vocabulary) if isinstance(part, Field)))


def opaque_names(expression: Expression, vocabulary: Vocabulary) -> list[str]:
    """The opaque conditions that it reads, in order."""
    names = (part.name for part in parts(expression, vocabulary) if isinstance(part, ConditionName))
    return [name for name in dict.fromkeys(names) if vocabulary.conditions[name].definition is None]


def has_else(expression: Expression, vocabulary: Vocabulary) -> bool:
    return any(isinstance(part, Else) for part in parts(expression, vocabulary))
