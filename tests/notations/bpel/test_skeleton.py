from random import Random

import pytest

import verify


def random_role(random):
    """Deterministic, with loops, joins and states that may end or go on. No state both sends and receives."""
    states, steps = random.randint(1, 5), []
    for state in range(states):
        sign = random.choice("!?")
        for number, message in enumerate(random.sample("abc", random.choice([1, 1, 2, 3]))):
            target = random.randint(0, states) if number else state + 1
            steps.append(f"{state} -> {target} : {random.choice('PQ')}{sign}{message}")
    return "\n".join(["party Role", "initial 0", f"final {states}", *steps])


@pytest.mark.parametrize("seed", range(25))
def test_a_skeleton_does_all_that_its_role_does_and_conforms(seed, tmp_path):
    role, skeleton = verify.parse(random_role(Random(seed)), "fsa"), tmp_path / "role.bpel"
    verify.convert(role, output=skeleton)
    assert verify.conform(role, skeleton).verdict == "holds"
    assert verify.bisim(role, skeleton, equivalence="weak-trace").verdict == "holds"
    assert verify.lint(skeleton).verdict == "holds"


def test_a_role_that_is_not_told_of_the_end_keeps_listening(tmp_path):
    protocol, skeleton = tmp_path / "p.scr", tmp_path / "c.bpel"
    choice = "choice at A { a() from A to B; c() from B to C; } or { b() from A to B; }"
    protocol.write_text(f"global protocol P(role A, role B, role C) {{ {choice} }}")
    verify.convert(f"{protocol}:C", output=skeleton)
    assert "<variables" not in skeleton.read_text()
    assert verify.conform(f"{protocol}:C", skeleton).verdict == "holds"
    with pytest.raises(verify.InputError, match="pick a role"):
        verify.convert(protocol, output=skeleton)


def test_a_deep_role_stays_within_what_xml_parsers_take(tmp_path):
    steps = [f"{n} -> {target} : P?{message}" for n in range(150) for target, message in ((n + 1, "a"), (150, "b"))]
    role = verify.parse("\n".join(["initial 0", "final 150", *steps]), "fsa")
    verify.convert(role, output=tmp_path / "role.bpel")
    assert verify.conform(role, tmp_path / "role.bpel").verdict == "holds"
