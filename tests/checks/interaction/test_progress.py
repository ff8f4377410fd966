import os
from collections import Counter
from functools import cache
from random import Random

import pytest

import verify
from tests.oracles.protocols import ROLES, Search, as_automata, is_multiparty_compatible, random_machines
from tools.protocols import pairs

SEEDS = range(int(os.environ.get("PROGRESS_SYSTEMS", "80")))
QUEUES = ("pairwise", "pairwise", "mailbox", "unordered")
MUCH_LARGER = 12


def types(text):
    return verify.parse(text, "types")


def automata(text):
    return verify.parse(text, "gfsa")


@cache
def judged(seed):
    machines, queues = random_machines(Random(seed)), QUEUES[seed % len(QUEUES)]
    model = automata(as_automata(machines))
    results = (ask(model, queues=queues, max_states=5000) for ask in (verify.progress, verify.deadlock))
    return machines, queues, *results


def end_of(result, search):
    """The configuration in which the witness ends."""
    run, contents = result.witness.runs[0], {}
    for event in (step.event for step in run.steps if step.event.kind != "internal"):
        sender, receiver = ROLES.index(event.sender), ROLES.index(event.receiver)
        queue = search.queue(sender, receiver, event.message)
        held = contents.get(queue, ())
        contents[queue] = (*held, (sender, event.message)) if event.kind == "send" else held[1:]
    states = tuple(int(state) for _, state in run.end.parties)
    return states, tuple(sorted(item for item in contents.items() if item[1]))


@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_survive_a_search_at_a_much_larger_bound(seed):
    machines, queues, progress, deadlock = judged(seed)
    search = Search(machines, queues, MUCH_LARGER)
    if search.starves(search.cut):
        assert progress.verdict == "fails"
    elif not search.cut:
        assert progress.verdict == "holds"
    if search.deadlocks():
        assert deadlock.verdict == "fails"
    elif not search.cut:
        assert deadlock.verdict == "holds"
    if progress.verdict == "fails":
        onward = Search(machines, queues, 2 * MUCH_LARGER, end := end_of(progress, search))
        assert set(onward.duties(end)).difference(*map(onward.fulfilled, onward.edges))
    if deadlock.verdict == "fails":
        assert not list(search.steps(end := end_of(deadlock, search)))
        assert not search.is_final(end)
    if progress.verdict == "holds":
        for here in list(search.edges)[:40:8]:
            onward = Search(machines, queues, MUCH_LARGER, here)
            assert not set(onward.duties(here)).difference(*map(onward.fulfilled, onward.edges))


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if QUEUES[seed % len(QUEUES)] == "pairwise"])
def test_what_the_paper_proves_is_proved(seed):
    machines, _, progress, _ = judged(seed)
    is_silent = any(not step[1] for steps, _ in machines for step in steps)
    if not is_silent and any(is_multiparty_compatible(machines, bound) for bound in (1, 2)):
        assert progress.verdict == "holds"


def test_both_verdicts_are_common_even_where_queues_fill_from_seed_0():
    filling = [(m, progress) for m, queues, progress, _ in map(judged, SEEDS) if Search(m, queues, 3).cut]
    for results in ([judged(seed)[2] for seed in SEEDS], [progress for _, progress in filling]):
        verdicts = Counter(str(result.verdict) for result in results)
        assert min(verdicts["holds"], verdicts["fails"]) > len(results) / 6


def test_the_bound_is_raised_as_far_as_the_proof_needs():
    for ask in (verify.progress, verify.deadlock):
        result = ask(
            verify.parse(pairs(messages=1, length=11, machines=4), "txt"), bound=2 if ask is verify.progress else 4
        )
        assert result.verdict == "holds"
    assert verify.progress(verify.parse(pairs(messages=30, length=11, machines=2), "txt")).bound == 11


def test_a_deadlock_beyond_the_default_bound_is_found_and_a_chosen_bound_is_kept():
    model = types(f"A: {'B!a;' * 6} C!go; end  C: A?go; B!go; end  B: C?go; {'A?a;' * 5} end")
    assert verify.deadlock(model).verdict == "fails"
    kept = verify.deadlock(model, bound=2)
    assert kept.verdict == "unknown"
    assert "give --bound 6" in kept.message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A: rec x . B!a; x  B: A?a; end", "A can send a to B, which can then never read it"),
        ("A: rec x . B!a; B!a; B?b; x  B: rec y . A!b; A?a; y  C: A?go; end", "C can be left waiting"),
        ("A: rec x . {B!a; x, B!b; end}  B: C?go; rec y . {A?a; y, A?b; end}  C: B?never; B!go; end", "never read"),
    ],
)
def test_what_is_stuck_whatever_the_queues_hold_is_refuted(text, said):
    result = verify.progress(types(text))
    assert result.verdict == "fails"
    assert said in result.message


def test_a_run_that_is_stuck_only_for_the_bound_is_no_witness():
    result = verify.progress(types("A: rec x . B!a; B!a; B?b; x  B: rec y . A!b; A?a; y"))
    assert result.verdict == "unknown"
    assert "not 4-exhaustive" in result.message


def test_a_choice_that_only_a_longer_queue_allows_is_not_missed():
    """At bound 1 the machine A can always send to C instead, which is why the paper needs output bound independence."""
    model = types("A: B!a; {B!bad; C!go; end, C!go; end}  C: A?go; B!go; end  B: C?go; A?a; end")
    assert verify.progress(model, bound=1).unread == "bad"


def test_a_race_that_only_a_longer_queue_allows_is_not_missed():
    """At bound 1 the machine B never hears from C first, which is why the paper needs input bound independence."""
    text = "A: B!a; end  C: D!x; D!x; B!c; end  D: B?go; C?x; C?x; end  B: {A?a; D!go; C?c; end, C?c; D!go; end}"
    assert verify.progress(types(text), bound=1).unread == "a"


@pytest.mark.parametrize(
    ("queues", "verdict"), [("none", "holds"), ("pairwise", "holds"), ("unordered", "holds"), ("mailbox", "fails")]
)
def test_each_kind_of_queue_has_its_own_answer(queues, verdict):
    model = types("A: rec x . C!a; x  B: rec y . C!b; y  C: rec z . A?a; B?b; z")
    assert verify.progress(model, queues=queues).verdict == verdict


def test_a_send_that_nobody_takes_waits_under_rendezvous():
    model = types("A: rec x . B!a; x  B: rec y . A?a; y  C: B!c; end")
    assert verify.deadlock(model, queues="none").verdict == "holds"
    assert verify.progress(model, queues="none").party == "C"


GUARDED = """
message bid(price: int)
party Buyer
  initial 0
  0 -> 1 : Seller!bid [{}]
  1 -> 2 : Seller?sold
  final 2
party Seller
  initial 0
  0 -> 1 : Buyer?bid
  1 -> 2 : Buyer!sold [bid.price > 10]
  1 -> 3 : Clock!tick
  3 -> 1 : Clock?tock
  2 -> 4 : Clock!tick
  4 -> 2 : Clock?tock
party Clock
  initial 0
  0 -> 1 : Seller?tick
  1 -> 0 : Seller!tock
"""


@pytest.mark.parametrize("queues", ["none", "pairwise"])
def test_values_that_starve_a_party_are_found_while_others_go_on(queues):
    assert verify.progress(automata(GUARDED.format("bid.price > 20")), queues=queues).verdict == "holds"
    result = verify.progress(automata(GUARDED.format("bid.price > 0")), queues=queues)
    assert (result.verdict, result.party) == ("fails", "Buyer")
    assert 0 < result.values["bid"]["price"] <= 10


def test_a_guard_is_named_as_the_condition_that_failed():
    text = "message m(n: int)\nparty A\ninitial 0\n0 -> 0 : B!m [m.n > 0]\nparty B\ninitial 0\n0 -> 0 : A?m"
    result = verify.progress(automata(text), queues="pairwise")
    assert result.verdict == "unknown"
    assert "since A has a guard" in result.message
    assert verify.progress(automata(text), queues="pairwise", ignore_guards=True).verdict == "holds"


def test_a_guard_does_not_hide_what_is_stuck_whatever_the_queues_hold():
    text = "message m(n: int)\nparty A\ninitial 0\n0 -> 0 : B!m [m.n > 0]\nparty B\ninitial 0\nfinal 1\n0 -> 1 : A?m"
    assert verify.progress(automata(text), queues="pairwise").unread == "m"


def test_a_proof_says_what_makes_it_hollow():
    result = verify.progress(
        automata(
            "party A\ninitial 0\n0 -> 1 : B!m\nparty B\ninitial 0\nfinal 1\n0 -> 1 : A?m\n0 -> 1 : A?n\n0 -> 0 : A?k"
        ),
        queues="pairwise",
    )
    assert result.verdict == "holds"
    assert "never fire" in result.message
    assert "A can come to an end that is not final" in result.message


def test_a_process_has_no_parties():
    with pytest.raises(verify.InputError, match="ask 'deadlock'"):
        verify.progress(verify.parse("A = a.A;"))
