"""The token game of BPMN 2.0.2, chapter 13, as a Petri net with tests and resets.

Each method that takes `then` returns the drafts with which some work begins, and emits the steps that finish it and go
on with `then`. A call activity is unfolded in place. Instances that can run at once are copies, and a step that would
need one more copy is `Beyond` the net. docs/theory/bpmn.md gives the meaning.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

from verify.graphs.nets import Change, Test
from verify.notations.bpmn import regions
from verify.notations.bpmn.cast import Cast, throws
from verify.notations.bpmn.compensation import Compensation
from verify.notations.bpmn.construction import Construction, Terms, is_running, races
from verify.notations.bpmn.decisions import tests_first
from verify.notations.bpmn.elements import ACTIVITIES, Flow, Kind, Node, Trigger
from verify.notations.bpmn.frames import (
    ALWAYS,
    Beyond,
    Caught,
    Crashing,
    Draft,
    Drafts,
    Empty,
    Exhausted,
    Frame,
    Idle,
    Signal,
    Took,
    Wipe,
    absent,
    joined,
    put,
    take,
    wiping,
)


class Translation(Construction):
    """`unborn` has a marked place for each process, and `markers` those of its instances.

    The `invited` processes are those that another can start.
    """

    def __init__(self, cast: Cast, terms: Terms, roots: Iterable[Node]) -> None:
        super().__init__(cast, terms)
        self.unborn: dict[Node, int] = {}
        self.markers: dict[int, Node] = {}
        self.invited: set[Node] = set()
        self.compensation = Compensation(self, self._activity)
        self._joins: list[Callable[[], None]] = []
        for root in roots:
            self._process(root)
        for join in self._joins:
            join()
        self.free_the_unused_catchers()

    def _process(self, process: Node) -> None:
        unborn = self.unborn[process] = self.place(None, process, "unborn", 1)
        events = [pair for start in process.starts for pair in regions.first_events(start)]
        if any(self.cast.is_prompted(event) for event, _ in events):
            self.invited.add(process)
        frames: list[Frame] = []
        for frame, begin in self.instances(process, None):
            assert frame.marker is not None
            self.markers[frame.marker] = process
            main, first = self._scope(process, frame, process.starts, ALWAYS), [take(unborn) + begin] * (not frames)
            if not events:
                self.emit(process, "starts", first, [self._sources(process, main)])
            for event, others in events:
                then = joined([tuple(p for flow in others for p in self.leaving(flow, main))], self.fired(event, main))
                self.catch(event, main, first if others else [(*begin, Change(unborn, 0, True))], then, first)
            frames.append(frame)
        for event in (event for event, others in events if not others and self.cast.is_prompted(event)):
            busy = tuple(part for frame in frames for part in self.engaged(frame, event))
            self.catch(event, Frame(None, process), [busy], [(Beyond(process),)], ())

    def _scope(self, owner: Node, frame: Frame, starts: Sequence[Node], then: Drafts, by: Node | None = None) -> Frame:
        """The inside of a process or sub-process, which completes once no token is left. Returns its main flow."""
        assert frame.marker is not None
        scope = Frame(frame, owner)
        main = Frame(scope, owner, scope)
        for handler in (node for node in owner.body if node.is_event_subprocess):
            for start in (start for start in handler.starts if not start.trigger("compensate")):
                self._event_subprocess(handler, start, main, (*is_running(frame), *is_running(scope)))
        self._populate(main, starts or owner.sources, is_implicit=not starts)
        self.emit(by or owner, "completes", [(*take(frame.marker), Empty(scope), Wipe(frame.memory))], then)
        return main

    def _sources(self, owner: Node, main: Frame) -> Draft:
        return tuple(part for node in owner.sources for part in put(self.kept(main, node, "entry")))

    def _populate(self, frame: Frame, seeds: Sequence[Node], *, is_implicit: bool = False) -> None:
        frame.nodes = regions.region(seeds, _around(frame))
        for node in frame.nodes:
            entries = [self.arriving(flow, frame) for flow in node.incoming]
            if (is_implicit and node in seeds) or (node.kind is Kind.CATCH and node.trigger("link")):
                entries.append(take(self.kept(frame, node, "entry")))
            if entries:
                self._node(node, frame, entries)

    def _node(self, node: Node, frame: Frame, entries: Drafts) -> None:
        if node.obscurity:
            self.emit(node, "", entries, [(Beyond(node, node.obscurity),)])
        elif node.kind in ACTIVITIES:
            exits = self.exits(node, frame, only_reads=self._repeats(node))
            self._activity(node, frame, self.gathering(node, frame, entries), exits)
        elif node.kind is Kind.CATCH:
            self.catch(node, frame, entries, self.fired(node, frame))
        elif node.kind in (Kind.THROW, Kind.END):
            self.emit(node, "", entries, self.exchanging(node, frame, self._throwing(node, frame)))
        elif node.kind is Kind.START:
            self.emit(node, "", entries, self.exits(node, frame))
        elif node.kind is Kind.EVENT_BASED and not node.needs_all:
            race = self.kept(frame, node, "race")
            self.emit(node, "waits", entries, self.exchanging(node, frame, [put(race)] if node.outgoing else ALWAYS))
            self.emit(node, "", [take(race)], [self.leaving(flow, frame) for flow in node.outgoing if not races(flow)])
        else:
            then = self.exchanging(node, frame, self.exits(node, frame))
            if node.kind is Kind.INCLUSIVE and len(node.incoming) > 1:
                self._joins.append(partial(self._inclusive_join, node, frame, then))
            else:
                self.emit(node, "", [sum(entries, ())] if node.kind is Kind.PARALLEL else entries, then)

    def _inclusive_join(self, node: Node, frame: Frame, then: Drafts) -> None:
        """It waits for a token only if each of the flows that the token can reach is empty."""
        inputs = {self.kept(frame, flow): flow for flow in node.incoming}
        feeders = {place: regions.feeders(flow) for place, flow in inputs.items()}
        guard: Draft = ([Test(place) for place in inputs], *is_running(frame.root))
        for place in (p for p in frame.tokens if p not in inputs and self.places[p].role != "undoing"):
            element = self.places[place].element
            here = element.target if isinstance(element, Flow) else element
            if reached := [Test(own) for own, nodes in feeders.items() if here in nodes]:
                guard += ([absent(place), *reached],)
        # Changes to one place add up, so a flow that the join may also mark cannot be emptied on the off chance.
        taking = [
            [(*take(place), Took(flow, False)), (absent(place),)]
            if flow.source is node
            else [(Change(place, -1), Took(flow, False))]
            for place, flow in inputs.items()
        ]
        self.emit(node, "", [guard], *taking, then)

    def _activity(self, node: Node, frame: Frame, entries: Drafts, exits: Drafts) -> None:
        rounds, repeats = self.rounds(node), self._repeats(node)
        if not repeats:
            ran = self.compensation.completing(node, frame) if not rounds or rounds.most != 0 else ALWAYS
            exits = joined([self.changing(frame)], ran, exits)
        if not (node.boundaries or self._body(node) or repeats):
            return self.emit(node, "", entries, self.exchanging(node, frame, exits))
        busy: Draft = ()
        opening = self.compensation.starting(node, frame)
        for inner, begin in self.instances(node, frame):
            assert inner.marker is not None
            for event in (event for event in node.boundaries if not event.trigger("compensate")):
                self._boundary(event, frame, inner)
            leave = joined([(*take(inner.marker), Wipe(inner.memory))], exits)
            work = self._repeated(node, inner, leave) if repeats else self._once(node, inner, leave)
            if rounds and not rounds.least and self._body(node) and not repeats:
                work = [*(work if rounds.most != 0 else ()), *self.later(node, inner, leave, "has nothing to do")]
            self.emit(
                node, "starts", entries, [begin + ((Idle(),) if repeats else self.changing(frame))], opening, work
            )
            busy += is_running(inner)
        return self.emit(node, "", entries, [(*busy, Beyond(node))])

    def _body(self, node: Node) -> Node | None:
        return node if node.body else self.cast.called(node)

    def _repeats(self, node: Node) -> bool:
        """Whether its rounds are played one by one. Finitely many that nobody else notices do what one does."""
        again = self.rounds(node)
        if not again:
            return False
        if (tests_first(node) and self.terms.reads_conditions) or self.compensation.tally(node) > 1:
            return True
        inside, is_endless = self.cast.inside(node), again.is_loop and again.most is None
        return is_endless or any(self.talks(n) or n.exchanges or self._alerts(n) for n in inside)

    def _guess(self, node: Node) -> Draft:
        guess = self.decisions(node.parent).guesses.get(node) if node.again and node.parent else None
        return (guess,) if guess else ()

    def _alerts(self, node: Node) -> bool:
        """Whether it throws an escalation, each of which may set off a handler that others notice."""
        return throws(node) and bool(node.trigger("escalation")) and self._has_noticeable_handler

    @cached_property
    def _has_noticeable_handler(self) -> bool:
        def handling(event: Node) -> set[Node]:
            assert event.parent
            main = regions.region(event.parent.starts or event.parent.sources, ())
            own = regions.beyond(event, main) if event.host else [event.parent]
            return {inner for node in own for inner in self.cast.inside(node)}

        events = (n for n in self.cast.pool_of if n.trigger("escalation") and not (throws(n) or n.interrupts))
        return not all(regions.is_independent(handling(event), self.talks) for event in events)

    def _once(self, node: Node, frame: Frame, then: Drafts) -> Drafts:
        if not (body := self._body(node)):
            return self.later(node, frame, self.exchanging(node, frame, then), "completes")
        if body is not node and any(outer.owner is body for outer in frame.outwards()):
            return self.later(node, frame, [(Beyond(node, "calls a process that it is itself a part of"),)])
        run = Frame(frame, node)
        run.marker = self.place(run, node, "running")
        starts = [start for start in body.starts if not start.triggers] or body.starts
        main = self._scope(body, run, starts, self.receiving(node, frame, then), node)
        begin = put(self.kept(main, node, "entry")) if starts else self._sources(body, main)
        for event, _ in (pair for start in starts for pair in regions.first_events(start)):
            self.catch(event, main, [take(self.kept(main, node, "entry"))], self.fired(event, main))
        entering = [put(run.marker) + begin]
        return self.later(node, frame, self.sending(node, frame, entering)) if self.cast.sends.get(node) else entering

    def _repeated(self, node: Node, frame: Frame, then: Drafts) -> Drafts:
        rounds = self.rounds(node)
        assert rounds
        least, most, _, is_parallel = rounds
        deciding, changing = self.place(frame, node), self.changing(frame)
        count = self.place(frame, node, "flag", most or max(least, self.compensation.tally(node)))
        again = (*take(deciding), *([] if most is None else [Test(count, 0, most - 1)]), *put(count), *changing)
        enough = (*take(deciding), *([Test(count, least)] if least else []), Idle())
        then = [(*way, Test(count, most)) if most and Exhausted(node) in way else way for way in then]
        then = joined(self.compensation.completing(node, frame, count), then)
        both = self.cast.sends.get(node) and self.cast.receives.get(node)
        if not (is_parallel and (both or self._body(node) or len(node.exchanges) > 1)):
            guess = self._guess(node)
            tested = (*guess, *self.going_round(node, frame))
            begins = [(Test(count, 0, least - 1),), (Test(count, least), *tested)] if least and tested else [tested]
            self.emit(node, "begins a round", [again], begins, self._once(node, frame, [put(deciding) + changing]))
            self.emit(node, "has no more rounds", [enough + guess] * (not self.never_ends(node)), then)
            return [put(deciding)]
        several = Frame(frame, node)
        busy: Draft = ()
        for one, begin in self.instances(node, several, is_inner=True):
            assert one.marker is not None
            work = self._once(node, one, [take(one.marker) + changing])
            self.emit(node, "begins an instance", [again + put(deciding) + begin], work)
            busy += is_running(one)
        self.emit(node, "", [(*again, *busy, Beyond(node, is_inner=True))])
        waiting = self.later(node, frame, joined([(Empty(several), Idle())], then), "completes")
        self.emit(node, "has no more instances", [enough], waiting)
        return [put(deciding)]

    def _boundary(self, event: Node, frame: Frame, activity: Frame) -> None:
        if not regions.is_aside(event):
            assert event.host
            then = joined(
                [wiping(activity)], self.compensation.interrupting(event.host, frame), self.fired(event, frame)
            )
            return self.catch(event, activity, [is_running(activity)], then)
        aside = regions.beyond(event, frame.nodes, _around(frame))
        is_single = self._is_single(event, [inner for node in aside for inner in self.cast.inside(node)])
        ways: list[Draft] = []
        busy: Draft = ()
        engaged: Draft = ()
        for _ in range(1 if is_single else self.terms.copies.get(Beyond(event), 1)):
            side = Frame(frame, frame.owner, frame.scope)
            self._populate(side, [event])
            ways += joined([(*busy, Empty(side), Wipe(side.memory))], self.fired(event, side))
            busy += is_running(side)
            engaged += () if is_single else self.engaged(side, event, _around(side))
        ways += [(*engaged, Beyond(event))] * (not is_single)
        return self.catch(event, activity, [is_running(activity) + self._ticking(event, activity, is_single)], ways)

    def _event_subprocess(self, handler: Node, start: Node, main: Frame, running: Draft) -> None:
        scope = main.scope
        stopped = self.kept(scope, scope.owner, "interrupted", 1)
        interrupts = start.interrupts or bool(start.trigger("error"))
        is_single = interrupts or self._is_single(start, self.cast.inside(handler))
        ways: list[Draft] = []
        busy: Draft = ()
        full: Draft = ()
        for frame, begin in self.instances(handler, scope):
            assert frame.marker is not None
            begin = wiping(scope) + put(stopped) + put(frame.marker) if interrupts else begin
            ways += joined([begin], self.fired(start, self._scope(handler, frame, [start], ALWAYS)))
            busy += () if is_single else self.engaged(frame, start)
            full += is_running(frame)
        # After the main flow, a new instance cannot wait for an old one to end, since the scope may end with it.
        ways += [(*busy, Beyond(handler)), (*full, Empty(main), Beyond(handler))] * (not is_single)
        ticking = () if interrupts else self._ticking(start, scope, is_single)
        self.catch(start, main, [(*running, absent(stopped), *ticking)], ways)

    def _is_single(self, event: Node, nodes: Sequence[Node]) -> bool:
        return not event.trigger("escalation") and regions.is_independent(set(nodes), self.talks)

    def _ticking(self, event: Node, frame: Frame, is_single: bool) -> Draft:
        """Counts the firings of a timer that has only so many."""
        if len(event.triggers) != 1 or not (times := event.triggers[0].times):
            return ()
        times = 1 if is_single else times
        count = self.place(frame, event, "flag", times)
        return Test(count, 0, times - 1), *put(count)

    def _throwing(self, node: Node, frame: Frame) -> Drafts:
        then = self.exits(node, frame)
        if node.link:
            then = [put(self.kept(self.home(frame, node.link), node.link, "entry"))]
        elif node.kind is Kind.END:
            then = joined([put(self.kept(frame, node, "ended", 2))], then)
        if node.trigger("terminate"):
            then = [wiping(frame.scope)]
        if thrown := node.trigger("error", "escalation"):
            then = self._thrown(node, thrown, frame, then)
        if (cancel := node.trigger("cancel")) and frame.owner.tag != "transaction":
            then = [(Beyond(node, "cancels a transaction, but is in none"),)]
        elif cancel:
            aborted = self._thrown(node, cancel, frame, then)
            then = joined([wiping(frame.scope)], self.compensation.throwing(node, frame.scope, aborted))
        if node.trigger("compensate"):
            then = self.compensation.throwing(node, frame, then)
        return joined([tuple(Signal(t.name) for t in node.triggers if t.kind == "signal")], then)

    def _thrown(self, node: Node, thrown: Trigger, frame: Frame, then: Drafts) -> Drafts:
        """The nearest event that names the code catches it, or else one beside it that names none."""
        for outer in frame.outwards():
            fitting = [
                c for c in outer.catchers if c.trigger.kind == thrown.kind and c.trigger.code in ("", thrown.code)
            ]
            if catcher := max(fitting, key=lambda c: bool(c.trigger.code), default=None):
                catcher.is_used = True
                goes_on = thrown.kind == "escalation" and not catcher.node.interrupts
                return joined(then if goes_on else ALWAYS, [(Caught(catcher.node),)], catcher.ways)
        return then if thrown.kind == "escalation" else [self.crash(Crashing(node, thrown), frame)]


def _around(frame: Frame) -> set[Node]:
    """The nodes of the flows from which this one has branched off."""
    return {
        node for outer in frame.outwards() if outer is not frame and outer.scope is frame.scope for node in outer.nodes
    }
