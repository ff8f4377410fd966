"""`deadlock`, `terminates`, `ltl` and `sync` beside their naive twins."""

from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.interaction import (
    Edge,
    Machine,
    Sample,
    Space,
    atoms_of,
    has_bad_run,
    random_formula,
    random_sample,
    shortest_difference,
    spelled,
)
from tests.oracles.plain import message_of

KINDS = {
    "plain": ({}, 80),
    "guards": ({"data": True, "cycles": False}, 30),
    "guards on cycles": ({"data": True}, 30),
}


def options_for(queues):
    return {"queues": queues} | ({} if queues == "none" else {"bound": 2})


def samples(kind, seed=0):
    options, count = KINDS[kind]
    for random in map(Random, range(seed, seed + count)):
        sample = random_sample(random, **options)
        if len(Space(sample, "unordered", 2, most=300).graph) < 300:
            yield random, sample, random.choice(["none", "mailbox", "pairwise", "unordered"])


def assert_common(verdicts):
    assert min(verdicts["holds"], verdicts["fails"]) >= verdicts.total() / 10, verdicts


@pytest.mark.parametrize("kind", KINDS)
def test_deadlock_and_termination_agree_with_the_definition(kind, seed=0):
    verdicts = Counter()
    for _, sample, queues in samples(kind, seed):
        model, space, options = sample.model(), Space(sample, queues, 2), options_for(queues)
        for result, expected, further in [
            (verify.deadlock(model, **options), space.deadlock(), Space.deadlock),
            (verify.terminates(model, **options), space.terminates(), Space.terminates),
            (verify.terminates(model, every_run=True, **options), space.terminates(True), lambda s: s.terminates(True)),
        ]:
            if expected == "unknown" and result.holds:
                assert further(Space(sample, queues, 3)) != "fails", sample.text()
            elif expected != "unknown" or "outgrow" not in message_of(result):
                assert result.verdict == expected, (sample.text(), queues)
            verdicts[result.verdict] += 1
        if not sample.data:
            assert verify.info(model, **options).states == len(space.graph)
    assert_common(verdicts)


@pytest.mark.parametrize("kind", KINDS)
def test_ltl_agrees_with_the_textbook_tableau(kind, seed=1000):
    verdicts = Counter()
    for random, sample, queues in samples(kind, seed):
        model, space = sample.model(), Space(sample, queues, 2)
        for fair in (False, True) if len(space.graph) < 120 else ():
            formula = random_formula(random, atoms_of(sample), depth=2 if sample.data else 3)
            result = verify.ltl(model, formula=spelled(formula), fair=fair, **options_for(queues))
            expected = space.verdict(has_bad_run(space, formula, fair))
            # The beginning of a run can settle a formula before any queue is full.
            if expected != "unknown" or not (result.holds or "whatever happens next" in message_of(result)):
                assert result.verdict == expected, (sample.text(), queues, spelled(formula), fair)
            elif result.holds:
                assert not has_bad_run(Space(sample, queues, 3), formula, fair)
            verdicts[result.verdict] += 1
    assert_common(verdicts)


@pytest.mark.parametrize("kind", KINDS)
def test_sync_agrees_with_a_comparison_of_all_conversations(kind, seed=2000):
    verdicts = Counter()
    for random, sample, _ in samples(kind, seed):
        queues = random.choice(["mailbox", "pairwise", "unordered"])
        result = verify.sync(sample.model(), queues=queues, bound=2)
        queued = Space(sample, queues, 2 if sample.data or not result.holds else 4)
        length = shortest_difference(Space(sample, "none", 0), queued)
        if sample.data and "depends on earlier messages" in message_of(result):
            continue
        assert (result.verdict == "fails") == bool(length), (sample.text(), queues)
        assert result.verdict != "unknown" or queued.waiting, (sample.text(), queues)
        if length and not sample.data:
            assert len(result.conversation) in (length - 1, length)
        verdicts[result.verdict] += 1
        verdicts["conditions"] += result.holds and result.method == "conditions"
    assert verdicts.pop("conditions") > 2
    assert_common(verdicts)


def with_flows(random):
    """Each party's part of a repeated conversation, with some neighbouring actions allowed in either order."""
    count = random.choice([2, 3])
    conversation = [(*random.sample(range(count), 2), random.choice("abc")) for _ in range(random.randint(2, 5))]
    machines, repeats = [], random.random() < 0.5
    for party in range(count):
        own = [("!", r, m) if s == party else ("?", s, m) for s, r, m in conversation if party in (s, r)]
        after = [*range(1, len(own)), 0 if repeats else len(own)]
        edges = [Edge(i, after[i], *action) for i, action in enumerate(own)]
        for i in range(len(own) - 1):
            if random.random() < 0.5:
                edges += [Edge(i, 10 + i, *own[i + 1]), Edge(10 + i, 20 + i), Edge(20 + i, after[i + 1], *own[i])]
                if random.random() < 0.15:
                    edges[-1] = edges[-1]._replace(target=random.randrange(len(own)))
        machines.append(Machine(edges, {0 if repeats else len(own)}))
    return Sample(machines)


def test_no_system_that_meets_the_relaxed_conditions_differs_under_bounded_exploration(seed=0):
    relaxed = 0
    for random in map(Random, range(seed, seed + 200)):
        sample, queues = with_flows(random), random.choice(["mailbox", "pairwise", "unordered"])
        result = verify.sync(sample.model(), queues=queues, bound=1)
        if result.holds and result.method == "conditions":
            rendezvous, queued = Space(sample, "none", 0), Space(sample, queues, 3)
            assert shortest_difference(rendezvous, queued) is None, (sample.text(), queues)
            assert queued.deadlock() in (rendezvous.deadlock(), "unknown")
            for every_run in (False, True):
                assert queued.terminates(every_run) in (rendezvous.terminates(every_run), "unknown")
            relaxed += any(edge.target >= 10 for machine in sample.machines for edge in machine.edges)
    assert relaxed > 10
