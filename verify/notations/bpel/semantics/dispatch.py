"""Finds the branch of a state machine at once, where testing its conditions in turn would cost quadratic time.

The conditions compare one variable with texts, either in one `if` or in a run of `if`s within a sequence.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from verify.notations.bpel.semantics.store import Store, read
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call, Constant, Place


class Table(NamedTuple):
    """The positions at which `subject` is compared with each text, and the position after them all."""

    subject: Place
    positions: dict[str, list[int]]
    end: int

    def first(self, store: Store, start: int) -> int | None:
        """The first position from `start` whose condition holds, or the end. None if the value is no known text."""
        known = read(store, self.subject)
        if not isinstance(known, str):
            return None
        positions = self.positions.get(known, [])
        index = bisect_left(positions, start)
        return positions[index] if index < len(positions) else self.end


class Cascades:
    """`may_skip` says of an `if` whether nothing would be lost if it made no step for a false condition."""

    def __init__(self, may_skip: Callable[[w.If], bool]) -> None:
        self._may_skip = may_skip
        self._of_if, self._of_sequence = cache(_of_if), cache(self._runs)

    def branch(self, node: w.If, store: Store, start: int) -> int | None:
        table = self._of_if(node)
        return table.first(store, start) if table else None

    def position(self, node: w.Sequence, start: int, store: Store) -> int:
        """The first position from `start` that is not an `if` whose condition is known to be false."""
        table = self._of_sequence(node).get(start)
        return (table.first(store, start) or start) if table else start

    def _runs(self, node: w.Sequence) -> dict[int, Table]:
        tests = [self._lone_test(activity) for activity in node.body]
        tables = {}
        for subject, group in groupby(range(len(tests)), lambda position: (tests[position] or [None])[0]):
            if subject and len(run := list(group)) > 2:
                tables.update(dict.fromkeys(run, _table(subject, tests, range(run[0], run[-1] + 1))))
        return tables

    def _lone_test(self, activity: w.Activity) -> tuple[Place, str] | None:
        match activity:
            case w.If(conditions=[condition], body=[_, w.Assign(tag="else")]) if self._may_skip(activity):
                return _test(condition)
        return None


def _of_if(node: w.If) -> Table | None:
    tests = list(map(_test, node.conditions))
    subjects = {test[0] if test else None for test in tests}
    return _table(subject, tests, range(len(tests))) if len(subjects) == 1 and (subject := subjects.pop()) else None


def _table(subject: Place, tests: Sequence[tuple[Place, str] | None], run: range) -> Table:
    positions = defaultdict(list)
    for position in run:
        if test := tests[position]:
            positions[test[1]].append(position)
    return Table(subject, positions, run.stop)


def _test(condition: w.Condition) -> tuple[Place, str] | None:
    match condition.tree:
        case Call("=", (Place() as subject, Constant(str(text))) | (Constant(str(text)), Place() as subject)):
            return subject, text
    return None
