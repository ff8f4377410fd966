"""The arguments from the texts of two versions, each against a search that uses none of them."""

import os
from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.replaceability import by_search
from tests.oracles.workflows import get, let, process, reply, send, seq, tag, when

SEEDS = range(int(os.environ.get("LINEAGE_SEEDS", "1")))
START = get("go", link="client", createInstance="yes", variable="v")
THROW = tag("throw", faultName="my:stop")
WORK = [send("tick"), get("more"), let("n", "1"), let("n", "$n + 1"), when("$n = 3", send("third")), THROW, "<exit/>"]
MAIN = [
    *(send("a"), send("b"), get("c"), "<empty/>", "<empty/>", let("n", "0"), THROW, "<exit/>", send("tick")),
    *(when(f"$n = {count}", send("busy")) for count in (1, 3)),
]
CAUGHT = [send("sorry"), send("oops"), "<empty/>"]


def event(operation, *body):
    return get(operation, tag("scope", seq(*body)), link="client", element="onEvent")


def service(events, main, caught, after):
    handlers = tag("faultHandlers", tag("catchAll", caught)), tag("eventHandlers", *events) * bool(events)
    return process(seq(START, let("n", "0"), tag("scope", *handlers, seq(get("c"), *main)), after))


def random_parts(random):
    events = [event("poke", *random.sample(WORK, random.choice([1, 2])))]
    return [events, random.choices(MAIN, k=2), random.choice(CAUGHT), random.choice(MAIN)]


def changed(parts, random):
    """Half of the changes only add a silent step, so that both verdicts are common."""
    events, main, caught, after = parts
    if random.random() < 0.5:
        return [events, [*main, random.choice([let("other", "0"), let("n", "0"), MAIN[-1]])], caught, after]
    index = random.randrange(len(parts))
    return [*parts[:index], random_parts(random)[index], *parts[index + 1 :]]


@pytest.mark.parametrize("seed", SEEDS)
def test_what_two_instances_prove_is_not_refuted_by_four(seed):
    random, counts = Random(seed), Counter()
    for _ in range(30):
        old, new = service(*(parts := random_parts(random))), service(*changed(parts, random))
        verdict = verify.conform(old, new, bound=1).value
        if any("stand for any number" in sentence for sentence in verdict.assumptions):
            counts[verdict.outcome] += 1
            searched = by_search(old, new, 4)
            assert {verdict.outcome, searched} != {"holds", "fails"}, (old.source.text, new.source.text)
    assert counts["holds"] > 2


def test_the_search_finds_what_takes_three_instances():
    counting = [event("poke", let("n", "$n + 1"), send("tick"), let("n", "$n - 1"))]
    old, new = (service(counting, [step], "<empty/>", "<empty/>") for step in ("<empty/>", MAIN[-1]))
    assert (by_search(old, new, 2), by_search(old, new, 3)) == ("unknown", "fails")
    assert verify.conform(old, new, bound=2).verdict == "unknown"


@pytest.mark.parametrize("seed", SEEDS)
def test_leaving_out_a_new_handler_changes_no_verdict(seed):
    random, counts = Random(seed), Counter()
    for _ in range(30):
        parts = random_parts(random)
        added = event(random.choice(["poke", "poke", "c"]), *random.sample([*WORK, reply("go", "client")], 2))
        old, new = service([], *parts[1:]), service([added], *changed(parts, random)[1:])
        found, searched = verify.conform(old, new, bound=2).verdict, by_search(old, new, 2)
        counts[found] += 1
        assert searched in (found, "unknown"), (old.source.text, new.source.text)
    assert min(counts["holds"], counts["fails"]) > 3


def test_a_new_handler_on_a_link_that_is_not_looked_at_may_run():
    old, new = (service(events, [], "<empty/>", send("a")) for events in ([], [event("poke", send("tick"))]))
    assert "only adds the handling of poke" in verify.conform(old, new).value.summary
    assert verify.conform(old, new, link="p").verdict == "fails"


def test_a_handler_whose_activities_are_renamed_is_the_same():
    old = service([event("poke", send("tick", name="first"))], [], "<empty/>", "<empty/>")
    new = service([event("poke", send("tick", name="second"))], [let("n", "1")], "<empty/>", "<empty/>")
    assert verify.conform(old, new).holds


def test_tidying_a_process_needs_no_search():
    calls = [send(f"ask{number}", outputVariable=f"v{number}") for number in range(40)]
    old = process(seq(START, seq(tag("flow", *calls, name="all"), "<empty/>"), send("done")))
    assert verify.conform(old, process(seq(START, tag("flow", *calls, name="each"), seq(send("done"))))).holds


def test_a_name_counts_if_something_refers_to_it():
    def undoing(first, second):
        steps = (
            tag("scope", tag("compensationHandler", send(undo)), "<empty/>", name=name)
            for name, undo in ((first, "a"), (second, "b"))
        )
        handler = tag("faultHandlers", tag("catchAll", tag("compensateScope", target="one")))
        return process(tag("scope", handler, seq(*steps, THROW)))

    assert verify.conform(undoing("one", "two"), undoing("two", "one")).verdict == "fails"


@pytest.mark.parametrize("seed", SEEDS)
def test_taking_the_calls_on_other_links_first_changes_no_verdict(seed):
    random, counts = Random(seed), Counter()
    steps = [
        *(send("a", link="client"), send("b", link="client"), get("c", link="client"), send("tell"), get("hear")),
        *(send("ask", link="q", outputVariable="w"), when("$w = 1", send("one", link="client")), "<exit/>"),
    ]

    def version(parts):
        branches = tag("flow", seq(*parts[:2]), seq(*parts[2:4]))
        return process(seq(START, let("w", "0"), branches, parts[4], send("bye", link="client")))

    for _ in range(30):
        parts = random.sample(steps, 5)
        index = random.randrange(4)
        others = [*parts[:index], parts[index + 1], parts[index], *parts[index + 2 :]]
        old, new = version(parts), version(others)
        found, searched = verify.conform(old, new, link="client").verdict, by_search(old, new, 2, hidden=("p", "q"))
        counts[found] += 1
        assert {found, searched} != {"holds", "fails"}, (old.source.text, new.source.text)
    assert min(counts["holds"], counts["fails"]) > 3
