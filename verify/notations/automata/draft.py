"""A party whose lines are still being read. Transitions and places stay numbers until someone looks at them."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from verify.model.approximation import Crash, Gap
from verify.model.automaton import Action, Mark, Party, Table, Transition
from verify.model.errors import InputError
from verify.model.guards import Vocabulary
from verify.model.lts import Ints
from verify.model.source import Source, Span

_MARKS = {mark.value: mark for mark in Mark}
_WORD = re.compile(r'[⊙⊕]|"(?:[^"\\]|\\.)*"|[^\s,#]+')


class Draft:
    """`at` is None if the party has no `party` line. `declared` has the first line that declares each state."""

    def __init__(self, source: Source, name: str, at: Span | None) -> None:
        self.source, self.name, self.at = source, name, at
        self.initial: str | None = None
        self.final: set[str] = set()
        self.marks: dict[str, Mark] = {}
        self.crashed: dict[str, Crash] = {}
        self.dropped: dict[str, Gap] = {}
        self.declared: dict[str, int] = {}
        self._states: defaultdict[str, int] = defaultdict(count().__next__)
        self._actions: defaultdict[Action | None, int] = defaultdict(count().__next__)
        self._kind_of_label: dict[str, int] = {}
        self._ends, self._kinds, self._lines = array("i"), array("i"), array("i")
        self._whole: dict[int, Transition] = {}

    @property
    def first_place(self) -> Span | None:
        lines = [*islice(self.declared.values(), 1), *self._lines[:1]]
        return self.at or (self.source.statement(min(lines)) if lines else None)

    def declare(self, keyword: str, states: Iterable[str], line: int) -> None:
        """Make the states `initial` or `final`, or let them `lead` or `follow`."""
        mark = _MARKS.get(keyword)
        for position, state in enumerate(states, 1):
            self.declared.setdefault(state, line)
            if mark and self.marks.setdefault(state, mark) is not mark:
                raise InputError(f"'{state}' is marked both lead and follow; keep one mark", self._word(position, line))
            if keyword == "final":
                self.final.add(state)
            elif keyword == "initial":
                if self.initial not in (None, state):
                    problem = f"{self.name} already starts in '{self.initial}', and can have one initial state"
                    advice = "if another party begins here, add a line 'party NAME'"
                    raise InputError(f"{problem}; {advice}", self._word(position, line))
                self.initial = state

    def add(self, step: Transition) -> None:
        assert step.at
        self._whole[len(self._kinds)] = step
        self._ends.extend((self._states[step.source], self._states[step.target]))
        self._kinds.append(self._actions[step.action])
        self._lines.append(step.at.line)

    def add_plain(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        labels: Sequence[str],
        meanings: Mapping[str, Action | None],
        lines: Sequence[int],
    ) -> None:
        """Transitions with nothing but the action that their label means."""
        for label in dict.fromkeys(labels):
            if label not in self._kind_of_label:
                self._kind_of_label[label] = self._actions[meanings[label]]
        self._ends.extend(map(self._states.__getitem__, chain.from_iterable(zip(sources, targets, strict=True))))
        self._kinds.extend(map(self._kind_of_label.__getitem__, labels))
        self._lines.extend(lines)

    def finished(self, vocabulary: Vocabulary) -> Party:
        """The initial state comes first, then those of the transitions, then the rest."""
        at = self.first_place
        if self.initial is None:
            example = next(iter(self._states), "STATE")
            raise InputError(f"{self.name} has no initial state; add a line such as 'initial {example}'", at)
        ends, initial = np.array(self._ends), self._states[self.initial]
        ends = np.where(ends == initial, 0, ends + (ends < initial))
        names = list(self._states) + [state for state in self.declared if state not in self._states]
        names.insert(0, names.pop(initial))
        numbers = dict(zip(names, count()))
        sources, targets = ends[0::2].copy(), ends[1::2].copy()
        rows = _Rows(self.source, names, sources, targets, self._lines, self._whole)
        guarded = [number for number, step in self._whole.items() if step.guard]
        added = [number for number, step in self._whole.items() if step.added]
        table = Table(
            numbers, (sources, np.array(self._kinds), targets), list(self._actions), guarded, rows.transition, added
        )
        states = _Places(self.source, table, self.declared)
        for state in self.final.intersection(self.crashed):
            raise InputError(f"'{state}' is both final and crashed; keep one", self.crashed[state].at)
        final = frozenset(self.final)
        return Party(
            self.name, states, self.initial, final, table, self.marks, vocabulary, at, self.dropped, self.crashed
        )

    def _word(self, position: int, line: int) -> Span:
        """A word of a declaration, in which the keyword has position 0."""
        found = list(_WORD.finditer(self.source.line(line)))[position]
        return Span(self.source, line, found.start() + 1, len(found[0]))


class _Rows(NamedTuple):
    source: Source
    names: Sequence[str]
    sources: Ints
    targets: Ints
    lines: Sequence[int]
    whole: Mapping[int, Transition]

    def transition(self, number: int, action: Action | None) -> Transition:
        if number in self.whole:
            return self.whole[number].taking(action)
        at = self.source.statement(self.lines[number])
        return Transition(self.names[self.sources[number]], self.names[self.targets[number]], action, at=at)


class _Places(Mapping[str, Span | None]):
    """A state's place is its first transition, or else a declaration that names it, or else a transition into it."""

    def __init__(self, source: Source, table: Table, declared: Mapping[str, int]) -> None:
        self.source, self.table, self.declared = source, table, declared

    def __len__(self) -> int:
        return len(self.table.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.table.numbers)

    def __contains__(self, state: object) -> bool:
        return state in self.table.numbers

    def __getitem__(self, state: str) -> Span | None:
        step = self.table[int(self._shown_by[self.table.numbers[state]])] if self.table else None
        if step and (step.source == state or state not in self.declared):
            return step.at
        return self.source.statement(self.declared[state])

    @cached_property
    def _shown_by(self) -> Ints:
        table, numbers = self.table, np.arange(len(self.table), dtype=np.int32)
        shown_by = np.zeros(len(self), np.int32)
        np.maximum.at(shown_by, table.targets, numbers)
        shown_by[table.sources] = len(table)
        np.minimum.at(shown_by, table.sources, numbers)
        return shown_by
