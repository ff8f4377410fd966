"""A global protocol: who sends what to whom, in which order, as seen from above all the roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from verify.model.automaton import Action, Direction, Parameter
from verify.model.guards import Expression, Update, Vocabulary
from verify.model.source import Span


@dataclass(frozen=True, slots=True)
class Interaction:
    """One message between two different roles."""

    sender: str
    receiver: str
    message: str
    parameters: tuple[Parameter, ...] = ()

    def action_of(self, role: str) -> Action | None:
        """The role's share in it, if it has one."""
        if role == self.sender:
            return Action(Direction.SEND, self.message, self.receiver, self.parameters)
        if role == self.receiver:
            return Action(Direction.RECEIVE, self.message, self.sender, self.parameters)
        return None

    def __str__(self) -> str:
        return f"{self.message} from {self.sender} to {self.receiver}"


@dataclass(frozen=True, slots=True)
class Edge:
    """One without an interaction only passes control on, and has neither a guard nor updates.

    The guard limits what the sender may send. It and the updates read the latest instance of each message in the
    whole protocol, and the locals of the vocabulary.
    """

    source: int
    target: int
    interaction: Interaction | None
    guard: Expression | None = None
    updates: tuple[Update, ...] = ()
    at: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Call:
    """Begins a session of the `callee`, on channels of its own. The caller sends the `invitations` one after the other.

    `players` says who plays each of the callee's roles that is not created for it. Each plays its part, and goes on.
    """

    callee: "GlobalProtocol"
    caller: str
    players: Mapping[str, str]
    invitations: Sequence[Interaction]
    at: Span


@dataclass(frozen=True, eq=False)
class GlobalProtocol:
    """A graph whose paths from `initial` are the runs, and may end in a `final` node.

    Only the sequences of interactions count, so the graph need not be deterministic. Parallel branches are given as
    their interleavings. `calls` has each interaction that is an invitation. The callee's own are not in the graph.
    """

    name: str
    roles: Mapping[str, Span | None]
    initial: int
    final: frozenset[int]
    edges: Sequence[Edge]
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    assumptions: tuple[str, ...] = ()
    at: Span | None = None
    calls: Mapping[Interaction, Call] = field(default_factory=dict)

    @cached_property
    def leaving(self) -> Mapping[int, Sequence[Edge]]:
        nodes = (self.initial, *(node for edge in self.edges for node in (edge.source, edge.target)))
        leaving: dict[int, list[Edge]] = {node: [] for node in nodes}
        for edge in self.edges:
            leaving[edge.source].append(edge)
        return leaving

    @cached_property
    def successors(self) -> Mapping[int, Sequence[int]]:
        return {node: [edge.target for edge in edges] for node, edges in self.leaving.items()}

    @cached_property
    def involving(self) -> Mapping[str, Sequence[Edge]]:
        """The edges on which each role sends or receives."""
        found: dict[str, list[Edge]] = {}
        for edge in self.edges:
            for role in (edge.interaction.sender, edge.interaction.receiver) if edge.interaction else ():
                found.setdefault(role, []).append(edge)
        return found
