import json
import shutil
from collections import Counter
from pathlib import Path
from random import Random

import pytest

import verify
from tests.oracles import replay
from tests.oracles.interaction import random_sample
from tests.oracles.plain import json_of
from tests.oracles.systems import random_lts
from verify.checks.simulation.replay import replay as replayed
from verify.checks.simulation.witness import Recorded
from verify.graphs.stepwise import Explored
from verify.model.tuning import tuned

PAYMENT = """
message Pay(amount: {sort})
party Client
  initial a
  final c
  a -> b : !Pay [{sent}]
  b -> c : ?ok
party Shop
  initial a
  final c
  a -> b : ?Pay
  b -> c : !ok [{accepted}]
"""


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "machine.ccs").write_text("Start = coin.(tea.Start + coffee.Start) + coin.0;")


def saved(result):
    assert result.verdict == "fails"
    Path("w.json").write_text(json.dumps(json_of(result)))
    return "w.json"


def test_a_replay_takes_the_branch_that_the_witness_took(cli, tmp_path):
    (tmp_path / "w.json").write_text(cli("hml machine.ccs --formula '[coin]<tea>tt' --json").out)
    result = verify.simulate("machine.ccs", replay="w.json")
    assert result.holds
    assert result.witness.runs[0].end.name == "0"
    assert not result.value.caveats

    (tmp_path / "machine.ccs").write_text("Start = coin.tea.Start;")
    assert "1 step leads to another state" in verify.simulate("machine.ccs", replay="w.json").message
    (tmp_path / "machine.ccs").write_text("Start = card.tea.Start;")
    mended = cli("simulate machine.ccs --replay w.json")
    assert mended.status == 1
    assert "goes on with coin" in mended.out


def test_a_replay_picks_its_run_by_name_or_number(cli, specs, tmp_path):
    chor, orch = (specs / "purchase" / name for name in ("chor.ccs", "orch-commits-early.ccs"))
    (tmp_path / "w.json").write_text(cli(f"bisim {chor} {orch} --json").out)
    assert [verify.simulate(model, replay="w.json").steps for model in (chor, orch)] == [4, 7]
    assert verify.simulate(orch, replay="w.json", run=1).verdict == "fails"
    assert "--run takes 1 for" in cli("simulate machine.ccs --replay w.json").err


@pytest.mark.parametrize(
    "text", ["", "fails: no", "[]", '{"verdict": "holds"}', '{"runs": [{"steps": [1]}]}', "[" * 10**5]
)
def test_a_file_that_is_no_witness_is_bad_input(cli, tmp_path, text):
    (tmp_path / "w.json").write_text(text)
    result = cli("simulate machine.ccs --replay w.json")
    assert result.status == 2
    assert "w.json" in result.err


def test_replay_agrees_with_following_every_way_from_seed_0():
    complete = Counter()
    for seed in range(300):
        random = Random(seed)
        lts, actions = random_lts(random), random.choices(["tau", "a", "b"], k=random.randint(0, 4))
        recording = [Recorded(action, action == "tau", str(random.randrange(6)), frozenset()) for action in actions]
        steps = replayed(Explored(lts), recording, 10_000).steps
        assert [step.action for step in steps] == actions[: replay.longest_start(lts, actions)], seed
        complete[len(steps) == len(actions)] += 1
    assert min(complete[True], complete[False]) > 60


def test_a_witness_replays_where_opaque_conditions_are_picked_first(cli, tmp_path):
    (tmp_path / "vip.gfsa").write_text(
        "condition Vip\n"
        "party A\n initial a\n final b\n a -> b : !gold [Vip]\n a -> b : !plain [else]\n"
        "party B\n initial a\n final b\n a -> c : ?gold\n a -> b : ?plain\n"
    )
    (tmp_path / "w.json").write_text(cli("deadlock vip.gfsa --json").out)
    result = verify.simulate("vip.gfsa", replay="w.json")
    assert (result.verdict, result.trace) == ("holds", ["gold"])


@pytest.mark.parametrize("shop", ["shop2.gfsa", "shop3.gfsa"])
def test_a_witness_of_mediation_replays_through_the_adapter(specs, shop):
    files = specs / "toyshop/requestor.gfsa", specs / "toyshop" / shop
    result = verify.simulate(*files, replay=saved(verify.mediate(*files, expect=["ToyItems"])))
    assert result.holds
    assert not result.value.caveats


def test_a_step_that_only_the_bound_forbids_is_no_failure(cli, tmp_path):
    (tmp_path / "flood.gfsa").write_text("party A\n initial a\n a -> a : B!m\nparty B\n initial b\n final b\n")
    (tmp_path / "w.json").write_text(cli("simulate flood.gfsa --queues mailbox --seed 1 --json").out)
    assert cli("simulate flood.gfsa --queues mailbox --replay w.json").status == 0
    assert cli("simulate flood.gfsa --queues mailbox --bound 2 --replay w.json").status == 3


@pytest.mark.parametrize("queues", ["none", "mailbox"])
@pytest.mark.parametrize(
    ("sort", "value"), [("int", "-7"), ("real", "-1 / 3"), ("real", "2.5"), ("bool", "false"), ("string", '"a, b = 1"')]
)
def test_a_replay_keeps_to_the_values_of_the_witness(sort, value, queues):
    def system(sent, accepted):
        return verify.parse(PAYMENT.format(sort=sort, sent=sent, accepted=accepted), "gfsa")

    def offers(model):
        return [step.action for step in verify.simulate(model, replay=witness, queues=queues).witness.runs[0].offers]

    other = f"Pay.amount != {value}"
    witness = saved(verify.deadlock(system("true", other), queues=queues))
    assert offers(system("true", other)) == []
    assert offers(system("true", f"not ({other})")) == ["ok"]
    mended = verify.simulate(system(other, other), replay=witness, queues=queues)
    assert (mended.verdict, mended.steps) == ("fails", 0)
    assert "the guards do not allow its values" in mended.message


def test_an_irrational_value_is_not_held_to_its_digits():
    model = verify.parse(PAYMENT.format(sort="real", sent="Pay.amount * Pay.amount == 2", accepted="false"), "gfsa")
    assert verify.simulate(model, replay=saved(verify.deadlock(model))).holds


def test_a_deadlock_with_data_replays_into_a_deadlock_from_seed_0():
    deadlocks = 0
    for seed in range(40):
        model = random_sample(Random(seed), data=True, cycles=False).model()
        queues = ("none", "mailbox")[seed % 2]
        if (found := verify.deadlock(model, queues=queues)).verdict == "fails":
            deadlocks += 1
            result = verify.simulate(model, replay=saved(found), queues=queues)
            assert (result.verdict, list(result.witness.runs[0].offers)) == ("holds", []), seed
    assert deadlocks > 10


def test_parts_that_have_stopped_make_no_other_state():
    model = verify.parse("Start = a.Stop | b.0 | c.0; Stop = 0;")
    assert not verify.simulate(model, replay=saved(verify.deadlock(model))).value.caveats


def test_a_witness_of_sync_replays_with_the_queues_that_sync_assumed(specs):
    model = specs / "interaction/crossing.gfsa"
    assert verify.simulate(model, replay=saved(verify.sync(model))).holds


def test_a_name_may_be_hidden_for_the_other_side_of_a_comparison():
    logging = verify.parse("Start = log.coin.tea.Start;")
    witness = saved(verify.bisim(logging, "machine.ccs", hide=["log"]))
    assert verify.simulate("machine.ccs", replay=witness, hide=["log"]).holds


@pytest.mark.parametrize("name", ["seller.bpel", "seller.xml"])
def test_a_run_in_the_actions_of_a_choreography_asks_for_it(specs, name):
    choreography, seller = specs / "b2b/purchase.ebbp", shutil.copy(specs / "b2b/seller-no-requote.bpel", name)
    witness = saved(verify.bisim(choreography, seller))
    with pytest.raises(verify.InputError, match="--choreography"):
        verify.simulate(seller, replay=witness)
    assert verify.simulate(seller, replay=witness, choreography=choreography).holds


@pytest.mark.parametrize(("last", "verdict"), [(4, "holds"), (1001, "unknown")])
@tuned(depths=(1,))
def test_a_run_that_only_an_approximation_has_does_not_hold(tmp_path, last, verdict):
    counting = verify.parse(
        "message A(v: int)\nmessage B(v: int)\ninitial 0\n0 -> 1 : !A [A.v == 0]\n1 -> 2 : !B [B.v == A.v + 1]\n"
        f"2 -> 1 : !A [A.v == B.v + 1]\n1 -> 3 : !stop [A.v == {last}]\n",
        "gfsa",
    )
    found = verify.ltl(counting, formula="!(X B & X X X B & X X X X X stop)", ignore_guards=True)
    (tmp_path / "witness.json").write_text(json.dumps(found.to_json()))
    assert verify.simulate(counting, replay=tmp_path / "witness.json").verdict == verdict


def saved_as(result, change=lambda step: step):
    data = result.to_json()
    for run in data["witness"]["runs"]:
        run["steps"] = list(map(change, run["steps"]))
    Path("witness.json").write_text(json.dumps(data))
    return data


def lines(text):
    return verify.parse(text.replace("; ", "\n"), "gfsa", path="P")


def test_a_loop_that_no_longer_closes_does_not_replay():
    saved_as(verify.terminates(lines("initial 0; final 9; 0 -> 1 : !a; 1 -> 0 : !b")))
    assert verify.simulate(
        lines("initial 0; 0 -> 1 : !a; 1 -> 2 : !b; 2 -> 3 : !a; 3 -> 2 : !b"), replay="witness.json"
    )
    result = verify.simulate(lines("initial 0; final 9; 0 -> 1 : !a; 1 -> 9 : !b"), replay="witness.json")
    assert result.verdict == "fails" and "loop does not close" in result.message


@pytest.mark.parametrize("dropped", [("note",), ("values", "fractions")], ids=["typed", "only in the note"])
def test_a_replay_keeps_to_the_exact_values(dropped):
    model = "message m(x: real); initial 0; 0 -> 1 : !m [{}]"
    found = verify.deadlock(lines(model.format("3 * m.x == 1")))
    (step,) = saved_as(found)["witness"]["runs"][0]["steps"]
    assert (step["fractions"], step["target"]["parties"]) == ({"x": "1/3"}, {"P": "1"})
    saved_as(found, lambda step: {key: value for key, value in step.items() if key not in dropped})
    assert verify.simulate(lines(model.format("3 * m.x == 1")), replay="witness.json")
    assert verify.simulate(lines(model.format("3 * m.x != 1")), replay="witness.json").verdict == "fails"
