"""Finds a short script from a role to a player that conforms to it.

Adding and dropping transitions always suffices. Merges and splits can only shorten that, so a best-first search
tries them in front of it, until the script is as short as its lower bound or the effort is spent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import combinations, count, product

from verify.checks.edits.bounds import lower_bound
from verify.checks.edits.completion import Aligned, Completion
from verify.checks.edits.script import Edit, Operation, Script, mergeable
from verify.checks.edits.sketch import Arc, Effort, Sketch, equivalent
from verify.checks.roles.pairs import Pairs, product_of
from verify.graphs.search import nearest_first
from verify.model.errors import InternalError, counted
from verify.model.verdict import Section, Verdict
from verify.semantics.polarity import Marked

_EDITS_SHOWN = 100
_ALL_PAIRS = 40_000
_SHORTCUT = 40
"""Trying one shortcut takes about so many passes over the party."""


@dataclass(frozen=True)
class Derivation:
    edits: Sequence[Edit]
    at_least: int
    """No script is shorter than this."""

    def told(self, verdict: Verdict, lead_in: str) -> Verdict:
        """The verdict, with a summary that ends in the script's length."""
        script, minimal = self.edits, len(self.edits) == self.at_least
        proof = (
            ", and no script is shorter"
            if minimal
            else f"; no script has fewer than {self.at_least}, but a shorter one may exist"
        )
        title = f"Edits (the first {_EDITS_SHOWN}; --json has all)" if script[_EDITS_SHOWN:] else "Edits"
        section = Section(title, [edit.remark(number) for number, edit in enumerate(script[:_EDITS_SHOWN], 1)])
        fields = {"distance": len(script), "edits": [edit.as_json() for edit in script], "minimal": minimal}
        return replace(
            verdict,
            summary=f"{lead_in} {counted(len(script), 'edit')}{proof}." if script else f"{lead_in} no edit.",
            details=(section, *verdict.details),
            fields={**fields, "at_least": self.at_least, **verdict.fields},
        )


def derive(role: Marked, player: Marked, effort: Effort, max_states: int) -> Derivation:
    # A state of the role that is unreachable can still be the target of an added action.
    start, goal = Script(Sketch.of(role).folded(unreachable=True)), Sketch.of(player).folded()
    if equivalent(start.sketch, goal):
        return Derivation((), 0)
    at_least, marked_goal = lower_bound(start.sketch, goal), Marked.of(goal.party())

    def completed(script: Script, aligned: Aligned) -> list[Edit]:
        edits = Completion(script, goal, aligned, reuse=False).finish(effort)
        if len(edits) > at_least and any(edit.operation is Operation.CONTINUATION for edit in edits):
            return min(edits, Completion(script, goal, aligned, reuse=True).finish(effort), key=len)
        return edits

    aligned = _aligned(start.sketch, marked_goal, max_states)
    best = completed(start, aligned)
    ties, queue = count(1), [(len(best), 0, start, aligned)]
    seen: set[frozenset[Edit]] = set()
    while queue and len(best) > at_least and not effort.exhausted:
        _, _, script, aligned = heappop(queue)
        for shortcut in _shortcuts(script, goal, aligned):
            if (
                len(best) == at_least
                or len(shortcut.edits) >= len(best)
                or not effort.spend(_SHORTCUT * (goal.size + 200))
            ):
                break
            shortcut.sketch = shortcut.sketch.folded(unreachable=True)
            if (0, 0) in (related := _aligned(shortcut.sketch, marked_goal, max_states)):
                edits = completed(shortcut, related)
                if len(edits) <= len(best) + 1 and (key := frozenset(shortcut.edits)) not in seen:
                    seen.add(key)
                    heappush(queue, (len(edits), next(ties), shortcut, related))
                best = min(best, edits, key=len)
    if len(best) < at_least:
        raise InternalError(f"a script of {len(best)} edits is shorter than its lower bound of {at_least}")
    return Derivation(best, at_least)


def _aligned(sketch: Sketch, goal: Marked, max_states: int) -> Aligned:
    """The aligned pairs: all of them if the parties are small, else the reachable ones."""
    source = Marked.of(sketch.named_apart().party())
    rows, columns = source.lts.states, goal.lts.states
    roots = list(product(range(rows), range(columns))) if rows * columns <= min(_ALL_PAIRS, max_states) else None
    pairs = Pairs(source, goal, product_of(source, goal, roots).explore(max_states))
    return dict.fromkeys(zip(pairs.roles[pairs.aligned].tolist(), pairs.players[pairs.aligned].tolist(), strict=True))


def _shortcuts(script: Script, goal: Sketch, aligned: Aligned) -> Iterator[Script]:
    """Each merge, and each split that parts a lead state as the player does or cuts off three choices at once."""
    sketch = script.sketch
    for state in sketch.reachable():
        for first, second in (pair for twins in sketch.twins(state).values() for pair in combinations(twins, 2)):
            if mergeable(sketch, first, second):
                (merged := script.copy()).merge(state, first, second)
                yield merged
    tried = set()
    for state, arc, wanted in _lead_entries(sketch, goal, aligned):
        whole = sketch.arcs[arc.target]
        for own in wanted:
            elsewhere = set[str]().union(*(other for other in wanted if other is not own))
            part = tuple(each for each in whole if each.label in own)
            rest = tuple(each for each in whole if each.label in elsewhere or each.label not in own)
            if part != whole and (elsewhere or len(rest) > 2) and (state, arc, part, rest) not in tried:
                tried.update([(state, arc, part, rest), (state, arc, rest, part)])
                (split := script.copy()).split(state, arc, [part, rest])
                yield split
    # With twins, the completion has to guess which of them stays. A drop made beforehand settles it.
    for state in sketch.reachable() if not (sketch.deterministic and goal.deterministic) else ():
        for twins in sketch.twins(state).values():
            for arc in twins if twins[1:] or (sketch.nodes[state].leads and sketch.arcs[state][1:]) else ():
                (dropped := script.copy()).drop(state, [arc], ())
                yield dropped


def _lead_entries(sketch: Sketch, goal: Sketch, aligned: Aligned) -> Iterator[tuple[int, Arc, list[set[str]]]]:
    """Each arc into a lead state, with the actions of that state's counterparts."""

    def entered(state: int, counterpart: int) -> Iterator[tuple[Arc, list[int]]]:
        theirs = goal.twins(counterpart)
        for arc in sketch.arcs[state]:
            yield arc, [other.target for other in theirs.get(arc.label, ()) if (arc.target, other.target) in aligned]

    for pair in nearest_first([(0, 0)], lambda pair: ((arc.target, t) for arc, own in entered(*pair) for t in own)):
        for arc, targets in entered(*pair):
            if sketch.nodes[arc.target].leads:
                yield pair[0], arc, list(map(goal.labels, targets))
