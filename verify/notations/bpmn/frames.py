"""The parts from which the token game is put together: instances with their places, and drafts of firings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from verify.graphs.nets import Change, Test
from verify.model.guards import Value
from verify.notations.bpmn.cast import Channel
from verify.notations.bpmn.elements import Flow, Node, Trigger


class Place(NamedTuple):
    """A token here lies on a flow or is in a node. A place that only remembers something has a `capacity`."""

    element: Flow | Node | Channel
    role: str = "token"
    capacity: int = 0


class Frame:
    """One instance of a process, of an activity, or of the nodes that a non-interrupting event sets off.

    `tokens` and `memory` have its own places and those of all the frames inside it. While it runs, its `marker` has a
    token, if it has one. A frame with `nodes` owns the flows that enter them, and `scope` is the frame that a terminate
    event empties.
    """

    def __init__(self, parent: "Frame | None", owner: Node, scope: "Frame | None" = None) -> None:
        self.parent, self.owner, self.scope = parent, owner, scope or self
        self.root: Frame = parent.root if parent else self
        self.marker: int | None = None
        self.tokens: list[int] = []
        self.memory: list[int] = []
        self.nodes: dict[Node, None] = {}
        self.places: dict[object, int] = {}
        self.catchers: list[Catcher] = []

    def outwards(self) -> Iterator["Frame"]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent


class Empty(NamedTuple):
    """That no token is in the frame or, if `negated`, that one is."""

    frame: Frame
    negated: bool = False


class Wipe(NamedTuple):
    """Resets the places, which may be listed only later."""

    places: Sequence[int]
    interrupts: bool = False


class Post(NamedTuple):
    channel: Channel
    sends: bool


class Beyond(NamedTuple):
    """A step that the net lacks: one more instance of the node, or else whatever the `reason` says.

    `is_inner` tells the instances that a multi-instance marker makes from those that tokens start.
    """

    node: Node
    reason: str = ""
    is_inner: bool = False


class Crashing(NamedTuple):
    """`node` throws an error that nothing catches or, with no `trigger`, can take none of its flows."""

    node: Node
    trigger: Trigger | None


class Took(NamedTuple):
    """The step takes a token from the flow or, if it `leaves` by it, puts one there."""

    flow: Flow
    leaves: bool


class Guess(NamedTuple):
    """The step tests a loop's condition that is not understood, and may go a way that the values do not allow."""

    test: Flow


class Exhausted(NamedTuple):
    """The step leaves a loop whose condition still holds, so it needs the last round that the maximum allows."""

    node: Node


class Idle(NamedTuple):
    """The step is an activity's, but does not run it. One that `gathers` takes a token towards its `startQuantity`."""

    gathers: bool = False


class Values(NamedTuple):
    values: Mapping[str, Value]


class Signal(NamedTuple):
    name: str


class Caught(NamedTuple):
    """An event that fires in the same step, since the step throws what it catches."""

    node: Node


Clause = Sequence[Test]
Clue = Post | Beyond | Crashing | Took | Guess | Exhausted | Idle | Values | Signal | Caught
Draft = tuple[Test | list[Test] | Empty | Change | Wipe | Clue, ...]
"""All its tests are of the marking before the step. Its changes are made in order. Drafts are joined with `+`."""
Drafts = Sequence[Draft]
"""Alternatives."""
ALWAYS: Drafts = ((),)


class Catcher:
    """An event that waits for errors, escalations or a cancel from inside a frame, and the ways in which it fires."""

    def __init__(self, node: Node, trigger: Trigger, ways: Drafts) -> None:
        self.node, self.trigger, self.ways, self.is_used = node, trigger, ways, False


class Step(NamedTuple):
    """A whole draft, with the node that makes it. `verb` says what the node does, unless it just passes a token on."""

    node: Node
    verb: str
    draft: Draft


def take(place: int) -> Draft:
    return Test(place), Change(place, -1)


def put(place: int) -> Draft:
    return (Change(place, 1),)


def absent(place: int) -> Test:
    return Test(place, 0, 0)


def wiping(frame: Frame) -> Draft:
    return Wipe(frame.tokens, interrupts=True), Wipe(frame.memory)


def joined(*alternatives: Iterable[Draft]) -> list[Draft]:
    """One of each, in every combination."""
    drafts: list[Draft] = [()]
    for choices in map(list, alternatives):
        drafts = [first + second for first in drafts for second in choices]
    return drafts
