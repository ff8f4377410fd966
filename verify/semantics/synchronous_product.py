"""Marked parties as a network: a leader takes a transition together with its peer, which follows.

An action whose peer is none of the parties is with the environment, which always goes along.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verify.graphs.product import Network, Port, Product, Rule
from verify.kernels.graph import filtered
from verify.model.automaton import Action
from verify.model.errors import listing
from verify.model.lts import TAU, Flags, Ints, Origin
from verify.model.steps import Event, State, Step
from verify.semantics.party import event_of
from verify.semantics.polarity import Marked, label


class SynchronousProduct:
    """The parties' peers must have been filled in. Parties are known by their positions."""

    def __init__(self, parties: Sequence[Marked]) -> None:
        self.parties = parties
        self.names = [party.party.name for party in parties]
        self.name = listing(self.names)
        self._answers = [self._complements(h) for h in range(len(parties))]

    @staticmethod
    def complement(name: str, action: Action | None) -> str:
        """The label with which the peer answers this action of the party `name`."""
        assert action
        return label(action.answer(name))

    @cached_property
    def network(self) -> Network:
        """A component's label is twice the party's, plus one where it leads."""
        components = [
            replace(
                party.lts,
                labels=2 * party.lts.labels + party.leads[party.lts.sources()],
                actions=[text for text in party.lts.actions for _ in range(2)],
            )
            for party in self.parties
        ]
        messages: dict[str, int] = {}
        rules = []
        for h, (party, component) in enumerate(zip(self.parties, components, strict=True)):
            for own in np.flatnonzero(np.bincount(component.labels)).tolist():
                action, answer = party.actions[own // 2 - 1], self._answers[h][own // 2]
                message = messages.setdefault(action.message, len(messages) + 1)
                if action.peer not in self.names:
                    rules.append(Rule(message, Port(h, own)))
                elif own % 2 and answer > 0:
                    rules.append(Rule(message, Port(h, own), Port(self.names.index(action.peer), 2 * answer)))
        return Network(components, rules, (TAU, *messages))

    def followers(self, h: int) -> list[int]:
        return [k for k, name in enumerate(self.names) if name in self.parties[h].peers]

    def alone(self, h: int) -> Flags:
        """The transitions of `h` with the environment."""
        party = self.parties[h]
        return np.array([False, *(action.peer not in self.names for action in party.actions)])[party.lts.labels]

    def follows(self, k: int, h: int) -> Flags:
        """The states in which `k` follows `h`."""
        party = self.parties[k]
        if self.names[h] not in party.peers:
            return np.zeros_like(party.leads)
        flags: Flags = ~party.leads & (party.peer == party.peers.index(self.names[h]))
        return flags

    def demands(self, h: int, k: int) -> tuple[Ints, Ints]:
        """The offsets of the transitions with which `h` leads `k`, and the label that each demands of `k`, or -1."""
        party = self.parties[h]
        leading = (party.peer_of_label == party.peers.index(self.names[k]))[party.lts.labels]
        offsets, labels, _ = filtered(party.lts.graph, leading & party.leads[party.lts.sources()])
        return offsets, np.array(self._answers[h], np.int32)[labels]

    def _complements(self, h: int) -> list[int]:
        """For each label of `h`, the peer's label that answers it, or -1 if the peer has none."""
        known = {
            name: {text: number for number, text in enumerate(party.lts.actions)}
            for name, party in zip(self.names, self.parties, strict=True)
            if name in self.parties[h].peers
        }
        actions = self.parties[h].actions
        return [-1, *(known.get(a.peer or "", {}).get(self.complement(self.names[h], a), -1) for a in actions)]


@dataclass(frozen=True)
class ProductOrigin(Origin):
    joint: SynchronousProduct
    product: Product

    def state(self, number: int) -> State:
        local = [party.lts.state(s) for party, s in zip(self.joint.parties, self.product.vector(number), strict=True)]
        name = ", ".join(f"{party}@{state.name}" for party, state in zip(self.joint.names, local, strict=True))
        places, parties = (p for state in local for p in state.places), (p for state in local for p in state.parties)
        return State(name, tuple(places), parties=tuple(parties))

    def step(self, source: int, transition: int) -> Step:
        moving = self.product.move(source, transition).parts  # The leader comes first.
        parts = [(self.joint.names[h], self.joint.parties[h].transition(taken)) for h, taken in moving]
        (leader, first), places = parts[0], tuple(step.at for _, step in parts if step.at)
        event = event_of(leader, first)
        note = f"{event.sender or 'the environment'} to {event.receiver or 'the environment'}"
        if len(parts) == 1:
            return Step("", State(""), places, note=f"{note}, with the environment", event=event)
        if first.receives:
            note += f", chosen by {leader}"
        return Step(
            "", State(""), places, note=note, event=Event("exchange", event.message, event.sender, event.receiver)
        )
