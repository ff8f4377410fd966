"""Which handler takes a fault, and the default handlers (WS-BPEL 2.0, 12.4 to 12.6)."""

from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.control import Completed, Control
from verify.notations.bpel.interpreter.memory import Reader
from verify.notations.bpel.interpreter.process import HANDLERS, Process, Slot, attribute, child, is_scope, members
from verify.notations.bpel.interpreter.terms import STANDARD, Ended, Fault, Mode, Outcome, Path, Phase, Scope, Task
from verify.notations.bpel.project.names import Name, reference
from verify.text import xml
from verify.text.xml import Element


def fault_name(process: Process, element: Element) -> Name | None:
    name = reference(element, "faultName")
    if name is None:
        return None
    is_undeclared = name.namespace is None and attribute(element, "faultName").startswith(("bpel:", "bpws:"))
    is_own = name.namespace == process.namespace or "/wsbpel/2.0/process/" in (name.namespace or "")
    return Name(STANDARD, name.local) if is_undeclared or is_own else name


def fault_variable(process: Process, catch: Element) -> Slot | None:
    name = attribute(catch, "faultVariable")
    return process.variable(catch, name) if name else None


def catches(scope: Element) -> list[Element]:
    return members(scope, "catch", "faultHandlers") + members(scope, "catchAll", "faultHandlers")


def catching(activity: Element) -> list[Element]:
    """The fault handlers that stand ready around an activity, innermost first."""
    found: list[Element] = []
    is_in_handler = compensates = False
    for element in (activity, *activity.iterancestors()):
        if is_scope(element):
            found += [] if is_in_handler else catches(element)
            # A compensation handler is called from a handler of the next scope out.
            is_in_handler, compensates = compensates, False
        is_in_handler |= xml.name(element) in HANDLERS
        compensates |= xml.name(element) == "compensationHandler"
    return found


def catch(control: Control, scope: Element, path: Path) -> Outcome:
    process = control.process
    fault: Fault = control.store[process.slot(scope, "fault"), path]
    chosen = _chosen(control, scope, fault)
    others = [handler for handler in catches(scope) if handler is not chosen]
    control.skip([*process.activities(scope), *others, *scope.iterchildren("{*}terminationHandler")], path)
    if chosen is None:
        return control.then(compensate(control, scope, path), [Task(scope, path, Phase.RAISE, fault)])
    if variable := fault_variable(process, chosen):
        data = nodes.free(control.world.origin()) if fault.data is None else nodes.parsed(fault.data)
        reader = Reader(control, chosen, path)
        if variable.element and (part := _only_part(process, fault)):
            data = reader.part(data, part, None)
            del data.attrib[nodes.PART]
        reader.save(variable, data)
    return control.body(chosen, path)


def _chosen(control: Control, scope: Element, fault: Fault) -> Element | None:
    """By name and type, by name alone, by type alone, and last the `catchAll`."""
    process, ranked = control.process, []
    for handler in catches(scope):
        name, variable = fault_name(process, handler), fault_variable(process, handler)
        if name and not _same(name, fault.name):
            continue
        if variable is None or (name and variable.owner is not handler):
            ranked.append((2 if name else 5, handler))
        elif fault.data is not None and (fit := _fit(control, variable, fault)) is not None:
            ranked.append((fit + (0 if name else 3), handler))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _same(first: Name, second: Name) -> bool:
    """A prefix that is not declared may stand for any namespace."""
    return first == second or (first.local == second.local and not (first.namespace and second.namespace))


def _fit(control: Control, variable: Slot, fault: Fault) -> int | None:
    """0 if the data has the variable's type, and 1 if its only part has. What the files do not tell goes either way."""
    wanted, definitions = variable.message or variable.element, control.process.definitions
    if not wanted or not (fault.message or fault.element):
        return control.world.choose((0, None))
    if variable.element and fault.message:
        if (message := definitions.messages.get(fault.message)) is None:
            return control.world.choose((None, 1))
        return 1 if [part.element for part in message.parts.values()] == [wanted] else None
    return 0 if (variable.message, variable.element) == (fault.message, fault.element) else None


def _only_part(process: Process, fault: Fault) -> str:
    message = process.definitions.messages.get(fault.message)
    return next(iter(message.parts)) if message and len(message.parts) == 1 else ""


def owner(activity: Element) -> Element:
    """The scope in whose handler a `rethrow` or `compensate` stands."""
    kinds = ("catch", "catchAll") if xml.name(activity) == "rethrow" else HANDLERS
    handler = next(outer for outer in activity.iterancestors() if xml.name(outer) in kinds)
    return next(filter(is_scope, handler.iterancestors()))


def compensate(control: Control, scope: Element, path: Path, target: str = "") -> Outcome:
    """The completed scopes within `scope`, or those named `target`, in the reverse order of completion and once."""
    key = control.key(control.process.slot(scope, "completed"), path)
    completed: tuple[Completed, ...] = control.store.pop(key, ())
    is_all = target in ("", attribute(scope, "name"))
    wanted = [one for one in completed if is_all or attribute(one[0], "name") == target]
    if kept := tuple(one for one in completed if one not in wanted):
        control.store[key] = kept
    return control.then(Ended(), [Task(inner, own, Phase.RESTORE, owned) for inner, own, owned in reversed(wanted)])


def restore(control: Control, task: Task) -> Outcome:
    assert isinstance(task.data, frozenset)
    control.store.update(task.data)
    handler = child(task.element, "compensationHandler")
    body = compensate(control, task.element, task.path) if handler is None else control.body(handler, task.path)
    return control.inside(Scope(task.element, task.path, Mode.COMPENSATING, ()), 0, body)


def terminate(control: Control, task: Task) -> Outcome:
    """In BPEL 1.1 termination is the fault `forcedTermination`. A compensation handler just stops."""
    scope, path = task.element, task.path
    if task.data is Mode.COMPENSATING:
        return Ended()
    handler = child(scope, "terminationHandler")
    if handler is None and control.process.is_old:
        forced = Fault(Name(STANDARD, "forcedTermination"))
        control.store[control.process.slot(scope, "fault"), path] = forced
        handler = _chosen(control, scope, forced)
    return compensate(control, scope, path) if handler is None else control.body(handler, path)
