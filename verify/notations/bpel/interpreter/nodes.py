"""Values as XML. A variable holds one element, kept as text; a message is an element with a child for each part.

Attributes that begin with an underscore are the interpreter's own marks.
"""

import math
import re
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal

from lxml import etree

from verify.notations.bpel.project.names import Name
from verify.notations.bpel.project.schemas import Shape
from verify.text.xml import Element

MESSAGE = "_message"
PART = "_part"
SORT = "_sort"
"""The XPath type of a simple value, for a variable or part whose own type is not known."""
FREE = "_free"
"""The place of an element in data from outside: its origin, a colon, and the steps from there."""

UNCOMPUTED = "?"
Simple = bool | float | str
ORIGINS = re.compile(rf'{FREE}="(\d+):')

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*|-?Infinity")
_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=True)


def parsed(text: str) -> Element:
    return etree.fromstring(text, _PARSER)


def frozen(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def free(origin: int) -> Element:
    return etree.Element("value", {FREE: f"{origin}:"})


def uncomputed() -> Element:
    """A value that follows from the variables by a rule that is not interpreted. A run ends where it is looked at."""
    return etree.Element("value", {FREE: UNCOMPUTED})


def named(name: Name | None, otherwise: str = "value") -> Element:
    with suppress(ValueError):
        if name:
            return etree.Element(f"{{{name.namespace}}}{name.local}" if name.namespace else name.local)
    return etree.Element(otherwise)


def part_of(message: Element, name: str) -> Element | None:
    return next((part for part in message if part.get(PART) == name), None)


def new_part(message: Element, name: str, shape: Shape | None) -> Element:
    part = named(shape.name if shape else None)
    part.set(PART, name)
    message.tag = MESSAGE
    message.append(part)
    message[:] = sorted(message, key=lambda inner: inner.get(PART, ""))
    return part


def replace_content(target: Element, source: Element) -> None:
    """All of the target gives way but its name, and its place in a message (8.4.2)."""
    source, part, tail = deepcopy(source), target.get(PART), target.tail
    target.clear()
    target.text, target.tail = source.text, tail
    target.extend(source)
    target.attrib.update({key: value for key, value in source.items() if key != PART})
    if part is not None:
        target.set(PART, part)


def replace_text(target: Element, value: Simple) -> None:
    target[:] = []
    target.text = string(value)
    target.attrib.pop(FREE, "")
    target.set(SORT, "bool" if isinstance(value, bool) else "real" if isinstance(value, float) else "string")


def simple_value(element: Element, sort: str) -> Simple:
    text = text_of(element)
    if sort == "bool":
        return text.strip() in ("true", "1")
    return text if sort == "string" else number(text)


def text_of(element: Element) -> str:
    return "".join(map(str, element.itertext()))


def number(value: Simple) -> float:
    return float(value) if not isinstance(value, str) or _NUMBER.fullmatch(value) else math.nan


def string(value: Simple) -> str:
    """As XPath 1.0 writes it, with all the digits that tell a number from its neighbours."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return str(int(value)) if value == int(value) else f"{Decimal(repr(value)):f}"
