"""Finishes a script by adding and dropping transitions alone.

The party's states are copied until each has one counterpart in the player. Each copy is then changed, once for all
the copies that are still equivalent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from verify.checks.edits.script import Edit, Script
from verify.checks.edits.sketch import Arc, Effort, Sketch, classes
from verify.graphs.search import grouped, multimap

Aligned = dict[tuple[int, int], None]


@dataclass(frozen=True)
class _Change:
    """Drop arcs of a state, or add all the arcs of some actions."""

    state: int
    adds: bool
    arcs: tuple[Arc, ...]

    def make(self, sketch: Sketch) -> None:
        kept = tuple(arc for arc in sketch.arcs[self.state] if arc not in self.arcs)
        sketch.arcs[self.state] = kept + self.arcs if self.adds else kept


class Completion:
    """With `reuse`, what follows an added action is an edited copy of an old state where that looks cheaper."""

    def __init__(self, script: Script, goal: Sketch, aligned: Aligned, *, reuse: bool) -> None:
        self.source, self.goal, self.aligned = script.sketch, goal, aligned
        self.source_class, self.goal_class = classes(self.source, goal)
        self.unchanged = {block: state for state, block in reversed(list(enumerate(self.source_class)))}
        # The source's own nodes come first, and stay as they are. Those that will change are copies.
        self.work = self.source.copy()
        self.copies: dict[tuple[int, int], int] = {}
        self.pending: list[tuple[int, int]] = []
        self.realized: dict[int, int] = {}
        self.new: dict[int, Sequence[Arc]] = {}
        self.changes: list[_Change] = []
        self.work.initial = self._copy(self.source.initial, goal.initial)
        self.models = multimap((counterpart, state) for state, counterpart in aligned) if reuse else {}
        while self.pending:
            additions = [addition for pair in self.pending for addition in self._match(*pair)]
            self.pending = []
            self.changes += [_Change(state, True, self._continued(twins)) for state, twins in additions]
        self.script = script.copy()
        self.script.redraw(self.work)

    def finish(self, effort: Effort) -> list[Edit]:
        in_order = sorted(self.changes, key=lambda change: (change.state, not change.adds))
        alike = grouped(in_order, lambda change: (change.adds, change.arcs[0].label))
        while alike:
            # A change with no like goes before those that may yet be made together, as it can make states equivalent.
            lone = [changes[0] for changes in alike.values() if len(changes) == 1]
            group = max((self._together(each, effort) for each in alike.values() if each[1:]), key=len, default=[])
            if len(group) > 1:
                self._make(group)
            else:
                rest = [change for changes in alike.values() for change in changes]
                group = rest if effort.exhausted else lone or rest[:1]
                for (state, adds), run in groupby(group, lambda change: (change.state, change.adds)):
                    self._make([_Change(state, adds, tuple(arc for change in run for arc in change.arcs))])
            done = set(group)
            alike = {key: left for key, each in alike.items() if (left := [c for c in each if c not in done])}
        self.script.redraw(self.goal)
        return self.script.edits

    def _copy(self, state: int, counterpart: int) -> int:
        if self.source_class[state] == self.goal_class[counterpart]:
            return state
        if (state, counterpart) not in self.copies:
            self.copies[state, counterpart] = self.work.add(self.source.nodes[state])
            self.realized.setdefault(counterpart, self.copies[state, counterpart])
            self.pending.append((state, counterpart))
        return self.copies[state, counterpart]

    def _match(self, state: int, counterpart: int) -> Iterator[tuple[int, list[Arc]]]:
        """Give a copy its arcs and note those to drop. Yields the player's arcs that it lacks, by action."""
        copy, own = self.copies[state, counterpart], self.source.arcs[state]
        matched: dict[Arc, None] = {}
        unused = dict.fromkeys(own)
        by_label = self.source.twins(state)
        for label, twins in self.goal.twins(counterpart).items():
            if not (candidates := by_label.get(label)):
                yield copy, twins
                continue
            for wanted in (twin.target for twin in twins):
                fitting = (arc for arc in candidates if (arc.target, wanted) in self.aligned)
                chosen = min(fitting, key=lambda arc: self._estimate(arc.target, wanted) - (arc in unused))
                matched[chosen.to(self._copy(chosen.target, wanted))] = None
                unused.pop(chosen, None)
        self.work.arcs[copy] = (*matched, *unused)
        self.changes += [_Change(copy, False, (arc,)) for arc in unused]

    def _estimate(self, state: int, counterpart: int) -> float:
        if self.source_class[state] == self.goal_class[counterpart]:
            return 0
        return 0.5 + max(1, len(self.source.labels(state) ^ self.goal.labels(counterpart)))

    def _continued(self, arcs: Sequence[Arc]) -> tuple[Arc, ...]:
        """The player's arcs, led to nodes that end up like their targets. Where there is none, it is new."""
        created: list[int] = []

        def realize(arc: Arc) -> Arc:
            if self.goal_class[arc.target] in self.unchanged:
                return arc.to(self.unchanged[self.goal_class[arc.target]])
            if arc.target not in self.realized and (models := self.models.get(arc.target)):
                closest = min(models, key=lambda state: self._estimate(state, arc.target))
                if self._estimate(closest, arc.target) < len(self.goal.arcs[arc.target]) + 1:
                    self._copy(closest, arc.target)
            if arc.target not in self.realized:
                self.realized[arc.target] = self.work.add(self.goal.nodes[arc.target])
                created.append(arc.target)
            return arc.to(self.realized[arc.target])

        realized = tuple(map(realize, arcs))
        for state in created:
            self.new[self.realized[state]] = tuple(map(realize, self.goal.arcs[state]))
        return realized

    def _together(self, changes: list[_Change], effort: Effort) -> list[_Change]:
        """Many of these changes whose states fold into one, both before and after."""
        while len(changes) > 1 and effort.spend(2 * self.script.sketch.size + 200):
            marked = self.script.sketch.copy()
            for state, arcs in self.new.items():
                marked.arcs[state] = tuple(arcs)
            changes = list({change.state: change for change in reversed(changes)}.values())[::-1]
            for change in changes:
                kept = (arc for arc in marked.arcs[change.state] if arc not in change.arcs)
                marked.arcs[change.state] = (*kept, *(Arc("changed", arc.target, arc.step) for arc in change.arcs))
            (block,) = classes(marked)
            groups = multimap((block[change.state], change) for change in changes)
            if len(groups) == 1:
                return changes
            changes = max(groups.values(), key=len)
        return changes[:1]

    def _make(self, group: Sequence[_Change]) -> None:
        script, (first, *others) = self.script, group
        unfolded, waiting = script.sketch, dict(self.new) if others else {}
        also = [unfolded.nodes[change.state].name for change in others]
        if others:
            fold = dict.fromkeys((change.state for change in others), first.state)

            def folded(arcs: Sequence[Arc]) -> tuple[Arc, ...]:
                return tuple(arc.to(fold.get(arc.target, arc.target)) for arc in arcs)

            script.redraw(
                Sketch(unfolded.nodes, list(map(folded, unfolded.arcs)), fold.get(unfolded.initial, unfolded.initial))
            )
            first = _Change(first.state, first.adds, folded(first.arcs))
            self.new = {state: folded(arcs) for state, arcs in waiting.items()}
        if first.adds:
            script.follow_more(first.state, first.arcs, self.new, also)
        else:
            script.drop(first.state, first.arcs, also)
        if others:
            for change in group:
                change.make(unfolded)
            for state in waiting.keys() - self.new.keys():
                unfolded.arcs[state] = tuple(waiting.pop(state))
            self.new = waiting
            script.redraw(unfolded)
