"""The commands agree with each other on parties with data."""

import os
from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.interaction import random_sample

SEEDS = int(os.environ.get("VERIFY_SEEDS", "20"))
GUARDS = ["", "", "{}.x > 0", "{}.x <= 0", "{}.x >= 1", "{}.x == 1"]


def rounds(random, count):
    """For each round, the guards on which the server says yes and no, and the one on the value that it sends."""
    test = random.choice([("", ""), ("ask.x > 0", "ask.x <= 0"), ("ask.x >= 1", "else"), ("ask.x > 1", "else")])
    return [(*test, random.choice(GUARDS).format("yes")) for _ in range(count)]


def server(plan, name):
    lines = ["message ask(x: int)", "message yes(x: int)", "party S", "initial 0", f"final {len(plan)}"]
    for n, (agree, refuse, value) in enumerate(plan):
        lines.append(f"{n} -> t{n} : C?ask")
        if agree is not None:
            lines += [f"t{n} -> y{n} : tau [{agree or 'true'}]", f"y{n} -> {n + 1} : C!yes [{value or 'true'}]"]
        if refuse is not None:
            lines += [f"t{n} -> n{n} : tau [{refuse or 'true'}]", f"n{n} -> {n + 1} : C!no"]
    return verify.parse("\n".join(lines), "gfsa", path=name)


def client(random, count):
    lines = ["message ask(x: int)", "message yes(x: int)", "party C", "initial 0", f"final {count}"]
    for n in range(count):
        lines += [f"{n} -> w{n} : S!ask [{random.choice(GUARDS).format('ask') or 'true'}]", f"w{n} -> r{n} : S?yes"]
        lines.append(f"r{n} -> {n + 1} : tau [{random.choice(GUARDS[:3]).format('yes') or 'true'}]")
        lines += [f"w{n} -> {n + 1} : S?no"] * (random.random() < 0.7)
    return verify.parse("\n".join(lines), "gfsa", path="client")


def test_a_player_that_conforms_fairly_works_wherever_its_role_does_from_seed_0():
    seen = Counter()
    for seed in range(2 * SEEDS):
        random = Random(seed)
        plan = rounds(random, count := random.randint(1, 2))
        changed = [random.choice([own, own, rounds(random, 1)[0], ("", None, own[2]), (None, "", "")]) for own in plan]
        role, player, partner = server(plan, "role"), server(changed, "player"), client(random, count)
        verdicts = [
            verify.conform(role, player, fair=True),
            verify.interop(role, partner),
            verify.interop(player, partner),
        ]
        conforms, before, after = (result.verdict for result in verdicts)
        assert not (conforms == before == "holds" != after), seed
        assert after == verify.terminates(player, partner).verdict, seed
        seen[conforms == "holds", before, after] += 1
    assert seen[True, "holds", "holds"] > 2 and seen[False, "holds", "fails"] > 0, seen


@pytest.mark.parametrize("extension", ["gfsa", "aut"])
def test_convert_keeps_every_verdict_from_seed_0(extension, tmp_path):
    verdicts = Counter()
    for seed in range(SEEDS // 2):
        sample, path = random_sample(Random(seed), data=True), tmp_path / f"{seed}.{extension}"
        if not verify.convert(model := sample.model(), output=path):
            continue
        message = sample.machines[0].edges[0].message or "a"
        questions = [lambda one, m=message: verify.hml(one, formula=f"[[{m}]]ff")]
        if extension == "gfsa":
            questions += [verify.deadlock, verify.terminates, lambda one: verify.ltl(one, formula="F final")]
        for question in questions:
            verdicts[verdict := question(model).verdict] += 1
            assert question(path).verdict == verdict, (seed, sample.text())
    assert verdicts["holds"] and verdicts["fails"], verdicts
