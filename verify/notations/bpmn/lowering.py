"""From the drafts of a translation to a net: signals meet their listeners, and messages get their queues."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from verify.graphs.nets import ANY, Change, Firing, Letter, Net, Test
from verify.graphs.product import Network
from verify.graphs.search import grouped
from verify.model.errors import LimitReached
from verify.model.lts import TAU
from verify.notations.bpmn.cast import Channel
from verify.notations.bpmn.construction import Listener
from verify.notations.bpmn.elements import Flow
from verify.notations.bpmn.frames import (
    Beyond,
    Caught,
    Draft,
    Empty,
    Post,
    Signal,
    Step,
    Wipe,
    absent,
    joined,
    put,
    take,
)
from verify.notations.bpmn.translation import Translation

Clue = TypeVar("Clue")

MOST_BROADCASTS = 4096
OPEN = "open"
"""In place of a kind of queues: messages between pools are only announced, and another explorer delivers them."""
_SATURATING = ("flag", "ended", "stale", "completed")


def clues(step: Step, kind: type[Clue]) -> list[Clue]:
    return [part for part in step.draft if type(part) is kind]


class Lowered:
    """Firing `n` is `steps[n]`, and has the action `n + 1`. A place has `room` for so many tokens.

    `mail` has a place for each channel whose messages are counted, and `letters` the channels of each queue.
    """

    def __init__(self, translation: Translation, queues: str, bound: int, room: int) -> None:
        self.translation, self.places, self.queues, self.bound = translation, translation.places, queues, bound
        self.steps = [whole for step in translation.steps for whole in self._broadcasts(step)]
        channels = dict.fromkeys(post.channel for step in self.steps for post in clues(step, Post))
        closed = [c for c in channels if c.closed and (queues != OPEN or c.sender == c.receiver)]
        self.mail: dict[Channel, int] = {}
        self.letters: list[list[Channel]] = []
        if queues == "none":
            self.steps = list(self._meetings())
        elif queues in ("unordered", OPEN):
            self.mail = {channel: translation.place(None, channel, "mail", bound) for channel in closed}
        else:
            self.letters = list(grouped(closed, lambda c: (c.receiver, queues == "pairwise" and c.sender)).values())
        self._letters = {c: Letter(q, n) for q, own in enumerate(self.letters) for n, c in enumerate(own)}
        self._ever = len(self.places)
        marking = [int(place.role == "unborn") for place in self.places]
        self.net = Net(
            [*(place.capacity or (1 if place.role == "running" else room) for place in self.places), 1],
            [*marking, 1],
            [self._firing(number, step) for number, step in enumerate(self.steps)],
            saturating=frozenset(n for n, place in enumerate(self.places) if place.role in _SATURATING),
            watched=frozenset([*self.flows, *self.ends]),
        )

    @property
    def flows(self) -> list[int]:
        return [number for number, place in enumerate(self.places) if isinstance(place.element, Flow)]

    @property
    def ends(self) -> list[int]:
        return [number for number, place in enumerate(self.places) if place.role == "ended"]

    def network(self, net: Net, actions: Sequence[str]) -> Network:
        return Network.of_net(net, [TAU, *actions], [self.bound] * len(self.letters))

    def _broadcasts(self, step: Step) -> list[Step]:
        """A signal fires each event that waits for it, in the same step. What it interrupts is wiped last."""
        listeners = [one for signal in clues(step, Signal) for one in self.translation.listeners.get(signal.name, ())]
        if not listeners:
            return [step]
        drafts = [step.draft]
        for listener in sorted(listeners, key=_reach):
            drafts = joined(
                drafts, [*joined(listener.ready, [(Caught(listener.node),)], listener.then), _deaf(listener)]
            )
            if len(drafts) > MOST_BROADCASTS:
                raise LimitReached(f"too many events may wait at once for the signal that is thrown at {step.node.at}.")
        return [step._replace(draft=draft) for draft in drafts]

    def _meetings(self) -> Iterator[Step]:
        """Under rendezvous a send and its receive are one step."""
        posts = [(step, next((p for p in clues(step, Post) if p.channel.closed), None)) for step in self.steps]
        for step, post in posts:
            if not post:
                yield step
            elif post.sends:
                receivers = (other for other, theirs in posts if theirs == Post(post.channel, False))
                yield from (step._replace(draft=(*step.draft, Caught(r.node), *r.draft)) for r in receivers)

    def _firing(self, number: int, step: Step) -> Firing:
        guard: list[Sequence[Test]] = []
        changes: dict[int, Change] = {}
        push = pop = None
        interrupts = False
        for part in self._expanded(step.draft):
            if isinstance(part, Test):
                guard.append((part,))
            elif isinstance(part, Change):
                earlier = changes.get(part.place)
                adds = earlier and not part.resets
                changes[part.place] = (
                    earlier._replace(amount=earlier.amount + part.amount) if earlier and adds else part
                )
            elif isinstance(part, list):
                guard.append(part or [absent(self._ever)])
            elif isinstance(part, Wipe):
                changes |= {place: Change(place, 0, True) for place in part.places}
                interrupts |= part.interrupts
            elif isinstance(part, Post) and (letter := self._letters.get(part.channel)):
                push, pop = (letter, None) if part.sends else (None, letter)
        if not (pop or any(len(clause) == 1 and clause[0].least for clause in guard)):
            guard.append((Test(self._ever),))
        if clues(step, Beyond):
            changes = {self._ever: Change(self._ever, 1)}  # It overflows, so the search knows that a step is missing.
        markers, invited = self.translation.markers, self.translation.invited
        revives = any(change.amount > 0 and markers.get(place) in invited for place, change in changes.items())
        changed = [change for change in changes.values() if change.amount or change.resets]
        return Firing(number + 1, guard, changed, push, pop, visible=revives, interrupts=interrupts)

    def _expanded(self, draft: Draft) -> Iterator[object]:
        for part in draft:
            if isinstance(part, Empty) and part.negated:
                yield [Test(place) for place in part.frame.tokens]
            elif isinstance(part, Empty):
                yield from map(absent, part.frame.tokens)
            elif isinstance(part, Post) and part.channel in self.mail:
                yield from (put if part.sends else take)(self.mail[part.channel])
            else:
                yield part


def _reach(listener: Listener) -> int:
    return sum(len(part.places) for way in listener.then for part in way if isinstance(part, Wipe) and part.interrupts)


def _deaf(listener: Listener) -> Draft:
    """That it is not ready. A scope that has just run out of tokens still hears a signal."""
    return tuple(
        [test for part in way if isinstance(part, Test) for test in _opposites(part)] for way in listener.ready
    )


def _opposites(test: Test) -> list[Test]:
    below, above = Test(test.place, 0, test.least - 1), Test(test.place, test.most + 1)
    return [below] * (test.least > 0) + [above] * (test.most < ANY)
