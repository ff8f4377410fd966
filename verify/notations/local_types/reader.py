"""Reads local types such as `A: rec x . { B!m; x, B!n; end }`.

A state is named by its position in the party's text, from 0. A branch that is not a prefix offers all that its type
offers, so `end` as a branch makes the state final.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lark import Token

from verify.graphs.search import closure, explore
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import InputError, suggestion
from verify.model.lts import MOST_STATES
from verify.model.source import Source, Span
from verify.text.grammar import Builder


@dataclass(eq=False)
class _Type:
    """A prefix has an `action` before its one part. Any other type offers what its `parts` offer."""

    at: Span
    parts: list["_Type"] = field(default_factory=list)
    action: Action | None = None
    binds: str = ""
    variable: str = ""

    def alternatives(self) -> list["_Type"]:
        return [] if self.action else self.parts


def parse(source: Source) -> System:
    system: System = _LocalTypes(source).parse()
    return system


class _LocalTypes(Builder):
    grammar = "local_types"
    words = {"NAME": "a name", "MESSAGE": "a message", "SIGN": "'!' or '?'", "$END": "the end of the file"}  # noqa: RUF012

    def start(self, *parties: Party) -> System:
        return System(parties, "pairwise")

    def party(self, name: Token, whole: _Type) -> Party:
        _bind(whole, str(name))
        return _party(str(name), whole, self.at(name))

    def prefix(self, peer: Token, sign: Token, message: Token, rest: _Type) -> _Type:
        return _Type(self.at(peer), [rest], Action(Direction(sign), "".join(message.split()), str(peer)))

    def recursion(self, name: Token, body: _Type) -> _Type:
        return _Type(self.at(name), [body], binds=str(name))

    def choice(self, opening: Token, *branches: _Type) -> _Type:
        return _Type(self.at(opening), list(branches))

    def variable(self, name: Token) -> _Type:
        return _Type(self.at(name), variable=str(name))

    def end(self, word: Token) -> _Type:
        return _Type(self.at(word))


def _bind(whole: _Type, owner: str) -> None:
    """Make each variable's one part its `rec`."""
    pending: list[tuple[_Type, dict[str, _Type], tuple[_Type, ...]]] = [(whole, {}, ())]
    while pending:
        term, scope, unguarded = pending.pop()
        if name := term.variable:
            if name not in scope:
                way = suggestion(name, scope) or f"; begin the loop with 'rec {name} .'"
                raise InputError(f"no 'rec' around this is named '{name}'{way}", term.at)
            if scope[name] in unguarded:
                raise InputError(f"the recursion on '{name}' is unguarded; send or receive before it", term.at)
            term.parts = [scope[name]]
            continue
        if term.action and term.action.peer == owner:
            raise InputError(f"{owner} names itself as the peer; a peer is the party at the other end", term.at)
        if term.binds:
            scope, unguarded = scope | {term.binds: term}, (*unguarded, term)
        pending += [(part, scope, () if term.action else unguarded) for part in reversed(term.parts)]


def _party(name: str, whole: _Type, at: Span) -> Party:
    def unfolded(term: _Type) -> _Type:
        while len(term.alternatives()) == 1:
            term = term.parts[0]
        return term

    def steps(term: _Type) -> Iterator[tuple[_Type, _Type]]:
        return ((each, unfolded(each.parts[0])) for each in closure([term], _Type.alternatives) if each.action)

    graph = explore([unfolded(whole)], steps, MOST_STATES)
    in_order = sorted(graph.nodes, key=lambda term: (term.at.line, term.at.column))
    names = {term: str(number) for number, term in enumerate(in_order)}
    transitions = [
        Transition(names[term], names[graph.nodes[target]], prefix.action, at=prefix.at)
        for term in in_order
        for prefix, target in graph.edges[graph.numbers[term]]
    ]
    final = frozenset(names[t] for t in in_order if any(not each.parts for each in closure([t], _Type.alternatives)))
    return Party(name, {names[term]: term.at for term in in_order}, names[graph.nodes[0]], final, transitions, at=at)
