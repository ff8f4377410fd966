"""A diagram's token game as the checks see it, with its markings and steps in the modeller's words."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

from verify.data.evaluation import as_json
from verify.graphs.product import Network, Product
from verify.model.approximation import Gap
from verify.model.errors import listing
from verify.model.guards import Value
from verify.model.lazy import Mapped
from verify.model.settings import Settings
from verify.model.steps import Event, State, Step
from verify.model.verdict import Remark
from verify.notations.bpmn import frames
from verify.notations.bpmn.cast import Cast, Channel
from verify.notations.bpmn.causes import Causes, Standstill, shown
from verify.notations.bpmn.construction import Terms
from verify.notations.bpmn.elements import ACTIVITIES, Flow, Kind, Node
from verify.notations.bpmn.frames import Beyond, Caught, Guess, Idle, Post, Took, Values
from verify.notations.bpmn.lowering import Lowered, clues
from verify.notations.bpmn.translation import Translation
from verify.semantics.token_game import Fault, TokenGame

LEAST_ROOM = 3
"""The tokens that a flow can hold, until a search needs more."""
_QUEUES = {
    "none": "A message is received as it is sent.",
    "mailbox": "Each pool takes its messages in the order in which they were sent.",
    "pairwise": "Each pool takes the messages of each other pool in the order in which they were sent.",
    "unordered": "A message waits until it is taken, in any order.",
}
_MOST_NAMED = 8


class Game(TokenGame):
    def __init__(
        self,
        cast: Cast,
        settings: Settings,
        terms: Terms,
        *,
        roots: Sequence[Node] = (),
        queues: str = "",
        room: int = LEAST_ROOM,
    ) -> None:
        """Only the `roots` run, if any are given."""
        room = max([room, *(max(node.start_quantity, node.completion_quantity) for node in cast.pool_of)])
        self.cast, self.settings, self.terms, self.room = cast, settings, terms, room
        self.roots, self.queues = roots or list(cast.roots), queues or settings.queues or "unordered"
        self.translation = translation = Translation(cast, terms, self.roots)
        self.lowered = lowered = Lowered(translation, self.queues, settings.bound, room)
        self.steps, self.places, self.net = lowered.steps, lowered.places, lowered.net
        self.name = cast.roots[self.roots[0]] if len(self.roots) == 1 else "the collaboration"
        waiting = (place for process, place in translation.unborn.items() if process not in translation.invited)
        self.unfinished, self.crashes = [*translation.markers, *waiting], list(translation.crashes.values())
        self.is_global = self.roots[0].tag == "choreography"
        self.flows, self.ends, self.mail = lowered.flows, lowered.ends, list(lowered.mail.values())

    @cached_property
    def has_queues(self) -> bool:
        return any(post.channel.closed for step in self.steps for post in clues(step, Post))

    def network(self, widest: int = 0) -> Network:
        return self.lowered.network(replace(self.net, widest=widest), Mapped(self._action, self.steps))

    def widened(self, overflowed: Sequence[int]) -> Self | None:
        copies, room, bound = dict(self.terms.copies), self.room, self.settings.bound
        for firing in overflowed:
            missing = clues(self.steps[firing], Beyond)
            for beyond in (beyond for beyond in missing if not beyond.reason):
                copies[beyond] = min(self.terms.copies.get(beyond, 1) + 1, bound)
            posts = clues(self.steps[firing], Post)
            room = room if missing or posts else max(room, bound)
        if room == self.room and all(count == self.terms.copies.get(key, 1) for key, count in copies.items()):
            return None
        terms = self.terms._replace(copies=copies)
        return type(self)(self.cast, self.settings, terms, roots=self.roots, queues=self.queues, room=room)

    def gap(self, firing: int) -> Gap:
        step, remedy = self.steps[firing], "Raise --bound to search further."
        for node, reason, _ in clues(step, Beyond):
            if reason:
                return Gap(f"the {node} {reason}", node.at)
            return Gap(f"the {node} can have more than {self.settings.bound} instances at once", node.at, remedy)
        for channel, _ in (post for post in clues(step, Post) if post.sends and post.channel.closed):
            return Gap(
                f"over {self.settings.bound} messages can be waiting when '{channel.name}' is sent", channel.at, remedy
            )
        return Gap(f"over {self.room} tokens can pile up after the {step.node}", step.node.at, remedy)

    @cached_property
    def doubts(self) -> Mapping[int, Gap]:
        unread = {flow.source: flow for scope in self._scopes for flow in self.translation.decisions(scope).unread}
        remedy = "To take every condition as a free choice, use --ignore-guards."
        loops = {
            number: Gap(f"the loop condition of the {test.source} is not understood", test.at, remedy)
            for number, step in enumerate(self.steps)
            for (test,) in clues(step, Guess)
        }
        return loops | {
            number: Gap(f"the condition of the {flow} is not understood", flow.at, remedy)
            for number, step in enumerate(self.steps if unread else ())
            for flow in {unread.get(took.flow.source) for took in clues(step, Took) if took.leaves}
            if flow
        }

    @cached_property
    def risks(self) -> Mapping[int, Gap]:
        def may_refuse(node: Node) -> bool:
            return all(flow.condition and not flow.is_default for flow in node.outgoing)

        return {
            number: gap
            for number, gap in self.doubts.items()
            if any(took.leaves and may_refuse(took.flow.source) for took in clues(self.steps[number], Took))
        }

    @property
    def assumptions(self) -> tuple[str, ...]:
        channels = [post.channel for step in self.steps for post in clues(step, Post) if not step.node.exchanges]
        outside = dict.fromkeys(f"'{channel.name}'" for channel in channels if not channel.closed)
        nodes = [node for root in self.roots for node in self.cast.inside(root)]
        calls = [f"'{node.label}'" for node in nodes if node.kind is Kind.CALL and not self.cast.called(node)]
        sentences = {
            _QUEUES.get(self.queues, ""): self.has_queues,
            f"The environment is always ready to send or take {listing(outside)}.": outside,
            "Time is not measured, so a timer may fire whenever it is awaited.": any(n.trigger("timer") for n in nodes),
            f"What {listing(calls)} would call is not given, so each is a task.": calls,
            "Conditions are ignored, so any of them may hold.": not self.terms.reads_conditions,
        }
        return tuple(sentence for sentence, applies in sentences.items() if sentence and applies)

    def caveats(self) -> list[Remark]:
        free = [flow for scope in self._scopes for flow in self.translation.decisions(scope).free]
        texts = listing(dict.fromkeys(f"'{f.condition.text[:60]}'" for f in free if f.condition and f.condition.text))
        if not (texts and self.terms.reads_conditions):
            return []
        text = f"These conditions are not understood in full, and count as a free choice: {texts}."
        return [Remark(text, tuple(flow.at for flow in free[:_MOST_NAMED]))]

    def state(self, product: Product, number: int) -> State:
        marking = product.marking(number)
        held = list(self.tokens(marking))
        words = [_position(element) for _, element in held]
        words += [f"'{channel.name}' in transit" for channel in self._in_transit(product, number)]
        name = ", ".join(f"{word} ({count} times)" if count > 1 else word for word, count in Counter(words).items())
        if not held and any(marking[place] for place in self.crashes):
            name = ", ".join(filter(None, ["crashed", name]))
        starting = any(marking[place] for place in self.unfinished) or not number
        places = [*(element.at for _, element in held), *(c.at for c in self._in_transit(product, number))]
        return State(name or ("no tokens" if starting else "finished"), tuple(places))

    def tokens(self, marking: Sequence[int]) -> Iterator[tuple[int, Flow | Node]]:
        """The place and the element of each token."""
        for place, ((element, role, capacity), count) in enumerate(zip(self.places, marking, strict=False)):
            if count and not capacity and role != "running" and not isinstance(element, Channel):
                yield from [(place, element)] * count

    def step(self, firing: int) -> Step:
        step = self.steps[firing]
        node, pool = step.node, self.cast.pool_of.get(step.node, self.name)
        notes = [step.verb] if step.verb else []
        event = Event("internal", node.label, pool)
        for channel, sends in clues(step, Post)[:1]:
            sender, receiver = (end or "the environment" for end in (channel.sender, channel.receiver))
            notes = [f"sends '{channel.name}' to {receiver}" if sends else f"receives '{channel.name}' from {sender}"]
            is_queued = channel.closed and self.queues != "none"
            event = Event(("send" if sends else "receive") if is_queued else "exchange", channel.name, sender, receiver)
        taken = [took.flow for took in clues(step, Took) if took.leaves and took.flow.source is node]
        if 0 < len(taken) < len(node.outgoing):
            notes.append(
                "takes " + listing(f"'{f.name}'" if f.name else f"the flow to '{f.target.label}'" for f in taken)
            )
        notes += [f"with {shown(found.values)}" for found in clues(step, Values)]
        caught = [clue.node for clue in clues(step, Caught)]
        notes += [f"sets off the {other}" for other in caught]
        return Step("", State(""), (node.at, *(other.at for other in caught)), note=", ".join(notes), event=event)

    def dead(self, fired: Collection[int]) -> list[Remark]:
        steps = [self.steps[firing] for firing in fired]
        ran = {step.node for step in steps if not clues(step, Idle)}
        ran |= {clue.node for step in steps for clue in clues(step, Caught)}
        ran |= {node.parent for node in ran if node.parent}
        passed = {step.node for step in steps if Idle() in clues(step, Idle)}
        nodes = dict.fromkeys(node for root in self.roots for node in self.cast.inside(root))
        marked = (node for node in nodes if node.repetition and node in ran | passed)
        idle = [n for n in marked if n not in ran or ((rounds := self.translation.rounds(n)) and rounds.most == 0)]
        ran |= passed
        dead = [node for node in nodes if node.kind in ACTIVITIES and node not in ran]
        return [
            *(Remark(f"The {node} never runs, since its marker allows no round.", (node.at,)) for node in idle),
            *(_endless(node) for node in nodes if dead and node in ran and self.translation.never_ends(node)),
            *(Causes(self.cast, steps).dead(dead, ran) if dead else ()),
        ]

    def explain(self, fault: Fault, run: Sequence[int], product: Product, state: int) -> list[Remark]:
        marking = product.marking(state)
        causes = Causes(self.cast, [self.steps[firing] for firing in run])
        match fault:
            case Fault.CRASH:
                return causes.crash()
            case Fault.UNSAFE | Fault.IMPROPER:
                places = self.flows if fault is Fault.UNSAFE else self.ends
                element = next(self.places[place].element for place in places if marking[place] > 1)
                assert not isinstance(element, Channel)
                return causes.doubled(element)
        held = [element for _, element in self.tokens(marking)]
        endless = (n for n in held if isinstance(n, Node) and self.translation.never_ends(n))
        if fault is Fault.TRAP and (loop := next(endless, None)):
            return [_endless(loop)]
        standstill = Standstill(
            held, self._in_transit(product, state), bool(self.lowered.letters), self.queues == "none"
        )
        if fault is Fault.LOST:
            return causes.lost(standstill)
        unborn = [process for process, place in self.translation.unborn.items() if marking[place]]
        return causes.stuck(standstill, unborn) if fault is Fault.DEADLOCK else causes.trapped(standstill)

    def values(self, run: Sequence[int]) -> Mapping[str, Mapping[str, Value | float]]:
        values: dict[str, dict[str, Value | float]] = {}
        for step in (self.steps[firing] for firing in run):
            for found in clues(step, Values):
                own = values.setdefault(self.cast.pool_of[step.node], {})
                own |= {name: as_json(value) for name, value in found.values.items()}
        return values

    @cached_property
    def _scopes(self) -> list[Node]:
        return list(dict.fromkeys(step.node.parent for step in self.steps if step.node.parent))

    def _action(self, step: frames.Step) -> str:
        node = step.node
        return f"{self.cast.pool_of.get(node, node.label)}: " * (len(self.roots) > 1) + str(node)

    def _in_transit(self, product: Product, state: int) -> list[Channel]:
        marking, queues = product.marking(state), zip(self.lowered.letters, product.contents(state), strict=True)
        counted = [channel for channel, place in self.lowered.mail.items() for _ in range(marking[place])]
        return [*counted, *(channels[letter] for channels, letters in queues for letter in letters)]


def _endless(loop: Node) -> Remark:
    return Remark(f"The loop condition of the {loop} always holds, so it repeats for ever.", ((loop.again or loop).at,))


def _position(element: Flow | Node) -> str:
    return f"before '{element.target.label}'" if isinstance(element, Flow) else f"in '{element.label}'"
