"""XPath text to trees. What is not XPath 1.0, or nests very deeply, becomes `Foreign`, and is never an error."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import ClassVar

from lark import Token

from verify.model.errors import InputError
from verify.model.source import Source
from verify.notations.bpel.syntax.xpath import Call, Constant, Foreign, Place, Tree, show
from verify.text.expressions import MOST_DEPTH
from verify.text.grammar import Builder

Resolve = Callable[[str], Place | None]
"""From `variable` or `variable.part` to its place."""

PATH = "path "
"""How the name of a call begins that selects within its first operand."""

_STEP = re.compile(r"//?[^/\[]*|\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
_ACCESSORS = ("$", "getLinkStatus", "getVariableData", "getContainerData", "getVariableProperty")
_READ = re.compile(r"""(?:\$|get(?:Variable|Container)\w+\s*\(\s*["'])[\w-]+""")
_WORD = re.compile(r"[^\W\d][\w-]*")


def parse(text: str, resolve: Resolve, declared: Resolve) -> Tree:
    """`resolve` is asked for what is written as a variable, and `declared` for words that may be one."""
    if (tree := _unbound(text)) is not None:
        return _bound(tree, resolve, declared)
    return Foreign(" ".join(text.split()), mentioned(text, declared))


def mentioned(text: str, declared: Resolve) -> tuple[Place, ...]:
    return tuple(filter(None, map(declared, dict.fromkeys(_WORD.findall(text)))))


def within(start: Tree, query: str, declared: Resolve) -> Tree:
    """What a location path selects. It is no fixed place if it reads variables, as `item[$i]` does."""
    if not (query := query.strip()):
        return start
    read = mentioned(" ".join(_READ.findall(query)), declared)
    if isinstance(start, Place) and not read:
        path = _STEP.findall(query if query.startswith(("/", "[")) else f"/{query}")
        return Place(start.variable, (*start.path, *path))
    return Call(f"{PATH}{query} of ", (start, *read))


class _Builder(Builder):
    """A variable is the call `$`, and a path the call `/`, until names are bound."""

    grammar = "xpath"
    words: ClassVar[Mapping[str, str]] = {}

    def binary(self, left: Tree, operator: Token, right: Tree) -> Tree:
        chained = operator in ("and", "or") and isinstance(left, Call) and left.function == operator
        return Call(str(operator), (*left.operands, right) if chained and isinstance(left, Call) else (left, right))

    def negative(self, _: Token, operand: Tree) -> Tree:
        return Call("-", (Constant(0), operand))

    def path(self, start: Tree, steps: Token) -> Tree:
        return Call("/", (start, Constant(str(steps))))

    def variable(self, name: Token) -> Tree:
        return Call("$", (Constant(name[1:]),))

    def string(self, text: Token) -> Tree:
        return Constant(text[1:-1])

    def number(self, digits: Token) -> Tree:
        return Constant(int(digits) if digits.isdigit() else Fraction(str(digits)))

    def name(self, name: Token) -> Tree:
        return Foreign(str(name), ())

    def call(self, name: Token, *operands: Tree) -> Tree:
        return Constant(name == "true") if name in ("true", "false") else Call(str(name), operands)


@lru_cache(maxsize=4096)
def _unbound(text: str) -> Tree | None:
    with suppress(InputError):
        tree: Tree = _Builder(Source("", text)).parse()
        return tree if _is_shallow(tree) else None
    return None


def _is_shallow(tree: Tree) -> bool:
    level = [tree]
    for _ in range(MOST_DEPTH):
        if not (level := [operand for call in level if isinstance(call, Call) for operand in call.operands]):
            return True
    return False


def _bound(tree: Tree, resolve: Resolve, declared: Resolve) -> Tree:
    if isinstance(tree, Foreign):
        return Foreign(tree.text, mentioned(tree.text, declared))
    if not isinstance(tree, Call):
        return tree
    operands = tuple(_bound(operand, resolve, declared) for operand in tree.operands)
    texts = [str(operand.value) for operand in operands if isinstance(operand, Constant)]
    function = tree.function.rpartition(":")[2]
    if function == "/":
        return within(operands[0], texts[-1], declared)
    if function in _ACCESSORS and texts and len(texts) == len(operands):
        return _accessed(function, texts, resolve, declared) or Foreign(show(tree), ())
    if function != tree.function:
        operands += mentioned(" ".join(texts), declared)  # A vendor's function may take a variable by its name.
    return Call(tree.function, operands)


def _accessed(function: str, arguments: list[str], resolve: Resolve, declared: Resolve) -> Tree | None:
    place, rest = resolve(arguments[0]), list(filter(None, arguments[1:]))
    if place is None or not rest:
        return place
    if function == "getVariableProperty":
        return Place(place.variable, (*place.path, f"#{rest[0]}"))
    if not (place.path or rest[0].startswith("/")):
        place = Place(place.variable, (f".{rest.pop(0)}",))
    return within(place, "".join(rest), declared)
