"""Can each message at the head of a queue still be read, and each waiting party still move?

This is the safety of Lange and Yoshida (CAV 2019). Unlike theirs, a party that is final need not move. Under rendezvous
no message waits in a queue, so a party that offers to send waits too. Each queue and each party costs one backward
search of the configurations.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from verify.checks.interaction.runs import (
    everywhere,
    failure,
    run_to,
    second_opinion,
    undecided,
)
from verify.graphs.paths import reached
from verify.graphs.product import Port, Product
from verify.kernels.graph import reverse
from verify.model.approximation import Gap, Imprecise
from verify.model.automaton import Direction, Transition
from verify.model.errors import listing
from verify.model.lts import Flags, Ints, among
from verify.model.source import Span
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Remark, Verdict
from verify.semantics.communication.behaviour import Behaviour, Evidence, may_go_on, types_of
from verify.semantics.communication.machines import Configuration, Machines, separated
from verify.semantics.communication.refusal import Pick, Refusal
from verify.semantics.communication.stubborn_sets import is_large, reduced
from verify.semantics.communication.wiring import PartyBehaviour, Underlying, Wiring
from verify.semantics.party import origin_of

HOLDS = "every message can be read and every waiting party served"
MOST_OUTLOOKS = 200
_MOST_WAYS = 6


class Duty(NamedTuple):
    """That the queue of this `number` is read, or else that the party of this number moves."""

    number: int
    is_queue: bool


Watch = tuple[Duty, Flags, Flags]
"""A duty, the states in which it is owed, and the edges that fulfil it."""


def check(behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
    if not (reduce and is_large(behaviour)):
        return search(behaviour, max_states)
    verdict = search(reduced(behaviour), max_states)
    if not verdict.witness:
        return verdict
    return second_opinion(verdict, lambda: search(behaviour, min(max_states, tuning().loop_search)))


def search(behaviour: Behaviour, max_states: int) -> Verdict:
    product, looked = behaviour.product(), 0
    for _ in product.slices(max_states):
        if product.complete or product.states > min(4 * looked, max_states):
            looked = product.states
            if fault := _fault(behaviour, product):
                return starved(behaviour, product, *fault)
    if fault := _fault_whatever_is_sent(behaviour, product):
        return starved(behaviour, product, *fault)
    if verdict := undecided(behaviour, product, max_states, "no message or party was found stuck"):
        return verdict
    if gaps := _doubts(behaviour, product):
        raise Imprecise("no message or party was found stuck", gaps)
    wiring = _underlying(behaviour, product)[0]
    visited = [behaviour.visited(product, party) for party in range(len(wiring.parties))]
    return Verdict(
        Outcome.HOLDS,
        f"{HOLDS}, {everywhere(behaviour, product, 'from')}.",
        caveats=(*behaviour.idle(product), *dead_ends(wiring, visited)),
        fields={"states": product.states},
    )


def first_breach(offsets: Ints, targets: Ints, hopeful: Flags, watches: Iterable[Watch]) -> tuple[int, Duty] | None:
    """The first state that owes a duty, and from which neither its fulfilment nor a `hopeful` state can be reached."""
    back_offsets, back_targets, _ = reverse(offsets, targets)
    sources = np.repeat(np.arange(len(hopeful), dtype=np.int32), np.diff(offsets))
    breaches = []
    for duty, owed, fulfils in watches:
        goals = hopeful.copy()
        goals[sources[fulfils]] = True
        if (owed & ~goals).any():
            lost = ~reached(back_offsets, back_targets, np.flatnonzero(goals))
            breaches += [(int(state), not duty.is_queue, duty) for state in np.flatnonzero(owed & lost)[:1]]
    return min(breaches)[::2] if breaches else None


def lost_duty(wiring: Wiring, machines: Machines, configuration: Configuration) -> Duty | None:
    """One that is owed here and is never fulfilled, whatever the queues come to hold and whichever guards do."""
    outlook = machines.outlook(configuration)
    unread = (queue for q, queue in enumerate(machines.queues) if configuration.queues[q] and q not in outlook.read)
    unserved = (
        party
        for machine, party in enumerate(machines.components)
        if machine not in outlook.movers and waiting(wiring, party)[configuration.states[machine]]
    )
    return next(chain((Duty(queue, True) for queue in unread), (Duty(party, False) for party in unserved)), None)


def waiting(wiring: Wiring, party: int) -> Flags:
    """The states in which the party is not final, and waits for another."""
    component, system = wiring.components[party], wiring.system
    waits = np.zeros(len(component.actions), np.bool_)
    for label in range(1, len(waits)) if wiring.parties[party] not in system.mediators else ():
        action = wiring.examples[Port(party, label)].action
        waits[label] = bool(action and (action.direction is Direction.RECEIVE or system.queues == "none"))
    return among(component.states, component.sources()[waits[component.labels]]) & ~wiring.final[party]


def dead_ends(wiring: Wiring, visited: Sequence[Iterable[str]]) -> list[Remark]:
    """A party that stops short waits for nothing, so only `deadlock` and `terminates` object to it."""
    ends = [
        (party, state)
        for party, states in zip(wiring.system.parties, visited, strict=True)
        for state in sorted(states)
        if state not in party.final and not party.leaving.get(state, True)
    ]
    names = listing(dict.fromkeys(party.name for party, _ in ends))
    places = tuple(filter(None, (party.states[state] for party, state in ends[:_MOST_WAYS])))
    text = f"{names} can come to an end that is not final; 'verify terminates' shows how."
    return [Remark(text, places)] if ends else []


def starved(behaviour: Behaviour, product: Product, state: int, duty: Duty) -> Verdict:
    """The failure of a duty in this state of the product."""
    evidence = behaviour.evidence(product, *run_to(behaviour, product.lts(), state))
    wiring, control, configurations, _ = _underlying(behaviour, product)
    configuration = int(configurations[state])
    states = [
        origin_of(c).names[local] for c, local in zip(wiring.components, control.vector(configuration), strict=True)
    ]
    if not duty.is_queue:
        name = wiring.parties[duty.number]
        finding = _standing(wiring, duty.number, states, "and nothing that it waits for can ever come")
        peers = {t.peer for t in _leaving(wiring, duty.number, states)}
        others = [_standing(wiring, number, states) for number, peer in enumerate(wiring.parties) if peer in peers]
        return failure(f"{name} can be left waiting for ever.", "starvation", evidence, finding, *others, party=name)
    channels = [wiring.letters[duty.number][letter] for letter in control.contents(configuration)[duty.number]]
    sender, receiver, message, _ = channels[0]
    places = _sent_at(evidence, channels)
    sent = Remark(f"{message} from {sender} is next in the queue, and {receiver} never takes it.", places)
    finding = _standing(wiring, wiring.parties.index(receiver), states)
    summary = f"{sender} can send {message} to {receiver}, which can then never read it."
    return failure(summary, "unread", evidence, sent, finding, party=receiver, unread=message)


def _underlying(behaviour: Behaviour, product: Product) -> Underlying:
    assert isinstance(behaviour, PartyBehaviour)
    return behaviour.underlying(product)


def _watches(behaviour: Behaviour, product: Product) -> Iterator[Watch]:
    labels, (wiring, control, configurations, actions) = product.lts().labels, _underlying(behaviour, product)
    pops = np.array([-1, *(rule.pop.queue if rule.pop else -1 for rule in wiring.network.rules)], np.int32)
    popped = pops[list(actions)][labels]
    for queue in range(len(wiring.letters)):
        yield Duty(queue, True), control.head(queue, configurations) >= 0, popped == queue
    for party in range(len(wiring.parties)):
        moves = np.array([party in link.movers for link in behaviour.links])
        yield Duty(party, False), waiting(wiring, party)[control.local(party, configurations)], moves[labels]


def _fault(behaviour: Behaviour, product: Product) -> tuple[int, Duty] | None:
    lts = product.lts()
    return first_breach(lts.offsets, lts.targets, may_go_on(product), _watches(behaviour, product))


def _fault_whatever_is_sent(behaviour: Behaviour, product: Product) -> tuple[int, Duty] | None:
    """Once a send has met a full queue, the first configurations and those at full queues get a second look."""
    wiring, control, configurations, _ = _underlying(behaviour, product)
    blocked = np.flatnonzero(product.blocked())
    if not len(blocked) or wiring.network.halts:
        return None
    (machines,) = separated(wiring.network, merge=False)
    for state in sorted({*range(min(product.states, MOST_OUTLOOKS)), *blocked[:MOST_OUTLOOKS].tolist()}):
        contents = control.contents(configuration := int(configurations[state]))
        queues = tuple("".join(map(chr, contents[queue])) for queue in machines.queues)
        if duty := lost_duty(wiring, machines, Configuration(tuple(control.vector(configuration)), queues)):
            return state, duty
    return None


def _doubts(behaviour: Behaviour, product: Product) -> list[Gap]:
    """Why a duty that the model can always fulfil may not be fulfilled by the files. The last step must be certain."""
    if behaviour.exact and not behaviour.has_added_steps:
        return []
    lts, (wiring, _, _, actions) = product.lts(), _underlying(behaviour, product)
    plain = [False] + [
        not any(
            step.added or step.guard for port in (rule.first, rule.second) if port and (step := wiring.examples[port])
        )
        for rule in wiring.network.rules
    ]
    certain, sources = np.array(plain)[list(actions)][lts.labels], lts.sources()
    for _, owed, fulfils in _watches(behaviour, product):
        goals = ~owed
        goals[sources[fulfils & certain]] = True
        if not goals.all() and (gaps := behaviour.doubts_on_reaching(product, goals)):
            return gaps
    return []


def _sent_at(evidence: Evidence, queued: Sequence[tuple[str, str, str, object]]) -> tuple[Span, ...]:
    """The line that sent the first of the messages which are still in a queue."""
    channel = queued[0][:3]
    sends = [
        step.places
        for step in evidence.run.steps
        if (event := step.event) and event.kind == "send" and (event.sender, event.receiver, event.message) == channel
    ]
    return sends[-sum(each[:3] == channel for each in queued)]


def _leaving(wiring: Wiring, party: int, states: Sequence[str]) -> Sequence[Transition]:
    leaving = origin_of(wiring.components[party]).party.leaving[states[party]]
    return [step for step in leaving if not isinstance(step, Pick | Refusal)]


def _standing(wiring: Wiring, party: int, states: Sequence[str], more: str = "") -> Remark:
    own, state, leaving = origin_of(wiring.components[party]).party, states[party], _leaving(wiring, party, states)
    if not leaving:
        ending = "has finished" if state in own.final else f"has stopped in state {state}"
        return Remark(f"{own.name} {ending}.", tuple(filter(None, [own.states[state]])))
    ways = [Remark(_way(step), step.places) for step in leaving[:_MOST_WAYS]]
    ways += [Remark(f"It has {len(leaving) - _MOST_WAYS:,} more transitions.")] * (len(leaving) > _MOST_WAYS)
    return Remark(f"{own.name} is in state {state}{f', {more}' * bool(more)}:", under=tuple(ways))


def _way(step: Transition) -> str:
    action, guarded = step.action, ", if its guard holds" * bool(step.guard)
    if not action:
        return f"It takes a silent step{guarded}."
    verb, side = ("would send", "to") if action.direction is Direction.SEND else ("waits for", "from")
    return f"It {verb} {action.message}{types_of(action)}{f' {side} {action.peer}' * bool(action.peer)}{guarded}."
