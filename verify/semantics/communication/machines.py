"""Parties without data as machines over queues of any length, and what can still happen from a configuration.

The compiled explorer packs each queue into a fixed number of cells and tries every party. The searches that speak of
unbounded queues need neither, and follow few configurations, so here a queue is a string.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from verify.graphs.product import Letter, Network, Port
from verify.graphs.search import closure, connected, multimap, spread

NO_QUEUE = -1
_Place = tuple[int, tuple[int, ...]]
"""A machine's state, and how much of each queue it has read."""


class LocalStep(NamedTuple):
    """A transition of a machine, and the network's `action` for it. `bit` stands for its letter in its queue."""

    machine: int
    transition: int
    source: int
    target: int
    action: int
    queue: int = NO_QUEUE
    letter: str = ""
    bit: int = 0
    sends: bool = False


class Configuration(NamedTuple):
    states: tuple[int, ...]
    queues: tuple[str, ...]

    def after(self, step: LocalStep) -> "Configuration":
        states, queues = self
        machine, queue = step.machine, step.queue
        if queue != NO_QUEUE:
            content = queues[queue] + step.letter if step.sends else queues[queue][1:]
            queues = (*queues[:queue], content, *queues[queue + 1 :])
        return Configuration((*states[:machine], step.target, *states[machine + 1 :]), queues)


class LocalState:
    """`free` are the steps that wait for nothing, and `receives` the others, by queue and letter."""

    def __init__(self) -> None:
        self.free: list[LocalStep] = []
        self.receives: dict[int, dict[str, list[LocalStep]]] = {}
        self.wanted: dict[int, int] = {}
        """For each queue, the bits of the letters that it takes."""
        self.rivals = 0
        """The bits of the letters that other machines can put in a queue to which it sends."""
        self.future = 0
        """The bits of the letters that the machine can send from here on."""


class Outlook(NamedTuple):
    """At most these letters are sent from now on, these machines move and these queues are read."""

    sent: int
    movers: frozenset[int]
    read: frozenset[int]


def separated(network: Network, *, merge: bool) -> list["Machines"]:
    """The components in groups that share no queue."""
    ports = {rule.first: (rule.action, rule.push, rule.pop) for rule in network.rules}
    queues: list[list[int]] = [[] for _ in network.components]
    for port, (_, push, pop) in ports.items():
        queues[port.component] += [letter.queue for letter in (push, pop) if letter]
    groups = connected(range(len(queues)), queues.__getitem__) if merge else [list(range(len(queues)))]
    return [Machines(network, ports, group, merge=merge) for group in groups]


class Machines:
    """Machine `m` is the network's component `components[m]`, and queue `q` its queue `queues[q]`.

    With `merge`, sends that differ only in letters which the receiver never tells apart are followed once.
    """

    def __init__(
        self,
        network: Network,
        ports: dict[Port, tuple[int, Letter | None, Letter | None]],
        components: Sequence[int],
        *,
        merge: bool,
    ) -> None:
        self.components = components
        numbers: dict[int, int] = {}
        bits: dict[Letter, int] = {}
        self.steps: list[LocalStep] = []
        for machine, component in enumerate(components):
            lts = network.components[component]
            rows = lts.triples()
            for transition, (source, label, target) in enumerate(rows):
                action, push, pop = ports[Port(component, label)]
                step = LocalStep(machine, transition, source, target, action)
                if letter := push or pop:
                    queue, bit = numbers.setdefault(letter.queue, len(numbers)), bits.setdefault(letter, 1 << len(bits))
                    step = LocalStep(*step[:5], queue, chr(letter.message), bit, bool(push))
                self.steps.append(step)
        self.queues = list(numbers)
        self.initial = Configuration(tuple(network.components[c].initial for c in components), ("",) * len(numbers))
        self.states = [[LocalState() for _ in range(network.components[c].states)] for c in components]
        kept = {self.kind(f): f for f in reversed(self.steps)}.values() if merge else reversed(self.steps)
        self._arrange(sorted(kept))

    def kind(self, step: LocalStep) -> tuple[object, ...]:
        """What is left of a step once letters that make no difference are one."""
        return step.machine, step.source, step.target, step.queue, step.sends, self._meanings.get(step.bit)

    @cached_property
    def _meanings(self) -> dict[int, int]:
        """A number for each letter that is received, which is the same if the same steps receive it."""
        steps = multimap((s.bit, (s.source, s.target)) for s in self.steps if s.letter and not s.sends)
        numbers: dict[frozenset[tuple[int, int]], int] = {}
        return {bit: numbers.setdefault(frozenset(own), len(numbers)) for bit, own in steps.items()}

    def _arrange(self, kept: Sequence[LocalStep]) -> None:
        sent = [0] * len(self.queues)
        own = [0] * len(self.states)
        for step in self.steps:
            state = self.states[step.machine][step.source]
            if step.letter and not step.sends:
                state.receives.setdefault(step.queue, {}).setdefault(step.letter, []).append(step)
                state.wanted[step.queue] = state.wanted.get(step.queue, 0) | step.bit
            elif step.sends:
                sent[step.queue] |= step.bit
                own[step.machine] |= step.bit
        first: dict[LocalState, int] = {}
        before: dict[LocalState, dict[LocalState, None]] = {}
        for step in kept:
            state = self.states[step.machine][step.source]
            before.setdefault(self.states[step.machine][step.target], {})[state] = None
            if step.sends or not step.letter:
                state.free.append(step)
            if step.sends:
                state.rivals |= sent[step.queue] & ~own[step.machine]
                first[state] = first.get(state, 0) | step.bit
        for state, bits in spread(first, lambda state: ((-1, each) for each in before.get(state, ()))).items():
            state.future = bits
        self._before = before

    def never_stops(self, configuration: Configuration) -> bool:
        """Whether some machine can always go on from here, whatever the others do."""
        return any(own[state] in self._tireless for own, state in zip(self.states, configuration.states, strict=True))

    @cached_property
    def _tireless(self) -> frozenset[LocalState]:
        everything = [state for states in self.states for state in states]
        resting = closure([state for state in everything if not state.free], lambda state: self._before.get(state, ()))
        return frozenset(everything).difference(resting)

    def outlook(self, configuration: Configuration, frozen: int | None = None) -> Outlook:
        """What can happen from here, and more, if the machine `frozen` never moves.

        Each machine is followed alone. It reads what its queues hold now in order, and after that any letter that some
        machine can come to send, as often as it likes.
        """
        sent, movers, read = 0, set[int](), set[int]()
        pending = others = [machine for machine in range(len(self.states)) if machine != frozen]
        listens = dict.fromkeys(others, 0)
        while pending:
            known = sent
            for machine in pending:
                for step, possible in self._alone(configuration, machine, sent):
                    listens[machine] |= 0 if possible else step.bit
                    if possible:
                        movers.add(machine)
                        sent |= step.bit * step.sends
                        read.update(() if step.sends else (step.queue,))
            pending = [machine for machine in others if listens[machine] & sent & ~known]
        return Outlook(sent, frozenset(movers), frozenset(read))

    def _alone(self, configuration: Configuration, machine: int, sent: int) -> list[tuple[LocalStep, bool]]:
        """The steps that the machine comes to, and whether the letters that are `sent` allow each."""
        met: list[tuple[LocalStep, bool]] = []
        queues = configuration.queues

        def successors(place: _Place) -> Iterator[_Place]:
            state, positions = self.states[machine][place[0]], place[1]
            met.extend((step, True) for step in state.free)
            yield from ((step.target, positions) for step in state.free)
            for queue, letters in state.receives.items():
                if (position := positions[queue]) < len(queues[queue]):
                    after = (*positions[:queue], position + 1, *positions[queue + 1 :])
                    found = [(step, True) for step in letters.get(queues[queue][position], ())]
                else:
                    after, found = positions, [(f, bool(f.bit & sent)) for own in letters.values() for f in own]
                met.extend(found)
                yield from ((step.target, after) for step, possible in found if possible)

        closure([(configuration.states[machine], (0,) * len(queues))], successors)
        return met
