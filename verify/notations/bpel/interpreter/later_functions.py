"""The functions of XPath 2.0, which lxml lacks. Their result follows from their arguments, so it may not be guessed."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.world import Uncomputed

NAMESPACE = "http://www.w3.org/2005/xpath-functions"
_PLAIN_PATTERN = re.compile(r"(?:[\w |^$.]|\[\^?[\w-]+\]|\\[d.]|(?<![*+?|^])(?<=.)[*+?])*")
"""The regular expressions that Python reads as XML Schema does."""


def _matches(text: str, pattern: str) -> bool:
    try:
        if _PLAIN_PATTERN.fullmatch(pattern) and "\n" not in text:
            return bool(re.search(pattern, text))
    except re.error:
        pass
    raise Uncomputed


_ON_TEXTS: dict[tuple[str, int], Callable[..., nodes.Simple]] = {
    ("upper-case", 1): str.upper,
    ("lower-case", 1): str.lower,
    ("ends-with", 2): str.endswith,
    ("matches", 2): _matches,
    ("compare", 2): lambda a, b: float((a > b) - (a < b)),
    ("abs", 1): lambda a: abs(nodes.number(a)),
    ("data", 1): str,
}
_FIELDS = ("year", "years", "month", "months", "day", "days", "hours", "minutes", "seconds", "timezone")
NAMES = frozenset(
    {
        *(name for name, _ in _ON_TEXTS),
        *("exists", "empty", "string-join", "replace", "tokenize", "avg", "min", "max", "distinct-values"),
        *("index-of", "subsequence", "reverse", "deep-equal"),
        *(f"{field}-from-{whole}" for field in _FIELDS for whole in ("date", "dateTime", "time", "duration")),
    }
)


def called(name: str, arguments: Sequence[Any]) -> nodes.Simple:
    """Raises `Uncomputed` for the rest, and where the answer depends on how an engine types a variable."""
    if name in ("exists", "empty") and len(arguments) == 1 and isinstance(arguments[0], list):
        return bool(arguments[0]) == (name == "exists")
    function = _ON_TEXTS.get((name, len(arguments)))
    if function is None or any(isinstance(one, list) and len(one) != 1 for one in arguments):
        raise Uncomputed
    values = (one[0] if isinstance(one, list) else one for one in arguments)
    return function(*(nodes.string(one) if isinstance(one, nodes.Simple) else nodes.text_of(one) for one in values))
