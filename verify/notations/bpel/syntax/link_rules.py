"""The rules on links: one source and one target each, no way out of a loop, and no cycle (WS-BPEL 2.0, 11.6)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise, takewhile
from operator import is_not

from verify.graphs.search import multimap
from verify.model.errors import InputError, listing
from verify.model.source import Span
from verify.notations.bpel.syntax.workflow import (
    Activity,
    Flow,
    ForEach,
    Handler,
    Linked,
    Loop,
    Scope,
    Sequence,
    ancestors,
    parents_of,
    walk,
)
from verify.notations.bpel.syntax.xpath import Variable

Point = tuple[Activity, str] | Variable
"""The start or the end of an activity, or the moment at which a link gets its status."""


def checked(root: Scope, declared: Mapping[Variable, Span]) -> dict[Variable, tuple[Variable, ...]]:
    """For each link whose source may be skipped, the links on which that source depends.

    Dead-path elimination must wait for those (11.6.2), or a false link would overtake them.
    """
    parents = parents_of(root)
    flows = {link: flow for flow in parents if isinstance(flow, Flow) for link in flow.links}
    linked = [activity for activity in parents if isinstance(activity, Linked)]
    sources = multimap((link, activity) for activity in linked for link, _ in activity.sources)
    targets = multimap((link, activity) for activity in linked for link in activity.targets)
    skippable = set()
    for link, at in declared.items():
        if link not in sources and link not in targets:
            continue
        for role, ends in (("source", sources.get(link, [])), ("target", targets.get(link, []))):
            if len(ends) != 1:
                count, place = ("more than one", ends[1].at) if ends else ("no", at)
                raise InputError(f"the link '{link.name}' has {count} {role}; give it exactly one", place)
            crossed = [ends[0], *takewhile(partial(is_not, flows[link]), ancestors(ends[0], parents))]
            for inner, outer in pairwise(crossed):
                if boundary := _boundary(inner, outer, role):
                    message = f"the link '{link.name}' crosses the boundary of {boundary}; declare it in a flow inside"
                    raise InputError(message, ends[0].at)
                if role == "source" and not isinstance(outer, Sequence | Flow):
                    skippable.add(link)
    before: dict[Point, list[Point]] = defaultdict(list)
    for earlier, later in chain.from_iterable(map(_order, _outermost(flows.values(), parents))):
        before[later].append(earlier)
    try:
        TopologicalSorter(before).prepare()
    except CycleError as error:
        cycle = list(dict.fromkeys(point for point in error.args[1] if isinstance(point, Variable)))
        names = listing(f"'{link.name}'" for link in cycle)
        message = f"there is a cycle through the link{'s' * (len(cycle) > 1)} {names}: an activity waits for itself"
        raise InputError(message, targets[cycle[0]][0].at) from None
    awaits = {}
    for link in filter(skippable.__contains__, declared):
        around = set(ancestors(targets[link][0], parents))
        awaits[link] = tuple(_links_before(link, before, flows, around, skippable))
    return awaits


def _outermost(flows: Iterable[Flow], parents: Mapping[Activity, Activity]) -> list[Flow]:
    """No link leaves these, so the order outside them does not matter."""
    linked = dict.fromkeys(flows)
    return [flow for flow in linked if not any(outer in linked for outer in ancestors(flow, parents))]


def _boundary(inner: Activity, outer: Activity, role: str) -> str:
    if isinstance(outer, Loop | ForEach):
        return f"a {outer.tag}"
    if isinstance(outer, Scope) and inner is not outer.body:
        if isinstance(inner, Handler):
            return "an event handler"
        if inner is outer.compensation:
            return "a compensation handler"
        if role == "target":
            return "a fault or termination handler"
    return ""


def _order(root: Activity) -> Iterator[tuple[Point, Point]]:
    """Pairs of points of which the first must come before the second."""
    for activity in walk(root):
        start, end = (activity, "start"), (activity, "end")
        yield start, end
        for inner in activity.children:
            yield start, (inner, "start")
            yield (inner, "end"), end
        if isinstance(activity, Sequence):
            yield from (((first, "end"), (second, "start")) for first, second in pairwise(activity.body))
        if isinstance(activity, Linked):
            yield from ((link, start) for link in activity.targets)
            yield from ((end, link) for link, _ in activity.sources)


def _links_before(
    link: Variable,
    before: Mapping[Point, list[Point]],
    flows: Mapping[Variable, Flow],
    around: set[Activity],
    skippable: set[Variable],
) -> Iterator[Variable]:
    """Only those count that the flows `around` the link's target declare."""
    seen: set[Point] = {link}
    todo: list[Point] = [link]
    while todo:
        for point in before[todo.pop()]:
            if point not in seen:
                seen.add(point)
                if isinstance(point, Variable) and flows[point] in around:
                    yield point
                    if point not in skippable:
                        continue
                todo.append(point)
