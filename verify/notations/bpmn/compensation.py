"""Compensation: the record of what has completed, and the handlers that an event then runs.

An activity has one record for each run of its *keeper*, the outermost scope whose events can compensate it. The record
does not say in which run of a sub-process in between the activity completed. Where that matters, a step is `Beyond`
the net.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from verify.graphs.nets import Change, Test
from verify.graphs.search import closure
from verify.notations.bpmn.construction import Construction
from verify.notations.bpmn.elements import Kind, Node
from verify.notations.bpmn.frames import ALWAYS, Beyond, Draft, Drafts, Frame, absent, joined, put, take

_PENDING = 2
"""The stage of a handler that has not had its turn. It is 1 while the handler runs, and then 0."""
_UNSURE = "may have completed only in another run of its sub-process"


class Compensation:
    """`activity` translates a handler, from the drafts that begin it to those that follow it."""

    def __init__(self, net: Construction, activity: Callable[[Node, Frame, Drafts, Drafts], None]) -> None:
        self.net, self.activity, self.keeper = net, activity, cache(_keeper)

    def starting(self, node: Node, frame: Frame) -> Drafts:
        """If the sub-process is still open, its last run goes on or was stopped from outside."""
        if not (inside := self._kept_beyond(node)):
            return ALWAYS
        is_open = self._record(node, frame, "open")
        return [(absent(is_open), *put(is_open)), (Test(is_open), *self._doubting(inside, frame))]

    def completing(self, node: Node, frame: Frame) -> Draft:
        """Each round of a marker counts, so any number but one is noted as two."""
        draft: Draft = ()
        if self._kept_beyond(node):
            draft += (*put(self._record(node, frame, "completed")), _cleared(self._record(node, frame, "open")))
        least, most, *_ = self.net.rounds(node) or (1, 1)
        if _handler(node) and self.keeper(node) and most != 0:
            draft += put(self._done(node, frame)) * (1 if least == most == 1 else 2)
            draft += (_cleared(self._record(node, frame, "stale")),)
        return draft

    def interrupting(self, host: Node, frame: Frame) -> Drafts:
        """Forgets what completed in an interrupted run, unless the same record may stand for another run too."""
        if not (inside := self._kept_beyond(host)):
            return ALWAYS
        closed = (_cleared(self._record(host, frame, "open")),)
        void, stale = tuple(_cleared(self._done(node, frame)) for node in inside), self._doubting(inside, frame)
        if any(scope.repetition and scope.repetition.is_parallel for scope in self._below_keeper(host)):
            return [closed + stale]
        completed = self._record(host, frame, "completed")
        return joined([closed], [(absent(completed), *void), (Test(completed), *stale)])

    def throwing(self, event: Node, frame: Frame, then: Drafts) -> Drafts:
        """A handler waits for those of the activities that come after its own. The others run side by side."""
        scope = event.parent
        assert scope
        scopes = [scope, scope.parent] if scope.is_event_subprocess and scope.parent else [scope]
        chosen = (node for own in scopes for node in _in_order(own) if event.refers in ("", node.id))
        if not (activities := [inner for outer in chosen for inner in _compensable(outer)]):
            return then
        net, later = self.net, {each: _after(each, activities, event) for each in activities}
        noticed = [each for each in activities if self._is_noticed(each)]
        stages = {
            each: net.place(frame, event, "stage", _PENDING) for each in sorted(later, key=lambda a: len(later[a]))
        }
        for position, (activity, stage) in enumerate(stages.items()):
            # Unless another pool can tell, one order shows all that the handlers can do.
            rivals = [other for other in later[activity] if activity in later[other]]
            awaited = [o for o in later[activity] if o not in rivals] if noticed[1:] else [*stages][:position][-1:]
            turn: Draft = (Test(stage, _PENDING), *(absent(stages[other]) for other in awaited))
            for rival in (other for other in rivals if other in noticed and activity in noticed):
                both = (Test(self._done(each, frame)) for each in (activity, rival))
                reason = f"may have completed before or after the {rival}, and the order of their handlers matters"
                net.emit(event, "", [(*turn, *both, Beyond(activity, reason))])
                turn += ([absent(self._done(each, frame)) for each in (activity, rival)],)
            self._undoing(activity, event, frame, turn, stage)
        waiting = net.place(frame, event)
        net.emit(event, "has nothing more to undo", [(*take(waiting), *map(absent, stages.values()))], then)
        return [(absent(waiting), *put(waiting), *(Change(stage, _PENDING, True) for stage in stages.values()))]

    def _undoing(self, activity: Node, event: Node, frame: Frame, turn: Draft, stage: int) -> None:
        """What is in a sub-process counts for an event outside it only once the sub-process has completed."""
        net, handler, done = self.net, _handler(activity), self._done(activity, frame)
        assert handler
        around = [scope for scope in self._below_keeper(activity) if scope in _enclosing(event)]
        between = [scope for scope in self._below_keeper(activity) if scope not in around]
        completed = [self._record(scope, frame, "completed") for scope in between]
        skipping: Draft = ([absent(done), *map(absent, completed)], Change(stage, -_PENDING))
        net.emit(event, f"has nothing to undo of '{activity.label}'", [turn + skipping])
        due: Draft = (*turn, Test(done), *map(Test, completed))
        # A sub-process's own handler runs after it, and undoes what is inside.
        around = [scope for scope in around if _handler(scope) not in _enclosing(event)]
        doubts = [self._record(activity, frame, "stale"), *(self._record(scope, frame, "open") for scope in between)]
        doubts += [self._record(scope, frame, "completed") for scope in around]
        if any(scope.repetition for scope in around):
            return net.emit(event, "", [(*due, Beyond(activity, _UNSURE))])
        net.emit(event, "", [(*due, [*map(Test, doubts)], Beyond(activity, _UNSURE))])
        if self._is_noticed(activity):
            reason = "may have to be compensated more than once, which is not supported"
            net.emit(event, "", [(*due, Test(done, 2), Beyond(activity, reason))])
        begin = (*due, Test(done, 1, 1), *map(absent, doubts), _cleared(done), Change(stage, -1))
        return self.activity(handler, frame, [begin], [(Change(stage, -1),)])

    def _below_keeper(self, node: Node) -> list[Node]:
        """The sub-processes around the node that are inside its keeper."""
        scopes = _enclosing(node)
        return scopes[1 : scopes.index(self.keeper(node) or node)]

    def _kept_beyond(self, scope: Node) -> list[Node]:
        """The activities in it whose records outlast it."""
        return [node for node in scope.walk() if node is not scope and _handler(node)] if self.keeper(scope) else []

    def _is_noticed(self, activity: Node) -> bool:
        return any(map(self.net.talks, self.net.cast.inside(_handler(activity))))

    def _doubting(self, activities: Sequence[Node], frame: Frame) -> Draft:
        return tuple(part for node in activities for part in put(self._record(node, frame, "stale")))

    def _done(self, activity: Node, frame: Frame) -> int:
        """Counts completions up to two if others notice the handler, and else up to one."""
        return self._record(activity, frame, "flag", 1 + self._is_noticed(activity))

    def _record(self, node: Node, frame: Frame, role: str, capacity: int = 1) -> int:
        """It lasts as long as the keeper's run, through an event that empties the keeper's scope."""
        run = next(outer for outer in frame.outwards() if outer.owner is self.keeper(node)).scope.parent
        assert run
        return self.net.kept(run, node, role, capacity)


def _cleared(place: int) -> Change:
    return Change(place, 0, True)


def _enclosing(node: Node) -> list[Node]:
    return list(closure([node], lambda inner: filter(None, [inner.parent])))


def _keeper(node: Node) -> Node | None:
    def compensates(scope: Node) -> bool:
        nodes = (*scope.body, *(inner for each in scope.body if each.is_event_subprocess for inner in each.body))
        return any(each.kind in (Kind.THROW, Kind.END) and each.trigger("compensate", "cancel") for each in nodes)

    return next(filter(compensates, reversed(_enclosing(node)[1:])), None)


def _in_order(scope: Node) -> Collection[Node]:
    return closure(scope.starts or scope.sources, Node.following)


def _handler(activity: Node) -> Node | None:
    inner = (n for n in activity.body if n.is_event_subprocess and any(s.trigger("compensate") for s in n.starts))
    return activity.handler or next(inner, None)


def _compensable(activity: Node) -> Iterator[Node]:
    """A sub-process with no handler of its own is undone by those of the activities in it."""
    if _handler(activity):
        yield activity
    else:
        yield from (inner for node in _in_order(activity) for inner in _compensable(node))


def _after(activity: Node, others: Sequence[Node], event: Node) -> list[Node]:
    """The others that a token can reach from the activity, or from a sub-process around it, before the event."""

    def onward(node: Node) -> list[Node]:
        return [] if node is event else node.following()

    own = _enclosing(activity)
    reached = closure((after for node in own for after in onward(node)), onward).keys() - own
    return [other for other in others if not reached.isdisjoint(_enclosing(other))]
