"""A system of parties as a network, with no regard to data: each kind of step becomes one rule.

An action whose peer is no party is with the environment, and fires alone. `unordered` gives each kind of message
a queue of its own. Besides the user's four ways to communicate there is `HANDOVER`, in which one message at a time is
on its way. `sync` judges by that one.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from verify.graphs.product import JointStep, Letter, Network, Port, Product, Rule
from verify.graphs.search import multimap
from verify.kernels.graph import components
from verify.model.approximation import FullQueue, Gap
from verify.model.automaton import Direction, Firing, Party, System, Transition
from verify.model.errors import LimitReached
from verify.model.guards import has_else
from verify.model.lts import LTS, TAU, Flags, Ints
from verify.model.steps import Event, State, Step
from verify.model.tuning import tuning
from verify.model.verdict import Remark
from verify.semantics.communication.behaviour import END, Behaviour, Evidence, Link, types_of
from verify.semantics.communication.confirmation import confirmed, outside_help
from verify.semantics.communication.detours import Stall, unfolded, with_stalls
from verify.semantics.communication.idle import never_firing, unfired
from verify.semantics.communication.refusal import Pick, Refusal, with_refusals
from verify.semantics.communication.replay import Replay, Taken
from verify.semantics.party import event_of, origin_of, party_lts

HANDOVER = "handover"
MOST_CELLS = 100_000

_Channel = tuple[str, str, str, object]
"""A sender, a receiver, a message, and what else must agree: its tag and its types."""


class Underlying(NamedTuple):
    """For each state of some product its configuration in a `product` of the `wiring`, and for each link its action."""

    wiring: "Wiring"
    product: Product
    configurations: Ints
    actions: Sequence[int]


class PartyBehaviour(Behaviour):
    """That of a system of parties."""

    def underlying(self, product: Product) -> Underlying:
        """What the product's states and links are once their data is left out."""
        raise NotImplementedError


class Wiring(PartyBehaviour):
    """Rule `r` has the action `r + 1`. The transitions behind a port differ at most in their states."""

    def __init__(self, system: System, bound: int) -> None:
        self.system, self.bound = system, bound
        self.parties = self.owners = self.agents = [party.name for party in system.parties]
        self.name = self.parties[0] if len(self.parties) == 1 else "the system"
        self.endless = [party.name for party in system.parties if not party.final]
        self.examples: dict[Port, Transition] = {}
        self.queues: dict[Hashable, int] = {}
        self.letters: list[list[_Channel]] = []
        """For each queue, what each of its letters stands for."""
        parties = with_refusals(system) if system.queues == "none" else system.parties
        self.components = [self._component(index, with_stalls(party)) for index, party in enumerate(parties)]
        halts = [self._among(index, party.dropped) for index, party in enumerate(parties)]
        for index, party in enumerate(parties):
            if party.added:
                avoided = [run for name, run in system.avoided if name == party.name]
                self.components[index], ends = unfolded(self.components[index], avoided)
                halts[index] = ends | self._among(index, party.dropped)
        self._holders = {
            (party.name, t.target): (party.name, t.source)
            for party, own in zip(parties, system.parties, strict=True)
            for t in (party.transitions if party is not own else ())
            if isinstance(t, Pick)
        }
        """A party that holds values which are refused has not left its state."""
        self._crashed = [self._among(index, party.crashed) for index, party in enumerate(parties)]
        self.final = [np.asarray(component.final) for component in self.components]
        self._letters: dict[_Channel, Letter] = {}
        self._uses = {(t.action.direction, t.action.message) for t in self.examples.values() if t.action}
        found = list(self._rules())
        self.links = [END, *(self._completed(link, rule) for link, rule in found)]
        messages = {t.action.message for t in self.examples.values() if t.action} | {a.message for a in system.written}
        self.names = frozenset([TAU, *messages, *(f"?{m}" for m in messages)]).union(*map(self._names, self.examples))
        self.names |= set(map(str, system.written))
        if len(self.queues) * bound > MOST_CELLS:
            raise LimitReached(f"the queues have over {MOST_CELLS:,} places in all; lower --bound.")
        self.network = Network(
            self.components,
            [rule._replace(action=number + 1) for number, (_, rule) in enumerate(found)],
            [link.action or TAU for link in self.links],
            [bound] * len(self.queues),
            halts if any(flags.any() for flags in halts) else (),
        )
        self.assumptions = system.assumptions

    def state(self, product: Product, number: int) -> State:
        states = [c.state(local) for c, local in zip(self.components, product.vector(number), strict=True)]
        if len(states) == 1:
            return states[0]
        words = [f"{party}@{state.name}" for party, state in zip(self.parties, states, strict=True)]
        for letters, cells in zip(self.letters, product.contents(number), strict=True):
            if cells:
                words.append(f"for {letters[0][1]}: {' '.join(letters[cell][2] for cell in cells)}")
        places = (place for state in states for place in state.places)
        parties = (self._holders.get(at, at) for state in states for at in state.parties)
        return State(", ".join(words), tuple(places), parties=tuple(parties))

    def step(self, move: JointStep) -> Step:
        link, transitions = self.links[move.rule + 1], [transition for _, transition in self.taken(move)]
        notes = dict.fromkeys(filter(None, [link.note, *(t.note for t in transitions if t.note not in link.note)]))
        places = tuple(t.at for t in transitions if t.at)
        return Step("", State(""), places, note="; ".join(notes), event=link.event, outside=link.outside)

    def taken(self, move: JointStep) -> Taken:
        return [(party, origin_of(self.components[party]).transition(number)) for party, number in move.parts]

    def states_of(self, party: int) -> Sequence[str]:
        return list(self.system.parties[party].states)

    def located(self, party: int, state: str) -> tuple[int, Flags]:
        origin = origin_of(self.components[party])
        held = {t.target for t in origin.party.leaving[state] if isinstance(t, Pick)}
        return party, np.array([name == state or name in held for name in origin.names])

    def visited(self, product: Product, party: int, states: Ints | slice = slice(None)) -> set[str]:
        names = origin_of(self.components[party]).names
        return {names[state] for state in np.flatnonzero(np.bincount(product.local(party, states))).tolist()}

    def underlying(self, product: Product) -> Underlying:
        return Underlying(self, product, np.arange(product.states, dtype=np.int32), range(len(self.links)))

    def has_crashed(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        crashed = super().has_crashed(product, states)
        for party, flags in enumerate(self._crashed):
            if self.system.parties[party].crashed:
                crashed |= flags[product.local(party, states)]
        return crashed

    def is_over(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        over = self.has_crashed(product, states)
        for party, (final, crashed) in enumerate(zip(self.final, self._crashed, strict=True)) if over.any() else ():
            if self.parties[party] not in self.system.mediators:
                over &= (final | crashed)[product.local(party, states)]
        return over | self.is_final(product, states)

    def dropped(self, product: Product, states: Ints | slice = slice(None)) -> list[Gap]:
        numbers = np.arange(product.states, dtype=np.int32)[states]
        halted = numbers[np.flatnonzero(product.halted(states))]
        return self.missing(product, halted, numbers[np.flatnonzero(product.blocked(states))])

    def missing_at(self, product: Product, state: int) -> list[Gap]:
        """Why steps are missing from a state that is known to lack some, although it may not be expanded."""
        here, vector = np.array([state], np.int32), product.vector(state)
        is_halted = any(flags[local] for flags, local in zip(self.network.halts, vector, strict=False))
        return self.missing(product, here[: int(is_halted)], here[int(is_halted) :])

    def missing(self, product: Product, halted: Ints, blocked: Ints) -> list[Gap]:
        """Why the search halted in some states, and why it could not send in others."""
        gaps = [
            party.dropped[state]
            for index, party in enumerate(self.system.parties)
            for state in sorted(self.visited(product, index, halted) & party.dropped.keys())
        ]
        if len(halted) and not gaps:
            gaps.append(Gap("some runs through approximated steps were left out"))
        return list(dict.fromkeys([*gaps, *([self._full_queue(product, blocked)] if len(blocked) else [])]))

    def evidence(
        self, product: Product, root: int, path: Sequence[int], loop: int | None = None, *, stuck: bool = False
    ) -> Evidence:
        evidence, replay, state = super().evidence(product, root, path, loop), Replay(self.system), root
        steps = []
        for transition in path:
            move = product.move(state, transition)
            replay.take(taken := self.taken(move))
            steps.append([Firing(self.parties[party], step) for party, step in taken])
            state = move.target
        confirmed(self.system, steps, replay.ending(len(path), loop, stuck=stuck), loop)
        return replace(evidence, standing=replay.standing(), crashes=replay.crashes(), data=tuple(outside_help(steps)))

    def idle(self, product: Product) -> list[Remark]:
        return never_firing(
            unfired(
                self.components, self.system.mediators, [product.fired(party) for party in range(len(self.parties))]
            )
        )

    def _component(self, index: int, party: Party) -> LTS:
        labels: dict[object, str] = {}
        choices: dict[object, int] = {}

        @cache
        def choice(state: str) -> int:
            """States with the same actions and guards give `else`, and a refusal, the same meaning."""
            own = tuple((t.action, t.guard, not t.added) for t in party.leaving[state] if type(t) is Transition)
            return choices.setdefault(own, len(choices))

        def label(t: Transition) -> str:
            denies = isinstance(t, Refusal) or (t.guard and has_else(t.guard, party.vocabulary))
            doubt = t.added and (t.added, t.added.promise)
            key = (
                t.action,
                t.guard,
                t.forgets,
                t.updates,
                doubt,
                t.link,
                type(t),
                choice(t.source) if denies else None,
            )
            if key not in labels:
                labels[key] = str(len(labels) + 1)
                self.examples[Port(index, len(labels))] = t
            return labels[key]

        return party_lts(party, label)

    def _among(self, party: int, states: Collection[str]) -> Flags:
        names = origin_of(self.components[party]).names
        return np.array([name in states for name in names]) if states else np.zeros(len(names), np.bool_)

    def _completed(self, link: Link, rule: Rule) -> Link:
        taken = [self.examples[port] for port in (rule.first, rule.second) if port]
        added, outside = tuple(t.added for t in taken if t.added), any(t.link for t in taken)
        if isinstance(taken[0], Stall):
            link = replace(link, atoms=frozenset(), note=f"{self.parties[rule.first.component]} stalls")
        return replace(link, types=types_of(taken[0].action), added=added, outside=outside)

    def _full_queue(self, product: Product, blocked: Ints) -> Gap:
        """A party that can send for ever without waiting for another fills a queue of any length."""
        reason, rules = f"a send met a full queue at bound {self.bound}", self.network.rules
        for party, part in enumerate(self.components):
            own = [rule for rule in rules if rule.first.component == party and not self.examples[rule.first].guard]
            free = np.isin(part.labels, [rule.first.label for rule in own if not rule.pop])
            loop = components(part.offsets, part.targets, free)[0]
            sends = np.isin(part.labels, [rule.first.label for rule in own if rule.push])
            endless = sends & (loop[part.sources()] == loop[part.targets])
            for number in np.flatnonzero(endless & np.isin(part.sources(), product.local(party, blocked)))[:1]:
                remedy = (
                    f"{part.name} can repeat this send without waiting, so no --bound covers every run; "
                    "let it wait for an answer in that loop."
                )
                return FullQueue(reason, origin_of(part).transition(int(number)).at, remedy)
        return FullQueue(reason, remedy="Raise --bound to search further.")

    def _rules(self) -> Iterator[tuple[Link, Rule]]:
        channels = {port: self._channel(port) for port in self.examples}
        receivers = multimap((c, port) for port, c in channels.items() if c and c[1] == self.parties[port.component])
        sent = (channel for port, channel in channels.items() if channel and channel[0] == self.parties[port.component])
        if (
            self.system.queues == "none"
            and sum(len(receivers.get(channel, ())) for channel in sent) > tuning().most_meetings
        ):
            raise LimitReached(
                f"differently guarded sends and receives can meet in over {tuning().most_meetings:,} ways; "
                "give the messages different names, or use --queues."
            )
        for port, channel in channels.items():
            if channel is None:
                yield self._alone(port), Rule(0, port)
            elif self.system.queues != "none":
                yield self._queued(port, channel)
            elif channel[0] == self.parties[port.component]:
                picks = isinstance(self.examples[port], Pick)
                for other in receivers.get(channel, ()):
                    if picks == isinstance(self.examples[other], Refusal):
                        yield self._exchange(port, other, channel), Rule(0, port, other)

    def _channel(self, port: Port) -> _Channel | None:
        """None if the transition needs no other party."""
        action, own = self.examples[port].action, self.parties[port.component]
        if not action or action.peer is None or action.peer == own or action.peer not in self.parties:
            return None
        sender, receiver = (own, action.peer) if action.direction is Direction.SEND else (action.peer, own)
        return sender, receiver, action.message, (action.tag, types_of(action))

    def _alone(self, port: Port) -> Link:
        transition, name = self.examples[port], self.parties[port.component]
        action, several = transition.action, len(self.parties) > 1
        if not action:
            return Link(None, frozenset([TAU]), self._movers(port), Event("internal", TAU, name), name * several)
        # A request and its reply may share a name, so the environment's half counts only where no party has one.
        atoms = self._names(port)
        if (action.direction.opposite, action.message) not in self._uses:
            atoms |= {action.message, f"?{action.message}"}
        verb = "to" if action.direction is Direction.SEND else "from"
        note = f"{name} {verb} the environment" * bool(several or transition.link)
        return Link(str(action), atoms, self._movers(port), event_of(name, transition), note, is_lone=not several)

    def _exchange(self, port: Port, other: Port, channel: _Channel) -> Link:
        sender, receiver, message, _ = channel
        movers = self._movers(port, other)
        if isinstance(self.examples[port], Pick):
            note = f"{sender} offers {message}, with values that {receiver} refuses"
            event = Event("internal", f"offers {message}", sender)
            return Link(None, frozenset([TAU]), self._movers(port), event, note, refusal=True)
        if not message:
            return Link(None, frozenset([TAU]), movers, Event("internal", TAU, sender), sender)
        event = Event("exchange", message, sender, receiver)
        return Link(message, self._names(port) | self._names(other), movers, event, f"{sender} to {receiver}")

    def _queued(self, port: Port, channel: _Channel) -> tuple[Link, Rule]:
        sender, receiver, message, _ = channel
        if channel not in self._letters:
            keys = {"mailbox": receiver, "pairwise": (sender, receiver), "unordered": channel, HANDOVER: None}
            queue = self.queues.setdefault(keys[self.system.queues], len(self.queues))
            self.letters += [[]] * (queue == len(self.letters))
            self._letters[channel] = Letter(queue, len(self.letters[queue]))
            self.letters[queue].append(channel)
        letter, atoms, movers = self._letters[channel], self._names(port), self._movers(port)
        if sender == self.parties[port.component]:
            event = Event("send", message, sender, receiver, is_queued=True)
            return Link(message, atoms, movers, event, f"{sender} to {receiver}"), Rule(0, port, push=letter)
        link = Link(
            f"?{message}", atoms, movers, Event("receive", message, sender, receiver), f"{receiver} from {sender}"
        )
        return link, Rule(0, port, pop=letter)

    def _names(self, port: Port) -> frozenset[str]:
        """The atoms that are true of one party's share in a step."""
        action = self.examples[port].action
        if not action or not action.message or self.parties[port.component] in self.system.mediators:
            return frozenset()
        bare = action.message if action.direction is Direction.SEND else f"?{action.message}"
        return frozenset([bare, str(action)])

    def _movers(self, *ports: Port) -> tuple[int, ...]:
        return tuple(p.component for p in ports if self.parties[p.component] not in self.system.mediators)
