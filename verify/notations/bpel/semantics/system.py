"""Several processes as one system of parties, with its environment.

The environment accepts every send. It starts a process once if no given one can, and speaks whenever a running
process listens on a link that no given process serves.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from verify.model.approximation import Gap
from verify.model.automaton import Party, System
from verify.model.errors import InputError, listing, suggestion
from verify.model.lts import DEFAULT_MAX_STATES
from verify.notations.bpel.semantics import instances
from verify.notations.bpel.semantics.party import Behaviour, behaviour_of
from verify.notations.bpel.semantics.replicas import CROWDED
from verify.notations.bpel.semantics.routing import Router, can_abandon, dormant, is_among
from verify.notations.bpel.semantics.space import BEYOND
from verify.notations.bpel.semantics.steps import Partners
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.wiring import Port, Wiring
from verify.notations.bpel.syntax import workflow as w


@dataclass(frozen=True)
class Deployment:
    """With `single`, each process is one instance that must run to its end, as an adapter needs.

    `observed` are the messages whose order matters, or None for all. `compared` is as in `Partners`.
    """

    wires: Mapping[str, str] = field(default_factory=dict)
    open: Sequence[str] = ()
    closed: Sequence[str] = ()
    bound: int = 4
    max_states: int = DEFAULT_MAX_STATES
    single: bool = False
    observed: frozenset[str] | None = None
    compared: bool = False


def system_of(workflows: Sequence[w.Workflow], deployment: Deployment) -> System:
    wiring = Wiring(workflows, deployment.wires, lenient=deployment.single or len(workflows) == 1)
    opened, closed = _links(wiring, "open", deployment.open), _links(wiring, "closed", deployment.closed)
    behaviours, abandoned = _behaviours(wiring, deployment)
    notes = [note for behaviour in behaviours for note in behaviour.assumptions]
    if len(behaviours) == 1:
        party = _alone(behaviours[0], wiring, closed)
        links = frozenset(t.action.peer for t in party.transitions if t.action and t.action.peer)
        return _marked(System((party,), assumptions=tuple(notes), environment=links), behaviours)
    outside: set[str] = set()
    routers = {
        b.party.name: Router(wiring, b, opened, closed, outside, keeps_unsent=deployment.single, abandons=abandoned)
        for b in behaviours
    }
    called = _called(routers, wiring)
    parties = {name: router.party(deployment.max_states) for name, router in routers.items()}
    heading = []
    if starting := [name for name, router in routers.items() if router.started_by_environment]:
        heading.append(f"The environment starts {listing(starting)}, once.")
    if closed:
        heading.append(f"The environment is silent on {listing(sorted(closed), 20)}.")
    system = System(tuple(parties.values()), assumptions=(*heading, *notes), environment=frozenset(outside))
    return _marked(system if deployment.single else _with_instances(system, called, deployment), behaviours)


def within_bound(system: System) -> System:
    """The system without the steps that exceed the bound."""

    def bounded(party: Party) -> Party:
        transitions = [t for t in party.transitions if not (t.target == BEYOND and t.note.startswith(CROWDED))]
        is_cut = any(t.target == BEYOND for t in transitions)
        states = {state: at for state, at in party.states.items() if state != BEYOND or is_cut}
        dropped = {state: gap for state, gap in party.dropped.items() if state in states}
        return replace(party, states=states, transitions=transitions, dropped=dropped)

    parties = {party.name: bounded(party) if BEYOND in party.states else party for party in system.parties}
    return replace(system, parties=tuple(parties.values()))


def side_by_side(workflows: Sequence[w.Workflow], deployment: Deployment) -> System:
    """Each process as it stands alone, with its partner links for peers, but with guards that fit the others'."""
    try:
        behaviours, _ = _behaviours(Wiring(workflows, {}, lenient=True), replace(deployment, single=True))
    except InputError:  # They cannot be wired, so none passes values on to another.
        symbols = Symbols()
        behaviours = [
            behaviour_of(one, symbols, Partners(), deployment.bound, deployment.max_states) for one in workflows
        ]
    parties = tuple(replace(b.party, vocabulary=behaviours[-1].party.vocabulary) for b in behaviours)
    notes = tuple(note for behaviour in behaviours for note in behaviour.assumptions)
    return _marked(System(parties, assumptions=notes), behaviours)


def _marked(system: System, behaviours: Sequence[Behaviour]) -> System:
    """The system, with the states past which its processes were not explored."""
    gaps = {b.party.name: Gap(b.incomplete.rstrip(".")) for b in behaviours}
    parties = (
        replace(p, dropped={BEYOND: gaps[p.name], **p.dropped}) if BEYOND in p.states else p for p in system.parties
    )
    return replace(system, parties=tuple(parties))


def _alone(behaviour: Behaviour, wiring: Wiring, closed: frozenset[str]) -> Party:
    """A process whose peers are its links."""
    party, resting = behaviour.party, set(dormant(behaviour.party))
    transitions = []
    for transition, step in zip(party.transitions, behaviour.steps, strict=True):
        if not (transition.action and isinstance(step.activity, w.Receive)):
            transitions.append(transition)
        elif not is_among(port := wiring.port(step.activity), closed):
            transitions.append(transition if transition.source in resting else replace(transition, link=port.line[1]))
    return replace(party, transitions=transitions)


def _links(wiring: Wiring, option: str, names: Sequence[str]) -> frozenset[str]:
    lines = [wiring.port(activity).line for activity in wiring.owners]
    known = [*(link for _, link in lines), *map(".".join, lines)]
    opened = ["_".join(name.split()) for name in names]
    for name in opened:
        if name not in known:
            raise InputError(f"--{option} names '{name}', but no process uses such a link{suggestion(name, known)}")
    return frozenset(opened)


def _behaviours(wiring: Wiring, deployment: Deployment) -> tuple[list[Behaviour], set[Port]]:
    """The processes, and the requests that they can leave open for a caller who handles faults.

    A sender passes on what it knows of the fields that a receiver tests, which may be fields that it received. And a
    caller's handlers run if its callee can end early. Both can spread, so all are explored until neither does.
    """
    sends = [activity for activity in wiring.owners if isinstance(activity, w.Send)]
    wired = [send for send in sends if wiring.servers[wiring.port(send).line]]
    faults = {send: wiring.faults(send) for send in wired if send.response is not None}
    # An adapter stands in for the engine, which would correlate messages and report a missing reply.
    keys = {send: found for send in wired if not deployment.single and (found := wiring.keys(send))}
    requests = {send: wiring.receivers.get(wiring.port(send), []) for send in faults if not deployment.single}
    owned = {name: list(group) for name, group in groupby(wired, wiring.owners.__getitem__)}
    symbols, abandoned, unobserved = Symbols(), set[Port](), _unobserved(wiring, deployment)
    while True:
        symbols, fields = symbols.with_only_fields(), sum(map(len, symbols.fields.values()))
        failing = {send for send, ports in requests.items() if not abandoned.isdisjoint(ports)}
        behaviours, tested = {}, set(symbols.fields)
        for name, workflow in wiring.workflows.items():
            own = owned.get(name, [])
            exported = frozenset(send for send in own if wiring.message(send) in tested)
            own_keys = {send: keys[send] for send in own if send in keys}
            partners = Partners(wiring.message, faults, exported, failing, own_keys, deployment.compared, unobserved)
            behaviours[name] = behaviour_of(workflow, symbols, partners, deployment.bound, deployment.max_states)
        handled = {port for b in behaviours.values() for send in b.handled for port in requests.get(send, ())}
        more = {port for port in handled - abandoned if can_abandon(behaviours[port.process], port, wiring)}
        abandoned |= more
        is_stable = fields == sum(map(len, symbols.fields.values()))
        if not more and (is_stable or symbols.fields.keys().isdisjoint(map(wiring.message, wired))):
            vocabulary = symbols.vocabulary
            return [replace(b, party=replace(b.party, vocabulary=vocabulary)) for b in behaviours.values()], abandoned


def _unobserved(wiring: Wiring, deployment: Deployment) -> set[w.Messaging]:
    if deployment.observed is None or deployment.single:
        return set()
    # The name of a fault's message begins with that of the operation.
    return {
        activity
        for activity in wiring.owners
        if not wiring.servers[wiring.port(activity).line]
        and not any(name.startswith(wiring.message(activity)) for name in deployment.observed)
    }


def _called(routers: Mapping[str, Router], wiring: Wiring) -> list[str]:
    """The processes that wait to be called by others. Tells the rest of those that wait that the environment calls."""
    ports = {name: [wiring.port(start) for start in router.starts] for name, router in routers.items()}
    callers = {name: {sender for port in ports[name] for sender in wiring.senders[port]} for name in routers}
    running = {name for name, router in routers.items() if not ports[name] or any(map(router.is_open, ports[name]))}
    while waiting := [name for name in routers if name not in running]:
        if reached := [name for name in waiting if not running.isdisjoint(callers[name])]:
            running.update(reached)
        elif unserved := [name for name in waiting if any(map(routers[name].hears_environment, ports[name]))]:
            name = min(unserved, key=lambda name: bool(callers[name]))
            routers[name].started_by_environment = True
            running.add(name)
        else:
            break
    # If nothing can ever start, that is a deadlock and not an early end.
    return [name for name in routers if running and ports[name] and not routers[name].started_by_environment]


def _with_instances(system: System, called: Sequence[str], deployment: Deployment) -> System:
    parties, bound = {party.name: party for party in system.parties}, deployment.bound
    demands = {}
    for name in called:
        peers = dict.fromkeys(action.peer for action in parties[name].actions)
        callers = [parties[peer] for peer in peers if peer in parties]
        demands[name] = instances.demand(parties[name], callers, deployment.observed, bound + 1)
    again, most = _instances_needed(parties, demands, bound + 1)
    for name in called:
        party = parties[name]
        if name not in again and (resting := _resting(party)):
            parties[name] = replace(party, final=party.final.union(resting))
            continue
        parties[name], full = instances.restarting(party, min(most[name], bound), system.environment)
        dropped = {}
        if most[name] > bound:
            crowded = Gap(f"{name} can have more than {bound} instances at once", remedy="--bound raises that limit.")
            dropped = dict.fromkeys(full, crowded)
        for mixed in [t.at for t in parties[name].transitions if t.note == instances.MIXED][:1]:
            reason = f"instances of {name} overlap, and their data is not kept apart"
            dropped[BEYOND] = Gap(reason, mixed, "Test it as soon as it is received.")
        parties[name] = replace(parties[name], dropped=dropped)
    notes = [f"A process that is never started counts as final: {listing(called)}."] * bool(called)
    return replace(
        system,
        parties=tuple(parties.values()),
        assumptions=(*system.assumptions, *notes),
    )


def _instances_needed(
    parties: Mapping[str, Party], demands: Mapping[str, tuple[bool, dict[str, int]]], limit: int
) -> tuple[set[str], dict[str, int]]:
    """Who can be started twice, and how many instances each needs, up to `limit`. Both pass from caller to callee."""
    again, most = {name for name, (twice, _) in demands.items() if twice}, dict.fromkeys(parties, 1)
    starters = {name: {t.peer for t in instances.starts_of(parties[name])} for name in demands}
    while True:
        before = len(again), sum(most.values())
        for name, (_, busy) in demands.items():
            if name in again or not again.isdisjoint(starters[name]):
                again.add(name)
                most[name] = min(max(1, sum(count * most[caller] for caller, count in busy.items())), limit)
        if before == (len(again), sum(most.values())):
            return again, most


def _resting(party: Party) -> list[str]:
    """The states before the first message, unless a running instance comes back to them."""
    before = dormant(party)
    inside = set(before)
    returns = any(t.target in inside and (t.action or t.source not in inside) for t in party.transitions)
    return [] if returns else before
