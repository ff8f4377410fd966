"""Gives the runs of a failed `conform` the lines that the parties really pass.

The failure is found with equivalent states merged and with guards set aside. Its messages are real, but one of them
may be shown at a twin's line, or behind a test that the data rules out.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from verify.checks.roles.guards.probes import along, real_run
from verify.model.automaton import Party, System
from verify.model.steps import Step
from verify.model.verdict import Run, Verdict

_MOST_STATES = 20_000


def retold(verdict: Verdict, versions: System, hidden: Collection[str]) -> Verdict:
    """`versions` has the role and the player as they were read."""
    if not (verdict.witness and (ends := verdict.fields.get("at"))):
        return verdict
    parties, runs = dict(zip(("role", "player"), versions.parties, strict=True)), []
    for (side, end), shown in zip(ends.items(), verdict.witness.runs, strict=True):
        party, real = parties[side], None
        if _is_in_doubt(party, shown, hidden):
            alone = System((replace(party, name=side),), replay=versions.replay)
            real = real_run(alone, shown, {side: end}, verdict.fields["unmatched"], _MOST_STATES, hidden)
        runs.append(_like(real, shown, hidden) if real else shown)
    return replace(verdict, witness=replace(verdict.witness, runs=tuple(runs)))


def _is_in_doubt(party: Party, shown: Run, hidden: Collection[str]) -> bool:
    """Whether the run shows a test, or another run with its messages passes other lines."""
    if all(party.table.actions) or len(shown.steps) > _MOST_STATES:
        return False
    tests = {step.at for step in (*party.guarded, *party.added) if not step.action}
    if any(step.silent and not tests.isdisjoint(step.places) for step in shown.steps):
        return True
    said = [step for step in shown.steps if not step.silent]
    return any(step.at not in said[number].places for number, step in along(party, shown, hidden)[1])


def _like(real: Run, shown: Run, hidden: Collection[str]) -> Run:
    """The shown run with the places of the real one, and only those silent steps that the real one has too."""

    def is_said(step: Step) -> bool:
        return not step.silent and not (step.event and {step.event.sender, step.event.receiver} & set(hidden))

    def steps() -> Iterator[Step]:
        said = filter(is_said, real.steps)
        passed = {(step.places[:1], step.target.name) for step in real.steps}
        for step in shown.steps:
            if not step.silent:
                yield replace(step, places=next(said).places)
            elif (step.places[:1], step.target.name) in passed:
                yield step

    kept = list(steps())
    if [step.places for step in kept] == [step.places for step in shown.steps]:
        return shown
    if not kept:
        return replace(shown, start=shown.end, steps=())
    return replace(shown, steps=(*kept[:-1], replace(kept[-1], target=shown.end)))
