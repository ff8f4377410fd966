"""The rules by their numbers in the standard, restated, and what a check of them yields."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from verify.model.findings import Rule
from verify.model.source import Span
from verify.notations.bpel.interpreter.process import Process, attribute
from verify.text import xml
from verify.text.xml import Element

T = TypeVar("T")

_TEXTS = {
    1: "A port type has no solicit-response or notification operation.",
    2: "The operations of a port type have different names.",
    3: "Where exitOnStandardFault is 'yes', no handler catches a standard fault other than joinFailure.",
    5: "A portType attribute names the port type that the partner link's role has.",
    6: "A rethrow stands within a fault handler.",
    7: "A compensateScope stands within a fault, compensation or termination handler.",
    8: "A compensate stands within a fault, compensation or termination handler.",
    10: "A process imports every WSDL and schema definition that it uses.",
    11: "An imported document has the namespace that its import gives.",
    12: "An import without a namespace is of a document without a target namespace.",
    13: "The importType of an import fits its document.",
    14: "Imported documents do not define one name in conflicting ways.",
    15: "An executable process has a receive or a pick that creates an instance.",
    16: "A partner link has myRole, partnerRole or both.",
    17: "Only a partner link with a partnerRole has initializePartnerRole.",
    18: "The partner links of one scope have different names.",
    19: "A property has a type or an element, and not both.",
    20: "A property alias has either messageType and part, or type, or element.",
    21: "A property that is used has an alias for the type of its variable or message.",
    22: "A property has one alias at most for each type.",
    23: "The variables of one scope have different names.",
    24: "The name of a variable has no dot.",
    25: "A variable has exactly one of messageType, type and element.",
    32: "A from or a to has one of the forms that the standard lists.",
    33: "The expression of a to begins with a variable.",
    34: "Only a message variable has parts.",
    35: "A from that reads myRole is of a partner link that has one.",
    36: "A from that reads partnerRole is of a partner link that has one.",
    37: "A to writes only a partner link that has a partnerRole.",
    38: "A literal holds one element, or text.",
    44: "The correlation sets of one scope have different names.",
    45: "The properties of a correlation set have simple types.",
    46: "The correlations of an invoke have a pattern if its operation has a response, and only then.",
    47: "An activity has a variable or parts for each message that has parts, and no parts for one that has none.",
    48: "The variables of an invoke have the types of its operation's messages.",
    50: "toParts has a toPart for each part of the message.",
    51: "An invoke does not have both inputVariable and toParts.",
    52: "An invoke does not have both outputVariable and fromParts.",
    53: "A fromPart names a part of the message.",
    54: "A toPart names a part of the message.",
    55: "A receive does not have both a variable and fromParts.",
    56: "No activity does any work before the one that creates the instance.",
    57: "Start activities with correlations share a correlation set, and join each set that they share.",
    58: "The variable of a receive or a reply has the type of the message.",
    59: "A reply does not have both a variable and toParts.",
    61: "A message exchange is declared around its use, and a request and its reply name the same one.",
    62: "A pick that creates an instance has no onAlarm.",
    63: "An onMessage does not have both a variable and fromParts.",
    64: "The links of one flow have different names.",
    65: "A link is declared by a flow around its source and its target.",
    66: "A link has exactly one source and one target.",
    67: "No two links have the same source and the same target.",
    68: "An activity is the source of a link only once.",
    69: "An activity is the target of a link only once.",
    70: "No link crosses the boundary of a loop, an event handler or a compensation handler.",
    71: "A link that crosses the boundary of a fault or termination handler leaves it, and its scope.",
    72: "Links form no cycle.",
    73: "A join condition reads only the links into its activity.",
    76: "The scope of a forEach declares no variable with the name of the counter.",
    77: "The target of a compensateScope stands directly within the scope whose handler this is.",
    78: "The target of a compensateScope is a scope, or an invoke, with a fault or compensation handler.",
    79: "The outermost scope within a handler has no compensation handler.",
    80: "faultHandlers holds a catch or a catchAll.",
    81: "A catch with a faultVariable has either faultMessageType or faultElement, and one without has neither.",
    82: "Peer scopes do not depend on each other both ways.",
    83: "eventHandlers holds an onEvent or an onAlarm.",
    84: "The partner link of an onEvent has a myRole.",
    85: "An onEvent with fromParts has no variable, messageType or element.",
    86: "The scope of an onEvent does not declare the variables that the onEvent does.",
    87: "The variable of an onEvent has the type of the message.",
    88: "The correlation sets of an onEvent are declared, and their properties have aliases for its message.",
    89: "The message exchange of an onEvent is declared by its scope or one around it.",
    90: "An onEvent with a variable has either messageType or element.",
    91: "An isolated scope holds no other.",
    92: "The scopes directly within one scope have different names.",
    93: "No two catches of one scope take the same faults.",
    95: "The variable of an onEvent is used only within its scope.",
}
STANDARD = {number: Rule(f"SA{number:05}", text) for number, text in _TEXTS.items()}
IN_EVERY_DIALECT = (2, 6, 7, 8, 16, 18, 23, 44, 62, 64, 65, 66, 68, 69, 70, 72, 73)
"""These also hold of BPEL 1.1 and of abstract processes. The others are checked of executable 2.0 processes."""

UNDECLARED = Rule("undeclared-name", "Variables, partner links and correlation sets are declared.")
NO_WSDL = Rule("no-wsdl", "The rules on types need the process's WSDL.", is_warning=True)
UNREAD = Rule("unread-import", "The rules on types need every imported file.", is_note=True)


class Breach(NamedTuple):
    rule: int | Rule
    at: Element | Span
    message: str
    related: tuple[Element | Span, ...] = ()


def tagged(process: Process, *tags: str) -> list[Element]:
    return [element for element in process.elements if xml.name(element) in tags]


def called(element: Element) -> str:
    """`the scope 'Pay'`, or `this scope`."""
    name = attribute(element, "name")
    return f"the {xml.name(element)} '{name}'" if name else f"this {xml.name(element)}"


def repeats(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Each item whose key an earlier one has, with the first of those."""
    first: dict[Hashable, T] = {}
    for item in items:
        if (earlier := first.setdefault(key(item), item)) is not item:
            yield item, earlier


def name_of(element: Element) -> str:
    return attribute(element, "name")
