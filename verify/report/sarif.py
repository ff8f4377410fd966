"""SARIF 2.1.0, in which code hosts and editors take findings."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from verify.model.findings import Finding, Rule
from verify.model.source import Span

Place = tuple[Path, int]
"""A file and a line."""


class Result(NamedTuple):
    rule: Rule
    message: str
    at: Place
    related: Sequence[Place] = ()


def of_findings(findings: Sequence[Finding]) -> str:
    def place(at: Span) -> Place:
        return Path(at.source.path), at.line

    results = (Result(one.rule, one.message, place(one.at), list(map(place, one.related))) for one in findings)
    return log(dict.fromkeys(one.rule for one in findings), results)


def log(rules: Iterable[Rule], results: Iterable[Result]) -> str:
    run = {"tool": {"driver": {"name": "verify", "rules": [*map(_rule, rules)]}}, "results": [*map(_result, results)]}
    whole = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(whole, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, Any]:
    """GitHub requires all three texts."""
    return {
        "id": rule.name,
        "shortDescription": _message(rule.text),
        "fullDescription": _message(f"{rule.text} {rule.advice}".strip()),
        "help": _message(rule.advice or rule.text),
        "defaultConfiguration": {"level": rule.level},
    }


def _result(result: Result) -> dict[str, Any]:
    return {
        "ruleId": result.rule.name,
        "level": result.rule.level,
        "message": _message(result.message),
        "locations": [_location(*result.at)],
        "relatedLocations": [{"id": index, **_location(*place)} for index, place in enumerate(result.related)],
    }


def _message(text: str) -> dict[str, str]:
    """A brace would start a placeholder, and `[text](target)` would be a link. Other brackets mean nothing."""
    return {"text": re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", re.sub("[{}]", r"\g<0>\g<0>", text))}


def _location(path: Path, line: int) -> dict[str, Any]:
    """Code hosts look for a file from the top of the checkout, which is where their jobs run."""
    path = Path(os.path.normpath(path.absolute()))
    is_inside = path.is_relative_to(Path.cwd())
    uri = quote(os.fsencode(path.relative_to(Path.cwd()).as_posix())) if is_inside else path.as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
