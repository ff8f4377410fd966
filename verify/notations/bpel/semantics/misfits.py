"""Copies out of a message that a given process fills from a literal in which the path selects no node, or several.

Only these count their nodes. What else is copied out of a message is taken to be one node.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from verify.graphs.search import closure
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.deliveries import deliveries
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import is_child, is_within, selects_nodes
from verify.notations.bpel.syntax.xpath import Constant, Markup, Place, Variable


def misfits(wiring: Wiring, flows: Flows) -> dict[w.Assign, dict[Place, None]]:
    """For each such assign, the sources in question."""
    activities = [a for one in wiring.workflows.values() if not one.is_sketch for a in w.walk(one.root)]
    writers: dict[Variable, list[w.Copy]] = defaultdict(list)
    readers: dict[Variable, list[tuple[w.Assign, Place]]] = defaultdict(list)
    for assign in (a for a in activities if isinstance(a, w.Assign)):
        written = set()
        for copy in assign.copies:
            writers[copy.target.variable].append(copy)
            source = copy.source
            if isinstance(source, Place) and selects_nodes(source.path) and not (copy.optional or source[0] in written):
                readers[source.variable].append((assign, source))
            written.add(copy.target.variable)
    lacks = cache(lambda place: _lacks(place, writers[place.variable]))
    found: dict[w.Assign, dict[Place, None]] = defaultdict(dict)

    def copied_from(place: Place) -> Iterator[Place]:
        return (source for source in flows.sources(place) if isinstance(source, Place))

    takers = {place.variable for _, incoming in deliveries(wiring) for _, place in incoming}
    for assign, source in (reader for own in readers.values() for reader in own):
        origins = closure([source], copied_from)
        if any(place.variable in takers for place in origins) and any(map(lacks, origins.keys() - {source})):
            found[assign][source] = None
    return dict(found)


def _lacks(place: Place, writers: list[w.Copy]) -> bool:
    """Whether a literal or a text lacks the node, and no copy below that literal's root could add it."""
    around = [copy for copy in writers if is_within(place.path, copy.target.path)]
    deepest = max((len(copy.target.path) for copy in around), default=0)
    literals = [(c.target.path, c.source) for c in around if isinstance(c.source, Markup)]
    texts = (c.target.path for c in around if isinstance(c.source, Constant) and len(c.target.path) == deepest)
    if any(len(place.path) > len(path) and is_child(place.path[len(path)]) for path in texts):
        return True
    selections = (s.selection((literal,), place.path) for literal in literals if len(literal[0]) == deepest)
    return any(nodes is not None and len(nodes) != 1 for nodes in selections)
