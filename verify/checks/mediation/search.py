"""Decides a family of combinations at once, and finds a run that shows the outcome of each.

A combination succeeds if no run that the guards allow loses the chance to finish (the paper's Formula 1, read so
that loops may repeat), and some such run does finish and exchanges the expected messages. Without loops, that
run goes on past final states for as long as it can, so that it meets all the guards. The configurations are
explored first, without data; shortest runs are then sought among them, with it. The cost is the number of distinct
configurations and constraints, times one bit for each combination.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from verify.graphs.search import spread
from verify.model import progress
from verify.model.approximation import Promise
from verify.model.automaton import Direction, Transition
from verify.model.errors import LimitReached
from verify.model.masks import bits, union
from verify.semantics.mediation.adapter import Adapter, Edge
from verify.semantics.mediation.configurations import Configuration, LocalStep
from verify.semantics.mediation.data import NOTHING_KNOWN, Data
from verify.semantics.mediation.family import Family
from verify.semantics.party import second_instance, silently, starters

if TYPE_CHECKING:
    from verify.semantics.symbolic.paths import Knowledge

_ANY_READ = (Direction.RECEIVE, "")
"""Every interaction owes this: that some party reads a real message of another."""


class Ending(StrEnum):
    """In the order in which they are worth showing."""

    SUCCEEDS = "succeeds"
    UNKNOWN = "unknown"
    CONTRADICTION = "contradiction"
    STUCK = "stuck"
    TRAPPED = "trapped"
    """It can still move, but no longer finish."""
    UNEXCHANGED = "unexchanged"
    """It finishes only without an expected message, or without any that is read."""


class Finding(NamedTuple):
    """A run with its ending, and the names of what its guards require. After a contradiction the last move fails."""

    ending: Ending
    moves: tuple[LocalStep, ...] = ()
    names: tuple[str, ...] = ()


class _Node(NamedTuple):
    configuration: Configuration
    known: "Knowledge"
    owed: frozenset[tuple[Direction, str]]


class _Arrival(NamedTuple):
    """These combinations first came to a node from the node whose arrivals are `before`."""

    combinations: int
    length: int = 0
    before: "list[_Arrival] | None" = None
    moves: tuple[LocalStep, ...] = ()
    names: tuple[str, ...] = ()


class Trail(NamedTuple):
    """How some combinations end. Their runs are equally long, and each is traced back only when it is asked for."""

    ending: Ending
    last: _Arrival = _Arrival(0)
    limit: str = ""
    direct: bool = False
    """Whether it succeeds only by rendezvous, since storing lets a message overtake another."""

    def finding(self, combination: int) -> Finding:
        bit, arrival, way = 1 << combination, self.last, [self.last]
        while arrival.before:
            for arrival in arrival.before:  # noqa: B020  # The one that has the bit is the next to go back from.
                if arrival.combinations & bit:
                    break
            way.append(arrival)
        way.reverse()
        return Finding(self.ending, tuple([m for a in way for m in a.moves]), tuple([n for a in way for n in a.names]))


@dataclass
class _Results:
    """For each combination, the first run to the goal and the first that a contradiction cut short."""

    found: list[_Arrival] = field(default_factory=list)
    contradicted: list[_Arrival] = field(default_factory=list)
    limits: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))


class Search:
    def __init__(self, adapter: Adapter, family: Family, data: Data, expect: Collection[str], max_states: int) -> None:
        self._adapter = adapter
        self._mediation, self._family, self._data, self._max_states = adapter.mediation, family, data, max_states
        self._expected = frozenset((direction, message) for message in expect for direction in Direction) | {_ANY_READ}
        self._visited = 0
        self._leaving = cache(lambda source: self._counted(adapter.edges(source, family, reduce=True)))
        self._reached = spread(
            {self._mediation.initial: family.everyone},
            lambda source: ((edge.combinations, edge.target) for edge in self._leaving(source)),
        )
        self._entering: defaultdict[Configuration, list[tuple[Edge, Configuration]]] = defaultdict(list)
        for source in self._reached:
            for edge in self._leaving(source):
                self._entering[edge.target].append((edge, source))
        self._full = (
            f"a party may get more than {self._mediation.bound} messages ahead of its reader, and what follows "
            "depends on how many; raise --bound, or have the reader answer each."
        )

    def trails(self) -> Iterator[tuple[int, Trail]]:
        """Sets of combinations that part the family, each with how its members end."""
        initial, undecided = self._mediation.initial, self._family.everyone
        final = {c: reaching for c, reaching in self._reached.items() if self._mediation.is_final(c)}
        cut = {c: reaching for c, reaching in self._reached.items() if self._mediation.is_cut(c)}
        hopeful = self._towards(final)
        doomed = self._outside(self._towards(final | cut) if cut else hopeful)
        stuck = {c: doomed[c] & ~self._moving(c) for c in doomed}
        looping, restarting = self._family.looping(), self._restarting()
        ended = {c: reaching & (looping | ~self._moving(c)) for c, reaching in final.items()}

        def settle(arrivals: list[_Arrival], ending: Ending, among: int = -1) -> Iterator[tuple[int, Trail]]:
            nonlocal undecided
            for arrival in arrivals:
                if ending is not Ending.SUCCEEDS:
                    yield from give_up({gap: own & arrival.combinations & among for gap, own in restarting.items()})
                if combinations := arrival.combinations & undecided & among:
                    undecided &= ~combinations
                    yield combinations, Trail(ending, arrival)

        def give_up(limits: Mapping[str, int]) -> Iterator[tuple[int, Trail]]:
            nonlocal undecided
            for limit, combinations in limits.items():
                if combinations & undecided:
                    yield combinations & undecided, Trail(Ending.UNKNOWN, limit=limit)
                    undecided &= ~combinations

        def doubting(arrivals: list[_Arrival], ending: Ending, among: int) -> Iterator[tuple[int, Trail]]:
            """Gives up on those of these combinations whose run has an added step that no replay confirms."""
            for arrival in arrivals:
                yield from give_up(self._unconfirmed(Trail(ending, arrival), arrival.combinations & undecided & among))

        # A scenario with a branch that is not real does not succeed either, but any other added step may change it.
        yield from give_up(self._approximated(lambda step, is_resolved: not (is_resolved or _is_a_test(step))))
        approximated = union(self._approximated(lambda *_: True).values())
        # Where some run could finish, a run that cannot decides the verdict, so it has to be real.
        tested = approximated & hopeful.get(initial, 0)
        halting = self._seek(stuck, undecided)
        yield from doubting(halting.found, Ending.STUCK, tested)
        yield from settle(halting.found, Ending.STUCK)
        yield from settle(halting.contradicted, Ending.CONTRADICTION, doomed.get(initial, 0))
        straying = self._seek(doomed, undecided)
        yield from doubting(straying.found, Ending.TRAPPED, tested)
        yield from settle(straying.found, Ending.TRAPPED)
        yield from give_up(straying.limits)
        if cut:
            unseen = self._seek(self._outside(hopeful), undecided)
            gap = next(gap for party in self._mediation.system.parties for gap in party.dropped.values())
            yield from give_up({str(gap): union(a.combinations for a in unseen.found)})
            yield from give_up(unseen.limits)
        yield from give_up({self._full: self._unsure(final, hopeful)})
        finishing = self._seek(ended, undecided, self._expected)
        yield from doubting(finishing.found, Ending.SUCCEEDS, approximated)
        yield from settle(finishing.found, Ending.SUCCEEDS)
        yield from give_up(finishing.limits)
        yield from settle(finishing.contradicted, Ending.CONTRADICTION)
        anyhow = self._seek(ended, undecided)
        yield from settle(anyhow.found, Ending.UNEXCHANGED)
        yield from give_up(anyhow.limits)
        yield from settle([*anyhow.contradicted, *halting.contradicted], Ending.CONTRADICTION)

    def _approximated(self, counts: Callable[[Transition, bool], bool]) -> dict[str, int]:
        """The combinations that keep an added step. `counts` is told if it is a branch which scenarios resolve."""
        doubts: defaultdict[str, int] = defaultdict(int)
        for party, protocol in enumerate(self._mediation.protocols):
            for number, step in enumerate(protocol.steps) if protocol.party.added else ():
                if step.added and counts(step, step.added.promise is not Promise.NOTHING and number in protocol.choice):
                    doubts[str(step.added)] |= self._family.keeping(party, number)
        return doubts

    def _restarting(self) -> dict[str, int]:
        """The combinations in which a message is left over for good that would start another instance of a process."""
        mediation, found = self._mediation, defaultdict[str, int](int)
        gaps = {
            queue: str(second_instance(protocol.party, protocol.steps[number]))
            for party, protocol in enumerate(mediation.protocols)
            for first in [starters(protocol.party)]
            for number, queue in mediation.store.read[party].items()
            if protocol.steps[number] in first
        }
        dormant = [silently(party, party.initial) for party in mediation.system.parties]
        for source in self._reached if gaps and not self._adapter.direct else ():
            for edge in self._leaving(source):
                move, is_send = edge.move, mediation.transition(edge.move).sends
                touched = [] if move.invented else mediation.store.touched[move.party][move.step]
                for queue in gaps.keys() - set(edge.target.stored):
                    reader = mediation.store.queues[queue].reader
                    unread = source.stored.count(queue) + (queue in touched) * (1 if is_send else -1)
                    if unread > 0 and edge.target.states[reader] not in dormant[reader]:
                        found[gaps[queue]] |= edge.combinations & self._reached[source]
        return found

    def _unconfirmed(self, trail: Trail, combinations: int) -> dict[str, int]:
        doubts: defaultdict[str, int] = defaultdict(int)
        for combination in bits(combinations):
            moves = trail.finding(combination).moves
            if trail.ending is Ending.TRAPPED:
                gap = self._data.replays.first_gap(moves)
            else:
                variants = self._family.variants[combination].tolist()
                gap = self._data.replays.doubt(self._adapter, variants, moves)
            if gap:
                doubts[str(gap)] |= 1 << combination
        return doubts

    def _outside(self, region: Mapping[Configuration, int]) -> dict[Configuration, int]:
        return {c: others for c, reaching in self._reached.items() if (others := reaching & ~region.get(c, 0))}

    def _moving(self, source: Configuration) -> int:
        return union(edge.combinations for edge in self._leaving(source))

    def _counted(self, edges: list[Edge]) -> list[Edge]:
        self._visited += 1
        if self._visited > self._max_states:
            raise LimitReached(f"the interactions have more than {self._max_states:,} states; raise --max-states.")
        if not self._visited % 4096:
            progress.tick("mediating", self._visited)
        return edges

    def _towards(
        self, goal: Mapping[Configuration, int], usable: Callable[[Edge], bool] = bool
    ) -> dict[Configuration, int]:
        """The combinations in which each configuration can reach the goal."""
        return spread(
            goal, lambda c: ((edge.combinations, source) for edge, source in self._entering[c] if usable(edge))
        )

    def _unsure(self, final: Mapping[Configuration, int], hopeful: Mapping[Configuration, int]) -> int:
        """The combinations whose finishing rests on a guess about an overfull queue.

        More messages disable nothing but inventions. So a way to finish is real if it always guesses that the queue
        is short, and invents nothing after its first guess.
        """
        if not any(edge.guess for edges in self._entering.values() for edge, _ in edges):
            return 0
        unaided = self._towards(final, lambda edge: edge.guess != "long" and not edge.move.invented)
        sure = self._towards(unaided, lambda edge: not edge.guess)
        return union(reaching & hopeful.get(c, 0) & ~sure.get(c, 0) for c, reaching in self._reached.items())

    def _seek(
        self, goal: Mapping[Configuration, int], wanted: int, owed: frozenset[tuple[Direction, str]] = frozenset()
    ) -> _Results:
        """Breadth first, through the runs that the guards allow, until each wanted combination is at its goal."""
        results, contradicted = _Results(), 0
        useful = self._towards({c: combinations & wanted for c, combinations in goal.items()})
        start = _Node(self._mediation.initial, NOTHING_KNOWN, owed)
        wanted &= useful.get(start.configuration, 0)
        seen, level = {start: wanted}, {start: [_Arrival(wanted)]}
        length = -1
        while level and wanted:
            current, level, length = level, {}, length + 1
            for node, arrivals in current.items():
                source, here = node.configuration, wanted & union(arrival.combinations for arrival in arrivals)
                if not node.owed and (there := here & goal.get(source, 0)):
                    results.found.append(_Arrival(there, length, arrivals))
                    wanted &= ~there
                    here &= ~there
                for edge in self._counted(self._leaving(source)):
                    if not (taking := here & edge.combinations & useful.get(edge.target, 0)):
                        continue
                    try:
                        after = self._after(node, edge)
                    except LimitReached as limit:
                        results.limits[str(limit)] |= taking
                        continue
                    if taking := taking & ~(contradicted if after is None else seen.get(after, 0)):
                        names = tuple(r.name for r in self._data.requirements(source, edge.move) if not r.is_fact)
                        arrival = _Arrival(taking, length + 1, arrivals, (edge.move,), names)
                        if after is None:
                            contradicted |= taking
                            results.contradicted.append(arrival)
                        else:
                            seen[after] = seen.get(after, 0) | taking
                            level.setdefault(after, []).append(arrival)
        return results

    def _after(self, node: _Node, edge: Edge) -> _Node | None:
        known = self._data.after(node.known, node.configuration, edge.move, edge.target)
        if known is None:
            return None
        if self._mediation.is_overfull(edge.target):
            raise LimitReached(self._full)
        action = self._mediation.transition(edge.move).action
        owed = node.owed - {(action.direction, action.message)} if action and node.owed else node.owed
        if _ANY_READ in owed and not edge.move.invented and self._mediation.queue_of(edge.move) is not None:
            owed -= {_ANY_READ}
        return _Node(edge.target, known, owed)


def _is_a_test(step: Transition) -> bool:
    """Whether it is a branch in the control flow of a process, of which only the condition is approximated."""
    return bool(step.activity and step.added and step.added.promise is not Promise.NOTHING)
