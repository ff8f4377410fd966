"""The commands agree with each other on parties with data."""

import os
import re
from collections import Counter
from functools import partial
from random import Random

import pytest

import verify
from tests.oracles.interaction import random_sample
from tests.oracles.workflows import get, process, send, seq, when
from tools.truth import generator

SEEDS = int(os.environ.get("VERIFY_SEEDS", "20"))
FORMULAS = [partial(verify.ltl, formula="F final"), partial(verify.hml, formula="[true*]<true*>final")]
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
        forms = ["[true*.{}]false", "[{0}]<true*.{0}>true", "<true*.{}>true", "<{}>true"]
        questions = [
            partial(verify.hml, formula=form.format(m)) for m in "ab" + "c" * (extension == "aut") for form in forms
        ]
        if extension == "gfsa":
            questions += [verify.deadlock, verify.terminates, *FORMULAS]
        for question in questions:
            verdicts[verdict := question(model).verdict] += 1
            assert question(path).verdict == verdict, (seed, sample.text())
            verdicts["data matters"] += question(model, ignore_guards=True).verdict != verdict
    assert verdicts["holds"] and verdicts["fails"] and verdicts["data matters"], verdicts


LATE_TEST = "condition Q; initial 0; 0 -> 1 : !a {}; 1 -> 2 : !b; 2 -> 3 : !c [Q]; 2 -> 3 : !{} [else]"


def late_test(*parts):
    return verify.parse(LATE_TEST.format(*parts).replace("; ", "\n"), "gfsa")


@pytest.mark.parametrize(("name", "minimize"), [("out.aut", None), ("out.ccs", None), ("out.gfsa", "strong")])
def test_no_state_space_is_written_that_would_choose_what_is_given(name, minimize, tmp_path):
    result = verify.convert(late_test("", "d"), output=tmp_path / name, minimize=minimize)
    assert result.verdict == "unknown" and "(Q)" in result.message and not (tmp_path / name).exists()
    assert verify.convert(late_test("", "c"), output=tmp_path / name, minimize=minimize)


def test_a_forgotten_condition_gets_its_value_at_the_same_step_in_the_file(tmp_path):
    assert verify.convert(model := late_test("forgets Q", "d"), output=(path := tmp_path / "out.aut"))
    for formula, verdict in (('["!a"]<"!b"><"!c">tt', "fails"), ('<"!a">["!b"]<"!c">tt', "holds")):
        assert verify.hml(model, formula=formula).verdict == verify.hml(path, formula=formula).verdict == verdict


CHANGES = [
    (r"(?<=[ >])[0-3](?=<)", lambda text: str((int(text) + 1) % 4)),
    (r"&lt;|&gt;", {"&lt;": "&gt;", "&gt;": "&lt;"}.get),
    (r"<condition>", lambda _: "<condition>false() and "),
    (r"<(invoke|receive|reply) [^>]*/>", lambda _: "<empty/>"),
    (r"<sequence>", lambda _: "<sequence><empty/>"),
]


def processes(seed):
    """A client, its server, and versions of the server with one change each."""
    random = Random(seed)
    caller, role = generator.pair(random)
    texts = [("client", caller), ("role", role)]
    for pattern, change in CHANGES:
        if spots := list(re.finditer(pattern, role)):
            spot = random.choice(spots)
            texts.append(("player", role[: spot.start()] + change(spot[0]) + role[spot.end() :]))
    return [verify.parse(text, "bpel", path=name) for name, text in texts]


def verdict_of(question, *models, **options):
    try:
        return question(*models, **options, max_states=3000).verdict
    except verify.InputError:
        return None


def test_a_process_that_conforms_fairly_works_wherever_its_role_does_from_seed_0():
    seen = Counter()
    for seed in range(SEEDS // 2):
        caller, role, *players = processes(seed)
        for player in players if verdict_of(verify.interop, caller, role) == "holds" else ():
            conforms = verdict_of(verify.conform, role, player, fair=True) == "holds"
            seen[conforms, after := verdict_of(verify.interop, caller, player)] += 1
            assert not (conforms and after == "fails"), seed
    # Some players break the client, so a `conform` that were too kind would show.
    assert seen[True, "holds"] > 2 and seen[False, "fails"] > 2, seen


def nested_tests(random):
    """A process that calls and crashes if a field passes two tests, which may exclude each other."""
    outer, inner = (f"$v.n {random.choice('<>')} {random.randrange(3)}" for _ in range(2))
    inside = seq(send("alarm"), '<throw faultName="my:trouble"/>')
    return process(seq(get("ask", variable="v", createInstance="yes"), when(outer, when(inner, inside)), send("done")))


def test_convert_overturns_no_verdict_on_processes_from_seed_0(tmp_path):
    seen = Counter()
    for seed in range(SEEDS // 2):
        random, path = Random(seed), tmp_path / f"{seed}.gfsa"
        texts = (generator.pair if seed % 2 else generator.lone)(random)
        models = [verify.parse(text, "bpel", path=f"p{number}") for number, text in enumerate(texts)]
        if seed % 3 == 0:
            texts, models = [send("alarm")], [nested_tests(random)]
        if verdict_of(verify.convert, *models, output=path) is None:  # A file of two parties has no environment.
            continue
        sent = sorted(set(re.findall(r'<invoke [^>]*operation="(\w+)"', "".join(texts))))[:3]
        never = (partial(verify.ltl, formula=f"G !{message}") for message in sent)
        for question in (verify.deadlock, verify.terminates, *FORMULAS, *never):
            before = verdict_of(question, *models)
            if before is None:  # The message is never sent.
                continue
            after = verdict_of(question, path)
            # The file cannot be replayed, so a failure through an added step is lost.
            is_lost = after == "unknown" and "added" in path.read_text()
            assert before == after or is_lost or (before, after) == ("holds", None), (seed, before, after)
            seen[after] += 1
            seen["data matters"] += before != verdict_of(question, *models, ignore_guards=True)
    assert seen["holds"] and seen["fails"] and seen["data matters"], seen
