"""Whether a state satisfies a formula, as a parity game between a prover and a refuter.

The formula becomes an automaton, and the game is its product with the system. Only positions that the
formula can reach are made, so a deep formula on a long chain stays linear.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verify.graphs.product import Network, Port, Product, Rule
from verify.graphs.search import multimap
from verify.kernels.games import Arena
from verify.kernels.graph import breadth_first, components, filtered, group_by, on_silent_cycle
from verify.model.errors import InputError, InternalError, LimitReached
from verify.model.lts import LTS, MOST_STATES, SILENT, Flags, Ints
from verify.model.modal import Actions, Formula, Op

# A state of the automaton is 4 * node, plus these: under a negation, and past a weak modality's action.
_NEGATED, _SECOND_PHASE = 1, 2
# Its labels: move without the system, follow a silent step, or follow an action of the n-th modality.
_ALONE, _SILENTLY, _FIRST_MODALITY = range(3)
# A formula with postponed nodes is unfolded for so many rounds, and after them while its game is smaller than this.
_FREE_ROUNDS, _MOST_POSITIONS = 4, 3_000_000


class _Undecided(NamedTuple):
    """The postponed nodes that a game reaches, and its size."""

    reached: list[int]
    positions: int


@dataclass(frozen=True)
class Evaluation:
    """A solved game, whose position 0 is the initial state against the whole formula."""

    product: Product
    arena: Arena
    proved: Flags
    priorities: Ints

    @property
    def holds(self) -> bool:
        return bool(self.proved[0])

    def node(self, position: int) -> tuple[int, bool]:
        """The formula's node at a position, and whether it is negated there."""
        state = self.product.vector(position)[1]
        return state // 4, bool(state & _NEGATED)


def evaluate(lts: LTS, formula: Formula) -> Evaluation:
    """The formula is unfolded until one player wins without a postponed node."""
    rounds = 0
    while isinstance(found := _solved(lts, formula), _Undecided):
        assert formula.unfold
        rounds += 1
        formula.unfold(found.reached, rounds < _FREE_ROUNDS or found.positions < _MOST_POSITIONS)
    return found


def _solved(lts: LTS, formula: Formula) -> Evaluation | _Undecided:
    ops = np.array(formula.ops, np.int32)
    classes, rules = _label_classes(lts.actions, list(formula.modalities))
    system = lts.relabelled(classes, [""] * (max(classes) + 1))
    automaton = _automaton(formula)
    ranks = _priorities(formula, automaton)
    product = Product(Network([system, automaton], rules, [""])).explore(MOST_STATES)
    game, state, at = product.lts(), product.local(0), product.local(1)
    own = np.arange(automaton.states)
    op, negated, second = ops[own // 4], (own & _NEGATED) != 0, (own & _SECOND_PHASE) != 0

    if lts.unexplored is not None and (Op.LOOPS in ops or (lts.unexplored[state] & (op > Op.AND)[at]).any()):
        raise LimitReached("the formula looks past the states that were explored.")

    # Who moves if there is no negation. An atom has no moves, so it belongs to the player that it defeats.
    provers = ((op % 2 == 0) ^ (op <= Op.FALSE) ^ ((op == Op.UNTIL) & ~second) ^ negated)[at]
    if lts.final is not None and Op.FINAL in ops:
        provers ^= (op == Op.FINAL)[at] & lts.final[state]
    if Op.LOOPS in ops:
        provers ^= (op == Op.LOOPS)[at] & on_silent_cycle(*lts.graph)[state]
    priorities, waiting = ranks[at], np.isin(own // 4, list(formula.postponed))[at]
    # A postponed node has no moves either. It counts first against the prover, and then against the refuter.
    for against_prover in (True, False):
        provers[waiting] = against_prover
        arena = Arena(game.offsets, game.targets, provers)
        evaluation = Evaluation(product, arena, arena.solve(priorities), priorities)
        if evaluation.holds == against_prover or not waiting.any():
            _confirm(evaluation)
            return evaluation
    return _Undecided(np.unique(at[waiting] // 4).tolist(), game.states)


def _confirm(evaluation: Evaluation) -> None:
    """Check the winner's strategy without the solver: no play by it gets stuck or goes round a cycle that loses."""
    arena, priorities, prover = evaluation.arena, evaluation.priorities, evaluation.holds
    offsets, targets, choice = arena.offsets, arena.targets, arena.choice
    own = arena.provers == prover
    has_choice = (offsets[:-1] <= choice) & (choice < offsets[1:])
    usable = np.repeat(~own, np.diff(offsets))
    usable[choice[own & has_choice]] = True
    offsets, _, targets = filtered((offsets, targets, targets), usable)
    reached = breadth_first(offsets, targets, [0])[1] != -2
    is_wrong = (reached & own & ~has_choice).any()
    for losing in np.flatnonzero(np.bincount(priorities[reached])).tolist():
        if losing and (losing % 2 == 0) != prover:
            component, cyclic = components(offsets, targets, (reached & (priorities <= losing))[targets])
            is_wrong |= cyclic[component[reached & (priorities == losing)]].any()
    if is_wrong:
        raise InternalError("the winner's strategy does not win the satisfaction game")


def _priorities(formula: Formula, automaton: LTS) -> Ints:
    """For each state of the automaton. An outer fixed point outranks an inner one, and a greatest one is even.

    Ranks only rise where the kinds alternate on one cycle, since the solver's time grows with their number.
    """
    ops = np.repeat(np.asarray(formula.ops), 4)
    least = (ops % 2 == 0) ^ (np.arange(len(ops)) & _NEGATED != 0)
    # Waiting for ever inside a weak modality loses for whoever moves, unless a variable recurs too.
    waits = (ops == Op.WEAK_DIAMOND) | (ops == Op.WEAK_BOX) | (ops == Op.UNTIL)
    priorities: Ints = (waits * (2 + least)).astype(np.int32)
    if not formula.variables:
        return priorities
    component, cyclic = components(automaton.offsets, automaton.targets)
    ranks = np.full(len(cyclic), 2)
    np.maximum.at(ranks, component[waits], priorities[waits])
    for node, (name, at, _) in sorted(formula.variables.items(), key=lambda item: -item[1].depth):
        if component[4 * node] == component[4 * node + _NEGATED]:
            if not name:
                continue
            problem = f"'{name}' stands under 'not' in its own definition, so the formula is not monotone"
            raise InputError(f"{problem}; move the 'not' inwards", at)
        for state in (4 * node, 4 * node + _NEGATED):
            ranks[component[state]] += ranks[component[state]] % 2 != least[state]
            priorities[state] = ranks[component[state]] * cyclic[component[state]]
    return priorities


def _label_classes(actions: Sequence[str], modalities: Sequence[Actions]) -> tuple[list[int], list[Rule]]:
    """Labels that no modality tells apart are one class, so that a wide modality needs few rules."""
    kinds_of = multimap((action, kind) for kind, modality in enumerate(modalities) for action in modality or ())
    numbers: dict[tuple[int, ...], int] = {}
    classes = [SILENT, *(numbers.setdefault(tuple(kinds_of.get(a, ())), len(numbers) + 1) for a in actions[1:])]
    universal = [kind for kind, modality in enumerate(modalities) if modality is None]
    rules = [Rule(0, Port(1, _ALONE)), Rule(0, Port(1, _SILENTLY), Port(0, SILENT))]
    for label, kinds in enumerate([kinds_of.get(None, ()), *numbers]):
        rules += [Rule(0, Port(1, _FIRST_MODALITY + kind), Port(0, label)) for kind in (*kinds, *universal)]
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
