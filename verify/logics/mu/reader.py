"""Reads formulas in CAAL's syntax, with `not`, `until`, `final`, `loops` and regular modalities added."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from lark import Token

from verify.model.errors import InputError, suggestion
from verify.model.modal import FixedPoint, Formula, Op, Property
from verify.model.source import Excerpt, Source, Span
from verify.text.actions import SILENT_WORDS, unbarred, unquoted
from verify.text.expressions import ExpressionBuilder
from verify.text.files import model_name, source_of

if TYPE_CHECKING:
    from verify.logics.mu.syntax import Node

_ATOMS = {"tt": Op.TRUE, "T": Op.TRUE, "ff": Op.FALSE, "F": Op.FALSE, "final": Op.FINAL, "loops": Op.LOOPS}
_MCRL2_WORDS = re.compile(r"\b(?:true|false|[mn]u|forall|exists|val)\b")
_CAAL_WORDS = re.compile(r"\b(?:tt|ff|and|or|not|until)\b(?![(_])|\b(?i:max|min)\s*=(?!=)|<<|\[\[")
_OUR_WORDS = {"true": "tt", "false": "ff", "&": "and", "|": "or", "!": "not", "~": "not"}


def parse(text: str, path: str = "formula", data: Source | None = None) -> Property:
    """A formula in CAAL's syntax or else in mCRL2's, which is the only one for an `.mcf` file.

    `data` is an mCRL2 model, whose sorts and maps the formula may use.
    """
    source = source_of(path, text)
    if model_name(path).lower().endswith(".mcf"):
        return _from_mcrl2(source, data)
    try:
        formula: Property = _Hml(source, data).parse()
    except InputError:
        if _MCRL2_WORDS.search(text) and not _CAAL_WORDS.search(text):
            return _from_mcrl2(source, data)
        raise
    return formula


def _from_mcrl2(source: Source, data: Source | None) -> Property:
    from verify.logics.mu import mcf
    from verify.logics.mu.translation import Written

    specification = mcf.data_of(data)
    return Written(mcf.parse(source, specification), specification)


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

    def __init__(self, source: Source, data: Source | None) -> None:
        super().__init__(source)
        self.data = data
        self.formula = Formula()
        self.variables: dict[str, int] = {}
        self.regulars: dict[int, Node] = {}
        self.definitions = 0

    def start(self, root: int, *_: int) -> Property:
        defined = [name for name, node in self.variables.items() if self.formula.lefts[node] >= 0]
        for node, (name, at, _depth) in self.formula.variables.items():
            if self.formula.lefts[node] < 0:
                way = _hint(name) or suggestion(name, defined) or f"; add '; {name} max= ...' or '; {name} min= ...'"
                raise InputError(f"the variable '{name}' is not defined{way}", at)
        self.formula.root = root
        if not self.regulars:
            return self.formula
        from verify.logics.mu import mcf
        from verify.logics.mu.translation import WithRegularModalities

        return WithRegularModalities(self.formula, self.regulars, mcf.data_of(self.data))

    def definition(self, name: Token, kind: Token, body: int) -> int:
        node = self._variable(name)
        if name in _ATOMS or self.formula.lefts[node] >= 0:
            raise InputError(f"'{name}' already has a meaning; choose another name", self.at(name))
        self.formula.ops[node], self.formula.lefts[node] = Op.MAX if kind.lower().startswith("max") else Op.MIN, body
        self.formula.variables[node] = FixedPoint(str(name), self.at(name), self.definitions)
        self.definitions += 1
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

    def regular(self, modality: Token, operand: int, first: int = Op.DIAMOND) -> int:
        from verify.logics.mu import mcf

        at = self.at(modality)
        in_place = "\n" * (at.line - 1) + " " * (at.column - 1) + f"{modality}true"
        regular = mcf.parse(Excerpt(self.source.path, in_place, original=self.source)).operands[0]
        if regular.operator == "true" and "true" in modality:
            regular = replace(regular, operator="label", name="true")  # Any action, unless one has this name.
        node = self.formula.add(first + modality.startswith("["), operand)
        self.regulars[node] = regular
        return node

    def weak_regular(self, modality: Token, operand: int) -> int:
        at = self.at(modality)
        if at.text[: at.column - 1].rstrip()[-1:] not in (modality[0], ""):
            raise InputError("a weak modality has two brackets of the same kind, as in <<a>> or [[a]]", at)
        return self.regular(modality, operand, Op.WEAK_DIAMOND)

    def atom(self, name: Token) -> int:
        return self.formula.add(_ATOMS[name]) if name in _ATOMS else self._variable(name)

    def actions(self, *tokens: Token) -> int:
        named = [self._action(token) for token in tokens if token.type != "ANY"]
        return self.formula.modality(frozenset(named) if len(named) == len(tokens) else None)

    def explain(self, message: str, at: Span) -> str:
        return message + _hint(at.text[at.column - 1 :][: at.length])

    def _action(self, token: Token) -> str | None:
        text = str(token) if token[0] == '"' else unbarred(token)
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
            self.formula.variables[self.variables[name]] = FixedPoint(name, self.at(token), 0)
        return self.variables[name]


def _hint(word: str) -> str:
    return f"; write '{_OUR_WORDS[word]}'" if word in _OUR_WORDS else ""
