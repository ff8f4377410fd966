"""Lark, set up once for all our notations, with syntax errors in the user's words."""

import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Literal

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lexer import PatternStr

from verify.model.context import holding
from verify.model.errors import InputError, listing
from verify.model.progress import spend
from verify.model.source import Source, Span
from verify.text.files import NOT_UTF8, UNDECODABLE, plain_letters

_WORK_PER_CHARACTER = 2
_building: ContextVar["Builder"] = ContextVar("building")
_parsers: dict[type["Builder"], Lark] = {}


class Builder:
    """Builds a model while the parser runs, so that no parse tree is made and depth costs no stack.

    Each rule of the grammar calls the method of its name with its children as arguments.
    """

    grammar: ClassVar[str]
    """The stem of a file in `grammars/`."""
    words: ClassVar[Mapping[str, str]]
    """What the user calls each terminal. One that is left out goes by its text, if that is fixed."""
    noun: ClassVar[str] = "file"
    """What the user calls the whole text."""
    lexer: ClassVar[Literal["contextual", "basic"]] = "contextual"
    """A notation whose tokens mean the same everywhere starts sooner with `basic`, which compiles one pattern."""

    def __init__(self, source: Source) -> None:
        text = plain_letters(source.text)
        self.source = source if text == source.text else replace(source, text=text)

    def at(self, token: Token) -> Span:
        return Span(self.source, token.line or 1, token.column or 1, len(token))

    def parse(self) -> Any:
        """The value of the start rule."""
        parser = _parsers.get(type(self)) or _parsers.setdefault(type(self), _parser(type(self)))
        spend(_WORK_PER_CHARACTER * len(self.source.text))
        try:
            with holding(_building, self):
                return parser.parse(self.source.text)
        except (UnexpectedCharacters, UnexpectedToken) as error:
            raise self._syntax_error(error) from None

    def _syntax_error(self, error: UnexpectedCharacters | UnexpectedToken) -> InputError:
        if isinstance(error, UnexpectedCharacters):
            word = re.match(r"\w+", self.source.text[error.pos_in_stream :])
            token = Token("", word[0] if word else error.char, 0, error.line, error.column)
            found = f"'{token}'" if token.isprintable() or token == "\0" else f"U+{ord(error.char):04X}"
        elif (token := error.token).type == "$END":
            token, found = Token("", "", 0, token.line, token.end_column), f"the end of the {self.noun}"
        else:
            found = f"'{token.splitlines()[0]}'" if token.strip() else "the end of the line"
        at = self.at(token)
        if UNDECODABLE in found or "\0" in found:
            return InputError(NOT_UTF8, at)
        expected = self.expected(error.interactive_parser.accepts())  # type: ignore[no-untyped-call]
        return InputError(self.explain(f"expected {expected}, but found {found}", at), at)

    def expected(self, terminals: set[str]) -> str:
        """The user's words for the terminals that could have come next."""
        known = _parsers[type(self)].terminals
        words = {t.name: f"'{t.pattern.value}'" for t in known if isinstance(t.pattern, PatternStr)} | dict(self.words)
        wanted = sorted({words[name] for name in terminals if words.get(name)}, reverse=True)
        return listing(wanted, len(wanted), last=" or ") or "nothing more"

    def explain(self, message: str, at: Span) -> str:
        """The message of a syntax error. A notation overrides this to name the mistakes that it knows."""
        return message


class _Callbacks:
    """Lark binds its callbacks once. These pass each rule on to the builder that is at work."""

    def __init__(self, builder: type[Builder]) -> None:
        self._builder = builder

    def __getattr__(self, rule: str) -> Callable[[list[Any]], Any]:
        if rule.startswith("_"):
            raise AttributeError(rule)  # Lark inlines these rules, and a builder's private methods are not rules.
        method = getattr(self._builder, rule)
        return lambda children: method(_building.get(), *children)


def _parser(builder: type[Builder]) -> Lark:
    """The tables are cached beside Python's own compiled files, where that is allowed: they are code too."""
    folder = Path(import_module("verify.grammars").__path__[0])
    grammar = (folder / f"{builder.grammar}.lark").read_text("utf-8")
    tables = folder / "__pycache__" / f"{builder.grammar}.tables"
    return Lark(grammar, parser="lalr", lexer=builder.lexer, transformer=_Callbacks(builder), cache=str(tables))
