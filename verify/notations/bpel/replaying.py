"""Gives a system of processes its hook for replaying witnesses. The interpreter is loaded only once one needs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from verify.model.automaton import Claim, Replayed, System
from verify.model.guards import Value
from verify.model.settings import Settings
from verify.notations.bpel.syntax.workflow import Workflow

Contents = Callable[[str, Mapping[str, Value]], Mapping[tuple[str, ...], Sequence[str]]]
"""From a message's name and the values of its fields to the texts at paths of its XML."""


def with_replay(
    system: System, workflows: Sequence[Workflow], settings: Settings, contents: Contents = lambda message, values: {}
) -> System:
    @lru_cache(maxsize=2)
    def replayer(wiring: System) -> Callable[[Claim], Replayed]:
        from verify.notations.bpel.interpreter.replay import Replayer

        files = [(workflow.root.at.source, workflow.definitions) for workflow in workflows]
        allowed = [name.rpartition(":")[2] for name in settings.allow_fault]
        return Replayer(files, wiring, contents, closed=settings.closed, allowed=allowed)

    return replace(system, replay=lambda claim: replayer(claim.wiring or system)(claim))
