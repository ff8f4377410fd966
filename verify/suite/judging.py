"""Runs one check, and compares its result with what was expected."""

import json
import re
import time
import traceback
import unicodedata
from contextlib import chdir
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

from verify.api.calls import Call, parsed
from verify.api.commands import COMMANDS
from verify.api.options import Kind
from verify.api.result import Result
from verify.model.context import holding
from verify.model.errors import InputError, suggestion
from verify.model.suite import Check, Expectation, Report, Status
from verify.report import text
from verify.report.data import outline, pieces, render_error
from verify.runtime import batch
from verify.runtime.memory import SHORTAGE, is_shortage

_ONLY_CHECKS = "a check cannot start a server or other programs, or write files"
_LONGEST_VALUE = 200
_TOLD = ("message", "suspects")

under_way: ContextVar[tuple[Path, ...]] = ContextVar("under_way", default=())
"""The files whose checks led to the present one, since a check may itself be `check`."""


class Refused(InputError):
    """The check itself is at fault, so it does not count as the `error` that it may expect."""


def judge(check: Check) -> Report:
    """Never raises: whatever goes wrong is this check's alone."""
    if check.unsupported:
        return Report(check, Status.SKIPPED, check.unsupported)
    if check.error:
        return Report(check, Status.MALFORMED, str(check.error))
    start = time.perf_counter()
    try:
        # A change of folder, rather than of the paths, keeps each result as the command line gives it there.
        with holding(under_way, (*under_way.get(), Path(check.file).resolve())), chdir(check.folder):
            report = _run(check)
    except Refused as error:
        report = Report(check, Status.MALFORMED, str(error))
    except Exception as error:
        if is_shortage(error):
            report = Report(check, Status.UNFINISHED, f"There is no verdict: {SHORTAGE}")
        else:
            reason = "verify met a bug of its own, so there is no verdict. Please report it:"
            report = Report(check, Status.UNFINISHED, reason, message=traceback.format_exc().rstrip())
    return replace(report, seconds=time.perf_counter() - start)


def prepared(check: Check) -> Call:
    """The parsed command line, if all that it does is check."""
    name, arguments = check.words[0], [word for word in check.words[1:] if word != "--json"]
    if name not in COMMANDS and check.expected != "error":
        raise Refused(f"no command is named '{name}'{suggestion(name, COMMANDS)}")
    if name == "serve" or any(word.partition("=")[0] == "--report" for word in arguments):
        raise Refused(f"{'serve' if name == 'serve' else '--report'} is not allowed: {_ONLY_CHECKS}")
    call = parsed([name, *arguments])
    for option in call.command.options:
        if option.name in call.given and (option.kind is Kind.OUTPUT or option.name == "scheduler"):
            raise Refused(f"{option.flag} is not allowed: {_ONLY_CHECKS}")
    if call.is_interactive:
        raise Refused("simulate needs --seed or --replay here, since no one can answer its prompt")
    if call.command.has("jobs"):
        # Both would start processes. Those of the whole suite are chosen where it is run.
        batch.check_options(jobs=call.given.get("jobs", 1), timeout=call.given.get("timeout"))
        return call._replace(given={**call.given, "jobs": 1, "timeout": None})
    return call


def _run(check: Check) -> Report:
    try:
        result = _result(check)
    except Refused:
        raise
    except InputError as error:
        data, places = render_error(error), [error.at] if error.at else []
    else:
        if result.value.summary == SHORTAGE:
            raise MemoryError  # That depends on the machine, so it neither meets nor misses an expectation.
        # Suspects take far longer to find than most verdicts, and no one reads those of an expected failure.
        is_read = result.verdict != check.expected or any(e.path.startswith(_TOLD) for e in check.expectations)
        shown = result.explained if is_read else result.value
        data = {"verdict": str(result.verdict), "message": text.render(shown)}
        if check.expectations:
            data = outline(shown)
            if result.witness and not any(e.path.startswith("witness") for e in check.expectations):
                data["witness"] = {}  # Spelling out a long run can cost far more than finding it.
            data = json.loads("".join(pieces(data)))
        findings = result.witness.findings if result.witness else ()
        places = [*(suspect.at for suspect in shown.suspects), *(at for finding in findings for at in finding.places)]
    verdict, expected = data["verdict"], check.expected
    if expected is None and verdict in ("holds", "fails"):
        status, reason = Status.ANSWERED, ""
    elif expected is None:
        status, reason = Status.FAILED if verdict == "error" else Status.UNFINISHED, "The query has no answer."
    elif verdict != expected:
        status, reason = Status.FAILED, f"Expected '{expected}', but the outcome is '{verdict}'."
    else:
        reason = " ".join(filter(None, (_unmet(expectation, data) for expectation in check.expectations)))
        status = Status.FAILED if reason else Status.PASSED
    lines = tuple(dict.fromkeys((place.source.path, place.line) for place in places))
    return Report(check, status, reason, verdict, data["message"], lines)


def _result(check: Check) -> Result:
    if check.query is None:
        return prepared(check).run()
    from verify.suite.queries import answer

    return answer(Path(check.file).name, check.query)


def _unmet(expectation: Expectation, data: dict[str, Any]) -> str | None:
    found: Any = data
    for key in expectation.path.split("."):
        try:
            found = found[int(key) if isinstance(found, list) else key]
        except (LookupError, TypeError, ValueError):
            if not isinstance(found, dict):
                return f"Expected {expectation}, but {_shown(found)} has no part '{key}'."
            way = suggestion(key, found)
            return f"Expected {expectation}, but there is no field '{key}'{way}{'' if way.endswith('?') else '.'}"
    if _agrees(expectation, found):
        return None
    what = "the message lacks that" if expectation.path == "message" else f"it is {_shown(found)}"
    return f"Expected {expectation}, but {what}."


def _agrees(expectation: Expectation, found: object) -> bool:
    """Models are read with one spelling of accented letters, while the names of files keep theirs."""
    wanted = unicodedata.normalize("NFC", expectation.value)
    found = unicodedata.normalize("NFC", found) if isinstance(found, str) else found
    if expectation.operator == "~":
        return wanted in str(found)
    if isinstance(found, int | float) and (decimal := re.fullmatch(r"-?\d+\.(\d+)", wanted)):
        return abs(found - float(wanted)) <= 0.5 * 10.0 ** -len(decimal[1])
    try:
        return bool(found == json.loads(wanted))
    except (ValueError, RecursionError):
        return found == wanted


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
