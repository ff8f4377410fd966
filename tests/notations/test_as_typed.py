"""Files as people type, paste, save and pipe them are read as meant, or refused with the cause."""

import subprocess
import sys
from pathlib import Path

import pytest

import verify
from verify import InputError


def aut(*labels):
    lines = (f"({n}, {label}, {n + 1})\n" for n, label in enumerate(labels))
    return verify.parse(f"des (0, {len(labels)}, {len(labels) + 1})\n{''.join(lines)}", "aut")


def program(*words, **options):
    return subprocess.run([sys.executable, "-m", "verify", *words], text=True, stderr=subprocess.PIPE, **options)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("\u03c4", "tau"),
        ('"\U0001d70f"', "tau"),
        ("\u201ctau\u201d", "tau"),
        ("\u201cput(1, 2)\u201d", '"put(1, 2)"'),
        ('\xa0"tau"', "tau"),
        ("con\ufb01rm", "confirm"),
        ('"b(1|2)|a"', '"a | b(1|2)"'),
    ],
)
def test_a_pasted_label_is_the_plain_one(typed, meant):
    assert verify.bisim(aut("go", typed), aut("go", meant), equivalence="strong").holds
    assert verify.info(aut(typed)).actions == verify.info(aut(meant)).actions


@pytest.mark.parametrize(("one", "other"), [("x\u00b2", "x2"), ('"f(a|b)"', '"f(b|a)"'), ('"a||b"', '"b||a"')])
def test_labels_that_differ_stay_apart(one, other):
    assert verify.bisim(aut(one), aut(other)).verdict == "fails"


def test_a_formula_names_a_multi_action_in_any_order():
    assert verify.hml(aut('"b|a"'), formula='<"b|a">tt and <"a|b">tt').holds


def test_a_ligature_in_an_automaton_is_its_letters():
    first, second = (verify.parse(f"initial 0\n0 -> 1 : !{name}", "fsa") for name in ("con\ufb01rm", "confirm"))
    assert verify.bisim(first, second).holds


@pytest.mark.parametrize(
    ("hide", "left"),
    [
        ("send", ["SEND !1", "done", "log", "sender"]),
        ("send(1)", ["SEND !1", "done", "log|send(2)", "sender"]),
        ("send*", ["SEND !1", "done", "log"]),
        ("SEND", ["done", "log|send(2)", "send(1)", "sender"]),
        ("send(2)|log", ["SEND !1", "done", "send(1)", "sender"]),
        ("?o[gn]*", ["SEND !1", "send(1)", "send(2)", "sender"]),
        ("do?e", ["SEND !1", "log|send(2)", "send(1)", "sender"]),
    ],
)
def test_hiding_goes_by_name_and_by_pattern(hide, left):
    model = aut('"send(1)"', '"send(2)|log"', "sender", '"SEND !1"', "done")
    assert verify.info(model, hide=hide).actions == left


def test_a_question_mark_in_the_name_of_an_action_is_no_pattern():
    assert verify.info(verify.parse("initial 0\n0 -> 1 : ?a\n1 -> 2 : !a", "fsa"), hide="?a").actions == ["!a"]
    with pytest.raises(InputError, match="not a visible action"):
        verify.info(aut("a"), hide="b*")


@pytest.mark.parametrize(("label", "written"), [('say"hi"', 'say"hi"'), ('PUT !"a", 1', '"PUT !\uff02a\uff02, 1"')])
def test_a_label_with_a_quote_is_written_as_mcrl2_reads_it(label, written, tmp_path):
    verify.convert(aut(label), output=tmp_path / "out.aut")
    assert (tmp_path / "out.aut").read_text("utf-8").splitlines()[1] == f"(0,{written},1)"
    assert verify.info(tmp_path / "out.aut").actions == [label]


@pytest.mark.parametrize(
    ("text", "format", "cause"),
    [
        ('des (0,1,2)\n(0,"toss",0 1/2 1)', "aut", "probabilistic"),
        ("<process>\n<condition>$a < 1</condition></process>", "bpel", "2:15.*&lt;"),
        ("<process>\n<condition>$a<count($b)</condition></process>", "bpel", "2:14.*&lt;"),
        ("<process><while>\n  $a <= 1\n</while></process>", "bpel", "2:6.*&lt;"),
        ('<process>\n<while condition="a < 1"/></process>', "bpel", "2:21.*&lt;"),
        ("<process>\n<condition>a && b</condition></process>", "bpel", "2:14.*&amp;"),
        ('<process>\n<empty\xa0name="a"/></process>', "bpel", "2:7.*no-break"),
        ("<process>\n<sequence></flow></process>", "bpel", "mismatch"),
    ],
)
def test_a_refusal_names_the_cause(text, format, cause):
    with pytest.raises(InputError, match=cause):
        verify.parse(text, format)


def test_true_may_have_a_capital_unless_a_condition_has_that_name():
    party = "initial 0\nfinal 1\n0 -> 1 : !m [{}]"
    assert verify.terminates(verify.parse(party.format("True"), "gfsa")).holds
    assert not verify.terminates(verify.parse(party.format("FALSE"), "gfsa")).holds
    assert not verify.terminates(verify.parse("condition True = false\n" + party.format("True"), "gfsa")).holds


@pytest.mark.parametrize("format", ["ccs", "aut"])
def test_a_process_is_bisimilar_to_its_own_automaton_and_to_no_other(format, tmp_path):
    def process(text):
        verify.convert(verify.parse(text), output=(path := tmp_path / f"{len(text)}.{format}"))
        return path

    relay = process("R = take.tau.'give.R;")
    verify.convert(relay, output=tmp_path / "relay.gfsa")
    assert verify.bisim(relay, tmp_path / "relay.gfsa", equivalence="strong").holds
    assert verify.bisim(tmp_path / "relay.gfsa", relay, equivalence="strong").holds
    assert verify.bisim(process("R = take.tau.give.R;"), tmp_path / "relay.gfsa").verdict == "fails"


@pytest.mark.parametrize(
    "file", ["purchase/chor.ccs", "lead-follow/sensor.fsa", "interaction/loan-gap.gfsa", "b2b/seller.bpel"]
)
def test_a_model_is_known_under_the_name_that_notepad_gives_it_and_under_none(file, specs, tmp_path):
    for name in (f"{Path(file).name}.txt", "model"):
        (tmp_path / name).write_bytes((specs / file).read_bytes())
        assert verify.info(tmp_path / name).transitions == verify.info(specs / file).transitions


def test_format_names_what_nothing_else_tells(tmp_path):
    (tmp_path / "model").write_text("A = 0")
    with pytest.raises(InputError, match="--format takes"):
        verify.info(tmp_path / "model")
    assert verify.bisim(tmp_path / "model", aut("tau"), format="ccs").holds


def test_standard_input_is_read_once_and_named():
    run = program("bisim", "-:A", "-:B", input="A = a.A;\nB = a.b.B;", stdout=subprocess.PIPE)
    assert run.returncode == 1
    assert "<stdin>:2" in run.stdout


def test_a_pipe_is_a_model():
    assert (
        program("deadlock", "/dev/stdin", input='des (0,1,2)\n(0,"a",1)\n', stdout=subprocess.DEVNULL).returncode == 1
    )


def test_a_line_of_checks_does_not_wait_for_standard_input(tmp_path):
    (tmp_path / "t.checks").write_text("error info - => 'message~no standard input'")
    assert verify.check(tmp_path / "t.checks").holds


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("words", [["--help"], ["--version"], ["bisim", "-h"]])
def test_help_that_cannot_be_written_is_no_bug(words):
    with Path("/dev/full").open("w") as full:
        run = program(*words, stdout=full)
    assert (run.returncode, run.stderr) == (2, "error: cannot write the result: No space left on device\n")
