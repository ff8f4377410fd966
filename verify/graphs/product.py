"""Networks of transition systems, explored by the compiled product explorer.

The rules are data, so this serves CCS composition, lead and follow, rendezvous, queues, token games and model
checking.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.graphs.nets import Firing, Net, firing_rule
from verify.graphs.nets import Letter as Letter
from verify.kernels.explorer import Explorer
from verify.kernels.graph import can_reach, filtered, group_by
from verify.model.errors import too_many_states
from verify.model.lts import LTS, Flags, Ints, Origin, among
from verify.model.progress import spend, tick

_WORK_PER_SLICE = 500
_SLICE = 1 << 21
_FIRST_SLICE = 1 << 10
_ALL = slice(None)
_STUCK, _BLOCKED, _HALTED, _PARTIAL = 1, 2, 4, 16
_REPEAT = (0, -1, -1, 0, 0, 0, 0, 0)
"""The last row of the rule table, which changes nothing."""
_IDLE = LTS.of(())


class Port(NamedTuple):
    """The transitions of one component that have one label."""

    component: int
    label: int


class Rule(NamedTuple):
    """A transition of `first`, with one of `second` if given, is a step of the product labelled `action`.

    It may append a message to a queue that has room, or take one from the head. A `confluent` rule must be
    silent and the only one for its ports; where they have no other transition, it is explored alone.
    """

    action: int
    first: Port
    second: Port | None = None
    push: Letter | None = None
    pop: Letter | None = None
    confluent: bool = False


class JointStep(NamedTuple):
    """What is behind a step: its rule's or firing's position, and each component that moves, with its transition."""

    rule: int
    parts: tuple[tuple[int, int], ...]
    target: int


class Persistence(NamedTuple):
    """Which moves of a state stand for the others, as `Explorer.reduce` has it, but with queues in place of cells.

    `needs` has a row for each label, component by component, and `visible` a flag for each transition.
    """

    peers: Ints
    needs: Ints
    seeds: int
    visible: Flags


@dataclass(frozen=True)
class Network:
    """`queues` gives each queue's capacity, and one of 0 is always full.

    No state is expanded in which a component is in one of its `halts`.
    """

    components: Sequence[LTS]
    rules: Sequence[Rule]
    actions: Sequence[str]
    queues: Sequence[int] = ()
    halts: Sequence[Flags] = ()
    persistence: Persistence | None = None
    net: Net | None = None

    @classmethod
    def of_net(cls, net: Net, actions: Sequence[str], queues: Sequence[int] = ()) -> "Network":
        """One that only plays the net's token game."""
        return cls([_IDLE], (), actions, queues, net=net)


@dataclass(frozen=True)
class Monitor:
    """An automaton that starts in state 0 and takes an edge with each step. Its state is the product's last part.

    The edges of a state are those from `offsets[state]` on. A row of `edges` has the target, whether a tree keeps
    the edge's transitions too, and the facts that the step's source must have and must not have. Facts are bits:
    those in `facts` of each component's state, and bit 0 if a queue holds a message. The step's action must have
    `allows[edge, action]`. A system that has ended repeats action 0. Transitions are labelled
    `edge * len(actions) + action`.
    """

    offsets: Ints
    edges: NDArray[np.int64]
    allows: Flags
    facts: Sequence[NDArray[np.int64]]


class Product:
    """The states found so far, in breadth-first order. Those below `expanded` have their transitions.

    With `tree`, only the transition that first finds each state is kept, which saves most of the memory.
    """

    def __init__(
        self,
        network: Network,
        *,
        tree: bool = False,
        roots: Sequence[Sequence[int]] | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        self.network, self.monitor = network, monitor
        components = network.components
        self._capacities = network.net.capacities if network.net else ()
        first_state, self._first_transition, first_label = (
            np.cumsum([0, *sizes]).tolist()
            for sizes in zip(*((c.states, c.transitions, len(c.actions)) for c in components), strict=True)
        )
        self._heads = np.cumsum([len(components), *network.queues]).tolist()
        sources = np.concatenate([c.sources() + first for c, first in zip(components, first_state, strict=False)])
        labels = np.concatenate([c.labels + first for c, first in zip(components, first_label, strict=False)])
        by_label = group_by(labels, first_label[-1])[1]
        offsets, by_source = group_by(sources[by_label], first_state[-1])
        self._transitions = by_label[by_source]
        targets = np.concatenate([c.targets for c in components])[self._transitions]

        triggers = np.array([first_label[r.first.component] + r.first.label for r in network.rules], np.int32)
        rule_offsets, self._rules = group_by(triggers, first_label[-1])
        firings = network.net.firings if network.net else ()
        rows = [self._row(rule, first_label) for rule in network.rules]
        rows += [(firing.action, -1, -1, *self._posting(firing), False) for firing in firings]
        table = np.array([*rows, _REPEAT], np.int32)
        self._actions = table[:-1, 0]
        self._rules = np.array([*self._rules, *range(len(network.rules), len(rows)), -1])
        halts = np.concatenate(network.halts) if network.halts else np.zeros(first_state[-1], np.bool_)
        self._explorer = Explorer(
            (np.array(first_state[:-1], np.int32), offsets, labels[self._transitions], targets),
            halts.view(np.uint8),
            (rule_offsets, table[self._rules]),
            self._field_bits(),
            tree,
        )
        if monitor:
            heads = np.array([head for head, end in pairwise(self._heads) if head < end], np.int32)
            self._explorer.watch(heads, np.concatenate(monitor.facts), monitor.offsets, monitor.edges, monitor.allows)
        if network.net:
            fields = self._explorer.layout()
            self._places = fields[self._heads[-1] :][: len(self._capacities)]
            queues = [fields[head:end] for head, end in pairwise(self._heads)]
            self._width = fields[-1][0] + 1
            self._firing = firing_rule(network.net, self._places, queues, self._width)
            self._explorer.play(self._firing, len(network.rules))
        if network.persistence:
            peers, needs, seeds, visible = network.persistence
            cells = np.array([*self._heads, -1], np.int32)[needs[:, 2]]
            self._explorer.reduce(peers, np.column_stack([needs[:, :2], cells]), seeds, visible[self._transitions])
        for root in [[c.initial for c in components]] if roots is None else roots:
            self.add(root)

    @property
    def states(self) -> int:
        return int(self._explorer.states)

    @property
    def expanded(self) -> int:
        return int(self._explorer.expanded)

    @property
    def transitions(self) -> int:
        return int(self._explorer.transitions)

    @property
    def complete(self) -> bool:
        return self.expanded == self.states

    def add(self, local_states: Sequence[int]) -> int:
        """The number of the state with these local states, empty queues and the first marking. It will be expanded."""
        net = self.network.net
        return self._explorer.add([*local_states, *([0] * sum(self.network.queues) + [*net.marking] if net else ())])

    def narrow(self, width: int) -> None:
        """Give up completeness for depth: from now on, keep to about so many runs at a time."""
        self._explorer.beam = width

    def advance(self, most: int, moves: int = _SLICE) -> None:
        """Explore for about so many moves, or until more than `most` states are known."""
        before = self.states
        self._explorer.run(most, moves)
        spend(_WORK_PER_SLICE + self.states - before)
        tick("Exploring, states", self.states)

    def explore_to(self, states: int) -> "Product":
        """Until done, or past so many states."""
        while not self.complete and self.states <= states:
            self.advance(states)
        return self

    def explore(self, max_states: int) -> "Product":
        if self.explore_to(max_states).states > max_states:
            raise too_many_states(max_states)
        return self

    def slices(self, max_states: int) -> Iterator[slice]:
        """Explore in growing steps until done or past the limit, giving the states that each has expanded."""
        moves = _FIRST_SLICE
        while not self.complete and self.states <= max_states:
            start = self.expanded
            self.advance(max_states, moves)
            moves = min(2 * moves, _SLICE)
            yield slice(start, self.expanded)

    def lts(self, name: str = "", origin: Origin | None = None) -> LTS:
        """What was found, in which a state that is not yet expanded has no transitions."""
        offsets, labels, targets, _ = self._explorer.found()
        if not self.complete:
            offsets = np.pad(offsets, (0, self.states - self.expanded), "edge")
        return LTS(offsets, labels, targets, self.network.actions, name=name, origin=origin or Origin())

    def stuck(self, states: Ints | slice = _ALL) -> Flags:
        """For each expanded state, whether no rule can fire."""
        return self._flag(_STUCK, states)

    def blocked(self, states: Ints | slice = _ALL) -> Flags:
        """For each expanded state, whether a push met a full queue."""
        return self._flag(_BLOCKED, states)

    def halted(self, states: Ints | slice = _ALL) -> Flags:
        return self._flag(_HALTED, states)

    def partial(self) -> Flags:
        """For each expanded state, whether a stubborn set of the net left firings out."""
        return self._flag(_PARTIAL, _ALL)

    def ignores(self) -> bool:
        """Whether the reduction of the net may have put a firing off for ever, in a search that is complete."""
        net, partial = self.network.net, self.partial()
        if not (net and partial.any()):
            return False
        interrupting = among(len(self.network.actions), [firing.action for firing in net.firings if firing.interrupts])
        graph = self.lts().graph
        offsets, _, targets = filtered(graph, ~interrupting[graph[1]])
        return not can_reach(offsets, targets, ~partial).all()

    def overflowed(self) -> Flags:
        """Which firings of the net a capacity has held back."""
        return self._firing.overflowed()

    def hindered(self, state: int) -> list[int]:
        """The firings of the net that a capacity holds back in this state."""
        self._explorer.moves(state)
        return self._firing.held_back()

    def marking(self, state: int) -> list[int]:
        """The tokens on each place of the net."""
        return self._explorer.fields(state)[self._heads[-1] :][: len(self._places)]

    def marked(self, places: Iterable[int], states: Ints | slice = _ALL, *, twice: bool = False) -> Flags:
        """For each state, whether one of these places has a token, or else two or more."""
        bits = [0] * self._width
        for place in places:
            word, shift, mask = self._places[place]
            bits[word] |= (mask & -(1 + twice)) << shift
        return self._explorer.overlapping(np.array(bits, np.uint64), states)

    def local(self, component: int, states: Ints | slice = _ALL) -> Ints:
        """The component's state in each state of the product."""
        return self._explorer.field(component, states)

    def head(self, queue: int, states: Ints | slice = _ALL) -> Ints:
        """The first message of the queue in each state of the product, or -1 where it is empty."""
        return self._explorer.field(self._heads[queue], states) - 1

    def watcher(self, states: Ints | slice = _ALL) -> Ints:
        """The monitor's state in each state of the product."""
        return self._explorer.field(self._heads[-1] + len(self._capacities), states)

    def fired(self, component: int) -> Flags:
        """Which transitions of the component can fire in some expanded state."""
        fired = np.empty(len(self._transitions), np.bool_)
        fired[self._transitions] = self._explorer.used()[0]
        return fired[self._first_transition[component] : self._first_transition[component + 1]]

    def happened(self) -> Flags:
        """Which actions can happen in some expanded state."""
        applied = self._rules[:-1][self._explorer.used()[1][:-1]]
        return among(len(self.network.actions), self._actions[applied])

    def ready(self, states: Ints, marks: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each state, the union of `marks[action]` over what can fire, or could but for a full queue."""
        by_rule = np.append(marks[self._actions], 0)
        return self._explorer.ready(states, by_rule[self._rules])

    def vector(self, state: int) -> list[int]:
        """Each component's state."""
        return self._explorer.fields(state)[: self._heads[0]]

    def contents(self, state: int) -> list[list[int]]:
        """Each queue's messages, oldest first."""
        cells = self._explorer.fields(state)
        return [[cell - 1 for cell in cells[a:b] if cell] for a, b in pairwise(self._heads)]

    def moves(self, state: int) -> list[JointStep]:
        """Everything that can fire in a state. The target is -1 if the search has not found it."""
        return [self._move(*found) for found in self._explorer.moves(state)]

    def visit(self, state: int) -> tuple[list[JointStep], bool]:
        """The `moves` of any known state, whose targets become known, and whether a bound took some away."""
        flags = self._explorer.reach(state)
        return self.moves(state), bool(flags & (_BLOCKED | _HALTED))

    def move(self, source: int, transition: int) -> JointStep:
        """What is behind a transition of `lts()`."""
        offsets, labels, targets, _ = self._explorer.found()
        moves = self._explorer.moves(source)
        if len(moves) == offsets[source + 1] - offsets[source]:
            return self._move(*moves[transition - int(offsets[source])])
        wanted = (int(labels[transition]), int(targets[transition]))
        return self._move(*next(found for found in moves if found[3:] == wanted))

    def _move(self, row: int, own: int, theirs: int, _label: int, target: int) -> JointStep:
        number = int(self._rules[row])
        ports = self.network.rules[number][1:3] if own >= 0 else ()
        parts = tuple(
            (port.component, int(self._transitions[at]) - self._first_transition[port.component])
            for port, at in zip(ports, (own, theirs), strict=False)
            if port is not None
        )
        return JointStep(number, parts, target)

    def _flag(self, bit: int, states: Ints | slice) -> Flags:
        flags: Flags = self._explorer.found()[3][states] & bit != 0
        return flags

    def _row(self, rule: Rule, first_label: Sequence[int]) -> tuple[int, ...]:
        second = rule.second
        partner = (second.component, first_label[second.component] + second.label) if second else (-1, -1)
        return (rule.action, *partner, *self._posting(rule), rule.confluent)

    def _posting(self, rule: Rule | Firing) -> tuple[int, ...]:
        letter = rule.push or rule.pop
        queue = (self._heads[letter.queue], self.network.queues[letter.queue]) if letter else (0, 0)
        pushes, pops = (part.message + 1 if part else 0 for part in (rule.push, rule.pop))
        return (*queue, pushes, pops)

    def _field_bits(self) -> list[int]:
        highest = [1] * len(self.network.queues)
        firings = self.network.net.firings if self.network.net else ()
        for letter in (*(rule.push for rule in self.network.rules), *(firing.push for firing in firings)):
            if letter:
                highest[letter.queue] = max(highest[letter.queue], letter.message + 1)
        cells = [top for top, capacity in zip(highest, self.network.queues, strict=True) for _ in range(capacity)]
        watcher = [len(self.monitor.offsets) - 2] if self.monitor else []
        tops = [*(c.states - 1 for c in self.network.components), *cells, *self._capacities, *watcher]
        return [max(1, top.bit_length()) for top in tops]
