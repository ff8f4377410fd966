"""The steps of structured activities and links (WS-BPEL 2.0, section 11). Scopes are in `scopes`.

Time is left out: an alarm can ring whenever it is armed. A step that raises a fault carries it outwards, and
each term on the way terminates its other parts.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from verify.model import workflow as w
from verify.model.guards import Operation, Value
from verify.model.xpath import COMPARISONS, Call, Constant, Tree
from verify.semantics.bpel import idling
from verify.semantics.bpel import terms as t
from verify.semantics.bpel.counters import MOST_CEILING
from verify.semantics.bpel.evaluation import in_the_end, value
from verify.semantics.bpel.races import used_by
from verify.semantics.bpel.steps import Basics, Partners, Step
from verify.semantics.bpel.store import FALSE, TRUE, Past, Store, number
from verify.semantics.bpel.symbols import Symbols
from verify.semantics.bpel.terms import Term, terminated, together

CROWDED = "one instance more than"

_LARGEST_COUNTER = 2**32 - 1
_UNEXPLORED = "the vendor's activity at {} has activities within it, and how it runs them is not known."
_RUNAWAY = "the counter of the loop at {} outgrows its literals without coming nearer to the loop's end."


class Context(NamedTuple):
    """What the nearest handler gives to `compensate` and `rethrow`."""

    completed: tuple[t.Completed, ...] = ()
    fault: w.Fault | None = None


_OUTSIDE = Context()

Rule = Callable[[Any, Store, Context], Iterable[Step]]


class Control(Basics):
    """At most `bound` instances of a parallel forEach, or of an event handler, run at a time."""

    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int) -> None:
        super().__init__(workflow, symbols, partners)
        self.bound = bound
        self.is_seen: Callable[[w.Messaging], bool] = lambda _: True
        self._is_noticeable = cache(self._has_effect)
        self._ranks: dict[Term, int] = {}
        self.rules: dict[type, Rule] = {
            w.Assign: lambda node, store, _: self.assign(node, store),
            w.Receive: lambda node, store, _: self.receive(node, store),
            w.Send: lambda node, store, _: self.send(node, store),
            w.Exit: lambda node, *_: [Step(node, None, begins=True, note="exits", exits=True)],
            w.Unexplored: lambda node, *_: [Step(node, None, cut=_UNEXPLORED)],
            w.Pick: lambda node, *_: [Step(node, t.Waiting(node), True, True)],
            w.Loop: lambda node, *_: [Step(node, t.Looping(node, node.body if node.until else None), True, True)],
            w.Sequence: self._begin_sequence,
            w.Flow: self._begin_flow,
            w.If: self._choose,
            w.Linked: self._join,
            w.ForEach: self._begin_for_each,
            t.InSequence: self._in_sequence,
            t.Together: self._together,
            t.Waiting: self._waiting,
            t.Looping: self._looping,
            t.InLinks: self._in_links,
            t.Iterating: self._iterating,
            t.Replica: self._replica,
        }

    def steps(self, term: Term, store: Store, context: Context = _OUTSIDE) -> Iterable[Step]:
        return self.rules[type(term)](term, store, context)

    def dead_paths(self, step: Step, skipped: w.Activity, store: Store, taken: w.Activity | None = None) -> Step:
        """Make false the links that leave `skipped`, but for those that have a status or leave `taken`."""
        outgoing = self.facts.outgoing
        if mask := outgoing.get(skipped, 0):
            links = self.facts.links_in(mask & ~outgoing[taken] if taken else mask)
            step.writes.update((link, FALSE) for link in links if link not in store)
        return step

    def triggered(self, handler: w.Handler, store: Store) -> Iterator[Step]:
        if isinstance(handler.trigger, w.Receive):
            return self.receive(handler.trigger, store, handler.body)
        note = idling.NOTE if handler.trigger.idle else "the alarm rings"
        return iter([Step(handler.trigger, handler.body, begins=True, note=note)])

    def replicated(self, step: Step, owned: int, values: t.Locals = ()) -> Step:
        """Keep the step's writes to the variables in `owned` within the one instance that made it."""
        if owned := owned & self.facts.tracked:
            own = {variable: content for variable, content in values if not variable.bit & step.cleared}
            for key in [key for key in step.writes if key.bit & owned]:
                own[key] = step.writes.pop(key)
            step.cleared &= ~owned
            if step.term is not None:
                live = self.facts.live(step.term) if own else 0
                kept = sorted((item for item in own.items() if item[1] and item[0].bit & live), key=lambda i: i[0].bit)
                step.term = t.Replica(owned, tuple(kept), step.term)
        return step

    def among(self, instances: tuple[Term, ...], leaving: int | None, entering: Term | None) -> tuple[Term, ...]:
        """Instances in a fixed order, since it makes no difference which of them is the first."""
        rest = [instance for index, instance in enumerate(instances) if index != leaving]
        rest += [] if entering is None else [entering]
        if len(rest) > 1:
            rest.sort(key=lambda instance: self._ranks.setdefault(instance, len(self._ranks)))
        return tuple(rest)

    def each(self, instances: tuple[Term, ...], store: Store, context: Context) -> Iterator[tuple[int, Step]]:
        for index, instance in enumerate(instances):
            if not index or instance != instances[index - 1]:
                yield from ((index, step) for step in self.steps(instance, store, context))

    def exceeding(self, node: w.ForEach | w.Handler, steps: Iterable[Step]) -> Iterator[Step]:
        """The steps that would start one instance too many. They are left out if no instance can be noticed."""
        if self._is_noticeable(node):
            for step in steps:
                step.note = f"{CROWDED} {self.bound}"
                step.cut = f"more than {self.bound} instances can run at once at {{}}; --bound raises that limit."
                yield step

    def _has_effect(self, node: w.ForEach | w.Handler) -> bool:
        return any(
            (isinstance(a, w.Throw | w.Exit | w.ForEach | w.Unexplored) and a.tag != w.DEFAULT)
            or (isinstance(a, w.Linked) and not a.suppress)
            or (isinstance(a, w.Send) and a.response is not None and self.caught(a))
            or (isinstance(a, w.Messaging) and (a.correlations or self.is_seen(a)))
            or a in self.watched
            or used_by(a, self.facts).written & ~node.owned
            for child in node.children
            for a in w.walk(child)
        )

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
            if step.term is None:
                step.term, step.inert = node.body[step.branch], not (step.note or node in self.racing)
                self.dead_paths(step, node, store, node.body[step.branch])
            yield step

    def _waiting(self, term: t.Waiting, store: Store, context: Context) -> Iterator[Step]:
        if isinstance(node := term.node, w.Send):
            yield from self.responses(node, store)
            return
        if isinstance(node, w.If):
            yield from self._choose(node, store, context, term.position)
            return
        for branch, handler in enumerate(node.handlers):
            for step in self.triggered(handler, store):
                step.chooser, step.branch = node, branch
                yield self.dead_paths(step, node, store, handler)

    def _looping(self, term: t.Looping, store: Store, context: Context) -> Iterator[Step]:
        node, inner = term
        if inner is None:
            for step in self.tests(node, [node.condition], store):
                step.term = t.Looping(node, node.body) if step.branch == node.until else None
                if step.guard and step.term is None and _runs_away(node, store):
                    step.cut = _RUNAWAY
                yield step
            return
        for step in self.steps(inner, store, context):
            if not step.fault:
                step.term = t.Looping(node, step.term)
            yield step

    def _join(self, node: w.Linked, store: Store, context: Context) -> Iterator[Step]:
        if not node.targets and node.join.tree == Constant(True):
            yield from self._in_links(t.InLinks(node, node.body), store, context)
            return
        for link in self.facts.awaited[node]:
            if link not in store:
                return
        for step in self.tests(node, [node.join], store):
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
        racing = link.bit & self.facts.escaping or node in self.racing
        for step in self.tests(node, [condition], store):
            step.term = t.InLinks(node, None, settled + 1) if settled + 1 < len(node.sources) else None
            step.writes[link] = FALSE if step.branch else TRUE
            step.chooser, step.at, step.inert = link, condition.at, not (step.note or racing)
            yield step

    def _begin_for_each(self, node: w.ForEach, store: Store, context: Context) -> Iterator[Step]:
        first, last = _count(node.first, store), _count(node.last, store)
        needed = node.enough and _count(node.enough.tree, store)
        step = Step(node, None, inert=node not in self.racing, begins=True)
        if any(count is not None and not 0 <= count <= _LARGEST_COUNTER for count in (first, last, needed)):
            yield step.raising("invalidExpressionValue")
            return
        needed = -1 if node.enough and needed is None else needed
        if first is None or last is None or last - first > MOST_CEILING:
            self.abstractions.add("A forEach with unknown bounds has any number of rounds", node.name, node.at)
            step.term = t.Iterating(node, None, 1, needed)
        elif (needed or 0) > max(last - first + 1, 0):
            step.raising("invalidBranchCondition")
        else:
            step.term = t.Iterating(node, first, max(last - first + 1, 0), needed)
        yield step

    def _iterating(self, term: t.Iterating, store: Store, context: Context) -> Iterator[Step]:
        node, counter, left, needed, running = term
        if counter is not None and (needed or 0) > left + len(running):
            yield Step(node, terminated(term)).raising("completionConditionFailure")
            return
        if needed == 0 or not (left or running):
            yield Step(node, None, inert=True)
            return
        more = self.guess("another round", (node.first, node.last), node.at) if counter is None else None
        if left and len(running) < (self.bound if node.parallel else 1):
            step = Step(
                node, node.body, inert=counter is not None and needed != -1, note="another round" * (counter is None)
            )
            step.guard, step.writes[node.counter] = more, () if counter is None else (((), counter),)
            instance = self.replicated(step, node.owned if node.parallel else 0).term
            step.term = term._replace(running=self.among(running, None, instance))
            if counter is not None:
                step.term = step.term._replace(counter=counter + 1, left=left - 1)
            yield step
        elif left and node.parallel:
            yield from self.exceeding(node, [Step(node, term, branch=3)])
        if left and counter is None and (node.parallel or not running):
            yield Step(
                node, term._replace(left=0), note="no more rounds", guard=more and Operation("not", (more,)), branch=1
            )
        if (needed or 0) < 0 and (node.parallel or not running):
            enough = self.guess("enough rounds", [node.enough and node.enough.tree], node.at)
            yield Step(node, terminated(term), note="enough rounds", guard=enough, branch=2)
        for index, step in self.each(running, store, context):
            after = term._replace(running=self.among(running, index, step.term))
            if step.term is None and needed is not None and not step.fault:
                step.inert = False
                if needed > 0 and not (node.successful_only and step.recovers is node.body):
                    after = after._replace(needed=needed - 1)
            step.term = terminated(after) if step.fault or after.needed == 0 else after
            yield step

    def _replica(self, term: t.Replica, store: Store, context: Context) -> Iterator[Step]:
        own = {key: content for key, content in store.items() if not key.bit & term.owned}
        own.update(term.values)
        for step in self.steps(term.inner, own, context):
            yield self.replicated(step, term.owned, term.values)


def _from(node: w.Sequence, position: int) -> Term | None:
    if position + 1 < len(node.body):
        return t.InSequence(node, position + 1, node.body[position])
    return node.body[position] if position < len(node.body) else None


def _count(tree: Tree | None, store: Store) -> int | None:
    known = value(tree, store)
    count = number(known) if isinstance(known, Value) else None
    return None if count is None else int(count)


def _runs_away(loop: w.Loop, store: Store) -> bool:
    """Whether the loop compares a counter that is past its ceiling, and going on is not sure to end it."""
    tree = loop.condition.tree
    if not (isinstance(tree, Call) and tree.function in COMPARISONS):
        return False
    operands = [value(operand, store) for operand in tree.operands]
    return any(isinstance(known, Past) for known in operands) and in_the_end(tree.function, operands) != loop.until
