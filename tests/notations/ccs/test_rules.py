from random import Random

import pytest

import verify
from tests.oracles.ccs import explore, random_specification
from verify.model.tuning import tuned
from verify.notations.ccs import space
from verify.notations.ccs.program import program


def size(text, **options):
    result = verify.info(verify.parse(text), **options)
    return result.states, result.transitions


@pytest.mark.parametrize("most_inlined", [300, 1], ids=["inlined", "as shapes"])
@pytest.mark.parametrize("first_seed", [0, 250])
def test_state_spaces_agree_with_term_rewriting(first_seed, most_inlined):
    compared = 0
    for seed in range(first_seed, first_seed + 250):
        model = verify.parse(random_specification(Random(seed)))
        if expected := explore(model.content, most=150):
            compared += 1
            assert verify.bisim(expected, model, equivalence="strong"), seed
            whole = program(model.content, None)
            with tuned(most_inlined=most_inlined):
                found = space.Space(whole, name="", merge=True, max_states=10**6).explored()
            assert verify.bisim(expected, found, equivalence="strong"), seed
            if most_inlined > 1 and not whole.growing:
                assert model.lts().states <= expected.states, seed
    assert compared > 120


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("P = (a.'d.0 | b.'d.0 | d.d.P) \\ {d};", "P = a.b.P + b.a.P;"),
        ("P = (a.P | 0) + c.0;", "P = a.P + c.0;"),
        ("P = a.(P \\ {b}) + b.0;", "P = a.Q + b.0; Q = a.Q;"),
        (
            "Start = (Counter | 'up.'up.full.'down.'down.Start2) \\ {up, down};"
            "Start2 = 'up.'down.one.Start2; Counter = up.(Counter | down.0);",
            "P = full.Q; Q = one.Q;",
        ),
    ],
)
def test_recursion_through_static_operators_can_be_finite(text, same):
    assert verify.bisim(verify.parse(text), verify.parse(same))


@pytest.mark.parametrize(
    "text",
    [
        "Top = go.Grows; Grows = a.(Grows | b.0);",
        "Grows = a.((Grows | b.0) \\ {c});",
        "Grows = a.(Grows | Grows);",
    ],
)
def test_an_infinite_process_is_unknown_and_named(text):
    result = verify.info(verify.parse(text), max_states=200_000)
    assert result.verdict == "unknown"
    assert "'Grows' (<text>.ccs:1)" in result.message
    assert "--max-states" in result.message


def test_the_limit_is_exact_for_a_finite_process():
    text = "Start = B | B | B; B = a.b.B;"
    assert size(text, max_states=8) == (8, 24)
    assert verify.info(verify.parse(text), max_states=7).verdict == "unknown"


def test_equal_terms_are_one_state():
    assert size("P = a.c.0\n + b.c.0;") == (3, 3)


def test_long_and_wide_terms():
    assert size("P = " + "a." * 100_000 + "0;") == (100_001, 100_000)
    assert size("P = " + " + ".join(f"a{i}.P" for i in range(10_000))) == (1, 10_000)
    assert size("P = " + "(" * 5000 + "a.P" + ")" * 5000) == (1, 1)
    assert size("P = " + "(0 | " * 2000 + "a.0" + ")" * 2000) == (2, 1)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("P = a.P" + "".join(f" \\ {{c{i}}}" for i in range(100)), "too many restrictions"),
        ("P = " + " | ".join(["(a.0 + 'a.0)"] * 100), "meet in more than 1,000 ways"),
        ("P = " + "(0 | " * 1000 + "a.0" + ") \\ {b}" * 1000, "about 300 levels"),
    ],
    ids=["renamings", "handshakes", "nesting"],
)
@tuned(most_fates=1000, most_handshakes=1000)
def test_past_a_limit_the_answer_is_unknown(text, reason):
    result = verify.info(verify.parse(text))
    assert result.verdict == "unknown" and reason in result.message


@pytest.mark.parametrize(
    ("text", "main"),
    [
        ("A = a.0; Start = b.0;", "Start"),
        ("Cell = a.Cell; Top = Cell | Cell;", "Top"),
        ("A = a.B; B = b.A;", "A"),
    ],
)
def test_the_process_is_start_or_else_the_first_that_reaches_all(text, main):
    assert f"is {main}." in verify.info(verify.parse(text)).message


def test_only_what_the_process_reaches_must_be_defined():
    model = verify.parse("Good = a.0; Bad = b.Missing; Loop = Loop;")
    assert verify.info(model["Good"]).states == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Start = order.Ship;\nShip = pay.Shpi;",
            ":2:12: error: no process is named 'Shpi'; did you mean 'Ship'?",
        ),
        ("Start = order.pay;", "as in pay.0"),
        ("Start = a.nil;", "the process that does nothing is 0"),
        ("A = B + a.0;\nB = A \\ {a};", ":1:5: error: unguarded recursion"),
        ("Left = a.0; Right = b.0;", "several processes: Left and Right"),
        ("A = a.0 \\ Lost;\nset List = {a};", "no set is named 'Lost'; did you mean 'List'?"),
        ("* nothing", "defines no process"),
    ],
)
def test_a_process_that_cannot_run_is_refused(text, expected):
    with pytest.raises(verify.InputError) as error:
        verify.info(verify.parse(text))
    assert expected in str(error.value)


def test_a_handshake_names_its_channel_and_both_lines():
    lts = verify.parse("Start = (A | B) \\ {x};\nA = x.0;\nB = 'x.0;").lts()
    step = lts.step(0)
    assert (step.silent, step.note, [place.line for place in step.places]) == (True, "x", [2, 3])
