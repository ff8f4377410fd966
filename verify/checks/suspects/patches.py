"""Where automata do not fit each other, the search of `patch` finds changes of any size, new states included."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher

from verify.checks.edits.patching import patch
from verify.checks.suspects.clues import Scene
from verify.model.errors import InputError, LimitReached, listing
from verify.model.repairs import Change, Repair, Slip
from verify.model.settings import Settings
from verify.model.source import Span
from verify.notations.notation import Document, PartyNotation

_EFFORT = 5_000
_MOST_STATES = 2_000
_MOST_LINES = 8
"""A longer patch cannot be told in a sentence."""


def patches(model: Document, scene: Scene) -> Iterator[Repair]:
    """For the model's party, the least conformant change that makes it interoperable with all the others."""
    if not (isinstance(model.notation, PartyNotation) and model.notation.is_native):
        return
    for party in scene.cast.of(model):
        partners = [one[other.name] for one in scene.tested for other in scene.cast.of(one) if other is not party]
        with suppress(InputError, LimitReached):
            found = patch(model[party.name], partners, None, None, _EFFORT, Settings(max_states=_MOST_STATES))
            places = [step.at for step in party.transitions if step.at]
            if places and "patched" in found.fields:
                yield from _as_repair(min(places, key=scene.clues(model).of_line), found.fields["patched"])


def _as_repair(nearest: Span, patched: str) -> Iterator[Repair]:
    """Its place is the first line that it drops, or else the party's `nearest` to the fault."""
    source, after = nearest.source, patched.split("\n")
    stretches = [one[1:] for one in SequenceMatcher(None, source.lines, after).get_opcodes() if one[0] != "equal"]
    dropped = [f"'{line.strip()}'" for start, end, *_ in stretches for line in source.lines[start:end]]
    added = [f"'{line.strip()}'" for *_, start, end in stretches for line in after[start:end]]
    if 0 < len(dropped + added) <= _MOST_LINES:
        line = next((start + 1 for start, end, *_ in stretches if end > start), nearest.line)
        parts = (
            f"{verb} {listing(lines, _MOST_LINES)}"
            for verb, lines in (("dropping", dropped), ("adding", added))
            if lines
        )
        at, change = Span(source, line, 1, len(source.line(line))), Change(0, len(source.text), patched)
        yield Repair(at, Slip.OMISSION, ", and ".join(parts), len(dropped + added) / 2, [change])
