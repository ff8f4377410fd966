"""Conditions under which every run with unbounded queues can be rearranged into one by rendezvous.

They are those of Fu, Bultan and Su, as the mediation paper gives them. Take the first send of a run, of `a`.
*Synchronous compatibility* says that its receiver can then take `a`, perhaps after silent steps. *Autonomy*
says that it does nothing else first, or that taking `a` first leads to the same state. So the receive can move
up to its send, and so on with the next.

With a queue for each sender, taking another sender's message counts as something else, which the paper
overlooks. With unordered messages, so does taking any other message. The allowance for steps that commute is what
admits a BPEL `flow`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from verify.checks.interaction.runs import run_to
from verify.graphs.paths import reached
from verify.graphs.search import closure
from verify.kernels.graph import can_reach, components, filtered, group_by
from verify.model.approximation import Imprecise, Promise
from verify.model.automaton import Action, Party, System, Transition
from verify.model.guards import reads
from verify.model.verdict import Remark
from verify.semantics.behaviours import behaviours, refining
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.communication.wiring import HANDOVER


def unmet(system: System, max_states: int) -> list[Remark]:
    """Why the conditions do not hold, or nothing if they do."""
    views = behaviours(replace(system, queues=HANDOVER), 1, max_states, linear=True)
    try:
        return refining(views, lambda behaviour: list(_unmet(system, behaviour, max_states)))
    except Imprecise as doubt:
        return [Remark(f"Synchronous compatibility could not be decided: {doubt.gaps[0]}")]


def _unmet(system: System, behaviour: Behaviour, max_states: int) -> Iterator[Remark]:
    product = behaviour.product().explore(max_states)
    for gap in behaviour.dropped(product, np.flatnonzero(product.halted()).astype(np.int32))[:1]:
        yield Remark(f"Some behaviour is missing: {gap}")
    lts, quiet = product.lts(), behaviour.is_quiet(product)
    unheard = np.array([not link.sent for link in behaviour.links])[lts.labels] & ~quiet[lts.sources()]
    offsets, _, targets = filtered(lts.graph, unheard)
    undelivered = np.flatnonzero(~can_reach(offsets, targets, quiet))
    if len(undelivered):
        root, path = run_to(behaviour, lts, int(undelivered[0]))
        sends = [t for t in path if quiet[lts.source(t)] and not quiet[lts.targets[t]]]
        step = behaviour.evidence(product, root, path).run.steps[path.index(sends[-1])]
        assert step.event
        yield Remark(
            f"It is not synchronous compatible: {step.event.sender} can send {step.event.message} "
            f"when {step.event.receiver} may be unable to receive it.",
            step.places,
        )
    elif not behaviour.exact and components(offsets, targets)[1].any():
        raise Imprecise("each message may be received", [behaviour.coarseness])
    elif behaviour.has_added_steps:
        # Whether a silent loop that holds a message up can be left is a question of the way out.
        part = components(offsets, targets)[0]
        looping = lts.labels[unheard & (part[lts.sources()] == part[lts.targets])]
        gaps = [gap for label in np.unique(looping).tolist() for gap in behaviour.links[label].added]
        left = {gap for link in behaviour.links for gap in link.added if gap.promise is Promise.EVENTUALLY}
        if gaps := [gap for gap in gaps if gap not in left]:
            raise Imprecise("each message may be received", gaps)
    for index, party in enumerate(system.parties):
        if fault := _Autonomy(system, party).fault(behaviour.visited(product, index)):
            yield fault


class _Autonomy:
    """A receive from the environment counts as silent, since it is in no conversation and waits for nobody."""

    def __init__(self, system: System, party: Party) -> None:
        self.party, self.queues = party, system.queues
        self.peers = {other.name for other in system.parties}
        self.read = {m for t in party.guarded if t.guard for m in reads(t.guard, party.vocabulary)}
        self.closure = cache(lambda state: self._silently([state], lambda _: True))

    def fault(self, visited: Collection[str]) -> Remark | None:
        states = [state for state in self.party.states if state in visited]
        known, listening = set(states), self._listening()
        for state in states:
            others = [t for t in self.party.leaving[state] if self._may_compete(t)]
            if not others or state not in listening:
                continue
            offers = {t.action: t for t in self._leaving(self.closure(state)) if self._is_receive(t)}
            one_queue = len({self._queue(action) for action in offers if action}) < 2
            for other in others:
                if one_queue and self._is_receive(other):
                    continue
                for action, receive in offers.items():
                    assert action and other.action
                    if self._is_receive(other) and self._queue(other.action) == self._queue(action):
                        continue
                    if not self._commutes(action, other):
                        return self._remark(receive, other)
                    later = [later for later in self.closure(other.target) if later not in known]
                    known.update(later)
                    states += later
        return None

    def _listening(self) -> set[str]:
        """The states that can receive, at once or after silent steps."""
        table = self.party.table
        receives, silent = (
            np.array([test(t) for t in table], np.bool_) for test in (self._is_receive, self._is_silent)
        )
        offsets, order = group_by(table.targets[silent], len(table.numbers))
        listening = reached(offsets, table.sources[silent][order], table.sources[receives])
        return set(compress(table.numbers, listening.tolist()))

    def _may_compete(self, t: Transition) -> bool:
        """Whether it could be taken while a message waits. In a mailbox no receive can overtake another."""
        return not self._is_silent(t) and (self.queues != "mailbox" or not self._is_receive(t))

    def _queue(self, receive: Action) -> object:
        """Receives from one queue cannot overtake each other."""
        return receive if self.queues == "unordered" else receive.peer

    def _commutes(self, action: Action, other: Transition) -> bool:
        """Whether the receive stays on offer after the other step, and could as well have come before it."""

        def plain(t: Transition) -> bool:
            overwrites = t.action and t.action != action and t.action.message == action.message in self.read
            return not (t.guard or t.forgets or t.updates or t.added or overwrites)

        def after(states: Iterable[str], done: Action | None) -> Collection[str]:
            return self._silently([t.target for t in self._leaving(states) if t.action == done and plain(t)], plain)

        later = self.closure(other.target)
        steps = [t for t in self._leaving(later) if self._is_silent(t) or t.action == action]
        swapped = after(after(self._silently([other.source], plain), action), other.action)
        return (
            all(map(plain, [other, *steps]))
            and all(t.target in swapped for t in steps if t.action == action)
            and all(any(t.action == action for t in self._leaving(self.closure(state))) for state in later)
        )

    def _silently(self, states: list[str], usable: Callable[[Transition], bool]) -> Collection[str]:
        return closure(states, lambda s: (t.target for t in self.party.leaving[s] if self._is_silent(t) and usable(t)))

    def _leaving(self, states: Iterable[str]) -> Iterator[Transition]:
        return (transition for state in states for transition in self.party.leaving[state])

    def _is_receive(self, t: Transition) -> bool:
        return t.receives and t.peer in self.peers

    def _is_silent(self, t: Transition) -> bool:
        return not t.action or (t.receives and t.peer not in self.peers)

    def _remark(self, receive: Transition, other: Transition) -> Remark:
        two = "waits for two messages" if self.queues == "unordered" else "listens to two senders"
        fault = two if self._is_receive(other) else "is not autonomous"
        choice = f"it chooses between {other.action} and {receive.action}"
        text = f"{self.party.name} {fault}: in state {other.source} {choice}."
        return Remark(text, tuple(t.at for t in (other, receive) if t.at))
