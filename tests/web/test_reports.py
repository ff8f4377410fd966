"""Each kind of report, opened as a file in the browser."""

from dataclasses import replace

import pytest

import verify
from verify.model.verdict import Suspect

QUEUED = """
party Shop
  initial a
  final d
  a -> b : Bank!charge
  b -> c : Bank!cancel
  c -> d : Bank?done
party Bank
  initial a
  final c
  a -> b : Shop?charge
  b -> c : Shop?confirm
"""


@pytest.fixture
def show(page, tmp_path):
    def load(result):
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        result.write_report(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        assert requests == [page.url]
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.set_viewport_size({"width": 1440, "height": 900})

    return load


def test_the_stepper_moves_steps_graphs_and_files_together(show, page, expect, specs):
    show(verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch-commits-early.ccs"))
    expect(page.locator(".edge.now text")).to_have_text(["7: tau"])
    page.get_by_role("button", name="Go to the start").press("Enter")
    expect(page.locator(".node.now title")).to_have_text(["ST_initPurchase", "Init | Backend"])
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".steps .now code")).to_have_text(["bta_requestQuote"] * 2)
    expect(page.locator(".edge.now text")).to_have_text(["2: bta_requestQuote"] * 2)
    expect(page.locator(".source span.now")).to_have_text(["bta_requestQuote"] * 2)


def test_a_finding_leads_to_its_line(show, page, expect, specs):
    show(verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch-commits-early.ccs"))
    page.get_by_role("button", name="chor.ccs:16").press("Enter")
    expect(page.locator(".source li[value='16'].named")).to_be_focused()
    expect(page.locator(".sought")).to_be_in_viewport()


def test_parties_get_a_chart_that_pairs_sends_with_receives(show, page, expect):
    show(verify.deadlock(verify.parse(QUEUED, "gfsa"), queues="mailbox"))
    expect(page.locator(".chart .node text")).to_have_text(["Shop", "Bank"])
    expect(page.locator(".message.run > title")).to_have_text(["charge"])
    expect(page.locator(".message.queued > title")).to_have_text(["cancel"])
    page.get_by_role("slider").fill("1")
    expect(page.locator(".message.now > title")).to_have_text(["charge"])
    expect(page.locator(".picture:has-text('States') .node.now title")).to_have_text(["b", "a"])


def test_the_heat_map_and_its_mismatches_lead_to_each_other(show, page, expect, specs):
    result = verify.compat(specs / "medical/client.sts", specs / "medical/server0.sts", matrix=True)
    show(result)
    cell = page.locator(".heat td button").first
    expect(cell).to_have_text(f"▲ {result.matrix['c1']['s1']:.2f}")
    cell.press("Enter")
    expect(page.locator(".heat li.sought").first).to_contain_text("login")
    page.get_by_role("button", name="Show its cell").first.click()
    expect(cell).to_be_focused()


def test_mediation_has_a_table_of_interactions_and_conditions(show, page, expect, specs):
    show(verify.mediate(specs / "toyshop/requestor.gfsa", specs / "toyshop/shop1.gfsa"))
    expect(page.locator(".facts tr:has(.yes)").first).to_contain_text("Cd2")
    expect(page.locator(".facts .no").first).to_have_text("fails")


def test_a_notebook_frame_steps_and_takes_the_height_of_its_page(page, expect, specs):
    result = verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch-commits-early.ccs")
    page.set_content(result._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name="Go to the start").click()
    expect(frame.locator("output")).to_have_text("At the start")
    height = frame.locator("body").bounding_box()["height"]
    page.wait_for_function("height => document.querySelector('iframe').offsetHeight >= height", arg=height)


def test_suspects_come_first_and_alone_get_a_cross(show, page, expect, specs):
    result = verify.bisim(specs / "purchase/chor.ccs", specs / "purchase/orch-commits-early.ccs")
    at = result.witness.runs[1].steps[0].places[0]
    result.value = replace(
        result.explained, suspects=(Suspect(at, "<Dropping> it makes it hold.", {at.source.path: ""}),)
    )
    show(result)
    expect(page.locator(".verdict + section li")).to_contain_text("<Dropping> it makes it hold. checked repair")
    expect(page.locator(".source[data-path$='/chor.ccs'] .suspect")).to_have_count(0)
    page.locator(".suspects button").click()
    expect(page.locator(".source .suspect")).to_be_focused()
    expect(page.locator(".source .suspect")).to_have_attribute("value", str(at.line))


def test_a_command_that_asks_no_question_gets_no_tick(show, page, expect, specs):
    show(verify.info(specs / "purchase/chor.ccs"))
    expect(page.locator(".verdict.done strong")).to_have_text("done")
    assert page.title().startswith("done: ")


def test_a_message_for_a_party_that_never_moves_is_not_delivered(show, page, expect, specs):
    show(verify.sync(specs / "interaction/overtaking.gfsa", queues="pairwise"))
    expect(page.locator(".message.queued .caption").first).to_have_text("not received")
    show(verify.deadlock(verify.parse(QUEUED.replace("Shop?charge", "Shop?hello"), "gfsa"), queues="pairwise"))
    expect(page.locator(".message.queued > title")).to_have_text(["charge", "cancel"])


def relay(count):
    """A sends a message and awaits the answer, `count` times. After its silent step, step 20 is a send."""
    sender = "".join(f"\n{i} -> w{i} : B!m{i}\nw{i} -> {i + 1} : B?ok" for i in range(count))
    receiver = "".join(f"\n{i} -> w{i} : A?m{i}\nw{i} -> {i + 1} : A!ok" for i in range(count))
    return verify.parse(f"party A\ninitial s\ns -> 0 : tau{sender}\nparty B\ninitial 0{receiver}", "gfsa")


def test_a_long_run_draws_each_message_once(show, page, expect):
    show(verify.deadlock(relay(40), queues="mailbox", reduce=False))
    titles = [title for title in page.locator(".message > title").all_text_contents() if title.startswith("m")]
    assert titles == [f"m{i}" for i in (*range(5), *range(15, 40))]
    expect(page.locator(".message.half .caption")).to_have_text(["received in step 21"])


def test_a_loop_that_starts_among_the_steps_left_out_is_marked(show, page, expect):
    pair = "party A\ninitial 0{0}\n149 -> 30 : B!m\nparty B\ninitial 0\n0 -> 0 : A?m"
    chain = "".join(f"\n{i} -> {i + 1} : B!m" for i in range(149))
    result = verify.terminates(verify.parse(pair.format(chain), "gfsa"))
    (run,) = verify.simulate(verify.parse(pair.format(chain), "gfsa"), seed=1, steps=150).witness.runs
    result.value = replace(result.value, witness=replace(result.witness, runs=(replace(run, loop=30),)))
    show(result)
    expect(page.locator(".steps em")).to_have_text(["30 steps left out", "↻ from step 31, for ever"])
    expect(page.locator(".rule text").nth(1)).to_have_text("from step 31, repeated for ever")


def test_waiting_and_wanting_to_send_look_different(show, page, expect, specs):
    show(verify.compat(specs / "medical/client.sts", specs / "medical/server0.sts"))
    heads = [page.locator(f".message.offer:has-text('{words}') polygon").first for words in ("waits for", "would send")]
    assert len({head.evaluate("head => getComputedStyle(head).fill") for head in heads}) == 2
