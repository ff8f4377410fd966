"""Who talks to whom, among several processes.

`--wire` decides first, and then the deployment descriptor. Without either, a send goes to the process that receives its
operation, and a reply to its caller. A link belongs to the party of its first message. If that is the environment, then
the environment has each of the link's operations that no given process takes part in.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from verify.graphs.search import connected, grouped
from verify.model.errors import InputError, listing
from verify.notations.bpel.project.descriptors import Binding
from verify.notations.bpel.semantics.correlation import Key
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.semantics.wires import ENVIRONMENT as ENVIRONMENT
from verify.notations.bpel.semantics.wires import Wires
from verify.notations.bpel.syntax import workflow as w

Line = tuple[str, str]
"""A process and one of its partner links."""

_JOIN = "If they name one message differently, join the names with --wire Process.operation=Process.operation"


class Port(NamedTuple):
    """An operation on a partner link of a process."""

    process: str
    link: str
    operation: str

    @property
    def line(self) -> Line:
        """The partner link. An activity that names none is on a line of its own."""
        return self.process, self.link or self.operation


class Wiring:
    """`lenient` accepts processes that share no message, since an adapter may stand between them.

    `receivers` has the ports that a send reaches, `senders` the processes that send to a receive, and `servers` the
    processes at the other end of a line.
    """

    def __init__(self, workflows: Sequence[w.Workflow], wires: Mapping[str, str], *, lenient: bool = False) -> None:
        self.workflows: dict[str, w.Workflow] = {}
        for workflow in workflows:
            if party_name(workflow) in self.workflows:
                raise InputError(f"two processes are named '{workflow.name}'; rename one", workflow.root.at)
            self.workflows[party_name(workflow)] = workflow
        messaging = {name: messaging_of(workflow) for name, workflow in self.workflows.items()}
        self.owners = {activity: name for name, activities in messaging.items() for activity in activities}
        self._wires = Wires(wires, {name: [a.endpoint for a in activities] for name, activities in messaging.items()})
        self.receives: dict[Port, w.Receive] = {self.port(a): a for a in self.owners if isinstance(a, w.Receive)}
        self.sends = {self.port(a): a for a in self.owners if isinstance(a, w.Send) and not self.answers(a)}
        self.receivers: dict[Port, list[Port]] = {}
        self.senders: dict[Port, list[str]] = defaultdict(list)
        self.servers: dict[Line, dict[str, None]] = defaultdict(dict)
        self._refusals = [(self.port(a), a.fault) for a in self.owners if isinstance(a, w.Send) and a.fault]
        self._named: dict[Line, list[str]] = {}
        self._called: dict[Line, list[str]] = defaultdict(list)
        self._connect()
        self._shared = {line for line in list(self.servers) if self.servers[line] and not self._is_taken(line)}
        if not lenient:
            self._require_partners()

    def message(self, activity: w.Messaging) -> str:
        operation = activity.endpoint.operation
        return self._wires.renamed.get((self.owners[activity], operation), operation)

    def port(self, activity: w.Messaging) -> Port:
        return Port(self.owners[activity], activity.endpoint.link, self.message(activity))

    def answers(self, activity: w.Messaging) -> bool:
        """Whether it is a reply to a request that its process receives."""
        return activity.tag == "reply" and self.port(activity) in self.receives

    def targets(self, port: Port) -> list[str]:
        """The processes to which an invoke can go. One that nobody receives still goes to whoever serves its link."""
        reached = list(dict.fromkeys(receiver.process for receiver in self.receivers.get(port, ())))
        return reached or self._called[port.line][:1] or self._owner(port.line)

    def sources(self, port: Port) -> list[str]:
        """The processes from which a receive can come. With none, it is the environment's."""
        return self.senders[port] or self._owner(port.line)

    def is_declared(self, port: Port) -> bool:
        """Whether `--wire`, the descriptor or a mirrored declaration gives its link to a process."""
        return bool(self._named.get(port.line))

    def binding(self, line: Line) -> Binding | None:
        return self.workflows[line[0]].definitions.bindings.get(line[1])

    def wire(self, port: Port) -> tuple[str, str] | None:
        ends = self._wires.ends
        return ends.get((port.process, port.link)) or ends.get((port.process, port.operation))

    def faults(self, invoke: w.Send) -> list[w.Fault]:
        """The faults with which the processes that serve an invoke reply to it."""
        ports = self.receivers.get(self.port(invoke), ())
        return list(dict.fromkeys(fault for port, fault in self._refusals if port in ports))

    def keys(self, send: w.Send) -> list[Key]:
        """The properties by which the processes that receive a message find its instance."""
        return [
            Key(f"{port.process} {use.set.name}", property, self.receives[port].creates or bool(use.initiates))
            for port in self.receivers.get(self.port(send), ())
            for use in self.receives[port].correlations
            for property in use.properties
        ]

    def groups(self) -> list[list[str]]:
        """The processes that talk to each other, directly or not."""
        partners = grouped(((line[0], other) for line in self.servers for other in self.servers[line]), lambda p: p[0])
        return connected(list(self.workflows), lambda name: [name, *(other for _, other in partners.get(name, ()))])

    def slips(self, process: str) -> Iterator[tuple[w.Send, Port]]:
        """Sends that go nowhere, each with an unreached port of a like name, where one of the two is this process's."""
        unreached = {port.operation: port for port in self.receives if not self.senders[port]}
        for port, send in self.sends.items():
            others = [name for name, to in unreached.items() if (to.process == process) != (port.process == process)]
            if not (self.receivers[port] or self.binding(port.line) or port.operation in others):
                yield from ((send, unreached[name]) for name in get_close_matches(port.operation, others, 1, 0.8))

    def _owner(self, line: Line) -> list[str]:
        return [] if line in self._shared else list(self.servers[line])[:1]

    def _is_taken(self, line: Line) -> bool:
        """Whether its first message can come from a given process, or go to one."""
        first = [self.port(a) for a in _first(self.workflows[line[0]].root, lambda a: self.port(a).line == line)]
        if self._named.get(line) or any(self.receivers.get(port) or self.senders[port] for port in first):
            return True
        return bool(self._called[line]) and any(port in self.sends for port in first)

    def _connect(self) -> None:
        by_operation = grouped(self.receives, lambda port: port.operation)
        for port, send in self.sends.items():
            self.receivers[port] = self._narrowed(send, port, by_operation.get(port.operation, []))
        for is_tie in (False, True):
            for port, receivers in self.receivers.items():
                if (len(receivers) > 1) == is_tie:
                    if is_tie:
                        receivers[:] = self._callers_among(receivers, port)
                    for receiver in receivers:
                        self.senders[receiver] += [port.process][port.process in self.senders[receiver] :]
                        self._called[port.line].append(receiver.process)
                        self.servers[port.line][receiver.process] = self.servers[receiver.line][port.process] = None
        for port in map(self.port, self.owners):
            if wire := self.wire(port):
                self._named[port.line] = [wire[0]] * (wire[0] in self.workflows)
            elif port in self.sends and not self.receivers[port] and (listening := self._listening(port.line)):
                self._called[port.line] += listening
                self.servers[port.line].update(dict.fromkeys(listening))
            elif not (self.servers[port.line] or self.binding(port.line)):
                self._named[port.line] = self._counterparts(port)
            self.servers[port.line].update(dict.fromkeys(self._named.get(port.line, ())))

    def _narrowed(self, send: w.Send, port: Port, receivers: list[Port]) -> list[Port]:
        found = [r for r in receivers if r.process != port.process and self._may_join(send, port, r)]
        own = self._declared(port)
        preferences: list[Callable[[Port], object]] = [
            self.wire,
            lambda r: reaches(self.binding(port.line), self.binding(r.line), by_name=True),
            lambda r: reaches(self.binding(port.line), self.binding(r.line)),
            lambda r: send.endpoint.port_type and self.receives[r].endpoint.port_type == send.endpoint.port_type,
            lambda r: own.type and self._declared(r).type == own.type,
            lambda r: own.partner_role and self._declared(r).own_role == own.partner_role,
        ]
        for prefers in preferences:
            found = list(filter(prefers, found)) or found
        return found

    def _may_join(self, send: w.Send, port: Port, receiver: Port) -> bool:
        wires = [(wire, other) for one, other in ((port, receiver), (receiver, port)) if (wire := self.wire(one))]
        if wires:
            return all(to == other.process and end in ("", other.link, other.operation) for (to, end), other in wires)
        calling, listening = self.binding(port.line), self.binding(receiver.line)
        if reaches(calling, listening):
            return True
        if calling and calling.calls and calling.is_fixed and self.workflows[receiver.process].definitions.is_deployed:
            return False
        own, other = self._declared(port), self._declared(receiver)
        if own.type and own == other and own.own_role != own.partner_role:
            return False  # Both stand on the same side of this link.
        types = [(own.type, other.type), (send.endpoint.port_type, self.receives[receiver].endpoint.port_type)]
        return not all(one and another and one != another for one, another in types)

    def _listening(self, line: Line) -> list[str]:
        """The other processes that the descriptor puts where this link calls, whatever they receive."""
        return [
            name
            for name, workflow in self.workflows.items()
            for binding in workflow.definitions.bindings.values()
            if name != line[0] and reaches(self.binding(line), binding, by_name=True)
        ]

    def _callers_among(self, receivers: list[Port], port: Port) -> list[Port]:
        """A callback goes to whoever called on its link. Any other tie is the user's to break."""
        serving = self.servers[port.line]
        if callers := [r for r in receivers if r.process in serving and port.process in self.servers[r.line]]:
            return callers
        if (binding := self.binding(port.line)) and not (binding.is_fixed or binding.calls):
            return []  # The process finds its partner as it runs, and the descriptor names none.
        choices = listing(".".join(receiver.line) for receiver in receivers)
        example = f"{'.'.join(port.line)}={'.'.join(receivers[0].line)}"
        problem = f"{choices} receive '{port.operation}'; say which is meant, as in --wire {example}"
        raise InputError(problem, self.sends[port].at)

    def _counterparts(self, port: Port) -> list[str]:
        """The one process that declares the other side of this link, and has no other partner for it."""
        own = self._declared(port)
        mirrored = w.PartnerLink(own.type, own.partner_role, own.own_role)
        found = [
            name
            for name, workflow in self.workflows.items()
            for link in workflow.partner_links
            if name != port.process and self._declared(Port(name, link, "")) == mirrored
            if set(self.servers[name, link]) <= {port.process} and not self.binding((name, link))
            if self._wires.ends.get((name, link), (port.process,))[0] == port.process
        ]
        taken = any(
            name in self.servers[port.process, link]
            for name in found
            for link in self.workflows[port.process].partner_links
            if self._declared(port._replace(link=link)) == own
        )
        return found if own.type and own != mirrored and len(found) == 1 and not taken else []

    def _declared(self, port: Port) -> w.PartnerLink:
        link = self.workflows[port.process].partner_links.get(port.link, w.PartnerLink())
        return w.PartnerLink(link.type, link.own_role, link.partner_role)

    def _require_partners(self) -> None:
        """A process that loses a tie to another is spared, since that is no slip in a name."""
        if not any(self.receivers.values()) and not any(self._called.values()):
            problem = f"{listing(self.workflows)} share no message: none receives an operation that another sends"
            self._refuse(problem, next(iter(self.workflows)))
        sent = {port.operation for port in self.sends}
        rivals = {port.process for port in self.receives if port.operation in sent}
        for name, *others in self.groups():
            if not others and name not in rivals:
                self._refuse(f"{name} exchanges no message with the other processes, so check it alone", name)

    def _refuse(self, problem: str, process: str) -> None:
        for send, port in self.slips(process):
            slip = f"{self.owners[send]} sends '{self.message(send)}', but {port.process} receives '{port.operation}'"
            raise InputError(f"{problem}. {slip}. {_JOIN}", send.at)
        raise InputError(f"{problem}. {_JOIN}")


def reaches(calling: Binding | None, listening: Binding | None, *, by_name: bool = False) -> bool:
    """`by_name` leaves out URLs, which are often copied from one WSDL file to the next."""
    return bool(calling and listening and any(a[1:] or not by_name for a in calling.calls & listening.listens))


def messaging_of(workflow: w.Workflow) -> list[w.Messaging]:
    return [activity for activity in w.walk(workflow.root) if isinstance(activity, w.Messaging)]


def _first(root: w.Activity, is_wanted: Callable[[w.Messaging], bool]) -> list[w.Messaging]:
    """The wanted activities that can come before any other wanted one."""
    first: dict[w.Activity, list[w.Messaging]] = {}
    unavoidable: set[w.Activity] = set()
    for activity in reversed(list(w.walk(root))):
        first[activity] = [activity] if isinstance(activity, w.Messaging) and is_wanted(activity) else []
        sure = [child in unavoidable for child in activity.children]
        is_choice = isinstance(activity, w.Pick | w.If)
        for child in activity.children:
            first[activity] += first[child]
            if child in unavoidable and not (is_choice or isinstance(activity, w.Flow)):
                break
        if isinstance(activity, w.Sequence | w.Flow | w.Handler):
            is_sure = any(sure)
        else:
            is_sure = all(sure) if is_choice else isinstance(activity, w.Scope) and sure[0]
        if is_sure or activity in first[activity]:
            unavoidable.add(activity)
    return first[root]
