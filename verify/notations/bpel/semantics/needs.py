"""The earlier messages on which each step depends: through the data in its variables, and through links."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, reduce
from typing import Any

from verify.model.masks import bits, union
from verify.notations.bpel.semantics.dataflow import spread
from verify.notations.bpel.semantics.space import Edge, Space
from verify.notations.bpel.semantics.steps import Step, fault_message
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Place, Variable, places


class Needs:
    """What may be in the variables is a set of pairs of a variable and a message, as the bits of an integer."""

    def __init__(self, space: Space[Any]) -> None:
        self._machine = space.machine
        self._messages: list[str] = []
        self._bits: dict[Variable, dict[str, int]] = defaultdict(dict)
        self._masks: dict[Variable, int] = defaultdict(int)
        self._origins = spread(
            space, 0, lambda known, steps: reduce(self._after, steps, known), lambda _, new, known: new | (known or 0)
        )
        self._sources = {
            link: activity
            for activity in space.machine.facts.activities
            if isinstance(activity, w.Linked)
            for link, _ in activity.sources
        }
        self._through_links = cache(self._linked_to)

    def of(self, edge: Edge) -> tuple[str, ...]:
        activity = edge.step.activity
        if not (edge.step.message and edge.step.begins):
            return ()
        sent = [place for _, place in activity.parts] if isinstance(activity, w.Send) else []
        linked = self._through_links(activity) if self._sources else frozenset()
        return tuple(sorted(self._within(sent, self._origins[edge.source]) | linked))

    def read_by(self, edge: Edge) -> tuple[str, ...]:
        return tuple(sorted(self._within(places(edge.step.condition), self._origins[edge.source])))

    def _linked_to(self, activity: w.Activity) -> frozenset[str]:
        """The messages of the sources of the links into this activity, or into one around it."""
        found: set[str] = set()
        for outer in (activity, *w.ancestors(activity, self._machine.facts.parents)):
            for source in map(self._sources.__getitem__, outer.targets if isinstance(outer, w.Linked) else ()):
                messages = {
                    fault_message(self._machine.partners.message(inner), getattr(inner, "fault", None))
                    for inner in w.walk(source)
                    if isinstance(inner, w.Messaging)
                }
                found |= messages or self._through_links(source)
        return frozenset(found)

    def _after(self, origins: int, step: Step) -> int:
        for _, place in step.received:
            origins = self._holding(place.variable, [step.message], origins)
        for source, target, *_ in (
            step.activity.copies if isinstance(step.activity, w.Assign) and not step.fault else ()
        ):
            messages = self._within(places(source) + [target] * bool(target.path), origins)
            origins = self._holding(target.variable, messages, origins)
        return origins

    def _holding(self, variable: Variable, messages: Iterable[str], origins: int) -> int:
        own = self._bits[variable]
        origins &= ~self._masks[variable]
        for message in messages:
            if message not in own:
                own[message] = 1 << len(self._messages)
                self._masks[variable] |= own[message]
                self._messages.append(message)
            origins |= own[message]
        return origins

    def _within(self, read: Iterable[Place], origins: int) -> set[str]:
        mask = union(self._masks[place.variable] for place in read)
        return {self._messages[bit] for bit in bits(mask & origins)}
