"""XML files, with the place of every element. Nothing is fetched, and a file that declares an entity is refused."""

import re
from contextlib import suppress
from typing import TypeAlias

from lxml import etree

from verify.model.errors import InputError
from verify.model.progress import spend
from verify.model.source import Source, Span
from verify.text.files import NOT_UTF8, UNDECODABLE

Element: TypeAlias = etree._Element

_DECLARATION = re.compile(r"\A\s*<\?xml\s[^<>]*\?>")
_MARKUP = re.compile(r"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)|\?.*?(?:\?>|\Z)|(!ENTITY|[^\s/!?<>]+))", re.S)
_LONGEST_LINE = 2000
_AFTER_TEXT = r"""(?:=\s*"[^"<>]*|=\s*'[^'<>]*|(?:>|^)\s*[^<>\s][^<>]*)"""
_NO_TAG = r"(?![/!?]|[\w:.-]+(?:/?>|\s+[\w:.-]+=))"
_SLIPS = {
    r"<[\w/][^<>]*?([\xa0\u2000-\u200a\u202f])": "this is a no-break or other special space; type a plain one here",
    rf"{_AFTER_TEXT}(<){_NO_TAG}": "a less-than sign in text must be written &lt;",
    r"(&)(?!#?\w+;)": "an ampersand in text must be written &amp;",
}


class Document:
    """libxml2 gives the line on which a start tag ends, and guesses past line 65,535, so tags are found here."""

    def __init__(self, source: Source, root: Element, tags: list[tuple[int, int]]) -> None:
        self.source, self.root = source, root
        self._tags = dict(zip(root.iter("*"), tags, strict=False))

    def at(self, element: Element) -> Span:
        start, end = self._tags[element]
        return self.source.span(start, end - start)

    def error(self, element: Element, message: str) -> InputError:
        return InputError(message, self.at(element))


def read(source: Source) -> Document:
    spend(len(source.text))
    tags = []
    for markup in _MARKUP.finditer(source.text):
        if markup[1] == "!ENTITY":
            message = "entities are never expanded or loaded; write the text in place of this one"
            raise InputError(message, source.span(markup.start(1), len(markup[1])))
        if markup[1]:
            tags.append(markup.span(1))
    document = Document(source, _parsed(source), tags)
    if UNDECODABLE in source.text:
        for element in document.root.iter("*"):
            if name(element).lower() != "documentation" and UNDECODABLE in f"{element.text}{element.values()}":
                raise document.error(element, NOT_UTF8)
    return document


def name(element: Element) -> str:
    """The tag without its namespace."""
    return element.tag.rpartition("}")[2]


def namespace(element: Element) -> str:
    return element.tag.rpartition("}")[0][1:]


def _slip(at: Span) -> InputError | None:
    """A common cause, if one stands on the line of the parser's complaint."""
    for pattern, message in _SLIPS.items():
        if found := re.search(pattern, at.text[:_LONGEST_LINE]):
            return InputError(
                f"this is not well-formed XML: {message}", Span(at.source, at.line, found.start(1) + 1, 1)
            )
    return None


def _parsed(source: Source) -> Element:
    """The parser recovers, so that a namespace need not be a URI; every other complaint is an error."""
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,
        recover=True,
    )
    root, text = None, _DECLARATION.sub(lambda found: re.sub(r".", " ", found[0]), source.text)
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(text.encode(errors="replace"), parser)
    for problem in parser.error_log:
        if problem.type_name == "ERR_NO_MEMORY":
            raise MemoryError
        at = Span(source, max(problem.line, 1), max(problem.column, 1))
        if problem.type_name == "WAR_UNDECLARED_ENTITY":
            raise InputError("entities are never loaded; write the text in place of this one", at)
        if problem.message.startswith("Excessive depth"):
            raise InputError("elements nest more than 2,048 levels deep here; give this part a flatter form", at)
        if problem.level_name != "WARNING" and problem.type_name != "WAR_NS_URI":
            raise _slip(at) or InputError(f"this is not well-formed XML: {problem.message.strip()}", at)
    if root is None:
        raise InputError("this is not well-formed XML: it has no element", Span(source, 1))
    return root
