from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.hml import random_formula, satisfies
from tests.oracles.systems import random_lts
from verify.logics.mu import reader as hml
from verify.logics.mu.direct import Direct
from verify.model.tuning import tuned


@pytest.mark.parametrize("first_seed", range(0, 1000, 250))
def test_verdicts_agree_with_fixed_point_iteration(first_seed):
    verdicts = Counter()
    for seed in range(first_seed, first_seed + 250):
        random = Random(seed)
        lts, text = random_lts(random, finals=True), random_formula(random)
        result = verify.hml(lts, formula=text)
        assert result.holds == satisfies(lts, hml.parse(text)), (seed, text)
        verdicts[result.verdict] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 75


@pytest.mark.parametrize("first_seed", [0, 300])
def test_a_formula_without_recursion_needs_no_game(first_seed):
    def written(random, depth, names):
        if not depth:
            return random.choice(["tt", "ff", "final", "loops", *names * 3])
        forms = ["<#>{}", "[#]{}", "<<#>>{}", "[[#]]{}", "({} and {})", "({} or {})"] * 2
        form = random.choice([*forms, "not {}", "(({}) until <#> {})"]).replace("#", random.choice(["a", "b", "tau"]))
        return form.format(*(written(random, random.randrange(depth), names) for _ in range(2)))

    verdicts = Counter()
    for seed in range(first_seed, first_seed + 300):
        random = Random(seed)
        lts = random_lts(random, finals=True)
        text = f"{written(random, 6, ['X', 'Y'])}; X min= {written(random, 4, ['Y'])}; Y max= {written(random, 3, [])}"
        assert Direct.of(lts, hml.parse(text))
        with tuned(without_a_game=0):
            result = verify.hml(lts, formula=text)
        assert result.holds == satisfies(lts, hml.parse(text)), (seed, text)
        verdicts[result.verdict] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 75


@pytest.mark.parametrize(
    ("formula", "actions", "finding"),
    [
        ("<a>tt and [[a]]X; X min= [[b]][c]ff", ["a", "tau", "b", "c"], "forbids getting here"),
        ("<<a>><<b>><<d>>tt", ["a", "tau", "b"], "needs d, which is not on offer"),
        ("X; X max= [c]ff and [a]X and [tau]X and [b]X", ["a", "tau", "b", "c"], "forbids getting here"),
    ],
)
def test_a_failure_in_a_large_system_has_its_run(formula, actions, finding):
    with tuned(without_a_game=0):
        result = verify.hml(verify.parse("A = a.tau.b.c.A;").lts(), formula=formula)
    assert [step.action for step in result.witness.runs[0].steps] == actions
    assert finding in result.message


def test_a_broken_invariant_shows_the_shortest_run_to_the_fault():
    model = verify.parse("A = a.a.a.bad.A + b.bad.A;")
    result = verify.hml(model, formula="X; X max= [bad]ff and [-]X;")
    assert [step.action for step in result.witness.runs[0].steps] == ["b", "bad"]


def test_a_promise_that_is_put_off_shows_a_loop():
    result = verify.hml(verify.parse("A = start.B; B = wait.B + go.done.0;"), formula="X; X min= <done>tt or [-]X")
    (run,) = result.witness.runs
    assert ([step.action for step in run.steps], run.loop) == (["start", "wait"], 1)


def test_an_action_that_never_happens_is_pointed_out():
    result = verify.hml(verify.parse("A = enter.A;"), formula="[entr]ff")
    assert result.holds
    assert "did you mean 'enter'" in result.message


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("<a>", "formula:1:4: error: expected a formula, but found the end of the formula"),
        ("<a tt", "formula:1:4: error: expected '>', but found 'tt'"),
        ("tt ff", "formula:1:4: error: expected 'and', 'or', ';' or the end, but found 'ff'"),
        ("<>tt", "formula:1:2: error: expected an action or '-'"),
        ("Safe; Save max= tt;", "'Safe' is not defined; did you mean 'Save'?"),
        ("X; X max= tt; X min= ff;", "'X' already has a meaning"),
        ("X; X max= not <a>X;", "'X' stands under 'not'"),
        ("final", "give --final ACTION"),
        ("<a>tt or true", "write 'tt'"),
        ("tt & ff", "write 'and'"),
        ("<'tau>tt", "no complement"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused_with_its_cause(formula, expected):
    with pytest.raises(verify.InputError) as error:
        verify.hml(verify.parse("A = a.A;"), formula=formula)
    assert expected in str(error.value)


@pytest.mark.parametrize(
    ("formula", "holds"),
    [("X max= <->X", True), ("X MIN= <->X;", False), ("X Max= Y and [-]X; Y min= <->tt;", True), ("<\u03c4>tt", True)],
)
def test_a_formula_may_be_its_first_definition_and_use_the_letter_tau(formula, holds):
    assert verify.hml(verify.parse("A = tau.a.A;"), formula=formula).holds == holds


@pytest.mark.parametrize(("formula", "holds"), [("< <a> >tt", True), ("[ [a] ]ff", False), ("<b,->tt", True)])
def test_caal_allows_blanks_in_weak_brackets_and_a_dash_in_a_list(formula, holds):
    assert verify.hml(verify.parse("A = tau.a.A;"), formula=formula).holds == holds


@pytest.mark.parametrize("action", ["tau", "'tau", "\u03c4"])
def test_a_visible_action_that_looks_silent_survives_in_a_formula(action):
    model = verify.parse(f'A = "{action}".0; B = 0')
    formula = verify.bisim(model["A"], model["B"]).formula
    assert [verify.hml(model[name], formula=formula).holds for name in "AB"] == [True, False]


def test_the_word_and_stays_in_file_names_and_actions():
    model = verify.parse("A = go.0;", path="salt and pepper.ccs")
    message = verify.hml(model, formula='<go><"in and out",stop>tt').message
    assert "go  salt and pepper.ccs:1" in message
    assert "needs in and out or stop," in message


def test_a_witness_too_long_for_a_command_line_is_read_from_a_file(cli, tmp_path):
    chain = [(i, "a", i + 1) for i in range(30_000)]
    long, short, saved = (tmp_path / name for name in ("long.aut", "short.aut", "why.hml"))
    verify.convert(verify.LTS.of(chain), output=long)
    verify.convert(verify.LTS.of(chain[:-1]), output=short)
    saved.write_text(verify.bisim(long, short).formula + "\r\n", encoding="utf-16")
    assert [cli(f"hml {model} --formula-file {saved}").status for model in (long, short)] == [0, 1]
    assert cli(f"hml {long} --formula-file {saved} --formula tt").status == cli(f"hml {long}").status == 2


def test_many_actions_that_never_happen_take_few_lines():
    result = verify.hml(verify.parse("A = a.A;"), formula=" and ".join(f"[b{i}]ff" for i in range(500)))
    assert result.holds
    assert result.message.count("never does") == 5
    assert "Nor does it do b5, " in result.message and len(result.message) < 1000


def test_a_first_look_at_a_long_process_proves_nothing_of_its_end():
    calls = "".join(f'<invoke partnerLink="p" operation="{name}"/>' for name in [*["early"] * 400, "late"])
    process = verify.parse(f'<process name="P"><sequence>{calls}</sequence></process>', "bpel")
    assert verify.hml(process, formula='<<"p!early">>tt').holds
    assert verify.hml(process, formula='X; X max= ["p!late"]ff and [-]X;').verdict == "fails"
    assert verify.hml(process, formula='X; X min= <"p!late">tt or <->X;').holds
