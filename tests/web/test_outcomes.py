"""An outcome is shown only as what it is: the answer for the files and the options that it came from."""

import signal

from tests.web.driving import fill, go, open_file, press, run

PAIR = {"reference": "spec.ccs", "others": "impl.ccs"}


def test_a_verdict_is_withdrawn_under_another_form(bench, expect):
    run(bench, **PAIR)
    expect(bench.locator(".verdict")).to_be_visible()
    fill(bench, equivalence="trace")
    expect(bench.locator(".verdict")).to_be_hidden()
    expect(bench.locator("#check .progress")).to_be_hidden()
    fill(bench, equivalence="weak")
    expect(bench.locator(".verdict")).to_be_visible()


def test_a_game_and_an_error_mark_are_withdrawn_too(bench, folder, expect):
    (folder / "bad.ccs").write_text("P = a.Q;")
    run(bench, "info", system="bad.ccs")
    expect(bench.locator("#fault")).to_be_visible()
    bench.route("**/api/task", lambda route: route.abort())  # The editor would find this error again by itself.
    fill(bench, system="spec.ccs")
    expect(bench.locator("#fault")).to_be_hidden()
    bench.unroute("**/api/task")
    go(bench, "game")
    run(bench, **PAIR)
    expect(bench.locator(".status")).to_be_visible()
    fill(bench, others="spec.ccs")
    expect(bench.locator(".status")).to_be_hidden()


def test_a_checked_file_that_changes_on_disk_brings_a_note(bench, folder, expect):
    run(bench, **PAIR)
    expect(bench.locator(".verdict")).to_be_visible()
    (folder / "impl.ccs").write_text((folder / "spec.ccs").read_text())
    expect(bench.locator("#check .stale")).to_contain_text("impl.ccs has changed")
    press(bench, "Download the report")
    expect(bench.locator("#notice")).to_contain_text("run it again")
    press(bench, "Start again")
    expect(bench.locator(".verdict strong")).to_have_text("✓ holds")
    expect(bench.locator("#check .stale")).to_be_hidden()


def test_a_changed_file_ends_a_walk_and_rewrites_no_step(bench, folder, expect):
    open_file(bench, "spec.ccs")
    go(bench, "explore")
    run(bench, system="spec.ccs")
    bench.locator(".moves button").click()
    expect(bench.locator(".moves b")).to_have_text(["tea", "coffee"])
    bench.route("**/api/changed", lambda route: route.abort())  # So the next click is what finds the change.
    (folder / "spec.ccs").write_text("Start = card.soup.Start;")
    bench.locator(".moves button").first.click()
    note = bench.locator("#explore .stale")
    expect(note).to_contain_text("spec.ccs has changed")
    note.click(position={"x": 20, "y": 4}, trial=True)
    expect(note).to_be_in_viewport(ratio=1)
    expect(bench.locator(".steps .step code")).to_have_text(["coin"])
    bench.unroute("**/api/changed")
    press(bench, "Restart")
    expect(bench.locator(".moves b")).to_have_text(["card"])
    bench.locator("#text").fill("Start = edited.0;")
    expect(note).to_be_visible()
    press(bench, "Restart")
    expect(bench.locator(".moves b")).to_have_text(["edited"])


def test_explore_and_game_take_the_options_of_the_check(bench, expect):
    run(bench, **PAIR, equivalence="strong")
    go(bench, "game")
    run(bench)
    expect(bench.locator("#game .line")).to_have_text("verify bisim spec.ccs impl.ccs --equivalence strong")
    go(bench, "check")
    fill(bench, equivalence="trace")
    go(bench, "game")
    run(bench)
    expect(bench.locator("#game .verdict")).to_contain_text("there is no game for 'trace'")
    go(bench, "explore")
    expect(bench.locator("#explore [name=system]").first).to_have_value("spec.ccs")
    go(bench, "check")
    run(bench, "deadlock", system="examples/interaction/crossing.gfsa", queues="pairwise")
    bench.locator("#check [name=system]").nth(1).fill("")
    go(bench, "explore")
    run(bench)
    expect(bench.locator("#explore .line")).to_contain_text("crossing.gfsa --queues pairwise")


def test_stopping_the_server_during_a_check_is_quiet(page, expect, command, folder):
    server = command(folder)
    page.goto(server.url)
    run(page, "simulate", system="spec.ccs", seed="1", steps="1000000000")
    expect(page.locator("#check .progress")).to_contain_text("Simulating")
    server.send_signal(signal.SIGINT)
    assert server.communicate(timeout=120) == ("done: the workbench has stopped.\n", "")
    expect(page.locator(".verdict")).to_contain_text("the workbench was stopped")


def test_a_dangling_link_among_the_examples_does_no_harm(page, workbench, folder, expect):
    (folder / "examples/purchase").mkdir(parents=True)
    for name in ("examples/gone.checks", "examples/purchase/purchase.checks"):
        (folder / name).symlink_to("nowhere")
    page.goto(workbench.url)
    press(page, "Examples…")
    expect(page.locator("#entries")).to_contain_text("orch-commits-early.ccs")
