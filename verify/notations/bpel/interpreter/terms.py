"""What is left to do in one instance of a process, as an immutable term.

A *path* has one number for each `forEach` and event handler around an activity, and tells their instances apart.
"""

from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from verify.notations.bpel.interpreter.process import members
from verify.notations.bpel.project.names import Name
from verify.text.xml import Element

Path = tuple[int, ...]
STANDARD = "bpel"
"""The namespace of the standard faults, whatever the dialect."""


class Fault(NamedTuple):
    """`message` or `element` is the type of `data`, where that is known."""

    name: Name
    data: str | None = None
    message: Name | None = None
    element: Name | None = None


def standard(name: str) -> Fault:
    return Fault(Name(STANDARD, name))


class Thrown(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Exited(Exception):
    """The instance ends at once, with no handlers."""


class Phase(Enum):
    ENTER = auto()
    JOIN = auto()
    RUN = auto()
    INPUT = auto()
    """Of a receiving activity, or of an invoke that waits for its response."""
    LINKS = auto()
    OPEN = auto()
    COMPLETE = auto()
    ROUND = auto()
    COUNT = auto()
    CATCH = auto()
    RAISE = auto()
    TERMINATE = auto()
    RESTORE = auto()


class Mode(Enum):
    RUNNING = auto()
    HANDLING = auto()
    TERMINATING = auto()
    """The scope around it has a fault already, so one that it raises goes nowhere."""
    COMPENSATING = auto()


class Task(NamedTuple):
    """One atomic step of an element."""

    element: Element
    path: Path
    phase: Phase
    data: Hashable = None


class Chain(NamedTuple):
    current: "Term"
    later: tuple[Task, ...]


class Flow(NamedTuple):
    """With no element, the termination handlers of several branches."""

    element: Element | None
    path: Path
    branches: tuple["Term", ...]


class Pick(NamedTuple):
    triggers: tuple[Task, ...]


Instances = tuple[tuple[int, "Term"], ...]


class Scope(NamedTuple):
    """Number 0 of `running` is its activity or handler, and the others are instances of its event handlers.

    `events` are the event handlers that are still enabled.
    """

    element: Element
    path: Path
    mode: Mode
    running: Instances
    events: tuple[Element, ...] = ()


class Rounds(NamedTuple):
    """A `forEach`. `needed` counts down to its completion condition, if it has one."""

    element: Element
    path: Path
    upcoming: int
    last: int
    needed: int | None
    running: Instances


Term: TypeAlias = Task | Chain | Flow | Pick | Scope | Rounds


class Ended(NamedTuple):
    is_successful: bool = True


class Raised(NamedTuple):
    """`remains` must run before the fault is handled: the termination handlers of what it has ended."""

    fault: Fault
    remains: Term | None = None


Outcome: TypeAlias = Term | Ended | Raised
Context = tuple[tuple[Term, int], ...]
"""The terms around a task, outermost first, each with the position of the next in its `children`."""


def children(term: Term) -> tuple[Term, ...]:
    match term:
        case Chain():
            return (term.current,)
        case Flow():
            return term.branches
        case Pick():
            return term.triggers
        case Rounds():
            return tuple(inner for _, inner in term.running)
        case Scope():
            path = (*term.path, unused(term.running))
            return (*(inner for _, inner in term.running), *(trigger(event, path) for event in term.events))
    return ()


def trigger(handler: Element, path: Path) -> Task:
    return Task(handler, path, Phase.RUN if handler.tag.endswith("onAlarm") else Phase.INPUT)


def unused(running: Instances) -> int:
    return min(set(range(1, len(running) + 2)).difference(number for number, _ in running))


def threads(term: Term, context: Context = ()) -> Iterator[tuple[Task, Context]]:
    """The tasks that are next."""
    if isinstance(term, Task):
        yield term, context
    for position, inner in enumerate(children(term)):
        yield from threads(inner, (*context, (term, position)))


def ahead(term: Term) -> Iterator[Element]:
    """The elements in which all is found that can still run."""
    match term:
        case Task(phase=Phase.COMPLETE | Phase.RAISE):
            pass
        case Task() | Rounds():
            yield term.element
        case Chain():
            yield from (task.element for task in term.later if task.phase not in (Phase.LINKS, Phase.COMPLETE))
        case Scope(mode=Mode.RUNNING):
            yield from members(term.element, "catch", "faultHandlers") + members(
                term.element, "catchAll", "faultHandlers"
            )
    for inner in children(term):
        yield from ahead(inner)
