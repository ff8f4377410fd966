from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles import pseuco
from verify.model.errors import LimitReached
from verify.notations.ccs.pseuco.reachability import unfolded
from verify.notations.ccs.space import Space


def same(text, plain):
    return verify.bisim(verify.parse(text), verify.parse(plain), equivalence="strong").holds


def explored(program, first_work, follow_runs):
    module = verify.parse(pseuco.written(*program)).content
    whole = unfolded(module, None, 100_000, first_work, follow_runs=follow_runs)
    return Space(whole, name="", merge=True, max_states=100_000).explored()


@pytest.mark.parametrize(
    ("first_seed", "first_work", "follow_runs"), [(0, 300, False), (100, 1, False), (200, 0, True)]
)
def test_state_spaces_agree_with_the_rules(first_seed, first_work, follow_runs):
    seen = Counter()
    for seed in range(first_seed, first_seed + 100):
        program = pseuco.random_program(Random(seed))
        try:
            try:
                expected = pseuco.state_space(*program, most=60)
            except pseuco.Wrong:
                with pytest.raises(verify.InputError, match=r"by zero|a range"):
                    explored(program, first_work, follow_runs)
                seen["wrong"] += 1
                continue
            if expected:
                found = explored(program, first_work, follow_runs)
                assert verify.bisim(expected, found, equivalence="strong").holds, seed
                seen["large" if expected.states > 5 else "small"] += 1
        except LimitReached:
            seen["unknown"] += 1
    assert min(seen["wrong"], seen["large"]) >= 10 > seen["unknown"]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("a!(7 / 2).a!(-7 / 2).a!(-7 % 2).a!(1 - 2 - 3)", 'A = "a!3"."a!-4"."a!-1"."a!-4".0'),
        ('a!("x" ^ 1 ^ true).a!(1 == "1").a!(!(1 < 2) || false)', 'A = "a!\\"x1true\\""."a!true"."a!false".0'),
        ("(a!1.b | a?(true).c | a?(1).d) \\ {a}", "A = tau.(b.0 | d.0)"),
        ("C[in, out] := in?x.out!x\n(a!5 | C[a, b]) \\ {a}", 'A = tau."b!5".0'),
        ("P[n:0..1] := a.P[n + 1]\nP[0]", "A = a.a.0"),
        ("P := a\nP; P; b", "A = a.tau.a.tau.b.0"),
        ("P := (a | b); P\nP", "A = a.b.tau.A + b.a.tau.A"),
        ("P := 1\n(a.P | 0); b", "A = a.0"),
        ("(* (* nested *) *) P := a!1 // one\n   + b # two\n\nP", 'A = "a!1".0 + b.0'),
        ("P := a!\n(P | a?.\u03c4.b) \\ {a}", "A = tau.tau.b.0"),
        ("\u00a0P\u00a0:=\ta!\u00a01\u00a0+\u00a01\r\n\u00a0P\r\n", 'A = "a!2".0'),
        ("P := a | a\nP", "A = a.a.0"),
        ('(c!"hi" | c!"long" | c?s:$..$$.d!s) \\ {c}', 'A = tau."d!\\"hi\\"".0'),
        ("P[n] := when (n > 0) P[n - 1] + a!n\nP[1]", 'A = "a!0".0 + "a!1".0'),
    ],
)
def test_the_meaning_of_each_construct(text, plain):
    assert same(text, plain)


def test_values_that_no_run_has_do_no_harm():
    text = """
    Var[v] := get!v.Var[v] + set?x.Var[x]
    Add[k] := when (k > 0) get?x.set!(x + 1).Add[k - 1] + when (k == 0) get?x.out!(24 / x)
    (Var[0] | Add[6]) \\ {get, set}
    """
    assert verify.bisim(verify.parse(text), verify.parse('A = "out!4".0')).holds


@pytest.mark.parametrize(("workers", "rounds"), [(1, 1000), (2, 30)])
def test_a_shared_variable_is_given_only_the_values_that_runs_give_it(workers, rounds):
    text = f"""
    Var[v] := get!v.Var[v] + set?x.Var[x]
    Lock := lock?.unlock?.Lock
    Add[k] := when (k > 0) lock!.get?x.set!(x + 1).unlock!.Add[k - 1] + when (k == 0) done!
    (Var[0] | Lock | {f"Add[{rounds}] | " * workers} {"done?." * workers}get?x.out!x) \\ {{*, out}}
    """
    assert verify.bisim(verify.parse(text), verify.parse(f'A = "out!{workers * rounds}".0')).holds


@pytest.mark.parametrize("body", ["up.C[!b, n + 1]", "up.(C[!b, n + 1] | done!n)"])
def test_a_parameter_that_grows_is_named(body):
    result = verify.info(verify.parse(f"C[b, n] := {body}\nC[true, 0]"), max_states=100_000)
    assert result.verdict == "unknown"
    assert "the parameter 'n' of C" in result.message


def test_a_witness_shows_values_and_lines():
    model = verify.parse("Cell[v] := put?x:0..2.Full[x]\nFull[x] := when (x < 2) get!x.Cell[0]\nCell[0]")
    (step,) = verify.deadlock(model).witness.runs[0].steps
    assert (step.action, step.target.name, step.places[0].line) == ("put?2", "Full[2]", 1)


def test_a_channel_is_hidden_with_all_its_values():
    model = verify.parse('a!1.a?x:0..1.a!.a(2)!true.a!"text".b!1')
    assert verify.bisim(model, verify.parse("b!1"), hide=["a"]).holds


def test_a_picked_process_may_have_arguments():
    assert verify.info(verify.parse("C[n] := when (n > 0) a.C[n - 1]")["C[4]"]).states == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("P := a.\n  ask?x.P\nP", "2:3: error: 'ask?x' can take any value from outside; give it a range"),
        ("P[n] := a!(6 / n).P[n - 1]\nP[2]", "1:14: error: '6 / n' divides by zero, where n = 0"),
        ("P[n] := when (n) a\nP[2]", "1:15: error: 'n' must be true or false, but is 2"),
        ("P := a!(true + 1)\nP", "must be a number, but is true"),
        ("P := a!(true == 1)\nP", "another type"),
        ("P[n] := a!m\nP[2]", "no parameter or input binds 'm'"),
        ("P[n] := a\nP", "takes 1 argument"),
        ("Ping := a.Pong\nPing", "did you mean 'Ping'"),
        ("P := a?x:R.P\nP", "no range named 'R'"),
        ("P := a.P b", "a new line"),
        ("P := a.P", "add a last line such as 'P'"),
        ("P := 'a.P\nP", "an output is written a!"),
        ("P := a!1 + b!2\nP", "if the '+' is a choice"),
        ("P := i!1\nP", "is the silent action"),
        ("P[n] := P[1 - n] + a\nP[0]", "unguarded recursion: 'P["),
        ("P[c] := c!\nP[3]", "no channel"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, expected):
    with pytest.raises(verify.InputError) as error:
        verify.info(verify.parse(text))
    assert expected in str(error.value)
