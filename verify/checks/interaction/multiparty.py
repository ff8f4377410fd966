"""k-multiparty compatibility (Lange and Yoshida, CAV 2019) as a proof of `progress` and `deadlock`.

If a graph within the bound k is exhaustive, the system has these properties with queues of any length exactly if the
graph has them. If it is not, a message or party may still be stuck whatever the queues come to hold.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from verify.checks.interaction import progress
from verify.checks.interaction.deadlock import stuck_at
from verify.checks.interaction.progress import Duty, Watch
from verify.checks.interaction.runs import roundabout, second_opinion
from verify.checks.methods import Inapplicable
from verify.graphs.product import Product
from verify.model.automaton import System
from verify.model.errors import InternalError, LimitReached, counted
from verify.model.lts import MOST_STATES, among
from verify.model.settings import Settings
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Remark, Verdict
from verify.semantics.communication.exhaustive import Reduced, searches
from verify.semantics.communication.following import following
from verify.semantics.communication.idle import never_firing, unfired
from verify.semantics.communication.machines import Configuration, Machines, separated
from verify.semantics.communication.wiring import Wiring
from verify.semantics.party import origin_of
from verify.semantics.peers import described

_SHARE = 100
"""This search is in Python, so it gets one in so many of `--max-states`, or `_LEAST_STATES`."""
_LEAST_STATES = 200_000
_SHORT_QUEUES = 4
"""Beyond this length, only the last graph is examined for what is stuck whatever the queues hold."""


class _Reached(NamedTuple):
    """A node of one group's graph."""

    reduced: Reduced
    node: int


def _longest_queue(end: _Reached) -> int:
    """On the run that leads there."""
    run = accumulate(end.reduced.run_to(end.node), Configuration.after, initial=end.reduced.machines.initial)
    return max(1, *(max(map(len, configuration.queues), default=0) for configuration in run))


def _unmet(system: System) -> Remark | None:
    """Why the theorem does not apply to these parties."""
    for party in system.parties:
        reasons = [
            *((f"{party.name} has a guard", step.at) for step in party.guarded),
            *((gap.reason, gap.at) for gap in party.gaps),
        ]
        for reason, at in reasons[:1]:
            return Remark(f"Multiparty compatibility does not apply, since {reason}.", (at,) if at else ())
    return None


def most_states(settings: Settings) -> int:
    return min(settings.max_states, max(settings.max_states // _SHARE, _LEAST_STATES))


def graphs(machines: Machines, settings: Settings, *, fair: bool = True) -> Iterator[Reduced]:
    """Queues may outgrow `--bound` as far as a run without a loop can fill them."""
    most_places = max(settings.bound, len({(step.machine, step.source) for step in machines.steps if step.sends}))
    return searches(machines, most_places, most_states(settings), fair=fair)


def not_exhaustive(wiring: Wiring, reduced: Reduced | None, limit: LimitReached | None) -> Inapplicable:
    """Why the last graph proves nothing, and the limit that kept the next one from being made."""
    if reduced is None:
        return Inapplicable(Remark(f"Multiparty compatibility was not decided, since {limit}"))
    machines, queue = reduced.machines, max(reduced.full, key=reduced.capacities.__getitem__)
    stuck = (reduced.graph.nodes[nodes[0]].states for nodes in reduced.unfinished)
    sends = (
        step for states in stuck for own, state in zip(machines.states, states, strict=True) for step in own[state].free
    )
    send = next((step for step in sends if step.queue == queue), None) or next(
        s for s in machines.steps if s.sends and s.queue == queue
    )
    origin = origin_of(wiring.components[machines.components[send.machine]])
    step = origin.transition(send.transition)
    way = f"With longer queues, {limit}" if limit else "Raise --bound to try longer queues."
    text = (
        f"Multiparty compatibility proves nothing, since the system is not {reduced.capacities[queue]:,}-exhaustive: "
        f"{origin.party.name} can be kept from {step.action} by a full queue. {way}"
    )
    return Inapplicable(Remark(text, step.places))


class Compatibility:
    """Raises `Inapplicable` where the theorem proves nothing. It takes only exact models, so no gap can overturn it."""

    def __init__(self, system: System, settings: Settings) -> None:
        self.system, self.settings = system, settings
        if reason := _unmet(system):
            raise Inapplicable(reason)
        self.wiring = Wiring(system, 1)
        self.groups = separated(self.wiring.network, merge=not any(party.crashed for party in system.parties))

    def progress(self) -> Verdict:
        exhaustive, doubts = [], []
        for machines in self.groups:
            reduced, limit = None, None
            try:
                for reduced in graphs(machines, self.settings):
                    if breach := self._breach(reduced, abstractly=max(reduced.capacities, default=0) <= _SHORT_QUEUES):
                        return self._starved(*breach)
            except LimitReached as error:
                limit = error
            if reduced and not reduced.unfinished:
                exhaustive.append(reduced)
            elif reduced and (breach := self._breach(reduced, abstractly=True)):
                return self._starved(*breach)
            else:
                doubts.append(not_exhaustive(self.wiring, reduced, limit))
        if doubts:
            raise doubts[0]
        return self._proved(progress.HOLDS, exhaustive, self._caveats(exhaustive))

    def deadlock(self) -> Verdict:
        """Groups of parties that share no queue are stuck together only if each can come to a stop."""
        exhaustive, doubts = [], []
        stops, faults = dict[Machines, _Reached](), dict[Machines, _Reached]()
        for machines in self.groups:
            reduced, limit = None, None
            try:
                for reduced in graphs(machines, self.settings, fair=False):
                    for stop in self._stops(reduced):
                        stops.setdefault(machines, stop)
                        if not self._is_over(stop):
                            faults.setdefault(machines, stop)
                    if machines in faults:
                        break
            except LimitReached as error:
                limit = error
            if not reduced or reduced.unfinished:
                doubts.append(not_exhaustive(self.wiring, reduced, limit))
            elif machines in stops:
                exhaustive.append(reduced)
            else:
                return self._proved(f"{self.wiring.name} is free of deadlock", [reduced])
        if faults and len(stops) == len(self.groups):
            return self._stuck(list((stops | faults).values()))
        if doubts:
            raise doubts[0]
        return self._proved(f"{self.wiring.name} is free of deadlock", exhaustive)

    def _stops(self, reduced: Reduced) -> Iterator[_Reached]:
        graph, unfinished = reduced.graph, {node for nodes in reduced.unfinished for node in nodes}
        for node, edges in enumerate(graph.edges):
            if not edges and node not in unfinished and not reduced.machines.never_stops(graph.nodes[node]):
                yield _Reached(reduced, node)

    def _is_over(self, stop: _Reached) -> bool:
        """After a crash, only a party that is left waiting makes a deadlock."""
        states, queues = stop.reduced.graph.nodes[stop.node]
        origins = (origin_of(self.wiring.components[party]) for party in stop.reduced.machines.components)
        where = [(origin.party, origin.names[state]) for origin, state in zip(origins, states, strict=True)]
        unfinished = [(party, state) for party, state in where if state not in party.final]
        if any(state in party.crashed for party, state in unfinished):
            return all(state in party.crashed or party.name in self.system.mediators for party, state in unfinished)
        return not unfinished and not any(queues)

    def _breach(self, reduced: Reduced, *, abstractly: bool) -> tuple[_Reached, Duty] | None:
        machines, nodes = reduced.machines, reduced.graph.nodes
        waits = [progress.waiting(self.wiring, party) for party in machines.components]
        states = np.array([node.states for node in nodes], np.int32)
        owed = {Duty(party, False): waits[m][states[:, m]] for m, party in enumerate(machines.components)}
        contents = np.array([[bool(queue) for queue in node.queues] for node in nodes], np.bool_)
        owed |= {Duty(queue, True): contents[:, q] for q, queue in enumerate(machines.queues)}
        movers = np.array([step.machine for step in reduced.graph.labels], np.int32)
        popped = np.array([-1 if step.sends else step.queue for step in reduced.graph.labels], np.int32)
        fulfils = {Duty(party, False): movers == m for m, party in enumerate(machines.components)}
        fulfils |= {Duty(queue, True): popped == q for q, queue in enumerate(machines.queues)}
        hopeful = among(len(nodes), [node for component in reduced.unfinished for node in component])
        watches: list[Watch] = [(duty, owed[duty], fulfils[duty]) for duty in owed]
        if found := progress.first_breach(*reduced.graph.arrays, hopeful, watches):
            return _Reached(reduced, found[0]), found[1]
        for node, *_ in sorted(reduced.unfinished, key=min)[: progress.MOST_OUTLOOKS] if abstractly else ():
            if duty := progress.lost_duty(self.wiring, machines, nodes[node]):
                return _Reached(reduced, node), duty
        return None

    def _starved(self, reached: _Reached, duty: Duty) -> Verdict:
        wiring, product, state = self._retraced([reached])
        found = progress.starved(wiring, product, state, duty)
        shortest = partial(
            progress.search,
            wiring,
            min(self.settings.max_states, tuning().loop_search if self.settings.reduce else MOST_STATES),
        )
        return self._assuming(second_opinion(found, shortest))

    def _stuck(self, stops: Sequence[_Reached]) -> Verdict:
        """A `--bound` that the user chose is kept to, since the queues may really be that short."""
        if (needed := max(map(_longest_queue, stops))) > self.settings.bound != Settings.bound:
            raise Inapplicable(Remark(f"With longer queues there is a deadlock; give --bound {needed} to see it."))
        wiring, product, state = self._retraced(stops)
        return self._assuming(roundabout(stuck_at(wiring, product, state, f"{wiring.name} can deadlock.")))

    def _retraced(self, ends: Sequence[_Reached]) -> tuple[Wiring, Product, int]:
        """The runs of some groups, one after the other, in the compiled explorer; and the state in which they end."""
        wiring = Wiring(self.system, max(map(_longest_queue, ends)))
        actions = [step.action for end in ends for step in end.reduced.run_to(end.node)]
        product = following(wiring, actions, self.settings.max_states)
        fits = product.watcher() == len(actions)
        for reduced, node in ends:
            for party, state in zip(reduced.machines.components, reduced.graph.nodes[node].states, strict=True):
                fits &= product.local(party) == state
        if not fits.any():
            raise InternalError("the explorer cannot take a run that the search for multiparty compatibility found")
        return wiring, product, int(fits.argmax())

    def _proved(self, claim: str, exhaustive: Sequence[Reduced], caveats: Sequence[Remark] = ()) -> Verdict:
        bound, states = max(each.bound for each in exhaustive), sum(len(each.graph.nodes) for each in exhaustive)
        reason = f"multiparty compatibility at bound {bound:,}, in {counted(states, 'configuration')}"
        summary = f"{claim}, with queues of any length, by {reason}."
        fields = {"states": states, "bound": bound}
        return self._assuming(Verdict(Outcome.HOLDS, summary, caveats=tuple(caveats), fields=fields))

    def _assuming(self, verdict: Verdict) -> Verdict:
        return verdict.assuming(*described(self.system, None).assumptions)

    def _caveats(self, exhaustive: Sequence[Reduced]) -> list[Remark]:
        components = self.wiring.components
        fired = [np.zeros(component.transitions, np.bool_) for component in components]
        visited: list[set[str]] = [set() for _ in components]
        for reduced in exhaustive:
            machines = reduced.machines
            kinds = set(map(machines.kind, set(reduced.graph.labels)))
            for step in machines.steps:
                party = machines.components[step.machine]
                if machines.kind(step) in kinds:
                    fired[party][step.transition] = True
                    visited[party].add(origin_of(components[party]).names[step.target])
        return [
            *never_firing(unfired(self.wiring.components, self.wiring.system.mediators, fired)),
            *progress.dead_ends(self.wiring, visited),
        ]
