"""Several processes as one system of parties, with its environment.

The environment accepts every send. It starts a process once if no given one can, and speaks whenever a running
process listens on a link that no given process serves.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from verify.model.approximation import Gap
from verify.model.automaton import Action, Direction, Party, System
from verify.model.errors import InputError, listing, suggestion
from verify.notations.bpel.semantics import idle_alarms, instances
from verify.notations.bpel.semantics.fields import Fields
from verify.notations.bpel.semantics.party import Behaviour
from verify.notations.bpel.semantics.routing import Router, dormant, is_among
from verify.notations.bpel.semantics.steps import Crowding, fault_message
from verify.notations.bpel.semantics.translation import Deployment, translated
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w


def system_of(workflows: Sequence[w.Workflow], deployment: Deployment) -> tuple[System, Fields]:
    """The system, and what its fields stand for."""
    wiring = Wiring(workflows, deployment.wires, lenient=deployment.single or len(workflows) == 1)
    opened, closed = _links(wiring, "open", deployment.open), _links(wiring, "closed", deployment.closed)
    entries = frozenset() if opened or deployment.single else _entries(wiring, closed)
    opened |= entries
    behaviours, abandoned, notes, fields = translated(wiring, replace(deployment, open=opened, closed=closed))
    notes = (*[f"The environment is silent on {listing(sorted(closed), 20)}."] * bool(closed), *notes)
    if len(behaviours) == 1:
        party = _alone(behaviours[0], wiring, closed)
        links = frozenset(t.action.peer for t in party.transitions if t.action and t.action.peer)
        return idle_alarms.patient(
            System((party,), assumptions=notes, environment=links, written=_written(wiring)), workflows
        ), fields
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
    if entries:
        heading.append(f"The processes start each other, so the environment calls too, on {listing(sorted(entries))}.")
    system = System(
        tuple(parties.values()),
        assumptions=(*heading, *notes),
        environment=frozenset(outside),
        written=_written(wiring),
    )
    return idle_alarms.patient(
        system if deployment.single else _with_instances(system, called, deployment), workflows
    ), fields


def within_bound(system: System) -> System:
    """The system without the steps that exceed the bound."""

    def bounded(party: Party) -> Party:
        crowded = {state for state, gap in party.dropped.items() if isinstance(gap, Crowding)}
        if not crowded:
            return party
        return replace(
            party,
            states={state: at for state, at in party.states.items() if state not in crowded},
            transitions=[t for t in party.transitions if t.target not in crowded],
            dropped={state: gap for state, gap in party.dropped.items() if state not in crowded},
        )

    return replace(system, parties=tuple(map(bounded, system.parties)))


def side_by_side(workflows: Sequence[w.Workflow], deployment: Deployment) -> System:
    """Each process as it stands alone, with its partner links for peers, but with guards that fit the others'."""
    deployment = replace(deployment, single=True)
    try:
        wirings = [Wiring(workflows, {}, lenient=True)]
    except InputError:  # They cannot be wired, so none passes values on to another.
        wirings = [Wiring([workflow], {}, lenient=True) for workflow in workflows]
    translations = [translated(wiring, deployment) for wiring in wirings]
    parties = tuple(behaviour.party for one in translations for behaviour in one.behaviours)
    return System(parties, assumptions=tuple(note for one in translations for note in one.assumptions))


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


def _written(wiring: Wiring) -> frozenset[Action]:
    actions = set()
    for activity in wiring.owners:
        port, is_send = wiring.port(activity), isinstance(activity, w.Send)
        message = fault_message(port.operation, activity.fault if isinstance(activity, w.Send) else None)
        for peer in wiring.servers[port.line] or [port.link or None]:
            actions.add(Action(Direction.SEND if is_send else Direction.RECEIVE, message, peer))
    return frozenset(actions)


def _links(wiring: Wiring, option: str, names: Collection[str]) -> frozenset[str]:
    lines = [wiring.port(activity).line for activity in wiring.owners]
    known = [*(link for _, link in lines), *map(".".join, lines)]
    opened = ["_".join(name.split()) for name in names]
    for name in opened:
        if name not in known:
            raise InputError(f"--{option} names '{name}', but no process uses such a link{suggestion(name, known)}")
    return frozenset(opened)


def _entries(wiring: Wiring, closed: frozenset[str]) -> frozenset[str]:
    """If each process waits for another to start it, the links on which the descriptor lets anyone do so."""
    starts = [wiring.port(a) for a in wiring.owners if isinstance(a, w.Receive) and a.creates]
    if {port.process for port in starts} != wiring.workflows.keys() or not all(map(wiring.sources, starts)):
        return frozenset()
    offered = (port for port in starts if (binding := wiring.binding(port.line)) and binding.listens)
    return frozenset(".".join(port.line) for port in offered if not is_among(port, closed))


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
        if most[name] > bound:
            remedy = "If its callers keep only so many busy, a higher --bound follows them all."
            crowded = Gap(f"{name} can have more than {bound} instances at once", party.at, remedy)
            parties[name] = replace(parties[name], dropped={**dict.fromkeys(full, crowded), **parties[name].dropped})
    notes = [f"In a run in which nobody calls it, a process counts as finished: {listing(called)}."] * bool(called)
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
                most[name] = min(max(1, sum(count * most.get(caller, 1) for caller, count in busy.items())), limit)
        if before == (len(again), sum(most.values())):
            return again, most


def _resting(party: Party) -> list[str]:
    """The states before the first message, unless a running instance comes back to them."""
    before = dormant(party)
    inside = set(before)
    returns = any(t.target in inside and (t.action or t.source not in inside) for t in party.transitions)
    return [] if returns else before
