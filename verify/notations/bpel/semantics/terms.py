"""How far a process has got. An activity that has not begun is its own term, and None is one that is over."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from verify.notations.bpel.semantics.store import Content
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Variable

Locals = tuple[tuple[Variable, Content], ...]


OPEN, UNREAD = -1, -2


class InSequence(NamedTuple):
    """`position` is that of the activity after `inner`."""

    node: w.Sequence
    position: int
    inner: "Term"


class Together(NamedTuple):
    parts: tuple["Term", ...]


class Waiting(NamedTuple):
    """For the first event of a pick, the response to an invoke, or the tests of an `if` from `position` on.

    Of a pick, `position` is the set of the branches whose alarms come too late. If it `is_unsure`, others may too.
    """

    node: w.Pick | w.Send | w.If
    position: int = 0
    is_unsure: bool = False


class Looping(NamedTuple):
    """With no `inner`, the test is next."""

    node: w.Loop
    inner: "Term | None"


class InLinks(NamedTuple):
    """Once `inner` is over, the links that leave get their status, and `settled` of them have it."""

    node: w.Linked
    inner: "Term | None"
    settled: int = 0


class Iterating(NamedTuple):
    """`begun` branches were started, or with None more than are counted, and `left` are still to start.

    That is `OPEN` while a test of the bounds must tell, and `UNREAD` before the completion condition is tested.
    `needed` is the number that must still complete, or None without a completion condition.
    """

    node: w.ForEach
    begun: int | None
    left: int
    needed: int | None
    running: tuple["Term", ...] = ()


class Replica(NamedTuple):
    """One of several instances of an activity, with its own values for the variables in `owned`."""

    owned: int
    values: Locals
    inner: "Term"


class Isolated(NamedTuple):
    """An isolated scope or its compensation handler, and whether it has `begun` to use shared variables."""

    node: w.Scope
    begun: bool
    inner: "Term"
    undoing: bool = False


class Completed(NamedTuple):
    """A scope that can be compensated, with its snapshot and the scopes that completed within it.

    Up to `most` completions of one scope are kept apart. A `folded` one stands for one or more earlier ones.
    """

    scope: w.Scope
    snapshot: Locals
    inside: tuple["Completed", ...]
    most: int
    folded: bool = False


class Undoing(NamedTuple):
    """The scopes in `left` are compensated from the last to the first."""

    node: w.Compensate
    left: tuple[Completed, ...]
    inner: "Term | None" = None


class Phase(Enum):
    RUNNING = auto()
    CLOSING = auto()
    """The activity is over, and event handlers that have begun may finish."""
    CATCHING = auto()
    """What was running is terminated, before a fault handler."""
    STOPPING = auto()
    """The same, before the termination handler."""
    FAILING = auto()
    """The same, in a handler that faulted, before its fault goes on."""
    HANDLING = auto()
    """A fault or compensation handler runs."""
    QUITTING = auto()
    """The termination handler runs."""


class InScope(NamedTuple):
    """`events` has the running instances of each event handler, and `spent` the alarms that have rung."""

    node: w.Scope
    phase: Phase
    inner: "Term | None"
    completed: tuple[Completed, ...] = ()
    fault: w.Fault | None = None
    events: tuple[tuple["Term", ...], ...] = ()
    spent: int = 0


Term: TypeAlias = (
    w.Activity
    | InSequence
    | Together
    | Waiting
    | Looping
    | InLinks
    | Iterating
    | Replica
    | Isolated
    | Undoing
    | InScope
)


def together(parts: Iterable[Term | None]) -> Term | None:
    running = tuple(filter(None, parts))
    return Together(running) if len(running) > 1 else running[0] if running else None


def isolating(term: InScope) -> Term:
    return Isolated(term.node, False, term, term.phase is Phase.HANDLING) if term.node.isolated else term


def parts_of(term: Term) -> tuple[Term, ...]:
    """The terms that are running directly within this one."""
    if isinstance(term, (w.Activity, Waiting)):
        return ()
    if isinstance(term, Together):
        return term.parts
    if isinstance(term, Iterating):
        return term.running
    own = () if term.inner is None else (term.inner,)
    return sum(term.events, own) if isinstance(term, InScope) else own


def terminated(term: Term | None) -> Term | None:
    """What is left to run when a term is terminated: the handlers of its scopes, innermost first (12.6).

    A scope that is already handling a fault is allowed to finish.
    """
    if term is None or (isinstance(term, InScope) and term.phase not in (Phase.RUNNING, Phase.CLOSING)):
        return term
    rest = together([terminated(part) for part in parts_of(term)])
    if isinstance(term, InScope):
        return InScope(term.node, Phase.STOPPING, rest, term.completed)
    return term._replace(inner=rest) if isinstance(term, Replica | Isolated) and rest is not None else rest


def leaves(term: Term) -> Iterator[w.Activity]:
    """The innermost activities that are under way, or next."""
    todo = [term]
    while todo:
        parts = parts_of(term := todo.pop())
        todo += reversed(parts)
        if not parts and not isinstance(term, Together | Replica):
            yield term if isinstance(term, w.Activity) else term.node
