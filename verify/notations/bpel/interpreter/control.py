"""Control flow: how a term begins, goes on when a part of it has moved, and is terminated (WS-BPEL 2.0, 11 and 12)."""

from collections.abc import Iterable, Sequence

from verify.notations.bpel.interpreter.memory import Key, Memory, Store
from verify.notations.bpel.interpreter.process import (
    HANDLERS,
    Slot,
    child,
    inherits,
    is_isolated,
    is_scope,
    is_set,
    members,
)
from verify.notations.bpel.interpreter.terms import (
    STANDARD,
    Chain,
    Context,
    Ended,
    Exited,
    Fault,
    Flow,
    Instances,
    Mode,
    Outcome,
    Path,
    Phase,
    Pick,
    Raised,
    Rounds,
    Scope,
    Task,
    Term,
    standard,
    trigger,
    unused,
)
from verify.notations.bpel.interpreter.world import Beyond
from verify.text import xml
from verify.text.xml import Element

DEAD = "dead"
"""The status of a link whose source will not run. It counts as false once the links before it have a status."""
Completed = tuple[Element, Path, Store]
"""A scope that can be compensated, with what it owned when it completed."""


class Control(Memory):
    def body(self, parent: Element, path: Path) -> Outcome:
        """The activities directly within an element, one after the other."""
        return self.then(Ended(), [Task(inner, path, Phase.ENTER) for inner in self.process.activities(parent)])

    def then(self, first: Outcome | None, later: Sequence[Task]) -> Outcome:
        first, done = first or Ended(), 0
        while isinstance(first, Ended) and done < len(later):
            task, done = later[done], done + 1
            first = self.enter(task.element, task.path) if task.phase is Phase.ENTER else task
        if isinstance(first, Ended | Raised) or done == len(later):
            return first
        if isinstance(first, Chain):
            return Chain(first.current, (*first.later, *later[done:]))
        return Chain(first, tuple(later[done:]))

    def enter(self, activity: Element, path: Path) -> Outcome:
        return Task(activity, path, Phase.JOIN) if self.process.ends(activity, "target") else self.begin(activity, path)

    def begin(self, activity: Element, path: Path) -> Outcome:
        """The activity, once its join condition holds."""
        links = [Task(activity, path, Phase.LINKS)] if self.process.ends(activity, "source") else []
        return self.then(self._begin(activity, path), links)

    def _begin(self, activity: Element, path: Path) -> Outcome:
        tag = xml.name(activity) if self.process.is_own(activity) else ""
        if tag and is_scope(activity):
            # Opening is a step of its own wherever a fault that comes first would make a difference.
            is_noticed = child(activity, "terminationHandler") is not None or (self.process.is_old and tag == "scope")
            has_values = any(child(variable, "from") is not None for variable in members(activity, "variable"))
            return (
                Task(activity, path, Phase.OPEN)
                if is_noticed or has_values or is_isolated(activity)
                else self.open(activity, path)
            )
        if tag == "sequence":
            return self.body(activity, path)
        if tag == "flow":
            self.release(activity, path)
            return self._flow(activity, path, [self.enter(e, path) for e in self.process.activities(activity)])
        if tag == "pick" and child(activity, "onAlarm") is None:
            return Pick(tuple(trigger(e, path) for e in activity.iterchildren("{*}onMessage")))
        if tag == "repeatUntil":
            return self.then(self.body(activity, path), [Task(activity, path, Phase.RUN)])
        return Task(activity, path, Phase.INPUT if tag == "receive" else Phase.RUN)

    def open(self, scope: Element, path: Path) -> Outcome:
        kinds = ("{*}onEvent", "{*}onMessage", "{*}onAlarm")
        events = tuple(e for group in scope.iterchildren("{*}eventHandlers") for e in group.iterchildren(*kinds))
        body = Task(scope, path, Phase.RUN) if xml.name(scope) == "invoke" else self.body(scope, path)
        # A scope whose activity is over can still be terminated, and is then not compensated, or take an event.
        if events or next(scope.iter("{*}terminationHandler", "{*}compensationHandler"), None) is not None:
            body = self.then(body, [Task(scope, path, Phase.COMPLETE)])
        return self.inside(Scope(scope, path, Mode.RUNNING, (), events), 0, body)

    def resume(self, context: Context, outcome: Outcome) -> Outcome:
        """The whole term, with `outcome` in place of the task that `context` surrounds."""
        for term, position in reversed(context):
            match term:
                case Chain():
                    outcome = self.then(outcome, term.later)
                case Flow():
                    branches = (*term.branches[:position], outcome, *term.branches[position + 1 :])
                    outcome = self._flow(term.element, term.path, branches)
                case Rounds():
                    outcome = self._round_moved(term, position, outcome)
                case Scope() if position < len(term.running):
                    outcome = self.inside(term, term.running[position][0], outcome)
                case Scope():
                    outcome = self._triggered(term, term.events[position - len(term.running)], outcome)
        return outcome

    def terminated(self, terms: Iterable[Outcome]) -> Term | None:
        """What these still do when a fault ends them. A scope that handles a fault of its own finishes that."""
        remains = tuple(filter(None, map(self._terminated, terms)))
        return Flow(None, (), remains) if len(remains) > 1 else remains[0] if remains else None

    def _terminated(self, term: Outcome) -> Term | None:
        match term:
            case Raised():
                return term.remains
            case Chain():
                return self._terminated(term.current)
            case Flow():
                return self.terminated(term.branches)
            case Rounds():
                return self.terminated(inner for _, inner in term.running)
            case Scope(mode=Mode.RUNNING | Mode.COMPENSATING):
                remains = self.terminated(inner for _, inner in term.running)
                last = Task(term.element, term.path, Phase.TERMINATE, term.mode)
                running = ((0, Chain(remains, (last,)) if remains else last),)
                return Scope(term.element, term.path, Mode.TERMINATING, running)
            case Scope():
                return term._replace(mode=Mode.TERMINATING)
        return None

    def _flow(self, element: Element | None, path: Path, branches: Sequence[Outcome]) -> Outcome:
        if raised := next((branch for branch in branches if isinstance(branch, Raised)), None):
            return Raised(raised.fault, self.terminated(branches))
        if running := tuple(branch for branch in branches if not isinstance(branch, Ended | Raised)):
            return Flow(element, path, running)
        if element is not None:
            self.release(element, path)
        return Ended()

    def rounds(self, term: Rounds) -> Outcome:
        """Starts the rounds that can start, or ends the `forEach`."""
        element, path, upcoming, last, needed, running = term
        if needed is not None and needed <= 0:
            return self.terminated(inner for _, inner in running) or Ended()
        if needed is not None and needed > len(running) + max(0, last - upcoming + 1):
            return Raised(standard("completionConditionFailure"), self.terminated(inner for _, inner in running))
        if not running and upcoming > last:
            return Ended()
        if not running:
            counters = range(upcoming, last + 1 if is_set(element, "parallel") else upcoming + 1)
            if len(counters) > self.world.outside.most_instances:
                raise Beyond
            running = tuple((n, Task(element, (*path, n), Phase.ROUND, value)) for n, value in enumerate(counters))
            upcoming = counters.stop
        return Rounds(element, path, upcoming, last, needed, running)

    def _round_moved(self, term: Rounds, position: int, outcome: Outcome) -> Outcome:
        """That a branch is over counts in a step of its own, before which the others can still move (11.7)."""
        (number, before), needed = term.running[position], term.needed
        is_counted = isinstance(before, Task) and before.phase is Phase.COUNT
        if isinstance(outcome, Ended) and needed is not None and not is_counted:
            outcome = Task(term.element, term.path, Phase.COUNT, outcome.is_successful)
        running = _replaced(term.running, number, outcome)
        if isinstance(outcome, Raised):
            return Raised(outcome.fault, self.terminated([outcome, *(inner for _, inner in running)]))
        if isinstance(outcome, Ended) and needed is not None:
            (branches,) = members(term.element, "branches", "completionCondition")
            is_choosy = is_set(branches, "successfulBranchesOnly", "countCompletedBranchesOnly")
            needed -= outcome.is_successful or not is_choosy
        return self.rounds(term._replace(needed=needed, running=running))

    def _triggered(self, scope: Scope, event: Element, outcome: Outcome) -> Outcome:
        if len(scope.running) > self.world.outside.most_instances:
            raise Beyond
        if xml.name(event) == "onAlarm" and child(event, "repeatEvery") is None:
            scope = scope._replace(events=tuple(other for other in scope.events if other is not event))
        return self.inside(scope, unused(scope.running), outcome)

    def inside(self, scope: Scope, number: int, outcome: Outcome) -> Outcome:
        """The scope, now that one of the things that run in it has moved."""
        running = _replaced(scope.running, number, outcome)
        if isinstance(outcome, Raised):
            remains = self.terminated([outcome, *(inner for _, inner in running)])
            return self._faulted(scope, outcome.fault, remains)
        if running:
            return scope._replace(running=running, events=scope.events if running[0][0] == 0 else ())
        if scope.mode in (Mode.RUNNING, Mode.HANDLING) and self.requests(scope.element, scope.path):
            raising = Task(scope.element, scope.path, Phase.RAISE, standard("missingReply"))
            return scope._replace(running=((0, raising),), events=())
        owned = self._close(scope)
        if scope.mode is Mode.RUNNING:
            self._install(scope, owned)
        return Ended(scope.mode is not Mode.HANDLING)

    def requests(self, owner: Element, path: Path) -> list[Key]:
        """Those that are open. A sketch owes no reply."""
        keys = () if self.process.is_sketch else self.store
        return [key for key in keys if key[0].kind == "request" and key[0].owner is owner and key[1] == path]

    def _faulted(self, scope: Scope, fault: Fault, remains: Term | None) -> Outcome:
        element, path = scope.element, scope.path
        if scope.mode is Mode.RUNNING:
            is_standard = fault.name.namespace == STANDARD and fault.name.local != "joinFailure"
            if is_standard and inherits(element, "exitOnStandardFault"):
                raise Exited
            self.store[self.process.slot(element, "fault"), path] = fault
            handler = self.then(remains, [Task(element, path, Phase.CATCH)])
            return self.inside(Scope(element, path, Mode.HANDLING, ()), 0, handler)
        if remains:
            return self.inside(scope, 0, self.then(remains, [Task(element, path, Phase.RAISE, fault)]))
        self._close(scope)
        return Ended(False) if scope.mode is Mode.TERMINATING else Raised(fault)

    def _close(self, scope: Scope) -> Store:
        """A request that is left open passes to the process, which can no longer reply to it."""
        element, path = scope.element, scope.path
        self.skip([inner for inner in element if isinstance(inner.tag, str)], path)
        orphans = self.requests(element, path)
        for key in orphans:
            del self.store[key]
        for handler in members(element, "catch", "faultHandlers"):
            self.release(handler, path)
        owned = self.release(element, path)
        if orphans:
            self.store[self.process.slot(self.process.root, "request", "orphaned"), ()] = None
        return frozenset(item for item in owned if item[0][0].kind != "lock")

    def _install(self, scope: Scope, owned: Store) -> None:
        """Nothing can compensate the outermost scope within a handler."""
        if next(scope.element.iter("{*}compensationHandler"), None) is None:
            return
        outer = next((e for e in scope.element.iterancestors() if is_scope(e) or xml.name(e) in HANDLERS), None)
        if outer is not None and is_scope(outer):
            key = self.key(self.process.slot(outer, "completed"), scope.path)
            self.store[key] = (*self.store.get(key, ()), (scope.element, scope.path, owned))

    def skip(self, elements: Iterable[Element], path: Path) -> None:
        """Dead-path elimination: whatever in these has not run yet never will."""
        for element in elements:
            for link in self.process.leaving(element):
                self.store.setdefault(self.key(link, path), DEAD)

    def status(self, link: Slot, path: Path) -> bool | None:
        """None while it is not known. One that leaves an isolated scope is not, until that scope is over."""
        status = self.store.get(self.key(link, path))
        if status is None or any(
            slot.kind == "lock" and link in self.process.leaving(slot.owner) for slot, _ in self.store
        ):
            return None
        if status == DEAD:
            return False if all(self.key(other, path) in self.store for other in self.process.awaited(link)) else None
        return bool(status)


def _replaced(running: Instances, number: int, outcome: Outcome) -> Instances:
    others = [entry for entry in running if entry[0] != number]
    if not isinstance(outcome, Ended | Raised):
        others.append((number, outcome))
    return tuple(sorted(others, key=lambda entry: entry[0]))
