"""What each opaque condition is about, so that two processes share its name only if it has one value in both.

A value is described by how it was computed from the messages so far, counting back from the latest of each name.
If every run brings the same description to every test of a condition, that goes into its name. If not, the name
has a digest of the whole process, and matches only in a process that does the very same.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from verify.data.syntax import write
from verify.model.automaton import Direction
from verify.model.guards import ConditionName, Expression, Operation, Vocabulary, opaque_names
from verify.notations.bpel.semantics.dataflow import spread
from verify.notations.bpel.semantics.facts import Facts
from verify.notations.bpel.semantics.fields import digest
from verify.notations.bpel.semantics.space import Space
from verify.notations.bpel.semantics.steps import CONTENT, Step
from verify.notations.bpel.semantics.store import overlap
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Atom, Place, Variable, anonymous, calls_out, places, show


class Origin(NamedTuple):
    """`recipe` tells how a value was made from the `inputs`, each a message or call and how many came after it."""

    recipe: str
    inputs: tuple[tuple[str, int], ...] = ()


Origins = Mapping[Variable, Origin | None]
"""None stands for a value whose origin depends on the run."""

_UNWRITTEN = "unwritten "
_OUTSIDE = Place(Variable("", 0))
"""What a vendor's function may read and change."""


def final_names(space: Space[Any]) -> dict[str, str]:
    """From the text of each opaque condition that reads a variable to its full name."""
    symbols, facts = space.machine.symbols, space.machine.facts
    vocabulary, tests = symbols.vocabulary, defaultdict(list)
    for edge in space.edges if symbols.doubts else ():
        for name in opaque_names(edge.step.guard, vocabulary) if edge.step.guard else ():
            if symbols.doubts[name].bit:
                tests[name].append(edge.source)
    if not tests:
        return {}

    def joined(state: int, new: Origins, known: Origins | None) -> Origins:
        live = facts.live(space.states[state][0])
        return {
            variable: new.get(variable) if known is None or known.get(variable) == new.get(variable) else None
            for variable in {**new, **(known or {})}
            if variable.bit & live
        }

    initial: Origins = {}
    origins = spread(space, initial, partial(_after, facts), joined)
    whole, names = cache(lambda: _digest_of(space)), {}
    for name, states in tests.items():
        seen = {tuple(_origin(v, origins[s]) for v in symbols.doubts[name].variables) for s in states}
        is_fixed = len(seen) == 1 and None not in (read := seen.pop()) and not symbols.doubts[name].bit & facts.unsteady
        if words := _words(list(filter(None, read))) if is_fixed else f"data that varies, in process {whole()}":
            names[name] = f"{CONTENT if name.startswith(CONTENT) else name} (of {words})"
    return names


def _origin(variable: Variable, origins: Origins) -> Origin | None:
    return origins.get(variable, Origin(_UNWRITTEN + variable.name))


def _after(facts: Facts, known: Origins, steps: Sequence[Step]) -> Origins:
    origins = dict(known)
    for event in _events(facts, steps):
        if isinstance(event, w.Copy):
            source, target = event.source, event.target
            read = [place.variable for place in (*places(source), *[target] * bool(target.path))]
            inputs = [None if variable.bit & facts.unsteady else _origin(variable, origins) for variable in read]
            if source and calls_out(source):
                inputs.append(_latest(f" {show(anonymous(source))}", origins))
            origins[target.variable] = _made(_shape(event), inputs) if source else None
            continue
        if not (isinstance(event.activity, w.Scope) and event.begins):
            origins.update(dict.fromkeys(event.writes))
        if event.direction is Direction.RECEIVE and isinstance(event.activity, w.Messaging):
            link, operation, _ = event.activity.endpoint
            # Two versions may name a link differently, so it counts only where it tells two messages apart.
            latest = _latest(f"{link * (len(facts.links_of[operation]) > 1)}?{event.message}", origins)
            origins.update((place.variable, latest._replace(recipe="".join(path))) for path, place in event.received)
    return origins


def _events(facts: Facts, steps: Iterable[Step]) -> Iterator[Step | w.Copy]:
    """The steps, with their copies in place of the assigns."""
    for assigns, run in groupby(steps, _only_copies):
        if assigns:
            copies = (copy for step in run for copy in facts.copies_of.get(step.activity, ()))
            yield from _in_order([copy for copy in copies if copy.target.variable.bit & facts.data])
        else:
            yield from run


def _only_copies(step: Step) -> bool:
    return isinstance(step.activity, w.Assign | w.ForEach) and step.begins and not step.fault


def _in_order(copies: Sequence[w.Copy]) -> list[w.Copy]:
    """One order for all that have the same effect: each copy stands as early as those that it conflicts with allow."""
    last: dict[Variable, dict[tuple[Place, bool], int]] = defaultdict(dict)
    ranked = []
    for copy in copies:
        uses = [(copy.target, True), *((place, False) for place in places(copy.source))]
        uses += [(_OUTSIDE, True)] * bool(copy.source and calls_out(copy.source))
        conflicts = (
            rank
            for place, writes in uses
            for (other, wrote), rank in last[place.variable].items()
            if (writes or wrote) and overlap(place, other)
        )
        own = max(conflicts, default=0) + 1
        for use in uses:
            last[use[0].variable][use] = max(own, last[use[0].variable].get(use, 0))
        ranked.append(((own, _shape(copy), copy.target.variable.name), copy))
    return [copy for _, copy in sorted(ranked, key=lambda pair: pair[0])]


def _shape(copy: w.Copy) -> str:
    return f"{copy.source and show(anonymous(copy.source))} to {copy.target.path}"


def _latest(source: str, origins: dict[Variable, Origin | None]) -> Origin:
    """A new input, which makes those before it from the same source older."""
    for variable, origin in origins.items():
        if origin:
            inputs = tuple((name, age + (name == source)) for name, age in origin.inputs)
            origins[variable] = Origin(origin.recipe, inputs)
    return Origin("", ((source, 0),))


def _made(how: str, read: Iterable[Origin | None]) -> Origin | None:
    inputs: dict[tuple[str, int], int] = {}
    recipes = []
    for part in read:
        if part is None:
            return None
        recipes.append((part.recipe, [inputs.setdefault(one, len(inputs)) for one in part.inputs]))
    return Origin(digest((how, recipes)), tuple(inputs))


def _words(read: list[Origin]) -> str:
    """The messages, and a digest unless the variables hold just those. The name of a call begins with a blank."""
    if all(origin.recipe.startswith(_UNWRITTEN) for origin in read):
        return ""
    inputs = [(name, age) for origin in read for name, age in origin.inputs if not name.startswith(" ")]
    words = [f"{name} {age} earlier" if age else name for name, age in inputs]
    if any(origin.recipe for origin in read):
        return ", ".join([*dict.fromkeys(words), f"copies {digest(read)}"])
    return ", ".join(words)


def _digest_of(space: Space[Any]) -> str:
    """Of all that the process does with its variables. Layout, names and the order of branches do not count."""
    facts, vocabulary = space.machine.facts, space.machine.symbols.vocabulary

    def spelled(steps: Iterable[Step]) -> tuple[str, list[Place]]:
        """What the steps do, and the variables with which they do it."""
        words: list[object] = []
        used: list[Place] = []
        for event in _events(facts, steps):
            if isinstance(event, w.Copy):
                words.append(_shape(event))
                used += [event.target, *places(event.source)]
            elif event.note or event.message or event.guard or (event.writes and not event.sites):
                node, guard = event.activity, event.guard
                trees = [
                    event.condition,
                    *(p for _, p in event.received),
                    node.data if isinstance(node, w.Throw) else None,
                    *(place for _, place in (node.parts if isinstance(node, w.Send) and event.guard else ())),
                ]
                words += [
                    node.endpoint.link if isinstance(node, w.Messaging) else "",
                    [event.message, guard and write(_unnamed(guard, vocabulary)), *(p for p, _ in event.received)],
                    [tree and show(anonymous(tree)) for tree in trees],
                    [[known for _, known in content if isinstance(known, Atom)] for content in event.writes.values()],
                ]
                used += [place for tree in trees for place in places(tree)]
        return repr(words), used

    leaving = defaultdict(list, {-1: [(*spelled(space.opening), 0)]})
    for edge in space.edges:
        leaving[edge.source].append((*spelled([edge.step, *edge.trail]), edge.target))
    states, rows = {-1: 0}, []
    variables: dict[Variable, int] = {}
    for source in (todo := [-1]):
        for text, used, target in sorted(leaving[source], key=lambda edge: edge[0]):
            todo += [target] * (target not in states)
            numbers = [variables.setdefault(place.variable, len(variables)) for place in used]
            rows.append((states[source], text, numbers, states.setdefault(target, len(states))))
    return digest(rows)


def _unnamed(guard: Expression, vocabulary: Vocabulary) -> Expression:
    """A condition may be named after its activity."""
    if isinstance(guard, Operation):
        return Operation(guard.operator, tuple(_unnamed(operand, vocabulary) for operand in guard.operands))
    return (vocabulary.conditions[guard.name].definition if isinstance(guard, ConditionName) else None) or guard
