"""Where the value at a place can come from, on any run: through copies, faults and the messages of given processes.

This is coarser than the store, and speaks where the store has lost a value.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import Path, is_within
from verify.notations.bpel.syntax.xpath import Atom, Constant, Markup, Place, Tree, Variable, variables

_DEEPEST = 8
"""Of a path that is followed back through a copy. A loop that descends into its own data would lengthen it for ever."""


class Flows:
    """The messages of the `served` activities come from given parties alone, and `delivered` is what those copy."""

    def __init__(
        self, workflows: Iterable[w.Workflow], served: Container[w.Messaging] = (), delivered: Iterable[w.Copy] = ()
    ) -> None:
        self._own: dict[Variable, list[w.Copy]] = defaultdict(list)
        self._delivered: dict[Variable, list[w.Copy]] = defaultdict(list)
        self._filled: dict[w.Copy, list[Path]] = defaultdict(list)
        """The places within a literal that are written right after it."""
        self._from_outside: set[Variable] = set()
        self.counters: dict[Variable, w.ForEach] = {}
        for activity in (activity for workflow in workflows for activity in w.walk(workflow.root)):
            self._read(activity, served)
        for copy in delivered:
            self._delivered[copy.target.variable].append(copy)
        self.sources = cache(lambda place: list(self._sources(place)) or [None])
        """None stands for the world outside the files."""

    def is_assigned(self, place: Place) -> bool:
        """Whether its own process writes it, or something around it."""
        return any(is_within(place.path, copy.target.path) for copy in self._own[place.variable])

    def is_left_out(self, place: Place) -> bool:
        """Whether its variable is declared and built by copies alone, none of which can give it this node."""
        variable = place.variable
        is_built = variable.declaration and self._own[variable] and not self._delivered[variable]
        return bool(is_built) and not list(self._sources(place))

    def _read(self, activity: w.Activity, served: Container[w.Messaging]) -> None:
        match activity:
            case w.Assign():
                for copy in activity.copies:
                    self._own[copy.target.variable].append(copy)
                self._find_filled(activity.copies)
            case w.Sequence():
                for _, run in groupby(activity.body, lambda inner: isinstance(inner, w.Assign)):
                    self._find_filled([copy for inner in run if isinstance(inner, w.Assign) for copy in inner.copies])
            case w.Messaging() if activity not in served:
                self._from_outside.update(place.variable for _, place in activity.incoming)
            case w.ForEach():
                self.counters[activity.counter] = activity
            case w.Scope(held=Variable() as held):
                self._from_outside.add(held)
                thrown = (inner for inner in w.walk(activity) if isinstance(inner, w.Throw) and inner.fault)
                self._own[held] += (w.Copy(throw.data, Place(held), throw.at) for throw in thrown if throw.data)

    def _find_filled(self, copies: Sequence[w.Copy]) -> None:
        literals: dict[Variable, w.Copy] = {}
        for copy in copies:
            if literals and (read := variables(copy.source)):
                literals = {variable: literal for variable, literal in literals.items() if not variable.bit & read}
            if (literal := literals.get(copy.target.variable)) and not (copy.optional or copy.guessed):
                self._filled[literal].append(copy.target.path)
            elif isinstance(copy.source, Markup):
                literals[copy.target.variable] = copy

    def _sources(self, place: Place) -> Iterator[Tree | None]:
        yield from [None] * (place.variable in self._from_outside)
        for copy in (*self._own[place.variable], *self._delivered[place.variable]):
            if s.overlap(copy.target, place) and not any(is_within(place.path, p) for p in self._filled.get(copy, ())):
                yield _taken_from(copy, place.path)


def _taken_from(copy: w.Copy, path: Path) -> Tree | None:
    """What the copy puts at this path of its target's variable. A node that a literal lacks is NaN as a number."""
    source, outer = copy.source, copy.target.path
    if isinstance(source, Markup) and is_within(path, outer):
        known = s.at(((outer, source),), path)
        return Constant(
            s.text_of(known) if isinstance(known, Markup) else known if isinstance(known, Atom) else math.nan
        )
    if isinstance(source, Place) and is_within(path, outer) and len(path) < _DEEPEST:
        return Place(source.variable, source.path + path[len(outer) :])
    return source
