from random import Random

import numpy as np
import pytest

from tests.oracles import bisimulation as twin
from tests.oracles.systems import build, random_lts, steps
from verify import LTS
from verify.graphs.quotient import Bisimilarity, minimized, reachable, tidied
from verify.kernels.refinement.consing import acyclic_blocks


def partition(block):
    return {frozenset(np.flatnonzero(block == b).tolist()) for b in set(block.tolist())}


def by_whole_signatures(lts, relation):
    """Refinement that signs every state from nothing in every round. It scales further than the twin."""
    moves, block = steps(lts), [0] * lts.states

    def closure(state, inert):
        reached = [state]
        for s in reached:
            reached += [
                t for a, t in moves[s] if a == "tau" and t not in reached and (not inert or block[t] == block[state])
            ]
        return reached

    def signature(s):
        if relation == "strong":
            return {(a, block[t]) for a, t in moves[s]}
        if relation == "branching":
            return {(a, block[t]) for u in closure(s, True) for a, t in moves[u]} - {("tau", block[s])}
        return {(a, block[v]) for u in closure(s, False) for a, t in {*moves[u], ("tau", u)} for v in closure(t, False)}

    while True:
        numbers = {}
        following = [numbers.setdefault((block[s], frozenset(signature(s))), len(numbers)) for s in moves]
        if len(numbers) == len(set(block)):
            return np.array(block)
        block = following


@pytest.mark.parametrize("relation", list(Bisimilarity))
def test_classes_are_those_of_the_definition_from_seed_0(relation):
    for seed in range(200):
        lts = random_lts(Random(seed), 7, finals=seed % 3 == 0)
        quotient = minimized(lts, relation)
        related = twin.greatest_bisimulation(twin.marked_steps(lts, lts, relation), relation)
        block = quotient.origin.block
        assert all(
            (((0, s), (1, t)) in related) == (block[s] == block[t])
            for s in range(lts.states)
            for t in range(lts.states)
        ), seed
        assert twin.bisimilar(lts, quotient, relation), seed


@pytest.mark.parametrize("relation", ["strong", "branching", "weak"])
@pytest.mark.parametrize("seed", range(25))
def test_thin_systems_whose_rounds_move_few_states(relation, seed):
    random, n = Random(seed), 300
    rows = [(s, random.choice(["a", "a", "a", "tau"]), s + 1) for s in range(n) if random.random() < 0.98]
    rows += [(random.randrange(n), random.choice(["a", "b", "tau"]), random.randrange(n)) for _ in range(seed)]
    lts = build(rows, n + 1)
    assert partition(minimized(lts, Bisimilarity(relation)).origin.block) == partition(
        by_whole_signatures(lts, relation)
    )


@pytest.mark.parametrize("relation", ["strong", "branching"])
def test_hubs_that_wait_for_a_chain_are_still_split(relation):
    n = 1500
    rows = [(s, "a", s + 1) for s in range(n)]
    hubs = [n + 1, n + 2, n + 3]
    rows += [(hub, "b", s) for hub in hubs for s in range(n) if (hub, s) != (n + 3, 700)]
    block = minimized(LTS.of(rows), Bisimilarity(relation)).origin.block
    assert block[n + 1] == block[n + 2] != block[n + 3]
    assert len(set(block.tolist())) == n + 3


def test_tidying_drops_what_is_unreachable_repeated_or_unused():
    lts = tidied(LTS.of([(2, "a", 1), (2, "a", 1), (0, "b", 2)], initial=2))
    assert (lts.states, lts.transitions, lts.initial, list(lts.actions)) == (2, 1, 0, ["tau", "a"])
    assert lts.step(0).target.name == "1"


def test_only_a_breadth_first_order_is_kept_from_seed_0():
    kept = 0
    for seed in range(400):
        lts = random_lts(Random(seed), 4)
        depths, moves = {lts.initial: 0}, steps(lts)
        for state in (queue := [lts.initial]):
            for _, target in moves[state]:
                if target not in depths:
                    depths[target] = depths[state] + 1
                    queue.append(target)
        ordered = reachable(lts)
        numbers = list(range(lts.states)) if ordered is lts else ordered.origin.block.tolist()
        assert sorted(numbers[state] for state in depths) == list(range(ordered.states)), seed
        assert [depths[state] for state in sorted(depths, key=numbers.__getitem__)] == sorted(depths.values()), seed
        kept += ordered is lts
    assert 20 < kept < 380


@pytest.mark.parametrize("seed", range(40))
def test_one_pass_finds_the_classes_of_an_acyclic_system_and_declines_others(seed):
    random = Random(seed)
    number = random.sample(range(40), 40)
    ends = [sorted(random.sample(range(40), 2)) for _ in range(random.randrange(20, 70))] + [
        (0, t) for t in range(1, 20)
    ]
    rows = [(number[low], random.choice("aab"), number[high]) for low, high in ends]
    lts = LTS.of(rows, states=40)
    assert partition(acyclic_blocks(lts.graph)) == partition(by_whole_signatures(lts, "strong"))
    source, _, target = random.choice(rows)
    assert acyclic_blocks(LTS.of([*rows, (target, "a", random.choice([source, target]))]).graph) is None
