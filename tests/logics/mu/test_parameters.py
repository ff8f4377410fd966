from collections import Counter
from random import Random

import pytest

import verify
from tests.logics.mu.test_mcf import random_system, system
from tests.oracles import mu


def test_verdicts_agree_with_the_definition_from_seed_0():
    seen = Counter()
    for seed in range(300):
        random = Random(seed)
        lts, formula = random_system(random), mu.random_formula_with_parameters(random)
        expected = "holds" if lts.initial in mu.satisfying(lts, formula) else "fails"
        assert verify.hml(lts, formula=mu.written(formula)).verdict == expected, (seed, mu.written(formula))
        seen[expected] += 1
    assert min(seen["holds"], seen["fails"]) > 100


def buffer(places):
    return verify.LTS.of(row for n in range(places) for row in ((n, "put", n + 1), (n + 1, "get", n)))


@pytest.mark.parametrize(
    ("places", "formula", "verdict"),
    [
        (500, "nu X(n:Int = 0). [put]X(n + 1) && [get]X(n - 1) && val(n >= 0)", "holds"),
        (500, "nu X(n:Nat = 0). [put]X(n + 1) && [get]X(n - 1)", "holds"),
        (500, "nu X(n:Int = 0). [put]X(n + 1) && [get]X(n - 1) && val(n < 500)", "fails"),
        (1, "nu X(n:Nat = 0). [true]X(n + 1) && val(n != 100)", "fails"),
        (1, "mu X(n:Nat = 0). <true>X(n + 1) || <get>val(n == 101)", "holds"),
        (1, "!(mu X(n:Nat = 0). <true>X(n + 1) || <get>val(n == 101))", "fails"),
        (1, "forall k:Nat. val(k < 3) => mu X(n:Nat = 0). val(n == k) || <true>X(n + 1)", "holds"),
    ],
)
def test_a_parameter_takes_only_the_values_that_the_answer_needs(places, formula, verdict):
    assert verify.hml(buffer(places), formula=formula).verdict == verdict


@pytest.mark.parametrize(("last", "verdict"), [("get(d2)", "holds"), ("get(d1)", "fails")])
def test_a_parameter_can_remember_what_was_sent(last, verdict):
    formula = """nu X(q:List(D) = []). forall d:D. [put(d)]X(q <| d) && [get(d)](val(head(q) == d) && X(tail(q)))"""
    assert verify.hml(system("put(d1)", "put(d2)", "get(d1)", last), formula=formula).verdict == verdict


@pytest.mark.parametrize("growing", ["n:Nat = 0). [true]X(!b, n + 1)", "n:List(Bool) = []). [true]X(!b, n <| b)"])
def test_a_parameter_that_grows_is_named(growing):
    result = verify.hml(buffer(1), formula=f"nu X(b:Bool = true, {growing}")
    assert result.verdict == "unknown"
    assert "the parameter 'n' of X" in result.message


def test_a_loop_names_the_values_of_the_fixed_point_that_is_put_off():
    assert "'X(2)' is put off" in verify.hml(buffer(1), formula="mu X(n:Nat = 0). [true]X(min(n + 1, 2))").message
