"""The meaning of each construct, on diagrams written in a shorthand."""

import json
import re
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

import verify
from tools import diagrams
from verify.model.errors import InputError

ORDER = Path(__file__).parents[3] / "specs/bpmn/order.bpmn"
HEADING = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">'
TAGS = {"s": "startEvent", "e": "endEvent", "x": "exclusiveGateway", "p": "parallelGateway", "o": "inclusiveGateway"}
LOOP, MANY = "<standardLoopCharacteristics/>", "<multiInstanceLoopCharacteristics>{}</multiInstanceLoopCharacteristics>"


def node(tag, name, inside="", **attributes):
    inside = f"<{inside}EventDefinition/>" if inside.isalpha() else inside
    return f'<{tag} id="{name}"' + "".join(f' {k}="{v}"' for k, v in attributes.items()) + f">{inside}</{tag}>"


def boundary(name, host, inside, **attributes):
    return node("boundaryEvent", name, inside, attachedToRef=host, **attributes)


def body(paths, *nodes):
    """In `s a x[cond] b e; x c e`, a node that is not among the `nodes` has the kind that its first letter says."""
    parts, declared = list(nodes), "".join(nodes)
    for path in paths.split(";"):
        steps = re.findall(r"(\w+)(?:\[(.*?)\](?= ))?", path)
        for (name, condition), (after, _) in zip(steps, [*steps[1:], (None, None)], strict=True):
            if f'id="{name}"' not in declared:
                parts.append(made := node(TAGS.get(name.rstrip("0123456789"), "task"), name))
                declared += made
            guard = f"<conditionExpression>{escape(condition)}</conditionExpression>" * bool(condition)
            parts += [node("sequenceFlow", f"{name}-{after}", guard, sourceRef=name, targetRef=after)] * bool(after)
    return "\n".join(parts)


def text(*bodies, messages="", more=""):
    pairs = (pair.split(">") for pair in messages.split())
    flows = "".join(node("messageFlow", f"{a}-to-{b}", sourceRef=a, targetRef=b) for a, b in pairs)
    processes = "\n".join(node("process", f"P{number}", f"\n{own}\n") for number, own in enumerate(bodies))
    return f"{HEADING}{more}<collaboration>{flows}</collaboration>\n{processes}</definitions>"


def sound(*bodies, messages="", more="", **options):
    return verify.sound(verify.parse(text(*bodies, messages=messages, more=more), "bpmn"), **options)


def broken(result):
    return {name: verdict for name, verdict in result.properties.items() if verdict != "holds"}


def cause(result):
    return result.witness.findings[0].text


@pytest.mark.parametrize(
    ("first", "second", "gap"),
    [
        ("=a > 5", "=a < 5", {"a": 5}),
        ("${a ge 5}", "#{a lt 5}", None),
        ("=net total in [1..9]", "=net total < 1 or net total >= 10", {"net total": 9.5}),
        ("=a between 1 and 9", "=not(a in [1..9])", None),
        ("${ok}", "${!ok}", None),
        ("${kind == 'a'}", "${!kind.equals('a')}", None),
        ('=kind in ("a", "b")', '=kind != "a" and kind != "b"', None),
        ("${order.total * 2 > 10}", "${order.total < 5}", {"order.total": 5}),
        ("${a > 5 && stock.has(a)}", "${a < 5}", {"a": 5}),
        ("${stock.has(a)}", "${stock.lacks(a)}", None),
        ("yes", "no", None),
    ],
)
def test_a_gap_between_conditions_is_a_crash_with_its_values(first, second, gap):
    result = sound(body(f"s x[{first}] a e; x[{second}] b e"))
    assert broken(result) == ({"completes": "fails"} if gap else {})
    assert not gap or result.values["P0"] == pytest.approx(gap, abs=0.49)


def test_a_declared_integer_has_no_gap_between_neighbours():
    paths = "s x[=n >= 5] a e; x[=n <= 4] b e"
    assert broken(sound(body(paths))) == {"completes": "fails"}
    declared = body(paths, node("property", "v", itemSubjectRef="whole").replace('id="v"', 'id="v" name="n"'))
    assert sound(declared, more='<itemDefinition id="whole" structureRef="xsd:int"/>')


def test_the_first_condition_that_holds_wins():
    assert "never taken" in cause(sound(body("s x[=n > 1] a e; x[=n > 2] b e; x[=n <= 1] c e")))


def test_values_last_until_an_activity_may_change_them():
    second = "x2[=n > 0] a e; x2[=n <= 0] b e; x[=n <= 5] c e"
    assert broken(sound(body(f"s x[=n > 5] x2; {second}"))) == {"no_dead_activities": "fails"}
    assert sound(body(f"s x[=n > 5] work x2; {second}"))


def test_parallel_branches_see_the_same_values():
    assert sound(body("s p x1[=ok] p2 e1; x1[=not(ok)] e2; p x2[=ok] p2; x2[=not(ok)] e3"))


def test_a_fault_behind_a_condition_that_cannot_be_read_is_unknown():
    result = sound(body("s x[=items instance of list] p e; x b e; never p"), skip="no_dead_activities")
    assert result.verdict == "unknown"
    assert "is not understood" in result.value.summary


UNREAD = "=items instance of list"


@pytest.mark.parametrize(
    ("paths", "doubtful"),
    [
        (f"s x[{UNREAD}] e1; x[=a > 1] e2", {"completes"}),
        ("s x[${n % 2 == 0}] e1; x[${n % 3 == 0}] e2", {"completes"}),
        (f"s x[{UNREAD}] a e1; x e2", {"no_dead_activities"}),
        (f"s a x[{UNREAD}] e; x a", {"completes"}),
        (f"s a x[{UNREAD}] e1; x e2", set()),
    ],
)
def test_what_needs_a_condition_that_cannot_be_read_does_not_hold(paths, doubtful):
    assert broken(sound(body(paths))) == dict.fromkeys(doubtful, "unknown")
    assert sound(body(paths), ignore_guards=True)


def test_a_start_quantity_joins_the_tokens_of_any_flows():
    assert sound(body("s p b a e; p c a", node("task", "a", startQuantity=2)))
    assert sound(body("s a e", node("task", "a", startQuantity=0)))
    starved = sound(body("s p b a e; p c a", node("task", "a", startQuantity=3)))
    assert broken(starved) == {"completes": "fails", "no_dead_activities": "fails"}
    assert cause(starved) == "The task a has a startQuantity of 3, but gets only 2 tokens."


@pytest.mark.parametrize("count", [2, 7, 300])
def test_a_completion_quantity_puts_several_tokens_on_a_flow(count):
    paired = body("s a b e", node("task", "a", completionQuantity=count), node("task", "b", startQuantity=count))
    assert broken(sound(paired)) == {"safe": "fails"}
    assert f"completionQuantity of {count}" in cause(sound(paired))
    assert sound(paired, skip=["safe"])


def test_the_firings_of_an_event_meet_in_a_task_with_a_start_quantity():
    twice = "<timerEventDefinition><timeCycle>R2/PT1H</timeCycle></timerEventDefinition>"
    nodes = boundary("t", "a", twice, cancelActivity="false"), node("task", "b", startQuantity=2)
    result = sound(body("s a e; t b e2", *nodes))
    assert (result.properties["no_dead_activities"], result.properties["completes"]) == ("holds", "fails")


@pytest.mark.parametrize(("count", "verdict"), [(1, "holds"), (2, "fails")])
def test_each_instance_throws_its_own_escalation(count, verdict):
    marker = MANY.format(f"<loopCardinality>{count}</loopCardinality>")
    inner = node("subProcess", "sub", marker + body("s1 up", node("endEvent", "up", "escalation")))
    event = boundary("heard", "sub", "escalation", cancelActivity="false")
    assert sound(body("s sub p e; heard p", inner, event)).verdict == verdict


def test_any_number_of_escalations_may_end_by_themselves():
    inner = node("subProcess", "sub", MANY.format("") + body("s1 up", node("endEvent", "up", "escalation")))
    assert sound(body("s sub e; heard tell e2", inner, boundary("heard", "sub", "escalation", cancelActivity="false")))


def test_an_activity_may_have_no_instance():
    inner = node("subProcess", "sub", MANY.format("") + body("s1 up", node("endEvent", "up", "error")))
    result = sound(body("s sub x p e; x p; caught e2", inner, boundary("caught", "sub", "error")))
    assert broken(result) == {"completes": "fails"}


def test_an_element_without_a_meaning_matters_only_where_tokens_reach_it():
    result = sound(body("s g a e", node("complexGateway", "g")))
    assert result.verdict == "unknown"
    assert "complex gateway g" in result.value.summary
    assert sound(body("s a e; g e", node("complexGateway", "g")))


def test_an_inclusive_gateway_can_feed_itself():
    assert sound(body("s o o; o e")).properties["safe"] == "fails"


def test_links_join_by_name():
    ends = [node(f"intermediate{kind}Event", kind, '<linkEventDefinition name="L"/>') for kind in ("Throw", "Catch")]
    assert sound(body("s a Throw; Catch b e", *ends))


def test_errors_go_to_the_nearest_event_with_their_code():
    errors = '<error id="A" errorCode="a" name="Late"/><error id="B" errorCode="b"/>'
    inner = node(
        "subProcess", "sub", body("s1 x e1; x e2", node("endEvent", "e2", '<errorEventDefinition errorRef="A"/>'))
    )

    def catching(code, **options):
        event = boundary("caught", "sub", f'<errorEventDefinition errorRef="{code}"/>')
        return sound(body("s sub e; caught mend e", inner, event), more=errors, **options)

    assert catching("A")
    assert "'Late', which nothing catches" in cause(catching("B"))
    assert catching("B", allow_fault="Late")
    with pytest.raises(InputError, match="did you mean 'Late'"):
        catching("B", allow_fault="Lte")


@pytest.mark.parametrize(("interrupts", "faults"), [("false", {}), ("true", {"no_dead_activities": "fails"})])
def test_an_escalation_goes_on_unless_its_event_interrupts(interrupts, faults):
    inner = node("subProcess", "sub", body("s1 up rest e1", node("intermediateThrowEvent", "up", "escalation")))
    event = boundary("heard", "sub", "escalation", cancelActivity=interrupts)
    assert broken(sound(body("s sub e; heard tell e2", inner, event))) == faults


@pytest.mark.parametrize(
    ("path", "faults"), [("s1 book x e1; x off", {}), ("s1 x book e1; x off", {"no_dead_activities"})]
)
def test_a_cancelled_transaction_undoes_what_has_completed(path, faults):
    undo = [
        boundary("c", "book", "compensate"),
        node("task", "undo"),
        node("association", "l", sourceRef="c", targetRef="undo"),
    ]
    inner = node("transaction", "deal", body(path, node("endEvent", "off", "cancel"), *undo))
    assert set(broken(sound(body("s deal e; gone tell e", inner, boundary("gone", "deal", "cancel"))))) == set(faults)


@pytest.mark.parametrize(
    ("paths", "faults"), [("s sub e; err back", {"no_dead_activities"}), ("s sub back; err e", set())]
)
def test_only_a_subprocess_that_completed_is_compensated(paths, faults):
    undo = (
        boundary("c", "book", "compensate"),
        node("task", "undo"),
        node("association", "l", sourceRef="c", targetRef="undo"),
    )
    inner = node("subProcess", "sub", body("s1 book x e1; x bad", node("endEvent", "bad", "error"), *undo))
    diagram = body(paths, inner, boundary("err", "sub", "error"), node("endEvent", "back", "compensate"))
    assert set(broken(sound(diagram))) == faults


def looping(name, condition, **attributes):
    test = f"<loopCondition>{escape(condition)}</loopCondition>"
    return node("task", name, node("standardLoopCharacteristics", f"{name}-loop", test, **attributes))


@pytest.mark.parametrize(
    ("condition", "attributes", "faults"),
    [
        *((always, {}, {"completes": "fails"}) for always in ("${true}", "=true", "true", "=n > 1 or n < 2")),
        ("${true}", {"loopMaximum": 3}, {}),
        ("${false}", {}, {}),
        ("${false}", {"testBefore": "true"}, {"no_dead_activities": "fails"}),
        ("${n < 3}", {}, {}),
        ("until it is right", {}, {}),
        (UNREAD, {}, {"completes": "unknown"}),
    ],
)
def test_a_loop_obeys_its_condition(condition, attributes, faults):
    diagram = body("s a e", looping("a", condition, **attributes))
    assert broken(sound(diagram)) == faults
    assert sound(diagram, ignore_guards=True)


@pytest.mark.parametrize(("condition", "count"), [("${true}", 2), ("${false}", 1)])
def test_a_constant_loop_condition_fixes_the_number_of_messages(condition, count):
    sender = body("s a e", looping("a", condition, loopMaximum=2))
    taker = body("s1 b e1", node("task", "b", MANY.format(f"<loopCardinality>{count}</loopCardinality>")))
    assert sound(sender, taker, messages="a>b")


def test_a_gateway_after_a_loop_sees_the_values_that_ended_it():
    assert sound(body("s a x[${ok}] e", looping("a", "${!ok}")))
    assert broken(sound(body("s a x[${ok}] e", looping("a", "${late}")))) == {"completes": "fails"}


@pytest.mark.parametrize(
    ("condition", "faults"),
    [
        ("=n > 0", {}),
        ("=n > 5", {"completes": "fails"}),
        ("=n < 0", {"completes": "fails", "no_dead_activities": "fails"}),
    ],
)
def test_a_first_test_sees_the_values_that_a_gateway_has_read(condition, faults):
    sender = body("s x[=n > 0] a e; x[=n <= 0] b e", looping("a", condition, testBefore="true", loopMaximum=1))
    assert broken(sound(sender, body("s1 c e1"), messages="a>c b>c")) == faults


def test_a_loop_that_ends_early_leaves_values_that_its_condition_refuses():
    sender = body("s a x[=n > 0] e; x[=n <= 0] b e1", looping("a", "=n > 0", loopMaximum=2))
    taker = body("s1 c e2", node("task", "c", MANY.format("<loopCardinality>2</loopCardinality>")))
    assert broken(sound(sender, taker, messages="a>c b>c")) == {"no_lost_messages": "fails"}


def undone(host, handler):
    link = node("association", f"{host}-link", sourceRef=f"{host}-event", targetRef=handler)
    return boundary(f"{host}-event", host, "compensate") + node("task", handler) + link


@pytest.mark.parametrize(("refunds", "faults"), [(2, {"no_lost_messages"}), (3, set()), (4, {"completes"})])
def test_each_instance_is_compensated(refunds, faults):
    def times(name, count):
        return node("task", name, MANY.format(f"<loopCardinality>{count}</loopCardinality>"))

    shop = body("s book back", times("book", 3), undone("book", "cancel"), node("endEvent", "back", "compensate"))
    assert (
        broken(sound(shop, body("s1 refund e1", times("refund", refunds)), messages="cancel>refund")).keys() == faults
    )


@pytest.mark.parametrize(("paths", "verdict"), [("s a b back", "holds"), ("s p a p1 back; p b p1", "fails")])
def test_handlers_run_against_the_flow_and_else_in_any_order(paths, verdict):
    shop = body(paths, undone("a", "ua"), undone("b", "ub"), node("endEvent", "back", "compensate"))
    assert sound(shop, body("s1 c d e1"), messages="ub>c ua>d", queues="pairwise").verdict == verdict


def test_a_second_token_passes_an_event_that_still_compensates():
    shop = body("s p a back e; p back", undone("a", "undo"), node("intermediateThrowEvent", "back", "compensate"))
    result = sound(shop, body("s1 c e1", node("startEvent", "s1", "message")), messages="e>s1 c>undo")
    assert result.properties["completes"] == "holds"


def test_the_flows_beside_an_activitys_default_are_a_choice_even_without_conditions():
    assert sound(body("s a b e; a c e", node("task", "a", default="a-c")))


def test_an_event_subprocess_fires_again_while_only_its_earlier_instance_runs():
    start = node("startEvent", "s2", "message", isInterrupting="false")
    handler = node("subProcess", "on", body("s2 x answer tidy e2; x answer2 e3", start), triggeredByEvent="true")
    server = body("s done bye", handler, node("receiveTask", "done"), node("endEvent", "bye", "message"))
    client = body("s1 ask stop ask2 after e1")
    result = sound(server, client, messages="ask>s2 answer>ask stop>done bye>stop ask2>s2 answer2>ask2")
    assert result.properties["no_dead_activities"] == "holds"


@pytest.mark.parametrize(
    ("paths", "verdict"),
    [("s sub e; err x sub; x back", "fails"), ("s sub x sub; x e; err back", "unknown")],
)
def test_an_interrupted_run_in_a_loop_is_not_compensated(paths, verdict):
    undo = (
        boundary("c", "book", "compensate"),
        node("task", "undo"),
        node("association", "l", sourceRef="c", targetRef="undo"),
    )
    inner = node("subProcess", "sub", body("s1 book x1 e1; x1 bad", node("endEvent", "bad", "error"), *undo))
    diagram = body(paths, inner, boundary("err", "sub", "error"), node("endEvent", "back", "compensate"))
    assert sound(diagram).properties["no_dead_activities"] == verdict


def test_nothing_runs_in_an_activity_with_no_instances():
    inner = node("subProcess", "sub", MANY.format("<loopCardinality>0</loopCardinality>") + body("s1 a e1"))
    assert broken(sound(body("s sub e", inner))) == {"no_dead_activities": "fails"}


def test_a_gateway_that_may_take_no_flow_is_not_said_to_terminate():
    diagram = verify.parse(text(body(f"s x[{UNREAD}] e1; x[=a > 1] e2")), "bpmn")
    assert verify.terminates(diagram).verdict == "unknown"


def test_a_call_runs_the_process_that_is_given():
    caller = body("s call e", node("callActivity", "call", calledElement="P1"))
    assert "so each is a task" in " ".join(sound(caller).value.assumptions)
    assert sound(caller, body("s1 x a p e1; x b p")).properties["completes"] == "fails"
    assert sound(body("s x call e; x e", node("callActivity", "call", calledElement="P0"))).verdict == "unknown"


@pytest.mark.parametrize(("count", "faults"), [(1, {"completes"}), (2, set()), (3, {"no_lost_messages"})])
def test_each_instance_sends_its_own_message(count, faults):
    marker, twice = (MANY.format(f"<loopCardinality>{number}</loopCardinality>") for number in (count, 2))
    taker = body("s1 b e1", node("task", "b", twice))
    inner = node("subProcess", "many", marker + body("s2 a e2"))
    for sender in (body("s a e", node("task", "a", marker)), body("s many e", inner)):
        assert set(broken(sound(sender, taker, messages="a>b"))) == faults


def test_a_service_that_is_called_in_a_loop_needs_no_bound():
    service = body("s1 answer tidy e1", node("startEvent", "s1", "message"))
    assert sound(body("s ask e", node("task", "ask", LOOP)), service, messages="ask>s1 answer>ask")
    assert sound(body("s ask e", node("task", "ask", LOOP)), service, messages="ask>s1").verdict == "unknown"


@pytest.mark.parametrize(("timer", "is_safe"), [("<timeDuration>P1D</timeDuration>", "holds"), ("", "fails")])
def test_a_timer_that_does_not_interrupt_repeats_unless_it_is_a_single_one(timer, is_safe):
    event = boundary("late", "a", f"<timerEventDefinition>{timer}</timerEventDefinition>", cancelActivity="false")
    assert sound(body("s a e; late e", event)).properties["safe"] == is_safe
    assert sound(body("s a e; late remind e2", event))


def test_a_signal_reaches_only_those_who_already_wait():
    signal = '<signalEventDefinition signalRef="go"/>'
    thrower = body("s shout e", node("intermediateThrowEvent", "shout", signal))
    assert sound(thrower, body("s1 a e1", node("startEvent", "s1", signal)))
    late = sound(thrower, body("s1 hear e1", node("intermediateCatchEvent", "hear", signal)))
    assert "waits for the signal 'go'" in cause(late)


def test_without_message_flows_events_meet_by_name():
    message, named = '<messageEventDefinition messageRef="m"/>', '<message id="m" name="paid"/>'
    thrower = body("s x tell e; x e", node("intermediateThrowEvent", "tell", message))
    catcher = body("s1 hear e1", node("intermediateCatchEvent", "hear", message))
    assert sound(catcher, more=named)
    assert "'paid' from P0, which is never sent" in cause(sound(thrower, catcher, more=named))


@pytest.mark.parametrize(
    ("paths", "said"),
    [
        ("s x a p e; x b p", "parallel join p waits for a branch that the exclusive split x did not take"),
        ("s p a x c e; p b x", "exclusive join x passes on each token that the parallel split p makes"),
        ("s p a x e; x p", "which only a token that has passed it can reach"),
        ("s x a p x; p b e", "parallel split p lies on a loop"),
        ("s x e; x a b a", "path leads from the task"),
        ("s a e; b e", "no flow leads to the task b"),
    ],
)
def test_the_likely_cause_is_named(paths, said):
    assert said in cause(sound(body(paths)))


def test_a_question_is_not_repaired_by_taking_both_its_answers(tmp_path):
    path = tmp_path / "insurance.bpmn"
    path.write_text(text(body("s p1 pack p2 e; p1 x[yes] insure p2; x[no] p2")))
    assert verify.sound(path).suspects[0].reason == "Making the gateway p2 inclusive makes it hold."


def test_all_loose_flows_are_listed_with_their_neighbours():
    loose = [node("sequenceFlow", "out", sourceRef="a"), node("sequenceFlow", "in", targetRef="e")]
    with pytest.raises(InputError) as error:
        sound(body("s a e", *loose))
    assert re.findall(r":(\d+):\d+: error: the sequence flow (\w+ \w+ the [\w ]+),", str(error.value)) == [
        ("3", "out leaves the task a"),
        ("4", "in enters the end event e"),
    ]


def test_lint_reports_what_sound_puts_up_with(tmp_path):
    (tmp_path / "a.bpmn").write_text(text(body("s g a e s; b e", node("eventBasedGateway", "g"))))
    message = verify.lint(tmp_path / "a.bpmn").message
    assert all(rule in message for rule in ("event-gateway-target", "start-or-end-flow", "unreachable-node"))


def test_each_diagram_of_a_folder_gets_its_verdict_and_may_call_its_neighbours(tmp_path):
    (tmp_path / "caller.bpmn").write_text(text(body("s call e", node("callActivity", "call", calledElement="Sub"))))
    (tmp_path / "called.bpmn20.xml").write_text(text(body("s x a p e; x b p")).replace("P0", "Sub"))
    (tmp_path / "good.bpmn").write_text(text(body("s a e")))
    (tmp_path / "loose.bpmn").write_text(text(body("s a e", node("sequenceFlow", "out", sourceRef="a"))))
    assert [row["verdict"] for row in verify.sound(tmp_path).diagrams] == ["fails", "fails", "holds", "error"]


@pytest.mark.parametrize(
    "make",
    [diagrams.parallel, diagrams.repeated, diagrams.with_deadline, diagrams.conversing],
    ids=lambda f: f.__name__,
)
def test_wide_forks_take_a_linear_search(make):
    model = verify.parse(make(40), "bpmn")
    assert all(check(model, max_states=6_000) for check in (verify.sound, verify.deadlock, verify.terminates))


def test_a_witness_replays_and_a_report_shows_its_tokens_on_the_diagram(tmp_path):
    for name, source in (("drawn", ORDER.read_text()), ("bare", text(body("s x a p e; x b p")))):
        (model := tmp_path / f"{name}.bpmn").write_text(source.replace("Pick goods", "&lt;b&gt;"))
        result = verify.sound(model)
        (tmp_path / "witness.json").write_text(json.dumps(result.to_json()))
        assert verify.simulate(model, replay=tmp_path / "witness.json")
        result.write_report(tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text()
        assert len(re.findall(r'class="figure diamond plain fault"', page)) == 2
        assert f'class="token" data-at="{len(result.witness.runs[0].steps)}"' in page
        assert ("has no layout" in page) == (name == "bare")
        assert ">&lt;b&gt;<" in page or name == "bare"


def test_a_quantified_condition_is_an_opaque_one():
    assert sound(body("s x[=some i in items satisfies i > 1] a e; x[=every i in items satisfies i < 1] b e")).holds


def test_a_question_that_counts_silent_steps_gets_every_order_of_a_large_fork(tmp_path):
    branches = "; ".join(f"p a{n} p1" for n in range(11))
    model = verify.parse(text(body(f"s p; {branches}; p m p1 e"), body("s2 r e2"), messages="m>r"), "bpmn")
    path = tmp_path / "fork.aut"
    assert verify.convert(model, output=path)
    for subject in (model, path):
        assert verify.hml(subject, formula="<tau><tau><m>tt") and verify.hml(subject, formula="<tau><tau><tau><m>tt")
    assert verify.ltl(model, formula="X X !m").verdict == verify.ltl(model, formula="X X X !m").verdict == "fails"
    assert "in one order only" in verify.hml(model, formula="[true*]<true*>final").message
