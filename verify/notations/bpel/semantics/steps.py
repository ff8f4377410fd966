"""One step of a process, and what its partners mean to it."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field

from verify.model.approximation import Crash, Gap
from verify.model.automaton import Direction
from verify.model.guards import Expression
from verify.model.masks import union
from verify.model.source import Span
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.correlation import Key
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.store import Content, Datum, Store
from verify.notations.bpel.semantics.terms import Completed, Term
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Place, Tree, Variable

ANY_FAULT = w.Fault("fault")
CONTENT = "what is sent"
"""The opaque condition that stands for the rest of a message, where two processes are compared."""


class Crowding(Gap):
    """The gap of a step that would start one instance more than `--bound` allows."""

    __slots__ = ()


@dataclass(slots=True)
class Step:
    """An activity makes a step, and each term around it then puts its own successor in `term`.

    An `inert` step commutes with all others and leads nowhere twice, so it may be taken at once. So it is with
    all the branches of an inert test together.
    """

    activity: w.Activity
    term: Term | None
    inert: bool = False
    begins: bool = False
    at: Span | None = None
    note: str = ""
    direction: Direction | None = None
    message: str = ""
    guard: Expression | None = None
    chooser: w.Activity | Span | None = None
    """What `branch` is a branch of, if not the activity: a pick, or the place of a condition."""
    branch: int = 0
    condition: Tree | None = None
    data: tuple[Datum, ...] = ()
    """The message data on which the outcome depends."""
    writes: dict[Variable, s.Content] = field(default_factory=dict)
    learns: dict[Variable, s.Content] = field(default_factory=dict)
    """A new description of values that stay as they were."""
    cleared: int = 0
    sites: tuple[str, ...] = ()
    """Where it takes in data from outside."""
    fault: w.Fault | None = None
    fault_data: Content = ()
    raised: str = ""
    """The standard fault that it raised, even if a scope has taken the `fault` since."""
    crash: Crash | None = None
    exits: bool = False
    completes: Completed | None = None
    recovers: w.Scope | None = None
    undoes: tuple[Completed, ...] = ()
    claims: w.Scope | None = None
    """The isolated scope whose first use of a shared variable this is."""
    cut: Gap | None = None
    """Why what follows is not explored, if it is not."""
    added: Gap | None = None
    """Why it may not exist, apart from any reason that lies in its guard."""
    is_variant: bool = False
    """Whether another step stands for the same receive, with other keys in the message."""
    decides: bool = False
    """Whether it takes a branch of a test that the interpreter makes too."""
    ends_loop: bool = False
    """Whether it leaves a loop that is proved to end."""

    @property
    def is_standard_fault(self) -> bool:
        return bool(self.raised)

    @property
    def written(self) -> int:
        return self.cleared | union([key.bit for key in self.writes])

    @property
    def received(self) -> w.Parts:
        """Where the message goes that this step takes in. A fault's goes nowhere."""
        takes = self.direction is Direction.RECEIVE and not self.fault
        return self.activity.incoming if takes and isinstance(self.activity, w.Messaging) else ()

    def raising(self, name: str, why: str = "") -> "Step":
        """This step, with a standard fault."""
        self.fault, self.raised, self.inert = w.Fault(name, w.STANDARD), name, False
        self.note = f"raises {name}: {why}" if why else f"raises {name}"
        return self

    def applied_to(self, store: Store) -> Store:
        if self.message or self.sites:
            store = s.aged(store, self.message, self.sites)
            store.update(self.learns.items())
        if not (self.writes or self.cleared):
            return store
        written = self.written
        kept = {key: content for key, content in store.items() if not key.bit & written}
        for key, content in self.writes.items():
            if content:
                kept[key] = content
        return kept


@dataclass(frozen=True)
class Partners:
    """What the rest of a system means to one process. The defaults describe a process that stands alone."""

    message: Callable[[w.Messaging], str] = lambda activity: activity.endpoint.operation
    faults: Mapping[w.Send, Sequence[w.Fault]] = field(default_factory=dict)
    """For an invoke that another process answers, the faults with which that one replies."""
    readers: Mapping[w.Send, Collection[str]] = field(default_factory=dict)
    """For each message, the processes that can receive it and ask something of it."""
    wired: Container[w.Messaging] = ()
    """The messages with given processes."""
    opened: Container[w.Messaging] = ()
    """Those of them that the environment can send too."""
    awaited: Container[w.Receive] = ()
    """The messages whose sender waits for a reply."""
    is_linear: bool = False
    """Whether the question is about runs, and not about branching."""
    tells: bool = False
    """Whether the values that it sends to the environment count."""
    abandoned: Mapping[w.Send, Collection[str]] = field(default_factory=dict)
    """The invokes whose callee can end without a reply, each with the faults that can end it then."""
    relayed: Mapping[w.Send, Collection[str]] = field(default_factory=dict)
    """For each invoke, the faults that some handler would notice, in its process or in those that call it."""
    keys: Mapping[w.Send, Sequence[Key]] = field(default_factory=dict)
    """The correlation sets by which other processes receive each message."""
    peers: Mapping[w.Messaging, Collection[str]] = field(default_factory=dict)
    """For each message, the given processes at its other end."""
    misfits: Mapping[w.Assign, Collection[Place]] = field(default_factory=dict)
    """The sources of copies at which a given process may put no node, or several."""
    needed: Mapping[w.Send, Collection[Place]] = field(default_factory=dict)
    """The parts of each message that other processes read, where no WSDL lists them."""
    omitted: Mapping[w.Send, Sequence[str]] = field(default_factory=dict)
    """Those that the `toParts` of a send leave out."""
    defined: Container[w.Parts] = ()
    """Where messages arrive whose parts their sender knows."""
    flows: Flows | None = None
    """Of the values of all the given processes."""
    described: Container[str] = ()
    """The messages whose fields a party in another notation gives."""
    compared: bool = False
    """Whether the process is matched against another, which must then repeat things for the same reasons."""
    unobserved: Container[w.Messaging] = ()
    """The messages with the environment whose number and order the question cannot tell."""
    guards_count: bool = False
    """Whether a step may be left out because its guard cannot hold."""
    horizon: int | None = None
    """How many states are explored, if the question takes only a first look."""


def fault_message(message: str, fault: w.Fault | None) -> str:
    return f"{message}_{fault.name}" if fault else message


def crash_message(message: str, fault: str = ANY_FAULT.name) -> str:
    """What an engine answers for an instance that has ended without a reply. It may pass on the fault that ended it."""
    return fault_message(message, ANY_FAULT) + f"_{fault}" * (fault != ANY_FAULT.name)
