"""XPath text to trees. What is not XPath 1.0, or nests very deeply, becomes `Foreign`, and is never an error."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import ClassVar, NamedTuple

from lark import Token
from lxml import etree

from verify.model.errors import InputError
from verify.model.source import Source
from verify.notations.bpel.project.languages import asks_outside
from verify.notations.bpel.syntax.paths import Namespaces, qualified, steps
from verify.notations.bpel.syntax.xpath import PATH, Call, Constant, Foreign, Place, Tree, show
from verify.text.expressions import MOST_DEPTH
from verify.text.grammar import Builder

Resolve = Callable[[str], Place | None]
"""From `variable` or `variable.part` to its place."""

_STANDARD_FUNCTIONS = "http://www.w3.org/2005/xpath-functions"
_ACCESSORS = ("$", "getLinkStatus", "getVariableData", "getContainerData", "getVariableProperty")
_READ = re.compile(r"""(?:\$|get(?:Variable|Container)\w+\s*\(\s*["'])[\w-]+""")
_WORD = re.compile(r"[^\W\d][\w-]*")


class Names(NamedTuple):
    """`resolve` is asked for what is written as a variable, and `declared` for words that may be one."""

    resolve: Resolve
    declared: Resolve
    namespaces: Namespaces


def parse(text: str, names: Names, *, is_xquery: bool = False) -> Tree:
    if (tree := _unbound(text)) is not None:
        return _bound(tree, names)
    spelled = " ".join(text.split())
    is_open = asks_outside(text) if is_xquery else "$" not in text or "()" in text or not is_xpath(text)
    return Foreign(qualified(spelled, names.namespaces), mentioned(text, names.declared), is_open)


def is_xpath(text: str) -> bool:
    try:
        etree.XPath(text)
    except etree.XPathSyntaxError:
        return False
    return True


def mentioned(text: str, declared: Resolve) -> tuple[Place, ...]:
    return tuple(filter(None, map(declared, dict.fromkeys(_WORD.findall(text)))))


def within(start: Tree, query: str, names: Names) -> Tree:
    """What a location path selects. It is no fixed place if it reads variables, as `item[$i]` does."""
    if not (query := query.strip()):
        return start
    read = mentioned(" ".join(_READ.findall(query)), names.declared)
    if isinstance(start, Place) and not read:
        return Place(start.variable, (*start.path, *steps(query, names.namespaces)))
    return Call(f"{PATH}{qualified(query, names.namespaces)} of ", (start, *read))


def queried(start: Place, query: str, names: Names) -> Tree:
    """As `within`, but a query that begins with a slash begins above the element that `start` is."""
    tree, declaration = within(start, query, names), start.variable.declaration
    if isinstance(tree, Place) and declaration and query.strip().startswith("/"):
        return Place(start.variable, start.path + declaration.rooted(start.path, tree.path[len(start.path) :]))
    return tree


def property_of(place: Place, name: str) -> Place:
    name, declaration = name.rpartition(":")[2], place.variable.declaration
    alias = declaration.alias(name) if declaration and not place.path else None
    return Place(place.variable, (*place.path, f"#{name}") if alias is None else alias)


class _Builder(Builder):
    """A variable is the call `$`, and a path the call `/`, until names are bound."""

    grammar = "xpath"
    words: ClassVar[Mapping[str, str]] = {}

    def binary(self, left: Tree, operator: Token, right: Tree) -> Tree:
        chained = operator in ("and", "or") and isinstance(left, Call) and left.function == operator
        return Call(str(operator), (*left.operands, right) if chained and isinstance(left, Call) else (left, right))

    def negative(self, _: Token, operand: Tree) -> Tree:
        return Call("-", (Constant(0.0), operand))

    def path(self, start: Tree, steps: Token) -> Tree:
        return Call("/", (start, Constant(str(steps))))

    def variable(self, name: Token) -> Tree:
        return Call("$", (Constant(name[1:]),))

    def string(self, text: Token) -> Tree:
        return Constant(text[1:-1])

    def number(self, digits: Token) -> Tree:
        return Constant(float(digits))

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


def _bound(tree: Tree, names: Names) -> Tree:
    if isinstance(tree, Foreign):
        return Foreign(tree.text, mentioned(tree.text, names.declared), outside=True)
    if not isinstance(tree, Call):
        return tree
    operands = tuple(_bound(operand, names) for operand in tree.operands)
    texts = [str(operand.value) for operand in operands if isinstance(operand, Constant)]
    prefix, _, function = tree.function.rpartition(":")
    if function == "/":
        return _below(operands[0], texts[-1], names)
    if function in _ACCESSORS and texts and len(texts) == len(operands):
        return _accessed(function, texts, names) or Foreign(show(tree), ())
    if not prefix or names.namespaces.get(prefix) == _STANDARD_FUNCTIONS:
        return Call(function, operands)
    # A vendor's function may take a variable by its name, and a path as a string.
    paths = {Constant(text): Constant(qualified(text, names.namespaces)) for text in texts if text.startswith("/")}
    operands = tuple(paths.get(operand, operand) if isinstance(operand, Constant) else operand for operand in operands)
    return Call(tree.function, operands + mentioned(" ".join(texts), names.declared))


def _below(start: Tree, query: str, names: Names) -> Tree:
    """`$order/order/id` selects nothing, although the query `/order/id` does. A leading `[1]` keeps the two apart."""
    tree = within(start, query, names)
    if isinstance(start, Place) and isinstance(tree, Place) and (declaration := start.variable.declaration):
        rest = tree.path[len(start.path) :]
        if rest and declaration.repeats_root(start.path, rest[0]):
            return Place(start.variable, (*start.path, "[1]", *rest))
    return tree


def _accessed(function: str, arguments: list[str], names: Names) -> Tree | None:
    place, rest = names.resolve(arguments[0]), list(filter(None, arguments[1:]))
    if place is None or not rest:
        return place
    if function == "getVariableProperty":
        return property_of(place, rest[0])
    if not (place.path or rest[0].startswith("/")):
        place = Place(place.variable, (f".{rest.pop(0)}",))
    return queried(place, "".join(rest), names)
