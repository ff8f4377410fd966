"""The parts that a message must have where no WSDL lists them: those that its receivers read.

Sending a message with a part that nothing has written raises `uninitializedVariable` (WS-BPEL 2.0, section 10.3).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from verify.notations.bpel.semantics.facts import tested_by
from verify.notations.bpel.semantics.initialisation import reads, whole_copies
from verify.notations.bpel.semantics.misfits import exchanges
from verify.notations.bpel.semantics.times import time_flaws
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import Path
from verify.notations.bpel.syntax.xpath import Place, Variable


def needed_parts(wiring: Wiring) -> dict[w.Send, list[Place]]:
    """For each send, the parts of its variable that are read after any number of copies and relays."""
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
    for send, taker in exchanges(wiring):
        for variable in (place.variable for path, place in send.parts if not path):
            sends[send] = variable
            read[send].update(path for path, _ in taker.incoming if path)
            flows += [(variable, send), *((send, place.variable) for path, place in taker.incoming if not path)]
    while behind := [(source, target) for source, target in flows if not read[target] <= read[source]]:
        for source, target in behind:
            read[source] |= read[target]
    return {
        send: [Place(variable, part) for part in sorted(read[send])]
        for send, variable in sends.items()
        if read[send] and variable.declaration and variable.declaration.kind == "message"
        if variable.declaration.parts is None
    }


def _has_type(place: Place) -> bool:
    return place.variable.declaration is not None


def _read_by(activity: w.Activity) -> Iterator[Place]:
    sources = [copy.source for copy in activity.copies if not copy.optional] if isinstance(activity, w.Assign) else []
    return (place for tree in (*sources, *tested_by(activity), *time_flaws(activity)) for place in reads(tree))
