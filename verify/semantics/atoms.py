"""What the atoms of a formula say of one system. An atom that names nothing in it is an error."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from verify.graphs.product import Product
from verify.logics.ltl.buchi import Test
from verify.logics.ltl.formula import DEADLOCK, Atom, Does, Formula, IsIn, atoms
from verify.model.errors import InputError, LimitReached, suggestion
from verify.model.lts import Flags, Ints
from verify.model.masks import bits_of, flags_of, union
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.communication.stubborn_sets import using

_UNFINISHED = 1
"""The fact that a party is not final or that a queue is not empty."""
_MOST_FACTS = 63
_MOST_NAMES = 3
"""Of one step, among those in a formula: its label, its sending and its receipt."""


class Atoms:
    """`tests` has the test of each atom, and `facts` the facts of each component's states.

    `behaviour` is the one to search, since it may tell more kinds of step apart than the one that was given.
    """

    def __init__(self, behaviour: Behaviour, formula: Formula) -> None:
        named = atoms(formula)
        actions = [atom.name for atom in named if isinstance(atom, Does)]
        self.behaviour = behaviour = behaviour.speaking_of(actions, states=any(isinstance(a, IsIn) for a in named))
        self.kinds = len(behaviour.links)
        sizes = range(0 if behaviour.has_all_links else _MOST_NAMES + 1)
        self._unseen = [names for size in sizes for names in combinations(dict.fromkeys(actions), size)]
        """The kinds of step that may follow where states were not explored, each by the names that are true of it.

        Without them, a formula would be settled by there being no step of some kind, before any search.
        """
        self.everything = (1 << self.kinds + len(self._unseen)) - 1
        self.facts: list[NDArray[np.int64]] = [(~final).astype(np.int64) for final in behaviour.final]
        self._count = 1
        self.tests = {atom: self._test(atom) for atom in named}

    def flags(self, actions: int) -> Flags:
        """For each action, whether it is in the mask."""
        return flags_of(actions, self.everything.bit_length())[: len(self.behaviour.links)]

    def visible(self) -> list[Flags]:
        """For each component, the transitions that have a named action, or that enter or leave a named state."""
        network = self.behaviour.network
        named = self.flags(union(test.actions for atom, test in self.tests.items() if isinstance(atom, Does)))
        acting = using(network, [rule for rule in network.rules if named[rule.action]])
        return [
            flags | ((facts[component.sources()] ^ facts[component.targets]) & ~_UNFINISHED != 0)
            for flags, facts, component in zip(acting, self.facts, network.components, strict=True)
        ]

    def along(self, atom: Atom, product: Product, states: Ints, actions: Ints) -> Flags:
        """Its truth at each position of a run, worked out afresh and not from the tests."""
        behaviour = self.behaviour
        if isinstance(atom, Does):
            return np.array([atom.name in link.atoms for link in behaviour.links])[actions]
        if isinstance(atom, IsIn):
            component, inside = behaviour.located(behaviour.owners.index(atom.party), atom.state)
            return inside[product.local(component, states)]
        final = behaviour.is_final(product, states)
        return ~final & (actions == 0) if atom.quality == DEADLOCK else final

    def _test(self, atom: Atom) -> Test:
        behaviour = self.behaviour
        if isinstance(atom, Does):
            if atom.name not in behaviour.names:
                problem = f"{behaviour.name} has no action or message '{atom.name}'"
                raise InputError(problem + suggestion(atom.name, {*behaviour.names, "final", "deadlock"}), atom.at)
            chosen = np.array([atom.name in names for names in (*(k.atoms for k in behaviour.links), *self._unseen)])
            return Test(bits_of(chosen))
        if isinstance(atom, IsIn):
            return Test(self.everything, self._fact(atom))
        if atom.quality == DEADLOCK:
            return Test(1, required=_UNFINISHED)
        if not behaviour.parties and not behaviour.final[0].any():
            raise InputError(f"{behaviour.name} has no final states; name them with --final ACTION", atom.at)
        return Test(self.everything, forbidden=_UNFINISHED)

    def _fact(self, atom: IsIn) -> int:
        behaviour = self.behaviour
        if atom.party not in behaviour.owners:
            way = suggestion(atom.party, behaviour.owners) or f"; {behaviour.name} has actions, but no parties"
            raise InputError(f"no {'party' if behaviour.parties else 'part'} is named '{atom.party}'{way}", atom.at)
        party = behaviour.owners.index(atom.party)
        if atom.state not in (states := behaviour.states_of(party)):
            raise InputError(f"{atom.party} has no state '{atom.state}'{suggestion(atom.state, states)}", atom.at)
        if self._count == _MOST_FACTS:
            raise LimitReached(f"a formula can name at most {_MOST_FACTS - 1} states; split it.")
        component, inside = behaviour.located(party, atom.state)
        fact, self._count = 1 << self._count, self._count + 1
        self.facts[component][inside] |= fact
        return fact
