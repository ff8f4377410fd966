"""The prompt of `verify simulate`. It talks on standard error, which leaves standard output to the result."""

import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from verify.cli import progress
from verify.cli.endings import say, tamed
from verify.graphs.stepwise import Stepwise
from verify.model.errors import InputError, listing, suggestion
from verify.model.steps import Step
from verify.report.text import shortened

MOST_LISTED = 40
HELP = "Type a step's number or its action; or back, restart or quit."


def ask(space: Stepwise) -> list[Step]:
    """The steps that the user chose, up to `quit` or the end of the input."""
    steps: list[Step] = []
    progress.dismiss()
    _say(HELP)
    while True:
        state = steps[-1].target if steps else space.start
        offers = space.steps(state)
        _say(f"\n[{shortened(state.name)}]{' is final' * space.is_final(state)}{' offers nothing' * (not offers)}")
        _list(offers)
        say("> ", err=True, end="")
        line = _typed()
        word = unicodedata.normalize("NFC", line.strip())
        if not line or word == "quit":
            _say("")
            return steps
        if word in ("back", "restart"):
            del steps[-1 if word == "back" else 0 :]
        elif word:
            try:
                steps.append(_pick(word, offers))
            except InputError as error:
                if not sys.stdin.isatty():
                    raise  # A script would go on from the wrong state.
                _say(f"{error}\n{HELP}")


def _typed() -> str:
    with suppress(OSError):  # `nohup` leaves an input that cannot be read.
        if sys.stdin:
            return sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
    raise InputError("cannot read your choices from standard input; give --seed or --replay")


def _list(offers: Sequence[Step]) -> None:
    for number, offer in enumerate(offers[:MOST_LISTED], 1):
        places = ", ".join(dict.fromkeys(map(str, offer.places)))
        _say(f"{number:>4}  {offer.caption} -> [{shortened(offer.target.name, 60)}]  {places}".rstrip())
    if len(offers) > MOST_LISTED:
        _say(f"      and {len(offers) - MOST_LISTED:,} more")


def _pick(word: str, offers: Sequence[Step]) -> Step:
    numbers = [number for number in range(1, len(offers) + 1) if str(number) == word]
    numbers = numbers or [number for number, offer in enumerate(offers, 1) if word in (offer.action, offer.caption)]
    if not numbers:
        raise InputError(f"'{word}' is not on offer{suggestion(word, (offer.action for offer in offers))}")
    if len(numbers) > 1:
        raise InputError(f"steps {listing(map(str, numbers))} all do '{word}'; type a number")
    return offers[numbers[0] - 1]


def _say(text: str) -> None:
    say(tamed(text), err=True)
