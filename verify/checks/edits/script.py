"""The edit operations. A script checks each step against its operation's definition as the step is made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import Any

from verify.checks.edits.sketch import Arc, Sketch, equivalent
from verify.model.errors import InternalError, listing
from verify.model.source import Span
from verify.model.verdict import Remark


class Operation(StrEnum):
    FOLLOW_MORE = "follow-more"
    CONTINUATION = "continuation"
    LEAD_LESS = "lead-less"
    DROP_TWIN = "drop-twin"
    MERGE_FOLLOW = "merge-follow"
    SPLIT_LEAD = "split-lead"


@dataclass(frozen=True)
class Edit:
    """One step, in the user's names. It changes `states`, which are equivalent and so count as one."""

    operation: Operation
    states: tuple[str, ...]
    action: str
    targets: tuple[str, ...]
    text: str
    places: tuple[Span, ...]

    def remark(self, number: int) -> Remark:
        title = self.operation.replace("-", " ").capitalize()
        where = listing(f"'{state}'" for state in self.states) + (", which are equivalent" if self.states[1:] else "")
        return Remark(f"{number}. {title}: in {where}, {self.text}.", self.places)

    def as_json(self) -> dict[str, Any]:
        return {
            "operation": str(self.operation),
            "state": self.states[0],
            "also": list(self.states[1:]),
            "action": self.action,
            "targets": list(self.targets),
        }


@dataclass
class Script:
    """The edits so far, and the party that they lead to."""

    sketch: Sketch
    edits: list[Edit] = field(default_factory=list)

    def copy(self) -> "Script":
        return Script(self.sketch.copy(), list(self.edits))

    def redraw(self, sketch: Sketch) -> None:
        """Copy and fold states, which is free."""
        _require(equivalent(self.sketch, sketch), "copying or folding changed the party")
        self.sketch = sketch

    def follow_more(self, state: int, arcs: Sequence[Arc], new: dict[int, Sequence[Arc]], also: Sequence[str]) -> None:
        """Add actions. `new` gives the arcs of states that have none yet, and loses those that are reached."""
        sketch, peers = self.sketch, {arc.peer for arc in (*self.sketch.arcs[state], *arcs)}
        fresh = sketch.labels(state).isdisjoint(arc.label for arc in arcs)
        legal = fresh and len(peers) == 1 and not sketch.nodes[state].leads
        _require(legal, "follow more needs a follow state, a new action and one peer")
        for _, twins in groupby(arcs, lambda arc: arc.label):
            added = [(state, arc) for arc in twins]
            for position, (source, arc) in enumerate(added):
                if arc.target in new:
                    _require(not sketch.arcs[arc.target], "a continuation needs a new state")
                    added += [(arc.target, following) for following in new.pop(arc.target)]
                sketch.arcs[source] += (arc,)
                operation = Operation.CONTINUATION if position else Operation.FOLLOW_MORE
                text = f"add {arc.label} to '{sketch.nodes[arc.target].name}'"
                self._record(operation, source, also if source == state else (), [arc], text)

    def drop(self, state: int, arcs: Sequence[Arc], also: Sequence[str]) -> None:
        sketch, kept = self.sketch, dict.fromkeys(self.sketch.arcs[state], True)
        left = Counter(arc.label for arc in kept)
        for arc in arcs:
            left[arc.label] -= 1
            legal = kept.pop(arc, False) and kept and (left[arc.label] or sketch.nodes[state].leads)
            _require(legal, "only a twin, or one of a lead state's several transitions, can be dropped")
            text = f"drop {arc.label} to '{sketch.nodes[arc.target].name}'"
            self._record(Operation.DROP_TWIN if left[arc.label] else Operation.LEAD_LESS, state, also, [arc], text)
        sketch.arcs[state] = tuple(kept)

    def merge(self, state: int, first: Arc, second: Arc) -> None:
        sketch = self.sketch
        _require({first, second} <= set(sketch.arcs[state]) and mergeable(sketch, first, second), "no merge is allowed")
        one, other = sketch.nodes[first.target], sketch.nodes[second.target]
        union = dict.fromkeys(sketch.arcs[first.target] + sketch.arcs[second.target])
        merged = sketch.add(one._replace(name=f"{one.name}+{other.name}"), union)
        sketch.arcs[state] = (*(arc for arc in sketch.arcs[state] if arc not in (first, second)), first.to(merged))
        text = f"point {first.label} to one state that follows all that '{one.name}' and '{other.name}' do"
        self._record(Operation.MERGE_FOLLOW, state, (), [first, second], text)

    def split(self, state: int, arc: Arc, parts: Sequence[Sequence[Arc]]) -> None:
        sketch = self.sketch
        whole = sketch.nodes[arc.target]
        covers = len(parts) == 2 and all(parts) and {*parts[0], *parts[1]} == set(sketch.arcs[arc.target])
        _require(arc in sketch.arcs[state] and whole.leads and covers, "a split needs two parts of a lead state")
        halves = [arc.to(sketch.add(whole._replace(name=f"{whole.name}.{n}"), part)) for n, part in enumerate(parts, 1)]
        sketch.arcs[state] = (*(other for other in sketch.arcs[state] if other != arc), *halves)
        one, other = (listing(dict.fromkeys(each.label for each in part)) for part in parts)
        text = f"point {arc.label} to '{whole.name}.1', which leads with {one}, or to '{whole.name}.2', with {other}"
        self._record(Operation.SPLIT_LEAD, state, (), halves, text)

    def _record(self, operation: Operation, state: int, also: Sequence[str], arcs: Sequence[Arc], text: str) -> None:
        nodes = self.sketch.nodes
        states = tuple(dict.fromkeys([nodes[state].name, *also]))
        targets = tuple(nodes[arc.target].name for arc in arcs)
        places = tuple(dict.fromkeys(arc.step.at for arc in arcs if arc.step.at))
        self.edits.append(Edit(operation, states, arcs[0].label, targets, text, places))


def mergeable(sketch: Sketch, first: Arc, second: Arc) -> bool:
    """Twins into two follow states of one peer and one finality, whose shared actions have equal targets."""
    one, other = sketch.nodes[first.target], sketch.nodes[second.target]
    left, right = set(sketch.arcs[first.target]), set(sketch.arcs[second.target])
    shared = sketch.labels(first.target) & sketch.labels(second.target)
    return (
        first.label == second.label
        and not (one.leads or other.leads)
        and one.final == other.final
        and len({arc.peer for arc in left | right}) <= 1
        and not any(arc.label in shared for arc in left ^ right)
    )


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InternalError(f"an edit script has a wrong step: {problem}")
