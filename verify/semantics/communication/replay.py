"""Runs parties step by step, on concrete values. Every witness passes through here before it is shown.

This is written straight from the definition and shares nothing with the explorer or Z3. Queues are unbounded.
"""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from verify.data.evaluation import evaluate
from verify.data.sorts import alternatives, same_instance
from verify.model.automaton import Action, Direction, Ending, System, Transition
from verify.model.errors import InternalError, listing
from verify.model.guards import OWN, Value, reads
from verify.model.verdict import Remark
from verify.semantics.communication.behaviour import types_of
from verify.semantics.communication.refusal import Pick, Refusal, Retry, denied

Taken = list[tuple[int, Transition]]
"""The parties that move in one step, by position, each with its transition. A sender comes first."""
Instance = Mapping[str, Value]
Opaque = Callable[[int, str], bool]
Own = Callable[[int], Instance]
Possible = Callable[[int, Transition], bool]
"""Whether a party's guard holds for some instance of the transition's message."""

_MOST_WAYS = 6


class _Letter(NamedTuple):
    sender: str
    message: str
    instance: Instance


class Replay:
    """`latest` has each party's instances, and `values` the last instance of each message, whoever made it."""

    def __init__(self, system: System, *, guarded: bool = False) -> None:
        self.system, self.parties, self.guarded = system, system.parties, guarded
        self.names = [party.name for party in self.parties]
        self.states = [party.initial for party in self.parties]
        self.latest: list[dict[str, Instance]] = [{} for _ in self.parties]
        self.values: dict[str, Instance] = {}
        self._holding: dict[int, Transition] = {}
        self._queues: dict[tuple[str, ...], deque[_Letter]] = {}

    def take(
        self, taken: Taken, new: Instance | None = None, opaque: Opaque = lambda *_: False, own: Own = lambda _: {}
    ) -> None:
        """Take one step, in which an instance that comes into being has the values `new`.

        `own` gives a party's variables afterwards.
        """
        instance = self._instance(taken, new or {})
        for index, transition in taken:
            party = self.parties[index]
            self._expect(self.states[index] == transition.source, transition)
            if isinstance(transition, Refusal):
                for rival in denied(party, transition):
                    self._expect(self._may_be(False, index, rival, instance, opaque), rival)
                continue
            self._expect(self._may_be(True, index, transition, instance, opaque), transition)
            if transition.updates and self.guarded:
                self._update(index, transition, instance, opaque, own(index))
            self.states[index] = transition.target
            self._holding.pop(index, None)
            if isinstance(transition, Pick):
                self._holding[index] = transition
            if transition.action:
                self.latest[index][transition.action.message] = instance

    def standing(self, possible: Possible = lambda *_: True) -> tuple[Remark, ...]:
        """What keeps each party from finishing, if none can move."""
        remarks = {
            name: self._standing(i, possible) for i, name in enumerate(self.names) if name not in self.system.mediators
        }
        finished = [name for name, remark in remarks.items() if remark is None]
        done = [Remark(f"{listing(finished)} {'has' if len(finished) == 1 else 'have'} finished.")] if finished else []
        return (*filter(None, remarks.values()), *done)

    def last(self, index: int, transition: Transition) -> Instance:
        """What the party sent or received by a transition that it has just taken."""
        return self.latest[index].get(transition.action.message, {}) if transition.action else {}

    def crashes(self) -> tuple[Remark, ...]:
        return tuple(filter(None, map(self._crash, range(len(self.parties)))))

    def ending(self, length: int, loop: int | None, *, stuck: bool) -> Ending:
        """What the run that was taken is claimed to show."""
        if loop is not None and loop < length:
            return Ending.LOOP
        is_over = not any(self._queues.values()) and all(
            state in party.final or state in party.crashed
            for party, state in zip(self.parties, self.states, strict=True)
        )
        if (stuck or loop == length) and not is_over:
            return Ending.STUCK
        return Ending.CRASHED if self.crashes() else Ending.FINAL if is_over else Ending.REACHED

    def _crash(self, index: int) -> Remark | None:
        crash = self.parties[index].crashed.get(self.states[index])
        if crash is None:
            return None
        return Remark(f"{self.names[index]} has crashed with {crash.fault}.", (crash.at,) if crash.at else ())

    def _update(self, index: int, step: Transition, instance: Instance, opaque: Opaque, after: Instance) -> None:
        field, vocabulary = partial(self._field, index, step, instance), self.parties[index].vocabulary
        for update in step.updates:
            if update.value:
                value = evaluate(update.value, vocabulary, field, partial(opaque, index), bool)
                self._expect(value == after[update.name], step)
        self.latest[index][OWN] = {**self.latest[index][OWN], **{u.name: after[u.name] for u in step.updates}}

    def _field(self, index: int, step: Transition, instance: Instance, message: str, name: str) -> Value:
        return (instance if step.action and step.action.message == message != OWN else self.latest[index][message])[
            name
        ]

    def _instance(self, taken: Taken, new: Instance) -> Instance:
        (index, first), *others = taken
        action, own = first.action, self.names[index]
        if action is None:
            return new
        if action.peer in self.names and action.peer != own:
            if self.system.queues == "none":
                ((peer, second),) = others
                self._expect(self.names[peer] == action.peer and action.direction is Direction.SEND, first)
                answer = second.action and (second.action.direction, second.action.peer, _typed(second.action))
                self._expect(answer == (Direction.RECEIVE, own, _typed(action)), second)
            elif action.direction is Direction.SEND:
                self._queue(own, action.peer, action).append(_Letter(own, _typed(action), new))
            else:
                self._expect(self._is_next(action.peer, own, action), first)
                return self._queue(action.peer, own, action).popleft().instance
        if isinstance(first, Retry):
            return self.latest[index][action.message]
        if new:
            self.values[action.message] = new
        return new

    def _queue(self, sender: str, receiver: str, action: Action) -> deque[_Letter]:
        apart = {"pairwise": (sender,), "unordered": (sender, _typed(action), str(action.tag))}
        return self._queues.setdefault((receiver, *apart.get(self.system.queues, ())), deque())

    def _is_next(self, sender: str, receiver: str, action: Action) -> bool:
        queue = self._queue(sender, receiver, action)
        return bool(queue) and queue[0][:2] == (sender, _typed(action))

    def _may_be(self, wanted: bool, index: int, transition: Transition, instance: Instance, opaque: Opaque) -> bool:
        """Whether the guard has the wanted value, as far as these values can tell.

        They cannot tell whether some instance suits another action, so an `else` that depends on it may be either.
        """
        party, guard = self.parties[index], transition.guard
        if not (guard and self.guarded):
            return wanted or not self.guarded

        field = partial(self._field, index, transition, instance)

        def otherwise(if_open: bool) -> bool:
            others = alternatives(party, transition)
            known = [t for t in others if same_instance(transition, t) or not self._reads_its_own(index, t)]
            denied = all(self._may_be(False, index, other, instance, opaque) for other in known)
            return denied and (if_open or len(known) == len(others))

        return any(
            evaluate(guard, party.vocabulary, field, partial(opaque, index), partial(otherwise, if_open)) == wanted
            for if_open in (True, False)
        )

    def _reads_its_own(self, index: int, transition: Transition) -> bool:
        guard, action = transition.guard, transition.action
        return bool(guard and action and action.message in reads(guard, self.parties[index].vocabulary))

    def _standing(self, index: int, possible: Possible) -> Remark | None:
        party, state = self.parties[index], self.states[index]
        if crash := self._crash(index):
            return crash
        if held := self._holding.get(index):
            assert held.action
            text = f"{party.name} has picked values for {held.action.message} that {held.action.peer} refuses."
            return Remark(text, held.places)
        mail = [
            Remark(f"{listing(letter.message for letter in queue)} from {_senders(queue)} cannot be read.")
            for (receiver, *_), queue in self._queues.items()
            if receiver == party.name and queue
        ]
        if state in party.final and not mail:
            return None
        leaving = party.leaving[state]
        ways = [Remark(self._obstacle(index, t, possible), t.places) for t in leaving[:_MOST_WAYS]]
        ways += [Remark(f"It has {len(leaving) - _MOST_WAYS:,} more transitions.")] * (len(leaving) > _MOST_WAYS)
        if leaving:
            return Remark(f"{party.name} is in state {state}:", under=(*ways, *mail))
        place = party.states[state]
        ending = "has finished, but:" if state in party.final else f"is in state {state}, a dead end that is not final."
        return Remark(f"{party.name} {ending}", (place,) if place and not mail else (), tuple(mail))

    def _obstacle(self, index: int, transition: Transition, possible: Possible) -> str:
        action, own = transition.action, self.names[index]
        if transition.added and not action:
            return "This step does not happen."
        if not action or action.peer not in self.names or not possible(index, transition):
            return f"The guard of {action or 'this step'} does not hold."
        if action.direction is Direction.SEND:
            return f"It would send {_typed(action)}, but {action.peer} is not ready for it."
        held, message = self._holding.get(self.names.index(action.peer)), _typed(action)
        is_held = held and held.action and (held.action.peer, _typed(held.action)) == (own, message)
        if is_held or self._is_next(action.peer, own, action):
            return f"The guard of {action} refuses the values that {action.peer} has picked."
        return f"It waits for {_typed(action)} from {action.peer}."

    def _expect(self, condition: bool, transition: Transition) -> None:
        if not condition:
            raise InternalError(f"a witness cannot be replayed at {transition.at or transition}")


def _typed(action: Action) -> str:
    return action.message + types_of(action)


def _senders(queue: deque[_Letter]) -> str:
    return listing(dict.fromkeys(letter.sender for letter in queue))
