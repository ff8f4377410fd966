"""A check has a list of proof methods, which are tried in order. A theorem that carries a result over is one entry."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from verify.checks import gate
from verify.model.errors import LimitReached
from verify.model.verdict import Outcome, Remark, Section, Verdict

Problem = TypeVar("Problem")
Method = Callable[[Problem], Verdict | None]
"""Gives None if it does not apply, or raises `Inapplicable` if the reason is worth telling."""


class Inapplicable(Exception):
    """A condition of a theorem fails."""

    def __init__(self, reason: Remark) -> None:
        super().__init__(reason)
        self.reason = reason


def first_decisive(methods: Sequence[Method[Problem]], problem: Problem) -> Verdict:
    """The first verdict that is not `unknown`, or else that of the last method that applies. One must apply."""
    doubts, reasons = [], []
    for method in methods:
        try:
            verdict = method(problem)
        except Inapplicable as inapplicable:
            reasons.append(inapplicable.reason)
            continue
        if verdict and verdict.outcome is not Outcome.UNKNOWN:
            return verdict
        doubts += [verdict] if verdict else []
    unmet = [Section("Why there is no proof", reasons)] if reasons else []
    return replace(doubts[-1], details=(*doubts[-1].details, *unmet))


def within_limits(decide: Callable[[], Verdict], *assumptions: str) -> Verdict:
    """The verdict, or `unknown` under these assumptions if a limit is met first."""
    try:
        return decide()
    except LimitReached as limit:
        return gate.of_limit(limit).assuming(*assumptions)
