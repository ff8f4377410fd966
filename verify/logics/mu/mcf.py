"""Reads mCRL2's formulas, and refuses by name what has no meaning on a plain transition system."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from lark import Token

from verify.logics.mu.syntax import MODALITIES, REGULAR, Node
from verify.model.depth import deep
from verify.model.errors import InputError, suggestion
from verify.model.source import Source, Span
from verify.text.actions import SILENT_WORDS, unbarred, unquoted
from verify.text.grammar import Builder

_UNSUPPORTED = {
    r"\b[mn]u\s+[\w']+\s*\(": "parameters of fixed points are not supported; use a fixed point for each value",
    r"@|\b(?:delay|yaled)\b": "time is not supported",
    r"\b(?:inf|sup|sum)\s+[\w']+\s*[:,]|\*\s*val\b": "quantitative formulas are not supported",
    r"(?:^|;)\s*(?:sort|cons|map|var|eqn|act)\s+\w": "declarations of sorts, maps and actions are not supported",
    r"\blambda\b|\bwhr\b|->": "functions as values, and 'whr', are not supported",
    r"\{": "sets and bags are not supported; use a list, as in 'x in [a, b]'",
    r"(?<!/)/(?![/*])": "fractions are not supported; 'div' divides whole numbers",
}


def parse(source: Source) -> Node:
    with deep():
        root: Node = _Mcf(source).parse()
        require_closed(root)
    return root


def require_closed(root: Node) -> None:
    for (name, _), at in root.recursion.items():
        if name in ("delay", "yaled"):
            raise InputError("time is not supported", at)
        known = [node.name for node in root.walk() if node.operator in ("mu", "nu") and node.name != name]
        way = suggestion(name, known) or f"; write 'mu {name}.' or 'nu {name}.' before it"
        raise InputError(f"no fixed point around this place defines '{name}'{way}", at)


def fixed_point(kind: str, name: str, body: Node, at: Span | None) -> Node:
    if (name, True) in body.recursion:
        problem = f"'{name}' stands under an odd number of negations, so the formula is not monotone"
        raise InputError(f"{problem} and has no meaning; the left of '=>' counts as one", body.recursion[name, True])
    return Node(kind, (body,), name, at=at)


class _Mcf(Builder):
    grammar = "mcf"
    noun = "formula"
    words: ClassVar[Mapping[str, str]] = {
        "NAME": "a name",
        "ACTION": "an action",
        "NUMBER": "a number",
        "ORDER": "a comparison",
        "$END": "the end of the formula",
    }

    def implication(self, left: Node, sign: Token, right: Node) -> Node:
        return self._connective("||", sign, self._connective("!", sign, left), right)

    def infix(self, left: Node, sign: Token, right: Node) -> Node:
        return self._connective(str(sign), sign, left, right)

    def prefix(self, sign: Token, operand: Node) -> Node:
        return self._connective(str(sign), sign, operand)

    def constant(self, word: Token) -> Node:
        return Node(str(word), at=self.at(word))

    def variable(self, name: Token) -> Node:
        return Node("variable", name=str(name), at=self.at(name))

    def condition(self, data: Node) -> Node:
        return Node("val", (data,), at=data.at)

    def diamond(self, regular: Node, body: Node) -> Node:
        return Node(MODALITIES[0], (regular, body), at=regular.at)

    def box(self, regular: Node, body: Node) -> Node:
        return Node(MODALITIES[1], (regular, body), at=regular.at)

    def fixed_point(self, kind: Token, name: Token, body: Node) -> Node:
        return fixed_point(str(kind), str(name), body, self.at(name))

    def quantifier(self, kind: Token, variables: list[tuple[Token, str]], body: Node) -> Node:
        for name, sort in reversed(variables):
            if sort == "Real":
                raise InputError("quantifiers over Real are not supported", self.at(name))
            body = replace(self._connective(str(kind), name, body), name=str(name), sort=sort)
        return body

    def declarations(self, *groups: list[tuple[Token, str]]) -> list[tuple[Token, str]]:
        return [variable for group in groups for variable in group]

    def declaration(self, *parts: Token) -> list[tuple[Token, str]]:
        return [(name, parts[-1]) for name in parts[:-1]]

    def sort(self, name: Token, inner: str = "") -> str:
        return f"{name}({inner})" if inner else str(name)

    def choice(self, left: Node, right: Node) -> Node:
        return Node("choice", (left, right), at=left.at)

    def concatenation(self, left: Node, right: Node) -> Node:
        return Node("then", (left, right), at=left.at)

    def repeated(self, regular: Node, sign: Token) -> Node:
        return Node(f"repeat{sign}", (regular,), at=self.at(sign))

    def complement(self, actions: Node | None = None) -> Node:
        return Node("!", (_one_step(actions),), at=actions.at) if actions else Node("true")

    def union(self, left: Node, right: Node) -> Node:
        return Node("||", (_one_step(left), _one_step(right)), at=left.at)

    def multi_action(self, *actions: Node) -> Node:
        visible = tuple(action for action in actions if action.name not in SILENT_WORDS or action.operands)
        return Node("multi", visible, at=actions[0].at)

    def label(self, text: Token) -> Node:
        return Node("label", name=unquoted(text), at=self.at(text))

    def action(self, name: Token, *rest: tuple[Node, ...] | Token | Node) -> Node:
        direction = "".join(part for part in rest if isinstance(part, Token))
        arguments = [argument for part in rest if isinstance(part, tuple) for argument in part]
        arguments += [part for part in rest if isinstance(part, Node)]
        return Node("action", tuple(arguments), unbarred(name) + direction, at=self.at(name))

    def application(self, name: Token, arguments: tuple[Node, ...] = ()) -> Node:
        return Node("apply", arguments, str(name), at=self.at(name))

    def enumeration(self, items: tuple[Node, ...] = ()) -> Node:
        return Node("list", items, at=items[0].at if items else None)

    def number(self, digits: Token) -> Node:
        return Node("number", name=str(digits), at=self.at(digits))

    def arguments(self, *items: Node) -> tuple[Node, ...]:
        return items

    def explain(self, message: str, at: Span) -> str:
        """The cause is on the line of the error, though the parser may meet it a word or two later."""
        line = at.text.partition("%")[0]
        causes = (cause for pattern, cause in _UNSUPPORTED.items() if re.search(pattern, line))
        if line[at.column - 1 :][:1] in ("+", "*", "-") and re.search(r"\bval\b|\bform\b", self.source.text):
            message += "; quantitative formulas are not supported"
        return next(causes, message)

    def _connective(self, operator: str, sign: Token, *operands: Node) -> Node:
        return Node(operator, tuple(map(_one_step, operands)), at=self.at(sign))


def _one_step(node: Node) -> Node:
    if node.operator in REGULAR:
        raise InputError("'!', '&&', '||' and quantifiers apply to single steps; join paths with '+' and '.'", node.at)
    return node
