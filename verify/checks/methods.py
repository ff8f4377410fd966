"""A check has a list of proof methods, which are tried in order. A theorem that carries a result over is one entry."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from verify.checks import gate
from verify.model.errors import LimitReached
from verify.model.verdict import Outcome, Verdict

Problem = TypeVar("Problem")
Method = Callable[[Problem], Verdict | None]
"""Gives None if it does not apply."""


def first_decisive(methods: Sequence[Method[Problem]], problem: Problem) -> Verdict:
    """The first verdict that is not `unknown`, or else that of the last method that applies. One must apply."""
    doubts = []
    for method in methods:
        if verdict := method(problem):
            if verdict.outcome is not Outcome.UNKNOWN:
                return verdict
            doubts.append(verdict)
    return doubts[-1]


def within_limits(decide: Callable[[], Verdict], *assumptions: str) -> Verdict:
    """The verdict, or `unknown` under these assumptions if a limit is met first."""
    try:
        return decide()
    except LimitReached as limit:
        return gate.of_limit(limit).assuming(*assumptions)
