"""Where the messages of given processes arrive: in the variables of receives, of invokes, and of fault handlers."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from verify.model.automaton import Direction, Party
from verify.model.guards import Literal, Sort, parts
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.initialisation import has_unlisted_parts
from verify.notations.bpel.semantics.wiring import Wiring
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Atom, Constant, Place

_HUGE = 2**1000


def deliveries(wiring: Wiring) -> Iterator[tuple[w.Send, w.Parts]]:
    """Each send, with each way in which its message can be taken in."""
    ends = defaultdict(list)
    for activity in wiring.owners:
        ends[wiring.port(activity)].append(activity)
    for port, receivers in wiring.receivers.items():
        invokes = [a for a in ends[port] if isinstance(a, w.Send) and not wiring.answers(a)]
        for invoke, other in ((invoke, a) for invoke in invokes for own in receivers for a in ends[own]):
            if isinstance(other, w.Receive):
                yield invoke, other.incoming
            elif isinstance(other, w.Send) and wiring.answers(other) and other.fault:
                yield other, _caught(wiring.workflows[port.process], invoke, other.fault)
            elif isinstance(other, w.Send) and wiring.answers(other):
                yield other, invoke.incoming


def defined_at_sender(wiring: Wiring) -> set[w.Parts]:
    """Where messages arrive whose parts their sender names, or has a WSDL for."""
    return {
        incoming
        for send, incoming in deliveries(wiring)
        if any(path or not has_unlisted_parts(place.variable) for path, place in send.parts)
    }


def flows_of(wiring: Wiring, served: Container[w.Messaging], described: Mapping[str, Sequence[Atom]]) -> Flows:
    """The `described` messages get their fields from a party in another notation, and may have those values."""
    copies = [
        w.Copy(Place(source.variable, inner[len(outer) :]), Place(target.variable, outer[len(inner) :]), send.at)
        for send, incoming in deliveries(wiring)
        for outer, source in send.parts
        for inner, target in incoming
        if outer == inner or not (outer and inner)
    ]
    for taker in wiring.owners:
        for worst in described.get(wiring.message(taker), ()):
            copies += (w.Copy(Constant(worst), target, taker.at) for _, target in taker.incoming)
    return Flows(wiring.workflows.values(), served, copies)


def worst_values(parties: Iterable[Party]) -> dict[str, list[Atom]]:
    """For each message whose fields one of these parties gives, the values that stand for all that can do harm.

    They are a number that is no count and no time, as large as any in the party's guards, and for texts the empty one.
    """
    found: dict[str, list[Atom]] = defaultdict(list)
    for party in parties:
        guards = (part for step in party.guarded if step.guard for part in parts(step.guard, party.vocabulary))
        numbers = [part.value for part in guards if isinstance(part, Literal) and not isinstance(part.value, str)]
        largest = max([1.0, *(abs(float(one)) if -_HUGE < one < _HUGE else math.inf for one in numbers)])
        for name in (action.message for action in party.actions if action.direction is Direction.SEND):
            if (message := party.vocabulary.messages.get(name)) and message.fields:
                found[name] += [-largest, *[""] * (Sort.STRING in message.fields.values())]
    return dict(found)


def _caught(workflow: w.Workflow, invoke: w.Send, fault: w.Fault) -> w.Parts:
    """The variable of the nearest handler that takes this fault's message whole."""
    for scope in w.ancestors(invoke, w.parents_of(workflow.root)):
        for catch in scope.catches if isinstance(scope, w.Scope) else ():
            if catch.fault and catch.fault.name == fault.name and catch.variable:
                is_part = catch.fault.data and catch.fault.data[0] == "element"
                return () if is_part else (((), Place(catch.variable)),)
    return ()
