"""Durations and deadlines (WS-BPEL 2.0, 8.3.2 and 8.3.3). Time is not measured, but each must be well formed."""

import re

from lxml import etree

from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.expressions import prepared
from verify.notations.bpel.interpreter.memory import Reader, simple
from verify.notations.bpel.interpreter.process import written
from verify.notations.bpel.interpreter.terms import Thrown, standard
from verify.notations.bpel.interpreter.world import Beyond, Uncomputed

_TYPES = etree.XMLSchema(
    etree.XML(
        """<schema xmlns="http://www.w3.org/2001/XMLSchema">
          <element name="for" type="duration"/><element name="repeatEvery" type="duration"/>
          <element name="until"><simpleType><union memberTypes="dateTime date"/></simpleType></element>
        </schema>"""
    )
)
_FIXED = re.compile(r"P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?")
"""A duration with no months, which lasts as long whenever it begins."""


def check(reader: Reader) -> float | None:
    """Raises the fault if a time of a `wait` or an alarm is unfit. Gives the seconds of its `for`, if known."""
    texts = {name: text for name in ("for", "until", "repeatEvery") if (text := _text(reader, name)) is not None}
    for name, text in () if reader.process.is_sketch else texts.items():
        element = etree.Element(name)
        element.text = text
        if not _TYPES.validate(element):
            raise Thrown(standard("invalidExpressionValue"))
    if not (found := _FIXED.fullmatch(texts.get("for", ""))):
        return None
    return sum(float(count) * seconds for count, seconds in zip(found.groups("0"), (86_400, 3600, 60, 1), strict=True))


def check_late(reader: Reader) -> None:
    """For an event handler's alarm as it rings. It was set when its scope began, and its variables may have changed."""
    try:
        check(reader)
    except Thrown:
        scope = next(reader.element.iterancestors("{*}scope", "{*}process"))
        read = set(re.findall(r"\$([\w-]+)", nodes.text_of(reader.element)))
        targets = (f"{nodes.text_of(to)} {to.get('variable')}" for to in scope.iter("{*}to"))
        if any(not read.isdisjoint(re.findall(r"[\w-]+", target)) for target in targets):
            raise Beyond from None
        raise


def _text(reader: Reader, name: str) -> str | None:
    """None if it is not known. What comes from outside is fit, and is not looked at."""
    text, holder = written(reader.element, name)
    expression = prepared(text, holder.nsmap)
    if expression.text is None or "_call" in expression.text:
        return None
    try:
        value = reader.evaluate(expression, "nodes", is_test=False)
    except Uncomputed:
        return None
    if isinstance(value, float | bool):
        return nodes.string(value)
    found = value if isinstance(value, list) else [reader.root(reader.place(u.variable)[0]) for u in expression.uses]
    if value is None or any(isinstance(node, str) or nodes.FREE in nodes.frozen(node) for node in found):
        return None
    return nodes.string(simple(value)).strip()
