from random import Random

import numpy as np

from tests.oracles.systems import on_silent_cycle, random_lts, silent_closure, steps
from verify.kernels.graph import breadth_first, can_reach, components, path_to


def distances(moves):
    found, frontier = {0: 0}, [0]
    for state in frontier:
        for _, target in moves[state]:
            if target not in found:
                found[target] = found[state] + 1
                frontier.append(target)
    return found


def test_components_are_the_mutually_reachable_states_in_order_from_seed_0():
    for seed in range(500):
        lts = random_lts(Random(seed), 9).hiding(["a"])
        moves = steps(lts)
        reach = {state: silent_closure(moves, state) for state in moves}
        component, cyclic = components(lts.offsets, lts.targets, lts.labels == 0)
        for s in moves:
            assert cyclic[component[s]] == on_silent_cycle(moves, s), seed
            assert all(component[t] <= component[s] for t in reach[s]), seed
            assert {t for t in moves if component[t] == component[s]} == {t for t in reach[s] if s in reach[t]}, seed


def test_searches_find_shortest_paths_and_all_that_can_reach_a_goal_from_seed_0():
    for seed in range(300):
        lts = random_lts(Random(seed), 9).hiding(["a", "b"])
        moves = steps(lts)
        order, via = breadth_first(lts.offsets, lts.targets, [0])
        assert {state: len(path_to(lts.offsets, via, state)) for state in order.tolist()} == distances(moves)
        goal = np.arange(lts.states) == 0
        assert can_reach(lts.offsets, lts.targets, goal).tolist() == [0 in silent_closure(moves, s) for s in moves]
