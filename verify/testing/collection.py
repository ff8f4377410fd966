"""A `.checks` file as pytest sees it: one test a line."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from verify.model.errors import InputError
from verify.model.suite import Check, Report, case_names
from verify.notations.loading import reading_once
from verify.report.suite import heading
from verify.runtime import batch
from verify.runtime.worker import Worker
from verify.suite.finding import checks_in
from verify.suite.judging import judge
from verify.suite.running import report_of


class ChecksFile(pytest.File):
    """Its lines share the parsed models and, if they have a time limit, one worker process."""

    def collect(self) -> Iterator["Line"]:
        self.timeout = _timeout(self.config)
        checks = checks_in(str(self.path))
        for name, check in zip(case_names(checks), checks, strict=True):
            yield Line.from_parent(self, name=name, check=check)

    def setup(self) -> None:
        self.worker, resources = Worker(reading_once), ExitStack()
        resources.callback(self.worker.close)
        resources.enter_context(reading_once())
        self.addfinalizer(resources.close)

    def run(self, check: Check) -> Report:
        if self.timeout is None:
            return judge(check)
        return report_of(check, self.worker.call(partial(judge, check), self.timeout))


class Line(pytest.Item):
    def __init__(self, *, check: Check, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.check = check
        self.extra_keyword_matches.update(check.comment.split())

    def runtest(self) -> None:
        assert isinstance(self.parent, ChecksFile)
        report = self.parent.run(self.check)
        if report.is_bad:
            shown = replace(self.check, file=os.path.relpath(self.path, self.config.invocation_params.dir))
            pytest.fail(f"{heading(replace(report, check=shown))}\n{report.explanation}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(0, self.check.line - 1), f"line {self.check.line} of {self.path.name}"


def _timeout(config: pytest.Config) -> float | None:
    given = config.getoption("checks_timeout") or config.getini("checks_timeout")
    try:
        seconds = float(given) if given else None
        batch.check_options(timeout=seconds)
    except (ValueError, InputError):
        raise pytest.Collector.CollectError(f"the timeout of checks must be seconds above 0, not '{given}'") from None
    return seconds
