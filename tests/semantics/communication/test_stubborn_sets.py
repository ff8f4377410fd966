"""The reduced search beside the full one, which `test_interaction` holds against the definition."""

from collections import Counter
from functools import partial
from random import Random
from unittest.mock import Mock

import pytest

import verify
from tests.oracles.interaction import atoms_of, concurrent_sample, random_formula, random_sample, spelled
from tests.oracles.plain import message_of
from tools import protocols
from verify.kernels.graph import components
from verify.logics.ltl.reader import parse
from verify.logics.ltl.stuttering import is_stutter_invariant
from verify.model.tuning import tuned


@pytest.fixture
def always_reduced():
    """Even small systems are reduced, and no plain search for a loop can cover up a mistake."""
    with tuned(searched_in_full=0, loop_search=0):
        yield


def samples(seed, count):
    for random in map(Random, range(seed, seed + count)):
        sample = (concurrent_sample if random.random() < 0.8 else random_sample)(random)
        queues = random.choice(["none", "mailbox", "pairwise", "unordered"])
        yield random, sample, {"queues": queues} | ({} if queues == "none" else {"bound": 2})


def both(ask, sample, options):
    """Reduction may avoid the full queue that leaves the other search undecided."""
    model = sample.model()
    reduced, full = ask(model, **options), ask(model, reduce=False, **options)
    if full.verdict == "unknown" != reduced.verdict:
        wider = ask(model, reduce=False, max_states=20_000, **options | {"bound": 4})
        assert wider.verdict in ("unknown", reduced.verdict), (sample.text(), options)
    else:
        assert reduced.verdict == full.verdict, (sample.text(), options, ask)
    return reduced, full


def remarks(result):
    return message_of(result).partition("Keep in mind")[2].partition("Assumed")[0]


def line_with(text, result):
    return [line for line in message_of(result).splitlines() if text in line]


@pytest.mark.usefixtures("always_reduced")
def test_deadlock_and_termination_keep_their_verdicts_and_shortest_runs(seed=0, count=50):
    seen = Counter()
    for _, sample, options in samples(seed, count):
        for ask in (verify.deadlock, verify.terminates, partial(verify.terminates, every_run=True)):
            reduced, full = both(ask, sample, options)
            seen[full.verdict] += 1
            if full.holds and "outgrow" not in message_of(full) and "multiparty" not in message_of(full):
                assert remarks(reduced) == remarks(full)
                seen["smaller"] += reduced.states < full.states
            elif full.verdict == "fails" and full.witness.kind != "loop":
                assert len(reduced.witness.runs[0].steps) == len(full.witness.runs[0].steps), sample.text()
                assert line_with("the shortest takes", reduced) == line_with("the shortest takes", full)
    assert min(seen["holds"], seen["fails"], seen["smaller"]) > count / 4, seen


@pytest.mark.usefixtures("always_reduced")
def test_formulas_keep_their_verdicts_and_shortest_bad_beginnings(seed=0, count=50):
    seen = Counter()
    for random, sample, options in samples(seed, count):
        formulas = (spelled(random_formula(random, atoms_of(sample), unary="!FGFG")) for _ in range(1000))
        for fair in (False, False, True):
            formula = next(f for f in formulas if is_stutter_invariant(parse(f), final_is_last=True))
            reduced, full = both(partial(verify.ltl, formula=formula, fair=fair), sample, options)
            seen[full.verdict] += 1
            if line_with("is broken", reduced) and line_with("is broken", full):
                assert line_with("is broken", reduced) == line_with("is broken", full), (sample.text(), formula)
                seen["beginning"] += 1
    assert min(seen["holds"], seen["fails"], seen["beginning"]) > count / 4, seen


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("G (a -> F b)", True),
        ("!a U b", True),
        ("G (P@0 -> P@0 U Q@1)", True),
        ("G F a -> G (b -> !a W c)", True),
        ("G !deadlock", True),
        ("a", False),
        ("F G a", False),
        ("G (a -> a U b)", False),
        ("P@0 U a", False),
        ("G (P@0 -> X P@1)", False),
        ("F final", False),
    ],
)
def test_which_formulas_cannot_count_idle_steps(formula, expected):
    assert is_stutter_invariant(parse(formula), final_is_last=False) == expected


@pytest.mark.parametrize(("family", "size"), [(protocols.election, 9), (protocols.commit, 8)])
def test_a_deep_deadlock_is_found_in_few_states(family, size):
    options = {"queues": "pairwise", "bound": size, "max_states": 100_000}
    model = verify.parse(family(size, faulty=True), "gfsa")
    assert verify.deadlock(model, **options).verdict == "fails"
    assert verify.info(model, **options).verdict == "unknown"


def test_a_long_relay_is_searched_one_order_at_a_time():
    for faulty in (False, True):
        model = verify.parse(protocols.relay(70, 3, faulty=faulty), "gfsa")
        assert verify.deadlock(model, queues="pairwise", max_states=50_000).verdict == ("fails" if faulty else "holds")


@pytest.mark.usefixtures("always_reduced")
def test_no_final_configuration_is_stepped_past():
    text = "".join(f"party {name}\ninitial 0\nfinal 1\n0 -> 1 : tau\n1 -> 2 : tau\n" for name in "PQ")
    assert verify.ltl(verify.parse(text, "gfsa"), formula="G !final").verdict == "fails"


@pytest.mark.usefixtures("always_reduced")
def test_fairness_by_rendezvous_depends_on_the_order_of_steps():
    """R is unable to move only while both of the others are in state 1."""
    busy = "initial 0\n0 -> 1 : tau\n1 -> 2 : tau\n2 -> 0 : tau\n0 -> 0 : R!m\n2 -> 2 : R!m\n"
    text = f"party P\n{busy}party Q\n{busy}party R\ninitial 0\n0 -> 0 : P?m\n0 -> 0 : Q?m\n"
    assert verify.ltl(verify.parse(text, "gfsa"), formula="F m", fair=True).verdict == "fails"


@pytest.mark.usefixtures("always_reduced")
def test_a_long_chain_of_loops_takes_few_passes_and_hides_no_fault(monkeypatch):
    """Each loop of A is seen to be dead only after the one before it. S would spin for ever if it were let."""
    a = "".join(f"{n} -> x{n} : B!a{n}\nx{n} -> {n} : B?b{n}\n{n} -> {n + 1} : B!go\n" for n in range(100))
    b = "".join(f"{n} -> x{n} : A?a{n}\nx{n} -> {n} : A!b{n + 1}\n{n} -> {n + 1} : A?go\n" for n in range(100))
    model = verify.parse(f"party S\ninitial 0\n0 -> 0 : tau\nparty A\ninitial 0\n{a}party B\ninitial 0\n{b}", "gfsa")
    passes = Mock(wraps=components)
    monkeypatch.setattr("verify.semantics.communication.stubborn_sets.components", passes)
    assert verify.ltl(model, formula="G !A@x99").verdict == "fails"
    assert passes.call_count < 20


def beside_a_crowd(*transitions):
    """Twenty senders share a mailbox, so their orders are too many even for a reduced search."""
    lines = ["party P", "initial 0", "final 1", *(f"{arc} : tau" for arc in transitions)]
    lines += ["party Sink", "initial 0", "final 0", *(f"0 -> 0 : S{n}?m" for n in range(20))]
    lines += [f"party S{n}\ninitial 0\nfinal 1\n0 -> 1 : Sink!m" for n in range(20)]
    return verify.parse("\n".join(lines), "gfsa")


CROWDED = {"queues": "mailbox", "bound": 20, "max_states": 30_000}


@pytest.mark.parametrize("ask", [partial(verify.terminates, every_run=True), partial(verify.ltl, formula="F P@1")])
def test_a_loop_at_the_start_is_shown_without_the_steps_of_a_crowd(ask):
    result = ask(beside_a_crowd("0 -> 0", "0 -> 1"), **CROWDED)
    assert (result.verdict, len(result.witness.runs[0].steps)) == ("fails", 1)


@tuned(loop_search=100)
def test_a_crowd_does_not_push_a_bad_beginning_past_the_limit():
    result = verify.ltl(beside_a_crowd("0 -> 2", "2 -> 1"), formula="G !P@1", **CROWDED)
    assert line_with("is broken after step 2", result)


def test_a_deep_loop_is_found_along_a_few_runs():
    model = verify.parse(protocols.relay(7, 15, faulty=True), "gfsa")
    result = verify.ltl(model, formula="G (Stage7@b -> F Stage7@0)", queues="pairwise", bound=15, max_states=100_000)
    assert (result.verdict, "may be a shorter run" in result.message) == ("fails", True)
