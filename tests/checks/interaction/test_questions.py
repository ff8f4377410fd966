"""Known answers of `deadlock`, `terminates`, `ltl` and `sync`, their limits, and their errors."""

import subprocess
import sys

import pytest

import verify
from tools import protocols
from verify import InputError
from verify.model.tuning import tuned


def gfsa(text):
    return verify.parse(text.replace(";", "\n"), "gfsa")


def pair(sender, receiver, declarations="message m(x: int)"):
    return gfsa(f"{declarations}; party A; initial 0; final 9; {sender}; party B; initial 0; final 9; {receiver}")


def haggling(first, following, stop="[else]"):
    return pair(
        f"0 -> 1 : !m [{first}]; 1 -> 2 : ?n; 2 -> 1 : !m [{following}]; 2 -> 9 : !stop {stop}",
        "0 -> 1 : ?m; 1 -> 0 : !n [n.x == m.x]; 0 -> 9 : ?stop",
        "message m(x: int); message n(x: int)",
    )


@pytest.mark.parametrize("queues", ["none", "mailbox"])
def test_a_value_that_the_receiver_refuses_is_a_deadlock(queues):
    model = pair("0 -> 9 : !m [m.x >= 0]", "0 -> 9 : ?m [m.x > 0]")
    assert verify.deadlock(model, queues=queues).values == {"m": {"x": 0}}
    assert "The guard of A?m refuses the values" in verify.deadlock(model, queues=queues).message
    assert verify.sync(model).values == {"m": {"x": 0}}
    assert verify.deadlock(pair("0 -> 9 : !m [m.x >= 1]", "0 -> 9 : ?m [m.x > 0]"), queues=queues)


def test_a_deadlock_blames_just_the_guards_that_are_false(specs):
    assert "The guard of Customer!escalate does not" in verify.deadlock(specs / "interaction/loan-gap.gfsa").message
    sender = "0 -> 1 : !m [m.x == 1]; 1 -> 9 : !a [m.x == 1]; 1 -> 9 : !b [m.x == 2]"
    message = verify.deadlock(pair(sender, "0 -> 1 : ?m; 1 -> 9 : ?a [m.x == 2]; 1 -> 9 : ?b [m.x == 1]")).message
    for obstacle in ("would send a,", "guard of B!b does not", "guard of A?a does not", "waits for b"):
        assert obstacle in message


def test_the_sufficient_conditions_see_the_guards_of_a_stream():
    def stream(accepted):
        return pair("0 -> 0 : !m [m.x > 5]; 0 -> 9 : !end", f"0 -> 0 : ?m [{accepted}]; 0 -> 9 : ?end")

    assert verify.sync(stream("m.x > 0")).method == "conditions"
    assert verify.sync(stream("m.x > 6")).verdict == "fails"


def test_each_queued_instance_keeps_its_own_values():
    model = pair("0 -> 1 : !m [m.x == 1]; 1 -> 9 : !m [m.x == 2]", "0 -> 1 : ?m [m.x == 1]; 1 -> 9 : ?m [m.x == 2]")
    assert verify.terminates(model, queues="mailbox", every_run=True)


def test_values_of_every_type():
    fields = "message m(n: int, r: real, b: bool, s: string)"
    guard = """m.n % 4 == 3 and -4 < m.n < 0 and m.r * 8 == m.n and not m.b and m.s == 'a "b"'"""
    result = verify.deadlock(pair(f"0 -> 1 : !m [{guard}]", "0 -> 9 : ?m", fields))
    assert result.to_json()["values"] == {"m": {"n": -1, "r": -0.125, "b": False, "s": 'a "b"'}}


def test_an_irrational_value_is_approximated():
    result = verify.deadlock(pair("0 -> 1 : !m [m.x > 0 and m.x * m.x == 2]", "0 -> 9 : ?m", "message m(x: real)"))
    assert result.values["m"]["x"] == pytest.approx(2**0.5)


def test_else_holds_if_no_instance_suits_the_other_sends():
    model = haggling("m.x == 0", "m.x == n.x + 1 and m.x <= 3")
    assert verify.terminates(model, every_run=True)
    assert verify.ltl(model, formula="G !stop").values["m"] == {"x": 3}


@tuned(depths=(1, 4))
def test_a_loop_that_only_the_abstraction_has_is_never_shown():
    falling = ("m.x > 0", "0 < m.x < n.x")
    assert verify.deadlock(haggling(*falling))
    assert verify.terminates(haggling(*falling, stop=""))
    assert verify.terminates(haggling(*falling, stop=""), every_run=True).verdict == "unknown"
    assert verify.hml(haggling(*falling), formula="X; X min= [-]X;").verdict == "unknown"
    assert verify.hml(haggling(*falling), formula="X; X max= <->tt and [-]X;").verdict == "fails"


def test_a_loop_may_need_new_values_in_each_round():
    result = verify.terminates(haggling("m.x > 0", "m.x > n.x"), every_run=True)
    assert result.verdict == "fails"
    assert "other values" in result.message


@tuned(solver_seconds=1)
def test_what_z3_cannot_decide_is_unknown():
    cubes = "m.x * m.x * m.x + m.y * m.y * m.y == m.z * m.z * m.z and m.x > 0 and m.y > 0"
    result = verify.deadlock(pair(f"0 -> 9 : !m [{cubes}]", "0 -> 9 : ?m", "message m(x: int, y: int, z: int)"))
    assert (result.verdict, "Z3 could not decide" in result.message) == ("unknown", True)


def test_guards_that_never_hold_are_reported(specs):
    assert "never fires, for any values that get there" in verify.deadlock(specs / "interaction/loan.gfsa").message
    model = pair("0 -> 9 : !m; 0 -> 9 : !m [m.x < m.x]", "0 -> 9 : ?m")
    assert "since the guard can never hold" in verify.deadlock(model).message


def test_a_full_queue_proves_nothing_unless_the_theorem_applies(specs):
    stream = specs / "interaction/stream.gfsa"
    assert "queues of any length" in verify.terminates(stream, queues="mailbox").message
    assert verify.deadlock(stream, queues="mailbox")
    assert verify.ltl(stream, formula="G (end -> F final)", queues="mailbox").verdict == "unknown"
    flood = pair("0 -> 0 : !m", "0 -> 9 : tau")
    assert verify.terminates(flood, queues="mailbox").verdict == "unknown"
    assert "multiparty compatibility" in verify.deadlock(flood, queues="mailbox").message


def test_a_party_that_only_the_bound_holds_back_is_not_treated_fairly():
    model = pair("0 -> 1 : !m; 1 -> 9 : !m", "0 -> 0 : tau")
    assert verify.ltl(model, formula="F A@9", fair=True, queues="mailbox", bound=1).verdict == "unknown"
    assert verify.ltl(model, formula="F A@9", fair=True, queues="mailbox", bound=2)
    assert "--fair rules that out" in verify.ltl(model, formula="F A@9", queues="mailbox").message


def test_a_loop_through_a_final_configuration_does_not_finish():
    server = gfsa("party A; initial 0; final 0; 0 -> 0 : !m; party B; initial 0; final 0; 0 -> 0 : ?m")
    assert verify.terminates(server)
    result = verify.terminates(server, every_run=True)
    assert (result.verdict, result.can_finish) == ("fails", True)
    assert "passes through a final configuration" in result.message
    assert verify.ltl(server, formula="F final")


def test_a_loop_that_avoids_the_final_configurations_is_shown_first():
    model = gfsa("initial 0; final 0; 0 -> 0 : !idle; 0 -> 1 : !go; 1 -> 1 : !retry; 1 -> 0 : !done")
    (run,) = verify.terminates(model, every_run=True).witness.runs
    assert ([step.event.message for step in run.steps], run.loop) == (["go", "retry"], 1)


@pytest.mark.parametrize(
    ("process", "formula", "steps", "loop", "since"),
    [
        ("Start = a.b.c.Start;", "G !b", 3, 0, "after step 2"),
        ("Start = a.b.c.0;", "G !b", 3, 3, "after step 2"),
        ("Start = a.Start;", "X X !a", 3, 2, "after step 3"),
        ("Start = a.Start;", "false", 1, 0, "from the start"),
    ],
)
def test_a_formula_that_is_broken_early_still_has_a_stem_and_a_loop(process, formula, steps, loop, since):
    result = verify.ltl(verify.parse(process), formula=formula)
    (run,) = result.witness.runs
    assert (result.witness.kind, len(run.steps), run.loop) == ("lasso", steps, loop)
    assert f"broken {since}" in result.message


def test_the_loop_after_an_early_fault_is_fair():
    result = verify.ltl(verify.parse("A = a.A; B = b.B; Start = A | B;"), formula="!a", fair=True)
    (run,) = result.witness.runs
    assert len(run.steps) - run.loop == 2


@pytest.mark.parametrize("start", ["go.(A | B)", "go.(A | B) | C"])
def test_a_loop_that_may_starve_a_later_part_is_no_witness(start):
    process = verify.parse(f"Start = {start}; A = a.A; B = b.0; C = c.0;")
    assert verify.ltl(process, formula="F b", fair=True).verdict == "unknown"
    assert verify.ltl(process, formula="G !b", fair=True).verdict == "fails"


def test_an_early_fault_stands_alone_if_every_way_on_fills_a_queue():
    result = verify.ltl(pair("0 -> 0 : !m", "0 -> 9 : tau"), formula="G !m", queues="mailbox")
    assert (result.witness.kind, len(result.witness.runs[0].steps)) == ("prefix", 1)


def test_a_limit_of_one_state_is_singular():
    assert "stopped at 1 state;" in verify.deadlock(pair("0 -> 9 : !m", "0 -> 9 : ?m"), max_states=1).message


def test_queues_are_refused_for_a_process():
    with pytest.raises(InputError, match="--queues is for parties"):
        verify.deadlock(verify.parse("Start = a.0;"), queues="mailbox")


def test_a_trap_is_shown_with_its_loop():
    result = verify.terminates(pair("0 -> 1 : !m; 1 -> 1 : tau", "0 -> 9 : ?m"))
    assert (result.witness.kind, result.witness.runs[0].loop, result.can_finish) == ("trap", 1, False)


def test_a_shallow_fault_is_found_long_before_the_limit():
    model, options = gfsa(protocols.clients(12, faulty=True)), {"queues": "pairwise", "max_states": 20_000}
    assert verify.ltl(model, formula="G !Server@down", **options).verdict == "fails"
    assert "--max-states" in verify.deadlock(gfsa(protocols.clients(12)), **options).message
    assert verify.deadlock(verify.parse("Start = a.(Start | Start) + b.0;")).verdict == "fails"


def test_a_long_silent_chain_is_searched_once():
    chain = "; ".join(f"s{n} -> s{n + 1} : tau" for n in range(10_000))
    assert verify.sync(pair("0 -> 9 : !m", f"0 -> s0 : tau; {chain}; s10000 -> 9 : ?m")).method == "conditions"


def test_many_guarded_alternatives_work_or_are_refused():
    def switch(count, ask=verify.deadlock):
        branches = "; ".join(f"1 -> 9 : tau [m.x == {n}]" for n in range(count))
        return ask(pair(f"0 -> 9 : !m [0 <= m.x <= {count}]", f"0 -> 1 : ?m; {branches}"))

    assert switch(60).values == {"m": {"x": 60}}
    assert switch(501).values == {"m": {"x": 501}}
    assert "over 500 comparisons" in switch(501, verify.info).message
    assert "over 500 comparisons" in switch(1001, verify.info).message


@tuned(most_meetings=3)
def test_too_many_ways_to_meet_are_refused():
    model = pair("0 -> 1 : !m [m.x > 0]; 1 -> 9 : !m [m.x > 1]", "0 -> 1 : ?m [m.x > 0]; 1 -> 9 : ?m [m.x > 1]")
    assert "can meet in over" in verify.deadlock(model).message
    assert verify.deadlock(model, queues="mailbox")


def test_ccs_and_aut():
    process = verify.parse("A = a.A; Start = A | b.'c.0;")
    assert verify.ltl(process, formula="F 'c").verdict == "fails"
    assert verify.ltl(process, formula="F 'c", fair=True)
    graph = verify.parse('des (0, 2, 3)\n(0, "put(1, 2)", 1)\n(1, tau, 2)\n', "aut")
    assert verify.ltl(graph, formula='"put(1, 2)" & X tau & X X G deadlock')
    assert verify.deadlock(graph).verdict == "fails"
    assert verify.terminates(verify.parse("Start = a.b.0;"), final="b", every_run=True)


def test_a_premise_that_never_occurs_is_reported(specs):
    result = verify.ltl(specs / "interaction/loan.gfsa", formula="G (escalate -> false)")
    assert result.holds
    assert "in a premise" in result.message


@pytest.mark.parametrize(
    ("formula", "column", "text"),
    [
        ("G (ask -> F ofer)", 13, "did you mean 'offer'"),
        ("F Byer@done", 3, "did you mean 'Buyer'"),
        ("F Buyer@dnoe", 3, "did you mean 'done'"),
        ("G (ask -> )", 11, "expected an action"),
        ("ask offer", 5, "found 'offer'"),
        ("ask U", 6, "the end of the formula"),
        ("X " * 500 + "ask", 203, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_points_into_the_formula(specs, formula, column, text):
    with pytest.raises(InputError, match=text) as error:
        verify.ltl(specs / "interaction/bargain.gfsa", formula=formula)
    assert error.value.at.column == column


@pytest.mark.parametrize(
    "formula",
    [
        "GF haggle || <> final",
        "not accept W offer",
        "offer V !accept",
        "G (?ask <-> Seller!ask)",
        "false -> ask -> false",
    ],
)
def test_other_spellings(specs, formula):
    assert verify.ltl(specs / "interaction/bargain.gfsa", formula=formula)


def test_a_system_without_guards_never_loads_z3(specs):
    script = """if True:
        import sys, verify
        model = sys.argv[1]
        verify.deadlock(model), verify.terminates(model), verify.sync(model), verify.ltl(model, formula="F a")
        verify.bisim(model, model), verify.hml(model, formula="tt"), verify.info(model)
        sys.exit("z3" in sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, specs / "interaction/crossing.gfsa"], check=True)
