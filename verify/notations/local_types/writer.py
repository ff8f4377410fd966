"""Writes parties as local types, with only the names that KMC's parser takes.

A type is a tree with jumps back, so a state that is reached in several ways is written out once for each.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, product
from string import ascii_uppercase

from verify.model.automaton import Party
from verify.model.depth import deep
from verify.model.errors import InputError
from verify.notations.machines.names import Spelling, message_names, require_plain

MOST_PREFIXES = 200_000
_INDENT = 2
_DEEPEST_INDENT = 80


def write(parties: Sequence[Party]) -> tuple[str, dict[str, str]]:
    """The text, and the name that it has for each party and peer."""
    for party in parties:
        require_plain(party, "local types")
    peers = (action.peer for party in parties for action in party.actions if action.peer)
    names, messages = _capitals([*(party.name for party in parties), *peers]), message_names(parties, lowercase=True)
    with deep():
        types = [f"{names[party.name]}: {_Writer(party, names, messages).type(party.initial)}\n" for party in parties]
    return "\n".join(types), names


def _capitals(names: Iterable[str]) -> dict[str, str]:
    given = list(dict.fromkeys(names))
    result = {name: name for name in given if re.fullmatch("[A-Z]+", name)}
    taken = set(result)
    for name in given:
        if name not in result:
            stem = re.sub("[^A-Z]", "", name.upper())
            endings = ("".join(letters) for size in count() for letters in product(ascii_uppercase, repeat=size))
            result[name] = next(new for ending in endings if (new := stem + ending) and new not in taken)
            taken.add(result[name])
    return result


class _Writer:
    def __init__(self, party: Party, names: Mapping[str, str], messages: Spelling) -> None:
        self.party, self.names, self.messages = party, names, messages
        self.variables = {state: f"x{number}" for number, state in enumerate(party.states)}
        self.open: dict[str, bool] = {}
        """The states on the way here, and whether a jump has gone back to each."""
        self.prefixes = 0

    def type(self, state: str, indent: int = 0) -> str:
        if state in self.open:
            self.open[state] = True
            return self.variables[state]
        self.open[state], leaving = False, self.party.leaving[state]
        self.prefixes += len(leaving)
        if self.prefixes > MOST_PREFIXES:
            problem = f"the local type of {self.party.name} would have over {MOST_PREFIXES:,} actions"
            raise InputError(f"{problem}; write a .txt file of machines instead")
        ends = state in self.party.final or not leaving
        inner = min(indent + _INDENT, _DEEPEST_INDENT) if len(leaving) + ends > 1 else indent
        branches = []
        for step in leaving:
            action = step.action
            assert action and action.peer
            rest = self.type(step.target, inner)
            branches.append(f"{self.names[action.peer]}{action.direction}{self.messages(action)}; {rest}")
        branches += ["end"] * ends
        lines = ",\n".join(" " * inner + branch for branch in branches)
        body = f"{{\n{lines}\n{' ' * indent}}}" if branches[1:] else branches[0]
        return f"rec {self.variables[state]} . {body}" if self.open.pop(state) else body
