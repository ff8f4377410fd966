"""When the refinements of a protocol could change an answer that was found for its control flow."""

from collections.abc import Iterator

from verify.graphs.search import closure, grouped
from verify.model.approximation import Gap
from verify.model.automaton import Direction
from verify.model.guards import Field, Local, parts
from verify.model.protocol import Edge, GlobalProtocol
from verify.semantics.projection import Projection

_REMEDY = "Give --ignore-guards to ask about control flow alone."


def has_guards(protocol: GlobalProtocol) -> bool:
    return any(edge.guard for edge in protocol.edges)


def telling(protocol: GlobalProtocol) -> list[Gap]:
    """The guards from which a role might work out a choice that it is not told of.

    One that reads only its own message, and is the same wherever that is sent, says nothing of the way there.
    """

    def reads_back(edge: Edge) -> bool:
        own = edge.interaction and edge.interaction.message
        read = parts(edge.guard, protocol.vocabulary) if edge.guard else ()
        return any(isinstance(part, Local) or (isinstance(part, Field) and part.message != own) for part in read)

    return [
        Gap("a role might tell the branches apart by the values that a refinement allows", edge.at, _REMEDY)
        for same in grouped(protocol.edges, lambda edge: edge.interaction).values()
        for edge in same
        if edge.guard and (reads_back(edge) or any(other.guard != edge.guard for other in same))
    ]


def unseen_loops(protocol: GlobalProtocol, max_states: int) -> Iterator[Gap]:
    """A role may send before a loop that it does not see has ended. That is wrong if a guard keeps it from ending."""
    for role in protocol.roles:
        projection = Projection(protocol, role, max_states)
        for edge in (edge for edge in protocol.edges if edge.guard and not projection.action(edge)):
            siblings = [other.target for other in protocol.leaving[edge.source] if not projection.action(other)]
            if not siblings[1:]:
                continue
            ahead = closure(siblings, projection.unseen)
            sends = any(action.direction is Direction.SEND for action in projection.offers(frozenset(ahead)))
            if sends and edge.source in ahead:
                yield Gap(
                    f"{role} sends after a loop that it does not see, whose end depends on a refinement",
                    edge.at,
                    _REMEDY,
                )
