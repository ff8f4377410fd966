"""Reads and writes guards."""

import re
from collections.abc import Container, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any, ClassVar

from lark import Token

from verify.model.errors import InputError
from verify.model.guards import ConditionName, Else, Expression, Field, Literal, Local, Operation, Sort
from verify.model.source import Source, Span
from verify.text.expressions import ExpressionBuilder

_WORD = r"[\w\u0300-\u036f\u0900-\u0eff]+"
_TRUTHS = ("true", "false", "True", "False", "TRUE", "FALSE")
_KEYWORDS = ("and", "or", "not", "else", *_TRUTHS)
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_SPELLINGS = {"||": "or", "&&": "and", "!": "not", "=": "==", "≠": "!=", "≤": "<=", "≥": ">="}
_LEVELS = {"or": 0, "and": 1, "not": 2, **dict.fromkeys(_COMPARISONS, 3), "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}
_FUNCTIONS = {"floor": 1, "if": 3}
_TIGHTEST = 6
_MOST_DIGITS = 1000


def parse(at: Span, conditions: Container[str] = ()) -> Expression:
    """The guard whose text is this stretch of a line."""
    reader = _Guard(at, conditions)
    guard: Expression = reader.flattened(reader.parse(), ("and", "or"), ("+", "-", "*", "/", "%"))
    return guard


def write(expression: Expression, level: int = 0) -> str:
    """Text that reads back as the expression, in brackets if it binds more loosely than `level`."""
    match expression:
        case Literal(bool(value)):
            return str(value).lower()
        case Literal(str(value)):
            return '"' + re.sub(r'(["\\])', r"\\\1", value).replace("\n", "\\n") + '"'
        case Literal(value, sort):
            return _number(Fraction(value), sort)
        case Field(message, name):
            return f"{message if re.fullmatch(_WORD, message) else _quoted(message)}.{_quoted(name)}"
        case ConditionName(name):
            return _quoted(name)
        case Local(name):
            return f"${_quoted(name)}"
        case Else():
            return "else"
        case Operation("if" | "floor" as function, operands):
            return f"{function}({', '.join(map(write, operands))})"
        case Operation("-", (operand,)):
            return f"-{write(operand, _TIGHTEST)}"
        case Operation("not", (operand,)):
            text = f"not {write(operand, _TIGHTEST)}"
        case Operation(operator, (first, *others)):
            own = _LEVELS[operator]
            left = write(first, own + (operator in _COMPARISONS))
            text = f" {operator} ".join([left, *(write(other, own + 1) for other in others)])
    return f"({text})" if _LEVELS[expression.operator] < level else text


def _quoted(name: str) -> str:
    plain = re.fullmatch(_WORD, name) and not name[0].isdecimal() and name not in _KEYWORDS
    return name if plain else "`" + re.sub(r"([`\\])", r"\\\1", name).replace("\n", "\\n") + "`"


def _number(value: Fraction, sort: Sort) -> str:
    if value.denominator == 1:
        return f"{value}{'.0' * (sort is Sort.REAL)}"
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if Fraction(decimal) == value else f"({value.numerator} / {value.denominator})"


class _Guard(ExpressionBuilder):
    grammar = "guards"
    noun = "guard"
    words: ClassVar[Mapping[str, str]] = {
        "NAME": "a value, a field such as Order.amount, or a condition",
        "RPAR": "an operator or ')'",
        "$END": "an operator or the end of the guard",
    }

    def __init__(self, whole: Span, conditions: Container[str]) -> None:
        super().__init__(Source(whole.source.path, whole.text[whole.column - 1 :][: whole.length]))
        self.whole, self.conditions = whole, conditions

    def at(self, token: Token) -> Span:
        return Span(self.whole.source, self.whole.line, self.whole.column + (token.column or 1) - 1, len(token))

    def infix(self, left: Expression, sign: Token, right: Expression) -> Expression:
        return self.prefix(sign, left, right)

    def prefix(self, sign: Token, *operands: Expression) -> Expression:
        return Operation(_SPELLINGS.get(sign, str(sign)), operands, self.at(sign))

    def comparisons(self, *parts: Any) -> Expression:
        """`a < b < c` is two comparisons."""
        links = [self.prefix(sign, *pair) for sign, pair in zip(parts[1::2], pairwise(parts[::2]), strict=True)]
        return links[0] if len(links) == 1 else Operation("and", tuple(links), links[0].at)

    def number(self, digits: Token) -> Expression:
        text, at = str(digits), self.at(digits)
        if len(text) > _MOST_DIGITS:
            raise InputError(f"this number is too long; the most is {_MOST_DIGITS:,} digits", at)
        return Literal(int(text), Sort.INT, at) if text.isdigit() else Literal(Fraction(text), Sort.REAL, at)

    def string(self, text: Token) -> Expression:
        return Literal(_unquoted(text), Sort.STRING, self.at(text))

    def field(self, text: Token) -> Expression:
        message, name = re.findall(r"`(?:[^`\\]|\\.)+`|[^.]+", text)
        return Field(_unquoted(message), _unquoted(name), self.at(text))

    def local(self, text: Token) -> Expression:
        return Local(_unquoted(text[1:]), self.at(text))

    def call(self, function: Token, *operands: Expression) -> Expression:
        if _FUNCTIONS.get(function) != len(operands):
            raise InputError("the functions are floor(number) and if(test, then, otherwise)", self.at(function))
        return Operation(str(function), operands, self.at(function))

    def name(self, word: Token) -> Expression:
        if word in _TRUTHS and (word.islower() or word not in self.conditions):
            return Literal(word.lower() == "true", Sort.BOOL, self.at(word))
        return Else(self.at(word)) if word == "else" else ConditionName(_unquoted(word), self.at(word))


def _unquoted(text: str) -> str:
    if text[0] not in "`\"'":
        return str(text)
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text[1:-1])
