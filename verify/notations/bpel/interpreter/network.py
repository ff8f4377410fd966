"""Several processes and their environment, as a transition system over concrete values."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

from verify.notations.bpel.interpreter import handlers, messaging, nodes
from verify.notations.bpel.interpreter.activities import perform
from verify.notations.bpel.interpreter.control import Control
from verify.notations.bpel.interpreter.memory import Store
from verify.notations.bpel.interpreter.messaging import ENVIRONMENT, Caller, Letter
from verify.notations.bpel.interpreter.process import INPUTS, Process, attribute, creates, is_event_handler
from verify.notations.bpel.interpreter.routes import Routes
from verify.notations.bpel.interpreter.terms import (
    Context,
    Ended,
    Exited,
    Fault,
    Outcome,
    Phase,
    Raised,
    Task,
    Term,
    Thrown,
    ahead,
    standard,
    threads,
)
from verify.notations.bpel.interpreter.world import Beyond, Blocked, Fact, Outside, World, every_way
from verify.notations.bpel.project.names import Name
from verify.text import xml
from verify.text.xml import Element

ANY_FAULT = Fault(Name("urn:environment", "fault"))
"""One that only a `catchAll` takes."""


class Instance(NamedTuple):
    """A `dormant` one has had no message yet. It is what a message starts, and it counts as final."""

    process: str
    number: int
    term: Term
    store: Store
    is_dormant: bool


class Configuration(NamedTuple):
    """`crashes` pairs a process with the fault that ended an instance of it. `started` has those that were started.

    `mail` pairs each message in transit with its receiver, the oldest first.
    """

    instances: tuple[Instance, ...]
    facts: frozenset[tuple[str, Fact]] = frozenset()
    crashes: frozenset[tuple[str, str]] = frozenset()
    started: frozenset[str] = frozenset()
    mail: tuple[tuple[str, Letter], ...] = ()

    @property
    def is_at_rest(self) -> bool:
        """Whether something has happened, and nobody is left waiting."""
        return bool(self.started) and not self.mail and all(instance.is_dormant for instance in self.instances)


class Event(NamedTuple):
    """One side of a message. `message` is the operation, followed by `_` and the fault if it carries one."""

    process: str
    is_send: bool
    message: str
    peer: str
    activity: Element
    content: str


class Step(NamedTuple):
    """`after` is None if the step is not followed. A doubtful one depends on a schema or an engine.

    `origins` are those of the data that came from outside in it, and `facts` all that was then decided of such data.
    """

    events: tuple[Event, ...]
    after: Configuration | None
    is_doubtful: bool = False
    is_sampled: bool = False
    origins: Sequence[int] = ()
    facts: Mapping[str, Fact] = {}
    outcomes: Sequence[tuple[str, Element | None, str]] = ()


class Thread(NamedTuple):
    instance: Instance
    task: Task
    context: Context


class Network:
    """`queues` is `none`, `mailbox`, `pairwise` or `unordered`. The environment needs no queue."""

    def __init__(self, processes: Sequence[Process], routes: Routes, outside: Outside, queues: str = "none") -> None:
        self.processes = {process.name: process for process in processes}
        self.routes, self.outside, self.queues = routes, outside, queues
        self.needed = cache(self._needed)

    def _needed(self, send: Element) -> set[str]:
        """The parts that the type of its message must have, since a receiver reads them."""
        found: set[str] = set()
        is_reply, operation = xml.name(send) == "reply", self.routes.operations[send]
        for process in (self.processes[name] for name in self.routes.peers[send] if name in self.processes):
            for taker in (e for e in process.messaging if self.routes.operations[e] == operation):
                if xml.name(taker) in (("invoke",) if is_reply else INPUTS) and not send.get("faultName"):
                    variable = process.variable(taker, attribute(taker, "outputVariable", "variable"))
                    found |= process.parts_read.get(variable, set())
        return found

    def initial(self) -> Configuration:
        draft = _Draft(self, Configuration(()), World(self.outside, {}, set, []))
        for process in self.processes.values():
            draft.spawn(process)
        return draft.finished()

    def threads(self, configuration: Configuration) -> list[Thread]:
        """An event handler is not enabled before its instance exists."""
        return [
            Thread(instance, task, context)
            for instance in configuration.instances
            for task, context in threads(instance.term)
            if not (instance.is_dormant and is_event_handler(task.element))
        ]

    def steps(self, configuration: Configuration, wanted: Callable[[Thread], bool] | None = None) -> Iterator[Step]:
        """Those that a `wanted` thread begins. The sender begins a rendezvous."""
        every, facts = self.threads(configuration), dict(configuration.facts)
        make = partial(World, self.outside, facts, cache(partial(_origins_in, configuration)))
        for thread in filter(wanted, every):
            ways = every_way(make, partial(self._step, configuration, thread, every))
            yield from filter(None, islice(ways, self.outside.most_ways))
            yield from (Step((), None) for _ in islice(ways, 1))

    def _step(self, configuration: Configuration, thread: Thread, every: list[Thread], world: World) -> Step | None:
        draft = _Draft(self, configuration, world)
        try:
            draft.advance(thread, every)
        except Beyond:
            return Step(tuple(draft.events), None)
        except Blocked:
            if world.is_doubtful:
                return Step((), None, True)
            # The values that block it are decided all the same, so that the state in which it is stuck is found.
            after = (
                _Draft(self, configuration, world).finished() if len(world.facts) > len(configuration.facts) else None
            )
            return Step((), after, is_sampled=True) if after and after != configuration else None
        marks = world.is_doubtful, world.is_sampled
        return Step(tuple(draft.events), draft.finished(), *marks, world.new_origins, world.facts, world.outcomes)


class _Draft:
    """A configuration while one step changes it."""

    def __init__(self, network: Network, before: Configuration, world: World) -> None:
        self.network, self.world, self.routes = network, world, network.routes
        self.instances = {(instance.process, instance.number): instance for instance in before.instances}
        self.crashes, self.started, self.mail = set(before.crashes), set(before.started), list(before.mail)
        self.events: list[Event] = []

    def finished(self) -> Configuration:
        instances = tuple(self.instances[key] for key in sorted(self.instances))
        mail = tuple(sorted(self.mail, key=lambda entry: self._queue(*entry)))
        after = Configuration(instances, frozenset(), frozenset(self.crashes), frozenset(self.started), mail)
        if not self.world.facts:
            return after
        live = _origins_in(after)
        facts = frozenset(fact for fact in self.world.facts.items() if int(fact[0].partition(":")[0]) in live)
        return after._replace(facts=facts)

    def spawn(self, process: Process) -> None:
        numbers = {number for name, number in self.instances if name == process.name}
        if len(numbers) > self.world.outside.most_instances:
            raise Beyond
        number = min(set(range(len(numbers) + 1)) - numbers)
        first = Task(process.root, (), Phase.ENTER)
        if not process.waits_to_start:
            self.started.add(process.name)
        thread = Thread(Instance(process.name, number, first, frozenset(), process.waits_to_start), first, ())
        self._move(thread, lambda control: control.begin(process.root, ()))

    def advance(self, thread: Thread, every: list[Thread]) -> None:
        task = thread.task
        if task.phase is Phase.INPUT:
            self._listen(thread, every)
        elif task.phase is Phase.RUN and task.element in self.routes.operations:
            self._send(thread, every)
        else:
            self._move(thread, lambda control: perform(control, task))

    def _control(self, instance: Instance) -> Control:
        return Control(self.network.processes[instance.process], instance.store, self.world)

    def _move(self, thread: Thread, step: Callable[[Control], Outcome], *, wakes: bool = False) -> None:
        instance, control = thread.instance, self._control(thread.instance)
        key, fault = (instance.process, instance.number), ""
        try:
            try:
                outcome = step(control)
            except Thrown as thrown:
                outcome = Raised(thrown.fault)
                control.decided(None, thrown.fault.name.local)
            outcome = control.resume(thread.context, outcome)
        except Exited:
            owes = not control.process.is_sketch and any(slot.kind == "request" for slot, _ in control.store)
            outcome, fault = Ended(), "missingReply" * owes
        if isinstance(outcome, Ended | Raised):
            self.instances.pop(key, None)
            if fault := outcome.fault.name.local if isinstance(outcome, Raised) else fault:
                self.crashes.add((instance.process, fault))
            self.started.add(instance.process)
        else:
            store = frozenset(control.store.items())
            self.instances[key] = Instance(*key, outcome, store, instance.is_dormant and not wakes)
        if wakes and instance.is_dormant:
            self.started.add(instance.process)
            if any(any(self.routes.peers[e]) for e in control.process.messaging if xml.name(e) in INPUTS):
                self.spawn(control.process)

    def _send(self, thread: Thread, every: list[Thread]) -> None:
        instance, activity = thread.instance, thread.task.element
        letters: list[Letter] = []

        def step(control: Control) -> Outcome:
            letter, outcome = messaging.send(control, thread.task, instance.number, self.network.needed(activity))
            letters.append(letter)
            return outcome

        self._move(thread, step, wakes=instance.is_dormant)
        for letter in letters:
            peer = letter.addressee.process if letter.addressee else self.world.choose([*self.routes.peers[activity]])
            self._record(thread, True, peer, letter)
            if peer in self.network.processes and self.network.queues == "none":
                self._deliver(letter, self._takers(letter, peer, every))
            elif peer in self.network.processes:
                self.mail.append((peer, letter))

    def _listen(self, thread: Thread, every: list[Thread]) -> None:
        """The steps of a waiting task that need no sender to move with it."""
        instance, task = thread.instance, thread.task
        if fault := self._refusal(thread, every):
            self._move(thread, partial(_throw, fault))
            return
        if (
            self.world.outside.reports_crashes
            and xml.name(task.element) == "invoke"
            and self.world.choose((False, True))
        ):
            self._report_crash(thread)
            return
        is_barred = instance.is_dormant and (
            instance.process in self.started or instance.process not in self.routes.started_outside
        )
        hears_outside = ENVIRONMENT.process in self.routes.peers[task.element] and not is_barred
        heads = [entry for entry in self.mail if entry[0] == instance.process and self._is_next(entry)]
        entry = self.world.choose([*[None] * hears_outside, *heads])
        if entry:
            self.mail.remove(entry)
            takers = self._takers(entry[1], instance.process, every)
            self._deliver(entry[1], takers, thread)
        else:
            letter = self._from_outside(thread)
            if xml.name(task.element) in INPUTS and not messaging.is_addressed(self._control(instance), task, letter):
                raise Blocked
            self._deliver(letter, [thread, *self._matched_too(thread, every)], thread)

    def _matched_too(self, thread: Thread, every: list[Thread]) -> Iterator[Thread]:
        """The other receives that a message from outside for this one matches. It must, if they ask for no more."""
        control = self._control(thread.instance)
        for other in self._namesakes(thread, every):
            if other is thread:
                continue
            own, theirs = (messaging.keys_of(control, one.task) for one in (thread, other))
            if theirs <= own or ("ambiguousReceive" in self.world.outside.hazards and self.world.choose((False, True))):
                yield other

    def _namesakes(self, thread: Thread, every: list[Thread]) -> list[Thread]:
        """The receives of its instance that wait for its operation, itself among them."""
        port = self.network.processes[thread.instance.process].port
        waiting = (other for other in every if other.instance is thread.instance and other.task.phase is Phase.INPUT)
        inputs = (other for other in waiting if xml.name(other.task.element) in INPUTS)
        found = [other for other in inputs if port(other.task.element) == port(thread.task.element)]
        found = [other for other in found if not (thread.instance.is_dormant and creates(other.task.element))]
        return found if any(other is thread for other in found) else []

    def _report_crash(self, thread: Thread) -> None:
        """The engine answers for a callee that has crashed, with the fault that ended it or with one of its own."""
        instance, invoke = thread.instance, thread.task.element
        callee = self.world.choose(sorted({name for name, _ in self.crashes if name in self.routes.peers[invoke]}))
        caller, operation = Caller(instance.process, instance.number, thread.task), self.routes.operations[invoke]
        letter = self._from_outside(thread)._replace(sender=Caller(callee))
        if not letter.fault:
            letter = letter._replace(fault=self.world.choose(self._unnamed_faults(thread, callee)))
        if not letter.fault or any(value == caller for other in self.instances.values() for _, value in other.store):
            raise Blocked
        if letter.fault == ANY_FAULT:
            message = f"{operation}_fault"
        elif (callee, letter.fault.name.local) in self.crashes:
            message = f"{operation}_fault_{letter.fault.name.local}"
        else:
            raise Blocked
        inputs = (e for e in self.network.processes[callee].messaging if xml.name(e) in INPUTS)
        request = self.world.choose([one for one in inputs if self.routes.operations[one] == operation])
        self.events.append(Event(callee, True, message, instance.process, request, letter.content))
        self.events.append(Event(instance.process, False, message, callee, invoke, letter.content))
        self._move(thread, lambda control: messaging.receive(control, thread.task, letter))

    def _unnamed_faults(self, thread: Thread, callee: str) -> list[Fault]:
        """Those that a crash can raise at an invoke, and that no handler around it names."""
        process = self.network.processes[thread.instance.process]
        names = (handlers.fault_name(process, handler) for handler in handlers.catching(thread.task.element))
        endings = {fault for name, fault in self.crashes if name == callee} - {name.local for name in names if name}
        return [ANY_FAULT, *(Fault(ANY_FAULT.name._replace(local=fault)) for fault in sorted(endings))]

    def _queue(self, receiver: str, letter: Letter) -> tuple[str, str]:
        return receiver, "" if self.network.queues == "mailbox" else letter.sender.process

    def _is_next(self, entry: tuple[str, Letter]) -> bool:
        first = next(other for other in self.mail if self._queue(*other) == self._queue(*entry))
        return first is entry or self.network.queues == "unordered"

    def _from_outside(self, thread: Thread) -> Letter:
        """The environment may answer an invoke with any fault that a handler around it catches."""
        process, activity = self.network.processes[thread.instance.process], thread.task.element
        content = nodes.frozen(nodes.free(self.world.origin()))
        handler = self.world.choose([None, *(handlers.catching(activity) if xml.name(activity) == "invoke" else ())])
        if handler is None:
            return Letter(ENVIRONMENT, None, content)
        fault = Fault(handlers.fault_name(process, handler) or ANY_FAULT.name)
        if variable := handlers.fault_variable(process, handler):
            fault = Fault(fault.name, content, variable.message, variable.element)
        return Letter(ENVIRONMENT, None, content, fault)

    def _refusal(self, thread: Thread, every: list[Thread]) -> str:
        """The fault that a receive raises before any message comes, if it does."""
        if self._conflicts(thread, every):
            return "conflictingReceive"
        is_running = not thread.instance.is_dormant and xml.name(thread.task.element) in INPUTS
        return "correlationViolation" * (is_running and messaging.misuses(self._control(thread.instance), thread.task))

    def _conflicts(self, thread: Thread, every: list[Thread]) -> bool:
        """Whether another task of the instance waits for the same operation, with the same correlation sets."""
        process = self.network.processes[thread.instance.process]

        def claim(task: Task) -> object:
            sets = {(slot, task.path[: slot.depth]) for _, slot in messaging.correlations(process, task.element)}
            return process.port(task.element), sets

        rivals = [] if process.is_sketch else self._namesakes(thread, every)
        return len(rivals) > 1 and sum(claim(other.task) == claim(thread.task) for other in rivals) > 1

    def _takers(self, letter: Letter, receiver: str, every: list[Thread]) -> list[Thread]:
        """A message starts an instance only if no running one can still come to take it."""
        assert letter.activity is not None
        operation, to = self.routes.operations[letter.activity], letter.addressee
        waiting = [t for t in every if t.instance.process == receiver and t.task.phase is Phase.INPUT]
        if to and to.waiting:
            return [t for t in waiting if (t.instance.number, t.task) == (to.instance, to.waiting)]

        def takes(activity: Element) -> bool:
            is_input = xml.name(activity) in INPUTS or xml.name(letter.activity) == "reply"  # type: ignore[arg-type]
            is_named = self.routes.operations.get(activity) == operation
            return is_named and is_input and letter.sender.process in self.routes.peers[activity]

        def is_addressed(instance: Instance, task: Task) -> bool:
            return takes(task.element) and messaging.is_addressed(self._control(instance), task, letter)

        found = [t for t in waiting if (not to or t.instance.number == to.instance) and is_addressed(*t[:2])]
        found = [thread for thread in found if not self._refusal(thread, every)]
        if running := [thread for thread in found if not thread.instance.is_dormant]:
            return running
        is_expected = found and any(
            is_addressed(instance, Task(activity, (), Phase.INPUT))
            for instance in self.instances.values()
            if instance.process == receiver and not instance.is_dormant
            for element in ahead(instance.term)
            for activity in element.iter("{*}receive", "{*}onMessage", "{*}onEvent")
        )
        return [] if is_expected else found

    def _deliver(self, letter: Letter, takers: Sequence[Thread], only: Thread | None = None) -> None:
        thread = self.world.choose([taker for taker in takers if only is None or taker is only])
        self._record(thread, False, letter.sender.process, letter)
        process = self.network.processes[thread.instance.process]
        rivals = [taker for taker in takers if taker.instance is thread.instance]
        ports = [process.port(rival.task.element) for rival in rivals]
        if ports.count(process.port(thread.task.element)) > 1 and not process.is_sketch:
            self._move(thread, partial(_throw, "ambiguousReceive"), wakes=True)
        else:
            self._move(thread, lambda control: messaging.receive(control, thread.task, letter), wakes=True)

    def _record(self, thread: Thread, is_send: bool, peer: str, letter: Letter) -> None:
        activity = thread.task.element
        message = self.routes.operations[activity] + (f"_{letter.fault.name.local}" if letter.fault else "")
        self.events.append(Event(thread.instance.process, is_send, message, peer, activity, letter.content))


def _throw(name: str, control: Control) -> Outcome:
    raise Thrown(standard(name))


def _origins_in(configuration: Configuration) -> Collection[int]:
    instances = configuration.instances
    values = (*(value for i in instances for _, value in i.store), *(i.term for i in instances), configuration.mail)
    return frozenset().union(*map(_origins, values))


@lru_cache(maxsize=1 << 14)
def _origins(value: object) -> frozenset[int]:
    if isinstance(value, str):
        return frozenset(map(int, nodes.ORIGINS.findall(value)))
    if isinstance(value, tuple | frozenset):
        return frozenset().union(*map(_origins, value))
    return frozenset()
