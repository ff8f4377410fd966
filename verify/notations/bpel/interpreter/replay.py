"""Replays a run of the model in the user's own files, with real messages.

The interpreter must send and receive the run's messages in its order, at its activities, and end as it claims. In
between it must take the branches, ring the alarms and raise the faults that the run shows. Other silent steps and data
from outside are searched for, starting from the run's own values.
"""

import heapq
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import NamedTuple

from verify.model.automaton import Claim, Direction, Ending, Finding, Firing, Replayed, System
from verify.model.guards import Value
from verify.model.progress import spend
from verify.model.source import Source, Span
from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.activities import HAZARDS
from verify.notations.bpel.interpreter.contents import Content, facts_of, texts_at
from verify.notations.bpel.interpreter.expressions import prepared
from verify.notations.bpel.interpreter.network import Configuration, Event, Network, Step, Thread
from verify.notations.bpel.interpreter.process import Process, attribute, own_text
from verify.notations.bpel.interpreter.routes import Routes, by_operation
from verify.notations.bpel.interpreter.world import Fact, Outside
from verify.notations.bpel.project.wsdl import Definitions
from verify.text import xml

EFFORT = 4000
"""How many steps one search may try, beyond a few for each step of the run."""
_CHEAPER = 8
"""How many times less is spent on a second opinion."""
_SECOND_THOUGHT = 4
"""Another way on from a point ranks like so many silent steps."""
_MOST_CONSTANTS = 12
_WORK_PER_STEP = 400

Contents = Callable[[str, Mapping[str, Value]], Content]
"""What the values of a message's fields say of its XML."""


class Replayer:
    """The hook of a `System`. The files are read again only once a run is to be replayed."""

    def __init__(
        self,
        files: Sequence[tuple[Source, Definitions]],
        system: System,
        contents: Contents,
        *,
        closed: Collection[str] = (),
        allowed: Collection[str] = (),
        effort: int = EFFORT,
    ) -> None:
        self.files, self.system, self.contents = files, system, contents
        self.closed, self.allowed, self.effort = closed, allowed, effort

    def __call__(self, claim: Claim) -> Replayed:
        names = {process.name for process in self.processes}
        if any(firing.party not in names for firing in claim.firings):
            return Replayed(Finding.CANNOT_TELL)
        outcomes = {firing.transition.outcome for firing in claim.firings}
        actions = (firing.transition.action for firing in claim.firings)
        reports = any(action and "_fault" in action.message and action.peer in names for action in actions)
        hazards = [name for name in HAZARDS if name in outcomes]
        parts = self._parts if "uninitializedVariable" in hazards else ()
        outside = Outside(*self._constants, hazards, reports, most_instances=16, parts=parts)
        network = Network(self.processes, self._routes, outside, claim.queues)
        has_values = any(firing.values for firing in claim.firings)
        first = _Search(self, network, claim, is_pinned=has_values).result()
        if claim.is_exact and (first.finding is not Finding.REFUTED or self._has_idle_alarms):
            return Replayed(first.finding if first.finding is Finding.CONFIRMED else Finding.CANNOT_TELL)
        if first.finding is Finding.CONFIRMED or not has_values:
            return first
        return _Search(self, network, claim, is_pinned=False).result()

    @cached_property
    def _parts(self) -> set[str]:
        """All that the processes name."""
        elements = [element for process in self.processes for element in process.elements]
        texts = (text for e in elements for text in (own_text(e), attribute(e, "condition", "expression")))
        uses = (use for text in texts if text for use in prepared(text, {}).uses)
        return {*(use.variable.partition(".")[2] for use in uses), *(attribute(e, "part") for e in elements)} - {""}

    @cached_property
    def _has_idle_alarms(self) -> bool:
        """The model lets no such alarm ring early, and the interpreter does."""
        return any(e.get("{urn:verify:adapter}idle") for process in self.processes for e in process.elements)

    @cached_property
    def processes(self) -> list[Process]:
        return [Process(xml.read(source), definitions) for source, definitions in self.files]

    @cached_property
    def ways(self) -> dict[str, dict[tuple[int, int] | None, set[xml.Element]]]:
        """By process and position, each element that is in a flow, with those around it."""
        return {
            process.name: {
                _position(process.document.at(element)): {element, *element.iterancestors()}
                for flow in process.root.iter("{*}flow")
                for element in flow.iter("*")
            }
            for process in self.processes
        }

    @cached_property
    def _routes(self) -> Routes:
        """Who talks to whom is taken from the system, so that options and deployment descriptors count."""
        routes = by_operation(self.processes, self.closed)
        peers, operations = dict(routes.peers), dict(routes.operations)
        parties, names = {party.name: party for party in self.system.parties}, [p.name for p in self.processes]
        for process in (process for process in self.processes if process.name in parties):
            places = {_position(process.document.at(activity)): activity for activity in process.messaging}
            found: dict[xml.Element, dict[str, None]] = {}
            for step in parties[process.name].transitions:
                if step.action and (activity := places.get(_position(step.at))) is not None:
                    is_process = step.action.peer in names and step.action.peer not in self.system.environment
                    found.setdefault(activity, {})[str(step.action.peer) if is_process else ""] = None
                    is_send = step.action.direction is Direction.SEND
                    if is_send == (xml.name(activity) in ("invoke", "reply")):
                        fault = attribute(activity, "faultName").rpartition(":")[2]
                        operations[activity] = step.action.message.removesuffix(f"_{fault}" if fault else "")
            peers.update(found)
        return Routes(peers, operations, names)

    @cached_property
    def _constants(self) -> tuple[list[float], list[str]]:
        """A value may be tested far from where it is first read, so those near any constant are worth trying."""
        elements = (element for process in self.processes for element in process.elements)
        texts = (text for e in elements for text in (own_text(e), attribute(e, "condition", "transitionCondition")))
        expressions = [prepared(text, {}) for text in texts if text]
        constants = list(dict.fromkeys(n for expression in expressions for n in expression.numbers))[:_MOST_CONSTANTS]
        strings = list(dict.fromkeys(text for expression in expressions for text in expression.strings))
        near = (constant + offset for offset in (0, 1, -1, 2, -2) for constant in constants)
        return list(dict.fromkeys((1, 0, 2, 3, *near, -1, 0.5))), [*strings[:_MOST_CONSTANTS], "other"]


class _Point(NamedTuple):
    """`position` counts the messages and outcomes of the run that are behind."""

    configuration: Configuration
    position: int


class _Search:
    """Best first: the further along the run the better, and then the fewer silent steps since its last message.

    One step can have hundreds of outcomes, and the first often serves, so they are made one at a time. The branches of
    a flow that lie beside the next message move only once the others have got nowhere.
    """

    def __init__(self, replayer: Replayer, network: Network, claim: Claim, *, is_pinned: bool) -> None:
        self.replayer, self.network, self.claim, self.is_pinned = replayer, network, claim, is_pinned
        self.visible = [n for n, one in enumerate(claim.firings) if one.transition.action or one.transition.outcome]
        self.script = [claim.firings[index] for index in self.visible]
        self.loop = sum(index < (claim.loop or 0) for index in self.visible) if claim.ending is Ending.LOOP else None
        self.parents: dict[_Point, tuple[_Point, Step] | None] = {}
        self.is_exhaustive, self.tried = True, 0

    def result(self) -> Replayed:
        queue: list[tuple[int, bool, int, int, _Point, Iterator[tuple[Step, _Point]]]] = []
        order, effort = count(), self.replayer.effort + 50 * len(self.claim.firings)

        def arrive(point: _Point, behind: int, cost: int) -> bool:
            """Whether the run can end here."""
            for is_aside in (False, True):
                heapq.heappush(queue, (behind, is_aside, cost, next(order), point, self._successors(point, is_aside)))
            return point.position == len(self.script) and self._ends(point.configuration)

        self.parents[start := _Point(self.network.initial(), 0)] = None
        if arrive(start, 0, 0):
            return Replayed(Finding.CONFIRMED, self._values(start))
        while self.tried < effort // (_CHEAPER if self.claim.is_exact else 1):
            if not queue:
                return Replayed(Finding.REFUTED if self.is_exhaustive else Finding.CANNOT_TELL)
            behind, is_aside, cost, _, point, successors = heapq.heappop(queue)
            for step, after in successors:
                if after not in self.parents:
                    self.parents[after] = point, step
                    heapq.heappush(queue, (behind, is_aside, cost + _SECOND_THOUGHT, next(order), point, successors))
                    gain = self._gain(point, step)
                    if arrive(after, behind - gain, 0 if gain else cost + 1):
                        return Replayed(Finding.CONFIRMED, self._values(after))
                    break
                if self._closes(point, step, after):
                    return Replayed(Finding.CONFIRMED, self._values(point))
        return Replayed(Finding.CANNOT_TELL)

    def _successors(self, point: _Point, is_aside: bool) -> Iterator[tuple[Step, _Point]]:
        """Only those move who have a part in the next message, since the silent steps of the others can wait."""
        upcoming = self.script[point.position : point.position + 2]
        involved = {firing.party for firing in upcoming}

        def may_move(thread: Thread) -> bool:
            return (not involved or thread.instance.process in involved) and self._is_aside(point, thread) == is_aside

        for step in self.network.steps(point.configuration, may_move):
            self.tried += 1
            spend(_WORK_PER_STEP)
            self.is_exhaustive &= not (
                step.is_sampled or step.is_doubtful or step.after is None or self.loop is not None
            )
            if step.after is None or (step.is_doubtful and not self.network.outside.hazards):
                continue
            if len(step.events) <= len(upcoming) and all(map(self._matches, step.events, upcoming)):
                position = point.position + (gain := self._gain(point, step))
                is_round = gain and position == len(self.script) and self.loop is not None
                after = self._pinned(step.after, step.events[0], upcoming[0]) if step.events else step.after
                yield step, _Point(after, self.loop or 0 if is_round else position)

    def _is_aside(self, point: _Point, thread: Thread) -> bool:
        if (
            point.position == len(self.script)
            or (firing := self.script[point.position]).party != thread.instance.process
        ):
            return False
        way = self.replayer.ways[firing.party].get(_position(firing.transition.at), ())
        common = next((e for e in (thread.task.element, *thread.task.element.iterancestors()) if e in way), None)
        return common is not None and common is not thread.task.element and xml.name(common) == "flow"

    def _gain(self, point: _Point, step: Step) -> int:
        """How much of the run the step gets behind it. A silent one may also be of those that the run leaves out."""
        if step.events or point.position == len(self.script):
            return len(step.events)
        party, wanted = self.script[point.position].party, self.script[point.position].transition
        at = self.network.processes[party].document.at
        return not wanted.action and any(
            (process, outcome) == (party, wanted.outcome)
            and (element is None or _position(at(element)) == _position(wanted.at))
            for process, element, outcome in step.outcomes
        )

    def _matches(self, event: Event, firing: Firing) -> bool:
        action, at = firing.transition.action, firing.transition.at
        if action is None:
            return False
        own = self.network.processes[event.process].document.at(event.activity)
        is_outside = action.peer not in self.network.processes or action.peer in self.replayer.system.environment
        claimed = firing.party, action.direction is Direction.SEND, action.message, "" if is_outside else action.peer
        return event[:4] == claimed and _position(own) == _position(at)

    def _pinned(self, after: Configuration, event: Event, firing: Firing) -> Configuration:
        if not self.is_pinned or event.peer or event.is_send:
            return after
        facts = facts_of(event.content, self.replayer.contents(event.message, firing.values))
        return after._replace(facts=frozenset((facts | dict(after.facts)).items()))

    def _ends(self, configuration: Configuration) -> bool:
        crashes = {crash for crash in configuration.crashes if crash[1] not in self.replayer.allowed}
        match self.claim.ending:
            case Ending.STUCK:
                return not configuration.is_at_rest and next(self.network.steps(configuration), None) is None
            case Ending.CRASHED:
                return bool(crashes) and self._claimed_crashes <= crashes
            case Ending.FINAL:
                return configuration.is_at_rest and not crashes
        return self.claim.ending is Ending.REACHED and self._claimed_crashes <= crashes

    @cached_property
    def _claimed_crashes(self) -> set[tuple[str, str]]:
        last = {firing.party: firing.transition.target for firing in self.claim.firings}
        found = ((party.name, party.crashed.get(last.get(party.name, ""))) for party in self.replayer.system.parties)
        return {(name, crash.fault.rpartition(":")[2]) for name, crash in found if crash}

    def _closes(self, point: _Point, step: Step, after: _Point) -> bool:
        """Whether the step leads back along the way here, by a cycle with the messages that the run repeats."""
        if self.loop is None or after.position < self.loop:
            return False
        has_advanced = bool(self._gain(point, step))
        for earlier, _ in self._way_back(point):
            if earlier == after:
                return has_advanced or self.loop == len(self.script)
            parent = self.parents[earlier]
            has_advanced |= bool(parent and self._gain(*parent))
        return False

    def _way_back(self, point: _Point) -> Iterator[tuple[_Point, Step | None]]:
        """Each point from this one to the start, with the step that led to it."""
        while (parent := self.parents[point]) is not None:
            yield point, parent[1]
            point = parent[0]
        yield point, None

    def _values(self, last: _Point) -> dict[int, Mapping[str, Value]]:
        """The values of the messages that were really sent, where they are not those of the run."""
        found: dict[int, Mapping[str, Value]] = {}
        facts: dict[str, Fact] = {}
        for point, step in self._way_back(last):
            if step is None:
                break
            parent = self.parents[point]
            facts |= {**dict(point.configuration.facts), **step.facts}
            for offset, event in enumerate(step.events):
                assert parent is not None
                index = self.visible[parent[0].position + offset]
                found[index] = self._real(self.claim.firings[index].values, event, facts)
            facts = {place: fact for place, fact in facts.items() if int(place.partition(":")[0]) not in step.origins}
        return {index: values for index, values in found.items() if values != self.claim.firings[index].values}

    def _real(self, values: Mapping[str, Value], event: Event, facts: Mapping[str, Fact]) -> dict[str, Value]:
        """A field that does not say what stands at one path is kept only if the run's own values were tried."""
        real: dict[str, Value] = {}
        for name, value in values.items():
            content = self.replayer.contents(event.message, {name: value})
            path, claimed = next(iter(content.items()), ((), []))
            texts = texts_at(event.content, path, facts) if len(content) == 1 else None
            if texts is not None and len(texts) == 1 and not isinstance(value, bool):
                number = nodes.number(texts[0])
                if isinstance(value, str) or number - number == 0:
                    real[name] = texts[0] if isinstance(value, str) else _exact(texts[0])
            elif texts == claimed or (texts is None and (self.is_pinned or content)):
                real[name] = value
        return real


def _exact(text: str) -> int | Fraction:
    number = Fraction(text.strip())
    return int(number) if number.denominator == 1 else number


def _position(at: Span | None) -> tuple[int, int] | None:
    return (at.line, at.column) if at else None
