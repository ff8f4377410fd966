"""The rules on links."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, permutations, takewhile

from verify.graphs.search import closure, grouped
from verify.model.errors import listing, suggestion
from verify.notations.bpel.interpreter.expressions import prepared
from verify.notations.bpel.interpreter.process import Process, Slot, attribute, is_event_handler, members, own_text
from verify.notations.bpel.lint.rules import Breach, called, name_of, repeats, tagged
from verify.text import xml
from verify.text.xml import Element

Point = tuple[Element, str]
"""The `start` or the `end` of an activity."""
Ends = Mapping[Slot, list[Element]]
"""The `source` elements of each link, or its `target` elements."""


def links(process: Process) -> Iterator[Breach]:
    for flow in tagged(process, "flow"):
        for link, first in repeats(members(flow, "link"), name_of):
            yield Breach(64, link, f"{called(link)} is declared twice in one flow", (first,))
    ends: dict[str, dict[Slot, list[Element]]] = {"source": {}, "target": {}}
    for role, rule in (("source", 68), ("target", 69)):
        for end in tagged(process, role):
            name, outside = attribute(end, "linkName"), _activity(end).getparent()
            if outside is not None and (slot := process.find(outside, "link", name)):
                ends[role].setdefault(slot, []).append(end)
                yield from _crossings(slot, end)
            else:
                known = map(name_of, tagged(process, "link"))
                hint = suggestion(name, set(known) - {name})
                yield Breach(65, end, f"no flow around this activity declares the link '{name}'{hint}")
        for end, first in repeats(tagged(process, role), lambda end: (_activity(end), attribute(end, "linkName"))):
            yield Breach(rule, end, f"this activity is the {role} of '{attribute(end, 'linkName')}' twice", (first,))
    for declaration in tagged(process, "link"):
        slot = process.find(declaration, "link", name_of(declaration))
        for role in ends if slot else ():
            found = list({_activity(end): end for end in ends[role].get(slot, ())}.values()) if slot else []
            if len(found) != 1:
                yield Breach(
                    66,
                    declaration,
                    f"{called(declaration)} has {len(found) or 'no'} {role}{'s' * bool(found)}",
                    (*found,),
                )
    yield from _order(process, ends["source"], ends["target"])


def joins(process: Process) -> Iterator[Breach]:
    for condition in tagged(process, "joinCondition"):
        incoming = [attribute(end, "linkName") for end in members(_activity(condition), "target")]
        for use in prepared(own_text(condition), {}).uses:
            if use.variable not in incoming:
                hint = suggestion(use.variable, incoming)
                yield Breach(73, condition, f"'{use.variable}' is no link into this activity{hint}")


def _activity(end: Element) -> Element:
    return next(outer for outer in end.iterancestors() if xml.name(outer) not in ("sources", "targets"))


def _crossed(link: Slot, end: Element) -> list[Element]:
    return list(takewhile(lambda outer: outer is not link.owner, _activity(end).iterancestors()))


def _crossings(link: Slot, end: Element) -> Iterator[Breach]:
    for outer in _crossed(link, end):
        tag = xml.name(outer)
        if tag in ("while", "repeatUntil", "forEach", "compensationHandler") or is_event_handler(outer):
            yield Breach(70, end, f"the link '{link.name}' crosses the boundary of {called(outer)}", (outer,))
        elif tag in ("catch", "catchAll", "terminationHandler") and xml.name(end) == "target":
            yield Breach(71, end, f"the link '{link.name}' enters a {tag}, but may only leave one", (outer,))


def _order(process: Process, sources: Ends, targets: Ends) -> Iterator[Breach]:
    joined = {link: (_activity(sources[link][0]), _activity(targets[link][0])) for link in sources if link in targets}
    for link, first in repeats(joined, joined.__getitem__):
        message = f"the links '{first.name}' and '{link.name}' join the same two activities"
        yield Breach(67, sources[link][0], message, (sources[first][0],))
    for link, (_, target) in joined.items():
        for handler in _crossed(link, sources[link][0]):
            is_handler = xml.name(handler) in ("catch", "catchAll", "terminationHandler")
            scope = next(handler.iterancestors("{*}scope", "{*}invoke"), None)
            if is_handler and any(outer is scope for outer in target.iterancestors()):
                yield Breach(71, targets[link][0], f"the link '{link.name}' leads from a handler into its own scope")
    if not joined:
        return
    before = _precedence(process, list(joined.values()))
    try:
        TopologicalSorter(before).prepare()
    except CycleError as error:
        steps = set(pairwise(error.args[1]))
        cycle = [link for link, (source, target) in joined.items() if ((source, "end"), (target, "start")) in steps]
        names = listing(f"'{link.name}'" for link in cycle)
        places = [targets[link][0] for link in cycle]
        yield Breach(72, places[0], f"an activity waits for itself, through {names}", (*places[1:],))
        return
    yield from _peers(process, before)


def _precedence(process: Process, joined: list[tuple[Element, Element]]) -> dict[Point, list[Point]]:
    """What must come directly before each point."""
    before: dict[Point, list[Point]] = {}
    for element in process.elements:
        before.setdefault((element, "start"), [])
        before.setdefault((element, "end"), []).append((element, "start"))
        if (parent := element.getparent()) is not None:
            before[element, "start"].append((parent, "start"))
            before.setdefault((parent, "end"), []).append((element, "end"))
    in_order = [pair for sequence in tagged(process, "sequence") for pair in pairwise(process.activities(sequence))]
    for first, second in (*in_order, *joined):
        before.setdefault((second, "start"), []).append((first, "end"))
    return before


def _peers(process: Process, before: Mapping[Point, list[Point]]) -> Iterator[Breach]:
    """A scope depends on its peer if it cannot end before something within that one has."""
    linked = [scope for scope in tagged(process, "scope") if next(scope.iter("{*}target"), None) is not None]
    for peers in grouped(linked, lambda scope: next(scope.iterancestors("{*}scope", "{*}process"))).values():
        needs = {
            scope: {e for e, when in closure([(scope, "end")], lambda p: before.get(p, ())) if when == "end"}
            for scope in peers
        }
        for first, second in permutations(peers, 2):
            is_mutual = not (needs[first].isdisjoint(second.iter()) or needs[second].isdisjoint(first.iter()))
            if is_mutual and peers.index(first) < peers.index(second):
                message = f"{called(second)} and its peer wait for each other, so they have no order of compensation"
                yield Breach(82, second, message, (first,))
