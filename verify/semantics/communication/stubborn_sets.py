"""Partial-order reduction: of the orders in which parties can take independent steps, few are searched.

These are Valmari's stubborn sets, over whole parties. A set is closed if no party outside it can enable, disable or
overtake a step of one inside. Its steps can then be moved to the front of any run, so following them alone keeps
every deadlock, and a shortest run to it. A set with a send at a full queue is never followed alone, so a search that
meets no full queue has covered queues of any length.

No party is put off for ever, since each cycle has a state whose steps are all followed. Those states are fixed
beforehand (Kurshan and others, 1998) and not by the search, which is unsound beside a formula's automaton (Siegel,
2019). That takes a few linear passes over the parties' transitions for each party.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np

from verify.graphs.product import Network, Persistence, Port, Rule
from verify.kernels.graph import components, group_starts
from verify.model.lts import Flags, Ints, among
from verify.model.progress import tick
from verify.model.tuning import tuning
from verify.semantics.communication.behaviour import Behaviour

_PASSES = 4
"""For each party. Loops that wait for each other in a long chain would take a pass each, so the rest are all broken."""


def is_large(behaviour: Behaviour) -> bool:
    """Whether reduction may pay."""
    if len(behaviour.network.components) < 2:
        return False
    product = behaviour.product(tree=True)
    product.advance(tuning().searched_in_full)
    return product.states > tuning().searched_in_full or not product.complete


def reduced(behaviour: Behaviour, visible: Sequence[Flags] = ()) -> Behaviour:
    """Keeps every order of the `visible` transitions of the components, and whether a run goes on for ever."""
    whole = _Whole(behaviour.network)
    held = whole.halting | np.concatenate(visible) if visible else whole.halting
    return whole.applied(behaviour, held | whole.cycle_breakers(~held))


def directed(behaviour: Behaviour, visible: Sequence[Flags]) -> Behaviour:
    """Keeps a shortest run for each sequence of `visible` transitions, by following only what they wait for."""
    whole = _Whole(behaviour.network)
    return whole.applied(behaviour, whole.halting, [number for number, flags in enumerate(visible) if flags.any()])


def using(network: Network, rules: Sequence[Rule]) -> list[Flags]:
    """For each component, the transitions that set off one of these rules."""
    labels = [np.zeros(len(component.actions), np.bool_) for component in network.components]
    for rule in rules:
        labels[rule.first.component][rule.first.label] = True
    return [chosen[component.labels] for chosen, component in zip(labels, network.components, strict=True)]


class _Whole:
    """The components laid end to end. A transition has a port, which is a number here."""

    def __init__(self, network: Network) -> None:
        self.network, parts = network, network.components
        self.first_state = np.cumsum([0, *(part.states for part in parts)], dtype=np.int32)
        self.first_port = np.cumsum([0, *(len(part.actions) for part in parts)]).tolist()
        self.sources = np.concatenate([part.sources() + self.first_state[n] for n, part in enumerate(parts)])
        self.targets = np.concatenate([part.targets + self.first_state[n] for n, part in enumerate(parts)])
        self.ports = np.concatenate([part.labels + self.first_port[n] for n, part in enumerate(parts)])
        self.peers, self.needs = self._needs()
        self.halting = np.zeros(len(self.targets), np.bool_)
        if network.halts:
            self.halting = np.concatenate(network.halts)[self.targets]

    def applied(self, behaviour: Behaviour, visible: Flags, seeds: Sequence[int] = ()) -> Behaviour:
        """Without `seeds`, a set may grow from any one component."""
        view, peers = copy(behaviour), np.array([*self.peers, *seeds], np.int32)
        view.network = replace(self.network, persistence=Persistence(peers, self.needs, len(seeds), visible))
        return view

    def cycle_breakers(self, live: Flags) -> Flags:
        """Transitions of which each cycle of `live` ones in the product has one.

        On a cycle each send has its receive, so breaking the cycles of one party breaks those of its peers too.
        The party that deals with most peers at once comes first, since it can seldom be followed alone anyway.
        """
        offsets, breakers = group_starts(self.sources, self.first_state[-1]), np.zeros_like(live)
        ports, halves = np.array(list(self._halves()), np.int64).reshape(-1, 2).T
        dealings = np.sort(self.sources.astype(np.int64) << 32 | self.needs[self.ports, 0] + 1)
        width = np.bincount(dealings[np.diff(dealings, prepend=-1) != 0] >> 32)[self.sources]
        backward = self.targets <= self.sources
        for _ in range(_PASSES * len(self.network.components)):
            if not live.any():
                break
            tick("Finding independent steps, transitions left", int(live.sum()))
            local = components(offsets, self.targets, live)[0]
            looping = live & (local[self.sources] == local[self.targets])
            offered = halves[among(self.first_port[-1], self.ports[looping])[ports]]
            answered = ports[among(2 * len(self.network.rules), offered)[halves ^ 1]]
            looping &= among(self.first_port[-1], answered)[self.ports]
            if np.array_equal(looping, live):
                after = self.first_state.searchsorted(self.sources[live][width[live].argmax()], "right")
                start, end = self.first_state[after - 1 : after + 1]
                breakers |= live & backward & (start <= self.sources) & (self.sources < end)
            live = looping & ~breakers
        return breakers | (live & backward)

    def _halves(self) -> Iterator[tuple[int, int]]:
        """Each port with a half that it can play. On a cycle the halves `2n` and `2n + 1` occur equally often."""
        wholes: dict[object, int] = {}
        for number, rule in enumerate(self.network.rules):
            half = 2 * wholes.setdefault(rule.push or rule.pop or number, len(wholes))
            if not rule.pop:
                yield self._number(rule.first), half
            if not rule.push:
                yield self._number(rule.second or rule.first), half + 1

    def _needs(self) -> tuple[list[int], Ints]:
        """A rendezvous needs its partner, a send the queue's other senders, and a receive at an empty queue its sender.

        A port has one partner or one letter, a letter one sender, and a queue one reader.
        """
        rules, peers = self.network.rules, list(range(len(self.network.components)))
        sender = {rule.push: rule.first.component for rule in rules if rule.push}
        senders: list[set[int]] = [set() for _ in self.network.queues]
        for letter, component in sender.items():
            senders[letter.queue].add(component)
        starts = list(accumulate(map(len, senders), initial=len(peers)))
        needs = np.full((self.first_port[-1], 3), -1, np.int32)
        for _, first, second, push, pop, _ in rules:
            if second:
                needs[self._number(first), :2] = second.component, second.component + 1
                needs[self._number(second), :2] = first.component, first.component + 1
            elif push:
                needs[self._number(first), :2] = starts[push.queue : push.queue + 2]
            elif pop and pop in sender:
                needs[self._number(first)] = sender[pop], sender[pop] + 1, pop.queue
        return [*peers, *chain.from_iterable(map(sorted, senders))], needs

    def _number(self, port: Port) -> int:
        return int(self.first_port[port.component] + port.label)
