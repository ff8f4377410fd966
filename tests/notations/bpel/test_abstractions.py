"""Harmful changes that an abstraction could hide. None may get `holds`, and each harmless twin must."""

import pytest

import verify
from tests.notations.bpel.test_constructs import A, B, C, X, Y, for_each, scope, throw, variables
from tests.notations.bpel.test_systems import call, start, system
from tests.oracles.workflows import condition, get, let, loop, process, reply, runs, send, seq, tag, when
from verify.model.errors import InputError
from verify.notations.bpel.semantics.party import party_of

Q, TEST = get("q", variable="v"), when("my:fine($n)", A, B)


def on(operation, body):
    return get(operation, body, element="onMessage")


def copy(source, target="<to>$n</to>"):
    return tag("assign", tag("copy", source, target))


def undoing(rounds):
    return seq(let("n", "0"), loop(f"$n < {rounds}", scope(A, undo=B), let("n", "$n + 1")), throw())


TWINS = {
    "writes under other control flow": (
        lambda one, two: seq(Q, tag("pick", on(one, let("n", "$v.a")), on(two, let("n", "$v.b"))), TEST),
        "xy",
        "yx",
    ),
    "a copy of an earlier message": (lambda *steps: seq(Q, *steps, TEST), (let("n", "$v"), Q), (Q, let("n", "$v"))),
    "a write that a loop skips": (
        lambda *steps: seq(Q, let("n", "$v"), loop("my:more()", *steps)),
        (TEST, let("n", "my:next($n)")),
        (let("n", "my:next($n)"), TEST),
    ),
    "XML literals": (lambda text: seq(copy(f"<from><literal><a>{text}</a></literal></from>"), TEST), "1", "2"),
    "vendor code": (lambda sign: seq(let("n", "1"), f"<my:exec>set('n', {sign}1)</my:exec>", TEST), "+", "-"),
    "two readings of a clock": (
        lambda m: seq(let("n", "my:now()"), let("m", m), when("my:fine($n, $m)", A, B)),
        ["$n"],
        ["my:now()"],
    ),
    "a write at an index": (lambda part: seq(Q, let("i", "1"), let("n/item[$i]", f"$v.{part}"), TEST), "a", "b"),
    "the data of a fault": (
        lambda name: seq(
            Q,
            get("r", variable="w"),
            scope(throw(faultVariable=name), catch=tag("catch", TEST, faultName="my:f", faultVariable="n")),
        ),
        "v",
        "w",
    ),
    "a read before a write": (
        lambda *steps: seq(Q, let("m", "$v.a"), *steps, TEST),
        (let("n", "$m"), let("m", "$v.b")),
        (let("m", "$v.b"), let("n", "$m")),
    ),
    "a part and the whole": (
        lambda *steps: seq(Q, *steps, TEST),
        (let("n.a", "$v.x"), let("n", "$v.y")),
        (let("n", "$v.y"), let("n.a", "$v.x")),
    ),
    "variables that nothing writes": (lambda name: seq(let("n", f"my:f(${name})"), TEST), "s", "t"),
    "the source of a copy in a loop": (lambda name: summing(let("n", f"my:f(${name})")), "n", "m"),
    "predicates": (lambda sign: seq(Q, when(f"$v/item[@k {sign} 1]/x = 1", A, B)), "<", ">"),
    "attributes": (lambda step: seq(Q, when(f"$v/{step} = 1", A, B)), ["x"], ["@x"]),
    "namespaces": (lambda p, q: seq(Q, when(f"$v/{p}:x = 1", A), when(f"$v/{q}:x = 1", B)), "ab", "ba"),
    "the bounds of a forEach": (lambda first: seq(Q, for_each(first, "$v.n", scope(A))), "1", "2"),
    "a completion condition": (lambda part: seq(Q, for_each("1", "3", scope(A), enough=f"$v.{part}")), "a", "b"),
}


@pytest.mark.parametrize(("make", "one", "other"), TWINS.values(), ids=TWINS)
def test_processes_that_differ_in_their_data_are_not_equal(make, one, other):
    original = process(make(*one))
    assert verify.bisim(original, process(seq("<empty/>", make(*one), name="renamed"), "Q")).holds
    assert not verify.bisim(original, process(make(*other), "Q")).holds


def summing(*steps):
    return seq(Q, let("n", "$v.a"), let("m", "$v.b"), loop("my:more($n, $m)", A, *steps))


REWRITES = {
    "the parts of a variable": (
        lambda *steps: seq(Q, *steps, TEST),
        (let("n.a", "$v.x"), let("n.b", "$v.y")),
        (let("n.b", "$v.y"), let("n.a", "$v.x")),
    ),
    "assigns in a loop": (
        summing,
        (let("n", "upper-case($n)"), let("m", "upper-case($m)")),
        (let("m", "upper-case($m)"), let("n", "upper-case($n)")),
    ),
    "a variable in between": (lambda t: seq(Q, let(t, "$v.a"), let("n", f"my:f(${t})"), TEST), "s", "t"),
    "a variable in a loop": (lambda t: summing(let(t, "$n"), let("n", f"my:f(${t})")), "s", "t"),
    "the branches of a pick": (
        lambda *branches: seq(Q, tag("pick", *branches), TEST),
        (on("x", let("n", "$v.a")), on("y", let("n", "$v.b"))),
        (on("y", let("n", "$v.b")), on("x", let("n", "$v.a"))),
    ),
    "the name of a loop": (
        lambda name: seq(Q, tag("while", let("v", "my:f($v)"), condition="my:more($v)", name=name)),
        "K",
        "L",
    ),
}


@pytest.mark.parametrize(("make", "one", "other"), REWRITES.values(), ids=REWRITES)
def test_a_harmless_rewrite_is_equal(make, one, other):
    assert verify.bisim(process(make(*one)), process(make(*other), "Q")).holds


def test_a_condition_on_the_same_data_matches_in_a_process_that_differs_elsewhere():
    def offering(*others):
        return process(tag("pick", on("order", seq(Q, let("n", "$v.a"), TEST)), *others))

    assert verify.refines(offering(on("cancel", C)), offering()).holds


@pytest.mark.parametrize(
    ("test", "step", "verdict"),
    [
        ("$n < 3", "$n + 1", "holds"),
        ("$n < 3", "$n - 1", "fails"),
        ("$n != 3", "$n + 2", "fails"),
        ("$n != 3", "$n * 2", "fails"),
        ("$n < $v.count", "$n + 1", "holds"),
        ("$n < $v.count", "$n - 1", "unknown"),
        ("$n != 'xy'", "concat($n, 'x')", "unknown"),
    ],
)
def test_a_counter_that_runs_away_does_not_end_its_loop(test, step, verdict):
    assert verify.terminates(process(seq(Q, let("n", "2"), loop(test, A, let("n", step))))).verdict == verdict


@pytest.mark.parametrize(
    ("first", "steps", "verdict"),
    [
        ("$v.count", ["$n - 1"], "holds"),
        ("$v.count", ["$n + 1"], "unknown"),
        ("5", ["$n + 2", "$n - 1"], "unknown"),
        ("$v.count", ["my:next($n)"], "holds"),
    ],
)
def test_a_countdown_must_count_down(first, steps, verdict):
    body = seq(Q, let("n", first), loop("$n > 0", A, *(let("n", step) for step in steps)))
    assert verify.terminates(process(body)).verdict == verdict


def test_a_counter_passes_each_literal_once():
    counting = seq(let("n", "0"), loop("true()", A, let("n", "$n + 1"), when("$n = 3", B)))
    assert verify.ltl(process(counting), formula="G(b -> X G !b)").holds


def test_a_counter_that_turns_back_can_reach_any_literal():
    up, down = loop("my:more()", let("n", "$n + 1")), loop("$n > 0", let("n", "$n - 1"))
    draining = seq(let("n", "0"), up, down, when("$n = 0", A))
    assert "a" in runs(draining)
    assert verify.terminates(process(draining)).holds


@pytest.mark.parametrize(
    "source",
    [
        '<from variable="v"><query>item[$i]</query></from>',
        "<from>$v/item[$i]</from>",
        """<from>bpel:getVariableData('v', 'p', "/list/item[bpel:getVariableData('i')]")</from>""",
    ],
)
def test_an_index_selects_another_item_in_each_round(source):
    items = process(seq(Q, for_each("1", "2", scope(seq(copy(source), when("$n > 0", A, B))))))
    assert verify.ltl(items, formula="G(a -> G !b)").verdict == "fails"


def test_a_write_at_an_index_leaves_the_index_alone():
    assert runs(seq(let("i", "0"), loop("$i < 2", A, let("out/item[$i]", "1"), let("i", "$i + 1")))) == {"a a"}


def test_the_scopes_of_a_counted_loop_are_each_compensated_once():
    assert runs(undoing(6), longest=20) == {" ".join("a" * 6 + "b" * 6)}


SAGA = seq(loop("my:more()", X), throw())


def test_rounds_past_the_bound_give_no_unreal_failure():
    three = seq(let("n", "0"), loop("$n < 3", when("true()", X), let("n", "$n + 1")), throw())
    partners = system(P=three, Q=seq(*map(get, "aaaxxx")))
    assert [verify.deadlock(*partners, bound=bound).verdict for bound in (2, 3)] == ["unknown", "holds"]
    unrolled = seq(when("my:more()", seq(X, loop("my:more()", X))), throw())
    assert verify.bisim(process(SAGA), process(unrolled)).verdict == "unknown"
    result = verify.ltl(process(SAGA), formula="G(x -> F final)", allow_fault=["f"])
    assert result.verdict == "unknown"
    assert "more than 4 rounds of this scope can be compensated (P.bpel:2)" in result.message


def test_a_higher_bound_decides_a_loop_that_skips_rounds():
    body = process(seq(let("n", "0"), loop("$n < 6", when("my:wanted()", X), let("n", "$n + 1")), throw()))
    verdicts = [verify.ltl(body, formula="F G !x", bound=bound).verdict for bound in (4, 6)]
    assert verdicts == ["unknown", "holds"]


def test_a_failure_within_the_bound_is_still_found():
    assert verify.ltl(process(SAGA), formula="G(x -> X G !x)").verdict == "fails"


def test_compensation_that_cannot_be_noticed_needs_no_bound():
    either = seq(loop("my:more()", when("my:which()", X, Y)), throw())
    assert verify.terminates(process(either), bound=2, allow_fault=["f"]).holds
    counting = seq(let("n", "0"), loop("my:more()", scope(A, undo=let("n", "$n + 1"))), throw())
    stuck_at_six = scope(counting, catch=seq("<compensate/>", loop("$n = 6", B)))
    assert [verify.terminates(process(stuck_at_six), bound=bound).verdict for bound in (4, 6)] == ["unknown", "fails"]


def test_folding_leaves_the_scopes_before_the_loop_alone():
    body = seq(for_each("1", "2", scope(B, undo=send("y"))), loop("my:more()", scope(A, undo="<empty/>")), throw())
    assert {run.count("y") for run in runs(body, bound=1)} == {2}


def test_a_lone_process_has_no_deadlock_in_what_is_not_explored():
    runaway = seq(Q, let("n", "2"), loop("$n < $v.count", A, let("n", "$n - 1")))
    saga = seq(Q, loop("my:more()", scope(A, undo=when("$v.paid", B))), throw())
    assert verify.deadlock(process(runaway)).holds
    assert verify.deadlock(process(saga)).holds
    assert verify.deadlock(process(seq(A, tag("my:flowN", B)))).verdict == "unknown"


def test_an_uncaught_fault_is_named_with_the_line_that_raises_it():
    body = "\n".join([scope(throw(), catch=A), scope(when("my:bad()", throw())), B])
    result = verify.terminates(process(seq(body)))
    assert result.verdict == "fails"
    assert "P.bpel:3" in result.message
    assert verify.deadlock(process(seq(body))).holds
    assert verify.terminates(process(seq(body)), allow_fault=["my:f"]).holds
    with pytest.raises(InputError, match="no process has such a fault"):
        verify.terminates(process(seq(body)), allow_fault=["g"])


@pytest.mark.parametrize("waiting", [call("ask"), seq(send("ask"), get("answer"))])
def test_a_partner_that_an_uncaught_fault_leaves_waiting_is_a_deadlock(waiting):
    answer = send("answer", link="client") if "receive" in waiting else reply("ask", "client")
    assert verify.deadlock(*system(C=waiting, S=seq(start("ask"), answer))).holds
    assert (
        verify.deadlock(*system(C=waiting, S=seq(start("ask"), when("my:bad()", throw()), answer))).verdict == "fails"
    )


@pytest.mark.parametrize("place", ["<sequence>{}</sequence>", "<scope>{}</scope>"])
def test_activities_within_a_vendors_are_not_passed_over(place):
    result = verify.bisim(process(place.format(A + tag("my:flowN", B))), process(A))
    assert result.verdict == "unknown"
    assert "how it runs them is not known (P.bpel:2)" in result.message


def test_instances_overlap_where_a_formula_can_tell():
    server = seq(start("ask"), reply("ask", "client"), send("lock", link="db"), send("unlock", link="db"))
    assert verify.ltl(*system(C=call("ask"), S=server), formula="G(lock -> X(!lock U unlock))").holds
    twice = system(C=seq(call("ask"), call("ask")), S=server)
    assert verify.ltl(*twice, formula="G(lock -> X(!lock U unlock))").verdict == "fails"
    often = system(C=loop("my:more()", call("ask")), S=server)
    assert verify.deadlock(*often).holds
    assert verify.ltl(*often, formula="G(lock -> F unlock)").verdict != "holds"


def test_an_instance_that_never_ends_does_not_hold_back_the_next():
    server = seq(start("job"), loop("true()", send("tick", link="clock")))
    parties = system(C=seq(send("job"), send("job"), send("done", link="user")), S=server)
    assert verify.ltl(*parties, formula="G !done").verdict == "fails"


@pytest.mark.parametrize("end", [throw(), "<exit/>", "<empty/>"])
def test_a_callee_that_ends_without_a_reply_can_fault_its_caller_or_block_it(end):
    client = seq(call("ask", tag("catchAll", send("sorry", link="user"))), when("my:glad()", A))
    parties = system(C=client, S=seq(start("ask"), when("my:ok()", reply("ask", "client"), end)))
    assert verify.ltl(*parties, formula="G !sorry").verdict == "fails"
    assert verify.deadlock(*parties).verdict == "fails"


def test_a_missing_reply_spreads_along_a_chain():
    middle = seq(start("ask"), call("fetch", tag("catchAll", "<exit/>")), reply("ask", "client"))
    client = call("ask", tag("catchAll", send("sorry", link="user")))
    assert verify.ltl(*system(C=client, M=middle, S=start("fetch")), formula="G !sorry").verdict == "fails"


SETS = tag("correlationSets", tag("correlationSet", name="order", properties="my:orderId"))


def by(initiate):
    return tag("correlations", tag("correlation", set="order", initiate=initiate))


def shop(*messages, opening="yes", closing="no"):
    client = seq(*(seq(let("m.id", key), send(name, inputVariable="m")) for name, key in map(str.split, messages)))
    opened = get("open", by(opening) if opening else "", createInstance="yes")
    return system(Client=client, Shop=SETS + seq(opened, get("close", by(closing))))


@pytest.mark.parametrize(
    ("messages", "verdict"),
    [
        ("open 1, close 1", "holds"),
        ("open 1, close '1'", "holds"),
        ("open 1, close my:any()", "unknown"),
        ("open 1, close 1, open 2, close 2", "holds"),
        ("open 1, close 2", "unknown"),
        ("open 1, close 1, open 2, close 1", "unknown"),
        ("open 1, open 2, close 2, close 2", "unknown"),
    ],
)
def test_a_message_with_another_key_is_not_taken_to_arrive(messages, verdict):
    result = verify.deadlock(*shop(*messages.split(", ")))
    assert result.verdict == verdict
    assert ("another correlation key" in result.message) == (verdict == "unknown")


@pytest.mark.parametrize(
    ("opening", "closing", "verdict"),
    [("", "no", "fails"), ("yes", "yes", "fails"), ("yes", "join", "holds"), ("", "join", "holds")],
)
def test_a_correlation_set_is_initiated_once_and_first(opening, closing, verdict):
    result = verify.deadlock(*shop("open 1", "close 1", opening=opening, closing=closing))
    assert result.verdict == verdict
    assert ("raises correlationViolation" in result.message) == (verdict == "fails")


@pytest.mark.parametrize("sets", [SETS, ""])
def test_each_result_says_that_keys_are_taken_to_match(sets):
    client = process(seq(send("open"), send("close")), "Client")
    server = process(sets + seq(get("open", by("yes"), createInstance="yes"), get("close", by("no"))), "Shop")
    results = [check(client, server) for check in (verify.deadlock, verify.terminates, verify.sync, verify.info)]
    results += [check(client, server) for check in (verify.compat, verify.interop, verify.mediate)]
    results += [verify.ltl(client, server, formula="F close"), verify.hml(server, formula="tt")]
    for result in results:
        assert "keys are taken to match, since no property alias says" in result.message


def test_a_response_uses_the_set_that_its_request_initiates():
    uses = [tag("correlation", set="order", initiate=i, pattern=p) for i, p in (("no", "response"), ("yes", "request"))]
    assert runs(SETS + seq(call("ask", tag("correlations", *uses)), A)) == {"ask ask a"}


def test_a_response_that_never_came_has_initiated_nothing():
    uses = tag("correlations", tag("correlation", set="order", initiate="yes", pattern="response"))
    assert "ask ask_fault ask ask" in runs(SETS + scope(call("ask", uses), catch=call("ask", uses)))


def test_an_event_waits_for_its_correlation_set_and_a_scope_has_its_own():
    events = tag("eventHandlers", get("e", by("no"), scope("<empty/>"), element="onEvent"))
    assert runs(SETS + events + send("a", by("yes")), longest=2) == {"a", "a e"}
    assert runs(for_each("1", "2", scope(SETS, seq(send("a", by("yes")), send("b", by("no")))))) == {"a b a b"}


def test_a_long_cascade_reaches_each_branch():
    branches = (tag("elseif", condition(f"$v.k = {k}"), send(f"m{k}")) for k in range(1, 70))
    body = variables(v="type=any") + seq(Q, tag("if", condition("$v.k = 0"), send("m0"), *branches, tag("else", A)))
    assert runs(body) == {"q a", *(f"q m{k}" for k in range(70))}
    assert max(len(step.guard.operands) for step in party_of(process(body).content).transitions if step.guard) == 32
