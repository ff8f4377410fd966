"""Reads formulas in CAAL's syntax, with `not`, `until`, `final` and `loops` added."""

from collections.abc import Mapping
from typing import ClassVar

from lark import Token

from verify.model.errors import InputError, suggestion
from verify.model.modal import Formula, Op
from verify.model.source import Source, Span
from verify.text.actions import SILENT_WORDS, unquoted
from verify.text.expressions import ExpressionBuilder
from verify.text.files import source_of

_ATOMS = {"tt": Op.TRUE, "T": Op.TRUE, "ff": Op.FALSE, "F": Op.FALSE, "final": Op.FINAL, "loops": Op.LOOPS}
_OUR_WORDS = {"true": "tt", "false": "ff", "&": "and", "|": "or", "!": "not", "~": "not"}


def parse(text: str) -> Formula:
    formula: Formula = _Hml(source_of("formula", text)).parse()
    return formula


class _Hml(ExpressionBuilder):
    """A rule's value is its node in the formula, and that of `actions` its modality."""

    grammar = "hml"
    words: ClassVar[Mapping[str, str]] = {
        "LPAR": "a formula",
        "ANY": "an action or '-'",
        "MORETHAN": "'>'",
        "RSQB": "']'",
        "LESSTHAN": "'<'",
        "RPAR": "'and', 'or' or ')'",
        "NAME": "a definition such as 'X max= ...', or the end",
        "$END": "'and', 'or', ';' or the end",
        "FIXED_POINT": "'max=' or 'min='",
    }

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.formula = Formula()
        self.variables: dict[str, int] = {}

    def start(self, root: int, *_: int) -> Formula:
        defined = [name for name, node in self.variables.items() if self.formula.lefts[node] >= 0]
        for node, (name, at) in self.formula.variables.items():
            if self.formula.lefts[node] < 0:
                way = _hint(name) or suggestion(name, defined) or f"; add '; {name} max= ...' or '; {name} min= ...'"
                raise InputError(f"the variable '{name}' is not defined{way}", at)
        self.formula.root = root
        return self.formula

    def definition(self, name: Token, kind: Token, body: int) -> int:
        node = self._variable(name)
        if name in _ATOMS or self.formula.lefts[node] >= 0:
            raise InputError(f"'{name}' already has a meaning; choose another name", self.at(name))
        self.formula.ops[node], self.formula.lefts[node] = Op.MAX if kind.lower().startswith("max") else Op.MIN, body
        self.formula.variables[node] = (str(name), self.at(name))
        return node

    def either(self, left: int, right: int) -> int:
        return self.formula.add(Op.OR, left, right)

    def both(self, left: int, right: int) -> int:
        return self.formula.add(Op.AND, left, right)

    def until_step(self, left: int, kind: int, right: int) -> int:
        return self.formula.add(Op.UNTIL, left, right, kind)

    def negation(self, operand: int) -> int:
        return self.formula.add(Op.NOT, operand)

    def diamond(self, kind: int, operand: int) -> int:
        return self.formula.add(Op.DIAMOND, operand, kind=kind)

    def box(self, kind: int, operand: int) -> int:
        return self.formula.add(Op.BOX, operand, kind=kind)

    def weak_diamond(self, kind: int, operand: int) -> int:
        return self.formula.add(Op.WEAK_DIAMOND, operand, kind=kind)

    def weak_box(self, kind: int, operand: int) -> int:
        return self.formula.add(Op.WEAK_BOX, operand, kind=kind)

    def atom(self, name: Token) -> int:
        return self.formula.add(_ATOMS[name]) if name in _ATOMS else self._variable(name)

    def actions(self, *tokens: Token) -> int:
        named = [self._action(token) for token in tokens if token.type != "ANY"]
        return self.formula.modality(frozenset(named) if len(named) == len(tokens) else None)

    def explain(self, message: str, at: Span) -> str:
        return message + _hint(at.text[at.column - 1 :][: at.length])

    def _action(self, token: Token) -> str | None:
        text = str(token)
        if text in SILENT_WORDS:
            return None
        if text.removeprefix("'") in SILENT_WORDS:
            raise InputError(f"the silent action has no complement; write {text[1:]}", self.at(token))
        action = unquoted(text) if text[0] == '"' else text
        if action not in self.formula.mentions:
            self.formula.mentions[action] = self.at(token)
        return action

    def _variable(self, token: Token) -> int:
        if (name := str(token)) not in self.variables:
            self.variables[name] = self.formula.add(Op.MIN)
            self.formula.variables[self.variables[name]] = (name, self.at(token))
        return self.variables[name]


def _hint(word: str) -> str:
    return f"; write '{_OUR_WORDS[word]}'" if word in _OUR_WORDS else ""
