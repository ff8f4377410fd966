"""Who talks to whom, among several processes. No WSDL or deployment descriptor is read.

A send goes to the process that receives its operation, and a reply to its caller. A link that no given process
serves belongs to the environment.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from verify.model.errors import InputError, listing, suggestion
from verify.notations.bpel.semantics.correlation import Key
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.syntax import workflow as w

ENVIRONMENT = "environment"


class Port(NamedTuple):
    """An operation on a partner link of a process."""

    process: str
    link: str
    operation: str

    @property
    def line(self) -> tuple[str, str]:
        """The partner link. An activity that names none is on a line of its own."""
        return self.process, self.link or self.operation


class Wiring:
    """`lenient` accepts processes that share no message, since an adapter may stand between them."""

    def __init__(self, workflows: Sequence[w.Workflow], wires: Mapping[str, str], *, lenient: bool = False) -> None:
        self.workflows: dict[str, w.Workflow] = {}
        for workflow in workflows:
            if (
                self.workflows.setdefault(party_name(workflow), workflow) is not workflow
                or workflows.count(workflow) > 1
            ):
                raise InputError(f"two processes are named '{workflow.name}'; rename one", workflow.root.at)
        self.owners = {
            activity: name
            for name, workflow in self.workflows.items()
            for activity in w.walk(workflow.root)
            if isinstance(activity, w.Messaging)
        }
        self._renamed: dict[tuple[str, str], str] = {}
        self._wires: dict[tuple[str, str], tuple[str, str]] = {}
        for left, right in wires.items():
            self._add_wire(left, right)
        self.receives: dict[Port, w.Receive] = {self.port(a): a for a in self.owners if isinstance(a, w.Receive)}
        self.receivers: dict[Port, list[Port]] = {}
        self.senders: dict[Port, list[str]] = defaultdict(list)
        self.servers: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._refusals = [(self.port(a), a.fault) for a in self.owners if isinstance(a, w.Send) and a.fault]
        self._connect()
        if not (lenient or any(self.receivers.values())):
            raise InputError(
                f"{listing(self.workflows)} share no message: none receives an operation that another sends. If they "
                "name one message differently, join the names with --wire Process.operation=Process.operation"
            )

    def message(self, activity: w.Messaging) -> str:
        operation = activity.endpoint.operation
        return self._renamed.get((self.owners[activity], operation), operation)

    def port(self, activity: w.Messaging) -> Port:
        return Port(self.owners[activity], activity.endpoint.link, self.message(activity))

    def answers(self, activity: w.Messaging) -> bool:
        """Whether it is a reply to a request that its process receives."""
        return activity.tag == "reply" and self.port(activity) in self.receives

    def targets(self, port: Port) -> list[str]:
        """The processes to which an invoke can go. One that nobody receives still goes to whoever serves its link."""
        return list(dict.fromkeys(r.process for r in self.receivers.get(port, ()))) or list(self.servers[port.line])[:1]

    def sources(self, port: Port) -> list[str]:
        return self.senders[port] or list(self.servers[port.line])[:1]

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

    def is_declared(self, port: Port) -> bool:
        """Whether the user or the declarations say who serves the link, so that its messages need not."""
        return bool(self._wire(port) or self._counterparts(port))

    def describe(self) -> str:
        lines = dict.fromkeys(self.port(activity).line for activity in self.owners)
        served = [f"{p}.{link}={'+'.join(self.servers[p, link]) or ENVIRONMENT}" for p, link in lines]
        return f"Wiring: {', '.join(served)}."

    def _connect(self) -> None:
        by_operation: dict[str, list[Port]] = defaultdict(list)
        for port in self.receives:
            by_operation[port.operation].append(port)
        sends = {self.port(a): a for a in self.owners if isinstance(a, w.Send) and not self.answers(a)}
        for port, send in sends.items():
            self.receivers[port] = self._narrowed(send, port, by_operation[port.operation])
        for is_tie in (False, True):
            for port, receivers in self.receivers.items():
                if (len(receivers) > 1) == is_tie:
                    if is_tie:
                        receivers[:] = self._callers_among(receivers, port, sends[port])
                    for receiver in receivers:
                        self.senders[receiver] += [port.process][port.process in self.senders[receiver] :]
                        self.servers[port.line][receiver.process] = self.servers[receiver.line][port.process] = None
        for port in map(self.port, self.owners):
            if wire := self._wire(port):
                self.servers[port.line].update(dict.fromkeys({wire[0]} - {ENVIRONMENT}))
            elif not self.servers[port.line]:
                self.servers[port.line].update(dict.fromkeys(self._counterparts(port)))

    def _narrowed(self, send: w.Send, port: Port, receivers: list[Port]) -> list[Port]:
        found = [r for r in receivers if r.process != port.process and self._may_join(send, port, r)]
        own = self._declared(port)
        preferences: list[Callable[[Port], object]] = [
            self._wire,
            lambda r: send.endpoint.port_type and self.receives[r].endpoint.port_type == send.endpoint.port_type,
            lambda r: own.type and self._declared(r).type == own.type,
            lambda r: own.partner_role and self._declared(r).own_role == own.partner_role,
        ]
        for prefers in preferences:
            found = list(filter(prefers, found)) or found
        return found

    def _may_join(self, send: w.Send, port: Port, receiver: Port) -> bool:
        wires = [(wire, other) for one, other in ((port, receiver), (receiver, port)) if (wire := self._wire(one))]
        if wires:
            return all(to == other.process and end in ("", other.link, other.operation) for (to, end), other in wires)
        own, other = self._declared(port), self._declared(receiver)
        if own.type and own[:3] == other[:3] and own.own_role != own.partner_role:
            return False  # Both stand on the same side of this link.
        types = [(own.type, other.type), (send.endpoint.port_type, self.receives[receiver].endpoint.port_type)]
        return not all(one and another and one != another for one, another in types)

    def _callers_among(self, receivers: list[Port], port: Port, send: w.Send) -> list[Port]:
        """A callback goes to whoever called on its link. Any other tie is the user's to break."""
        serving = self.servers[port.line]
        if callers := [r for r in receivers if r.process in serving and port.process in self.servers[r.line]]:
            return callers
        choices = listing(".".join(receiver.line) for receiver in receivers)
        example = f"{'.'.join(port.line)}={'.'.join(receivers[0].line)}"
        raise InputError(f"{choices} receive '{port.operation}'; say which is meant, as in --wire {example}", send.at)

    def _counterparts(self, port: Port) -> list[str]:
        """The one process that declares the other side of this link, and has no other partner for it."""
        own = self._declared(port)
        mirrored = own._replace(own_role=own.partner_role, partner_role=own.own_role)
        found = [
            name
            for name, workflow in self.workflows.items()
            for link, declared in workflow.partner_links.items()
            if name != port.process and declared[:3] == mirrored[:3] and set(self.servers[name, link]) <= {port.process}
            if self._wires.get((name, link), (port.process,))[0] == port.process
        ]
        taken = any(
            name in self.servers[port.process, link]
            for name in found
            for link, declared in self.workflows[port.process].partner_links.items()
            if declared[:3] == own[:3]
        )
        return found if own.type and own != mirrored and len(found) == 1 and not taken else []

    def _declared(self, port: Port) -> w.PartnerLink:
        return self.workflows[port.process].partner_links.get(port.link, w.PartnerLink())

    def _wire(self, port: Port) -> tuple[str, str] | None:
        return self._wires.get((port.process, port.link)) or self._wires.get((port.process, port.operation))

    def _add_wire(self, left: str, right: str) -> None:
        process, end = self._split(left)
        if not end:
            raise InputError(f"--wire needs a partner link of {process} on the left, as in {process}.link={right}")
        other, other_end = (right, "") if right == ENVIRONMENT and right not in self.workflows else self._split(right)
        if other == process:
            raise InputError(f"--wire {left}={right} joins {process} to itself")
        if other_end and other_end not in self._names(other, "link"):
            if end not in self._names(process, "operation"):
                raise InputError(f"--wire {left}={right} joins a link to an operation; give two of a kind")
            self._renamed[other, other_end] = end
            other_end = end
        self._wires[process, end] = other, other_end

    def _split(self, written: str) -> tuple[str, str]:
        """`Process`, or `Process.link`. Either name may hold dots."""
        text = "_".join(written.split())
        names = [name for name in self.workflows if text == name or text.startswith(f"{name}.")]
        if not names:
            name = text.partition(".")[0]
            raise InputError(f"--wire names '{name}', but no process is{suggestion(name, self.workflows)}")
        process = max(names, key=len)
        end = text[len(process) + 1 :]
        if end and end not in (known := self._names(process, "link") + self._names(process, "operation")):
            raise InputError(f"--wire names '{end}', but {process} uses no such link{suggestion(end, known)}")
        return process, end

    def _names(self, process: str, kind: str) -> list[str]:
        return [name for a, owner in self.owners.items() if owner == process and (name := getattr(a.endpoint, kind))]
