"""Random choreographies against their processes, and against mutations of those, judged by a naive twin."""

from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.plain import message_of
from tools import choreographies as generator


def moves(plan, state):
    """The paper's Algorithm 1 on a plan. A state is a kind with its subject, and every action has one target."""
    by_name = {one.name: one for one in plan}

    def entering(branch):
        if branch.target in generator.ENDS:
            return "end", branch.target
        target = by_name[branch.target]
        return "outer" if target.timeout and branch.resets else "inner", target

    match state:
        case "start", _:
            return moves(plan, entering(generator.Branch("", plan[0].name)))
        case "outer", shared:
            return {"start_timer": ("inner", shared)}
        case "inner", shared:
            timeout = {"timeout": entering(shared.timeout)} if shared.timeout else {}
            return {f"bta_{t.name}": ("decision", t) for t in shared.transactions} | timeout
        case "decision", t if t.passes_on == 1:
            return {f"dec_{t.name}_{branch.guard}": entering(branch) for branch in t.branches}
        case "end", name:
            return {f"end_{name}": ("over", None)}
    return {}


def same_behaviour(plan, other):
    pairs = [(("start", None), ("start", None))]
    for left, right in pairs:
        ours, theirs = moves(plan, left), moves(other, right)
        if ours.keys() != theirs.keys():
            return False
        pairs += [pair for pair in dict.fromkeys((ours[a], theirs[a]) for a in ours) if pair not in pairs]
    return True


@pytest.fixture
def check(tmp_path):
    (tmp_path / "callback.map").write_text(generator.FAULTING_MAP)

    def compare(plan, implemented, style):
        process = verify.parse(generator.bpel(implemented, style), "bpel")
        return verify.bisim(verify.parse(generator.ebbp(plan), "ebbp"), process, map=tmp_path / "callback.map")

    return compare


@pytest.mark.parametrize("style", generator.STYLES)
@pytest.mark.parametrize("seed", range(12))
def test_every_style_conforms(check, seed, style):
    plan = generator.random_plan(Random(seed), 1 + seed % 9)
    assert check(plan, plan, style).holds


@pytest.mark.parametrize("style", generator.STYLES)
def test_a_mutation_fails_at_its_line_exactly_if_it_changes_the_behaviour_from_seed_0(check, style):
    verdicts = Counter()
    for seed in range(10):
        random = Random(seed)
        plan = generator.random_plan(random, 2 + seed % 4)
        for kind, mutant in generator.mutations(random, plan, random.randrange(len(plan))):
            result = check(plan, mutant, style)
            expected = "holds" if same_behaviour(plan, mutant) else "fails"
            assert result.verdict == expected, (seed, kind, result.value.summary)
            verdicts[result.verdict] += 1
            if result.verdict == "fails":
                choreography, process = result.witness.runs
                places = [place for step in (*process.steps, *process.offers, process.end) for place in step.places]
                marked = [str(place) for place in places if generator.MARK in place.text]
                message = message_of(result)
                assert any(place in message for place in marked), (seed, kind)
                assert str(choreography.end.places[0]) in message
    assert verdicts["fails"] > 60
    assert verdicts["holds"] >= 10
