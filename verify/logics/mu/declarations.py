"""Reads mCRL2's data: expressions, sorts, and the sections `sort`, `cons`, `map` and `eqn`.

A model may use more than is supported in the maps that a formula does not call. So that is read as a `refused` node,
which is an error only when it is evaluated.
"""

from dataclasses import replace

from lark import Token

from verify.logics.mu.specification import Constructor, Equation, Signature, Specification
from verify.logics.mu.syntax import Node
from verify.model.errors import InputError
from verify.model.source import Source, Span
from verify.text.grammar import Builder

_NO_FUNCTIONS = "functions as values are not supported"


class DataBuilder(Builder):
    """A sort is its text. The sections have no value, but fill the `specification`."""

    grammar = "mcf"

    def __init__(self, source: Source, specification: Specification) -> None:
        super().__init__(source)
        self.specification = specification

    def sort_declaration(self, names: tuple[Token, ...], meaning: str = "") -> None:
        for name in names if meaning else ():
            if self.specification.aliases.get(name, meaning) != meaning or self.specification.resolved(meaning) == name:
                raise InputError(f"the sort '{name}' is defined twice, or by itself", self.at(name))
            self.specification.aliases[str(name)] = meaning

    def constructors(self, names: tuple[Token, ...], signature: Signature) -> None:
        owns = self.specification.constructors.setdefault(self.specification.resolved(signature.result), [])
        owns += [Constructor(str(name), signature.arguments) for name in names]

    def maps(self, names: tuple[Token, ...], signature: Signature) -> None:
        for name in names:
            self.specification.maps.setdefault((str(name), len(signature.arguments)), set()).add(signature)

    def equations(self, variables: dict[str, str], *equations: Equation) -> None:
        for equation in equations:
            symbol = (equation.left.name or equation.left.operator, len(equation.left.operands))
            self.specification.equations.setdefault(symbol, []).append(equation._replace(variables=variables))

    def equation_variables(self, *groups: list[tuple[Token, str]]) -> dict[str, str]:
        return {str(name): sort for name, sort in self.declarations(*groups)}

    def equation(self, *parts: Node) -> Equation:
        return Equation(parts[0] if len(parts) == 3 else None, parts[-2], parts[-1], {})

    def declarations(self, *groups: list[tuple[Token, str]]) -> list[tuple[Token, str]]:
        return [variable for group in groups for variable in group]

    def declaration(self, names: tuple[Token, ...], sort: str) -> list[tuple[Token, str]]:
        return [(name, sort) for name in names]

    def names(self, *names: Token) -> tuple[Token, ...]:
        return names

    def sort(self, signature: Signature) -> str:
        return f"({' # '.join(signature.arguments)} -> {signature.result})" if signature.arguments else signature.result

    def signature(self, *parts: str) -> Signature:
        *arguments, result = parts[::2]
        return Signature(tuple(arguments), result)

    def named_sort(self, name: Token, inner: str = "") -> str:
        return f"{name}({inner})" if inner else str(name)

    def structure(self, *owns: Constructor) -> str:
        sort = "struct " + " | ".join(f"{own.name}({', '.join(own.arguments)})" for own in owns)
        self.specification.constructors[sort] = list(owns)
        return sort

    def constructor(self, name: Token, fields: tuple[tuple[str, str], ...], _: str = "", test: str = "") -> Constructor:
        return Constructor(str(name), tuple(sort for _, sort in fields), tuple(own for own, _ in fields), str(test))

    def fields(self, *fields: tuple[str, str]) -> tuple[tuple[str, str], ...]:
        return fields

    def field(self, *parts: str) -> tuple[str, str]:
        return "".join(parts[:-1]), parts[-1]

    def where(self, body: Node, *assignments: tuple[str, Node]) -> Node:
        local = tuple((name, "") for name, _ in assignments)
        return Node("whr", (body, *(value for _, value in assignments)), at=body.at, parameters=local)

    def assignment(self, name: Token, value: Node) -> tuple[str, Node]:
        return str(name), value

    def application(self, name: Token) -> Node:
        return Node("apply", name=str(name), at=self.at(name))

    def call(self, callee: Node, arguments: tuple[Node, ...]) -> Node:
        is_name = callee.operator == "apply" and not callee.operands
        return replace(callee, operands=arguments) if is_name else _refused(_NO_FUNCTIONS, callee.at)

    def function(self, word: Token, *_: object) -> Node:
        return _refused(_NO_FUNCTIONS, self.at(word))

    def update(self, function: Node, *_: Node) -> Node:
        return _refused(_NO_FUNCTIONS, function.at)

    def enumeration(self, items: tuple[Node, ...] = ()) -> Node:
        return Node("list", items, at=items[0].at if items else None)

    def finite_set(self, brace: Token, items: tuple[Node, ...] = ()) -> Node:
        return Node("set", items, at=self.at(brace))

    def comprehension(self, brace: Token, variable: Node, sort: Node, condition: Node) -> Node:
        """The parser cannot tell `{x: Nat | ...}` from a bag in time, so the sort has been read as an expression."""
        if variable.operator != "apply" or variable.operands or sort.operator != "apply":
            raise InputError("a set is written as in {1, 2} or {n: Nat | n < 3}", self.at(brace))
        return Node("such that", (condition,), variable.name, _as_sort(sort), self.at(brace))

    def bag(self, brace: Token, *_: Node) -> Node:
        return _refused("bags are not supported", self.at(brace))

    def number(self, digits: Token) -> Node:
        return Node("number", name=str(digits), at=self.at(digits))

    def arguments(self, *items: Node) -> tuple[Node, ...]:
        return items


def _refused(reason: str, at: Span | None) -> Node:
    return Node("refused", name=reason, at=at)


def _as_sort(node: Node) -> str:
    return node.name + "".join(f"({_as_sort(inner)})" for inner in node.operands)
