"""ebBP to CCS: the paper's Algorithm 1, with its slips read as in its Listing 1.

Beyond the paper, a state with no timeout starts no timer, an activity may follow another directly, an XOR fork
is a choice, and the branches of any other fork interleave up to their join. The cost is linear, but for those
interleavings, each of which is a definition.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from verify.model.errors import InputError, LimitReached
from verify.model.source import Span
from verify.notations.ccs import terms as ccs
from verify.notations.ebbp.choreography import Collaboration, Kind, Link, Node, reached

START_TIMER, TIMEOUT = "start_timer", "timeout"
MOST_DEFINITIONS = 200_000

_JOINS = (Kind.JOIN, Kind.RACE)
_PREFIXES = {Kind.ACTIVITY: "BTA", Kind.DECISION: "DEC", Kind.END: "END", Kind.SHARED_STATE: "ST"}


class Entering(NamedTuple):
    """A shared state whose timer is yet to start."""

    node: Node


class Forked(NamedTuple):
    node: Node
    branches: tuple["Position", ...]


Position = Node | Entering | Forked | None


class Passage(NamedTuple):
    """`node` is the one that acts."""

    action: str | None
    at: Span
    node: Node
    target: Position


def word(name: str) -> str:
    return "_".join(name.split())


def action_of(node: Node, link: Link | None = None) -> str:
    """That of an activity, of an end state, or of a decision's branch."""
    if link and link.guard:
        return f"dec_{word(node.name)}_{word(link.guard.name)}"
    return f"{'end' if node.kind is Kind.END else 'bta'}_{word(node.name)}"


class Translation:
    def __init__(self, collaboration: Collaboration) -> None:
        self.collaboration = collaboration
        self._join = cache(_join_of)
        self.moves = cache(lambda position: list(self._moves(position, (), ())))
        self.start = self._enter(collaboration.start, ())

    def specification(self, path: str) -> ccs.Specification:
        entries = Counter(link.target for node in self.collaboration.nodes for link in node.leaving)
        names: dict[Position, str] = {}
        used: Counter[str] = Counter()
        todo: list[Node | Entering | Forked] = []

        def reference(position: Position, at: Span) -> ccs.Term:
            if position is None:
                return ccs.Nil(at)
            if position not in names:
                name = wanted = _name(position)
                while used[name]:
                    used[wanted] += 1
                    name = f"{wanted}_{used[wanted]}"
                names[position], used[name] = name, 1
                todo.append(position)
                if max(len(todo) - 2 * len(self.collaboration.nodes), self._interleavings(position)) > MOST_DEFINITIONS:
                    raise LimitReached(f"the forks of {path} have more than {MOST_DEFINITIONS:,} interleavings.")
            return ccs.Reference(names[position], at)

        def body(position: Node | Entering | Forked) -> ccs.Term:
            options = []
            for action, at, node, target in self.moves(position):
                own = node.kind is Kind.ACTIVITY and isinstance(target, Node) and target.kind is Kind.DECISION
                inline = own and isinstance(target, Node) and entries[target] == 1
                options.append(ccs.Prefix(action, body(target) if inline and target else reference(target, at), at))
            return options[0] if len(options) == 1 else ccs.Choice(tuple(options)) if options else ccs.Nil()

        at = self.collaboration.start.at
        definitions = {"Start": ccs.Definition("Start", reference(self.start, at), at)}
        for position in todo:
            definitions[names[position]] = ccs.Definition(names[position], body(position), _node(position).at)
        ends = {names[p] for p in todo if _node(p).kind is Kind.END}
        return ccs.Specification(
            path, dict(sorted(definitions.items(), key=lambda item: item[0] in ends)), main="Start"
        )

    def _interleavings(self, position: Position) -> int:
        """At least how many follow: any of a fork's activities can have happened."""
        if not isinstance(position, Forked) or getattr(self._join(position.node), "kind", None) is Kind.RACE:
            return 1
        return 1 << sum(isinstance(branch, Node) and branch.kind is Kind.ACTIVITY for branch in position.branches)

    def _enter(self, link: Link, forks: tuple[Node, ...]) -> Position:
        """Where a link leads, within the branches of these forks."""
        passed = set()
        while (node := link.target).kind in (*_JOINS, Kind.PASSAGE) and node not in map(self._join, forks):
            if node in passed:
                raise InputError(f"{node} leads back to itself with no activity in between", node.at)
            passed.add(node)
            if not node.links:
                return None
            link = node.links[0]
        if node.kind is not Kind.FORK:
            return Entering(node) if node.timeout and link.resets_timer else node
        if node in forks:
            raise InputError(f"a branch of {node} leads back to it before its join", link.at)
        return self._forked(node, tuple(self._enter(branch, (*forks, node)) for branch in node.links), forks)

    def _forked(self, fork: Node, branches: tuple[Position, ...], forks: tuple[Node, ...]) -> Position:
        join = self._join(fork)
        if join and join in branches and (join.kind is Kind.RACE or set(branches) <= {join, None}):
            return self._enter(Link(join, join.at), forks)
        return Forked(fork, branches) if any(branches) else None

    def _moves(self, position: Position, forks: tuple[Node, ...], choices: tuple[Node, ...]) -> Iterator[Passage]:
        if isinstance(position, Entering):
            yield Passage(START_TIMER, position.node.at, position.node, position.node)
        elif isinstance(position, Forked):
            fork, branches = position
            for index, branch in enumerate(branches):
                for move in self._moves(branch, (*forks, fork), choices):
                    after = (*branches[:index], move.target, *branches[index + 1 :])
                    yield move if move.node.kind is Kind.END else move._replace(target=self._forked(fork, after, forks))
        elif position is None or position.kind in _JOINS or position in choices:
            return
        elif position.kind in (Kind.ACTIVITY, Kind.END):
            target = self._enter(position.links[0], forks) if position.links else None
            yield Passage(action_of(position), position.at, position, target)
        elif position.kind is Kind.DECISION:
            for link in position.links:
                yield Passage(action_of(position, link), link.at, position, self._enter(link, forks))
        else:
            for link in position.links:
                option = self._enter(link, forks)
                if option is None or (isinstance(option, Node) and option.kind in _JOINS):
                    yield Passage(None, link.at, position, option)
                yield from self._moves(option, forks, (*choices, position))
            if position.timeout:
                yield Passage(TIMEOUT, position.timeout.at, position, self._enter(position.timeout, forks))


def _join_of(fork: Node) -> Node | None:
    """The join that the most branches reach, and of those the nearest."""

    def joins(link: Link) -> Iterator[Node]:
        return (node for node in reached(link.target, avoiding=fork) if node.kind in _JOINS)

    # Most forks have a join nearby that all branches reach, and finding it does not search the whole graph.
    for join in joins(fork.links[0]):
        if all(join in joins(link) for link in fork.links[1:]):
            return join
    return next((join for join, count in Counter(chain(*map(joins, fork.links))).most_common(1) if count > 1), None)


def _node(position: Node | Entering | Forked) -> Node:
    return position if isinstance(position, Node) else position.node


def _name(position: Node | Entering | Forked) -> str:
    node = _node(position)
    prefix = "INNER_ST" if position is node and node.timeout else _PREFIXES.get(node.kind, "FORK")
    return re.sub(r"[^\w-]+", "_", f"{prefix}_{node.name}").rstrip("_")
