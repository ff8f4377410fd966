"""What each opaque condition is about, so that two processes share its name only if it has one value in both.

A value is described by how it was computed from the messages so far, counting back from the latest of each name.
If every run brings the same description to every test of a condition, that goes into its name. If not, the name
has a digest of the whole process, and matches only in a process that does the very same.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from verify.formats.guards import write
from verify.model import workflow as w
from verify.model.automaton import Direction
from verify.model.guards import opaque_names
from verify.model.xpath import Variable, calls_out, places, show
from verify.semantics.bpel.dataflow import spread
from verify.semantics.bpel.facts import STARTED
from verify.semantics.bpel.space import Space
from verify.semantics.bpel.steps import Step
from verify.semantics.bpel.symbols import digest


class Origin(NamedTuple):
    """`recipe` tells how a value was made from the `inputs`, each a message or call and how many came after it."""

    recipe: str
    inputs: tuple[tuple[str, int], ...] = ()


Origins = Mapping[Variable, Origin | None]
"""None stands for a value whose origin depends on the run."""

_UNWRITTEN = Origin("unwritten")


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

    initial: Origins = {STARTED: None}
    origins = spread(space, initial, lambda known, step: _after(step, known, facts.data, facts.unsteady), joined)
    whole, names = cache(lambda: _digest_of(space)), {}
    for name, states in tests.items():
        seen = {tuple(origins[s].get(v, _UNWRITTEN) for v in symbols.doubts[name].variables) for s in states}
        is_fixed = len(seen) == 1 and None not in (read := seen.pop()) and not symbols.doubts[name].bit & facts.unsteady
        if words := _words(list(filter(None, read))) if is_fixed else f"data that varies, in process {whole()}":
            names[name] = f"{name} (of {words})"
    return names


def _after(step: Step, known: Origins, tracked: int, unsteady: int) -> Origins:
    node, origins = step.activity, dict(known)
    if isinstance(node, w.Assign):
        for source, target, _ in node.copies:
            if target.variable.bit & tracked:
                read = [place.variable for place in (*places(source), *[target] * bool(target.path))]
                parts = [None if v.bit & unsteady else origins.get(v, _UNWRITTEN) for v in read]
                if source and calls_out(source):
                    parts.append(_latest(f" {show(source)}", origins))
                origins[target.variable] = source and _made(f"{show(source)} to {target.path}", parts)
        return origins
    origins.update(dict.fromkeys(step.writes))
    if step.direction is Direction.RECEIVE and isinstance(node, w.Messaging):
        latest = _latest(f"{node.endpoint.link}?{step.message}", origins)
        origins.update((place.variable, latest._replace(recipe="".join(path))) for path, place in step.received)
    return origins


def _latest(source: str, origins: dict[Variable, Origin | None]) -> Origin:
    """A new input, which makes those before it from the same source older."""
    for variable, origin in origins.items():
        if origin:
            inputs = tuple((name, age + (name == source)) for name, age in origin.inputs)
            origins[variable] = Origin(origin.recipe, inputs)
    return Origin("", ((source, 0),))


def _made(how: str, parts: Iterable[Origin | None]) -> Origin | None:
    inputs: dict[tuple[str, int], int] = {}
    recipes = []
    for part in parts:
        if part is None:
            return None
        recipes.append((part.recipe, [inputs.setdefault(one, len(inputs)) for one in part.inputs]))
    return Origin(digest((how, recipes)), tuple(inputs))


def _words(read: list[Origin]) -> str:
    """The messages, and a digest unless the variables hold just those. The name of a call begins with a blank."""
    if all(origin == _UNWRITTEN for origin in read):
        return ""
    inputs = [(name, age) for origin in read for name, age in origin.inputs if not name.startswith(" ")]
    words = [f"{name} {age} earlier" if age else name for name, age in inputs]
    if any(origin.recipe for origin in read):
        return ", ".join([*dict.fromkeys(words), f"copies {digest(read)}"])
    return ", ".join(words)


def _digest_of(space: Space[Any]) -> str:
    """Of all that the process does with its variables. Layout and the names of activities do not count."""
    numbers: dict[Variable, int] = {}

    def copies(step: Step) -> list[w.Copy]:
        written = step.activity.copies if isinstance(step.activity, w.Assign) else ()
        return [copy for copy in written if copy.target.variable.bit & space.machine.facts.data]

    def spelled(step: Step) -> object:
        node = step.activity
        trees = [step.condition, *(tree for copy in copies(step) for tree in copy[:2]), *(p for _, p in step.received)]
        trees += [node.data] if isinstance(node, w.Throw) else []
        return (
            node.endpoint.link if isinstance(node, w.Messaging) else "",
            [step.message, step.guard and write(step.guard), *(path for path, _ in step.received)],
            [tree and show(tree) for tree in trees],
            [numbers.setdefault(place.variable, len(numbers)) for tree in trees for place in places(tree)],
            list(step.writes.values()),
        )

    def trail(steps: Iterable[Step]) -> list[object]:
        return [
            spelled(step) for step in steps if step.note or step.message or step.guard or step.writes or copies(step)
        ]

    edges = [(e.source, trail([e.step, *e.trail]), e.target) for e in space.edges]
    return digest((trail(space.opening), edges))
