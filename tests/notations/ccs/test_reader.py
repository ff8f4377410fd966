import json
from random import Random

import pytest

import verify
from tests.oracles.ccs import random_specification
from verify.notations.ccs import writer as ccs_writer


def body(text):
    return next(iter(verify.parse(text).content.definitions.values())).body


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("P = a.P + b.P | c.P", "P = (a.P) + ((b.P) | (c.P))"),
        ("P = a.P \\ {a}", "P = a.(P \\ {a})"),
        ("agent P = a.P[b/a] \\ {b};", "P = a.((P[b/a]) \\ {b})"),
        ("proc P = a.P \\ {a}", "P = (a.P) \\ {a}"),
        ("proc P = t.a.nil[b/a] | tau.P", 'P = tau.a.(0[b/a]) | "tau".P'),
        ("P = set.agent.eq.t.P", "P = (set.(agent.(eq.(t.P))))"),
        ("P = 0['b/'a]", "P = 0[b/a]"),
    ],
)
def test_each_dialect_has_its_own_precedence_and_words(text, bracketed):
    assert body(text) == body(bracketed)


def test_names_in_other_scripts_and_with_punctuation():
    assert verify.info(verify.parse("注文 = 支払い.'é-1?.किताब.注文")).actions == ["'é-1?", "किताब", "支払い"]


def test_an_accent_may_be_typed_apart_from_its_letter_in_an_option():
    assert verify.info(verify.parse("\u00c9 = \u00e9.b.0")["E\u0301"], hide=["e\u0301"]).actions == ["b"]


def test_workbench_commands_are_counted_and_never_swallow_a_definition():
    specification = verify.parse('A = a.0;\neq(A, * not; yet\n B);\necho "a;b";\nprop P = <a>T;\nB = b.0').content
    assert (list(specification.definitions), len(specification.commands)) == (["A", "B"], 3)
    for text in ("A = a.0;\neq(A, B)\nB = b.0;", "A = a.0 init.A;"):
        with pytest.raises(verify.InputError):
            verify.parse(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Start = a.(b.0 + ;", ":1:18: error: expected a name, '0' or '(', but found ';'"),
        ("A = a.(b.0", "but found the end of the file"),
        ("A = a.0;\nA = b.0;", ":2:1: error: 'A' is already defined on line 1"),
        ("A = B.A; B = b.0;", "CCS cannot run one process after another"),
        ("A = 'tau.0", "no complement"),
        ("A = 0 \\ {tau}", "cannot be restricted"),
        ("A = 0[b/a, c/a]", "renamed twice"),
        ("A = a.5.b.0", "timed CCS"),
        ("A = \u2019a.0", "plain apostrophe"),
        ("A = caf\ufffd.0", "not UTF-8"),
        ("proc A = a.0", "read as CWB-NC"),
    ],
)
def test_a_syntax_error_names_its_cause(text, expected):
    with pytest.raises(verify.InputError) as error:
        verify.parse(text)
    assert expected in str(error.value)


@pytest.mark.parametrize("seed", range(200))
def test_printing_then_parsing_changes_nothing(seed):
    specification = verify.parse(random_specification(Random(seed))).content
    assert verify.parse(ccs_writer.write(specification)).content.definitions == specification.definitions


def test_a_caal_project_is_read_by_its_source():
    assert verify.info(verify.parse(json.dumps({"ccs": "A = a.b.A;"}), "caal")).states == 2
    for text in ("{", "[]", '{"ccs": "A = 0;", "inputMode": "TCCS"}'):
        with pytest.raises(verify.InputError):
            verify.parse(text, "caal")


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("A = \u03c4.a.0", "A = tau.a.0"),
        ("proc A = \u03c4.a.nil", "A = tau.a.0"),
        ("agent A = (a.b.0 | 'a.0)\\a;", "A = tau.b.0"),
        ("agent A = (a.0 + b.0)\\a; set a = {b};", "A = a.0"),
        ("relabel R = [b/a, tau/c];\nagent A = (a.c.0)[R];", "A = b.tau.0"),
        ("A = relabel.0;;\nagent A;\nset L;\nquit", "A = relabel.0"),
        ("A = a.0;\neq(A, A)\n", "A = a.0"),
    ],
)
def test_other_ways_to_write_a_process(text, plain):
    assert verify.bisim(verify.parse(text), verify.parse(plain), equivalence="strong").holds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("// note\nA = a.0", "a comment starts with '*'"),
        ("A = a.0;\n# note", "a comment starts with '*'"),
        ("A = a.0 || b.0", "a single '|'"),
        ("agent A = a.@;", "divergent agent"),
        ("bi A\na.A", "old Workbench"),
        ("A = a.0;\neq(A, A)\nB = b.0;", "end it with ';'"),
        ("A = (a.0)[R];", "no relabelling named 'R'"),
        ("A = (a.0) \\ b;", "no set is named 'b'"),
        ("A = a.0\x1a", "U+001A"),
    ],
)
def test_a_habit_from_another_notation_is_named(text, expected):
    with pytest.raises(verify.InputError) as error:
        verify.info(verify.parse(text))
    assert expected in str(error.value)


def test_a_visible_tau_in_cwb_nc_is_pointed_out():
    assert "'tau' is a visible action" in verify.info(verify.parse("proc A = tau.nil")).message


def test_a_composition_that_doubles_again_and_again_is_refused_at_once():
    text = "".join(f"A{i} = A{i + 1} | A{i + 1};" for i in range(40)) + "A40 = a.0"
    result = verify.info(verify.parse(text))
    assert (result.verdict, "more than 100,000 processes" in result.message) == ("unknown", True)
