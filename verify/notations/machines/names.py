"""What KMC's two notations can say, and names that its parsers take: letters and digits only."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

from verify.model.automaton import Action, Party
from verify.model.errors import InputError

Key = TypeVar("Key", bound=Hashable)
Spelling = Callable[[Action], str]

_WORD = "(?!graph\\b)[A-Za-z0-9]+"
_LOWERCASE_WORD = "(?!(?:rec|end)\\b)[a-z][A-Za-z0-9]*"


def require_plain(party: Party, notation: str) -> None:
    for step in party.transitions:
        if step.action is None or step.guard or step.updates or step.action.tag:
            what = "silent steps" if step.action is None else "data"
            raise InputError(f"{notation} have no {what}; write a .gfsa file instead", step.at)
        if step.action.peer is None:
            raise InputError(f"the peer of {step.action} is not among the parties; give all of them", step.at)


def state_names(party: Party) -> dict[str, str]:
    return _distinct({state: (state,) for state in party.states}, _WORD)


def message_names(parties: Sequence[Party], *, lowercase: bool = False) -> Spelling:
    """The types of a message's parameters become its one sort, as in `price<int>`."""

    def key(action: Action) -> tuple[str, ...]:
        return action.message, *(parameter.type or "any" for parameter in action.parameters)

    def words(message: str, *types: str) -> tuple[str, ...]:
        name, _, sort = message.removesuffix(">").partition("<") if message.endswith(">") else (message, "", "")
        return (name, " ".join([sort, *types]).strip()) if sort or types else (name,)

    keys = (key(action) for party in parties for action in party.actions)
    names = _distinct({each: words(*each) for each in keys}, _LOWERCASE_WORD if lowercase else _WORD)
    return lambda action: names[key(action)]


def _distinct(wanted: Mapping[Key, Sequence[str]], word: str) -> dict[Key, str]:
    """A different name for each key, from its name and perhaps a sort. Those that need no change come first."""

    def plain(text: str) -> str:
        first, *others = re.findall("[A-Za-z0-9]+", text) or ["x"]
        joined = first + "".join(map(_capitalised, others))
        choices = (joined, joined[0].lower() + joined[1:], f"x{_capitalised(joined)}")
        return next(choice for choice in choices if re.fullmatch(word, choice))

    names: dict[Key, str] = {}
    taken: set[str] = set()
    numbers: dict[str, int] = {}
    for key in sorted(wanted, key=lambda key: any(plain(text) != text for text in wanted[key])):
        stem, *sorts = map(plain, wanted[key])
        while (name := f"{stem}{numbers.get(stem, '')}{''.join(f'<{sort}>' for sort in sorts)}") in taken:
            numbers[stem] = numbers.get(stem, 0) + 1
        names[key] = name
        taken.add(name)
    return names


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
