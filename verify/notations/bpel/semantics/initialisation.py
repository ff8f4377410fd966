"""Which reads may find a declared variable, or a part of one, that nothing has written (WS-BPEL 2.0, section 8.1).

One pass over the text clears most reads. The others are checked on each run.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import count
from operator import and_, or_

from verify.graphs.search import closure, multimap
from verify.notations.bpel.semantics.store import Store
from verify.notations.bpel.semantics.times import time_flaws
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import PATH, Call, Place, Tree, Variable, is_outside

_ANY, _ALL = "any", "all"


def reads(tree: Tree | None) -> Iterator[Place]:
    """What evaluating it is sure to need. Foreign code may name a variable without reading it."""
    if isinstance(tree, Place):
        yield tree
    elif isinstance(tree, Call) and not is_outside(tree):
        for operand in tree.operands[: 1 if tree.function.startswith(PATH) else None]:
            yield from reads(operand)


def whole_copies(activities: Iterable[w.Activity]) -> Iterator[tuple[Variable, Variable]]:
    """The source and the target of each copy from one whole variable to another."""
    for source, target, *_ in (copy for a in activities if isinstance(a, w.Assign) for copy in a.copies):
        if isinstance(source, Place) and not (source.path or target.path):
            yield source.variable, target.variable


def has_unlisted_parts(variable: Variable) -> bool:
    """Whether it may be a message that no WSDL defines."""
    declaration = variable.declaration
    return declaration is None or (declaration.kind == "message" and declaration.parts is None)


def _assembled(activities: Sequence[w.Activity]) -> set[Variable]:
    """The variables that can get a copy of a message which was written part by part, and so perhaps not in full."""
    copies = [copy for a in activities if isinstance(a, w.Assign) for copy in a.copies]
    pieced = [v for _, (v, path), *_ in copies if path and path[0].startswith(".") and has_unlisted_parts(v)]
    if not pieced:
        return set()
    moves = list(whole_copies(activities))
    for scope in activities:
        if isinstance(scope, w.Scope) and scope.held:
            moves += ((a.data.variable, scope.held) for a in w.walk(scope) if isinstance(a, w.Throw) and a.data)
    targets = multimap(moves)

    def copied_to(variable: Variable) -> Sequence[Variable]:
        return targets.get(variable, ())

    return set(closure([target for variable in pieced for target in copied_to(variable)], copied_to))


def is_unset(place: Place, store: Store) -> bool:
    written = {where[:1] for where, _ in store.get(place.variable, ())}
    if () in written or any(where[0][0] != "." for where in written):
        return False
    return any(not written if part == _ANY else (part,) not in written for part in _needed(place))


def unset_part(place: Place, store: Store) -> Place:
    """What lacks a value, where the place `is_unset`: a part, or a variable of which nothing is written."""
    written = {where[0] for where, _ in store.get(place.variable, ())}
    lacking = [part for part in _needed(place) if part != _ANY and part not in written]
    return Place(place.variable, tuple(lacking[:1]) if written or place.path else ())


def _needed(place: Place) -> list[str]:
    """A message that is used whole needs all its parts, if they are known."""
    if place.path and place.path[0].startswith("."):
        return [place.path[0]]
    declaration = place.variable.declaration
    parts = declaration.parts if declaration and not place.path else None
    return [_ANY] if parts is None else [f".{part}" for part in parts]


class Initialisation:
    """`doubtful` has the activities with a read that must be checked, and `variables` is the set that they read."""

    def __init__(self, workflow: w.Workflow, needed: Mapping[w.Send, Collection[Place]]) -> None:
        self._needed = needed
        self.doubtful: dict[w.Activity, set[Place]] = defaultdict(set)
        self.variables = 0
        self._bits: dict[tuple[Variable, str], int] = defaultdict((1 << n for n in count()).__next__)
        scopes = [] if workflow.is_sketch else [a for a in w.walk(workflow.root) if isinstance(a, w.Scope)]
        spared = workflow.unchecked | workflow.partless - {p.variable.name for parts in needed.values() for p in parts}
        self._declared = {v for scope in scopes for v in scope.variables if v.name not in spared}
        self.copied: dict[w.Activity, int] = defaultdict(int)
        """The reads of a copied message, which has only the parts of its source."""
        self._assembled = _assembled(list(w.walk(workflow.root))) if self._declared else set()
        copies = {target for _, target in whole_copies(w.walk(workflow.root))} & self._declared if needed else ()
        for send, part in ((send, part) for send, parts in needed.items() for part in parts if part.variable in copies):
            self.copied[send] |= part.variable.bit
            self.doubtful[send].add(part)
        if self._declared:
            self._after(workflow.root, 0)

    def _after(self, activity: w.Activity, written: int) -> int:
        """What is sure to be written once the activity has completed."""
        match activity:
            case w.Assign():
                self._check(
                    activity, written, activity.time, *map(Place, activity.validates if not activity.copies else ())
                )
                for copy in activity.copies:
                    self._check(activity, written, None if copy.optional else copy.source)
                    written |= self._writing(copy.target)
                return written
            case w.Messaging():
                self._check(activity, written, *(place for _, place in activity.parts if isinstance(activity, w.Send)))
                self._check(
                    activity, written, *(self._needed.get(activity, ()) if isinstance(activity, w.Send) else ())
                )
                return reduce(or_, (self._writing(place) for _, place in activity.incoming), written)
            case w.Throw():
                self._check(activity, written, activity.data)
            case w.Alarm() | w.Pick():
                self._check(activity, written, *(flaw.operands[0] for flaw in time_flaws(activity)))
            case w.Sequence() | w.Handler():
                for child in activity.children:
                    written = self._after(child, written)
                return written
            case w.Scope():
                after = self._after(activity.body, written)
                if activity.events and (first := activity.body.children[:1]) and first[0].tag == "variable":
                    written = self._after(first[0], written)  # The values in declarations come before any event.
                for child in activity.children[1:]:
                    self._after(child, after if child is activity.compensation else written)
                return written if activity.catches else after
            case w.ForEach():
                self._check(activity, written, activity.first, activity.last, activity.enough and activity.enough.tree)
        inside = [self._after(child, written) for child in activity.children]
        match activity:
            case w.If():
                self._check(activity, written, *(condition.tree for condition in activity.conditions))
            case w.Loop():
                written = inside[0] if activity.until else written
                self._check(activity, written, activity.condition.tree)
            case w.Linked():
                self._check(activity, inside[0], *(condition.tree for _, condition in activity.sources))
                return written if activity.targets else inside[0]
        if isinstance(activity, w.If | w.Pick | w.Flow):
            return reduce(or_ if isinstance(activity, w.Flow) else and_, inside) if inside else written
        return written

    def _writing(self, place: Place) -> int:
        if place.variable not in self._declared:
            return 0
        part = place.path[0] if place.path and place.path[0].startswith(".") else _ALL
        return self._bits[place.variable, _ANY] | self._bits[place.variable, part]

    def _check(self, activity: w.Activity, written: int, *trees: Tree | None) -> None:
        for place in (place for tree in trees for place in reads(tree) if place.variable in self._declared):
            if place.variable in self._assembled and place.path and place.path[0].startswith("."):
                self.copied[activity] |= place.variable.bit
                self.doubtful[activity].add(place)
            whole = self._bits[place.variable, _ALL]
            if not all(written & (whole | self._bits[place.variable, part]) for part in _needed(place)):
                self.doubtful[activity].add(place)
                self.variables |= place.variable.bit
