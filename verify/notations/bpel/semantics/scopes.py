"""The steps of scopes, with their fault, event and termination handlers (WS-BPEL 2.0, section 12)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from verify.model.approximation import Crash, Gap, Promise
from verify.model.source import Span
from verify.notations.bpel.semantics import store as s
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
    Replica,
    Term,
    isolating,
    parts_of,
    terminated,
    together,
)
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Variable

_UNTYPED = "which handler catches this fault depends on the type of its data"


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

    def assumptions(self) -> tuple[str, ...]:
        """What the steps that were made so far rest on."""
        return (*self.facts.workflow.notes, *self.abstractions.sentences)

    def enabled(self, term: Term, store: Store) -> Iterator[Step]:
        """The steps of the whole process."""
        steps = self.steps(term, self.rivals.marked(self.steps(term, store), store) if self.rivals.receives else store)
        for step in self._isolation.permitted(term, steps) if self._isolation else steps:
            if step.exits or step.term is None:
                step.crash = self._crash(step, term, store)
            yield step

    def _crash(self, step: Step, term: Term, store: Store) -> Crash | None:
        if step.fault and not step.exits:
            return Crash(step.fault.name, step.fault.at or self._origin(step.fault))
        written = dict([*step.applied_to(store).items(), *_own_values(term)])
        if not (owed := next((request for request in self.facts.requests.values() if request in written), None)):
            return None
        is_exit = isinstance(step.activity, w.Exit) or step.is_standard_fault
        return Crash("missingReply", step.activity.at if is_exit else self.unanswered_at(owed, written[owed]))

    def _origin(self, fault: w.Fault) -> Span | None:
        """The first activity that was seen to raise it in such a way that it reaches the process."""
        for scope in (way := [self.facts.workflow.root]):
            for raiser in self._raisers[scope, fault]:
                if isinstance(raiser, w.Scope) and raiser not in way:
                    way.append(raiser)
                elif not isinstance(raiser, w.Scope) and raiser.tag != w.DEFAULT:
                    return raiser.at
        return way[-1].at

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
        if unset := self.unset(node, store, node.data):
            yield unset
            return
        fault = node.fault or context.fault or w.Fault("forcedTermination", w.STANDARD)
        note = f"throws {fault.name}" if node.fault else f"{fault.name} leaves {self._scope_of(node)}"
        data = store.get(node.data.variable, s.LOST if node.fault else ()) if node.data else ()
        yield Step(node, None, begins=True, fault=fault, fault_data=data, note=note)

    def _scope_of(self, node: w.Activity) -> str:
        scope = next(outer for outer in w.ancestors(node, self.facts.parents) if isinstance(outer, w.Scope))
        return f"the {scope.tag} {scope.name}".strip()

    def _begin_scope(self, node: w.Scope, store: Store, context: Context) -> Iterator[Step]:
        term = isolating(InScope(node, Phase.RUNNING, node.body, events=((),) * len(node.events)))
        step = Step(node, term, node.termination.tag == w.DEFAULT, True, cleared=node.owned & self.facts.tracked)
        workflow = self.facts.workflow
        # Where nothing has to write a variable first, it may hold anything.
        for variable in node.variables * workflow.is_sketch + workflow.undeclared * (node is workflow.root):
            if variable.bit & self.facts.data & ~self.facts.unsteady:
                step.sites += (site := f"${variable.name}" + f" of line {node.at.line}" * (node is not workflow.root),)
                step.writes[variable] = (((), s.Datum("", (), site, latest=False)),)
        yield step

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
            yield (
                self._within(missing, term)
                if (missing := self._unanswered(node, store))
                else self._complete(term, store)
            )
        for index, instances in enumerate(events):
            for changed, step in self.each(instances, store, context):
                yield self._within(step, _with_events(term, index, self.among(instances, changed, step.term)))
        if events and phase is Phase.RUNNING and (STARTED in store or node not in self._around_start):
            yield from self._events(term, store)

    def _events(self, term: InScope, store: Store) -> Iterator[Step]:
        for index, (handler, instances) in enumerate(zip(term.node.events, term.events, strict=True)):
            uses = handler.trigger.correlations if isinstance(handler.trigger, w.Receive) else ()
            is_early = any(use.initiates is False and use.set not in store for use in uses)
            if term.spent >> index & 1 or (is_early and not self.facts.workflow.is_sketch):
                continue
            if len(instances) == self.bound:
                yield from self.exceeding(
                    handler, (replace(step, term=term) for step in self.triggered(handler, store))
                )
            else:
                once = isinstance(handler.trigger, w.Alarm) and not handler.trigger.repeats
                for step in self.triggered(handler, store):
                    step.inert, instance = False, self.replicated(step, handler.owned).term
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
            self._hold(step, term.node)
            term, step.fault = InScope(term.node, Phase.CATCHING, rest, term.completed, fault), None
        step.term = term
        return step

    def _hold(self, step: Step, scope: w.Scope) -> None:
        """The scope takes the data of the fault that the step raises."""
        if scope.held and scope.held.bit & self.facts.tracked:
            step.writes[scope.held] = self.steady(scope.held, step.fault_data)

    def _unanswered(self, scope: w.Scope, store: Store) -> Step | None:
        for request in scope.requests:
            if request in store:
                at = self.unanswered_at(request, store[request])
                step = Step(scope, None, at=at).raising("missingReply", f"the {request.name} was never answered")
                step.fault = w.Fault("missingReply", w.STANDARD, at=at)
                return step
        return None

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
                self._hold(step, node)
                phase, completed, fault = Phase.FAILING, (), step.fault if phase is Phase.HANDLING else None
            elif is_handler and step.undoes:
                undone, step.undoes = set(step.undoes), ()
                completed = tuple(one for one in completed if one not in undone)
            step.term, step.fault, step.completes = InScope(node, phase, step.term, completed, fault), None, None
            yield step

    def _next_phase(self, term: InScope, store: Store) -> Iterator[Step]:
        node = term.node
        if term.phase is Phase.CATCHING and term.fault:
            handlers = _catching(node, term.fault) if node.catches else [(node.uncaught, False)]
            gap = Gap(_UNTYPED, node.at, "Declare it, and give the WSDL.", Promise.ONE_OF) if handlers[1:] else None
            for branch, (handler, unwraps) in enumerate(handlers):
                # With nothing to compensate, the default handler only rethrows.
                first = handler.children[-1] if handler is node.uncaught and not term.completed else handler
                after = InScope(node, Phase.HANDLING, first, term.completed, term.fault)
                step = Step(node, after, gap is None, branch=branch, added=gap, note="chooses a handler" if gap else "")
                if unwraps and node.held and node.held in store:
                    step.writes[node.held] = _only_part(store[node.held])
                if catch := next((catch for catch in node.catches if catch.body is handler), None):
                    self.skipping(self.dead_paths(step, node.body, store), node.body, handler, store, catch.at)
                yield step
        elif term.phase is Phase.STOPPING:
            yield Step(node, term._replace(phase=Phase.QUITTING, inner=node.termination), inert=True)
        elif term.phase is Phase.FAILING and term.fault:
            yield Step(node, None, fault=term.fault, fault_data=store.get(node.held, ()) if node.held else ())
        elif term.phase is Phase.HANDLING and term.fault and (missing := self._unanswered(node, store)):
            yield missing
        else:
            yield self.dead_paths(Step(node, None, inert=True, recovers=node), node, store)


def _own_values(term: Term) -> Iterator[tuple[Variable, s.Content]]:
    """Those of the instances within the term."""
    yield from term.values if isinstance(term, Replica) else ()
    for part in parts_of(term):
        yield from _own_values(part)


def _only_part(message: s.Content) -> s.Content:
    parts = {where[:1] for where, _ in message}
    return s.extract(message, parts.pop()) if len(parts) == 1 and () not in parts else s.LOST


def _with_events(term: InScope, index: int, instances: tuple[Term, ...]) -> InScope:
    return term._replace(events=(*term.events[:index], instances, *term.events[index + 1 :]))


def _catching(scope: w.Scope, fault: w.Fault) -> list[tuple[w.Activity, bool]]:
    """The handler for a fault (12.5), or several if only the WSDL could tell whether its data fits.

    With each comes whether it takes the one element of a message.
    """
    ranked: list[tuple[int, bool, w.Activity, bool]] = [(6, True, scope.uncaught, False)]
    for caught, body, *_ in scope.catches:
        if caught is None:
            ranked.append((5, True, body, False))
            continue
        namespaces = {caught.namespace, fault.namespace} - {None}
        if caught.name and (caught.name != fault.name or len(namespaces) > 1):
            continue
        rank = 0 if caught.name else 3
        if caught.data is None:
            ranked.append((2, True, body, False))
        elif fault.data is not None and (caught.data == fault.data or not (caught.data and fault.data)):
            ranked.append((rank + (caught.data != fault.data), caught.data == fault.data, body, False))
        elif caught.data and caught.data[0] == "element" and fault.data and fault.wraps in (None, caught.data[1]):
            ranked.append((rank + 1, fault.wraps is not None, body, True))
    best = min(rank for rank, sure, _, _ in ranked if sure)
    return [(body, unwraps) for rank, _, body, unwraps in ranked if rank <= best]
