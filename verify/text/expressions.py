"""What the readers of guards, LTL and HML share."""

from collections.abc import Container
from dataclasses import replace
from typing import Any, TypeVar

from verify.model.errors import InputError
from verify.text.grammar import Builder

MOST_DEPTH = 100
"""Operators may nest this deep, so that code which recurses over an expression has stack to spare."""

Node = TypeVar("Node")


class ExpressionBuilder(Builder):
    """Here each entry of `words` says all that could have come next, and the first whose terminal could is used."""

    noun = "formula"
    lexer = "basic"

    def expected(self, terminals: set[str]) -> str:
        return next(phrase for terminal, phrase in self.words.items() if terminal in terminals)

    def flattened(self, node: Node, associative: Container[str], leftward: Container[str] = (), depth: int = 0) -> Node:
        """The tree with each run of one `operator` as one node of many `operands`, so that length costs no depth.

        Brackets make no difference to an `associative` operator. A `leftward` one takes in only its first operand.
        """
        whole: Any = node
        if depth > MOST_DEPTH:
            problem = f"this {self.noun} is nested too deeply; {MOST_DEPTH} levels of operators are the most"
            raise InputError(problem, whole.at)
        if not getattr(whole, "operands", ()):
            return node
        sign, operands = whole.operator, list[Any]()
        pending = list(reversed(whole.operands))
        while pending:
            part = pending.pop()
            joins = sign in associative or (sign in leftward and not operands and len(whole.operands) > 1)
            if joins and getattr(part, "operator", None) == sign and len(part.operands) > 1:
                pending += reversed(part.operands)
            else:
                operands.append(self.flattened(part, associative, leftward, depth + 1))
        flat: Node = replace(whole, operands=tuple(operands))
        return flat
