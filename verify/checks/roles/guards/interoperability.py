"""Interoperability with guards: the control flow has no fault, they can always finish, and no guard refuses a leader.

A guard on a receive can add a refusal, which `terminates` does not mind while the leader has another choice. So each
such refusal is made a step into a dead end, and `terminates` is asked again. A guard on a send only takes choices
away; if it takes a final state's last one, a leader that waits for its turn may never get it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from verify.checks import gate
from verify.checks.roles import interoperability
from verify.checks.roles.guards.probes import happens, undecided, without_dead_sends
from verify.checks.roles.tuples import Tuples
from verify.checks.roles.wording import places
from verify.graphs.product import Product
from verify.model.approximation import Promise
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import listing
from verify.model.guards import Else, Literal, Operation, Sort, reads
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.party import silently
from verify.semantics.polarity import label
from verify.semantics.synchronous_product import SynchronousProduct

Check = Callable[[System], Verdict]

_NEVER = Operation("and", (Else(), Literal(False, Sort.BOOL)))
"""A guard that mentions `else` is not among those that an `else` negates, so adding it changes no other."""


def check(system: System, meet: Callable[[System], SynchronousProduct], terminates: Check, max_states: int) -> Verdict:
    """`meet` gives the marks to parties that have no guards."""
    # Each outcome of a silent test is looked at. Any other added step could hide a refusal.
    added = (step for party in system.parties for step in party.added)
    gaps = [step.added for step in added if step.added and (step.action or step.added.promise is Promise.NOTHING)]
    return gate.proved(_decided(system, meet, terminates, max_states), "their models are interoperable", gaps)


def _decided(
    system: System, meet: Callable[[System], SynchronousProduct], terminates: Check, max_states: int
) -> Verdict:
    names, marks = listing(party.name for party in system.parties), any(party.marks for party in system.parties)
    finishes = cache(lambda: terminates(system))
    if not marks and any(party.crashed for party in system.parties):
        witness = finishes().witness
        if witness and witness.kind == "crash":
            return replace(finishes(), summary=f"{names} are not interoperable: {finishes().summary}")
    joint = meet(system.without_guards())
    plain = interoperability.check(joint, max_states)
    if plain.witness and not marks:
        joint = meet(without_dead_sends(system, max_states).without_guards())
        plain = interoperability.check(joint, max_states)
    if plain.witness and _confirmed(plain, system, max_states):
        return plain
    if not (system.guarded or any(party.added for party in system.parties)):
        return plain
    if marks:
        return undecided(plain, system.parties, "guards are checked only where the senders lead.")
    finishing = finishes()
    if finishing.witness:
        return replace(finishing, summary=f"{names} are not interoperable: {finishing.summary}")
    if finishing.outcome is Outcome.UNKNOWN:
        return finishing
    if refusal := _refusal(system, terminates):
        return refusal
    if plain.witness:
        if _only_waiting_can_go_wrong(system, joint):
            summary = interoperability.INTEROPERABLE.format(names)
            return Verdict(
                Outcome.HOLDS, summary, caveats=finishing.caveats, fields={"states": finishing.fields["states"]}
            )
        return undecided(plain, system.parties, "the control flow has a fault, but the guards may rule it out.")
    if any(map(_escapes_probes, system.parties)):
        return undecided(plain, system.parties, "the guards around a follower's silent steps may refuse a choice.")
    if any(map(_may_rest, system.parties)) and _leader_waits(joint, max_states):
        return undecided(plain, system.parties, "guards may stop a party for good while a leader waits for its turn.")
    return replace(plain, caveats=tuple(dict.fromkeys(finishing.caveats or plain.caveats)))


def _only_waiting_can_go_wrong(system: System, joint: SynchronousProduct) -> bool:
    """Whether each refusal or lack of progress would keep the parties from finishing.

    So it is if there is no race, and a party that is about to send can do nothing else, not even stop.
    """
    if any((party.ill_formed & party.reachable).any() for party in joint.parties):
        return False
    return all(
        state not in party.final and len({step.action for step in steps}) == 1
        for party in system.parties
        for state, steps in party.leaving.items()
        if any(step.sends for step in steps)
    ) and not any(map(_may_rest, system.parties))


def _confirmed(failure: Verdict, system: System, max_states: int) -> bool:
    """Whether a failure of interoperability that was found on control flow alone is one with the guards too."""
    assert failure.witness
    if failure.witness.kind == "deadlock" and any(map(_may_rest, system.parties)):
        return False
    if failure.witness.kind in ("deadlock", "race"):
        # A guard can take away the action for one peer, and so leave a state that can go on with another.
        for steps in (steps for party in system.parties for steps in party.leaving.values()):
            if len({step.peer for step in steps}) > 1 and any(step.guard for step in steps):
                return False
    return happens(system, failure.witness.runs[0], failure.fields["at"], failure.fields["unmatched"], max_states)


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
        if (party.name, step.target) in taken.target.parties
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
    for state, action, ways in _doubtful(party):
        if not _reads_earlier(party, action, ways):
            refused = Operation("not", (Operation("or", (*(step.guard for step in ways if step.guard), _NEVER)),))
            yield Transition(state, f"{state}, refusing {action}", action, refused, at=party.states[state])


def _doubtful(party: Party) -> Iterator[tuple[str, Action, list[Transition]]]:
    """Each waiting state and reception for which all the ways to take it, or to move on, are guarded."""
    for state in dict.fromkeys(step.source for step in party.guarded):
        for action in _receptions(party, silently(party, state)) if _waits(party, state) else ():
            ways = _ways(party, state, action)
            if all(step.guard for step in ways):
                yield state, action, ways


def _reads_earlier(party: Party, action: Action, ways: Sequence[Transition]) -> bool:
    """Whether a silent way reads the last instance of the message, which no guard on its reception can see."""
    return any(action.message in reads(t.guard, party.vocabulary) for t in ways if t.guard and not t.action)


def _escapes_probes(party: Party) -> bool:
    return _may_spin(party) or any(_reads_earlier(party, action, ways) for _, action, ways in _doubtful(party))


def _may_spin(party: Party) -> bool:
    """Whether a waiting state is on a silent cycle that guards could keep from taking some reception."""
    for state in (step.source for step in party.transitions if not step.action and _waits(party, step.source)):
        around = silently(party, state)
        steps = [step for other in around for step in party.leaving[other]]
        sure = {step.action for step in party.leaving[state] if not step.guard}
        returns = any(step.target == state and not step.action for step in steps)
        if returns and any(step.guard for step in steps) and not sure.issuperset(_receptions(party, around)):
            return True
    return False


def _may_rest(party: Party) -> bool:
    """Whether guards might keep the party in a final state from which it would otherwise lead."""
    for state in party.final:
        ahead = [step for other in silently(party, state) for step in party.leaving[other]]
        sure = any(step.sends and not step.guard for step in party.leaving[state])
        if not sure and any(step.sends for step in ahead) and any(step.guard for step in ahead):
            return True
    return False


def _leader_waits(joint: SynchronousProduct, max_states: int) -> bool:
    """Whether a leader ever finds a peer busy. Its progress then hangs on others, which `terminates` does not ask."""
    tuples = Tuples(joint, Product(joint.network).explore(max_states))
    leading = (party.leads[local] for party, local in zip(joint.parties, tuples.local, strict=True))
    return any((leads & ~ready).any() for leads, ready in zip(leading, tuples.ready, strict=True))


def _waits(party: Party, state: str) -> bool:
    """From any other state the party must move on by itself, or it would not finish."""
    return state in party.final or bool(_receptions(party, [state]))


def _ways(party: Party, state: str, action: Action) -> list[Transition]:
    return [step for step in party.leaving[state] if not step.action or label(step.action) == label(action)]


def _receptions(party: Party, states: Sequence[str]) -> list[Action]:
    actions = (step.action for state in states for step in party.leaving[state])
    return list(dict.fromkeys(action for action in actions if action and action.direction is Direction.RECEIVE))
