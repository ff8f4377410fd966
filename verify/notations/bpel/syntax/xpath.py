"""The XPath expressions of a BPEL process, as far as control flow depends on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from verify.model.guards import Value
from verify.model.masks import union

Path = tuple[str, ...]
"""A place within a variable: `.part`, then `/step` and `[predicate]`; or `#property`."""


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """One declaration. Sets of variables are integers, in which each has its `bit`.

    A link is a Boolean variable, and so is a correlation set, which has a value once it is initiated.
    """

    name: str
    bit: int
    type: str | None = None


class Constant(NamedTuple):
    value: Value


class Place(NamedTuple):
    variable: Variable
    path: Path = ()


class Call(NamedTuple):
    """A function, or one of `OPERATORS`, on its operands."""

    function: str
    operands: tuple["Tree", ...]


class Foreign(NamedTuple):
    """Text that is not interpreted, and the variables that it mentions."""

    text: str
    mentions: tuple[Place, ...]


Tree = Constant | Place | Call | Foreign

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
OPERATORS = ("or", "and", *COMPARISONS, "+", "-", "*", "div", "mod")


def subtrees(tree: Tree | None) -> Iterator[Tree]:
    todo = [] if tree is None else [tree]
    while todo:
        yield (tree := todo.pop())
        if isinstance(tree, Call | Foreign):
            todo += reversed(tree[1])


def places(tree: Tree | None) -> list[Place]:
    return [part for part in subtrees(tree) if isinstance(part, Place)]


def variables(tree: Tree | None) -> int:
    return union(place.variable.bit for place in places(tree))


def anonymous(tree: Tree) -> Tree:
    """The same, without the names of its variables."""
    if isinstance(tree, Call):
        return Call(tree.function, tuple(map(anonymous, tree.operands)))
    return Place(Variable("", 0), tree.path) if isinstance(tree, Place) else tree


def calls_out(tree: Tree) -> bool:
    """Whether its value can change while its variables do not, like that of a vendor's clock."""
    vendors = [part for part in subtrees(tree) if isinstance(part, Call) and ":" in part.function.split()[0]]
    return any(not places(call) for call in vendors) or (isinstance(tree, Foreign) and "()" in tree.text)


def string(value: Value) -> str:
    """XPath's `string()`."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(float(value)) if isinstance(value, Fraction) and value.denominator > 1 else str(value)


def show(tree: Tree, *, operand: bool = False) -> str:
    """One spelling for all the ways to write an expression."""
    match tree:
        case Constant(str(text)):
            return f'"{text}"' if "'" in text else f"'{text}'"
        case Constant(value):
            return string(value) + "()" * isinstance(value, bool)
        case Place(variable, path):
            return f"${variable.name}{''.join(path)}"
        case Call(function, operands) if function in OPERATORS:
            text = f" {function} ".join(show(part, operand=True) for part in operands)
            return f"({text})" if operand else text
        case Call(function, operands):
            return f"{function}({', '.join(map(show, operands))})"
    return tree.text
