"""The steps of assignments, messages and tests (WS-BPEL 2.0, sections 8 to 10)."""

from collections.abc import Container, Iterator, Sequence

from verify.model.automaton import Direction
from verify.model.guards import Expression, Operation
from verify.model.notes import Notes
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.cascades import Cascades
from verify.notations.bpel.semantics.correlation import keyed
from verify.notations.bpel.semantics.counters import Counters
from verify.notations.bpel.semantics.evaluation import value
from verify.notations.bpel.semantics.facts import KEYS, STARTED, Facts
from verify.notations.bpel.semantics.races import racing
from verify.notations.bpel.semantics.steps import ANY_FAULT, Partners, Step, fault_message
from verify.notations.bpel.semantics.store import Datum, Store
from verify.notations.bpel.semantics.symbols import Symbols, Truth, joined, negation
from verify.notations.bpel.semantics.terms import Term, Waiting
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call, Place, Tree, places, show

_ANY_CAUGHT = "An invoke that waits for a response may raise each fault that a handler around it catches"
_ONLY_REPLIED = "An invoke that a given process answers faults only if that one replies with a fault, or ends first"

MOST_OPEN = 32
"""How many undecided conditions of an `if` one step tests. Each guard negates those before it."""


class Basics:
    """Assignments, messages and tests. `abstractions` collects the places at which precision was given up."""

    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners) -> None:
        self.symbols, self.partners = symbols, partners
        self.facts = Facts(workflow, [*partners.exported, *partners.keys])
        self.racing, self.counters = racing(self.facts), Counters(self.facts)
        self.abstractions = Notes()
        self.watched: Container[w.Activity] = ()
        """The activities whose beginning an observer must see."""
        self.cascades = Cascades(lambda a: not (a in self.racing or a in self.watched or self.facts.outgoing.get(a)))

    def assign(self, node: w.Assign, store: Store) -> Iterator[Step]:
        step = Step(node, None, node not in self.racing, True)
        for source, target, at in node.copies:
            if not target.variable.bit & self.facts.tracked:
                continue
            now = step.applied_to(store)
            if isinstance(source, Place):
                new = s.extract(now.get(source.variable, ()), source.path)
            else:
                known = value(source, now)
                if isinstance(source, Call) and known is None:
                    step.data += _data_in(source, now)
                elif isinstance(source, Call) and known is not None and not isinstance(known, Datum):
                    known = self.counters.kept(node, target.variable, known)
                    if known == s.LOST:
                        subject = "A computed value that outgrows its literals is then any value"
                        self.abstractions.add(subject, target.variable.name, at)
                new = (((), known),)
            self._write(step, now, target, new)
        yield step

    def receive(self, node: w.Receive, store: Store, then: Term | None = None) -> Iterator[Step]:
        step = Step(node, then, begins=True, direction=Direction.RECEIVE, message=self.partners.message(node))
        if node.creates:
            step.writes[STARTED] = s.TRUE
        yield self._taking(step, store) if _correlates(step, node, store) else step

    def send(self, node: w.Send, store: Store) -> Iterator[Step]:
        message = fault_message(self.partners.message(node), node.fault)
        step = Step(node, None if node.response is None else Waiting(node), direction=Direction.SEND, message=message)
        step.begins = True
        if _correlates(step, node, store) and (keys := self.partners.keys.get(node)):
            step.writes[KEYS], step.cut = keyed(store, node, keys)
        if step.message and node in self.partners.exported:
            step.guard = _guard(joined("and", self._passed_on(node, message, store)))
            for path, (variable, _) in node.parts:
                content = s.without_data(store.get(variable, ()), message)
                if not variable.bit & self.facts.unsteady and all(where for where, _ in content):
                    step.learns[variable] = (((), Datum(message, path)), *content)
        yield step

    def responses(self, node: w.Send, store: Store) -> Iterator[Step]:
        message = self.partners.message(node)
        yield self._taking(Step(node, None, direction=Direction.RECEIVE, message=message), store)
        caught, replied = self.caught(node), self.partners.faults.get(node)
        raised = [(fault_message(message, fault), fault) for fault in (caught if replied is None else replied)]
        if node in self.partners.abandoned:
            raised += [(fault_message(message, ANY_FAULT), fault) for fault in caught]
        if caught:
            self.abstractions.add(_ANY_CAUGHT if replied is None else _ONLY_REPLIED, node.endpoint.operation, node.at)
        for branch, (name, fault) in enumerate(dict.fromkeys(raised), 1):
            step = Step(node, None, direction=Direction.RECEIVE, message=name, branch=branch)
            step.fault, step.note = fault, f"raises {fault.name}"
            yield step

    def tests(
        self, node: w.Activity, conditions: Sequence[w.Condition], store: Store, start: int = 0
    ) -> Iterator[Step]:
        """A step for each condition that can be the first to hold, and a last one if none need hold.

        The last one has a term if conditions remain to be tested.
        """
        if isinstance(node, w.If) and (branch := self.cascades.branch(node, store, start)) is not None:
            yield Step(node, None, at=conditions[branch].at if branch < len(conditions) else None, branch=branch)
            return
        failed: list[Truth] = []
        data: tuple[Datum, ...] = ()
        is_open = False
        for branch in range(start, len(conditions)):
            tree, at, name = conditions[branch]
            if len(failed) == MOST_OPEN and isinstance(node, w.If):
                guard = _guard(joined("and", failed))
                yield Step(node, Waiting(node, branch), note="none so far", guard=guard, branch=branch, data=data)
                return
            if tree is None:
                is_open = True
                yield Step(
                    node, None, at=at, note="an open condition", guard=_guard(joined("and", failed)), branch=branch
                )
                continue
            truth = self.symbols.test(tree, store, at, self.facts.unsteady, repeated=isinstance(node, w.Loop))
            if truth is False:
                continue
            if truth is not True:
                truth, is_open, data = self.symbols.named(name, truth, at), True, data + _data_in(tree, store)
            step = Step(node, None, at=at, branch=branch, condition=tree, data=data)
            if is_open:
                step.guard, step.note = _guard(joined("and", [*failed, truth])), show(tree)
            yield step
            if truth is True:
                return
            failed.append(negation(truth))
        step = Step(node, None, branch=len(conditions), data=data)
        if is_open:
            step.guard = _guard(joined("and", failed))
            only = conditions[0].tree if len(conditions) == 1 else None
            step.note = f"not({show(only)})" if only else "otherwise"
        yield step

    def _write(self, step: Step, store: Store, place: Place, new: s.Content) -> None:
        variable = place.variable
        content = s.written(store.get(variable, ()), place, new)
        step.writes[variable] = s.without_data(content) if variable.bit & self.facts.unsteady else content

    def _taking(self, step: Step, store: Store) -> Step:
        for path, place in step.received:
            if place.variable.bit & self.facts.tracked:
                self._write(step, store, place, (((), Datum(step.message, path)),))
        return step

    def _passed_on(self, node: w.Send, message: str, store: Store) -> Iterator[Truth]:
        """What is known of each field of the message that some process tests."""
        for (datum, sort), sent in list(self.symbols.fields.get(message, {}).items()):
            for path, place in node.parts:
                if datum.path[: len(path)] == path:
                    known = s.read(store, Place(place.variable, datum.path[len(path) :]))
                    replaced = isinstance(known, Datum) and known.message == message
                    if not replaced and (term := self.symbols.term(known, sort)):
                        yield Operation("==", (sent, term))

    def caught(self, node: w.Activity) -> list[w.Fault]:
        faults: dict[w.Fault, None] = {}
        for scope in w.ancestors(node, self.facts.parents):
            if isinstance(scope, w.Scope) and scope.catches and node not in scope.handlers:
                for fault in (catch.fault or w.Fault("") for catch in scope.catches):
                    if fault.name not in w.CONTROL_FAULTS:
                        faults[fault._replace(name=fault.name or ANY_FAULT.name)] = None
            node = scope
        return list(faults)


def _correlates(step: Step, node: w.Messaging, store: Store) -> bool:
    """A set must be initiated once, and before any other use (9.2). If not, the step raises the standard's fault.

    No message then passes, but for one that was needed to create the instance.
    """
    for variable, _, initiates in node.correlations:
        if initiates == (variable in store or variable in step.writes):
            step.raising("correlationViolation").term = None
            step.note += f": the {variable.name} is {'already' if initiates else 'not yet'} initiated"
            if STARTED not in step.writes:
                step.direction, step.message = None, ""
            return False
        if variable not in store:
            step.writes[variable] = s.TRUE
    return True


def _guard(truth: Truth) -> Expression | None:
    return None if isinstance(truth, bool) else truth


def _data_in(tree: Tree, store: Store) -> tuple[Datum, ...]:
    return tuple(known for place in places(tree) if isinstance(known := s.read(store, place), Datum))
