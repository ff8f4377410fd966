"""A transition system that is already explored, such as that of a CCS process, as a behaviour."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from verify.graphs.product import JointStep, Network, Port, Product, Rule
from verify.model.approximation import Gap, Undecided
from verify.model.lts import LTS, MOST_STATES, SILENT, TAU, Flags, Ints
from verify.model.parts import Composed
from verify.model.steps import State, Step
from verify.semantics.communication.behaviour import END, Behaviour, Link


class Process(Behaviour):
    """If the system is the whole product of the network `parts`, its components are the agents of fairness."""

    _origin: Composed

    def __init__(self, lts: LTS, parts: Network | None = None, forks: bool = False) -> None:
        if lts.gaps:
            raise Undecided(f"{lts.name} was explored", lts.gaps)
        self._lts, self.name, self.assumptions, self.names = lts, lts.name, lts.assumptions, frozenset(lts.actions)
        self.forks = forks
        self.final = [np.zeros(lts.states, np.bool_) if lts.final is None else lts.final]
        links = [Link(None if label == SILENT else a, frozenset([a])) for label, a in enumerate(lts.actions)]
        if parts:
            self.agents = [f"The part [{part.state(part.initial).name}]" for part in parts.components]
            by_rule = replace(parts, rules=[rule._replace(action=number) for number, rule in enumerate(parts.rules)])
            rules, labels = Product(by_rule).explore(MOST_STATES).lts().labels, np.zeros(len(parts.rules), np.int32)
            labels[rules] = lts.labels
            movers = [tuple(port.component for port in (rule.first, rule.second) if port) for rule in parts.rules]
            links = [replace(links[label], movers=own) for label, own in zip(labels.tolist(), movers, strict=True)]
            lts = replace(lts, labels=rules, actions=[link.action or TAU for link in links])
        self._label(lts, links)

    def speaking_of(self, actions: Collection[str], *, states: bool) -> Behaviour:
        """A name that is no visible action may be that of a channel, and then also stands for its handshakes."""
        origin = self._lts.origin
        if not isinstance(origin, Composed) or not (origin.is_fixed or self._lts.unexplored is None):
            return self
        finer = copy(self)
        if states:
            finer.owners, finer._origin = origin.part_names, origin
        if wanted := frozenset(actions) - self.names:
            (lts,), (channels, names) = self.network.components, origin.channels()
            kinds: dict[frozenset[str], int] = {}
            kind = np.array([kinds.setdefault(own & wanted, len(kinds)) for own in names], np.int64)[channels]
            pairs, labels = np.unique(lts.labels * np.int64(len(kinds)) + kind, return_inverse=True)
            added = list(kinds)
            links = [
                replace(self.links[label + 1], atoms=self.links[label + 1].atoms | added[own])
                for label, own in (divmod(pair, len(kinds)) for pair in pairs.tolist())
            ]
            finer.names = self.names.union(*names)
            finer._label(replace(lts, labels=labels.astype(np.int32), actions=[a.action or TAU for a in links]), links)
        return finer

    def states_of(self, party: int) -> Sequence[str]:
        return list(self._origin.states_of(party))

    def located(self, party: int, state: str) -> tuple[int, Flags]:
        return 0, np.isin(self._origin.local_states(party)[: self._lts.states], self._origin.states_of(party)[state])

    def _label(self, lts: LTS, links: Sequence[Link]) -> None:
        self.links = [END, *links]
        self.network = Network(
            [lts],
            [Rule(label + 1, Port(0, label)) for label in range(len(links))],
            [TAU, *lts.actions],
            halts=() if lts.unexplored is None else [lts.unexplored],
        )

    def state(self, product: Product, number: int) -> State:
        return self._lts.state(product.vector(number)[0])

    def dropped(self, product: Product, states: Ints | slice = slice(None)) -> list[Gap]:
        return [Gap("some states were not explored")] * bool(product.halted(states).any())

    def step(self, move: JointStep) -> Step:
        return self._lts.step(move.parts[0][1])
