"""Which actions a name given to `--hide` or `--final` stands for, and what is left of an action once it is hidden."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from verify.model.actions import canonical, parts_of

_ARGUMENTS = re.compile(r'\(| [!?]|[!?](?:-?[0-9]+|true|false|".*"|)$')


def matches(name: str, action: str, *, as_pattern: bool = False) -> bool:
    """Whether the name stands for the action, or for a part of it if it is a multi-action.

    `a` stands for `a`, `'a`, `a(1)`, `a !1`, `a!1`, `Peer!a` and `Peer?a`. A name with a `*` is a shell pattern.
    Since `?` and `[` also occur in actions, they make one only `as_pattern`.
    """
    return canonical(name) == action or any(_names(name, part, as_pattern) for part in parts_of(action))


def remainder(action: str, names: Iterable[str], patterns: Collection[str] = ()) -> str | None:
    """The parts of the action for which none of the names stands, or None if it is silent without them."""
    parts = parts_of(action)
    for name in names:
        parts = [] if canonical(name) == action else [p for p in parts if not _names(name, p, name in patterns)]
    return "|".join(parts) or None


def _names(name: str, action: str, as_pattern: bool) -> bool:
    name, action = name.removeprefix("'"), action.removeprefix("'")
    spellings = (action, _ARGUMENTS.split(action, 1)[0])
    if as_pattern or "*" in name:
        return any(fnmatchcase(text, f"{peer}{name}") for text in spellings for peer in ("", "*[?!]"))
    return any(text == name or text.endswith((f"!{name}", f"?{name}")) for text in spellings)
