"""The adaptation logic of a successful interaction: an adapter that sees only messages.

For scenarios without loops this is the paper's Algorithm 1: a flow with the mirror image of each scenario, and links
from where a message comes in to where it is passed on or needed. Its switches between a mock-up and the real message
have placeholders for conditions; here the run that succeeded decides them, so the adapter can be executed.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from operator import itemgetter
from typing import TYPE_CHECKING

import networkx

from verify.graphs.search import closure, explore, grouped
from verify.model.adaptation import Activity, Adaptation, Flow, Machine, Slot
from verify.model.automaton import Action, Party, System, Transition
from verify.model.errors import LimitReached
from verify.semantics.mediation.configurations import Configuration, Invention, LocalStep
from verify.semantics.mediation.controller import MOST_STATES, TOO_LARGE, Controller, mirror
from verify.semantics.mediation.data import NOTHING_KNOWN, Data
from verify.semantics.mediation.runs import Conversation

if TYPE_CHECKING:
    from verify.semantics.symbolic.paths import Knowledge

_Node = tuple[Configuration, "Knowledge"]


def as_guarded(run: Conversation, data: Data) -> Conversation:
    """Without the guarded transitions that no real run takes, which would come alive once the guards are left out."""
    mediation = run.mediation
    untaken = {move for move in run.repertoire if mediation.transition(move).guard}
    untaken -= {LocalStep(move.party, move.step) for move in run.moves}

    def onwards(node: _Node) -> Iterator[tuple[None, _Node]]:
        source, known = node
        for edge in run.edges(source) if untaken else ():
            if (after := data.after(known, source, edge.move, edge.target)) is not None:
                if mediation.is_overfull(edge.target):
                    raise LimitReached(TOO_LARGE)
                untaken.discard(LocalStep(edge.move.party, edge.move.step))
                yield None, (edge.target, after)

    try:
        explore([(mediation.initial, NOTHING_KNOWN)], onwards, MOST_STATES, TOO_LARGE)
    except LimitReached:
        return run
    return Conversation(run.adapter, run.variants, run.moves, untaken)


def adaptation(run: Conversation) -> Adaptation:
    return _flow(run) if run.is_straight else Controller(run).machine()


def mediated_system(run: Conversation, logic: Adaptation, most: int = MOST_STATES) -> System:
    """The scenarios around the adapter, as in the paper's Formula 1: the guards are taken to hold.

    Raises `LimitReached` if a flow has more than `most` states.
    """
    adapter = _party(run.mediation.adapter_name, logic if isinstance(logic, Machine) else _interleaved(logic, most))
    return System((*(_scenario(run, party) for party in range(len(run.variants))), adapter))


def _scenario(run: Conversation, number: int) -> Party:
    mediation, protocol = run.mediation, run.mediation.protocols[number]
    party = protocol.party
    reached = closure([party.initial], lambda state: (protocol.steps[step].target for step in run.kept(number, state)))
    steps = []
    for move in (LocalStep(number, step) for step in run.kept(number) if protocol.steps[step].source in reached):
        step = mediation.transition(move)
        action = step.action and Action(step.action.direction, step.action.message, mediation.adapter_name)
        steps.append(Transition(step.source, step.target, None if mediation.is_private(move) else action, at=step.at))
    states = {state: at for state, at in party.states.items() if state in reached}
    return Party(party.name, states, party.initial, party.final.intersection(reached), steps)


def _flow(run: Conversation) -> Flow:
    mediation = run.mediation
    moves = {position: move for position, move in enumerate(run.moves) if not mediation.is_private(move)}
    slots: dict[int, Slot] = {}
    made: Counter[str] = Counter()
    for position, move in moves.items():
        if position in run.senders and not move.invented:
            slots[position] = slots[run.senders[position]]
        else:
            made[message := mediation.message(move)] += 1
            slots[position] = Slot(message, made[message])
    order: networkx.DiGraph[int] = networkx.DiGraph()
    for party, own in grouped(moves, lambda position: moves[position].party).items():
        order.add_edges_from(_own_order(run, party, own))
    order.add_edges_from(_links(run, moves))
    index = {position: number for number, position in enumerate(moves)}
    activities = [mirror(mediation, move, slots[position]) for position, move in moves.items()]
    return Flow(activities, sorted((index[before], index[after]) for before, after in order.edges))


def _own_order(run: Conversation, party: int, positions: Sequence[int]) -> Iterable[tuple[int, int]]:
    """The order of a party's activities, which in a BPEL flow is partial."""
    concurrent = run.mediation.dependencies(party).concurrent
    if not run.mediation.dependencies(party).side_by_side:
        return pairwise(positions)
    ordered = ((a, b) for a, b in combinations(positions, 2) if not concurrent(run.moves[a].step, run.moves[b].step))
    return list(networkx.transitive_reduction(networkx.DiGraph(ordered)).edges)


def _links(run: Conversation, moves: dict[int, LocalStep]) -> Iterator[tuple[int, int]]:
    """A message is passed on after it came (line 36), and what needs a mocked one waits for the real one (line 29).
    An acknowledgement waits for its message."""
    mediation = run.mediation
    mockups: dict[tuple[int, str], int] = {}
    first_sent: dict[str, int] = {}
    for position, move in moves.items():
        message = mediation.message(move)
        for (party, mocked), mockup in mockups.items():
            if party == move.party and run.family.needing(party, move.step, mocked):
                yield run.senders[mockup], position
        mockups.pop((move.party, message), None)
        if run.is_send(move):
            first_sent.setdefault(message, position)
        elif move.invented is Invention.MOCKUP:
            mockups[move.party, message] = position
        elif move.invented is Invention.ACKNOWLEDGEMENT:
            yield first_sent[mediation.acknowledgements[message]], position
        elif not move.invented:
            yield run.senders[position], position


def _interleaved(flow: Flow, most: int) -> Machine:
    before, after = (grouped(flow.order, itemgetter(end)) for end in (1, 0))

    def offers(state: tuple[int, tuple[int, ...]]) -> Iterator[tuple[Activity, tuple[int, tuple[int, ...]]]]:
        """A state is the activities that are done, as bits, and those that are ready."""
        for number in state[1]:
            done = state[0] | 1 << number
            freed = (n for _, n in after.get(number, ()) if all(done >> first & 1 for first, _ in before[n]))
            yield flow.activities[number], (done, tuple(sorted({*state[1], *freed} - {number})))

    ready = tuple(number for number in range(len(flow.activities)) if number not in before)
    table = explore([(0, ready)], offers, most, TOO_LARGE).edges
    return Machine(table, frozenset(state for state, row in enumerate(table) if not row))


def _party(name: str, machine: Machine) -> Party:
    steps = [
        Transition(str(state), str(target), Action(activity.direction, activity.slot.message, activity.partner))
        for state, offers in enumerate(machine.offers)
        for activity, target in offers
    ]
    states = dict.fromkeys(map(str, range(len(machine.offers))))
    return Party(name, states, "0", frozenset(map(str, machine.final)), steps)
