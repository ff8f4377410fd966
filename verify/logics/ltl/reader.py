"""Reads LTL. Spin's `[] <> && || V` are accepted, and so is a run such as `GF`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from lark import Token

from verify.logics.ltl.formula import DEADLOCK, FINAL, Compound, Does, Formula, Is, IsIn
from verify.text.expressions import ExpressionBuilder
from verify.text.files import source_of

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_SPELLINGS = {"[]": "G", "<>": "F", "&&": "&", "||": "|", "V": "R", "not": "!", "and": "&", "or": "|"}
_SPELLINGS |= {"□": "G", "◇": "F", "¬": "!", "∧": "&", "\u2228": "|", "→": "->", "↔": "<->"}


def parse(text: str) -> Formula:
    reader = _Ltl(source_of("formula", text))
    formula: Formula = reader.flattened(reader.parse(), ("&", "|"))
    return formula


class _Ltl(ExpressionBuilder):
    grammar = "ltl"
    words: ClassVar[Mapping[str, str]] = {
        "ATOM": "an action, Party@state or a formula in brackets",
        "RPAR": "an operator or ')'",
        "$END": "an operator or the end of the formula",
    }

    def infix(self, left: Formula, sign: Token, right: Formula) -> Formula:
        return self.prefix(sign, left, right)

    def prefix(self, sign: Token, *operands: Formula) -> Formula:
        return Compound(_SPELLINGS.get(sign, str(sign)), operands, self.at(sign))

    def temporal(self, signs: Token, operand: Formula) -> Formula:
        at = self.at(signs)
        for offset in reversed(range(len(signs))):
            operand = Compound(signs[offset], (operand,), replace(at, column=at.column + offset, length=1))
        return operand

    def atom(self, token: Token) -> Formula:
        word, at = str(token), self.at(token)
        if word in ("true", "false"):
            return Compound(word, (), at)
        if place := re.fullmatch(f'(?P<party>{_QUOTED}|[^"@]+)@(?P<state>.+)', word, re.DOTALL):
            return IsIn(_unquoted(place["party"]), _unquoted(place["state"]), at)
        return Is(word, at) if word in (FINAL, DEADLOCK) else Does(_unquoted(word), at)


def _unquoted(text: str) -> str:
    return re.sub(_QUOTED, lambda quoted: re.sub(r"\\(.)", r"\1", quoted[1]), text)
