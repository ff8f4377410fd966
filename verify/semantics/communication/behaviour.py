"""What `deadlock`, `terminates`, `ltl` and `sync` ask of a system, whatever its notation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.graphs.product import JointStep, Monitor, Network, Product
from verify.kernels.graph import components
from verify.model.approximation import Gap, Promise
from verify.model.automaton import Action
from verify.model.errors import InternalError
from verify.model.lts import LTS, Flags, Ints, Origin
from verify.model.steps import Event, State, Step
from verify.model.verdict import Remark, Run
from verify.semantics.communication.way_out import Counting, sure_to_reach


@dataclass(frozen=True, slots=True)
class Link:
    """A kind of step. `action` is None if it is silent, `atoms` are true of it in LTL, and `movers` take part.

    `told` is what the guards can tell of the values that it sends, if the conversation is to include that.
    `added` says why the step may not be real.
    """

    action: str | None
    atoms: frozenset[str] = frozenset()
    movers: tuple[int, ...] = ()
    event: Event | None = None
    note: str = ""
    told: tuple[bool, ...] = ()
    refusal: bool = False
    types: str = ""
    added: tuple[Gap, ...] = ()
    outside: bool = False
    is_lone: bool = False
    """Whether its party is the whole system, so that the party's name is no part of the action."""

    @property
    def sent(self) -> str | None:
        """Its part in a conversation, if it is a send."""
        event = self.event
        if event and event.kind in ("send", "exchange"):
            return f"{event.sender}->{event.receiver or ''}!{event.message}{list(self.told) or ''}"
        return None


END = Link(None)
"""What a run repeats once it has ended."""


@dataclass(frozen=True)
class Evidence:
    """A run that was replayed, where each party then stands, and the JSON `fields` that go with it."""

    run: Run
    standing: tuple[Remark, ...] = ()
    data: tuple[Remark, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    crashes: tuple[Remark, ...] = ()


class Behaviour:
    """A network in which action `a` is a step of the kind `links[a]`, and action 0 is `END`.

    `final` has the final states of each component. `names` are the atoms that name some action, possible or
    not. Unless `exact`, the data is followed too coarsely, so that even runs without added steps may not be real.
    """

    name: str
    network: Network
    links: Sequence[Link]
    final: Sequence[Flags]
    names: frozenset[str]
    parties: Sequence[str] = ()
    owners: Sequence[str] = ()
    """Those whose states a formula can name."""
    agents: Sequence[str] = ()
    """Those to whom a run can be fair, as the `movers` of links number them."""
    forks = False
    """Whether parallel parts may start later, which are not among the `agents`."""
    endless: Sequence[str] = ()
    """The parties that have no final state."""
    roots: Sequence[Sequence[int]] | None = None
    assumptions: tuple[str, ...] = ()
    exact = True
    is_sketch = False
    """Whether a step may be on offer although only some of the values that its state stands for allow it."""
    counts_mail = True
    """Whether a message in transit keeps a configuration from being final."""

    @property
    def coarseness(self) -> Gap:
        """Why it is not `exact`."""
        raise NotImplementedError

    def state(self, product: Product, number: int) -> State:
        raise NotImplementedError

    def step(self, move: JointStep) -> Step:
        """The places, note and event of a move."""
        raise NotImplementedError

    def speaking_of(self, actions: Collection[str], *, states: bool) -> "Behaviour":
        """The behaviour in which a formula can name these actions and, if asked, the states of the `owners`."""
        return self

    def states_of(self, party: int) -> Sequence[str]:
        raise NotImplementedError

    def located(self, party: int, state: str) -> tuple[int, Flags]:
        """A component, and those of its states in which the party is in this state."""
        raise NotImplementedError

    def visited(self, product: Product, party: int) -> set[str]:
        """The states that the party is in, in some state of the product."""
        raise NotImplementedError

    def dropped(self, product: Product, states: Ints | slice = slice(None)) -> list[Gap]:
        """Why steps are missing from these states, which are expanded."""
        return []

    def added(self, product: Product) -> list[Gap]:
        """Why some of the steps that the product has found may not be real."""
        happened = zip(self.links, product.happened().tolist(), strict=True)
        return list(dict.fromkeys(gap for link, happens in happened if happens for gap in link.added))

    @property
    def has_all_links(self) -> bool:
        """Whether the steps that a bound keeps from being explored are all of some kind among the `links`."""
        return not any(flags.any() for flags in self.network.halts)

    @property
    def has_added_steps(self) -> bool:
        return any(link.added for link in self.links)

    def presumed(self, product: Product) -> Flags:
        """The states in which a condition that is not understood has a value, which a replay has yet to confirm."""
        return np.zeros(product.states, np.bool_)

    def moves(self, product: Product) -> Ints:
        """Transitions that have one number are not the system's to choose between. One with -1 may not exist."""
        lts = product.lts()
        return self._moves(lts, np.arange(lts.transitions))

    def doubts_on_reaching(self, product: Product, goals: Flags) -> list[Gap]:
        """Given that each state can reach a goal, why that is not certain of the real system."""
        return self._doubts(product.lts(), goals, self.moves(product)) if self.has_added_steps else []

    def _moves(self, lts: LTS, by_data: NDArray[np.int64]) -> Ints:
        """Those of the data, and the tests that were added."""
        tests: dict[object, int] = {}
        test = np.array([tests.setdefault((k.movers, k.added), len(tests)) if k.added else -1 for k in self.links])
        test = test[lts.labels]
        moves = np.where(test < 0, by_data, -1 - test - len(tests) * lts.sources().astype(np.int64))
        numbers = np.unique(moves, return_inverse=True)[1].astype(np.int32)
        may_lack = [any(gap.promise is Promise.NOTHING for gap in link.added) for link in self.links]
        numbers[np.array(may_lack, np.bool_)[lts.labels]] = -1
        return numbers

    def _doubts(self, lts: LTS, final: Flags, moves: Ints) -> list[Gap]:
        links = self.links
        lost = ~sure_to_reach(lts, moves, final, counting_loops(links, lts.labels))
        if not lost.any():
            return []
        # A test in a loop is the likelier cause than one on the way to it.
        part, sources = components(lts.offsets, lts.targets)[0], lts.sources()
        suspects = (lts.labels[lost[sources] & among] for among in (part[sources] == part[lts.targets], True))
        gaps = [gap for labels in suspects for label in np.unique(labels).tolist() for gap in links[label].added]
        return gaps or [gap for link in links for gap in link.added] or [self.coarseness]

    def idle(self, product: Product) -> list[Remark]:
        """The transitions that never fire, given a product that has seen every configuration."""
        return []

    def evidence(
        self, product: Product, root: int, path: Sequence[int], loop: int | None = None, *, stuck: bool = False
    ) -> Evidence:
        """The run along these transitions of the product. Raises `Imprecise` if it may not be a real one.

        With `stuck`, or a `loop` of no steps, it is also claimed that nothing can follow.
        """
        lts = replace(self.lts(product), initial=root)
        run = Run.through(lts, path)
        if loop is not None and loop < len(path):
            ends = lts.source(path[loop]), int(lts.targets[path[-1]])
            if configuration(product, ends[0]) != configuration(product, ends[1]):
                raise InternalError(f"the loop of a witness does not close in {self.name}")
        return Evidence(replace(run, loop=loop))

    def product(self, *, tree: bool = False, monitor: Monitor | None = None) -> Product:
        return Product(self.network, tree=tree, roots=self.roots, monitor=monitor)

    @property
    def starts(self) -> list[int]:
        """The initial states of a product."""
        return list(range(len(self.roots) if self.roots else 1))

    def lts(self, product: Product, actions: Sequence[str | None] | None = None) -> LTS:
        """What the product has found, in the user's actions or with these for the links."""
        found = product.lts(self.name, Described(self, product))
        if product.monitor:
            found = replace(found, labels=found.labels % len(self.links))
        return found.renamed([link.action for link in self.links] if actions is None else actions)

    def is_final(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        final = self.final[0][product.local(0, states)]
        for component in range(1, len(self.final)):
            final &= self.final[component][product.local(component, states)]
        return final & self.is_quiet(product, states)

    def has_crashed(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        """Whether some party has."""
        return np.zeros(len(product.local(0, states)), np.bool_)

    def is_over(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        """Whether nobody is left waiting: the configuration is final, or all who have not crashed have finished."""
        return self.is_final(product, states)

    def is_quiet(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        """Whether every queue is empty."""
        quiet = np.ones(len(product.local(0, states)), np.bool_)
        for queue in np.flatnonzero(self.network.queues).tolist() * self.counts_mail:
            quiet &= product.head(queue, states) < 0
        return quiet

    def deadlock(self, product: Product, states: slice) -> int | None:
        """The first of these states that is a deadlock, and not merely stopped by a bound."""
        stuck = (np.flatnonzero(product.stuck(states) & ~product.blocked(states)) + states.start).astype(np.int32)
        dead = stuck[~self.is_over(product, stuck)]
        return int(dead[0]) if len(dead) else None


def counting_loops(links: Sequence[Link], kinds: Ints) -> list[Counting]:
    """`kinds` has the link of each transition."""
    loops = []
    for gap in dict.fromkeys(gap for link in links for gap in link.added if gap.promise is Promise.EVENTUALLY):
        promises = [[own.promise for own in link.added if own == gap] for link in links]
        rounds, exits = (np.array([p in own for own in promises]) for p in (Promise.ONE_OF, Promise.EVENTUALLY))
        loops.append(Counting(rounds[kinds], exits[kinds]))
    return loops


def types_of(action: Action | None) -> str:
    """The types of its parameters, as in `(string, int)`. A send and a receive meet only if these agree."""
    return f"({', '.join(p.type or '?' for p in action.parameters)})" if action and action.parameters else ""


def configuration(product: Product, state: int) -> tuple[list[int], list[list[int]]]:
    """The state without its monitor."""
    return product.vector(state), product.contents(state)


def is_cut(product: Product) -> Flags:
    """For each expanded state, whether a bound took some of its steps away."""
    return product.blocked() | product.halted()


def may_go_on(product: Product) -> Flags:
    """For each state, whether it has steps that the search has not seen."""
    return np.pad(is_cut(product), (0, product.states - product.expanded), constant_values=True)


@dataclass(frozen=True)
class Described(Origin):
    """A state past the product's stands before its initial states, if there are several."""

    behaviour: Behaviour
    product: Product

    def state(self, number: int) -> State:
        return self.behaviour.state(self.product, number if number < self.product.states else 0)

    def step(self, source: int, transition: int) -> Step:
        if source >= self.product.states:
            return Step("", State(""), note="the opaque conditions get their values")
        return self.behaviour.step(self.product.move(source, transition))
