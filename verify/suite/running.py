"""`verify.check`: find the checks, run them as a batch, and sum them up."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from verify.api.result import question
from verify.model.errors import InputError, counted
from verify.model.settings import File
from verify.model.suite import Check, Report, Status
from verify.model.verdict import Verdict
from verify.report import suite
from verify.runtime import batch
from verify.suite.finding import find
from verify.suite.judging import Refused, judge, under_way
from verify.text.files import write_file

_STAGE = "Running, checks"


@question
def check(
    *paths: File,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    junit: File | None = None,
    sarif: File | None = None,
) -> Verdict:
    """Do the checks in these files and folders give what they expect? The field `checks` lists each one.

    `timeout` is in seconds, for each check. `junit` and `sarif` name reports to write.
    """
    checks = find([os.fspath(path) for path in paths])
    for file in dict.fromkeys(check.file for check in checks):
        if Path(file).resolve() in under_way.get():
            raise Refused(f"{file} would run itself again, without end")
    outputs = [(os.fspath(path), write) for path, write in ((junit, suite.junit), (sarif, suite.sarif_log)) if path]
    if len({Path(path).resolve() for path, _ in outputs}) < len(outputs):
        raise InputError("--junit and --sarif name the same file")
    if scheduler is None:
        verdict = suite.verdict(reports := judged(checks, jobs, timeout))
    else:
        reports, kept = _on_cluster(checks, jobs, scheduler, timeout)
        note = f"{counted(kept, 'check')} ran on this machine, since they name absolute paths or other checks."
        verdict = suite.verdict(reports).assuming(*[note] * bool(kept))
    for path, write in outputs:
        write_file(path, write(reports))
    return verdict


def report_of(check: Check, outcome: Report | batch.Lost) -> Report:
    if isinstance(outcome, batch.Lost):
        return Report(check, Status.UNFINISHED, f"There is no verdict: {outcome.reason}.")
    return outcome


def judged(checks: Sequence[Check], jobs: int = 1, timeout: float | None = None) -> list[Report]:
    # A check within a check is already where it can change folder.
    reports = batch.run(judge, checks, jobs=jobs, timeout=timeout, stage=_STAGE, changes_folder=not under_way.get())
    return list(map(report_of, checks, reports))


def _on_cluster(checks: Sequence[Check], jobs: int, scheduler: str, timeout: float | None) -> tuple[list[Report], int]:
    """The reports, and how many of the checks could not travel."""
    from verify.suite.shipping import judge_packed, packed

    read = cache(Path.read_bytes)
    packages = [packed(check, read) for check in checks]
    sent = [package for package in packages if package]
    kept = [check for check, package in zip(checks, packages, strict=True) if not package]
    there = iter(batch.run(judge_packed, sent, jobs=jobs, scheduler=scheduler, timeout=timeout, stage=_STAGE))
    here = iter(judged(kept, 1, timeout))
    reports = [report_of(package.check, next(there)) if package else next(here) for package in packages]
    return reports, len(kept)
