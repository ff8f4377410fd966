"""How an action is spelled in CCS and in HML: bare if it is a plain name, and else in double quotes."""

import re
import unicodedata

from verify.model.actions import canonical
from verify.model.lts import TAU

SILENT_WORDS = (TAU, "\u03c4")
_PLAIN = re.compile(r"'?[^\W\d][\w'?!#^-]*")


def spelled(action: str | None) -> str:
    """None is the silent action."""
    if action is None:
        return TAU
    return action if _PLAIN.fullmatch(action) and action.removeprefix("'") not in SILENT_WORDS else quoted(action)


def unbarred(name: str) -> str:
    """`'a` for an output that is pasted from a paper, with an overline or a modifier letter for its apostrophe."""
    if name.isascii():
        return str(name)
    plain = unicodedata.normalize("NFC", name.replace("\u0305", "").removeprefix("\u02bc"))
    return plain if plain == name else f"'{plain.removeprefix(chr(39))}"


def quoted(action: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", action) + '"'


def unquoted(text: str) -> str:
    return canonical(re.sub(r"\\(.)", r"\1", text[1:-1]))
