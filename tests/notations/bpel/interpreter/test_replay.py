from dataclasses import replace

import pytest

import verify
from tests.oracles.workflows import EXECUTABLE, get, let, loop, process, send, seq, when
from verify.model.approximation import Undecided
from verify.model.automaton import Action, Claim, Direction, Ending, Finding, Firing, System, Transition
from verify.model.settings import Settings
from verify.model.source import Source, Span
from verify.notations.bpel.interpreter.replay import Replayer
from verify.notations.bpel.project.wsdl import Definitions
from verify.semantics.communication.confirmation import confirmed
from verify.systems.parties import system_of

START = get("go", variable="in", createInstance="yes")


def replayed(lines, messages, ending=Ending.REACHED, loop=None, values=None, **options):
    """`messages` are written `?go` or `!a`. `values` are those of the first, whose fields are its parts."""
    source = Source(
        "P", "\n".join([f'<process name="P" xmlns="{EXECUTABLE}"><sequence>', *lines, "</sequence></process>"])
    )

    def firing(message, values):
        at = source.span(source.text.rindex("<", 0, source.text.index(f'operation="{message[1:]}"')) + 1)
        action = Action(Direction(message[0]), message[1:], "p")
        return Firing("P", Transition("", "", action, at=Span(source, at.line, at.column)), values)

    def contents(message, values):
        return {(f".{name}",): [str(value)] for name, value in values.items()}

    firings = [firing(message, {} if index else values or {}) for index, message in enumerate(messages.split())]
    return Replayer([(source, Definitions())], System(()), contents, **options)(Claim(firings, ending, loop))


def test_a_branch_that_the_values_rule_out_is_refuted():
    lines = [let("n", "4"), when("$n mod 2 = 0", send("even"), send("odd"))]
    assert replayed(lines, "!even", Ending.FINAL).finding is Finding.CONFIRMED
    assert replayed(lines, "!odd").finding is Finding.REFUTED


def test_values_that_fit_are_kept_and_others_are_corrected():
    lines = [START, when("$in.n * $in.n = 9", send("nine"))]
    assert replayed(lines, "?go !nine", values={"n": -3}).values == {}
    assert replayed(lines, "?go !nine", values={"n": 5}).values == {0: {"n": 3}}


def test_failing_to_find_values_refutes_nothing():
    assert replayed([START, when("$in.n * 1000 = 1", send("a"))], "?go !a").finding is Finding.CANNOT_TELL


def test_the_ending_must_be_the_one_that_is_claimed():
    lines = [send("a"), '<throw faultName="f"/>']
    findings = [replayed(lines, "!a", ending).finding for ending in (Ending.CRASHED, Ending.FINAL, Ending.STUCK)]
    assert findings == [Finding.CONFIRMED, Finding.REFUTED, Finding.REFUTED]
    assert replayed(lines, "!a", Ending.FINAL, allowed=["f"]).finding is Finding.CONFIRMED


def test_a_process_is_stuck_only_where_the_environment_is_silent():
    lines = [send("a"), get("b")]
    assert replayed(lines, "!a", Ending.STUCK).finding is not Finding.CONFIRMED
    assert replayed(lines, "!a", Ending.STUCK, closed=["p"]).finding is Finding.CONFIRMED


def test_a_loop_must_come_back_to_the_same_values():
    def counting(step):
        return [let("i", "0"), loop("$i < 50", send("a"), let("i", step))]

    assert replayed(counting("1 - $i"), "!a", Ending.LOOP, 0).finding is Finding.CONFIRMED
    assert replayed(counting("$i + 1"), "!a", Ending.LOOP, 0).finding is not Finding.CONFIRMED
    assert replayed([send("a"), loop("true()", "<empty/>")], "!a", Ending.LOOP, 1).finding is Finding.CONFIRMED


def test_the_branch_must_be_the_one_that_is_claimed():
    """Both branches send the same message from the same activity, so only the silent step tells them apart."""
    body = seq(START, let("n", "$in.n * 0"), when("$n * $in.n = 1", "<empty/>"), send("a"))
    system = system_of([process(body)], Settings())
    (party,) = system.parties
    go, a = (step for step in party.transitions if step.action)
    findings = {
        test.outcome: system.replay(Claim([Firing("P", step) for step in (go, test, a)])).finding
        for test in party.transitions
        if test.outcome
    }
    assert findings == {"branch 0": Finding.CANNOT_TELL, "branch 1": Finding.CONFIRMED}


def test_an_exact_run_that_the_files_do_not_have_is_no_witness():
    system = system_of([process(seq(send("a"), send("b")))], Settings())
    first, second = ([Firing("P", step)] for step in system.parties[0].transitions)
    assert confirmed(system, [first, second]) == {}
    with pytest.raises(Undecided, match="do not have it"):
        confirmed(system, [second, first])
    assert confirmed(replace(system, replay=None), [second, first]) == {}


def test_a_text_is_made_up_with_the_length_that_a_test_wants():
    wanted = when(
        "string-length(substring($v.code, 2)) = 16 and string-length($v.code) > 3", "<throw faultName='my:x'/>"
    )
    assert verify.terminates(process(seq(get("go", createInstance="yes", variable="v"), wanted))).verdict == "fails"
