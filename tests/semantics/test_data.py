"""Data that is decided late gives the verdicts of trying every value, on parties that pass values on."""

import os
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import combinations, product
from random import Random

import networkx as nx
import pytest

import verify
from tests.oracles.interaction import random_sample
from tools import small_models
from verify.data.evaluation import evaluate
from verify.model.guards import OWN
from verify.model.tuning import tuned

SEEDS = int(os.environ.get("VERIFY_SEEDS", "24"))
FIELDS = "xy"


def random_party(random):
    """One party with its environment. All data is Boolean, so that trying each value is exhaustive."""
    states = random.randint(3, 6)
    lines = [*(f"message {m}(x: bool, y: bool)" for m in "ab"), "variable v: bool", "initial s", f"final {states}"]
    lines += ["s -> t : ?a", "t -> 0 : ?b sets v [true]"]

    def atom():
        return random.choice(["", "not "]) + random.choice([f"{m}.{f}" for m in "ab" for f in FIELDS] + ["$v"])

    def formula():
        text = atom()
        for _ in range(random.choice([0, 0, 1, 6])):
            text = f"({text}) {random.choice(['and', 'or', '=='])} ({atom()})"
        return text

    for state in range(states):
        onward, other, kind = (
            f"{state} -> {state + 1} : ",
            f"{state} -> {random.randrange(states + 1)} : ",
            random.random(),
        )
        if kind < 0.5:
            lines += [f"{onward}tau [{formula()}]", f"{other}tau [{'else' if random.random() < 0.8 else formula()}]"]
        elif kind < 0.7:
            lines.append(
                f"{onward}!b [b.x == a.{random.choice(FIELDS)} and b.y == {random.choice(['a.x', 'a.y', '$v', 'b.y'])}]"
            )
        elif kind < 0.85:
            lines.append(f"{onward}?{random.choice('ab')}")
        else:
            lines.append(f"{onward}tau sets v{random.choice(['', f' [{formula()}]'])}")
    return "\n".join(lines)


def graph_of(party):
    """Its states with all their values. The key of an edge is its action."""

    def steps(node):
        state, data = node[0], dict(node[1])
        for step in party.leaving[state]:
            made = [(step.action.message, field) for field in FIELDS] if step.action else []
            for *values, arbitrary in product([False, True], repeat=len(made) + 1):
                seen = data | dict(zip(made, values, strict=True))

                def value(part, seen=seen):
                    return evaluate(
                        part,
                        party.vocabulary,
                        lambda *key: seen[key],
                        bool,
                        lambda: not value(party.leaving[state][0].guard),
                    )

                if not step.guard or value(step.guard):
                    written = {(OWN, u.name): value(u.value) if u.value else arbitrary for u in step.updates}
                    yield str(step.action or "tau"), (step.target, tuple(sorted((seen | written).items())))

    graph, pending = nx.MultiDiGraph(), [(party.initial, ())]
    for node in pending:
        for action, after in steps(node):
            pending += [after] * (after not in graph)
            graph.add_edge(node, after, action)
    return graph


def by_trying(party):
    """Whether it is free of deadlock, can always finish, and finishes on every run."""
    graph = graph_of(party)
    final = {node for node in graph if node[0] in party.final}
    live = all(graph.out_degree(node) or node in final for node in graph)
    finishing = final.union(*(nx.ancestors(graph, node) for node in final))
    return live, len(finishing) == len(graph), live and nx.is_directed_acyclic_graph(graph)


@pytest.mark.parametrize("budget", [0, 8], ids=["sketch first", "as usual"])
def test_verdicts_agree_with_trying_every_value_from_seed_0(budget):
    verdicts = Counter()
    for seed in range(SEEDS if budget else SEEDS // 2):
        model = verify.parse(text := random_party(Random(seed)), "gfsa")
        with tuned(data_budget=budget):
            results = verify.deadlock(model), verify.terminates(model), verify.terminates(model, every_run=True)
            assert verify.hml(model, formula="[true*]<true*>final").verdict == results[1].verdict, (seed, text)
        expected = ["holds" if holds else "fails" for holds in by_trying(model.content.parties[0])]
        assert [result.verdict for result in results] == expected, (seed, text)
        verdicts.update(expected)
    assert min(verdicts.values()) > verdicts.total() / 5


def test_the_exact_abstraction_is_bisimilar_to_trying_every_value_from_seed_0(tmp_path):
    for seed in range(SEEDS // 2):
        model = verify.parse(text := random_party(Random(seed)), "gfsa")
        graph = nx.convert_node_labels_to_integers(graph_of(model.content.parties[0]))
        rows = [f'({source}, "{action}", {target})' for source, target, action in graph.edges]
        tried = verify.parse("\n".join([f"des (0, {len(rows)}, {len(graph)})", *rows]), "aut")
        verify.convert(model, output=(path := tmp_path / f"{seed}.aut"))
        assert verify.bisim(path, tried, equivalence="strong"), (seed, text)


def test_a_sketch_changes_no_verdict_on_several_parties_from_seed_0():
    questions = [
        verify.terminates,
        partial(verify.deadlock, queues="mailbox", bound=2),
        partial(verify.ltl, formula="G (a -> F b)"),
        partial(verify.hml, formula="[[a]]<<b>>tt"),
        lambda model: verify.bisim(model, random_sample(Random(0), data=True).model()),
    ]
    for seed in range(SEEDS // 2):
        model = random_sample(Random(seed), data=True).model()
        for number, question in enumerate(questions):
            with suppress(verify.InputError), tuned(data_budget=0):
                sketched = question(model).verdict
                with tuned(data_budget=8):
                    assert question(model).verdict in (sketched, "unknown"), (seed, number)


def test_a_walk_never_contradicts_itself_from_seed_0():
    for seed in range(SEEDS // 2):
        model = verify.parse(random_party(Random(seed)), "gfsa")
        party, seen, state = model.content.parties[0], {}, "s"
        for step in verify.simulate(model, seed=seed, steps=12).witness.runs[0].steps:
            seen |= {(step.event.message, field): value for field, value in step.values.items()}
            (taken,) = (t for t in party.leaving[state] if t.at in step.places)
            if taken.guard and "$v" not in taken.at.text and "else" not in taken.at.text:
                assert evaluate(taken.guard, party.vocabulary, lambda *key, seen=seen: seen[key], bool, bool), seed
            state = taken.target


def model_of(declarations, lines):
    return verify.parse("\n".join([*declarations, "initial 0", "final end", *lines]), "gfsa")


def test_independent_fields_are_decided_one_at_a_time():
    fields = [f"f{n}" for n in range(30)]
    declared = [f"message m({', '.join(f'{field}: int' for field in fields)})"]
    tests = [f"{n} -> {n + 1} : {step}" for n, f in enumerate(fields, 1) for step in (f"!a [m.{f} > 0]", "tau [else]")]
    assert verify.terminates(model_of(declared, ["0 -> 1 : ?m", *tests, "31 -> end : tau"])).states < 100
    whole = " and ".join(f"m.{field} > 0" for field in fields)
    assert (
        verify.deadlock(model_of(declared, ["0 -> 1 : ?m", f"1 -> end : !a [{whole}]", "1 -> end : !b [else]"])).states
        < 9
    )


@pytest.mark.parametrize(("sign", "verdict"), [(">=", "holds"), (">", "fails")])
def test_the_highest_of_many_bids_is_found_without_ordering_the_others(sign, verdict):
    bids = range(6)
    lines = [f"{n} -> {n + 1} : ?b{n}" for n in bids]
    lines += [f"6 -> end : !w{n} [{' and '.join(f'b{n}.x {sign} b{k}.x' for k in bids if k != n)}]" for n in bids]
    model = model_of([f"message b{n}(x: int)" for n in bids], lines)
    result = verify.deadlock(model, max_states=100)
    assert result.verdict == verdict
    if verdict == "fails":
        amounts = [fields["x"] for fields in result.values.values()]
        assert (max(amounts),) * 2 in combinations(amounts, 2)
    assert "--max-states" in verify.info(model, max_states=20).message


def test_the_exact_cases_of_an_auction_are_its_sets_of_leaders():
    """Before any bid and after the end there is one case, and after `k` bids one for each set of them."""
    model = verify.parse(small_models.auction(6), "gfsa")
    assert verify.info(model).states == 2 + sum(2**k - 1 for k in range(1, 7))


def test_versions_with_many_tests_are_told_apart_by_a_run():
    text = small_models.ifs_in_a_row(24)
    old, new = (verify.parse(one, "bpel", path="v") for one in (text, text.replace('"o9"', '"other"')))
    assert verify.bisim(old, new).verdict == "fails"


def test_one_of_many_bids_is_the_highest():
    assert verify.deadlock(verify.parse(small_models.auction(16), "gfsa"))


@pytest.mark.parametrize("text", [small_models.checked_twice, small_models.any_complaint])
def test_tests_that_cannot_block_are_not_multiplied_out(text):
    model = verify.parse(text(30), "gfsa")
    assert verify.terminates(model).states < 100
    assert verify.hml(model, formula="[true*]<true*>final")
    assert verify.info(model).verdict == "unknown"


def test_a_counter_is_followed_to_its_bound():
    def counter(step):
        lines = ["0 -> 1 : tau sets i [0]", f"1 -> 1 : !tick [$i != 5] sets i [$i + {step}]", "1 -> end : tau [else]"]
        return model_of(["variable i: int"], lines)

    assert verify.terminates(counter(1), every_run=True)
    assert verify.terminates(counter(2)).verdict != "holds"


def test_floor_and_if():
    lines = ["0 -> 1 : ?m [0 < m.x < 1]", "1 -> end : tau [floor(m.x - 1) == if(m.x > 0, -1, 7)]"]
    assert verify.terminates(model_of(["message m(x: real)"], lines))
