"""One-step edits of how CCS processes are put together: a channel more or less in a restriction, and `|` for `+`."""

import re
from collections.abc import Iterator, Sequence

from verify.model.automaton import Direction
from verify.model.repairs import DOUBT, Change, Clues, Repair, Slip, replacing
from verify.model.source import Span
from verify.notations.ccs.terms import Choice, Prefix, Reference, Restriction, Term, channel, complement


def of_restriction(restriction: Restriction, start: Span, below: Sequence[Term], clues: Clues) -> Iterator[Repair]:
    """It stands in the definition at `start`. The terms `below` are all that its process can become."""
    yield from _made_parallel(restriction.term)
    if not (written := _written(restriction.channels, start)):
        return
    actions = dict.fromkeys(term.action for term in below if isinstance(term, Prefix) and term.action)
    names, at = _names(written[1]), start.source.span(written.start(1) - 1, len(written[1]) + 2)
    expected = {complement(a.message) if a.direction is Direction.SEND else a.message for a in clues.meant}

    def edit(slip: Slip, doing: str, new: Sequence[str]) -> Repair:
        return Repair(at, slip, doing, DOUBT / 2, [Change(*written.span(1), ", ".join(new))])

    for name in dict.fromkeys(map(channel, actions)):
        uses = {name, complement(name)}
        if name not in names and uses <= actions.keys():
            yield edit(Slip.OMISSION, f"adding {name} to the restricted channels", [*names, name])
        elif name in names and uses & expected & actions.keys():
            yield edit(Slip.EXCESS, f"taking {name} out of the restricted channels", [n for n in names if n != name])


def _made_parallel(term: Term) -> Iterator[Repair]:
    """A restriction is there for processes that talk to each other, which alternatives cannot."""
    options = term.options if isinstance(term, Choice) else ()
    places = [option.at for option in options if isinstance(option, Reference) and option.at]
    if places and len(places) == len(options):
        start, end = replacing(places[0], "").start, replacing(places[-1], "").end
        change = Change(start, end, places[0].source.text[start:end].replace("+", "|"))
        yield Repair(places[0], Slip.KIND, "writing | instead of +", 0.0, [change])


def _written(channels: frozenset[str] | Reference, start: Span) -> re.Match[str] | None:
    """The list between the braces."""
    text, braces = start.source.text, r"\{([^{}]*)\}"
    if isinstance(channels, Reference):
        return re.search(rf"\bset\s+{re.escape(channels.name)}\s*=\s*{braces}", text)
    lists = re.compile(braces).finditer(text, replacing(start, "").start)
    return next((found for found in lists if channels == {*map(channel, _names(found[1]))}), None)


def _names(listed: str) -> list[str]:
    return listed.replace(",", " ").split()
