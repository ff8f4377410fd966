"""A run of parties as a message sequence chart: a lifeline for each party, and a row for each step."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from verify.model.errors import counted
from verify.model.lts import Path
from verify.model.steps import Event
from verify.model.verdict import Run
from verify.report.layout import Point, Text, arrowhead
from verify.report.timeline import Track

_ROW, _TOP, _LEFT = 42, 30, 30
MOST_OFFERS = 4
_LONGEST_PAIRED = 100_000
"""In a longer run, the steps that are left out are not searched for the other halves of messages."""

Kind = Literal["run", "queued", "half", "unpaired", "offer", "offer wanted", "internal"]


@dataclass
class Message:
    """`queued` is sent and never received, and the other end of a `half` is among the steps left out.

    An `unpaired` one goes to or comes from the environment. A party would send an `offer`, or waits for it if `wanted`.
    """

    text: Text
    title: str
    start: Point
    end: Point
    kind: Kind
    moments: list[int] = field(default_factory=list)
    middle: float = 0
    caption: str = ""

    @property
    def head(self) -> list[Point]:
        return arrowhead(self.start, self.end)


class Chart:
    """`margin` has each row's number, and `rules` the captions that run across the chart."""

    def __init__(self, track: Track) -> None:
        self.title = track.run.system
        offers = [offer.event for offer in track.offers[:MOST_OFFERS] if offer.event]
        events = [taken.step.event for taken in track.taken.values() if taken.step.event] + offers
        parties = dict.fromkeys(party for event in events for party in (event.sender, event.receiver) if party)
        self.names = {party: Text.of(party, 22, 1) for party in parties}
        texts = [*self.names.values(), *map(_text, events), *(_text(event, offered=True) for event in offers)]
        self.pitch = max(
            [150 if any(taken.skipped for taken in track.taken.values()) else 110, *(text.width + 30 for text in texts)]
        )
        self._edge = max([0, *(name.width // 2 + 14 for name in self.names.values())])
        self.lanes = {party: _LEFT + self._edge + i * self.pitch for i, party in enumerate(parties)}
        self.messages: list[Message] = []
        self.margin: list[tuple[int, int]] = []
        self.rules: list[tuple[int, str]] = []
        self.height = _TOP
        if len(self.lanes) > 1:
            self._draw(track)
        if offers:
            self._rule("then on offer")
        for event in offers:
            self._message(event, "offer wanted" if event.kind == "receive" else "offer")
        notes = [m.start.x + m.text.width + 20 for m in self.messages if m.start == m.end]
        self.width = int(max([260, *notes, *(x + self._edge for x in self.lanes.values())]))

    def _draw(self, track: Track) -> None:
        is_known = len(track.run.steps) <= _LONGEST_PAIRED
        partners = _partners(track.run) if is_known else {}
        shown = {taken.index for taken in track.taken.values()}
        sent: dict[int, Message] = {}
        for moment, taken in track.taken.items():
            if taken.skipped:
                self._rule(f"{counted(taken.skipped, 'step')} left out")
            if start := track.loop_start(taken):
                self._rule(f"{start}, repeated for ever")
            if not (event := taken.step.event):
                continue
            self.margin.append((self.height, taken.index + 1))
            partner = partners.get(taken.index)
            if partner in sent:
                message = sent[partner]
                message.end = Point(message.end.x, self.height)
                self.height += _ROW
            elif event.kind == "exchange" or partner in shown:
                message = sent[taken.index] = self._message(event, "run")
            elif partner is not None or not is_known:
                message = self._half(event, partner)
            elif event.is_queued:
                message = self._message(event, "queued")
                message.caption = "not received" if track.run.loop is None else "still queued"
            else:
                message = self._message(event, "unpaired")
            message.moments.append(moment)

    def _half(self, event: Event, partner: int | None) -> Message:
        """An arrow that touches only the lifeline of the party which takes this step."""
        message = self._message(event, "half")
        if message.kind == "half":
            reach = math.copysign(0.8 * self.pitch, message.end.x - message.start.x)
            if event.kind == "send":
                message.end = Point(message.start.x + reach, message.end.y)
            else:
                message.start = Point(message.end.x - reach, message.end.y)
            message.middle = (message.start.x + message.end.x) / 2
            if partner is not None:
                message.caption = f"{'received' if event.kind == 'send' else 'sent'} in step {partner + 1:,}"
        return message

    def _message(self, event: Event, kind: Kind) -> Message:
        ends = [Point(self.lanes[party], self.height) for party in (event.sender, event.receiver) if party]
        start, end, text = ends[0], ends[-1], _text(event, offered=kind.startswith("offer"))
        middle = start.x + math.copysign(self.pitch / 2, end.x - start.x)
        self.messages.append(Message(text, event.message, start, end, "internal" if start == end else kind, [], middle))
        self.height += _ROW
        return self.messages[-1]

    def _rule(self, caption: str) -> None:
        self.rules.append((self.height - 10, caption))
        self.height += _ROW - 4


def _partners(run: Run) -> dict[int, int]:
    """The position of each send's receive, and of each receive's send. Equal messages arrive in order."""
    in_flight: dict[tuple[str, str | None, str], deque[int]] = defaultdict(deque)
    partners = {}
    for index, event in enumerate(_events(run)):
        if event and event.kind in ("send", "receive"):
            waiting = in_flight[event.sender, event.receiver, event.message]
            if event.kind == "send":
                waiting.append(index)
            elif waiting:
                partners[index] = waiting.popleft()
    return partners | {send: receive for receive, send in partners.items()}


def _events(run: Run) -> Iterator[Event | None]:
    if not isinstance(path := run.steps, Path):
        return (step.event for step in run.steps)
    event = cache(lambda transition: path.lts.origin.step(path.lts.source(transition), transition).event)
    return (event(int(transition)) for transition in path.transitions)


def _text(event: Event, *, offered: bool = False) -> Text:
    prefixes = {"send": "would send ", "receive": "waits for "} if offered else {}
    return Text.of(prefixes.get(event.kind, "") + (event.message or "tau"), 40, 1)
