"""Receives of one instance that wait for the same message at once (WS-BPEL 2.0, section 10.4).

With the same correlation sets they conflict. With different ones, a message that has the keys of both is ambiguous.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from verify.graphs.search import closure, grouped
from verify.notations.bpel.semantics.aliases import key_places
from verify.notations.bpel.semantics.facts import STARTED, Facts
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.steps import Step
from verify.notations.bpel.semantics.store import Known, Store
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Atom, Variable, calls_out, places

CONFLICTING, AMBIGUOUS, OVERLAPPING = "conflicting", "ambiguous", "overlapping"
"""Of an `AMBIGUOUS` receive, each message matches another too. Of an `OVERLAPPING` one, some may."""
_CLASHES = Variable("clashes", 0)
"""For one look at a term, the receives that clash. No state has it."""


class Rivals:
    """`receives` may be enabled together with another for the same message.

    Those in `apart` are so only in parallel instances with sets of their own, and their keys are not `followed`.
    Those in `alike` have such sets too, but nothing that could give their instances different keys.
    How soon the activities in `leading` are over can decide whether two receives meet, so they are not inert.
    """

    def __init__(self, facts: Facts, flows: Flows, followed: Callable[[w.Receive], bool]) -> None:
        self.facts, self.flows = facts, flows
        self.receives: set[w.Receive] = set()
        self.apart: set[w.Receive] = set()
        self.alike: set[w.Receive] = set()
        self.leading: set[w.Activity] = set()
        self._with_own_sets: set[w.Receive] = set()
        receives = [] if facts.workflow.is_sketch else [a for a in facts.activities if isinstance(a, w.Receive)]
        for namesakes in grouped(receives, _port).values():
            self._find(namesakes)
        self.receives.update(filter(followed, self._with_own_sets), self.alike)
        self.apart = self._with_own_sets - self.receives
        for namesakes in grouped(self.receives, _port).values():
            self.leading.update(inner for branch in self._branches(namesakes) for inner in w.walk(branch))

    def marked(self, steps: Iterable[Step], store: Store) -> Store:
        """The store, with how each receive clashes that these steps show to be enabled."""
        first = (step for step in steps if step.direction and not step.is_variant)
        enabled = (step.activity for step in first if step.activity in self.receives)
        waiting = [node for node in enabled if isinstance(node, w.Receive) and (STARTED in store or not node.creates)]
        clashes = {}
        for group in grouped(waiting, _port).values():
            for index, node in enumerate(group):
                found = {self._clash(node, other, store) for other in group[:index] + group[index + 1 :]}
                if worst := next((kind for kind in (CONFLICTING, AMBIGUOUS, OVERLAPPING) if kind in found), None):
                    clashes[_name(node)] = worst
        return {**store, _CLASHES: tuple(clashes.items())} if clashes else store

    def clash_of(self, node: w.Receive, store: Store) -> Known:
        return dict(store.get(_CLASHES, ())).get(_name(node))

    def _find(self, namesakes: list[w.Receive]) -> None:
        beside: dict[w.Activity, list[w.Receive]] = {}
        for node in namesakes:
            for outer in w.ancestors(node, self.facts.parents):
                if isinstance(outer, w.Flow | w.Pick) or (isinstance(outer, w.Scope) and outer.events):
                    beside.setdefault(outer, []).append(node)
                if isinstance(outer, w.ForEach | w.Handler) and self._runs_many(outer, node):
                    has_own = any(use.set.bit & outer.owned for use in node.correlations)
                    (self._with_own_sets if has_own else self.receives).add(node)
                    self.alike.update([node] * (has_own and self._has_one_key(node, outer)))
        self.receives.update(node for group in beside.values() if group[1:] for node in group)

    def _has_one_key(self, node: w.Receive, outer: w.ForEach | w.Handler) -> bool:
        """Whether each instance sends the keys of its sets, and makes them from what all instances share."""
        sets = {use.set for use in node.correlations if use.set.bit & outer.owned}
        inside = list(w.walk(outer))
        messaging = [a for a in inside if isinstance(a, w.Messaging)]
        keys = []
        for first in messaging:
            for use in (use for use in first.correlations if use.set in sets and use.initiates is not False):
                if use.on_response or not isinstance(first, w.Send):
                    return False
                keys += key_places(first, first.parts[0][1]) if len(first.parts) == 1 else []
        earlier = (a for a in messaging if not any(u.set in sets and u.initiates is False for u in a.correlations))
        varying = {place.variable for a in earlier for _, place in a.incoming}
        varying.update(a.counter for a in inside if isinstance(a, w.ForEach))
        written = (copy.target.variable for a in inside if isinstance(a, w.Assign) for copy in a.copies)
        varying.update(variable for variable in written if not variable.bit & outer.owned)
        reached = closure(keys, lambda place: (one for tree in self.flows.sources(place) for one in places(tree)))
        is_drawn = any(tree and calls_out(tree) for place in reached for tree in self.flows.sources(place))
        return bool(keys) and not is_drawn and varying.isdisjoint(place.variable for place in reached)

    def _branches(self, namesakes: list[w.Receive]) -> set[w.Activity]:
        """Those with one of these receives that run beside another such. A link may come from anywhere in its flow."""
        found: set[w.Activity] = set()
        children: dict[w.Activity, set[w.Activity]] = {}
        for node in namesakes:
            for inner, outer in pairwise((node, *w.ancestors(node, self.facts.parents))):
                children.setdefault(outer, set()).add(inner)
                if isinstance(outer, w.ForEach | w.Handler) and self._runs_many(outer, node):
                    found.add(inner)
        for outer, own in children.items():
            if len(own) > 1 and (isinstance(outer, w.Flow) or (isinstance(outer, w.Scope) and outer.events)):
                found |= own
        around = {outer for branch in found for outer in w.ancestors(branch, self.facts.parents)}
        return found.union(outer for outer in around if isinstance(outer, w.Flow) and outer.links)

    def _runs_many(self, outer: w.ForEach | w.Handler, node: w.Receive) -> bool:
        if isinstance(outer, w.ForEach):
            return outer.parallel
        return isinstance(self.facts.parents[outer], w.Scope) and node is not outer.trigger

    def _clash(self, node: w.Receive, other: w.Receive, store: Store) -> str | None:
        if not self._with_own_sets.isdisjoint((node, other)):
            return OVERLAPPING
        if {use.set for use in node.correlations} == {use.set for use in other.correlations}:
            return CONFLICTING
        if any(use.set.bit & self.facts.unsteady for use in (*node.correlations, *other.correlations)):
            return OVERLAPPING
        own, theirs = set(_keys(node, store)), set(_keys(other, store))
        literals = [{name: key for name, key in keys if isinstance(key, Atom)} for keys in (own, theirs)]
        if any(literals[1].get(name, key) != key for name, key in literals[0].items()):
            return None
        return AMBIGUOUS if theirs <= own else OVERLAPPING


def _keys(node: w.Receive, store: Store) -> Iterator[tuple[str, Known | Variable]]:
    """The properties that a message must have to match it. A value that is not known is named by its set."""
    for use in (use for use in node.correlations if use.set in store):
        for name in use.properties or ("",):
            yield name, use.set if (key := dict(store[use.set]).get((name,))) is None else key


def _port(node: w.Receive) -> tuple[str, str]:
    return node.endpoint.link, node.endpoint.operation


def _name(node: w.Receive) -> tuple[str]:
    return (f"{node.at.line}:{node.at.column}",)
