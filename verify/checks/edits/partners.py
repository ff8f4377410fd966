"""A party's partners as that party meets them: what it can know of their states, and what they then demand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from verify.checks.roles.tuples import Tuples
from verify.graphs.product import Product
from verify.graphs.search import closure
from verify.model.automaton import Action
from verify.semantics.polarity import Marked, label
from verify.semantics.synchronous_product import SynchronousProduct

Knowledge = frozenset[int]
"""The tuples in which the partners may be, after the party's own actions so far."""


@dataclass
class Situation:
    """One tuple of the partners. Labels are the party's.

    `demands` has, for each partner that leads the party, its choices. `listening` are those that follow the party
    or have no transition. `ready` are the leaders that can go on if the party follows them, and `busy` says that
    one can without it.
    """

    broken: bool
    finished: bool
    at_rest: bool
    busy: bool = False
    ready: set[str] = field(default_factory=set)
    listening: set[str] = field(default_factory=set)
    demands: dict[str, dict[str, None]] = field(default_factory=dict)
    among_themselves: list[int] = field(default_factory=list)
    with_party: dict[tuple[bool, str], list[int]] = field(default_factory=dict)
    """The next tuples, by whether the party leads and by its label."""


class Partners:
    def __init__(self, name: str, partners: Sequence[Marked], max_states: int) -> None:
        joint = SynchronousProduct(partners)
        self.names = joint.names
        self.actions: dict[str, Action] = {}
        self.after = cache(self._after)
        # Without the party, actions with it fire alone. Each rule gets its own label, to tell them apart.
        rules = [rule._replace(action=number) for number, rule in enumerate(joint.network.rules)]
        product = Product(replace(joint.network, rules=rules)).explore(max_states)
        tuples, lts = Tuples(joint, product), product.lts()
        flags = (tuples.broken, tuples.finished, tuples.finished & ~tuples.led)
        self.situations = [Situation(*row) for row in zip(*(each.tolist() for each in flags), strict=True)]
        for source, number, target in lts.triples():
            situation, port = self.situations[source], rules[number].first
            action = partners[port.component].actions[port.label // 2 - 1]
            leads, peer = port.label % 2, self.names[port.component]
            if action.peer != name:
                situation.among_themselves.append(target)
                situation.busy |= not leads
                continue
            own = replace(action, direction=action.direction.opposite, peer=peer)
            self.actions.setdefault(label(own), own)
            situation.with_party.setdefault((not leads, label(own)), []).append(target)
            if leads:
                situation.demands.setdefault(peer, {})[label(own)] = None
            else:
                situation.listening.add(peer)
        for peer, partner, local, ready in zip(self.names, partners, tuples.local, tuples.ready, strict=True):
            for situation, state, able in zip(self.situations, local.tolist(), ready.tolist(), strict=True):
                if not partner.lts.leaving(state):
                    situation.listening.add(peer)
                elif able and peer in situation.demands:
                    situation.ready.add(peer)
                else:
                    situation.busy |= able
        self.initial = self._closure([0])

    def successors(self, state: int, leads: bool, text: str, peer: str | None) -> Sequence[int]:
        """Where the party's action takes one tuple. An action with the environment leaves it as it is."""
        return self.situations[state].with_party.get((leads, text), ()) if peer in self.names else (state,)

    def _after(self, knowledge: Knowledge, leads: bool, text: str, peer: str | None) -> Knowledge:
        return self._closure(t for state in knowledge for t in self.successors(state, leads, text, peer))

    def _closure(self, states: Iterable[int]) -> Knowledge:
        return frozenset(closure(states, lambda state: self.situations[state].among_themselves))
