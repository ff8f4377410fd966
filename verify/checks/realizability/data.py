"""When the refinements of a protocol could change an answer that was found for its control flow."""

from collections.abc import Iterator

from verify.graphs.search import closure, grouped
from verify.model.approximation import Gap
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.guards import Field, Local, parts
from verify.model.protocol import Edge, GlobalProtocol
from verify.semantics.projection import Projection

_REMEDY = "Give --ignore-guards to ask about control flow alone."


def has_guards(protocol: GlobalProtocol) -> bool:
    return any(edge.guard for edge in protocol.edges)


def in_order(protocol: GlobalProtocol) -> System:
    """The protocol as one party that sends each message in its turn, to roles that take whatever comes.

    It is stuck as soon as a refinement is, even where two other roles of the projections could go on for ever.
    """
    name, steps = f"protocol {protocol.name}", []
    taken: dict[str, dict[Action, None]] = {}
    for edge in protocol.edges:
        action = None
        if each := edge.interaction:
            action = Action(Direction.SEND, each.message, each.receiver, each.parameters)
            taken.setdefault(each.receiver, {})[Action(Direction.RECEIVE, each.message, name, each.parameters)] = None
        source, target = str(edge.source), str(edge.target)
        steps.append(Transition(source, target, action, guard=edge.guard, updates=edge.updates, at=edge.at))
    states = {str(node): edges[0].at if edges else protocol.at for node, edges in protocol.leaving.items()}
    final, vocabulary = frozenset(map(str, protocol.final)), protocol.vocabulary
    sender = Party(name, states, str(protocol.initial), final, steps, {}, vocabulary, protocol.at)
    receivers = (
        Party(role, {"0": None}, "0", frozenset("0"), [Transition("0", "0", a) for a in own], {}, vocabulary)
        for role, own in taken.items()
    )
    return System((sender, *receivers), "none")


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


def impossible(protocol: GlobalProtocol) -> Iterator[Gap]:
    """The guards that no values satisfy. A role cannot mistake another branch for one that is never taken."""
    if not has_guards(protocol):
        return
    from verify.data.solver import Solver

    solver = Solver()
    for guard, edges in grouped(protocol.edges, lambda edge: edge.guard).items():
        if guard and not solver.satisfiable(
            solver.formula(guard, protocol.vocabulary, lambda m, name, sort: solver.constant(f"{m}.{name}", sort))
        ):
            yield Gap("a refinement that no values satisfy rules out its branch", edges[0].at, "Correct or remove it.")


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
