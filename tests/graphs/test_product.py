from random import Random

import numpy as np
import pytest

from tests.oracles.systems import random_lts
from verify import LTS
from verify.graphs.product import Letter, Monitor, Network, Port, Product, Rule
from verify.model.errors import LimitReached


def random_network(random):
    components = [random_lts(random, 4) for _ in range(random.randint(1, 3))]
    queues = [random.choice([1, 2, 3]) for _ in range(random.randint(0, 2))]
    ports = [Port(i, label) for i, c in enumerate(components) for label in range(len(c.actions))]
    rules = []
    for action in range(random.randint(1, 12)):
        first, second = random.choice(ports), random.choice(ports)
        letter = Letter(random.randrange(len(queues)), random.randrange(2)) if queues else None
        use = random.choice([{}, {"push": letter}, {"pop": letter}])
        rules.append(Rule(action, first, second if second.component != first.component else None, **use))
    return Network(components, rules, [str(i) for i in range(len(rules))], queues)


def successors(network, state):
    """Each (action, state), with None for a push that meets a full queue."""
    vector, queues = state
    for rule in network.rules:
        vectors, after = [vector], list(queues)
        for port in filter(None, (rule.first, rule.second)):
            c, i = network.components[port.component], port.component
            targets = [int(c.targets[t]) for t in c.leaving(vector[i]) if c.labels[t] == port.label]
            vectors = [(*v[:i], target, *v[i + 1 :]) for v in vectors for target in targets]
        if rule.pop:
            if queues[rule.pop.queue][:1] != (rule.pop.message,):
                continue
            after[rule.pop.queue] = queues[rule.pop.queue][1:]
        if rule.push:
            if len(queues[rule.push.queue]) == network.queues[rule.push.queue]:
                continue
            after[rule.push.queue] += (rule.push.message,)
        yield from ((rule.action, (v, tuple(after))) for v in vectors)


def decoded(product):
    return [(tuple(product.vector(s)), tuple(map(tuple, product.contents(s)))) for s in range(product.states)]


@pytest.mark.parametrize("seed", range(0, 400, 100))
def test_the_explorer_agrees_with_a_search_over_tuples(seed):
    largest = 0
    for random in map(Random, range(seed, seed + 100)):
        network = random_network(random)
        product = Product(network).explore(100_000)
        lts, states = product.lts(), decoded(product)
        assert len(set(states)) == len(states)
        assert states[0] == ((0,) * len(network.components), ((),) * len(network.queues))
        for number, state in enumerate(states):
            found = sorted((lts.labels[t], states[lts.targets[t]]) for t in lts.leaving(number))
            assert found == sorted(successors(network, state))
            assert product.stuck()[number] == (not found)
            assert [product.move(number, t).rule for t in lts.leaving(number)] == list(lts.labels[lts.leaving(number)])
        tree = Product(network, tree=True).explore(100_000)
        assert (decoded(tree), tree.transitions) == (states, len(states) - 1)
        largest = max(largest, len(states))
    assert largest > 30


def test_vectors_of_several_words_and_a_full_queue():
    sender = LTS.of([(0, "a", 0)])
    network = Network([sender], [Rule(0, Port(0, 1), push=Letter(0, 1000))], ["send"], [40])
    product = Product(network).explore(1000)
    assert product.states == 41
    assert product.contents(40) == [[1000] * 40]
    assert product.blocked().tolist() == [False] * 40 + [True]
    assert product.head(0).tolist() == [-1] + [1000] * 40


def test_a_monitor_moves_with_each_step_and_goes_on_after_the_last():
    system = LTS.of([(0, "a", 1), (0, "b", 2)])
    network = Network([system], [Rule(1, Port(0, 1)), Rule(2, Port(0, 2))], ["end", "a", "b"])
    edges = np.array([[1, False, 0, 0], [1, True, 2, 0]])
    allows = np.array([[False, True, False], [True, False, False]])
    monitor = Monitor(np.array([0, 1, 2], np.int32), edges, allows, [np.array([0, 2, 0])])
    product = Product(network, tree=True, monitor=monitor).explore(10)
    assert [column.tolist() for column in product.lts().graph] == [[0, 1, 2], [1, 3], [1, 1]]
    assert (product.local(0).tolist(), product.watcher().tolist()) == ([0, 1], [0, 1])
    assert product.fired(0).all()
    assert product.ready(np.array([0, 1], np.int32), np.array([0, 4, 8])).tolist() == [12, 0]


def test_confluent_moves_go_first_but_never_round_a_cycle():
    def size(silent):
        rules = [Rule(0, Port(0, 0), confluent=True), Rule(1, Port(1, 1))]
        product = Product(Network([LTS.of(silent), LTS.of([(0, "a", 1)])], rules, ["tau", "a"])).explore(100)
        assert product.lts().used_actions() == ["a"]
        return product.states

    assert size([(0, "tau", 1), (1, "tau", 2)]) == 4
    assert size([(0, "tau", 1), (1, "tau", 0)]) == 4


def test_a_state_with_more_moves_than_the_effort_allows_is_still_expanded():
    star = LTS.of([(0, "a", target) for target in range(1, 2000)])
    product = Product(Network([star], [Rule(1, Port(0, 1))], star.actions))
    product.advance(10_000, moves=10)
    assert product.states == 2000


def test_a_walk_finds_states_without_expanding_any():
    sender = LTS.of([(0, "a", 0)])
    product = Product(Network([sender], [Rule(0, Port(0, 1), push=Letter(0, 0))], ["send"], [1000]))
    for state in range(1000):
        (move,), cut = product.visit(state)
        assert (move.target, cut) == (state + 1, False)
    assert (product.visit(1000), product.expanded) == (([], True), 0)


def test_a_state_with_billions_of_steps_is_refused():
    star = LTS.of([(0, "a", 1)] * 50_000)
    with pytest.raises(LimitReached, match="one state has over"):
        Product(Network([star, star], [Rule(1, Port(0, 1), Port(1, 1))], star.actions)).explore(10)
