"""The steps of structured activities and links (WS-BPEL 2.0, section 11). `replicas` and `scopes` add the rest.

Time is left out: an alarm can ring whenever it is armed. A step that raises a fault carries it outwards, and
each term on the way terminates its other parts.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from verify.model.approximation import Gap, Promise
from verify.notations.bpel.semantics import terms as t
from verify.notations.bpel.semantics.evaluation import value
from verify.notations.bpel.semantics.functions import NO_DURATION
from verify.notations.bpel.semantics.joins import Joins
from verify.notations.bpel.semantics.messages import Messages
from verify.notations.bpel.semantics.races import used_by
from verify.notations.bpel.semantics.ranking import Ranking
from verify.notations.bpel.semantics.steps import Partners, Step
from verify.notations.bpel.semantics.store import FALSE, TRUE, Store
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import Term, terminated, together
from verify.notations.bpel.semantics.times import outrun, time_flaws
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Constant

_UNEXPLORED = "a vendor's activity has activities within it or calls them, and how it runs them is not known"
_EARLIEST = "it is not known which alarm of this pick has the shortest duration"
_ORDINARY = "The numbers from outside that bound these loops are far below 2^53, where a double stops counting"


class Context(NamedTuple):
    """What the nearest handler gives to `compensate` and `rethrow`."""

    completed: tuple[t.Completed, ...] = ()
    fault: w.Fault | None = None


_OUTSIDE = Context()

Rule = Callable[[Any, Store, Context], Iterable[Step]]


class Control(Messages):
    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners) -> None:
        super().__init__(workflow, symbols, partners)
        self.ranking, self.joins = Ranking(self.facts, self.flows), Joins(self.facts)
        self.rules: dict[type, Rule] = {
            w.Assign: lambda node, store, _: self.assign(node, store),
            w.Receive: lambda node, store, _: self.receive(node, store),
            w.Send: lambda node, store, _: self.send(node, store),
            w.Exit: lambda node, *_: [Step(node, None, begins=True, note="exits", exits=True)],
            w.Unexplored: lambda node, *_: [Step(node, None, cut=Gap(_UNEXPLORED, node.at))],
            w.Pick: self._begin_pick,
            w.Loop: lambda node, *_: [Step(node, t.Looping(node, node.body if node.until else None), True, True)],
            w.Sequence: self._begin_sequence,
            w.Flow: self._begin_flow,
            w.If: self._choose,
            w.Linked: self._join,
            t.InSequence: self._in_sequence,
            t.Together: self._together,
            t.Waiting: self._waiting,
            t.Looping: self._looping,
            t.InLinks: self._in_links,
        }

    def steps(self, term: Term, store: Store, context: Context = _OUTSIDE) -> Iterable[Step]:
        return self.rules[type(term)](term, store, context)

    def dead_paths(self, step: Step, skipped: w.Activity, store: Store, taken: w.Activity | None = None) -> Step:
        """Make false the links that leave `skipped`, but for those that have a status or leave `taken`."""
        if links := self.facts.outgoing.get(skipped):
            spared = self.facts.outgoing.get(taken, ()) if taken else ()
            step.writes.update((link, FALSE) for link in links if link not in store and link not in spared)
        return step

    def triggered(self, handler: w.Handler, store: Store) -> Iterator[Step]:
        if isinstance(handler.trigger, w.Receive):
            return self.receive(handler.trigger, store, handler.body)
        note = "the idle alarm rings" if handler.trigger.idle else "the alarm rings"
        step = Step(handler.trigger, handler.body, begins=True, note=note)
        owner = self.facts.parents[handler]
        return self._event_alarm(step, owner, store) if isinstance(owner, w.Scope) else iter([step])

    def _event_alarm(self, rings: Step, scope: w.Scope, store: Store) -> Iterator[Step]:
        """Its times are those of when the scope began, so a flaw that the scope may have written proves nothing."""
        steps = list(self.timed(rings, store))
        faults = [step for step in steps if step.fault and step.fault.name == "invalidExpressionValue"]
        read = self.facts.reads.get(rings.activity, 0)
        writers = (a for a in w.walk(scope) if a.tag != "variable" and not (isinstance(a, w.Receive) and a.creates))
        if faults and any(used_by(writer, self.facts).written & read for writer in writers):
            gap = Gap("the time of this alarm may have changed since it was set", rings.activity.at)
            steps = [replace(step, guard=None, added=gap) for step in (*faults, rings)]
        return iter(steps)

    def _begin_pick(self, node: w.Pick, store: Store, context: Context) -> Iterable[Step]:
        flaws = [flaw for flaw in time_flaws(node) if flaw.function == NO_DURATION]
        unknown = (flaw for flaw in flaws if not isinstance(value(flaw, store), bool))
        is_unsure = len(flaws) > 1 and not all(self._is_assumed(flaw, store) for flaw in unknown)
        waiting = t.Waiting(node, outrun(node, store), is_unsure)
        return self.timed(Step(node, waiting, node not in self.racing, True), store)

    def _begin_sequence(self, node: w.Sequence, store: Store, context: Context) -> Iterable[Step]:
        first = _from(node, 0)
        if first is None or node in self.watched:
            return [Step(node, first, True, True)]
        return self.steps(first, store, context)

    def _in_sequence(self, term: t.InSequence, store: Store, context: Context) -> Iterator[Step]:
        node, position, inner = term
        is_test = type(inner) is w.If and inner is node.body[position - 1]
        if is_test and (ahead := self.cascades.position(node, position - 1, store)) >= position:
            yield Step(node, _from(node, ahead), inert=True)
            return
        for step in self.steps(inner, store, context):
            if not step.fault:
                step.term = _from(node, position) if step.term is None else t.InSequence(node, position, step.term)
            yield step

    def _begin_flow(self, node: w.Flow, store: Store, context: Context) -> Iterator[Step]:
        yield Step(node, together(node.body), True, True, cleared=sum(link.bit for link in node.links))

    def _together(self, term: t.Together, store: Store, context: Context) -> Iterator[Step]:
        for index, part in enumerate(term.parts):
            for step in self.steps(part, store, context):
                parts = (*term.parts[:index], step.term, *term.parts[index + 1 :])
                step.term = together(map(terminated, parts) if step.fault else parts)
                yield step

    def _choose(self, node: w.If, store: Store, context: Context, start: int = 0) -> Iterator[Step]:
        for step in self.tests(node, node.conditions, store, start):
            step.begins, step.chooser = not start, node.conditions[start].at if start else None
            if step.term is None and not step.fault:
                step.term, step.inert, step.decides = node.body[step.branch], node not in self.racing, True
                self.dead_paths(step, node, store, taken := node.body[step.branch])
                self.skipping(step, node, taken, store, step.at or node.at)
            yield step

    def _waiting(self, term: t.Waiting, store: Store, context: Context) -> Iterator[Step]:
        if isinstance(node := term.node, w.Send):
            yield from self.responses(node, store)
            return
        if isinstance(node, w.If):
            yield from self._choose(node, store, context, term.position)
            return
        for branch, handler in enumerate(node.handlers):
            for step in () if term.position >> branch & 1 else self.triggered(handler, store):
                step.chooser, step.branch = node, branch
                if term.is_unsure and isinstance(handler.trigger, w.Alarm):
                    step.added = Gap(_EARLIEST, node.at, promise=Promise.ONE_OF)
                if not step.fault:
                    self.skipping(self.dead_paths(step, node, store, handler), node, handler, store, handler.at)
                yield step

    def _looping(self, term: t.Looping, store: Store, context: Context) -> Iterator[Step]:
        node, inner = term
        if inner is None:
            for step in self.tests(node, [node.condition], store):
                if not step.fault:
                    step.term, step.decides = t.Looping(node, node.body) if step.branch == node.until else None, True
                    step.ends_loop = (
                        bool(step.guard) and step.term is None and self.ranking.ends(node, self._is_regular)
                    )
                    if step.ends_loop and self.ranking.is_open(node):
                        self.abstractions.add(_ORDINARY, node.name, node.at)
                yield step
            return
        for step in self.steps(inner, store, context):
            if not step.fault:
                step.term = t.Looping(node, step.term)
            yield step

    def _is_regular(self, node: w.Messaging) -> bool:
        return all(spot.message != self.partners.message(node) for spot in self.questions.irregular)

    def _join(self, node: w.Linked, store: Store, context: Context) -> Iterator[Step]:
        if not node.targets and node.join.tree == Constant(True):
            yield from self._in_links(t.InLinks(node, node.body), store, context)
            return
        for link in self.facts.awaited[node]:
            if link not in store:
                return
        for step in self.tests(node, (node.join,), store):
            step.inert = not step.note
            if step.branch == 0:
                step.term = t.InLinks(node, node.body) if node.sources else node.body
            elif node.suppress:
                self.dead_paths(step, node, store)
            else:
                step.raising("joinFailure")
            yield step

    def _in_links(self, term: t.InLinks, store: Store, context: Context) -> Iterator[Step]:
        node, inner, settled = term
        if inner is not None:
            for step in self.steps(inner, store, context):
                if not step.fault:
                    step.term = t.InLinks(node, step.term)
                yield step
            return
        link, condition = node.sources[settled]
        # A fault that comes first would make a link false that leaves its scope.
        racing = link in self.facts.escaping or node in self.racing
        for step in self.tests(node, [condition], store):
            if not step.fault:
                step.term = t.InLinks(node, None, settled + 1) if settled + 1 < len(node.sources) else None
                step.writes[link] = FALSE if step.branch else TRUE
                step.chooser, step.at, step.inert = condition.at, condition.at, not racing
                step.decides = bool(step.note) and not settled
            yield step


def _from(node: w.Sequence, position: int) -> Term | None:
    if position + 1 < len(node.body):
        return t.InSequence(node, position + 1, node.body[position])
    return node.body[position] if position < len(node.body) else None
