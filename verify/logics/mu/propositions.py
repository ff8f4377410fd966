"""Reads the propositions of the Edinburgh Workbench.

A proposition is a macro, whose parameters may be propositions, actions or sets. A name means what it is defined as
when a query is asked.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

from lark import Token

from verify.logics.mu.mcf import fixed_point
from verify.logics.mu.syntax import FIXED_POINTS, MODALITIES, Node
from verify.logics.mu.translation import Written
from verify.model.depth import deep
from verify.model.errors import InputError, counted, suggestion
from verify.model.source import Source
from verify.text.actions import SILENT_WORDS, unbarred
from verify.text.grammar import Builder

_CONSTANTS = {"T": "true", "F": "false"}
_MOST_PARTS = 200_000


class Proposition(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    body: Node


def definition(source: Source) -> Proposition:
    if not isinstance(found := _Propositions(source).parse(), Proposition):
        raise InputError("a proposition is defined as in 'prop Name = <a>T;'", source.span(0))
    return found


def formula(source: Source, defined: Mapping[str, Source], sets: Mapping[str, Collection[str]]) -> Written:
    """`defined` has the text of each `prop` command, which is read only if it is used."""
    if isinstance(found := _Propositions(source).parse(), Proposition):
        raise InputError("expected a proposition, but found a definition", found.body.at)
    with deep():
        return Written(_Expansion(defined, sets).of(found, {}, frozenset(), ()))


class _Argument(NamedTuple):
    """A node, with what its names mean and the propositions in whose text it stands."""

    node: Node
    names: "Mapping[str, _Argument | str]"
    within: tuple[str, ...]


_Names = Mapping[str, _Argument | str]
"""The argument for each parameter, and the name in the result for the variable of each fixed point."""


@dataclass
class _Expansion:
    defined: Mapping[str, Source]
    sets: Mapping[str, Collection[str]]
    parts: int = 0

    def of(self, node: Node, names: _Names, bound: frozenset[str], within: tuple[str, ...]) -> Node:
        self.parts += 1
        if self.parts > _MOST_PARTS:
            raise InputError(f"this proposition has more than {_MOST_PARTS:,} parts once it is written out", node.at)
        if node.operator == "use":
            return self._use(node, names, bound, within)
        if node.operator in FIXED_POINTS:
            fresh = node.name
            while fresh in bound:  # An argument may use the outer variable of this name.
                fresh += "'"
            body = self.of(node.operands[0], {**names, node.name: fresh}, bound | {fresh}, within)
            return fixed_point(node.operator, fresh, body, node.at)
        if node.operator in MODALITIES:
            actions, body = node.operands
            steps = self._actions(actions, names, is_weak=node.operator in MODALITIES[2:])
            return replace(node, operands=(steps, self.of(body, names, bound, within)))
        if node.operator == "actions":
            raise InputError("expected a proposition, but found a set of actions", node.at)
        return replace(node, operands=tuple(self.of(operand, names, bound, within) for operand in node.operands))

    def _use(self, node: Node, names: _Names, bound: frozenset[str], within: tuple[str, ...]) -> Node:
        name, meaning = node.name, names.get(node.name)
        if not node.operands:
            if isinstance(meaning, _Argument):
                return self.of(meaning.node, meaning.names, bound, meaning.within)
            if meaning or name in _CONSTANTS:
                return Node("variable", name=meaning, at=node.at) if meaning else Node(_CONSTANTS[name], at=node.at)
        if name not in self.defined:
            way = suggestion(name, self.defined) or "; T and F are true and false"
            raise InputError(f"no proposition is named '{name}'{way}", node.at)
        if name in within:
            raise InputError(f"'{name}' is defined by itself; write min(X. ...) or max(X. ...) for that", node.at)
        _, parameters, body = definition(self.defined[name])
        if len(parameters) != len(node.operands):
            raise InputError(f"'{name}' takes {counted(len(parameters), 'argument')}", node.at)
        given = {
            own: _Argument(argument, names, within) for own, argument in zip(parameters, node.operands, strict=True)
        }
        return self.of(body, given, bound, (*within, name))

    def _actions(self, node: Node, names: _Names, *, is_weak: bool) -> Node:
        """A parameter stands for a whole modality, so in a longer list its name is that of an action."""
        own = {} if node.operands[1:] else names
        members = tuple(member for each in node.operands for member in self._members(each, own, is_weak=is_weak))
        listed = members[0] if len(members) == 1 else Node("||", members, at=node.at)
        return Node("!", (listed,), at=node.at) if node.name else listed

    def _members(self, node: Node, names: _Names, *, is_weak: bool) -> Iterator[Node]:
        if node.operator == "actions":
            yield self._actions(node, names, is_weak=is_weak)
        elif node.operator != "use" or node.operands:
            raise InputError("expected an action or a set, but found a proposition", node.at)
        elif isinstance(meaning := names.get(node.name), _Argument):
            yield from self._members(meaning.node, meaning.names, is_weak=is_weak)
        elif node.name not in (*SILENT_WORDS, "eps"):
            yield from (Node("label", name=a, at=node.at) for a in sorted(self.sets.get(node.name, [node.name])))
        elif is_weak == (node.name == "eps"):
            yield Node("multi", at=node.at)
        else:
            way = "<tau> is one silent step, and <<eps>> any number of them"
            raise InputError(f"a {'weak' if is_weak else 'strong'} modality cannot name '{node.name}'; {way}", node.at)


class _Propositions(Builder):
    grammar = "workbench_logic"
    noun = "proposition"
    words: ClassVar[Mapping[str, str]] = {"NAME": "a name", "$END": "the end of the proposition"}

    def definition(self, name: Token, *parts: Node) -> Proposition:
        return Proposition(str(name), tuple(map(str, parts[:-1])), parts[-1])

    def implication(self, left: Node, sign: Token, right: Node) -> Node:
        return Node("||", (self.negation(sign, left), right), at=left.at)

    def junction(self, *parts: Node | Token) -> Node:
        """The Workbench 7.0 groups `&` and `|` alike, to the right. Its manual for 7.1 does not say."""
        *operands, whole = (part for part in parts if isinstance(part, Node))
        signs = [part for part in parts if isinstance(part, Token)]
        for first, second in pairwise(signs):
            if (first, second) == ("&", "|"):
                problem = "the Workbench 7.0 reads 'P & Q | R' as 'P & (Q | R)', and textbooks as '(P & Q) | R'"
                raise InputError(f"{problem}; add the brackets that you mean", self.at(second))
        for operand, sign in zip(reversed(operands), reversed(signs), strict=True):
            whole = Node(2 * str(sign), (operand, whole), at=operand.at)
        return whole

    def negation(self, sign: Token, operand: Node) -> Node:
        return Node("!", (operand,), at=self.at(sign))

    def use(self, name: Token, *arguments: Node) -> Node:
        return Node("use", arguments, unbarred(name), at=self.at(name))

    def fixed_point(self, kind: Token, name: Token, body: Node) -> Node:
        return Node("mu" if kind == "min" else "nu", (body,), str(name), at=self.at(name))

    def modality(self, bracket: Token, actions: Node, body: Node) -> Node:
        return Node(next(m for m in MODALITIES if m.startswith(bracket)), (actions, body), at=self.at(bracket))

    def actions(self, *words: Token) -> Node:
        listed = tuple(self.use(word) for word in words if word != "-")
        return Node("actions", listed, "-" * ("-" in words), at=self.at(words[0]) if words else None)
