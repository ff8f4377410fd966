"""Writes parties without guards as Promela, a process for each, so that Spin can give a second opinion.

A deadlock is an invalid end state. In our LTL a position is a configuration with the step that leaves it, while
Spin sees only states. So each step records its number, and the atoms speak of the step just taken and of the
configuration before it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from verify.model.automaton import Direction, Party, System, Transition
from verify.model.errors import InputError

_PLAIN = re.compile(r"[A-Za-z0-9]\w{0,39}", re.ASCII)
_MOST = 254
"""Spin numbers processes, channels and the names of an `mtype` in one byte."""
_HEADING = """\
/* Deadlock:  spin -run FILE
 * A formula: add a line such as   ltl { FROM_START([] (sent_a -> <> sent_b)) }   and run the same.
 * Spin takes a send that waits at a full queue for a deadlock.
 * With spin -DPLAIN steps are not recorded. -DFAST also lets Spin reduce; then run pan -q to see messages left over.
 * For pan -f give spin -DFAIR, or it can miss runs that end. */
"""
_STEPS = """\
int step, partner;
#ifdef FAST
#define PLAIN
#endif
#ifdef PLAIN
#define STEP(statement, number) statement
#define MEET(channel, message, number) channel?message,_
#else
#define STEP(statement, number) atomic { statement; step = number; partner = 0 }
#define MEET(channel, message, number) atomic { channel?message,partner; step = number }
#endif
#define FROM_START(formula) ((step == 0) U ((step != 0) && (formula)))
#define TOOK(first, last) (step >= first && step <= last || partner >= first && partner <= last)
"""


def write(system: System, bound: int) -> str:
    writer = _Writer(system, bound)
    if max(len(system.parties), len(writer.channels)) > _MOST:
        raise InputError(f"Spin takes at most {_MOST} processes and {_MOST} channels; write an .aut file instead")
    blocks = [writer.declarations(), *map(writer.process, system.parties), writer.ending(), writer.atoms()]
    return "\n".join([_HEADING, _STEPS, *("".join(f"{line}\n" for line in block) for block in blocks)])


class _Writer:
    """Steps are numbered from 1, party by party and state by state. Every name has a prefix, so none is a keyword."""

    def __init__(self, system: System, bound: int) -> None:
        self.parties, self.queues, self.bound = system.parties, system.queues, bound
        self.names = plain_names((party.name for party in self.parties), re.compile(r"[A-Za-z0-9]{1,40}"), joint="")
        self.states = {party.name: plain_names(party.states, _PLAIN) for party in self.parties}
        self.steps = [(party, t) for party in self.parties for state in party.states for t in party.leaving[state]]
        self.messages = plain_names((t.action.message for _, t in self.steps if t.action), _PLAIN)
        self.channels = list(dict.fromkeys(filter(None, (self._channel(*step) for step in self.steps))))
        self.numbers: dict[tuple[str, str], list[int]] = {}
        self.users: dict[tuple[str, str], set[str]] = {}
        """Who sends to, and who reads, each queue. Spin's reduction must be told where that is one party."""
        for number, (party, transition) in enumerate(self.steps, 1):
            self.numbers.setdefault((party.name, transition.source), []).append(number)
            if self.queues != "none" and transition.action and (channel := self._channel(party, transition)):
                claim = "xs" if transition.action.direction is Direction.SEND else "xr"
                self.users.setdefault((claim, channel), set()).add(party.name)

    def declarations(self) -> Iterator[str]:
        symbols = [f"m_{name}" for name in self.messages.values()] * bool(self.channels)
        if len(symbols) > _MOST:
            yield from (f"#define {symbol} {number}" for number, symbol in enumerate(symbols, 1))
        elif symbols:
            yield f"mtype = {{ {', '.join(symbols)} }};"
        message = "int" if len(symbols) > _MOST else "mtype"
        fields = {"none": f"{message}, int", "mailbox": f"{message}, byte"}.get(self.queues, message)
        if self.queues == "mailbox":
            yield from (f"#define from_{name} {number}" for number, name in enumerate(self.names.values()))
        yield from (
            f"chan {name} = [{self.bound * (self.queues != 'none')}] of {{ {fields} }};" for name in self.channels
        )

    def process(self, party: Party) -> Iterator[str]:
        yield f"active proctype P_{self.names[party.name]}() {{"
        if claims := [
            f"  {claim} {channel};" for (claim, channel), users in self.users.items() if users == {party.name}
        ]:
            yield from ["#ifdef FAST", *claims, "#endif"]
        for state in dict.fromkeys([party.initial, *party.states]):
            yield f"{self._label(party, state)}:"
            options = [
                f"  :: {self._statement(party, t, number)}; goto {self._label(party, t.target)}"
                for t, number in zip(party.leaving[state], self.numbers.get((party.name, state), ()), strict=True)
            ]
            yield from ["  if", *(options or ["  :: false"]), "  fi;"]
        yield "}"

    def ending(self) -> Iterator[str]:
        yield "/* When nothing else can move, the last step is over, and a message that is left is a deadlock. */"
        yield "#ifndef FAST"
        yield "active proctype Ending() {"
        yield "#ifdef FAIR"
        yield "  do :: STEP(timeout, -1) od;"
        yield "#endif"
        yield "end: STEP(timeout, -1);"
        yield f"  {self._waiting()} == 0"
        yield "}"
        yield "#endif"

    def atoms(self) -> Iterator[str]:
        having: dict[str, list[int]] = {
            f"{verb}_{m}": [] for m in self.messages.values() for verb in ("sent", "received")
        }
        queued: dict[Direction, list[int]] = {direction: [] for direction in Direction}
        for number, (party, t) in enumerate(self.steps, 1):
            if t.action:
                verb = "sent" if t.action.direction is Direction.SEND else "received"
                having[f"{verb}_{self.messages[t.action.message]}"].append(number)
                queued[t.action.direction] += [number] * bool(self.queues != "none" and self._channel(party, t))
        yield from (f"#define {atom} {_took(numbers)}" for atom, numbers in having.items())
        finals = []
        for party in self.parties:
            name, states = self.names[party.name], self.states[party.name]
            moved = _took(number for state in states for number in self.numbers.get((party.name, state), ()))
            for state, plain in states.items():
                left = _took(self.numbers.get((party.name, state), ()))
                yield f"#define at_{name}_{plain} ({left} || !{moved} && P_{name}@{self._label(party, state)})"
            finals.append(_any([f"at_{name}_{plain}" for state, plain in states.items() if state in party.final]))
        empty = f"!{_took(queued[Direction.RECEIVE])} && {self._waiting()} == {_took(queued[Direction.SEND])}"
        yield f"#define final ({' && '.join(finals)} && {empty})"
        yield "#define deadlock (step < 0 && !final)"

    def _channel(self, party: Party, transition: Transition) -> str | None:
        action = transition.action
        if not action or action.peer not in self.names or action.peer == party.name:
            return None
        sender, receiver = (party.name, action.peer)[:: 1 if action.direction is Direction.SEND else -1]
        kind = f"_{self.messages[action.message]}" * (self.queues == "unordered")
        return f"q_{f'{self.names[sender]}_' * (self.queues != 'mailbox')}{self.names[receiver]}{kind}"

    def _statement(self, party: Party, transition: Transition, number: int) -> str:
        action, channel = transition.action, self._channel(party, transition)
        if not (action and channel):
            return f"STEP(_pid == _pid, {number})"
        message, sends = f"m_{self.messages[action.message]}", action.direction is Direction.SEND
        if self.queues == "none":
            return f"{channel}!{message},{number}" if sends else f"MEET({channel}, {message}, {number})"
        sender = f"(from_{self.names[party.name if sends else action.peer or '']})" * (self.queues == "mailbox")
        return f"STEP({channel}{action.direction}{message}{sender}, {number})"

    def _label(self, party: Party, state: str) -> str:
        return f"{'end' if state in party.final else 's'}_{self.states[party.name][state]}"

    def _waiting(self) -> str:
        lengths = [f"len({channel})" for channel in self.channels if self.queues != "none"]
        return f"({' + '.join(lengths) or 0})"


def _took(numbers: Iterable[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return _any([f"TOOK({run[0]}, {run[-1]})" for run in runs])


def _any(conditions: Sequence[str]) -> str:
    return f"({' || '.join(conditions) or 0})"


def plain_names(names: Iterable[str], plain: re.Pattern[str], joint: str = "_") -> dict[str, str]:
    """A different name for each, of ASCII letters and digits with `joint` for the rest. One that is `plain` stays."""
    given = list(dict.fromkeys(names))
    result = {name: name for name in given if plain.fullmatch(name)}
    taken = set(result)
    for name in given:
        if name not in result:
            stem = joint.join(re.findall(r"[A-Za-z0-9]+", name))[:40] or "x"
            result[name] = next(new for n in range(len(given) + 1) if (new := f"{stem}{n or ''}") not in taken)
            taken.add(result[name])
    return result
