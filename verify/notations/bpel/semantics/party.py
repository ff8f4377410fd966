"""One process as a party, whose peers are its partner links."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from verify.model.approximation import Gap, Promise
from verify.model.automaton import ALARM, Action, Direction, Party, Transition
from verify.model.depth import deep
from verify.model.guards import Update, Vocabulary, opaque_names
from verify.model.lts import DEFAULT_MAX_STATES
from verify.model.masks import union
from verify.model.source import Span
from verify.notations.bpel.semantics.logic import all_of
from verify.notations.bpel.semantics.needs import Needs
from verify.notations.bpel.semantics.provenance import final_names
from verify.notations.bpel.semantics.scopes import Machine
from verify.notations.bpel.semantics.space import Edge, Seen, Space, taken
from verify.notations.bpel.semantics.steps import Partners, Step
from verify.notations.bpel.semantics.store import Store
from verify.notations.bpel.semantics.symbols import Symbols, renamed
from verify.notations.bpel.semantics.terms import Term
from verify.notations.bpel.syntax import workflow as w


@dataclass(frozen=True)
class Behaviour:
    """A party, the step behind each of its transitions, and what was assumed on the way."""

    party: Party
    steps: list[Step]
    assumptions: tuple[str, ...]
    handled: dict[w.Send, list[w.Fault]]
    """The invokes of given processes whose faults a handler would catch, with those faults."""

    def finished(self, symbols: Symbols, allowed: Container[str] = ()) -> "Behaviour":
        """Once `symbols` has all that the system's processes ask and answer, it shows which steps are exact."""
        party = self.party
        transitions = [
            replace(transition, added=gap) if (gap := _gap(step, symbols)) else transition
            for transition, step in zip(party.transitions, self.steps, strict=True)
        ]
        crashed = {state: crash for state, crash in party.crashed.items() if crash.fault not in allowed}
        final = party.final.union(party.crashed.keys() - crashed.keys())
        party = replace(party, transitions=transitions, final=final, crashed=crashed, vocabulary=symbols.vocabulary)
        return replace(self, party=party)


def party_of(workflow: w.Workflow, *, bound: int = 4, max_states: int = DEFAULT_MAX_STATES) -> Party:
    """The process alone."""
    symbols = Symbols()
    while True:
        behaviour = behaviour_of(workflow, symbols, Partners(), bound, max_states)
        if symbols.is_settled:
            symbols.finish()
            return behaviour.finished(symbols).party
        symbols.restart()


def party_name(workflow: w.Workflow) -> str:
    return re.sub(r"\s+", "_", workflow.name)


def behaviour_of(
    workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int, max_states: int, *, reduce: bool = True
) -> Behaviour:
    machine = Machine(workflow, symbols, partners, bound)
    space = Space(machine, _observe, max_states, reduce, partners.is_linear, partners.horizon).explore(None)
    with deep():
        full_names = final_names(space)
    if full_names:
        symbols.rename(full_names)
        for edge in space.edges:
            edge.step.guard = edge.step.guard and renamed(edge.step.guard, full_names)
    names, needs, vocabulary, questions = space.names(), Needs(space), symbols.vocabulary, machine.questions
    forgets = _forgotten(space.edges, symbols, vocabulary)
    domains = {message: all_of(questions.domains(message)) for message in questions.asked if symbols.fields.is_whole}

    def transition(edge: Edge, forgets: tuple[str, ...]) -> Transition:
        step, activity, action, guard = edge.step, edge.step.activity, None, edge.step.guard
        if step.direction and isinstance(activity, w.Messaging):
            action = Action(step.direction, step.message, activity.endpoint.link or None)
            if step.direction is Direction.RECEIVE and activity not in partners.wired:
                guard = domains.get(step.message)
        updates: dict[str, Update] = {}
        for later in (step, *edge.trail):
            updates.update((u.name, u) for site in later.sites for u in questions.updates(site, later.message))
        return Transition(
            names[edge.source],
            names[edge.target],
            action,
            guard,
            needs.of(edge),
            forgets,
            note=step.note or ("" if action else f"{activity.tag} {activity.name}".strip()),
            at=step.at or activity.at,
            activity=_identity(step.chooser or activity),
            branch=step.branch,
            reads=needs.read_by(edge),
            updates=tuple(updates.values()),
            outcome=_outcome(step),
        )

    with deep():
        transitions = list(map(transition, space.edges, forgets))
    states = {name: space.places(number)[0] for number, name in enumerate(names)}
    dropped = {names[number]: gap for gap, number in space.beyond.items()}
    crashed = {names[number]: crash for number, crash in space.crashed.items()}
    ended = frozenset(name for name, (term, _, _) in zip(names, space.states, strict=True) if term is None)
    final, at = ended.difference(dropped, crashed), workflow.root.at
    steps = (*space.opening, *(step for edge in space.edges for step in (edge.step, *edge.trail)))
    passed = frozenset(step.activity.at for step in steps if isinstance(step.activity, w.Silent))
    name = party_name(workflow)
    party = Party(name, states, names[0], final, transitions, {}, vocabulary, at, dropped, crashed, passed)
    invokes = (a for a in machine.facts.activities if isinstance(a, w.Send) and a in partners.faults)
    handled = {invoke: faults for invoke in invokes if (faults := machine.caught(invoke))}
    return Behaviour(party, [edge.step for edge in space.edges], machine.assumptions(), handled)


def _outcome(step: Step) -> str:
    """A forEach that cannot complete finds that out in no step of the interpreter's."""
    if step.cut or step.raised == "completionConditionFailure":
        return ""
    if step.raised or isinstance(step.activity, w.Alarm):
        return step.raised or ALARM
    return f"branch {step.branch}" if step.decides else ""


def _gap(step: Step, symbols: Symbols) -> Gap | None:
    """A test that reads something inexact still takes one of its branches. A send only passes the doubt on."""
    if step.added or not step.guard or step.direction is Direction.SEND or not (reason := symbols.inexact(step.guard)):
        return step.added
    promise = Promise.EVENTUALLY if step.ends_loop else Promise.ONE_OF
    at = step.chooser if isinstance(step.chooser, Span) else step.activity.at
    return Gap(reason, at, promise=promise, uninterpreted=True)


def _forgotten(edges: Sequence[Edge], symbols: Symbols, vocabulary: Vocabulary) -> list[tuple[str, ...]]:
    """For each edge, the opaque conditions to which it gives a new value that a later test can read."""
    forgotten: list[set[str]] = [set() for _ in edges]
    entering: dict[int, list[int]] = defaultdict(list)
    for index, edge in enumerate(edges):
        entering[edge.target].append(index)
    live: dict[int, set[str]] = defaultdict(set)
    todo = [(edge.source, opaque_names(edge.step.guard, vocabulary)) for edge in edges if edge.step.guard]
    while todo:
        state, names = todo.pop()
        doubts = [symbols.doubts[name] for name in names if name not in live[state]]
        live[state].update(names)
        for index in entering[state] if doubts else ():
            edge = edges[index]
            written = union(step.written for step in (edge.step, *edge.trail))
            forgotten[index].update(doubt.name for doubt in doubts if doubt.volatile or doubt.bit & written)
            todo.append((edge.source, [doubt.name for doubt in doubts if doubt.name not in forgotten[index]]))
    return [tuple(sorted(names)) for names in forgotten]


def _observe(term: Term, step: Step, store: Store, memory: None) -> list[Seen[None]]:
    shown = step.message or step.note
    return [taken(step, store, memory, (shown,) if shown else ())]


def _identity(chooser: w.Activity | Span) -> str:
    if isinstance(chooser, Span):
        return f"condition {chooser.line}:{chooser.column}"
    return f"{type(chooser).__name__} {chooser.at.line}:{chooser.at.column}"
