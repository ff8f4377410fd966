"""A message with no parts needs no value before it is sent. Without its WSDL, only its uses tell that it is one."""

import re

from verify.graphs.search import grouped
from verify.notations.bpel.project.wsdl import Definitions
from verify.text import xml
from verify.text.xml import Element

_SENDING = {("invoke", "inputVariable"), ("reply", "variable")}


def maybe_empty(process: Element, definitions: Definitions) -> list[Element]:
    """The variables of each undefined message type with which the process does nothing but send it."""
    defined = {message.name.local for message in definitions.messages}
    types = grouped(process.iter("{*}variable"), lambda variable: variable.get("messageType", "").rpartition(":")[2])
    unknown = [variables for name, variables in types.items() if name and name not in defined]
    if not unknown:
        return []
    sent, used = set[str](), set[tuple[str, ...]]()
    for element in process.iter("*"):
        tag = xml.name(element)
        used.update(re.findall(r"\$([\w-]+)|'([\w-]+)'", element.text or ""))
        for key, value in element.items():
            if (tag, key) in _SENDING:
                sent.add(str(value))
            elif key not in ("name", "operation", "partnerLink", "messageType"):
                used.add(tuple(re.findall(r"[\w-]+", str(value))))
    idle = sent.difference(*used)
    return [v for own in unknown if all(v.get("name") in idle and v.find("{*}from") is None for v in own) for v in own]
