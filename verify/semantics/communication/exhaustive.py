"""A finite graph that stands for every run with unbounded queues: k-exhaustivity (Lange and Yoshida, CAV 2019).

In each configuration only a *persistent* set of machines moves: nothing that the others do first can give them another
step, or come before theirs in a queue. A machine with a send at a full queue is in no such set. These are the paper's
output and input bound independence, asked only where they are used, so mixed states, silent steps, nondeterminism and
mailboxes need no exception.

The graph is *exhaustive* if no machine that could move is put off for ever. Then each run, with queues of any length,
can be continued and reordered into a path of the graph. docs/theory/progress.md has the argument.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verify.graphs.search import Graph, explore, grouped
from verify.kernels.graph import breadth_first, components, path_to
from verify.model.errors import LimitReached
from verify.semantics.communication.machines import NO_QUEUE, Configuration, LocalStep, Machines

_ONE_BY_ONE = 4
"""A queue grows by one place up to this many, and then doubles."""


class _Offer(NamedTuple):
    """What a machine can do, the `full` queues to which it would send, and the letters that would change things."""

    steps: list[LocalStep]
    full: list[int]
    conflicts: int


@dataclass(frozen=True)
class Reduced:
    """`unfinished` has the bottom components in which some machine is put off, and `full` the queues to blame."""

    machines: Machines
    graph: Graph[Configuration, LocalStep]
    capacities: Sequence[int]
    unfinished: Sequence[Sequence[int]] = ()
    full: Sequence[int] = ()

    @property
    def bound(self) -> int:
        """The most messages that a queue holds."""
        return max(1, max((len(queue) for node in self.graph.nodes for queue in node.queues), default=0))

    def run_to(self, node: int) -> list[LocalStep]:
        offsets, targets = self.graph.arrays
        path = path_to(offsets, breadth_first(offsets, targets, [0])[1], node)
        return [self.graph.labels[edge] for edge in path.tolist()]

    def bottom_components(self) -> list[list[int]]:
        offsets, targets = self.graph.arrays
        component = components(offsets, targets)[0]
        sources = np.repeat(component, np.diff(offsets))
        inside = np.flatnonzero(~np.isin(component, sources[sources != component[targets]]))
        return list(grouped(inside.tolist(), component.tolist().__getitem__).values())


def searches(machines: Machines, most_places: int, most_states: int, *, fair: bool = True) -> Iterator[Reduced]:
    """Graphs with ever longer queues, until one is exhaustive or a queue would need over `most_places`.

    Unless `fair`, a graph keeps only the configurations without a step, and may put a machine off while others move.
    Raises `LimitReached` after `most_states` configurations in all.
    """
    search = _Search(machines, most_states, fair)
    while True:
        yield (reduced := search.run())
        if not (growing := [queue for queue in reduced.full if search.capacities[queue] < most_places]):
            return
        for queue in growing:
            places = search.capacities[queue]
            search.capacities[queue] = min(most_places, places + 1 if places < _ONE_BY_ONE else 2 * places)


class _Search:
    def __init__(self, machines: Machines, most_states: int, fair: bool) -> None:
        self.machines, self.fair, self.left = machines, fair, most_states
        self.excess = f"the search stopped at {most_states:,} configurations; raise --max-states to go on."
        self.capacities = [1] * len(machines.queues)

    def run(self) -> Reduced:
        chosen: dict[Configuration, list[LocalStep]] = {}

        def edges(configuration: Configuration) -> list[tuple[LocalStep, Configuration]]:
            if (steps := chosen.get(configuration)) is None:
                steps = chosen[configuration] = self._choice(configuration)
            return [(step, configuration.after(step)) for step in steps]

        while True:
            graph = explore([self.machines.initial], edges, self.left, self.excess)
            self.left -= len(graph.nodes)
            reduced = Reduced(self.machines, graph, tuple(self.capacities))
            unfinished, full, has_grown = [], dict[int, None](), False
            for nodes in reduced.bottom_components():
                waiting = self._put_off(graph, nodes)
                for machine in waiting:
                    has_grown |= self._serve(machine, [graph.nodes[node] for node in nodes], chosen)
                if waiting and not has_grown:
                    unfinished.append(nodes)
                    offers = (self._offers(graph.nodes[node]) for node in nodes)
                    full |= dict.fromkeys(queue for each in offers for offer in each for queue in offer.full)
            if not has_grown:
                return Reduced(self.machines, graph, reduced.capacities, unfinished, list(full))
            if self.left <= 0:
                raise LimitReached(self.excess)

    def _put_off(self, graph: Graph[Configuration, LocalStep], nodes: Sequence[int]) -> list[int]:
        """The machines that could move in a bottom component, and never do."""
        moving = {step.machine for node in nodes for step, _ in graph.edges[node]}
        if not self.fair and (moving or self.machines.never_stops(graph.nodes[nodes[0]])):
            return []
        offers = self._offers(graph.nodes[nodes[0]])
        return [m for m, offer in enumerate(offers) if m not in moving and (offer.steps or offer.full)]

    def _serve(
        self, machine: int, places: Sequence[Configuration], chosen: dict[Configuration, list[LocalStep]]
    ) -> bool:
        """Let the machine move too in one of these configurations, if it can."""
        for configuration in places:
            offers = self._offers(configuration)
            if offers[machine].full:
                return False
            if steps := self._with_rivals(configuration, offers, machine) or self._alone(
                configuration, offers, machine
            ):
                chosen[configuration] = list(dict.fromkeys(chosen[configuration] + steps))
                return True
        return False

    def _offers(self, configuration: Configuration) -> list[_Offer]:
        queues, offers = configuration.queues, []
        for own, number in zip(self.machines.states, configuration.states, strict=True):
            state = own[number]
            steps, conflicts = state.free, state.rivals
            full = [f.queue for f in steps if f.queue != NO_QUEUE and len(queues[f.queue]) >= self.capacities[f.queue]]
            for queue, letters in state.receives.items():
                if not queues[queue]:
                    conflicts |= state.wanted[queue]
                elif queues[queue][0] in letters:
                    steps = steps + letters[queues[queue][0]]
            offers.append(_Offer(steps, full, conflicts))
        return offers

    def _choice(self, configuration: Configuration) -> list[LocalStep]:
        """The steps of a persistent set. Receives come first, and then what is waited for, to keep queues short."""
        if not self.fair and self.machines.never_stops(configuration):
            return []
        offers, states = self._offers(configuration), self.machines.states
        coming = awaited = 0
        for own, state, offer in zip(states, configuration.states, offers, strict=True):
            coming |= own[state].future
            awaited |= offer.conflicts
        ready = [machine for machine, offer in enumerate(offers) if offer.steps and not offer.full]

        def cost(machine: int) -> tuple[bool, bool, int]:
            state = states[machine][configuration.states[machine]]
            return bool(state.free), not state.future & awaited, len(offers[machine].steps)

        if independent := [machine for machine in ready if not offers[machine].conflicts & coming]:
            return offers[min(independent, key=cost) if independent[1:] else independent[0]].steps
        if sets := [steps for machine in ready if (steps := self._with_rivals(configuration, offers, machine))]:
            return min(sets, key=len)
        return next(filter(None, (self._alone(configuration, offers, machine) for machine in ready)), [])

    def _with_rivals(self, configuration: Configuration, offers: Sequence[_Offer], machine: int) -> list[LocalStep]:
        """The steps of the machine and of all that could interfere with those, unless one meets a full queue."""
        futures = [own[state].future for own, state in zip(self.machines.states, configuration.states, strict=True)]
        members, joining, conflicts = set[int](), [machine], 0
        while joining:
            for member in joining:
                if offers[member].full:
                    return []
                conflicts |= offers[member].conflicts
            members.update(joining)
            joining = [other for other, future in enumerate(futures) if other not in members and future & conflicts]
        return [step for member in sorted(members) for step in offers[member].steps]

    def _alone(self, configuration: Configuration, offers: Sequence[_Offer], machine: int) -> list[LocalStep]:
        """The machine's own steps, if all that could interfere with them has to wait for it."""
        offer = offers[machine]
        return [] if offer.conflicts & self.machines.outlook(configuration, machine).sent else offer.steps
