"""Which flows a node can take, given its conditions.

Any activity or message may change every variable, so most nodes see fresh values. Nodes that read a variable with no
such change between them form a group, which shares one *case*: a combination of answers that Z3 finds possible.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from verify.graphs.search import closure, connected
from verify.model.errors import LimitReached
from verify.model.guards import Value
from verify.notations.bpmn.elements import ACTIVITIES, Flow, Kind, Node, Repetition
from verify.notations.bpmn.frames import Guess

if TYPE_CHECKING:
    from verify.notations.bpmn.cases import Cases

MOST_OPTIONAL = 12
"""An inclusive split has a step for each subset of its flows."""
_JUEL = re.compile(r"[$#]\{(.*)\}", re.DOTALL)
_COMPARISON = re.compile(r"""[<>=]\s*(?:-?\d|["']|true\b|false\b)""")


class Outcome(NamedTuple):
    """With no `flows` and `crashes`, none can be taken. `values` are an example for the `case`, if there is one.

    If `is_exhausted`, the node's loop condition holds in that case, so only its maximum ends the loop.
    """

    flows: tuple[Flow, ...]
    crashes: bool = False
    case: int | None = None
    values: Mapping[str, Value] = {}
    is_exhausted: bool = False


class Memory(NamedTuple):
    """A group that must remember which of so many `cases` holds."""

    first: Node
    cases: int


class Formula(NamedTuple):
    """`is_declared` if the file says which language it is in, so that it cannot be free text."""

    text: str
    is_feel: bool
    is_declared: bool


def formula_of(flow: Flow) -> Formula | None:
    """None for free text and for other languages. On a sequence flow, a bare `true` is an answer to a question."""
    if not flow.condition:
        return None
    text, language = flow.condition.text, flow.condition.language.lower()
    if flow is flow.source.again and (constant := re.fullmatch(r"(true|false)(?:\(\))?", text.lower())):
        return Formula(constant[1], True, True)
    if juel := _JUEL.fullmatch(text):
        return Formula(juel[1], False, True)
    if text.startswith("="):
        return Formula(text[1:], True, True)
    if _COMPARISON.search(text) or ("feel" in language and re.search(r"[<>=(]|\b(?:in|between)\b", text)):
        return Formula(text, True, False)
    return None


def optional_flows(node: Node) -> list[Flow]:
    """Those that the node takes only if their condition allows, in the order in which it tests them."""
    if node.kind in ACTIVITIES:
        others = [flow for flow in node.outgoing if not flow.is_default]
        # Beside a default flow, some must be conditional. If none says so, their conditions are missing.
        return [flow for flow in others if flow.condition] or others * (len(others) < len(node.outgoing))
    return [flow for flow in node.outgoing if not flow.is_default and node.kind in (Kind.EXCLUSIVE, Kind.INCLUSIVE)]


def tests_first(node: Node) -> bool:
    """Whether it is a loop whose condition may allow no round."""
    return bool(node.again and formula_of(node.again) and node.repetition and not node.repetition.least)


def _tested(node: Node) -> list[Flow]:
    return [*optional_flows(node), *filter(None, [node.again])]


class Decisions:
    """Of the nodes directly inside one process or sub-process. `changes` says which nodes may change variables."""

    def __init__(self, scope: Node, changes: Callable[[Node], bool], integers: Collection[str], *, read: bool) -> None:
        written = {f: formula_of(f) for node in scope.body for f in _tested(node) if f.condition}
        formulas = {flow: formula for flow, formula in written.items() if formula and read}
        self.memories: dict[Node, Memory] = {}
        self.unread: list[Flow] = []
        """The flows whose FEEL or JUEL could not be parsed, or has arithmetic that is not solved."""
        self.free = list(written)
        """The flows whose conditions are a free choice, at least in part."""
        self.guesses: dict[Node, Guess] = {}
        """The loops whose conditions are unread."""
        self._cases: dict[Node, Cases] = {}
        if not formulas:
            return
        from verify.notations.bpmn.cases import Conditions

        conditions = Conditions(formulas, integers)
        self.unread = [flow for flow, own in formulas.items() if own.is_declared and flow not in conditions.solvable]
        self.free = [flow for flow in written if not conditions.is_understood(flow)]
        readers = {node: names for node in scope.body if (names := conditions.variables(_tested(node)))}
        spells = list(_spells(scope, changes))
        deciders = dict.fromkeys(flow.source for flow in formulas)

        def shared(node: Node) -> list[tuple[int, str]]:
            return [(n, name) for n, spell in enumerate(spells) if node in spell for name in readers.get(node, ())]

        for group in connected(list(deciders), shared):
            cases = conditions.cases([(_tested(node), node.kind is Kind.EXCLUSIVE) for node in group])
            self._cases |= dict.fromkeys(group, cases)
            if len(group) > 1 or group[0] in _unchanged([flow.target for flow in group[0].outgoing], changes):
                self.memories |= dict.fromkeys(group, Memory(group[0], len(cases)))
        self.guesses = {f.source: Guess(f) for f in self.unread if f is f.source.again}
        self.unread = [flow for flow in self.unread if flow is not flow.source.again]

    def rounds(self, node: Node) -> Repetition | None:
        """Its marker, narrowed by a loop condition that never holds, or that always does up to a maximum."""
        marker = node.repetition
        if marker and node.again and node in self._cases:
            if not any(node.again in case.may for case in self._cases[node]):
                return marker._replace(most=marker.least)
            if marker.most and all(node.again in case.must for case in self._cases[node]):
                return marker._replace(least=marker.most)
        return marker

    def going_round(self, node: Node) -> list[int]:
        """The cases in which its loop condition may hold."""
        return [number for number, case in enumerate(self._cases[node]) if node.again in case.may]

    def never_ends(self, node: Node) -> bool:
        return node in self._cases and all(_goes_round(node, case.must) for case in self._cases[node])

    def outcomes(self, node: Node) -> Iterator[Outcome]:
        optional = optional_flows(node)
        if node not in self._cases:
            yield from _outcomes(node, optional, ())
            return
        for number, case in enumerate(self._cases[node]):
            if _goes_round(node, case.must):
                continue
            may, must = ([flow for flow in optional if flow in flows] for flows in (case.may, case.must))
            for outcome in _outcomes(node, may, must):
                yield outcome._replace(case=number, values=case.values, is_exhausted=node.again in case.must)


def _goes_round(node: Node, must: Collection[Flow]) -> bool:
    return node.again in must and not (node.repetition and node.repetition.most)


def _outcomes(node: Node, may: Sequence[Flow], must: Sequence[Flow]) -> Iterator[Outcome]:
    """Given the flows whose conditions may hold, and those whose conditions surely do."""
    optional = optional_flows(node)
    if not optional:
        yield Outcome(tuple(node.outgoing))
        return
    always = tuple(flow for flow in node.outgoing if flow not in optional and not flow.is_default)
    default = tuple(flow for flow in node.outgoing if flow.is_default)
    if node.kind is Kind.EXCLUSIVE:
        yield from (Outcome((flow,)) for flow in may)
    else:
        open_flows = [flow for flow in may if flow not in must]
        if len(open_flows) > MOST_OPTIONAL:
            raise LimitReached(f"the {node} at {node.at} picks among over {MOST_OPTIONAL} flows; split it in two.")
        for size in range(not must, len(open_flows) + 1):
            yield from (Outcome((*always, *must, *picked)) for picked in combinations(open_flows, size))
    if not must and (always or default):
        yield Outcome((*always, *default))
    elif not may:
        yield Outcome((), crashes=True)


def _unchanged(starts: Sequence[Node], changes: Callable[[Node], bool]) -> set[Node]:
    """The nodes that tokens at these reach before any variable can change. A loop that tests first may change none."""

    def may_pass(node: Node) -> bool:
        return not changes(node) or tests_first(node)

    return set(filter(may_pass, closure(starts, lambda node: node.following() if may_pass(node) else ())))


def _spells(scope: Node, changes: Callable[[Node], bool]) -> Iterator[set[Node]]:
    """For the start and for each change, the nodes that may decide before the next change."""
    yield _unchanged(scope.starts or scope.sources, changes)
    for node in filter(changes, scope.body):
        yield {node} | _unchanged(node.following(), changes)
