"""Comparisons in which a side has parties, and so perhaps guards.

It holds if it does when matched steps must have equivalent guards. It fails if the control flow differs and
the exact abstractions confirm that, for one assignment of the opaque conditions. Otherwise it is unknown.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from verify.checks.guarded.branching import Assignment, assignments, conditions_of, space_of, with_values
from verify.model.automaton import System
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Section, Verdict
from verify.semantics.communication.behaviour import Link

Decide = Callable[[LTS, LTS], Verdict]


class Side(NamedTuple):
    name: str
    content: System | LTS


def check(sides: Sequence[Side], decide: Decide, bound: int, max_states: int, *, hiding: bool) -> Verdict:
    systems = [side.content for side in sides if isinstance(side.content, System)]
    label = _addressed if len(systems) == 2 else lambda link: link.action

    def exactly(assignment: Assignment) -> list[LTS]:
        return [
            content
            if isinstance(content, LTS)
            else replace(space_of(content, assignment, bound, max_states, label), name=name)
            for name, content in sides
        ]

    if not any(system.guarded for system in systems):
        return decide(*exactly({}))
    from verify.semantics.labelling import GuardClasses, Labelled

    classes = GuardClasses(hiding)
    views = [Labelled(name, content, classes, label, bound, max_states) for name, content in sides]
    verdict = decide(*(view.lts() for view in views))
    if verdict.outcome is Outcome.FAILS:
        for view in views:
            view.simplify(lambda first, second: decide(first, second).outcome is Outcome.HOLDS)
        verdict = decide(*(view.lts() for view in views))
    if verdict.outcome is not Outcome.FAILS:
        return replace(verdict, caveats=()).assuming("Matched steps have equivalent guards, wherever a guard matters.")
    reason = "their control flow matches, but their guards do not."
    if decide(*(view.lts(guards=False) for view in views)).outcome is Outcome.FAILS:
        for assignment in assignments(conditions_of(systems)):
            if (verdict := decide(*exactly(assignment))).outcome is Outcome.FAILS:
                return with_values(verdict, assignment)
        reason = "their control flow differs, but no values were found for which that shows."
    left, right = views
    guards = [*left.unmatched(right), *right.unmatched(left)] or [*left.unmatched(None), *right.unmatched(None)]
    return Verdict(
        Outcome.UNKNOWN,
        f"{left.name} and {right.name} may differ: {reason} Give --ignore-guards to compare control flow alone.",
        details=(Section("Guards that decide between different continuations, and found no match", guards[:12]),),
    )


def _addressed(link: Link) -> str | None:
    """Between two systems, a message must also have the same types, and pass between the same parties."""
    event = link.event
    if link.action is None or event is None or not link.note:
        return link.action and link.action + link.types
    return f"{event.sender}->{event.receiver}{'?' if event.kind == 'receive' else '!'}{event.message}{link.types}"
