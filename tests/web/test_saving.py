"""Nothing that the user has written, on disk or in the editor, is lost without a question."""

import pytest

from tests.web.driving import answering, fill, open_file, press, run, upload

SPEC = "Start = coin.(tea.Start + coffee.Start);\n"


def save(page, expect, notice, *answers, button="Save"):
    page.locator("#notice").evaluate("notice => notice.textContent = ''")
    with answering(page, *answers) as questions:
        press(page, button)
        expect(page.locator("#notice")).to_contain_text(notice)
    return questions


def test_an_upload_replaces_a_file_only_if_the_user_agrees(bench, folder, expect):
    upload(bench, "spec.ccs", b"P = 0;")
    bench.reload()
    assert save(bench, expect, "nothing was saved", False) == ["spec.ccs exists already. Replace it?"]
    assert (folder / "spec.ccs").read_text() == SPEC
    save(bench, expect, "Saved", True)
    assert (folder / "spec.ccs").read_text() == "P = 0;"


def test_an_output_replaces_a_file_only_if_the_user_agrees(bench, folder, expect):
    open_file(bench, "spec.ccs")
    run(bench, "convert", system="impl.ccs", output="spec.ccs")
    expect(bench.locator("#check .progress")).to_have_text("done. In the editor, not yet saved: spec.ccs")
    save(bench, expect, "nothing was saved", False)
    assert (folder / "spec.ccs").read_text() == SPEC


@pytest.mark.parametrize(("declared", "encoding"), [("ISO-8859-1",) * 2, ("UTF-8", "utf-8-sig"), ("UTF-16",) * 2])
def test_a_file_keeps_its_encoding_mark_and_line_ends(bench, folder, expect, declared, encoding):
    text = f'<?xml version="1.0" encoding="{declared}"?>\r\n<process name="café"/>\r\n'
    upload(bench, "p.bpel", text.encode(encoding))
    expect(bench.locator("#text")).to_have_value(text.replace("\r", ""))
    save(bench, expect, "Saved")
    bench.reload()
    bench.get_by_label("Text of p.bpel").fill(text.replace("\r", "").replace("café", "thé"))
    save(bench, expect, "Saved")
    assert (folder / "p.bpel").read_bytes() == text.replace("café", "thé").encode(encoding)


def test_two_tabs_share_their_unsaved_edits(bench, folder, expect):
    open_file(bench, "spec.ccs")
    second = bench.context.new_page()
    second.goto(bench.url)
    expect(second.locator("#text")).to_have_value(SPEC)
    bench.locator("#text").fill("First = 0;")
    expect(second.locator("#text")).to_have_value("First = 0;")
    second.locator("#text").press("Control+End")
    second.keyboard.type(" Second = 0;")
    bench.reload()
    expect(bench.locator("#text")).to_have_value("First = 0; Second = 0;")
    save(second, expect, "Saved")
    expect(bench.get_by_role("button", name="spec.ccs", exact=True)).to_be_visible()
    bench.locator("#text").fill("Third = 0;")
    save(bench, expect, "Saved")
    assert (folder / "spec.ccs").read_text() == "Third = 0;"


def test_edits_outlive_the_clearing_of_the_browsers_storage(bench, expect):
    open_file(bench, "spec.ccs")
    bench.locator("#text").fill("P = 0;")
    bench.evaluate("localStorage.clear()")
    run(bench, "info", system="spec.ccs")
    expect(bench.locator(".verdict")).to_contain_text("1 state")
    expect(bench.locator("#text")).to_have_value("P = 0;")


def test_save_as_applies_a_patch_to_its_own_file(bench, folder, expect):
    (folder / "a.fsa").write_text("party A\ninitial 0\nfinal 1\n0 -> 1 : B?yes\n")
    (folder / "b.fsa").write_text("party B\ninitial 0\nfinal 1\n0 -> 1 : A!yes\n0 -> 1 : A!no\n")
    open_file(bench, "a.fsa")
    run(bench, "patch", party="a.fsa", partners="b.fsa", output="patched.fsa")
    bench.get_by_label("Text of patched.fsa").wait_for()
    save(bench, expect, "Saved a.fsa", "a.fsa", True, button="Save as…")
    assert "B?no" in (folder / "a.fsa").read_text()
    expect(bench.locator("#tabs li")).to_have_count(1)
    expect(bench.locator("#check [name=output]")).to_have_value("patched.fsa")


def test_after_save_as_the_form_names_the_new_file(bench, expect):
    open_file(bench, "impl.ccs")
    run(bench, reference="spec.ccs", others="impl.ccs:Start")
    expect(bench.locator(".verdict")).to_be_visible()
    save(bench, expect, "Saved", "new.ccs", button="Save as…")
    expect(bench.locator("#check [name=others]").first).to_have_value("new.ccs:Start")
    expect(bench.locator(".verdict")).to_be_hidden()


def test_a_double_click_saves_without_a_conflict(bench, folder, expect):
    open_file(bench, "spec.ccs")
    bench.locator("#text").fill("P = 0;")
    answers = []
    bench.on("response", lambda response: response.url.endswith("/save") and answers.append(response))
    bench.locator("#save").evaluate("save => { save.click(); save.click(); }")
    while len(answers) < 2:
        bench.wait_for_timeout(20)
    assert not any("conflict" in answer.json() for answer in answers)
    assert (folder / "spec.ccs").read_text() == "P = 0;"


def test_a_saved_example_says_that_it_hides_the_shipped_one(bench, expect):
    open_file(bench, "examples/purchase/chor.ccs")
    save(bench, expect, "Saved")
    expect(bench.locator("#about")).to_contain_text("hides the shipped example")
    run(bench, "info", system="examples/purchase/chor.ccs")
    expect(bench.locator(".copies")).to_contain_text("examples/purchase/chor.ccs")


def test_read_only_files_and_folders_stay_as_they_are(page, expect, command, tmp_path):
    for name in ("fixed.ccs", "closed/in.ccs", "secret.ccs", "examples/secret.checks"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(SPEC)
    for name, mode in {"fixed.ccs": 0o444, "closed": 0o555, "secret.ccs": 0, "examples/secret.checks": 0}.items():
        (tmp_path / name).chmod(mode)
    page.goto(command(tmp_path).url)
    open_file(page, "fixed.ccs")
    expect(page.locator("#about")).to_contain_text("read-only")
    page.locator("#text").fill("P = 0;")
    save(page, expect, "fixed.ccs is read-only")
    save(page, expect, "is read-only", "closed/sub/new.ccs", button="Save as…")
    open_file(page, "closed/in.ccs")
    page.locator("#text").fill("Q = 0;")
    save(page, expect, "the folder of closed/in.ccs is read-only")
    save(page, expect, "Saved", "free.ccs", button="Save as…")
    page.reload()
    press(page, "fixed.ccs (not saved)")
    expect(page.locator("#text")).to_have_value("P = 0;")
    run(page, "info", system="secret.ccs")
    expect(page.locator(".verdict")).to_contain_text("Permission denied")
    fill(page, system="closed/in.ccs")
    press(page, "Run")
    expect(page.locator(".verdict strong")).to_have_text("done")
    texts = [(tmp_path / name).read_text() for name in ("fixed.ccs", "closed/in.ccs", "free.ccs")]
    assert texts == [SPEC, SPEC, "Q = 0;"]
