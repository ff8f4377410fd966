"""Copies out of a value that a given process makes, and in which the path may select no node, or several.

Such a value is a literal, a text, or an element that is built node by node. Only these copies count their nodes. What
else is copied out of a message is taken to be one node.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from verify.graphs.search import closure
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.deliveries import deliveries
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.functions import result_type
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import is_child, is_within, overlap, selects_nodes
from verify.notations.bpel.syntax.xpath import Call, Constant, Markup, Place, Tree, Variable, places

_Run = Sequence[w.Copy]
"""Copies into one variable, with nothing between them but copies that do not read it."""


def misfits(wiring: Wiring, flows: Flows) -> dict[w.Assign, dict[Place, None]]:
    """For each such assign, the sources in question."""
    activities = [a for one in wiring.workflows.values() if not one.is_sketch for a in w.walk(one.root)]
    runs = _runs(activities)
    received = {place.variable for a in activities if isinstance(a, w.Messaging) for _, place in a.incoming}
    takers = {place.variable for _, incoming in deliveries(wiring) for _, place in incoming}

    def copied_from(place: Place) -> Iterator[Place]:
        return (source for source in flows.sources(place) if isinstance(source, Place))

    @cache
    def lacks(place: Place, is_sent: bool) -> bool:
        """The store follows a literal within its own process."""
        own = runs.get(place.variable, ())
        lasts = (_last_word(place, run) for run in own)
        if any(last and (_is_flat(place, last) or (is_sent and _misses(place, last))) for last in lasts):
            return True
        return place.variable not in received and _is_left_out(place, own)

    found: dict[w.Assign, dict[Place, None]] = defaultdict(dict)
    for assign in (a for a in activities if isinstance(a, w.Assign)):
        for source in _selected_by(assign):
            origins = closure([source], copied_from)
            is_sent = any(place.variable in takers for place in origins)
            if any(lacks(place, is_sent and place != source) for place in origins):
                found[assign][source] = None
    return dict(found)


def _runs(activities: Sequence[w.Activity]) -> dict[Variable, list[_Run]]:
    found: dict[Variable, list[_Run]] = defaultdict(list)
    for outer in activities:
        for _, group in groupby(outer.children, type if isinstance(outer, w.Sequence) else id):
            copies: dict[Variable, list[w.Copy]] = defaultdict(list)
            for copy in (copy for inner in group if isinstance(inner, w.Assign) for copy in inner.copies):
                for read in {place.variable for place in places(copy.source)} & copies.keys():
                    found[read].append(copies.pop(read))
                copies[copy.target.variable].append(copy)
            for variable, run in copies.items():
                found[variable].append(run)
    return found


def _selected_by(assign: w.Assign) -> Iterator[Place]:
    """The sources that must be one node, and that are still as they were before the assign."""
    written: dict[Variable, list[Place]] = defaultdict(list)
    for copy in assign.copies:
        source = copy.source
        if isinstance(source, Place) and selects_nodes(source.path) and not copy.optional:
            yield from [] if any(s.overlap(source, target) for target in written[source.variable]) else [source]
        written[copy.target.variable].append(copy.target)


def _last_word(place: Place, run: _Run) -> w.Copy | None:
    """The last copy that writes the place, or something around it or within it."""
    path = place.path
    return next((c for c in reversed(run) if is_within(path, c.target.path) or is_within(c.target.path, path)), None)


def _is_flat(place: Place, copy: w.Copy) -> bool:
    """Whether it puts a text in place of the element whose child is wanted."""
    depth = len(copy.target.path)
    return len(place.path) > depth and is_child(place.path[depth]) and _is_simple(copy.source)


def _is_simple(tree: Tree | None) -> bool:
    if isinstance(tree, Call):
        return result_type(tree.function, len(tree.operands)) in (str, float, bool)
    return isinstance(tree, Constant)


def _misses(place: Place, copy: w.Copy) -> bool:
    """Whether it copies a literal that does not have the node just once."""
    if not isinstance(copy.source, Markup):
        return False
    nodes = s.selection(((copy.target.path, copy.source),), place.path)
    return nodes is not None and len(nodes) != 1


def _is_left_out(place: Place, runs: Sequence[_Run]) -> bool:
    """Whether its element is begun node by node, and some run of copies builds it without this node."""
    path = place.path
    if not (selects_nodes(path) and place.variable.declaration):
        return False
    part = path[:1] if path[0].startswith(".") else ()
    related = [[copy for copy in run if overlap(copy.target.path, part)] for run in runs]
    first = min((copy for run in related for copy in run), key=lambda c: (c.at.line, c.at.column), default=None)
    return bool(first and selects_nodes(first.target.path)) and any(
        run and not any(overlap(copy.target.path, path) for copy in run) for run in related
    )
