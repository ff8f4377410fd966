from collections import Counter
from dataclasses import replace
from itertools import product
from random import Random

import pytest

import verify
from tests.oracles import compatibility as oracle

GUARDS = {
    "p": lambda p, q: p,
    "not p": lambda p, q: not p,
    "q": lambda p, q: q,
    "p or not p": lambda p, q: True,
    "p and not p": lambda p, q: False,
}


def party(name, *lines):
    text = ["message m(x: int)", "condition c", f"party {name}", "initial 0", "final 9", *lines]
    return verify.parse("\n".join(text), "gfsa", path=name)


@pytest.mark.parametrize(
    ("server", "client", "notion", "expected"),
    [
        (["0 -> 9 : ?m [m.x > 0]"], ["0 -> 9 : !m [m.x > 5]"], "ur", "holds"),
        (["0 -> 9 : ?m [m.x > 5]"], ["0 -> 9 : !m [m.x > 0]"], "ur", "fails"),
        (["0 -> 9 : ?m [m.x > 5]", "0 -> 9 : ?b"], ["0 -> 9 : !m", "0 -> 9 : !b"], "ur", "fails"),
        (["0 -> 9 : ?a", "0 -> 9 : ?b"], ["0 -> 9 : !a [c]", "0 -> 9 : !b [else]"], "ur", "holds"),
        (["0 -> 9 : ?a [c]", "0 -> 9 : ?b"], ["0 -> 9 : !a", "0 -> 9 : !b"], "ur", "unknown"),
        (["0 -> 9 : ?a"], ["0 -> 9 : !a [c]"], "ur", "fails"),
        (["0 -> 9 : ?a"], ["0 -> 9 : !a", "0 -> 9 : !b [c]"], "ur", "fails"),
        (["0 -> 9 : ?a"], ["0 -> 9 : !a", "0 -> 9 : !b [c and not c]"], "ur", "holds"),
        (
            ["0 -> 1 : ?m", "1 -> 9 : !a", "1 -> 9 : !b [m.x > 9]"],
            ["0 -> 1 : !m [m.x < 5]", "1 -> 9 : ?a"],
            "ur",
            "holds",
        ),
        (
            ["0 -> 1 : ?m", "1 -> 9 : !a", "1 -> 9 : !b [m.x > 3]"],
            ["0 -> 1 : !m [m.x < 5]", "1 -> 9 : ?a"],
            "ur",
            "fails",
        ),
        (["0 -> 9 : !a [c]", "0 -> 9 : !b [else]"], ["0 -> 9 : ?a", "0 -> 9 : ?b"], "uc", "unknown"),
        (["0 -> 9 : !a [c]", "0 -> 9 : !b [else]"], ["0 -> 9 : ?a [c]", "0 -> 9 : ?b [not c]"], "uc", "holds"),
        (["0 -> 9 : !m [m.x > 0]"], ["0 -> 9 : ?m"], "uc", "holds"),
        (
            ["0 -> 1 : tau [c]", "0 -> 9 : ?b", "1 -> 9 : ?a", "1 -> 9 : ?b"],
            ["0 -> 9 : !a", "0 -> 9 : !b"],
            "ur",
            "unknown",
        ),
        (["0 -> 1 : tau [c]", "0 -> 1 : tau [else]", "1 -> 9 : ?a"], ["0 -> 9 : !a"], "ur", "holds"),
    ],
)
def test_guards_count(server, client, notion, expected):
    assert verify.compat(party("S", *server), party("C", *client), notion=notion).verdict == expected


def test_guards_can_be_ignored():
    server, client = party("S", "0 -> 9 : ?m [m.x > 5]"), party("C", "0 -> 9 : !m [m.x > 0]")
    result = verify.compat(server, client)
    assert 0 < result.values["m"]["x"] <= 5
    assert [entry["states"] for entry in result.mismatches] == [["0", "0"]]
    assert verify.compat(server, client, ignore_guards=True).holds


def test_the_first_mismatch_is_one_that_the_guards_allow(specs):
    loan = verify.load(specs / "interaction/loan-gap.gfsa")
    gap, dead = verify.compat(loan["Customer"], loan["Bank"]).mismatches
    assert (gap["kind"], gap["states"]) == ("deadlock", ["1", "1"])
    assert dead["text"] == "Bank sends escalate, but Customer never receives it. The guards may rule this out."
    client = party("C", "0 -> 9 : !never [c and not c]", "0 -> 1 : !a", "1 -> 9 : !b", "1 -> 9 : !real")
    result = verify.compat(party("S", "0 -> 1 : ?a", "1 -> 9 : ?b"), client)
    assert result.mismatches[0]["text"] == "C sends real, but S never receives it."


def test_guards_are_followed_through_synonyms(tmp_path):
    (tmp_path / "names").write_text("m, n\n")
    client = party("C", "0 -> 9 : !n")
    for guard, expected in (("m.x > 0", "fails"), ("m.x > 0 or m.x < 1", "holds")):
        server = party("S", f"0 -> 9 : ?m [{guard}]")
        assert verify.compat(server, client, synonyms=tmp_path / "names").verdict == expected


def guarded(service, name, random):
    """The service with some guards on p and q, and a function from their values to what is left of it."""
    steps = sorted(service.transitions, key=str)
    guards = [random.choice(list(GUARDS)) if random.random() < 0.2 else None for _ in steps]
    lines = service.text(name).splitlines()
    head, body = lines[: len(lines) - len(steps)], lines[len(lines) - len(steps) :]
    body = [f"{line} [{guard}]" if guard else line for line, guard in zip(body, guards, strict=True)]
    model = verify.parse("\n".join(["condition p", "condition q", *head, *body]), "gfsa")

    def under(values):
        kept = (step for step, guard in zip(steps, guards, strict=True) if not guard or GUARDS[guard](*values))
        return replace(service, transitions=frozenset(kept))

    return model, under, any(guards)


@pytest.mark.parametrize("notion", ["ur", "uc"])
def test_a_verdict_is_that_of_every_value_of_the_conditions_from_seed_0(notion):
    verdicts = Counter()
    for seed in range(160):
        random = Random(seed)
        first, second = oracle.random_pair(random, most=4)
        (one, ours, a), (other, theirs, b) = guarded(first, "A", random), guarded(second, "B", random)
        if a or b:
            result = verify.compat(one, other, notion=notion, iterations=1)
            cases = product([False, True], repeat=2)
            expected = all(oracle.compatible(ours(values), theirs(values), notion) for values in cases)
            assert result.verdict in ("holds" if expected else "fails", "unknown"), seed
            assert result.verdict != "fails" or result.mismatches, seed
            verdicts[result.verdict] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 6
    assert verdicts["unknown"] < verdicts.total() / 4
