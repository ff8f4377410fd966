"""Whether a new version of a BPEL process can replace the old, and the relation that needs no marks."""

from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles import replaceability as oracle
from tests.oracles.workflows import get, let, process, reply, send, seq, tag, when
from verify.checks.roles import conformance, unmarked
from verify.systems.roles import marked

OPTIONS = {"fair": False, "max_states": 10_000, "names": ("role", "player")}
START = get("go", link="client", createInstance="yes", variable="v")
IDLE = let("unused", "0")


def call(link):
    return send("ask", link=link, outputVariable=f"from_{link}")


def waiting(*branches):
    return seq(START, send("ask", link="client"), tag("pick", *branches))


def version(body):
    return process(body, "P")


ANSWER = get("answer", send("thanks", link="client"), link="client", element="onMessage")
OTHER = get("other", "<empty/>", link="client", element="onMessage")
TIMEOUT = tag("onAlarm", "<for>'PT1S'</for>", send("sorry", link="client"))
PARALLEL, IN_TURN = seq(START, tag("flow", call("a"), call("b"))), seq(START, call("a"), call("b"))


def handling(*rest, handler=""):
    body = tag("scope", seq(handler, reply("status", "client")))
    event = tag("eventHandlers", get("status", body, link="client", element="onEvent"))
    return seq(START, tag("scope", event, seq(*rest)))


STOP = get("stop", link="client")


@pytest.mark.parametrize("seed", range(4))
def test_partners_that_work_with_the_role_work_with_a_player_that_conforms(seed):
    random, counts = Random(seed), Counter()
    partners = [oracle.random_party(random, random.choice([2, 3, 4]), plain=True) for _ in range(300)]
    for _ in range(120):
        player = oracle.varied(role := oracle.random_party(random), random)
        counts[outcome := unmarked.check(role, player, **OPTIONS).outcome] += 1
        assert unmarked.check(role, role, **OPTIONS).outcome == "holds"
        for partner in partners if outcome == "holds" else ():
            if oracle.works(role, partner):
                counts["tried"] += 1
                assert oracle.works(player, partner), (role.transitions, player.transitions, partner.transitions)
    assert min(counts["holds"], counts["fails"], counts["tried"]) > 20


@pytest.mark.parametrize("seed", range(2))
def test_it_is_the_marked_relation_on_deterministic_parties(seed):
    random, counts = Random(seed), Counter()
    for _ in range(200):
        role, player = (oracle.random_party(random, 3, plain=True) for _ in range(2))
        counts[outcome := unmarked.check(role, player, **OPTIONS).outcome] += 1
        assert outcome == conformance.check(marked(role), marked(player), **OPTIONS).outcome
    assert min(counts.values()) > 10


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        (waiting(ANSWER, TIMEOUT), waiting(ANSWER, OTHER, TIMEOUT), None),
        (waiting(ANSWER), waiting(ANSWER, TIMEOUT), "leads-more"),
        (waiting(ANSWER, TIMEOUT), waiting(ANSWER), "waits"),
        (waiting(ANSWER, OTHER, TIMEOUT), waiting(OTHER, TIMEOUT), "follows-less"),
        (PARALLEL, seq(PARALLEL, IDLE), None),
        (IN_TURN, PARALLEL, "leads-more"),
        (PARALLEL, IN_TURN, "waits"),
        (
            seq(START, get("x", link="a"), get("y", link="b")),
            seq(START, tag("flow", get("x", link="a"), get("y", link="b"))),
            "race",
        ),
        (seq(START, STOP), handling(STOP), None),
        (handling(STOP), seq(START, STOP), "follows-less"),
        (handling(STOP), handling(let("n", "1"), STOP), None),
        (handling(STOP), handling(STOP, send("bye", link="client")), "leads-more"),
    ],
    ids=lambda value: value if value and len(value) < 15 else "",
)
def test_timeouts_flows_and_event_handlers(old, new, rule):
    result = verify.conform(version(old), version(new))
    assert (result.verdict, result.witness and result.witness.kind) == ("fails" if rule else "holds", rule)


@pytest.mark.parametrize(("old", "new"), [(IN_TURN, PARALLEL), (PARALLEL, IN_TURN)], ids=["to flow", "to sequence"])
def test_one_partner_cannot_see_the_order_of_calls(old, new):
    assert verify.conform(version(old), version(new), link="a").holds
    assert not verify.conform(version(old), version(new), link=["a", "b"]).holds


def test_a_slip_in_a_link_is_an_error_even_between_equal_versions():
    for new in (IN_TURN, PARALLEL):
        with pytest.raises(verify.InputError, match="did you mean 'client'"):
            verify.conform(version(IN_TURN), version(new), link="cleint")


def test_instances_that_steer_a_condition_are_not_cut_off():
    def counting(limit):
        count = seq(let("open", "$open + 1"), send("tick", link="client"), let("open", "$open - 1"))
        return seq(
            let("open", "0"), handling(STOP, when(f"$open = {limit}", send("busy", link="client")), handler=count)
        )

    assert not verify.conform(version(counting(9)), version(counting(8)), bound=2).holds


@pytest.mark.parametrize("bound", [1, 2, 4])
def test_branches_that_are_counted_are_not_cut_off(bound):
    """Both versions make five calls at once, though only one of them passes the bound in a single forEach."""

    def rounds(first, second):
        def calls(last):
            bounds = tag("startCounterValue", "1"), tag("finalCounterValue", last)
            return tag("forEach", *bounds, tag("scope", call("a")), parallel="yes", counterName="i")

        return version(seq(START, let("m", first), let("n", second), tag("flow", calls("$m"), calls("$n"))))

    assert verify.conform(rounds("4", "1"), rounds("5", "0"), bound=bound).verdict != "fails"
    assert verify.bisim(rounds("4", "1"), rounds("5", "0"), bound=bound).verdict != "fails"


def test_one_instance_does_not_stand_for_all():
    """Only two instances that wait for one message lead to the fault handler that changed."""

    def guarded(message):
        handler = tag("faultHandlers", tag("catchAll", send(message, link="client")))
        return version(
            seq(START, tag("scope", handler, handling(STOP, handler=get("more", link="b")).replace(START, "")))
        )

    assert verify.conform(guarded("sorry"), guarded("oops"), bound=1).verdict == "fails"


def test_a_version_may_mend_a_crash():
    crashing, mended = seq(START, tag("throw", faultName="my:bug")), seq(START, send("done", link="client"))
    assert verify.conform(version(crashing), version(mended)).holds
    assert verify.conform(version(mended), version(crashing)).verdict == "fails"


def test_a_crash_on_one_branch_frees_no_other():
    def choosing(first, second):
        other = get("other", second, link="client", element="onMessage")
        return version(waiting(get("answer", first, link="client", element="onMessage"), other))

    crash, yes, no = tag("throw", faultName="my:bug"), send("yes", link="client"), send("no", link="client")
    assert verify.conform(choosing(crash, yes), choosing(no, yes)).holds
    assert verify.conform(choosing(crash, yes), choosing(no, no)).verdict == "fails"


def test_a_role_that_may_crash_does_not_excuse_a_player_that_must():
    def asking(outcome):
        bad = get("bad", tag("throw", faultName="my:bug"), link="a", element="onMessage")
        return version(seq(START, tag("pick", bad, get("good", outcome, link="a", element="onMessage"))))

    old = asking(send("done", link="client"))
    assert verify.conform(old, asking(tag("throw", faultName="my:bug")), link="client").verdict == "fails"
    assert verify.conform(old, asking(seq(IDLE, send("done", link="client"))), link="client").holds


def declaring(body, **links):
    declared = "".join(f'<partnerLink name="{n}" partnerLinkType="my:{t}" partnerRole="r"/>' for n, t in links.items())
    return version(tag("partnerLinks", declared) + body)


def test_links_match_by_type_even_if_their_names_are_swapped():
    old = declaring(seq(send("m", link="a"), send("m", link="b")), a="First", b="Second")
    assert verify.conform(old, declaring(seq(send("m", link="b"), IDLE, send("m", link="a")), b="First", a="Second"))
    swapped = declaring(seq(send("m", link="a"), send("m", link="b")), b="First", a="Second")
    assert verify.conform(old, swapped).verdict == verify.bisim(old, swapped).verdict == "fails"


def test_a_changed_literal_is_not_the_same_process():
    old, new = (version(seq(START, when(f"$v.kind = '{kind}'", send("yes")))) for kind in ("a b", "a  b"))
    assert not verify.conform(old, new).holds


def test_edits_names_activities_and_guards():
    def shop(limit, *steps):
        check = tag("if", f"<condition>$v.n &lt; {limit}</condition>", send("yes", name="accept"), name="check")
        return version(seq(START, check, *steps, name="main"))

    log, bill, ship = (send(name, name=name) for name in ("log", "bill", "ship"))
    result = verify.edits(shop(5, log, bill, ship), shop(7, ship, bill, send("thank", name="thank")))
    assert [change["text"] for change in result.changes] == [
        "Moved: invoke 'ship' now comes after if 'check'.",
        "Changed: the condition of if 'check' was [$v.n < 5], and is now [$v.n < 7].",
        "Added: invoke 'thank' (thank on p).",
        "Removed: invoke 'log' (log on p).",
    ]


def test_a_failure_near_the_start_is_found_before_a_flow_that_is_too_wide():
    wide = tag("flow", *(call(f"s{number}") for number in range(11)))
    assert verify.conform(version(seq(START, wide)), version(seq(START, send("new"), wide))).verdict == "fails"


def test_a_difference_past_the_first_horizon_is_found():
    long = seq(START, *(send(f"m{number}") for number in range(400)))
    assert verify.conform(version(seq(long, send("a"))), version(seq(long, send("b")))).verdict == "fails"
    assert verify.conform(version(seq(long, send("a"))), version(seq(long, IDLE, send("a")))).holds


def test_calls_on_other_links_are_not_interleaved():
    calls = [call(f"s{number}") for number in range(30)]
    old, new = (version(seq(START, tag(kind, *calls), reply("go", "client"))) for kind in ("sequence", "flow"))
    assert verify.conform(old, new, link="client", max_states=500).holds


def test_an_unknown_names_what_differs_in_the_terms_of_the_files():
    def sending(value):
        return version(seq(START, send("same", inputVariable="v"), let("w", value), send("other", inputVariable="w")))

    message = verify.conform(sending("my:f($v)"), sending("my:g($v)")).message
    assert "the values that P sends in p!other" in message
    assert "p!same" not in message
    assert "what is sent" not in message


def test_a_player_may_always_send_what_the_role_sends_unless_it_ends_first():
    def ending(rest):
        return version(seq(waiting(ANSWER, TIMEOUT), rest))

    maybe, surely = ending(tag("flow", send("bye"), "<exit/>")), ending(send("bye"))
    assert verify.conform(maybe, surely).holds
    assert verify.conform(surely, maybe).verdict == "fails"


def test_a_run_shows_the_send_that_is_taken_and_not_its_twin():
    def ending_with(last):
        twins = [
            "\n" + get(name, send("ack", link="client"), link="client", element="onMessage") + "\n" for name in "xy"
        ]
        tested = when("$v.n &lt; 0 and $v.n &gt; 0", "\n" + send("log"), "\n" + send("log"))
        return version(seq(START, tested, tag("pick", *twins), send(last, link="client")))

    role = ending_with("done")
    run = verify.conform(role, ending_with("other")).witness.runs[0]
    lines = {step.event.message: step.places[0].line for step in run.steps if not step.silent}
    logs = [number for number, line in enumerate(role.source.text.splitlines(), 1) if '"log"' in line]
    assert lines["log"] == logs[1]
    assert lines["ack"] == lines.get("x", lines.get("y"))
