"""The commands agree with each other on parties with data."""

import os
import re
from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.interaction import random_sample
from tools.truth import generator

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


def processes(seed):
    """A client, its server, and the server with one constant, relation or name changed."""
    random = Random(seed)
    caller, role = generator.pair(random)
    spots = list(re.finditer(r"(?<=[ >])[0-3](?=<)|&lt;|&gt;", role))
    spot = random.choice(spots) if spots and seed % 3 else None
    other = spot and {"&lt;": "&gt;", "&gt;": "&lt;"}.get(spot[0], str(random.randrange(4)))
    player = (
        f"{role[: spot.start()]}{other}{role[spot.end() :]}"
        if spot
        else role.replace("<sequence>", "<sequence><empty/>")
    )
    texts = {"client": caller, "role": role, "player": player}
    return [verify.parse(text, "bpel", path=name) for name, text in texts.items()]


def verdict_of(question, *models, **options):
    try:
        return question(*models, **options, max_states=3000).verdict
    except verify.InputError:
        return None


def test_a_process_that_conforms_fairly_works_wherever_its_role_does_from_seed_0():
    seen = Counter()
    for seed in range(SEEDS):
        caller, role, player = processes(seed)
        if verdict_of(verify.conform, role, player, fair=True) == verdict_of(verify.interop, caller, role) == "holds":
            seen[after := verdict_of(verify.interop, caller, player)] += 1
            assert after != "fails", seed
    assert seen["holds"], seen


def test_convert_overturns_no_verdict_on_processes_from_seed_0(tmp_path):
    seen = Counter()
    for seed in range(SEEDS // 2):
        random, path = Random(seed), tmp_path / f"{seed}.gfsa"
        texts = (generator.pair if seed % 2 else generator.lone)(random)
        models = [verify.parse(text, "bpel", path=f"p{number}") for number, text in enumerate(texts)]
        if verdict_of(verify.convert, *models, output=path) is None:  # A file of two parties has no environment.
            continue
        for question in (verify.deadlock, verify.terminates):
            before, after = verdict_of(question, *models), question(path, max_states=3000).verdict
            # The file cannot be replayed, so a failure through an added step is lost.
            assert before == after or (after == "unknown" and "added" in path.read_text()), (seed, before, after)
            seen[after] += 1
    assert seen["holds"] and seen["fails"], seen
