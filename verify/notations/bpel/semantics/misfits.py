"""Copies out of a message that a given process fills from a literal in which the path selects no node, or several.

Only these count their nodes. What else is copied out of a message is taken to be one node.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.deliveries import deliveries
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import Path, is_within, selects_nodes
from verify.notations.bpel.syntax.xpath import Markup, Place, Variable


def misfits(wiring: Wiring) -> dict[w.Assign, dict[Place, None]]:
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
    for send, incoming in deliveries(wiring):
        for outer, (variable, _) in incoming:
            for assign, source in readers[variable]:
                if any(map(lacks, _origins(send, outer + source.path))):
                    found[assign][source] = None
    return dict(found)


def _origins(send: w.Send, path: Path) -> Iterator[Place]:
    """Where a place within the message stands in the sender's variables."""
    return (Place(variable, path[len(outer) :]) for outer, (variable, _) in send.parts if is_within(path, outer))


def _lacks(place: Place, writers: list[w.Copy]) -> bool:
    """Whether a literal lacks the node, and no copy below that literal's root could add it."""
    around = [copy for copy in writers if is_within(place.path, copy.target.path)]
    deepest = max((len(copy.target.path) for copy in around), default=0)
    literals = [(c.target.path, c.source) for c in around if isinstance(c.source, Markup)]
    selections = (s.selection((literal,), place.path) for literal in literals if len(literal[0]) == deepest)
    return any(nodes is not None and len(nodes) != 1 for nodes in selections)
