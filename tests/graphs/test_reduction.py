from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.hml import satisfies
from tests.oracles.plain import json_of
from tests.oracles.systems import steps
from tools import networks
from verify.graphs import reduction
from verify.graphs.quotient import Bisimilarity
from verify.logics.mu import reader as hml
from verify.model.settings import Settings
from verify.model.tuning import tuned
from verify.systems.spaces import exploration


def random_machines(random):
    """Sparse machines that mostly talk to each other, so that there is something to reduce."""
    actions = ["a", "b", "tau", *"xyz", "'x", "'y", "'z", "u", "'u"]
    return [
        {
            f"M{i}_{s}": [
                (random.choice(actions), f"M{i}_{random.randrange(3)}") for _ in range(random.choice([1, 1, 1, 2, 3]))
            ]
            for s in range(3)
        }
        for i in range(random.randint(2, 4))
    ]


def random_networks(random):
    machines = random_machines(random)
    other = [dict(machine) for machine in reversed(machines)]
    for state in random.sample(list(other[0]), random.randint(0, 3)):
        action, target = random.choice(other[0][state])
        other[0][f"Via{state}"] = [(random.choice(["tau", "a"]), target)]
        other[0][state] = [*other[0][state][random.randint(0, 1) :], (action, f"Via{state}")]
    return [verify.parse(networks.Network(m).ccs(), path=name) for m, name in ((machines, "left"), (other, "right"))]


def is_run(lts, run):
    moves, states = steps(lts), {lts.initial}
    for step in run.steps:
        states = {t for s in states for a, t in moves[s] if a == step.action and lts.state(t).name == step.target.name}
    return bool(states)


@pytest.mark.parametrize("search", ["whole", "pairwise"])
@pytest.mark.parametrize("equivalence", ["strong", "weak", "branching", "divergence-branching"])
@tuned(first_look=0)
def test_reduced_and_unreduced_checks_agree_from_seed_0(equivalence, search, monkeypatch):
    first_to_end = reduction._first_to_end
    monkeypatch.setattr(reduction, "_first_to_end", lambda searches: first_to_end([searches[-(search == "pairwise")]]))
    verdicts = Counter()
    for seed in range(100):
        left, right = random_networks(Random(seed))
        options = {"hide": ["b"]} if seed % 2 and "b" in left.lts().actions else {}
        result = verify.bisim(left, right, equivalence=equivalence, **options)
        assert result.verdict == verify.bisim(left, right, equivalence=equivalence, reduce=False, **options).verdict, (
            seed
        )
        verdicts[result.verdict] += 1
        if not result.holds:
            spaces, formula = [model.lts(**options) for model in (left, right)], hml.parse(result.formula)
            assert [satisfies(lts, formula) for lts in spaces] == [True, False], seed
            assert all(map(is_run, spaces, result.witness.runs)), seed
            assert json_of(result)["message"]
    assert min(verdicts["holds"], verdicts["fails"]) >= 10


@pytest.mark.parametrize("relation", ["strong", "branching", "divergence-branching"])
def test_a_reduced_network_is_bisimilar_to_the_whole_from_seed_0(relation):
    shrunk = 0
    for seed in range(300):
        model = verify.parse(networks.Network(random_machines(Random(seed))).ccs())
        whole, reduced = model.lts(), exploration(model, Settings()).reduced(Bisimilarity(relation), lambda _: False)
        assert verify.bisim(whole, reduced, equivalence=relation), seed
        shrunk += reduced.states < whole.states
    assert shrunk > 15


def test_parts_that_start_in_different_states_of_one_machine():
    model = verify.parse(
        f"On = down.Off; Off = up.On; Mixed = On{' | Off' * 13}; Turned = {'Off | ' * 13}On; All = On{' | On' * 13}"
        f"; Count0 = up.Count1; Count14 = down.Count13;"
        + "".join(f"Count{n} = up.Count{n + 1} + down.Count{n - 1};" for n in range(1, 14))
    )
    for network, count in (("Mixed", 1), ("Turned", 1), ("All", 14)):
        space = exploration(model[network], Settings())
        assert verify.bisim(space.reduced(Bisimilarity.STRONG, lambda _: False), model[f"Count{count}"])
    assert verify.bisim(model["Mixed"], model["Turned"])
    assert not verify.bisim(model["Mixed"], model["All"], equivalence="congruence")


@tuned(first_look=0)
def test_a_cycle_of_confluent_steps_does_not_starve_the_others():
    busy = verify.parse("Start = (A | B | go.0) \\ {x, y}; A = x.y.A; B = 'x.'y.B;")
    assert verify.bisim(busy, verify.parse("P = go.0;"))


def test_networks_that_no_flat_search_could_finish():
    pipeline, scheduler = (verify.parse(family(40).ccs()) for family in (networks.pipeline, networks.scheduler))
    assert verify.bisim(verify.parse(networks.counter(40).ccs()), pipeline)
    assert verify.bisim(verify.parse(networks.cycle(range(40)).ccs()), scheduler)
    assert (
        verify.bisim(verify.parse(networks.counter(40).ccs()), pipeline, reduce=False, max_states=10**5).verdict
        == "unknown"
    )
    result = verify.bisim(verify.parse(networks.counter(39).ccs()), pipeline)
    assert [step.action for step in result.witness.runs[1].steps if not step.silent] == ["put"] * 39
    assert all(step.places for step in result.witness.runs[1].steps)


def test_a_shallow_difference_is_found_in_an_infinite_process():
    grows = verify.parse("Grows = a.(Grows | b.0);")
    assert verify.bisim(grows, verify.parse("P = a.(a.P + b.P);")).verdict == "fails"
    assert verify.hml(grows, formula="<a><a><b><b>tt and [b]ff")
    assert verify.hml(grows, formula="X; X max= <a>tt and [-]X", max_states=50_000).verdict == "unknown"
