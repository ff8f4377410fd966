"""First looks and reduction, forced onto small networks, against plain checks of the rewritten terms."""

from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.ccs import explore, random_twins
from tests.oracles.plain import json_of
from tools import networks
from verify.api.commands import EQUIVALENCES, PREORDERS
from verify.graphs import reduction
from verify.model.tuning import tuned


def random_formula(random, depth):
    if depth == 0:
        return random.choice(["tt", "ff", "X"])
    if random.random() < 0.3:
        return (
            f"({random_formula(random, depth - 1)} {random.choice(['and', 'or'])} {random_formula(random, depth - 1)})"
        )
    modality = random.choice(["<<%s>>", "[[%s]]"] * 5 + ["<%s>", "[%s]"])
    return modality % random.choice(["a", "b", "tau", "-", "'a"]) + random_formula(random, depth - 1)


def questions(random):
    yield from ((verify.bisim, 2, {"equivalence": name}) for name in random.sample(EQUIVALENCES, 3))
    yield from ((verify.refines, 2, {"preorder": name}) for name in random.sample(PREORDERS, 3))
    fixed_point = f"X {random.choice(['min', 'max'])}= {random_formula(random, 2)};"
    yield verify.hml, 1, {"formula": f"{random_formula(random, 3)}; {fixed_point}"}
    yield verify.deadlock, 1, {}


def follows(lts, run):
    """The states in which the run's actions can end."""
    states = {lts.initial}
    for step in run.steps:
        leaving = (t for state in states for t in lts.leaving(state))
        states = {int(lts.targets[t]) for t in leaving if lts.actions[lts.labels[t]] == step.action}
    return states


@tuned(last_look=2)
def test_no_shortcut_changes_a_verdict_or_invents_a_run_from_seed_0(monkeypatch):
    first_to_end, verdicts = reduction._first_to_end, Counter()
    for seed in range(160):
        random = Random(seed)
        model, names = verify.parse(random_twins(random)), random.sample("LR", 2)
        plain = [explore(model.content, name, most=60) for name in names]
        if None in plain or plain[0].states < 4:
            continue
        thresholds = {"first_look": random.choice([0, 0, 1, 3, 8]), "most_inlined": random.choice([300, 300, 2])}
        monkeypatch.setattr(reduction, "_first_to_end", lambda searches, s=seed: first_to_end([searches[-(s % 2)]]))
        hide = ["b"] * (random.random() < 0.3 and "b" in plain[0].actions)
        for ask, count, options in questions(random):
            with tuned(**thresholds):
                result = ask(*(model[name] for name in names[:count]), hide=hide, **options)
            assert result.verdict == ask(*plain[:count], hide=hide, reduce=False, **options).verdict, (seed, options)
            verdicts[ask, result.verdict] += 1
            if not result.holds:
                assert json_of(result)["message"]
                runs = zip(plain, result.witness.runs, strict=False)
                assert all(follows(lts.hiding(hide + ["'b"] * len(hide)), run) for lts, run in runs), (seed, options)
    assert len(verdicts) == 8 and min(verdicts.values()) >= 10


def parsed(network):
    return verify.parse(network.ccs())


def test_a_refusal_of_a_reduced_network_ends_in_a_stable_state():
    options = {"preorder": "failures", "max_states": 10_000}
    assert verify.refines(parsed(networks.counter(30)), parsed(networks.pipeline(30)), **options)
    pair = verify.parse("One = put.(put.0 + get.One);" + networks.pipeline(30).ccs())
    result = verify.refines(pair["Start"], pair["One"], **options)
    assert (result.trace, result.refusal) == (["put", "put"], ["get", "put"])
    assert result.witness.runs[0].steps[-1].target.name.endswith("E27 | F28 | F29")


def test_a_divergence_of_a_reduced_network_is_a_loop_of_its_own_steps():
    spec, impl = parsed(networks.counter(12)), parsed(networks.alternating_bits(12))
    run = verify.refines(spec, impl, preorder="failures-divergences").witness.runs[1]
    loop = run.steps[run.loop :]
    assert len(loop) >= 6 and all(step.silent and step.places for step in loop)
    assert loop[-1].target == run.steps[run.loop - 1].target


@tuned(first_look=0)
def test_a_loop_of_a_reduced_network_is_repeated_until_it_closes():
    model = verify.parse("Start = A | 0; A = a.B; B = a.C; C = a.A;")
    (run,) = verify.hml(model, formula="X; X min= [[a]]X").witness.runs
    assert (run.loop, [step.target.name for step in run.steps]) == (0, ["B | 0", "C | 0", "A | 0"])


@pytest.mark.parametrize(("left_handed", "verdict"), [(0, "fails"), (1, "holds")])
@tuned(last_look=10_000)
def test_deadlock_of_a_table_too_large_to_search(left_handed, verdict):
    result = verify.deadlock(parsed(networks.philosophers(30, left_handed=left_handed)), max_states=100_000)
    assert result.verdict == verdict
    if not result.holds:
        assert all(f"P{seat}_1 " in result.witness.runs[0].steps[-1].target.name for seat in range(30))


@pytest.mark.parametrize(
    ("option", "hint"), [({"bound": 9}, "--max-states"), ({"ignore_guards": True}, "leave it out")]
)
def test_an_option_for_parties_is_refused_on_ccs(option, hint):
    with pytest.raises(verify.InputError, match=hint):
        verify.deadlock(verify.parse("P = a.P;"), **option)
