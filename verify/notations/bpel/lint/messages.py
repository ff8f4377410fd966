"""The rules on the activities that send and receive."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from verify.model.errors import listing, suggestion
from verify.notations.bpel.interpreter.process import HANDLERS, INPUTS, Process, attribute, child, is_set, members
from verify.notations.bpel.lint.rules import UNDECLARED, Breach, called, tagged
from verify.notations.bpel.project.names import Name, reference, resolved
from verify.notations.bpel.project.wsdl import Message, Operation
from verify.text import xml
from verify.text.xml import Element


class Side(NamedTuple):
    """How an activity holds one message: in a `variable`, or by `parts`. The rest are the numbers of rules."""

    variable: str
    parts: str
    not_both: int
    wrong_type: int


_SIDES = {
    "invoke": (Side("inputVariable", "toPart", 51, 48), Side("outputVariable", "fromPart", 52, 48)),
    "receive": (Side("variable", "fromPart", 55, 58),),
    "onMessage": (Side("variable", "fromPart", 63, 58),),
    "onEvent": (Side("variable", "fromPart", 85, 87),),
    "reply": (Side("variable", "toPart", 59, 58),),
}


def messaging(process: Process) -> Iterator[Breach]:
    for activity in process.messaging:
        tag, exchange = xml.name(activity), attribute(activity, "messageExchange")
        if exchange and not process.find(activity, "messageExchange", exchange):
            yield Breach(61, activity, f"no scope around this declares the message exchange '{exchange}'")
            if tag == "onEvent":
                yield Breach(89, activity, f"nor does the scope of this onEvent declare '{exchange}'")
        for side in _SIDES[tag]:
            if activity.get(side.variable) and child(activity, f"{side.parts}s") is not None:
                yield Breach(side.not_both, activity, f"{called(activity)} has both {side.variable} and {side.parts}s")
        yield from _port(process, activity)
        if operation := process.operation(activity):
            yield from _operation(process, activity, operation)


def exchanges(process: Process) -> Iterator[Breach]:
    """A reply answers a request of the same partner link, operation and message exchange."""
    for reply in tagged(process, "reply"):
        requests = [one for one in tagged(process, *INPUTS) if process.port(one) == process.port(reply)]
        name = attribute(reply, "messageExchange")
        if requests and all(attribute(request, "messageExchange") != name for request in requests):
            exchange = f"the message exchange '{name}'" if name else "the default message exchange"
            yield Breach(61, reply, f"no request for this reply is received in {exchange}", (*requests,))


def events(process: Process) -> Iterator[Breach]:
    for event in tagged(process, "onEvent"):
        types = [key for key in ("messageType", "element") if event.get(key)]
        if event.get("variable") and len(types) != 1:
            yield Breach(90, event, "the variable of an onEvent needs either messageType or element")
        if types and not event.get("variable") and members(event, "fromPart"):
            yield Breach(85, event, f"this onEvent has both {types[0]} and fromParts")
        for correlation in members(event, "correlation"):
            if not process.find(event, "correlationSet", name := attribute(correlation, "set")):
                yield Breach(
                    88, correlation, f"no scope of or around this onEvent declares the correlation set '{name}'"
                )


def _port(process: Process, activity: Element) -> Iterator[Breach]:
    (name, operation), tag = process.port(activity), xml.name(activity)
    link, key = process.find(activity, "partnerLink", name), "partnerRole" if tag == "invoke" else "myRole"
    if link is None or link.declaration is None:
        return
    if not (role := attribute(link.declaration, key)):
        rule = 84 if tag == "onEvent" else UNDECLARED
        yield Breach(
            rule, activity, f"the partner link '{name}' has no {key}, which <{tag}> needs", (link.declaration,)
        )
        return
    link_type = process.definitions.link_types.get(reference(link.declaration, "partnerLinkType"))
    if link_type is None:
        return
    if role not in link_type.roles:
        message = f"the link type '{link_type.name.local}' has no role '{role}'{suggestion(role, link_type.roles)}"
        yield Breach(10, link.declaration, message, (link_type.at,))
    elif (own := link_type.roles[role]) and reference(activity, "portType") not in (None, own):
        message = f"the role '{role}' of '{name}' has the port type '{own.local}' of {own.namespace}, not this one"
        yield Breach(5, activity, message, (link_type.at,))
    if port_type := process.definitions.port_types.get(link_type.roles.get(role)):
        known = [one.name for one in port_type.operations]
        if operation not in known:
            message = f"'{port_type.name.local}' has no operation '{operation}'{suggestion(operation, known)}"
            yield Breach(10, activity, message, (port_type.at,))


def _operation(process: Process, activity: Element, operation: Operation) -> Iterator[Breach]:
    tag, types = xml.name(activity), [operation.input, operation.output]
    if tag == "reply":
        fault = reference(activity, "faultName")
        types = [operation.faults.get(fault.local) if fault else operation.output]
    if tag == "invoke" and not operation.output and (activity.get("outputVariable") or members(activity, "fromPart")):
        yield Breach(47, activity, f"'{operation.name}' is one-way, so there is no response to keep", (operation.at,))
    for side, type in zip(_SIDES[tag], types, strict=False):
        if message := process.definitions.messages.get(type):
            yield from _parts(activity, side, message)
            yield from _type(process, activity, side, message)
    for correlation in members(activity, "correlation"):
        pattern = attribute(correlation, "pattern")
        if tag == "invoke" and bool(pattern) != bool(operation.output):
            why = "is one-way, so it takes no pattern" if pattern else "has a response, so give a pattern"
            yield Breach(46, correlation, f"'{operation.name}' {why}", (operation.at,))
        carriers = {"response": types[1:], "request-response": types}.get(pattern, types[:1])
        for carrier in filter(None, carriers):
            yield from _aliases(process, activity, correlation, carrier)


def _parts(activity: Element, side: Side, message: Message) -> Iterator[Breach]:
    parts, name, related = members(activity, side.parts), message.name.local, (message.at,)
    if not message.parts and child(activity, f"{side.parts}s") is not None:
        yield Breach(47, activity, f"the message '{name}' has no parts, so leave out {side.parts}s", related)
        return
    if message.parts and not (parts or activity.get(side.variable)):
        yield Breach(47, activity, f"the message '{name}' has parts, so give {side.variable} or {side.parts}s", related)
    for part in parts:
        if (given := attribute(part, "part")) not in message.parts:
            text = f"the message '{name}' has no part '{given}'{suggestion(given, message.parts)}"
            yield Breach(54 if side.parts == "toPart" else 53, part, text, related)
    missing = [f"'{one}'" for one in message.parts if all(attribute(part, "part") != one for part in parts)]
    if parts and missing and side.parts == "toPart":
        yield Breach(50, activity, f"no toPart fills {listing(missing)} of the message '{name}'", related)


def _type(process: Process, activity: Element, side: Side, message: Message) -> Iterator[Breach]:
    """A variable of an element's type fits a message whose only part is that element."""
    variable = process.find(activity, "variable", attribute(activity, side.variable))
    if variable is None or variable.declaration is None or variable.message == message.name:
        return
    if variable.element and [part.element for part in message.parts.values()] == [variable.element]:
        return
    if own := variable.message or variable.element or variable.type:
        text = f"the variable '{variable.name}' is a '{own.local}', but the message is a '{message.name.local}'"
        text += f" in {message.name.namespace}" * (own.local == message.name.local)
        yield Breach(side.wrong_type, activity, text, (variable.declaration, message.at))


def _aliases(process: Process, activity: Element, correlation: Element, message: Name) -> Iterator[Breach]:
    definitions, found = process.definitions, process.find(activity, "correlationSet", attribute(correlation, "set"))
    if found is None or found.declaration is None or definitions.remarks:
        return
    known = definitions.messages.get(message)
    carriers = {message, *(part.element for part in known.parts.values() if part.element)} if known else {message}
    for word in attribute(found.declaration, "properties").split():
        property = resolved(found.declaration, word)
        aliases = (alias for alias in definitions.aliases if alias.property == property)
        if definitions.properties.get(property) and all(carriers.isdisjoint((a.message, a.element)) for a in aliases):
            rule = 88 if xml.name(activity) == "onEvent" else 21
            yield Breach(rule, correlation, f"the property '{word}' has no alias for the message '{message.local}'")


def starts(process: Process) -> Iterator[Breach]:
    creating = [element for element in tagged(process, "receive", "pick") if is_set(element, "createInstance")]
    if not creating and not tagged(process, "extensionActivity"):
        yield Breach(15, process.root, 'nothing starts this process; give a receive or a pick createInstance="yes"')
    for start in creating:
        for alarm in start.iterchildren("{*}onAlarm"):
            yield Breach(62, alarm, "a pick that creates an instance cannot have an onAlarm")
        yield from _before(process, start)
    receiving = {start: members(start, "onMessage") or [start] for start in creating}
    for (first, own), (second, others) in combinations(receiving.items(), 2):
        for one, other in ((one, other) for one in own for other in others):
            yield from _joined(one, other) if _are_parallel(first, second) else ()


def _before(process: Process, start: Element) -> Iterator[Breach]:
    idle = ("sequence", "flow", "scope", "empty", "extensionActivity")
    for inner in (start, *start.iterancestors()):
        if (parent := inner.getparent()) is None or xml.name(parent) != "sequence":
            continue
        earlier = [e for activity in inner.itersiblings(preceding=True) for e in _working(process, activity, idle)]
        if earlier and not any(is_set(activity, "createInstance") for activity in earlier):
            yield Breach(56, earlier[-1], f"{called(earlier[-1])} would run before the instance is created", (start,))


def _working(process: Process, activity: Element, idle: tuple[str, ...]) -> Iterator[Element]:
    parent = activity.getparent()
    if parent is None or activity not in process.activities(parent) or not process.is_own(activity):
        return
    if xml.name(activity) not in (*idle, *HANDLERS):
        yield activity
        return
    for inner in process.activities(activity):
        yield from _working(process, inner, idle)


def _are_parallel(first: Element, second: Element) -> bool:
    around = set(first.iterancestors())
    return xml.name(next(outer for outer in second.iterancestors() if outer in around)) == "flow"


def _joined(first: Element, second: Element) -> Iterator[Breach]:
    own, other = ({attribute(c, "set"): c for c in members(start, "correlation")} for start in (first, second))
    shared = [name for name in own if name in other]
    if (own or other) and not shared:
        yield Breach(57, second, "these two start activities share no correlation set", (first,))
    for correlation in (sets[name] for name in shared for sets in (own, other)):
        if attribute(correlation, "initiate") != "join":
            message = f"start activities share the set '{correlation.get('set')}', so each needs initiate=\"join\""
            yield Breach(57, correlation, message)
