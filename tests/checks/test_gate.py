"""A verdict on a model with added and dropped steps is true of every system that the model may stand for."""

import os
from collections import Counter
from dataclasses import replace
from itertools import product
from random import Random

import pytest

import verify
from tests.oracles.interaction import random_sample
from verify.checks.interaction import deadlock
from verify.checks.interaction.questions import Problem, by_search
from verify.model.automaton import Ending, Finding, Replayed
from verify.model.settings import Settings
from verify.semantics.peers import resolved

SEEDS = int(os.environ.get("VERIFY_SEEDS", "25"))


def gfsa(lines, name="P"):
    return verify.parse("initial 0\n" * ("party" not in lines) + lines.replace("; ", "\n"), "gfsa", path=name)


def marked_and_real(seed):
    """Some lines with up to two gaps, and each system that the gaps allow."""
    random = Random(seed)
    lines = random_sample(random).text().splitlines()
    steps = [number for number, line in enumerate(lines) if "->" in line]
    marked, ways = list(lines), []
    for number in random.sample(steps, 2):
        line = lines[number]
        if (kind := random.random()) < 0.2:
            marked[number] = f'dropped {line.split()[0]} "cut {number}"'
            ways.append([(number, line), (number, "")])
        elif kind < 0.55:
            marked[number] = f'{line} added "gap {number}"'
            ways.append([(number, line), (number, "")])
        else:
            other = f"{line.split()[0]} -> {random.randrange(1, 4)} : {random.choice(['tau', line.split()[-1]])}"
            marked[number] = "\n".join(f'{each} added "test {number}" test' for each in (line, other))
            ways.append([(number, line), (number, other), (number, f"{line}\n{other}")])
    real = ([dict(way).get(number, line) for number, line in enumerate(lines)] for way in product(*ways))
    return "\n".join(lines), "\n".join(marked), list(map("\n".join, real))


QUESTIONS = {
    "deadlock": lambda model, _: verify.deadlock(model),
    "queues": lambda model, _: verify.deadlock(model, queues="mailbox", bound=2),
    "terminates": lambda model, _: verify.terminates(model),
    "every run": lambda model, _: verify.terminates(model, every_run=True),
    "ltl": lambda model, _: verify.ltl(model, formula="F final"),
    "hml": lambda model, _: verify.hml(model, formula="[[a]][[b]]ff"),
    "possibly": lambda model, _: verify.hml(model, formula="<<a>>tt"),
    "always possibly": lambda model, _: verify.hml(model, formula="[true*]<true*>final"),
    "answered": lambda model, _: verify.hml(model, formula="[[a]](<<b>>tt or [[c]]ff)"),
    "sync": lambda model, _: verify.sync(model, bound=2),
    "bisim": lambda model, other: verify.bisim(model, other),
    "refines": lambda model, other: verify.refines(other, model, preorder="weak-trace"),
    "interop": lambda model, _: verify.interop(model),
    "progress": lambda model, _: verify.progress(model, queues="pairwise", bound=2),
    "fair": lambda model, _: verify.ltl(model, formula="F final", fair=True),
    "all faults": lambda model, _: verify.terminates(model, all=True),
    "compat": lambda model, _: verify.compat(model["P0"], model["P1"]),
    "complement": lambda model, _: verify.compat(model["P0"], model["P1"], notion="uc"),
    "conform": lambda model, other: verify.conform(other["P0"], model["P0"]),
    "role": lambda model, other: verify.conform(model["P0"], other["P0"], fair=True),
    "simulation": lambda model, other: verify.refines(model, other, preorder="weak-simulation"),
    "adapter": lambda model, _: verify.terminates(model, adapter="forward", bound=2),
    "mediate": lambda model, _: verify.mediate(model),
}


def answer(question, text, other):
    try:
        return QUESTIONS[question](verify.parse(text, "gfsa"), verify.parse(other, "gfsa", path="other")).verdict
    except verify.InputError:
        return None


@pytest.mark.parametrize("question", QUESTIONS)
def test_no_real_system_overturns_a_verdict_from_seed_0(question):
    verdicts = Counter()
    for seed in range(SEEDS * (5 if question == "interop" else 1)):
        plain, marked, real = marked_and_real(seed)
        other = plain if seed % 2 else marked_and_real(seed + 1)[0]
        verdicts[verdict := answer(question, marked, other)] += 1
        for text in real if verdict in ("holds", "fails") else ():
            assert answer(question, text, other) in (verdict, "unknown", None), (seed, marked, text)
    assert verdicts["holds"] + verdicts["fails"] > 0 and verdicts["unknown"] > 0, verdicts


@pytest.mark.parametrize(
    ("receives", "verdict"),
    [
        ('0 -> 1 : ?m [m.x > 0]; 0 -> 1 : ?m [m.x <= 0] added "g"', "unknown"),
        ('0 -> 1 : ?m [m.x > 0]; 0 -> 1 : ?m added "g"', "unknown"),
        ('0 -> 1 : ?m; 0 -> 1 : ?m [m.x < 0] added "g"', "holds"),
    ],
)
def test_an_added_receive_hides_no_refusal(receives, verdict):
    sender = "message m(x: int); party S; initial 0; final 1; 0 -> 1 : !m"
    model = gfsa(f"{sender}; party R; initial 0; final 1; {receives}")
    assert verify.deadlock(model).verdict == verify.terminates(model).verdict == verdict


COUNTING = '0 -> 1 : tau added "count" test; 1 -> 0 : !tick; 0 -> 2 : tau added "count" exit'


def with_replay(lines, replay):
    system = gfsa(lines).content
    system = replace(system, parties=resolved(system.parties), replay=replay)
    return by_search(Problem(system, Settings(), deadlock.check))


def test_a_refuted_witness_gives_way_to_one_that_replays():
    claims = []

    def three_rounds(claim):
        claims.append(claim)
        ticks = sum(bool(firing.transition.action) for firing in claim.firings)
        is_real = ticks == 3 if claim.firings[-1].transition.target == "2" else ticks < 3
        return Replayed(Finding.CONFIRMED if is_real else Finding.REFUTED)

    verdict = with_replay(COUNTING, three_rounds)
    assert [step.action for step in verdict.witness.runs[0].steps if not step.silent] == ["!tick"] * 3
    assert claims[-1].ending is Ending.STUCK


def test_an_exact_witness_is_found_behind_a_shorter_one_that_is_not():
    lines = '0 -> 1 : tau added "guess"; 0 -> 2 : !a; 2 -> 3 : !b'
    verdict = with_replay(lines, lambda _: Replayed(Finding.CANNOT_TELL))
    assert [step.action for step in verdict.witness.runs[0].steps] == ["!a", "!b"]


def test_an_unknown_names_the_line():
    result = verify.deadlock(gfsa('final 1; 0 -> 1 : !a added "a guess"'))
    assert (result.verdict, result.gaps[0]["line"], result.gaps[0]["reason"]) == ("unknown", 3, "a guess")
    result = verify.terminates(gfsa('final 1; dropped 2 "too many"; 0 -> 1 : !a; 0 -> 2 : !b'))
    assert (result.verdict, result.gaps[0]["line"]) == ("unknown", 3)


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (f"final 2; {COUNTING}", "holds"),
        (f"final 2; {COUNTING.replace('exit', 'test')}", "unknown"),
        # Only the branch that nobody takes up may be real.
        (
            'party P; initial 0; final 9; 0 -> 0 : tau; 0 -> 9 : tau added "f" test; 0 -> 9 : !a added "f" test; '
            "party Q; initial 0; final 0; 1 -> 0 : ?a",
            "unknown",
        ),
        # An inner loop counts too.
        (
            'final 9; 0 -> 1 : tau added "outer" test; 0 -> 9 : tau added "outer" exit; '
            '1 -> 2 : tau added "inner" test; 2 -> 1 : !tick; 1 -> 0 : tau added "inner" exit',
            "holds",
        ),
        # The loop ends, but only an odd count leads out of the one around it.
        (
            'final 9; 0 -> 1 : tau added "count" test; 1 -> 0 : tau added "count" test; '
            '0 -> 2 : tau added "count" exit; 2 -> 0 : !again; 1 -> 9 : tau added "count" exit',
            "unknown",
        ),
        # The reply is the environment's to choose, but a condition that is not understood is not.
        ("message r(ok: bool); final 9; 0 -> 1 : ?r; 1 -> 9 : tau [r.ok]; 1 -> 0 : tau [else]", "holds"),
        (
            'message r(ok: bool); final 9; 0 -> 1 : ?r; 1 -> 9 : tau [r.ok] added "f" test; '
            '1 -> 0 : tau [not r.ok] added "f" test',
            "unknown",
        ),
        (
            'message r(n: int); final 9; 0 -> 1 : ?r; 1 -> 2 : tau added "f" test; 1 -> 3 : tau added "f" test; '
            "2 -> 3 : !log; 3 -> 9 : tau [r.n > 0]; 3 -> 0 : tau [else]",
            "holds",
        ),
    ],
)
def test_the_way_out_must_be_real(lines, verdict):
    assert verify.terminates(gfsa(lines)).verdict == verdict


def test_a_crash_is_a_deadlock_only_if_a_partner_waits():
    server = gfsa("crashed 1 badInput; 0 -> 1 : ?ask", "S")
    careless, waiting = gfsa("final 1; 0 -> 1 : !ask", "C"), gfsa("final 2; 0 -> 1 : !ask; 1 -> 2 : ?answer", "C")
    assert verify.deadlock(server, careless)
    for result in (verify.terminates(server, careless), verify.interop(server, careless)):
        assert result.witness.kind == "crash" and "S has crashed with badInput" in result.message
    assert "S has crashed with badInput" in verify.deadlock(server, waiting).message


def test_guards_that_are_not_understood_match_by_name():
    lines = (
        'condition f; final 9; 0 -> 1 : tau [f] added "f" test{0}; 0 -> 9 : tau [not f] added "f" test{0}; 1 -> 9 : !a'
    )
    assert verify.bisim(gfsa(lines.format(" uninterpreted")), gfsa(lines.format(" uninterpreted"), "Q"))
    assert verify.bisim(gfsa(lines.format("")), gfsa(lines.format(""), "Q")).verdict == "unknown"


def test_no_higher_bound_is_advised_where_none_can_help():
    listener = gfsa("final 0; 0 -> 0 : ?a; 0 -> 0 : !b", "Q")
    endless = verify.ltl(
        gfsa("final 0; 0 -> 0 : !a; 0 -> 0 : ?b"), listener, formula="G (a -> F ?a) | G F b", queues="mailbox"
    )
    assert "no --bound covers every run" in endless.message
    burst = gfsa("final 2; 0 -> 1 : !a; 1 -> 2 : !a")
    assert (
        "Raise --bound"
        in verify.ltl(burst, gfsa("final 0; 0 -> 0 : ?a", "Q"), formula="F final", queues="mailbox", bound=1).message
    )


def test_a_bound_needs_queues():
    with pytest.raises(verify.InputError, match="--queues"):
        verify.deadlock(gfsa("final 1; 0 -> 1 : !a"), gfsa("final 1; 0 -> 1 : ?a", "Q"), bound=3)


@pytest.mark.parametrize("extension", ["aut", "ccs", "fsa", "pml"])
def test_convert_never_passes_a_cut_model_off_as_whole(extension, tmp_path):
    model = gfsa('final 1; dropped 2 "too many"; 0 -> 1 : !a; 0 -> 2 : !b')
    assert verify.convert(model, output=tmp_path / f"cut.{extension}").verdict == "unknown"
    assert not (tmp_path / f"cut.{extension}").exists()
    verify.convert(model, output=tmp_path / "cut.gfsa")
    assert verify.ltl(tmp_path / "cut.gfsa", formula="F final").verdict == "unknown"


def test_no_run_goes_round_a_counting_loop_for_ever():
    model, again = gfsa(f"final 2; {COUNTING}"), gfsa(f"final 3; {COUNTING}; 2 -> 0 : !again; 2 -> 3 : !stop")
    assert verify.terminates(model, every_run=True) and verify.ltl(model, formula="F final")
    assert not verify.terminates(again, every_run=True) and not verify.ltl(again, formula="F final")


BEHIND_A_FULL_QUEUE = """
message m(x: int)
party A
 initial 0
 final 3
 0 -> 1 : !m [m.x > 0]
 1 -> 2 : !m
 2 -> 3 : !go
party B
 initial 0
 final 3
 0 -> 1 : ?wake
 1 -> 2 : ?m [m.x > 0]
 2 -> 3 : ?m
party C
 initial 0
 final 2
 0 -> 1 : ?go
 1 -> 2 : !wake
"""


@pytest.mark.parametrize(("bound", "verdict"), [(1, "unknown"), (2, "fails")])
def test_a_message_that_a_full_queue_holds_up_is_not_impossible(bound, verdict):
    model = verify.parse(BEHIND_A_FULL_QUEUE, "gfsa")
    assert verify.ltl(model, formula="G !wake", queues="pairwise", bound=bound).verdict == verdict
