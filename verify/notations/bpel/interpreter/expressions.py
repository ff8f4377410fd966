"""Prepares an expression for lxml: each use of a variable and each call of a foreign function becomes a callback.

That way a variable is read only if the evaluation gets to it, and the callback knows which paths will be followed.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from lxml import etree

from verify.notations.bpel.interpreter import later_functions

Wanted = Literal["nodes", "number", "string", "any"]

_NAME = r"[^\W\d][\w.-]*"
_TOKEN = re.compile(rf"""'[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\$?{_NAME}(?::(?:{_NAME}|\*))?|//|::|\.\.|[!<>]=|\S""")
_QUOTED = r"""\s*(?:'([^']*)'|"([^"]*)")\s*"""
_OLD_CALL = re.compile(
    rf"(?:{_NAME}:)?get(?:VariableData|ContainerData|LinkStatus)\s*\({_QUOTED}(?:,{_QUOTED})?(?:,{_QUOTED})?\)"
)
_OPERATORS = ("and", "or", "div", "mod")
_NUMERIC = ("<", "<=", ">", ">=", "+", "-", "*", "div", "mod")
_ON_STRINGS = {
    *("concat", "contains", "normalize-space", "starts-with", "string-length", "substring", "substring-after"),
    *("substring-before", "translate"),
}
_ON_NUMBERS = {"ceiling", "floor", "number", "round", "sum"}
_ON_NODES = {"count", "local-name", "name", "namespace-uri"}
_FUNCTIONS = {
    *(*_ON_STRINGS, *_ON_NUMBERS, *_ON_NODES),
    *("boolean", "false", "id", "lang", "last", "not", "position", "string", "true", "text", "node", "comment"),
}


class PathStep(NamedTuple):
    """`name` is an element's tag, or `@` and an attribute's. `inner` has the paths that its predicates follow."""

    name: str
    is_filtered: bool = False
    inner: tuple["Use", ...] = ()


class Use(NamedTuple):
    """A path from a variable, written `name` or `name.part`, and what is wanted of the nodes at its end."""

    variable: str
    steps: tuple[PathStep, ...]
    wanted: Wanted


@dataclass
class Expression:
    """`text` is None if it is not XPath 1.0, or follows a path from nowhere.

    `_use(n)` in it stands for the variable of `uses[n]`, and `_number(n)` for `numbers[n]`, since libxml2 does not
    round a decimal literal to the nearest double. `_call` takes a foreign function's name and then its arguments.
    """

    namespaces: dict[str, str]
    text: str | None = None
    uses: list[Use] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    is_path: bool = False
    """Whether it is one use of a variable and nothing more."""
    is_foreign: bool = False
    """Whether it is one call of the clock or of a vendor's function, and nothing more."""


def below(variable: str, part: str, query: str) -> str:
    """The expression for a query within a variable. The first step of an absolute query names the part itself."""
    if query.startswith("/") and not query.startswith("//"):
        query = re.sub(r"^/[^/]*/?", "", query)
    slash = "/" * (bool(query) and not query.startswith("/"))
    return f"${variable}{'.' * bool(part)}{part}{slash}{query}"


def prepared(text: str, prefixes: Mapping[str | None, str]) -> Expression:
    return _prepared(text, tuple((prefix, uri) for prefix, uri in prefixes.items() if prefix and uri))


@lru_cache(maxsize=4096)
def _prepared(text: str, prefixes: tuple[tuple[str, str], ...]) -> Expression:
    # The query of one such call may hold another.
    tokens = _TOKEN.findall(_OLD_CALL.sub(_as_variable, _OLD_CALL.sub(_as_variable, text)))
    expression = Expression(dict(prefixes))
    pieces: list[str] = []
    depth, has_context = 0, True
    for index, token in enumerate(tokens):
        before, after = tokens[index - 1] if index else "", "".join(tokens[index + 1 : index + 3])
        depth += (token == "[") - (token == "]")
        if token[0] == "$" and len(token) > 1:
            use, end = _use(token[1:], tokens, index, index + 1, expression)
            expression.is_path |= index == 0 and end == len(tokens)
            expression.uses.append(use)
            token = f"_use({len(expression.uses) - 1})"
        elif token[0] in "'\"":
            expression.strings.append(token[1:-1])
        elif _is_number(token):
            expression.numbers.append(-float(token) if before == "-" else float(token))
            token = token if token.isdigit() else f"_number({len(expression.numbers) - 1})"
        elif token == "(" and pieces and pieces[-1].startswith("_call("):
            token = "" if after.startswith(")") else ","
        elif _is_name(token) and after.startswith("(") and token not in _OPERATORS:
            if token not in _FUNCTIONS:
                prefix, _, local = token.rpartition(":")
                is_standard = not prefix or expression.namespaces.get(prefix) == later_functions.NAMESPACE
                name = local if is_standard or local == "getVariableProperty" else token
                is_foreign = name != "getVariableProperty" and name not in later_functions.NAMES
                expression.is_foreign |= is_foreign and index == 0 and _closing(tokens, 1) == len(tokens) - 1
                token = f"_call('{name}'"
        elif _is_name(token) and token not in _OPERATORS:
            _tag(token, expression)
            has_context &= depth > 0 or before in ("/", "//", "@", "::")
        elif token in ("/", "//", ".") and not depth:
            has_context &= before not in ("", "(", ",", "=", "!=", *_OPERATORS, *_NUMERIC[:-3])
        pieces.append(token)
    try:
        etree.XPath(" ".join(pieces))
    except etree.XPathSyntaxError:
        return expression
    expression.text = " ".join(pieces) if has_context else None
    return expression


def _as_variable(call: re.Match[str]) -> str:
    variable, part, query = (call[n] or call[n + 1] or "" for n in (1, 3, 5))
    return below(variable, "", part) if part.startswith("/") else below(variable, part, query)


def _use(variable: str, tokens: list[str], first: int, index: int, expression: Expression) -> tuple[Use, int]:
    """The path that goes on at `index`, as far as it names children, and the position after all of it."""
    steps: list[PathStep] = []
    is_plain, expects_name = True, not variable
    while index < len(tokens):
        token = tokens[index]
        if token == "[":
            end = _closing(tokens, index)
            if steps and is_plain:
                inner = (*steps[-1].inner, *_relative(tokens[index + 1 : end], expression))
                steps[-1] = PathStep(steps[-1].name, True, inner)
            index = end
        elif token in ("/", "//"):
            expects_name = True
        elif not expects_name:
            break
        elif tokens[index + 1 : index + 2] == ["("]:
            index, expects_name = _closing(tokens, index + 1), False
        elif tokens[index + 1 : index + 2] == ["::"]:
            index, is_plain = index + 1, is_plain and token == "child"
        elif token != "@":
            is_plain, expects_name = is_plain and token != "..", False
            if is_plain and token != ".":
                steps.append(PathStep("@" * (index > 0 and tokens[index - 1] == "@") + _tag(token, expression)))
        index += 1
    return Use(variable, tuple(steps), _wanted(tokens[:first], tokens[index:])), index


def _relative(tokens: list[str], expression: Expression) -> list[Use]:
    """The paths in a predicate that start at its context."""
    uses, index = [], 0
    while index < len(tokens):
        token, is_called = tokens[index], tokens[index + 1 : index + 2] == ["("]
        if token[0] == "$":
            index = _use(token, tokens, index, index + 1, expression)[1]
        elif token in ("@", ".", "text") or (_is_name(token) and not is_called and token not in _OPERATORS):
            use, index = _use("", tokens, index, index, expression)
            uses.append(use)
        else:
            index += 1
    return uses


def _wanted(before: list[str], after: list[str]) -> Wanted:
    left, right = ["", "", *before][-2:], [*after, "", ""][:2]
    if left[1] in _NUMERIC or right[0] in _NUMERIC or (left[1] == "(" and left[0] in _ON_NUMBERS):
        return "number"
    if left[1] == "(" and left[0] in _ON_NODES | _ON_STRINGS:
        return "nodes" if left[0] in _ON_NODES else "string"
    other = left[0] if left[1] in ("=", "!=") else right[1] if right[0] in ("=", "!=") else ""
    return "number" if _is_number(other) or other == "-" else "string" if other[:1] in ("'", '"') else "any"


def _closing(tokens: list[str], opening: int) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        depth += (tokens[index] in ("(", "[")) - (tokens[index] in (")", "]"))
        if not depth:
            return index
    return len(tokens)


def _tag(name: str, expression: Expression) -> str:
    """A prefix that the file does not declare is given a namespace of its own."""
    prefix, _, local = name.rpartition(":")
    local = local if _is_name(local) else "any"
    return f"{{{expression.namespaces.setdefault(prefix, f'urn:prefix:{prefix}')}}}{local}" if prefix else local


def _is_name(token: str) -> bool:
    return bool(re.match(_NAME, token))


def _is_number(token: str) -> bool:
    return bool(re.match(r"\.?\d", token))
