"""The adaptation logic for scenarios with loops, which the paper's Algorithm 1 does not cover.

It is a state machine that tracks the configurations which fit the messages it has seen: a subset construction.
It passes a message on as soon as it knows that its partner is ready for it, and otherwise listens.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise
from math import inf
from operator import or_

import networkx

from verify.graphs.search import closure, explore, grouped
from verify.model.adaptation import Activity, Machine, Slot
from verify.model.automaton import Direction
from verify.semantics.mediation.adapter import Edge
from verify.semantics.mediation.configurations import Configuration, LocalStep, Mediation
from verify.semantics.mediation.runs import Conversation

MOST_STATES = 200_000
TOO_LARGE = f"the adapter has more than {MOST_STATES:,} states, which is too many to write."

_View = frozenset[Configuration]
"""The configurations that the adapter cannot tell apart."""


def mirror(mediation: Mediation, move: LocalStep, slot: Slot) -> Activity:
    """The adapter's side of a move. In BPEL a request and its response have one name, and the request is first."""
    protocol, step = mediation.protocols[move.party], mediation.transition(move)
    assert step.action
    response = bool(step.activity) and protocol.first_uses[step.action.message] is not step.action.direction
    return Activity(protocol.name, step.action.direction.opposite, slot, move.invented or "", response)


class Controller:
    """A queue is a row of slots, oldest first. When a row is full, a further message is dropped if its reader can
    never come to it, and otherwise has to wait."""

    def __init__(self, run: Conversation) -> None:
        self._mediation = mediation = run.mediation
        self._kept = run.kept
        receives = grouped((m for m in run.repertoire if not run.is_send(m)), mediation.queue_of)
        self._enough = {
            queue: inf if any(mediation.protocols[m.party].repeats(m.step) for m in moves) else len(moves)
            for queue, moves in receives.items()
        }
        """How many instances of each queue can be read at most."""
        self._edges = cache(lambda c: list(self._storable(run.edges(c))))
        reached = closure([mediation.initial], lambda c: (edge.target for edge in self._edges(c)))
        backwards = networkx.DiGraph((edge.target, c) for c in reached for edge in self._edges(c))
        final = set(filter(mediation.is_final, reached))
        backwards.add_nodes_from(final)
        self._distance = networkx.multi_source_dijkstra_path_length(backwards, final)
        self._slots: dict[tuple[str, int | None, int], Slot] = {}
        self._made: Counter[str] = Counter()

    def machine(self) -> Machine:
        graph = explore([self._view([self._mediation.initial])], self._offers, MOST_STATES, TOO_LARGE)
        views, offers = graph.nodes, graph.edges
        return Machine(offers, frozenset(n for n, view in enumerate(views) if any(map(self._mediation.is_final, view))))

    def _storable(self, edges: Iterable[Edge]) -> Iterator[Edge]:
        trimmed = (edge._replace(target=self._trimmed(edge.target)) for edge in edges)
        return (edge for edge in trimmed if not self._mediation.is_overfull(edge.target))

    def _trimmed(self, configuration: Configuration) -> Configuration:
        """One instance is kept even if it will not be read, since a need may wait for it."""
        counts = Counter(configuration.stored).items()
        return configuration._replace(stored=tuple(q for q, n in counts for _ in range(self._room(q, n))))

    def _room(self, queue: int, wanted: int) -> int:
        return int(min(wanted, self._enough.get(queue, 1)))

    def _view(self, configurations: Iterable[Configuration]) -> _View:
        is_private = self._mediation.is_private
        return frozenset(closure(configurations, lambda c: (e.target for e in self._edges(c) if is_private(e.move))))

    def _offers(self, view: _View) -> list[tuple[Activity, _View]]:
        """Deliver a message that is sure to be taken, the one nearest to finishing first; otherwise offer all.

        A process listens, and makes the first send on offer if nothing comes. So the sends that are then sure to be
        taken come first.
        """
        mediation = self._mediation
        resting = {c for c in view if not any(mediation.is_private(edge.move) for edge in self._edges(c))}
        visible = [(c, edge) for c in view for edge in self._edges(c) if not mediation.is_private(edge.move)]
        visible.sort(key=lambda pair: (self._distance.get(pair[1].target, inf), *pair[1].move[:2]))
        stored = reduce(or_, (Counter(c.stored) for c in view))
        options = grouped(visible, lambda pair: self._activity(pair[1].move))
        takers = {a: {c for c, _ in same} for a, same in options.items() if a.direction is Direction.SEND}
        receives = [activity for activity in options if activity not in takers]
        quiet = resting.difference(c for activity in receives for c, _ in options[activity])
        chosen = [*receives, *sorted(takers, key=lambda activity: not quiet <= takers[activity])]
        if sure := next((activity for activity in takers if resting <= takers[activity]), None):
            # A partner that may take a silent step towards this message may as well send instead.
            rivals = (a for a in receives if a.partner == sure.partner)
            chosen = [*(a for a in rivals if any(c not in takers[sure] for c, _ in options[a])), sure]
        offers = []
        for activity in chosen:
            _, edge = options[activity][0]
            after = self._view(self._outcomes(view, edge.move))
            offers.append((replace(activity, copies=self._copies(activity, edge, stored)), after))
        return offers

    def _outcomes(self, view: _View, seen: LocalStep) -> Iterator[Configuration]:
        """All that may have happened: a party also takes an invention where the rules would not have made one."""
        mediation = self._mediation
        for configuration in view:
            for step in self._kept(seen.party, configuration.states[seen.party]):
                move = seen._replace(step=step)
                if not mediation.is_private(move) and self._activity(move) == self._activity(seen):
                    yield self._trimmed(mediation.after(configuration, move))

    def _activity(self, move: LocalStep) -> Activity:
        queue = None if move.invented else self._mediation.queue_of(move)
        return mirror(self._mediation, move, self._slot(self._mediation.message(move), queue, 0))

    def _copies(self, activity: Activity, edge: Edge, stored: Counter[int]) -> tuple[tuple[Slot, Slot], ...]:
        message, queues = activity.slot.message, self._mediation.store.touched[edge.move.party][edge.move.step]
        if activity.direction is Direction.RECEIVE:
            roomy = (queue for queue in queues if self._room(queue, stored[queue] + 1) > stored[queue])
            return tuple((activity.slot, self._slot(message, queue, stored[queue])) for queue in roomy)
        waiting = range(0 if activity.invented else stored[queues[0]])
        return tuple(
            (later, earlier) for earlier, later in pairwise(self._slot(message, queues[0], n) for n in waiting)
        )

    def _slot(self, message: str, queue: int | None, position: int) -> Slot:
        """With no queue, the slot in which a message arrives or is invented."""
        if (message, queue, position) not in self._slots:
            self._made[message] += 1
            self._slots[message, queue, position] = Slot(message, self._made[message])
        return self._slots[message, queue, position]
