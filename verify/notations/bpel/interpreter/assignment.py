"""The copies of an `assign` (WS-BPEL 2.0, 8.4), and what else writes or checks variables."""

import re
from copy import deepcopy
from typing import Any

from lxml import etree

from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.expressions import Expression, below, prepared
from verify.notations.bpel.interpreter.memory import Memory, Reader, fits, is_uncomputed, simple
from verify.notations.bpel.interpreter.nodes import FREE, Simple
from verify.notations.bpel.interpreter.process import Slot, attribute, child, is_set, own_text, written
from verify.notations.bpel.interpreter.terms import Path, Thrown
from verify.notations.bpel.interpreter.world import Beyond, Uncomputed
from verify.notations.bpel.project.names import reference
from verify.notations.bpel.project.subprocesses import with_called
from verify.text import xml
from verify.text.xml import Element


def assign(memory: Memory, element: Element, path: Path) -> None:
    """All its copies take effect, or none."""
    before = dict(memory.store)
    try:
        targets = []
        for inner in element:
            if memory.process.is_own(inner) and xml.name(inner) == "copy":
                targets.append(_copy(Reader(memory, inner, path)))
            elif not memory.process.is_own(inner) or xml.name(inner).startswith("extensi"):
                overwrite_mentioned(memory, inner, path)
        for variable in filter(None, targets if is_set(element, "validate") else ()):
            validate(Reader(memory, element, path), variable)
    except Thrown:
        memory.store = before
        raise


def overwrite_mentioned(memory: Memory, element: Element, path: Path) -> None:
    """Code that is not interpreted may put anything into the variables that it mentions."""
    reader = Reader(memory, element, path)
    inside = (inner for piece in with_called(element) for inner in piece.iter("*"))
    texts = (text for inner in inside for text in (own_text(inner), *map(str, inner.values())))
    for word in dict.fromkeys(word for text in texts for word in re.findall(r"[\w-]+", text)):
        variable = memory.process.variable(element, word)
        if variable.declaration is not None or memory.key(variable, path) in memory.store:
            reader.save(variable, nodes.free(memory.world.origin()))


def initialise(reader: Reader, variable: Slot, origin: Element) -> None:
    if (value := _source(reader, origin, is_optional=False)) is not None:
        put(reader.root(variable, create=True), value)
        reader.save(variable)


def validate(reader: Reader, variable: Slot) -> None:
    """Only simple values are checked. Data from outside fits its schema."""
    root = reader.root(variable)
    parts = [(part, part.get(nodes.PART, "")) for part in root] if root.tag == nodes.MESSAGE else [(root, "")]
    for node, part in parts:
        shape = reader.process.shape(variable, part)
        if shape and shape.builtin and not node.get(FREE) and not fits(nodes.text_of(node), shape):
            raise reader.memory.doubtful("invalidVariables")


def put(target: Any, value: Element | Simple) -> None:
    """`target` is an element, or lxml's string for an attribute or a text."""
    if isinstance(target, str):
        node: Any = target
        text = nodes.string(value if isinstance(value, Simple) else nodes.text_of(value))
        if node.is_attribute:
            node.getparent().set(node.attrname, text)
        else:
            nodes.replace_text(node.getparent(), text)
    elif isinstance(value, Simple):
        nodes.replace_text(target, value)
    else:
        nodes.replace_content(target, value)
        if nodes.MESSAGE in (value.tag, target.tag):
            target.tag = value.tag


def selected(reader: Reader, expression: Expression) -> tuple[Slot, Any]:
    """The one node that a to-spec selects, and its variable.

    As in most engines, a missing path is created. Where a literal lacks it, the standard's fault can be raised instead.
    """
    if not expression.is_path or expression.text is None:
        raise Beyond
    use = expression.uses[0]
    variable, part = reader.place(use.variable)
    node = reader.node(variable, part, create=True)
    found = reader.evaluate(expression, "nodes", is_test=False)
    if found == [] and not any(step.is_filtered for step in use.steps):
        is_sought = "selectionFailure" in reader.world.outside.hazards
        if is_sought and _gets_literal(reader, variable) and reader.world.choose((True, False)):
            raise reader.memory.doubtful("selectionFailure")
        for step in use.steps:
            if step.name.startswith("@"):
                node.set(step.name[1:], "")
                return variable, node.xpath("@*")[-1]  # type: ignore[index]
            inner = node.find(step.name)
            node.attrib.pop(nodes.SORT, "")
            node = etree.SubElement(node, step.name) if inner is None else inner
        return variable, node
    if not isinstance(found, list) or len(found) != 1:
        raise reader.memory.doubtful("selectionFailure")
    return variable, found[0]


def _gets_literal(reader: Reader, variable: Slot) -> bool:
    ends = ((child(copy, "from"), child(copy, "to")) for copy in reader.process.root.iter("{*}copy"))
    return any(
        reader.process.variable(target, use.variable.partition(".")[0]) == variable
        for origin, target in ends
        if origin is not None and target is not None and isinstance(_literal(reader, origin), Element)
        for use in _expression(reader, target).uses[:1]
    )


def _copy(reader: Reader) -> Slot | None:
    origin, target = child(reader.element, "from"), child(reader.element, "to")
    if origin is None or target is None or attribute(target, "partnerLink"):
        return None
    value = _source(reader, origin, is_optional=is_set(reader.element, "ignoreMissingFromData"))
    if value is None:
        return None
    variable, node = selected(reader, _expression(reader, target))
    if not isinstance(value, Simple) and not isinstance(node, str):
        _require_match(reader, origin, variable, value, node)
    put(node, value)
    reader.save(variable)
    return variable


def _require_match(reader: Reader, origin: Element, variable: Slot, value: Element, node: Element) -> None:
    source = reader.process.variable(origin, attribute(origin, "variable"))
    is_root = node is reader.root(variable)
    are_whole = is_root and set(map(str, origin.attrib)) == {"variable"} and not len(origin)
    if are_whole and source.message and variable.message and source.message != variable.message:
        raise reader.memory.doubtful("mismatchedAssignmentFailure")
    if is_set(reader.element, "keepSrcElementName") and value.tag != node.tag:
        shape = reader.process.shape(variable, node.get(nodes.PART, ""))
        if shape and shape.name and (is_root or node.get(nodes.PART)):
            raise reader.memory.doubtful("mismatchedAssignmentFailure")
        node.tag = value.tag


def _expression(reader: Reader, spec: Element) -> Expression:
    if not (name := attribute(spec, "variable", "container")):
        return prepared(written(spec, "expression")[0] or own_text(spec), spec.nsmap)
    if property := reference(spec, "property"):
        return reader.property_of(reader.process.variable(spec, name), property)
    query, holder = written(spec, "query")
    return prepared(below(name, attribute(spec, "part", "header"), query), holder.nsmap)


def _source(reader: Reader, origin: Element, *, is_optional: bool) -> Element | Simple | None:
    """None if it selects nothing, and may."""
    if (literal := _literal(reader, origin)) is not None:
        return literal
    expression = _expression(reader, origin)
    if is_uncomputed(expression, origin):
        return nodes.uncomputed()
    if expression.text is None or expression.is_foreign:
        return nodes.free(reader.world.origin())
    # An element is copied as it is, so only the text of an attribute or of a simple variable is decided now.
    is_lazy = expression.is_path and "text (" not in expression.text
    try:
        found = reader.evaluate(expression, "nodes" if is_lazy else "any", is_test=is_optional)
    except Uncomputed:
        return nodes.uncomputed()
    if not isinstance(found, list):
        return found
    if len(found) == 1:
        return simple(found) if isinstance(found[0], str) else deepcopy(found[0])
    if found or not is_optional:
        raise reader.memory.doubtful("selectionFailure")
    return None


def _literal(reader: Reader, origin: Element) -> Element | Simple | None:
    """BPEL 1.1 has no `literal` element. An element that only inherits the language's namespace has none."""
    holder = child(origin, "literal")
    if holder is None and attribute(origin, "variable", "container", "expression", "partnerLink", "opaque"):
        return None
    inside = [e for e in (origin if holder is None else holder) if xml.name(e) not in ("documentation", "expression")]
    if not inside:
        text = own_text(origin if holder is None else holder)
        return text if holder is not None or (reader.process.is_old and text[:1] not in "$'\"") else None
    value = deepcopy(inside[0])
    for element in value.iter("*"):
        if reader.process.is_own(element):
            element.tag = xml.name(element)
    return nodes.parsed(nodes.frozen(_without_default_namespace(value)))


def _without_default_namespace(element: Element) -> Element:
    copy = etree.Element(element.tag)
    copy.attrib.update(element.items())
    copy.text, copy.tail = element.text, element.tail
    copy.extend(map(_without_default_namespace, element))
    return copy
