import time

import psutil

from tests.web.driving import fill, open_file, press


def test_edit_check_step_and_save(bench, folder, expect):
    open_file(bench, "impl.ccs")
    fill(bench, reference="spec.ccs", others="impl.ccs")
    press(bench, "Run")
    expect(bench.locator(".verdict strong")).to_have_text("✗ fails")
    press(bench, "Step back")
    expect(bench.locator(".stepper output")).to_have_text("At the start")

    bench.locator("#text").fill("Start = coin.(coffee.Start + tea.Start);")
    expect(bench.locator("#check .stale")).to_be_visible()
    bench.keyboard.press("Control+Enter")
    expect(bench.locator(".verdict strong")).to_have_text("✓ holds")
    assert "coin.tea" in (folder / "impl.ccs").read_text()
    bench.keyboard.press("Control+s")
    expect(bench.locator("#notice")).to_have_text("Saved impl.ccs.")
    assert (folder / "impl.ccs").read_text() == "Start = coin.(coffee.Start + tea.Start);"


def test_the_page_takes_no_click_until_it_is_ready(page, workbench, folder, expect):
    held = []
    page.route("**/api/setup", lambda route: held.append(route))
    with page.expect_request("**/api/setup"):
        page.goto(workbench.url, wait_until="commit")
    while not held:
        page.wait_for_timeout(10)
    expect(page.locator("body")).to_have_attribute("inert", "")
    held[0].continue_()
    open_file(page, "spec.ccs")


def test_an_error_is_shown_at_its_place(bench, expect):
    open_file(bench, "spec.ccs")
    bench.locator("#text").fill("Start = a.Ship;\nShip = b.Strat;")
    expect(bench.locator("#complaint")).to_contain_text("did you mean 'Start'")
    expect(bench.locator("#fault mark")).to_have_text("Strat")
    press(bench, "Line 2, column 10")
    assert bench.locator("#text").evaluate("text => text.value.slice(text.selectionStart)") == "Strat;"


def test_a_reload_loses_no_edits(bench, folder, expect):
    bench.once("dialog", lambda dialog: dialog.accept("fresh.ccs"))
    press(bench, "New…")
    bench.get_by_label("Text of fresh.ccs").fill("P = <b>kept</b>")
    fill(bench, others="typed.ccs")
    bench.reload()
    expect(bench.get_by_label("Text of fresh.ccs")).to_have_value("P = <b>kept</b>")
    expect(bench.locator("#check [name=others]").first).to_have_value("typed.ccs")
    assert not (folder / "fresh.ccs").exists()


def test_an_example_runs_by_keyboard_and_its_report_downloads(bench, expect):
    bench.keyboard.press("Tab")
    bench.keyboard.press("Enter")
    expect(bench.get_by_label("Filter")).to_be_focused()
    bench.keyboard.type("fails chor.ccs orch-commits-early")
    bench.keyboard.press("Tab")
    bench.keyboard.press("Enter")
    expect(bench.locator(".verdict strong")).to_have_text("✗ fails")
    expect(bench.locator("#tabs li")).to_have_count(2)
    with bench.expect_download() as download:
        press(bench, "Download the report")
    assert "They part here" in download.value.path().read_text("utf-8")


def test_cancel_kills_the_check_and_leaves_the_page_alive(bench, expect):
    bench.get_by_role("combobox", name="Command").select_option("simulate")
    fill(bench, system="spec.ccs", seed="1", steps="1000000000")
    press(bench, "Run")
    expect(bench.locator("#check .progress")).to_contain_text("Simulating")
    children = [child for child in psutil.Process().children() if "verify.runtime.worker" in str(child.cmdline())]
    press(bench, "Cancel")
    expect(bench.locator("#check .progress")).to_have_text("Cancelled.")
    deadline = time.monotonic() + 120
    while all(child.is_running() for child in children) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not all(child.is_running() for child in children)
    fill(bench, steps="3")
    press(bench, "Run")
    expect(bench.locator(".verdict")).to_contain_text("after 3 steps")


def test_explore_by_steps_and_by_states(bench, folder, expect):
    (folder / "grows.ccs").write_text("Start = up.(Start | down.0);")
    press(bench, "Explore")
    fill(bench, system="grows.ccs")
    bench.keyboard.press("Enter")
    bench.locator(".moves button").click()
    expect(bench.locator(".moves b")).to_have_text(["up", "down"])
    bench.locator('.node[data-choices="0 0"]').click()
    expect(bench.locator(".status")).to_contain_text("After 3 steps")
    press(bench, "Undo")
    expect(bench.locator(".status")).to_contain_text("After 2 steps,")


def test_the_game_from_both_sides(bench, expect):
    press(bench, "Game")
    fill(bench, reference="spec.ccs", others="impl.ccs")
    press(bench, "Play")
    expect(bench.locator(".status")).to_contain_text("You defend")
    bench.locator(".moves button").first.click()
    expect(bench.locator(".status")).to_contain_text("The checker wins after 2 rounds")

    bench.get_by_label("you play").select_option("attacker")
    press(bench, "Play")
    bench.get_by_role("button", name="coin → tea.Start", exact=True).click()
    bench.get_by_role("button", name="coffee → Start").click()
    expect(bench.locator(".status")).to_contain_text("You win after 2 rounds: impl.ccs cannot answer coffee")


def test_what_a_command_writes_opens_unsaved(bench, folder, expect):
    bench.get_by_role("combobox", name="Command").select_option("convert")
    fill(bench, system="spec.ccs", output="spec.aut")
    press(bench, "Run")
    expect(bench.get_by_role("button", name="spec.aut (not saved)")).to_be_visible()
    assert bench.locator("#text").input_value().startswith("des (0,3,2)")
    assert not (folder / "spec.aut").exists()


def test_an_example_with_an_argument_for_each_party(bench, expect):
    press(bench, "Examples…")
    bench.get_by_label("Filter").fill("fails: conform")
    bench.locator("#entries button").first.click()
    expect(bench.locator(".verdict strong")).to_have_text("✗ fails")
