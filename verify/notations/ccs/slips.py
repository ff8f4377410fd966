"""Spellings that are legal CCS, but would not mean what their author did."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping

from verify.model.errors import InputError, suggestion
from verify.model.source import Span

_MACRON = "\u0304"
_MOST_DOUBTS = 5


def refuse_other_complements(spelt: Mapping[str, Span], used: Collection[str], restricted: Collection[str]) -> None:
    """An output that is marked by a macron or by `!` would be a new action, which meets nothing."""
    for action, at in spelt.items():
        letters = unicodedata.normalize("NFD", action)
        if _MACRON in letters:
            plain = unicodedata.normalize("NFC", letters.replace(_MACRON, ""))
            if plain in used or plain in restricted or letters.count(_MACRON) == sum(map(str.isalpha, plain)):
                problem = f"the bar makes '{action}' a name of its own, and not the output on '{plain}'"
                raise InputError(f'{problem}; write \'{plain} for the output, or "{action}" for the name', at)
        stem = action[:-1]
        is_pair = f"{stem}!" in used and f"{stem}?" in used
        if action[-1] in "!?" and stem in restricted and action not in restricted and (is_pair or stem not in used):
            problem = f"'{action}' is a name of its own here, so restricting '{stem}' does not touch it"
            way = f"write '{stem} to send and {stem} to receive, or use pseuCo's CCS, which defines with ':='"
            raise InputError(f"{problem}; {way}", at)


def doubts(used: Collection[str], restricted: Mapping[str, Span]) -> Iterator[str]:
    free = [name for name in used if name not in restricted]
    for name in [name for name in restricted if name not in used][:_MOST_DOUBTS]:
        way = suggestion(name, free)
        yield f"{restricted[name]} restricts '{name}', which no action uses{way if way.endswith('?') else '.'}"
    for name in sorted(name for name in used if name.endswith("!") and f"{name[:-1]}?" in used)[:1]:
        yield f"'{name}' and '{name[:-1]}?' are two names that never meet; the output on {name[:-1]} is '{name[:-1]}."
