"""The part of FEEL and JUEL that is understood: comparisons of numbers, strings and truth values, and logic over them.

Any other part of a condition, such as a call, is opaque: a truth value that may be either each time.
"""

import re
from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import cache, reduce
from typing import Any, NamedTuple

import pyparsing as pp

from verify.model.guards import OWN, Expression, Field, Literal, Operation, Sort

OPAQUE = "?"
"""How the names of opaque parts begin."""

_SIGNS = {"=": "==", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "div": "/", "mod": "%"}
_SIGNS |= {"&&": "and", "||": "or", "!": "not"}
_KEYWORDS = "and|or|not|in|between|true|false|null|if|then|else|some|every|satisfies|instance|for|return"
_JUEL_KEYWORDS = "and|or|not|true|false|null|eq|ne|lt|le|gt|ge|div|mod|empty"


class Term(NamedTuple):
    """An operator with its operands, or else `literal`, `name` or `opaque` with a value."""

    sign: str
    operands: tuple["Term", ...] = ()
    value: Any = None


_UNKNOWN = Term("opaque")


def parse(text: str, *, is_feel: bool) -> Term | None:
    """None if it is no expression that the grammar has."""
    try:
        term: Term = _grammar(is_feel).parse_string(text, parse_all=True)[0]
    except (pp.ParseBaseException, RecursionError, ValueError):
        return None
    return term


def is_solvable(term: Term) -> bool:
    """Whether it is free of remainders, powers and division by anything but a number."""
    is_hard = term.sign in ("%", "**") or (term.sign == "/" and term.operands[1].sign != "literal")
    return not is_hard and all(map(is_solvable, term.operands))


@cache
def _grammar(is_feel: bool) -> pp.ParserElement:
    def operators(pattern: str) -> pp.ParserElement:
        return made(pp.Regex(pattern), lambda sign: _SIGNS.get(sign, sign))

    def chain(operand: pp.ParserElement, pattern: str) -> pp.ParserElement:
        return made(operand + (operators(pattern) + operand)[...], _from_the_left)

    def made(element: pp.ParserElement, make: Any) -> pp.ParserElement:
        return element.set_parse_action(lambda found: [make(*found)])

    whole, unary = pp.Forward(), pp.Forward()
    opening, closing, comma = map(pp.Suppress, "(),")
    word = rf"(?!(?:{_KEYWORDS if is_feel else _JUEL_KEYWORDS})\b)(?:[^\W\d]|\$)\w*"
    name = rf"{word}(?: +{word})*" if is_feel else word
    terms = pp.Group(pp.Opt(whole + (comma + whole)[...]), aslist=True)
    atom = (
        made(pp.Regex(r"\d{1,40}(\.\d{1,40})?|\.\d{1,40}"), lambda text: Term("literal", value=Fraction(text)))
        | made(pp.QuotedString('"', "\\") | pp.QuotedString("'", "\\"), lambda text: Term("literal", value=text))
        | made(pp.Regex(r"(true|false)\b"), lambda text: Term("literal", value=text == "true"))
        | made(pp.Regex(r"null\b"), lambda _: _UNKNOWN)
        | made(pp.Regex(rf"(some|every) +{word} +in\b") + whole + pp.Regex(r"satisfies\b") + whole, lambda *_: _UNKNOWN)
        | made(pp.Regex(name), lambda text: Term("name", value=text))
        | made(pp.Suppress("[") + terms + pp.Suppress("]"), lambda items: Term("list", tuple(items)))
        | opening + whole + closing
    )
    suffix = (
        made(pp.Regex(r"\.[^\W\d]\w*"), lambda text: Term("member", value=text))
        | made(opening + terms + closing, lambda items: Term("call", tuple(items)))
        | made(pp.Suppress("[") + whole + pp.Suppress("]"), lambda _: _UNKNOWN)
    )
    primary = made(atom + suffix[...], lambda first, *rest: reduce(_suffixed, rest, first))
    prefix = operators(r"-|!(?!=)|not\b" + r"|empty\b" * (not is_feel))
    unary <<= made(prefix + unary, lambda sign, operand: Term(sign, (operand,))) | primary
    total = chain(chain(unary, r"\*\*|[*/%]|(div|mod)\b"), "[-+]")
    bounds = pp.Char("[](") + total + pp.Suppress("..") + total + pp.Char("[])")
    tests = (
        pp.Regex(r"between\b") + made(total + pp.Suppress("and") + total, lambda a, b: _interval("[", a, b, "]"))
        | pp.Regex(r"in\b") + made(bounds, _interval)
        | pp.Regex(r"in\b") + made(opening + terms + closing, lambda items: Term("list", tuple(items)))
        | pp.Regex(r"in\b") + total
        | operators(r"[=!<>]=|[=<>]|(eq|ne|lt|le|gt|ge)\b") + total
    )
    whole <<= chain(chain(made(total + pp.Opt(tests), _compared), r"&&|and\b"), r"\|\||or\b")
    return whole


def _from_the_left(term: Term, *rest: Any) -> Term:
    for sign, operand in zip(rest[::2], rest[1::2], strict=True):
        term = Term(sign, (term, operand))
    return term


def _suffixed(term: Term, suffix: Term) -> Term:
    if term.sign != "name":
        return _UNKNOWN
    if suffix.sign == "member":
        return Term("name", value=term.value + suffix.value)
    owner, _, method = term.value.rpartition(".")
    if suffix.sign == "call" and len(suffix.operands) == 1:
        (argument,) = suffix.operands
        if method == "equals" and owner and isinstance(argument.value, str):
            return Term("==", (Term("name", value=owner), argument))
        if method == "getVariable" and argument.sign == "literal":
            return Term("name", value=str(argument.value))
    return _UNKNOWN


def _interval(opening: str, low: Term, high: Term, closing: str) -> Term:
    return Term("interval", (low, high), (">=" if opening == "[" else ">", "<=" if closing == "]" else "<"))


def _compared(left: Term, sign: str = "", right: Term = _UNKNOWN) -> Term:
    if sign not in ("in", "between"):
        return Term(sign, (left, right)) if sign else left
    if right.sign == "interval":
        return Term("and", tuple(Term(s, (left, end)) for s, end in zip(right.value, right.operands, strict=True)))
    if right.sign == "list" and right.operands:
        return Term("or", tuple(Term("==", (left, item)) for item in right.operands))
    return _UNKNOWN


class _Untyped(Exception):
    pass


class Typing:
    """Gives variables the sort of the literals with which they are compared. A number is real unless declared whole."""

    def __init__(self, terms: Iterable[Term], integers: Collection[str]) -> None:
        self.sorts: dict[str, Sort] = {}
        self._integers = integers
        for term in terms:
            self._learn(term)

    def condition(self, term: Term) -> Expression:
        try:
            return self._typed(term, Sort.BOOL)
        except _Untyped:
            name = f"{OPAQUE}{len(self.sorts)}"
            self.sorts[name] = Sort.BOOL
            return Field(OWN, name)

    def _learn(self, term: Term) -> None:
        if term.sign in ("==", "!=") and (sort := self._evident(*term.operands)):
            for operand in term.operands:
                if operand.sign == "name":
                    self._variable(operand.value, sort)
        for operand in term.operands:
            self._learn(operand)

    def _evident(self, *terms: Term) -> Sort | None:
        for term in terms:
            if term.sign == "literal":
                return {bool: Sort.BOOL, str: Sort.STRING}.get(type(term.value), Sort.REAL)
            if term.sign not in ("name", "opaque"):
                return Sort.REAL if re.fullmatch(r"[-+*/]", term.sign) else Sort.BOOL
        known = (self.sorts.get(term.value) for term in terms)
        return next((Sort.REAL if sort is Sort.INT else sort for sort in known if sort), None)

    def _variable(self, name: str, sort: Sort) -> bool:
        """Whether the variable has this sort, which it gets if it has none yet."""
        sort = Sort.INT if sort is Sort.REAL and name in self._integers else sort
        return self.sorts.setdefault(name, sort) is sort

    def _typed(self, term: Term, sort: Sort) -> Expression:
        sign, operands = term.sign, term.operands
        if sign == "name" and self._variable(term.value, sort):
            return Field(OWN, term.value)
        if sign == "literal" and self._evident(term) is sort:
            return Literal(term.value, sort)
        if sort is Sort.BOOL and sign in ("and", "or", "not"):
            return Operation(sign, tuple(map(self.condition, operands)))
        if sort is Sort.BOOL and sign in ("==", "!=", "<", "<=", ">", ">="):
            inner = self._evident(*operands) or Sort.REAL if sign in ("==", "!=") else Sort.REAL
            return Operation(sign, tuple(self._typed(operand, inner) for operand in operands))
        divides = sign == "/" and operands[1].sign == "literal" and operands[1].value
        if sort is Sort.REAL and (sign in ("+", "-", "*") or divides):
            return Operation(sign, tuple(self._typed(operand, sort) for operand in operands))
        raise _Untyped
