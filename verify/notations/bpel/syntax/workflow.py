"""A BPEL process, the same for every dialect: a tree of activities whose names are all resolved.

Activities compare by identity. Links, inline handlers and default handlers are spelled out as nodes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from verify.graphs.search import preorder
from verify.model.source import Span
from verify.notations.bpel.project.names import Name
from verify.notations.bpel.project.wsdl import Definitions, Operation
from verify.notations.bpel.syntax.declarations import Declaration
from verify.notations.bpel.syntax.paths import Path
from verify.notations.bpel.syntax.xpath import Place, Tree, Variable

STANDARD = "bpel"
"""The namespace of the standard faults, in every dialect."""
CONTROL_FAULTS = ("joinFailure", "forcedTermination")
"""The standard faults that only control flow raises."""
STANDARD_FAULTS = (
    *CONTROL_FAULTS,
    *("ambiguousReceive", "completionConditionFailure", "conflictingReceive", "conflictingRequest"),
    *("correlationViolation", "invalidBranchCondition", "invalidExpressionValue", "invalidVariables"),
    *("mismatchedAssignmentFailure", "missingReply", "missingRequest", "scopeInitializationFailure"),
    *("selectionFailure", "subLanguageExecutionFault", "uninitializedPartnerRole", "uninitializedVariable"),
    *("unsupportedReference", "xsltInvalidSource", "xsltStylesheetNotFound"),
)


class Fault(NamedTuple):
    """`namespace` is None if its prefix is not declared. `data` is the kind and name of the type of its data.

    It is None if the fault carries none, and empty if the type is not declared. `wraps` is the element that is the
    whole of a message's data: empty if there is none, and None if only the WSDL could tell.
    """

    name: str
    namespace: str | None = None
    data: tuple[str, Name] | tuple[()] | None = None
    wraps: Name | tuple[()] | None = None
    at: Span | None = None
    """Its cause, if that is not the activity that raises it."""


class Endpoint(NamedTuple):
    """`link` is empty where the file names no partner link."""

    link: str
    operation: str
    port_type: str = ""


class PartnerLink(NamedTuple):
    type: str = ""
    own_role: str = ""
    partner_role: str = ""
    qualified: Name | None = None
    """The `type` with its namespace."""


class Condition(NamedTuple):
    """With no tree, the file leaves the condition open, and it can go either way each time."""

    tree: Tree | None
    at: Span
    name: str = ""


class Copy(NamedTuple):
    """With no source, nothing at all is known of the value that the target takes.

    An `optional` one does nothing if its source selects no node, and one that is `guessed` may not take place at all.
    """

    source: Tree | None
    target: Place
    at: Span
    optional: bool = False
    guessed: bool = False


class Risk(NamedTuple):
    """A standard fault that an activity may raise, and the reason to think so."""

    fault: str
    reason: str
    at: Span


class Correlation(NamedTuple):
    """`initiates` is None for `join`, which initiates the set if nothing has yet."""

    set: Variable
    properties: tuple[str, ...]
    initiates: bool | None = None
    on_response: bool = False


Parts = tuple[tuple[Path, Place], ...]
"""Where in a message each variable, or part of one, stands."""


@dataclass(eq=False, slots=True)
class Activity:
    """`tag` is the element's name."""

    tag: str
    name: str
    at: Span

    @property
    def children(self) -> tuple["Activity", ...]:
        return ()


@dataclass(eq=False, slots=True)
class Assign(Activity):
    """Also `empty`, `wait`, `validate` and opaque activities, which are silent and copy little or nothing."""

    copies: tuple[Copy, ...] = ()
    validates: tuple[Variable, ...] = ()
    time: Tree | None = None
    risks: tuple[Risk, ...] = ()
    """Those of the activity that follows it."""
    relative: bool = True
    """Whether its `time` is a duration."""


@dataclass(eq=False, slots=True)
class Unexplored(Activity):
    """A vendor's activity around others. Only its vendor knows whether, when and how often they run."""


@dataclass(eq=False, slots=True)
class Messaging(Activity):
    endpoint: Endpoint
    parts: Parts
    correlations: tuple[Correlation, ...]
    exchange: str = field(default="", kw_only=True)
    request: Variable | None = field(default=None, kw_only=True)
    """Has a value from a receive until its reply."""

    @property
    def incoming(self) -> Parts:
        """Where the message goes that it takes in."""
        return (self.response or ()) if isinstance(self, Send) else self.parts


@dataclass(eq=False, slots=True)
class Receive(Messaging):
    creates: bool = False


@dataclass(eq=False, slots=True)
class Send(Messaging):
    """An `invoke`, which may wait for a `response`, or a `reply`, which may carry a `fault`."""

    response: Parts | None = None
    fault: Fault | None = None


@dataclass(eq=False, slots=True)
class Alarm(Activity):
    """A `relative` alarm has a duration, so its timer starts when its pick or scope is entered.

    An `idle` one outwaits every partner.
    """

    deadline: Tree | None
    relative: bool
    repeats: bool
    idle: bool = False
    times: tuple[Tree | None, ...] = ()
    """Its duration and its interval, as far as it has them."""


@dataclass(eq=False, slots=True)
class Throw(Activity):
    """With no fault, a `rethrow`."""

    fault: Fault | None
    data: Place | None = None


@dataclass(eq=False, slots=True)
class Exit(Activity):
    pass


@dataclass(eq=False, slots=True)
class Compensate(Activity):
    target: str | None = None


@dataclass(eq=False, slots=True)
class Composite(Activity):
    body: tuple[Activity, ...]

    @property
    def children(self) -> tuple[Activity, ...]:
        return self.body


@dataclass(eq=False, slots=True)
class Sequence(Composite):
    pass


@dataclass(eq=False, slots=True)
class Flow(Composite):
    links: tuple[Variable, ...]


@dataclass(eq=False, slots=True)
class If(Composite):
    """The body has a branch for each condition, and a last one for when none holds."""

    conditions: tuple[Condition, ...]


@dataclass(eq=False, slots=True)
class Wrapper(Activity):
    body: Activity

    @property
    def children(self) -> tuple[Activity, ...]:
        return (self.body,)


@dataclass(eq=False, slots=True)
class Handler(Wrapper):
    """A branch of a pick, or an event handler. `owned` is the variables declared within."""

    trigger: Receive | Alarm
    owned: int

    @property
    def children(self) -> tuple[Activity, ...]:
        return (self.trigger, self.body)


@dataclass(eq=False, slots=True)
class Pick(Activity):
    handlers: tuple[Handler, ...]

    @property
    def children(self) -> tuple[Activity, ...]:
        return self.handlers


@dataclass(eq=False, slots=True)
class Loop(Wrapper):
    """A `while`, or a `repeatUntil`, which tests last and stops when its condition holds."""

    condition: Condition
    until: bool


@dataclass(eq=False, slots=True)
class ForEach(Wrapper):
    """`enough` is the number of branches after which it completes, if it has a completion condition.

    The parts of the variable `bounds` keep the three numbers as they were when it began.
    """

    counter: Variable
    first: Tree | None
    last: Tree | None
    parallel: bool
    enough: Condition | None
    successful_only: bool
    owned: int
    bounds: Variable


@dataclass(eq=False, slots=True)
class Linked(Wrapper):
    """An activity with the links that lead to it and from it."""

    targets: tuple[Variable, ...]
    join: Condition
    suppress: bool
    sources: tuple[tuple[Variable, Condition], ...]


class Catch(NamedTuple):
    """`fault.name` is empty for any name. With no fault at all, a `catchAll`."""

    fault: Fault | None
    body: Activity
    at: Span
    variable: Variable | None = None


@dataclass(eq=False, slots=True)
class Scope(Wrapper):
    """A handler that the file leaves out is the default one, whose tag is `DEFAULT`. `uncaught` is always that.

    `held` has the data of the fault that it handles, and `requests` must be answered before it ends.
    """

    catches: tuple[Catch, ...]
    uncaught: Activity
    events: tuple[Handler, ...]
    compensation: Activity
    termination: Activity
    exits_on_standard_fault: bool
    owned: int
    held: Variable | None = None
    isolated: bool = False
    variables: tuple[Variable, ...] = ()
    exchanges: tuple[str, ...] = ()
    requests: tuple[Variable, ...] = ()

    @property
    def handlers(self) -> tuple[Activity, ...]:
        """BPEL 1.1 has one handler serve both for faults and for termination."""
        bodies = (catch.body for catch in self.catches)
        return tuple(dict.fromkeys((*bodies, self.uncaught, self.compensation, self.termination)))

    @property
    def children(self) -> tuple[Activity, ...]:
        return (self.body, *self.events, *self.handlers)


DEFAULT = "default handler"


@dataclass(frozen=True, eq=False)
class Workflow:
    """`awaits` gives, for a link that can turn false early, the links that must be settled before that counts.

    `notes` says what in the file is not interpreted. A sketch is abstract or has no namespace, and raises no standard
    fault. `undeclared` are the variables that it uses and does not declare. Those in `unchecked` may be read before
    they are written: an extension names them, perhaps in order to write them. Those in `partless` are only sent,
    and may have no parts.
    """

    name: str
    root: Scope
    partner_links: Mapping[str, PartnerLink]
    awaits: Mapping[Variable, tuple[Variable, ...]]
    notes: tuple[str, ...]
    definitions: Definitions
    is_sketch: bool
    undeclared: tuple[Variable, ...]
    unchecked: frozenset[str]
    partless: frozenset[str]

    def operation(self, activity: Messaging) -> Operation | None:
        """What the WSDL says of it."""
        link = self.partner_links.get(activity.endpoint.link, PartnerLink())
        role = link.partner_role if activity.tag == "invoke" else link.own_role
        return self.definitions.operation(link.qualified, role, activity.endpoint.operation)


def fault_with(name: str, namespace: str | None, declaration: Declaration) -> Fault:
    """The fault that carries data of this type."""
    is_known = declaration.kind != "message" or declaration.parts is not None
    return Fault(
        name, namespace, (declaration.kind, declaration.name), declaration.wrapped or (() if is_known else None)
    )


def walk(root: Activity) -> Iterator[Activity]:
    """Parents come before their children."""
    return preorder([root], lambda activity: activity.children)


Silent = Assign | Throw | Exit


def main_flow(root: Activity) -> Iterator[Activity]:
    """Without the handlers of faults, compensation and termination, which are often there only as a precaution."""
    return preorder([root], lambda a: (a.body, *a.events) if isinstance(a, Scope) else a.children)


def parents_of(root: Activity) -> dict[Activity, Activity]:
    return {child: parent for parent in walk(root) for child in parent.children}


def ancestors(activity: Activity, parents: Mapping[Activity, Activity]) -> Iterator[Activity]:
    """Nearest first."""
    while activity in parents:
        yield (activity := parents[activity])
