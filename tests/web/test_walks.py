from tests.web.driving import go, press, run


def take(page, expect, action, count):
    page.locator(".moves button", has=page.get_by_text(action, exact=True)).first.click()
    expect(page.locator("#explore .status")).to_contain_text(f"After {count} step")


def test_a_visited_state_and_a_row_lead_back(bench, folder, expect):
    (folder / "line.ccs").write_text("A = a.B; B = b.C; C = c.D; D = d.0;")
    go(bench, "explore")
    run(bench, system="line.ccs:A")
    bench.locator(".node", has_text="D").click()
    expect(bench.locator(".status")).to_contain_text("After 3 steps")
    bench.locator(".node", has_text="C").click()
    expect(bench.locator(".status")).to_contain_text("After 2 steps")
    bench.locator(".steps td", has_text="start").click()
    expect(bench.locator(".status")).to_contain_text("After 0 steps")


def test_a_walk_outlives_a_failed_request_and_a_reload(bench, expect):
    go(bench, "explore")
    run(bench, system="spec.ccs")
    take(bench, expect, "coin", 1)
    bench.route("**/api/task", lambda route: route.abort())
    bench.locator(".moves button").first.click()
    expect(bench.locator("#explore .stale")).to_contain_text("does not answer")
    bench.unroute("**/api/task")
    take(bench, expect, "tea", 2)
    expect(bench.locator("#explore .stale")).to_be_hidden()
    bench.reload()
    expect(bench.locator(".steps .step code")).to_have_text(["coin", "tea"])


def test_the_graph_stays_put(bench, expect):
    def boxes():
        return bench.locator(".node rect").evaluate_all("all => all.map(box => box.getBoundingClientRect().toJSON())")

    go(bench, "explore")
    run(bench, system="impl.ccs")
    expect(bench.locator(".status")).to_be_visible()
    before = boxes()
    for count, action in enumerate(["coin", "tea", "coin"], 1):
        take(bench, expect, action, count)
        assert boxes() == before


def test_a_full_queue_is_told_from_a_deadlock(bench, folder, expect):
    (folder / "q.gfsa").write_text("party A\ninitial 0\n0 -> 1 : B!m\n1 -> 2 : B!m\nparty B\ninitial 0\n0 -> 1 : A?n")
    go(bench, "explore")
    run(bench, system="q.gfsa", queues="mailbox", bound="1")
    take(bench, expect, "m (A to B)", 1)
    expect(bench.locator(".status")).to_contain_text("is stopped by a bound, which is no deadlock. Here a send met")
    run(bench, bound="2")
    take(bench, expect, "m (A to B)", 1)
    take(bench, expect, "m (A to B)", 2)
    expect(bench.locator(".status")).to_contain_text("is in a deadlock")
    expect(bench.locator(".standing")).to_contain_text("It waits for n from A.")


def test_a_deadlock_names_the_guards_that_fail(bench, expect):
    go(bench, "explore")
    run(bench, system="examples/interaction/loan-gap.gfsa")
    bench.locator(".moves button", has_text="= 1000)").click()
    expect(bench.locator(".standing")).to_contain_text("approve does not hold")
    expect(bench.locator(".standing")).to_contain_text("request.amount < 1000")


def test_the_winning_move_is_offered_among_hundreds(bench, folder, expect):
    common = " + ".join(f"a{i}.0" for i in range(210))
    (folder / "wide.ccs").write_text(f"P = {common};\nQ = {common} + z.0;")
    go(bench, "game")
    run(bench, reference="wide.ccs:P", others="wide.ccs:Q", person="attacker")
    expect(bench.locator(".moves > div")).to_have_count(2)
    press(bench, "z → 0")
    expect(bench.locator(".status")).to_contain_text("You win")


def test_a_defender_who_loses_needlessly_is_told(bench, folder, expect):
    (folder / "fork.ccs").write_text("P = a.b.0 + a.c.0;")
    go(bench, "game")
    run(bench, reference="fork.ccs", others="fork.ccs", person="defender", equivalence="strong")
    press(bench, "a → c.0")
    expect(bench.locator(".status")).to_contain_text("strongly bisimilar, so the defender had a way to win")
