from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import verify
from tests.oracles import bisimulation as twin
from tests.oracles.hml import satisfies
from tests.oracles.systems import build, random_pair
from tools import networks, systems
from verify.checks.bisimulation import attacker, counterexample
from verify.logics.mu import reader as hml
from verify.model.approximation import Gap
from verify.model.errors import InternalError
from verify.model.modal import Op

RELATIONS = ["strong", "weak", "branching", "divergence-weak", "divergence-branching", "congruence"]


def depth(formula, node):
    operands = [depth(formula, n) for n in (formula.lefts[node], formula.rights[node]) if n >= 0]
    return max(operands, default=0) + (formula.kinds[node] >= 0)


def both(left, right):
    return verify.parse(left, path="left.ccs"), verify.parse(right, path="right.ccs")


@pytest.mark.parametrize("equivalence", RELATIONS)
@pytest.mark.parametrize("first_seed", range(0, 1200, 300))
def test_verdicts_and_formulas_agree_with_the_definition(equivalence, first_seed):
    verdicts = Counter()
    for seed in range(first_seed, first_seed + 300):
        left, right = random_pair(Random(seed), finals=seed % 4 == 0)
        result = verify.bisim(left, right, equivalence=equivalence)
        assert result.holds == twin.bisimilar(left, right, equivalence), seed
        verdicts[result.verdict] += 1
        if not result.holds:
            formula = hml.parse(result.formula)
            assert satisfies(left, formula) and not satisfies(right, formula), seed
            assert result.to_json()["witness"]["runs"][0]["system"] == "left"
    assert min(verdicts["holds"], verdicts["fails"]) > 45


@pytest.mark.parametrize("equivalence", ["strong", "weak"])
def test_no_shallower_formula_separates_the_two_from_seed_0(equivalence):
    depths = Counter()
    for seed in range(400):
        left, right = random_pair(Random(seed), most_states=8)
        if not (result := verify.bisim(left, right, equivalence=equivalence)).holds:
            formula = hml.parse(result.formula)
            depths[depth(formula, formula.root)] += 1
            assert depth(formula, formula.root) == twin.fewest_moves(left, right, equivalence == "weak"), seed
    assert max(depths) >= 3


@pytest.mark.parametrize("equivalence", ["weak", "branching"])
def test_formulas_use_only_operators_that_the_relation_preserves_from_seed_0(equivalence):
    for seed in range(300):
        if not (result := verify.bisim(*random_pair(Random(seed)), equivalence=equivalence)).holds:
            ops = set(hml.parse(result.formula).ops)
            assert not ops & {Op.DIAMOND, Op.BOX}
            assert equivalence == "branching" or Op.UNTIL not in ops


def test_a_failure_gives_the_run_the_offers_and_both_lines():
    result = verify.bisim(*both("A = order.\npay.0;", "B = order.tau.\n\ncancel.0;"))
    left, right = result.witness.runs
    assert result.witness.kind == "trace"
    assert [step.action for step in left.steps] == [step.action for step in right.steps] == ["order"]
    assert [[step.action for step in run.offers] for run in (left, right)] == [["pay"], ["cancel"]]
    assert [str(place) for place in result.witness.findings[0].places] == ["left.ccs:2", "right.ccs:3"]


def test_where_no_run_separates_the_two_the_choice_is_shown():
    result = verify.bisim(*both("Late = a.(b.0 + c.0);", "Early = a.b.0\n + a.c.0;"))
    assert result.witness.kind == "game"
    assert "right.ccs can do a and so enter [b.0]." in result.message
    assert "If left.ccs follows into [b.0 + c.0], then left.ccs can do c, and right.ccs cannot." in result.message


def test_a_run_shows_its_own_line_when_another_line_has_the_same_term():
    result = verify.bisim(*both("A = a.c.d.0\n + b.c.d.0;", "B = a.c.d.0 + b.c.0;"))
    assert [step.places[0].line for step in result.witness.runs[0].steps] == [2, 2]


def test_final_marks_count_only_when_both_sides_have_them_from_seed_3():
    left, right = random_pair(Random(3), finals=True)
    flipped = replace(left, final=~left.final)
    assert not verify.bisim(left, flipped, equivalence="strong")
    assert "not compared" in verify.bisim(left, replace(flipped, final=None), equivalence="strong").message
    assert verify.bisim(left, replace(flipped, final=None), equivalence="strong")
    assert right.final is not None


def test_a_system_that_was_cut_short_is_never_equivalent_from_seed_1():
    left, _ = random_pair(Random(1))
    assert verify.bisim(left, replace(left, dropped=(Gap("a queue was full"),))).verdict == "unknown"


@pytest.mark.parametrize("equivalence", ["strong", "weak", "branching"])
def test_a_witness_of_twenty_thousand_steps(equivalence):
    chain = [(i, "a", i + 1) for i in range(20_000)]
    result = verify.bisim(verify.LTS.of(chain), verify.LTS.of([*chain, (20_000, "b", 0)]), equivalence=equivalence)
    assert len(result.witness.runs[0].steps) == 20_000
    assert "steps left out" in result.message
    assert len(result.message) < 5000


def test_a_dense_silent_closure_is_refined_in_slices():
    table = verify.parse(networks.philosophers(9).ccs()).lts()
    assert verify.bisim(table, systems.with_shortcuts(table))
    result = verify.bisim(table, verify.parse(networks.philosophers(9, left_handed=1).ccs()))
    assert result.witness.kind == "game"
    assert len(result.formula) < 200


@pytest.mark.parametrize("equivalence", RELATIONS)
def test_formulas_separate_systems_with_many_answers_from_seed_0(equivalence):
    games = 0
    for seed in [*range(200), 1157, 1333, 1504]:  # In the last three, the order of pruning matters.
        left, right = random_pair(Random(seed), most_states=60)
        if not (result := verify.bisim(left, right, equivalence=equivalence)).holds:
            formula = hml.parse(result.formula)
            assert satisfies(left, formula) and not satisfies(right, formula), seed
            games += result.witness.kind == "game"
    assert games >= 3


def deterministic_pair(random, finals):
    """A system with no choice, and a two-fold unfolding of it with up to one step changed."""
    states, actions = random.randint(2, 8), ["a", "b", "tau"][: random.choice([2, 2, 3])]
    rows = [(s, a, random.randrange(states)) for s in range(states) for a in actions if random.random() < 0.75]
    unfolded = [(s + copy, a, t + random.choice([0, states])) for copy in (0, states) for s, a, t in rows]
    if unfolded:
        source, action, _ = unfolded.pop(random.randrange(len(unfolded)))
        unfolded += [(source, action, random.randrange(states))] * random.choice([0, 1, 1, 2])
    final = {s + copy for s in range(states) if random.random() < 0.2 for copy in (0, states)} if finals else None
    return build(rows, states, final, "left"), build(unfolded, 2 * states, final, "right")


@pytest.mark.parametrize("equivalence", ["strong", "weak", "branching"])
def test_systems_without_choice_part_after_a_shortest_run_from_seed_0(equivalence):
    lengths = Counter()
    for seed in range(300):
        left, right = deterministic_pair(Random(seed), finals=seed % 3 == 0)
        result = verify.bisim(left, right, equivalence=equivalence)
        assert result.holds == twin.bisimilar(left, right, equivalence), seed
        if not result.holds:
            formula = hml.parse(result.formula)
            assert satisfies(left, formula) and not satisfies(right, formula), seed
            if equivalence != "branching" and seed % 3:
                assert depth(formula, formula.root) == twin.fewest_moves(left, right, equivalence == "weak"), seed
        lengths[0 if result.holds else depth(formula, formula.root)] += 1
    assert lengths[0] > 60 and sum(count for length, count in lengths.items() if length > 3) > 15


def test_a_formula_that_an_evaluator_helped_to_build_is_confirmed_by_another(monkeypatch):
    """This evaluator says that every part tells all the other answers apart, and that the whole is right."""
    left, right = verify.parse("A = a.(b.0 + c.0) + a.b.0 + a.c.0"), verify.parse("A = a.b.0 + a.c.0")
    assert verify.bisim(left, right).verdict == "fails"
    monkeypatch.setattr(attacker, "holds_at", lambda lts, formula, states: np.zeros(len(states), np.bool_))
    monkeypatch.setattr(counterexample, "holds_at", lambda lts, formula, states: [lts.transitions > 4])
    with pytest.raises(InternalError, match="does not separate"):
        verify.bisim(left, right)
