from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles import mu
from verify.graphs.quotient import Bisimilarity, minimized
from verify.logics.mu import mcf
from verify.logics.mu.stuttering import is_stutter_invariant
from verify.model.source import Source


def system(*labels):
    return verify.LTS.of((n, label, n + 1) for n, label in enumerate(labels))


def random_system(random):
    states = random.randint(1, 5)
    rows = [(s, random.choice(mu.LABELS), random.randrange(states)) for s in range(states) for _ in range(3)]
    return verify.LTS.of([row for row in rows if random.random() < 0.75], states=states)


@pytest.mark.parametrize("first_seed", range(0, 2000, 500))
def test_verdicts_agree_with_the_definition(first_seed):
    seen = Counter()
    for seed in range(first_seed, first_seed + 500):
        random = Random(seed)
        lts, formula = random_system(random), mu.random_formula(random)
        result = verify.hml(lts, formula=f"true && {mu.written(formula)}")
        assert result.holds == (lts.initial in mu.satisfying(lts, formula)), (seed, mu.written(formula))
        seen.update([str(result.verdict), mu.alternation(formula)])
    assert min(seen["holds"], seen["fails"]) > 150
    assert min(seen[depth] for depth in range(4)) > 50


@pytest.mark.parametrize(
    ("labels", "formula", "holds"),
    [
        (["r(d1)", "s(d1)"], "forall d:D. [r(d)]<s(d)>true", True),
        (["r(d1)", "r(d2)"], "forall d:D. <r(d)>true", False),
        (["r(d1)", "s(d2)"], "exists d,e:D. val(d != e) && <r(d).s(e)>true", True),
        (["r(d1)"], "forall d:D. val(d == d2) => <r(d)>true", False),
        (["r(d1)"], "exists d:D. val(d in [d1, d2]) && [r(d)]false", True),
        (["r([1])"], "forall l:List(Nat). val([] == l) => <r(l)>true", False),
        (["a(0)"], "forall n:Nat. <a(n)>true", False),
        (["a(0)"], "forall n:Nat. val(n < 1) => <a(n)>true", True),
        (["a(0)", "a(2)"], "forall n:Nat. val(n <= 2) => <true*.a(n)>true", False),
        (["a(1000000)", "b(1000001)"], "exists n:Nat. <a(n).b(n + 1)>true", True),
        (["a(-7)"], "exists n:Int. val(n < 0) && <a(n)>true", True),
        (["a(-7)"], "exists n:Nat. <a(n)>true", False),
        (["a(5, 3)"], "exists n,m:Nat. val(n > m && n mod 2 == 1) && <a(n, m)>true", True),
        (["a(true)"], "forall b:Bool. <a(b) || a(!b)>true", True),
        (["a(true)"], "<a(1)>true", False),
        (["s(frame(d1, 0))"], "exists d:D. <s(frame(d,0))>true", True),
        (["s([1, 2])"], "<s(1 |> [2])>true && val(2 in [1, 2] && #[1] == 1)", True),
        (["b|a(1)"], "<a(1)|b>true && [b]false && exists n:Pos. <b|a(n)>true", True),
        (["put?1", "get(0)!1"], "forall n:Nat. [put?n]<get(0)!n>true && <put?1>true", True),
        (["a", "a", "b"], "<a+.b>true && <a + b>true && [b+]false", True),
        (["a"], "[a] mu X. false || true", True),
        (["a"], "nu X. !!X", True),
        (["a"], "[b] nu X. false && X", True),
        (["a", "b"], "<a> mu X. <c>true && true || <b>true && [c]X", True),
        (["r(d1)", "s(d1)"], "[true*] forall d:D. <r(d)>true => [true]<s(d)>true", True),
        (["a"], "[b] nu X. true && false", False),
        (["a"], "false && forall n:Nat. true || true", True),
        (["a"], "!exists n:Nat. <b(n)>true || true", True),
        (["a"], "<!exists n:Nat. b(n) && b>true", False),
        (["a"], "val(!exists b:Bool. b && false)", False),
        (["a"], "nu X. forall n:Nat. X", True),
        (["a(1)"], "true && exists n:Nat. <a(n)>true && val(n == 1)", True),
        (["a"], "val(4 in {n:Nat | n > 2} - {3} && 1 in !{2} + {} && !(3 in {n:Nat | n > 2} * {4}))", True),
        (["a!1"], "val(2 > 1 && (3) > 2) && <a!1>true && <a!(2 - 1)>true", True),
        (["s({2, 10})"], "<s({10} + {n:Nat | n * n == 4})>true && val({1} < {1, 2} && #({1, 2} * {2}) == 1)", True),
        (["a"], "form <a>true; % a comment", True),
    ],
)
def test_data_and_paths(labels, formula, holds):
    assert verify.hml(system(*labels), formula=formula).holds == holds


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("<a*.b>tt", True),
        ("[true*]<->tt", False),
        ("<-b>tt and [-a]ff", True),
        ("<!b><a || b>tt", True),
        ("<true>tt", True),
        ("<<a.a.b>>tt and [[a.b]]ff", True),
        ("<true*.exists n:Nat. c(n) && val(n > 1)>tt", True),
        ("X; * a comment\nX min= <c(2)>tt or <a + b + tau>X;", True),
    ],
)
def test_regular_modalities_in_caals_syntax(formula, holds):
    assert (
        verify.hml(
            system("a", "tau", "a", "b", "c(2)") if "<<" in formula else system(*"aab", "c(2)"), formula=formula
        ).holds
        == holds
    )


def test_an_action_that_a_first_look_has_not_met_is_not_taken_to_be_absent():
    chain = "".join(f"P{n} = a.P{n + 1};" for n in range(6000))
    model = verify.parse(f"Start = P0; {chain} P6000 = (bad.0 | b.Grow); Grow = c.(Grow | 0) + d.0;")
    assert verify.hml(model, formula="[true*.bad]false").verdict == "fails"


@pytest.mark.parametrize("formula", ["<i>true", "<i>tt", "<i*.a>tt and <i+>tt"])
def test_a_formula_that_names_i_takes_it_for_a_visible_action(formula, tmp_path):
    (file := tmp_path / "m.aut").write_text('des (0,2,3)\n(0,"i",1)\n(1,"a",2)\n')
    assert verify.hml(file, formula=formula).holds


def test_an_action_named_true_keeps_its_name_in_caals_syntax():
    assert not verify.hml(system("a", "true"), formula="<true>tt").holds


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("nu X. !X", "not monotone"),
        ("([true*] nu X. [a(1)]X) && <a(1)>X", "no fixed point around this place"),
        ("[true*] nu X. [a(1)]X && !X", "not monotone"),
        ("mu X. [nothing](X => false)", "not monotone"),
        ("nu X(n:Nat = 0). [a]X", "'X' takes 1 argument"),
        ("nu X. [a]X(1)", "'X' takes 0 arguments"),
        ("nu X(n:Nat = 0). [a(1)]!X(n)", "not monotone"),
        ("nu X(n:Nat = 0). [a(1)]X(n - 1)", "'n' is of sort Nat, but gets '-1'"),
        ("nu X(l:List(Nat) = ALL). val(l != [])", "if it is a constant"),
        ("nu X(l:List(Nat) = [1]). val(head(l) == 1) && [a(1)]X(tail(l))", "a list that is not empty"),
        ("forall x:Real. <a(x)>true", "Real"),
        ("val(1 / 2 < 1)", "fractions"),
        ("val(1 in {1: 2})", "bags"),
        ("val((lambda n:Nat. n)(1) == 1)", "functions as values"),
        ("val({1} == {n:Nat | n > 0})", "may be infinite"),
        ("val(1 div 0 == 1)", "positive divisor"),
        ("val(Int2Nat(-1) < 0)", "at least 0"),
        ("val(Nat2Pos(0) == 0)", "at least 1"),
        ("map f: Nat;", "expected one formula"),
        ("<a@3>true", "time is not supported"),
        ("[a]delay", "time is not supported"),
        ("sup n:Nat. val(n)", "quantitative"),
        ("<a(1)>val(1)", "quantitative"),
        ("mu X(n:Nat = 0). val(n) || [true]X(n + 1)", "quantitative"),
        ("map f: Nat; form <a(f)>true;", "no equation gives the value of f"),
        ("<a(N)>true", "if it is a constant, give the mCRL2 model"),
        ("forall n:Nat. val(n < N) => <a(n)>true", "if it is a constant, give the mCRL2 model"),
        ("<a(f(1))>true", "if it is a function, give the mCRL2 model"),
        ("forall n:Nat. exists m:Nat. val(m > n)", "infinitely many"),
        ("nu Safe. [a]Save", "did you mean 'Safe'"),
        ("<!(a.b)>true", "single steps"),
    ],
)
def test_what_has_no_meaning_here_is_refused_by_name(formula, expected, tmp_path):
    (file := tmp_path / "f.mcf").write_text(formula)
    with pytest.raises(verify.InputError, match=expected) as error:
        verify.hml(system("a(1)"), formula_file=file)
    assert "f.mcf:1:" in str(error.value)


def test_a_loop_names_the_fixed_point_that_is_put_off():
    model = verify.parse("Start = put.Try; Try = lose.Try + get.Start;")
    result = verify.hml(model, formula="nu Again. mu Soon. [put]Again && [!put]Soon")
    (run,) = result.witness.runs
    assert [step.action for step in run.steps[run.loop :]] == ["lose"]
    assert "least fixed point 'Soon' is put off" in result.message


@pytest.mark.parametrize(
    ("first", "second", "holds"), [("X max= Y", "Y min= <a>X", True), ("Y min= <a>X", "X max= Y", False)]
)
def test_the_first_definition_is_the_outermost(first, second, holds):
    assert verify.hml(verify.parse("A = a.A;"), formula=f"X; {first}; {second};").holds == holds


def test_the_result_says_what_a_sort_ranged_over_and_what_never_happens():
    message = verify.hml(
        system("r(d1)", "s(d1)", "s(d2)"), formula="forall d:D. [r(d).t(d)]false && [r(d3)]false"
    ).message
    assert "labels: d1 and d2" in message
    assert "'t(...)'" in message and "'r(d3)'" in message


@pytest.mark.parametrize("formula", ["[[a]][i]ff and [[b]]ff", "[tau]ff and <i>tt", "[tau]false && <i>true"])
def test_naming_i_does_not_quietly_change_which_steps_are_silent(formula):
    model = verify.parse("des (0, 2, 3)\n(0, i, 1)\n(1, b, 2)\n", "aut")
    with pytest.raises(verify.InputError, match="--silent tau"):
        verify.hml(model, formula=formula)
    assert verify.hml(model, formula=formula, silent=["tau"]).verdict == "holds"
    assert verify.hml(model, formula="<i><b>tt").verdict == "holds"


def test_formulas_taken_for_stutter_invariant_mean_the_same_on_the_quotient_from_seed_0():
    def state(random, depth):
        if not depth:
            return random.choice(["true", "false", "X"])
        steps = ["true*", "true*", "(!a)*", "tau*", "a", "b", "a*", "!tau", "!b", "(tau || a)*"]
        path = ".".join(random.choices(steps, k=random.randint(1, 2)))
        form = random.choice(["[{0}]{1}", "<{0}>{1}"] * 2 + ["({1} && {2})", "({1} || {2})"])
        return form.format(path, state(random, depth - 1), state(random, depth - 1))

    seen = Counter()
    for seed in range(2500):
        random = Random(seed)
        text = f"{random.choice(['mu', 'nu'])} X. {state(random, random.randint(2, 3))}"
        if is_stutter_invariant(mcf.parse(Source("formula", text))):
            rows = [
                (random.randrange(5), random.choice(["tau", "tau", "a", "b"]), random.randrange(5)) for _ in range(8)
            ]
            lts = verify.LTS.of(rows, states=5)
            holds = verify.hml(lts, formula=text).holds
            assert holds == verify.hml(minimized(lts, Bisimilarity.BRANCHING), formula=text).holds, (seed, text)
            seen[holds] += 1
    assert min(seen[True], seen[False]) > 30


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("[true*]forall d:D. [put(d)]<true*.get(d)>true", True),
        ("[true*]forall d:D. [get(d)]<true*.get(d)>true", False),
        ("[true*]forall d:D. [put(d)]<get(d)>true", False),
    ],
)
def test_a_quotient_is_used_only_where_it_keeps_the_answer(formula, holds):
    assert verify.hml(system("put(d1)", *["tau"] * 9, "get(d1)"), formula=formula).holds == holds
