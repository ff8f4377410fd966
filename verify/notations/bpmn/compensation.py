"""Compensation: the record of what has completed, and the handlers that an event then runs.

An activity has one record for each run of its *keeper*, the outermost scope whose events can compensate it. The record
does not say in which run of a sub-process in between the activity completed. Where that matters, a step is `Beyond`
the net.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from verify.graphs.nets import ANY, Change, Test
from verify.graphs.search import closure
from verify.notations.bpmn.construction import Construction
from verify.notations.bpmn.elements import Kind, Node
from verify.notations.bpmn.frames import ALWAYS, Beyond, Draft, Drafts, Empty, Frame, absent, joined, put, take

_UNSURE = "may have completed only in another run of its sub-process"


class Compensation:
    """`activity` translates a handler, from the drafts that begin it to those that follow it."""

    def __init__(self, net: Construction, activity: Callable[[Node, Frame, Drafts, Drafts], None]) -> None:
        self.net, self.activity, self._compensates = net, activity, cache(_compensates)
        self._claiming = cache(lambda root: Frame(None, root.owner))
        """For each instance of a process, the places of the events that are taking their records."""

    def keeper(self, node: Node) -> Node | None:
        return next(filter(self._compensates, reversed(_enclosing(node)[1:])), None)

    def starting(self, node: Node, frame: Frame) -> Drafts:
        """If the sub-process is still open, its last run goes on or was stopped from outside."""
        if not (inside := self._kept_beyond(node)):
            return ALWAYS
        is_open = self._record(node, frame, "open")
        return [(absent(is_open), *put(is_open)), (Test(is_open), *self._doubting(inside, frame))]

    def tally(self, node: Node) -> int:
        """How far its completions are counted. The last number stands for all above it."""
        handler = node.undoing
        if not (handler and self.keeper(node) and self._is_noticed(node)):
            return 1
        return self.net.terms.copies.get(Beyond(handler, is_inner=True), 1) + 1

    def completing(self, node: Node, frame: Frame, rounds: int | None = None) -> Drafts:
        """Each round counts, if there is a place with their number."""
        draft: Draft = ()
        if self._kept_beyond(node):
            draft += (*put(self._record(node, frame, "completed")), _cleared(self._record(node, frame, "open")))
        if not (node.undoing and self.keeper(node)):
            return [draft]
        done, most = self._done(node, frame), self.tally(node)
        noted = (*draft, Empty(self._claiming(frame.root)), _cleared(self._record(node, frame, "stale")))
        if rounds is None:
            return [noted + put(done)]
        counts = (Test(rounds, count, count if count < most else ANY) for count in range(1, most + 1))
        return [(absent(rounds), *draft), *((*noted, test, Change(done, test.least)) for test in counts)]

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
        """The event first takes the records, while no activity can add one. Then it runs their handlers."""
        chosen = (node for own in event.compensated_scopes for node in _in_order(own) if event.refers in ("", node.id))
        if not (activities := [inner for outer in chosen for inner in _compensable(outer)]):
            return then
        net, later = self.net, {each: _after(each, activities, event) for each in activities}
        activities.sort(key=lambda each: len(later[each]))
        claiming, ways = self._claiming(frame.root), []
        busy: Draft = ()
        for _ in range(net.terms.copies.get(Beyond(event), 1)):
            turns = [net.place(frame, event) for _ in activities]
            waiting = net.place(frame, event, "token" if event.waits else "undoing")
            claiming.tokens += turns
            debts = {each: net.place(frame, event, "debt", self.tally(each)) for each in activities}
            for (each, debt), (turn, after) in zip(debts.items(), pairwise([*turns, waiting]), strict=True):
                onward = ALWAYS if event.waits or after != waiting else then
                self._claim(each, event, frame, take(turn) + put(after), debt, onward)
            self._undo(event, frame, Test(waiting), debts, later)
            undone = (*take(waiting), *map(absent, debts.values()))
            net.emit(event, "has nothing more to undo", [undone], then if event.waits else ALWAYS)
            ways.append((*busy, absent(waiting), Empty(claiming), *put(turns[0])))
            busy += (Test(waiting),)
        # Handlers that nobody notices cannot wait for anyone, so a second token may as well come after them.
        return ways + [(*busy, Beyond(event))] * any(map(self._is_noticed, activities))

    def _claim(self, activity: Node, event: Node, frame: Frame, turn: Draft, debt: int, then: Drafts) -> None:
        """What is in a sub-process counts for an event outside it only once the sub-process has completed."""
        net, handler, done = self.net, activity.undoing, self._done(activity, frame)
        assert handler
        around = [scope for scope in self._below_keeper(activity) if scope in _enclosing(event)]
        between = [scope for scope in self._below_keeper(activity) if scope not in around]
        completed = [self._record(scope, frame, "completed") for scope in between]
        nothing: Draft = (*turn, [absent(done), *map(absent, completed)])
        net.emit(event, f"has nothing to undo of '{activity.label}'", [nothing], then)
        due: Draft = (*turn, Test(done), *map(Test, completed))
        # A sub-process's own handler runs after it, and undoes what is inside.
        around = [scope for scope in around if scope.undoing not in _enclosing(event)]
        doubts = [self._record(activity, frame, "stale"), *(self._record(scope, frame, "open") for scope in between)]
        doubts += [self._record(scope, frame, "completed") for scope in around]
        if any(scope.repetition for scope in around):
            return net.emit(event, "", [(*due, Beyond(activity, _UNSURE))])
        net.emit(event, "", [(*due, [*map(Test, doubts)], Beyond(activity, _UNSURE))])
        most = self.tally(activity)
        if most > 1:
            beyond = Beyond(activity, _UNSURE) if handler.is_event_subprocess else Beyond(handler, is_inner=True)
            net.emit(event, "", [(*due, Test(done, most), beyond)])
        counts = [(Test(done, count, count), Change(debt, count)) for count in range(1, max(most, 2))]
        claimed = (*due, *map(absent, doubts), _cleared(done))
        return net.emit(event, f"will undo '{activity.label}'", [claimed], counts, then)

    def _undo(
        self, event: Node, frame: Frame, waiting: Test, debts: Mapping[Node, int], later: Mapping[Node, Sequence[Node]]
    ) -> None:
        """A handler waits for those of the activities that come after its own. The others run side by side."""
        net, noticed = self.net, [each for each in debts if self._is_noticed(each)]
        for position, (activity, debt) in enumerate(debts.items()):
            rivals = [other for other in later[activity] if activity in later[other]]
            # Unless another pool can tell, one order shows all that the handlers can do.
            awaited = [o for o in later[activity] if o not in rivals] if noticed[1:] else [*debts][:position]
            turn: Draft = (waiting, Test(debt), *(absent(debts[other]) for other in awaited))
            for other in (each for each in noticed if activity in noticed and each is not activity):
                repeated = {scope for scope in self._below_keeper(activity) if scope.repetition}
                if other in rivals or (other in later[activity] and not repeated.isdisjoint(_enclosing(other))):
                    least = 1 if other in rivals else 2
                    reason = f"may have completed before or after the {other}, and the order of their handlers matters"
                    net.emit(event, "", [(waiting, Test(debt, least), Test(debts[other]), Beyond(activity, reason))])
                    turn += (absent(debts[other]),) * (other in rivals)
            handler, running = activity.undoing, net.place(frame, event, "debt", 1)
            assert handler
            begin, end = (*turn, absent(running), *put(running)), (Change(running, -1), Change(debt, -1))
            if handler.obscurity:
                net.emit(handler, "", [(*turn, Beyond(handler, handler.obscurity))])
            else:
                self.activity(handler, frame, [begin], [end])

    def _below_keeper(self, node: Node) -> list[Node]:
        """The sub-processes around the node that are inside its keeper."""
        scopes = _enclosing(node)
        return scopes[1 : scopes.index(self.keeper(node) or node)]

    def _kept_beyond(self, scope: Node) -> list[Node]:
        """The activities in it whose records outlast it."""
        return [node for node in scope.walk() if node is not scope and node.undoing] if self.keeper(scope) else []

    def _is_noticed(self, activity: Node) -> bool:
        """A sub-process's own handler may run those inside it."""
        handler = activity.undoing
        assert handler
        inner = filter(None, (node.undoing for node in activity.walk())) if handler.is_event_subprocess else [handler]
        return any(self.net.talks(node) for each in inner for node in self.net.cast.inside(each))

    def _doubting(self, activities: Sequence[Node], frame: Frame) -> Draft:
        return tuple(part for node in activities for part in put(self._record(node, frame, "stale")))

    def _done(self, activity: Node, frame: Frame) -> int:
        return self._record(activity, frame, "flag", self.tally(activity))

    def _record(self, node: Node, frame: Frame, role: str, capacity: int = 1) -> int:
        """It lasts as long as the keeper's run, through an event that empties the keeper's scope."""
        run = next(outer for outer in frame.outwards() if outer.owner is self.keeper(node)).scope.parent
        assert run
        return self.net.kept(run, node, role, capacity)


def _cleared(place: int) -> Change:
    return Change(place, 0, True)


def _enclosing(node: Node) -> list[Node]:
    return list(closure([node], lambda inner: filter(None, [inner.parent])))


def _compensates(scope: Node) -> bool:
    nodes = (*scope.body, *(inner for each in scope.body if each.is_event_subprocess for inner in each.body))
    return any(each.kind in (Kind.THROW, Kind.END) and each.trigger("compensate", "cancel") for each in nodes)


def _in_order(scope: Node) -> Collection[Node]:
    return closure(scope.starts or scope.sources, Node.following)


def _compensable(activity: Node) -> Iterator[Node]:
    """A sub-process with no handler of its own is undone by those of the activities in it."""
    if activity.undoing:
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
