"""Processes with values, as they are written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from verify.graphs.search import preorder
from verify.model.source import Source, Span
from verify.notations.ccs.pseuco.expressions import Expression, Range

SILENT, EXIT = ("i", "\u03c4"), "e"
_BINDING = {";": 0, "|": 1, "+": 2, "\\": 3}
_LONGEST_TEXT = 60


class Variable(NamedTuple):
    name: str
    range: Range | None
    at: Span


class Action(NamedTuple):
    """`channel(subscript)`, with `!value`, `?(value)` or `?variable`. Any of these but the channel may be missing."""

    channel: str
    at: Span
    subscript: Expression | None = None
    direction: str = ""
    value: Expression | None = None
    variable: Variable | None = None

    def __str__(self) -> str:
        passed = self.variable.name if self.variable else self.value.text if self.value else ""
        passed = f"({passed})" if self.value and self.direction == "?" else passed
        return f"{self.channel}{f'({self.subscript.text})' if self.subscript else ''}{self.direction}{passed}"


@dataclass(frozen=True, eq=False)
class Process:
    """An `end` is the `0` or `1` that may be left out after an action.

    A `call` has a `name` and its arguments in `expressions`, where a `when` has its condition. A restriction has
    `channels`, of which the first may be `*`.
    """

    operator: Literal["0", "1", "end", "call", ".", "when", "+", "|", ";", "\\"]
    at: Span
    operands: tuple["Process", ...] = ()
    action: Action | None = None
    name: str = ""
    expressions: tuple[Expression, ...] = ()
    channels: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The free names. One that no parameter or input binds is a channel."""
        action = self.action
        bound = action.variable.name if action and action.variable else None
        own = [variable.text for expression in self.own_expressions for variable in expression.variables()]
        below = (name for operand in self.operands for name in operand.names if name != bound)
        return tuple(dict.fromkeys([*([action.channel] if action else []), *own, *below]))

    @property
    def own_expressions(self) -> tuple[Expression, ...]:
        return tuple(filter(None, (self.action.subscript, self.action.value))) if self.action else self.expressions

    @cached_property
    def text(self) -> str:
        """Cut short if it is long."""
        operator, binding = self.operator, _BINDING.get(self.operator, 4)
        parts = [f"({p.text})" if _BINDING.get(p.operator, 4) < binding else p.text for p in self.operands]
        arguments = ", ".join(expression.text for expression in self.expressions)
        text = {
            "end": "",
            "call": f"{self.name}[{arguments}]" if arguments else self.name,
            ".": ".".join(filter(None, [str(self.action), *parts])),
            "when": f"when ({arguments}) {''.join(parts)}",
            "\\": f"{''.join(parts)} \\ {{{', '.join(self.channels)}}}",
        }.get(operator, f" {operator} ".join(parts) or operator)
        return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}\u2026"

    def restricts(self, channel: str) -> bool:
        return (channel in self.channels) != (self.channels[:1] == ("*",))

    def walk(self) -> Iterator["Process"]:
        return preorder([self], lambda process: process.operands)


class Definition(NamedTuple):
    name: str
    parameters: tuple[Variable, ...]
    body: Process
    at: Span


@dataclass(frozen=True, eq=False)
class Module:
    """One file. `main` is the process on its last line."""

    source: Source
    definitions: Mapping[str, Definition]
    main: Process | None
