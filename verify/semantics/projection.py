"""A role's projection of a global protocol, by the subset construction (Li, Stutz, Wies and Zufferey, CAV 2023).

A state of the projection is the set of nodes at which the protocol may be, for all that the role has seen. There can
be exponentially many. If any parties realize the protocol, these do.

The paper has no data. Here a role gets each guard and update whose values it is sure to have seen. Where a sender
lacks one, or cannot tell which of several applies, its step is marked as added.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from verify.graphs.search import Graph, closure, explore, grouped, multimap, spread
from verify.model.approximation import Gap
from verify.model.automaton import Action, Party, System, Transition
from verify.model.errors import InputError, listing, suggestion
from verify.model.guards import Expression, Field, Local, Operation, Update, parts
from verify.model.protocol import Edge, GlobalProtocol

Subset = frozenset[int]


def projected(protocol: GlobalProtocol, role: str | None, max_states: int) -> System:
    """The projection on one role, or on all of them."""
    if role is not None and role not in protocol.roles:
        raise InputError(f"{protocol.name} has no role named '{role}'{suggestion(role, protocol.roles)}", protocol.at)
    parties = tuple(Projection(protocol, name, max_states).party for name in ([role] if role else protocol.roles))
    return System(parties, "pairwise", protocol.assumptions)


class Projection:
    def __init__(self, protocol: GlobalProtocol, role: str, max_states: int) -> None:
        self.protocol, self.role, self.max_states = protocol, role, max_states

    def action(self, edge: Edge) -> Action | None:
        return edge.interaction.action_of(self.role) if edge.interaction else None

    @cached_property
    def _own(self) -> Mapping[int, Sequence[tuple[Action, Edge]]]:
        """The role's edges, by their source. Among many roles they are few, so the others' are never looked at."""
        edges = self.protocol.involving.get(self.role, ())
        return multimap((edge.source, (action, edge)) for edge in edges if (action := self.action(edge)))

    def unseen(self, node: int) -> Iterable[int]:
        """The nodes to which the protocol can move on without the role."""
        if node not in self._own:
            return self.protocol.successors[node]
        edges = ((edge.target, edge.interaction) for edge in self.protocol.leaving[node])
        return [target for target, each in edges if not each or self.role not in (each.sender, each.receiver)]

    def offers(self, subset: Subset) -> dict[Action, list[Edge]]:
        """What the role can do from these nodes, with the edges behind each action."""
        return multimap(offer for node in sorted(subset & self._own.keys()) for offer in self._own[node])

    @cached_property
    def subsets(self) -> Graph[Subset, Action]:
        def successors(subset: Subset) -> Iterator[tuple[Action, Subset]]:
            for action, edges in self.offers(subset).items():
                yield action, frozenset(closure([edge.target for edge in edges], self.unseen))

        start = frozenset(closure([self.protocol.initial], self.unseen))
        excess = f"the projection on {self.role} has over {self.max_states:,} states; raise --max-states to go on."
        return explore([start], successors, self.max_states, excess)

    @cached_property
    def party(self) -> Party:
        """Subsets that differ only in nodes where the role has nothing to do are one state."""
        protocol, graph = self.protocol, self.subsets
        own = protocol.final.union(self._own)
        own |= {node for node, edges in protocol.leaving.items() if not edges}
        groups = grouped(range(len(graph.nodes)), lambda number: graph.nodes[number] & own)
        names = {number: str(state) for state, group in enumerate(groups.values()) for number in group}
        transitions = [
            self._transition(names[first], names[target], action, edges)
            for subset, (first, *_) in groups.items()
            for (action, target), edges in zip(graph.edges[first], self.offers(subset).values(), strict=True)
        ]
        places = {t.target: t.at for t in transitions} | {t.source: t.at for t in reversed(transitions)}
        states = {name: places.get(name, protocol.roles[self.role]) for name in names.values()}
        final = frozenset(names[first] for first, *_ in groups.values() if self._may_stop(graph.nodes[first]))
        return Party(self.role, states, "0", final, transitions, {}, protocol.vocabulary, protocol.roles[self.role])

    def _may_stop(self, subset: Subset) -> bool:
        """The protocol may be over, or it goes on for ever without the role."""
        if subset & self.protocol.final:
            return True
        return all(self.protocol.leaving[node] for node in subset) and not self.offers(subset)

    def _transition(self, source: str, target: str, action: Action, edges: Sequence[Edge]) -> Transition:
        step = Transition(source, target, action, at=edges[0].at)
        if not any(edge.guard or edge.updates for edge in edges):
            return step
        guards = list(dict.fromkeys(None if self._missing(edge, edge.guard) else edge.guard for edge in edges))
        guard = guards[0] if len(guards) == 1 else Operation("or", tuple(filter(None, guards)))
        updates = [{u.name: u for u in edge.updates if self._follows(edge, u)} for edge in edges]
        kept = {name: u if all(own.get(name) == u for own in updates) else Update(name, None)
                for each in updates for name, u in each.items()}  # fmt: skip
        gap = None
        sends = edges[0].interaction and edges[0].interaction.sender == self.role
        if sends and (blind := next((edge for edge in edges if self._missing(edge, edge.guard)), None)):
            names = listing(self._missing(blind, blind.guard))
            reason = f"the condition on {action.message} reads {names}, which {self.role} may not have seen"
            gap = Gap(reason, blind.at, f"Send the value to {self.role} first, or give --ignore-guards.")
        elif (sends and guards[1:]) or any(update.value is None for update in kept.values()):
            reason = f"{self.role} cannot tell which of the conditions on {action.message} applies"
            gap = Gap(reason, step.at, "Give the messages different names, or give --ignore-guards.")
        return replace(step, guard=guard if all(guards) else None, updates=tuple(kept.values()), added=gap)

    def _follows(self, edge: Edge, update: Update) -> bool:
        return update.name in self._needed and not self._missing(edge, update.value)

    def _missing(self, edge: Edge, expression: Expression | None) -> list[str]:
        """What the expression reads at this edge, and the role is not sure to know."""
        own = edge.interaction and Field(edge.interaction.message, "")
        unknown = self._unknown.get(edge.source, 0)
        return [
            part.name
            for part in self._values(expression)
            if (holder := _holder(part)) != own and unknown & self._bits[holder]
        ]

    def _values(self, expression: Expression | None) -> list[Field | Local]:
        found = parts(expression, self.protocol.vocabulary) if expression else ()
        return list(dict.fromkeys(part for part in found if isinstance(part, Field | Local)))

    @cached_property
    def _needed(self) -> set[str]:
        """The locals on which the role's guards depend."""

        def locals_in(expressions: Iterator[Expression | None]) -> list[str]:
            return [part.name for each in expressions for part in self._values(each) if isinstance(part, Local)]

        own = [edge for edge in self.protocol.edges if self.action(edge)]
        updates = grouped((update for edge in own for update in edge.updates), lambda update: update.name)
        tested = locals_in(edge.guard for edge in own if not self._missing(edge, edge.guard))
        return set(closure(tested, lambda name: locals_in(update.value for update in updates.get(name, ()))))

    @cached_property
    def _bits(self) -> Mapping[Field | Local, int]:
        vocabulary = self.protocol.vocabulary
        holders: list[Field | Local] = [*(Field(m, "") for m in vocabulary.messages), *map(Local, vocabulary.locals)]
        return {holder: 1 << position for position, holder in enumerate(holders)}

    @cached_property
    def _unknown(self) -> Mapping[int, int]:
        """For each node, the bits of the messages and locals whose latest values the role may have missed."""
        protocol, bits = self.protocol, self._bits

        def written(edge: Edge) -> int:
            message = bits.get(Field(edge.interaction.message, ""), 0) if edge.interaction else 0
            return message + sum(bits[Local(update.name)] for update in edge.updates)

        lost = {protocol.initial: sum(bits.values())}
        while True:
            unknown, before = spread(lost, lambda n: ((~written(e), e.target) for e in protocol.leaving[n])), dict(lost)
            for edge in protocol.edges:
                missed = written(edge)
                if edge.interaction and self.action(edge):
                    doubtful = unknown.get(edge.source, 0) & ~bits.get(Field(edge.interaction.message, ""), 0)
                    blind = (u for u in edge.updates if any(doubtful & bits[_holder(v)] for v in self._values(u.value)))
                    missed = sum(bits[Local(update.name)] for update in blind)
                lost[edge.target] = lost.get(edge.target, 0) | missed
            if lost == before:
                return unknown


def _holder(value: Field | Local) -> Field | Local:
    """The fields of one message are seen together."""
    return Field(value.message, "") if isinstance(value, Field) else value
