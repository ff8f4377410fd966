import json
import shutil

import pytest

import verify


def rules(text, format):
    return [(finding["rule"], finding["line"]) for finding in verify.lint(verify.parse(text, format)).findings]


def test_sarif_has_each_finding_with_its_rule_and_line(specs, tmp_path, cli):
    assert cli(f"lint {specs}/lint --sarif {tmp_path}/out.sarif").status == 1
    (run,) = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    lines = [(one["ruleId"], one["locations"][0]["physicalLocation"]["region"]["startLine"]) for one in run["results"]]
    assert lines == [("SA00010", 14), ("SA00058", 16)]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["SA00010", "SA00058"]


def test_a_zip_file_is_read_like_its_folder(specs, tmp_path):
    result = verify.lint(shutil.make_archive(tmp_path / "project", "zip", specs / "lint"))
    assert (result.files, [finding["rule"] for finding in result.findings]) == (2, ["SA00010", "SA00058"])


def test_a_damaged_file_does_not_hide_the_others(specs, tmp_path):
    shutil.copytree(specs / "lint", tmp_path, dirs_exist_ok=True)
    (tmp_path / "a.bpel").write_text("<process>\n<sequence></process>")
    (tmp_path / "b.ccs").write_text("A = a.;")
    assert [finding["rule"] for finding in verify.lint(tmp_path).findings] == ["syntax", "syntax", "SA00010", "SA00058"]


def test_nothing_to_lint_is_an_error(tmp_path):
    for path in (tmp_path, tmp_path / "missing.bpel"):
        with pytest.raises(verify.InputError):
            verify.lint(path)


def test_ccs_is_checked_beyond_what_its_process_reaches():
    assert rules("Start = a.Start;\nOther = b.Strat;\nLoop = Loop + a.0;", "ccs") == [
        ("undefined-process", 2),
        ("unguarded-recursion", 3),
    ]


def test_a_restriction_that_blocks_or_does_nothing_is_a_warning():
    text = "A = pay.0;\nB = 'paid.0;\nStart = (A | B) \\ {pay, ship};"
    assert rules(text, "ccs") == [("blocked-action", 1), ("unused-restriction", 3)]
    assert verify.lint(verify.parse(text, "ccs")).holds
    assert rules("A = pay.0;\nB = 'paid.0;\nStart = (A | B[pay/paid]) \\ {pay};", "ccs") == []


def test_automata_are_searched_for_slips():
    text = "party A\ninitial 0\nfinal 1\n0 -> 1 : !order\n2 -> 1 : ?bill\nparty B\ninitial 0\n0 -> 1 : ?order"
    assert {rule for rule, _ in rules(text, "fsa")} == {"unreachable-state", "unmatched-message", "dead-end"}
    assert rules("initial 0\nfinal 1\n0 -> 1 : Absent!order", "fsa") == []
