"""The attacker of a bisimulation game, and the distinguishing formula that its strategy spells.

For a pair of states that parted in round k, the formula holds in all of the left one's block of that round
and in none of the right one's (Cleaveland; Korver). So pairs with the same two blocks share it.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress

from verify.graphs.quotient import Arrays, Bisimilarity, Union
from verify.kernels.modal import holds_at
from verify.kernels.strategy import Attack, Strategy
from verify.model.lts import LTS
from verify.model.modal import Formula, Op
from verify.model.progress import tick

_TRUE, _FALSE = 0, 1
"""The first two nodes. They are what the left and the right attacker make of an attack with no answer."""
_NODES_FOR_AN_ANSWER = 30
"""Evaluating a formula to spare some answers their own pays while it has at most so many nodes for each."""

Building = Generator[tuple[int, int], int, int]
"""Yields each pair of states whose node it needs, is sent that node, and returns its own."""


class _Parts:
    """A formula in the making, in which equal parts are one node."""

    def __init__(self) -> None:
        self.formula = Formula()
        self.add = cache(self.formula.add)
        self.add(Op.TRUE)
        self.add(Op.FALSE)

    def joined(self, parts: Sequence[int], side: int) -> int:
        node, *others = [part for part in dict.fromkeys(parts) if part != side] or [side]
        for part in others:
            node = self.add(Op.OR if side else Op.AND, node, part)
        return node

    def negated(self, node: int) -> int:
        if node in (_TRUE, _FALSE):
            return _TRUE + _FALSE - node
        return self.formula.lefts[node] if self.formula.ops[node] == Op.NOT else self.add(Op.NOT, node)


class Attacker:
    def __init__(self, union: Union, history: Arrays, relation: Bisimilarity) -> None:
        self.union, self.relation = union, relation
        self._strategy = Strategy(union.graph, history, relation.weak, not (relation.strong or relation.weak))
        self.attack, self.play = self._strategy.attack, self._strategy.play

    def formula(self, first: Attack, first_is_strong: bool = False) -> Formula:
        """True of the left state and false of the right."""
        parts = _Parts()
        nodes: dict[int | None, int] = {}
        stack: list[tuple[int | None, Building]] = [(None, self._node(parts, first, first_is_strong))]
        node = None
        while stack:
            _, building = stack[-1]
            try:
                pair = next(building) if node is None else building.send(node)
            except StopIteration as built:
                node = nodes[stack.pop()[0]] = built.value
                tick("Building the formula, parts", len(nodes))
                continue
            key = self._strategy.key(*pair)
            if (node := nodes.get(key)) is None:
                stack.append((key, self._node(parts, self.attack(*pair), False)))
        return replace(parts.formula, root=nodes[None])

    def _node(self, parts: _Parts, attack: Attack, strong: bool) -> Building:
        """For the left attacker a diamond over conjunctions, and for the right one its dual."""
        side, weak = attack.attacker, self.relation.weak
        strong = strong or self.relation.strong
        after = yield from self._apart(parts, attack, attack.goal, attack.answers)
        during = yield from self._apart(parts, attack, attack.start, attack.escapes)
        is_mark = attack.label >= self.union.final_mark
        kind = parts.formula.modality(self.union.modality(attack.label))
        if is_mark:
            atom = parts.add(Op.FINAL if attack.label == self.union.final_mark else Op.LOOPS)
            if weak and after != side:
                after = parts.add(Op.WEAK_DIAMOND + side, after, kind=kind)
            after = parts.joined([parts.negated(atom) if side else atom, after, during], side)
            if strong:
                return after
        if strong or weak or during == after == side:
            return parts.add((Op.DIAMOND if strong else Op.WEAK_DIAMOND) + side, after, kind=kind)
        if side:
            during, after = parts.negated(during), parts.negated(after)
        until = parts.add(Op.UNTIL, during, after, kind)
        return parts.negated(until) if side else until

    def _apart(self, parts: _Parts, attack: Attack, own: int, others: Sequence[int]) -> Building:
        """A node that tells the attacker's state from all the others, which are in order of the deepest first.

        Each of them stands for its block in the round in which it parts. Only a formula that is no deeper
        treats that whole block alike, so the shallowest is taken first.
        """
        formula, found, remaining = parts.formula, [], list(others)
        while remaining:
            found.append((yield attack.pair(own, remaining.pop())))
            if self.relation.weak and len(formula.ops) < _NODES_FOR_AN_ANSWER * len(remaining):
                holds = holds_at(self._quotient, replace(formula, root=found[-1]), remaining)
                formula.is_pruned |= bool((holds == attack.attacker).any())
                remaining = list(compress(remaining, holds != attack.attacker))
        return parts.joined(found, attack.attacker)

    @cached_property
    def _quotient(self) -> LTS:
        return self.union.as_lts()
