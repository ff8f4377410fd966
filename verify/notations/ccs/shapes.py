"""The sequential parts of a CCS process as automata, and one arrangement of them as a network."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from verify.graphs.product import Network, Port, Product, Rule
from verify.graphs.search import Graph, explore
from verify.model.errors import LimitReached
from verify.model.lts import LTS, SILENT, TAU, Origin
from verify.model.steps import State, Step
from verify.notations.ccs.rules import (
    Awaiting,
    Composition,
    Derivative,
    Leaf,
    Process,
    Rules,
    interactions,
    leaves,
    refilled,
    running_terms,
)

STATES_PER_TERM = 500
"""How many of `--max-states` it costs to make a term, where their number has no bound."""
_STEPS_PER_TERM = 4
_LEAST_WORK = 2000


class _TooManyCompositions(Exception):
    pass


class Automaton:
    """All the states of one part. A composition among them is an exit, unless it is inlined."""

    def __init__(self, rules: Rules, root: Leaf, most_inlined: int, max_states: int) -> None:
        self.rules, graph = rules, None
        with suppress(_TooManyCompositions):
            graph = self._explored(root, most_inlined, max_states) if most_inlined else None
        self.is_inlined = graph is not None
        graph = graph or self._explored(root, 0, max_states)
        self.processes, self.numbers = graph.nodes, graph.numbers
        self.derivatives = graph.labels
        actions: dict[str | None, int] = {None: SILENT}
        labels = np.array([actions.setdefault(step.action, len(actions)) for step in self.derivatives], np.int32)
        offsets, targets = graph.arrays
        self.actions = list(actions)
        self.exits = np.array([not self.is_inlined and isinstance(p, Composition) for p in self.processes])
        names = [TAU if action is None else action for action in actions]
        self.lts = LTS(offsets, labels, targets, names, origin=_Terms(rules, self.processes))

    def _explored(self, root: Leaf, most_inlined: int, max_states: int) -> Graph[Process, Derivative]:
        inlined = work = 0

        def edges(process: Process) -> Iterator[tuple[Derivative, Process]]:
            nonlocal inlined, work
            if isinstance(process, Composition):
                if not most_inlined:
                    return
                if (inlined := inlined + 1) > most_inlined:
                    raise _TooManyCompositions
            steps = self.rules.derivatives(process)
            if isinstance(process, Awaiting):
                work += 1 + len(steps) * len(running_terms(process)) // _STEPS_PER_TERM
                if work > max(_LEAST_WORK, max_states // STATES_PER_TERM):
                    raise LimitReached(
                        f"[{self.rules.name(root)}] has too many states before it ends, and may be infinite. "
                        "If it is finite, raise --max-states, which also bounds this work."
                    )
            for step in steps:
                yield step, step.target

        return explore([root], edges, max_states)


@dataclass(frozen=True)
class _Terms(Origin):
    rules: Rules
    processes: Sequence[Process]

    def state(self, number: int) -> State:
        return State(self.rules.name(self.processes[number]), self.rules.places(self.processes[number]))


class Shape:
    """One arrangement of automata under `|`, restriction and relabelling."""

    def __init__(self, process: Process, automata: Sequence[Automaton], actions: dict[str | None, int]) -> None:
        self.process, self.automata = process, automata
        offers = ([(a, Port(i, label)) for label, a in enumerate(part.actions)] for i, part in enumerate(automata))
        found = interactions(process, offers, automata[0].rules.handshakes)
        rules = [Rule(actions.setdefault(action, len(actions)), *ports) for action, ports, _ in found]  # type: ignore[arg-type]
        self.channels = [interaction.channel for interaction in found]
        names = [TAU if action is None else action for action in actions]
        # Parts share an automaton if one can become the other, but each starts in a state of its own.
        parts = [replace(a.lts, initial=a.numbers[leaf]) for a, leaf in zip(automata, leaves(process), strict=True)]
        self.network = Network(parts, rules, names, halts=[a.exits for a in automata])
        self.product = Product(
            replace(self.network, rules=[r._replace(action=n) for n, r in enumerate(rules)]), roots=()
        )
        """Its transitions are labelled with their rules."""
        self.has_exits = any(automaton.exits.any() for automaton in automata)
        self.exits: dict[int, tuple[Shape, int]] = {}
        """Where the search went on from each halted state."""

    def lts(self) -> LTS:
        found = self.product.lts()
        return replace(found, labels=np.array([rule.action for rule in self.network.rules], np.int32)[found.labels])

    def process_at(self, vector: Sequence[int]) -> Process:
        return refilled(self.process, (a.processes[local] for a, local in zip(self.automata, vector, strict=True)))

    def state_at(self, vector: Sequence[int]) -> State:
        process, rules = self.process_at(vector), self.automata[0].rules
        return State(rules.name(process), rules.places(process))

    def step_by(self, rule: int, event: Sequence[tuple[int, int]]) -> Step:
        steps = [self.automata[part].derivatives[taken] for part, taken in event]
        places = tuple(place for step in steps for place in step.places)
        return Step("", State(""), places, note=self.channels[rule] or steps[0].channel)
