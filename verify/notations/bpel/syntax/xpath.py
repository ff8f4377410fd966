"""The XPath expressions of a BPEL process, as far as control flow depends on them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from verify.graphs.search import preorder
from verify.model.masks import union
from verify.notations.bpel.syntax.declarations import Declaration
from verify.notations.bpel.syntax.paths import Path, without_namespaces

Atom = bool | float | str
"""XPath's simple values. Each number is a double."""


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """One declaration. Sets of variables are integers, in which each has its `bit`.

    A link is a Boolean variable, and so is an open request. A correlation set has a value once it is initiated.
    """

    name: str
    bit: int
    declaration: Declaration | None = None


class Constant(NamedTuple):
    value: Atom


@dataclass(frozen=True, slots=True)
class Markup:
    """A literal element, as XML."""

    text: str


class Place(NamedTuple):
    variable: Variable
    path: Path = ()


class Call(NamedTuple):
    """A function, or one of `OPERATORS`, on its operands."""

    function: str
    operands: tuple["Tree", ...]


class Foreign(NamedTuple):
    """Text that is not interpreted, and the variables that it mentions.

    It is `outside` if it is code in another language, or stands for a value that the file leaves open.
    """

    text: str
    mentions: tuple[Place, ...]
    outside: bool = False


Tree = Constant | Markup | Place | Call | Foreign

PATH = "path "
"""How the name of a call begins that selects within its first operand."""
_STANDARD = re.compile(
    r"last|position|count|id|(local-)?name|namespace-uri|string(-length|-join)?|concat|contains|(starts|ends)-with"
    r"|substring(-before|-after)?|normalize-space|translate|boolean|not|lang|number|sum|floor|ceiling|round"
    r"|exists|empty|data|matches|replace|tokenize|(upper|lower)-case|compare|abs|avg|min|max|distinct-values"
    r"|index-of|subsequence|reverse|deep-equal|\w+-from-\w+"
)
"""The functions of XPath 1.0, and the common ones of 2.0, whose result follows from their operands."""
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
OPERATORS = ("or", "and", *COMPARISONS, "+", "-", "*", "div", "mod")


def subtrees(tree: Tree | None) -> Iterator[Tree]:
    return preorder([] if tree is None else [tree], lambda node: node[1] if isinstance(node, Call | Foreign) else ())


def places(tree: Tree | None) -> list[Place]:
    return [part for part in subtrees(tree) if isinstance(part, Place)]


def variables(tree: Tree | None) -> int:
    return union(place.variable.bit for place in places(tree))


def anonymous(tree: Tree) -> Tree:
    """The same, without the names of its variables."""
    if isinstance(tree, Call):
        return Call(tree.function, tuple(map(anonymous, tree.operands)))
    return Place(Variable("", 0), tree.path) if isinstance(tree, Place) else tree


def is_outside(tree: Tree | None) -> bool:
    """Whether it asks the clock or a foreign function, either of which may answer anew each time."""
    if isinstance(tree, Call):
        # The translation names its own functions with several words.
        return not (tree.function in OPERATORS or " " in tree.function or _STANDARD.fullmatch(tree.function))
    return isinstance(tree, Foreign) and tree.outside


def calls_out(tree: Tree | None) -> bool:
    return any(map(is_outside, subtrees(tree)))


def string(value: Atom) -> str:
    """XPath's `string()`."""
    if not isinstance(value, float):
        return str(value).lower() if isinstance(value, bool) else value
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return f"{Decimal(repr(value)).normalize():f}" if value else "0"


def show(tree: Tree, *, operand: bool = False) -> str:
    """One spelling for all the ways to write an expression."""
    match tree:
        case Constant(str(text)):
            return f'"{text}"' if "'" in text else f"'{text}'"
        case Constant(value):
            return string(value) + "()" * isinstance(value, bool)
        case Place(variable, path):
            return f"${variable.name}{without_namespaces(''.join(path))}"
        case Call(function, operands) if function in OPERATORS:
            text = f" {function} ".join(show(part, operand=True) for part in operands)
            return f"({text})" if operand else text
        case Call(function, operands):
            return f"{function}({', '.join(map(show, operands))})"
    return tree.text
