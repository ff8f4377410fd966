"""Reads LTL. Spin's signs and words are accepted, and so is a run such as `GF`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from lark import Token

from verify.logics.ltl.formula import DEADLOCK, FINAL, Compound, Does, Formula, Is, IsIn
from verify.model.lts import TAU
from verify.model.source import Excerpt
from verify.text.actions import SILENT_WORDS, unbarred
from verify.text.expressions import ExpressionBuilder
from verify.text.files import source_of

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_SPELLINGS = {"[]": "G", "<>": "F", "&&": "&", "||": "|", "V": "R", "not": "!", "and": "&", "or": "|"}
_SPELLINGS |= {"□": "G", "◇": "F", "¬": "!", "∧": "&", "\u2228": "|", "→": "->", "↔": "<->", "/\\": "&", "\\/": "|"}
_PREFIX_WORDS = {"always": "G", "eventually": "F", "next": "X"}
_INFIX_WORDS = {
    "until": "U",
    "stronguntil": "U",
    "weakuntil": "W",
    "release": "R",
    "implies": "->",
    "equivalent": "<->",
}
_WORD = re.compile(rf"{_QUOTED}|<->|->|(?:[\w'#^@?]|[.-](?=\w))+|\S")
_STARTS_OPERAND = re.compile(r"""[\w'"?(!¬□◇\[]|<(?!-)""")
_INFIXES = ("U", "W", "R", "V", "and", "or")


def parse(text: str) -> Formula:
    source = source_of("formula", text)
    reader = _Ltl(Excerpt(source.path, _with_signs(source.text), original=source))
    formula: Formula = reader.flattened(reader.parse(), ("&", "|"))
    return formula


def _with_signs(text: str) -> str:
    """With a sign in place of each of Spin's words that stands where an action of that name could not."""
    words = list(_WORD.finditer(text))
    after_operand = False
    for index, word in enumerate(words):
        spelling, following = word[0], [later[0] for later in words[index + 1 : index + 3]]
        sign = _INFIX_WORDS.get(spelling) if after_operand and text[word.start() - 1] != "!" else None
        if not after_operand and spelling in _PREFIX_WORDS and following and _starts_operand(*following):
            sign = _PREFIX_WORDS[spelling]
        if sign:
            text = text[: word.start()] + sign.ljust(len(spelling)) + text[word.end() :]
        is_operator = sign or spelling in (*_INFIXES, "not") or re.fullmatch("[GFX]+", spelling)
        is_suffix = after_operand and word.start() == words[index - 1].end() and spelling == "!"
        after_operand = (
            is_suffix or spelling in (")", "]") if not re.match(r"""[\w'"?]""", spelling) else not is_operator
        )
        if spelling == "]" and words[index - 1][0] == "[":
            after_operand = False
    return text


def _starts_operand(word: str, following: str = "") -> bool:
    if word in _INFIX_WORDS:
        return not (_STARTS_OPERAND.match(following) and following not in (*_INFIXES, *_INFIX_WORDS))
    return word not in _INFIXES and bool(_STARTS_OPERAND.match(word))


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
            return IsIn(_name(place["party"]), _name(place["state"]), at)
        return Is(word, at) if word in (FINAL, DEADLOCK) else Does(_action(word), at)


def _name(text: str) -> str:
    """Arguments are spelled as in `Sending[0, 1]`."""
    return _unquoted(text) if text[0] == '"' else re.sub(r"\s*,\s*", ", ", text)


def _action(word: str) -> str:
    return TAU if word in SILENT_WORDS else _unquoted(word) if '"' in word else unbarred(word)


def _unquoted(text: str) -> str:
    return re.sub(_QUOTED, lambda quoted: re.sub(r"\\(.)", r"\1", quoted[1]), text)
