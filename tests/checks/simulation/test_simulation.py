import io
import json
from dataclasses import replace

import pytest

import verify
from tests.oracles import bisimulation
from verify.checks.simulation.walks import stepwise_space
from verify.graphs.stepwise import Explored
from verify.model.settings import Settings
from verify.systems.spaces import state_space

MACHINE = "Start = coin.(tea.Start + coffee.Start) + coin.0;"


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "machine.ccs").write_text(MACHINE)


@pytest.fixture
def typing(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_a_seed_fixes_the_run():
    model = verify.parse("Start = a.Start + b.Start;")
    first, again, other = (verify.simulate(model, seed=seed, steps=30).trace for seed in (1, 1, 2))
    assert len(first) == 30
    assert first == again != other


def test_an_infinite_process_can_be_simulated():
    assert verify.simulate(verify.parse("Start = up.(Start | down.0);"), seed=0, steps=200).steps == 200


@pytest.mark.parametrize("name", ["chor.ccs", "orch.ccs", "orch-commits-early.ccs"])
def test_unfolding_gives_the_explored_system(specs, name):
    model = verify.load(specs / "purchase" / name)
    space = stepwise_space([model], Settings())
    states, rows = [space.start], []
    for state in states:
        for step in space.steps(state):
            rows.append((state.number, step.action, step.target.number))
            states += [step.target] * (step.target not in states)
    assert bisimulation.bisimilar(verify.LTS.of(rows), model.lts(), "strong")


@pytest.mark.parametrize("queues", ["none", "mailbox", "pairwise"])
@pytest.mark.parametrize("name", ["interaction/overtaking.gfsa", "interaction/stream.gfsa", "bpel/agency.bpel"])
def test_unfolded_parties_offer_what_the_explored_ones_do(specs, name, queues):
    models, settings = [verify.load(specs / name)], Settings(queues=queues, bound=2, ignore_guards=True)
    unfolded, explored = stepwise_space(models, settings), Explored(state_space(models, settings))
    pairs = [(unfolded.start, explored.start)]
    for ours, theirs in pairs:
        assert (ours.name, unfolded.is_final(ours)) == (theirs.name, explored.is_final(theirs))
        for step, other in zip(unfolded.steps(ours), explored.steps(theirs), strict=True):
            assert replace(step, target=other.target) == other
            pairs += [pair] if (pair := (step.target, other.target)) not in pairs else []
    assert (len(pairs), bool(unfolded.gaps)) == (explored.size, bool(explored.gaps))


def test_parties_are_walked_without_being_explored():
    party = "party P{0}\ninitial a\na -> b : P{1}!m\nb -> a : P{2}?m\nb -> c : tau\nc -> b : tau\n"
    ring = verify.parse("".join(party.format(n, (n + 1) % 60, (n - 1) % 60) for n in range(60)), "gfsa")
    assert verify.simulate(ring, queues="mailbox", seed=1, steps=200, max_states=10).steps == 200


def test_the_prompt_takes_numbers_actions_and_corrections(cli, typing):
    typing("\ufeff2\r\nback\n1\ntea\nrestart\n1\n\ncoffee\nquit\n1\n")
    result = cli("simulate machine.ccs --json")
    assert json.loads(result.out)["trace"] == ["coin", "coffee"]
    assert "[0] offers nothing" in result.err


@pytest.mark.parametrize(("typed", "said"), [("coin", "steps 1 and 2 all do"), ("cion", "did you mean"), ("3", "'3'")])
def test_a_script_stops_at_a_step_that_is_not_clear(cli, typing, typed, said):
    typing(typed)
    result = cli("simulate machine.ccs")
    assert result.status == 2
    assert said in result.err


def test_steps_that_differ_only_in_their_data_say_so(tmp_path):
    (tmp_path / "pay.gfsa").write_text(
        "message Pay(n: int)\ncondition Vip\ninitial a\nfinal c\n"
        "a -> b : !Pay [Pay.n == 1 or Pay.n == 2]\na -> c : !gift [Vip]\nb -> c : !ok [Pay.n == 2]\n"
    )
    space = stepwise_space([verify.load("pay.gfsa")], Settings())

    def outcomes(state):
        return {step.note.rpartition("say ")[2]: step.target for step in space.steps(state) if step.note}

    def offers(state):
        return {step.action for step in space.steps(state)}

    first = outcomes(space.start)
    assert (offers(first["Vip is true"]), offers(first["Vip is false"])) == ({"!Pay", "!gift"}, {"!Pay"})
    paid = outcomes(first["Vip is false"])
    assert {note: offers(state) for note, state in paid.items()} == {"n = 1": set(), "n = 2": {"!ok"}}


def test_an_option_that_bears_on_nothing_is_refused(cli):
    result = cli("simulate machine.ccs --seed 1 --queues mailbox")
    assert (result.status, "--queues" in result.err) == (2, True)


def test_a_length_needs_a_random_run(cli):
    assert "needs --seed" in cli("simulate machine.ccs --steps 3").err
