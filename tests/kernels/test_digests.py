from collections import Counter
from random import Random

import numpy as np

import verify
from tests.oracles import bisimulation as twin
from tests.oracles.systems import random_lts, random_pair, steps
from verify.graphs.quotient import Bisimilarity, Union
from verify.kernels.refinement import inductive
from verify.kernels.refinement.digests import digest


def refined_by_digests(left, right):
    union = Union.of([left, right], Bisimilarity.STRONG)
    partition = inductive.Inductive(*union.graph, False, worth_digesting=1)
    return partition.refine(*union.initial), partition.rounds


def digests_of(lts, block):
    found = np.empty(lts.states, np.int64)
    digest(lts.graph, np.diff(lts.offsets).max(), block, np.arange(lts.states, dtype=np.int32), found)
    return found.tolist()


def test_digests_are_equal_where_signatures_are_from_seed_0():
    for seed in range(300):
        random = Random(seed)
        lts = random_lts(random, 30)
        block = np.array([random.randrange(2) for _ in range(lts.states)], np.int32)
        signatures = [frozenset((action, block[target]) for action, target in own) for own in steps(lts).values()]
        digests = digests_of(lts, block)
        assert len(set(signatures)) == len(set(digests)) == len(set(zip(signatures, digests, strict=True))), seed


def test_order_and_repetition_do_not_count_among_thousands_of_edges():
    rows = [(0, "a", t) for t in range(3000)] + [(1, "a", t % 3000) for t in range(9000, 0, -1)]
    first, second, third, *_ = digests_of(verify.LTS.of(rows), np.arange(3000, dtype=np.int32))
    assert first == second != third


def test_digested_rounds_are_moves_of_the_game_from_seed_0():
    verdicts = Counter()
    for seed in range(300):
        left, right = random_pair(Random(seed), most_states=8)
        holds, rounds = refined_by_digests(left, right)
        assert holds == twin.bisimilar(left, right, "strong"), seed
        assert holds or rounds == twin.fewest_moves(left, right, False), seed
        verdicts[holds] += 1
    assert min(verdicts.values()) > 45


def test_a_verdict_never_rests_on_a_digest_from_seed_0(monkeypatch):
    monkeypatch.setattr(inductive, "digest", lambda *arguments: arguments[-1].fill(0))
    for seed in range(300):
        left, right = random_pair(Random(seed))
        assert refined_by_digests(left, right)[0] == twin.bisimilar(left, right, "strong"), seed
