"""`--map` files: a line `choreography name = process name`, with `#` comments."""

from typing import NamedTuple

from verify.model.errors import InputError
from verify.model.source import Source, Span
from verify.text.files import NOT_UTF8, UNDECODABLE


class Binding(NamedTuple):
    choreography: str
    process: str
    at: Span


def parse(source: Source) -> list[Binding]:
    bindings = []
    for number, line in enumerate(source.lines, 1):
        text = line.partition("#")[0]
        if not text.strip():
            continue
        at = source.statement(number)
        if UNDECODABLE in text:
            raise InputError(NOT_UTF8, at)
        # The last sign is the one that binds, since a guard's expression may hold others.
        left, _, right = (" ".join(part.split()) for part in text.rpartition("="))
        if not (left and right):
            raise InputError("write each line as 'choreography name = process name'", at)
        bindings.append(Binding(left, right, at))
    return bindings
