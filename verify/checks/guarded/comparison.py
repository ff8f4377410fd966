"""Comparisons in which a side has parties, and so perhaps guards.

It holds if it does when matched steps must have equivalent guards. It fails if the control flow differs and
the exact abstractions confirm that, for one assignment of the opaque conditions. Otherwise it is unknown.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from verify.checks import gate
from verify.checks.guarded.branching import assignments, conditions_of, space_of, views_of, with_values
from verify.checks.methods import within_limits
from verify.model.approximation import Imprecise
from verify.model.automaton import System
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Section, Verdict, all_of
from verify.semantics.communication.behaviour import Behaviour, Link

Decide = Callable[[LTS, LTS], Verdict]


class Side(NamedTuple):
    name: str
    content: System | LTS


def check(
    sides: Sequence[Side], decide: Decide, bound: int, max_states: int, *, hiding: bool, sketching: bool = True
) -> Verdict:
    """`decide` raises `Unconfirmed` if its witness rests on an added step."""
    systems = [side.content for side in sides if isinstance(side.content, System)]
    label = _addressed if len(systems) == 2 else lambda link: link.action

    def exactly(sides: Sequence[Side]) -> Verdict:
        def spaces(views: Sequence[Behaviour | LTS]) -> Iterator[LTS]:
            for view, (name, _) in zip(views, sides, strict=True):
                yield view if isinstance(view, LTS) else replace(space_of(view, max_states, label), name=name)

        for assignment in assignments(conditions_of(systems)):
            # A sketch stands for all values of the opaque conditions at once, and both sides must have the same.
            ways: list[Iterator[Behaviour | LTS]] = [
                iter([content])
                if isinstance(content, LTS)
                else views_of(content, assignment, bound, max_states, sketching=not assignment)
                for _, content in sides
            ]
            views = [next(way) for way in ways]
            if any(isinstance(view, Behaviour) and view.is_sketch for view in views):
                with suppress(Imprecise):
                    if (verdict := decide(*spaces(views))).outcome is Outcome.FAILS:
                        return with_values(verdict, assignment)
                views = [next(way, view) for way, view in zip(ways, views, strict=True)]
            if (verdict := decide(*spaces(views))).outcome is Outcome.FAILS:
                return with_values(verdict, assignment) if is_guarded else verdict
        return verdict

    def narrowed(position: int, system: System) -> Verdict:
        return exactly([side._replace(content=system) if n == position else side for n, side in enumerate(sides)])

    def confirmed() -> Verdict:
        tried = [
            gate.witnessed(side.content, partial(narrowed, position))
            for position, side in enumerate(sides)
            if isinstance(side.content, System) and any(party.added for party in side.content.parties)
        ]
        return all_of(tried or [within_limits(partial(exactly, sides))])

    if not (is_guarded := any(system.guarded for system in systems)):
        return confirmed()
    from verify.data.classes import GuardClasses
    from verify.semantics.labelling import Labelled

    classes, spellings = GuardClasses(), dict[object, str]()
    views = [
        Labelled(name, content, classes, label, bound, max_states, spellings, hiding=hiding) for name, content in sides
    ]
    # This comes first where it can find a mistake in --hide, so that no error speaks of labelled guards.
    control = cache(lambda: decide(*(view.lts(guards=False) for view in views)))
    if hiding:
        control()
    verdict = decide(*(view.lts() for view in views))
    if verdict.outcome is Outcome.FAILS:
        for view in views:
            view.simplify(lambda first, second: decide(first, second).outcome is Outcome.HOLDS, sketching=sketching)
        control.cache_clear()
        verdict = decide(*(view.lts() for view in views))
    if verdict.outcome is not Outcome.FAILS:
        verdict = replace(verdict, caveats=()).assuming(
            "Matched steps have equivalent guards, wherever a guard matters."
        )
        return gate.proved(verdict, "their models match", [gap for view in views for gap in view.gaps])
    is_sketched = any(view.is_sketched for view in views)
    reason = "their control flow matches, but their guards do not."
    if control().outcome is Outcome.FAILS:
        if (verdict := confirmed()).outcome is Outcome.FAILS or ("gaps" in verdict.fields and not is_sketched):
            return verdict
        reason = "their control flow differs, but no values were found for which that shows."
    if is_sketched:
        return check(sides, decide, bound, max_states, hiding=hiding, sketching=False)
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
    if link.action is None or event is None or not link.note or link.is_lone:
        return link.action and link.action + link.types
    return f"{event.sender}->{event.receiver}{'?' if event.kind == 'receive' else '!'}{event.message}{link.types}"
