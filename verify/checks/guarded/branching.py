"""Branching properties of a system with guards: they are asked of its exact abstraction.

The initial values of opaque conditions are facts about the world and not choices of the system, so the
property is asked once for each assignment.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

from verify.data.sorts import reachable
from verify.model.approximation import Gap, Imprecise
from verify.model.automaton import Party, System, Transition
from verify.model.errors import listing
from verify.model.guards import has_else, opaque_names
from verify.model.lts import LTS, Path
from verify.model.steps import Step
from verify.model.verdict import Outcome, Verdict
from verify.semantics.behaviours import behaviours, sketch_and_finest, state_space
from verify.semantics.communication.behaviour import Behaviour, Described, Link

MOST_CONDITIONS = 8
"""With more opaque conditions than this, only some assignments are tried."""

Assignment = dict[str, bool]


def check(
    system: System,
    decide: Callable[[LTS], Verdict],
    bound: int,
    max_states: int,
    despite_gaps: Callable[[LTS, bool], Verdict | None] = lambda *_: None,
) -> Verdict:
    """`despite_gaps` gets a model that `decide` left open, and whether all real runs are in that one."""
    names = conditions_of([system])
    for assignment in assignments(names):
        for view in views_of(system, assignment, bound, max_states):
            verdict = decide(lts := space_of(view, max_states))
            if verdict.outcome is Outcome.UNKNOWN and lts.gaps:
                verdict = despite_gaps(lts, not names) or verdict
            if verdict.outcome is not Outcome.UNKNOWN:
                break
        if verdict.outcome is Outcome.UNKNOWN and (gaps := [gap for p in system.parties if p.added for gap in p.gaps]):
            # What exact steps alone are enough to show is true whichever of the others are real.
            (view,) = views_of(_exact_part(system), assignment, bound, max_states, sketching=False)
            exact = space_of(view, max_states)
            if (surely := decide(replace(exact, dropped=(*exact.dropped, *gaps)))).outcome is not Outcome.UNKNOWN:
                verdict = surely
        if verdict.outcome is not Outcome.HOLDS:
            return with_values(verdict, assignment) if system.guarded else verdict
    if len(names) > MOST_CONDITIONS:
        reason = f"there are too many opaque conditions to try every combination: {listing(names)}"
        return Verdict(Outcome.UNKNOWN, f"{reason}. Ask about control flow alone with --ignore-guards.")
    return verdict


def _exact_part(system: System) -> System:
    """An `else` goes too if an added step is among those that it negates."""

    def exact(party: Party) -> Party:
        doubtful = {step.source for step in party.added}
        negating = [
            t for t in party.guarded if t.source in doubtful and t.guard and has_else(t.guard, party.vocabulary)
        ]
        return replace(party, transitions=[t for t in party.transitions if not (t.added or t in negating)])

    return replace(system, parties=tuple(map(exact, system.parties)))


def conditions_of(systems: Sequence[System]) -> list[str]:
    """The opaque conditions whose initial value some guard can read."""
    return list(
        dict.fromkeys(name for system in systems for party in system.parties for name in _initially_read(party))
    )


def _initially_read(party: Party) -> Iterator[str]:
    readers: dict[str, set[str]] = {}
    for transition in party.transitions:
        for name in (name for part in transition.expressions for name in opaque_names(part, party.vocabulary)):
            readers.setdefault(name, set()).add(transition.source)
    for name, reading in readers.items():
        if any(state in reading for state in reachable(party, partial(_keeps, name))):
            yield name


def _keeps(name: str, transition: Transition) -> bool:
    return name not in transition.forgets


def assignments(names: Sequence[str]) -> Iterator[Assignment]:
    """All of them or, if they are too many, those in which at most one condition differs from the rest."""
    if len(names) <= MOST_CONDITIONS:
        return (dict(zip(names, values, strict=True)) for values in product((True, False), repeat=len(names)))
    return ({name: usual != (name == odd) for name in names} for odd in (None, *names) for usual in (True, False))


def views_of(
    system: System, assignment: Assignment, bound: int, max_states: int, *, sketching: bool = True
) -> Iterator[Behaviour]:
    """The finest view, after a sketch if that view would be large."""
    return sketch_and_finest(behaviours(system, bound, max_states, opaque=assignment, sketching=sketching))


def space_of(
    behaviour: Behaviour, max_states: int, label: Callable[[Link], str | None] = lambda link: link.action
) -> LTS:
    lts = state_space(behaviour, max_states, list(map(label, behaviour.links)))
    if len(behaviour.starts) > 1:
        return replace(
            lts, added=(Gap("a guard reads data that it has before any message", remedy="Give --ignore-guards."),)
        )
    return lts


def with_values(verdict: Verdict, assignment: Assignment) -> Verdict:
    """The verdict, with values for each run of its witness."""
    if assignment:
        verdict = verdict.assuming(f"At first {listing(f'{n} is {str(v).lower()}' for n, v in assignment.items())}.")
    if not verdict.witness:
        return verdict
    runs, fields = [], dict(verdict.fields)
    for run in verdict.witness.runs:
        if isinstance(run.steps, Path) and isinstance(origin := run.steps.lts.origin, Described):
            # A run that the verdict rests on is already confirmed. Another may only show what a model has instead.
            with suppress(Imprecise):
                evidence = origin.behaviour.evidence(origin.product, 0, list(map(int, run.steps.transitions)))
                run = replace(run, steps=list(map(Step.valued_like, run.steps, evidence.run.steps)))
                fields = {**evidence.fields, **fields}
        runs.append(run)
    return replace(verdict, witness=replace(verdict.witness, runs=tuple(runs)), fields=fields)
