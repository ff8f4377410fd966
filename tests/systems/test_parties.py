"""Files of parties as one system: its state space, comparisons with guards, and `convert`."""

from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import verify
from tests.oracles.interaction import Space, random_sample
from verify import LTS, InputError
from verify.checks.guarded import branching
from verify.model.settings import Settings
from verify.systems.parties import system_of


def gfsa(text, name="model"):
    return verify.parse(text.replace(";", "\n"), "gfsa", path=name)


def concrete(space, initial, label):
    numbers = {here: number for number, here in enumerate(space.graph)}
    steps = [(numbers[a], label(step), numbers[b]) for a, b, step in space.graph.edges(data=True)]
    lts = LTS.of(steps, states=len(numbers), initial=numbers[initial])
    return replace(lts, final=np.array([space.is_final(here) for here in numbers]))


def test_the_abstraction_is_bisimilar_to_the_system_with_all_its_values():
    split = 0
    for random in map(Random, range(25)):
        sample = random_sample(random, data=True)
        space, seen = Space(sample, "none", 0), []
        system = system_of([sample.model()], Settings())
        branching.check(system, lambda lts, seen=seen: seen.append(lts) or verify.info(lts).value, 4, 10**6)
        for lts, initial in zip(seen, space.initial[::-1], strict=False):
            whole = concrete(space, initial, lambda step: max(step["atoms"], default="tau"))
            assert verify.bisim(lts, whole, equivalence="strong"), sample.text()
        split += len(seen) > 1
    assert split > 3


def test_comparisons_never_contradict_one_over_all_values():
    verdicts = Counter()
    for random in map(Random, range(30)):
        left = random_sample(random, data=True)
        machines = [machine._replace(edges=list(machine.edges)) for machine in left.machines]
        edges = random.choice(machines).edges
        at = random.randrange(len(edges))
        guard = edges[at].guard.replace("else", "true")
        changed = random.choice([f"not ({guard or 'true'})", f"not (not ({guard or 'true'}))", "Q"])
        edges[at] = edges[at]._replace(guard=changed.replace("true", "0 < 1"))
        right = left._replace(machines=machines)
        spaces = [Space(sample, "none", 0) for sample in (left, right)]
        same = all(
            verify.bisim(*(concrete(s, s.initial[world], lambda step: str(step["sent"] or "tau")) for s in spaces))
            for world in (0, 1)
        )
        verdict = verify.bisim(left.model(), right.model()).verdict
        assert verdict in ("unknown", "holds" if same else "fails"), (left.text(), right.text())
        verdicts[verdict] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 3


def desk(first, second, then="!no"):
    head = "message m(x: int); condition A; condition B; initial 0; final 2; 0 -> 1 : ?m"
    return gfsa(f"{head}; 1 -> 2 : !yes {first}; 1 -> 2 : {then} {second}")


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        (("[m.x > 5]", "[else]"), ("[m.x >= 6]", "[m.x < 6]"), "holds"),
        (("[m.x > 5]", "[else]"), ("[m.x > 6]", "[else]"), "unknown"),
        (("[m.x > 5]", "[else]"), ("", ""), "unknown"),
        (("[A]", "[else]"), ("[A]", "[not A]"), "holds"),
        (("[A]", "[else]"), ("[B]", "[else]"), "unknown"),
        (("[A]", "[else]", "!yes"), ("", "", "!yes"), "holds"),
        (("", "[m.x != m.x]"), ("", "", "!yes"), "holds"),
        (("[m.x > 5]", "[else]"), ("[m.x > 5]", "[else]", "!maybe"), "fails"),
    ],
)
def test_matched_steps_need_equivalent_guards(left, right, verdict):
    assert verify.bisim(desk(*left), desk(*right)).verdict == verdict


def test_an_unknown_comparison_names_the_guards_and_a_failing_one_has_values():
    left = desk("[m.x != 7]", "[else]")
    assert "!yes [m.x != 8]" in verify.bisim(left, desk("[m.x != 8]", "[else]")).message
    assert verify.bisim(left, desk("[m.x != 8]", "[else]"), ignore_guards=True)
    assert verify.hml(left, formula='["?m"]["!no"]ff').values == {"m": {"x": 7}}


def test_to_forget_a_condition_is_part_of_a_step():
    text = "condition A; initial 0; final 2; 0 -> 1 : !a [A]; 1 -> 0 : !b {}; 0 -> 2 : !c [else]"
    assert verify.bisim(gfsa(text.format("")), gfsa(text.format("forgets A"))).verdict == "unknown"


def test_an_opaque_condition_has_its_value_before_it_is_read():
    model = gfsa("condition A; initial 0; 0 -> 1 : !a; 1 -> 2 : !b; 2 -> 3 : !c [A]; 2 -> 3 : !d [else]")
    assert verify.hml(model, formula='<"!a"><"!b"><"!c">tt').verdict == "fails"
    assert verify.hml(model, formula='<"!a"><"!b"><"!c", "!d">tt')


def test_systems_differ_if_a_message_goes_the_other_way():
    text = "party A; initial 0; final 1; 0 -> 1 : {}m; party B; initial 0; final 1; 0 -> 1 : {}m"
    assert verify.bisim(gfsa(text.format("!", "?")), gfsa(text.format("?", "!"))).verdict == "fails"


def test_parties_are_picked_and_replaced(specs):
    loan, gap = specs / "interaction" / "loan.gfsa", specs / "interaction" / "loan-gap.gfsa"
    assert verify.deadlock(f"{gap}:Customer", f"{loan}:Bank")
    assert verify.deadlock(gap, replace={"Bank": loan})
    with pytest.raises(InputError, match="did you mean 'Bank'"):
        verify.deadlock(gap, replace={"Bnak": loan})
    with pytest.raises(InputError, match="did you mean 'Bank'"):
        verify.deadlock(f"{gap}:bank")


def test_files_must_agree_on_fields():
    sender = gfsa("message m(x: int); initial 0; 0 -> 1 : !m", "a")
    with pytest.raises(InputError, match=r"disagree on the fields of 'm'; a.gfsa:1 declares m\(x: int\)"):
        verify.info(sender, gfsa("message m(x: real); initial 0; 0 -> 1 : ?m", "b"))


@pytest.mark.parametrize("extension", ["gfsa", "txt"])
def test_a_written_system_reads_back(specs, tmp_path, extension):
    given, written = specs / "interaction" / "overtaking.gfsa", tmp_path / f"copy.{extension}"
    verify.convert(given, output=written)
    assert verify.bisim(*(verify.load(path).lts(queues="pairwise") for path in (given, written)), equivalence="strong")


def test_a_process_is_written_as_one_party(tmp_path):
    verify.convert(verify.parse("Start = a.tau.'b.0;"), output=tmp_path / "one.gfsa", final="'b")
    assert verify.bisim(tmp_path / "one.gfsa", gfsa("initial 0; final 2; 0 -> 1 : ?a; 1 -> 2 : !b"))


@pytest.mark.parametrize("queues", ["none", "mailbox"])
def test_the_types_of_parameters_must_agree(queues):
    def party(action, name):
        return verify.parse(f"initial 0\nfinal 1\n0 -> 1 : {action}", "sts", path=name)

    client = party("!login(user: string)", "client")
    assert verify.deadlock(client, party("?login(name: string)", "server"), queues=queues)
    assert "waits for login(int)" in verify.deadlock(client, party("?login(id: int)", "server"), queues=queues).message
    assert verify.bisim(client, party("!login(id: int)", "other")).verdict == "fails"


def test_conditions_that_are_forgotten_before_they_are_read_need_no_initial_value():
    steps = [f"condition C{n}; {n} -> a{n} : tau forgets C{n}; a{n} -> {n + 1} : !m [C{n}]" for n in range(12)]
    lines = sorted("; ".join(steps).split("; "), key=lambda line: not line.startswith("condition"))
    assert verify.hml(gfsa("; ".join([*lines, "initial 0"])), formula='<<"!m">>tt')
