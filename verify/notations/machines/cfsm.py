"""Reads and writes the communicating machines of KMC and ChorGram.

A machine is named by its position, from 0, and its states without a transition are final. The machines of
a file have a queue for each ordered pair.
"""

from collections.abc import Sequence

from lark import Token

from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import InputError, counted, suggestion
from verify.model.source import Source, Span
from verify.notations.machines.names import message_names, require_plain, state_names
from verify.text.grammar import Builder


def parse(source: Source) -> System:
    system: System = _Machines(source).parse()
    return system


class _Machines(Builder):
    grammar = "cfsm"
    words = {"WORD": "a name", "SIGN": "'!' or '?'", "_GRAPH": "'.state graph'", "$END": "the end of the file"}  # noqa: RUF012

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.count = 0
        self.peers: list[tuple[int, Token]] = []
        self.actions: dict[tuple[str, str, str], Action] = {}

    def start(self, *parties: Party) -> System:
        for owner, peer in self.peers:
            if int(peer) == owner:
                raise InputError(f"machine {owner} names itself as the peer; machines count from 0", self.at(peer))
            if int(peer) >= len(parties) > 1:
                known = f"the file has {counted(len(parties), 'machine')}, numbered from 0"
                raise InputError(f"there is no machine {peer}; {known}", self.at(peer))
        return System(parties, "pairwise")

    def machine(self, opening: Token, *rest: Transition | Token) -> Party:
        transitions, initial = [t for t in rest if isinstance(t, Transition)], rest[-1]
        assert isinstance(initial, Token)
        states: dict[str, Span | None] = {}
        for transition in transitions:
            states.setdefault(transition.source, transition.at)
        final = {t.target: t.at for t in transitions if t.target not in states}
        if not transitions:
            final = {str(initial): self.at(initial)}
        states |= final
        if initial not in states:
            way = suggestion(initial, states)
            raise InputError(
                f"the initial state '{initial}' is in no transition of this machine{way}", self.at(initial)
            )
        self.count += 1
        return Party(str(self.count - 1), states, str(initial), frozenset(final), transitions, at=self.at(opening))

    def transition(self, source: Token, peer: Token, sign: Token, message: Token, target: Token) -> Transition:
        key = (str(peer), str(sign), str(message))
        if not (peer.isascii() and peer.isdigit() and len(peer) < 10):
            raise InputError(f"a peer is the number of a machine, counted from 0, but this is '{peer}'", self.at(peer))
        self.peers.append((self.count, peer))
        if key not in self.actions:
            self.actions[key] = Action(Direction(sign), str(message), str(int(peer)))
        return Transition(str(source), str(target), self.actions[key], at=self.at(source))


def write(parties: Sequence[Party]) -> str:
    """Raises `InputError` if the notation cannot say all that the parties do. Names are made plain."""
    numbers = {party.name: str(number) for number, party in enumerate(parties)}
    messages, blocks = message_names(parties), []
    for party in parties:
        require_plain(party, "communicating machines")
        states, lines = state_names(party), []
        for t in party.transitions:
            assert t.action
            if t.action.peer not in numbers:
                raise InputError(f"the peer of {t.action} is not among the parties; give all of them", t.at)
            action = f"{numbers[t.action.peer]} {t.action.direction} {messages(t.action)}"
            lines.append(f"{states[t.source]} {action} {states[t.target]}")
        heading = [f"-- {' '.join(party.name.split())}", ".outputs", ".state graph"]
        blocks.append("\n".join([*heading, *lines, f".marking {states[party.initial]}", ".end", ""]))
    return "\n".join(blocks)
