"""Assertions for tests written in Python. Each fails with the whole explanation, and none accepts `unknown`.

pytest imports this package on every run, for the plugin, so it imports nothing until it is used.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verify.api.result import Result
    from verify.model.settings import File

__all__ = ["assert_checks", "assert_fails", "assert_holds"]
__tracebackhide__ = True


def assert_holds(result: "Result", *mentions: str) -> "Result":
    """The check holds, and its explanation has each of the `mentions`."""
    return _expect("holds", result, mentions)


def assert_fails(result: "Result", *mentions: str) -> "Result":
    """The check is refuted, and its explanation has each of the `mentions`.

    `assert not result` would also pass on a check that only met a limit.
    """
    return _expect("fails", result, mentions)


def assert_checks(text: str, folder: "File" = ".") -> None:
    """Each line of the text, written as in a `.checks` file of this folder, gives what it expects."""
    from pathlib import Path

    from verify.model.source import Source
    from verify.report import suite
    from verify.report.text import render
    from verify.suite.reader import checks
    from verify.suite.running import judged

    if not Path(folder).is_dir():
        raise AssertionError(f"there is no folder {folder}")
    if not (found := list(checks(Source(str(Path(folder, "<text>")), "\n".join(text.splitlines()))))):
        raise AssertionError("the text has no checks")
    reports = judged(found)
    if any(report.is_bad for report in reports):
        raise AssertionError(render(suite.verdict(reports)))


def _expect(outcome: str, result: "Result", mentions: tuple[str, ...]) -> "Result":
    if result.verdict != outcome:
        raise AssertionError(f"Expected '{outcome}', but the outcome is '{result.verdict}'.\n\n{result.message}")
    for text in mentions:
        if text not in result.message:
            raise AssertionError(f"The explanation does not mention '{text}'.\n\n{result.message}")
    return result
