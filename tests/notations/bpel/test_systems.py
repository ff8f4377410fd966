"""Several processes: wiring, the environment, instances and data."""

import pytest

import verify
from tests.oracles.workflows import get, let, loop, process, reply, send, seq, tag, when


def start(operation, link="client", **attributes):
    return get(operation, link=link, createInstance="yes", **attributes)


def call(operation, *inside, link="server", **attributes):
    return send(operation, *inside, link=link, outputVariable="answer", **attributes)


SERVER = seq(start("ask"), reply("ask", "client"))


def system(**bodies):
    return [process(body, name) for name, body in bodies.items()]


def test_a_reply_goes_to_its_caller():
    parties = system(Ann=call("ask"), Bob=call("ask"), Server=SERVER)
    assert verify.deadlock(*parties).holds
    assert verify.terminates(*parties, every_run=True).holds


def test_the_wiring_is_printed():
    result = verify.deadlock(*system(Client=seq(call("ask"), send("log", link="audit")), Server=SERVER))
    rows = [(row["process"], row["link"], row["partner"]) for row in result.wiring]
    assert rows == [("Client", "server", "Server"), ("Client", "audit", "environment"), ("Server", "client", "Client")]
    assert "  Client   audit   environment" in result.message


def test_a_process_that_is_never_started_is_final():
    assert verify.terminates(*system(Client=when("my:wish()", call("ask")), Server=SERVER)).holds


def test_processes_that_only_wait_for_each_other_deadlock():
    assert verify.deadlock(*system(A=seq(start("x"), send("y")), B=seq(start("y"), send("x")))).verdict == "fails"


def test_each_call_starts_a_new_instance():
    assert verify.deadlock(*system(Client=loop("my:more()", call("ask")), Server=SERVER)).holds


def test_instances_overlap():
    worker = seq(start("job"), send("done", link="client"))
    boss = seq(send("job"), send("job"), get("done"), get("done"))
    assert verify.deadlock(*system(Boss=boss, Worker=worker)).holds
    assert verify.deadlock(*system(Boss=boss, Worker=worker), bound=1).verdict == "unknown"
    assert verify.deadlock(*system(Boss=seq(boss, get("done")), Worker=worker)).verdict == "fails"


def test_an_operation_that_the_partner_lacks_blocks():
    assert (
        verify.deadlock(*system(Client=seq(call("ask"), send("thanks", link="server")), Server=SERVER)).verdict
        == "fails"
    )


def test_the_environment_speaks_on_an_unserved_link_unless_it_is_closed():
    listening = system(Client=seq(call("ask"), get("news", link="feed")), Server=SERVER)
    assert verify.deadlock(*listening).holds
    assert verify.deadlock(*listening, closed=["feed"]).verdict == "fails"
    assert verify.deadlock(listening[0], closed=["Client.feed"]).verdict == "fails"


def test_a_link_belongs_to_whoever_sends_its_first_message():
    shop = seq(start("order", "u"), get("paid", link="u"), get("thanks", link="u"))
    assert verify.deadlock(*system(Shop=shop, Bank=send("paid"))).holds
    assert verify.deadlock(*system(Shop=shop, Bank=send("order"))).verdict == "fails"
    assert verify.deadlock(*system(Shop=shop, Bank=send("order")), open=["u"]).holds


def test_the_environment_does_not_start_a_process_that_a_given_one_starts():
    on = [get(name, "<empty/>", link=name, element="onMessage") for name in ("job", "admin")]
    server = tag("pick", *on, createInstance="yes")
    assert verify.ltl(*system(Client=send("job"), Server=server), formula="G !admin").holds


def test_the_environment_starts_what_no_process_can():
    front = seq(start("go", "user"), call("ask"), get("never", link="server"))
    result = verify.deadlock(*system(Front=front, Server=SERVER))
    assert result.verdict == "fails"
    assert "The environment starts Front" in result.message


def test_an_instance_that_the_environment_has_started_leaves_room_for_another():
    assert verify.terminates(*system(Ann=call("ask"), Server=SERVER), open=["Server.client"]).holds


def test_a_start_message_that_no_instance_waits_for_any_more_starts_another():
    buttons = tag("pick", *(get(name, "<empty/>", link=name, element="onMessage") for name in ("coffee", "tea")))
    machine = seq(tag("flow", buttons, get("pay", link="slot")), send("cup", link="tray"))
    result = verify.deadlock(*system(User=seq(send("pay"), send("coffee", link="q")), Machine=machine))
    assert [step.event.message for step in result.witness.runs[0].steps if step.event.message][:3] == [
        "pay",
        "tea",
        "coffee",
    ]


def test_a_fault_reply_reaches_the_callers_handler():
    server = seq(start("ask"), when("my:ok()", reply("ask", "client"), reply("ask", "client", faultName="my:no")))
    client = call("ask", tag("catch", send("sorry", link="user"), faultName="my:no"))
    parties = system(Client=client, Server=server)
    assert verify.deadlock(*parties).holds
    assert verify.ltl(*parties, formula="G(ask_no -> F sorry)").holds
    assert verify.ltl(*parties, formula="G !sorry").verdict == "fails"


@pytest.mark.parametrize(("kind", "verdict"), [("'gold'", "holds"), ("'tin'", "fails"), ("my:any()", "fails")])
def test_literals_travel_through_a_chain_of_processes(kind, verdict):
    client = seq(let("order.kind", kind), send("place", inputVariable="order"))
    broker = seq(start("place", variable="in"), let("out.grade", "$in.kind"), send("pass", inputVariable="out"))
    shop = seq(start("pass", variable="v"), when("$v.grade != 'gold'", get("never", link="client")))
    assert verify.deadlock(*system(Client=client, Broker=broker, Shop=shop)).verdict == verdict


def test_opaque_conditions_of_different_processes_are_independent():
    client = seq(send("hello"), when("premium", send("extra")))
    server = seq(start("hello"), when("premium", get("extra", link="client")))
    assert verify.deadlock(*system(Client=client, Server=server)).verdict == "fails"


def test_ties():
    def parties(**port):
        other = start("ask", portType="my:Other")
        return system(
            Client=call("ask", **port), Good=seq(start("ask", portType="my:Good"), reply("ask", "client")), Other=other
        )

    assert verify.deadlock(*parties(portType="my:Good")).holds
    with pytest.raises(verify.InputError, match=r"--wire Client\.server=Good"):
        verify.deadlock(*parties())
    assert verify.deadlock(*parties(), wire={"Client.server": "Other"}).verdict == "fails"


def test_wire_joins_operations_with_different_names():
    parties = system(A='<invoke name="Submit"/>', B='<receive name="Accept"/>')
    with pytest.raises(verify.InputError, match="--wire"):
        verify.deadlock(*parties)
    assert verify.ltl(*parties, formula="F Submit", wire={"A.Submit": "B.Accept"}).holds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"open": ["servr"]}, "did you mean 'server'"),
        ({"wire": {"Clint.server": "Server"}}, "did you mean 'Client'"),
        ({"wire": {"Client.sever": "Server"}}, "did you mean 'server'"),
        ({"wire": {"Client": "Server"}}, "needs a partner link"),
        ({"wire": {"Client.server": "Client"}}, "to itself"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(verify.InputError, match=message):
        verify.deadlock(*system(Client=call("ask"), Server=SERVER), **options)


def test_sync():
    assert verify.sync(*system(Client=call("ask"), Server=SERVER)).holds


def test_two_processes_compare():
    one, other = send("a"), send("b")
    assert verify.bisim(*system(A=seq(one, other), B=seq(seq(one, "<empty/>"), tag("scope", other)))).holds
    assert verify.bisim(*system(A=seq(one, other), B=tag("flow", one, other))).verdict == "fails"


def test_conform_infers_who_leads():
    def offering(*operations):
        return tag("pick", *(get(name, reply(name), element="onMessage") for name in operations))

    assert verify.conform(*system(Role=offering("a"), Player=offering("a", "b"))).holds
    assert verify.conform(*system(Role=offering("a", "b"), Player=offering("a"))).verdict == "fails"


@pytest.mark.parametrize(("caught", "verdict"), [("", "fails"), ("my:f", "fails"), ("my:g", "holds")])
def test_a_crash_can_pass_through_a_caller_that_has_no_handler(caught, verdict):
    noticed = send("a", link="out")
    handler = tag("catch", noticed, faultName=caught) if caught else tag("catchAll", noticed)
    parties = system(
        Client=call("ask", handler),
        Middle=seq(start("ask"), call("deep"), reply("ask", "client")),
        Last=seq(start("deep"), tag("throw", faultName="my:f"), reply("deep", "client")),
    )
    assert verify.ltl(*parties, formula="G !a").verdict == verdict


def test_a_crash_can_make_its_caller_compensate():
    done = tag("scope", tag("compensationHandler", send("undo", link="out")), "<empty/>")
    server = seq(start("ask"), tag("throw", faultName="my:f"), reply("ask", "client"))
    parties = system(Client=tag("scope", seq(done, call("ask"))), Server=server)
    assert verify.ltl(*parties, formula="G !undo").verdict == "fails"
