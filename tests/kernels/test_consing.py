from random import Random

import pytest

from tests.oracles import bisimulation as twin
from tests.oracles.systems import build, random_lts, triples
from verify.kernels.refinement.consing import consed


def rooted_at(lts, state):
    """The same system, with the names of `state` and of the initial state swapped."""
    name = {state: lts.initial, lts.initial: state}
    rows = [(name.get(source, source), action, name.get(target, target)) for source, action, target in triples(lts)]
    return build(rows, lts.states, {name.get(s, s) for s in range(lts.states) if lts.final[s]})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("equivalence", ["strong", "divergence-branching"])
def test_merged_states_are_bisimilar_by_the_definition(seed, equivalence):
    random, merged = Random(seed), 0
    for _ in range(60):
        lts = random_lts(random, 8, finals=True)
        block, members = consed(lts.graph, lts.final, equivalence != "strong")
        for state in range(lts.states):
            if (member := int(members[block[state]])) != state:
                merged += 1
                assert twin.bisimilar(rooted_at(lts, state), rooted_at(lts, member), equivalence)
    assert merged > 5


def test_it_gives_up_where_little_merges():
    ring = build([(state, "a", (state + 1) % 1000) for state in range(1000)], 1000)
    assert consed(ring.graph, None, False) is None


def test_a_star_of_equal_rounds_shrinks_to_one():
    rows = [row for i in range(1, 500) for row in [(0, "a", i), (i, "tau", 499 + i), (499 + i, "b", 0)]]
    star = build(rows, 999)
    assert len(consed(star.graph, None, False)[1]) <= 5
    assert len(consed(star.graph, None, True)[1]) <= 4
