"""A BPEL process as a transition system in a choreography's actions. `observer` has the rule."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verify.model.errors import listing
from verify.model.guards import ConditionName, parts
from verify.model.lts import LTS, TAU, Origin
from verify.model.steps import State, Step
from verify.notations.bpel.semantics.scopes import Machine
from verify.notations.bpel.semantics.space import Edge, Space
from verify.notations.bpel.semantics.steps import Partners
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Constant
from verify.notations.ebbp.bindings import Binding
from verify.notations.ebbp.names import Names
from verify.notations.ebbp.observer import Memory, Observer
from verify.notations.ebbp.translation import TIMEOUT, Translation

MOST_PLACES = 4


def view(
    workflow: w.Workflow, translation: Translation, bindings: Sequence[Binding], *, bound: int, max_states: int
) -> LTS:
    machine = Machine(workflow, Symbols(with_fields=False), Partners(_own_message), bound)
    names = Names(translation.collaboration, machine.facts.activities, bindings)
    observer = Observer(machine, translation, names)
    space = Space(machine, observer, max_states).explore(observer.initial)
    # A step that is several actions at once passes through states of its own.
    rows: dict[tuple[int, str, int], Edge] = {}
    between: dict[tuple[int, tuple[str, ...], int], int] = {}
    for edge in space.edges:
        *first, last = edge.labels or (TAU,)
        source = edge.source
        for count, action in enumerate(first, 1):
            key = edge.source, edge.labels[count:], edge.target
            target = between.setdefault(key, len(space.states) + len(between))
            rows.setdefault((source, action, target), edge)
            source = target
        rows.setdefault((source, last, edge.target), edge)
    ordered = sorted(rows, key=lambda row: row[0])
    path = workflow.root.at.source.path
    routes = [
        f"In {path}, {listing(transactions)} {'come' + 's' * (len(transactions) == 1)} on the link '{came}' "
        f"and {'go' + 'es' * (len(transactions) == 1)} on '{goes}'."
        for (came, goes), transactions in observer.routes.items()
    ]
    gaps = dict(machine.symbols.gaps(observer.doubted))
    return replace(
        LTS.of(ordered, states=len(space.states) + len(between)),
        origin=_Origin(space, [rows[row] for row in ordered], [source for source, _, _ in between], gaps),
        dropped=tuple(space.beyond),
        added=(
            *gaps.values(),
            *dict.fromkeys(e.step.added for e in space.edges if e.step.added),
        ),
        assumptions=(
            "Durations, and the direction of each transaction, are not compared.",
            *routes,
            *names.notes,
            *machine.assumptions(),
        ),
    )


def _own_message(activity: w.Messaging) -> str:
    """Each invoke has an answer of its own, since parallel transactions may use the same operation."""
    return f"{activity.endpoint.operation} {activity.at.line}:{activity.at.column}"


@dataclass(frozen=True, eq=False)
class _Origin(Origin):
    """`between` has the source of each state that lies within a step. The `doubtful` conditions are not free."""

    space: Space[Memory]
    edges: Sequence[Edge]
    between: Sequence[int]
    doubtful: Container[str]

    def is_exact(self, transition: int) -> bool:
        step = self.edges[transition].step
        names = (part.name for part in parts(step.guard) if isinstance(part, ConditionName)) if step.guard else ()
        return not (step.added or step.cut or any(name in self.doubtful for name in names))

    @cached_property
    def _names(self) -> list[str]:
        return [name[0].upper() + name[1:] for name in self.space.names()]

    def state(self, number: int) -> State:
        if number >= len(self.space.states):
            number = self.between[number - len(self.space.states)]
        return State(self._names[number], self.space.places(number))

    def step(self, source: int, transition: int) -> Step:
        """Its own line, then those that settle where the process goes: a branch, literals, a throw or an exit."""
        edge = self.edges[transition]
        places = [edge.step.at or edge.step.activity.at]
        if isinstance(edge.step.activity, w.Receive):
            places.append(edge.step.activity.at)
        for index, later in enumerate(edge.trail):
            if index == 0 and later.activity is edge.step.activity and later.at:
                places = [later.at]
            elif (later.is_standard_fault or later.fault or later.exits) and later.activity.tag != w.DEFAULT:
                places.append(later.activity.at)
            elif isinstance(later.activity, w.Assign):
                literal = [copy for copy in later.activity.copies if isinstance(copy.source, Constant)]
                places += [copy.at for copy in literal if copy.target.variable in later.writes]
        raised = [f"then {later.note}" for later in edge.trail if later.is_standard_fault][:1]
        note = "; ".join(filter(None, ["" if edge.labels == (TIMEOUT,) else edge.step.note, *raised]))
        return Step("", State(""), tuple(dict.fromkeys(places))[:MOST_PLACES], note=note)
