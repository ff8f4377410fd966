"""Chooses what a picture of a system shows: all of a small one, else a run and the states around its end."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from verify.graphs.search import closure, grouped
from verify.graphs.stepwise import Stepwise, space_of
from verify.model.errors import counted
from verify.model.lts import Path
from verify.model.steps import State, Step
from verify.model.verdict import Run
from verify.report.timeline import Track


class Budget(NamedTuple):
    states: int
    transitions: int


ON_A_PAGE = Budget(60, 120)
AROUND_A_RUN = Budget(12, 24)
"""What is drawn of a large system besides the run."""


@dataclass(eq=False)
class Node:
    """`degree` counts its transitions, drawn or not. `choices` lead here from the end of the run."""

    state: State
    final: bool = False
    degree: int = 0
    unexplored: bool = False
    leaving: list["Edge"] = field(default_factory=list)
    moments: list[int] = field(default_factory=list)
    choices: tuple[int, ...] = ()

    @property
    def hidden(self) -> str:
        """How many of its transitions are not drawn, as `+3`; or nothing."""
        drawn = sum(len(edge.positions) or edge.role in ("run", "offer") for edge in self.leaving)
        return "+?" if self.unexplored else f"+{self.degree - drawn:,}" * (self.degree > drawn)


@dataclass(eq=False)
class Edge:
    """`numbers` are its positions in the run, from 1. A `gap` stands for steps that are left out.

    `positions` are those, among its source's steps, of the transitions that it stands for.
    """

    source: Node
    target: Node
    step: Step
    role: Literal["plain", "run", "offer", "gap"] = "plain"
    numbers: list[int] = field(default_factory=list)
    moments: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)

    @property
    def label(self) -> str:
        numbers = ", ".join([*map(str, self.numbers[:3]), *["…"] * (len(self.numbers) > 3)])
        return f"{numbers}: {self.step.caption}" if numbers else self.step.caption


class Diagram:
    """The first node is the initial state. `end` is where the run ends, if one is drawn."""

    def __init__(self, title: str, start: State, space: Stepwise | None) -> None:
        self.title, self.space = title, space
        self.end: Node | None = None
        self._nodes: dict[Hashable, Node] = {}
        self._edges: dict[tuple[Node, str, Node], Edge] = {}
        self._node(start)

    @property
    def nodes(self) -> list[Node]:
        return list(self._nodes.values())

    @property
    def edges(self) -> list[Edge]:
        return list(self._edges.values())

    @property
    def whole(self) -> bool:
        return not any(node.hidden for node in self._nodes.values())

    @property
    def left_out(self) -> str:
        """A sentence on what is not drawn, or nothing."""
        if self.space is None:
            return "Only the run is drawn."
        if self.whole:
            return ""
        size = f"{len(self._nodes):,} of {counted(self.space.size, 'state')}" if self.space.size else "some states"
        where = "the run and those near its end" if self.end else "those nearest the start"
        return f"Only {size} are drawn: {where}. +n counts the transitions left out of a state."

    def grow(self, around: State, budget: Budget) -> None:
        """Add the nearest states and transitions, breadth first, until the budget is spent."""
        if (space := self.space) is None:
            return
        most_nodes, transitions = len(self._nodes) + budget.states, budget.transitions

        def draw(node: Node) -> Iterator[Node]:
            nonlocal transitions
            for position, step in enumerate(space.steps(node.state)[:transitions]):
                transitions -= 1
                if len(self._nodes) < most_nodes or _key(step.target) in self._nodes:
                    (edge := self._edge(node, step)).positions.append(position)
                    yield edge.target

        closure([self._node(around)], draw)

    def trace(self, track: Track) -> None:
        """Draw the run in."""
        previous, is_drawn = self._node(track.run.start), self.space is not None and self.whole
        for moment, state in enumerate(track.states):
            taken = track.taken.get(moment)
            source = self._node(taken.source if taken else state)
            if source is not previous and not is_drawn:
                self._edge(previous, Step("steps left out", source.state)).role = "gap"
            if taken:
                edge = self._edge(source, taken.step)
                edge.role = "run"
                edge.numbers.append(taken.index + 1)
                edge.moments.append(moment)
            previous = self._node(state)
            previous.moments.append(moment)
        self.end = previous

    def offer(self, run: Run) -> None:
        """Mark what is on offer. That may come after silent steps, from a state that is not drawn."""
        end, offers = self._node(run.end), (run.offers or ())[: AROUND_A_RUN.states]
        if isinstance(offers, Path) and offers.lts is run.lts:
            sources = [self._nodes.get(_key(offers.lts.state(offers.lts.source(t)))) for t in offers.transitions]
            for source, offer in zip(sources, offers, strict=True):
                if source is None:
                    self._edge(end, replace(offer, note="after silent steps")).role = "gap"
                elif (edge := self._edge(source, offer)).role == "plain":
                    edge.role = "offer"
        else:  # These may be steps that one party wants to take, and that the system does not have.
            for edge in end.leaving:
                edge.role = "offer" if edge.role == "plain" and edge.step in offers else edge.role

    def shadow(self, track: Track) -> bool:
        """Draw in this party's share of a joint run, known by its lines. Returns whether it has one."""
        by_place = grouped(self.edges, lambda edge: edge.step.places)
        current: Node | None = self.nodes[0]
        for moment in range(track.last + 1):
            if taken := track.taken.get(moment):
                current = None if taken.skipped else current
                found = [edge for place in taken.step.places for edge in by_place.get((place,), ())]
                if len(found) == 1:
                    found[0].role, current = "run", found[0].target
                    found[0].numbers.append(taken.index + 1)
                    found[0].moments.append(moment)
                elif found:
                    current = None
            if current:
                current.moments.append(moment)
        self.end = current
        offered = {(place,) for offer in track.offers[: ON_A_PAGE.transitions] for place in offer.places}
        for edge in current.leaving if current else ():
            edge.role = "offer" if edge.role == "plain" and edge.step.places in offered else edge.role
        is_there = not set(self.nodes[0].state.places).isdisjoint(track.run.start.places)
        return is_there or any(edge.role == "run" for edge in self.edges)

    def find_choices(self) -> None:
        """Give each node the shortest way to it from the end of the run, along what is drawn."""
        ends = [self.end] if self.end else []
        for node, before in closure(ends, lambda node: (e.target for e in node.leaving if e.positions)).items():
            if before:
                way = next(edge for edge in before.leaving if edge.positions and edge.target is node)
                node.choices = (*before.choices, way.positions[0])

    def _node(self, state: State) -> Node:
        if _key(state) not in self._nodes:
            space = self.space
            self._nodes[_key(state)] = (
                Node(state, space.is_final(state), len(space.steps(state)), space.is_unexplored(state))
                if space
                else Node(state)
            )
        return self._nodes[_key(state)]

    def _edge(self, source: Node, step: Step) -> Edge:
        target = self._node(step.target)
        key = (source, step.caption, target)
        if key not in self._edges:
            self._edges[key] = Edge(source, target, step)
            source.leaving.append(self._edges[key])
        return self._edges[key]


def of_system(space: Stepwise, budget: Budget = ON_A_PAGE) -> Diagram:
    diagram = Diagram(space.name, space.start, space)
    diagram.grow(space.start, budget._replace(states=budget.states - 1))
    return diagram


def of_run(track: Track, budget: Budget = ON_A_PAGE) -> Diagram:
    run, space = track.run, space_of(track.run)
    if space and (diagram := of_system(space, budget)).whole:
        diagram.title = run.system
        diagram.trace(track)
    else:
        diagram = Diagram(run.system, run.start, space)
        diagram.trace(track)
        diagram.grow(run.end, AROUND_A_RUN)
    diagram.offer(run)
    return diagram


def _key(state: State) -> Hashable:
    return state.number, state.name
