from random import Random

import pytest

import verify
from tests.oracles import compatibility as oracle
from verify.checks.compatibility import notions, verdict
from verify.checks.compatibility.labels import parameter_degree
from verify.model.tuning import tuned


def compat(first, second, **options):
    models = verify.parse(first.text("A"), "sts"), verify.parse(second.text("B"), "sts")
    return verify.compat(*models, matrix=True, **options)


def assert_agrees(result, expected):
    assert result.holds == expected["holds"]
    assert result.holds == (not result.mismatches)
    assert result.iterations == expected["iterations"]
    assert result.matrix.keys() == expected["matrix"].keys()
    for state, row in expected["matrix"].items():
        assert result.matrix[state] == pytest.approx(row, abs=1e-9)
    for field in ("global", "average"):
        assert getattr(result, field) == pytest.approx(expected[field], abs=1e-9)


def pair(seed):
    first, second = oracle.random_pair(Random(seed))
    return (first, second) if seed % 2 else (second, first)


@pytest.mark.parametrize("notion", ["ur", "uc"])
@pytest.mark.parametrize("seed", range(80))
def test_everything_agrees_with_the_definitions(seed, notion):
    assert_agrees(compat(*pair(seed), notion=notion), oracle.measure(*pair(seed), notion))


@pytest.mark.parametrize("notion", ["ur", "uc"])
@pytest.mark.parametrize("seed", range(100, 140))
def test_so_do_rounding_stopping_and_the_threshold(seed, notion):
    rounds, digits, threshold = 1 + seed % 9, [None, 1, 2, 3][seed % 4], 0.05 + seed % 7 / 7.1
    result = compat(*pair(seed), notion=notion, iterations=rounds, round=digits, threshold=threshold)
    assert_agrees(result, oracle.measure(*pair(seed), notion, threshold, iterations=rounds, digits=digits))


@pytest.mark.parametrize("notion", ["ur", "uc"])
def test_verdicts_agree_and_both_are_common_from_seed_0(notion):
    verdicts = [compat(*pair(seed), notion=notion, iterations=1).holds for seed in range(200)]
    assert verdicts == [oracle.compatible(*pair(seed), notion) for seed in range(200)]
    assert 40 < sum(verdicts) < 160


def test_the_generator_makes_silent_cycles():
    assert sum(len(oracle.collapsed(one)[0].states) < len(one.states) for s in range(140) for one in pair(s)) >= 4


def test_two_threads_give_the_same_matrix():
    alone = compat(*pair(5)).matrix
    with tuned(worth_a_thread=0):
        assert compat(*pair(5)).matrix == alone


@pytest.mark.parametrize("seed", range(40))
def test_unspecified_receptions_are_symmetric(seed):
    there, back = compat(*pair(seed)), compat(*pair(seed)[::-1])
    assert there.holds == back.holds
    assert getattr(there, "global") == pytest.approx(getattr(back, "global"), abs=1e-9)


def test_a_third_notion_is_one_definition_from_seed_0(monkeypatch):
    everything = (notions.EVERYTHING, notions.EVERYTHING)
    both_ways = notions.Notion("bidirectional complementarity", "each must match the other", everything, everything)
    monkeypatch.setitem(notions.NOTIONS, "uc", both_ways)
    for seed in range(60):
        first, second = pair(seed)
        expected = oracle.compatible(first, second, "uc") and oracle.compatible(second, first, "uc")
        assert compat(first, second, notion="uc").holds == expected


@pytest.mark.parametrize(
    ("ours", "theirs", "degree"),
    [
        ("", "", 1),
        ("a", "", 0),
        ("a", "b", 0),
        ("ab", "ab", 1),
        ("ab", "ba", 2 / 3),
        ("ab", "a", 13 / 18),
        ("ab", "cb", 5 / 6),
    ],
)
def test_parameter_degrees(ours, theirs, degree):
    assert parameter_degree(tuple(ours), tuple(theirs)) == pytest.approx(degree)


def sending(*steps, final="1"):
    """From `0 !a 1` and `0 ?a:xy 1`, where x and y are types."""
    rows = [step.split() for step in steps]
    labels = [(row[1][0], row[1][1], tuple(row[1][3:])) if row[1] != "tau" else None for row in rows]
    return oracle.service("0", final, [(row[0], label, row[2]) for row, label in zip(rows, labels, strict=True)])


def test_compatible_services_can_start_below_1():
    result = compat(sending("0 ?a 1", "0 ?b 1"), sending("0 !a 1"))
    assert result.holds
    assert result.matrix["0"]["0"] < 0.99
    assert getattr(result, "global") == 1


def test_incompatible_services_can_start_at_1():
    result = compat(sending("0 ?a:xyx 1"), sending("0 !a:xyy 1"))
    assert not result.holds
    assert result.matrix["0"]["0"] == 1
    endless = compat(sending("0 ?a 0", final=""), sending("0 !a 0", final=""))
    assert not endless.holds
    assert endless.matrix["0"]["0"] == 1


def test_pairs_that_can_deadlock_keep_their_score(specs):
    result = verify.compat(specs / "medical/server2.sts", specs / "medical/client.sts", matrix=True)
    assert not result.holds
    assert result.matrix["s1"]["c1"] > 0.7


def test_complementarity_jumps_only_from_exactly_1():
    server, client = sending("0 ?a 1", "0 ?b 2", final="12"), sending("0 !a 1")
    assert compat(server, client, notion="uc").matrix["0"]["0"] == 1
    nearly = compat(sending("0 ?a:xx 1", "0 ?b 2", final="12"), sending("0 !a:x 1"), notion="uc")
    # Without the jump the spare ?b halves the match of 11/12, where a continuous measure would lose a twelfth.
    assert nearly.matrix["0"]["0"] == pytest.approx((2 + 11 / 12 * nearly.matrix["1"]["1"] / 2) / 3, abs=1e-5)


def test_states_on_a_silent_cycle_share_a_row():
    result = compat(sending("0 tau 2", "2 tau 0", "2 ?a 1"), sending("0 !a 1"))
    assert result.holds
    assert result.matrix["0"] == result.matrix["2"]


def test_a_matrix_past_the_limit_is_refused_before_any_table_is_made(monkeypatch):
    monkeypatch.setattr(verdict.labels, "compare", None)
    chain = oracle.service(0, [5001], [(i, ("!", "a", ()), i + 1) for i in range(5001)])
    with pytest.raises(verify.InputError, match="5,002 by 5,002 states, and at most 25,000,000"):
        compat(chain, chain)


def test_the_state_limit_gives_unknown():
    result = compat(sending("0 ?a 2", "2 ?a 1"), sending("0 !a 2", "2 !a 1"), max_states=2)
    assert result.verdict == "unknown"
    assert "--max-states" in result.message


def test_millions_of_pairs():
    sender, receiver = (oracle.service(0, [1500], [(i, (way, "a", ()), i + 1) for i in range(1500)]) for way in "!?")
    result = verify.compat(verify.parse(sender.text("A"), "sts"), verify.parse(receiver.text("B"), "sts"), iterations=1)
    assert result.holds
    assert result.average == 1
