"""What a BPMN file says about control flow and messages. Elements are compared by identity."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from verify.model.findings import Finding
from verify.model.source import Span

if TYPE_CHECKING:
    from verify.text import xml


class Kind(Enum):
    PROCESS = auto()
    """Also a choreography."""
    TASK = auto()
    SUBPROCESS = auto()
    CALL = auto()
    START = auto()
    END = auto()
    CATCH = auto()
    THROW = auto()
    BOUNDARY = auto()
    EXCLUSIVE = auto()
    PARALLEL = auto()
    INCLUSIVE = auto()
    EVENT_BASED = auto()


ACTIVITIES = (Kind.TASK, Kind.SUBPROCESS, Kind.CALL)


class Trigger(NamedTuple):
    """An event definition. `kind` is its tag without `EventDefinition`, and `name` is empty if it names nothing.

    `code` is that of an error or escalation, and `times` says how often a timer can fire, if that is limited.
    """

    kind: str
    name: str = ""
    code: str = ""
    times: int | None = None


class Repetition(NamedTuple):
    """A loop or multi-instance marker. Without a `most`, a loop may go on for ever and instances are finitely many."""

    least: int
    most: int | None
    is_loop: bool
    is_parallel: bool = False


class Condition(NamedTuple):
    text: str
    language: str


@dataclass(eq=False)
class Element:
    id: str
    name: str
    tag: str
    at: Span

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def noun(self) -> str:
        return re.sub("(?=[A-Z])", " ", self.tag).lower().replace("sub ", "sub-").replace("event based", "event-based")

    def called_a(self, noun: str) -> str:
        """As in `parallel join 'Done' (Gateway_1)`."""
        if not self.name:
            return f"{noun} {self.id}".rstrip()
        return f"{noun} '{self.name}'" + f" ({self.id})" * (self.id not in ("", self.name))

    def __str__(self) -> str:
        return self.called_a(self.noun)


@dataclass(eq=False)
class Flow(Element):
    source: "Node"
    target: "Node"
    condition: Condition | None = None

    @property
    def is_default(self) -> bool:
        return self.source.default == self.id

    def __str__(self) -> str:
        return f"{self.called_a('flow')} from '{self.source.label}' to '{self.target.label}'"


@dataclass(eq=False)
class Node(Element):
    """A flow node, or a process. `refers` is the id of what it calls or compensates.

    `obscurity` says why it has no meaning here, if it has none. `exchanges` are the messages of a choreography task.
    """

    kind: Kind
    parent: "Node | None" = None
    body: list["Node"] = field(default_factory=list)
    incoming: list[Flow] = field(default_factory=list)
    outgoing: list[Flow] = field(default_factory=list)
    triggers: list[Trigger] = field(default_factory=list)
    boundaries: list["Node"] = field(default_factory=list)
    host: "Node | None" = None
    link: "Node | None" = None
    """The link event that catches this one."""
    handler: "Node | None" = None
    """The activity that compensates this one."""
    callee: "Node | None" = None
    """The process that it calls, if that is in its file or in an import."""
    exchanges: list["MessageFlow"] = field(default_factory=list)
    repetition: Repetition | None = None
    again: Flow | None = None
    """A loop's condition, as a flow from the activity to itself that is not among its `outgoing`."""
    start_quantity: int = 1
    """The tokens that an activity needs, from any of its flows."""
    completion_quantity: int = 1
    """The tokens that it puts on each flow that it takes."""
    default: str = ""
    refers: str = ""
    obscurity: str = ""
    interrupts: bool = True
    waits: bool = True
    """Whether a compensation event keeps its token until the handlers have completed."""
    instantiates: bool = False
    needs_all: bool = False
    """Whether it is a parallel event-based gateway, or a parallel multiple event."""
    is_event_subprocess: bool = False
    is_for_compensation: bool = False

    def trigger(self, *kinds: str) -> Trigger | None:
        return next((trigger for trigger in self.triggers if trigger.kind in kinds), None)

    def walk(self) -> Iterator["Node"]:
        """Itself and all that is inside it."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.body)

    @property
    def starts(self) -> list["Node"]:
        """Of a process or sub-process, the nodes at which an instance begins."""
        return [node for node in self.body if node.kind is Kind.START or (node.instantiates and not node.incoming)]

    @property
    def sources(self) -> list["Node"]:
        """The nodes that each get a token if there are no `starts`."""
        return [
            node
            for node in self.body
            if not (node.incoming or node.host or node.is_event_subprocess or node.is_for_compensation)
            and not (node.kind is Kind.CATCH and node.trigger("link"))
        ]

    @property
    def undoing(self) -> "Node | None":
        """Its compensation handler, which is an activity beside it or an event sub-process in it."""
        inner = (n for n in self.body if n.is_event_subprocess and any(s.trigger("compensate") for s in n.starts))
        return self.handler or next(inner, None)

    @property
    def compensated_scopes(self) -> list["Node"]:
        """Of a compensation event, those whose activities it can name."""
        around = self.parent.parent if self.parent and self.parent.is_event_subprocess else None
        return [scope for scope in (self.parent, around) if scope]

    def following(self) -> list["Node"]:
        """Where its token can go next, boundary events included."""
        return [*(flow.target for flow in self.outgoing), *self.boundaries, *filter(None, [self.link])]


@dataclass(eq=False)
class Pool(Element):
    process: Node | None = None


@dataclass(eq=False)
class MessageFlow(Element):
    """`message` is the name of the message to which it refers."""

    source: Node | Pool
    target: Node | Pool
    message: str = ""


@dataclass(eq=False)
class Definitions:
    """`integers` are the variables declared as whole numbers. `faults` leave the file with no meaning."""

    document: "xml.Document"
    processes: list[Node]
    choreographies: Mapping[Node, list[Pool]]
    pools: list[Pool]
    message_flows: list[MessageFlow]
    integers: frozenset[str]
    faults: list[Finding]

    @property
    def own(self) -> list[Node]:
        """The processes and choreographies that are not imported."""
        return [root for root in (*self.processes, *self.choreographies) if root.at.source is self.document.source]
