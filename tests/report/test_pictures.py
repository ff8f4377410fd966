import re
from itertools import pairwise
from random import Random

import pygraphviz
import pytest
from lxml import etree

import verify
from tests.oracles.systems import random_lts, triples
from tools import systems
from verify.graphs.stepwise import Explored
from verify.model.verdict import Run
from verify.report import diagram
from verify.report.timeline import tracks

AWKWARD = ['<b>&amp;"', "back\\slash\\N\\", "<<table>>", "a|b}#35;`*x*`", "%%{init}%%", "fa:fa-car", "$$x$$", "漢é"]


def converted(tmp_path, model, extension, **options):
    result = verify.convert(model, output=tmp_path / f"out{extension}", **options)
    return (tmp_path / f"out{extension}").read_text("utf-8"), result


def texts(svg):
    return [element.text for element in etree.fromstring(svg.encode()).iter("{*}text")]


@pytest.fixture
def awkward():
    return verify.LTS.of((0, label, 1) for label in AWKWARD)


def test_labels_stay_text_in_svg(tmp_path, awkward):
    assert set(AWKWARD) <= set(texts(converted(tmp_path, awkward, ".svg")[0]))


def test_labels_stay_text_when_graphviz_reads_the_dot(tmp_path, awkward):
    graph = pygraphviz.AGraph(string=converted(tmp_path, awkward, ".dot")[0])
    assert set(AWKWARD) <= set(texts(graph.draw(format="svg", prog="dot").decode()))


def test_labels_are_entity_codes_in_mermaid(tmp_path, awkward):
    labels = re.findall(r'\|"(.*)"\|', converted(tmp_path, awkward, ".mmd")[0])
    assert all(re.fullmatch(r"(?:[\w-]|#\d+;)+", label) for label in labels)
    assert {re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels} == set(AWKWARD)


def test_a_control_character_leaves_the_svg_well_formed(tmp_path):
    assert "a\ufffdb" in texts(converted(tmp_path, verify.LTS.of([(0, "a\x01b", 0)]), ".svg")[0])


@pytest.mark.parametrize("extension", [".svg", ".dot", ".mmd"])
def test_a_large_graph_says_what_is_left_out(tmp_path, extension):
    text, result = converted(tmp_path, systems.chain(20_000), extension)
    assert "of 20,001 states are drawn" in text
    assert "of 20,001 states are drawn" in result.message


def test_a_lone_party_is_drawn_with_its_guards(tmp_path, specs):
    assert "!Decision [Cd8]" in texts(converted(tmp_path, specs / "toyshop/requestor.gfsa", ".svg")[0])


@pytest.mark.parametrize("budget", [diagram.ON_A_PAGE, diagram.Budget(3, 4)])
def test_every_transition_of_a_drawn_state_is_drawn_or_counted_from_seed_0(budget):
    for seed in range(100):
        lts = random_lts(Random(seed), 8)
        rows, drawn = triples(lts), diagram.of_system(Explored(lts), budget)
        for node in drawn.nodes:
            own = [row for row in rows if row[0] == node.state.number]
            shown = {(node.state.number, edge.step.action, edge.target.state.number) for edge in node.leaving}
            assert shown <= set(own)
            assert len(own) - int(node.hidden or 0) == sum(len(edge.positions) for edge in node.leaving)
            assert node.hidden or shown == set(own)


def test_runs_keep_in_step_on_visible_actions():
    left = verify.LTS.of([(0, "a", 1), (1, "b", 2)])
    right = verify.LTS.of([(0, "tau", 1), (1, "a", 2), (2, "tau", 3), (3, "tau", 4), (4, "b", 5)])
    first, second = tracks([Run.through(left, range(2)), Run.through(right, range(5))])
    assert [state.number for state in first.states] == [0, 0, 1, 1, 1, 2]
    assert [state.number for state in second.states] == [0, 1, 2, 3, 4, 5]
    assert list(first.taken) == [2, 5]


def test_a_notebook_draws_models_and_results(specs):
    assert "ST_initPurchase" in texts(verify.load(specs / "purchase/chor.ccs")._repr_svg_())
    assert "Only some states" in verify.parse("Start = up.(Start | down.0);")._repr_svg_()
    assert verify.parse("A = a.0; B = b.0;")._repr_svg_() is None
    frame = etree.HTML(verify.bisim(verify.parse("P = a.0;"), verify.parse("Q = b.0;", path="q"))._repr_html_())
    assert "Q = " in frame.find(".//iframe").get("srcdoc")


def test_the_labels_of_parallel_transitions_stand_one_above_the_other(tmp_path):
    svg = etree.fromstring(converted(tmp_path, verify.LTS.of((0, f"loop{i}", 0) for i in range(6)), ".svg")[0])
    heights = [float(text.get("y")) for text in svg.iter("{*}text") if text.text.startswith("loop")]
    assert [lower - upper for upper, lower in pairwise(heights)] == pytest.approx([16] * 5)
