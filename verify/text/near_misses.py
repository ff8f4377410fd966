"""The conditions that differ from a given one by a slip of the pen, in any language that compares with `<` and `=`."""

import re
from collections.abc import Iterable, Iterator

_CONSTANT = r"""(?P<text>"[^"]*"|'[^']*')|(?P<number>(?<![\w.])\d+(?:\.\d+)?)"""
_TOKEN = re.compile(_CONSTANT + r"|->|[<>=!]=|[<>=]|\b(?:and|or)\b|&&|\|\|")
_INSTEAD = {
    "<": ("<=", ">", ">="),
    ">": (">=", "<", "<="),
    "<=": ("<", ">", ">="),
    ">=": (">", "<", "<="),
    "=": ("!=", "<=", ">="),
    "==": ("!=", "<=", ">="),
    "and": ("or",),
    "or": ("and",),
    "&&": ("||",),
    "||": ("&&",),
}
_WIDENING = {("<", "<="), (">", ">=")}


def constants_in(condition: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(condition) if token.lastgroup]


def near_misses(condition: str, constants: Iterable[str] = (), equals: str = "==") -> Iterator[tuple[str, float]]:
    """Each has one other operator, or one of the other `constants`, and a cost that grows with its unlikelihood."""
    constants = list(dict.fromkeys(constants))
    for token in _TOKEN.finditer(condition):
        before, old, after = condition[: token.start()], token[0], condition[token.end() :]
        if token.lastgroup:
            alike = (new for new in constants if new != old and new[0].isdigit() == old[0].isdigit())
            yield from ((before + new + after, 1.0) for new in alike)
        for new in (equals,) if old == "!=" else _INSTEAD.get(old, ()):
            if new[0] not in "<>" or after.lstrip()[:1] not in ("'", '"'):
                yield before + new + after, 0.0 if (old, new) in _WIDENING else 1.0
