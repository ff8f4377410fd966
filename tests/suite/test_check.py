import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import verify
from verify.api.calls import Call
from verify.notations import loading

MODELS = "A = a.b.0;\nB = a.tau.b.0;\nC = a.\nc.0;\nA#1 = 'x.0;\nGrows = a.(Grows | b.0);\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("specs").mkdir()
    Path("specs/m.ccs").write_text(MODELS)


def run(text, name="s.checks", **options):
    Path("specs", name).write_text(text, "utf-8")
    return verify.check(Path("specs", name), **options)


def statuses(result):
    return [entry["status"] for entry in result.checks]


@pytest.mark.parametrize(
    "line",
    [
        "holds bisim m.ccs:A m.ccs:B  # it's a comment",
        "\tfails  bisim 'm.ccs:A' m.ccs:C --json => 'message~m.ccs:A can do b' witness.runs.0.steps.-1.action=a",
        'ok info m.ccs:A#1 => states=2 states=2.0 "actions.0=\'x" actions~x',
        "error info m.ccs:D => message~m.ccs",
        "error bisim m.ccs:A",
        "unknown info m.ccs:Grows --max-states 50",
        "error bsim m.ccs:A m.ccs:B => message~bisim",
        "ok info m.ccs:A =>",
        "fails bisim m.ccs:A m.ccs:C => formula~",
        """ok "in"'fo' m.ccs\\:A '=>' states=3 'message~'"3 states" #'""",
        "ok simulate m.ccs:A --seed 1",
        """fails refines m.ccs:A m.ccs:C => 'trace=["a"]' action=c""",
    ],
)
def test_lines_that_pass(line):
    assert statuses(run(line)) == ["passed"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("holds bisim m.ccs:A m.ccs:C", "Expected 'holds', but the outcome is 'fails'."),
        ("fails bisim m.ccs:A absent.ccs", "Expected 'fails', but the outcome is 'error'."),
        ("fails bisim m.ccs:A m.ccs:A --no-such-option", "Expected 'fails', but the outcome is 'error'."),
        ("ok info m.ccs:Grows --max-states 50", "Expected 'holds', but the outcome is 'unknown'."),
        ("ok info m.ccs:A => states=4", "Expected states=4, but it is 3."),
        ("ok info m.ccs:A => states=3.1", "Expected states=3.1, but it is 3."),
        ("ok info m.ccs:A => stats=3", "Expected stats=3, but there is no field 'stats'; did you mean 'states'?"),
        ("ok info m.ccs:A => actions.2=c", """Expected actions.2=c, but ["a", "b"] has no part '2'."""),
        ("ok info m.ccs:A => message~oops", "Expected message~oops, but the message lacks that."),
    ],
)
def test_lines_that_fail(line, reason):
    result = run(line)
    assert (result.verdict, statuses(result), result.checks[0]["reason"]) == ("fails", ["failed"], reason)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("Holds bisim a b", "s.checks:2:1: error: a check starts with its expected outcome, not 'Holds'; did you"),
        ("holds", "a command must follow"),
        ("holds bsim a b", "did you mean 'bisim'?"),
        ("holds hml m.ccs:A --formula <'a>tt", "s.checks:2:29: error: a quotation is not closed"),
        ("holds bisim m.ccs:A \\", "cannot end in a backslash"),
        ("ok info m.ccs:A => states = 3", "s.checks:2:20: error: write an expectation as"),
        ("ok info m\0.ccs", "not UTF-8"),
        ("error serve", "cannot start a server"),
        ("ok convert m.ccs:A -o out.aut", "--output is not allowed"),
        ("error convert m.ccs:A -oout.aut", "--output is not allowed"),
        ("holds bisim m.ccs:A m.ccs:B --report=out.html", "--report is not allowed"),
        ("holds check other.checks --junit out.xml", "--junit is not allowed"),
        ("holds check other.checks --scheduler ' '", "--scheduler is not allowed"),
        ("ok simulate m.ccs:A --seed 1 -o run.svg", "--output is not allowed"),
        ("holds patch a.fsa b.fsa --output=out.fsa", "--output is not allowed"),
        ("holds mediate a.gfsa b.gfsa --emit out", "--emit is not allowed"),
        ("holds compat a.sts b.sts --csv out.csv", "--csv is not allowed"),
        ("holds rank a.sts b.sts --csv out.csv", "--csv is not allowed"),
        ("holds check other.checks --sarif out.sarif", "--sarif is not allowed"),
        ("ok simulate m.ccs:A", "needs --seed or --replay"),
        ("error check .", "would run itself again"),
    ],
)
def test_a_malformed_line_fails_alone_and_writes_nothing(line, said):
    result = run(f"ok info m.ccs:A\n{line}\nok info m.ccs:B\n")
    assert (result.verdict, statuses(result)) == ("fails", ["passed", "malformed", "passed"])
    assert said in result.message and "specs/s.checks:2" in result.message
    assert sorted(path.name for path in Path().rglob("*")) == ["m.ccs", "s.checks", "specs"]


def test_a_line_starts_no_process_for_its_jobs_or_timeout(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    Path("specs/inner.checks").write_text("ok info m.ccs:A")
    lines = (
        "ok check inner.checks -j 2 --timeout 9\nerror check inner.checks -j 0\nerror check inner.checks --timeout 0"
    )
    assert statuses(run(lines)) == ["passed"] * 3


def test_a_value_is_json_if_it_can_be():
    Path("specs/n.aut").write_text('des (0, 1, 2)\n(0, "1", 1)')
    result = run("""ok info n.aut => actions.0=1\nok info n.aut => 'actions.0="1"'""")
    assert statuses(result) == ["failed", "passed"]


def test_the_name_of_a_file_keeps_the_spelling_of_its_accents():
    name = "cafe\u0301"
    Path(f"specs/{name}.ccs").write_text(f"A = {name}.0;", "utf-8")
    assert statuses(run(f"ok info {name}.ccs => actions.0={name} message~{name}.ccs")) == ["passed"]


def test_a_file_as_windows_saves_it():
    Path("specs/s.checks").write_bytes("ok info m.ccs:A => states=3\r\n\r\nok info m.ccs:B\r\n".encode("utf-16"))
    assert [entry["line"] for entry in verify.check("specs").checks if entry["status"] == "passed"] == [1, 3]


def test_each_file_is_parsed_and_run_once(monkeypatch):
    read, original = [], loading.read
    monkeypatch.setattr(loading, "read", lambda path: read.append(path) or original(path))
    Path("specs/t.checks").write_text("holds bisim m.ccs:A m.ccs:B\nok info m.ccs:C")
    Path("specs/u.checks").write_text("ok info m.ccs:A")
    assert verify.check("specs", "specs/../specs/t.checks").passed == 3
    assert read == ["m.ccs"]


def test_files_of_one_name_in_two_folders_stay_apart():
    Path("other").mkdir()
    Path("other/m.ccs").write_text("A = 0;")
    Path("other/s.checks").write_text("ok info m.ccs:A => states=1")
    Path("specs/s.checks").write_text("ok info m.ccs:A => states=3")
    assert verify.check(".").passed == 2


@pytest.mark.parametrize("path", ["specs", "specs/m.ccs", "empty.checks", "absent.checks", "notes.txt", "only.cwb"])
def test_finding_no_checks_is_an_error(cli, path):
    Path("empty.checks").write_text("# holds bisim a b\n")
    Path("notes.txt").write_text("ok info specs/m.ccs:A")
    Path("only.cwb").write_text("agent A = a.0;\nsim A;")
    Path("good.checks").write_text("ok info specs/m.ccs:A")
    result = cli(f"check good.checks {path}")
    assert result.status == 2 and path in result.err


def test_an_emptied_file_fails_and_an_environment_is_passed_over():
    Path("venv").mkdir()
    for name, text in {
        "venv/pyvenv.cfg": "",
        "venv/x.checks": "bad",
        "a.checks": "",
        "b.checks": "ok info specs/m.ccs:A",
    }.items():
        Path(name).write_text(text)
    assert statuses(verify.check(".")) == ["malformed", "passed"]


def test_a_bug_of_ours_is_no_verdict_and_loses_no_other_result(monkeypatch):
    original = Call.run
    monkeypatch.setattr(Call, "run", lambda call: 1 / 0 if call.command.name == "hml" else original(call))
    result = run("error hml m.ccs:A --formula tt\nok info m.ccs:A")
    assert (result.verdict, statuses(result)) == ("unknown", ["unfinished", "passed"])
    assert "ZeroDivisionError" in result.message


def test_a_line_that_times_out_is_reported_as_such():
    Path("specs/big.ccs").write_text(f"P = a.b.c.P;\nStart = {' | '.join(['P'] * 40)};")
    result = run("ok info big.ccs --max-states 2000000000\nerror info absent.ccs", timeout=1)
    assert (result.verdict, statuses(result)) == ("unknown", ["unfinished", "passed"])
    assert "timed out after 1 s" in result.message


def test_jobs_give_the_same_result():
    text = "holds bisim m.ccs:A m.ccs:C\nbad line\n" + "holds bisim m.ccs:A m.ccs:B\n" * 5
    assert run(text, jobs=2).to_json() == run(text).to_json()


def test_junit_and_sarif(cli):
    lines = "ok info m.ccs:A\nholds bisim m.ccs:A m.ccs:C\nholds <&\x1b]]>\n"
    Path("specs/a b.checks").write_text(lines)
    assert cli("check specs --junit out.xml --sarif out.sarif").status == 1
    (suite,) = ElementTree.parse("out.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[part.tag for part in case] for case in suite] == [[], ["failure"], ["error"]]
    assert suite[1].get("name") == "holds bisim m.ccs:A m.ccs:C" and "They part here" in suite[1][0].text
    failed, malformed = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    places = [place["physicalLocation"] for place in failed["locations"] + failed["relatedLocations"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("specs/a%20b.checks", 2),
        ("specs/m.ccs", 4),
        ("specs/m.ccs", 1),
    ]
    assert (failed["ruleId"], malformed["ruleId"]) == ("failed", "malformed")


def test_junit_has_distinct_names_and_only_attributes_of_the_schema():
    run("ok info m.ccs:A\nok info m.ccs:A", junit="out.xml")
    root = ElementTree.parse("out.xml").getroot()
    assert set(root.attrib) == {"name", "time", "tests", "failures", "errors"}
    assert [set(case.attrib) for case in root[0]] == [{"name", "classname", "time"}] * 2
    assert [case.get("name") for case in root[0]] == ["ok info m.ccs:A", "ok info m.ccs:A (2)"]


@pytest.mark.parametrize("output", ["specs/m.ccs", "specs/s.checks", "absent/out.xml", "specs"])
def test_a_report_replaces_no_input(cli, output):
    run("ok info m.ccs:A")
    assert cli(f"check specs --junit {output}").status == 2
    assert (Path("specs/m.ccs").read_text(), Path("specs/s.checks").read_text()) == (MODELS, "ok info m.ccs:A")


def caal(*properties):
    source = "Late = a.(b.0 + c.0); Early = a.b.0 + a.c.0; Short = tau.a.0;"
    return run(json.dumps({"ccs": source, "properties": properties}, indent=1), "p.caal")


def relation(kind, first, second, strength, status):
    options = {"type": strength, "firstProcess": first, "secondProcess": second}
    return {"className": kind, "status": status, "options": options}


def test_caal_properties_are_compared_with_what_was_recorded():
    formula = {"process": "Late", "topFormula": "X;", "definitions": "X MAX= <a,->Y;\nY Min= < <b> >T and <c>T;"}
    result = caal(
        relation("Bisimulation", "Late", "Early", "weak", 1),
        relation("TraceEquivalence", "Late", "Early", "strong", "0"),
        relation("SimulationEquivalence", "Late", "Early", "strong", 1),
        relation("Simulation", "Early", "Late", "strong", 0),
        relation("Simulation", "Late", "Early", "weak", 1),
        relation("TraceInclusion", "Short", "Late", "weak", 0),
        relation("TraceInclusion", "Short", "Late", "strong", 1),
        {"className": "HML", "status": 0, "options": formula},
        relation("Bisimulation", "Late", "Early", "strong", 3),
        relation("Unheard", "Late", "Early", "strong", 3),
    )
    assert result.holds and statuses(result) == ["passed"] * 8 + ["answered", "skipped"]
    assert [entry["line"] for entry in result.checks[:2]] == [5, 14]


def test_caal_properties_that_do_not_pass():
    result = caal(
        relation("Bisimulation", "Late", "Early", "weak", 0),
        relation("Bisimulation", "Late", "Gone", "weak", 2),
        relation("Unheard", "Late", "Early", "weak", 0),
        relation("Bisimulation", "Late", None, "weak", 0),
        7,
    )
    assert statuses(result) == ["failed", "failed", "malformed", "malformed", "malformed"]


def test_a_broken_project_is_an_error_alone_and_a_failure_among_others(cli):
    Path("specs/p.caal").write_text("{")
    assert cli("check specs/p.caal").status == 2
    Path("specs/s.checks").write_text("ok info m.ccs:A")
    assert statuses(verify.check("specs")) == ["malformed", "passed"]


def test_workbench_queries_are_answered_or_listed():
    result = run(
        "agent A = a.0;\nagent B = tau.a.0;\nprop P = <a>T;\n"
        "eq(A, B); strongeq(A, B); cong(A,B);\n"
        "mayeq((a.0 | 'b.c.0) \\ {b, c}, * a comment, with (signs\n  A[a/b, c/d]);\n"
        "maypre(A, A + b.0);\nmaypre(A + b.0, A);\ncheckprop(A, P);\nsim A;",
        "q.cwb",
    )
    assert [entry["verdict"] for entry in result.checks] == [
        "holds",
        "fails",
        "fails",
        "holds",
        "holds",
        "fails",
        "holds",
        None,
    ]
    assert "q.cwb:8: maypre(A + b.0, A);" in result.checks[5]["message"]
    assert result.holds and "specs/q.cwb:10: sim A" in result.message


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("diveq(tau.Spin + a.0, Dither)", "holds"),
        ("diveq(a.0, tau.a.0)", "holds"),
        ("diveq(a.0, a.Spin)", "fails"),
        ("diveq(Spin, Dither)", "fails"),
        ("strongpre(a.0, a.0 + a.0)", "holds"),
        ("strongpre(a.0, a.0 + b.0)", "fails"),
        ("mustpre(tau.a.0 + tau.b.0, a.0)", "holds"),
        ("mustpre(a.0, tau.a.0 + tau.b.0)", "fails"),
        ("mustpre(Spin, a.0)", "holds"),
        ("musteq(Spin, Dither)", "holds"),
        ("musteq(tau.a.0 + tau.b.0, a.0)", "fails"),
        ("testpre(tau.a.0 + tau.b.0, a.0 + b.0)", "holds"),
        ("testpre(tau.a.0 + tau.b.0, a.0)", "fails"),
        ("testeq(a.b.0 + a.c.0, a.(tau.b.0 + tau.c.0))", "holds"),
        ("testeq(a.b.0 + a.c.0, a.(b.0 + c.0))", "fails"),
        ("testeq(Spin, Dither)", "fails"),
    ],
)
def test_workbench_relations(query, verdict):
    result = run(f"agent Spin = tau.Spin;\nagent Dither = tau.Dither + tau.Spin + a.0;\n{query};", "q.cwb")
    assert result.checks[0]["verdict"] == verdict


def test_diveq_is_coarser_than_divergence_weak():
    spin = "Spin = tau.Spin; Dither = tau.Dither + tau.Spin + a.0; Start = tau.Spin + a.0;"
    model = verify.parse(spin)
    assert verify.bisim(model["Start"], model["Dither"], equivalence="divergence-weak").verdict == "fails"


def test_a_broken_workbench_file_counts_only_if_it_has_queries():
    Path("specs/model.cwb").write_text("agent A = a.; * eq(A, A);")
    Path("specs/queries.cwb").write_text("agent A = a.;\neq(A, A);")
    Path("specs/s.checks").write_text("error info model.cwb")
    assert statuses(verify.check("specs")) == ["malformed", "passed"]


def test_a_workbench_query_with_a_mistake_fails():
    result = run("agent A = a.0;\neq(A);\neq(A, Gone);\neq(A, a.);\n", "q.cwb")
    assert statuses(result) == ["malformed", "failed", "failed"]
    assert "q.cwb:4:9" in result.message


def test_a_command_that_refuses_its_options_gives_an_error():
    assert run("error hml a.ccs => message~--formula")
