"""The rule that says which action of a choreography a step of a process is.

The paper matches fixed code patterns. This rule looks only at what a step does, so it fits any structure:

- `bta_X`: receiving X. The document must be passed on, by invoking X on another link, before the decision.
- `dec_D_G`: the first test of a value that came back from an invoke since. The value is then G's expression.
- `start_timer`: assigning what an alarm's `until` reads, or entering a pick or scope whose alarm has a `for`.
- `timeout`: an alarm rings.
- `end_T`: an activity named T begins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from verify.graphs.search import closure
from verify.model.automaton import Direction
from verify.model.guards import ConditionName, parts
from verify.model.lts import TAU
from verify.model.source import Span
from verify.notations.bpel.semantics.evaluation import with_value
from verify.notations.bpel.semantics.scopes import Machine
from verify.notations.bpel.semantics.space import Seen, taken
from verify.notations.bpel.semantics.steps import Step
from verify.notations.bpel.semantics.store import FALSE, TRUE, Datum, Store, overlap
from verify.notations.bpel.semantics.terms import Term
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Place, Variable, places
from verify.notations.ebbp.choreography import Kind, Node
from verify.notations.ebbp.names import Names, label
from verify.notations.ebbp.translation import START_TIMER, TIMEOUT, Position, Translation, action_of, word


class Pending(NamedTuple):
    """A transaction that is yet to be passed on or decided. `answers` are the messages that came back since."""

    receive: w.Receive
    transaction: str
    decision: Node | None
    passed_on: bool = False
    answers: frozenset[str] = frozenset()


class Memory(NamedTuple):
    """`requests` are the transactions that a reply may still answer. `positions` is where the choreography
    is, which is followed only if activities of one name have different decisions."""

    started: bool = False
    pending: tuple[Pending, ...] = ()
    requests: frozenset[str] = frozenset()
    positions: tuple[Position, ...] = ()


class Observer:
    def __init__(self, machine: Machine, translation: Translation, names: Names) -> None:
        self.machine, self.translation, self.names = machine, translation, names
        self.routes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        """The transactions that come on one link and go on another."""
        self.doubted: dict[str, None] = {}
        """The opaque conditions that were let go either way."""
        activities = machine.facts.activities
        self._decisions: dict[str, Node | None] = {}
        ambiguous = False
        for node in translation.collaboration.nodes:
            if node.kind is Kind.ACTIVITY:
                first = self._decisions.setdefault(word(node.name), _decision_after(node))
                ambiguous |= _outcomes(first) != _outcomes(_decision_after(node))
        self.initial = Memory(positions=self._closed([translation.start]) if ambiguous else ())
        self._marks_start = any(isinstance(a, w.Receive) and a.creates for a in activities)
        self._replies = {a.endpoint[:2] for a in activities if isinstance(a, w.Send) and a.tag == "reply"}
        self._deadlines: dict[Variable, set[Place]] = defaultdict(set)
        for place in (place for a in activities if isinstance(a, w.Alarm) for place in places(a.deadline)):
            self._deadlines[place.variable].add(place)
        self._on_beginning = {a: labels for a in activities[1:] if (labels := tuple(self._beginning(a)))}
        self._on_beginning[activities[0]] = (START_TIMER,) * _has_timer(activities[0])
        machine.watched, machine.is_seen = self._on_beginning, self._may_show
        self._concurrent = cache(self._are_concurrent)

    def __call__(self, term: Term, step: Step, store: Store, memory: Memory) -> Sequence[Seen[Memory]]:
        if step.data and (moves := self._deciding(term, step, store, memory)):
            return moves
        if step.guard and (moves := self._doubting(term, step, store, memory)):
            return moves
        labels = self._on_beginning.get(step.activity, ()) if step.begins else ()
        if step.direction:
            labels, memory = self._exchanging(step, labels, memory)
        elif labels and any(action != START_TIMER for action in labels):
            labels, memory = self._moving_on(step, labels, memory)
        if memory.pending and (step.exits or step.term is None):
            labels, memory = self._moving_on(step, labels, memory, ending=True)
        return [taken(step, store, self._following(memory, labels) if labels else memory, labels)]

    def _may_show(self, activity: w.Messaging) -> bool:
        is_transaction = activity.endpoint.operation in self.names.transactions
        return (is_transaction or isinstance(activity, w.Receive)) and not self.names.is_silenced(activity)

    def _beginning(self, activity: w.Activity) -> Iterator[str]:
        if activity.name and (name := word(activity.name)) in self.names.ends:
            around = list(w.ancestors(activity, self.machine.facts.parents))[:-1]
            if all(outer.name != activity.name for outer in around):
                yield f"end_{self.names.ends[name]}"
        if isinstance(activity, w.Alarm):
            yield TIMEOUT
        targets = [copy.target for copy in activity.copies] if isinstance(activity, w.Assign) else []
        if _has_timer(activity) or any(
            overlap(t, read) for t in targets for read in self._deadlines.get(t.variable, ())
        ):
            yield START_TIMER

    def _exchanging(self, step: Step, labels: tuple[str, ...], memory: Memory) -> tuple[tuple[str, ...], Memory]:
        activity = step.activity
        assert isinstance(activity, w.Messaging)
        if not (started := memory.started):
            memory = memory._replace(started=True)
        silenced = self.names.is_silenced(activity)
        transaction = None if silenced else self.names.transactions.get(activity.endpoint.operation)
        own: tuple[str, ...] = (label(activity),)
        if isinstance(activity, w.Receive) and transaction:
            labels, memory = self._moving_on(step, (*labels, f"bta_{transaction}"), memory)
            pending = Pending(activity, transaction, self._decision(transaction, memory))
            requests = memory.requests | {transaction} if activity.endpoint[:2] in self._replies else memory.requests
            return labels, memory._replace(pending=_in_order([*memory.pending, pending]), requests=requests)
        if step.direction is Direction.RECEIVE:
            creates = isinstance(activity, w.Receive) and not started and (activity.creates or not self._marks_start)
            if isinstance(activity, w.Send) or silenced or creates:
                own, memory = (), self._answered(step, memory)
        elif not transaction:
            own = ()
        elif activity.tag == "reply":
            if transaction in memory.requests and activity.endpoint[:2] in self._replies:
                own, memory = (), memory._replace(requests=memory.requests - {transaction})
        else:
            for one in memory.pending:
                came, goes = one.receive.endpoint.link, activity.endpoint.link
                if one.transaction == transaction and not one.passed_on and (came != goes or not came):
                    self.routes[came, goes][transaction] = None
                    own, memory = (), _with(memory, one, one._replace(passed_on=True))
                    break
        if labels:
            labels, memory = self._moving_on(step, labels, memory)
        return labels + own, memory

    def _answered(self, step: Step, memory: Memory) -> Memory:
        for one in memory.pending:
            if one.decision and (len(memory.pending) == 1 or not self._concurrent(one.receive, step.activity)):
                memory = _with(memory, one, one._replace(answers=one.answers | {step.message}))
        return memory

    def _moving_on(
        self, step: Step, labels: tuple[str, ...], memory: Memory, *, ending: bool = False
    ) -> tuple[tuple[str, ...], Memory]:
        """The transactions before this step are over, so each must have been passed on."""
        over = [one for one in memory.pending if ending or not self._concurrent(one.receive, step.activity)]
        if missed := [one for one in over if not one.passed_on]:
            step.note = _not_passed_on(missed[0])
        memory = memory._replace(pending=tuple(one for one in memory.pending if one not in over))
        faults = tuple(f"unforwarded_{one.transaction}" for one in missed)
        return (labels + faults if ending else faults + labels), memory

    def _deciding(self, term: Term, step: Step, store: Store, memory: Memory) -> list[Seen[Memory]]:
        """The process stays where it is, and makes its test again once the value is known."""
        for one in memory.pending:
            tested = [datum for datum in step.data if datum.message in one.answers]
            if not (tested and one.decision):
                continue
            if not one.passed_on:
                stay = Step(one.receive, term, note=_not_passed_on(one), at=_place_of_test(step))
                after = _with(memory, one, one._replace(passed_on=True))
                return [Seen(stay, (f"unforwarded_{one.transaction}",), term, store, after)]
            stay = Step(step.activity, term, at=_place_of_test(step))
            return list(self._outcomes(stay, one, one.decision, tested[0], store, memory))
        return []

    def _outcomes(
        self, stay: Step, one: Pending, decision: Node, datum: Datum, store: Store, memory: Memory
    ) -> Iterator[Seen[Memory]]:
        others = [o for o in memory.pending if o is not one and not (o.decision is decision and o.passed_on)]
        for link in decision.links:
            assert link.guard
            outcome = self.names.value(link.guard)
            known = {key: with_value(content, datum, outcome) for key, content in store.items()}
            following = [one._replace(decision=link.target)] if link.target.kind is Kind.DECISION else []
            labels = (action_of(decision, link),)
            after = self._following(memory._replace(pending=_in_order(others + following)), labels)
            yield Seen(stay, labels, stay.term, known, after)

    def _doubting(self, term: Term, step: Step, store: Store, memory: Memory) -> list[Seen[Memory]]:
        """Any other condition gets a value that later tests see too, until one of its variables is written."""
        assert step.guard
        doubts = self.machine.symbols.doubts
        names = [part.name for part in parts(step.guard) if isinstance(part, ConditionName)]
        self.doubted.update(dict.fromkeys(names))
        doubt = next((doubts[name] for name in names if not doubts[name].volatile), None)
        if doubt is None:
            return []
        stay = Step(step.activity, term, at=_place_of_test(step), guard=ConditionName(doubt.name))
        outcomes = [(doubt.name, TRUE), (f"not({doubt.name})", FALSE)]
        return [
            Seen(replace(stay, note=note), (TAU,), term, {**store, doubt: truth}, memory) for note, truth in outcomes
        ]

    def _decision(self, transaction: str, memory: Memory) -> Node | None:
        moves = (move for position in memory.positions for move in self.translation.moves(position))
        here = (_decision_after(move.node) for move in moves if move.action == f"bta_{transaction}")
        return next(here, self._decisions[transaction])

    def _following(self, memory: Memory, labels: tuple[str, ...]) -> Memory:
        for action in labels if memory.positions else ():
            if action != TAU:
                moves = [move for position in memory.positions for move in self.translation.moves(position)]
                memory = memory._replace(positions=self._closed([m.target for m in moves if m.action == action]))
        return memory

    def _closed(self, positions: list[Position]) -> tuple[Position, ...]:
        return tuple(closure(positions, lambda p: (m.target for m in self.translation.moves(p) if m.action is None)))

    def _are_concurrent(self, one: w.Activity, other: w.Activity) -> bool:
        parents = self.machine.facts.parents
        around = set(w.ancestors(one, parents))
        common = next((outer for outer in w.ancestors(other, parents) if outer in around), None)
        return one is not other and isinstance(common, w.Flow)


def _has_timer(activity: w.Activity) -> bool:
    handlers = (
        activity.handlers if isinstance(activity, w.Pick) else activity.events if isinstance(activity, w.Scope) else ()
    )
    return any(isinstance(handler.trigger, w.Alarm) and handler.trigger.relative for handler in handlers)


def _decision_after(activity: Node) -> Node | None:
    node, passed = activity, set()
    while node.links and node not in passed:
        passed.add(node)
        if (node := node.links[0].target).kind not in (Kind.JOIN, Kind.RACE, Kind.PASSAGE):
            break
    return node if node.kind is Kind.DECISION else None


def _outcomes(decision: Node | None) -> object:
    """Equal for decisions that look the same from a process."""
    if decision is None:
        return None
    return decision.name, {
        (link.guard, link.target if link.target.kind is Kind.DECISION else None) for link in decision.links
    }


def _with(memory: Memory, old: Pending, new: Pending) -> Memory:
    kept = [new if one is old else one for one in memory.pending]
    return memory._replace(pending=tuple(one for one in kept if one.decision or not one.passed_on))


def _in_order(pending: list[Pending]) -> tuple[Pending, ...]:
    return tuple(sorted(pending, key=lambda one: (one.receive.at.line, one.receive.at.column)))


def _not_passed_on(one: Pending) -> str:
    operation = one.receive.endpoint.operation
    return f"{operation}, received at {one.receive.at}, was not passed on by an invoke of {operation} on another link"


def _place_of_test(step: Step) -> Span:
    """The same for every branch of an `if`, so that their moves are equal."""
    return step.activity.at if isinstance(step.activity, w.If) else step.at or step.activity.at
