"""One process as a party, whose peers are its partner links."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from verify.model.automaton import Action, Party, Transition
from verify.model.depth import deep
from verify.model.guards import Vocabulary, opaque_names
from verify.model.lts import DEFAULT_MAX_STATES
from verify.model.masks import union
from verify.model.source import Span
from verify.notations.bpel.semantics.needs import Needs
from verify.notations.bpel.semantics.provenance import final_names
from verify.notations.bpel.semantics.scopes import Machine
from verify.notations.bpel.semantics.space import BEYOND, Edge, Move, Space, taken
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
    incomplete: str
    """Why the party has the state `BEYOND`, if it does."""
    handled: list[w.Send]
    """The invokes whose faults a handler would catch."""


def party_of(workflow: w.Workflow, *, bound: int = 4, max_states: int = DEFAULT_MAX_STATES) -> Party:
    return behaviour_of(workflow, Symbols(), Partners(), bound, max_states).party


def party_name(workflow: w.Workflow) -> str:
    return re.sub(r"\s+", "_", workflow.name)


def behaviour_of(
    workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int, max_states: int, *, reduce: bool = True
) -> Behaviour:
    machine = Machine(workflow, symbols, partners, bound)
    space = Space(machine, _observe, max_states, reduce).explore(None)
    with deep():
        full_names = final_names(space)
    if full_names:
        symbols.rename(full_names)
        for edge in space.edges:
            edge.step.guard = edge.step.guard and renamed(edge.step.guard, full_names)
    names, needs, vocabulary = space.names(), Needs(space), symbols.vocabulary
    forgets = _forgotten(space.edges, symbols, vocabulary)

    def transition(edge: Edge, forgets: tuple[str, ...]) -> Transition:
        step, activity, action = edge.step, edge.step.activity, None
        if step.direction and isinstance(activity, w.Messaging):
            action = Action(step.direction, step.message, activity.endpoint.link or None)
        return Transition(
            names[edge.source],
            names[edge.target],
            action,
            step.guard,
            needs.of(edge),
            forgets,
            note=step.note or ("" if action else f"{activity.tag} {activity.name}".strip()),
            at=step.at or activity.at,
            activity=_identity(step.chooser or activity),
            branch=step.branch,
            reads=needs.read_by(edge),
        )

    with deep():
        transitions = list(map(transition, space.edges, forgets))
    states = {name: space.places(number)[0] for number, name in enumerate(names)}
    final = frozenset(name for name, (term, _, _) in zip(names, space.states, strict=True) if term is None) - {BEYOND}
    party = Party(party_name(workflow), states, names[0], final, transitions, {}, vocabulary, workflow.root.at)
    handled = [
        a for a in machine.facts.activities if isinstance(a, w.Send) and a in partners.faults and machine.caught(a)
    ]
    return Behaviour(party, [edge.step for edge in space.edges], machine.assumptions(), space.incomplete, handled)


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


def _observe(term: Term, step: Step, store: Store, memory: None) -> list[Move[None]]:
    shown = step.message or step.note
    return [taken(step, store, memory, (shown,) if shown else ())]


def _identity(chooser: w.Activity | Span) -> str:
    if isinstance(chooser, Span):
        return f"condition {chooser.line}:{chooser.column}"
    return f"{type(chooser).__name__} {chooser.at.line}:{chooser.at.column}"
