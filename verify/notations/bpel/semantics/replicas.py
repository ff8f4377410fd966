"""Several instances of one activity, each with its own variables: `forEach` (11.7), and event handlers."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from verify.model.guards import Expression, Operation, Value
from verify.notations.bpel.semantics import terms as t
from verify.notations.bpel.semantics.control import Context, Control
from verify.notations.bpel.semantics.counters import MOST_CEILING
from verify.notations.bpel.semantics.evaluation import value
from verify.notations.bpel.semantics.races import used_by
from verify.notations.bpel.semantics.steps import Partners, Step
from verify.notations.bpel.semantics.store import Store, number
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import Term, terminated
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call, Tree

CROWDED = "one instance more than"

_LARGEST_COUNTER = 2**32 - 1


class Replicas(Control):
    """At most `bound` instances of a parallel forEach, or of an event handler, run at a time."""

    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int) -> None:
        super().__init__(workflow, symbols, partners)
        self.bound = bound
        self.is_seen: Callable[[w.Messaging], bool] = lambda _: True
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
        more = self._guess("another round", node, node.first, node.last) if counter is None else None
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
            enough = self._guess("enough rounds", node, node.enough and node.enough.tree)
            yield Step(node, terminated(term), note="enough rounds", guard=enough, branch=2)
        for index, step in self.each(running, store, context):
            after = term._replace(running=self.among(running, index, step.term))
            if step.term is None and needed is not None and not step.fault:
                step.inert = False
                if needed > 0 and not (node.successful_only and step.recovers is node.body):
                    after = after._replace(needed=needed - 1)
            step.term = terminated(after) if step.fault or after.needed == 0 else after
            yield step

    def _guess(self, what: str, node: w.ForEach, *counts: Tree | None) -> Expression | None:
        """The guard of a choice that stands for a count which is not known. Only a comparison needs one."""
        if not self.partners.compared or None in counts:
            return None
        return self.symbols.opaque(Call(what, tuple(filter(None, counts))), node.at, volatile=True)

    def _replica(self, term: t.Replica, store: Store, context: Context) -> Iterator[Step]:
        own = {key: content for key, content in store.items() if not key.bit & term.owned}
        own.update(term.values)
        for step in self.steps(term.inner, own, context):
            yield self.replicated(step, term.owned, term.values)


def _count(tree: Tree | None, store: Store) -> int | None:
    known = value(tree, store)
    count = number(known) if isinstance(known, Value) else None
    return None if count is None else int(count)
