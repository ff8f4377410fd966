"""Whether a state satisfies a formula, as a parity game between a prover and a refuter.

The formula becomes an automaton, and the game is its product with the system. Only positions that the
formula can reach are made, so a deep formula on a long chain stays linear.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from verify.graphs.product import Network, Port, Product, Rule
from verify.kernels.games import Arena
from verify.kernels.graph import components, group_by, on_silent_cycle
from verify.model.errors import InputError, LimitReached
from verify.model.lts import LTS, MOST_STATES, SILENT, Flags, Ints
from verify.model.modal import Actions, Formula, Op

# A state of the automaton is 4 * node, plus these: under a negation, and past a weak modality's action.
_NEGATED, _SECOND_PHASE = 1, 2
# Its labels: move without the system, follow a silent step, or follow an action of the n-th modality.
_ALONE, _SILENTLY, _FIRST_MODALITY = range(3)


@dataclass(frozen=True)
class Evaluation:
    """A solved game, whose position 0 is the initial state against the whole formula."""

    product: Product
    arena: Arena
    proved: Flags

    @property
    def holds(self) -> bool:
        return bool(self.proved[0])

    def node(self, position: int) -> tuple[int, bool]:
        """The formula's node at a position, and whether it is negated there."""
        state = self.product.vector(position)[1]
        return state // 4, bool(state & _NEGATED)


def evaluate(lts: LTS, formula: Formula) -> Evaluation:
    ops = np.array(formula.ops, np.int32)
    classes, rules = _label_classes(lts.actions, list(formula.modalities))
    system = lts.relabelled(classes, [""] * (max(classes) + 1))
    product = Product(Network([system, _automaton(formula)], rules, [""])).explore(MOST_STATES)
    game, state, at = product.lts(), product.local(0), product.local(1)
    op, negated, second = ops[at // 4], (at & _NEGATED) != 0, (at & _SECOND_PHASE) != 0

    if lts.unexplored is not None and (Op.LOOPS in ops or (lts.unexplored[state] & (op > Op.AND)).any()):
        raise LimitReached("the formula looks past the states that were explored.")

    # Who moves if there is no negation. An atom has no moves, so it belongs to the player that it defeats.
    provers = (op % 2 == 0) ^ (op <= Op.FALSE) ^ ((op == Op.UNTIL) & ~second)
    if lts.final is not None:
        provers ^= (op == Op.FINAL) & lts.final[state]
    if Op.LOOPS in ops:
        provers ^= (op == Op.LOOPS) & on_silent_cycle(*lts.graph)[state]
    # Waiting for ever inside a weak modality loses for whoever moves, unless a variable recurs too.
    least = (op % 2 == 0) ^ negated
    waits, recurs = (
        (op == Op.WEAK_DIAMOND) | (op == Op.WEAK_BOX) | (op == Op.UNTIL),
        (op == Op.MIN) | (op == Op.MAX),
    )
    priorities = (waits * (2 + least) + recurs * (4 + least)).astype(np.int32)
    arena = Arena(game.offsets, game.targets, provers ^ negated)
    return Evaluation(product, arena, arena.solve(priorities))


def check_recursion(formula: Formula) -> None:
    """Refuse recursion that has no single meaning."""
    operands = np.array([formula.lefts, formula.rights], np.int32).T
    offsets = np.cumsum([0, *(operands >= 0).sum(axis=1)], dtype=np.int32)
    cycle, _ = components(offsets, operands[operands >= 0])
    first_in: dict[int, int] = {}
    for node, (name, at) in formula.variables.items():
        other = first_in.setdefault(cycle[node], node)
        if formula.ops[other] != formula.ops[node]:
            problem = (
                f"'{formula.variables[other][0]}' and '{name}' depend on each other, but one is max and one is min"
            )
            raise InputError(f"{problem}; mutual recursion must be of one kind", at)
    for node, op in enumerate(formula.ops):
        if op == Op.NOT and cycle[node] in first_in:
            name, at = formula.variables[first_in[cycle[node]]]
            raise InputError(f"'{name}' stands under 'not' in its own definition; move the 'not' inwards", at)


def _label_classes(actions: Sequence[str], modalities: Sequence[Actions]) -> tuple[list[int], list[Rule]]:
    """Labels that the formula does not name are one class, so that `-` needs few rules."""
    named: dict[str | None, int] = {None: SILENT}
    for modality in modalities:
        for action in sorted(filter(lambda action: action is not None, modality or ()), key=str):
            named.setdefault(action, len(named))
    classes = [SILENT, *map(named.get, actions[1:], repeat(len(named)))]
    present = set(classes)
    rules = [Rule(0, Port(1, _ALONE)), Rule(0, Port(0, SILENT), Port(1, _SILENTLY))]
    for kind, modality in enumerate(modalities):
        matching = present if modality is None else present & {named[action] for action in modality}
        rules += [Rule(0, Port(0, label), Port(1, _FIRST_MODALITY + kind)) for label in sorted(matching)]
    return classes, rules


def _automaton(formula: Formula) -> LTS:
    ops, lefts, rights, kinds = (
        np.array(c, np.int32) for c in (formula.ops, formula.lefts, formula.rights, formula.kinds)
    )
    own, left, right = 4 * np.arange(len(ops), dtype=np.int32), 4 * lefts, 4 * rights
    later, action = own + _SECOND_PHASE, _FIRST_MODALITY + kinds
    may_stay = np.array([*(m is None or None in m for m in formula.modalities), False])[kinds]
    pair = ops // 2 * 2
    junction, strong, weak, until = (pair == op for op in (Op.OR, Op.DIAMOND, Op.WEAK_DIAMOND, Op.UNTIL))
    edges: list[tuple[Flags, Ints, Ints | int, Ints]] = [
        (junction | until | (pair == Op.MIN), own, _ALONE, left),
        (junction, own, _ALONE, right),
        (ops == Op.NOT, own, _ALONE, left + _NEGATED),
        (strong, own, action, left),
        (weak, own, action, later),
        (until | weak & may_stay, own, _ALONE, later),
        (weak, own, _SILENTLY, own),
        (weak, later, _ALONE, left),
        (weak, later, _SILENTLY, later),
        (until, later, action, right),
        (until & may_stay, later, _ALONE, right),
        (until, later, _SILENTLY, own),
    ]
    sources, labels, targets = (
        np.concatenate([np.broadcast_to(edge[column], ops.shape)[edge[0]] for edge in edges], dtype=np.int32)
        for column in (1, 2, 3)
    )
    if Op.NOT in ops:
        sources, labels, targets = (
            np.concatenate([c, c ^ flip]) for c, flip in ((sources, 1), (labels, 0), (targets, 1))
        )
    offsets, order = group_by(sources, 4 * len(ops))
    return LTS(
        offsets,
        labels[order],
        targets[order],
        [""] * (_FIRST_MODALITY + len(formula.modalities)),
        4 * formula.root,
    )
