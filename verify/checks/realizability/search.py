"""Compares the projections with the protocol run by run, for protocols that validity does not decide.

Where two roles may each send first, realizability is undecidable (Lohrey, 2003). The projections are searched as for
multiparty compatibility. Beside each run goes the set of places at which the protocol may be, each with the steps that
the roles still owe to get there. Leaving such places out can only lose a proof.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from verify.checks.interaction.multiparty import graphs, most_states
from verify.checks.realizability.runs import Half, allows, both_halves
from verify.graphs.search import explore
from verify.model.automaton import Party, System, Transition
from verify.model.errors import LimitReached
from verify.model.protocol import GlobalProtocol, Interaction
from verify.model.settings import Settings
from verify.semantics.communication.exhaustive import Reduced
from verify.semantics.communication.machines import LocalStep, separated
from verify.semantics.communication.wiring import Wiring
from verify.semantics.party import origin_of

_STOPPED = "stopped"
_MOST_CANDIDATES = 20


class Departure(NamedTuple):
    """A run that the protocol does not have. If it `ends`, it only stops too early."""

    run: Sequence[Half]
    ends: bool


class _Place(NamedTuple):
    node: int
    owed: tuple[tuple[Interaction, ...], ...]


_Pair = tuple[int, frozenset[_Place]]
"""A node of the projections' graph, and the places at which the protocol may then be."""


def departure(protocol: GlobalProtocol, system: System, settings: Settings) -> Departure | None:
    """None if every run of the projections is one of the protocol. Raises `LimitReached` if that stays open."""
    wiring = Wiring(replace(system, parties=tuple(map(_stoppable, system.parties))), 1)
    (machines,) = separated(wiring.network, merge=False)
    for reduced in graphs(machines, settings):
        comparison = _Comparison(protocol, wiring, reduced, settings)
        runs = comparison.suspects()
        if found := next((each for each in runs if not allows(protocol, each.run, whole=each.ends)), None):
            return found
        if comparison.agrees and not reduced.unfinished:
            return None
    if reduced.unfinished:
        raise LimitReached(
            f"a send met a full queue at bound {max(reduced.capacities):,}; raise --bound to search further."
        )
    raise LimitReached(f"one role can be over {comparison.most_owed} steps behind another; raise --bound to follow it.")


def _stoppable(party: Party) -> Party:
    """A party that may finish or send first says which, so that no end of a run is passed over."""
    optional = [state for state in party.states if state in party.final and party.leaving[state]]
    stops = [Transition(s, _STOPPED, None) for s in optional if any(step.sends for step in party.leaving[s])]
    states, final = {**party.states, _STOPPED: None}, party.final | {_STOPPED}
    return replace(party, states=states, final=final, transitions=[*party.transitions, *stops])


class _Comparison:
    def __init__(self, protocol: GlobalProtocol, wiring: Wiring, reduced: Reduced, settings: Settings) -> None:
        self.protocol, self.wiring, self.reduced = protocol, wiring, reduced
        self.roles = {role: number for number, role in enumerate(protocol.roles)}
        self.most_owed = 2 * max(settings.bound, reduced.bound) + min(len(protocol.leaving), 2 * settings.bound)
        self.most = most_states(settings)
        self.half, self.after = cache(self._half), cache(self._after)
        self.agrees = False

    def suspects(self) -> Iterator[Departure]:
        """The shortest runs for which no place of the protocol was found. If there is none, it `agrees`."""
        edges = self.reduced.graph.edges

        def successors(pair: _Pair) -> Iterator[tuple[Half | None, _Pair]]:
            node, places = pair
            for step, target in edges[node] if places else ():
                half = self.half(step)
                after = frozenset(p for each in places for p in self.after(each, half)) if half else places
                yield half, (target, after)

        start = _Place(self.protocol.initial, ((),) * len(self.roles))
        graph = explore([(0, frozenset([start]))], successors, self.most)
        wrong = [pair for pair in graph.nodes if not pair[1] or self._ends_early(*pair)]
        self.agrees = not wrong
        for pair in wrong[:_MOST_CANDIDATES]:
            yield Departure(list(filter(None, graph.path_to(pair))), ends=bool(pair[1]))

    def _ends_early(self, node: int, places: frozenset[_Place]) -> bool:
        states, queues = self.reduced.graph.nodes[node]
        is_final = not any(queues) and all(final[state] for final, state in zip(self.wiring.final, states, strict=True))
        return is_final and not any(place.node in self.protocol.final and not any(place.owed) for place in places)

    def _half(self, step: LocalStep) -> Half | None:
        origin = origin_of(self.wiring.components[step.machine])
        role, action = origin.party.name, origin.transition(step.transition).action
        if not action or not action.peer:
            return None
        sender, receiver = (role, action.peer) if step.sends else (action.peer, role)
        return Half(role, Interaction(sender, receiver, action.message, action.parameters))

    def _after(self, start: _Place, half: Half) -> list[_Place]:
        """The protocol goes on just as far as the role's next step."""
        role = self.roles[half.role]

        def successors(place: _Place) -> Iterator[tuple[None, _Place]]:
            for edge in () if place.owed[role] else self.protocol.leaving[place.node]:
                owed = list(place.owed)
                for name, interaction in both_halves([edge]):
                    owed[self.roles[name]] += (interaction,)
                if max(map(len, owed)) <= self.most_owed:
                    yield None, _Place(edge.target, tuple(owed))

        return [
            _Place(node, (*owed[:role], owed[role][1:], *owed[role + 1 :]))
            for node, owed in explore([start], successors, self.most).nodes
            if owed[role][:1] == (half.interaction,)
        ]
