"""Sending and receiving within one instance: messages, open requests and correlation (WS-BPEL 2.0, 9 and 10)."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.assignment import put
from verify.notations.bpel.interpreter.control import Control
from verify.notations.bpel.interpreter.expressions import Use, below, prepared
from verify.notations.bpel.interpreter.handlers import fault_name
from verify.notations.bpel.interpreter.memory import Key, Reader
from verify.notations.bpel.interpreter.process import (
    Process,
    Slot,
    attribute,
    child,
    creates,
    is_event_handler,
    is_set,
    members,
)
from verify.notations.bpel.interpreter.terms import Ended, Fault, Outcome, Path, Phase, Task, Thrown, standard
from verify.notations.bpel.project.names import Name, resolved
from verify.text import xml
from verify.text.xml import Element


class Caller(NamedTuple):
    """An instance that has sent a message, and the task in which it waits for the response, if it does."""

    process: str
    instance: int = 0
    waiting: Task | None = None


ENVIRONMENT = Caller("")


class Letter(NamedTuple):
    """A reply has the `addressee` whose request it answers. `content` is the data of `fault`, if there is one."""

    sender: Caller
    activity: Element | None
    content: str
    fault: Fault | None = None
    addressee: Caller | None = None


def expects_response(invoke: Element) -> bool:
    return bool(invoke.get("outputVariable") or invoke.get("outputContainer") or members(invoke, "fromPart")) or (
        child(invoke, "output") is not None
    )


def send(control: Control, task: Task, instance: int, needed: Collection[str] = ()) -> tuple[Letter, Outcome]:
    process, activity, path = control.process, task.element, task.path
    reader, is_reply = Reader(control, activity, path), xml.name(activity) == "reply"
    request = _open_request(control, activity, path) if is_reply else None
    if is_reply and not request and not process.is_sketch and (False, *process.port(activity)) in process.ports:
        raise Thrown(standard("missingRequest"))
    name = attribute(activity, "inputVariable", "inputContainer", "variable", "container")
    variable = process.variable(activity, name) if name else None
    message = _composed(reader, variable)
    _require_parts(reader, message, variable, needed)
    _correlate(reader, message, is_response=False)
    content, fault = nodes.frozen(message), None
    if is_reply and (refusal := fault_name(process, activity)):
        type = _message_type(process, activity, refusal) or (variable.message if variable else None)
        fault = Fault(refusal, content, type, None if type else variable.element) if variable else Fault(refusal)
    waiting = Task(activity, path, Phase.INPUT) if not is_reply and expects_response(activity) else None
    addressee = control.store.pop(request) if request else None
    return Letter(Caller(process.name, instance, waiting), activity, content, fault, addressee), waiting or Ended()


def receive(control: Control, task: Task, letter: Letter) -> Outcome:
    process, activity, path = control.process, task.element, task.path
    reader, is_response = Reader(control, activity, path), xml.name(activity) == "invoke"
    if letter.fault and is_response:
        raise Thrown(letter.fault)
    if not is_response and _is_request(process, activity, letter):
        key = control.key(next(_request_slots(process, activity)), path)
        if key in control.store and not process.is_sketch:
            raise Thrown(standard("conflictingRequest"))
        control.store[key] = letter.sender
    message = nodes.parsed(letter.content)
    _correlate(reader, message, is_response=is_response, is_free=letter.sender == ENVIRONMENT)
    type = _message_type(process, activity, is_response=is_response)
    if name := attribute(
        activity, *(("outputVariable", "outputContainer") if is_response else ("variable", "container"))
    ):
        variable = process.variable(activity, name)
        part = _only_part(process, type, message) if variable.element or variable.type else ""
        _save(reader, variable, reader.part(message, part, None) if part else message)
    for inner in members(activity, "fromPart"):
        variable = process.variable(activity, attribute(inner, "toVariable"))
        _save(reader, variable, reader.part(message, attribute(inner, "part"), None))
    if xml.name(activity) in ("receive", "invoke"):
        return Ended()
    return branch(control, activity, path)


def branch(control: Control, handler: Element, path: Path) -> Outcome:
    """The activity of a branch of a pick, or of an event handler."""
    if not is_event_handler(handler):
        control.skip([*handler.itersiblings("{*}onMessage", "{*}onAlarm", preceding=True)], path)
        control.skip([*handler.itersiblings("{*}onMessage", "{*}onAlarm")], path)
    return control.body(handler, path)


def is_addressed(control: Control, task: Task, letter: Letter) -> bool:
    """Whether the keys in the message are those of this instance. An event handler waits until its sets have some."""
    reader, message = Reader(control, task.element, task.path), nodes.parsed(letter.content)
    for correlation, slot in correlations(control.process, task.element):
        known, initiates = control.store.get(control.key(slot, task.path)), _initiates(correlation)
        if known is None and initiates == "no" and is_event_handler(task.element):
            return False
        if known is not None and letter.sender != ENVIRONMENT and not _agree(reader, slot, known, message, False):
            return False
    return True


def misuses(control: Control, task: Task) -> bool:
    """Whether a receive would use a set that is not initiated, or initiate one again, whatever message it took."""
    for correlation, slot in () if control.process.is_sketch else correlations(control.process, task.element):
        is_initiated, initiates = control.key(slot, task.path) in control.store, _initiates(correlation)
        if initiates == "no" and not (is_initiated or is_event_handler(task.element)):
            return True
        if initiates == "yes" and is_initiated and not (control.process.is_old or creates(task.element)):
            return True
    return False


def keys_of(control: Control, task: Task) -> set[tuple[Name | None, object]]:
    """What a message must have to be for this receive. A key that was not found is named by its set."""
    found: set[tuple[Name | None, object]] = set()
    for _, slot in correlations(control.process, task.element):
        if (known := control.store.get(key := control.key(slot, task.path))) is not None:
            found.update([(None, key)] * (not known))
            for property, text in zip(_properties(slot), known, strict=True):
                node = None if text is None else nodes.parsed(text)
                found.add((property, key if node is None else node.get(nodes.FREE) or nodes.text_of(node)))
    return found


def correlations(process: Process, activity: Element) -> Iterator[tuple[Element, Slot]]:
    for correlation in members(activity, "correlation"):
        if slot := process.find(activity, "correlationSet", attribute(correlation, "set")):
            yield correlation, slot


def _save(reader: Reader, variable: Slot, value: Element) -> None:
    root = nodes.named(variable.element)
    put(root, value)
    reader.save(variable, root)


def _composed(reader: Reader, variable: Slot | None) -> Element:
    process, activity = reader.process, reader.element
    type = _message_type(process, activity)
    parts = [(attribute(part, "part"), attribute(part, "fromVariable")) for part in members(activity, "toPart")]
    if variable and variable.element and (only := _only_part(process, type)):
        parts = [(only, variable.name)]
    elif variable:
        return reader.root(variable)
    message = nodes.named(None, nodes.MESSAGE) if parts else nodes.free(reader.world.origin())
    for part, name in parts:
        target = nodes.new_part(message, part, process.definitions.part(type, part))
        put(target, reader.root(process.variable(activity, name)))
    return message


def _require_parts(reader: Reader, message: Element, variable: Slot | None, needed: Collection[str]) -> None:
    """Without a WSDL, those are the `needed` ones, and may be any that a process names if that hazard is sought."""
    known, outside = (
        reader.process.definitions.messages.get(variable.message if variable else None),
        reader.world.outside,
    )
    missing = {*(known.parts if known else (*needed, *outside.parts))} - {part.get(nodes.PART) for part in message}
    if not missing or message.get(nodes.FREE):
        return
    if known:
        is_lacking = message.tag == nodes.MESSAGE
    else:
        is_sure = bool(variable and variable.message) and not missing.isdisjoint(needed)
        is_lacking = is_sure or (bool(outside.parts) and reader.world.choose((False, True)))
    if is_lacking and not reader.process.is_sketch:
        raise reader.memory.doubtful("uninitializedVariable")


def _message_type(
    process: Process, activity: Element, fault: Name | None = None, *, is_response: bool = False
) -> Name | None:
    """That of the WSDL's operation, if it is known."""
    if (operation := process.operation(activity)) is None:
        return None
    if fault:
        return operation.faults.get(fault.local)
    return operation.output if is_response or xml.name(activity) == "reply" else operation.input


def _only_part(process: Process, type: Name | None, message: Element | None = None) -> str:
    if known := process.definitions.messages.get(type):
        names = list(known.parts)
    else:
        names = [part.get(nodes.PART, "") for part in (() if message is None else message)]
    return names[0] if len(names) == 1 else ""


def _is_request(process: Process, activity: Element, letter: Letter) -> bool:
    if operation := process.operation(activity):
        return operation.output is not None
    return letter.sender.waiting is not None or (True, *process.port(activity)) in process.ports


def _request_slots(process: Process, activity: Element) -> Iterator[Slot]:
    """The process has a default message exchange, and so has each instance of an event handler or a parallel round."""
    exchange = attribute(activity, "messageExchange")
    name = " ".join((*process.port(activity), exchange))
    if declared := process.find(activity, "messageExchange", exchange):
        yield process.slot(declared.owner, "request", name)
        return
    for outer in (activity, *activity.iterancestors()):
        is_parallel = xml.name(outer) == "onEvent" or (xml.name(outer) == "forEach" and is_set(outer, "parallel"))
        if is_parallel and (scope := child(outer, "scope")) is not None:
            yield process.slot(scope, "request", name)
    yield process.slot(process.root, "request", name)


def _open_request(control: Control, reply: Element, path: Path) -> Key | None:
    keys = (control.key(slot, path) for slot in _request_slots(control.process, reply))
    return next((key for key in keys if key in control.store), None)


def _initiates(correlation: Element) -> str:
    return attribute(correlation, "initiate", "initiation").lower() or "no"


def _correlate(reader: Reader, message: Element, *, is_response: bool, is_free: bool = False) -> None:
    """Initiates the activity's sets, or checks them. One of the environment `is_free`, and gets the right keys."""
    control, process = reader.memory, reader.process
    for correlation, slot in correlations(process, reader.element):
        pattern = attribute(correlation, "pattern")
        is_both = pattern in ("request-response", "out-in")
        if xml.name(reader.element) == "invoke" and not is_both and is_response != (pattern in ("response", "in")):
            continue
        key, initiates = control.key(slot, reader.path), "no" if is_both and is_response else _initiates(correlation)
        known = control.store.get(key)
        if known is None:
            is_kept = initiates != "no"
            keys = (_key(reader, property, message, is_response) for property in _properties(slot))
            found = tuple(None if node is None else nodes.frozen(node) for node in keys)
            if is_kept or process.is_sketch:
                control.store[key] = found
        else:
            # BPEL 1.1 has no `join`, and lets each of several start activities initiate.
            is_kept = (initiates != "yes" or process.is_old) and _agree(
                reader, slot, known, message, is_response, is_free
            )
        if not (is_kept or process.is_sketch):
            raise Thrown(standard("correlationViolation"))


def _properties(slot: Slot) -> list[Name]:
    assert slot.declaration is not None
    return [resolved(slot.declaration, word) for word in attribute(slot.declaration, "properties").split()]


def _agree(
    reader: Reader,
    slot: Slot,
    known: tuple[str | None, ...],
    message: Element,
    is_response: bool,
    is_free: bool = False,
) -> bool:
    """A key that cannot be found in a message is taken to match."""
    for property, text in zip(_properties(slot), known, strict=True):
        if text is None or (found := _key(reader, property, message, is_response)) is None:
            continue
        own = nodes.parsed(text)
        if is_free:
            put(found, own)
        elif not own.get(nodes.FREE) or own.get(nodes.FREE) != found.get(nodes.FREE):
            for node in (own, found):
                reader.reveal(node, None, Use("", (), "number"), prepared("", {}), is_test=False)
            if nodes.text_of(own).strip() != nodes.text_of(found).strip():
                return False
    return True


def _key(reader: Reader, property: Name, message: Element, is_response: bool) -> Element | None:
    """Where the property's alias points. With no alias, the part that is named like it, if the sender wrote one."""
    process, activity = reader.process, reader.element
    name = attribute(activity, "outputVariable" if is_response else "inputVariable", "variable")
    type = _message_type(process, activity, is_response=is_response) or process.variable(activity, name).message
    if not (type and (alias := process.definitions.alias(property, type))):
        return nodes.part_of(message, property.local)
    query = prepared(below("message", "", alias.query), alias.namespaces)
    if not query.is_path or any(step.name.startswith("@") for step in query.uses[0].steps):
        return None
    shape = process.definitions.part(type, alias.part)
    part = reader.part(message, alias.part, shape)
    reader.reveal(part, shape, query.uses[0]._replace(wanted="nodes"), query, is_test=False)
    return part.find("/".join([".", *(step.name for step in query.uses[0].steps)]))
