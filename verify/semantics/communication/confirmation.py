"""A run with an added step is a witness only if the notation can replay it in the user's own files.

Any other run is replayed too, and is a witness unless that shows it to be impossible.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace

from verify.graphs.search import multimap
from verify.model.approximation import Gap, Unconfirmed, Undecided
from verify.model.automaton import Claim, Ending, Finding, Firing, Party, Replayed, System, Transition
from verify.model.errors import listing
from verify.model.guards import Value, reads
from verify.model.verdict import Remark
from verify.semantics.communication.detours import Probe, Stall
from verify.semantics.communication.refusal import Pick, Refusal
from verify.semantics.party import silently

DISOWNED = "the files themselves, when they are run, do not have it"
_REPORT = "The model should have been exact here, so please report this as a bug."


def confirmed(
    system: System,
    steps: Sequence[Sequence[Firing]],
    ending: Ending = Ending.REACHED,
    loop: int | None = None,
    *,
    pinned: bool = False,
) -> dict[int, Mapping[str, Value]]:
    """The steps that the replay gave other values, with those values. Raises `Unconfirmed` if it has none.

    Where automata take part, only the processes are replayed, with the automata for their environment. They are
    then not stuck in the replay, which shows instead where they wait. With `pinned` it does that in any case.
    """
    everything = [firing for step in steps for firing in step]
    added = [position for position, firing in enumerate(everything) if firing.transition.added]
    if not (added or system.replay):
        return {}
    processes = {party.name for party in system.parties if _is_a_process(party)} or {f.party for f in everything}
    automata = [party for party in system.parties if party.name not in processes]
    owners = [n for n, step in enumerate(steps) for f in step if _is_in_a_file(f) and f.party in processes]

    def ask(length: int, ending: Ending) -> Replayed:
        own = [firing for firing in everything[:length] if _is_in_a_file(firing) and firing.party in processes]
        start = sum(owner < loop for owner in owners) if loop is not None and ending is Ending.LOOP else None
        claim: Claim | None = Claim(own, ending, start, system.queues, is_exact=not added)
        if automata and not (added and _are_independent(automata, everything[:length])):
            claim = None
        if claim and (automata or pinned) and (ending is Ending.STUCK or start == len(own)):
            claim = _pinning(system, processes, claim)
        return system.replay(claim) if system.replay and claim else Replayed(Finding.CANNOT_TELL)

    def is_real(length: int) -> bool:
        return ask(length, Ending.REACHED).finding is Finding.CONFIRMED

    finding, values = (replayed := ask(len(everything), ending)).finding, replayed.values
    if finding is Finding.CONFIRMED or (finding is Finding.CANNOT_TELL and not added):
        return {owners[position]: own for position, own in values.items() if position < len(owners)}
    if not added:
        raise Undecided("a run against it was found in the model", [Gap(DISOWNED, None, _REPORT)])
    culprit = next((position for position in added[:-1] if not is_real(position + 1)), added[-1])
    party, gap = everything[culprit].party, everything[culprit].transition.added
    assert isinstance(gap, Gap)
    own = (f.transition for f in everything[: culprit + 1] if f.party == party)
    raise Unconfirmed(gap, party, tuple(own))


def rewired(system: System, firings: Sequence[Firing] = ()) -> System:
    """The system, whose replay now connects the parties as their transitions do, and as these firings do.

    Its parties may meet by other rules than the files' own, so it gives no second opinion on an exact run.
    """
    if not (replay := system.replay):
        return system
    wiring = _with_firings(system, firings)

    def own(claim: Claim) -> Replayed:
        return (
            Replayed(Finding.CANNOT_TELL) if claim.is_exact else replay(replace(claim, wiring=claim.wiring or wiring))
        )

    return replace(system, replay=own)


def after_messages(party: Party, firings: Sequence[Firing]) -> set[str]:
    """The states that a replay leaves the party in, right after its last message, whichever silent steps it took."""
    states = {party.initial}
    for taken in (firing.transition for firing in firings if firing.party == party.name and firing.transition.action):
        nearby = (step for state in silently(party, *states) for step in party.leaving[state])
        states = {step.target for step in nearby if _message(step) == _message(taken)}
    return states


def from_outside(step: Transition) -> Transition:
    """The same step with the environment."""
    return step.taking(step.action and replace(step.action, peer=None))


def outside_help(steps: Sequence[Sequence[Firing]]) -> list[Remark]:
    """Says so if the run needs the environment to speak where the user could silence it."""
    spoken = {firing.transition.link: firing.transition.at for step in steps for firing in step}
    spoken.pop("", None)
    if not spoken:
        return []
    options = " ".join(f"--closed {link}" for link in spoken)
    text = f"This run needs the environment to speak on {listing(spoken)}. If nobody does, say so with {options}."
    return [Remark(text, tuple(filter(None, spoken.values())))]


def _pinning(system: System, processes: Collection[str], claim: Claim) -> Claim | None:
    """In place of the claim that nothing can follow, one that shows what each process waits for.

    Each takes one more message, with the environment. None if it could do that where it has other ways on.
    """
    parties = [party for party in system.parties if party.name in processes]
    ends = {party.name: party.initial for party in parties} | {f.party: f.transition.target for f in claim.firings}
    if all(ends[party.name] in party.final or ends[party.name] in party.crashed for party in parties):
        ending = Ending.CRASHED if any(ends[party.name] in party.crashed for party in parties) else Ending.FINAL
        if ending is Ending.FINAL or len(parties) == 1:
            return replace(claim, ending=ending, loop=None)
    probes = []
    for party in parties:
        end = ends[party.name]
        offers = {_message(step) for step in party.leaving[end]}
        probe = next((step for step in party.leaving[end] if step.action and end not in party.final), None)
        for state in silently(party, *after_messages(party, claim.firings)):
            own = {_message(step) for step in party.leaving[state]}
            is_candidate = _message(probe) in own if probe else own != {None}
            is_alike = None not in own and own <= offers and _nature(party, state) == _nature(party, end)
            onwards = [step.target for step in party.leaving[state] if not step.action]
            may_spin = not probe and state in silently(party, *onwards)
            if state in party.dropped or may_spin or (is_candidate and not is_alike):
                return None
        probes += [Firing(party.name, from_outside(probe))] if probe else []
    firings = [*claim.firings, *probes]
    return Claim(firings, queues=claim.queues, wiring=_with_firings(system, firings))


def _with_firings(system: System, firings: Sequence[Firing]) -> System:
    more = multimap((firing.party, firing.transition) for firing in firings)
    parties = (replace(p, transitions=[*p.transitions, *more.get(p.name, ())]) for p in system.parties)
    return replace(system, parties=tuple(parties)) if more else system


def _are_independent(automata: Sequence[Party], firings: Sequence[Firing]) -> bool:
    """Whether their steps are exact, and would be the same whichever values the processes got and sent."""
    names = {party.name for party in automata}
    steps = ((party, step) for party in automata for step in party.transitions)
    read = {message for party, step in steps for part in step.expressions for message in reads(part, party.vocabulary)}
    return not any(
        step.added if party in names else step.action and step.action.message in read
        for party, step in ((firing.party, firing.transition) for firing in firings)
    )


def _is_a_process(party: Party) -> bool:
    return any(step.activity for step in party.transitions)


def _nature(party: Party, state: str) -> tuple[bool, bool]:
    return state in party.final, state in party.crashed


def _message(step: Transition) -> Hashable:
    return step.action and (step.action.direction, step.action.message, step.at)


def _is_in_a_file(firing: Firing) -> bool:
    return not isinstance(firing.transition, Stall | Probe | Pick | Refusal)
