"""What runs at once: the bound on instances, isolated scopes, and the data of overlapping instances."""

from itertools import combinations
from random import Random

import pytest

import verify
from tests.notations.bpel.test_constructs import A, B, C, flow, for_each, scope, source, target, throw
from tests.notations.bpel.test_systems import start, system
from tests.oracles.workflows import get, let, process, reply, runs, send, seq, tag, when

UNDO = "<compensate/>"


def on(operation, *body, link="p"):
    return tag("eventHandlers", get(operation, scope(seq(*body)), element="onEvent", link=link))


def desk(jobs):
    """The boss hands out every job before it takes any result."""
    boss = seq(send("open"), *[send("job")] * jobs, *[get("done")] * jobs, send("close"))
    clerk = seq(start("open", "p"), scope(on("job", send("done")), get("close")))
    return system(Boss=boss, Clerk=clerk)


def test_a_full_event_handler_is_no_deadlock():
    assert verify.deadlock(*desk(4)).holds
    assert verify.deadlock(*desk(5)).verdict == "unknown"
    assert "--bound" in verify.deadlock(*desk(5)).message
    assert verify.deadlock(*desk(5), bound=5).holds


def test_an_adapter_is_not_blamed_for_a_full_event_handler():
    assert verify.mediate(*desk(1)).holds
    assert verify.mediate(*desk(5)).verdict == "unknown"


def test_a_full_for_each_is_no_deadlock_and_no_proof():
    asker = for_each("1", "5", scope(seq(send("ask"), send("more"))), parallel="yes")
    parties = system(Asker=asker, Oracle=seq(*[get("ask")] * 5, *[get("more")] * 5))
    assert verify.deadlock(*parties).verdict == "unknown"
    assert verify.deadlock(*parties, bound=5).holds
    serial = process(for_each("1", "5", scope(seq(A, B)), parallel="yes"))
    never_five = '[["p!a"]]' * 5 + "ff"
    assert verify.hml(serial, formula=never_five, bound=5).verdict == "fails"
    assert verify.hml(serial, formula=never_five).verdict == "unknown"


def test_instances_that_nothing_can_notice_need_no_bound():
    assert verify.terminates(process(seq(for_each("1", "9", scope(let("x", "1")), parallel="yes"), A))).holds


ONE_ORDER = verify.parse(
    """<ProcessSpecification><BusinessCollaboration name="C">
    <Start><ToLink toBusinessStateRef="o"/></Start><BusinessTransactionActivity name="order" nameID="o"/>
    <Success name="Done"><FromLink fromBusinessStateRef="o"/></Success>
    </BusinessCollaboration></ProcessSpecification>""",
    "ebbp",
)
ORDERING = seq(get("order"), send("order", link="backend"), tag("empty", name="Done"))


def test_a_choreography_sees_only_the_handlers_that_show(tmp_path):
    pinged = process(scope(on("ping", reply("ping")), ORDERING))
    assert verify.bisim(ONE_ORDER, pinged).verdict == "fails"
    (tmp_path / "quiet.map").write_text("tau = ping\n")
    assert verify.bisim(ONE_ORDER, pinged, map=tmp_path / "quiet.map").holds


def test_a_choreography_is_not_met_by_the_bound_alone(tmp_path):
    crowded = on("ping", let("n", "$n + 1"), when("$n = 5", "<exit/>"), reply("ping"), let("n", "$n - 1"))
    (tmp_path / "quiet.map").write_text("tau = ping\n")
    given = ONE_ORDER, process(seq(let("n", "0"), scope(crowded, ORDERING)))
    assert verify.bisim(*given, map=tmp_path / "quiet.map").verdict == "unknown"


def counting(**isolation):
    def adding(own, message):
        return scope(seq(let(own, "$n"), message, let("n", f"${own} + 1")), **isolation)

    return seq(let("n", "0"), tag("flow", adding("s", A), adding("t", B)), when("$n = 2", C, send("lost")))


@pytest.mark.parametrize("attribute", ["isolated", "variableAccessSerializable"])
def test_isolated_scopes_lose_no_update(attribute):
    assert runs(counting()) == {"a b c", "b a c", "a b lost", "b a lost"}
    assert runs(counting(**{attribute: "yes"})) == {"a b c", "b a c"}


def test_isolated_instances_of_one_scope_lose_no_update():
    adding = scope(tag("variables", '<variable name="s"/>'), seq(let("s", "$n"), A, let("n", "$s + 1")), isolated="yes")
    assert runs(seq(let("n", "0"), for_each("1", "3", adding, parallel="yes"), when("$n = 3", B, C))) == {"a a a b"}


def test_isolated_scopes_interleave_outside_their_conflicts():
    both = scope(seq(let("n", "1"), A, B), isolated="yes"), scope(seq(let("n", "2"), C), isolated="yes")
    assert "a c b two" in runs(seq(tag("flow", *both), when("$n = 2", send("two"))))


def test_a_link_leaves_an_isolated_scope_when_that_is_over():
    def linked(after, **attributes):
        inner = scope(seq(send("a", source("l")), after), catch="<empty/>", **attributes)
        return flow("l", inner, send("c", target("l")), suppressJoinFailure="yes")

    assert runs(linked(B)) == {"a b c", "a c b"}
    assert runs(linked(B, isolated="yes")) == {"a b c"}
    assert runs(linked(throw(), isolated="yes")) == {"a"}


def test_only_an_isolated_scope_s_own_fault_withdraws_its_links():
    def linked(inner, after):
        outer = scope(seq(scope(seq(send("a", source("l")), inner), undo=send("x"), isolated="yes"), after), catch=UNDO)
        return flow("l", outer, send("c", target("l")), suppressJoinFailure="yes")

    assert runs(linked(throw(), "")) == {"a"}
    assert runs(linked("", throw())) == {"a c x", "a x c"}


def jobs(first, second, *before):
    """A worker never answers a job of size 10 or more."""
    boss = seq(*(seq(let("j.size", n), send("job", inputVariable="j")) for n in (first, second)), *[get("done")] * 2)
    worker = seq(start("job", variable="v"), *before, when("$v.size < 10", send("done", link="client")))
    return system(Boss=boss, Worker=worker)


def test_overlapping_instances_keep_their_guards():
    assert verify.deadlock(*jobs("1", "2")).holds
    assert verify.deadlock(*jobs("1", "20")).verdict == "fails"
    assert verify.deadlock(*jobs("20", "1")).verdict == "fails"


def test_data_that_another_instance_replaced_decides_nothing():
    result = verify.deadlock(*jobs("1", "2", send("log", link="audit")))
    assert result.verdict == "unknown"
    assert "not kept apart" in result.message


def test_equal_texts_over_different_data_are_different_conditions():
    def testing(first, second, *steps):
        messages = get("m", variable=first), get("n", variable=second)
        return process(seq(*messages, *steps, when("contains($v.text, 'x')", A, B)))

    def linked(first, second):
        return process(seq(get("m", variable=first), get("m", link="q", variable=second), when("$v//x[1 | 2]", A, B)))

    assert not verify.bisim(linked("v", "w"), linked("w", "v")).holds
    assert verify.bisim(testing("v", "w"), testing("v", "u")).holds
    assert not verify.bisim(testing("v", "w"), testing("w", "v")).holds
    assert not verify.bisim(testing("s", "t", let("v", "my:f($s)")), testing("s", "t", let("v", "my:f($t)"))).holds


def test_a_lone_process_has_no_deadlock_at_any_bound(tmp_path):
    lone = process(seq(start("open", "p"), scope(on("job", send("done")), get("close"))))
    assert verify.deadlock(lone).holds
    verify.convert(lone, output=tmp_path / "lone.gfsa")
    # The file keeps the step that exceeds the bound, and not the argument that BPEL's links give.
    assert verify.deadlock(tmp_path / "lone.gfsa").verdict == "unknown"


def switching(values):
    """A flow whose first activity has a link for each value, to a send of its own."""
    tests = (
        tag("source", tag("transitionCondition", f"$v.{field} = {value}"), linkName=f"l{n}")
        for n, (field, value) in enumerate(values)
    )
    sends = (send(f"m{n}", tag("targets", tag("target", linkName=f"l{n}"))) for n in range(len(values)))
    links = tag("links", *(tag("link", name=f"l{n}") for n in range(len(values))))
    cases = tag("flow", links, tag("empty", tag("sources", *tests)), *sends, suppressJoinFailure="yes")
    return process(seq(get("go", createInstance="yes", variable="v"), cases))


@pytest.mark.parametrize("seed", range(4))
def test_two_links_are_taken_together_exactly_if_their_conditions_allow(seed):
    random = Random(seed)
    values = [(random.choice("aab"), random.choice(["'x'", "'y'"] if seed % 2 else [1, 2])) for _ in range(4)]
    switch = switching(values)
    for (first, one), (second, other) in combinations(enumerate(values), 2):
        formula = f"!(F m{first} && F m{second})"
        assert verify.ltl(switch, formula=formula).holds == (one[0] == other[0] and one[1] != other[1]), values
        assert not verify.ltl(switch, formula=formula, ignore_guards=True).holds


def test_exclusive_links_have_few_states_in_a_comparison():
    cases = [("kind", number) for number in range(12)]
    assert verify.bisim(switching(cases), switching(cases), max_states=2_000).holds


def test_a_new_message_undoes_what_a_test_has_settled():
    again = seq(get("go", variable="v"), when("$v.kind = 2", B))
    assert not verify.ltl(process(seq(get("go", variable="v"), when("$v.kind = 1", again))), formula="G !b").holds


@pytest.mark.parametrize(("served", "verdict"), [(reply("job"), "holds"), (seq(get("more"), reply("job")), "fails")])
def test_progress_does_not_interleave_calls_to_the_environment(served, verdict):
    calls = (send(f"ask{n}", link="out", outputVariable=f"v{n}") for n in range(30))
    parties = system(Boss=tag("flow", send("job", outputVariable="r"), *calls), Clerk=seq(start("job", "p"), served))
    assert verify.progress(*parties, max_states=5_000).verdict == verdict


@pytest.mark.parametrize(
    "delay",
    [get("other"), send("ask", outputVariable="w"), send("tell"), "<wait><for>'PT1H'</for></wait>", let("n", "1")],
    ids=["receive", "call", "send", "wait", "assign"],
)
def test_a_receive_may_be_over_before_its_rival_is_enabled(delay):
    both = tag("flow", get("answer"), seq(delay, get("answer")))
    handlers = tag("faultHandlers", tag("catch", "<empty/>", faultName="bpel:conflictingReceive"))
    start = get("go", link="client", createInstance="yes")
    late = process(seq(start, tag("scope", handlers, seq(both, tag("throw", faultName="my:late")))))
    assert verify.terminates(late, reduce=False).verdict == "fails"
    assert verify.terminates(late).verdict == "fails"
    old, new = (
        process(seq(start, tag("scope", handlers, seq(both, then)))) for then in ("", send("news", link="client"))
    )
    assert verify.conform(old, new, link="client").verdict == "fails"


def test_no_reduce_takes_the_calls_to_the_environment_in_every_order():
    calls = process(seq(get("go", createInstance="yes"), tag("flow", A, B, C)))
    assert "its 5 configurations" in verify.terminates(calls).value.summary
    assert "its 9 configurations" in verify.terminates(calls, reduce=False).value.summary
