"""Several instances of one activity, each with its own variables: `forEach` (11.7), and event handlers."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from verify.model.approximation import Gap
from verify.notations.bpel.semantics import terms as t
from verify.notations.bpel.semantics.control import Context, Control
from verify.notations.bpel.semantics.counters import MOST_CEILING
from verify.notations.bpel.semantics.evaluation import applied, value
from verify.notations.bpel.semantics.facts import ENOUGH, FIRST, LAST
from verify.notations.bpel.semantics.functions import NO_COUNT
from verify.notations.bpel.semantics.logic import negation
from verify.notations.bpel.semantics.races import used_by
from verify.notations.bpel.semantics.steps import Crowding, Partners, Step
from verify.notations.bpel.semantics.store import Known, Store
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import Term, terminated
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call, Constant, Place, Tree


class Replicas(Control):
    """At most `bound` instances of a parallel forEach, or of an event handler, run at a time."""

    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int) -> None:
        super().__init__(workflow, symbols, partners)
        self.bound = bound
        # A branch has about ten states, and a first look should see all that its branches can do.
        self._most_apart = min(bound, round(math.log10(partners.horizon))) if partners.horizon else bound
        self.is_seen: Callable[[w.Messaging], bool] = lambda activity: activity not in partners.unobserved
        self._is_noticeable = cache(self._has_effect)
        self._ranks: dict[Term, int] = {}
        self.rules |= {w.ForEach: self._begin_for_each, t.Iterating: self._iterating, t.Replica: self._replica}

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
            if not index or instance != instances[index - 1] or self.rivals.receives:
                yield from ((index, step) for step in self.steps(instance, store, context))

    def exceeding(self, node: w.ForEach | w.Handler, steps: Iterable[Step]) -> Iterator[Step]:
        """The steps that would start one instance too many. They are left out if no instance can be noticed."""
        if self._is_noticeable(node):
            for step in steps:
                step.note, step.inert = f"one instance more than {self.bound}", False
                step.cut = Crowding(f"more than {self.bound} instances can run at once", node.at, self._remedy(node))
                yield step

    def _remedy(self, node: w.ForEach | w.Handler) -> str:
        """A higher bound cannot help if the environment can always ask for one more."""
        if isinstance(node, w.ForEach):
            return "--bound raises that limit." if all(isinstance(n, Constant) for n in (node.first, node.last)) else ""
        if isinstance(node.trigger, w.Alarm) or node.trigger in self.partners.wired or not self.symbols.fields.is_whole:
            return "--bound raises that limit." * isinstance(node.trigger, w.Receive)
        return f"Give the process that sends these events, or silence them with --closed {node.trigger.endpoint.link}."

    def _has_effect(self, node: w.ForEach | w.Handler) -> bool:
        """Whether the number of instances can matter.

        Take events that the question does not see, whose instances write nothing that is shared and leave nothing to
        run when they are terminated. If one of them ends the others, it does so too in the run in which they never
        began. Two are enough for a conflict, or for a request that is left open.
        """
        inside = [a for child in node.children for a in w.walk(child)]
        if any(self._is_visible(a, node.owned) for a in inside):
            return True
        handlers = [h for a in inside if isinstance(a, w.Scope) for h in (a.termination, a.compensation)]
        is_optional = isinstance(node, w.Handler) and self.partners.is_linear and self.bound > 1
        if is_optional and all(handler.tag == w.DEFAULT for handler in handlers):
            return False
        return any(map(self._can_end_others, inside))

    def _is_visible(self, activity: w.Activity, owned: int) -> bool:
        use = used_by(activity, self.facts)
        return (
            activity in self.watched
            or isinstance(activity, w.ForEach | w.Unexplored)
            or (isinstance(activity, w.Messaging) and self.is_seen(activity))
            or bool((use.written | use.read * isinstance(activity, w.Loop)) & ~owned)
        )

    def _can_end_others(self, activity: w.Activity) -> bool:
        return (
            (isinstance(activity, w.Throw | w.Exit) and activity.tag != w.DEFAULT)
            or (isinstance(activity, w.Linked) and not activity.suppress)
            or (isinstance(activity, w.Send) and activity.response is not None and bool(self.caught(activity)))
            or (isinstance(activity, w.Receive) and activity in self.rivals.receives)
            or (isinstance(activity, w.Alarm | w.Pick) and activity in self.facts.reads)
            or (isinstance(activity, w.Assign) and (activity in self.facts.reads or bool(activity.validates)))
            or activity in self.facts.doubtful
        )

    def _begin_for_each(self, node: w.ForEach, store: Store, context: Context) -> Iterator[Step]:
        if fault := self.unset(node, store, node.first, node.last, node.enough and node.enough.tree):
            yield fault
            return
        step = Step(node, None, inert=node not in self.racing, begins=True)
        for copy in self.facts.copies_of[node]:
            self.copy(step, node, copy, store)
        first, last, *needed = counts = [_count(copy.source, store) for copy in self.facts.copies_of[node]]
        known = [count for count in counts if isinstance(count, float)]
        flaws = [Call(NO_COUNT, (copy.source,)) for copy in self.facts.copies_of[node] if copy.source]
        outcomes = list(self.unless(flaws, step, store))
        yield from (fault for fault in outcomes if fault is not step)
        if outcomes[-1] is not step:
            return
        if not (isinstance(first, float) and isinstance(last, float) and len(known) == len(counts)):
            step.term = t.Iterating(node, 0, t.UNREAD if needed else t.OPEN, None)
        elif needed and known[2] > max(last - first + 1, 0) and not self.facts.workflow.is_sketch:
            step.raising("invalidBranchCondition", "it has fewer branches than must complete")
        else:
            begun, left = (None, t.OPEN) if last - first > MOST_CEILING else (0, max(int(last - first) + 1, 0))
            step.term = t.Iterating(node, begun, left, int(known[2]) if needed else None)
        yield step

    def _counting_needed(self, term: t.Iterating, store: Store) -> Iterator[Step]:
        """A step for each number of branches that the completion condition can ask for."""
        node = term.node
        first, last, enough = (Place(node.bounds, (part,)) for part in (FIRST, LAST, ENOUGH))
        spare, most = value(Call("-", (last, first)), store), _count(enough, store)
        cases = (
            [most] if isinstance(most, float) else range(int(spare) + 2 if isinstance(spare, float) else self.bound + 1)
        )
        too_many = Call(
            "and",
            (
                Call(">", (enough, Constant(0.0))),
                Call(">", (enough, Call("+", (Call("-", (last, first)), Constant(1.0))))),
            ),
        )
        trees = [too_many, *(Call("<=", (enough, Constant(float(case)))) for case in cases)]
        for step in self.tests(node, [w.Condition(tree, node.at) for tree in trees], store):
            if step.branch == 0 and not self.facts.workflow.is_sketch:
                yield step.raising("invalidBranchCondition", "it has fewer branches than must complete")
            elif step.branch < len(trees):
                step.term = term._replace(left=t.OPEN, needed=int(cases[step.branch - 1]) if step.branch else None)
                step.note = step.note and f"{step.term.needed or 'no'} branches must complete"
                yield step
            elif not isinstance(spare, float):
                step.cut = Gap(f"more than {self.bound} branches may have to complete", node.at)
                yield step

    def _iterating(self, term: t.Iterating, store: Store, context: Context) -> Iterator[Step]:
        node, _, left, needed, running = term
        if left == t.UNREAD:
            yield from self._counting_needed(term, store)
            return
        if left != t.OPEN and (needed or 0) > left + len(running) and not self.facts.workflow.is_sketch:
            yield Step(node, terminated(term)).raising(
                "completionConditionFailure", "too few branches can still complete"
            )
            return
        if needed == 0 or not (left or running):
            yield Step(node, None, inert=True)
            return
        if left and (node.parallel or not running):
            yield from self._rounds(term, store)
        for index, step in self.each(running, store, context):
            after = term._replace(running=self.among(running, index, step.term))
            if step.term is None and needed is not None and not step.fault:
                step.inert = False
                if not (node.successful_only and step.recovers is node.body):
                    after = after._replace(needed=needed - 1)
            step.term = terminated(after) if step.fault or after.needed == 0 else after
            yield step

    def _rounds(self, term: t.Iterating, store: Store) -> Iterator[Step]:
        """Starts the next branch, or finds that there is none."""
        node, begun, left, _, running = term
        first = Place(node.bounds, (FIRST,)) if node.bounds.bit & self.facts.tracked else node.first
        counter = None if begun is None or first is None else Call("+", (first, Constant(float(begun))))
        tests = [Step(node, None, inert=True)] if left > 0 else list(self._is_there_more(node, counter, store))
        for step in tests:
            if step.branch:
                step.term, step.note = term._replace(left=0), step.note and "no more rounds"
                step.ends_loop = bool(step.guard)
                yield step
            elif step.guard and begun == self._most_apart and self._tells_branches_apart(node):
                reason = f"this forEach can have more than {begun} branches, each with its own counter"
                step.term, step.inert, step.cut = term, False, Gap(reason, node.at, "--bound raises that limit.")
                yield step
            elif len(running) == self.bound and node.parallel:
                step.term = term
                yield from self.exceeding(node, [step])
            else:
                step.term, step.note = node.body, step.note and "another round"
                self.write(step, store, Place(node.counter), (((), value(counter, store)),))
                instance = self.replicated(step, node.owned if node.parallel else 0).term
                is_counted = begun is not None and not (step.guard and begun >= self.bound)
                step.term = t.Iterating(
                    node,
                    begun + 1 if is_counted and begun is not None else None,
                    left - 1 if left > 0 else left,
                    term.needed,
                    self.among(running, None, instance),
                )
                yield step

    def _tells_branches_apart(self, node: w.ForEach) -> bool:
        """Then further branches multiply the states and prove nothing, since all of them could run at once."""
        return node.parallel and bool(node.counter.bit & self.facts.data) and self._is_noticeable(node)

    def _is_there_more(self, node: w.ForEach, counter: Tree | None, store: Store) -> Iterator[Step]:
        if counter:
            tree = Call("<=", (counter, Place(node.bounds, (LAST,))))
            yield from self.tests(node, [w.Condition(tree, node.at)], store)
            return
        more = self.symbols.opaque(Call("more rounds", (Place(node.bounds),)), node.at, volatile=True)
        self.symbols.doubt(more, f"only the first {self.bound + 1} rounds of this forEach are counted")
        for branch, guard in enumerate([more, negation(more)]):
            assert not isinstance(guard, bool)
            yield Step(node, None, note="tests its bound", guard=guard, branch=branch)

    def _replica(self, term: t.Replica, store: Store, context: Context) -> Iterator[Step]:
        own = {key: content for key, content in store.items() if not key.bit & term.owned}
        own.update(term.values)
        for step in self.steps(term.inner, own, context):
            yield self.replicated(step, term.owned, term.values)


def _count(tree: Tree | None, store: Store) -> Known:
    return applied("number", [value(tree, store)])
