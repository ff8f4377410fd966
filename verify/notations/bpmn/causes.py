"""The likely cause of a fault, as a modeller would name it. It is read off the run that shows the fault."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from verify.data.evaluation import as_json
from verify.graphs.search import closure
from verify.model.errors import counted, listing
from verify.model.guards import Value
from verify.model.verdict import Remark
from verify.notations.bpmn.cast import Cast, Channel
from verify.notations.bpmn.decisions import optional_flows
from verify.notations.bpmn.elements import ACTIVITIES, Element, Flow, Kind, Node
from verify.notations.bpmn.frames import Caught, Crashing, Idle, Post, Step, Took, Values
from verify.notations.bpmn.lowering import clues
from verify.notations.bpmn.regions import feeders, is_aside

_GATEWAYS = {Kind.EXCLUSIVE: "exclusive", Kind.PARALLEL: "parallel", Kind.INCLUSIVE: "inclusive"}
_MOST_SHOWN = 6


class Standstill(NamedTuple):
    """Where the tokens are, and the messages in transit, oldest first if they are `ordered`."""

    held: Sequence[Flow | Node]
    mail: Sequence[Channel]
    ordered: bool
    by_rendezvous: bool


def shown(values: Mapping[str, Value]) -> str:
    def written(value: Value) -> str:
        return f'"{value}"' if isinstance(value, str) else str(as_json(value)).lower()

    return listing(f"{name} = {written(value)}" for name, value in values.items())


def _as(role: str, node: Node) -> str:
    """A gateway as a `split` or a `join`."""
    return node.called_a(f"{_GATEWAYS[node.kind]} {role}") if node.kind in _GATEWAYS else str(node)


def _remark(text: str, *about: Element | Channel) -> Remark:
    return Remark(text[0].upper() + text[1:] + ".", tuple(dict.fromkeys(element.at for element in about)))


class Causes:
    """`steps` are those of a run or, for `dead`, all that can happen."""

    def __init__(self, cast: Cast, steps: Sequence[Step]) -> None:
        self.cast, self.steps = cast, steps
        self.travelled = {took.flow for step in steps for took in clues(step, Took)}

    def crash(self) -> list[Remark]:
        step = next(step for step in self.steps if clues(step, Crashing))
        node, trigger = clues(step, Crashing)[0]
        if trigger and trigger.kind == "cancel":
            return [_remark(f"the {node} cancels its transaction, which has no cancel boundary event", node)]
        if trigger:
            name = trigger.name or trigger.code
            text = f"the {node} throws " + (f"the error '{name}'" if name else "an error") + ", which nothing catches"
            way = f"Catch it on a boundary, or use --allow-fault '{name or node.label}' if it is a proper way to end"
            return [_remark(f"{text}. {way}", node)]
        values = "".join(f" when {shown(found.values)}" for found in clues(step, Values))
        text = f"no flow out of the {_as('split', node)} can be taken{values}, and it has no default flow"
        return [_remark(text, node, *optional_flows(node)[:_MOST_SHOWN])]

    def stuck(self, at: Standstill, unborn: Sequence[Node]) -> list[Remark]:
        """Those who wait for something that a choice has ruled out come before those who wait for them."""
        waiting = dict.fromkeys(held.target if isinstance(held, Flow) else held for held in at.held)
        found = [pair for node in waiting for pair in self._waits(node, at, waiting)]
        found += [(False, _remark(f"the {p} can never start", p)) for p in unborn if not found]
        return [remark for _, remark in sorted(found, key=lambda pair: not pair[0])][:_MOST_SHOWN]

    def trapped(self, at: Standstill) -> list[Remark]:
        nodes = dict.fromkeys(held.target if isinstance(held, Flow) else held for held in at.held)
        for node in nodes:
            if all(after.following() for after in closure([node], Node.following)):
                return [_remark(f"no path leads from the {node} to an end, so its token goes round for ever", node)]
        firm = [remark for node in nodes for is_cause, remark in self._waits(node, at, nodes) if is_cause]
        names = listing(f"'{node.label}'" for node in nodes)
        return firm[:1] or [_remark(f"the tokens at {names} can move, but never all end", *list(nodes)[:_MOST_SHOWN])]

    def lost(self, at: Standstill) -> list[Remark]:
        remarks = []
        for channel in dict.fromkeys(at.mail):
            text = f"the message '{channel.name}' from {channel.sender} to {channel.receiver} is sent, but never taken"
            takers = [node for node, channels in self.cast.receives.items() if channel in channels]
            if any(Post(channel, False) in clues(step, Post) for step in self.steps):
                remarks.append(_remark(f"{text}: it is sent more often than the {takers[0]} runs", channel, takers[0]))
            elif turn := self._turn_from(self._upstream(takers)):
                remarks.append(_remark(f"{text}: {turn[1]}, away from the {takers[0]}", turn[0], channel, takers[0]))
            else:
                remarks.append(_remark(f"{text}: the {takers[0]} is no longer waiting for it", takers[0], channel))
        return remarks[:_MOST_SHOWN]

    def doubled(self, element: Flow | Node) -> list[Remark]:
        """Two tokens come to one flow or end event: find where they merged, and where they parted before."""
        fact = _remark(
            f"the {element} " + ("holds two tokens" if isinstance(element, Flow) else "is reached twice"), element
        )
        last = element.source if isinstance(element, Flow) else element
        before = closure([last], lambda node: [*(f.source for f in node.incoming if f in self.travelled), *_host(node)])
        for merge in before:
            if (count := merge.completion_quantity) > 1:
                text = f"the {merge} has a completionQuantity of {count}, so it puts that many tokens on each flow"
                return [_remark(text, merge), fact]
            if is_aside(merge):
                return [_remark(f"the {merge} does not interrupt, so each firing adds a token", merge), fact]
            ways = [flow for flow in merge.incoming if flow in self.travelled]
            if len(ways) > 1 and merge.kind not in (Kind.PARALLEL, Kind.INCLUSIVE) and (fork := self._fork(merge)):
                if (
                    not fork.host
                    and merge in closure([f.target for f in fork.outgoing], Node.following)
                    and (fork in closure(merge.following(), Node.following) and len(self._branches(fork, merge)) < 2)
                ):
                    text = f"the {_as('split', fork)} lies on a loop, and adds a token in each round"
                    return [_remark(text, fork, merge), fact]
                source = f"the non-interrupting {fork}" if fork.host else f"the {_as('split', fork)}"
                join = "an inclusive" if fork.host or fork.kind is Kind.INCLUSIVE else "a parallel"
                text = (
                    f"the {_as('join', merge)} passes on each token that {source} makes, where {join} join would wait"
                )
                return [_remark(text, merge, fork), fact]
        return [fact]

    def dead(self, nodes: Sequence[Node], ran: Collection[Node]) -> list[Remark]:
        """One remark for each place at which the tokens stop."""
        behind: dict[tuple[str, tuple[Element, ...]], list[Node]] = {}
        for node in nodes:
            if node.parent not in nodes:
                behind.setdefault(self._barrier(node, ran), []).append(node)
        return [
            _remark(
                f"{listing(f'the {node}' for node in own)} never run{'s' * (len(own) == 1)}: {reason}",
                *about,
                *own[:_MOST_SHOWN],
            )
            for (reason, about), own in behind.items()
        ]

    def _barrier(self, node: Node, ran: Collection[Node]) -> tuple[str, tuple[Element, ...]]:
        if node.is_for_compensation:
            return "nothing asks for its compensation after its activity has completed", ()
        idle = closure([*node.starts] if node.is_event_subprocess else [node], lambda n: set(self._before(n)) - {*ran})
        for here in sorted(idle, key=lambda n: n.at.line):
            if here.host and here.trigger("compensate"):
                return f"the {here} needs an association to its handler, not a sequence flow", (here,)
            for flow in here.incoming:
                if flow.source in ran and flow.source.is_for_compensation:
                    return f"the {flow.source} is a compensation handler, and so passes no token on", (flow,)
                if flow.source in ran and flow not in self.travelled and flow in optional_flows(flow.source):
                    text = f"'{flow.condition.text}'" if flow.condition else "its condition"
                    return f"the {flow} is never taken, since {text} cannot be the first condition to hold there", (
                        flow,
                    )
                if flow.source in ran and flow not in self.travelled and flow.is_default:
                    return f"the default {flow} is never taken, since some other condition always holds", (flow,)
            is_offered = any(f.source in ran for f in here.incoming) or here.kind is Kind.START or here.host in ran
            if is_offered and here.start_quantity > 1:
                return f"the {here} never gets the {here.start_quantity} tokens of its startQuantity", (here,)
            if is_offered and self.cast.receives.get(here):
                return f"the {here} never gets {_messages(self.cast.receives[here])}", (here,)
            if is_offered and here.kind in (Kind.PARALLEL, Kind.INCLUSIVE):
                return f"the {_as('join', here)} never gets a token on all its flows at once", (here,)
            if is_offered and (here.triggers or here.kind in ACTIVITIES):
                return f"the {here} never fires", (here,)
        first = next((here for here in idle if not self._before(here)), None)
        if node.parent and node.parent.kind is Kind.PROCESS and not any(other in ran for other in node.parent.body):
            return f"the {node.parent} never starts", (node.parent,)
        return (f"no flow leads to the {first}", (first,)) if first else ("no path leads there from the start", ())

    def _waits(self, node: Node, at: Standstill, waiting: Collection[Node]) -> Iterator[tuple[bool, Remark]]:
        """Why the token at the node cannot go on, and whether that is a cause rather than a consequence."""
        is_join = node.kind in (Kind.PARALLEL, Kind.INCLUSIVE)
        for flow in [flow for flow in node.incoming if is_join and flow not in at.held][:1]:
            join, upstream = f"the {_as('join', node)} waits for", feeders(flow)
            if any(other in upstream for other in waiting):
                yield False, _remark(f"{join} the token on the way to the {flow}", node)
            elif turn := self._turn_from(upstream, flow):
                split, text = turn
                text = (
                    f"a branch that the {_as('split', split)} did not take"
                    if split.kind in _GATEWAYS
                    else f"the {flow}, but {text}"
                )
                yield True, _remark(f"{join} {text}", node, split)
            elif flow.source in closure(node.following(), Node.following) and flow not in self.travelled:
                yield True, _remark(f"{join} the {flow}, which only a token that has passed it can reach", node, flow)
            else:
                why = (
                    "which has had fewer tokens than the others" if flow in self.travelled else "which no token reaches"
                )
                yield True, _remark(f"{join} the {flow}, {why}", node, flow)
            return
        if (arrived := self._gathered(node)) > 0:
            text = f"the {node} has a startQuantity of {node.start_quantity}, but gets only {counted(arrived, 'token')}"
            yield (
                not any(other in self._upstream([node]) for other in waiting if other is not node),
                _remark(text, node),
            )
            return
        events = [flow.target for flow in node.outgoing] if node.kind is Kind.EVENT_BASED else [node]
        if channels := [channel for event in events for channel in self.cast.receives.get(event, ())]:
            yield self._waits_for_message(node, channels, at, waiting)
        elif at.by_rendezvous and self.cast.sends.get(node):
            yield False, _remark(f"the {node} would send {_messages(self.cast.sends[node])}, but nobody is ready", node)
        elif signal := next(filter(None, (event.trigger("signal") for event in events)), None):
            yield (
                True,
                _remark(f"the {node} waits for the signal '{signal.name}', which is not thrown from now on", node),
            )
        elif not node.body:
            yield False, _remark(f"a token is left at the {node}", node)

    def _gathered(self, node: Node) -> int:
        """The tokens that have come to an activity since it last started."""
        arrivals = (step for step in self.steps if step.node is node)
        last = takewhile(lambda step: Idle(gathers=True) in clues(step, Idle), reversed([*arrivals]))
        return sum(1 for _ in last)

    def _waits_for_message(
        self, node: Node, channels: Sequence[Channel], at: Standstill, waiting: Collection[Node]
    ) -> tuple[bool, Remark]:
        text = f"the {node} waits for {_messages(channels)}"
        if at.ordered and any(channel in at.mail for channel in channels):
            first = next(channel for channel in at.mail if channel.receiver == channels[0].receiver)
            return True, _remark(f"{text}, but '{first.name}' is ahead of it in the queue", node, first)
        senders = [sender for sender, own in self.cast.sends.items() if any(channel in own for channel in channels)]
        upstream = self._upstream(senders)
        if blocked := next((other for other in waiting if other in upstream), None):
            return False, _remark(f"{text}, which is not sent before the {blocked} goes on", node, blocked)
        if turn := self._turn_from(upstream):
            return True, _remark(f"{text}, which is never sent: {turn[1]}", node, turn[0])
        if any(Post(channel, True) in clues(step, Post) for step in self.steps for channel in channels):
            return True, _remark(f"{text} again, but the {senders[0]} does not send another", node, senders[0])
        return True, _remark(f"{text}, but no token reaches the {senders[0]}, which would send it", node, senders[0])

    def _before(self, node: Node) -> list[Node]:
        links = [other for other in node.parent.body if other.link is node] if node.parent and node.triggers else []
        return [*(flow.source for flow in node.incoming), *_host(node), *links]

    def _upstream(self, nodes: Sequence[Node]) -> Collection[Node]:
        def earlier(node: Node) -> list[Node]:
            return self._before(node) or [node.parent] * bool(node.parent and node.parent.parent)  # type: ignore[list-item]

        return closure(nodes, earlier)

    def _turn_from(self, upstream: Collection[Node], goal: Flow | None = None) -> tuple[Node, str] | None:
        """The last choice in the run that led a token away from these nodes, and what it did."""

        def leads_there(flow: Flow) -> bool:
            return flow is goal or flow.target in upstream

        for step in reversed(self.steps):
            for event in (step.node, *(clue.node for clue in clues(step, Caught))):
                if event.host in upstream and event.interrupts and event not in upstream and event.host:
                    return event, f"the {event} interrupted the {event.host}"
            scope = step.node.parent
            if scope and step.node.trigger("terminate") and any(node.parent is scope for node in upstream):
                return step.node, f"the {step.node} terminated the {scope}"
            for flow, leaves in clues(step, Took):
                split = flow.source
                taken = [took.flow for took in clues(step, Took) if took.leaves == leaves and took.flow.source is split]
                is_choice = leaves or split.kind is Kind.EVENT_BASED
                if is_choice and not any(map(leads_there, taken)) and any(map(leads_there, split.outgoing)):
                    return split, f"the {_as('split', split)} took the flow to '{flow.target.label}'"
        return None

    def _branches(self, fork: Node, merge: Node) -> list[Flow]:
        """The flows out of the fork that lead to the merge without coming back."""
        return [
            flow
            for flow in fork.outgoing
            if merge in closure([flow.target], lambda node: () if node is fork else node.following())
        ]

    def _fork(self, merge: Node) -> Node | None:
        """The last node before the merge to have made several tokens of one."""
        upstream, forks = self._upstream([merge]), []
        for step in reversed(self.steps):
            leaving = [took.flow for took in clues(step, Took) if took.leaves]
            if leaving and (fork := leaving[0].source) in upstream and (len(leaving) > 1 or is_aside(fork)):
                forks.append(fork)
        ways = [{flow, *feeders(flow)} for flow in merge.incoming if flow in self.travelled]
        parting = (fork for fork in forks if fork.host or sum(fork in way for way in ways) > 1)
        return next(parting, forks[0] if forks else None)


def _host(node: Node) -> list[Node]:
    return [node.host] if node.host else []


def _messages(channels: Sequence[Channel]) -> str:
    return listing(dict.fromkeys(f"'{c.name}' from {c.sender or 'the environment'}" for c in channels), last=" or ")
