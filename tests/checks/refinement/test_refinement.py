from collections import Counter
from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import verify
from tests.oracles import bisimulation, preorders
from tests.oracles.hml import satisfies
from tests.oracles.plain import json_of
from tests.oracles.systems import build, random_pair, triples
from tools import networks
from verify.api.commands import PREORDERS
from verify.checks.refinement import search
from verify.checks.refinement.spectrum import IMPLIES
from verify.checks.refinement.verdicts import check_equivalence, check_refinement
from verify.logics.mu import reader as hml
from verify.model.errors import LimitReached
from verify.model.tuning import tuned

TWO_WAY = ["trace", "weak-trace", "simulation", "weak-simulation"]


def choosing_early(random, lts):
    """The same traces, but one state's steps are dealt out between two copies of it."""
    rows, state, copy = triples(lts), random.randrange(lts.states), lts.states
    rows += [(s, a, copy) for s, a, t in rows if t == state]
    rows = [(copy if s == state != 0 and random.random() < 0.5 else s, a, t) for s, a, t in rows]
    final = None if lts.final is None else {s for s in range(lts.states) if lts.final[s]}
    return build(rows, copy + 1, final, lts.name)


def pair(seed):
    random = Random(seed)
    left, right = random_pair(random, most_states=7, finals=seed % 4 == 0)
    if seed % 3 == 0:
        right = choosing_early(random, choosing_early(random, right))
    if seed % 2 == 0:
        extra = [(random.randrange(min(2, right.states)), random.choice("ab"), random.randrange(right.states))]
        right = replace(verify.LTS.of(triples(right) + extra, states=right.states), final=right.final, name="right")
    return (left, right) if random.random() < 0.5 else (right, left)


def both(spec, impl):
    return verify.parse(spec, path="spec.ccs"), verify.parse(impl, path="impl.ccs")


@pytest.mark.parametrize("preorder", PREORDERS)
def test_preorders_agree_with_their_definitions_from_seed_0(preorder):
    verdicts = Counter()
    for seed in range(300):
        spec, impl = pair(seed)
        result = verify.refines(spec, impl, preorder=preorder, reduce=seed % 5 != 0)
        assert result.holds == preorders.refines(spec, impl, preorder), seed
        verdicts[result.verdict] += 1
        fields = json_of(result)
        if "formula" in fields:
            formula = hml.parse(result.formula)
            assert satisfies(spec, formula) and not satisfies(impl, formula), seed
        elif not result.holds:
            traces = preorder.replace("simulation", "trace")
            assert len(result.trace) == preorders.shortest_fault(spec, impl, traces), seed
            for run in result.witness.runs:
                shown = [step.action for step in run.steps if not step.silent or preorder in ("trace", "simulation")]
                assert shown == result.trace, seed
    assert min(verdicts["holds"], verdicts["fails"]) > 20


@pytest.mark.parametrize("equivalence", PREORDERS)
def test_equivalences_agree_with_their_definitions_from_seed_1000(equivalence):
    verdicts = Counter()
    for seed in range(1000, 1200):
        left, right = pair(seed)
        result = verify.bisim(left, right, equivalence=equivalence)
        assert result.holds == preorders.equivalent(left, right, equivalence), seed
        verdicts[result.verdict] += 1
        if "formula" in json_of(result):
            assert satisfies(left, hml.parse(result.formula)) and not satisfies(right, hml.parse(result.formula))
    assert min(verdicts["holds"], verdicts["fails"]) > 30


@pytest.mark.parametrize("preorder", ["trace", "weak-trace", "failures"])
def test_large_antichains_agree_with_the_subset_construction_from_seed_0(preorder):
    """A one-state implementation meets many sets of a dense specification, so its nodes need their index."""
    verdicts = Counter()
    anything = build([(0, "a", 0), (0, "b", 0)], 1, name="anything")
    for seed in range(60):
        random = Random(seed)
        rows = [(random.randrange(14), random.choice("ab"), random.randrange(14)) for _ in range(46)]
        spec = build([*rows, (0, "a", 1), (0, "b", 2), (3, "tau", 4)], 14, name="spec")
        result = verify.refines(spec, anything, preorder=preorder)
        assert (None if result.holds else len(result.trace)) == preorders.shortest_fault(spec, anything, preorder), seed
        verdicts[result.verdict] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 5


def test_finer_relations_imply_coarser_ones_and_the_finest_is_reported_from_seed_2000():
    strict = Counter()
    for seed in range(2000, 2150):
        left, right = pair(seed)
        holding = [
            name
            for name in IMPLIES
            if (preorders.equivalent if name in TWO_WAY else bisimulation.bisimilar)(left, right, name)
        ]
        for name in holding:
            assert set(IMPLIES[name]) <= set(holding), (seed, name)
        strict.update(
            (name, other) for name in IMPLIES if name not in holding for other in {*IMPLIES[name]} & {*holding}
        )
        finest = [name for name in holding if not any(name in IMPLIES[finer] for finer in holding)]
        for name in Random(seed).sample(list(IMPLIES), 3):
            result = verify.bisim(left, right, equivalence=name)
            assert result.holds == (name in holding) and (result.holds or result.finest == finest), (seed, name)
    assert len(strict) >= 10


def test_implications_between_the_preorders_from_seed_3000():
    for seed in range(3000, 3100):
        spec, impl = pair(seed)
        holds = {name: verify.refines(spec, impl, preorder=name).holds for name in PREORDERS}
        assert holds["simulation"] <= holds["trace"] <= holds["weak-trace"], seed
        assert holds["simulation"] <= holds["weak-simulation"] <= holds["weak-trace"], seed
        assert holds["failures"] <= holds["weak-trace"], seed
        if verify.bisim(spec, impl, equivalence="divergence-weak"):
            assert holds["failures"] and holds["failures-divergences"], seed


def test_a_trace_shows_both_runs_and_both_lines():
    result = verify.refines(*both("S = order.\npay.0;", "I = order.tau.\n\n(cancel.0 + pay.0);"))
    assert (result.witness.kind, result.trace, result.action) == ("trace", ["order"], "cancel")
    assert [run.system for run in result.witness.runs] == ["spec.ccs", "impl.ccs"]
    assert "After order, impl.ccs can do cancel, and spec.ccs cannot." in result.message
    assert [str(place) for place in result.witness.findings[0].places] == ["impl.ccs:3", "spec.ccs:2"]


def test_a_refusal_names_what_each_stable_state_of_the_specification_would_accept():
    result = verify.refines(*both("S = a.(b.0 + d.0) + a.(c.0 + d.0);", "I = a.d.0;"), preorder="failures")
    assert (result.witness.kind, result.trace, result.refusal) == ("refusal", ["a"], ["b", "c"])
    assert "In [b.0 + d.0] it can do b." in result.message


def test_a_specification_that_only_spins_has_no_stable_failure():
    spec, impl = both("S = tau.S;", "I = 0;")
    assert "can only go on silently" in verify.refines(spec, impl, preorder="failures").message
    assert "allows anything" in verify.refines(spec, impl, preorder="failures-divergences").message


def test_a_divergence_is_a_run_with_a_loop():
    spec, impl = both("S = a.b.0;", "I = a.J; J = tau.tau.J + b.0;")
    result = verify.refines(spec, impl, preorder="failures-divergences")
    run = result.witness.runs[1]
    assert (result.witness.kind, run.loop, [step.action for step in run.steps]) == (
        "divergence",
        1,
        ["a", "tau", "tau"],
    )
    assert "only --preorder failures-divergences sees" in verify.refines(spec, impl, preorder="failures").message


@pytest.mark.parametrize("preorder", ["simulation", "weak-simulation"])
def test_a_game_shows_how_each_answer_fails(preorder):
    result = verify.refines(*both("S = a.b.0 + a.c.0;", "I = a.(b.0 + c.0);"), preorder=preorder)
    assert result.witness.kind == "game"
    assert "If spec.ccs follows into [b.0], then impl.ccs can do c, and spec.ccs cannot." in result.message
    assert "If spec.ccs follows into [c.0], then impl.ccs can do b, and spec.ccs cannot." in result.message


def test_a_final_mark_ends_a_trace_and_constrains_nothing_after_it():
    spec = build([(0, "a", 1), (0, "a", 2), (2, "b", 3)], 4, {1, 3}, "spec")
    impl = build([(0, "a", 1), (1, "b", 2)], 3, {1, 2}, "impl")
    assert verify.bisim(spec, impl, equivalence="trace")
    early = replace(impl, final=impl.final | True)
    assert "At the start, impl can be final, and spec cannot." in verify.refines(spec, early).message
    assert verify.refines(replace(spec, final=None), early)


def test_stopping_where_the_specification_is_final_is_a_refusal():
    spec, impl = (build([(0, "a", 1)], 2, final, name) for final, name in (({1}, "spec"), (set(), "impl")))
    assert "never reaches a final state" in verify.refines(spec, impl).message
    assert "refuses to be final" in verify.refines(spec, impl, preorder="failures").message


def test_an_implementation_that_does_nothing_refines_with_a_caveat():
    result = verify.refines(*both("S = a.b.S;", "I = 0;"))
    assert result.holds and "impl.ccs never does a and b, which spec.ccs can do." in result.message


def ring(size, extra=()):
    return verify.LTS.of([*((i, "a", (i + 1) % size) for i in range(size)), *extra])


@pytest.mark.parametrize("preorder", PREORDERS)
def test_a_search_that_meets_the_limit_is_unknown(preorder):
    spec, impl = ring(301), ring(300)
    assert verify.refines(spec, impl, preorder=preorder, reduce=False).holds
    result = verify.refines(spec, impl, preorder=preorder, max_states=1000, reduce=False)
    assert result.verdict == "unknown" and "--max-states" in result.message


def test_antichains_avoid_the_subset_construction():
    """Determinised, this specification has 2 ** 40 states."""
    guess = [(0, "a", 0), (0, "b", 0), (0, "a", 1), *((i, x, i + 1) for i in range(1, 40) for x in "ab"), (40, "c", 0)]
    assert verify.refines(verify.LTS.of(guess), verify.LTS.of([(0, "a", 0), (0, "b", 0)]), max_states=1000)


@pytest.mark.parametrize("preorder", PREORDERS)
def test_a_witness_of_twenty_thousand_steps(preorder):
    result = verify.refines(ring(20_001), ring(20_001, [(20_000, "b", 0)]), preorder=preorder)
    assert len(result.trace) == len(result.witness.runs[1].steps) == 20_000
    assert len(result.message) < 5000


def test_a_game_of_five_thousand_moves():
    stem = [(i + 4, "a", i + 5) for i in range(5000)]
    late, early = [(5004, "a", 1), (1, "b", 0), (1, "c", 0)], [(5004, "a", 1), (5004, "a", 2), (1, "b", 0), (2, "c", 0)]
    result = verify.refines(*(verify.LTS.of(stem + end, initial=4) for end in (early, late)), preorder="simulation")
    assert result.witness.kind == "game" and len(result.witness.runs[0].steps) == 5001


@pytest.mark.parametrize("preorder", PREORDERS)
@tuned(turn=1, patience=0)
def test_the_searches_that_join_a_hard_one_keep_the_verdict_from_seed_4000(preorder):
    verdicts = Counter()
    for seed in range(4000, 4150):
        spec, impl = pair(seed)
        verdicts[holds := verify.refines(spec, impl, preorder=preorder).holds] += 1
        assert holds == preorders.refines(spec, impl, preorder), seed
        if preorder in TWO_WAY:
            assert verify.bisim(spec, impl, equivalence=preorder).holds == preorders.equivalent(spec, impl, preorder)
    assert min(verdicts[True], verdicts[False]) > 15


@pytest.mark.parametrize("preorder", PREORDERS)
def test_an_infinite_process_is_refuted_from_its_first_states(preorder):
    finite, grows = "S = a.b.S;", "G = a.(G | b.0);"
    assert verify.refines(*both(finite, grows), preorder=preorder).verdict == "fails"
    expected = "fails" if preorder.startswith("failures") else "holds"
    assert verify.refines(*both(grows, "I = a.b.a.0;"), preorder=preorder).verdict == expected
    if preorder in TWO_WAY:
        assert verify.bisim(*both(grows, finite), equivalence=preorder).verdict == "fails"


@pytest.mark.parametrize("preorder", PREORDERS)
def test_partly_explored_systems_give_the_right_verdict_or_none_from_seed_5001(preorder):
    def cut(lts, random):
        unexplored = np.array([random.random() < 0.2 for _ in range(lts.states)])
        part = verify.LTS.of([row for row in triples(lts) if not unexplored[row[0]]], states=lts.states)
        return replace(part, initial=lts.initial, unexplored=unexplored) if unexplored.any() else lts

    verdicts = Counter()
    for seed in range(5001, 5400, 2):
        systems, random = pair(seed), Random(seed)
        questions = [(check_refinement, preorders.refines), (check_equivalence, preorders.equivalent)]
        for check, definition in questions[: 1 + (preorder in TWO_WAY)]:
            with suppress(LimitReached):
                verdict = check(*(cut(lts, random) for lts in systems), search.Preorder(preorder), max_states=1000)
                assert (verdict.outcome == "holds") == definition(*systems, preorder), seed
                verdicts[verdict.outcome] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 5


def test_one_choice_of_values_says_nothing_of_the_finest_equivalence():
    head = "condition Rich\ninitial 0\nfinal 3\n"
    late = head + "0 -> 1 : !a [Rich]\n1 -> 3 : !b\n1 -> 3 : !c\n0 -> 3 : !d [not Rich]"
    early = head + "0 -> 1 : !a [Rich]\n0 -> 2 : !a [Rich]\n1 -> 3 : !b\n2 -> 3 : !c\n0 -> 3 : !e [not Rich]"
    result = verify.bisim(*(verify.parse(text, "gfsa", path="P") for text in (late, early)))
    assert result.verdict == "fails" and "finest" not in result.to_json()


def test_a_reduced_network_claims_only_coarser_equivalences():
    """The branching quotients of these two are simulation equivalent, which they themselves are not."""
    cells = networks.pipeline(14).ccs().replace("Start =", "Pipe =")
    left, right = both(f"{cells}Start = Pipe | a.(b.0 + c.0);", f"{cells}Start = Pipe | tau.(a.(b.0 + c.0) + a.b.0);")
    assert verify.bisim(left, right, equivalence="weak-simulation")
    result = verify.bisim(left, right, equivalence="weak")
    assert result.verdict == "fails" and result.to_json().get("finest") in (None, ["weak-simulation"])


@pytest.mark.parametrize("preorder", ["trace", "simulation"])
def test_deterministic_systems_that_do_not_walk_side_by_side_are_reduced_after_all(preorder):
    spec = ring(3001, [(state, "b", state) for state in range(3001)])
    assert verify.refines(spec, ring(3000), preorder=preorder, max_states=100_000)
