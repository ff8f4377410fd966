"""All the runs of the interpreter, as a graph, and what they prove."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import networkx as nx

from verify.graphs.search import closure
from verify.notations.bpel.interpreter.network import Configuration, Network, Step, Thread
from verify.notations.bpel.interpreter.terms import Phase
from verify.text import xml

_REPEATING = ("while", "repeatUntil", "onAlarm")


class Runs:
    """A state is *open* if steps from it were not followed, so that nothing is known of what it leads to.

    `edges[n]` has the steps of state `n`, each with the number of its target.
    """

    def __init__(self, network: Network, most_states: int) -> None:
        self.network = network
        self.states = [network.initial()]
        self.edges: list[list[tuple[Step, int]]] = []
        self.open: set[int] = set()
        numbers = {self.states[0]: 0}
        for number, state in enumerate(self.states):
            self.edges.append([])
            if len(self.states) > most_states:
                self.open.add(number)
                continue
            for step in self._steps(state):
                if step.after is None or not self.follows(step):
                    self.open.add(number)
                    continue
                if (target := numbers.setdefault(step.after, len(self.states))) == len(self.states):
                    self.states.append(step.after)
                self.edges[number].append((step, target))

    def follows(self, step: Step) -> bool:
        return not step.is_doubtful

    def _steps(self, state: Configuration) -> list[Step]:
        """An instance with one thread, which is about to move silently, goes first, as no other can tell."""
        threads = self.network.threads(state)
        for thread in threads:
            is_alone = sum(other.instance is thread.instance for other in threads) == 1
            if is_alone and self._is_inner(thread) and (steps := list(self.network.steps(state, thread.__eq__))):
                return steps
        return list(self.network.steps(state))

    def _is_inner(self, thread: Thread) -> bool:
        task = thread.task
        is_message = task.phase in (Phase.RUN, Phase.INPUT) and task.element in self.network.routes.operations
        return not is_message and xml.name(task.element) not in _REPEATING

    @cached_property
    def ends(self) -> list[int]:
        return [number for number, edges in enumerate(self.edges) if not edges and number not in self.open]

    @property
    def crashes(self) -> set[str]:
        return {fault for state in self.states for _, fault in state.crashes}

    def is_final(self, number: int) -> bool:
        return self.states[number].is_at_rest and not self.states[number].crashes

    @property
    def can_deadlock(self) -> bool:
        return any(not self.states[number].is_at_rest for number in self.ends)

    @property
    def can_fail_to_finish(self) -> bool:
        before: list[list[int]] = [[] for _ in self.states]
        for source, edges in enumerate(self.edges):
            for _, target in edges:
                before[target].append(source)
        hopeful = closure([*self.open, *filter(self.is_final, range(len(self.states)))], before.__getitem__)
        return bool(self.crashes) or len(hopeful) < len(self.states)

    @property
    def sent(self) -> set[str]:
        return {message for edges in self.edges for step, _ in edges for message in sends(step)}

    def without(self, message: str, starts: Sequence[int] = (0,)) -> dict[int, int | None]:
        """The states that are reached without sending the message."""
        return closure(starts, lambda n: (target for step, target in self.edges[n] if message not in sends(step)))

    def can_avoid(self, message: str, starts: Sequence[int] = (0,)) -> bool:
        """Whether some maximal run from one of these states never sends it."""
        reached = self.without(message, starts)
        if not reached.keys().isdisjoint(self.ends):
            return True
        graph = nx.DiGraph((n, target) for n in reached for step, target in self.edges[n] if message not in sends(step))
        return not nx.is_directed_acyclic_graph(graph)

    def after(self, message: str) -> list[int]:
        return [target for edges in self.edges for step, target in edges if message in sends(step)]

    def can_send_first(self, message: str, other: str) -> bool:
        return any(message in sends(step) for number in self.without(other) for step, _ in self.edges[number])

    def has_trace_beyond(self, other: "Runs", *, before_crash: bool = False) -> bool:
        """Whether it has a sequence of messages that the other surely lacks, perhaps only before that can crash."""
        excused = other.open | {n for n, state in enumerate(other.states) if before_crash and state.crashes}

        def settled(states: Iterator[int]) -> frozenset[int]:
            return frozenset(closure(states, lambda n: (target for step, target in other.edges[n] if not step.events)))

        def successors(pair: tuple[int, frozenset[int]]) -> Iterator[tuple[int, frozenset[int]]]:
            number, matches = pair
            if not matches:
                raise LookupError
            for step, target in self.edges[number] if matches.isdisjoint(excused) else ():
                alike = (t for n in matches for one, t in other.edges[n] if _label(one) == _label(step))
                yield target, settled(alike) if step.events else matches

        with suppress(LookupError):
            closure([(0, settled(iter([0])))], successors)
            return False
        return True


def sends(step: Step) -> list[str]:
    return [event.message for event in step.events if event.is_send]


def _label(step: Step) -> list[tuple[bool, str]]:
    return [(event.is_send, event.message) for event in step.events]
