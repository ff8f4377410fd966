"""Unfolds just what the runs of a process touch, by following them.

Parts that are unfolded apart give every input every value that is ever sent to it, which is quadratic for a shared
variable. Here an input gets a value only if some state has the two side by side.

A state is a multiset of sequential parts. It can do all that the process can, and in three ways a little more, which
only unfolds more: copies of one restriction are one scope, a `|` inside a choice starts by itself, and what follows a
`|` starts when its first part has ended.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from verify.graphs.search import closure
from verify.model.progress import spend, tick
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.pseuco.expressions import Value
from verify.notations.ccs.pseuco.grounding import DELTA, Grounding, Input
from verify.notations.ccs.terms import Term

_MOST_PARTS = 200
_MOST_NESTED = 50
_PAIRS_PER_STATE = 20
"""A state with many parts counts as several, since each pair of them is tried."""

Parts = tuple[int, ...]
Port = tuple[int, str]
"""The restriction that binds a channel, or 0, and the channel with its subscript."""


class TooWide(Exception):
    """The states are too many to follow one by one."""


class TooDeep(Exception):
    """The terms are too many, or they nest without end."""


class _Context(NamedTuple):
    """The restrictions around a term, innermost first, and the parts that wait for its end, next first."""

    scopes: tuple[int, ...] = ()
    waiting: Parts = ()


@dataclass
class _Offers:
    """The steps of one part. Each leads to a part that is not yet unfolded."""

    alone: list[int] = field(default_factory=list)
    outputs: list[tuple[Port, Value | None, int]] = field(default_factory=list)
    matches: dict[tuple[Port, Value | None], list[int]] = field(default_factory=dict)
    inputs: dict[Port, list[tuple[Input, _Context]]] = field(default_factory=dict)


class Runs:
    """The search gives up past `most_work` terms, or past `most_states` states and `states_per_term` for each term."""

    def __init__(self, grounding: Grounding, most_work: int, most_states: int, states_per_term: int) -> None:
        self.grounding = grounding
        self._most_work, self._most_states, self._states_per_term = most_work, most_states, states_per_term
        self._states = self._cost = 0
        self._parts: list[tuple[Term, _Context]] = []
        self._numbers: dict[tuple[int, _Context], int] = {}
        self._restrictions: dict[int, ccs.Reference] = {}
        self._started: dict[int, Parts] = {}
        self._offers: dict[int, _Offers] = {}
        self._meetings: dict[tuple[int, int], list[Parts]] = {}
        self._met: set[str] = set()

    def follow(self) -> None:
        """Afterwards the grounding has only the questions that a run may reach, and none is an instance."""
        closure([self._start(self._part(self.grounding.main, _Context()))], self._successors)
        self.grounding.drop_questions(but=self._met)

    def _successors(self, state: Parts) -> Iterator[Parts]:
        self._states += 1
        self._cost += max(1, len(state) ** 2 // _PAIRS_PER_STATE)
        spend(5 * len(state))
        if not self._states % 1000:
            tick("Unfolding values, terms", self.grounding.work)
        if self._cost > self._most_states + self._states_per_term * self.grounding.work:
            raise TooWide
        if len(state) > _MOST_PARTS:
            raise TooDeep
        for index, part in enumerate(state):
            if index and part == state[index - 1]:
                continue
            offers, rest = self._offered(part), state[:index] + state[index + 1 :]
            for after in offers.alone:
                yield tuple(sorted(rest + self._start(after)))
            for position, other in enumerate(rest if offers.outputs else ()):
                for both in self._handshakes(part, other):
                    yield tuple(sorted(rest[:position] + rest[position + 1 :] + both))

    def _handshakes(self, sender: int, receiver: int) -> list[Parts]:
        """What the two become."""
        if (sender, receiver) not in self._meetings:
            found, theirs = self._meetings.setdefault((sender, receiver), []), self._offered(receiver)
            for port, value, sent in self._offered(sender).outputs:
                received = [*theirs.matches.get((port, value), ())]
                for own, context in theirs.inputs.get(port, ()):
                    received += self._received(own, value, context)
                found += [self._start(sent) + self._start(after) for after in received]
        return self._meetings[sender, receiver]

    def _received(self, own: Input, value: Value | None, context: _Context) -> list[int]:
        then = None if value is None else self.grounding.receive(own, value)
        return [] if then is None else [self._part(then, context)]

    def _part(self, term: Term, context: _Context) -> int:
        number = self._numbers.setdefault((id(term), context), len(self._parts))
        if number == len(self._parts):
            self._parts.append((term, context))
            if max(number // 4, self.grounding.work) > self._most_work or len(context.waiting) > _MOST_NESTED:
                raise TooDeep
        return number

    def _start(self, part: int) -> Parts:
        """The sequential parts that it consists of."""
        if part not in self._started:
            found: list[int] = []
            todo = [part]
            for one in todo:
                term, context = self._parts[one]
                if isinstance(term, ccs.Parallel):
                    first, *others = term.parts
                    todo += [self._part(first, context), *(self._part(p, _Context(context.scopes)) for p in others)]
                elif isinstance(term, ccs.Prefix | ccs.Choice):
                    found.append(one)
                else:
                    todo += self._inside(term, context)
                if len(todo) > 10 * _MOST_PARTS:
                    raise TooDeep
            self._started[part] = tuple(sorted(found))
        return self._started[part]

    def _inside(self, term: Term, context: _Context) -> list[int]:
        """The part for which a name, a restriction or a sequence stands."""
        match term:
            case ccs.Reference():
                self._met.add(term.name)
                body = self.grounding.body(term)
                return [] if body is None else [self._part(body, context)]
            case ccs.Restriction(channels=ccs.Reference() as channels):
                self._restrictions[id(term)] = channels
                scopes = tuple(dict.fromkeys((id(term), *context.scopes)))
                return [self._part(term.term, context._replace(scopes=scopes))]
            case ccs.Restriction():
                return [self._part(term.term, context)]
            case ccs.Sequence():
                waiting = (self._part(term.then, context),) if term.then else ()
                return [self._part(term.first, context._replace(waiting=waiting + context.waiting))]
        return []

    def _offered(self, part: int) -> _Offers:
        if part not in self._offers:
            offers = self._offers[part] = _Offers()
            closure([part], lambda option: self._collect(option, offers))
        return self._offers[part]

    def _collect(self, option: int, offers: _Offers) -> list[int]:
        """Add the steps of one option of a choice, and give the options within it."""
        term, context = self._parts[option]
        if isinstance(term, ccs.Prefix):
            self._collect_prefix(term, context, offers)
        elif isinstance(term, ccs.Parallel):
            offers.alone.append(option)
        elif not isinstance(term, ccs.Choice):
            return self._inside(term, context)
        elif own := self.grounding.input_of(term):
            offers.inputs.setdefault((scope := self._scope(own.channel, context), own.port), []).append((own, context))
            if not scope and own.range is None:
                self._met.add(own.question)
            elif not scope and own.range:
                if own.range.size > self._most_work:
                    raise TooDeep
                offers.alone += [part for value in own.range for part in self._received(own, value, context)]
        else:
            return [self._part(inner, context) for inner in term.options]
        return []

    def _collect_prefix(self, prefix: ccs.Prefix, context: _Context, offers: _Offers) -> None:
        after = self._part(prefix.then, context)
        if prefix.action is None or prefix.action == DELTA:
            offers.alone.append(context.waiting[0] if prefix.action and context.waiting else after)
            return
        channel, name, direction, value = self.grounding.labels[prefix.action]
        port = (self._scope(channel, context), name)
        if not port[0]:
            offers.alone.append(after)
        if direction == "!":
            offers.outputs.append((port, value, after))
        elif direction:
            offers.matches.setdefault((port, value), []).append(after)

    def _scope(self, channel: str, context: _Context) -> int:
        return next((s for s in context.scopes if self.grounding.restricts(self._restrictions[s], channel)), 0)
