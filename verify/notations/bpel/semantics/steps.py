"""One step of a process, and what its partners mean to it."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field

from verify.model.automaton import Direction
from verify.model.guards import Expression
from verify.model.masks import union
from verify.model.source import Span
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.correlation import Key
from verify.notations.bpel.semantics.store import Datum, Store
from verify.notations.bpel.semantics.terms import Completed, Term
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Tree, Variable

ANY_FAULT = w.Fault("fault")


@dataclass(slots=True)
class Step:
    """An activity makes a step, and each term around it then puts its own successor in `term`.

    An `inert` step commutes with all others and leads nowhere twice, so it may be taken at once.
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
    fault: w.Fault | None = None
    exits: bool = False
    completes: Completed | None = None
    recovers: w.Scope | None = None
    undoes: tuple[Completed, ...] = ()
    claims: w.Scope | None = None
    """The isolated scope whose first use of a shared variable this is."""
    cut: str = ""
    """Why what follows is not known, if it is not, with `{}` for the places at which that happens."""

    @property
    def written(self) -> int:
        return self.cleared | union([key.bit for key in self.writes])

    @property
    def received(self) -> w.Parts:
        """Where the message goes that this step takes in. A fault's goes nowhere."""
        takes = self.direction is Direction.RECEIVE and not self.fault
        return self.activity.incoming if takes and isinstance(self.activity, w.Messaging) else ()

    def raising(self, name: str) -> "Step":
        """This step, with a standard fault."""
        self.fault, self.note, self.inert = w.Fault(name, w.STANDARD), f"raises {name}", False
        return self

    def applied_to(self, store: Store) -> Store:
        if self.message:
            store = {key: rest for key, content in store.items() if (rest := s.without_data(content, self.message))}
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
    exported: frozenset[w.Send] = frozenset()
    abandoned: Container[w.Send] = ()
    """The invokes whose callee can end without a reply."""
    keys: Mapping[w.Send, Sequence[Key]] = field(default_factory=dict)
    """The correlation sets by which other processes receive each message."""
    compared: bool = False
    """Whether the process is matched against another, which must then repeat things for the same reasons."""
    unobserved: Container[w.Messaging] = ()
    """The messages with the environment whose number and order the question cannot tell."""


def fault_message(message: str, fault: w.Fault | None) -> str:
    return f"{message}_{fault.name}" if fault else message
