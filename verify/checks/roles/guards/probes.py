"""Asks whether the data allows a run, by letting an observer watch the parties; and says so if it cannot tell."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from verify.checks import gate
from verify.checks.methods import within_limits
from verify.graphs.search import closure, shortest_path
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import LimitReached
from verify.model.lts import LTS, SILENT
from verify.model.steps import Step
from verify.model.verdict import Outcome, Run, Section, Verdict, Witness
from verify.semantics import behaviours
from verify.semantics.communication.detours import Probe
from verify.semantics.labelling import guard_remark
from verify.semantics.polarity import label, representatives

_OUTSIDE = "the observer"
_MOST_SHOWN = 12


def undecided(
    plain: Verdict, parties: Sequence[Party], reason: str, near: Callable[[Party, Transition], bool] = lambda *_: False
) -> Verdict:
    """Names the guarded steps that are `near` the trouble, or else all of them."""
    guarded = [(party, step) for party in parties for step in party.guarded]
    guards = [guard_remark(step, party.name) for party, step in [pair for pair in guarded if near(*pair)] or guarded]
    return Verdict(
        Outcome.UNKNOWN,
        f"{reason} Give --ignore-guards to ask about control flow alone.",
        details=(
            Section("Without the guards", plain.witness.findings if plain.witness else ()),
            Section("The guards", list(dict.fromkeys(guards))[:_MOST_SHOWN]),
            *gate.departures(gap for party in parties for gap in party.gaps),
        ),
    )


def happens(
    system: System,
    run: Run,
    ends: Mapping[str, str],
    unmatched: Mapping[str, Sequence[str]],
    max_states: int,
    hidden: Collection[str] = (),
) -> bool:
    """Whether there is a `real_run`. Without guards and added steps, the run itself is one."""
    is_exact = not (system.guarded or any(party.added for party in system.parties))
    return is_exact or real_run(system, run, ends, unmatched, max_states, hidden) is not None


def real_run(
    system: System,
    run: Run,
    ends: Mapping[str, str],
    unmatched: Mapping[str, Sequence[str]],
    max_states: int,
    hidden: Collection[str],
) -> Run | None:
    """One on which some data takes the parties along `run` to their `ends`, where an `unmatched` action is enabled.

    `run` leaves out the steps with `hidden` peers.
    """
    probes: dict[str, list[Transition]] = {}
    seen, enabled = [], []
    for party in system.parties:
        seen.append(Action(Direction.SEND, f"{party.name} is here", _OUTSIDE))
        shown = representatives(party)
        states = [state for state in party.states if shown[state] == shown.get(ends[party.name])]
        wanted = unmatched.get(party.name, ())
        offers = [_offer(t) for t in party.transitions if t.action and label(t.action) in wanted and not t.added]
        if wanted and not offers:
            return None
        probes[party.name] = [*(Probe(state, state, seen[-1]) for state in states), *offers]
        enabled += [str(step.action) for step in offers]
    words = [
        *({_word(step)} for step in run.steps if not step.silent),
        *({str(action)} for action in seen),
        *[set(enabled)] * bool(enabled),
    ]

    quiet = {str(action) for party in system.parties for action in party.actions if action.peer in hidden}

    def search(observed: System) -> Verdict:
        behaviour = behaviours.finest(behaviours.behaviours(observed, 1, max_states, linear=True))
        product = behaviour.product().explore(max_states)
        if not (found := _saying(behaviour.lts(product).hiding(quiet), behaviour.starts, words)):
            return Verdict(Outcome.UNKNOWN, "")
        return Verdict(Outcome.FAILS, "", Witness("run", (behaviour.evidence(product, *found).run,)))

    if not system.parties[1:]:
        system = replace(system, parties=(along(system.parties[0], run, hidden)[0],))
    verdict = within_limits(partial(gate.witnessed, _observed(system, probes), search))
    return verdict.witness.runs[0] if verdict.witness and verdict.outcome is Outcome.FAILS else None


def along(party: Party, run: Run, hidden: Collection[str]) -> tuple[Party, list[tuple[int, Transition]]]:
    """The party without the steps from states to which the messages of the run cannot lead; and the steps that may
    say each message, with its number.
    """
    saying = []
    messages = [step.event.message for step in run.steps if step.event and not step.silent]

    def successors(node: tuple[str, int]) -> Iterator[tuple[str, int]]:
        state, said = node
        for step in party.leaving[state]:
            if not step.action or step.peer in hidden:
                yield step.target, said
            elif [step.action.message] == messages[said : said + 1]:
                saying.append((said, step))
                yield step.target, said + 1

    reached = {state for state, _ in closure([(party.initial, 0)], successors)}
    return replace(party, transitions=[step for step in party.transitions if step.source in reached]), saying


def _saying(lts: LTS, starts: Sequence[int], words: Sequence[Collection[str]]) -> tuple[int, list[int]] | None:
    """An initial state and a run from it whose visible actions are one of each of these."""

    def steps(node: tuple[int, int]) -> Iterator[tuple[int, tuple[int, int]]]:
        state, said = node
        for t in lts.leaving(state) if said < len(words) else ():
            if (silent := lts.labels[t] == SILENT) or lts.actions[lts.labels[t]] in words[said]:
                yield t, (int(lts.targets[t]), said + (not silent))

    path = shortest_path([(start, 0) for start in starts], steps, lambda node: node[1] == len(words))
    return (lts.source(path[0]), path) if path else None


def without_dead_sends(system: System, max_states: int) -> System:
    """The parties without the guarded sends of each message that the data never lets anyone choose."""

    def sent(step: Transition) -> str | None:
        return str(_offer(step).action) if step.guard and step.sends else None

    probes = {party.name: [_offer(step) for step in party.transitions if sent(step)] for party in system.parties}
    if not system.parties[1:]:
        return system
    try:
        views = behaviours.behaviours(_observed(system, probes), 1, max_states, linear=True)
        lts = behaviours.state_space(behaviours.finest(views), max_states)
    except LimitReached:
        return system
    alive = {None, *lts.used_actions()}
    parties = (replace(p, transitions=[step for step in p.transitions if sent(step) in alive]) for p in system.parties)
    return replace(system, parties=tuple(parties))


def _word(step: Step) -> str:
    """What the parties' behaviour calls a step: an exchange by its message, and any other by its action."""
    event = step.event
    assert event
    if event.kind == "exchange":
        return event.message
    return f"{event.receiver or ''}!{event.message}" if event.kind == "send" else f"{event.sender}?{event.message}"


def _offer(step: Transition) -> Transition:
    """The same step with an observer, who is always ready, after which the party stops."""
    action = step.action and replace(step.action, peer=_OUTSIDE)
    return Probe(step.source, _OUTSIDE, action, step.guard, at=step.at)


def _observed(system: System, probes: Mapping[str, Sequence[Transition]]) -> System:
    """The system with these extra transitions."""
    parties = tuple(
        replace(party, states={**party.states, _OUTSIDE: None}, transitions=[*party.transitions, *probes[party.name]])
        for party in system.parties
    )
    return replace(system, parties=parties, environment=system.environment | {_OUTSIDE}, queues="none")
