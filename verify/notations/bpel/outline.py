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
_PREFIX = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.:-])([^\W\d][\w.-]*):(?=[\w*])""")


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
            return node.tag in ("sequence", "empty") and not node.facts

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
            elif is_own and tag in _NODES:
                named = child[0] if tag == "extensionActivity" and len(child) else child
                node.children.append(Node(tag, named.get("name", ""), document.at(child), child, node))
            elif is_own and tag in _DECLARATIONS:
                for entry in (entry for entry in child if xml.name(entry) not in _COMMENTS):
                    name = entry.get("name", "")
                    fact = f"{xml.name(entry)} '{links.get(name, name) if tag == 'partnerLinks' else name}'"
                    node.facts[fact], node.places[fact] = spelled(entry, links), document.at(entry)
            elif tag not in _COMMENTS:
                node.places.setdefault(tag, document.at(child))
                node.facts[tag] = node.facts.get(tag, "") + spelled(child, links)
                node.written[tag] = " ".join("".join(map(str, child.itertext())).split())
        nodes += node.children
    return root


def spelled(element: Element, links: Mapping[str, str], but: Container[Element] = ()) -> str:
    """Documentation counts inside a literal, where it is data."""
    is_data = xml.name(element) == "literal" or next(element.iterancestors("{*}literal"), None) is not None
    inner = [spelled(e, links, but) for e in element if (is_data or xml.name(e) not in _COMMENTS) and e not in but]
    pieces = [element.text or "", *(child.tail or "" for child in element)]
    text = repr(pieces) if is_data and not inner else _resolved(element, "".join(pieces).strip())
    return f"<{element.tag} {sorted(_attributes(element, links))} {text!r} {' '.join(inner)}>"


def words(element: Element, but: Container[Element] = ()) -> set[str]:
    """All that could be a name in its text and attributes. One with dots counts both whole and in pieces."""
    text = " ".join(f"{e.text or ''} {e.tail or ''} {e.values()}" for e in element.iter("*") if e not in but)
    return {*re.findall(r"[\w.-]+", text), *re.findall(r"[\w-]+", text)}


def _attributes(element: Element, links: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key in map(str, element.attrib):
        value = element.get(key, "").strip()
        is_link = key == "partnerLink" or (key == "name" and xml.name(element) == "partnerLink")
        yield key, links.get(value, value) if is_link else _resolved(element, value)


def _resolved(element: Element, text: str) -> str:
    """With namespaces for prefixes, outside quotes."""
    if ":" not in text:
        return text
    known = element.nsmap
    return _PREFIX.sub(lambda found: f"{{{known[found[1]]}}}" if found[1] and found[1] in known else found[0], text)


def _local(key: str) -> str:
    return key.rpartition("}")[2]
