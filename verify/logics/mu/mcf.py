"""Reads mCRL2's formulas, and refuses by name what has no meaning on a plain transition system."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from lark import Token

from verify.logics.mu.declarations import DataBuilder
from verify.logics.mu.specification import Specification
from verify.logics.mu.syntax import FIXED_POINTS, MODALITIES, QUANTIFIERS, REGULAR, Node
from verify.model.depth import deep
from verify.model.errors import InputError, counted, suggestion
from verify.model.source import Source, Span
from verify.text.actions import SILENT_WORDS, unbarred, unquoted

Parameter = tuple[str, str, Node]
"""A name, its sort and its first value."""

_NO_FRACTIONS = "fractions are not supported; 'div' divides whole numbers"
_UNSUPPORTED = {
    r"@|\b(?:delay|yaled)\b": "time is not supported",
    r"\b(?:inf|sup|sum)\s+[\w']+\s*[:,]|\*\s*val\b": "quantitative formulas are not supported",
}


def parse(source: Source, specification: Specification | None = None) -> Node:
    """What the text declares beside its formula is added to `specification`."""
    specification = specification or Specification()
    with deep():
        root = _only(_Mcf(source, specification).parse(), source)
        if _escapes(root, specification):  # mCRL2 refuses such a formula, so it can have been meant only in one way.
            root = _only(_Mcf(source, Specification(), wide=True).parse(), source)
        require_closed(root)
    return root


def _only(formulas: Sequence[Node], source: Source) -> Node:
    if len(formulas) != 1:
        at = formulas[1].at if formulas else source.span(0)
        raise InputError("expected one formula, as in 'form <a>true;' after the declarations", at)
    return formulas[0]


def data_of(model: Source | None) -> Specification:
    """The declarations of an `.mcrl2` file. Its actions and processes are passed over."""
    if model is None:
        return Specification()
    specification = Specification(model.path)
    with deep():
        if formulas := _Model(model, specification).parse():
            raise InputError("expected an mCRL2 model, but found a formula", formulas[0].at or model.span(0))
    return specification


def _escapes(root: Node, specification: Specification) -> bool:
    """Whether a variable is used outside its binder."""
    constants = {own.name for owns in specification.constructors.values() for own in owns}
    constants |= {name for name, _ in specification.maps}
    free = {*root.names, *(name for name, _ in root.recursion)} - constants
    return any(
        free.intersection(node.binds) or (node.operator in FIXED_POINTS and node.name in free) for node in root.walk()
    )


def require_closed(root: Node) -> None:
    for (name, _), at in root.recursion.items():
        if name in ("delay", "yaled"):
            raise InputError("time is not supported", at)
        known = [node.name for node in root.walk() if node.operator in ("mu", "nu") and node.name != name]
        way = suggestion(name, known) or f"; write 'mu {name}.' or 'nu {name}.' before it"
        raise InputError(f"no fixed point around this place defines '{name}'{way}", at)


def fixed_point(kind: str, name: str, body: Node, at: Span | None, parameters: Sequence[Parameter] = ()) -> Node:
    if (name, True) in body.recursion:
        problem = f"'{name}' stands under an odd number of negations, so the formula is not monotone"
        raise InputError(f"{problem} and has no meaning; the left of '=>' counts as one", body.recursion[name, True])
    uses = [body] if (name, False) in body.recursion else []
    for use in uses:
        if use.operator == "variable" and len(use.operands) != len(parameters):
            raise InputError(f"'{name}' takes {counted(len(parameters), 'argument')}", use.at)
        uses += [
            operand
            for operand in use.operands
            if (name, False) in operand.recursion or (name, True) in operand.recursion
        ]
    declared = tuple((own, sort) for own, sort, _ in parameters)
    return Node(kind, (body, *(first for _, _, first in parameters)), name, at=at, parameters=declared)


class _Mcf(DataBuilder):
    noun = "formula"
    words: ClassVar[Mapping[str, str]] = {
        "NAME": "a name",
        "ACTION": "an action",
        "NUMBER": "a number",
        "ORDER": "a comparison",
        "$END": "the end of the formula",
    }

    def __init__(self, source: Source, specification: Specification, *, wide: bool = False) -> None:
        """If it is `wide`, a fixed point or a quantifier reaches as far to the right as brackets allow."""
        super().__init__(source, specification)
        self._wide, self._bracketed = wide, set[Node]()

    def bracketed(self, node: Node) -> Node:
        self._bracketed.add(node)
        return node

    def start(self, *sections: Node | None) -> list[Node]:
        return [section for section in sections if section]

    def implication(self, left: Node, sign: Token, right: Node) -> Node:
        return self._continued(left, lambda own: self._connective("||", sign, self._connective("!", sign, own), right))

    def infix(self, left: Node, sign: Token, right: Node) -> Node:
        if sign == "/":
            return Node("refused", name=_NO_FRACTIONS, at=self.at(sign))
        return self._continued(left, lambda own: self._connective(str(sign), sign, own, right))

    def prefix(self, sign: Token, operand: Node) -> Node:
        return self._connective(str(sign), sign, operand)

    def constant(self, word: Token) -> Node:
        return Node(str(word), at=self.at(word))

    def variable(self, name: Token, arguments: tuple[Node, ...] = ()) -> Node:
        return Node("variable", arguments, str(name), at=self.at(name))

    def condition(self, data: Node) -> Node:
        if data.operator in ("number", "+", "-", "*", "div", "mod", "#") or data.name == _NO_FRACTIONS:
            raise InputError(
                "expected true or false, but found a number; quantitative formulas are not supported", data.at
            )
        return Node("val", (data,), at=data.at)

    def diamond(self, regular: Node, body: Node) -> Node:
        return Node(MODALITIES[0], (regular, body), at=regular.at)

    def box(self, regular: Node, body: Node) -> Node:
        return Node(MODALITIES[1], (regular, body), at=regular.at)

    def bound(self, binder: Callable[[Node], Node], body: Node) -> Node:
        return binder(body)

    def fixed_point(self, kind: Token, name: Token, *parameters: Parameter) -> Callable[[Node], Node]:
        return lambda body: fixed_point(str(kind), str(name), body, self.at(name), parameters)

    def parameter(self, name: Token, sort: str, first: Node) -> Parameter:
        return str(name), sort, first

    def quantifier(self, kind: Token, variables: list[tuple[Token, str]]) -> Callable[[Node], Node]:
        def around(body: Node) -> Node:
            for name, sort in reversed(variables):
                body = replace(self._connective(str(kind), name, body), name=str(name), sort=sort)
            return body

        return around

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

    def explain(self, message: str, at: Span) -> str:
        """The cause is on the line of the error, though the parser may meet it a word or two later."""
        line = at.text.partition("%")[0]
        causes = (cause for pattern, cause in _UNSUPPORTED.items() if re.search(pattern, line))
        if line[at.column - 1 :][:1] in ("+", "*", "-") and re.search(r"\bval\b|\bform\b", self.source.text):
            message += "; quantitative formulas are not supported"
        return next(causes, message)

    def _continued(self, left: Node, extend: Callable[[Node], Node]) -> Node:
        """An operand with what follows it, which goes inside a wide binder at the operand's end."""
        return (self._inside_binder(left, extend) if self._wide else None) or extend(left)

    def _inside_binder(self, node: Node, extend: Callable[[Node], Node]) -> Node | None:
        if node in self._bracketed:
            return None
        if node.operator in QUANTIFIERS:
            return replace(node, operands=(self._continued(node.operands[0], extend),))
        if node.operator in FIXED_POINTS:
            body, *firsts = node.operands
            parameters = [(name, sort, first) for (name, sort), first in zip(node.parameters, firsts, strict=True)]
            return fixed_point(node.operator, node.name, self._continued(body, extend), node.at, parameters)
        if node.operator in ("!", "&&", "||", *MODALITIES) and (last := self._inside_binder(node.operands[-1], extend)):
            return replace(node, operands=(*node.operands[:-1], last))
        return None

    def _connective(self, operator: str, sign: Token, *operands: Node) -> Node:
        return Node(operator, tuple(map(_one_step, operands)), at=self.at(sign))


class _Model(_Mcf):
    noun = "model"
    words: ClassVar[Mapping[str, str]] = {**_Mcf.words, "$END": "the end of the model"}

    def explain(self, message: str, at: Span) -> str:
        return message


def _one_step(node: Node) -> Node:
    if node.operator in REGULAR:
        raise InputError("'!', '&&', '||' and quantifiers apply to single steps; join paths with '+' and '.'", node.at)
    return node
