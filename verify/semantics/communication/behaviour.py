"""What `deadlock`, `terminates`, `ltl` and `sync` ask of a system, whatever its notation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from verify.graphs.product import Monitor, Move, Network, Product
from verify.model.automaton import Action
from verify.model.errors import InternalError, LimitReached
from verify.model.lts import LTS, Flags, Ints, Origin
from verify.model.steps import Event, State, Step
from verify.model.verdict import Remark, Run


@dataclass(frozen=True, slots=True)
class Link:
    """A kind of step. `action` is None if it is silent, `atoms` are true of it in LTL, and `movers` take part.

    `told` is what the guards can tell of the values that it sends, if the conversation is to include that.
    """

    action: str | None
    atoms: frozenset[str] = frozenset()
    movers: tuple[int, ...] = ()
    event: Event | None = None
    note: str = ""
    told: tuple[bool, ...] = ()
    refusal: bool = False
    types: str = ""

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


class Imprecise(LimitReached):
    """The abstraction of the data is too coarse for the question. A finer one may settle it."""

    def __str__(self) -> str:
        return (
            "the guards on a cycle relate each message to earlier ones, and could only be approximated. "
            f"{self.args[0]} Bound the loop, or ask about control flow alone with --ignore-guards."
        )


class Behaviour:
    """A network in which action `a` is a step of the kind `links[a]`, and action 0 is `END`.

    `final` has the final states of each component. `names` are the atoms that name some action, possible or
    not. `limit` says what it means if a step was cut off. Unless `exact`, there may be runs that are not real.
    """

    name: str
    network: Network
    links: Sequence[Link]
    final: Sequence[Flags]
    names: frozenset[str]
    parties: Sequence[str] = ()
    agents: Sequence[str] = ()
    """Those to whom a run can be fair, as the `movers` of links number them."""
    forks = False
    """Whether parallel parts may start later, which are not among the `agents`."""
    endless: Sequence[str] = ()
    """The parties that have no final state."""
    roots: Sequence[Sequence[int]] | None = None
    assumptions: tuple[str, ...] = ()
    limit = ""
    exact = True

    def state(self, product: Product, number: int) -> State:
        raise NotImplementedError

    def step(self, move: Move) -> Step:
        """The places, note and event of a move."""
        raise NotImplementedError

    def states_of(self, party: int) -> Sequence[str]:
        raise NotImplementedError

    def located(self, party: int, state: str) -> tuple[int, Flags]:
        """A component, and those of its states in which the party is in this state."""
        raise NotImplementedError

    def visited(self, product: Product, party: int) -> set[str]:
        """The states that the party is in, in some state of the product."""
        raise NotImplementedError

    def surely_finishes(self) -> bool:
        """Given that each state can reach a final one, whether the same is certain of the real system."""
        return True

    def idle(self, product: Product) -> list[Remark]:
        """The transitions that never fire, given a product that has seen every configuration."""
        return []

    def evidence(self, product: Product, root: int, path: Sequence[int], loop: int | None = None) -> Evidence:
        """The run along these transitions of the product. Raises `Imprecise` if it is not a real one."""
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

    def is_quiet(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        """Whether every queue is empty."""
        quiet = np.ones(len(product.local(0, states)), np.bool_)
        for queue in np.flatnonzero(self.network.queues).tolist():
            quiet &= product.head(queue, states) < 0
        return quiet

    def deadlock(self, product: Product, states: slice) -> int | None:
        """The first of these states that is a deadlock, and not merely stopped by a bound."""
        stuck = (np.flatnonzero(product.stuck(states) & ~product.blocked(states)) + states.start).astype(np.int32)
        dead = stuck[~self.is_final(product, stuck)]
        return int(dead[0]) if len(dead) else None


def types_of(action: Action | None) -> str:
    """The types of its parameters, as in `(string, int)`. A send and a receive meet only if these agree."""
    return f"({', '.join(p.type or '?' for p in action.parameters)})" if action and action.parameters else ""


def configuration(product: Product, state: int) -> tuple[list[int], list[list[int]]]:
    """The state without its monitor."""
    return product.vector(state), product.contents(state)


def is_cut(product: Product) -> Flags:
    """For each expanded state, whether a bound took some of its steps away."""
    return product.blocked() | product.halted()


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
