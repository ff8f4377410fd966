"""The steps of scopes, with their fault, event and termination handlers (WS-BPEL 2.0, section 12)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from verify.notations.bpel.semantics.compensation import Compensation
from verify.notations.bpel.semantics.control import Context
from verify.notations.bpel.semantics.facts import STARTED
from verify.notations.bpel.semantics.isolation import Isolation
from verify.notations.bpel.semantics.steps import Partners, Step
from verify.notations.bpel.semantics.store import FALSE, Store
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import (
    InScope,
    Isolated,
    Phase,
    Term,
    isolating,
    parts_of,
    terminated,
    together,
)
from verify.notations.bpel.syntax import workflow as w

_UNCAUGHT = "An instance that an uncaught fault ends counts as final"


class Machine(Compensation):
    """The whole semantics of one process."""

    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int) -> None:
        super().__init__(workflow, symbols, partners, bound)
        self.rules |= {
            w.Scope: self._begin_scope,
            w.Throw: self._throw,
            InScope: self._in_scope,
            Isolated: self._isolated,
        }
        is_needed = any(isinstance(a, w.Scope) and a.isolated for a in self.facts.activities)
        self._isolation = Isolation(self.facts) if is_needed else None
        self._raisers: dict[tuple[w.Activity, w.Fault], dict[w.Activity, None]] = defaultdict(dict)
        """What brings a fault to a scope: the activities that raise it, and the scopes that pass it on."""
        self._uncaught: dict[w.Fault, None] = {}

    def assumptions(self) -> tuple[str, ...]:
        """What the steps that were made so far rest on."""
        for fault in self._uncaught:
            for activity in (way := [self.facts.workflow.root]):
                way += [inner for inner in self._raisers[activity, fault] if isinstance(inner, w.Scope)]
                for raiser in self._raisers[activity, fault]:
                    if not isinstance(raiser, w.Scope) and raiser.tag != w.DEFAULT:
                        self.abstractions.add(_UNCAUGHT, fault.name, raiser.at)
        return (*self.facts.workflow.notes, *self.abstractions.sentences)

    def enabled(self, term: Term, store: Store) -> Iterable[Step]:
        """The steps of the whole process."""
        steps = self.steps(term, store)
        return self._isolation.permitted(term, steps) if self._isolation else steps

    def _isolated(self, term: Isolated, store: Store, context: Context) -> Iterator[Step]:
        assert self._isolation
        node, begun, inner, undoing = term
        for step in self.steps(inner, store, context):
            if not begun and self._isolation.is_contested(step, node):
                step.claims, step.inert = node, False
            if step.term is not None:
                step.term = Isolated(node, begun or step.claims is not None, step.term, undoing)
            elif (step.fault or step.recovers is node) and not undoing:
                step.writes.update(dict.fromkeys(self.facts.outgoing.get(node.body, ()), FALSE))
            yield step

    @cached_property
    def _around_start(self) -> set[w.Activity]:
        """The event handlers of these are enabled only once the instance exists."""
        starts = [a for a in self.facts.activities if isinstance(a, w.Receive) and a.creates]
        return {outer for start in starts for outer in w.ancestors(start, self.facts.parents)}

    def _throw(self, node: w.Throw, store: Store, context: Context) -> Iterator[Step]:
        fault = node.fault or context.fault or w.Fault("forcedTermination", w.STANDARD)
        note = f"throws {fault.name}" if node.fault else f"{fault.name} leaves {self._scope_of(node)}"
        yield Step(node, None, begins=True, fault=fault, note=note)

    def _scope_of(self, node: w.Activity) -> str:
        scope = next(outer for outer in w.ancestors(node, self.facts.parents) if isinstance(outer, w.Scope))
        return f"the {scope.tag} {scope.name}".strip()

    def _begin_scope(self, node: w.Scope, store: Store, context: Context) -> Iterator[Step]:
        term = isolating(InScope(node, Phase.RUNNING, node.body, events=((),) * len(node.events)))
        yield Step(node, term, node.termination.tag == w.DEFAULT, True, cleared=node.owned & self.facts.tracked)

    def _in_scope(self, term: InScope, store: Store, context: Context) -> Iterator[Step]:
        if term.phase is Phase.RUNNING or term.phase is Phase.CLOSING:
            return self._running(term, store, context)
        if term.inner is None:
            return self._next_phase(term, store)
        return self._handling(term, term.inner, store, context)

    def _running(self, term: InScope, store: Store, context: Context) -> Iterator[Step]:
        node, phase, inner, completed, _, events, spent = term
        if inner is not None:
            for step in self.steps(inner, store, context):
                step.term = after = InScope(node, phase, step.term, completed, None, events, spent)
                yield self._within(step, after) if step.fault or step.completes else step
            if not events:
                return
        elif phase is Phase.RUNNING and any(events):
            yield Step(node, term._replace(phase=Phase.CLOSING))
        elif not any(events):
            yield self._complete(term, store)
        for index, instances in enumerate(events):
            for changed, step in self.each(instances, store, context):
                yield self._within(step, _with_events(term, index, self.among(instances, changed, step.term)))
        if events and phase is Phase.RUNNING and (STARTED in store or node not in self._around_start):
            yield from self._events(term, store)

    def _events(self, term: InScope, store: Store) -> Iterator[Step]:
        for index, (handler, instances) in enumerate(zip(term.node.events, term.events, strict=True)):
            uses = handler.trigger.correlations if isinstance(handler.trigger, w.Receive) else ()
            if term.spent >> index & 1 or any(use.initiates is False and use.set not in store for use in uses):
                continue
            if len(instances) == self.bound:
                yield from self.exceeding(
                    handler, (replace(step, term=term) for step in self.triggered(handler, store))
                )
            else:
                once = isinstance(handler.trigger, w.Alarm) and not handler.trigger.repeats
                for step in self.triggered(handler, store):
                    instance = self.replicated(step, handler.owned).term
                    after = term._replace(spent=term.spent | once << index)
                    yield self._within(step, _with_events(after, index, self.among(instances, None, instance)))

    def _within(self, step: Step, term: InScope) -> Step:
        """A step of the scope's activity or of an event handler, which has led to `term`."""
        if step.completes:
            term, step.completes = term._replace(completed=self.added(term.completed, step.completes)), None
        if fault := step.fault:
            self._raisers[term.node, fault][step.activity] = None
            standard = fault.namespace == w.STANDARD and fault.name != "joinFailure"
            step.exits |= standard and term.node.exits_on_standard_fault
            rest = together(map(terminated, parts_of(term)))
            term, step.fault = InScope(term.node, Phase.CATCHING, rest, term.completed, fault), None
        step.term = term
        return step

    def _complete(self, term: InScope, store: Store) -> Step:
        node = term.node
        step = Step(node, None, completes=self.completion(term, store))
        step.inert = not (step.completes or node.events) and node.termination.tag == w.DEFAULT
        return self.dead_paths(step, node, store)

    def _handling(self, term: InScope, inner: Term, store: Store, context: Context) -> Iterator[Step]:
        is_handler = term.phase in (Phase.HANDLING, Phase.QUITTING)
        for step in self.steps(inner, store, Context(term.completed, term.fault) if is_handler else context):
            node, phase, _, completed, fault, _, _ = term
            if is_handler and step.fault:
                self._raisers[node, step.fault][step.activity] = None
                phase, completed, fault = Phase.FAILING, (), step.fault if phase is Phase.HANDLING else None
            elif is_handler and step.undoes:
                undone, step.undoes = set(step.undoes), ()
                completed = tuple(one for one in completed if one not in undone)
            step.term, step.fault, step.completes = InScope(node, phase, step.term, completed, fault), None, None
            yield step

    def _next_phase(self, term: InScope, store: Store) -> Iterator[Step]:
        node = term.node
        if term.phase is Phase.CATCHING and term.fault:
            handlers = _catching(node, term.fault) if node.catches else [node.uncaught]
            for branch, handler in enumerate(handlers):
                # With nothing to compensate, the default handler only rethrows.
                first = handler.children[-1] if handler is node.uncaught and not term.completed else handler
                after = InScope(node, Phase.HANDLING, first, term.completed, term.fault)
                step = Step(node, after, len(handlers) == 1, branch=branch)
                yield step if handler is node.uncaught else self.dead_paths(step, node.body, store)
        elif term.phase is Phase.STOPPING:
            yield Step(node, term._replace(phase=Phase.QUITTING, inner=node.termination), inert=True)
        elif term.phase is Phase.FAILING and term.fault:
            if node is self.facts.workflow.root:
                self._uncaught[term.fault] = None
            yield Step(node, None, fault=term.fault)
        else:
            yield self.dead_paths(Step(node, None, inert=True, recovers=node), node, store)


def _with_events(term: InScope, index: int, instances: tuple[Term, ...]) -> InScope:
    return term._replace(events=(*term.events[:index], instances, *term.events[index + 1 :]))


def _catching(scope: w.Scope, fault: w.Fault) -> list[w.Activity]:
    """The handler for a fault (12.5), or several if only the WSDL could tell whether its data fits."""
    ranked: list[tuple[int, bool, w.Activity]] = [(6, True, scope.uncaught)]
    for caught, body in scope.catches:
        if caught is None:
            ranked.append((5, True, body))
            continue
        namespaces = {caught.namespace, fault.namespace} - {None}
        if caught.name and (caught.name != fault.name or len(namespaces) > 1):
            continue
        if caught.data is None:
            ranked.append((2, True, body))
        elif fault.data is not None:
            sure = caught.data == fault.data
            wrapped = fault.data.startswith("message:") and caught.data.startswith("element:")
            if sure or wrapped or not (caught.data and fault.data):
                ranked.append(((0 if caught.name else 3) + (not sure), sure, body))
    best = min(rank for rank, sure, _ in ranked if sure)
    return [body for rank, _, body in ranked if rank <= best]
