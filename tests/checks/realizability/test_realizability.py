import os
from collections import Counter
from functools import cache
from random import Random

import pytest

import verify
from tests.oracles.protocols import ROLES, departs, random_protocol
from verify.checks.realizability.question import decided
from verify.model.protocol import Edge, GlobalProtocol, Interaction
from verify.model.settings import Settings

SEEDS = range(int(os.environ.get("RANDOM_PROTOCOLS", "150")))
LENGTH = 12


def scribble(body, roles="ABC"):
    return verify.parse(f"global protocol P({', '.join(f'role {role}' for role in roles)}) {{\n{body}\n}}", "nuscr")


def judged(protocol, roles):
    edges = [Edge(source, target, Interaction(ROLES[p], ROLES[q], m)) for source, p, q, m, target in protocol[0]]
    whole = GlobalProtocol("P", dict.fromkeys(ROLES[:roles]), 0, frozenset(protocol[1]), edges)
    return decided(whole, Settings(max_states=5000))


@cache
def sample(seed, races):
    protocol, roles = random_protocol(Random(seed), races=races)
    return protocol, roles, judged(protocol, roles)


@pytest.mark.parametrize("races", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_agree_with_a_bounded_comparison(seed, races):
    protocol, roles, verdict = sample(seed, races)
    if verdict.outcome == "fails":
        assert departs(protocol, roles, len(verdict.witness.runs[0].steps), most=10**9)
    else:
        assert not departs(protocol, roles, LENGTH, most=300)
    is_deterministic = len({edge[:4] for edge in protocol[0]}) == len(protocol[0])
    assert verdict.outcome != "unknown" or races or not is_deterministic


@pytest.mark.parametrize("races", [False, True])
def test_both_verdicts_are_common_from_seed_0(races):
    verdicts = Counter(str(sample(seed, races)[2].outcome) for seed in SEEDS)
    assert min(verdicts["holds"], verdicts["fails"]) > len(SEEDS) / 4


def test_parallel_branches_are_decided_by_search():
    apart = [(0, 0, 1, "a", 1), (0, 2, 3, "b", 2), (1, 2, 3, "b", 3), (2, 0, 1, "a", 3)]
    assert judged((apart, {3}), 4).outcome == "holds"
    crossing = [(0, 0, 1, "a", 1), (0, 1, 0, "b", 2), (1, 1, 0, "b", 3), (2, 0, 1, "a", 3)]
    assert judged((crossing, {3}), 2).outcome == "fails"


def test_a_sender_may_choose_to_end():
    result = verify.realizable(scribble("rec X { m() from A to B; choice at A { continue X; } or { } }", "AB"))
    assert result.verdict == "holds"
    assert "B is not told when the protocol ends" in result.message


def test_a_choice_may_go_to_different_receivers():
    body = "choice at A { job() from A to B; ok() from B to A; } or { job() from A to C; ok() from C to A; }"
    assert verify.realizable(scribble(f"rec X {{ {body} continue X; }}")).verdict == "holds"


def test_valid_sends_do_not_rule_out_a_state_that_sends_and_receives():
    body = "rec X { ask() from A to B; choice at B { done() from B to A; } or { log() from B to C; continue X; } }"
    result = verify.realizable(scribble(body))
    assert (result.verdict, result.role) == ("fails", "A")


def test_a_failure_names_the_role_the_choice_and_both_lines():
    body = "choice at A {\nyes() from A to B;\nship() from C to B;\n} or {\nno() from A to B;\n}"
    result = verify.realizable(scribble(body))
    assert (result.verdict, result.role) == ("fails", "C")
    assert "not told that no from A to B was chosen" in result.message
    assert {place.line for finding in result.witness.findings for place in finding.places} == {4, 6}


@pytest.mark.parametrize(
    ("body", "verdict", "said"),
    [
        ("m(x: int{x > 0}) from A to B; n(y: int{y = x && y > 0}) from B to A;", "holds", "always leave"),
        ("m(x: int{x >= 0}) from A to B; n(y: int{y = x && y > 0}) from B to A;", "fails", "x = 0"),
        ("m(x: int) from A to B; n(y: int{y > x}) from C to B;", "unknown", "which C may not have seen"),
        ("m(x: int) from A to B; n(y: int{y = x}) from B to C; o(z: int{z > x}) from C to A;", "holds", "always leave"),
        (
            "m(x: int) from A to B; m(y: int{y > x}) from A to B; n(z: int{x < z && z < y}) from B to A;",
            "fails",
            "nothing",
        ),
        ("m(x: int) from A to B, C; n(y: int{y > x}) from C to B;", "holds", "always leave"),
        (
            'm(s: string{len(s) > 3}) from A to B; n(t: string{t = s && t <> "ab"}) from B to A;',
            "holds",
            "always leave",
        ),
        ('m(s: string{len(s) > 1}) from A to B; n(t: string{t = s && t <> "ab"}) from B to A;', "fails", "nothing"),
        ("rec X [n<A>: int = 2] { m(x: int{x = n && x > 0}) from A to B; continue X [n - 1]; }", "fails", "nothing"),
        (
            "choice at A { a(x: int{x > 0}) from A to B; c() from C to B; } or { b() from A to B; }",
            "fails",
            "C can send",
        ),
        ("choice at A { a(x: int{false}) from A to B; } or { b() from A to B; c() from C to B; }", "unknown", "rule"),
        (
            "choice at A { a(x: int{false}) from A to C; c() from B to C; } or { b() from A to C; }",
            "unknown",
            "no values",
        ),
        (
            "choice at A { m(x: int{x > 0}) from A to C; c() from C to B; }"
            "or { m(y: int{y <= 0}) from A to C; d() from C to B; }",
            "unknown",
            "cannot tell which",
        ),
        (
            "rec X { choice at A { a() from A to B; continue X; }"
            "or { b(u: unit{false}) from A to B; c() from C to B; } }",
            "unknown",
            "loop that it does not see",
        ),
    ],
)
def test_refinements_are_never_passed_over(body, verdict, said):
    result = verify.realizable(scribble(body))
    assert result.verdict == verdict
    assert said in result.message


def test_a_refinement_that_stops_the_protocol_is_found_while_other_roles_go_on():
    body = "a(x: int) from A to B; b(y: int{y > x%s}) from B to A; rec X { m() from C to D; continue X; }"
    assert verify.realizable(scribble(body % "", "ABCD")).verdict == "holds"
    result = verify.realizable(scribble(body % " && y < 0", "ABCD"))
    assert (result.verdict, "nothing to send" in result.message) == ("fails", True)


def test_a_role_has_finished_once_the_protocol_goes_on_without_it(tmp_path):
    path = tmp_path / "p.scr"
    path.write_text(
        "global protocol P(role A, role B, role C) { a() from C to A; rec X { m() from A to B; continue X; } }"
    )
    player = verify.parse("party C\ninitial 0\nfinal 1\n0 -> 1 : A!a", "fsa")
    assert verify.conform(f"{path}:C", player).verdict == "holds"


def test_a_file_of_parties_is_refused():
    with pytest.raises(verify.InputError, match="has no global protocol"):
        verify.realizable(verify.parse("A: B!m; end  B: A?m; end", "types"))
