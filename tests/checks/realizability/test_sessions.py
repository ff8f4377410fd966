import os
import re
from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.sessions import Nest, goes_wrong
from verify.checks.realizability.question import realizable
from verify.model.errors import InputError
from verify.model.settings import Settings

NESTS = int(os.environ.get("VERIFY_RANDOM_NESTS", "100"))
BATCH = 100
SPLIT = """
nested protocol Split(role Boss; new role Worker) {
  choice at Boss { job() from Boss to Worker; Worker calls Split(Worker); result() from Worker to Boss; }
  or { idle() from Boss to Worker; }
}
global protocol Main(role Client, role Server) {
  ask() from Client to Server; Server calls Split(Server); answer() from Server to Client;
}
"""


def module(callee, main):
    text = (
        f"nested protocol P(role B, role C) {{ {callee} }}\nglobal protocol Main(role A, role B, role C) {{ {main} }}"
    )
    return verify.parse(text, "nuscr")


@pytest.mark.parametrize("seed", range(0, NESTS, BATCH))
def test_realizable_agrees_with_running_the_sessions(seed):
    seen = Counter()
    for number in range(seed, seed + BATCH):
        nest = Nest(Random(number))
        verdict = realizable(verify.parse(nest.text, "nuscr"), Settings())
        if verdict.outcome == "holds":
            assert not goes_wrong(nest, 0, most=150), number
        elif verdict.outcome == "fails":
            assert goes_wrong(nest, int(re.match(r"P(\d)", verdict.summary)[1]), most=50_000), number
        seen[verdict.outcome] += 1
    assert min(seen["holds"], seen["fails"]) > BATCH / 10, seen
    assert seen["unknown"] < BATCH / 5, seen


def test_recursion_that_creates_roles_and_then_goes_on_is_proved():
    document = verify.parse(SPLIT, "nuscr")
    result = verify.realizable(document)
    assert result.verdict == "holds"
    assert result.projections.keys() == {"Client", "Server"}
    with pytest.raises(InputError, match="can create any number of roles"):
        verify.progress(document)


def test_a_fault_in_the_callee_is_a_fault_of_the_whole():
    assert (
        "Split is not realizable"
        in verify.realizable(
            verify.parse(
                SPLIT.replace("; new role Worker", "; new role Worker, role Clerk").replace(
                    "idle() from Boss to Worker;", "idle() from Boss to Worker; note() from Clerk to Boss;"
                ),
                "nuscr",
            )
        ).message
    )


def test_a_message_can_overtake_those_of_a_session_unless_its_sender_must_wait():
    main = "choice at A { A calls P(B, C); m() from B to C; } or { x() from A to B; m() from B to C; }"
    assert "C can read m from B too early" in verify.realizable(module("k() from B to C;", main)).message
    waits = verify.realizable(module("k() from C to B;", main))
    assert waits.verdict == "unknown"
    assert "B may be unable to finish its part in P" in waits.message


def test_a_message_of_the_callee_is_not_taken_for_one_of_the_caller():
    main = "choice at A { A calls P(B, C); } or { x() from A to B; m() from B to C; }"
    assert verify.realizable(module("m() from B to C;", main))


def test_a_player_must_know_when_to_return():
    optional = "choice at B { k() from B to C; } or { }"
    assert verify.realizable(module(optional, "A calls P(B, C); m() from B to A;"))
    result = verify.realizable(module(optional, "A calls P(B, C); m() from C to A;"))
    assert result.verdict == "unknown"
    assert "C cannot tell when its part in P is over" in result.message


def test_a_role_plays_its_part_in_the_callee_after_its_invitation(tmp_path):
    (tmp_path / "shop.nuscr").write_text(
        "nested protocol Pay(role Payer; new role Bank) { pay() from Payer to Bank; ok() from Bank to Payer; }\n"
        "global protocol Shop(role Buyer, role Seller) { Seller calls Pay(Buyer); paid() from Buyer to Seller; }"
    )
    steps = ["Seller?Pay_Buyer", "Bank!pay", "Bank?ok", "Seller!paid"]
    for name, own in (("whole", steps), ("hasty", [steps[0], steps[-1]])):
        lines = [f"{n} -> {n + 1} : {step}" for n, step in enumerate(own)]
        (tmp_path / f"{name}.sts").write_text("\n".join(["party Buyer", "initial 0", f"final {len(own)}", *lines]))
    assert verify.progress(tmp_path / "shop.nuscr")
    assert verify.conform(f"{tmp_path}/shop.nuscr:Buyer", tmp_path / "whole.sts")
    assert verify.conform(f"{tmp_path}/shop.nuscr:Buyer", tmp_path / "hasty.sts").verdict == "fails"


def test_the_nearest_declaration_of_a_name_is_called():
    bad = "choice at B { k() from B to A; m() from C to A; } or { j() from B to A; }"
    inner = "nested protocol P(role A, role B, role C) { k() from A to B; }"
    text = "nested protocol P(role A, role B, role C) {{ {} }}\n"
    text += "protocol M(role A, role B, role C) {{ {} A calls P(A, B, C); }}"
    assert realizable(verify.parse(text.format(bad, inner), "nuscr")["M"], Settings()).outcome == "holds"
    assert realizable(verify.parse(text.format(bad, ""), "nuscr")["M"], Settings()).outcome == "fails"


@pytest.mark.parametrize(
    ("main", "said"),
    [
        ("A calls Q(B, C);", "no nested protocol named 'Q' is in scope"),
        ("A calls Main(A, B, C);", "use 'do' for a global one"),
        ("do P(B, C);", "write 'ROLE calls P'"),
        ("A calls P(B);", "P has 2 roles, but this gives 1"),
        ("D calls P(B, C);", "no role is named 'D'"),
        ("m() from A to B;\nnested protocol Q(role A) { }", "before the first statement"),
    ],
)
def test_a_bad_call_is_an_error_with_its_place(main, said):
    with pytest.raises(InputError, match=said) as caught:
        verify.realizable(module("", main))
    assert caught.value.at.line >= 2


def test_a_recursion_of_calls_needs_a_message_or_an_invitation():
    text = "nested protocol P(role B{}) {{ B calls P(B); }}\nglobal protocol Main(role A, role B) {{ A calls P(B); }}"
    assert verify.realizable(verify.parse(text.format("; new role W"), "nuscr"))
    with pytest.raises(InputError, match="unguarded"):
        verify.realizable(verify.parse(text.format(""), "nuscr"))


def test_a_call_that_comes_out_of_turn_is_named_as_a_call():
    main = "choice at A { x() from A to C; B calls P(B, C); } or { y() from A to C; }"
    assert "B can call P where" in verify.realizable(module("k() from B to C;", main)).message
