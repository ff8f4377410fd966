"""The paper's static compatibility (section 2.1): how well two labels fit, wherever they stand."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from verify.checks.compatibility.names import Thesaurus
from verify.graphs.search import multimap
from verify.model.automaton import Action, Direction
from verify.model.lts import Flags

Types = tuple[str | None, ...]
Key = TypeVar("Key", bound=Hashable)
Cell = TypeVar("Cell", bound=np.generic)


class Label(NamedTuple):
    """What matters of an action. The names of its peer and its parameters do not."""

    direction: Direction
    message: str
    types: Types

    @classmethod
    def of(cls, action: Action) -> Self:
        return cls(action.direction, action.message, tuple(parameter.type for parameter in action.parameters))


class Likeness(NamedTuple):
    """Tables with a row for each label of the first service and a column for each of the second.

    Row and column 0 belong to the silent label, which fits nothing. `degrees` is the paper's `lab-comp`.
    """

    named_alike: Flags
    synchronise: Flags
    degrees: NDArray[np.float64]
    synonyms: Sequence[tuple[str, str]]
    """The pairs of different names that counted as one."""


def compare(ours: Sequence[Label], theirs: Sequence[Label], thesaurus: Thesaurus | None) -> Likeness:
    sends = [np.array([label.direction is Direction.SEND for label in labels], np.bool_) for labels in (ours, theirs)]
    opposite = sends[0][:, None] != sends[1]

    (our_names, rows), (their_names, columns) = (_numbered(label.message for label in side) for side in (ours, theirs))
    synonyms = thesaurus.matches(list(our_names), list(their_names)) if thesaurus else []
    alike = np.zeros((len(our_names), len(their_names)), np.bool_)
    for one, other in (*synonyms, *((name, name) for name in our_names if name in their_names)):
        alike[our_names[one], their_names[other]] = True
    named_alike = alike[rows][:, columns]
    used = {(ours[i].message, theirs[j].message) for i, j in np.argwhere(named_alike & opposite)} if synonyms else ()

    (our_types, rows), (their_types, columns) = (_numbered(label.types for label in side) for side in (ours, theirs))
    equal = np.array([their_types.get(types, -1) for types in our_types], np.int64)[rows][:, None] == columns
    parameters = _parameter_table(list(our_types), list(their_types))[rows][:, columns]
    return Likeness(
        _with_silent(named_alike),
        _with_silent(opposite & named_alike & equal),
        _with_silent(opposite * (named_alike + parameters) / 2),
        [pair for pair in synonyms if pair in used],
    )


def parameter_degree(ours: Types, theirs: Types) -> float:
    """The paper's `par-comp`. It can be 1 for lists that differ, such as (a, b, a) and (a, b, b)."""
    shared = set(ours) & set(theirs)
    if not shared:
        return float(ours == theirs)
    number = 1 - abs(len(ours) - len(theirs)) / max(len(ours), len(theirs))
    order = 1 - misplaced(ours, theirs) / len(shared)
    kind = 1 - len(set(ours) ^ set(theirs)) / (len(ours) + len(theirs))
    return (number + order + kind) / 3


def misplaced(ours: Types, theirs: Types) -> int:
    """How many of the shared types have a different rank, when each list orders them by first occurrence."""
    our_order = dict.fromkeys(kind for kind in ours if kind in theirs)
    their_order = dict.fromkeys(kind for kind in theirs if kind in ours)
    return sum(one != other for one, other in zip(our_order, their_order, strict=True))


def _parameter_table(ours: Sequence[Types], theirs: Sequence[Types]) -> NDArray[np.float64]:
    """Only lists that share a type, or are both empty, score at all. No type is named by the empty string."""
    having = multimap((kind, column) for column, types in enumerate(theirs) for kind in types or [""])
    table = np.zeros((len(ours), len(theirs)))
    for row, types in enumerate(ours):
        columns = list({column for kind in types or [""] for column in having.get(kind, ())})
        table[row, columns] = [parameter_degree(types, theirs[column]) for column in columns]
    return table


def _numbered(keys: Iterable[Key]) -> tuple[dict[Key, int], NDArray[np.int64]]:
    numbers: dict[Key, int] = {}
    return numbers, np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _with_silent(table: NDArray[Cell]) -> NDArray[Cell]:
    padded = np.zeros((table.shape[0] + 1, table.shape[1] + 1), table.dtype)
    padded[1:, 1:] = table
    return padded
