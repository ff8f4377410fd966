from tests.web.driving import open_file, press, run

VIEW = "text => [text.selectionStart, text.selectionEnd, text.scrollTop]"


def test_each_tab_keeps_its_caret_scroll_and_history(bench, folder, expect):
    (folder / "long.ccs").write_text(original := "".join(f"P{i} = 0;\n" for i in range(300)))
    text = bench.locator("#text")
    open_file(bench, "long.ccs")
    text.press("Control+End")
    bench.keyboard.insert_text("Last = 0;")
    bench.keyboard.press("Shift+ArrowLeft")
    bench.wait_for_timeout(300)  # Browsers scroll smoothly.
    view = text.evaluate(VIEW)
    open_file(bench, "spec.ccs")
    text.fill("Other = 0;")
    press(bench, "long.ccs (not saved)")
    assert text.evaluate(VIEW) == view and view[2] > 1000
    for keys, value in [("Control+z", original), ("Control+z", original), ("Control+Shift+z", original + "Last = 0;")]:
        bench.keyboard.press(keys)
        expect(text).to_have_value(value)
    press(bench, "spec.ccs (not saved)")
    expect(text).to_have_value("Other = 0;")


def test_a_place_in_a_result_moves_the_editor(bench, expect):
    run(bench, reference="examples/purchase/chor.ccs", others="examples/purchase/orch-commits-early.ccs")
    bench.get_by_role("button", name="chor.ccs:16").first.click()
    text = bench.get_by_label("Text of examples/purchase/chor.ccs")
    expect(text).to_be_focused()
    assert text.evaluate("text => text.value.slice(0, text.selectionStart)").count("\n") == 15
    expect(bench.locator("#spot mark")).to_be_in_viewport()


def test_an_error_far_to_the_right_comes_into_view(bench, folder, expect):
    (folder / "wide.ccs").write_text(f"P = {'a.' * 300}Nobody;")
    open_file(bench, "wide.ccs")
    expect(bench.locator("#fault mark")).to_be_in_viewport(ratio=1)
    bench.locator("#text").evaluate("text => text.scrollTo(0, 0)")
    expect(bench.locator("#fault mark")).not_to_be_in_viewport()
    bench.locator("#complaint button").click()
    expect(bench.locator("#fault mark")).to_be_in_viewport(ratio=1)
