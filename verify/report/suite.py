"""The reports of a suite: as one verdict, as JUnit XML and as SARIF."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from verify.model.errors import counted, listing
from verify.model.findings import Rule
from verify.model.suite import Report, Status, case_names
from verify.model.verdict import Detail, Listing, Outcome, Remark, Section, Table, Verdict, Witness
from verify.report import sarif
from verify.report.text import printable

_COUNTED_AS = {
    Status.PASSED: "passed",
    Status.FAILED: "failed",
    Status.MALFORMED: "malformed",
    Status.UNFINISHED: "without a verdict",
    Status.ANSWERED: "answered with nothing to compare",
    Status.SKIPPED: "not run",
}
_RULES = {
    status: Rule(str(status), text, is_warning=status is Status.SKIPPED, advice=advice)
    for status, text, advice in (
        (Status.FAILED, "A check did not give the expected result.", "Mend the model, or else the check."),
        (Status.MALFORMED, "A check could not be read, or does more than check.", "Correct its line."),
        (Status.UNFINISHED, "A check ended without a verdict.", "Raise the limit that its message names."),
        (Status.SKIPPED, "A query is of a kind that cannot be run.", "Rewrite it, or leave it out."),
    )
}
_JUNIT_TAGS = {
    Status.FAILED: "failure",
    Status.MALFORMED: "error",
    Status.UNFINISHED: "error",
    Status.SKIPPED: "skipped",
}


def heading(report: Report) -> str:
    check = report.check
    return f"{check.place}: {check.text}" if check.line else check.file


def verdict(reports: Sequence[Report]) -> Verdict:
    """A check without a verdict makes the whole `unknown`, unless another has failed."""
    counts = Counter(report.status for report in reports)
    tally = listing(f"{counts[status]:,} {words}" for status, words in _COUNTED_AS.items() if counts[status])
    files = len({report.check.file for report in reports})
    summary = f"{counted(len(reports), 'check')} in {counted(files, 'file')}: {tally}."
    bad = [report for report in reports if report.is_bad]
    answers = [(r.check.place, r.check.text, r.verdict or "") for r in reports if r.status is Status.ANSWERED]
    skipped = [Remark(f"{heading(r)} ({r.reason})") for r in reports if r.status is Status.SKIPPED]
    details: list[Detail] = [Table("Answers", ("Place", "Query", "Answer"), answers), Section("Not run", skipped)]
    details += [Listing(heading(report), report.explanation) for report in bad]
    fields = {"checks": list(map(_entry, reports))} | {str(status): counts[status] for status in Status}
    if counts[Status.FAILED] or counts[Status.MALFORMED]:
        witness = Witness("checks", findings=tuple(Remark(f"{report.status}: {heading(report)}") for report in bad))
        return Verdict(Outcome.FAILS, summary, witness, tuple(details), fields=fields)
    return Verdict(Outcome.UNKNOWN if bad else Outcome.HOLDS, summary, None, tuple(details), fields=fields)


def _entry(report: Report) -> dict[str, Any]:
    check = report.check
    return {
        "file": check.file,
        "line": check.line,
        "text": check.text,
        "status": str(report.status),
        "expected": check.expected,
        "verdict": report.verdict,
        "reason": report.reason,
        "message": report.message,
    }


def junit(reports: Sequence[Report]) -> str:
    """A suite for each file and a case for each check, with only the attributes that Jenkins' schema allows."""
    from xml.etree import ElementTree

    def totals(part: Sequence[Report]) -> dict[str, str]:
        tags = Counter(_JUNIT_TAGS.get(report.status) for report in part)
        numbers = {"tests": len(part), "failures": tags["failure"], "errors": tags["error"]}
        return {name: str(number) for name, number in numbers.items()} | {"time": f"{sum(r.seconds for r in part):.3f}"}

    root = ElementTree.Element("testsuites", totals(reports), name="verify")
    for file, group in groupby(reports, lambda report: report.check.file):
        part = list(group)
        skipped = sum(report.status is Status.SKIPPED for report in part)
        suite = ElementTree.SubElement(root, "testsuite", totals(part), skipped=str(skipped), name=file, file=file)
        for name, report in zip(case_names(report.check for report in part), part, strict=True):
            case = ElementTree.SubElement(suite, "testcase", classname=file, name=name, time=f"{report.seconds:.3f}")
            if tag := _JUNIT_TAGS.get(report.status):
                problem = ElementTree.SubElement(case, tag, message=report.reason.partition("\n")[0])
                problem.text = f"{heading(report)}\n\n{report.explanation}"
            elif report.status is Status.ANSWERED:
                ElementTree.SubElement(case, "system-out").text = report.message
    ElementTree.indent(root)
    text = printable(ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def sarif_log(reports: Sequence[Report]) -> str:
    """A result at the line of each check that did not pass, related to the lines of its findings."""
    return sarif.log(_RULES.values(), (_result(report) for report in reports if report.status in _RULES))


def _result(report: Report) -> sarif.Result:
    check = report.check
    # A place may be in a formula or in a project's embedded source, neither of which a viewer can open.
    related = [(check.folder / name, line) for name, line in report.places if (check.folder / name).is_file()]
    at = (Path(check.file), max(1, check.line))
    return sarif.Result(_RULES[report.status], f"{check.text}\n{report.explanation}", at, related)
