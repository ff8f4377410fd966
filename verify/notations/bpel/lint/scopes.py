"""The rules on scopes and their handlers."""

from collections.abc import Iterator

from verify.model.errors import suggestion
from verify.notations.bpel.interpreter.handlers import catches, fault_name
from verify.notations.bpel.interpreter.process import (
    HANDLERS,
    Process,
    attribute,
    child,
    inherits,
    is_isolated,
    is_scope,
    members,
)
from verify.notations.bpel.interpreter.terms import STANDARD
from verify.notations.bpel.lint.rules import Breach, called, name_of, repeats, tagged
from verify.notations.bpel.project.names import reference
from verify.text import xml
from verify.text.xml import Element


def handlers(process: Process) -> Iterator[Breach]:
    for tag, rule, inside in (
        ("faultHandlers", 80, ("catch", "catchAll")),
        ("eventHandlers", 83, ("onEvent", "onAlarm")),
    ):
        for group in tagged(process, tag):
            if not any(xml.name(inner) in inside for inner in group):
                yield Breach(rule, group, f"this <{tag}> holds no <{inside[0]}> and no <{inside[1]}>")
    for scope in tagged(process, "process", "scope", "invoke"):
        for catch, first in repeats(catches(scope), _caught):
            yield Breach(93, catch, "an earlier handler of this scope takes the same faults", (first,))
    for catch in tagged(process, "catch"):
        types = [key for key in ("faultMessageType", "faultElement") if catch.get(key)]
        if catch.get("faultVariable") and len(types) != 1:
            yield Breach(81, catch, "a faultVariable needs either faultMessageType or faultElement")
        elif types and not catch.get("faultVariable"):
            yield Breach(81, catch, f"this catch has {types[0]}, but no faultVariable")
        name = fault_name(process, catch)
        if (
            name
            and name.namespace == STANDARD
            and name.local != "joinFailure"
            and inherits(catch, "exitOnStandardFault")
        ):
            yield Breach(
                3, catch, f"{name.local} ends the instance here, by exitOnStandardFault, so it is never caught"
            )


def _caught(catch: Element) -> tuple[object, ...]:
    return xml.name(catch), *(reference(catch, key) for key in ("faultName", "faultMessageType", "faultElement"))


def nesting(process: Process) -> Iterator[Breach]:
    scopes = tagged(process, "scope")
    for scope, first in repeats(filter(name_of, scopes), lambda scope: (_enclosing(scope), name_of(scope))):
        yield Breach(92, scope, f"two scopes directly within one are named '{name_of(scope)}'", (first,))
    for scope in filter(is_isolated, scopes):
        if (outer := next(filter(is_isolated, scope.iterancestors()), None)) is not None:
            yield Breach(91, scope, f"{called(scope)} is isolated, and so is one around it", (outer,))
    for scope in scopes:
        handler = child(scope, "compensationHandler")
        if handler is not None and (kind := xml.name(_enclosing(scope))) in HANDLERS:
            yield Breach(79, handler, f"nothing can compensate the outermost scope within a {kind}")


def _enclosing(element: Element) -> Element:
    """The nearest scope, or fault, compensation or termination handler."""
    return next(outer for outer in element.iterancestors() if is_scope(outer) or xml.name(outer) in HANDLERS)


def signals(process: Process) -> Iterator[Breach]:
    for activity in tagged(process, "rethrow", "compensate", "compensateScope"):
        tag = xml.name(activity)
        handler = next((outer for outer in activity.iterancestors() if xml.name(outer) in HANDLERS), None)
        if tag == "rethrow":
            if next(activity.iterancestors("{*}catch", "{*}catchAll"), None) is None:
                yield Breach(6, activity, "this rethrow is in no catch or catchAll, so it has no fault to throw")
        elif handler is None:
            yield Breach(
                8 if tag == "compensate" else 7,
                activity,
                f"this {tag} is in no fault, compensation or termination handler",
            )
        elif tag == "compensateScope":
            yield from _target(process, activity, _enclosing(handler))


def _target(process: Process, activity: Element, owner: Element) -> Iterator[Breach]:
    name = attribute(activity, "target")
    inside = {name_of(one): one for one in tagged(process, "scope", "invoke") if _enclosing(one) is owner}
    if (target := inside.get(name)) is None:
        hint = suggestion(name, filter(None, inside))
        yield Breach(77, activity, f"no scope named '{name}' stands directly within {called(owner)}{hint}", (owner,))
    elif not (catches(target) or members(target, "compensationHandler")):
        yield Breach(78, activity, f"{called(target)} has no fault or compensation handler", (target,))
