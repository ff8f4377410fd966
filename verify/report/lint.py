"""The findings of `lint` as SARIF."""

from collections.abc import Sequence
from pathlib import Path

from verify.model.findings import Finding
from verify.model.source import Span
from verify.report import sarif


def sarif_log(findings: Sequence[Finding]) -> str:
    rules = {one.rule: sarif.Rule(one.rule.name, one.rule.level, one.rule.text, "") for one in findings}
    results = (
        sarif.Result(rules[one.rule], one.message, _place(one.at), [_place(at) for at in one.related])
        for one in findings
    )
    return sarif.log(rules.values(), results)


def _place(at: Span) -> sarif.Place:
    return Path(at.source.path), at.line
