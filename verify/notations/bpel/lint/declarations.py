"""The rules on partner links, variables and correlation sets, and on the copies that use them."""

from collections.abc import Iterator

from verify.model.errors import listing, suggestion
from verify.notations.bpel.interpreter.expressions import prepared
from verify.notations.bpel.interpreter.process import Process, attribute, child, members, own_text
from verify.notations.bpel.lint.rules import UNDECLARED, Breach, called, name_of, repeats, tagged
from verify.notations.bpel.project.names import reference
from verify.text import xml
from verify.text.xml import Element

_UNIQUE = {"partnerLink": 18, "variable": 23, "correlationSet": 44}
_VARIABLES = ("variable", "inputVariable", "outputVariable", "fromVariable", "toVariable", "faultVariable", "variables")
_EXPRESSIONS = (
    *("condition", "transitionCondition", "for", "until", "repeatEvery", "from", "to", "query"),
    *("startCounterValue", "finalCounterValue", "branches"),
)
_FORMS: tuple[tuple[set[str], set[str]], ...] = (
    ({"variable"}, {"part", "<query>"}),
    ({"variable", "property"}, set()),
    ({"an expression"}, {"expressionLanguage"}),
)
_FORMS_OF = {
    "from": (*_FORMS, ({"partnerLink", "endpointReference"}, set()), ({"<literal>"}, set())),
    "to": (*_FORMS, ({"partnerLink"}, set())),
}
"""What each form of a from-spec or to-spec must have, and what it may."""


def declared(process: Process) -> Iterator[Breach]:
    for scope in tagged(process, "process", "scope"):
        for kind, rule in _UNIQUE.items():
            for element, first in repeats(members(scope, kind), name_of):
                yield Breach(rule, element, f"{called(element)} is declared twice in one scope", (first,))
    for link in tagged(process, "partnerLink"):
        if not (link.get("myRole") or link.get("partnerRole")):
            yield Breach(16, link, f"{called(link)} has neither myRole nor partnerRole")
        if link.get("initializePartnerRole") and not link.get("partnerRole"):
            yield Breach(17, link, f"{called(link)} has initializePartnerRole, but no partnerRole")
    for variable in tagged(process, "variable"):
        if "." in name_of(variable):
            yield Breach(24, variable, f"{called(variable)} has a dot in its name, which XPath reads as a part")
        if sum(bool(variable.get(key)) for key in ("messageType", "type", "element")) != 1:
            yield Breach(25, variable, f"{called(variable)} needs exactly one of messageType, type and element")


def implicit(process: Process) -> Iterator[Breach]:
    """A `forEach` and an `onEvent` declare variables in their scopes."""
    for element in tagged(process, "forEach", "onEvent"):
        scope, rule = child(element, "scope"), 76 if xml.name(element) == "forEach" else 86
        for variable in () if scope is None else members(scope, "variable"):
            if name_of(variable) in _brought_by(element):
                yield Breach(
                    rule, variable, f"{called(variable)} is already declared by its {xml.name(element)}", (element,)
                )


def undeclared(process: Process) -> Iterator[Breach]:
    """Each name once, where it is first used."""
    events = {name: event for event in tagged(process, "onEvent") for name in _brought_by(event)}
    seen = set()
    for element in process.elements:
        for kind, name in _uses(element):
            if (kind, name) in seen or process.find(element, kind, name):
                continue
            seen.add((kind, name))
            if kind == "variable" and name in events:
                yield Breach(
                    95, element, f"the variable '{name}' exists only in the scope of its onEvent", (events[name],)
                )
                continue
            known = [name_of(other) for other in tagged(process, kind) if process.find(element, kind, name_of(other))]
            rule = 10 if kind == "partnerLink" else UNDECLARED
            yield Breach(rule, element, f"no scope around this declares the {kind} '{name}'{suggestion(name, known)}")


def _brought_by(element: Element) -> list[str]:
    parts = (attribute(part, "toVariable") for part in members(element, "fromPart"))
    return list(filter(None, (attribute(element, "variable", "counterName"), *parts)))


def _uses(element: Element) -> Iterator[tuple[str, str]]:
    tag, parent = xml.name(element), element.getparent()
    holder = None if parent is None else parent.getparent()
    if link := attribute(element, "partnerLink"):
        yield "partnerLink", link
    if holder is not None and xml.name(holder) == "onEvent" and tag in ("fromPart", "correlation"):
        return
    if tag == "correlation":
        yield "correlationSet", attribute(element, "set")
    if tag != "catch":
        yield from (("variable", name) for key in _VARIABLES for name in attribute(element, key).split())
    if tag in _EXPRESSIONS and _is_xpath(element) and (expression := prepared(own_text(element), {})).text:
        yield from (("variable", use.variable.partition(".")[0]) for use in expression.uses)


def _is_xpath(element: Element) -> bool:
    languages = (attribute(one, "expressionLanguage") for one in (element, *element.iterancestors()))
    return "xpath1" in next(filter(None, languages), "xpath1").lower()


def copies(process: Process) -> Iterator[Breach]:
    for spec in tagged(process, "from", "to"):
        tag, has = xml.name(spec), _contents(process, spec)
        if has and not any(must <= has <= must | may for must, may in _FORMS_OF[tag]):
            yield Breach(32, spec, f"no form of <{tag}> has just {listing(sorted(has))}")
        elif tag == "to" and "an expression" in has and _is_xpath(spec) and not own_text(spec).startswith("$"):
            yield Breach(33, spec, "this expression does not begin with a variable, so it is not clear what it writes")
        if (literal := child(spec, "literal")) is not None and len(literal) + bool(own_text(literal)) > 1:
            yield Breach(38, literal, "this literal holds more than one element, or both an element and text")
        yield from _variable(process, spec)
        link = process.find(spec, "partnerLink", attribute(spec, "partnerLink"))
        role = attribute(spec, "endpointReference") if tag == "from" else "partnerRole"
        if link and link.declaration is not None and role and not link.declaration.get(role):
            rule = 37 if tag == "to" else 35 if role == "myRole" else 36
            yield Breach(rule, spec, f"the partner link '{link.name}' has no {role}", (link.declaration,))


def _contents(process: Process, spec: Element) -> set[str]:
    """A vendor's attributes and elements do not count."""
    inside = {f"<{xml.name(inner)}>" for inner in spec if process.is_own(inner)} - {"<documentation>"}
    return {
        *(str(key) for key in spec.attrib if "{" not in str(key)),
        *inside,
        *["an expression"] * bool(own_text(spec)),
    }


def _variable(process: Process, spec: Element) -> Iterator[Breach]:
    variable, definitions = process.find(spec, "variable", attribute(spec, "variable")), process.definitions
    if variable is None or variable.declaration is None:
        return
    part, message = attribute(spec, "part"), definitions.messages.get(variable.message)
    if part and not variable.message:
        yield Breach(34, spec, f"'{variable.name}' is no message, so it has no part '{part}'", (variable.declaration,))
    elif part and message and part not in message.parts:
        text = f"the message '{message.name.local}' has no part '{part}'{suggestion(part, message.parts)}"
        yield Breach(10, spec, text, (message.at,))
    property, carrier = reference(spec, "property"), variable.message or variable.element or variable.type
    if property and carrier and definitions.properties.get(property) and not definitions.remarks:
        aliases = (alias for alias in definitions.aliases if alias.property == property)
        if not any(carrier in (alias.message, alias.element, alias.type) for alias in aliases):
            yield Breach(21, spec, f"the property '{property.local}' has no alias for '{carrier.local}'")
