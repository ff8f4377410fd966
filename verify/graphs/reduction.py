"""Explores a network up to bisimilarity, where exploring all of it would take too long.

Each component is minimised with its private actions hidden. Then two searches take turns, and the first
to end wins: one explores the product of the components at once, the other composes and minimises them
two at a time. Except under strong bisimilarity, both give confluent silent steps priority. All of this is
sound because the bisimilarities are congruences for parallel composition and hiding.
"""

from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Sequence
from dataclasses import replace

from verify.graphs.concretisation import Concretisation, Describer
from verify.graphs.parts import Component, Group, Part
from verify.graphs.product import Network, Port, Product, Rule
from verify.graphs.quotient import Bisimilarity
from verify.model.errors import LimitReached, too_many_states
from verify.model.lts import LTS, SILENT

_TURN = 1 << 15
"""Moves that a search makes before the other has its turn."""
_COST_OF_MINIMISING, _COST_OF_A_MERGE = 6, 1 << 13
"""In moves: for each transition minimised, and for each merge besides."""

Stage = tuple[list[Part], list[Rule]]
"""Parts, and the rules between them."""


def reduced(network: Network, relation: Bisimilarity, describer: Describer, max_states: int) -> LTS:
    """Bisimilar to the product of a network without queues. Its runs lift to runs of that network."""
    search = _Search(network, relation, max_states)
    stage: Stage = ([Component(lts, index) for index, lts in enumerate(network.components)], list(network.rules))
    stage = _first_to_end([search.merged(stage, [[index] for index in range(len(network.components))])])
    (whole,), _ = _first_to_end([search.whole(stage), search.pairwise(stage)])
    assert isinstance(whole, Group)
    return replace(
        whole.lts, actions=network.actions, origin=Concretisation(whole, network, describer, relation.divergence)
    )


def _first_to_end(searches: Iterable[Generator[int, None, Stage]]) -> Stage:
    """Each search yields the work that it has done, and the one that has done least goes on."""
    spent = dict.fromkeys(searches, 0)
    while True:
        search = min(spent, key=spent.__getitem__)
        try:
            spent[search] += next(search)
        except StopIteration as end:
            stage: Stage = end.value
            return stage
        except LimitReached:
            del spent[search]
            if not spent:
                raise


class _Search:
    def __init__(self, network: Network, relation: Bisimilarity, max_states: int) -> None:
        self.network, self.relation, self.max_states = network, relation, max_states

    def whole(self, stage: Stage) -> Generator[int, None, Stage]:
        product = yield from self._explored(*stage, self.network.actions)
        return [Group.whole(product, stage[0])], []

    def pairwise(self, stage: Stage) -> Generator[int, None, Stage]:
        while len(stage[0]) > 2:
            stage = yield from self.merged(stage, [self._closest_pair(stage)])
        return (yield from self.whole(stage))

    def merged(self, stage: Stage, groups: Sequence[Sequence[int]]) -> Generator[int, None, Stage]:
        """Each group of parts as one minimised part, whose labels are only those that the rest can see."""
        parts, rules = stage
        grouped = {member for group in groups for member in group}
        groups = [*groups, *([index] for index in range(len(parts)) if index not in grouped)]
        home = {
            member: (number, position) for number, group in enumerate(groups) for position, member in enumerate(group)
        }
        labels: list[dict[Hashable, int]] = [{SILENT: SILENT} for _ in groups]
        inner: list[dict[Rule, None]] = [{} for _ in groups]

        def exported(name: Hashable, *ports: Port) -> Port:
            """The port of the group that stands for these ports of its members."""
            number = home[ports[0].component][0]
            if ports[0].component not in grouped:
                return Port(number, ports[0].label)
            label = labels[number].setdefault(name, len(labels[number]))
            first, second, *_ = *(Port(home[port.component][1], port.label) for port in ports), None
            inner[number][Rule(label, first, second)] = None
            return Port(number, label)

        outer: dict[Rule, None] = {}
        for action, first, second, *_ in rules:
            if second is None or home[first.component][0] == home[second.component][0]:
                outer[Rule(action, exported(action, *filter(None, (first, second))))] = None
            else:
                outer[Rule(action, exported(first, first), exported(second, second))] = None

        merged: list[Part] = []
        for group, group_rules, group_labels in zip(groups, inner, labels, strict=True):
            members = [parts[member] for member in group]
            if group[0] not in grouped:
                merged += members
                continue
            product = yield from self._explored(members, list(group_rules), [""] * len(group_labels))
            yield _COST_OF_MINIMISING * product.transitions + _COST_OF_A_MERGE
            merged.append(Group.minimal(product, members, self.relation))
        return merged, list(outer)

    def _explored(
        self, parts: Sequence[Part], rules: Sequence[Rule], actions: Sequence[str]
    ) -> Generator[int, None, Product]:
        if not self.relation.strong:
            uses = Counter(port for rule in rules for port in (rule.first, rule.second) if port)
            rules = [
                rule._replace(confluent=rule.action == SILENT and uses[rule.first] == 1 and uses[rule.second] <= 1)  # type: ignore[index]
                for rule in rules
            ]
        product = Product(Network([part.lts for part in parts], rules, actions))
        while not product.complete:
            before = product.transitions
            product.advance(self.max_states, _TURN)
            if product.states > self.max_states:
                raise too_many_states(self.max_states)
            yield product.transitions - before
        return product

    def _closest_pair(self, stage: Stage) -> tuple[int, int]:
        """Two parts that share many rules for their size, or else the two smallest."""
        parts, rules = stage
        sizes = [part.lts.states for part in parts]
        ends = (sorted((rule.first.component, rule.second.component)) for rule in rules if rule.second)
        shared = Counter((low, high) for low, high in ends)
        first, second, *_ = sorted(range(len(parts)), key=sizes.__getitem__)
        return min(shared, key=lambda pair: sizes[pair[0]] * sizes[pair[1]] / shared[pair], default=(first, second))
