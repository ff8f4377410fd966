"""A process as a tree of what is written, in a form that is equal for two files exactly if they say the same.

Layout, comments, prefixes and the names of partner links are left out.
"""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field

from verify.graphs.search import preorder
from verify.model.source import Span
from verify.notations.bpel.syntax.data import is_bpel
from verify.text import xml
from verify.text.xml import Document, Element

MESSAGING = ("invoke", "receive", "reply", "onMessage", "onEvent")
CONDITIONS = ("condition", "joinCondition", "transitionCondition", "branches", "startCounterValue", "finalCounterValue")

_NODES = {
    *(*MESSAGING, "assign", "empty", "wait", "validate", "throw", "rethrow", "exit", "terminate", "compensate"),
    *("compensateScope", "opaqueActivity", "extensionActivity", "sequence", "flow", "if", "switch", "while"),
    *("repeatUntil", "forEach", "pick", "scope", "elseif", "else", "case", "otherwise", "onAlarm", "catch", "catchAll"),
    *("compensationHandler", "terminationHandler"),
}
_WRAPPERS = ("faultHandlers", "eventHandlers", "then")
_DECLARATIONS = ("partnerLinks", "variables", "correlationSets", "messageExchanges")
_COMMENTS = ("documentation", "annotation")
_REFERENCES = ("faultName", "faultMessageType", "faultElement", "messageType", "element", "type", "portType")
_PREFIX = re.compile(r"(?<![\w.:-])([^\W\d][\w.-]*):(?=[\w*])")
_QUOTED_OR_PREFIX = re.compile(rf"""'[^']*'|"[^"]*"|{_PREFIX.pattern}""")


@dataclass(eq=False)
class Node:
    """An activity, a branch or a handler. `facts` has its attributes and other content, `written` how they read,
    and `places` where they stand if that is not the node's own line."""

    tag: str
    name: str
    at: Span
    element: Element
    parent: "Node | None"
    facts: dict[str, str] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    places: dict[str, Span] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        return preorder([self], lambda node: node.children)

    @property
    def content(self) -> list[object]:
        """All that it and those below it say."""
        return [(node.tag, node.name, sorted(node.facts.items()), len(node.children)) for node in self.walk()]

    @property
    def behaviour(self) -> list[object]:
        """The same, but for names that nothing refers to, `empty` in a sequence, and how sequences are nested."""
        mentioned = " ".join(value for node in self.walk() for value in node.facts.values())
        return [
            (node.tag, node.name * (node.name in mentioned), sorted(node.facts.items()), len(node.parts))
            for node in preorder([self], lambda node: node.parts)
        ]

    @property
    def parts(self) -> list["Node"]:
        """Its children. In a sequence, a plain `sequence` or `empty` gives way to its own."""

        def is_plain(node: Node) -> bool:
            """What a vendor adds to a sequence may be said of that very sequence."""
            is_standard = all(is_bpel(xml.namespace(child.element)) for child in node.children)
            return node.tag in ("sequence", "empty") and not node.facts and is_standard

        if self.tag != "sequence":
            return self.children
        inside = preorder(self.children, lambda node: node.children if is_plain(node) else ())
        return [node for node in inside if not is_plain(node)]

    def __str__(self) -> str:
        operation = self.written.get("operation") or self.written.get("faultName")
        if not self.parent:
            return "the process"
        if self.name or operation:
            return f"{self.tag} '{self.name}'" if self.name else f"{self.tag} of {operation}"
        return f"{self.tag} in {self.parent}"


def outline(document: Document, links: Mapping[str, str]) -> Node:
    """`links` renames partner links."""
    root = Node("process", "", document.at(document.root), document.root, None)
    nodes = [root]
    for node in nodes:
        element = node.element
        if not is_bpel(xml.namespace(element)):
            node.facts["content"] = spelled(element, links)
            continue
        for key, value in _attributes(element, links):
            if key != "name" and not (node is root and key == "targetNamespace"):
                node.facts[_local(key)] = node.facts.get(_local(key), "") + value
                node.written[_local(key)] = element.get(key, "")
        inner = list(element)
        while inner:
            child = inner.pop(0)
            tag, is_own = xml.name(child), is_bpel(xml.namespace(child))
            if is_own and tag in _WRAPPERS:
                inner[:0] = child
            elif tag in _NODES if is_own else node.tag == "sequence" and tag not in _COMMENTS:
                named = child[0] if tag == "extensionActivity" and len(child) else child
                node.children.append(Node(tag, named.get("name", ""), document.at(child), child, node))
            elif is_own and tag in _DECLARATIONS:
                for entry in (entry for entry in child if xml.name(entry) not in _COMMENTS):
                    name = entry.get("name", "")
                    fact = f"{xml.name(entry)} '{links.get(name, name) if tag == 'partnerLinks' else name}'"
                    node.facts[fact], node.places[fact] = _declared(entry, links), document.at(entry)
            elif tag not in _COMMENTS:
                # The operations of an assign are one fact, since their order counts.
                tag = "copy" if node.tag == "assign" and tag not in ("sources", "targets") else tag
                node.places.setdefault(tag, document.at(child))
                node.facts[tag] = node.facts.get(tag, "") + spelled(child, links)
                node.written[tag] = " ".join("".join(map(str, child.itertext())).split())
        nodes += node.children
    return root


def spelled(element: Element, links: Mapping[str, str], but: Container[Element] = ()) -> str:
    """Documentation and blanks count inside a literal, where they are data. BPEL 1.1 writes one right in `from`."""
    holders = ("{*}literal",) if is_bpel(xml.namespace(element)) else ("{*}literal", "{*}from")
    is_data = xml.name(element) == "literal" or next(element.iterancestors(*holders), None) is not None
    inner = [spelled(e, links, but) for e in element if (is_data or xml.name(e) not in _COMMENTS) and e not in but]
    pieces = [element.text or "", *(child.tail or "" for child in element)]
    text = "".join(pieces).strip()
    text = _as_data(element, repr(pieces)) if is_data and (text or not inner) else _resolved(element, text)
    return f"<{element.tag} {sorted(_attributes(element, links))} {text!r} {' '.join(inner)}>"


def words(element: Element, but: Container[Element] = ()) -> set[str]:
    """All that could be a name in its text and attributes. One with dots counts both whole and in pieces."""
    text = " ".join(f"{e.text or ''} {e.tail or ''} {e.values()}" for e in element.iter("*") if e not in but)
    return {*re.findall(r"[\w.-]+", text), *re.findall(r"[\w-]+", text)}


def _declared(entry: Element, links: Mapping[str, str]) -> str:
    """Variables get their first values in the order of their declarations."""
    earlier = {other.get("name", "") for other in entry.itersiblings(preceding=True)} if len(entry) else set()
    return f"{spelled(entry, links)} {sorted(earlier and earlier & words(entry))}"


def _attributes(element: Element, links: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key in map(str, element.attrib):
        value = element.get(key, "").strip()
        is_link = key == "partnerLink" or (key == "name" and xml.name(element) == "partnerLink")
        if key in _REFERENCES and ":" not in value and is_bpel(xml.namespace(element)):
            value = f"{{{element.nsmap.get(None, '')}}}{value}"
        yield key, links.get(value, value) if is_link else _resolved(element, value)


def _resolved(element: Element, text: str) -> str:
    """With namespaces for prefixes."""
    if ":" not in text:
        return text
    known = element.nsmap
    return _QUOTED_OR_PREFIX.sub(
        lambda found: f"{{{known[found[1]]}}}" if found[1] and found[1] in known else _as_data(element, found[0]), text
    )


def _as_data(element: Element, text: str) -> str:
    """A string may be plain text or a path, so both its prefixes and their namespaces count."""
    return text + "".join(f"{{{element.nsmap[prefix]}}}" for prefix in _PREFIX.findall(text) if prefix in element.nsmap)


def _local(key: str) -> str:
    return key.rpartition("}")[2]
