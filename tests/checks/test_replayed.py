"""A condition that is not understood gives the verdict of a plain one that means the same, or `unknown`."""

import os
from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.workflows import get, loop, process, send, seq, when

SEEDS = int(os.environ.get("VERIFY_SEEDS", "12"))
NEVER = "contains($v.s{0}, 'ab') and not(contains($v.s{0}, 'a'))"
SOMETIMES = "contains($v.s{0}, 'ab') and contains($v.s{0}, 'a')"
PLAIN = {NEVER: "false()", f"not({NEVER})": "true()", SOMETIMES: "$v.n{0} = 1"}
START = get("q", variable="v", createInstance="yes")
CRASH, SPIN = '<throw faultName="my:trouble"/>', loop("true()", "<empty/>")


def automaton(actions):
    steps = "".join(f"{n} -> {n + 1} : {action}\n" for n, action in enumerate(actions))
    return verify.parse(f"initial 0\nfinal {len(actions)}\n{steps}", "gfsa", path="C")


def partner(actions):
    return process(seq(*((send if action[0] == "!" else get)(action[1:]) for action in actions)), name="C")


def versions(seed):
    """A process with obscure conditions, the same with plain ones, and the actions of a partner."""
    random = Random(seed)
    bodies = [send("a"), send("b"), get("c"), "<empty/>", "<empty/>", CRASH, SPIN, loop("true()", send("a"))]
    tests = [(random.choice(list(PLAIN)), *random.sample(bodies, 2)) for _ in range(random.randint(1, 2))]

    def spelled(words):
        branching = (when(words(test).format(n), *branches) for n, (test, *branches) in enumerate(tests))
        return process(seq(START, *branching, send("z")))

    used = {send("a"): ["?a"], send("b"): ["?b"], get("c"): ["!c"]}
    actions = [action for _, *branches in tests for action in used.get(random.choice(branches), ())]
    return spelled(str), spelled(PLAIN.get), ["!q", *actions, "?z"]


QUESTIONS = {
    "terminates": lambda model, _: verify.terminates(model),
    "can always finish": lambda model, _: verify.hml(model, formula="[true*]<true*>final"),
    "never": lambda model, _: verify.hml(model, formula="[[p?q]][[p!a]]ff"),
    "stays possible": lambda model, _: verify.hml(model, formula="[[p?q]]<<p!z>>tt"),
    "deadlock with an automaton": lambda model, actions: verify.deadlock(model, automaton(actions)),
    "compat with an automaton": lambda model, actions: verify.compat(model, automaton(actions)),
    "compat with a process": lambda model, actions: verify.compat(model, partner(actions)),
    "mediate with an automaton": lambda model, actions: verify.mediate(model, automaton(actions[::-1])),
    "mediate with a process": lambda model, actions: verify.mediate(model, partner(actions)),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_an_obscure_condition_overturns_no_verdict_from_seed_0(question):
    seen = Counter()
    for seed in range(SEEDS):
        obscure, plain, actions = versions(seed)
        seen[verdict := QUESTIONS[question](obscure, actions).verdict] += 1
        assert verdict in ("unknown", QUESTIONS[question](plain, actions).verdict), seed
    assert seen["holds"] + seen["fails"] >= SEEDS // 4, seen


@pytest.mark.parametrize(("test", "verdict"), [(SOMETIMES, "fails"), (NEVER, "unknown")])
@pytest.mark.parametrize("trap", [SPIN, loop("true()", send("a"))], ids=["silent", "talking"])
def test_a_trap_counts_only_if_the_replay_must_have_entered_it(test, verdict, trap):
    model = process(seq(START, when(test.format(""), trap), send("z")))
    assert verify.terminates(model).verdict == verdict
    assert verify.hml(model, formula="[true*]<true*>final").verdict == verdict


def test_a_formula_holds_if_it_does_whichever_branch_is_real():
    model = process(seq(START, when(NEVER.format(""), send("a"), send("b")), send("z")))
    assert verify.hml(model, formula="[true*]<true*>final")


@pytest.mark.parametrize("other", [automaton, partner])
@pytest.mark.parametrize(("test", "compat", "mediate"), [(SOMETIMES, "fails", "holds"), (NEVER, "unknown", "unknown")])
def test_a_mismatch_and_a_success_are_replayed(other, test, compat, mediate):
    model = process(seq(START, when(test.format(""), send("a")), send("z")))
    result = verify.compat(model, other(["!q", "?z"]))
    assert result.verdict == compat
    assert result.mismatches[0]["kind"] == "missing message"
    assert verify.mediate(model, other(["!q", "?a", "?invented", "?z"]), expect="a").verdict == mediate


def test_no_replay_picks_the_values_that_an_automaton_constrains():
    model = process(seq(START, when(SOMETIMES.format(""), send("a")), send("z")))
    client = 'message q(s: string)\ninitial 0\nfinal 2\n0 -> 1 : !q [q.s == "x"]\n1 -> 2 : ?z'
    assert verify.deadlock(model, verify.parse(client, "gfsa", path="C")).verdict != "fails"
