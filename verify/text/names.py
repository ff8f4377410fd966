"""How the name of a party, a state or a message is spelled in automata."""

import re

_WORD = re.compile(r"\w[\w']*(?:[.-][\w']+)*")


def name(text: str) -> str:
    """A name, in quotes if it is not a word."""
    if _WORD.fullmatch(text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", re.sub(r"[\r\n]", " ", text)) + '"'
