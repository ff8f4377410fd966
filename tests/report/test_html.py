import shutil

import pytest
from lxml import html

import verify
from tools import systems


def page_of(result):
    return html.fromstring(result.to_html())


def said(page, path):
    return [" ".join(element.text_content().split()) for element in page.xpath(path)]


def test_a_failure_marks_its_lines_in_both_files(specs):
    page = page_of(verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch-commits-early.ccs"))
    assert said(page, "//header/strong") == ["✗ fails"]
    named = [panel.xpath(".//li[@class='named' or @class='suspect']/@value") for panel in page.find_class("source")]
    assert named == [["11", "16"], ["11", "12"]]
    assert set(page.xpath("//@data-seek")) <= set(page.xpath("//@data-name"))
    assert not page.xpath("//@src | //@href")


def test_a_proof_shows_both_systems_and_their_files(specs):
    page = page_of(verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch.ccs"))
    assert said(page, "//header/strong") == ["✓ holds"]
    assert len(page.find_class("picture")) == len(page.find_class("source")) == 2


def test_an_infinite_process_has_a_report():
    page = page_of(verify.info(verify.parse("Start = up.(Start | down.0);"), max_states=1000))
    assert said(page, "//header/strong") == ["? unknown"]
    assert "Only some states are drawn" in page.text_content()


def test_names_stay_text():
    label = "</script><i>x</i>"
    marked = verify.parse(f'des (0,1,2)\n(0,"{label}",1)\n', "aut", path="<i>name</i>")
    page = page_of(verify.bisim(marked, verify.parse("* <i>note</i>\nP = 0;")))
    assert not page.xpath("//i")
    assert len(page.xpath("//script")) == 1
    assert label in said(page, "//*[@class='offer']")


def test_a_long_witness_keeps_its_ends_and_stays_small(tmp_path):
    chain = systems.chain(50_000)
    for name, lts in (("a.aut", chain), ("b.aut", systems.mutated(chain))):
        verify.convert(lts, output=tmp_path / name)
    text = verify.bisim(tmp_path / "a.aut", tmp_path / "b.aut").to_html()
    assert len(text.encode()) < 600_000
    assert "49,880 steps left out" in text
    assert "oops" in said(html.fromstring(text), "//*[@class='offer']")


def test_the_marked_part_of_a_very_long_line_is_shown():
    padding = " + ".join(f"other{i}.0" for i in range(500))
    page = page_of(verify.hml(verify.parse(f"P = {padding} + needle.0;"), formula="[needle]ff"))
    assert said(page, "//li//span[@data-at]") == ["needle"]


@pytest.mark.parametrize("target", ["chor.ccs", "orch.ccs", "link.html", "model.html"])
def test_a_report_overwrites_no_model(cli, specs, tmp_path, monkeypatch, target):
    monkeypatch.chdir(shutil.copytree(specs / "purchase", tmp_path / "copy"))
    (tmp_path / "copy/link.html").symlink_to("chor.ccs")
    shutil.copy(specs / "medical/client.xml", "model.html")
    before = (tmp_path / "copy" / target).read_bytes()
    command = f"compat model.html {specs}/medical/server.sts" if target == "model.html" else "info chor.ccs"
    assert cli(f"{command} --report {target}").status == 2
    assert (tmp_path / "copy" / target).read_bytes() == before


def test_a_report_replaces_an_earlier_one(cli, specs, tmp_path):
    (tmp_path / "out.html").write_text("old")
    assert cli(f"info {specs}/purchase/chor.ccs --report {tmp_path}/out.html").status == 0
    assert "13 states" in (tmp_path / "out.html").read_text("utf-8")


def captions(page):
    return said(page, "//figure[contains(@class, 'picture')]/figcaption/span")


def labels(page):
    return [set(said(picture, ".//*[contains(@class, 'edge')]//text")) for picture in page.find_class("picture")]


def test_the_graphs_of_a_proof_hide_what_the_check_hid():
    logging, plain = verify.parse("P = a.log.P;", path="one"), verify.parse("P = a.P;", path="other")
    assert labels(page_of(verify.bisim(logging, plain, hide=["log"]))) == [{"a", "tau"}, {"a"}]


def test_the_graphs_of_a_proof_show_the_player_in_its_role(tmp_path):
    party = "party {}\ninitial 0\nfinal 1\n0 -> 1 : {}\n"
    (tmp_path / "player.fsa").write_text(party.format("P", "A?x"))
    system = verify.parse(party.format("A", "B!x") + party.format("B", "A?wrong"), "fsa")
    page = page_of(verify.deadlock(system, replace={"B": tmp_path / "player.fsa"}, hide=["x"]))
    assert captions(page) == ["States A", "States P as B"]
    assert labels(page) == [{"B!x (hidden)"}, {"A?x (hidden)"}]


def test_a_proof_draws_a_process_in_the_actions_of_its_choreography(specs):
    choreography, seller = labels(page_of(verify.bisim(specs / "b2b/purchase.ebbp", specs / "b2b/seller.bpel")))
    assert choreography == seller - {"tau"}


def test_files_that_are_read_at_once_are_shown_in_the_order_given(tmp_path):
    for name, loops in (("slow.aut", 200_000), ("fast.aut", 1)):
        (tmp_path / name).write_text(f"des (0,{loops},1)\n" + "(0,a,0)\n" * loops)
    page = page_of(verify.bisim(tmp_path / "slow.aut", tmp_path / "fast.aut"))
    assert [caption[-8:] for caption in captions(page)] == ["slow.aut", "fast.aut"]


def test_a_long_formula_or_name_is_not_taken_for_a_file(cli, specs, tmp_path):
    (tmp_path / "out.html").write_text("old")
    formula = " and ".join(["tt"] * 100)
    assert cli(f"hml {specs}/purchase/chor.ccs --formula '{formula}' --report {tmp_path}/out.html").status == 0
    assert cli(f"info {'x' * 300}.ccs").status == 2


def test_a_model_is_no_sequence():
    with pytest.raises(TypeError, match="not iterable"):
        iter(verify.parse("P = 0;"))
