"""The steps that an instance takes by itself: all but sending and receiving."""

import re
from collections.abc import Callable

from lxml import etree

from verify.model.automaton import ALARM
from verify.notations.bpel.interpreter import assignment, handlers, nodes, times
from verify.notations.bpel.interpreter.control import Control
from verify.notations.bpel.interpreter.expressions import prepared
from verify.notations.bpel.interpreter.memory import Reader
from verify.notations.bpel.interpreter.messaging import branch
from verify.notations.bpel.interpreter.process import (
    MESSAGING,
    attribute,
    child,
    inherits,
    is_event_handler,
    is_isolated,
    members,
    written,
)
from verify.notations.bpel.interpreter.terms import (
    Ended,
    Exited,
    Fault,
    Outcome,
    Phase,
    Pick,
    Rounds,
    Task,
    Thrown,
    standard,
    trigger,
)
from verify.notations.bpel.interpreter.world import Beyond, Blocked
from verify.notations.bpel.project.names import Name
from verify.notations.bpel.project.subprocesses import with_called
from verify.text import xml
from verify.text.xml import Element

HAZARDS = {
    "invalidVariables": ("validate", "assign"),
    "selectionFailure": ("assign",),
    "mismatchedAssignmentFailure": ("assign",),
    "subLanguageExecutionFault": ("assign", "if", "switch", "while", "repeatUntil"),
    "invalidExpressionValue": ("wait", "forEach"),
    "unsupportedReference": ("assign",),
    "ambiguousReceive": (),
    "uninitializedVariable": (),
    "xsltInvalidSource": ("assign",),
    "xsltStylesheetNotFound": ("assign",),
}
"""The activities in which a schema or an engine can cause each fault."""


def perform(control: Control, task: Task) -> Outcome:
    """Raises `Thrown`, `Exited` or `Blocked` if the task does not end normally."""
    if task.phase is not Phase.RUN:
        return _PHASES[task.phase](control, task)
    tag = xml.name(task.element) if control.process.is_own(task.element) else ""
    hazards = [name for name in control.world.outside.hazards if tag in HAZARDS.get(name, ())]
    if hazards and handlers.catching(task.element) and (hazard := control.world.choose(["", *hazards])):
        raise Thrown(standard(hazard))
    return _ACTIVITIES.get(tag, _opaque)(control, task) or Ended()


def _reader(control: Control, task: Task, element: Element | None = None) -> Reader:
    return Reader(control, task.element if element is None else element, task.path)


def _join(control: Control, task: Task) -> Outcome:
    activity, path = task.element, task.path
    links = {link.name: control.status(link, path) for link in control.process.ends(activity, "target")}
    if None in links.values():
        raise Blocked
    group = child(activity, "targets")
    text = written(activity if group is None else group, "joinCondition")[0] or attribute(activity, "joinCondition")
    if _holds(control, text, links) if text else any(links.values()):
        return control.begin(activity, path)
    if not inherits(activity, "suppressJoinFailure"):
        raise Thrown(standard("joinFailure"))
    control.skip([activity], path)
    return Ended()


def _holds(control: Control, condition: str, links: dict[str, bool | None]) -> bool:
    """A link is written `$name`, or as a call of `getLinkStatus`, or in sketches by its bare name."""
    names = "|".join(map(re.escape, links))
    link = rf"""(?:[\w.-]+:)?getLinkStatus\s*\(\s*['"]({names})['"]\s*\)|(?<![\w.-])\$?({names})(?![\w.(-])"""
    text = re.sub(link, lambda found: "true()" if links[found[1] or found[2]] else "false()", condition)
    expression = prepared(text, {})
    if expression.text is None or expression.uses or "_call" in expression.text:
        return control.world.choose((True, False))
    return bool(etree.Element("none").xpath(f"boolean({text})"))


def _links(control: Control, task: Task) -> Outcome:
    for link, source in control.process.ends(task.element, "source").items():
        is_plain = child(source, "transitionCondition") is None and source.get("transitionCondition") is None
        status = is_plain or _reader(control, task, source).test("transitionCondition")
        control.store[control.key(link, task.path)] = status
        control.decided(written(source, "transitionCondition")[1], f"branch {int(not status)}")
    return Ended()


def _open(control: Control, task: Task) -> Outcome:
    """Isolated scopes that share a variable run one at a time, which is one way to make them serializable."""
    process, scope, path = control.process, task.element, task.path
    if is_isolated(scope) and any(
        slot.kind == "lock" and slot.owner in process.rivals(scope) for slot, _ in control.store
    ):
        control.world.is_doubtful = True
        raise Blocked
    try:
        for declaration in members(scope, "variable"):
            if (origin := child(declaration, "from")) is not None:
                variable = process.variable(scope, attribute(declaration, "name"))
                assignment.initialise(_reader(control, task, declaration), variable, origin)
    except Thrown:
        control.release(scope, path)
        raise Thrown(standard("scopeInitializationFailure")) from None
    if is_isolated(scope):
        control.store[process.slot(scope, "lock"), path] = True
    return control.open(scope, path)


def _if(control: Control, task: Task) -> Outcome:
    element = task.element
    tested = [element] * (xml.name(element) == "if") + list(element.iterchildren("{*}elseif", "{*}case"))
    otherwise = list(element.iterchildren("{*}else", "{*}otherwise"))
    taken = next((one for one in tested if _reader(control, task, one).test()), next(iter(otherwise), None))
    if taken is not None and taken in tested:
        control.decided(written(taken, "condition")[1], f"branch {tested.index(taken)}")
    else:
        control.decided(element, f"branch {len(tested)}")
    skipped = (one for one in tested + otherwise if one is not taken)
    control.skip([activity for one in skipped for activity in control.process.activities(one)], task.path)
    return Ended() if taken is None else control.body(taken, task.path)


def _loop(control: Control, task: Task) -> Outcome:
    holds = _reader(control, task).test()
    control.decided(written(task.element, "condition")[1] if holds else task.element, f"branch {int(not holds)}")
    if holds != (xml.name(task.element) == "while"):
        return Ended()
    return control.then(control.body(task.element, task.path), [task])


def _for_each(control: Control, task: Task) -> Outcome:
    bounds = _reader(control, task, child(task.element, "iterator"))
    first, last, needed = bounds.count("startCounterValue"), bounds.count("finalCounterValue"), None
    if (condition := child(task.element, "completionCondition")) is not None and child(
        condition, "branches"
    ) is not None:
        needed = _reader(control, task, condition).count("branches")
        if needed > max(0, last - first + 1):
            raise Thrown(standard("invalidBranchCondition"))
    return control.rounds(Rounds(task.element, task.path, first, last, needed, ()))


def _round(control: Control, task: Task) -> Outcome:
    scope = child(task.element, "scope")
    reader, counter = _reader(control, task, scope), nodes.named(None)
    assert isinstance(task.data, int)
    nodes.replace_text(counter, float(task.data))
    reader.save(control.process.variable(reader.element, attribute(task.element, "counterName")), counter)
    return control.body(task.element, task.path)


def _wait(control: Control, task: Task) -> None:
    times.check(_reader(control, task))


def _ring(control: Control, task: Task) -> Outcome:
    if is_event_handler(task.element):
        times.check_late(_reader(control, task))
    control.decided(task.element, ALARM)
    return branch(control, task.element, task.path)


def _throw(control: Control, task: Task) -> None:
    fault = Fault(handlers.fault_name(control.process, task.element) or Name("", "fault"))
    if variable := handlers.fault_variable(control.process, task.element):
        data = nodes.frozen(_reader(control, task).root(variable))
        fault = Fault(fault.name, data, variable.message, variable.element or variable.type)
    raise Thrown(fault)


def _rethrow(control: Control, task: Task) -> None:
    raise Thrown(control.store[control.key(control.process.slot(handlers.owner(task.element), "fault"), task.path)])


def _raise(control: Control, task: Task) -> Outcome:
    assert isinstance(task.data, Fault)
    raise Thrown(task.data)


def _pick(control: Control, task: Task) -> Outcome:
    """Sets the alarms. One that is later than another never rings."""
    alarms = list(task.element.iterchildren("{*}onAlarm"))
    waits = dict(zip(alarms, [times.check(_reader(control, task, alarm)) for alarm in alarms], strict=True))
    soonest = min((wait for wait in waits.values() if wait is not None), default=0)
    late = [alarm for alarm, wait in waits.items() if wait is not None and wait > soonest]
    handlers = task.element.iterchildren("{*}onMessage", "{*}onAlarm")
    return Pick(tuple(trigger(handler, task.path) for handler in handlers if handler not in late))


def _exit(control: Control, task: Task) -> None:
    raise Exited


def _validate(control: Control, task: Task) -> None:
    for name in attribute(task.element, "variables").split():
        assignment.validate(_reader(control, task), control.process.variable(task.element, name))


def _compensate(control: Control, task: Task) -> Outcome:
    target = attribute(task.element, "target", "scope")
    return handlers.compensate(control, handlers.owner(task.element), task.path, target)


def _opaque(control: Control, task: Task) -> None:
    """Only its vendor knows whether the activities within a vendor's own are run."""
    noticeable = (*MESSAGING, "throw", "exit", "terminate")
    inside = (inner for piece in with_called(task.element) for inner in piece.iterdescendants("*"))
    if any(control.process.is_own(e) and xml.name(e) in noticeable for e in inside):
        raise Beyond
    assignment.overwrite_mentioned(control, task.element, task.path)


_PHASES: dict[Phase, Callable[[Control, Task], Outcome]] = {
    Phase.JOIN: _join,
    Phase.LINKS: _links,
    Phase.OPEN: _open,
    Phase.COMPLETE: lambda control, task: Ended(),
    Phase.ROUND: _round,
    Phase.COUNT: lambda control, task: Ended(bool(task.data)),
    Phase.CATCH: lambda control, task: handlers.catch(control, task.element, task.path),
    Phase.RAISE: _raise,
    Phase.TERMINATE: handlers.terminate,
    Phase.RESTORE: handlers.restore,
}
_ACTIVITIES: dict[str, Callable[[Control, Task], Outcome | None]] = {
    "assign": lambda control, task: assignment.assign(control, task.element, task.path),
    "compensate": _compensate,
    "compensateScope": _compensate,
    "empty": lambda control, task: None,
    "exit": _exit,
    "forEach": _for_each,
    "if": _if,
    "onAlarm": _ring,
    "repeatUntil": _loop,
    "rethrow": _rethrow,
    "switch": _if,
    "terminate": _exit,
    "throw": _throw,
    "validate": _validate,
    "wait": _wait,
    "pick": _pick,
    "while": _loop,
}
