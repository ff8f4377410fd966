"""The labelled transition system: flat integer arrays, and a lazy way back to the source."""

import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from verify.model.approximation import Gap
from verify.model.steps import State, Step

Ints = NDArray[np.int32]
Flags = NDArray[np.bool_]
Numbers = NDArray[np.integer] | list[int]
LiftedRun = tuple["LTS", range, range, int | None]
"""A system, and in it a run, its offers and where its loop starts."""

SILENT = 0
"""The label of silent steps, in every system."""
TAU = "tau"
MOST_STATES = 2**31 - 2
"""States and transitions are numbered in 32 bits."""
DEFAULT_MAX_STATES = 20_000_000


def among(count: int, members: Numbers) -> Flags:
    """For each number below `count`, whether it is one of the members."""
    flags = np.zeros(count, np.bool_)
    flags[members] = True
    return flags


class Rows(NamedTuple):
    """Steps that are each one line of the file at `path`, and enter states that have a name and nothing else."""

    path: str
    lines: Sequence[int]
    names: Sequence[str]


class Origin:
    """Describes states and transitions on demand. This one knows only numbers; notations know more."""

    def state(self, number: int) -> State:
        return State(str(number))

    def step(self, source: int, transition: int) -> Step:
        """The places, note and event of a transition. `LTS.step` fills in its action and target."""
        return Step("", State(""))

    def is_exact(self, transition: int) -> bool:
        """Where some steps were added, whether this one is known to be none of them."""
        return False

    def rows(self, transitions: Ints) -> Rows | None:
        """All that `step` and `state` would say of these transitions and their targets, if it is so little."""
        return None

    def lifted_run(
        self, lts: "LTS", transitions: Ints, offers: Sequence[int], loop: int | None = None
    ) -> LiftedRun | None:
        """If `lts` is reduced: this run and these offers, as the user's model makes them."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class LTS:
    """The transitions of state `s` are those from `offsets[s]` up to `offsets[s + 1]`.

    Transition `t` goes to `targets[t]` by the action `actions[labels[t]]`. Transitions may repeat, and
    states may be unreachable. `final` is None where the notation has no final states.
    """

    offsets: Ints
    labels: Ints
    targets: Ints
    actions: Sequence[str]
    initial: int = 0
    final: Flags | None = None
    name: str = ""
    origin: Origin = field(default_factory=Origin)
    assumptions: tuple[str, ...] = ()
    """What was taken for granted on the way here, as sentences for the result."""
    dropped: tuple[Gap, ...] = ()
    """Why some steps are missing, such as for a full queue."""
    added: tuple[Gap, ...] = ()
    """Why some steps may not be real."""
    unexplored: Flags | None = None
    """In a first look at a large system, the states whose transitions are still missing."""

    @classmethod
    def of(cls, transitions: Iterable[tuple[int, str, int]], *, states: int = 1, initial: int = 0) -> Self:
        """From `(source, action, target)` triples, in which `tau` is silent."""
        numbers = {TAU: SILENT}
        rows = [(s, numbers.setdefault(action, len(numbers)), t) for s, action, t in transitions]
        table = np.array(sorted(rows, key=lambda row: row[0]), np.int32).reshape(-1, 3)
        sources, labels, targets = np.ascontiguousarray(table.T)
        states = max(states, initial + 1, int(table[:, ::2].max(initial=0)) + 1)
        offsets = sources.searchsorted(np.arange(states + 1)).astype(np.int32)
        return cls(offsets, labels, targets, tuple(numbers), initial)

    @property
    def states(self) -> int:
        return len(self.offsets) - 1

    @property
    def transitions(self) -> int:
        return len(self.targets)

    @property
    def graph(self) -> tuple[Ints, Ints, Ints]:
        """The arrays, as kernels take them."""
        return self.offsets, self.labels, self.targets

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return self.dropped + self.added

    def sources(self) -> Ints:
        return np.repeat(np.arange(self.states, dtype=np.int32), np.diff(self.offsets))

    def triples(self) -> Iterable[tuple[int, int, int]]:
        """The source, the label and the target of each transition."""
        return zip(self.sources().tolist(), self.labels.tolist(), self.targets.tolist(), strict=True)

    def used_actions(self) -> list[str]:
        """The visible actions that some transition has."""
        used = among(len(self.actions), self.labels)
        return [self.actions[label] for label in np.flatnonzero(used).tolist() if label != SILENT]

    def source(self, transition: int) -> int:
        return int(self.offsets.searchsorted(np.int32(transition), "right")) - 1

    def leaving(self, state: int) -> range:
        return range(self.offsets[state], self.offsets[state + 1])

    def state(self, number: int) -> State:
        described = self.origin.state(number)
        return State(described.name, described.places, number, described.parties)

    def step(self, transition: int) -> Step:
        label, target = self.labels[transition], self.state(int(self.targets[transition]))
        described = self.origin.step(self.source(transition), transition)
        return replace(described, action=self.actions[label], target=target, silent=bool(label == SILENT))

    def renamed(self, names: Sequence[str | None]) -> Self:
        """Give each label a new action. Equal names merge, None is silent, and what is silent stays so."""
        numbers: dict[str | None, int] = {None: SILENT}
        table = [SILENT, *(numbers.setdefault(name, len(numbers)) for name in names[1:])]
        return self.relabelled(table, (TAU, *(name for name in numbers if name is not None)))

    def relabelled(self, table: Sequence[int], actions: Sequence[str]) -> Self:
        """Replace each label by its entry in `table`, which is a position in `actions`."""
        same = all(map(operator.eq, table, range(len(table))))
        return replace(self, labels=self.labels if same else np.array(table, np.int32)[self.labels], actions=actions)

    def hiding(self, hidden: Collection[str]) -> Self:
        if frozenset(hidden).isdisjoint(self.actions[1:]):
            return self
        return self.renamed([None if action in hidden else action for action in self.actions])

    def assuming(self, *sentences: str) -> Self:
        return replace(self, assumptions=self.assumptions + sentences)

    def __repr__(self) -> str:
        return f"<LTS {self.name}: {self.states} states, {self.transitions} transitions>"


@dataclass(frozen=True, eq=False)
class Path(Sequence[Step]):
    """Transitions of a system, described only when looked at: a run can be a million steps long."""

    lts: LTS
    transitions: Sequence[int] | Ints

    def __len__(self) -> int:
        return len(self.transitions)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> "Path": ...
    def __getitem__(self, index: int | slice) -> "Step | Path":
        if isinstance(index, slice):
            return Path(self.lts, self.transitions[index])
        return self.lts.step(int(self.transitions[index]))
