"""Which activities can race with a concurrent one over a variable. The silent steps of the others are inert."""

from collections.abc import Iterator
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from verify.model.masks import union
from verify.notations.bpel.semantics.facts import Facts
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import variables

_ALL = -1


class Access(NamedTuple):
    read: int = 0
    written: int = 0

    def __or__(self, other: "Access") -> "Access":
        joined = Access(self.read | other.read, self.written | other.written)
        return self if joined == self else other if joined == other else joined  # Large sets stay shared.

    def conflicts(self, other: "Access") -> bool:
        return bool(self.read & other.written or self.written & (other.read | other.written))

    def outside(self, scope: w.Scope) -> "Access":
        return Access(self.read & ~scope.owned, self.written & ~scope.owned)


_NONE = Access()


def racing(facts: Facts) -> set[w.Activity]:
    """An activity that can end others, by a fault or otherwise, counts as reading all that can be read afterwards."""
    own = {activity: used_by(activity, facts) for activity in facts.activities}
    afterwards = _ALL if any(map(_goes_on, facts.activities)) else union(r.bit for r in facts.requests.values())
    ending = {a: own[a] | Access(afterwards) for a in facts.activities if _can_end_others(a, facts)}
    terminating = [a.termination for a in facts.activities if isinstance(a, w.Scope)]
    lasting = union(facts.usage(handler)[0] for handler in terminating) | facts.snapshots.get(facts.workflow.root, 0)
    if any(isinstance(a, w.Exit) or (isinstance(a, w.Scope) and a.exits_on_standard_fault) for a in facts.activities):
        lasting |= union(request.bit for request in facts.requests.values())
    within = totals(own | ending, facts)
    # A compensation handler runs wherever it is called from.
    undoing = [a.compensation for a in facts.activities if isinstance(a, w.Scope) and a.compensation.tag != w.DEFAULT]
    rivals = dict.fromkeys(undoing, Access(_ALL, _ALL))
    rivals[facts.workflow.root] = [*accumulate(map(within.__getitem__, undoing), or_, initial=Access())][-1]
    found = set()
    for activity in facts.activities:
        if own[activity].conflicts(around := rivals[activity]):
            found.add(activity)
        for child, beside in _beside(activity, within):
            beside = around | beside if beside else around
            # Nothing beside an instance sees its own variables.
            private = _private(activity, child) & ~lasting
            rivals.setdefault(child, Access(beside.read & ~private, beside.written & ~private) if private else beside)
    return found


def totals(own: dict[w.Activity, Access], facts: Facts) -> dict[w.Activity, Access]:
    """For each activity, its own access with that of all within it."""
    within = dict(own)
    for activity in reversed(facts.activities[1:]):
        if any(within[activity]):
            within[facts.parents[activity]] |= within[activity]
    return within


def _private(parent: w.Activity, child: w.Activity) -> int:
    if isinstance(parent, w.ForEach) and parent.parallel:
        return parent.owned
    return child.owned if isinstance(parent, w.Scope) and isinstance(child, w.Handler) else 0


def _goes_on(activity: w.Activity) -> bool:
    """Whether it lets anything run after activities were terminated."""
    if isinstance(activity, w.Scope):
        return any(handler.tag != w.DEFAULT for handler in activity.handlers)
    return isinstance(activity, w.ForEach) and activity.enough is not None


def _can_end_others(activity: w.Activity, facts: Facts) -> bool:
    if activity in facts.doubtful or activity in facts.requests:
        return True
    match activity:
        case w.Assign():
            return bool(activity in facts.reads or activity.validates or activity.time)
        case w.Alarm() | w.Pick():
            return activity in facts.reads
        case w.Messaging():
            return bool(activity.correlations) or (isinstance(activity, w.Send) and activity.response is not None)
        case w.Throw() | w.Exit() | w.ForEach() | w.Linked(suppress=False):
            return activity.tag != w.DEFAULT
    return False


def used_by(activity: w.Activity, facts: Facts) -> Access:
    read, written, tracked = facts.reads.get(activity, 0), 0, facts.shared
    for copy in facts.copies_of.get(activity, ()):
        if copy.target.variable.bit & tracked:
            read, written = read | variables(copy.source), written | copy.target.variable.bit
    if isinstance(activity, w.Messaging):
        written = union(place.variable.bit for _, place in activity.incoming)
        written |= union(use.set.bit for use in activity.correlations if use.initiates is not False)
        written |= facts.requests[activity].bit if activity in facts.requests else 0
    return Access(read & tracked, written & tracked) if read or written else _NONE


def _beside(parent: w.Activity, within: dict[w.Activity, Access]) -> Iterator[tuple[w.Activity, Access | None]]:
    """Each child, with what can run beside it within the parent."""
    children = parent.children
    if isinstance(parent, w.Flow):
        accesses = [within[child] for child in children]
        before = accumulate(accesses, or_, initial=Access())
        after = [*accumulate(reversed(accesses), or_, initial=Access())][-2::-1]
        return zip(children, map(or_, before, after), strict=True)
    if isinstance(parent, w.Scope) and parent.events:
        events = reduce(or_, map(within.__getitem__, parent.events))
        return ((child, within[parent] if isinstance(child, w.Handler) else events) for child in children)
    replicates = isinstance(parent, w.ForEach) and parent.parallel
    return ((child, within[parent] if replicates else None) for child in children)
