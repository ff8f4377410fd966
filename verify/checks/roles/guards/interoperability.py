"""Interoperability with guards: the control flow has no fault, they can always finish, and no guard refuses a leader.

A guard on a send only takes choices away. One on a receive can add a refusal, which `terminates` does not mind while
the leader has another choice. So each such refusal is made a step into a dead end, and `terminates` is asked again.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from verify.checks.roles.guards.probes import happens, undecided, without_dead_sends
from verify.checks.roles.wording import places
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import listing
from verify.model.guards import Else, Literal, Operation, Sort
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.marks import label

Check = Callable[[System], Verdict]

_NEVER = Operation("and", (Else(), Literal(False, Sort.BOOL)))
"""A guard that mentions `else` is not among those that an `else` negates, so adding it changes no other."""


def check(system: System, decide: Check, terminates: Check, max_states: int) -> Verdict:
    """`decide` judges control flow."""
    plain, marks = decide(system.without_guards()), any(party.marks for party in system.parties)
    if plain.witness and not marks:
        plain = decide(without_dead_sends(system, max_states).without_guards())
    if plain.witness and _confirmed(plain, system, max_states):
        return plain
    if marks:
        return undecided(plain, system.parties, "guards are checked only where the senders lead.")
    names, finishing = listing(party.name for party in system.parties), terminates(system)
    if finishing.witness:
        return replace(finishing, summary=f"{names} are not interoperable: {finishing.summary}")
    if finishing.outcome is Outcome.UNKNOWN:
        return finishing
    if refusal := _refusal(system, terminates):
        return refusal
    if plain.witness:
        return undecided(plain, system.parties, "the control flow has a fault, but the guards may rule it out.")
    if any(_may_spin(party) for party in system.parties):
        return undecided(plain, system.parties, "a follower can loop silently, and its guards may refuse a choice.")
    return replace(plain, caveats=tuple(dict.fromkeys(finishing.caveats or plain.caveats)))


def _confirmed(failure: Verdict, system: System, max_states: int) -> bool:
    """Whether a failure of interoperability that was found on control flow alone is one with the guards too."""
    assert failure.witness
    if failure.witness.kind == "deadlock":
        # A guard can take away a leader's action for a busy peer, and so let it go on with another.
        for steps in (steps for party in system.parties for steps in party.leaving.values()):
            if len({step.peer for step in steps}) > 1 and any(step.guard for step in steps):
                return False
    trace = [step.action for step in failure.witness.runs[0].steps]
    return happens(system, trace, failure.fields["at"], failure.fields["unmatched"], max_states)


def _refusal(system: System, terminates: Check) -> Verdict | None:
    """The verdict on a system that can always finish, unless it is proved that no guard refuses a leader."""
    leaders = {party.name for party in system.parties} - system.mediators
    refusals = {party: [t for t in _refusing(party) if t.peer in leaders] for party in system.parties}
    if not any(refusals.values()):
        return None
    parties = (
        replace(p, states={**p.states, **{t.target: t.at for t in own}}, transitions=[*p.transitions, *own])
        for p, own in refusals.items()
    )
    verdict = terminates(replace(system, parties=tuple(parties)))
    if not verdict.witness:
        return None if verdict.outcome is Outcome.HOLDS else verdict
    run = verdict.witness.runs[0]
    position, party, step = next(
        (position, party, step)
        for position, taken in enumerate(run.steps)
        for party, own in refusals.items()
        for step in own
        if f", {party.name}@{step.target}," in f", {taken.target.name},"
    )
    assert step.action
    choice = f"{step.peer} may choose {step.action.message} ({run.steps[position].note})"
    text = f"{choice}, but the guards of {party.name} in '{step.source}' forbid it."
    finding = Remark(text, places(_ways(party, step.source, step.action)))
    return Verdict(
        Outcome.FAILS,
        f"{listing(p.name for p in system.parties)} are not interoperable: {party.name} refuses {step.action.message}.",
        Witness("refusal", (replace(run, steps=run.steps[:position], offers=None),), (finding,)),
        fields={"rule": "refusal", **{key: verdict.fields[key] for key in verdict.fields.keys() & {"values"}}},
    )


def _refusing(party: Party) -> Iterator[Transition]:
    """For each reception that a waiting state may be unable to take or move on to, a step for when that is so."""
    for state in dict.fromkeys(step.source for step in party.guarded):
        if _waits(party, state):
            for action in _receptions(party, party.silently(state)):
                guards = [step.guard for step in _ways(party, state, action)]
                if all(guards):
                    refused = Operation("not", (Operation("or", (*filter(None, guards), _NEVER)),))
                    yield Transition(state, f"{state}, refusing {action}", action, refused, at=party.states[state])


def _may_spin(party: Party) -> bool:
    """Whether a waiting state is on a silent cycle that guards could keep from taking some reception."""
    for state in (step.source for step in party.transitions if not step.action and _waits(party, step.source)):
        around = party.silently(state)
        steps = [step for other in around for step in party.leaving[other]]
        sure = {step.action for step in party.leaving[state] if not step.guard}
        returns = any(step.target == state and not step.action for step in steps)
        if returns and any(step.guard for step in steps) and not sure.issuperset(_receptions(party, around)):
            return True
    return False


def _waits(party: Party, state: str) -> bool:
    """From any other state the party must move on by itself, or it would not finish."""
    return state in party.final or bool(_receptions(party, [state]))


def _ways(party: Party, state: str, action: Action) -> list[Transition]:
    return [step for step in party.leaving[state] if not step.action or label(step.action) == label(action)]


def _receptions(party: Party, states: Sequence[str]) -> list[Action]:
    actions = (step.action for state in states for step in party.leaving[state])
    return list(dict.fromkeys(action for action in actions if action and action.direction is Direction.RECEIVE))
