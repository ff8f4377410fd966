"""The one automaton model, behind `.fsa`, `.gfsa`, `.sts`, ITACA, communicating machines and BPEL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from functools import cached_property, partial
from typing import overload

import numpy as np

from verify.model.approximation import Crash, Gap, Promise
from verify.model.errors import InputError
from verify.model.guards import Expression, Update, Value, Vocabulary
from verify.model.lts import Flags, Ints, among
from verify.model.source import Span


class Direction(StrEnum):
    SEND = "!"
    RECEIVE = "?"

    @property
    def opposite(self) -> "Direction":
        return Direction.RECEIVE if self is Direction.SEND else Direction.SEND


class Mark(StrEnum):
    """Whether a state makes the choice among its actions, or accepts its partner's."""

    LEAD = "lead"
    FOLLOW = "follow"


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str | None = None


@dataclass(frozen=True, slots=True)
class Action:
    """`peer` is None where the file leaves it out. In a lone BPEL process it is the partner link.

    A send and a receive meet only if their `tag` is the same, which lets an adapter tell equal actions apart.
    """

    direction: Direction
    message: str
    peer: str | None = None
    parameters: tuple[Parameter, ...] = ()
    tag: int = 0

    def towards(self, peer: str | None) -> "Action":
        return Action(self.direction, self.message, peer, self.parameters, self.tag)

    def answer(self, peer: str) -> "Action":
        """The action with which the other end takes part. It knows this end as `peer`."""
        return Action(self.direction.opposite, self.message, peer, self.parameters, self.tag)

    def __str__(self) -> str:
        return f"{self.peer or ''}{self.direction}{self.message}"


# Never changed once made. It is not frozen only because that makes each one ten times as slow to build.
@dataclass(slots=True, unsafe_hash=True)
class Transition:
    """A step with no action is silent.

    `needs` names the earlier messages on which it depends, and `forgets` the opaque conditions whose
    value it makes arbitrary again. `note` is shown beside the step in a witness.

    In BPEL, steps of one `activity` that differ in `branch` are alternatives, and those of different
    activities are concurrent. `reads` names the messages whose data the branch's own condition reads.

    `updates` are made all at once, after the guard, and read what the guard reads. A step is exact unless `added`
    says why it may not exist. `link` is set if the environment speaks here, to the name that `--closed` takes.
    `outcome` is what a replay must see the step do: raise this fault, take this `branch N`, or ring an `ALARM`.
    """

    source: str
    target: str
    action: Action | None
    guard: Expression | None = None
    needs: tuple[str, ...] = ()
    forgets: tuple[str, ...] = ()
    note: str = field(default="", compare=False)
    at: Span | None = field(default=None, compare=False)
    activity: str = field(default="", compare=False)
    branch: int = field(default=0, compare=False)
    reads: tuple[str, ...] = field(default=(), compare=False)
    updates: tuple[Update, ...] = ()
    added: Gap | None = None
    link: str = field(default="", compare=False)
    outcome: str = field(default="", compare=False)

    @property
    def peer(self) -> str | None:
        return self.action.peer if self.action else None

    @property
    def sends(self) -> bool:
        return self.action is not None and self.action.direction is Direction.SEND

    @property
    def receives(self) -> bool:
        return self.action is not None and self.action.direction is Direction.RECEIVE

    @property
    def places(self) -> tuple[Span, ...]:
        return (self.at,) if self.at else ()

    @property
    def expressions(self) -> list[Expression]:
        """Its guard and the values of its updates."""
        return list(filter(None, [self.guard, *(update.value for update in self.updates)]))

    def taking(self, action: Action | None) -> "Transition":
        return self if action is self.action else replace(self, action=action)


class Table(Sequence[Transition]):
    """A party's transitions as columns, which a check of a large party can use without making an object of each.

    Transition `n` goes from `sources[n]` to `targets[n]` with `actions[kinds[n]]`, and `make` builds it from `n` and
    that action. `numbers` has each state's number. `guarded` and `added` list the transitions that are so.
    """

    def __init__(
        self,
        numbers: Mapping[str, int],
        columns: tuple[Ints, Ints, Ints],
        actions: Sequence[Action | None],
        guarded: Sequence[int],
        make: Callable[[int, Action | None], Transition],
        added: Sequence[int] = (),
    ) -> None:
        self.added = added
        self.numbers, self.actions, self.guarded, self._make = numbers, actions, guarded, make
        self.sources, self.kinds, self.targets = columns
        self._made: dict[int, Transition] = {}

    @classmethod
    def of(cls, states: Mapping[str, object], steps: Sequence[Transition]) -> "Table":
        numbers = {state: number for number, state in enumerate(states)}
        # Readers share one object among equal actions, and identity is far cheaper to hash.
        actions = {id(step.action): step.action for step in steps}
        kinds = {key: kind for kind, key in enumerate(actions)}
        columns = (
            np.array([numbers[step.source] for step in steps], np.int32),
            np.array([kinds[id(step.action)] for step in steps], np.int32),
            np.array([numbers[step.target] for step in steps], np.int32),
        )
        guarded = [number for number, step in enumerate(steps) if step.guard]
        added = [number for number, step in enumerate(steps) if step.added]
        return cls(numbers, columns, list(actions.values()), guarded, partial(_taking, steps), added)

    def with_actions(self, changes: Mapping[Action, Action]) -> "Table":
        actions = [action and changes.get(action, action) for action in self.actions]
        return Table(
            self.numbers, (self.sources, self.kinds, self.targets), actions, self.guarded, self._make, self.added
        )

    def directed(self, direction: Direction) -> Flags:
        return np.array([bool(a and a.direction is direction) for a in self.actions], np.bool_)[self.kinds]

    def __len__(self) -> int:
        return len(self.kinds)

    def __iter__(self) -> Iterator[Transition]:
        return iter(self._all)

    @overload
    def __getitem__(self, index: int) -> Transition: ...
    @overload
    def __getitem__(self, index: slice) -> list[Transition]: ...
    def __getitem__(self, index: int | slice) -> Transition | list[Transition]:
        if isinstance(index, slice):
            return self._all[index]
        if index not in self._made:
            action = self.actions[self.kinds[index]]
            self._made[index] = self[index + len(self)] if index < 0 else self._make(index, action)
        return self._made[index]

    @cached_property
    def _all(self) -> list[Transition]:
        return [self[number] for number in range(len(self))]


def _taking(steps: Sequence[Transition], number: int, action: Action | None) -> Transition:
    return steps[number].taking(action)


@dataclass(frozen=True, eq=False)
class Party:
    """`states` maps every state to its place, in a fixed order. `marks` holds only the marks given.

    `dropped` has the states from which steps are missing. `crashed` has those in which a fault has ended an instance.
    None of these is final, and all that they lead to have crashed too.
    """

    name: str
    states: Mapping[str, Span | None]
    initial: str
    final: frozenset[str]
    transitions: Sequence[Transition]
    marks: Mapping[str, Mark] = field(default_factory=dict)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    at: Span | None = None
    dropped: Mapping[str, Gap] = field(default_factory=dict)
    crashed: Mapping[str, Crash] = field(default_factory=dict)
    passed: frozenset[Span] = frozenset()
    """The places of the silent activities that it can reach, which need no transition of their own."""

    @cached_property
    def leaving(self) -> Mapping[str, Sequence[Transition]]:
        leaving: dict[str, list[Transition]] = {state: [] for state in self.states}
        for transition in self.transitions:
            leaving[transition.source].append(transition)
        return leaving

    @cached_property
    def table(self) -> Table:
        """States are numbered as in `states`."""
        steps = self.transitions
        if isinstance(steps, Table) and list(steps.numbers) == list(self.states):
            return steps
        return Table.of(self.states, steps)

    @cached_property
    def guarded(self) -> Sequence[Transition]:
        """The transitions that have a guard."""
        steps = self.transitions
        return (
            [steps[number] for number in steps.guarded] if isinstance(steps, Table) else [t for t in steps if t.guard]
        )

    @cached_property
    def added(self) -> Sequence[Transition]:
        """The transitions that an approximation added."""
        steps = self.transitions
        return [steps[number] for number in steps.added] if isinstance(steps, Table) else [t for t in steps if t.added]

    @property
    def gaps(self) -> list[Gap]:
        """Why steps are missing, and why some are added."""
        return list(dict.fromkeys([*self.dropped.values(), *(step.added for step in self.added if step.added)]))

    @cached_property
    def actions(self) -> Sequence[Action]:
        """Each once, in the order of the transitions."""
        return list(dict.fromkeys(filter(None, self.table.actions)))

    def place_of(self, action: Action) -> Span | None:
        """The first transition with one of the `actions`."""
        return self.transitions[int(np.argmax(self.table.kinds == self.table.actions.index(action)))].at

    def require_marks(self) -> None:
        """Raises `InputError` if an unmarked state both sends and receives."""
        _ = self.leads

    @cached_property
    def leads(self) -> Flags:
        """For each state, whether it is marked as leading, or is unmarked and only sends. All others follow."""
        table = self.table
        leads = among(len(table.numbers), table.sources[table.directed(Direction.SEND)])
        marked = {table.numbers[state]: mark for state, mark in self.marks.items() if state in table.numbers}
        leads[list(marked)] = False
        if (mixed := leads[table.sources] & table.directed(Direction.RECEIVE)).any():
            step = self.transitions[int(mixed.argmax())]
            raise InputError(
                f"the state '{step.source}' of {self.name} both sends and receives, so say who chooses there: "
                f"add 'lead {step.source}' if {self.name} does, or 'follow {step.source}' if its peer does",
                step.at,
            )
        leads[list(marked)] = [mark is Mark.LEAD for mark in marked.values()]
        return leads


@dataclass(frozen=True)
class Firing:
    """A party takes a transition. `values` has the fields of the message, and the opaque conditions that it reads."""

    party: str
    transition: Transition
    values: Mapping[str, Value] = field(default_factory=dict)


ALARM = "alarm"


class Ending(Enum):
    """What a run is claimed to show, apart from being possible."""

    REACHED = auto()
    STUCK = auto()
    CRASHED = auto()
    FINAL = auto()
    LOOP = auto()


@dataclass(frozen=True)
class Claim:
    """A run from the start. A rendezvous is the send and then the receive. A `LOOP` repeats `firings[loop:]`.

    Who talks to whom is taken from the `wiring`, if that is not as in the system that was read from the files.
    """

    firings: Sequence[Firing]
    ending: Ending = Ending.REACHED
    loop: int | None = None
    queues: str = "none"
    is_exact: bool = False
    """Whether the model vouches for each step, so that the replay is a second opinion and worth less effort."""
    wiring: "System | None" = None


class Finding(Enum):
    CONFIRMED = auto()
    REFUTED = auto()
    CANNOT_TELL = auto()


@dataclass(frozen=True)
class Replayed:
    """`values` replaces those of some firings, by position, if the run was confirmed with others than were given."""

    finding: Finding
    values: Mapping[int, Mapping[str, Value]] = field(default_factory=dict)


Replay = Callable[[Claim], Replayed]


@dataclass(frozen=True, eq=False)
class System:
    """Parties that talk to each other. `queues` is the communication that their notation implies."""

    parties: tuple[Party, ...]
    queues: str = "none"
    assumptions: tuple[str, ...] = ()
    environment: frozenset[str] = frozenset()
    """The peers that stand for the environment. An action with one of them needs no partner and no queue."""
    mediators: frozenset[str] = frozenset()
    """The parties that `--adapter` added. Formulas and fairness speak only of the others."""
    written: frozenset[Action] = frozenset()
    """Actions that stand in the files, whether or not they became transitions. A formula may name them."""
    replay: Replay | None = None
    """Runs the user's files themselves, with concrete values. It is asked about each witness."""
    avoided: tuple[tuple[str, tuple[Transition, ...]], ...] = ()
    """Runs of single parties at whose end a search halts. An empty one stands for every added step of its party."""

    @property
    def guarded(self) -> bool:
        return any(party.guarded or party.vocabulary.locals for party in self.parties)

    def without_guards(self) -> "System":
        """Control flow alone, in which a test that is approximated is as free a choice as any other."""

        def plain(t: Transition) -> Transition:
            is_test = t.added and t.added.promise is not Promise.NOTHING
            return replace(t, guard=None, forgets=(), updates=(), added=None if is_test else t.added, outcome="")

        parties = (
            replace(p, transitions=list(map(plain, p.transitions)), vocabulary=replace(p.vocabulary, locals={}))
            for p in self.parties
        )

        def replay(claim: Claim) -> Replayed:
            """A run that ignores its guards need not be one of the files."""
            return self.replay(claim) if self.replay and not claim.is_exact else Replayed(Finding.CANNOT_TELL)

        return replace(self, parties=tuple(parties), replay=self.replay and replay)
