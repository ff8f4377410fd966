"""The parts that a message must have where no WSDL lists them: those that its receivers read.

Sending a message with a part that nothing has written raises `uninitializedVariable` (WS-BPEL 2.0, section 10.3).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from verify.notations.bpel.semantics.deliveries import deliveries
from verify.notations.bpel.semantics.facts import tested_by
from verify.notations.bpel.semantics.initialisation import has_unlisted_parts, reads, whole_copies
from verify.notations.bpel.semantics.times import time_flaws
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import Path
from verify.notations.bpel.syntax.xpath import Place, Variable


def needed_parts(wiring: Wiring) -> tuple[dict[w.Send, list[Place]], dict[w.Send, list[str]]]:
    """For each send, the parts that are read after any number of copies and relays.

    First come those of its variable, and then those that its `toParts` leave out.
    """
    activities = [a for one in wiring.workflows.values() for a in w.walk(one.root)]
    copies = list(whole_copies(activities))
    taken = [place.variable for a in activities if isinstance(a, w.Messaging) for _, place in a.incoming]
    fillers = Counter([*taken, *(target for _, target in copies)])
    read: dict[Variable | w.Send, set[Path]] = defaultdict(set)
    for place in (place for activity in activities for place in _read_by(activity)):
        # A variable with no type may hold messages of several.
        if place.path and place.path[0].startswith(".") and (_has_type(place) or fillers[place.variable] == 1):
            read[place.variable].add(place.path[:1])
    sends = {}
    flows: list[tuple[Variable | w.Send, Variable | w.Send]] = [*copies]
    for send, incoming in deliveries(wiring):
        sends[send] = dict(send.parts)
        read[send].update(path for path, _ in incoming if path)
        flows += [(send, place.variable) for path, place in incoming if not path]
        flows += [(place.variable, send) for path, place in send.parts if not path]
    while behind := [(source, target) for source, target in flows if not read[target] <= read[source]]:
        for source, target in behind:
            read[source] |= read[target]
    needed, omitted = {}, {}
    for send, given in sends.items():
        if not (whole := given.get(())):
            is_sketch = wiring.workflows[wiring.owners[send]].is_sketch
            omitted[send] = [part[0][1:] for part in sorted(read[send] - given.keys()) if given and not is_sketch]
        elif read[send] and has_unlisted_parts(whole.variable):
            needed[send] = [Place(whole.variable, part) for part in sorted(read[send])]
    return needed, omitted


def _has_type(place: Place) -> bool:
    return place.variable.declaration is not None


def _read_by(activity: w.Activity) -> Iterator[Place]:
    sources = [copy.source for copy in activity.copies if not copy.optional] if isinstance(activity, w.Assign) else []
    return (place for tree in (*sources, *tested_by(activity), *time_flaws(activity)) for place in reads(tree))
