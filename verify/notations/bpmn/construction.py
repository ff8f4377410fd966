"""The growing net, and the patterns that all kinds of nodes share: flows, instances, messages and waiting."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from verify.graphs.nets import Change, Test
from verify.model.errors import LimitReached
from verify.notations.bpmn.cast import Cast, Channel
from verify.notations.bpmn.decisions import Decisions
from verify.notations.bpmn.elements import ACTIVITIES, Flow, Kind, Node, Repetition
from verify.notations.bpmn.frames import (
    Beyond,
    Catcher,
    Crashing,
    Draft,
    Drafts,
    Empty,
    Exhausted,
    Frame,
    Idle,
    Place,
    Post,
    Step,
    Took,
    Values,
    Wipe,
    absent,
    joined,
    put,
    take,
    wiping,
)
from verify.notations.bpmn.regions import retires

MOST_PLACES = 200_000
THROWN = ("error", "escalation", "cancel")
"""The triggers that travel outwards to the nearest event that catches them."""


class Terms(NamedTuple):
    """`copies` says how many instances there is room for, where that is more than one.

    If `exposed`, each message counts, even one to the environment. `allowed` are the errors that end an instance well.
    """

    copies: Mapping[Beyond, int] = {}
    exposed: bool = False
    reads_conditions: bool = True
    allowed: Collection[str] = ()


class Listener(NamedTuple):
    """An event that fires with each signal of its name if one of the drafts `ready` allows, and goes on with `then`."""

    node: Node
    ready: Drafts
    then: Drafts


class Construction:
    def __init__(self, cast: Cast, terms: Terms) -> None:
        self.cast, self.terms = cast, terms
        self.places: list[Place] = []
        self.steps: list[Step] = []
        self.listeners: dict[str, list[Listener]] = defaultdict(list)
        self.crashes: dict[Crashing, int] = {}
        self.decisions = cache(self._decisions)
        self._data: dict[Frame, list[int]] = defaultdict(list)
        self._catchers: list[Catcher] = []

    def place(self, frame: Frame | None, element: Flow | Node | Channel, role: str = "token", capacity: int = 0) -> int:
        if len(self.places) == MOST_PLACES:
            raise LimitReached(f"calls and instances unfold into over {MOST_PLACES:,} places, near {element.at}.")
        for outer in frame.outwards() if frame else ():
            (outer.memory if capacity else outer.tokens).append(len(self.places))
        self.places.append(Place(element, role, capacity))
        return len(self.places) - 1

    def kept(self, frame: Frame, element: Flow | Node, role: str = "token", capacity: int = 0) -> int:
        """The frame's one place of this role for the element."""
        if (element, role) not in frame.places:
            frame.places[element, role] = self.place(frame, element, role, capacity)
        return frame.places[element, role]

    def emit(self, node: Node, verb: str, *alternatives: Drafts) -> None:
        self.steps += [Step(node, verb, draft) for draft in joined(*alternatives)]

    def later(self, node: Node, frame: Frame, then: Drafts, verb: str = "") -> Drafts:
        """Leaves a token in the node, with which a step of its own goes on."""
        place = self.place(frame, node)
        self.emit(node, verb, [take(place)], then)
        return [put(place)]

    def home(self, frame: Frame, node: Node) -> Frame:
        """The frame that has the node: this one, or the one whose flow it rejoins."""
        return next((outer for outer in frame.outwards() if node in outer.nodes), frame)

    def arriving(self, flow: Flow, frame: Frame) -> Draft:
        """After an event-based gateway, the events compete for the one token that waits in it."""
        is_raced = races(flow) and flow.source in frame.nodes
        return (*take(self.kept(frame, flow.source, "race") if is_raced else self.kept(frame, flow)), Took(flow, False))

    def leaving(self, flow: Flow, frame: Frame) -> Draft:
        return Change(self.kept(self.home(frame, flow.target), flow), flow.source.completion_quantity), Took(flow, True)

    def gathering(self, node: Node, frame: Frame, entries: Drafts) -> Drafts:
        """Tokens wait in an activity until the last of its `startQuantity` arrives."""
        if not (others := node.start_quantity - 1):
            return entries
        gathered = self.place(frame, node)
        waiting = Test(gathered, 0, others - 1), *put(gathered), Idle(gathers=True)
        self.emit(node, "gets a token, and waits for more", entries, [waiting])
        return joined(entries, [(Test(gathered, others), Change(gathered, -others))])

    def exits(self, node: Node, frame: Frame, *, only_reads: bool = False) -> Drafts:
        """The ways in which the node can pass its token on. If it `only_reads`, it changes no variable as it does."""
        assert node.parent
        decisions, ways = self.decisions(node.parent), []
        for outcome in decisions.outcomes(node):
            way: Draft = (Values(outcome.values),) if outcome.values else ()
            way += self.crash(Crashing(node, None), frame) if outcome.crashes else ()
            way += tuple(part for flow in outcome.flows for part in self.leaving(flow, frame))
            way += (Exhausted(node),) * outcome.is_exhausted
            if outcome.case is None or (place := self._case(node, frame)) is None:
                ways.append(way)
                continue
            case = outcome.case + 1
            if self._changes(node) and not only_reads:
                ways.append((Change(place, case, resets=True), *way))
            else:
                ways += [(absent(place), Change(place, case), *way), (Test(place, case, case), *way)]
        return ways

    def going_round(self, node: Node, frame: Frame) -> Draft:
        """That the values which other conditions have read allow another round of the loop."""
        if not (node.again and node.parent) or (place := self._case(node, frame)) is None:
            return ()
        cases = self.decisions(node.parent).going_round(node)
        return ([absent(place), *(Test(place, case + 1, case + 1) for case in cases)],)

    def _case(self, node: Node, frame: Frame) -> int | None:
        """The place that remembers the case of the node's group, plus one. It is empty until one of them reads it."""
        if not (node.parent and (memory := self.decisions(node.parent).memories.get(node))):
            return None
        place = self.kept(frame.root, memory.first, "case", memory.cases)
        self._data[frame.root] += [place] * (place not in self._data[frame.root])
        return place

    def rounds(self, node: Node) -> Repetition | None:
        return self.decisions(node.parent).rounds(node) if node.again and node.parent else node.repetition

    def never_ends(self, node: Node) -> bool:
        return bool(node.again and node.parent and self.decisions(node.parent).never_ends(node))

    def changing(self, frame: Frame) -> Draft:
        """The variables of the instance get new values."""
        return (Wipe(self._data[frame.root]),)

    def crash(self, crashing: Crashing, frame: Frame) -> Draft:
        names = (crashing.trigger.name, crashing.trigger.code) if crashing.trigger else ()
        if any(name in self.terms.allowed for name in (*names, crashing.node.label, crashing.node.id)):
            return wiping(frame.root)
        if crashing not in self.crashes:
            self.crashes[crashing] = self.place(None, crashing.node, "flag", 1)
        return (*wiping(frame.root), *put(self.crashes[crashing]), crashing)

    def instances(self, node: Node, parent: Frame | None, *, is_inner: bool = False) -> Iterator[tuple[Frame, Draft]]:
        """A frame with a marker for each instance that there is room for, and the draft that begins it."""
        busy: Draft = ()
        for _ in range(self.terms.copies.get(Beyond(node, is_inner=is_inner), 1)):
            frame = Frame(parent, node)
            frame.marker = self.place(frame, node, "running")
            yield frame, (*busy, absent(frame.marker), *put(frame.marker))
            busy += (Test(frame.marker),)

    def engaged(self, frame: Frame, event: Node, rejoins: Collection[Node] = ()) -> Draft:
        """That the instance is in the way of one more, which the event would begin.

        One that only winds down is not: whatever the new one does, it can do after the old one has ended.
        """

        def engages(node: Node) -> bool:
            inside = self.cast.inside(node)
            throws = frame.parent and any(
                n.kind is not Kind.BOUNDARY and n.trigger(*THROWN, "terminate") for n in inside
            )
            lingers = any(self.talks(n) or n.obscurity or self.never_ends(n) for n in inside)
            return bool(throws or node in rejoins or len(inside) > 1 or lingers)

        listens = frame.marker is not None and any(node.is_event_subprocess for node in frame.owner.body)
        if listens or event.trigger("signal", "escalation"):
            return is_running(frame)
        elements = {place: self.places[place].element for place in frame.tokens if place != frame.marker}
        nodes = {p: e.target if isinstance(e, Flow) else e for p, e in elements.items() if not isinstance(e, Channel)}
        holding = [Test(p) for p, node in nodes.items() if not retires(node, engages)]
        return (*is_running(frame), holding)

    def talks(self, node: Node) -> bool:
        """A compensation event does all that its handlers do."""
        return any(
            self.cast.talks(each)
            or (self.terms.exposed and (self.cast.sends.get(each) or self.cast.receives.get(each)))
            for each in (node, *self.cast.handlers(node))
        )

    def sending(self, node: Node, frame: Frame, then: Drafts) -> Drafts:
        """Several messages leave in any order."""
        channels = self.cast.sends.get(node, [])
        news = [channel for channel in channels if channel.announces]
        then = self._posting(node, frame, channels[len(news) :], then)
        return self._posting(
            node, frame, news, self.later(node, frame, then) if 0 < len(news) < len(channels) else then
        )

    def _posting(self, node: Node, frame: Frame, channels: Sequence[Channel], then: Drafts) -> Drafts:
        if len(channels) < 2:
            return joined([tuple(Post(channel, True) for channel in channels)], then)
        pairs = [(self.place(frame, node), self.place(frame, node)) for _ in channels]
        for channel, (before, after) in zip(channels, pairs, strict=True):
            self.emit(node, "", [(*take(before), Post(channel, True), *put(after))])
        self.emit(node, "goes on", [tuple(part for _, after in pairs for part in take(after))], then)
        return [tuple(part for before, _ in pairs for part in put(before))]

    def receiving(self, node: Node, frame: Frame, then: Drafts) -> Drafts:
        channels = self.cast.receives.get(node, ())
        return joined([(Post(c, False), *self.changing(frame)) for c in channels], then) if channels else then

    def exchanging(self, node: Node, frame: Frame, then: Drafts) -> Drafts:
        """All that the node sends and receives. A step has at most one message."""
        for position, flow in reversed([*enumerate(node.exchanges)]):
            then = joined([(Post(self.cast.exchange(flow, node), True),)], then)
            then = self.later(node, frame, then) if position else then
        first, second = self.sending, self.receiving
        if node.tag == "receiveTask" or node.kind not in (*ACTIVITIES, Kind.THROW):
            first, second = second, first
        then = second(node, frame, then)
        both = self.cast.sends.get(node) and self.cast.receives.get(node)
        return first(node, frame, self.later(node, frame, then) if both else then)

    def fired(self, event: Node, frame: Frame) -> Drafts:
        """What follows the firing of a catch event."""
        exits = self.exits(event, frame)
        return self.later(event, frame, self.sending(event, frame, exits)) if self.cast.sends.get(event) else exits

    def catch(self, event: Node, frame: Frame, ready: Drafts, then: Drafts, unprompted: Drafts | None = None) -> None:
        """Let the event fire whenever it is `ready` and has its trigger. It catches what is thrown inside the frame.

        `unprompted` takes the place of `ready` for a trigger from the environment.
        """
        unprompted = ready if unprompted is None else unprompted
        if event.obscurity:
            return self.emit(event, "", ready, [(Beyond(event, event.obscurity),)])
        changing, channels = self.changing(frame), self.cast.receives.get(event, ())
        for channel in channels:
            self.emit(event, "", ready if channel.closed else unprompted, [(Post(channel, False), *changing)], then)
        is_free = not (channels or event.triggers)
        for trigger in event.triggers:
            if trigger.kind == "signal" and trigger.name in self.cast.signals:
                self.listeners[trigger.name].append(Listener(event, [_plain(way) for way in ready], then))
            elif trigger.kind in THROWN and event.parent and (event.host or event.parent.is_event_subprocess):
                frame.catchers.append(Catcher(event, trigger, joined(ready, then)))
                self._catchers += frame.catchers[-1:] * (not channels)
            elif trigger.kind != "message" and (len(event.triggers) > 1 or not channels):
                is_free = True
        if is_free or (event.trigger("message") and not channels):
            self.emit(event, "", unprompted, [changing if self._changes(event) else ()], then)
        return None

    def free_the_unused_catchers(self) -> None:
        """What nothing in the diagram throws may come from any task."""
        used = {catcher.node for catcher in self._catchers if catcher.is_used}
        for catcher in self._catchers:
            if catcher.node not in used:
                self.emit(catcher.node, "", catcher.ways)

    def _changes(self, node: Node) -> bool:
        return node.kind in ACTIVITIES or bool(self.cast.receives.get(node) or node.trigger("conditional"))

    def _decisions(self, scope: Node) -> Decisions:
        return Decisions(scope, self._changes, self.cast.integers, read=self.terms.reads_conditions)


def races(flow: Flow) -> bool:
    """Whether the flow's target takes its token straight from an event-based gateway."""
    is_race = flow.source.kind is Kind.EVENT_BASED and not flow.source.needs_all
    return is_race and flow.target.kind not in (Kind.PARALLEL, Kind.INCLUSIVE)


def _plain(draft: Draft) -> Draft:
    return tuple(part for part in draft if not isinstance(part, Empty))


def is_running(frame: Frame) -> Draft:
    return (Empty(frame, negated=True),) if frame.marker is None else (Test(frame.marker),)
